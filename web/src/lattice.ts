// Finds the axes of a ring, mesh or torus from its cabling alone, even with cables missing or astray.
import { pushTo } from "./dom";
import type { Tile } from "./layout";

export class Sets {
	private readonly parent: number[];

	constructor(size: number) {
		this.parent = Array.from({ length: size }, (_, i) => i);
	}

	find(item: number): number {
		let at = item;
		while (this.parent[at] !== at) {
			this.parent[at] = this.parent[this.parent[at]];
			at = this.parent[at];
		}
		return at;
	}

	join(a: number, b: number): void {
		this.parent[this.find(a)] = this.find(b);
	}
}

/** Switches are numbered from 0; each has its neighbours in the order of its ports. */
export type Graph = number[][];

export function graphOf(tiles: Tile[]): Graph {
	const index = new Map(tiles.map((tile, i) => [tile.node, i]));
	return tiles.map((tile) => tile.neighbours.flatMap((node) => index.get(node) ?? []));
}

export interface Axis {
	length: number;
	/** By switch. */
	position: number[];
}

const MAX_DEGREE = 14;

/**
 * Opposite sides of a square cross the same cut of the same axis. Two cuts that meet at a switch, but never in a
 * square, follow each other on one axis. Returns each link's axis, or -1 for a stray that is in no square.
 */
function classifyLinks(graph: Graph): (a: number, b: number) => number {
	const size = graph.length * MAX_DEGREE;
	const link = (a: number, b: number) => Math.min(a, b) * MAX_DEGREE + graph[Math.min(a, b)].indexOf(Math.max(a, b));
	const pairs = graph.flatMap((near, at) => near.flatMap((a, i) => near.slice(i + 1).map((b) => [at, a, b])));
	const cuts = new Sets(size);
	const corners: [number, number][] = [];
	for (const [at, a, b] of pairs) {
		const far = graph[a].filter((c) => c !== at && graph[b].includes(c) && !graph[at].includes(c));
		if (far.length !== 1 || graph[a].includes(b)) continue;
		cuts.join(link(at, a), link(b, far[0]));
		cuts.join(link(at, b), link(a, far[0]));
		corners.push([link(at, a), link(at, b)]);
	}
	const squared = new Set(corners.flat());
	const crossing = new Set(
		corners.flatMap(([a, b]) => [cuts.find(a) * size + cuts.find(b), cuts.find(b) * size + cuts.find(a)]),
	);
	const stray = (id: number) => squared.size > 0 && !squared.has(id);
	const axes = new Sets(size);
	for (const [at, a, b] of pairs) {
		const [one, other] = [link(at, a), link(at, b)];
		if (!stray(one) && !stray(other) && !crossing.has(cuts.find(one) * size + cuts.find(other)))
			axes.join(cuts.find(one), cuts.find(other));
	}
	return (a, b) => (stray(link(a, b)) ? -1 : axes.find(cuts.find(link(a, b))));
}

/** Without an axis's links the graph falls into slices, which those links must join in a line or ring. */
function measureAxis(graph: Graph, axisOf: (a: number, b: number) => number, axis: number): Axis | undefined {
	const slices = new Sets(graph.length);
	const along: [number, number][] = [];
	graph.forEach((near, a) => {
		for (const b of near) {
			if (axisOf(a, b) === axis) along.push([a, b]);
			else if (axisOf(a, b) >= 0) slices.join(a, b);
		}
	});
	const next = new Map<number, number[]>();
	for (const [a, b] of along)
		if (!next.get(slices.find(a))?.includes(slices.find(b))) pushTo(next, slices.find(a), slices.find(b));
	if ([...next.values()].some((near) => near.length > 2)) return undefined;

	const order = new Map<number, number>();
	let at: number | undefined = [...next].find(([, near]) => near.length === 1)?.[0] ?? slices.find(0);
	for (; at !== undefined; at = next.get(at)?.find((slice) => !order.has(slice))) order.set(at, order.size);
	const position = graph.map((_, i) => order.get(slices.find(i)) ?? -1);
	return position.includes(-1) ? undefined : { length: order.size, position };
}

/** A ring of four is a square, and so looks like two axes of two. Its ports are usually next to each other. */
function foldSquares(axes: Axis[]): Axis[] {
	const folded: Axis[] = [];
	for (const axis of axes) {
		const last = folded.at(-1);
		if (last?.length !== 2 || axis.length !== 2) folded.push(axis);
		else
			folded[folded.length - 1] = {
				length: 4,
				position: axis.position.map((high, i) => (high ? 3 - last.position[i] : last.position[i])),
			};
	}
	return folded;
}

export function findAxes(graph: Graph): Axis[] | undefined {
	if (graph.some((near) => !near.length || near.length > MAX_DEGREE)) return undefined;
	const axisOf = classifyLinks(graph);
	const fullest = graph.reduce((best, near, i) => (near.length > graph[best].length ? i : best), 0);
	const ids = [...new Set(graph[fullest].map((b) => axisOf(fullest, b)))].filter((id) => id >= 0);
	const axes = ids.map((id) => measureAxis(graph, axisOf, id)).filter((axis) => !!axis);
	const places = new Set(graph.map((_, i) => axes.map((axis) => axis.position[i]).join()));
	const cells = axes.reduce((product, axis) => product * axis.length, 1);
	return places.size === graph.length && cells <= 1.5 * graph.length ? foldSquares(axes) : undefined;
}

// Layouts for fabrics that are no trees: rings, tori and dragonflies.
import { counted, pushTo } from "./dom";
import type { Fabric } from "./fabric";
import { type Axis, findAxes, type Graph, graphOf, Sets } from "./lattice";
import type { Tile } from "./layout";
import { type Arrangement, type Card, naturally, outline, type Point, TILE, tallest, union } from "./shapes";

function card(title: string, tiles: Tile[]): Card {
	return { title, tiles, ...union(tiles.map(outline), 70) };
}

function onCircle(index: number, count: number, radius: number, centre: Point = { x: 0, y: 0 }): Point {
	const angle = (2 * Math.PI * index) / count;
	return { x: centre.x + radius * Math.sin(angle), y: centre.y - radius * Math.cos(angle) };
}

/** Of a circle on which `count` things lie `spacing` apart. */
function radiusFor(count: number, spacing: number): number {
	return spacing / 2 / Math.sin(Math.PI / Math.max(count, 2));
}

function spacingOf(tiles: Tile[]): number {
	return Math.hypot(TILE.width, tallest(tiles)) + 30;
}

function ring(tiles: Tile[], name: string): Arrangement {
	const radius = radiusFor(tiles.length, 1.4 * spacingOf(tiles));
	for (const [i, tile] of tiles.entries()) Object.assign(tile, onCircle(i, tiles.length, radius));
	return { kind: "circle", name, cards: [card("", tiles)], bands: [] };
}

/** The first two axes span a plane; each plane is a card. */
function torus(tiles: Tile[], axes: Axis[]): Arrangement {
	const [across, down, ...rest] = axes;
	const step = { x: TILE.width + 70, y: tallest(tiles) + 70 };
	const count = rest.reduce((product, axis) => product * axis.length, 1);
	const perRow = Math.ceil(Math.sqrt(count));
	const planes = new Map<string, Tile[]>();
	tiles.forEach((tile, i) => {
		const plane = rest.reduce((index, axis) => index * axis.length + axis.position[i], 0);
		tile.x = (across.position[i] + (plane % perRow) * (across.length + 0.7)) * step.x;
		tile.y = (down.position[i] + Math.floor(plane / perRow) * (down.length + 1)) * step.y;
		pushTo(planes, rest.length ? `Plane ${rest.map((axis) => axis.position[i] + 1).join(", ")}` : "", tile);
	});
	const cards = [...planes].map(([title, members]) => card(title, members));
	return { kind: "grid", name: `Torus or mesh, ${axes.map((axis) => axis.length).join(" × ")}`, cards, bands: [] };
}

/** The ends of a link inside a dragonfly's group share most of their neighbours there; those of others, few. */
function findGroups(graph: Graph): number[][] | undefined {
	const near = graph.map((list) => new Set(list));
	const shared = graph.map((list, a) => list.map((b) => graph[b].filter((c) => near[a].has(c)).length));
	const most = shared.map((counts) => Math.max(1, ...counts));
	const sets = new Sets(graph.length);
	graph.forEach((list, a) => {
		for (const [i, b] of list.entries()) if (shared[a][i] > 0.6 * Math.max(most[a], most[b])) sets.join(a, b);
	});
	const groups = new Map<number, number[]>();
	for (const i of graph.keys()) pushTo(groups, sets.find(i), i);
	return groups.size > 1 && groups.size <= graph.length / 2.5 ? [...groups.values()] : undefined;
}

function dragonfly(groups: Tile[][]): Arrangement {
	const spacing = spacingOf(groups.flat());
	const inner = radiusFor(Math.max(...groups.map((group) => group.length)), spacing);
	const size = 2 * inner + 1.2 * spacing;
	const cards = groups.map((tiles, index) => {
		const centre = onCircle(index, groups.length, radiusFor(groups.length, 1.15 * size));
		for (const [i, tile] of tiles.entries()) Object.assign(tile, onCircle(i, tiles.length, inner, centre));
		const box = { x: centre.x - size / 2, y: centre.y - size / 2, width: size, height: size };
		return { title: `Group ${index + 1}`, tiles, round: true, ...box };
	});
	return { kind: "circle", name: `Dragonfly, ${counted(groups.length, "group")}`, cards, bands: [] };
}

/** Depth first, so that neighbours lie next to each other. */
function walkOrder(graph: Graph): number[] {
	const seen = new Set<number>();
	const stack = [...graph.keys()].reverse();
	for (let at = stack.pop(); at !== undefined; at = stack.pop())
		if (!seen.has(at) && seen.add(at)) stack.push(...graph[at]);
	return [...seen];
}

function arrange(fabric: Fabric, tiles: Tile[]): Arrangement | undefined {
	const graph = graphOf(tiles);
	const axes = findAxes(graph);
	if (axes && axes.length > 1) return torus(tiles, axes);
	const groups = axes ? undefined : findGroups(graph);
	if (groups) return dragonfly(groups.map((group) => group.map((i) => tiles[i])));
	const leaves = tiles.filter((tile) => fabric.nodes.tier[tile.node] === 1);
	if (!axes && leaves.length < tiles.length) return undefined;
	const order = axes ? [...graph.keys()].sort((a, b) => axes[0].position[a] - axes[0].position[b]) : walkOrder(graph);
	const name = axes ? "Ring or chain" : "Mesh";
	return ring(
		order.map((i) => tiles[i]),
		name,
	);
}

/** Nothing if tiers suit the fabric better. */
export function layOutMesh(fabric: Fabric, all: Map<number, Tile>): Arrangement | undefined {
	const tiles = [...all.values()].sort((a, b) => naturally(fabric.nodeName(a.node), fabric.nodeName(b.node)));
	const joined = tiles.filter((tile) => tile.neighbours.length);
	const alone = tiles.filter((tile) => !tile.neighbours.length);
	const arrangement = joined.length > 2 ? arrange(fabric, joined) : undefined;
	if (arrangement && alone.length) {
		const { x, y, width, height } = union(arrangement.cards);
		const perRow = Math.ceil(width / spacingOf(alone));
		alone.forEach((tile, i) => {
			tile.x = x + TILE.width + (i % perRow) * spacingOf(alone);
			tile.y = y + height + (1 + Math.floor(i / perRow)) * spacingOf(alone);
		});
		arrangement.cards.push(card("Not cabled to a switch", alone));
	}
	return arrangement;
}

// What should be there and is not. An absent switch joins the model as a node without ports, so that it gets a tile.
import type { LostEnd, Model } from "./data";
import { pushTo } from "./dom";
import { type Fabric, type Issue, NONE, SWITCH } from "./fabric";

/** A cable that an open finding misses. An end is a port, a node's port 0, or NONE. */
export interface Lost {
	ends: [number, number];
	toHost: boolean;
	/** What the far end is called, if the fabric does not have it. */
	farName: string;
}

/** Adds a row to each column, with the given values or else empty ones. */
function addRow(columns: Record<string, (string | number)[]>, values: Record<string, string | number>): void {
	for (const [name, column] of Object.entries(columns))
		if (column.length) column.push(values[name] ?? (typeof column[0] === "string" ? "" : 0));
}

/** Returns its port 0. `near` is a switch that it should be cabled to, or NONE. */
function addSwitch(model: Model, index: number, near: number, hasHosts: boolean): number {
	const { nodes, ports } = model;
	const { name, rail, tier } = model.absent[index];
	const port = ports.peer.length;
	const guessed = hasHosts || near === NONE ? 1 : nodes.tier[near] > 1 ? nodes.tier[near] - 1 : 2;
	addRow(nodes, {
		name: name ?? "a switch of unknown name",
		guid: `absent-${index + 1}`,
		type: SWITCH,
		first_port: port,
		tier: tier || guessed,
		pod: near === NONE || (tier || guessed) > 2 ? NONE : nodes.pod[near],
		chassis: NONE,
		host: NONE,
		rail: model.shape.rails.indexOf(rail ?? ""),
	});
	addRow(ports, { peer: NONE, errors: NONE, sent: NONE });
	return port;
}

/** Gives each finding its lost cables. Those of no open finding, such as silenced ones, are left out. */
export function findLost(fabric: Fabric): Lost[] {
	const { model } = fabric;
	const byPlace = new Map<number | string, Issue>();
	const isHere = ({ finding, ports }: Issue) => ports.length > 0 || fabric.covers(finding.subnet);
	for (const issue of fabric.issues.filter((each) => each.finding.kind === "link-missing" && isHere(each)).reverse())
		for (const place of [...issue.ports, ...issue.finding.ports.map(({ node }) => node)]) byPlace.set(place, issue);
	const byPort = (end: LostEnd) => byPlace.get(end.port);
	const byName = (end: LostEnd) => byPlace.get(end.name ?? NONE);
	const added = new Map<number, number>();

	return model.lost.flatMap(({ ends: [one, other], to_host, host }) => {
		const issue = byPort(one) ?? byPort(other) ?? byName(one) ?? byName(other);
		// Room for more switches is worth a note, but its many links would drown the faults.
		if (!issue || (issue.finding.severity === "info" && !(to_host && one.port !== NONE))) return [];
		const locate = (end: LostEnd, far: LostEnd) => {
			if (end.port !== NONE || !model.absent[end.absent]?.is_switch) return end.port;
			const near = far.port !== NONE && fabric.onSwitch(far.port) ? fabric.nodeOf[far.port] : NONE;
			const port = added.get(end.absent) ?? addSwitch(model, end.absent, near, to_host);
			added.set(end.absent, port);
			return port;
		};
		const ends: Lost["ends"] = [locate(one, other), locate(other, one)];
		const lost = { ends, toHost: to_host, farName: other.name ?? model.absent[other.absent]?.name ?? host ?? "" };
		issue.lost.push(lost);
		return lost;
	});
}

/** How many cables to other switches each switch lacks, in a few characters and in words. */
export function shortfalls(fabric: Fabric): Map<number, { short: string; long: string }> {
	const { tier } = fabric.nodes;
	const farEnds = new Map<number, number[]>();
	for (const { ends, toHost } of fabric.lost)
		for (const side of toHost ? [] : [0, 1])
			if (ends[side] !== NONE) pushTo(farEnds, fabric.nodeOf[ends[side]], ends[1 - side]);
	return new Map(
		Array.from(farEnds, ([node, ends]) => {
			const isAbove = (far: number) => far !== NONE && fabric.isSwitch(far) && tier[far] > tier[node];
			const uplinks = fabric.portsOf(node).filter((port) => isAbove(fabric.farNode(port))).length;
			const allUp = ends.every((end) => (end === NONE ? uplinks > 0 : isAbove(fabric.nodeOf[end])));
			const long = allUp ? `${uplinks}/${uplinks + ends.length} up` : `lacks ${ends.length}`;
			return [node, { short: `−${ends.length}`, long }];
		}),
	);
}

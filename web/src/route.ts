// Follows the forwarding tables. Whether a port passes packets was decided by the C code.
import { Block, block } from "./data";
import { type Fabric, NONE } from "./fabric";

export interface Route {
	/** The port by which it leaves each node. */
	exits: number[];
	/** The port where it ends. */
	last: number;
	outcome: keyof typeof OUTCOMES;
}

export const OUTCOMES = {
	delivered: "Delivered",
	unknown: "Not known beyond here: the input lacks this entry, or what lies behind this port",
	hole: "Broken: this switch has no entry for the destination",
	dead: "Broken: it is sent out of a port with no working link",
	astray: "Broken: it arrives at a port that does not have the destination's LID",
	loop: "Broken: it goes round in a loop",
};

const NO_PORT = 255;
const NO_TABLE = 0xffffffff;
const BLOCKED = [undefined, "dead", "unknown"] as const;

/** The exit port for a LID, or undefined if the entry was not read. Each switch has its LFT, then a mask of those. */
async function lookUp(fabric: Fabric, node: number, lid: number): Promise<number | undefined> {
	const index = fabric.switches.indexOf(node);
	const perBlock = fabric.model.switches_per_block;
	const bytes = await block(fabric.model, Block.firstTables + Math.floor(index / perBlock));
	let at = 0;
	function take(): Uint8Array | undefined {
		const size = new DataView(bytes.buffer).getUint32(at, true);
		at += size === NO_TABLE ? 4 : 4 + size;
		return size === NO_TABLE ? undefined : bytes.subarray(at - size, at);
	}
	for (let skipped = 0; skipped < 2 * (index % perBlock); skipped++) take();
	const [table, unread] = [take(), take()];
	return !table || (unread && (unread[lid] ?? 1)) ? undefined : (table[lid] ?? NO_PORT);
}

export async function follow(fabric: Fabric, source: number, lid: number): Promise<Route> {
	const { peer, crossing, lmc } = fabric.ports;
	const exits: number[] = [];
	const end = (last: number, outcome: Route["outcome"]) => ({ exits, last, outcome });
	let at = source;
	if (!fabric.onSwitch(at)) {
		if (peer[at] === NONE || crossing[peer[at]]) return end(at, "dead");
		exits.push(at);
		at = peer[at];
	}
	while (fabric.onSwitch(at)) {
		const node = fabric.nodeOf[at];
		const number = await lookUp(fabric, node, lid);
		if (number === undefined) return end(at, "unknown");
		if (number === NO_PORT) return end(at, "hole");
		if (number > fabric.nodes.num_ports[node]) return end(at, "dead");
		const exit = fabric.port(node, number);
		if (!number) {
			at = exit;
			break;
		}
		const blocked = exits.includes(exit) ? "loop" : BLOCKED[crossing[exit]];
		if (blocked) return end(exit, blocked);
		exits.push(exit);
		at = peer[exit];
	}
	const offset = lid - fabric.ports.lid[at];
	return end(at, offset >= 0 && offset < 2 ** lmc[at] ? "delivered" : "astray");
}

// Where things are on the map. A switch is a tile, its hosts are dots below it, and like switches share a card.
import { pushTo } from "./dom";
import { type Fabric, NONE } from "./fabric";
import { layOutMesh } from "./layout_mesh";
import { layOutTiers } from "./layout_tiers";
import { type Arrangement, type Box, DOT, DOTS_PER_ROW, type Point, TILE, union } from "./shapes";

/** The cables between two switches, or between two cards. */
export interface Bundle {
	a: number;
	b: number;
	/** The ends at `a`. */
	ports: number[];
}

export interface Tile extends Point {
	node: number;
	/** The ports that lead to hosts, or should. */
	dots: number[];
	/** The other switches that it is cabled to. */
	neighbours: number[];
	/** It should be there, and is not. */
	isAbsent: boolean;
	card: number;
}

export class Layout {
	readonly tiles = new Map<number, Tile>();
	readonly edges: Bundle[];
	readonly trunks: Bundle[];
	readonly arrangement: Arrangement;
	readonly bounds: Box;
	private readonly dotIndex: Int16Array;

	/** `aspect` is the width of the window on the map over its height. */
	constructor(
		private readonly fabric: Fabric,
		aspect: number,
	) {
		this.dotIndex = new Int16Array(fabric.nodeOf.length).fill(NONE);
		fabric.nodes.guid.forEach((_, node) => {
			if (fabric.isSwitch(node) || this.switchPortOf(node) === NONE) this.addTile(node);
		});
		const mesh = fabric.model.shape.kind === "other" ? layOutMesh(fabric, this.tiles) : undefined;
		this.arrangement = mesh ?? layOutTiers(fabric, this.tiles, aspect);
		this.arrangement.cards.forEach((card, index) => {
			for (const tile of card.tiles) tile.card = index;
		});
		this.edges = this.bundle((tile) => tile.node);
		this.trunks = this.bundle((tile) => tile.card);
		this.bounds = union(this.arrangement.cards);
	}

	private addTile(node: number): void {
		const tile: Tile = { node, x: 0, y: 0, dots: [], neighbours: [], isAbsent: this.fabric.isAbsent(node), card: 0 };
		for (const port of this.fabric.portsOf(node)) {
			const far = this.fabric.farNode(port);
			if (far === NONE && this.fabric.isSwitch(node) && this.fabric.lostAt.get(port)?.toHost)
				this.dotIndex[port] = tile.dots.push(port) - 1;
			if (far === NONE || far === node || this.fabric.nodes.built_in[far]) continue;
			if (!this.fabric.isSwitch(far)) {
				if (this.fabric.isSwitch(node)) this.dotIndex[port] = tile.dots.push(port) - 1;
			} else if (!tile.neighbours.includes(far)) {
				tile.neighbours.push(far);
			}
		}
		this.tiles.set(node, tile);
	}

	private bundle(groupOf: (tile: Tile) => number): Bundle[] {
		const size = this.fabric.nodes.guid.length;
		const bundles = new Map<number, number[]>();
		for (const tile of this.tiles.values()) {
			for (const port of this.fabric.portsOf(tile.node)) {
				const far = this.tiles.get(this.fabric.farNode(port));
				if (far && groupOf(tile) < groupOf(far)) pushTo(bundles, groupOf(tile) * size + groupOf(far), port);
			}
		}
		return Array.from(bundles, ([key, ports]) => ({ a: Math.floor(key / size), b: key % size, ports }));
	}

	private switchPortOf(adapter: number): number {
		const peers = this.fabric.portsOf(adapter).map((port) => this.fabric.ports.peer[port]);
		return peers.find((peer) => peer !== NONE && this.fabric.onSwitch(peer)) ?? NONE;
	}

	/** The port of a tile at which a port is drawn: an adapter's is drawn at its switch. */
	anchor(port: number): number {
		const node = this.fabric.nodeOf[port];
		const peer = this.fabric.ports.peer[port];
		if (this.tiles.has(node)) return port;
		return peer !== NONE && this.fabric.onSwitch(peer) ? peer : this.switchPortOf(node);
	}

	tileAt(port: number): Tile {
		return this.tiles.get(this.fabric.nodeOf[this.anchor(port)]) as Tile;
	}

	isDot(port: number): boolean {
		return this.dotIndex[this.anchor(port)] !== NONE;
	}

	/** The middle of a host's dot, or of a switch's tile. */
	point(port: number): Point {
		const tile = this.tileAt(port);
		const index = this.dotIndex[this.anchor(port)];
		if (index === NONE) return tile;
		return {
			x: tile.x - TILE.width / 2 + ((index % DOTS_PER_ROW) + 0.5) * DOT,
			y: tile.y + TILE.height / 2 + 2 + (Math.floor(index / DOTS_PER_ROW) + 0.5) * DOT,
		};
	}

	/** Where a port lies on its tile: in two rows, as on a front panel. */
	socket(port: number): Box {
		const tile = this.tileAt(port);
		const index = this.fabric.number(port) - 1;
		const pitch = Math.min(8, (TILE.width - 8) / Math.ceil(this.fabric.nodes.num_ports[tile.node] / 2));
		const x = tile.x - TILE.width / 2 + 4 + (index >> 1) * pitch;
		return { x, y: tile.y + 2 + (index & 1) * 8, width: pitch * 0.8, height: 7 };
	}
}

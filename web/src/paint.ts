// Draws one frame of the map. Detail unfolds with the zoom: cards and trunks, then links and hosts, then ports.
import { Brush, type Camera } from "./brush";
import { counted } from "./dom";
import { type Fabric, type Issue, NONE } from "./fabric";
import type { Bundle, Layout, Tile } from "./layout";
import { shortfalls } from "./missing";
import { drawPins, type Pin, type Plate, placePins } from "./pins";
import { PLAIN, type Scale, type Step } from "./scales";
import {
	type Box,
	type Card,
	contains,
	DOT,
	DOTS_PER_ROW,
	outline,
	overlaps,
	type Point,
	switchCount,
	TILE,
} from "./shapes";

/** What is picked out on the map. */
export interface Highlight {
	ports: number[];
	absent: [number, number][];
	/** The ports are the exits of a route or a loop. */
	directed: boolean;
}

/** The zoom from which each thing is drawn. */
export const SHOWN = { links: 0.3, hosts: 0.3, names: 0.48, sockets: 1.3, numbers: 3.5, hostNames: 7 };
const MOST = { links: 1300, markedLinks: 160, highlighted: 600 };
/** A tile of this many pixels has a second line, for its sign and pins. */
const TWO_LINES = 25;

/** The highest step of these ports. They are plain only if all that have a link are known to be. */
function worst(fabric: Fabric, level: Uint8Array, ports: number[]): number {
	let [most, allKnown] = [0, true];
	for (const port of ports) {
		const far = fabric.farNode(port);
		most = Math.max(most, level[port]);
		allKnown &&= level[port] > 0 || far === NONE || fabric.nodes.built_in[far] > 0;
	}
	return most > PLAIN || allKnown ? most : 0;
}

/** The part of a frame's work that only changes with the scale. */
export class Colouring {
	readonly tiles = new Map<Tile, number>();
	readonly edges: number[];
	readonly trunks: number[];
	readonly used = new Set<number>();

	constructor(
		fabric: Fabric,
		layout: Layout,
		readonly scale: Scale,
	) {
		const { level } = scale;
		for (const tile of layout.tiles.values()) {
			const all = fabric.portsOf(tile.node);
			const cabled = all.filter((port) => fabric.ports.peer[port] !== NONE);
			// Each host's link shows on its own dot, and would hide the uplinks' load here.
			const between = scale.sparse ? [] : cabled.filter((port) => !layout.isDot(port));
			const own = level[fabric.port(tile.node)];
			this.tiles.set(tile, Math.max(own, worst(fabric, level, between.length ? between : all)));
			for (const port of cabled) this.used.add(level[port]);
		}
		this.edges = layout.edges.map((edge) => worst(fabric, level, edge.ports));
		this.trunks = layout.trunks.map((trunk) => worst(fabric, level, trunk.ports));
	}
}

export class Painter extends Brush {
	plates: Plate[] = [];
	private pins: Pin[] = [];
	private readonly shortfalls: ReturnType<typeof shortfalls>;
	private readonly trunkEnds: [Point, Point][];

	constructor(
		g: CanvasRenderingContext2D,
		private readonly fabric: Fabric,
		layout: Layout,
	) {
		super(g, layout);
		this.shortfalls = shortfalls(fabric);
		const { cards } = layout.arrangement;
		this.trunkEnds = layout.trunks.map(({ a, b }) => [this.dock(cards[a], cards[b]), this.dock(cards[b], cards[a])]);
	}

	/** Where a trunk leaves a card for another. */
	private dock(card: Card, other: Card): Point {
		const { bounds, arrangement } = this.layout;
		if (arrangement.kind !== "tiers") return { x: card.x + card.width / 2, y: card.y + card.height / 2 };
		const towards = (other.x + other.width / 2 - bounds.x) / bounds.width;
		const spread = card.width > 2 * other.width ? 0.9 : 0;
		return {
			x: card.x + card.width * (0.5 + spread * (towards - 0.5)),
			y: other.y > card.y ? card.y + card.height : card.y,
		};
	}

	private card(card: Card): void {
		const box = this.onScreen(card);
		if (!overlaps(box, this.screen)) return;
		this.g.beginPath();
		this.g.roundRect(box.x, box.y, box.width, box.height, card.round ? box.width / 2 : 5);
		this.g.fillStyle = this.colour("card");
		this.g.globalAlpha = 0.8;
		this.g.fill();
		this.g.globalAlpha = 1;
		this.pen("line", 1);
		this.g.stroke();
	}

	private cardTitle(card: Card): void {
		const box = this.onScreen(card);
		if (!card.title || !overlaps(box, this.screen)) return;
		const linked = (port: number) => this.fabric.ports.peer[port] !== NONE;
		const hosts = card.tiles.reduce((sum, tile) => sum + tile.dots.filter(linked).length, 0);
		const long = `${card.title} · ${switchCount(card.tiles)}`;
		const texts = [hosts ? `${long} · ${counted(hosts, "host port")}` : long, long, card.title];
		this.font(box.width < 24 ? 9 : 11, box.width >= 24);
		const text = [...(card.round ? [card.title] : texts), card.title.replace(/^\S+ /, "")].find(
			(t) => this.g.measureText(t).width < box.width - 2,
		);
		const y = card.round ? box.y + box.height / 2 : box.y + 10;
		const headroom = (card.tiles[0].y - TILE.height / 2 - card.y) * this.camera.k;
		if (text && (card.round || headroom > 14)) this.write(text, box.x + box.width / 2, y, "quiet", "center");
	}

	private bands(): void {
		this.font(12, true);
		for (const { title, y } of this.layout.arrangement.bands) {
			const corner = this.at({ x: this.layout.bounds.x, y });
			const x = Math.max(corner.x, 8);
			this.fill({ x: x - 3, y: corner.y - 20, width: this.g.measureText(title).width + 6, height: 17 }, "map", 0.85);
			this.write(title, x, corner.y - 11, "text");
		}
	}

	private edge(edge: Bundle): void {
		this.line(this.layout.tiles.get(edge.a) as Tile, this.layout.tiles.get(edge.b) as Tile);
	}

	private trunks(colouring: Colouring): void {
		const { scale } = colouring;
		const { trunks, arrangement } = this.layout;
		const thickest = trunks.reduce((most, trunk) => Math.max(most, trunk.ports.length), 1);
		const widest = Math.min(
			26,
			Math.max(arrangement.kind === "tiers" ? 10 : 1, 500 / trunks.length),
			8 + 60 * this.camera.k,
		);
		this.g.globalAlpha = trunks.length > 200 ? 0.25 : 0.4;
		trunks.forEach((trunk, i) => {
			const step = scale.steps[scale.sparse ? Math.min(colouring.trunks[i], PLAIN) : colouring.trunks[i]];
			this.pen(
				step.colour,
				Math.max(1, widest * Math.sqrt(trunk.ports.length / thickest)),
				colouring.trunks[i] ? [] : [3, 3],
			);
			this.line(...this.trunkEnds[i]);
		});
		this.g.globalAlpha = 1;
	}

	private links(colouring: Colouring, visible: Set<number>): void {
		const { steps, sparse } = colouring.scale;
		const { edges, tiles, arrangement } = this.layout;
		const byLevel: Bundle[][] = steps.map(() => []);
		const near = (edge: Bundle) => visible.has(edge.a) || visible.has(edge.b);
		const local = (edge: Bundle) => tiles.get(edge.a)?.card === tiles.get(edge.b)?.card;
		edges.forEach((edge, i) => {
			if (near(edge)) byLevel[colouring.edges[i]].push(edge);
		});
		const count = byLevel.reduce((sum, list) => sum + list.length, 0);
		const zoomed = this.camera.k >= SHOWN.links || arrangement.kind !== "tiers";
		const unfolded = (zoomed && count <= MOST.links) || !this.layout.trunks.length;
		const { cards } = arrangement;
		// Between tiers, plain links pass behind the cards and marked ones in front.
		const cardsAbove = arrangement.kind === "tiers" && sparse ? PLAIN + 1 : 0;
		if (!unfolded) this.trunks(colouring);
		const drawLevel = (list: Bundle[], level: number) => {
			const marked = sparse && level > PLAIN;
			const shown = unfolded || (marked && list.length <= MOST.markedLinks) ? list : list.filter(local);
			const thin = !marked || shown.length > MOST.markedLinks;
			const faint = Math.min(0.9, Math.max(0.16, (arrangement.kind === "tiers" ? 5 : 9) / Math.sqrt(count)));
			this.pen(
				steps[level].colour,
				shown.length > 300 ? 1 : steps[level].width,
				shown.length > 300 ? [] : steps[level].dash,
			);
			for (const edge of shown) {
				const across = arrangement.kind !== "tiers" && !local(edge);
				this.g.globalAlpha = !thin ? Math.min(1, 5 / Math.sqrt(shown.length)) : across ? faint / 2.5 : faint;
				this.edge(edge);
			}
			this.g.globalAlpha = 1;
		};
		for (let level = 0; level < cardsAbove; level++) drawLevel(byLevel[level], level);
		for (const card of cards) this.card(card);
		for (let level = cardsAbove; level < steps.length; level++) drawLevel(byLevel[level], level);
	}

	private cell(box: Box, step: Step, plain: string | undefined, label = ""): void {
		const isUnknown = !plain && step.colour === "unknown";
		this.fill(box, plain ?? step.colour, isUnknown ? 0.2 : 1);
		if (isUnknown) {
			this.pen("unknown", 1, [1, 1]);
			this.g.strokeRect(box.x, box.y, box.width, box.height);
		}
		const text = plain ? label : step.sign || label;
		if (box.height < 6 || box.width < 8 || !text) return;
		this.font(Math.min(box.width * (text.length > 1 ? 0.62 : 0.9), box.height + 1, 13), !plain);
		this.write(text, box.x + box.width / 2, box.y + box.height / 2 + 1, plain || isUnknown ? "text" : "map", "center");
	}

	/** The outline of something that should be there. */
	private hollow({ x, y, width, height }: Box, dash: number[], thickness: number): void {
		this.fill({ x, y, width, height }, "map");
		this.pen("critical", thickness, dash);
		this.g.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
	}

	private hosts(tile: Tile, { level, steps }: Scale): void {
		const { k } = this.camera;
		if (k < SHOWN.hosts) {
			const { x, y } = this.at({ x: tile.x - TILE.width / 2, y: tile.y + TILE.height / 2 + 3 });
			const height = Math.ceil(tile.dots.length / DOTS_PER_ROW) * DOT * k;
			const width = Math.min(tile.dots.length, DOTS_PER_ROW) * DOT * k * this.camera.stretch;
			const most = worst(this.fabric, level, tile.dots);
			this.fill({ x, y, width, height }, most !== PLAIN ? steps[most].colour : "host", 0.6);
			return;
		}
		for (const port of tile.dots) {
			const { x, y } = this.layout.point(port);
			const box = this.onScreen({ x: x - 4, y: y - 4, width: 8, height: 8 });
			if (!overlaps(box, this.screen)) continue;
			const far = this.fabric.farNode(port);
			if (far === NONE) this.hollow(box, [], 1);
			else this.cell(box, steps[level[port]], level[port] === PLAIN ? "host" : undefined);
			if (k < SHOWN.hostNames) continue;
			this.font(10);
			const [name] = (far === NONE ? (this.fabric.lostAt.get(port)?.farName ?? "") : this.fabric.nodeName(far)).split(
				" ",
			);
			this.write(this.fitted(name, box.width, "end"), box.x + box.width / 2, box.y + 9, "text", "center");
		}
	}

	private sockets(tile: Tile, { level, steps }: Scale): void {
		for (const port of this.fabric.portsOf(tile.node)) {
			const empty = this.fabric.ports.peer[port] === NONE && level[port] <= PLAIN;
			const label = this.camera.k >= SHOWN.numbers ? this.fabric.shortPortName(port) : "";
			const plain = empty ? "card" : level[port] === PLAIN ? "socket" : undefined;
			this.cell(this.onScreen(this.layout.socket(port)), steps[level[port]], plain, label);
		}
	}

	private get isNamed(): boolean {
		const { k, stretch } = this.camera;
		return k >= SHOWN.hosts && k * stretch >= SHOWN.names;
	}

	/** Where a tile's name and its marks are, as shares of its height. */
	private get lines(): { name: number; marks: number } {
		const { k } = this.camera;
		if (k >= SHOWN.sockets) return { name: 0.28, marks: 0.28 };
		return this.isNamed && k * TILE.height >= TWO_LINES ? { name: 0.29, marks: 0.74 } : { name: 0.52, marks: 0.52 };
	}

	/** The width that a tile's pins take. */
	private pinned(tile: Tile): number {
		return this.pins.reduce((sum, pin) => sum + (pin.tile === tile ? pin.width : 0), 0);
	}

	/** `marks` are what follows the sign, the longest first. */
	private caption(tile: Tile, box: Box, sign: string, marks: string[]): void {
		const { lines } = this;
		const name = this.fabric.shortName(tile.node);
		const pinned = this.pinned(tile);
		const [room, middle] = [box.width - 4 - pinned, box.x + (box.width - pinned) / 2];
		const at = (share: number) => box.y + box.height * share;
		this.font(Math.min(Math.max(11 * this.camera.k, 9), 16));
		if (lines.name === lines.marks) {
			const isWide = box.width > 180;
			const mark = isWide ? sign : (marks.at(-1) ?? sign);
			const text = isWide && marks.length ? `${name}: ${marks[0]}` : name;
			this.writeName(mark && `${mark} `, text, middle, at(lines.name), room);
			return;
		}
		const texts = [...marks.flatMap((mark) => [`${sign} ${mark}`.trim(), mark]), sign];
		this.writeName("", name, box.x + box.width / 2, at(texts[0] || pinned ? lines.name : 0.52), box.width - 4);
		this.font(Math.min(Math.max(11 * this.camera.k, 9), 16), true);
		this.write(
			texts.find((text) => this.g.measureText(text).width <= room) ?? "",
			middle,
			at(lines.marks),
			"text",
			"center",
		);
	}

	private tile(tile: Tile, colouring: Colouring): void {
		const level = colouring.tiles.get(tile) ?? 0;
		const step = colouring.scale.steps[level];
		const box = this.onScreen({ ...outline(tile), height: TILE.height });
		const marked = level !== PLAIN;
		const named = this.isNamed;
		// Other colourings use the marks for their own steps.
		const lack = colouring.scale.absent && this.shortfalls.get(tile.node);
		if (tile.isAbsent) {
			this.hollow(box, [3, 3], 1.5);
			if (named) this.caption(tile, box, "", ["absent"]);
			return;
		}
		this.fill(box, marked && named ? "card" : "tile");
		if (marked) this.fill(box, step.colour, named ? 0.25 : level ? 1 : 0.4);
		if (marked && named) {
			this.pen(step.colour, step.width, step.dash);
			this.g.strokeRect(box.x, box.y, box.width, box.height);
		}
		if (tile.dots.length) this.hosts(tile, colouring.scale);
		if (this.camera.k >= SHOWN.sockets) this.sockets(tile, colouring.scale);
		if (named) {
			this.caption(tile, box, marked ? step.sign : "", lack ? [lack.long, lack.short] : []);
		} else if (marked && box.height >= 6) {
			this.font(Math.min(box.height + 1, 12), true);
			const room = Math.max(box.width - this.pinned(tile), 0);
			const text = lack && this.g.measureText(lack.short).width <= room ? lack.short : step.sign;
			const colour = step.colour === "warning" ? "on-warning" : level ? "map" : "text";
			if (room >= 6) this.write(text, box.x + room / 2, box.y + box.height / 2 + 1, colour, "center");
		} else if (level > PLAIN) {
			this.fill({ ...box, width: (box.width * (level - PLAIN)) / 4, height: 1.5 }, "text");
		}
	}

	private ring(port: number, colour: string): void {
		const point = this.layout.point(port);
		const size = this.layout.isDot(port) ? { width: 8, height: 8 } : TILE;
		const box = this.onScreen({ x: point.x - size.width / 2, y: point.y - size.height / 2, ...size });
		this.pen(colour, 2.5);
		this.g.strokeRect(box.x - 2, box.y - 2, box.width + 4, box.height + 4);
	}

	private absent(links: [number, number][], colour: string): void {
		this.pen(colour, links.length > 8 ? 1.5 : 2, [3, 6]);
		for (const [a, b] of links.slice(0, MOST.highlighted)) this.line(this.layout.point(a), this.layout.point(b));
	}

	private highlight({ ports, absent, directed }: Highlight, colouring: Colouring): void {
		const { fabric, layout } = this;
		const shown = ports.slice(0, MOST.highlighted);
		const whole = directed || shown.length > 16 ? [] : shown.filter((port) => !fabric.number(port));
		const fan = whole.flatMap((port) => fabric.portsOf(fabric.nodeOf[port]));
		const ends = new Set<Tile>();
		this.fill(this.screen, "map", 0.5);
		for (const [list, width] of [[fan, 1] as const, [shown, shown.length > 40 ? 1.5 : 3.5] as const]) {
			for (const port of list) {
				const peer = fabric.ports.peer[port];
				ends.add(layout.tileAt(port));
				if (peer === NONE || layout.isDot(port)) continue;
				const [from, to] = [layout.tileAt(port), layout.tileAt(peer)];
				ends.add(to);
				this.pen("accent", width);
				this.line(from, to);
				if (directed) this.arrow(from, to);
			}
		}
		this.absent(absent, "accent");
		for (const tile of ends) this.tile(tile, colouring);
		for (const port of shown) {
			this.ring(port, "accent");
			if (fabric.ports.peer[port] !== NONE) this.ring(fabric.ports.peer[port], "accent");
		}
		if (ports.length <= 12) this.nameTags(ports);
	}

	/** For the hosts at these ports, and for switches too small to bear their names. */
	private nameTags(ports: number[]): void {
		const { fabric, layout } = this;
		const ends = ports.flatMap((port) => (fabric.ports.peer[port] === NONE ? port : [port, fabric.ports.peer[port]]));
		const taken: Box[] = [];
		this.font(12, true);
		for (const port of ends) {
			const node = fabric.nodeOf[port];
			const isHost = !layout.tiles.has(node);
			const spot = this.at(isHost ? layout.point(port) : layout.tileAt(port));
			if (!contains(this.screen, spot) || (!isHost && this.isNamed)) continue;
			const name = this.fitted(fabric.shortName(node), 240, "end");
			const width = this.g.measureText(name).width + 10;
			const x = Math.min(Math.max(spot.x, width / 2), this.screen.width - width / 2);
			const y = isHost ? spot.y + 30 + 4 * this.camera.k : spot.y - (TILE.height / 2) * this.camera.k;
			const box = { x: x - width / 2, y: y - 24, width, height: 18 };
			if (taken.some((other) => overlaps(other, box))) continue;
			taken.push(box);
			this.fill(box, "accent");
			this.write(name, x, box.y + 10, "map", "center");
		}
	}

	/** A credit loop is drawn before anybody asks, since it has no one place. */
	private loop(issue: Issue): void {
		this.pen("critical", 3.5);
		for (const port of issue.ports) {
			const peer = this.fabric.ports.peer[port];
			if (peer !== NONE) this.arrow(this.layout.tileAt(port), this.layout.tileAt(peer));
		}
	}

	paint(camera: Camera, screen: Box, colouring: Colouring, pinned: Issue[], highlight?: Highlight): void {
		this.camera = camera;
		this.screen = screen;
		this.pins = placePins(this, pinned, this.lines.marks);
		this.g.textBaseline = "middle";
		this.fill(screen, "map");
		const { cards } = this.layout.arrangement;
		const visible = cards
			.filter((card) => overlaps(this.onScreen(card), screen))
			.flatMap((card) => card.tiles.filter((tile) => overlaps(this.onScreen(outline(tile)), screen)));
		this.links(colouring, new Set(visible.map((tile) => tile.node)));
		this.absent(colouring.scale.absent ?? [], "critical");
		for (const issue of pinned) if (issue.finding.kind === "credit-loop") this.loop(issue);
		for (const tile of visible) this.tile(tile, colouring);
		for (const card of cards) this.cardTitle(card);
		this.bands();
		if (highlight) this.highlight(highlight, colouring);
		this.plates = drawPins(this, this.pins, pinned[0], camera.k >= SHOWN.hosts);
	}
}

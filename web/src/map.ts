// The map as something to handle: zoom, pan, point and choose.
import { type Quadtree, quadtree } from "d3-quadtree";
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import type { Camera } from "./brush";
import { byId, h, replace } from "./dom";
import { type Fabric, type Issue, NONE } from "./fabric";
import { Layout, type Tile } from "./layout";
import { Colouring, type Highlight, Painter, SHOWN } from "./paint";
import type { Scale } from "./scales";
import { type Box, contains, DOT, outline, type Point, union } from "./shapes";
import { address, go } from "./view";

/** Fixed, so that an address shows the same place in any window. */
const ASPECT = 1.65;
const MARGIN = { top: 30, bottom: 96, side: 20 };
const PAN_KEYS: Record<string, [number, number]> = {
	ArrowLeft: [1, 0],
	ArrowRight: [-1, 0],
	ArrowUp: [0, 1],
	ArrowDown: [0, -1],
};

export class FabricMap {
	readonly layout: Layout;
	private readonly canvas = byId("canvas") as HTMLCanvasElement;
	private readonly context = this.canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
	private readonly zoom = zoom<HTMLCanvasElement, unknown>();
	private readonly painter: Painter;
	private readonly tree: Quadtree<Tile>;
	private camera: Camera = zoomIdentity;
	private framed?: Box;
	private colouring?: Colouring;
	private pinned: Issue[] = [];
	private highlight?: Highlight;
	private pending = false;
	private saving = 0;

	constructor(private readonly fabric: Fabric) {
		this.layout = new Layout(fabric, ASPECT);
		this.painter = new Painter(this.context, fabric, this.layout);
		this.tree = quadtree(
			[...this.layout.tiles.values()],
			(tile) => tile.x,
			(tile) => tile.y,
		);
		this.zoom.scaleExtent([200 / Math.max(this.layout.bounds.width, 1000), 14]);
		this.zoom.on("zoom", (event: D3ZoomEvent<HTMLCanvasElement, unknown>) => {
			this.camera = event.transform;
			if (event.sourceEvent) this.moved();
			this.redraw();
		});
		select(this.canvas).call(this.zoom);
		this.canvas.addEventListener("click", (event) => this.choose({ x: event.offsetX, y: event.offsetY }));
		this.canvas.addEventListener("mousemove", (event) => this.hover({ x: event.offsetX, y: event.offsetY }));
		this.canvas.addEventListener("mouseleave", () => this.hover());
		this.canvas.addEventListener("keydown", (event) => this.onKey(event));
		new ResizeObserver(() => this.frame(this.framed)).observe(this.canvas);
		replace(
			byId("zoom"),
			h("span", { id: "arrangement" }, this.layout.arrangement.kind !== "tiers" && this.layout.arrangement.name),
			h("button", { "aria-label": "Zoom in", click: () => this.scaleBy(1.6) }, "+"),
			h("button", { "aria-label": "Zoom out", click: () => this.scaleBy(1 / 1.6) }, "−"),
			h("button", { click: () => this.showAll() }, "Show all"),
		);
	}

	/** Returns the steps of the scale that links have. */
	colour(scale: Scale, pinned: Issue[]): Set<number> {
		this.colouring = new Colouring(this.fabric, this.layout, scale);
		this.pinned = pinned;
		this.redraw();
		return this.colouring.used;
	}

	/** Shows the window that an address gives, or else the highlight, or else everything. */
	show(highlight: Highlight | undefined, window: string): void {
		const [x, y, width, height] = window.split(",").map(Number);
		this.highlight = highlight?.ports.length ? highlight : undefined;
		clearTimeout(this.saving);
		if (Number.isFinite(x + y + width + height) && width > 0 && height > 0) this.frame({ x, y, width, height });
		else this.frame(this.highlight ? this.around(this.highlight) : this.layout.bounds);
	}

	private around({ ports, absent }: Highlight): Box {
		const { fabric, layout } = this;
		const ends = [...ports, ...ports.map((port) => fabric.ports.peer[port]), ...absent.flat()];
		const tiles = ends.filter((port) => port !== NONE).map((port) => outline(layout.tileAt(port)));
		const box = union(tiles, 260);
		return layout.tiles.size <= 16 || box.width > layout.bounds.width ? layout.bounds : box;
	}

	restyle(): void {
		this.painter.forgetColours();
		this.redraw();
	}

	private get room(): Box {
		const width = Math.max(this.canvas.clientWidth - 2 * MARGIN.side, 50);
		const top = byId("legend").offsetHeight + MARGIN.top;
		const height = Math.max(this.canvas.clientHeight - top - MARGIN.bottom, 50);
		return { x: MARGIN.side, y: top, width, height };
	}

	private frame(box = this.layout.bounds): void {
		const { room } = this;
		const k = Math.min(room.width / box.width, room.height / box.height, box === this.layout.bounds ? 2.5 : 14);
		const x = room.x + room.width / 2 - k * (box.x + box.width / 2);
		const y = room.y + room.height / 2 - k * (box.y + box.height / 2);
		this.framed = box;
		this.zoom.transform(select(this.canvas), zoomIdentity.translate(x, y).scale(k));
	}

	private toMap({ x, y }: Point): Point {
		return { x: (x - this.camera.x) / this.camera.k, y: (y - this.camera.y) / this.camera.k };
	}

	private get window(): string {
		const { x, y, width, height } = this.framed ?? this.layout.bounds;
		return [x, y, width, height].map(Math.round).join();
	}

	private moved(): void {
		const { room } = this;
		this.framed = { ...this.toMap(room), width: room.width / this.camera.k, height: room.height / this.camera.k };
		this.hover();
		this.remember();
	}

	/** Browsers limit how often the address may change. */
	private remember(): void {
		clearTimeout(this.saving);
		this.saving = setTimeout(() => history.replaceState(null, "", address({ box: this.window })), 200);
	}

	private scaleBy(factor: number): void {
		this.zoom.scaleBy(select(this.canvas), factor);
		this.moved();
	}

	private showAll(): void {
		this.frame();
		this.remember();
	}

	private onKey(event: KeyboardEvent): void {
		const pan = PAN_KEYS[event.key];
		if (event.ctrlKey || event.metaKey || event.altKey) return;
		if (pan) {
			this.zoom.translateBy(select(this.canvas), (80 * pan[0]) / this.camera.k, (80 * pan[1]) / this.camera.k);
			this.moved();
		} else if (event.key === "+" || event.key === "=") this.scaleBy(1.6);
		else if (event.key === "-") this.scaleBy(1 / 1.6);
		else if (event.key === "0") this.showAll();
		else if (event.key === "Enter") {
			const { x, y } = this.toMap({ x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 });
			const tile = this.tree.find(x, y);
			if (tile) go({ at: this.fabric.key(this.fabric.port(tile.node)), topic: "", box: this.window });
		} else return;
		event.preventDefault();
	}

	private portAt(onScreen: Point): number {
		const { fabric, layout } = this;
		const point = this.toMap(onScreen);
		const near = [0, -40].map((rise) => this.tree.find(point.x, point.y + rise));
		const tile = near.find((each) => each && contains(union([outline(each)], 7), point));
		if (!tile) return NONE;
		const dot = tile.dots.find((port) => {
			const { x, y } = layout.point(port);
			return Math.max(Math.abs(x - point.x), Math.abs(y - point.y)) <= DOT / 2;
		});
		if (dot !== undefined && this.camera.k >= SHOWN.hosts) return fabric.ports.peer[dot];
		const sockets = this.camera.k >= SHOWN.sockets ? fabric.portsOf(tile.node) : [];
		return sockets.find((port) => contains(layout.socket(port), point)) ?? fabric.port(tile.node);
	}

	private pinAt(point: Point): Issue | undefined {
		return this.painter.pins.find((pin) => contains(pin, point))?.issue;
	}

	private choose(point: Point): void {
		const issue = this.pinAt(point);
		const port = this.portAt(point);
		if (issue) go({ topic: issue.key, at: "", box: "" });
		else go({ topic: "", at: port === NONE ? "" : this.fabric.key(port), box: this.window });
	}

	private hover(point?: Point): void {
		const tip = byId("tip");
		const port = point ? this.portAt(point) : NONE;
		const text = (point && this.pinAt(point)?.finding.summary) || (port !== NONE && this.fabric.portName(port));
		tip.hidden = !text;
		this.canvas.style.cursor = text ? "pointer" : "";
		if (!point || !text) return;
		tip.textContent = text;
		tip.style.left = `${Math.max(0, Math.min(point.x + 12, this.canvas.clientWidth - tip.offsetWidth - 4))}px`;
		tip.style.top = `${point.y + 16}px`;
	}

	private redraw(): void {
		if (this.pending) return;
		this.pending = true;
		requestAnimationFrame(() => {
			const { canvas, context, colouring } = this;
			const screen = { x: 0, y: 0, width: canvas.clientWidth, height: canvas.clientHeight };
			const [width, height] = [screen.width, screen.height].map((size) => Math.round(size * devicePixelRatio));
			this.pending = false;
			if (!colouring || !width) return;
			if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
			context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
			this.painter.paint(this.camera, screen, colouring, this.pinned, this.highlight);
		});
	}
}

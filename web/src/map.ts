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
const MOST_STRETCH = 2;
/** The zoom of a small fabric that is shown whole. */
const MOST_FITTED = 2.5;
const MARGIN = { top: 28, bottom: 84, side: 14 };
const PAN_KEYS: Record<string, [number, number]> = {
	ArrowLeft: [1, 0],
	ArrowRight: [-1, 0],
	ArrowUp: [0, 1],
	ArrowDown: [0, -1],
};

/** In place of the one that another subnet's map may have left its listeners on. */
function freshCanvas(): HTMLCanvasElement {
	const canvas = byId("canvas").cloneNode() as HTMLCanvasElement;
	byId("canvas").replaceWith(canvas);
	return canvas;
}

export class FabricMap {
	readonly layout: Layout;
	private readonly canvas = freshCanvas();
	private readonly context = this.canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
	private readonly zoom = zoom<HTMLCanvasElement, unknown>();
	private readonly painter: Painter;
	private readonly tree: Quadtree<Tile>;
	private readonly resizing = new ResizeObserver(() => this.frame(this.framed));
	private camera: Camera = { x: 0, y: 0, k: 1, stretch: 1 };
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
			const { x, y, k } = event.transform;
			this.camera = { ...this.camera, x, y, k };
			if (event.sourceEvent) this.moved();
			this.redraw();
		});
		select(this.canvas).call(this.zoom);
		this.canvas.addEventListener("click", (event) => this.choose({ x: event.offsetX, y: event.offsetY }));
		this.canvas.addEventListener("mousemove", (event) => this.hover({ x: event.offsetX, y: event.offsetY }));
		this.canvas.addEventListener("mouseleave", () => this.hover());
		this.canvas.addEventListener("keydown", (event) => this.onKey(event));
		this.resizing.observe(this.canvas);
		replace(
			byId("zoom"),
			h("span", { id: "arrangement" }, this.layout.arrangement.kind !== "tiers" && this.layout.arrangement.name),
			h("button", { "aria-label": "Zoom in", click: () => this.scaleBy(1.6) }, "+"),
			h("button", { "aria-label": "Zoom out", click: () => this.scaleBy(1 / 1.6) }, "−"),
			h("button", { click: () => this.showAll() }, "Show all"),
		);
	}

	close(): void {
		this.resizing.disconnect();
		clearTimeout(this.saving);
	}

	/** Returns the steps of the scale that links have. */
	colour(scale: Scale): Set<number> {
		this.colouring = new Colouring(this.fabric, this.layout, scale);
		this.redraw();
		return this.colouring.used;
	}

	/** Shows the window that an address gives, or else the highlight, or else everything. */
	show(highlight: Highlight | undefined, pinned: Issue[], window: string): void {
		const [x, y, width, height] = window.split(",").map(Number);
		this.highlight = highlight?.ports.length ? highlight : undefined;
		this.pinned = pinned;
		this.hover();
		clearTimeout(this.saving);
		if (Number.isFinite(x + y + width + height) && width > 0 && height > 0) this.frame({ x, y, width, height });
		else this.frame(this.highlight ? this.around(this.highlight) : this.layout.bounds);
	}

	private around({ ports, absent }: Highlight): Box {
		const { fabric, layout } = this;
		const { bounds } = layout;
		const ends = [...ports.flatMap((port) => fabric.bothEnds(port)), ...absent.flat()];
		const box = union(
			ends.map((port) => outline(layout.tileAt(port))),
			260,
		);
		const [width, height] = [Math.min(box.width, bounds.width), Math.min(box.height, bounds.height)];
		// It is moved inside the fabric, or part of the window would show nothing.
		const x = Math.min(Math.max(box.x, bounds.x), bounds.x + bounds.width - width);
		const y = Math.min(Math.max(box.y, bounds.y), bounds.y + bounds.height - height);
		const isMostly = width === bounds.width || height === bounds.height;
		return layout.tiles.size <= 16 || isMostly ? bounds : { x, y, width, height };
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

	/** Tiers may be drawn wider than they are laid out. Circles and grids would be distorted. */
	private get stretch(): number {
		const { room } = this;
		const { bounds, arrangement } = this.layout;
		const spare = room.width / (bounds.width * Math.min(room.height / bounds.height, MOST_FITTED));
		return arrangement.kind === "tiers" ? Math.min(Math.max(spare, 1), MOST_STRETCH) : 1;
	}

	private frame(box = this.layout.bounds): void {
		const { room, stretch } = this;
		const most = box === this.layout.bounds ? MOST_FITTED : 14;
		const k = Math.min(room.width / (box.width * stretch), room.height / box.height, most);
		const x = room.x + room.width / 2 - k * stretch * (box.x + box.width / 2);
		const y = room.y + room.height / 2 - k * (box.y + box.height / 2);
		this.framed = box;
		this.camera.stretch = stretch;
		this.zoom.transform(select(this.canvas), zoomIdentity.translate(x, y).scale(k));
	}

	private toMap({ x, y }: Point): Point {
		const { k, stretch } = this.camera;
		return { x: (x - this.camera.x) / (k * stretch), y: (y - this.camera.y) / k };
	}

	private get window(): string {
		const { x, y, width, height } = this.framed ?? this.layout.bounds;
		return [x, y, width, height].map(Math.round).join();
	}

	private moved(): void {
		const { room } = this;
		const { k, stretch } = this.camera;
		this.framed = { ...this.toMap(room), width: room.width / (k * stretch), height: room.height / k };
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
		if (dot !== undefined && this.camera.k >= SHOWN.hosts) return fabric.bothEnds(dot).at(-1) as number;
		const sockets = this.camera.k >= SHOWN.sockets ? fabric.portsOf(tile.node) : [];
		return sockets.find((port) => contains(layout.socket(port), point)) ?? fabric.port(tile.node);
	}

	private pinAt(point: Point): Issue | undefined {
		return this.painter.plates.find((pin) => contains(pin, point))?.issue;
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

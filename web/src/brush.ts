// Drawing on the canvas, in the theme's colours and through the camera.
import { themeValue } from "./dom";
import type { Layout } from "./layout";
import type { Box, Point } from "./shapes";

export interface Camera extends Point {
	k: number;
	/** The map is drawn so many times wider, to fill the window and give the names room. */
	stretch: number;
}

const FONT = "system-ui, 'DejaVu Sans', sans-serif";
const NARROWEST = 0.8;

export class Brush {
	camera: Camera = { x: 0, y: 0, k: 1, stretch: 1 };
	screen: Box = { x: 0, y: 0, width: 1, height: 1 };
	private readonly colours = new Map<string, string>();

	constructor(
		readonly g: CanvasRenderingContext2D,
		readonly layout: Layout,
	) {}

	forgetColours(): void {
		this.colours.clear();
	}

	colour(name: string): string {
		const value = this.colours.get(name) ?? themeValue(name);
		this.colours.set(name, value);
		return value;
	}

	at({ x, y }: Point): Point {
		return { x: x * this.camera.k * this.camera.stretch + this.camera.x, y: y * this.camera.k + this.camera.y };
	}

	onScreen(box: Box): Box {
		return {
			...this.at(box),
			width: box.width * this.camera.k * this.camera.stretch,
			height: box.height * this.camera.k,
		};
	}

	fill(box: Box, colour: string, alpha = 1): void {
		this.g.globalAlpha = alpha;
		this.g.fillStyle = this.colour(colour);
		this.g.fillRect(box.x, box.y, box.width, box.height);
		this.g.globalAlpha = 1;
	}

	pen(colour: string, width: number, dash: number[] = []): void {
		this.g.strokeStyle = this.colour(colour);
		this.g.lineWidth = width;
		this.g.setLineDash(dash);
	}

	font(size: number, bold = false): void {
		this.g.font = `${bold ? "600 " : ""}${Math.round(size)}px ${FONT}`;
	}

	/** Shortened to fit: a name loses its start, where siblings are alike, and a sentence its end. */
	fitted(text: string, room: number, keep: "start" | "end"): string {
		const { width } = this.g.measureText(text);
		const length = Math.floor((text.length * room) / width) - 2;
		if (width <= room) return text;
		return length < 2 ? "" : keep === "end" ? `…${text.slice(-length)}` : `${text.slice(0, length)}…`;
	}

	/** Centred. A name that is a little too long is set narrower before it is shortened. */
	writeName(sign: string, name: string, x: number, y: number, room: number): void {
		const text = sign + this.fitted(name, room / NARROWEST - this.g.measureText(sign).width, "end");
		this.g.fillStyle = this.colour("text");
		this.g.textAlign = "center";
		if (room > 0) this.g.fillText(text, x, y, room);
	}

	write(text: string, x: number, y: number, colour: string, align: CanvasTextAlign = "left"): void {
		this.g.fillStyle = this.colour(colour);
		this.g.textAlign = align;
		this.g.fillText(text, x, y);
	}

	/** The control points, on the screen, of the curve from one point of the map to another. */
	curve(from: Point, to: Point): [Point, Point, Point, Point] {
		const [a, b] = [this.at(from), this.at(to)];
		const [dx, dy] = [b.x - a.x, b.y - a.y];
		const { kind } = this.layout.arrangement;
		if (kind === "tiers" && Math.abs(dy) > 1) return [a, { x: a.x, y: a.y + dy / 2 }, { x: b.x, y: b.y - dy / 2 }, b];
		// A link that passes other switches bows aside, the same way from either end.
		const length = Math.hypot(dx, dy) || 1;
		const straight = kind === "circle" || (kind === "grid" && length < 200 * this.camera.k);
		const bow = straight ? 0 : ((dx > 0 || (!dx && dy > 0) ? 1 : -1) * (dx ? 75 : 115) * this.camera.k) / length;
		const control = (t: number) => ({ x: a.x + dx * t + dy * bow, y: a.y + dy * t - dx * bow });
		return [a, control(0.1), control(0.9), b];
	}

	line(from: Point, to: Point): void {
		const [a, c, d, b] = this.curve(from, to);
		this.g.beginPath();
		this.g.moveTo(a.x, a.y);
		this.g.bezierCurveTo(c.x, c.y, d.x, d.y, b.x, b.y);
		this.g.stroke();
	}

	arrow(from: Point, to: Point): void {
		const [a, c, d, b] = this.curve(from, to);
		const { g } = this;
		g.save();
		g.translate((a.x + 3 * c.x + 3 * d.x + b.x) / 8, (a.y + 3 * c.y + 3 * d.y + b.y) / 8);
		g.rotate(Math.atan2(b.y + d.y - c.y - a.y, b.x + d.x - c.x - a.x));
		g.fillStyle = g.strokeStyle;
		g.fill(new Path2D("M9 0L-6 7L-6 -7Z"));
		g.restore();
	}
}

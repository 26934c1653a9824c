// The worst findings get pins with their rank, and the very worst also a callout with its summary.
import type { Brush } from "./brush";
import type { Issue } from "./fabric";
import type { Tile } from "./layout";
import { type Box, contains, outline, TILE } from "./shapes";

/** Something on the map that opens a finding. */
export interface Plate extends Box {
	issue: Issue;
}

export interface Pin extends Plate {
	port: number;
	tile: Tile;
	/** Its tile has no room for the pins of further findings. */
	hidesMore?: boolean;
}

export const PIN = 16;
const MOST = 9;
const LINE = 18;

function plate(brush: Brush, { x, y, width, height, issue }: Plate): void {
	const { severity } = issue.finding;
	brush.g.beginPath();
	brush.g.roundRect(x, y, width, height, severity === "critical" ? 2 : PIN / 2);
	brush.g.fillStyle = brush.colour(severity);
	brush.g.fill();
	brush.pen("text", 1);
	brush.g.stroke();
}

function wrap(brush: Brush, text: string, room: number): string[] {
	const words = text.split(" ");
	let count = words.length;
	while (count > 1 && brush.g.measureText(words.slice(0, count).join(" ")).width > room) count--;
	return [words.slice(0, count), words.slice(count)]
		.map((line) => brush.fitted(line.join(" "), room, "start"))
		.filter(Boolean);
}

/** It lies below the fabric where there is room, so that it hides nothing. */
function callout(brush: Brush, { issue, x: left, y: top, width: size }: Pin): Plate {
	const { g, screen, layout } = brush;
	const middle = left + size / 2;
	brush.font(13, true);
	const lines = wrap(brush, `${issue.rank}. ${issue.finding.summary}`, Math.min(screen.width - 40, 900));
	const width = Math.max(...lines.map((line) => g.measureText(line).width)) + 20;
	const height = lines.length * LINE + 10;
	const fabric = brush.onScreen(layout.bounds);
	const x = Math.min(Math.max(middle - width / 2, 10), screen.width - width - 10);
	const y = Math.min(fabric.y + fabric.height + 8, screen.height - height - 40);
	const box = { x, y, width, height, issue };
	// A loop has no one place to point at, and is plain without.
	if (issue.finding.kind !== "credit-loop") {
		g.beginPath();
		g.moveTo(middle, top + PIN / 2);
		g.lineTo(middle, y + height / 2);
		brush.pen("text", 1.5);
		g.stroke();
	}
	plate(brush, box);
	for (const [i, line] of lines.entries())
		brush.write(line, x + 10, y + 6 + (i + 0.5) * LINE, `on-${issue.finding.severity}`);
	return box;
}

/**
 * Each pin lies on its switch's tile, from the right, or in the middle of a small one. `issues` are ranked, and `height`
 * is the share of a tile that lies above its pins' middle.
 */
export function placePins(brush: Brush, issues: Issue[], height: number): Pin[] {
	const pins: Pin[] = [];
	let count = 0;
	for (const issue of issues) {
		const before = pins.length;
		for (const port of issue.focus) {
			const tile = brush.layout.tileAt(port);
			const others = pins.filter((pin) => pin.tile === tile);
			if (!contains(brush.screen, brush.at(tile)) || others.some((pin) => pin.issue === issue)) continue;
			const box = brush.onScreen({ ...outline(tile), height: TILE.height });
			const width = Math.max(PIN, 4 + 7 * String(issue.rank).length);
			const right = others.at(-1)?.x ?? Math.max(box.x + box.width - 1, box.x + (box.width + width) / 2);
			if (others.length && right - width < box.x - 1) {
				others[others.length - 1].hidesMore = true;
				continue;
			}
			const y = Math.min(box.y + box.height * height, box.y + Math.max(box.height - PIN / 2, box.height / 2));
			pins.push({ x: right - width, y: y - PIN / 2, width, height: PIN, issue, port, tile });
		}
		if (pins.length > before && ++count === MOST) break;
	}
	return pins;
}

/** A host's pin points at its dot. */
function stem(brush: Brush, pin: Pin): void {
	const { g } = brush;
	const spot = brush.at(brush.layout.point(pin.port));
	const [dx, dy] = [pin.x + pin.width / 2 - spot.x, pin.y + PIN / 2 - spot.y];
	const radius = 3 + 5 * brush.camera.k;
	const angle = Math.atan2(dy, dx);
	g.beginPath();
	g.arc(spot.x, spot.y, radius, angle, angle + 2 * Math.PI);
	g.lineTo(spot.x + dx, spot.y + dy);
	brush.pen("text", 1.5);
	g.stroke();
}

/** `worst` gets the callout, if it has a pin. Returns all that can be clicked. */
export function drawPins(brush: Brush, pins: Pin[], worst: Issue, withStems: boolean): Plate[] {
	const plates = pins.length && pins[0].issue === worst ? [callout(brush, pins[0])] : [];
	for (const pin of pins) if (withStems && brush.layout.isDot(pin.port)) stem(brush, pin);
	for (const pin of pins) {
		const { rank, finding } = pin.issue;
		plate(brush, pin);
		brush.font(pin.hidesMore ? 9 : 11, true);
		brush.write(
			`${rank}${pin.hidesMore ? "+" : ""}`,
			pin.x + pin.width / 2,
			pin.y + PIN / 2 + 1,
			`on-${finding.severity}`,
			"center",
		);
	}
	return [...pins, ...plates];
}

// The worst findings get a pin with their rank, and the very worst a callout with its summary.
import type { Brush } from "./brush";
import type { Issue } from "./fabric";
import { type Box, contains, overlaps, TILE } from "./shapes";

export interface Pin extends Box {
	issue: Issue;
}

const MOST = 9;
const LINE = 18;

function plate(brush: Brush, { x, y, width, height, issue }: Pin): void {
	const { severity } = issue.finding;
	brush.g.beginPath();
	brush.g.roundRect(x, y, width, height, severity === "critical" ? 2 : 9);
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
function callout(brush: Brush, issue: Issue): Pin {
	const { g, screen, layout } = brush;
	const [port] = issue.ports;
	const spot = brush.at(layout.point(port));
	const radius = 9 + (layout.isDot(port) ? 4 : TILE.width / 2) * Math.min(brush.camera.k, 1);
	brush.font(13, true);
	const lines = wrap(brush, `${issue.rank}. ${issue.finding.summary}`, Math.min(screen.width - 40, 640));
	const width = Math.max(...lines.map((line) => g.measureText(line).width)) + 20;
	const height = lines.length * LINE + 10;
	const fabric = brush.onScreen(layout.bounds);
	const x = Math.min(Math.max(spot.x - width / 2, 10), screen.width - width - 10);
	const y = Math.min(fabric.y + fabric.height + 14, screen.height - height - 40);
	const pin = { x, y, width, height, issue };
	// A loop has no one place to point at, and is plain without.
	if (issue.finding.kind !== "credit-loop") {
		g.beginPath();
		g.arc(spot.x, spot.y, radius, 0, 2 * Math.PI);
		brush.pen("text", 2.5);
		g.stroke();
		g.moveTo(spot.x, spot.y + Math.sign(y - spot.y) * radius);
		g.lineTo(spot.x, y + height / 2);
		brush.pen("text", 1.5);
		g.stroke();
	}
	plate(brush, pin);
	for (const [i, line] of lines.entries())
		brush.write(line, x + 10, y + 6 + (i + 0.5) * LINE, `on-${issue.finding.severity}`);
	return pin;
}

/** At a corner of its tile or dot that no other pin has taken. */
function rank(brush: Brush, issue: Issue, taken: Pin[]): Pin | undefined {
	const [port] = issue.ports;
	const spot = brush.at(brush.layout.point(port));
	const half = brush.layout.isDot(port) ? { width: 4, height: 4 } : { width: TILE.width / 2, height: TILE.height / 2 };
	const [dx, dy] = [
		half.width * brush.camera.k + 6,
		(brush.layout.isDot(port) ? -1 : 1) * (half.height * brush.camera.k + 7),
	];
	const corners = [
		[dx, -dy],
		[dx, dy],
		[-dx, -dy],
		[-dx, dy],
	];
	const pin = corners
		.map(([x, y]) => ({ x: spot.x + x - LINE / 2, y: spot.y + y - LINE / 2, width: LINE, height: LINE, issue }))
		.find((each) => !taken.some((other) => overlaps(each, other)));
	if (!pin) return undefined;
	plate(brush, pin);
	brush.font(11, true);
	brush.write(String(issue.rank), pin.x + LINE / 2, pin.y + LINE / 2 + 1, `on-${issue.finding.severity}`, "center");
	return pin;
}

/** `issues` are ranked, and each has a place. */
export function drawPins(brush: Brush, issues: Issue[]): Pin[] {
	const pins: Pin[] = [];
	for (const issue of issues.filter((each) => contains(brush.screen, brush.at(brush.layout.point(each.ports[0]))))) {
		const pin = issue === issues[0] ? callout(brush, issue) : rank(brush, issue, pins);
		if (pin && pins.push(pin) === MOST) break;
	}
	return pins;
}

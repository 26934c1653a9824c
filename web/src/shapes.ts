// The measures that the layouts share, in the map's own units.
import { counted } from "./dom";
import type { Tile } from "./layout";

export const TILE = { width: 100, height: 42 };
export const DOT = 10;
export const DOTS_PER_ROW = TILE.width / DOT;

export interface Point {
	x: number;
	y: number;
}

export interface Box extends Point {
	width: number;
	height: number;
}

export interface Card extends Box {
	title: string;
	tiles: Tile[];
	round?: boolean;
}

export interface Arrangement {
	kind: "tiers" | "grid" | "circle";
	name: string;
	cards: Card[];
	bands: { title: string; y: number }[];
}

/** The height of the tallest of these tiles, with its hosts. */
export function tallest(tiles: Tile[]): number {
	return (
		TILE.height + DOT * tiles.reduce((rows, tile) => Math.max(rows, Math.ceil(tile.dots.length / DOTS_PER_ROW)), 0)
	);
}

export function switchCount(tiles: Tile[]): string {
	const absent = tiles.filter((tile) => tile.isAbsent).length;
	return counted(tiles.length - absent, "switch", "switches") + (absent ? `, ${absent} absent` : "");
}

export function union(boxes: Box[], margin = 0): Box {
	let [left, top, right, bottom] = boxes.length ? [Infinity, Infinity, -Infinity, -Infinity] : [0, 0, 1, 1];
	for (const box of boxes) {
		left = Math.min(left, box.x);
		top = Math.min(top, box.y);
		right = Math.max(right, box.x + box.width);
		bottom = Math.max(bottom, box.y + box.height);
	}
	return { x: left - margin, y: top - margin, width: right - left + 2 * margin, height: bottom - top + 2 * margin };
}

export function outline(tile: Tile): Box {
	return { x: tile.x - TILE.width / 2, y: tile.y - TILE.height / 2, width: TILE.width, height: tallest([tile]) };
}

export function contains(box: Box, { x, y }: Point): boolean {
	return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}

export function overlaps(a: Box, b: Box): boolean {
	return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

export const naturally = new Intl.Collator("en", { numeric: true }).compare;

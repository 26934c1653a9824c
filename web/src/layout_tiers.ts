// A band for each tier, with a card for each chassis, rail or pod in it.
import { counted, pushTo } from "./dom";
import type { Fabric } from "./fabric";
import type { Tile } from "./layout";
import { type Arrangement, type Card, naturally, switchCount, TILE, tallest } from "./shapes";

const GAP = 14;
const PITCH = TILE.width + GAP;
/** A tier of up to this many switches stays in one row, where each link can be followed. */
const ONE_ROW = 12;
const LEAST_COLUMNS = 8;
const LEAST_CHASSIS = 4;
/** A tier with more cards than this is wrapped onto several shelves. */
const SHELF = 50;

interface Band {
	tier: number;
	cards: Card[];
	size: number;
}

/** The name that all of a group share, such as a director's. */
function commonName(names: string[]): string {
	let prefix = names[0];
	for (const name of names) while (!name.startsWith(prefix)) prefix = prefix.slice(0, -1);
	return prefix.replace(/^MF0;/, "").replace(/[:/].*$/, "");
}

function chassisTitles(fabric: Fabric): Map<number, string> {
	const members = new Map<number, string[]>();
	for (const node of fabric.switches) pushTo(members, fabric.nodes.chassis[node], fabric.nodes.name[node].trim());
	const large = [...members].filter(([id, names]) => id >= 0 && names.length >= LEAST_CHASSIS);
	const names = large.map(([, list]) => commonName(list));
	const telling = new Set(names).size === names.length && names.every((name) => name && !name.includes(" "));
	return new Map(large.map(([id], i) => [id, `Chassis ${telling ? names[i] : i + 1}`]));
}

function groupIntoBands(fabric: Fabric, tiles: Map<number, Tile>): Band[] {
	const { tier, pod, chassis, rail } = fabric.nodes;
	const sorted = [...tiles.values()].sort((a, b) => naturally(fabric.nodeName(a.node), fabric.nodeName(b.node)));
	const chassisTitle = chassisTitles(fabric);
	const podNumbers = new Map<number, number>();
	const byTier = new Map<number, Tile[]>();
	for (const tile of sorted) pushTo(byTier, tier[tile.node], tile);
	for (const { node } of [...(byTier.get(1) ?? [])].sort((a, b) => rail[a.node] - rail[b.node]))
		if (pod[node] >= 0 && !podNumbers.has(pod[node])) podNumbers.set(pod[node], podNumbers.size + 1);

	function title(node: number): string {
		const podName = podNumbers.size > 1 && podNumbers.has(pod[node]) && `Pod ${podNumbers.get(pod[node])}`;
		const railName = rail[node] >= 0 && `Rail ${fabric.model.shape.rails[rail[node]]}`;
		return chassisTitle.get(chassis[node]) ?? (railName || podName || "");
	}

	return [...byTier]
		.sort(([a], [b]) => a - b)
		.map(([level, members]) => {
			const groups = new Map<string, Tile[]>();
			for (const tile of members) pushTo(groups, title(tile.node), tile);
			// In a large tier, a pod's only switch is not worth a card.
			for (const [name, list] of [...groups])
				if (name.startsWith("Pod") && list.length === 1 && members.length > ONE_ROW && groups.delete(name))
					pushTo(groups, "", list[0]);
			const cards = [...groups].map(([name, list]) => ({ title: name, tiles: list, x: 0, y: 0, width: 0, height: 0 }));
			return { tier: level, cards: cards.sort((a, b) => naturally(a.title, b.title)), size: members.length };
		});
}

/** Puts each card above the cards that it is cabled to. */
function untangle(bands: Band[]): void {
	const position = new Map<number, number>();
	for (const band of bands) {
		const pull = new Map(
			band.cards.map((card) => {
				const below = card.tiles.flatMap((tile) => tile.neighbours.flatMap((node) => position.get(node) ?? []));
				return [card, Math.round((50 * below.reduce((sum, x) => sum + x, 0)) / (below.length || 1))];
			}),
		);
		band.cards.sort((a, b) => (pull.get(a) ?? 0) - (pull.get(b) ?? 0));
		band.cards.forEach((card, index) => {
			for (const tile of card.tiles) position.set(tile.node, (index + 0.5) / band.cards.length);
		});
	}
}

/** Fills a shelf of about `columns` tiles across, from `top` down. Returns its height. */
function placeShelf(cards: Card[], columns: number, top: number): number {
	const padding = GAP + columns / 4;
	const headroom = padding + (cards.some((card) => card.title) ? 10 + columns * 1.9 : 0);
	const across = (card: Card, rows: number) => Math.ceil(card.tiles.length / rows);
	const width = (card: Card, rows: number) => across(card, rows) * PITCH - GAP + 2 * padding;
	const used = (rows: number) => cards.reduce((sum, card) => sum + width(card, rows), 0);
	const room = columns * PITCH - padding * (cards.length - 1);
	let rows = 1;
	while (used(rows) > room && cards.some((card) => across(card, rows) > 1)) rows++;

	const rowHeight = tallest(cards.flatMap((card) => card.tiles)) + GAP;
	const spacing = Math.max(padding, (columns * PITCH - used(rows)) / cards.length);
	let left = -(used(rows) + spacing * (cards.length - 1)) / 2;
	for (const card of cards) {
		const perRow = across(card, rows);
		const height = Math.ceil(card.tiles.length / perRow) * rowHeight - GAP + headroom + padding;
		Object.assign(card, { x: left, y: top, width: width(card, rows), height });
		card.tiles.forEach((tile, i) => {
			tile.x = left + padding + (i % perRow) * PITCH + TILE.width / 2;
			tile.y = top + headroom + Math.floor(i / perRow) * rowHeight + TILE.height / 2;
		});
		left += card.width + spacing;
	}
	return cards.reduce((most, card) => Math.max(most, card.height), 0);
}

function perShelf(band: Band): number {
	return Math.ceil(band.cards.length / Math.ceil(band.cards.length / SHELF));
}

function placeBand(band: Band, columns: number, top: number): number {
	let height = 0;
	for (let first = 0; first < band.cards.length; first += perShelf(band)) {
		height += first ? 3 * GAP : 0;
		height += placeShelf(band.cards.slice(first, first + perShelf(band)), columns, top + height);
	}
	return height;
}

/** The narrowest map that has each small tier in one row, and room for every card. */
function leastColumns(band: Band): number {
	return band.size <= ONE_ROW ? band.size + 0.45 * band.cards.length : Math.max(LEAST_COLUMNS, 1.5 * perShelf(band));
}

function bandTitle(band: Band, top: number): string {
	if (!band.tier) return `No path to a host: ${counted(band.size, "node")}`;
	const role = ["Leaves", "Spines", top === 3 && "Core"][band.tier - 1] || `Tier ${band.tier}`;
	const count = switchCount(band.cards.flatMap((card) => card.tiles));
	return top > 1 ? `${role}: ${count}` : count;
}

export function layOutTiers(fabric: Fabric, tiles: Map<number, Tile>, aspect: number): Arrangement {
	const bands = groupIntoBands(fabric, tiles);
	untangle(bands);
	bands.reverse();

	// The narrowest map on which the cards leave enough of the height to the links between them.
	const cardsHeight = (columns: number) => bands.reduce((sum, band) => sum + placeBand(band, columns, 0), 0);
	const share = bands.length > 1 ? 0.66 : 1;
	let columns = bands.reduce((most, band) => Math.max(most, leastColumns(band)), 3);
	while (cardsHeight(columns) > (share * columns * PITCH) / aspect) columns += Math.ceil(columns / 16);
	// Columns that save no row would only leave gaps between the cards.
	const [least, height] = [Math.max(...bands.map(leastColumns), 3), cardsHeight(columns)];
	const free = Math.max((columns * PITCH) / aspect - height, 0);
	while (columns * 0.98 >= least && cardsHeight(columns * 0.98) <= height) columns *= 0.98;
	const weights = bands.map((band, i) => Math.log(2 + Math.min(band.size, bands[i + 1]?.size ?? -1)));
	const unit = free / (weights.reduce((sum, weight) => sum + weight, 0) || 1);

	let top = 0;
	const titles = bands.map((band, i) => {
		const y = top;
		top += placeBand(band, columns, y) + Math.min(unit * weights[i], columns * PITCH * 0.3);
		return { title: bandTitle(band, bands[0].tier), y };
	});
	return { kind: "tiers", name: "Tiers", cards: bands.flatMap((band) => band.cards), bands: titles };
}

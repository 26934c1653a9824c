// A band for each tier, with a card for each chassis, rail or pod in it.
import { counted, pushTo } from "./dom";
import type { Fabric } from "./fabric";
import type { Tile } from "./layout";
import { type Arrangement, type Card, naturally, TILE, tallest } from "./shapes";

const GAP = 14;
const PITCH = TILE.width + GAP;
/** A tier of up to this many switches stays in one row, where each link can be followed. */
const ONE_ROW = 12;
const LEAST_CHASSIS = 4;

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
	for (const node of fabric.switches) pushTo(members, fabric.nodes.chassis[node], fabric.nodeName(node));
	const large = [...members].filter(([id, names]) => id >= 0 && names.length >= LEAST_CHASSIS);
	const names = large.map(([, list]) => commonName(list));
	const telling = new Set(names).size === names.length && !names.includes("");
	return new Map(large.map(([id], i) => [id, `Chassis ${telling ? names[i] : i + 1}`]));
}

function groupIntoBands(fabric: Fabric, tiles: Map<number, Tile>): Band[] {
	const { tier, pod, chassis, rail } = fabric.nodes;
	const sorted = [...tiles.values()].sort((a, b) => naturally(fabric.nodeName(a.node), fabric.nodeName(b.node)));
	const chassisTitle = chassisTitles(fabric);
	const podNumbers = new Map<number, number>();
	const byTier = new Map<number, Tile[]>();
	for (const tile of sorted) pushTo(byTier, tier[tile.node], tile);
	for (const { node } of byTier.get(1) ?? [])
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

/** Fills a band of about `columns` tiles across, from `top` down. Returns its height. */
function placeBand(band: Band, columns: number, top: number): number {
	const padding = GAP + columns / 2;
	const headroom = padding + (band.cards.some((card) => card.title) ? 12 + columns * 1.6 : 0);
	const across = (card: Card, rows: number) => Math.ceil(card.tiles.length / rows);
	const room = Math.max(columns, band.cards.length, ONE_ROW);
	let rows = 1;
	while (band.cards.reduce((sum, card) => sum + across(card, rows), 0) > room) rows++;

	const rowHeight = tallest(band.cards.flatMap((card) => card.tiles)) + GAP;
	for (const card of band.cards) {
		card.width = across(card, rows) * PITCH - GAP + 2 * padding;
		card.height = Math.ceil(card.tiles.length / across(card, rows)) * rowHeight - GAP + headroom + padding;
	}
	const used = band.cards.reduce((sum, card) => sum + card.width, 0);
	const spacing = Math.max(padding, (columns * PITCH - used) / band.cards.length);
	let left = -(used + spacing * (band.cards.length - 1)) / 2;
	for (const card of band.cards) {
		const perRow = across(card, rows);
		Object.assign(card, { x: left, y: top });
		card.tiles.forEach((tile, i) => {
			tile.x = left + padding + (i % perRow) * PITCH + TILE.width / 2;
			tile.y = top + headroom + Math.floor(i / perRow) * rowHeight + TILE.height / 2;
		});
		left += card.width + spacing;
	}
	return band.cards.reduce((most, card) => Math.max(most, card.height), 0);
}

function bandTitle(band: Band, top: number): string {
	if (!band.tier) return `No path to a host: ${counted(band.size, "node")}`;
	const role =
		band.tier === 1 ? "Leaves" : band.tier === 2 ? "Spines" : band.tier === top ? "Core" : `Tier ${band.tier}`;
	return top > 1 ? `${role}: ${counted(band.size, "switch", "switches")}` : counted(band.size, "switch", "switches");
}

export function layOutTiers(fabric: Fabric, tiles: Map<number, Tile>, aspect: number): Arrangement {
	const bands = groupIntoBands(fabric, tiles);
	untangle(bands);
	bands.reverse();

	// The narrowest map on which the cards leave enough of the height to the links between them.
	const cardsHeight = (columns: number) => bands.reduce((sum, band) => sum + placeBand(band, columns, 0), 0);
	const share = bands.length > 1 ? 0.6 : 1;
	let columns = bands.reduce((most, band) => Math.max(most, Math.min(band.size, ONE_ROW), band.cards.length), 3);
	while (cardsHeight(columns) > (share * columns * PITCH) / aspect) columns += Math.ceil(columns / 16);
	const free = (columns * PITCH) / aspect - cardsHeight(columns);
	const gap = Math.min(free / Math.max(bands.length - 1, 1), columns * PITCH * 0.35);

	let top = 0;
	const titles = bands.map((band) => {
		const y = top;
		top += placeBand(band, columns, y) + gap;
		return { title: bandTitle(band, bands[0].tier), y };
	});
	return { kind: "tiers", name: "Tiers", cards: bands.flatMap((band) => band.cards), bands: titles };
}

// Finds nodes and ports by name, GUID, LID or cable serial.
import { grouped, h, replace } from "./dom";
import type { Fabric } from "./fabric";
import { naturally } from "./shapes";

interface Match {
	port: number;
	why: string;
}

const MOST = 12;
/** Only so many matches of a rank are sorted by name, since tens of thousands would take too long at each key. */
const MOST_SORTED = 1000;
/** The ranks of a match, best first. */
const [WHOLE, HOST, WORD, START, INSIDE] = [0, 1, 2, 3, 4];

function isInWord(letter = ""): boolean {
	return (letter >= "a" && letter <= "z") || (letter >= "0" && letter <= "9");
}

/** "gpu1" is the host of "gpu1 mlx5_0", a word of "gpu1-ib", and only the start of "gpu12". */
function rankOf(text: string, wanted: string): number | undefined {
	const at = text.indexOf(wanted);
	if (at < 0) return undefined;
	const next = text[at + wanted.length];
	if (!at && (next === undefined || next === " ")) return next ? HOST : WHOLE;
	if (!isInWord(next) && !isInWord(text[at - 1])) return WORD;
	return at ? INSIDE : START;
}

export class Index {
	private readonly names: string[];
	private readonly titles: string[];
	private serials?: string[];

	constructor(readonly fabric: Fabric) {
		this.names = fabric.nodes.name.map((name) => name.trim().toLowerCase());
		this.titles = fabric.nodes.title.map((title) => title.toLowerCase());
	}

	/** The matches by rank, and their count. A port may be listed at several ranks. */
	private matches(query: string): { ranks: Match[][]; count: number } {
		const { fabric } = this;
		const ranks: Match[][] = [[], [], [], [], []];
		const found = new Uint8Array(fabric.nodeOf.length);
		let count = 0;
		function add(port: number, rank: number, why = ""): void {
			if (ranks[rank].length < MOST_SORTED) ranks[rank].push({ port, why });
			count += 1 - found[port];
			found[port] = 1;
		}
		function scan(column: string[], wanted: string, take: (index: number, rank: number) => void): void {
			for (let i = 0; i < column.length; i++) {
				const rank = rankOf(column[i], wanted);
				if (rank !== undefined) take(i, rank);
			}
		}

		const lid = Number(query.replace(/^lid\s*/, ""));
		if (lid > 0 && Number.isInteger(lid))
			fabric.ports.lid.forEach((base, port) => {
				if (base && lid >= base && lid < base + 2 ** fabric.ports.lmc[port]) add(port, WHOLE, `LID ${lid}`);
			});
		const addNode = (node: number, rank: number) => add(fabric.port(node), rank);
		scan(this.names, query, addNode);
		// A title may name a neighbour, as in "switch 0x... (leaf of gpu1)", so only its start counts.
		scan(this.titles, query, (node, rank) => this.titles[node].startsWith(query) && addNode(node, rank));
		const digits = query.replace(/^0x|:/g, "");
		if (/^[0-9a-f]{4,16}$/.test(digits)) {
			// Many tools print a GUID without its leading zeros.
			for (const wanted of [digits, `0x${digits.padStart(16, "0")}`]) {
				scan(fabric.nodes.guid, wanted, addNode);
				scan(fabric.ports.guid, wanted, (port, rank) => add(port, rank, `port GUID ${fabric.ports.guid[port]}`));
			}
		}
		this.serials ??= fabric.ports.serial.map((serial) => serial.toLowerCase());
		scan(this.serials, query, (port, rank) => add(port, rank, `cable ${fabric.ports.serial[port]}`));

		const [, owner, label] = (fabric.model.names_ports && /^(.+?)[: ]([^ ]+)$/.exec(query)) || [];
		for (const { port } of owner ? this.matches(owner).ranks.slice(WHOLE, WORD).flat() : [])
			for (const each of fabric.portsOf(fabric.nodeOf[port]))
				if (fabric.ports.label[each].toLowerCase() === label) add(each, WHOLE);

		const [, name, number] = (!fabric.model.names_ports && /^(.+)(?::| port )(\d{1,3})(?: \(.*\))?$/.exec(query)) || [];
		for (const { port } of name ? this.matches(name).ranks.slice(WHOLE, WORD).flat() : []) {
			const exact = fabric.port(fabric.nodeOf[port], Number(number));
			if (fabric.number(exact)) add(exact, WHOLE);
		}
		return { ranks, count };
	}

	/** The best matches, and the count of all. Those of one rank are in the order of their names. */
	search(text: string): { best: Match[]; count: number } {
		const { fabric } = this;
		const query = text.trim().toLowerCase();
		const { ranks, count } = query ? this.matches(query) : { ranks: [], count: 0 };
		const name = ({ port }: Match) => fabric.nodeName(fabric.nodeOf[port]);
		const best = new Map<number, Match>();
		for (const matches of ranks)
			for (const match of best.size < MOST ? matches.sort((a, b) => naturally(name(a), name(b))) : [])
				if (best.size < MOST && !best.has(match.port)) best.set(match.port, match);
		return { best: [...best.values()], count };
	}
}

export interface SearchActions {
	choose(port: number): void;
	/** The text was edited, so it no longer names what was chosen. */
	typed?(): void;
	/** The box was left with an edited text. `port` is its best match, if it has one. */
	left?(port?: number): void;
	/** Esc was pressed. */
	cancel(): void;
}

/** A text box with a list of matches, for the mouse or the arrow keys. */
export class SearchBox {
	readonly element: HTMLElement;
	readonly input: HTMLInputElement;
	private readonly list: HTMLElement;
	private matches: Match[] = [];
	private count = 0;
	private current = 0;
	private isEdited = false;

	constructor(
		private readonly index: Index,
		id: string,
		label: string,
		private readonly actions: SearchActions,
	) {
		// A press on the list must not take the focus from the box.
		const mousedown = (event: Event) => event.preventDefault();
		const list = { id: `${id}-matches`, role: "listbox", "aria-label": "Matches", tabindex: -1, hidden: "", mousedown };
		const roles = { role: "combobox", "aria-controls": list.id, "aria-expanded": false, "aria-label": label };
		this.list = h("ul", list);
		this.input = h("input", { id, placeholder: label, autocomplete: "off", spellcheck: false, ...roles });
		this.element = h("div", { class: "search" }, this.input, this.list);
		this.input.addEventListener("input", () => this.onInput());
		this.input.addEventListener("focus", () => this.input.select());
		this.input.addEventListener("blur", () => this.onBlur());
		this.input.addEventListener("keydown", (event) => this.onKey(event));
	}

	private open(shown: boolean): void {
		this.list.hidden = !shown;
		this.input.setAttribute("aria-expanded", String(shown));
	}

	private take({ port }: Match): void {
		this.isEdited = false;
		this.open(false);
		this.actions.choose(port);
	}

	private render(): void {
		const { fabric } = this.index;
		const { id } = this.input;
		const rows = this.matches.map((match, i) =>
			h(
				"li",
				{ id: `${id}-${i}`, role: "option", "aria-selected": i === this.current, click: () => this.take(match) },
				h("bdi", {}, fabric.portName(match.port)),
				h(
					"small",
					{},
					match.why ||
						fabric.guid(fabric.nodeOf[match.port]) ||
						(fabric.isAbsent(fabric.nodeOf[match.port]) && "absent"),
				),
			),
		);
		const note = this.count
			? this.count > rows.length &&
				`The first ${rows.length} of ${grouped(this.count)} matches. Type more to narrow them.`
			: `No name, GUID, LID or serial matches${fabric.model.name && ` in ${fabric.model.name}`}`;
		replace(this.list, ...rows, note && h("li", { class: "quiet cut" }, note));
		this.input.setAttribute("aria-activedescendant", `${id}-${this.current}`);
		this.open(this.input.value.trim() !== "");
		rows[this.current]?.scrollIntoView({ block: "nearest" });
	}

	private onInput(): void {
		({ best: this.matches, count: this.count } = this.index.search(this.input.value));
		this.current = 0;
		this.isEdited = true;
		this.render();
		this.actions.typed?.();
	}

	private onBlur(): void {
		const wasEdited = this.isEdited;
		this.isEdited = false;
		this.open(false);
		if (wasEdited) this.actions.left?.(this.matches[this.current]?.port);
	}

	private onKey(event: KeyboardEvent): void {
		const { length } = this.matches;
		if (event.key === "Escape") {
			this.isEdited = false;
			this.open(false);
			this.actions.cancel();
		} else if (length && event.key === "Enter" && (this.isEdited || !this.actions.left)) {
			this.take(this.matches[this.current]);
		} else if (length && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
			this.current = (this.current + (event.key === "ArrowDown" ? 1 : length - 1)) % length;
			this.isEdited = true;
			this.render();
		} else return;
		event.preventDefault();
	}
}

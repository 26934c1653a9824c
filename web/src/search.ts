// Finds nodes and ports by name, GUID, LID or cable serial.
import { h, replace } from "./dom";
import type { Fabric } from "./fabric";

interface Match {
	port: number;
	why: string;
}

const MOST = 12;

export class Index {
	private readonly names: string[];
	private serials?: string[];

	constructor(readonly fabric: Fabric) {
		this.names = fabric.nodes.name.map((name) => name.trim().toLowerCase());
	}

	/** Exact matches come first, then those at the start of a text, then the rest. */
	search(text: string): Match[] {
		const { fabric } = this;
		const query = text.trim().toLowerCase();
		const ranks: Match[][] = [[], [], []];
		if (!query) return [];
		function scan(column: string[], wanted: string, match: (index: number) => Match): void {
			for (let i = 0; i < column.length; i++) {
				const at = column[i].indexOf(wanted);
				if (at < 0) continue;
				const rank = ranks[at ? 2 : column[i].length > wanted.length ? 1 : 0];
				if (rank.length < MOST) rank.push(match(i));
			}
		}

		const lid = Number(query.replace(/^lid\s*/, ""));
		if (lid > 0 && Number.isInteger(lid))
			fabric.ports.lid.forEach((base, port) => {
				if (base && lid >= base && lid < base + 2 ** fabric.ports.lmc[port]) ranks[0].push({ port, why: `LID ${lid}` });
			});
		scan(this.names, query, (node) => ({ port: fabric.port(node), why: fabric.nodes.guid[node] }));
		const digits = query.replace(/^0x|:/g, "");
		if (/^[0-9a-f]{4,16}$/.test(digits)) {
			scan(fabric.nodes.guid, digits, (node) => ({ port: fabric.port(node), why: fabric.nodes.guid[node] }));
			scan(fabric.ports.guid, digits, (port) => ({ port, why: `port GUID ${fabric.ports.guid[port]}` }));
		}
		this.serials ??= fabric.ports.serial.map((serial) => serial.toLowerCase());
		scan(this.serials, query, (port) => ({ port, why: `cable ${fabric.ports.serial[port]}` }));
		const seen = new Set<number>();
		return ranks
			.flat()
			.filter(({ port }) => !seen.has(port) && seen.add(port))
			.slice(0, MOST);
	}
}

/** A text box with a list of matches, for the mouse or the arrow keys. */
export function searchBox(index: Index, id: string, label: string, choose: (port: number) => void, value = "") {
	const list = h("ul", { id: `${id}-matches`, role: "listbox", "aria-label": "Matches", hidden: "" });
	const roles = { role: "combobox", "aria-controls": list.id, "aria-expanded": false, "aria-label": label };
	const input = h("input", { id, value, placeholder: label, autocomplete: "off", spellcheck: false, ...roles });
	let matches: Match[] = [];
	let current = 0;

	function open(shown: boolean): void {
		list.hidden = !shown;
		input.setAttribute("aria-expanded", String(shown));
	}

	function take(match: Match): void {
		open(false);
		choose(match.port);
	}

	function render(): void {
		const rows = matches.map((match, i) =>
			h(
				"li",
				{ id: `${id}-${i}`, role: "option", "aria-selected": i === current, mousedown: () => take(match) },
				h("bdi", {}, index.fabric.portName(match.port)),
				h("small", {}, match.why),
			),
		);
		replace(list, ...rows, !rows.length && h("li", { class: "quiet" }, "No name, GUID, LID or serial matches"));
		input.setAttribute("aria-activedescendant", `${id}-${current}`);
		open(input.value.trim() !== "");
	}

	input.addEventListener("input", () => {
		matches = index.search(input.value);
		current = 0;
		render();
	});
	input.addEventListener("focus", () => input.select());
	input.addEventListener("blur", () => open(false));
	input.addEventListener("keydown", (event) => {
		if (event.key === "Escape") input.blur();
		if (!matches.length) return;
		if (event.key === "Enter") take(matches[current]);
		if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
		event.preventDefault();
		current = (current + (event.key === "ArrowDown" ? 1 : matches.length - 1)) % matches.length;
		render();
	});
	return h("div", { class: "search" }, input, list);
}

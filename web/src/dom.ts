// Elements are only ever built from nodes and text, so a name from the fabric cannot become markup.

export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === "function") element.addEventListener(name, value);
		else if (value !== undefined) element.setAttribute(name, String(value));
	}
	for (const child of children) if (child) element.append(child);
	return element;
}

export function h<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes: Attributes, ...children: Child[]) {
	return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag) as SVGElement, attributes, children);
}

export function byId(id: string): HTMLElement {
	return document.getElementById(id) as HTMLElement;
}

export function replace(element: Element, ...children: Child[]): void {
	element.replaceChildren();
	fill(element, {}, children);
}

export function themeValue(name: string): string {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** A list that shows `size` items at first, and as many again on request. */
export function longList<Item>(items: Item[], render: (item: Item, index: number) => Child, size = 100): HTMLElement {
	const list = h("ol", { class: "rows" });
	const more = h("button", { class: "more", click: extend });
	function extend(): void {
		const from = list.childElementCount;
		list.append(...items.slice(from, from + size).map((item, i) => h("li", {}, render(item, from + i))));
		more.textContent = `Show more (${grouped(items.length - list.childElementCount)} left)`;
		if (from) list.children[from]?.querySelector("button")?.focus();
		more.hidden = list.childElementCount >= items.length;
	}
	extend();
	return h("div", {}, list, more);
}

export function table(id: string, heads: string[], rows: Child[][]): HTMLTableElement {
	const body = h("tbody", {});
	for (const row of rows) body.append(h("tr", {}, ...row.map((cell) => h("td", {}, cell))));
	return h("table", { id }, h("thead", {}, h("tr", {}, ...heads.map((head) => h("th", { scope: "col" }, head)))), body);
}

export function printButton(): HTMLElement {
	return h("button", { class: "on-screen", click: () => print() }, "Print");
}

const groupedFormat = new Intl.NumberFormat("en");

export function grouped(value: number): string {
	return groupedFormat.format(value);
}

export function capitalised(text: string): string {
	return text.charAt(0).toUpperCase() + text.slice(1);
}

export function counted(count: number, one: string, many = `${one}s`): string {
	return `${grouped(count)} ${count === 1 ? one : many}`;
}

/** With an SI prefix: "1.5 Gb/s", or "20k" without a unit. */
export function metric(value: number, unit = ""): string {
	const power = Math.min(Math.max(Math.floor(Math.log10(value * 1.0005) / 3), 0), 6);
	return `${Number((value / 1000 ** power).toPrecision(3))}${unit && " "}${" kMGTPE"[power].trim()}${unit}`;
}

export function duration(ms: number): string {
	if (ms < 120e3) return `${Number((ms / 1e3).toPrecision(2))}\u00a0s`;
	return ms < 7200e3 ? `${Math.round(ms / 60e3)} min` : `${Math.round(ms / 3600e3)} h`;
}

/** To the second: "26 h 3 min 5 s". */
export function timeSpan(ms: number): string {
	const all = Math.round(ms / 1e3);
	const parts = [
		[Math.floor(all / 3600), "h"],
		[Math.floor(all / 60) % 60, "min"],
		[all % 60, "s"],
	];
	return parts.flatMap((part) => (part[0] ? part.join(" ") : [])).join(" ") || "under 1 s";
}

export function utc(seconds: number): string {
	return `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** A figure of the physical layer: "5e-13", "0.02 %" or "-3.1 dBm". */
export function figureText(value: number, unit: string): string {
	return `${value && Math.abs(value) < 1e-3 ? value.toExponential() : value} ${unit}`.trim();
}

export const GLYPHS = { critical: "✕", warning: "!", info: "i", ok: "✓" } as const;

export function badge(severity: keyof typeof GLYPHS): HTMLElement {
	return h("span", { class: `badge ${severity}`, role: "img", "aria-label": severity }, GLYPHS[severity]);
}

export function pushTo<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
	const list = lists.get(key);
	if (list) list.push(value);
	else lists.set(key, [value]);
}

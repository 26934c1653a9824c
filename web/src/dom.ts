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
		more.hidden = list.childElementCount >= items.length;
	}
	extend();
	return h("div", {}, list, more);
}

const groupedFormat = new Intl.NumberFormat("en");

export function grouped(value: number): string {
	return groupedFormat.format(value);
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

export const GLYPHS = { critical: "✕", warning: "!", info: "i", ok: "✓" } as const;

export function badge(severity: keyof typeof GLYPHS): HTMLElement {
	return h("span", { class: `badge ${severity}`, role: "img", "aria-label": severity }, GLYPHS[severity]);
}

export function pushTo<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
	const list = lists.get(key);
	if (list) list.push(value);
	else lists.set(key, [value]);
}

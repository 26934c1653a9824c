// The verdict, the fabric in numbers, and the controls that are always there.
import type { Model } from "./data";
import { badge, byId, grouped, h, replace, svg, utc } from "./dom";
import type { Offer, Scale } from "./scales";
import { go } from "./view";

export function showVerdict(model: Model, hasMap: boolean): void {
	const [verdict, subnet, ...rest] = model.heading.trim().split("\n");
	const [word, counts] = verdict.split(": ");
	const { fabric, routes } = model;
	const time = fabric.time && utc(fabric.time);
	const name = subnet.slice(0, subnet.lastIndexOf(": "));
	const figure = (value: number, label: string) => h("div", {}, h("b", {}, grouped(value)), label);
	const lines = [
		hasMap ? [name, time].filter(Boolean).join(", ") : subnet,
		...rest.filter((line) => !line.startsWith("Routes:")),
	];
	// A plan's paths and columns would take the height of the map.
	const isLong = (line: string) => /^(Columns used|Expected: from the plan| +\.\.\.)/.test(line);
	const spans = (texts: string[]) => texts.map((line) => h("span", {}, line));
	document.title = `${word}: ${name} - fabscope`;
	byId("verdict").className = model.status;
	replace(byId("verdict"), badge(model.status), h("div", {}, h("h1", {}, word), counts));
	replace(
		byId("figures"),
		hasMap && figure(fabric.switches, "switches"),
		hasMap && figure(fabric.adapters, "adapters"),
		fabric.routers > 0 && figure(fabric.routers, "routers"),
		hasMap && figure(fabric.links, "links"),
		!hasMap && figure(model.own_hosts.length, "hosts"),
		routes && figure(routes.routed, "pairs routed"),
		routes && figure(routes.broken, "broken"),
		!!routes?.unknown && figure(routes.unknown, "unknown"),
		lines.some(isLong) && h("details", {}, h("summary", {}, "Plan files"), ...spans(lines.filter(isLong))),
		h("p", { title: `fabscope ${model.version}` }, ...spans(lines.filter((line) => !isLong(line)))),
	);
}

export function showLegend(offered: Map<string, Offer>, current: string, scale: Scale, used: Set<number>): void {
	const options = [...offered].map(([name, { label, make }]) =>
		h(
			"option",
			{ value: name, selected: name === current ? "" : undefined, disabled: make ? undefined : "" },
			make ? label : `${label} (no data)`,
		),
	);
	const change = (event: Event) => go({ colour: (event.target as HTMLSelectElement).value });
	const key = (label: string, colour: string, width: number, dash: number[]) => {
		const line = svg("path", { d: "M0 5h24", "stroke-width": width + 0.5, "stroke-dasharray": dash.join(" ") });
		line.style.stroke = `var(--${colour})`;
		return h("span", {}, svg("svg", { width: 24, height: 10, "aria-hidden": true }, line), label);
	};
	replace(
		byId("legend"),
		h("label", {}, "Colour by ", h("select", { id: "colour", change }, ...options)),
		scale.measure && h("button", { id: "rank", click: () => go({ tab: "ranking" }) }, "Rank links"),
		h("span", { class: "quiet" }, `${scale.caption}:`),
		...scale.steps.map(
			({ sign, label, colour, width, dash }, level) =>
				(level > 0 || used.has(0)) && key(sign ? `[${sign}] ${label}` : label, colour, width, dash),
		),
		!!scale.absent?.length && key("missing", "critical", 1.5, [3, 6]),
	);
}

/** Follows the system until it is pressed. The choice outlasts a live page's reloading. */
export function themeButton(changed: () => void): HTMLElement {
	const system = matchMedia("(prefers-color-scheme: dark)");
	const root = document.documentElement.dataset;
	function apply(): void {
		root.theme = ["light", "dark"].includes(window.name) ? window.name : system.matches ? "dark" : "light";
	}
	function toggle(): void {
		window.name = root.theme === "dark" ? "light" : "dark";
		apply();
		changed();
	}
	system.addEventListener("change", () => {
		apply();
		changed();
	});
	apply();
	return h("button", { id: "theme", "aria-label": "Light or dark theme", title: "Light or dark", click: toggle }, "◐");
}

/** Reloads a live page, but not under somebody's hands. The address keeps the view. */
export function liveSwitch(seconds: number): HTMLElement {
	const box = h("input", { id: "live", type: "checkbox", checked: "" });
	let timer = 0;
	function wait(): void {
		clearTimeout(timer);
		timer = setTimeout(() => (box.checked && !document.hidden ? location.reload() : wait()), seconds * 1000);
	}
	for (const type of ["pointerdown", "keydown", "wheel"]) addEventListener(type, wait, { capture: true });
	wait();
	return h("label", { title: `Reloads after ${seconds} s without input` }, box, " Live");
}

// The panel beside the map: a finding, a change, a switch's front panel or a link.
import { linkHistory } from "./chart";
import type { Reading } from "./data";
import { badge, type Child, counted, duration, grouped, h, longList, metric, svg } from "./dom";
import { type Difference, type Fabric, type Issue, NONE } from "./fabric";
import { issueRow, portButton } from "./lists";
import { PLAIN, type Scale } from "./scales";
import { go } from "./view";

const [AT_LEAST, IMPLAUSIBLE] = [2, 3];

/** A row for each counter that is not zero at one of the ends. */
function counterRows(fabric: Fabric, readings: Reading[], ends: number[], suffix: string): [string, string[]][] {
	const own = readings.filter(([port]) => ends.includes(port));
	return [...new Set(own.map(([, counter]) => counter))].map((counter) => [
		fabric.model.counter_names[counter] + suffix,
		ends.map((end) => {
			const [, , value, quality] = own.find(([port, id]) => port === end && id === counter) ?? [];
			if (value === undefined) return "–";
			if (!value) return "saturated";
			return quality === IMPLAUSIBLE ? "implausible" : `${quality === AT_LEAST ? "at least " : ""}${grouped(value)}`;
		}),
	]);
}

function bothEnds(fabric: Fabric, port: number): HTMLElement {
	const { ports, model } = fabric;
	const ends = [port, ports.peer[port]].filter((end) => end !== NONE);
	const row = (name: string, value: (end: number) => string): [string, string[]] => [name, ends.map(value)];
	const period = model.growth_ms ? ` in ${duration(model.growth_ms)}` : "";
	const bound = (end: number) => (model.errors_at_least.includes(end) ? "at least " : "");
	const rows = [
		row("port", (end) => fabric.portLabel(end)),
		row("state", (end) => fabric.state(end)),
		row("rate", (end) => fabric.rate(end)?.name ?? ""),
		row("LID", (end) => String(ports.lid[fabric.endpoint(end)] || "")),
		row("cable serial", (end) => ports.serial[end]),
		row("cable", (end) => fabric.cable(end)),
		row("routes out", (end) => (model.routes && fabric.onSwitch(end) ? grouped(ports.paths[end]) : "")),
		row(`sent${period}`, (end) => (ports.sent[end] === NONE ? "" : metric(fabric.traffic(end), fabric.trafficUnit))),
		row(`link errors${period}`, (end) =>
			ports.errors[end] === NONE ? "not known" : bound(end) + grouped(ports.errors[end]),
		),
		...counterRows(fabric, model.growth, ends, period || " since the first reading"),
		...counterRows(fabric, model.totals, ends, period && " in all"),
	].filter(([, values]) => values.some(Boolean));
	const heads = ends.map((end) => h("th", { scope: "col" }, portButton(fabric, fabric.port(fabric.nodeOf[end]))));
	return h(
		"table",
		{ class: "ends" },
		h("tr", {}, h("td", {}), ...heads),
		...rows.map(([name, values]) =>
			h("tr", {}, h("th", { scope: "row" }, name), ...values.map((value) => h("td", {}, value))),
		),
	);
}

function link(fabric: Fabric, port: number): Child[] {
	const { history } = fabric.model;
	const title = fabric.ports.peer[port] === NONE ? "The port" : "Both ends";
	return [h("h3", {}, title), bothEnds(fabric, port), history && linkHistory(fabric, history, port)];
}

/** Odd ports above even ones, in blocks of eight as on a switch. */
function frontPanel(fabric: Fabric, node: number, scale: Scale, chosen: number[]): HTMLElement {
	const sockets = fabric.portsOf(node).map((port) => {
		const peer = fabric.ports.peer[port];
		const level = scale.level[port];
		const marked = peer === NONE ? level > PLAIN : level !== PLAIN;
		const step = scale.steps[level];
		const kind = peer === NONE ? "empty" : fabric.onSwitch(peer) ? "trunk" : "host";
		const far = peer === NONE ? fabric.state(port) : `to ${fabric.portName(peer)}`;
		const title = `Port ${fabric.portLabel(port)}: ${far}${marked ? `; ${step.label}` : ""}`;
		const click = () => go({ at: fabric.key(port), topic: "", box: "" });
		const socket = h(
			"button",
			{ class: `socket ${kind}`, title, "aria-label": title, "aria-current": chosen.includes(port), click },
			fabric.ports.label[port].split("/").slice(-2).join("/") || String(fabric.number(port)),
			marked && h("b", {}, step.sign),
		);
		if (marked) socket.style.setProperty("--mark", `var(--${step.colour})`);
		return socket;
	});
	const blocks = Array.from({ length: Math.ceil(sockets.length / 8) }, (_, i) => sockets.slice(8 * i, 8 * i + 8));
	return h(
		"div",
		{},
		h("h3", {}, "Front panel of ", h("bdi", {}, fabric.nodeName(node))),
		h("div", { class: "front" }, ...blocks.map((block) => h("div", {}, ...block))),
		h("p", { class: "quiet" }, "Square: to a switch. Round: to a host. Dashed: no link."),
	);
}

function loopDiagram(fabric: Fabric, exits: number[]): SVGElement {
	const on = (turn: number, radius: number) => {
		const angle = (2 * Math.PI * turn) / exits.length;
		return { x: radius * Math.sin(angle), y: -radius * Math.cos(angle) };
	};
	const labelled = exits.length <= 16;
	const parts = exits.flatMap((port, i) => {
		const [dot, text] = [on(i, 70), on(i, 86)];
		const anchor = Math.abs(text.x) < 10 ? "middle" : text.x > 0 ? "start" : "end";
		const name = `${fabric.nodeName(fabric.nodeOf[port]).slice(-13)}:${fabric.number(port)}`;
		return [
			svg("path", { d: "M6 -70l-11 -6v12Z", transform: `rotate(${(360 * (i + 0.5)) / exits.length})` }),
			svg("circle", { cx: dot.x, cy: dot.y, r: labelled ? 6 : 3 }, svg("title", {}, fabric.portName(port))),
			labelled && svg("text", { ...text, "text-anchor": anchor }, name),
		];
	});
	const label = `A loop of ${counted(exits.length, "link")}`;
	const frame = { class: "loop", viewBox: "-190 -102 380 204", role: "img", "aria-label": label };
	return svg("svg", frame, svg("circle", { r: 70, class: "track" }), ...parts);
}

function places(fabric: Fabric, ports: number[], scale: Scale): Child[] {
	const distinct = fabric.oneEndEach(ports);
	const onSwitch = ports.find((port) => fabric.onSwitch(port));
	const oneSwitch = onSwitch !== undefined && distinct.length <= 2;
	return [
		...(distinct.length === 1 && fabric.number(distinct[0]) ? link(fabric, distinct[0]) : []),
		oneSwitch && frontPanel(fabric, fabric.nodeOf[onSwitch], scale, ports),
		distinct.length > 1 && h("h3", {}, counted(distinct.length, "place")),
		distinct.length > 1 && longList(distinct, (port) => portButton(fabric, port), 20),
	];
}

export function issueDetail(fabric: Fabric, { finding, ports, rank }: Issue, scale: Scale): Child[] {
	return [
		h("p", { class: "kind" }, badge(finding.severity), `${rank}. ${finding.severity} · ${finding.kind}`),
		h("h2", {}, finding.summary),
		finding.action && h("p", { class: "action" }, h("b", {}, "Next step"), finding.action),
		finding.kind === "credit-loop" && loopDiagram(fabric, ports),
		finding.evidence.length > 0 && h("h3", {}, "Evidence"),
		h("ul", { class: "evidence" }, ...finding.evidence.map((line) => h("li", {}, line))),
		...places(fabric, ports, scale),
	];
}

export function differenceDetail(fabric: Fabric, { change, ports }: Difference, scale: Scale): Child[] {
	return [
		h("p", { class: "kind" }, change.kind),
		h("h2", {}, change.summary),
		!ports.length && h("p", { class: "quiet" }, "It is no longer in the fabric, so the map cannot show it."),
		...places(fabric, ports, scale),
	];
}

export function portDetail(fabric: Fabric, port: number, scale: Scale): Child[] {
	const node = fabric.nodeOf[port];
	const isSwitch = fabric.isSwitch(node);
	const end = fabric.endpoint(port);
	const shown = isSwitch ? port : end;
	const facts = [
		fabric.nodes.guid[node],
		fabric.ports.lid[end] && `LID ${fabric.ports.lid[end]}`,
		fabric.nodes.firmware[node] && `firmware ${fabric.nodes.firmware[node]}`,
	];
	const concerns = (issue: Issue) => !isSwitch || !fabric.number(port) || issue.ports.includes(port);
	const issues = (fabric.issuesAtNode.get(node) ?? []).filter(concerns);
	const route = (side: "from" | "to") =>
		h(
			"button",
			{ click: () => go({ tab: "route", [side]: fabric.key(end), lid: "", at: "", box: "" }) },
			`Route ${side} here`,
		);
	return [
		h("p", { class: "kind" }, ["node", "adapter", "switch", "router"][fabric.nodes.type[node]]),
		h("h2", {}, fabric.portName(port)),
		h("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
		fabric.model.routes && h("p", { class: "buttons" }, route("from"), route("to")),
		issues.length > 0 && longList(issues, issueRow, 5),
		(isSwitch || fabric.nodes.num_ports[node] > 1) && frontPanel(fabric, node, scale, [shown]),
		...(fabric.number(shown) ? link(fabric, shown) : []),
	];
}

// The panel beside the map: a finding, a change, a switch's front panel or a link.
import { linkHistory } from "./chart";
import type { Reading } from "./data";
import { badge, type Child, counted, duration, figureText, grouped, h, longList, metric, svg } from "./dom";
import { type Difference, type Fabric, type Issue, NONE } from "./fabric";
import { adapterFacts, factName, hostLinks } from "./hosts";
import { issueRow, portButton, silenceNote, subnetNote } from "./lists";
import { PLAIN, type Scale } from "./scales";
import { go } from "./view";

const [AT_LEAST, IMPLAUSIBLE] = [2, 3];
const MOST_PANELS = 2;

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

/** A row for each setting that one of the ends has. */
function settingRows({ model }: Fabric, ends: number[]): [string, string[]][] {
	const facts = ends.map((end) => (model.port_settings[end] ?? []).map((index) => model.port_facts[index]));
	return [...new Set(facts.flat().map(factName))].map((name) => [
		name,
		facts.map((own) => own.find((fact) => factName(fact) === name)?.[2] ?? "not known"),
	]);
}

function bothEnds(fabric: Fabric, port: number): HTMLElement {
	const { ports, model } = fabric;
	const ends = fabric.bothEnds(port);
	const row = (name: string, value: (end: number) => string): [string, string[]] => [name, ends.map(value)];
	const period = model.growth_ms ? ` in ${duration(model.growth_ms)}` : "";
	const bound = (end: number) => (model.errors_at_least.includes(end) ? "at least " : "");
	const rows = [
		row("port", (end) => fabric.portLabel(end)),
		row("state", (end) => fabric.state(end)),
		row("rate", (end) => fabric.rate(end)?.name ?? ""),
		row("LID", (end) => String(ports.lid[fabric.endpoint(end)] || "")),
		...settingRows(fabric, ends),
		row("cable serial", (end) => ports.serial[end]),
		row("cable", (end) => fabric.cable(end)),
		row("routes out", (end) => (model.routes && fabric.onSwitch(end) ? grouped(ports.paths[end]) : "")),
		row(`sent${period}`, (end) => (ports.sent[end] === NONE ? "" : metric(fabric.traffic(end), fabric.trafficUnit))),
		row(`link errors${period}`, (end) =>
			ports.errors[end] === NONE ? "not known" : bound(end) + grouped(ports.errors[end]),
		),
		...model.figures
			.filter((figure) => figure.readings.length)
			.map((figure) =>
				row(figure.words, (end) => {
					const value = fabric.readings(figure).get(end);
					return value === undefined ? "not known" : figureText(value, figure.unit);
				}),
			),
		...counterRows(fabric, model.growth, ends, period || " since the first reading"),
		...counterRows(fabric, model.totals, ends, period && " in all"),
	].filter(([, values]) => values.some(Boolean));
	const heads = ends.map((end) =>
		h("th", { scope: "col" }, portButton(fabric, end, fabric.nodeName(fabric.nodeOf[end]))),
	);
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

function whereTo(fabric: Fabric, port: number): string {
	const lost = fabric.lostAt.get(port);
	if (fabric.ports.peer[port] !== NONE) return `to ${fabric.portName(fabric.ports.peer[port])}`;
	const far = lost?.ends.find((end) => end !== port && end !== NONE);
	const name = far === undefined ? lost?.farName : fabric.portName(far);
	return fabric.state(port) + (name ? `, but expected to lead to ${name}` : "");
}

/** Odd ports above even ones, in blocks of eight as on a switch. */
function frontPanel(fabric: Fabric, node: number, scale: Scale, chosen: number[]): HTMLElement {
	const marks = new Set(chosen.flatMap((port) => fabric.bothEnds(port)));
	const sockets = fabric.portsOf(node).map((port) => {
		const peer = fabric.ports.peer[port];
		const level = scale.level[port];
		const marked = peer === NONE ? level > PLAIN : level !== PLAIN;
		const step = scale.steps[level];
		const kind = peer === NONE ? "empty" : fabric.onSwitch(peer) ? "trunk" : "host";
		const title = `Port ${fabric.portLabel(port)}: ${whereTo(fabric, port)}${marked ? `; ${step.label}` : ""}`;
		const click = () => go({ at: fabric.key(port), topic: "", box: "" });
		const socket = h(
			"button",
			{
				id: `socket-${port}`,
				class: `socket ${kind}`,
				title,
				"aria-label": title,
				"aria-current": marks.has(port),
				click,
			},
			(!fabric.isNamed(port) && fabric.ports.label[port].split("/").slice(-2).join("/")) || fabric.shortPortName(port),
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
		h(
			"p",
			{ class: "quiet" },
			"Square: to a switch. Round: to a host. Dashed: no link. Ringed: the ports in question.",
		),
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

/** Of the switches at these ports' cables, if they are few. */
function frontPanels(fabric: Fabric, ports: number[], scale: Scale, subject = NONE): Child[] {
	const nodes = new Set(ports.flatMap((port) => fabric.bothEnds(port)).map((port) => fabric.nodeOf[port]));
	const hasPanel = (node: number) => node !== NONE && fabric.isSwitch(node) && !fabric.isAbsent(node);
	const switches = hasPanel(subject) ? [subject] : [...nodes].filter(hasPanel);
	return switches.length > MOST_PANELS ? [] : switches.map((node) => frontPanel(fabric, node, scale, ports));
}

function places(fabric: Fabric, ports: number[]): Child[] {
	const distinct = fabric.oneEndEach(ports);
	if (distinct.length === 1) return fabric.number(distinct[0]) ? link(fabric, distinct[0]) : [];
	return [
		distinct.length > 1 && h("h3", {}, counted(distinct.length, "place")),
		distinct.length > 1 && longList(distinct, (port) => portButton(fabric, port), 20),
	];
}

function silence(fabric: Fabric, { finding, rank }: Issue): Child {
	const lines = fabric.model.silence_lines[rank - 1];
	if (lines === null) return false;
	const text = h("pre", { id: "silence" }, lines || `silence ${finding.kind}\n`);
	async function copy(): Promise<void> {
		getSelection()?.selectAllChildren(text);
		// A page that comes by plain HTTP has no navigator.clipboard.
		const copied = await navigator.clipboard?.writeText(text.textContent ?? "").then(
			() => true,
			() => false,
		);
		button.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
	}
	const button = h("button", { id: "copy", click: copy }, "Copy");
	const reach = lines ? "It hides other faults of that kind there, too." : `It hides every ${finding.kind} finding.`;
	return h(
		"div",
		{},
		h("h3", {}, "To accept this finding"),
		h(
			"p",
			{ class: "quiet" },
			`Put this in the settings file. ${reach} A line can end with “until DATE because REASON”.`,
		),
		text,
		button,
	);
}

export function issueDetail(fabric: Fabric, issue: Issue, scale: Scale): Child[] {
	const { finding, ports, rank } = issue;
	const guess = finding.basis === "inferred" ? " · a guess" : "";
	const subnet = subnetNote(finding);
	const part =
		finding.part &&
		ports.length > 0 &&
		`Part: ${finding.basis_of_part === "inferred" ? "probably " : ""}the ${finding.part} at ${fabric.portName(ports[0])}`;
	return [
		h(
			"p",
			{ class: "kind" },
			badge(finding.severity),
			`${rank}. ${finding.severity} · ${finding.kind}${subnet}${guess}`,
		),
		h("h2", {}, finding.summary),
		silenceNote(finding),
		finding.action &&
			h("p", { class: "action" }, h("b", {}, "Next step"), finding.action, part && h("small", {}, part)),
		finding.kind === "credit-loop" && loopDiagram(fabric, ports),
		...(issue.subject === NONE ? [] : frontPanels(fabric, ports, scale, issue.subject)),
		finding.evidence.length > 0 && h("h3", {}, "Evidence"),
		h("ul", { class: "evidence" }, ...finding.evidence.map((line) => h("li", {}, line))),
		...(issue.subject === NONE ? frontPanels(fabric, ports, scale) : []),
		...places(fabric, ports),
		...hostLinks(fabric, finding),
		silence(fabric, issue),
	];
}

export function differenceDetail(fabric: Fabric, { change, ports }: Difference, scale: Scale): Child[] {
	return [
		h("p", { class: "kind" }, change.kind),
		h("h2", {}, change.summary),
		!ports.length &&
			!change.hosts &&
			h("p", { class: "quiet" }, "It is no longer in the fabric, so the map cannot show it."),
		...frontPanels(fabric, ports, scale),
		...places(fabric, ports),
	];
}

export function portDetail(fabric: Fabric, port: number, scale: Scale): Child[] {
	const node = fabric.nodeOf[port];
	const isSwitch = fabric.isSwitch(node);
	const end = fabric.endpoint(port);
	const shown = isSwitch ? port : end;
	const description = fabric.nodes.name[node].trim();
	const facts = [
		!fabric.nodeName(node).includes(description) && description,
		fabric.guid(node),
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
		h("p", { class: "kind" }, fabric.typeName(node)),
		h("h2", {}, fabric.portName(port)),
		h("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
		fabric.model.routes && !fabric.isAbsent(node) && h("p", { class: "buttons" }, route("from"), route("to")),
		issues.length > 0 && longList(issues, issueRow, 5),
		fabric.number(shown) > 0 && fabric.lostAt.has(shown) && h("p", {}, `This port: ${whereTo(fabric, shown)}.`),
		!isSwitch && fabric.nodes.num_ports[node] > 1 && frontPanel(fabric, node, scale, [shown]),
		...frontPanels(fabric, [shown], scale, node),
		...(fabric.number(shown) ? link(fabric, shown) : []),
		...adapterFacts(fabric, node),
	];
}

// The side panel's lists, and the repair list.
import type { NotChecked, Place } from "./data";
import { badge, type Child, counted, grouped, h, longList, printButton } from "./dom";
import { type Fabric, type Issue, NONE, type Topic } from "./fabric";
import type { Scale } from "./scales";
import { go, readView } from "./view";

export function portButton(fabric: Fabric, port: number, text = fabric.portName(port)): HTMLElement {
	const click = () => go({ at: fabric.key(port), topic: "", box: "" });
	return h("button", { class: "link", click }, h("bdi", {}, text));
}

function topicRow({ key }: Topic, mark: Child, kind: string, summary: string): HTMLElement {
	const click = () => go({ tab: readView().tab.replace(/repairs|acceptance/, ""), topic: key, at: "", box: "" });
	const attributes = { class: "topic", "data-topic": key, "aria-current": readView().topic === key, click };
	return h("button", attributes, mark, h("span", {}, h("small", {}, kind), summary));
}

export function issueRow(issue: Issue): HTMLElement {
	const { severity, kind, summary } = issue.finding;
	return topicRow(issue, badge(severity), `${issue.rank}. ${kind}`, summary);
}

export function omissions(title: string, items: NotChecked[]): Child {
	const names = [...new Set(items.map((item) => item.check))].join(", ");
	return (
		items.length > 0 &&
		h(
			"details",
			{ class: "omissions" },
			h("summary", {}, h("b", {}, `${title}: `), names),
			h("dl", {}, ...items.flatMap((item) => [h("dt", {}, item.check), h("dd", {}, item.reason)])),
		)
	);
}

export function changesList({ model, planIssues, differences }: Fabric): Child[] {
	const { diff } = model;
	const cut = diff && diff.total > differences.length;
	return [
		h(
			"div",
			{ class: "scroll" },
			model.planned_only && h("h3", { class: "note" }, `From the plan: ${counted(planIssues.length, "difference")}`),
			longList(planIssues, issueRow),
			diff && h("h3", { class: "note" }, `Since the earlier snapshot: ${counted(diff.total, "change")}`),
			longList(differences, (each) => topicRow(each, false, each.change.kind, each.change.summary)),
			cut && h("p", { class: "note" }, `These are the first ${grouped(differences.length)}; fabscope diff lists all.`),
		),
		omissions("Not compared", diff?.not_checked ?? []),
	];
}

/** The links by the value that the map is coloured by, each at its worse end. */
export function rankingList(fabric: Fabric, { caption, measure }: Scale): Child[] {
	if (!measure) return [];
	const sign = measure.lowerIsWorse ? -1 : 1;
	const badness = (port: number) => sign * (measure.value(port) ?? -sign * Infinity);
	const links = fabric.ports.peer.flatMap((peer, port) =>
		peer > port ? [badness(peer) > badness(port) ? peer : port] : [],
	);
	const known = links.filter((port) => measure.value(port) !== undefined).sort((a, b) => badness(b) - badness(a));
	const text = (port: number) => {
		const value = measure.value(port);
		return value === undefined ? "not known" : measure.text(value);
	};
	const row = (port: number, index: number) => {
		const peer = fabric.ports.peer[port];
		const click = () => go({ at: fabric.key(port), topic: "", box: "" });
		return h(
			"button",
			{ class: "topic", "data-at": fabric.key(port), click },
			h(
				"span",
				{},
				h("b", {}, `${index + 1}. ${text(port)}`),
				` at ${fabric.portName(port)}`,
				h("small", {}, `${text(peer)} at ${fabric.portName(peer)}`),
			),
		);
	};
	const unknown = links.length - known.length;
	const counts = `${counted(known.length, "link")}, ${measure.lowerIsWorse ? "lowest" : "highest"} first`;
	return [
		h(
			"div",
			{ id: "ranking", class: "scroll" },
			h(
				"p",
				{ class: "note" },
				h("b", {}, caption),
				`: ${counts}.`,
				unknown > 0 && ` Not known for ${grouped(unknown)} more.`,
			),
			longList(known, row),
		),
	];
}

/** The places of a finding, with both ends of a cable together. */
function cables(fabric: Fabric, places: Place[]): Place[][] {
	const rows: Place[][] = [];
	for (const place of places) {
		const last = rows.at(-1);
		const port = fabric.find(place.guid, place.port);
		const far = port === NONE ? NONE : fabric.ports.peer[port];
		if (last?.length === 1 && far !== NONE && far === fabric.find(last[0].guid, last[0].port)) last.push(place);
		else rows.push([place]);
	}
	return rows;
}

const MOST_REPAIR_PLACES = 100;

function repair(fabric: Fabric, { finding, rank }: Issue): HTMLElement {
	const all = finding.ports.length ? cables(fabric, finding.ports) : [[]];
	const rows = all.slice(0, MOST_REPAIR_PLACES);
	const lines = (texts: string[]) => h("td", {}, ...texts.map((text) => h("div", {}, text)));
	const left = all.length - rows.length;
	const action = h(
		"td",
		{ rowspan: rows.length },
		h("div", {}, finding.action),
		left > 0 && h("small", {}, `${counted(left, "more place")}: fabscope check --json lists all.`),
	);
	return h(
		"tbody",
		{},
		h("tr", {}, h("th", { colspan: 5, scope: "rowgroup" }, `${rank}. ${finding.severity}: ${finding.summary}`)),
		...rows.map((ends, i) =>
			h(
				"tr",
				{},
				h("td", {}, "☐"),
				lines(ends.map((end) => `${end.node} ${end.guid}`)),
				lines(ends.map((end) => end.label ?? String(end.port || "–"))),
				lines([...new Set(ends.flatMap((end) => end.cable_serial ?? []))]),
				!i && action,
			),
		),
	);
}

export function repairList(fabric: Fabric): Child[] {
	const issues = fabric.issues.filter((issue) => issue.finding.severity !== "info");
	const heads = ["Done", "Place", "Port", "Cable serial", "Action"].map((name) => h("th", { scope: "col" }, name));
	const table = h("table", {}, h("thead", {}, h("tr", {}, ...heads)));
	for (const issue of issues) table.append(repair(fabric, issue));
	return [
		h("div", { class: "title" }, h("h2", {}, "Repair list"), printButton()),
		issues.length ? table : h("p", {}, "No finding calls for a repair."),
	];
}

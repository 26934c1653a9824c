// The side panel's lists, and the repair list.
import type { NotChecked, Place } from "./data";
import { badge, type Child, counted, grouped, h, longList } from "./dom";
import { type Fabric, type Issue, NONE, type Topic } from "./fabric";
import { OUTCOMES, type Route } from "./route";
import { type Index, searchBox } from "./search";
import { go, readView, type View } from "./view";

export function portButton(fabric: Fabric, port: number): HTMLElement {
	const click = () => go({ at: fabric.key(port), topic: "", box: "" });
	return h("button", { class: "link", click }, h("bdi", {}, fabric.portName(port)));
}

function topicRow({ key }: Topic, mark: Child, kind: string, summary: string): HTMLElement {
	const click = () => go({ tab: readView().tab.replace("repairs", ""), topic: key, at: "", box: "" });
	const attributes = { class: "topic", "data-topic": key, "aria-current": readView().topic === key, click };
	return h("button", attributes, mark, h("span", {}, h("small", {}, kind), summary));
}

export function issueRow(issue: Issue): HTMLElement {
	const { severity, kind, summary } = issue.finding;
	return topicRow(issue, badge(severity), `${issue.rank}. ${kind}`, summary);
}

function omissions(title: string, items: NotChecked[]): Child {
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

export function findingsList({ issues, model }: Fabric): Child[] {
	return [
		h(
			"div",
			{ class: "scroll" },
			issues.length ? longList(issues, issueRow) : h("p", { class: "note" }, "Nothing was found in what was checked."),
			model.silenced.length > 0 &&
				h(
					"details",
					{ class: "note" },
					h("summary", {}, `${counted(model.silenced.length, "finding")} silenced by the settings`),
					longList(model.silenced, (finding) => finding.summary),
				),
		),
		omissions("Not checked", model.not_checked),
	];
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

function hops(fabric: Fabric, { exits, last, outcome }: Route): Child[] {
	const severity = outcome === "delivered" ? "ok" : outcome === "unknown" ? "info" : "critical";
	const rows = exits.map((exit) => {
		const issues = fabric.issuesAtNode.get(fabric.nodeOf[exit])?.filter((issue) => issue.ports.includes(exit)) ?? [];
		const into = `${fabric.rate(exit)?.name ?? "link"}, into port ${fabric.portLabel(fabric.ports.peer[exit])}`;
		return h("li", {}, portButton(fabric, exit), h("small", {}, into), ...issues.slice(0, 2).map(issueRow));
	});
	const end = ["dead", "loop"].includes(outcome) ? last : fabric.endpoint(last);
	return [
		h("ol", { class: "hops" }, ...rows, h("li", {}, portButton(fabric, end))),
		h("p", { id: "outcome", class: "kind" }, badge(severity), OUTCOMES[outcome]),
	];
}

export function routeForm(index: Index, view: View, route?: Route): Child[] {
	const { fabric } = index;
	const { routes, adaptive } = fabric.model;
	if (!routes)
		return [h("p", { class: "note" }, "The input has no forwarding tables, so there are no routes to show.")];
	const to = fabric.fromKey(view.to);
	const box = (side: "from" | "to", label: string) => {
		const port = fabric.fromKey(view[side]);
		const choose = (chosen: number) =>
			go({ [side]: fabric.key(fabric.endpoint(chosen)), lid: "", at: "", topic: "", box: "" });
		return searchBox(index, side, label, choose, port === NONE ? "" : fabric.portName(port));
	};
	const lids = Array.from({ length: to === NONE ? 0 : 2 ** fabric.ports.lmc[to] }, (_, i) =>
		h("option", { value: i, selected: i === Number(view.lid) ? "" : undefined }, `LID ${fabric.ports.lid[to] + i}`),
	);
	const change = (event: Event) => go({ lid: (event.target as HTMLSelectElement).value, box: "" });
	const reverse = () => go({ from: view.to, to: view.from, lid: "", box: "" });
	return [
		h(
			"div",
			{ class: "scroll route" },
			box("from", "From"),
			box("to", "To"),
			h(
				"p",
				{ class: "buttons" },
				h("button", { id: "reverse", click: reverse }, "Reverse"),
				lids.length > 1 && h("select", { id: "lid", "aria-label": "Destination LID", change }, ...lids),
			),
			to !== NONE && !fabric.ports.lid[to] && h("p", {}, "The destination has no LID, so nothing is routed to it."),
			...(route ? hops(fabric, route) : []),
			route &&
				adaptive !== "off" &&
				h("p", { class: "quiet" }, `Adaptive routing is ${adaptive}: this is the path in the static tables.`),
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
		h("h2", {}, "Repair list ", h("button", { click: () => print() }, "Print")),
		issues.length ? table : h("p", {}, "No finding calls for a repair."),
	];
}

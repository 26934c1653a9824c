// The side panel's lists, and their rows.
import type { Finding, NotChecked } from "./data";
import { badge, type Child, counted, grouped, h, longList } from "./dom";
import type { Fabric, Issue, Topic } from "./fabric";
import type { Scale } from "./scales";
import { go, readView } from "./view";

function tabWithMap(): string {
	return readView().tab.replace(/repairs|acceptance/, "");
}

export function portButton(fabric: Fabric, port: number, text = fabric.portName(port)): HTMLElement {
	const click = () => go({ tab: tabWithMap(), at: fabric.key(port), topic: "", box: "" });
	return h("button", { class: "link", click }, h("bdi", {}, text));
}

function topicRow({ key }: Topic, mark: Child, kind: string, summary: string): HTMLElement {
	const click = () => go({ tab: tabWithMap(), topic: key, at: "", box: "" });
	const attributes = { class: "topic", "data-topic": key, "aria-current": readView().topic === key, click };
	return h("button", attributes, mark, h("span", {}, h("small", {}, kind), summary));
}

/** The reason and the end of a finding's silence, if it has either. */
export function silenceNote({ silence }: Finding): Child {
	const end = silence?.ended
		? `Its silence ended ${silence.until}`
		: `Silenced${silence?.until ? ` until ${silence.until}` : ""}`;
	return silence && h("div", { class: "quiet" }, end, silence.reason && `: ${silence.reason}`);
}

export function subnetNote({ subnet }: { subnet?: string }): string {
	return subnet ? ` · ${subnet}` : "";
}

export function issueRow(issue: Issue): HTMLElement {
	const { severity, kind, summary } = issue.finding;
	return topicRow(issue, badge(severity), `${issue.rank}. ${kind}${subnetNote(issue.finding)}`, summary);
}

export function omissions(title: string, items: NotChecked[]): Child {
	const names = [...new Set(items.map((item) => item.check))].join(", ");
	return (
		items.length > 0 &&
		h(
			"details",
			{ class: "omissions" },
			h("summary", {}, h("b", {}, `${title}: `), names),
			h("dl", {}, ...items.flatMap((item) => [h("dt", {}, item.check + subnetNote(item)), h("dd", {}, item.reason)])),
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

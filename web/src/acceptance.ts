// The acceptance report, to print and sign. src/page/acceptance.c decides the criteria.
import type { Criterion, Finding } from "./data";
import { type Child, capitalised, counted, grouped, h, metric, printButton, pushTo, table, timeSpan, utc } from "./dom";
import { type Fabric, NONE } from "./fabric";
import { silenceNote } from "./lists";
import { naturally } from "./shapes";

const RESULTS = { pass: "✓ Pass", waived: "✓ Pass, with exceptions", fail: "✕ Fail", unchecked: "? Not checked" };
const MOST_NAMED = 6;
/** A link that carries less of its rate than this has seen little more than management packets. */
const IDLE_SHARE = 0.01;

function some(prefix: string, indices: number[]): string {
	const named = indices.slice(0, MOST_NAMED).map((index) => `${prefix}${index + 1}`);
	return named.join(", ") + (indices.length > MOST_NAMED ? ` and ${grouped(indices.length - MOST_NAMED)} more` : "");
}

function criterionRow({ key, words, result, findings, silenced, unchecked }: Criterion): HTMLElement {
	const remarks = [
		findings.length > 0 && `Open item${findings.length > 1 ? "s" : ""} ${some("", findings)}.`,
		silenced.length > 0 && `Exception${silenced.length > 1 ? "s" : ""} ${some("E", silenced)}.`,
		unchecked && `${result === "fail" ? `Not checked in full: ${unchecked}` : capitalised(unchecked)}.`,
	];
	return h(
		"tr",
		{ "data-criterion": key },
		h("td", {}, words),
		h("td", { class: `result ${result}` }, RESULTS[result]),
		h("td", {}, remarks.filter(Boolean).join(" ")),
	);
}

function conclusion(criteria: Criterion[]): HTMLElement {
	const count = (result: Criterion["result"]) => criteria.filter((each) => each.result === result).length;
	const result = (["fail", "unchecked", "waived"] as const).find(count) ?? "pass";
	const word = { fail: "Failed", unchecked: "Incomplete", waived: "Passed, with exceptions", pass: "Passed" }[result];
	const counts = `${count("pass") + count("waived")} passed, ${count("fail")} failed, ${count("unchecked")} not checked`;
	return h("p", { id: "conclusion", class: result }, h("b", {}, word), ` Of ${criteria.length} criteria: ${counts}.`);
}

/** One end of each link, but for those to a switch's own SHARP node. */
function links(fabric: Fabric): number[] {
	const { built_in } = fabric.nodes;
	return fabric.ports.peer.flatMap((peer, port) =>
		peer > port && !built_in[fabric.nodeOf[port]] && !built_in[fabric.nodeOf[peer]] ? port : [],
	);
}

function burnIn(fabric: Fabric): string {
	const { growth_ms, fabric: summary } = fabric.model;
	if (!growth_ms) return "None: the counters were not watched over a period.";
	const all = links(fabric);
	const loads = all.map((port) => Math.max(fabric.traffic(port), fabric.traffic(fabric.ports.peer[port])));
	const busy = all.filter((port, i) => loads[i] >= IDLE_SHARE * 1e9 * (fabric.rate(port)?.gbps || Infinity));
	const unread = loads.filter((load) => load === NONE).length;
	const most = loads.reduce((max, load) => Math.max(max, load), 0);
	return [
		`${timeSpan(growth_ms)}${summary.time ? `, until ${utc(summary.time)}` : ""}.`,
		unread < all.length &&
			`${grouped(busy.length)} of ${counted(all.length, "link")} carried ${100 * IDLE_SHARE}% of their rate or more; the busiest carried ${metric(most, "b/s")}.`,
		unread > 0 && `The traffic of ${counted(unread, "link")} was not read.`,
	]
		.filter(Boolean)
		.join(" ");
}

/** A row for each distinct one, with its count at the end. */
function tally(rows: string[][]): string[][] {
	const groups = new Map<string, string[][]>();
	for (const row of rows) pushTo(groups, row.join("\t"), row);
	return [...groups].sort(([a], [b]) => naturally(a, b)).map(([, same]) => [...same[0], grouped(same.length)]);
}

function devices(fabric: Fabric): number[] {
	return [...fabric.nodes.guid.keys()].filter((node) => !fabric.isAbsent(node) && !fabric.nodes.built_in[node]);
}

/** Model and firmware. */
function make({ nodes }: Fabric, node: number): string[] {
	const device = nodes.device_id[node] && `device 0x${nodes.device_id[node].toString(16)}`;
	return [[device, nodes.psid[node]].filter(Boolean).join(", ") || "not read", nodes.firmware[node] || "not read"];
}

/** A port for each cable or module. A cable shows its serial at both ends, and a twin module at two ports. */
function cables({ ports }: Fabric): number[] {
	const seen = new Set([""]);
	return ports.serial.flatMap((serial, port) => (!seen.has(serial) && seen.add(serial) ? port : []));
}

function inventory(fabric: Fabric): Child[] {
	const { serial, peer } = fabric.ports;
	const all = links(fabric);
	const unread = all.filter((port) => !serial[port] && !serial[peer[port]]).length;
	const parts = tally(cables(fabric).map((port) => [fabric.cable(port) || "not read"]));
	const sort = (port: number) =>
		["host to host", "host to switch", "switch to switch"][+fabric.onSwitch(port) + +fabric.onSwitch(peer[port])];
	return [
		h("h3", {}, "Devices and firmware"),
		table(
			"devices",
			["Type", "Model", "Firmware", "Count"],
			tally(devices(fabric).map((node) => [fabric.typeName(node), ...make(fabric, node)])),
		),
		h("h3", {}, "Links"),
		table(
			"links",
			["Between", "Rate", "Count"],
			tally(all.map((port) => [sort(port), fabric.rate(port)?.name ?? "not read"])),
		),
		h("h3", {}, "Cables and modules"),
		parts.length > 0 && table("cables", ["Vendor, part and length", "Serial numbers"], parts),
		unread > 0 && h("p", {}, `No cable was read on ${grouped(unread)} of ${counted(all.length, "link")}.`),
	];
}

function appendix(fabric: Fabric): Child[] {
	const byName = (a: string[], b: string[]) => naturally(a[0], b[0]);
	const { serial, peer } = fabric.ports;
	const parts = cables(fabric).map((port) => [
		fabric.portName(port),
		peer[port] === NONE ? "no link" : fabric.portName(peer[port]),
		fabric.cable(port),
		serial[port],
	]);
	const nodes = devices(fabric).map((node) => [fabric.nodeName(node), fabric.guid(node), ...make(fabric, node)]);
	return [
		h("h3", {}, "Appendix: every device"),
		table("every-device", ["Name", "GUID", "Model", "Firmware"], nodes.sort(byName)),
		parts.length > 0 && h("h3", {}, "Appendix: every cable and module"),
		parts.length > 0 && table("every-cable", ["In", "Leads to", "Part", "Serial"], parts.sort(byName)),
	];
}

/** They keep the numbers that they have in the whole site. */
function items(fabric: Fabric, id: string, prefix: string, findings: Finding[]): Child {
	const isHere = ({ subnet, ports }: Finding) =>
		fabric.covers(subnet) || ports.some((p) => p.subnet === fabric.model.name);
	const rows = [...findings.entries()]
		.filter(([, finding]) => isHere(finding))
		.map(([i, finding]) => [
			`${prefix}${i + 1}`,
			finding.severity,
			h("div", {}, finding.summary, finding.basis === "inferred" && " (a guess)", silenceNote(finding)),
		]);
	return rows.length ? table(id, ["No.", "Severity", "Finding"], rows) : h("p", {}, "None.");
}

function signatures(): HTMLElement {
	const rows = ["Delivered by", "Accepted by"].map((role) => [role, "", "", ""]);
	return h(
		"div",
		{ class: "whole" },
		h("h3", {}, "Signatures"),
		h("p", {}, "☐ Accepted  ☐ Accepted, with the open items to be closed by ______________  ☐ Rejected"),
		table("signatures", ["", "Name and organisation", "Date", "Signature"], rows),
	);
}

export function acceptanceReport(fabric: Fabric): Child[] {
	const { model } = fabric;
	const [, ...lines] = model.heading.trim().split("\n");
	const unchecked = model.not_checked.filter(({ subnet }) => fabric.covers(subnet));
	const extra = h("div", {});
	const change = (event: Event) =>
		extra.replaceChildren(...((event.target as HTMLInputElement).checked ? [h("div", {}, ...appendix(fabric))] : []));
	const criteria = table("criteria", ["Criterion", "Result", "Remarks"], []);
	criteria.tBodies[0].append(...model.criteria.map(criterionRow));
	const read = model.fabric.time ? `Read on ${utc(model.fabric.time)}` : "The input does not say when it was read";
	return [
		h(
			"div",
			{ class: "title" },
			h("h2", {}, "Acceptance report"),
			h(
				"label",
				{ class: "on-screen" },
				h("input", { id: "appendix", type: "checkbox", change }),
				" List every device and cable",
			),
			printButton(),
		),
		...lines.filter((line) => !line.startsWith("Columns used")).map((line) => h("p", { class: "quiet" }, line)),
		h("p", { class: "quiet" }, `${read}. Judged by fabscope ${model.version}.`),
		conclusion(model.criteria),
		criteria,
		h("h3", {}, "Burn-in"),
		h("p", { id: "burn-in" }, burnIn(fabric)),
		h("h3", {}, "Open items"),
		items(fabric, "open-items", "", model.findings),
		model.silenced.length > 0 && h("h3", {}, "Exceptions, silenced by the settings"),
		model.silenced.length > 0 && items(fabric, "exceptions", "E", model.silenced),
		h("h3", {}, "Not checked"),
		unchecked.length
			? table(
					"not-checked",
					["Subject", "Why"],
					unchecked.map(({ check, reason }) => [check, reason]),
				)
			: h("p", {}, "Every check that fabscope has for this fabric was made."),
		...inventory(fabric),
		signatures(),
		extra,
	];
}

// The work order, as `export repairs` gives it, to print and take to the racks.
import type { WorkEnd, WorkRow } from "./data";
import { type Child, capitalised, counted, h, printButton, pushTo, utc } from "./dom";
import type { Fabric } from "./fabric";
import { go } from "./view";

/** A job of up to so many steps is not split between sheets. A longer one could leave most of a sheet empty. */
const MOST_ON_ONE_SHEET = 3;

/** A device with its port, and beneath it what helps to find them and is not `said` already. */
function place({ subnet }: WorkRow, heading: string, end?: WorkEnd, said?: WorkEnd): Child {
	if (!end) return false;
	const serial = end.cable_serial;
	const click = () => go({ tab: "", subnet: subnet ?? "", at: `${end.guid}:${end.port ?? 0}`, topic: "", box: "" });
	const hasCage = end.cage && end.cage !== String(end.port);
	const numbered = [end.port && `port ${end.port}`, hasCage && `cage ${end.cage}`].filter(Boolean).join(", ");
	const socket = end.port_is_named ? end.cage : numbered;
	const where = [end.rack && `rack ${end.rack}`, end.height && `height ${end.height}`].filter(Boolean).join(", ");
	const marks = [
		end.label && end.label !== said?.label && `label ${end.label}`,
		serial && `serial ${serial}`,
		end.name_in_plan && end.name_in_plan !== said?.name_in_plan && `in the plan: ${end.name_in_plan}`,
	];
	return h(
		"div",
		{ class: "place" },
		heading && h("small", {}, `${heading} `),
		where && h("b", {}, `${capitalised(where)}: `),
		end.in_subnet ? h("button", { class: "link", click }, h("bdi", {}, end.device)) : h("bdi", {}, end.device),
		" ",
		socket && h("b", { class: "port" }, socket),
		...marks.map((mark) => mark && h("div", { class: "quiet" }, mark)),
	);
}

function fact(name: string, text?: string): Child {
	return text && h("div", { class: "quiet" }, h("b", {}, `${name}: `), text);
}

function workRow(row: WorkRow, index: number, count: number): HTMLElement {
	const tags = [
		row.severity === "critical" && "critical",
		row.guess && "a guess",
		row.subnet,
		count > 1 && `${index + 1} of ${count}, in this order`,
	];
	return h(
		"tr",
		{},
		h("td", { class: "step" }, `☐ ${row.step}`),
		h(
			"td",
			{ class: "task" },
			...tags.map((tag) => tag && h("span", { class: "tag" }, tag)),
			row.instruction,
			row.bring && h("div", {}, h("b", {}, "Bring: "), row.bring),
			fact("Now", row.now),
			fact("Planned", row.planned),
			fact("Notes", row.notes),
		),
		h(
			"td",
			{ "data-heading": "Where" },
			place(row, "from", row.from),
			place(row, row.from ? "to" : "", row.at, row.from),
		),
		h("td", { "data-heading": "Other end" }, place(row, "", row.far)),
	);
}

function parts(rows: WorkRow[]): Child {
	const counts = new Map<string, number>();
	for (const { bring } of rows) if (bring) counts.set(bring, (counts.get(bring) ?? 0) + 1);
	const list = Array.from(counts, ([part, count]) => h("li", {}, `${count} × ${part}`));
	return list.length > 0 && h("div", { class: "whole" }, h("h3", {}, "To bring"), h("ul", { id: "parts" }, ...list));
}

export function workOrder(fabric: Fabric): Child[] {
	const { work_order: rows, work_left_out: leftOut, heading, fabric: summary, subnets = [] } = fabric.model;
	const jobs = new Map<number, WorkRow[]>();
	for (const row of rows) pushTo(jobs, row.job, row);
	const heads = ["Step", "What to do", "Where", "Other end"].map((name) => h("th", { scope: "col" }, name));
	const table = h("table", { id: "work" }, h("thead", {}, h("tr", {}, ...heads)));
	for (const job of jobs.values())
		table.append(
			h(
				"tbody",
				{ class: job.length > MOST_ON_ONE_SHEET ? "" : "whole" },
				...job.map((row, i) => workRow(row, i, job.length)),
			),
		);
	const line = heading.split("\n")[1];
	const subnet = `${line.slice(0, line.lastIndexOf(": "))}${summary.time ? `, read on ${utc(summary.time)}` : ""}.`;
	const facts = [
		subnets.length > 1 ? `The subnets ${subnets.map(({ name }) => name).join(", ")}.` : subnet,
		`${counted(rows.length, "step")}.`,
		leftOut > 0 && `Left out, as no work at a rack: ${counted(leftOut, "finding")} above info.`,
	];
	return [
		h("div", { class: "title" }, h("h2", {}, "Work order"), printButton()),
		h("p", { class: "quiet" }, facts.filter(Boolean).join(" ")),
		rows.length ? table : h("p", {}, "No finding calls for work at a rack."),
		parts(rows),
	];
}

// What the map can be coloured by. Each step differs in width, dashes and sign too, not only in colour.
import type { Figure } from "./data";
import { capitalised, duration, figureText, GLYPHS, grouped, metric } from "./dom";
import { type Fabric, type Issue, NONE, type Topic } from "./fabric";

export interface Step {
	label: string;
	/** The name of a colour in style.css. */
	colour: string;
	sign: string;
	width: number;
	dash: number[];
}

/** What links can be ranked by. */
interface Measure {
	value(port: number): number | undefined;
	text(value: number): string;
	lowerIsWorse?: boolean;
}

export interface Scale {
	caption: string;
	/** Later ones matter more. The first is for what is not known. */
	steps: Step[];
	/** The step of each port; both ends of a link have the same. */
	level: Uint8Array;
	/** Whether most links are at PLAIN, so that the others are drawn one by one even on a folded map. */
	sparse: boolean;
	absent?: [number, number][];
	measure?: Measure;
}

export const PLAIN = 1;
const WIDESPREAD = 16;
const SEVERITY_LEVEL = { info: 2, warning: 3, critical: 4 } as const;
const UNKNOWN: Step = { label: "not known", colour: "unknown", sign: "?", width: 1, dash: [1, 3] };
const DASHES = [[], [2, 3], [7, 3], [], [10, 2, 2, 2]];
/** Where the steps of a figure begin. They are for the eye: the limits that count depend on the link, and give findings. */
const FIGURE_STEPS: Record<string, number[]> = {
	raw_ber: [1e-8, 1e-7, 1e-6, 1e-5],
	effective_ber: [1e-14, 1e-13, 1e-12, 1e-11],
	symbol_ber: [1e-15, 1e-14, 1e-13, 1e-12],
	highest_bin: [4, 7, 10, 13],
	resent_percent: [0.001, 0.01, 0.1, 1],
	rx_power_dbm: [-2, -4, -7, -10],
	cable_temperature: [55, 60, 65, 70],
};

function orUnknown(value: number): number | undefined {
	return value === NONE ? undefined : value;
}

function steps(rows: [label: string, colour: string, sign: string][]): Step[] {
	const known = rows.map(([label, colour, sign], i) => ({ label, colour, sign, width: 1 + 0.7 * i, dash: DASHES[i] }));
	return [UNKNOWN, ...known];
}

function ramp(labels: string[]): Step[] {
	return steps(labels.map((label, i) => [label, i ? `ramp${i}` : "link", i ? String(i) : ""]));
}

function mark(fabric: Fabric, topics: [Topic, number][]): Uint8Array {
	const level = new Uint8Array(fabric.nodeOf.length).fill(PLAIN);
	for (const [topic, step] of topics)
		for (const port of topic.ports)
			for (const end of [port, fabric.ports.peer[port]]) if (end !== NONE) level[end] = Math.max(level[end], step);
	return level;
}

/** A link takes the greater value of its ends. With one end unknown, a plain value is unknown too. */
function grade(fabric: Fabric, value: (port: number) => number, stepOf: (value: number) => number): Uint8Array {
	const level = new Uint8Array(fabric.nodeOf.length);
	fabric.ports.peer.forEach((peer, port) => {
		if (peer < port) return;
		const [one, other] = [value(port), value(peer)];
		const step = Math.max(one, other) === NONE ? 0 : stepOf(Math.max(one, other));
		level[port] = level[peer] = step === PLAIN && Math.min(one, other) === NONE ? 0 : step;
	});
	return level;
}

function health(fabric: Fabric): Scale {
	// A finding about a whole class of ports would drown the worse ones before it. It shows in full when chosen.
	const shown = fabric.issues.filter(
		({ finding, ports }) => finding.severity !== "info" || ports.length <= WIDESPREAD / 2,
	);
	function levelOf({ finding, ports, rank }: Issue): number {
		const most = finding.severity === "critical" ? Math.max(fabric.switches.length / 2, WIDESPREAD) : WIDESPREAD;
		const switches = new Set(ports.map((port) => fabric.nodeOf[port]).filter((node) => fabric.isSwitch(node)));
		return SEVERITY_LEVEL[rank > 1 && switches.size > most ? "info" : finding.severity];
	}
	return {
		caption: "Worst finding",
		steps: steps([
			["none", "link", ""],
			["info, or widespread", "info", GLYPHS.info],
			["warning", "warning", GLYPHS.warning],
			["critical", "critical", GLYPHS.critical],
		]),
		level: mark(
			fabric,
			shown.map((issue) => [issue, levelOf(issue)]),
		),
		sparse: true,
		absent: fabric.absentLinks,
	};
}

function speed(fabric: Fabric): Scale {
	const rates = [...fabric.model.rates].sort((a, b) => b.gbps - a.gbps);
	const labels = rates.slice(0, 5).map((rate, i) => `${rate.name}${i === 4 && rates.length > 5 ? " or slower" : ""}`);
	const index = new Map(rates.map((rate, i) => [rate.key, Math.min(i, 4)]));
	const level = grade(
		fabric,
		(port) => index.get(fabric.ports.rate[port]) ?? NONE,
		(i) => PLAIN + i,
	);
	return { caption: "Slowest link", steps: ramp(labels), level, sparse: true };
}

function period(fabric: Fabric): string {
	return fabric.model.growth_ms ? `in ${duration(fabric.model.growth_ms)}` : "since last cleared";
}

function errors(fabric: Fabric): Scale {
	const limits = [1, 10, 1e3, 1e5];
	return {
		caption: `Link errors ${period(fabric)}`,
		steps: ramp(["0", ...limits.map((limit) => `≥ ${metric(limit)}`)]),
		level: grade(
			fabric,
			(port) => fabric.ports.errors[port],
			(count) => PLAIN + limits.filter((limit) => count >= limit).length,
		),
		sparse: true,
		measure: { value: (port) => orUnknown(fabric.ports.errors[port]), text: grouped },
	};
}

function physical(fabric: Fabric, figure: Figure): Scale {
	const { key, words, unit, lower_is_worse: lowerIsWorse } = figure;
	const readings = fabric.readings(figure);
	const limits = FIGURE_STEPS[key];
	const text = (value: number) => figureText(value, unit);
	const [within, beyond] = lowerIsWorse ? ">≤" : "<≥";
	function stepAt(port: number): number {
		const value = readings.get(port);
		if (value === undefined) return NONE;
		return PLAIN + limits.filter((limit) => (lowerIsWorse ? value <= limit : value >= limit)).length;
	}
	return {
		caption: capitalised(words),
		steps: ramp([`${within} ${text(limits[0])}`, ...limits.map((limit) => `${beyond} ${text(limit)}`)]),
		level: grade(fabric, stepAt, (step) => step),
		sparse: true,
		measure: { value: (port) => readings.get(port), text, lowerIsWorse },
	};
}

/** Fifths of the greatest value. */
function relative(fabric: Fabric, caption: string, unit: string, value: (port: number) => number): Scale {
	const most = fabric.nodeOf.reduce((max, _, port) => Math.max(max, value(port)), 1);
	const labels = [1, 2, 3, 4, 5].map((fifth) => `≤ ${metric((most * fifth) / 5, unit)}`);
	const level = grade(fabric, value, (amount) => Math.max(Math.ceil((5 * amount) / most), PLAIN));
	const measure = { value: (port: number) => orUnknown(value(port)), text: (amount: number) => metric(amount, unit) };
	return { caption, steps: ramp(labels), level, sparse: false, measure };
}

function changes(fabric: Fabric): Scale {
	const stepOf = (kind: string, cabling: boolean) => (kind.endsWith("-added") ? 3 : cabling ? 4 : 2);
	return {
		caption: "Differences",
		steps: steps([
			["the same", "link", ""],
			["other change", "info", "i"],
			["added", "ok", "+"],
			["gone, moved or altered", "critical", "≠"],
		]),
		level: mark(fabric, [
			...fabric.differences.map((d): [Topic, number] => [d, stepOf(d.change.kind, d.change.cabling)]),
			...fabric.planIssues.map((i): [Topic, number] => [i, i.finding.kind === "link-unplanned" ? 3 : 4]),
		]),
		sparse: true,
		absent: [...fabric.plannedOnly, ...fabric.differences.flatMap((difference) => difference.absent)],
	};
}

export interface Offer {
	label: string;
	/** Undefined where the input holds nothing to colour by. */
	make?: () => Scale;
}

/** By their name in the address. */
export function offeredScales(fabric: Fabric): Map<string, Offer> {
	const { model, ports } = fabric;
	const known = (column: number[]) => column.some((value) => value !== NONE);
	const routes = () => relative(fabric, "Routes per link, one way", "", (port) => ports.paths[port]);
	const traffic = () => relative(fabric, `Traffic ${period(fabric)}`, fabric.trafficUnit, (p) => fabric.traffic(p));
	const plain: [string, Offer["make"]][] = [
		["health", () => health(fabric)],
		["speed", model.rates.length ? () => speed(fabric) : undefined],
		["errors", known(ports.errors) ? () => errors(fabric) : undefined],
		["routes", model.routes ? routes : undefined],
		["traffic", known(ports.sent) ? traffic : undefined],
		["changes", model.diff || model.planned_only ? () => changes(fabric) : undefined],
	];
	const offers = new Map(plain.map(([name, make]): [string, Offer] => [name, { label: name, make }]));
	for (const figure of model.figures.filter(({ key }) => FIGURE_STEPS[key]))
		offers.set(figure.key, {
			label: figure.words,
			make: figure.readings.length ? () => physical(fabric, figure) : undefined,
		});
	return offers;
}

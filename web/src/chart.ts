// A link's traffic and errors over time, at both ends.
import uPlot from "uplot";
import { Block, block, type History } from "./data";
import { counted, grouped, h, metric, themeValue } from "./dom";
import { type Fabric, NONE } from "./fabric";

type Values = (number | null)[];

function trafficOf(history: History, codes: Uint8Array, port: number): Values {
	const index = history.ports.indexOf(port);
	return history.times.map((_, step) => {
		const code = index < 0 ? 0 : codes[step * history.ports.length + index];
		return code ? (2 ** ((code - 1) / history.codes_per_octave) - 1) * 1000 : null;
	});
}

function errorsOf(history: History, port: number): Values {
	const values: Values = history.times.map(() => (history.ports.includes(port) ? 0 : null));
	for (const [at, step, errors] of history.events) if (at === port) values[step] = errors === NONE ? null : errors;
	return values;
}

function markFlaps(plot: uPlot, seconds: number[]): void {
	const { ctx, bbox } = plot;
	const size = 5 * devicePixelRatio;
	ctx.save();
	ctx.fillStyle = themeValue("critical");
	for (const time of seconds) {
		const x = plot.valToPos(time, "x", true);
		ctx.fillRect(x - size / 8, bbox.top, size / 4, bbox.height);
		ctx.fill(new Path2D(`M${x - size} ${bbox.top - size}h${2 * size}l${-size} ${1.6 * size}Z`));
	}
	ctx.restore();
}

function plot(
	into: HTMLElement,
	title: string,
	unit: string,
	times: number[],
	ends: [string, Values][],
	flaps: number[],
) {
	const axis = { stroke: themeValue("quiet"), grid: { stroke: themeValue("line"), width: 1 }, ticks: { show: false } };
	const clock = (time: number) => new Date(time * 1000).toLocaleTimeString("en-GB");
	const withinDay = times[times.length - 1] - times[0] < 86400;
	const options: uPlot.Options = {
		width: into.clientWidth || 320,
		height: 130,
		scales: { y: { range: (_, __, most) => [0, Math.max(most ?? 0, 1) * 1.1] } },
		axes: [
			{ ...axis, space: 80, size: withinDay ? 24 : 40, ...(withinDay && { values: (_, all) => all.map(clock) }) },
			{ ...axis, size: 64, values: (_, all) => all.map((value) => metric(value, unit)) },
		],
		series: [
			{ label: "Until", value: (_, time) => (time === null ? "" : clock(time)) },
			...ends.map(
				([label], i): uPlot.Series => ({
					label,
					stroke: themeValue(i ? "warning" : "accent"),
					dash: i ? [6, 4] : [],
					width: 2,
					value: (_, value) => (value === null ? "–" : unit ? metric(value, unit) : grouped(value)),
				}),
			),
		],
		hooks: { draw: [(chart) => markFlaps(chart, flaps)] },
	};
	into.append(h("h4", {}, title));
	return new uPlot(options, [times, ...ends.map(([, values]) => values)], into);
}

let charts: uPlot[] = [];

export function linkHistory(fabric: Fabric, history: History, port: number): HTMLElement {
	const element = h("div", { class: "history" }, h("h3", {}, "Over time"));
	const ends = [port, fabric.ports.peer[port]].filter((end) => end !== NONE);
	const times = history.times.map((ms) => ms / 1000);
	const downs = history.events.filter(([at, , , count]) => count && ends.includes(at));
	const flaps = downs.map(([, step]) => times[step]);
	const series = (of: (end: number) => Values) => ends.map((end): [string, Values] => [fabric.portName(end), of(end)]);
	if (!times.length) return h("p", { class: "quiet" }, "The history holds no two sweeps yet.");
	for (const end of ends) {
		const count = downs.reduce((sum, [at, , , each]) => sum + (at === end ? each : 0), 0);
		if (count)
			element.append(h("p", { class: "flaps" }, `▼ ${counted(count, "link-down")} at ${fabric.portName(end)}`));
	}
	block(fabric.model, Block.traffic).then((codes) => {
		if (!element.isConnected) return;
		const errors = series((end) => errorsOf(history, end));
		const traffic = series((end) => trafficOf(history, codes, end));
		for (const chart of charts) chart.destroy();
		charts = [plot(element, "Errors", "", times, errors, flaps), plot(element, "Sent", "b/s", times, traffic, flaps)];
	});
	return element;
}

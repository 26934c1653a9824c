// The list of findings, and its filter.
import { counted, grouped, h, longList, replace } from "./dom";
import type { Fabric, Issue } from "./fabric";
import { issueRow, omissions, silenceNote } from "./lists";
import { go, type View } from "./view";

const SEVERITIES: Record<string, string[]> = { critical: ["critical"], warning: ["critical", "warning"] };

export class FindingsList {
	readonly elements: HTMLElement[];
	/** The findings that pass the filter. */
	issues: Issue[];
	private readonly rows = h("div", { class: "scroll" });
	private readonly words: HTMLInputElement;
	private readonly only: HTMLSelectElement;
	private texts?: string[];
	private shown?: string;

	constructor(private readonly fabric: Fabric) {
		const kinds = [...new Set(fabric.issues.map(({ finding }) => finding.kind))].sort();
		const choices = [
			["", "All"],
			["critical", "Critical"],
			["warning", "Warning or worse"],
			...kinds.map((k) => [k, k]),
		];
		// Typing is not a step of the browser's history.
		const input = () => go({ filter: this.words.value }, true);
		const change = () => go({ only: this.only.value });
		const label = "Filter by words";
		this.issues = fabric.issues;
		this.words = h("input", { id: "filter", placeholder: label, "aria-label": label, autocomplete: "off", input });
		this.only = h(
			"select",
			{ id: "only", "aria-label": "Severity or kind", change },
			...choices.map(([value, text]) => h("option", { value }, text)),
		);
		this.elements = [
			fabric.issues.length > 0 && h("div", { class: "filter" }, this.words, this.only),
			this.rows,
			omissions("Not checked", fabric.model.not_checked),
		].filter((element) => element instanceof HTMLElement);
	}

	/** All that a filter's words are looked for in. */
	private text(index: number): string {
		this.texts ??= this.fabric.issues.map(({ finding: { kind, severity, summary, evidence, hosts, ports, subnet } }) =>
			[
				kind,
				severity,
				subnet,
				summary,
				evidence,
				hosts,
				ports.map((p) => `${p.node} ${p.guid} ${p.cable_serial ?? ""}`),
			]
				.join(" ")
				.toLowerCase(),
		);
		return this.texts[index];
	}

	update({ filter, only }: View): void {
		if (this.shown === `${only} ${filter}`) return;
		this.shown = `${only} ${filter}`;
		const { issues, model } = this.fabric;
		const words = filter.toLowerCase().split(" ").filter(Boolean);
		if (document.activeElement !== this.words) this.words.value = filter;
		this.only.value = only;
		this.issues = issues.filter(
			({ finding }, i) =>
				(!only || finding.kind === only || SEVERITIES[only]?.includes?.(finding.severity)) &&
				words.every((word) => this.text(i).includes(word)),
		);
		const clear = () => {
			this.words.value = "";
			this.words.focus();
			go({ filter: "", only: "" });
		};
		replace(
			this.rows,
			!issues.length && h("p", { class: "note" }, "Nothing was found in what was checked."),
			this.issues.length < issues.length &&
				h(
					"p",
					{ id: "filtered", class: "note quiet", role: "status" },
					`${grouped(this.issues.length)} of ${counted(issues.length, "finding")}. The verdict covers all. `,
					h("button", { class: "link", click: clear }, "Show all"),
				),
			longList(this.issues, issueRow),
			model.silenced.length > 0 &&
				h(
					"details",
					{ class: "note" },
					h("summary", {}, `${counted(model.silenced.length, "finding")} silenced by the settings`),
					longList(model.silenced, (finding) => h("div", {}, finding.summary, silenceNote(finding))),
				),
		);
	}
}

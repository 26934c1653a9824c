// The hosts that told of themselves: all of them in the map's place, and one in the details.
import type { Fact, Finding, Host, Severity } from "./data";
import { badge, type Child, capitalised, counted, grouped, h, longList, pushTo, replace, utc } from "./dom";
import type { Fabric, Issue } from "./fabric";
import { issueRow } from "./lists";
import { naturally } from "./shapes";
import { go, type View } from "./view";

const MOST_SHOWN = 2000;
const MOST_LINKED = 24;
const WORST_FIRST: Severity[] = ["critical", "warning", "info"];
const ABBREVIATIONS = /\b(acs|dscp|ecn|gid|gpu|guid|lag|lid|mtu|numa|pci|pfc|psid|rdma)\b/g;
const SPELLINGS: Record<string, string> = {
	pcie: "PCIe",
	memlock: "locked memory",
	ipoib_mode: "IPoIB mode",
	forced_tos: "forced ToS",
	dscp_priority: "DSCP:priority",
};
/** The keys of these parts are the host's own words. */
const VERBATIM = ["nccl.conf", "sysctl", "modules"];

export function factName([part, key]: Fact): string {
	if (VERBATIM.includes(part)) return key;
	return SPELLINGS[key] ?? key.replaceAll("_", " ").replace(ABBREVIATIONS, (word) => word.toUpperCase());
}

/** The hosts that suffer from a finding, and those where it is. */
export function hostsOf({ hosts, ports }: Finding): Set<string> {
	return new Set([...hosts, ...ports.flatMap((place) => place.host ?? [])]);
}

function hostButton(name: string): HTMLElement {
	return h("button", { class: "link", click: () => go({ host: name, topic: "", at: "" }) }, h("bdi", {}, name));
}

/** Those of a finding's hosts whose own facts are on the page. */
export function hostLinks(fabric: Fabric, finding: Finding): Child[] {
	const names = [...hostsOf(finding)].filter((name) => fabric.hosts.has(name));
	const buttons = names.slice(0, MOST_LINKED).map(hostButton);
	const rest = names.length > MOST_LINKED && `and ${grouped(names.length - MOST_LINKED)} more`;
	return names.length ? [h("h3", {}, counted(names.length, "host")), h("p", { class: "names" }, ...buttons, rest)] : [];
}

function factTable(facts: Fact[]): HTMLElement {
	const rows = facts.map((fact) => h("tr", {}, h("th", { scope: "row" }, factName(fact)), h("td", {}, fact[2])));
	return h("table", { class: "ends facts" }, ...rows);
}

function partsOf(fabric: Fabric, host: Host): Map<string, Fact[]> {
	const parts = new Map<string, Fact[]>();
	for (const index of host.facts) pushTo(parts, fabric.model.host_facts[index][0], fabric.model.host_facts[index]);
	return parts;
}

/** What its host says of an adapter on the map. */
export function adapterFacts(fabric: Fabric, node: number): Child[] {
	const host = fabric.model.own_hosts[fabric.nodes.host[node]];
	if (!host) return [];
	const parts = partsOf(fabric, host);
	const own = host.places.filter(([, map, guid]) => map === fabric.model.index && guid === fabric.nodes.guid[node]);
	const names = new Set(own.flatMap(([part]) => [part.replace(/ port \d+$/, ""), part]));
	return [
		h("h3", {}, "As its host ", hostButton(host.name), " sees it"),
		factTable(["", ...names].flatMap((name) => (parts.get(name) ?? []).filter(([p, key]) => p || key !== "model"))),
	];
}

export function hostDetail(fabric: Fabric, host: Host): Child[] {
	const { subnets } = fabric.model;
	const issues = fabric.issues.filter(({ finding }) => hostsOf(finding).has(host.name));
	const onMap = (part: string) =>
		host.places
			.filter(([name]) => name === part)
			.map(([, map, guid, port]) => {
				const subnet = subnets?.[map].name ?? "";
				const click = () => go({ subnet, at: `${guid}:${port}`, host: "", topic: "", box: "" });
				return h("button", { class: "link on-map", click }, `show in ${subnet}`);
			});
	return [
		h("p", { class: "kind" }, "host"),
		h("h2", {}, host.name),
		h("p", { class: "quiet" }, host.time ? `Read on ${utc(host.time)}` : "Its file does not say when it was read"),
		issues.length > 0 && longList(issues, issueRow, 5),
		...[...partsOf(fabric, host)].flatMap(([part, facts]) => [
			part && h("h3", {}, h("bdi", {}, part), ...onMap(part)),
			factTable(facts),
		]),
	];
}

export class HostsPane {
	readonly elements: HTMLElement[];
	private readonly grid = h("div", { class: "hosts" });
	private readonly words: HTMLInputElement;
	private readonly worst = new Map<string, Severity>();
	private readonly sorted: Host[];
	private chosen = new Set<string>();

	constructor({ model }: Fabric) {
		for (const finding of model.findings)
			for (const name of hostsOf(finding)) if (!this.worst.has(name)) this.worst.set(name, finding.severity);
		const rank = ({ name }: Host) => (WORST_FIRST.indexOf(this.worst.get(name) as Severity) + 4) % 4;
		const label = "Filter the hosts by name";
		this.sorted = [...model.own_hosts].sort((a, b) => rank(a) - rank(b) || naturally(a.name, b.name));
		const input = () => this.fill();
		this.words = h("input", { id: "host-filter", placeholder: label, "aria-label": label, autocomplete: "off", input });
		const counts = WORST_FIRST.flatMap((severity) => {
			const count = this.sorted.filter(({ name }) => this.worst.get(name) === severity).length;
			return count ? `${grouped(count)} ${severity}` : [];
		});
		const summary = capitalised(counts.length ? `worst finding: ${counts.join(", ")}` : "no finding names one");
		this.elements = [
			h("div", { class: "title" }, h("h2", {}, counted(this.sorted.length, "host")), this.words),
			h("p", { class: "quiet" }, `These sent their own facts. ${summary}.`),
			this.grid,
		];
	}

	update(view: View, issue?: Issue): void {
		this.chosen = issue ? hostsOf(issue.finding) : new Set([view.host]);
		this.fill();
	}

	private fill(): void {
		const wanted = this.words.value.trim().toLowerCase();
		const hosts = this.sorted.filter(({ name }) => name.toLowerCase().includes(wanted));
		const chips = hosts.slice(0, MOST_SHOWN).map(({ name }) => {
			const severity = this.worst.get(name);
			const click = () => go({ host: name, topic: "", at: "" });
			const attributes = { id: `host-${name}`, "aria-current": this.chosen.has(name), click };
			return h("button", attributes, severity && badge(severity), h("bdi", {}, name));
		});
		const rest = hosts.length - chips.length;
		replace(this.grid, ...chips, rest > 0 && h("p", {}, `And ${grouped(rest)} more. The filter finds them.`));
	}
}

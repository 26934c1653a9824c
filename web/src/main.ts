// Ties the parts together: every action changes the address, and the page follows the address.
import { acceptanceReport } from "./acceptance";
import { type Host, loadModel } from "./data";
import { differenceDetail, issueDetail, portDetail } from "./detail";
import { byId, type Child, h, replace } from "./dom";
import { Fabric, NONE } from "./fabric";
import { FindingsList } from "./findings";
import { liveSwitch, showLegend, showVerdict, themeButton } from "./header";
import { HostsPane, hostDetail } from "./hosts";
import { changesList, rankingList } from "./lists";
import { FabricMap } from "./map";
import type { Highlight } from "./paint";
import { follow, type Route } from "./route";
import { RouteForm } from "./route_form";
import { offeredScales, type Scale } from "./scales";
import { Index, SearchBox } from "./search";
import { HOSTS, mapIndex, showSubnets, subnetToShow } from "./subnets";
import { address, go, readView, type View } from "./view";
import { workOrder } from "./work_order";

/** The tabs that take the map's place, and that are printed. */
const PAPERS = new Map([
	["repairs", workOrder],
	["acceptance", acceptanceReport],
]);

class Page {
	/** These are of the subnet that is shown: see attach(). */
	private fabric!: Fabric;
	private map?: FabricMap;
	private routeForm!: RouteForm;
	private scales!: ReturnType<typeof offeredScales>;
	private tabs: string[] = [];
	private colouring?: { name: string; scale: Scale };

	private readonly fabrics = new Map<number, Promise<Fabric>>();
	private readonly findings: FindingsList;
	private readonly search = h("div", { class: "search" });
	private hosts?: HostsPane;
	private listed = "";
	private detailed = "";
	private renders = 0;
	/** Where the focus goes once the next view is drawn. */
	private focusNext?: () => HTMLElement | null | undefined;

	constructor(fabric: Fabric) {
		const { model } = fabric;
		this.fabrics.set(model.index, Promise.resolve(fabric));
		this.findings = new FindingsList(fabric);
		this.attach(fabric);
		replace(
			byId("tools"),
			fabric.hasMap && this.search,
			model.reload_seconds > 0 && liveSwitch(model.reload_seconds),
			themeButton(() => {
				this.map?.restyle();
				this.detailed = "";
				this.render();
			}),
		);
		addEventListener("popstate", () => this.render());
		addEventListener("keydown", (event) => this.onKey(event));
		addEventListener("beforeprint", () => this.fillPaper("repairs"));
	}

	private attach(fabric: Fabric): void {
		const { model, hasMap } = fabric;
		const index = new Index(fabric);
		const actions = { choose: (port: number) => this.visit(port), cancel: () => this.home().focus() };
		const hint = model.has_lids ? "Name, GUID, LID or serial  ( / )" : "Name, port or serial  ( / )";
		this.fabric = fabric;
		this.map?.close();
		this.map = hasMap ? new FabricMap(fabric) : undefined;
		this.routeForm = new RouteForm(index);
		this.scales = offeredScales(fabric);
		this.colouring = undefined;
		this.detailed = "";
		if (this.listed !== "findings") this.listed = "";
		this.tabs = [
			"findings",
			this.scales.get("changes")?.make && "changes",
			model.has_lids && "route",
			"repairs",
			hasMap && "acceptance",
		].filter((tab) => typeof tab === "string");
		showVerdict(model, hasMap);
		replace(this.search, new SearchBox(index, "search", hint, actions).element);
		replace(byId("acceptance"));
		replace(
			byId("tabs"),
			...this.tabs.map((tab) => h("button", { id: `tab-${tab}`, click: () => this.open(tab) }, tab)),
		);
	}

	private fabricOf(subnet: string): Promise<Fabric> {
		const index = mapIndex(this.fabric.model, subnet) ?? this.fabric.model.index;
		const fabric = this.fabrics.get(index) ?? loadModel(index).then((model) => new Fabric(model));
		this.fabrics.set(index, fabric);
		return fabric;
	}

	private showPane(view: View, subnet: string): void {
		const { fabric } = this;
		const pane = subnet === HOSTS ? "hosts" : "map";
		showSubnets(fabric.model, subnet);
		byId("app").dataset.pane = pane;
		if (pane === "map") return;
		this.hosts ??= new HostsPane(fabric);
		if (!byId("hosts").hasChildNodes()) replace(byId("hosts"), ...this.hosts.elements);
		this.hosts.update(
			view,
			fabric.issues.find(({ key }) => key === view.topic),
		);
	}

	private fillPaper(name: string): void {
		const make = PAPERS.get(name);
		if (make && !byId(name).hasChildNodes()) replace(byId(name), ...make(this.fabric));
	}

	private currentRow(): HTMLElement | null {
		return byId("list").querySelector(".topic[aria-current=true]");
	}

	/** Where the focus rests, so that the keys work. */
	private home(): HTMLElement {
		const { tab } = readView();
		const pane = byId("app").dataset.pane === "hosts" ? "hosts" : "canvas";
		return PAPERS.has(tab) ? byId(tab) : byId(byId("detail").hidden ? pane : "detail");
	}

	private open(tab: string): void {
		go({ tab, topic: "", at: "", box: "" });
	}

	private visit(port: number): void {
		const { tab } = readView();
		this.focusNext = () => byId("detail");
		go({ tab: PAPERS.has(tab) ? "" : tab, at: this.fabric.key(port), topic: "", box: "" });
	}

	private close(): void {
		const row = this.currentRow();
		if (byId("detail").hidden) return;
		this.focusNext = () => row ?? this.home();
		go({ topic: "", at: "", box: "" });
	}

	private step(by: number): void {
		const { fabric } = this;
		const view = readView();
		const topics = view.tab === "changes" ? [...fabric.planIssues, ...fabric.differences] : this.findings.issues;
		const next = topics[topics.findIndex((topic) => topic.key === view.topic) + by];
		if (!next) return;
		this.focusNext = () => this.currentRow() ?? this.home();
		go({ tab: view.tab === "changes" ? view.tab : "", topic: next.key, at: "", box: "" });
	}

	private filter(): void {
		this.focusNext = () => document.getElementById("filter");
		go({ tab: "" }, !readView().tab);
	}

	private onKey(event: KeyboardEvent): void {
		const target = event.target as HTMLElement;
		const typing = target.matches?.("input:not([type=checkbox]), select");
		const actions: Record<string, () => void> = {
			"/": () => byId(this.fabric.hasMap ? "search" : "host-filter").focus(),
			f: () => this.filter(),
			m: () => byId("canvas").focus(),
			j: () => this.step(1),
			k: () => this.step(-1),
			Escape: () => this.close(),
		};
		if (target.id === "filter" && ["Enter", "Escape"].includes(event.key)) {
			event.preventDefault();
			(byId("list").querySelector<HTMLElement>(".topic") ?? this.home()).focus();
		}
		if (typing || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
		event.preventDefault();
		actions[event.key]();
	}

	private scale(view: View): { name: string; scale: Scale } {
		const wanted = [view.colour, view.tab === "changes" ? "changes" : ""];
		const name = wanted.find((each) => this.scales.get(each)?.make) ?? "health";
		if (this.colouring?.name === name) return this.colouring;
		const scale = this.scales.get(name)?.make?.() as Scale;
		showLegend(this.scales, name, scale, this.map?.colour(scale) ?? new Set());
		this.colouring = { name, scale };
		return this.colouring;
	}

	private async route(fabric: Fabric, view: View): Promise<Route | undefined> {
		const [from, to] = [fabric.fromKey(view.from), fabric.fromKey(view.to)];
		if (view.tab !== "route" || !fabric.model.routes || from === NONE || to === NONE) return undefined;
		if (fabric.isAbsent(fabric.nodeOf[from])) return undefined;
		const lid = fabric.ports.lid[fabric.endpoint(to)];
		return lid ? follow(fabric, fabric.endpoint(from), lid + (Number.parseInt(view.lid, 10) || 0)) : undefined;
	}

	private list(tab: string, scale: Scale): Child[] {
		if (tab === "route") return [this.routeForm.element];
		if (tab === "ranking") return rankingList(this.fabric, scale);
		return tab === "changes" ? changesList(this.fabric) : this.findings.elements;
	}

	/** Returns the tab that is shown. */
	private showList(view: View, scale: Scale, route?: Route): string {
		const tab = this.tabs.includes(view.tab) || (view.tab === "ranking" && scale.measure) ? view.tab : "findings";
		const listed = tab === "ranking" ? scale.caption : tab;
		byId("app").dataset.tab = tab;
		for (const name of this.tabs) byId(`tab-${name}`).setAttribute("aria-current", String(name === tab));
		this.findings.update(view);
		this.routeForm.update(view, route);
		this.fillPaper(tab);
		if (listed !== this.listed) replace(byId("list"), ...this.list(tab, scale));
		this.listed = listed;
		for (const row of byId("list").querySelectorAll<HTMLElement>(".topic"))
			row.setAttribute("aria-current", String(row.dataset.topic === view.topic || row.dataset.at === view.at));
		this.currentRow()?.scrollIntoView({ block: "nearest" });
		return tab;
	}

	private portsOf({ places }: Host): number[] {
		const here = places.filter(([, map]) => map === this.fabric.model.index);
		return here.map(([, , guid, port]) => this.fabric.find(guid, port));
	}

	private chosen(view: View, scale: Scale): [Child[], Highlight] | undefined {
		const { fabric } = this;
		const issue = fabric.issues.find((each) => each.key === view.topic);
		const difference = fabric.differences.find((each) => each.key === view.topic);
		const port = fabric.fromKey(view.at);
		const host = fabric.hosts.get(view.host);
		if (issue) return [issueDetail(fabric, issue, scale), { ...issue, directed: issue.finding.kind === "credit-loop" }];
		if (difference) return [differenceDetail(fabric, difference, scale), { ...difference, directed: false }];
		if (port !== NONE) return [portDetail(fabric, port, scale), { ports: [port], absent: [], directed: false }];
		if (host) return [hostDetail(fabric, host), { ports: this.portsOf(host), absent: [], directed: false }];
		if (!view.topic && !view.at && !view.host) return undefined;
		const gone = h("p", {}, "What the address names is not on this page. It may have been repaired or removed.");
		return [[gone], { ports: [], absent: [], directed: false }];
	}

	async render(): Promise<void> {
		const view = readView();
		const turn = ++this.renders;
		const named = await this.fabricOf(view.subnet);
		const subnet = subnetToShow(named, view);
		const fabric = subnet === HOSTS || subnet === named.model.name ? named : await this.fabricOf(subnet);
		const route = await this.route(fabric, view);
		if (turn !== this.renders) return;
		const focused = document.activeElement;
		if (fabric !== this.fabric) this.attach(fabric);
		if (subnet !== (view.subnet || named.model.name)) history.replaceState(null, "", address({ subnet }));
		this.showPane(view, subnet);
		const detail = byId("detail");
		const { name, scale } = this.scale(view);
		const [content, highlight] = this.chosen(view, scale) ?? [];
		const tab = this.showList(view, scale, route);
		const detailed = [view.topic, view.at, view.host, name].join();
		detail.hidden = !content;
		if (detailed !== this.detailed) {
			const close = h("button", { class: "close", "aria-label": "Close", click: () => this.close() }, "✕");
			replace(detail, close, ...(content ?? []));
			detail.scrollTop = 0;
			if (content && matchMedia("(max-width: 900px)").matches) byId("map").scrollIntoView();
			this.detailed = detailed;
		}
		const wasRemoved =
			focused &&
			(!focused.isConnected ||
				(detail.hidden && focused === detail) ||
				(!PAPERS.has(tab) && focused.closest(".paper")));
		const stand = wasRemoved && focused !== detail ? document.getElementById(focused.id) : undefined;
		(this.focusNext?.() ?? stand ?? (wasRemoved ? this.home() : undefined))?.focus({ preventScroll: true });
		this.focusNext = undefined;
		const path = route && { ports: route.exits.length ? route.exits : [route.last], absent: [], directed: true };
		// Pins belong to the list of findings, and would speak of other things than what is chosen.
		const issues = tab === "findings" && name === "health" && !content ? this.findings.issues : [];
		// The list was made from the first subnet, and its findings have their places on that map.
		const here = issues.map(({ rank }) => fabric.issues[rank - 1]);
		const pinned = here.filter((issue) => issue.focus.length && issue.finding.severity !== "info");
		this.map?.show(highlight ?? path, pinned, view.box);
	}
}

addEventListener("DOMContentLoaded", async () => {
	try {
		const page = new Page(new Fabric(await loadModel()));
		byId("notice").hidden = true;
		byId("app").hidden = false;
		await page.render();
		requestAnimationFrame(() => setTimeout(() => performance.mark("usable")));
	} catch (error) {
		byId("notice").hidden = false;
		byId("notice").textContent = `This page cannot be shown: ${error instanceof Error ? error.message : error}`;
	}
});

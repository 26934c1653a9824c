// Ties the parts together: every action changes the address, and the page follows the address.
import { loadModel } from "./data";
import { differenceDetail, issueDetail, portDetail } from "./detail";
import { byId, type Child, h, replace } from "./dom";
import { Fabric, NONE } from "./fabric";
import { liveSwitch, showLegend, showVerdict, themeButton } from "./header";
import { changesList, findingsList, repairList, routeForm } from "./lists";
import { FabricMap } from "./map";
import type { Highlight } from "./paint";
import { follow, type Route } from "./route";
import { type Scale, scaleMakers } from "./scales";
import { Index, searchBox } from "./search";
import { go, readView, type View } from "./view";

class Page {
	private readonly map: FabricMap;
	private readonly index: Index;
	private readonly scales: ReturnType<typeof scaleMakers>;
	private readonly tabs = ["findings", "route", "repairs"];
	private colouring?: { name: string; scale: Scale };
	private listed = "";
	private renders = 0;

	constructor(private readonly fabric: Fabric) {
		const { model } = fabric;
		this.map = new FabricMap(fabric);
		this.index = new Index(fabric);
		this.scales = scaleMakers(fabric);
		if (this.scales.get("changes")) this.tabs.splice(1, 0, "changes");
		showVerdict(model);
		replace(
			byId("tools"),
			searchBox(this.index, "search", "Name, GUID, LID or serial  ( / )", (port) => this.visit(port)),
			model.reload_seconds > 0 && liveSwitch(model.reload_seconds),
			themeButton(() => {
				this.map.restyle();
				this.render();
			}),
		);
		replace(
			byId("tabs"),
			...this.tabs.map((tab) => h("button", { id: `tab-${tab}`, click: () => this.open(tab) }, tab)),
		);
		addEventListener("popstate", () => this.render());
		addEventListener("keydown", (event) => this.onKey(event));
		addEventListener("beforeprint", () => replace(byId("repairs"), ...repairList(fabric)));
	}

	private open(tab: string): void {
		go({ tab, topic: "", at: "", box: "" });
	}

	private visit(port: number): void {
		const { tab } = readView();
		go({ tab: tab === "repairs" ? "" : tab, at: this.fabric.key(port), topic: "", box: "" });
	}

	private step(by: number): void {
		const { fabric } = this;
		const view = readView();
		const topics = view.tab === "changes" ? [...fabric.planIssues, ...fabric.differences] : fabric.issues;
		const next = topics[topics.findIndex((topic) => topic.key === view.topic) + by];
		if (next) go({ tab: view.tab === "changes" ? view.tab : "", topic: next.key, at: "", box: "" });
	}

	private onKey(event: KeyboardEvent): void {
		const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
		const actions: Record<string, () => void> = {
			"/": () => byId("search").focus(),
			m: () => byId("canvas").focus(),
			j: () => this.step(1),
			k: () => this.step(-1),
			Escape: () => go({ topic: "", at: "", box: "" }),
		};
		if (typing || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
		event.preventDefault();
		actions[event.key]();
	}

	private scale(view: View): Scale {
		const name = [view.colour, view.tab === "changes" ? "changes" : ""].find((n) => this.scales.get(n)) ?? "health";
		if (this.colouring?.name === name) return this.colouring.scale;
		const scale = (this.scales.get(name) as () => Scale)();
		const pinned = this.fabric.issues.filter((issue) => issue.ports.length && issue.finding.severity !== "info");
		showLegend(this.scales, name, scale, this.map.colour(scale, name === "health" ? pinned : []));
		this.colouring = { name, scale };
		return scale;
	}

	private async route(view: View): Promise<Route | undefined> {
		const { fabric } = this;
		const [from, to] = [fabric.fromKey(view.from), fabric.fromKey(view.to)];
		if (view.tab !== "route" || !fabric.model.routes || from === NONE || to === NONE) return undefined;
		const lid = fabric.ports.lid[fabric.endpoint(to)];
		return lid ? follow(fabric, fabric.endpoint(from), lid + (Number.parseInt(view.lid, 10) || 0)) : undefined;
	}

	private showList(view: View, route?: Route): void {
		const { fabric } = this;
		const tab = this.tabs.includes(view.tab) ? view.tab : "findings";
		const listed = [tab, view.from, view.to, view.lid].join();
		byId("app").dataset.tab = tab;
		for (const name of this.tabs) byId(`tab-${name}`).setAttribute("aria-current", String(name === tab));
		if (listed !== this.listed) {
			const list =
				tab === "route" ? routeForm(this.index, view, route) : (tab === "changes" ? changesList : findingsList)(fabric);
			replace(byId("list"), ...list);
			if (tab === "repairs") replace(byId("repairs"), ...repairList(fabric));
			this.listed = listed;
		}
		for (const row of byId("list").querySelectorAll<HTMLElement>(".topic")) {
			row.setAttribute("aria-current", String(row.dataset.topic === view.topic));
			if (row.dataset.topic === view.topic) row.scrollIntoView({ block: "nearest" });
		}
	}

	private chosen(view: View, scale: Scale): [Child[], Highlight] | undefined {
		const { fabric } = this;
		const issue = fabric.issues.find((each) => each.key === view.topic);
		const difference = fabric.differences.find((each) => each.key === view.topic);
		const port = fabric.fromKey(view.at);
		if (issue) return [issueDetail(fabric, issue, scale), { ...issue, directed: issue.finding.kind === "credit-loop" }];
		if (difference) return [differenceDetail(fabric, difference, scale), { ...difference, directed: false }];
		if (port !== NONE) return [portDetail(fabric, port, scale), { ports: [port], absent: [], directed: false }];
		if (!view.topic && !view.at) return undefined;
		const gone = h("p", {}, "What the address names is not on this page. It may have been repaired or removed.");
		return [[gone], { ports: [], absent: [], directed: false }];
	}

	async render(): Promise<void> {
		const view = readView();
		const turn = ++this.renders;
		const route = await this.route(view);
		if (turn !== this.renders) return;
		const focused = document.activeElement;
		const detail = byId("detail");
		const [content, highlight] = this.chosen(view, this.scale(view)) ?? [];
		const close = () => go({ topic: "", at: "", box: "" });
		this.showList(view, route);
		detail.hidden = !content;
		replace(detail, h("button", { class: "close", "aria-label": "Close", click: close }, "✕"), ...(content ?? []));
		detail.scrollTop = 0;
		if (content && matchMedia("(max-width: 900px)").matches) byId("map").scrollIntoView();
		if (focused && !focused.isConnected) (document.getElementById(focused.id) ?? detail).focus({ preventScroll: true });
		const path = route && { ports: route.exits.length ? route.exits : [route.last], absent: [], directed: true };
		this.map.show(highlight ?? path, view.box);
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

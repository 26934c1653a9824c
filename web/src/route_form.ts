// The Route tab. Its boxes stay in place while the route changes, so that they keep the focus and what is being typed.
import { badge, type Child, h, replace } from "./dom";
import { type Fabric, NONE } from "./fabric";
import { issueRow, portButton } from "./lists";
import { OUTCOMES, type Route } from "./route";
import { type Index, SearchBox } from "./search";
import { go, readView, type View } from "./view";

type Side = "from" | "to";

function hops(fabric: Fabric, { exits, last, outcome }: Route): Child[] {
	const severity = outcome === "delivered" ? "ok" : outcome === "unknown" ? "info" : "critical";
	const rows = exits.map((exit) => {
		const issues = fabric.issuesAtNode.get(fabric.nodeOf[exit])?.filter((issue) => issue.ports.includes(exit)) ?? [];
		const into = `${fabric.rate(exit)?.name ?? "link"}, into port ${fabric.portLabel(fabric.ports.peer[exit])}`;
		return h("li", {}, portButton(fabric, exit), h("small", {}, into), ...issues.slice(0, 2).map(issueRow));
	});
	const end = ["dead", "loop"].includes(outcome) ? last : fabric.endpoint(last);
	const { adaptive } = fabric.model;
	return [
		h("ol", { class: "hops" }, ...rows, h("li", {}, portButton(fabric, end))),
		h("p", { id: "outcome", class: "kind" }, badge(severity), OUTCOMES[outcome]),
		adaptive !== "off" &&
			h("p", { class: "quiet" }, `Adaptive routing is ${adaptive}: this is the path in the static tables.`),
	];
}

export class RouteForm {
	readonly element: HTMLElement;
	private readonly fabric: Fabric;
	private readonly boxes: Record<Side, SearchBox>;
	private readonly result = h("div", { id: "route-result", "aria-live": "polite" });
	/** The texts that name nothing. They stay in their boxes, to be corrected. */
	private readonly unknown = { from: "", to: "" };
	private typing?: Side;
	private shown = "";

	constructor(index: Index) {
		this.fabric = index.fabric;
		this.boxes = { from: this.box(index, "from", "From"), to: this.box(index, "to", "To") };
		const reverse = () => {
			const { from, to } = readView();
			[this.unknown.from, this.unknown.to] = [this.unknown.to, this.unknown.from];
			go({ from: to, to: from, lid: "", box: "" });
		};
		this.element = this.fabric.model.routes
			? h(
					"div",
					{ class: "scroll route" },
					this.boxes.from.element,
					this.boxes.to.element,
					h("p", {}, h("button", { id: "reverse", click: reverse }, "Reverse")),
					this.result,
				)
			: h("p", { class: "note" }, "The input has no forwarding tables, so there are no routes to show.");
	}

	private box(index: Index, side: Side, label: string): SearchBox {
		const { fabric } = this;
		const finish = (changes: Partial<View>) => {
			this.typing = undefined;
			this.shown = "";
			go(changes);
		};
		const choose = (port?: number) => {
			this.unknown[side] = port === undefined ? box.input.value.trim() : "";
			finish({
				[side]: port === undefined ? "" : fabric.key(fabric.endpoint(port)),
				lid: "",
				at: "",
				topic: "",
				box: "",
			});
		};
		const typed = () => {
			this.typing = side;
			replace(this.result);
		};
		const box: SearchBox = new SearchBox(index, side, label, { choose, left: choose, typed, cancel: () => finish({}) });
		return box;
	}

	private lids(view: View, to: number): Child {
		const { lid, lmc } = this.fabric.ports;
		if (!lid[to]) return h("p", {}, "The destination has no LID, so nothing is routed to it.");
		const options = Array.from({ length: 2 ** lmc[to] }, (_, i) =>
			h("option", { value: i, selected: i === Number(view.lid) ? "" : undefined }, `LID ${lid[to] + i}`),
		);
		const change = (event: Event) => go({ lid: (event.target as HTMLSelectElement).value, box: "" });
		return options.length > 1 && h("select", { id: "lid", "aria-label": "Destination LID", change }, ...options);
	}

	update(view: View, route?: Route): void {
		const { fabric } = this;
		const shown = [view.from, view.to, view.lid, this.unknown.from, this.unknown.to, !route].join();
		if (shown === this.shown) return;
		this.shown = shown;
		const complaints = (["from", "to"] as const).map((side) => {
			const port = fabric.fromKey(view[side]);
			const { input } = this.boxes[side];
			if (port !== NONE) this.unknown[side] = "";
			const text = port === NONE ? this.unknown[side] : fabric.portName(port);
			if (side !== this.typing && input.value !== text) input.value = text;
			input.setAttribute("aria-invalid", String(!!this.unknown[side]));
			return this.unknown[side] && h("p", { role: "alert" }, `Nothing in the fabric matches “${this.unknown[side]}”.`);
		});
		const to = fabric.fromKey(view.to);
		if (this.typing) return;
		replace(this.result, ...complaints, to !== NONE && this.lids(view, to), ...(route ? hops(fabric, route) : []));
	}
}

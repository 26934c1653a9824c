// The model with its indexes, and the names of things.
import type { Change, Finding, Model, Place } from "./data";
import { pushTo } from "./dom";

export const NONE = -1;
const SWITCH = 2;
const STATES = ["", "Down", "Init", "Armed", "Active"];
const PLAN_KINDS = ["link-missing", "link-unplanned", "miswired"];

/** Something that can be chosen from a list and shown on the map. */
export interface Topic {
	key: string;
	ports: number[];
	/** Links that were or should be there, and are not. */
	absent: [number, number][];
}

export interface Issue extends Topic {
	rank: number;
	finding: Finding;
}

export interface Difference extends Topic {
	change: Change;
}

export class Fabric {
	readonly nodes: Model["nodes"];
	readonly ports: Model["ports"];
	readonly nodeOf: Int32Array;
	readonly switches: number[] = [];
	readonly issues: Issue[];
	readonly planIssues: Issue[];
	readonly differences: Difference[];
	readonly plannedOnly: [number, number][];
	readonly issuesAtNode = new Map<number, Issue[]>();
	private readonly namesakes = new Map<string, number[]>();
	private readonly byGuid = new Map<string, number>();
	private readonly rates: Map<number, Model["rates"][number]>;

	constructor(readonly model: Model) {
		this.nodes = model.nodes;
		this.ports = model.ports;
		this.rates = new Map(model.rates.map((rate) => [rate.key, rate]));
		this.nodeOf = new Int32Array(this.ports.peer.length).fill(NONE);
		this.nodes.guid.forEach((guid, node) => {
			const first = this.nodes.first_port[node];
			this.byGuid.set(guid, node);
			this.nodeOf.fill(node, first, first + this.nodes.num_ports[node] + 1);
			if (this.isSwitch(node)) this.switches.push(node);
		});
		for (const node of this.switches) pushTo(this.namesakes, this.nodeName(node), node);
		this.plannedOnly = (model.planned_only ?? [])
			.filter(([a, , b]) => a !== NONE && b !== NONE)
			.map(([a, numberA, b, numberB]) => [this.port(a, numberA), this.port(b, numberB)]);
		this.issues = this.readFindings();
		this.planIssues = model.planned_only ? this.issues.filter((i) => PLAN_KINDS.includes(i.finding.kind)) : [];
		this.differences = (model.diff?.changes ?? []).map((change, index) => {
			const before = this.locate(change.before?.ports ?? []);
			const gone = before.length === 2 && this.ports.peer[before[0]] !== before[1];
			const ports = change.after ? this.locate(change.after.ports) : before;
			return { key: `change:${index + 1}`, change, ports, absent: gone ? [[before[0], before[1]]] : [] };
		});
	}

	/** A key names the kind and the place, not the rank, so that it holds on a live page. */
	private readFindings(): Issue[] {
		const keys = new Set<string>();
		const planned = new Map(this.plannedOnly.flatMap((link) => link.map((port) => [port, link] as const)));
		return this.model.findings.map((finding, index) => {
			const [first] = finding.ports;
			const plain = first ? `${finding.kind}:${first.guid}:${first.port}` : finding.kind;
			const key = keys.has(plain) ? `${plain}:${index + 1}` : plain;
			const ports = this.locate(finding.ports);
			const absent = PLAN_KINDS.includes(finding.kind) ? ports.map((port) => planned.get(port)) : [];
			const issue = { key, rank: index + 1, finding, ports, absent: absent.filter((link) => !!link) };
			keys.add(key);
			for (const node of new Set(ports.map((port) => this.nodeOf[port]))) pushTo(this.issuesAtNode, node, issue);
			return issue;
		});
	}

	private locate(places: Place[]): number[] {
		return places.map((place) => this.find(place.guid, place.port ?? 0)).filter((port) => port !== NONE);
	}

	/** Port 0 stands for the node as a whole, and for a port that it is not known to have. */
	port(node: number, number = 0): number {
		return this.nodes.first_port[node] + (number > 0 && number <= this.nodes.num_ports[node] ? number : 0);
	}

	find(guid: string, number: number): number {
		const node = this.byGuid.get(guid);
		return node === undefined ? NONE : this.port(node, number);
	}

	/** How the address bar names a port. */
	key(port: number): string {
		return `${this.nodes.guid[this.nodeOf[port]]}:${this.number(port)}`;
	}

	fromKey(key: string): number {
		const [guid, number] = key.split(":");
		return this.find(guid, Number.parseInt(number, 10));
	}

	isSwitch(node: number): boolean {
		return this.nodes.type[node] === SWITCH;
	}

	onSwitch(port: number): boolean {
		return this.isSwitch(this.nodeOf[port]);
	}

	number(port: number): number {
		return port - this.nodes.first_port[this.nodeOf[port]];
	}

	portsOf(node: number): number[] {
		const ports = [];
		for (let number = 1; number <= this.nodes.num_ports[node]; number++)
			ports.push(this.nodes.first_port[node] + number);
		return ports;
	}

	/** The node at the other end of a port's cable. */
	farNode(port: number): number {
		const peer = this.ports.peer[port];
		return peer === NONE ? NONE : this.nodeOf[peer];
	}

	/** The port whose LID stands for a port or node in a route. */
	endpoint(port: number): number {
		const node = this.nodeOf[port];
		if (this.isSwitch(node)) return this.port(node);
		return this.number(port) ? port : (this.portsOf(node).find((p) => this.ports.peer[p] !== NONE) ?? port);
	}

	nodeName(node: number): string {
		return this.nodes.name[node].trim() || this.nodes.guid[node];
	}

	/** For a tile: without a vendor's boilerplate, and by its GUID if other switches have the same name. */
	shortName(node: number): string {
		const name = this.nodeName(node);
		return (this.namesakes.get(name)?.length ?? 0) > 1 ? this.nodes.guid[node] : name.replace(/^MF0;|:\w+\/U1$/g, "");
	}

	/** "27", or with the front panel's label "27 (1/14/1)". */
	portLabel(port: number): string {
		return this.ports.label[port] ? `${this.number(port)} (${this.ports.label[port]})` : `${this.number(port)}`;
	}

	portName(port: number): string {
		const node = this.nodeOf[port];
		const whole = !this.number(port) || (!this.isSwitch(node) && this.nodes.num_ports[node] === 1);
		return whole ? this.nodeName(node) : `${this.nodeName(node)} port ${this.portLabel(port)}`;
	}

	state(port: number): string {
		return STATES[this.ports.state[port]] || (this.ports.peer[port] === NONE ? "no link" : "linked");
	}

	rate(port: number): Model["rates"][number] | undefined {
		return this.rates.get(this.ports.rate[port]);
	}

	/** Bits a second if a period was measured, else bytes since the counter was cleared; NONE if unknown. */
	traffic(port: number): number {
		const bytes = this.ports.sent[port];
		return bytes === NONE || !this.model.growth_ms ? bytes : (bytes * 8000) / this.model.growth_ms;
	}

	get trafficUnit(): string {
		return this.model.growth_ms ? "b/s" : "B";
	}

	cable(port: number): string {
		if (!this.ports.serial[port]) return "";
		const [, vendor, part, centimetres] = this.model.cables.filter(([first]) => first <= port).at(-1) ?? [];
		return [vendor, part, centimetres && `${centimetres / 100} m`].filter(Boolean).join(" ");
	}

	/** One port for each cable or lone port among `ports`. */
	oneEndEach(ports: number[]): number[] {
		const seen = new Set<number>();
		return ports.filter((port) => !seen.has(port) && seen.add(port).add(this.ports.peer[port]));
	}
}

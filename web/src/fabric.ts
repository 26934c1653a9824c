// The model with its indexes, and the names of things.
import type { Change, Figure, Finding, Host, Model, Place } from "./data";
import { pushTo } from "./dom";
import { findLost, type Lost } from "./missing";

export const NONE = -1;
export const SWITCH = 2;
const STATES = ["", "Down", "Init", "Armed", "Active"];
const PLAN_KINDS = ["link-missing", "link-unplanned", "miswired"];
/** A finding with more places than this has a pin at its first only. */
const MOST_PINS = 4;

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
	lost: Lost[];
	/** The one switch that all of several cables end at, or NONE. */
	subject: number;
	/** Where its pins go. */
	focus: number[];
}

export interface Difference extends Topic {
	change: Change;
}

export class Fabric {
	readonly nodes: Model["nodes"];
	readonly ports: Model["ports"];
	nodeOf = new Int32Array();
	/** Those that are present. */
	readonly switches: number[];
	readonly issues: Issue[];
	readonly planIssues: Issue[];
	readonly differences: Difference[];
	readonly plannedOnly: [number, number][];
	readonly lost: Lost[];
	/** By the port at either end. */
	readonly lostAt = new Map<number, Lost>();
	readonly issuesAtNode = new Map<number, Issue[]>();
	/** Those that told of themselves, by name. */
	readonly hosts: Map<string, Host>;
	/** A site may be of hosts alone. */
	readonly hasMap: boolean;
	private readonly presentCount: number;
	private readonly figures = new Map<Figure, Map<number, number>>();
	private readonly byGuid = new Map<string, number>();
	private readonly rates: Map<number, Model["rates"][number]>;

	constructor(readonly model: Model) {
		this.nodes = model.nodes;
		this.ports = model.ports;
		this.rates = new Map(model.rates.map((rate) => [rate.key, rate]));
		this.presentCount = this.nodes.guid.length;
		this.hasMap = this.presentCount > 0;
		this.hosts = new Map(model.own_hosts.map((host) => [host.name, host]));
		this.switches = [...this.nodes.guid.keys()].filter((node) => this.isSwitch(node));
		this.indexNodes(0);
		this.plannedOnly = (model.planned_only ?? [])
			.filter(([a, , b]) => a !== NONE && b !== NONE)
			.map(([a, numberA, b, numberB]) => [this.port(a, numberA), this.port(b, numberB)]);
		this.issues = this.readFindings();
		this.lost = findLost(this);
		this.indexNodes(this.presentCount);
		for (const lost of this.lost) for (const end of lost.ends) if (end !== NONE) this.lostAt.set(end, lost);
		for (const issue of this.issues) this.place(issue);
		this.planIssues = model.planned_only
			? this.issues.filter(({ finding }) => PLAN_KINDS.includes(finding.kind) && this.covers(finding.subnet))
			: [];
		this.differences = (model.diff?.changes ?? []).map((change, index) => {
			const before = this.locate(change.before?.ports ?? []);
			const gone = before.length === 2 && this.ports.peer[before[0]] !== before[1];
			const ports = change.after ? this.locate(change.after.ports) : before;
			return { key: `change:${index + 1}`, change, ports, absent: gone ? [[before[0], before[1]]] : [] };
		});
	}

	private indexNodes(from: number): void {
		const nodeOf = new Int32Array(this.ports.peer.length).fill(NONE);
		nodeOf.set(this.nodeOf);
		for (let node = from; node < this.nodes.guid.length; node++) {
			const first = this.nodes.first_port[node];
			this.byGuid.set(this.nodes.guid[node], node);
			nodeOf.fill(node, first, first + this.nodes.num_ports[node] + 1);
		}
		this.nodeOf = nodeOf;
	}

	/** Works out where on the map a finding is. */
	private place(issue: Issue): void {
		const { nodeOf } = this;
		const lostEnds = issue.lost.map(({ ends }) => ends.filter((end) => end !== NONE)).filter((ends) => ends.length);
		const cables = lostEnds.length ? lostEnds : this.oneEndEach(issue.ports).map((port) => this.bothEnds(port));
		const absent = [...new Set(lostEnds.flat())].filter((port) => this.isAbsent(nodeOf[port]));
		const common = (cables.length > 1 ? cables[0] : []).filter(
			(end) => this.onSwitch(end) && cables.every((ends) => ends.some((port) => nodeOf[port] === nodeOf[end])),
		);
		issue.ports = [...absent, ...issue.ports];
		issue.absent = this.distinctLinks([...issue.absent, ...this.lostLinks(issue.lost)]);
		issue.subject = common.length === 1 ? nodeOf[common[0]] : NONE;
		// Of a switch's ports, only those to hosts have a place of their own on the map.
		const spot = ([end]: number[]) =>
			this.bothEnds(end).every((port) => this.onSwitch(port)) && !this.lostAt.get(end)?.toHost
				? this.port(nodeOf[end])
				: end;
		const whole = absent.length ? absent : common.length === 1 && [this.port(issue.subject)];
		const spots = whole || [...new Set(cables.map(spot))];
		issue.focus = spots.slice(0, spots.length > MOST_PINS ? 1 : MOST_PINS);
		for (const node of new Set(issue.ports.map((port) => nodeOf[port]))) pushTo(this.issuesAtNode, node, issue);
	}

	private lostLinks(lost: Lost[]): [number, number][] {
		return lost.filter(({ ends, toHost }) => !toHost && !ends.includes(NONE)).map(({ ends }) => ends);
	}

	/** One line for each pair of nodes, since dotted lines on top of each other look solid. */
	private distinctLinks(links: [number, number][]): [number, number][] {
		return [
			...new Map(
				links.map((link) => [
					link
						.map((end) => this.nodeOf[end])
						.sort()
						.join(),
					link,
				]),
			).values(),
		];
	}

	/** The links that should be there and are not. */
	get absentLinks(): [number, number][] {
		return this.distinctLinks([...this.plannedOnly, ...this.lostLinks(this.lost)]);
	}

	/** A key names the kind and the place, not the rank, so that it holds on a live page. */
	private readFindings(): Issue[] {
		const keys = new Set<string>();
		const planned = new Map(this.plannedOnly.flatMap((link) => link.map((port) => [port, link] as const)));
		return this.model.findings.map((finding, index) => {
			const [first] = finding.ports;
			const plain = first ? `${finding.kind}:${first.guid}:${first.port}` : finding.kind;
			const key = keys.has(plain) ? `${plain}:${index + 1}` : plain;
			const ports = this.locate(finding.ports.filter((place) => this.covers(place.subnet ?? finding.subnet)));
			const absent = PLAN_KINDS.includes(finding.kind) ? ports.map((port) => planned.get(port)) : [];
			const links = absent.filter((link) => !!link);
			keys.add(key);
			return { key, rank: index + 1, finding, ports, absent: links, lost: [], subject: NONE, focus: [] };
		});
	}

	/** Whether what is of this subnet may be on this map. What is of none may be on any. */
	covers(subnet?: string): boolean {
		return subnet === undefined || subnet === this.model.name;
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

	/** Whether it only stands for a switch that should be there. */
	isAbsent(node: number): boolean {
		return node >= this.presentCount;
	}

	/** Empty unless it is the device's own. */
	guid(node: number): string {
		return this.isAbsent(node) || this.nodes.guid_is_ours[node] ? "" : this.nodes.guid[node];
	}

	typeName(node: number): string {
		return this.isAbsent(node) ? "absent switch" : ["node", "adapter", "switch", "router"][this.nodes.type[node]];
	}

	/** The port, and its peer if it has one. */
	bothEnds(port: number): number[] {
		return this.ports.peer[port] === NONE ? [port] : [port, this.ports.peer[port]];
	}

	/** By port, for those that have it. */
	readings(figure: Figure): Map<number, number> {
		const values = this.figures.get(figure) ?? new Map<number, number>();
		for (let i = 2 * values.size; i < figure.readings.length; i += 2)
			values.set(figure.readings[i], figure.readings[i + 1]);
		this.figures.set(figure, values);
		return values;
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

	/** As in the findings: without a vendor's boilerplate, and with its GUID if others have the same name. */
	nodeName(node: number): string {
		return this.nodes.title[node] || this.nodes.name[node].trim() || this.nodes.guid[node];
	}

	/** For a tile. */
	shortName(node: number): string {
		const name = this.nodeName(node);
		return this.isSwitch(node) && name.includes(this.nodes.guid[node]) ? this.nodes.guid[node] : name;
	}

	/** Whether it is known by its label alone, as "Ethernet48" is. */
	isNamed(port: number): boolean {
		return this.model.names_ports && this.ports.label[port] !== "";
	}

	/** For a socket: "27", or the "48" of "Ethernet48". */
	shortPortName(port: number): string {
		const label = this.ports.label[port];
		return this.isNamed(port) ? (/\d[\w/:]*$/.exec(label)?.[0] ?? label).slice(-6) : String(this.number(port));
	}

	/** "27", or with the front panel's label "27 (1/14/1)". */
	portLabel(port: number): string {
		if (this.isNamed(port)) return this.ports.label[port];
		return this.ports.label[port] ? `${this.number(port)} (${this.ports.label[port]})` : `${this.number(port)}`;
	}

	portName(port: number): string {
		const node = this.nodeOf[port];
		const whole = !this.number(port) || (!this.isSwitch(node) && this.nodes.num_ports[node] === 1);
		const word = this.isNamed(port) ? "" : "port ";
		return whole ? this.nodeName(node) : `${this.nodeName(node)} ${word}${this.portLabel(port)}`;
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
		const { cables } = this.model;
		let [low, high] = [0, cables.length];
		while (high - low > 1) {
			const middle = (low + high) >> 1;
			if (cables[middle][0] <= port) low = middle;
			else high = middle;
		}
		const [, vendor, part, centimetres] = cables[low];
		return [vendor, part, centimetres && `${centimetres / 100} m`].filter(Boolean).join(" ");
	}

	/** One port for each cable or lone port among `ports`. */
	oneEndEach(ports: number[]): number[] {
		const seen = new Set<number>();
		return ports.filter((port) => !seen.has(port) && seen.add(port).add(this.ports.peer[port]));
	}
}

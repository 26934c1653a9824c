// What src/page writes. Nodes and ports are indices into columns, and -1 is "none" or "unknown".

export type Severity = "critical" | "warning" | "info";

export interface Place {
	node: string;
	guid: string;
	port: number;
	label?: string;
	cable_serial?: string;
	host?: string;
	/** If it is another than the finding's. */
	subnet?: string;
}

export interface Finding {
	kind: string;
	severity: Severity;
	summary: string;
	evidence: string[];
	action: string | null;
	basis: "measured" | "inferred";
	/** Absent if the site is one subnet, or the finding is of hosts or files. */
	subnet?: string;
	/** What someone must lay hands on, at the first place. */
	part?: string;
	basis_of_part?: "measured" | "inferred";
	silence?: { reason?: string; until?: string; ended: boolean };
	hosts: string[];
	ports: Place[];
}

export interface NotChecked {
	check: string;
	reason: string;
	subnet?: string;
}

export interface Change {
	kind: string;
	cabling: boolean;
	summary: string;
	before: { ports: Place[] } | null;
	after: { ports: Place[] } | null;
	/** If it is inside these. */
	hosts?: string[];
}

export interface History {
	codes_per_octave: number;
	/** The traffic block holds a byte for each of these, step after step. */
	ports: number[];
	/** When each step ended, in milliseconds. */
	times: number[];
	events: [port: number, step: number, errors: number, downs: number][];
}

/** A figure of the physical layer. */
export interface Figure {
	key: string;
	words: string;
	unit: string;
	lower_is_worse: boolean;
	/** A port and its value, in turn. */
	readings: number[];
}

export interface LostEnd {
	/** A node's port 0 if only the node is known. */
	port: number;
	/** An index of `absent`. */
	absent: number;
	name: string | null;
}

export interface WorkEnd {
	device: string;
	guid?: string;
	port?: number;
	name_in_plan?: string;
	rack?: string;
	height?: string;
	cage?: string;
	/** So `cage` alone is for people. */
	port_is_named?: boolean;
	in_subnet: boolean;
	cable_serial?: string;
	label?: string;
}

/** See src/export/work_order.h. */
export interface WorkRow {
	step: number;
	job: number;
	instruction: string;
	guess: boolean;
	severity: Severity;
	bring?: string;
	now?: string;
	planned?: string;
	notes?: string;
	subnet?: string;
	at?: WorkEnd;
	far?: WorkEnd;
	from?: WorkEnd;
}

export interface Criterion {
	key: string;
	words: string;
	result: "pass" | "waived" | "fail" | "unchecked";
	/** Indices of the model's lists. */
	findings: number[];
	silenced: number[];
	/** Why it was not checked in full. */
	unchecked: string | null;
}

/** `quality` is enum fs_reading. */
export type Reading = [port: number, counter: number, value: number, quality: number];

/** `part` is such as "mlx5_3" or "nccl.conf", and empty for a host or a port as a whole. */
export type Fact = [part: string, key: string, value: string];

export interface Host {
	name: string;
	time: number;
	/** Indices of `host_facts`. */
	facts: number[];
	places: [part: string, map: number, guid: string, port: number][];
}

type Columns<Name extends string, Value> = Record<Name, Value[]>;

/** One subnet, with what is of the whole site. */
export interface Model {
	/** Of this subnet; the name is empty if it has none. loadModel() sets these two. */
	index: number;
	name: string;
	first_blocks: number[];
	subnets?: ({ name: string } & Pick<Model, "fabric" | "routes"> & Partial<Pick<Model, "shape">>)[];
	own_hosts: Host[];
	host_facts: Fact[];
	/** People know a port by its label alone. */
	names_ports: boolean;
	has_lids: boolean;
	/** By port: indices of `port_facts`. Empty but on Ethernet. */
	port_settings: number[][];
	port_facts: Fact[];
	version: string;
	reload_seconds: number;
	switches_per_block: number;
	adaptive: "off" | "unknown" | "on";
	status: "ok" | "warning" | "critical";
	heading: string;
	fabric: { switches: number; adapters: number; routers: number; links: number; time?: number };
	routes: { pairs: number; routed: number; broken: number; unknown: number; credit_loop: boolean | null } | null;
	findings: Finding[];
	silenced: Finding[];
	not_checked: NotChecked[];
	shape: { kind: string; rails: string[] };
	growth_ms: number;
	/** `title` is what the findings call a node, if that is not its `name`. */
	nodes: Columns<"name" | "title" | "guid" | "firmware" | "psid", string> &
		Columns<"device_id" | "guid_is_ours" | "host", number> &
		Columns<"type" | "built_in" | "first_port" | "num_ports" | "tier" | "pod" | "chassis" | "rail", number>;
	ports: Columns<"guid" | "label" | "serial", string> &
		Columns<"peer" | "state" | "rate" | "lid" | "lmc" | "errors" | "sent" | "paths" | "crossing", number>;
	cables: [firstPort: number, vendor: string, part: string, centimetres: number][];
	rates: { key: number; name: string; gbps: number }[];
	counter_names: string[];
	errors_at_least: number[];
	totals: Reading[];
	growth: Reading[];
	figures: Figure[];
	absent: { name: string | null; rail: string | null; is_switch: boolean; tier: number }[];
	lost: { ends: [LostEnd, LostEnd]; to_host: boolean; host: string | null }[];
	/** By finding. Empty if it has no places or too many, and null if it cannot be silenced. */
	silence_lines: (string | null)[];
	criteria: Criterion[];
	work_order: WorkRow[];
	work_left_out: number;
	planned_only?: [node: number, port: number, farNode: number, farPort: number][];
	diff?: { total: number; changes: Change[]; not_checked: NotChecked[] };
	history?: History;
}

/** Counted from the first of a subnet's. */
export const Block = { model: 0, traffic: 1, firstTables: 2 } as const;

const unpacked = new Map<number, Promise<Uint8Array>>();

async function inflate(index: number): Promise<Uint8Array> {
	const text = atob(document.getElementById(`block${index}`)?.textContent ?? "");
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	// A Blob or a Response would wait for the browser, and a headless one may print the page meanwhile.
	const { readable, writable } = new DecompressionStream("deflate");
	const writer = writable.getWriter();
	const reader = readable.getReader();
	const chunks: Uint8Array[] = [];
	// The reader gets the same errors.
	Promise.allSettled([writer.write(bytes), writer.close()]);
	for (let next = await reader.read(); !next.done; next = await reader.read()) chunks.push(next.value);
	const whole = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
	let used = 0;
	for (const chunk of chunks) {
		whole.set(chunk, used);
		used += chunk.length;
	}
	return whole;
}

export function block(model: Model, offset: number): Promise<Uint8Array> {
	const index = model.first_blocks[model.index] + offset;
	const bytes = unpacked.get(index) ?? inflate(index);
	unpacked.set(index, bytes);
	return bytes;
}

async function parse(index: number): Promise<Model> {
	return JSON.parse(new TextDecoder().decode(await inflate(index)));
}

/** Of several subnets, each has a paragraph of its own. It gets that, and the lines that are of all. */
function headingOf({ heading, subnets = [] }: Model, name: string): string {
	if (subnets.length < 2) return heading;
	const [top, ...paragraphs] = heading.trim().split("\n\n");
	const own = paragraphs.find((text) => text.startsWith(`${name}: `)) ?? top.split("\n")[1];
	return [top.split("\n")[0], own, ...paragraphs.slice(subnets.length)].join("\n");
}

let first: Promise<Model> | undefined;

/** The first block holds the first subnet too, and nothing of that must pass for another's. */
export async function loadModel(index = 0): Promise<Model> {
	if (!document.getElementById("whole")) throw new Error("the file is cut short");
	first ??= parse(Block.model);
	const site = await first;
	const { name = "", ...summary } = site.subnets?.[index] ?? {};
	const own = index ? await parse(site.first_blocks[index]) : {};
	const cleared = index ? { planned_only: undefined, diff: undefined, history: undefined } : {};
	const shape = site.shape ?? { kind: "other", rails: [] };
	return { ...site, shape, ...cleared, ...summary, ...own, index, name, heading: headingOf(site, name) };
}

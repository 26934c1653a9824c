// What is being looked at. The address bar holds all of it, so a view can be shared.

const FIELDS = [
	"tab",
	"subnet",
	"topic",
	"at",
	"host",
	"from",
	"to",
	"lid",
	"colour",
	"filter",
	"only",
	"box",
] as const;

/**
 * `topic` is a finding or change, `at` a port, `host` a host that told of itself, `lid` an offset from the base LID of `to`, `only` a severity or a kind of
 * finding, and `box` the map's window.
 */
export type View = Record<(typeof FIELDS)[number], string>;

export function readView(): View {
	const given = new URLSearchParams(location.hash.slice(1));
	return Object.fromEntries(FIELDS.map((field) => [field, given.get(field) ?? ""])) as View;
}

export function address(changes: Partial<View>): string {
	const fields = Object.entries({ ...readView(), ...changes }).filter(([, value]) => value);
	return `#${new URLSearchParams(fields).toString().replaceAll("%3A", ":").replaceAll("%2C", ",")}`;
}

/** To choose a topic or a port, or none, is to leave a host. */
export function go(changes: Partial<View>, inPlace = false): void {
	const leaves = "topic" in changes || "at" in changes ? { host: "" } : {};
	history[inPlace ? "replaceState" : "pushState"](null, "", address({ ...leaves, ...changes }));
	dispatchEvent(new PopStateEvent("popstate"));
}

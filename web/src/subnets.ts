// The way between the subnets' maps. The list of findings is the whole site's, and stays.
import type { Finding, Model } from "./data";
import { badge, byId, h, replace } from "./dom";
import type { Fabric } from "./fabric";
import { hostsOf } from "./hosts";
import { go, type View } from "./view";

/** Stands in the address in place of a subnet's name, which cannot have an "@". */
export const HOSTS = "@hosts";

function subnetsOf({ subnet, ports }: Finding): string[] {
	return [subnet, ...ports.map((place) => place.subnet)].filter((name) => name !== undefined);
}

export function showSubnets({ subnets = [], findings, own_hosts }: Model, current: string): void {
	const choices = subnets.map(({ name }) => ({ name, label: name }));
	if (own_hosts.length) choices.push({ name: HOSTS, label: "Hosts" });
	const buttons = choices.map(({ name, label }, index) => {
		const worst = findings.find((f) => (name === HOSTS ? !f.subnet && hostsOf(f).size : subnetsOf(f).includes(name)));
		const click = () => go({ subnet: name, topic: "", at: "", host: "", from: "", to: "", lid: "", box: "" });
		const attributes = { id: `subnet-${index}`, "aria-current": name === current, click };
		return h("button", attributes, worst && badge(worst.severity), label);
	});
	byId("subnets").hidden = buttons.length < 2;
	replace(byId("subnets"), ...buttons);
}

/** The index of the map that the address names; undefined for the hosts, which keep any. */
export function mapIndex({ subnets = [] }: Model, name: string): number | undefined {
	const index = subnets.findIndex((subnet) => subnet.name === name);
	return name === HOSTS ? undefined : Math.max(index, 0);
}

/** Where what is chosen can be seen. `fabric` is the map that the address names. */
export function subnetToShow(fabric: Fabric, view: View): string {
	const { model } = fabric;
	const named = view.subnet === HOSTS && model.own_hosts.length && !view.at ? HOSTS : model.name;
	const issue = fabric.issues.find(({ key }) => key === view.topic);
	if (!fabric.hasMap) return HOSTS;
	if (!issue) return named;
	const { finding } = issue;
	if (finding.subnet) return subnetsOf(finding).includes(named) ? named : finding.subnet;
	return !issue.ports.length && [...hostsOf(finding)].some((name) => fabric.hosts.has(name)) ? HOSTS : named;
}

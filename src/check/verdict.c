#include "check/verdict.h"

#include <inttypes.h>

#include "emit/escape.h"

void fs_check_json(struct fs_json *json, const struct fs_check *c)
{
	struct fs_fabric_counts counts = fs_fabric_counts(c->f);

	fs_json_uint(json, "schema", FS_CHECK_SCHEMA);
	fs_json_string(json, "status", fs_findings_status(&c->findings));
	fs_json_object(json, "fabric");
	fs_json_string(json, "technology", fs_technology(c->f->technology)->key);
	fs_json_uint(json, "switches", counts.switches);
	fs_json_uint(json, "adapters", counts.adapters);
	fs_json_uint(json, "routers", counts.routers);
	fs_json_uint(json, "links", counts.links);
	if (c->f->subnet)
		fs_json_string(json, "subnet", c->f->subnet);
	if (c->f->subnet_prefix)
		fs_json_guid(json, "subnet_prefix", c->f->subnet_prefix);
	if (c->f->time)
		fs_json_int(json, "time", c->f->time);
	fs_json_end(json);
	if (c->has_routes) {
		fs_json_object(json, "routes");
		fs_json_uint(json, "pairs", c->routes.pairs);
		fs_json_uint(json, "routed", c->routes.routed);
		fs_json_uint(json, "broken", c->routes.broken);
		fs_json_uint(json, "unknown", c->routes.unknown);
		if (c->credit_loop || !c->routes.unknown)
			fs_json_bool(json, "credit_loop", c->credit_loop);
		else
			fs_json_null(json, "credit_loop");
		fs_json_end(json);
	} else {
		fs_json_null(json, "routes");
	}
	fs_findings_json(json, &c->findings);
}

static void name_subnet(struct fs_out *out, const struct fs_fabric *f)
{
	fs_id origin = fs_fabric_port_by_guid(f, f->origin_guid);

	fs_out_str(out, f->technology == FS_OMNI_PATH ? "Omni-Path subnet" : "InfiniBand subnet");
	if (f->subnet)
		fs_out_textf(out, " at %s", f->subnet);
	else if (origin != FS_NONE)
		fs_out_textf(out, " of %s", fs_port_node(f, &f->ports[origin])->name);
	else if (f->subnet_prefix)
		fs_out_printf(out, " 0x%016" PRIx64, f->subnet_prefix);
}

void fs_check_heading(struct fs_out *out, const struct fs_check *c, struct fs_findings_style style)
{
	struct fs_fabric_counts counts = fs_fabric_counts(c->f);
	const struct fs_routes *routes = &c->routes;

	fs_findings_verdict(out, &c->findings, style);
	fs_out_char(out, '\n');
	name_subnet(out, c->f);
	fs_out_printf(out, ": %s switch%s, %s adapter%s, ", fs_grouped(counts.switches).text,
		      counts.switches == 1 ? "" : "es", fs_grouped(counts.adapters).text,
		      fs_plural(counts.adapters));
	if (counts.routers)
		fs_out_printf(out, "%u router%s, ", counts.routers, fs_plural(counts.routers));
	fs_out_printf(out, "%s link%s\n", fs_grouped(counts.links).text, fs_plural(counts.links));
	if (c->has_routes)
		fs_out_printf(out, "Routes: %s of %s pairs routed, %s broken, %s unknown%s\n",
			      fs_grouped(routes->routed).text, fs_grouped(routes->pairs).text,
			      fs_grouped(routes->broken).text, fs_grouped(routes->unknown).text,
			      c->credit_loop	? "; a credit loop"
			      : routes->unknown ? ""
						: "; no credit loop");
}

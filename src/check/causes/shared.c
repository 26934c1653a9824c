/* Folds the symptoms of links that share a cable, a host or a switch. */
#include <math.h>

#include "check/causes/private.h"
#include "util/array.h"

/* So many links of one switch, or of one host, are that device's fault. */
enum { MIN_LINKS_OF_SWITCH = 4, MIN_LINKS_OF_HOST = 3 };
/* Many symptoms that could be folded by their kind are one device's only if it has this share. */
#define ONE_DEVICE_SHARE 0.75

/* What a bad cable shows. The first that it does show stands for the others. */
static const enum fs_kind of_a_cable[] = { FS_KIND_LINK_ERRORS, FS_KIND_LINK_FLAPPING,
					   FS_KIND_LINK_SIGNAL, FS_KIND_LINK_SLOW,
					   FS_KIND_CABLE,	FS_KIND_LINK_WORSENING };

/* A link with errors is not among these: each needs its own repair. */
static const struct shared {
	enum fs_kind kind;
	const char *words;
	const char *for_switch, *for_host;
} of_a_device[] = {
	{ FS_KIND_LINK_FLAPPING, "went down",
	  "Look at the switch before any cable: check its log, its power and its temperature.",
	  "Look at the host before any cable: check whether it restarted, and read its kernel "
	  "log." },
	{ FS_KIND_LINK_SLOW, "are slow",
	  "Look at the switch before any cable: check the settings of those ports.",
	  "Look at the host before any cable: check its adapters' settings and firmware." },
	{ FS_KIND_LINK_INACTIVE, "are not in service",
	  "Look at the switch before any cable, and read the subnet manager's log.",
	  "Look at the host before any cable, and read the subnet manager's log." },
};

/* The port that stands for the symptom's link, if it is about one link and is serious. */
static const struct fs_port *link_of(const struct fs_check *c, const struct fs_finding *finding)
{
	if (!fs_is_symptom(c, finding) || finding->silenced || finding->severity == FS_INFO ||
	    finding->place_count != 2 || !finding->places[1].far_end ||
	    finding->places[0].port_id == FS_NONE || finding->places[1].port_id == FS_NONE)
		return NULL;
	return &c->f->ports[FS_MIN(finding->places[0].port_id, finding->places[1].port_id)];
}

static void fold_by_cable(struct fs_check *c)
{
	struct fs_map by_link = { 0 };

	for (size_t k = 0; k < FS_COUNT(of_a_cable); k++) {
		for (uint32_t i = 0; i < c->findings->count; i++) {
			struct fs_finding *finding = c->findings->items[i];
			const struct fs_port *port =
				finding->kind == of_a_cable[k] ? link_of(c, finding) : NULL;

			if (!port)
				continue;
			fs_id first = fs_map_get(&by_link, fs_port_id(c->f, port));

			if (first == FS_NONE)
				c->arena->failed |=
					fs_map_put(&by_link, fs_port_id(c->f, port), i) != 0;
			else if (c->findings->items[first]->kind != finding->kind ||
				 (finding->part == FS_PART_FIBRE &&
				  c->findings->items[first]->part == FS_PART_FIBRE))
				fs_cause_absorb(c->findings->items[first], finding);
		}
	}
	fs_map_free(&by_link);
}

/* A switch, or the first adapter of a host. */
static fs_id device_of(const struct fs_check *c, const struct fs_port *port)
{
	const struct fs_hosts *hosts = &c->facts->shape.hosts;
	fs_id host = hosts->of_node[port->node];

	return host == FS_NONE ? port->node : hosts->items[host].adapters[0];
}

static bool is_enough(const struct fs_check *c, fs_id device, const uint32_t *links)
{
	return links[device] >=
	       (c->f->nodes[device].type == FS_SWITCH ? MIN_LINKS_OF_SWITCH : MIN_LINKS_OF_HOST);
}

/* The end of the link that has more such symptoms, if it has enough; else FS_NONE. */
static fs_id blamed(const struct fs_check *c, const struct fs_port *port, const uint32_t *links)
{
	fs_id near = device_of(c, port), far = device_of(c, fs_port_peer(c->f, port));
	fs_id worse = links[far] > links[near] ? far : near;

	return is_enough(c, worse, links) ? worse : FS_NONE;
}

struct suspect {
	uint32_t links;
	struct fs_finding *finding;
};

static void take_link(struct fs_check *c, const struct shared *how, fs_id device,
		      struct suspect *suspect, struct fs_finding *symptom)
{
	bool is_switch = c->f->nodes[device].type == FS_SWITCH;
	const struct fs_hosts *hosts = &c->facts->shape.hosts;

	if (!suspect->finding && (suspect->finding = fs_cause_begin(c, symptom))) {
		FS_MEASURE(suspect->finding, "count", suspect->links);
		fs_finding_summary(suspect->finding, "{count} links of %s %s",
				   hosts->of_node[device] == FS_NONE
					   ? fs_name_node(c->names, device)
					   : hosts->items[hosts->of_node[device]].name,
				   how->words);
		suspect->finding->action = is_switch ? how->for_switch : how->for_host;
	}
	if (!suspect->finding)
		return;
	fs_finding_evidence(suspect->finding, "%s", symptom->summary);
	suspect->finding->harm =
		fmax(suspect->finding->harm, symptom->harm + log10(suspect->links));
	fs_cause_take(suspect->finding, symptom);
}

static const struct fs_port *cabled_link_of(const struct fs_check *c, const struct shared *how,
					    const struct fs_finding *finding)
{
	const struct fs_port *port = finding->kind == how->kind ? link_of(c, finding) : NULL;

	return port && port->peer != FS_NONE ? port : NULL;
}

static void fold_by_device(struct fs_check *c, const struct shared *how)
{
	uint32_t count = c->findings->count, *links = NULL, all = 0, most = 0;
	bool folds_by_kind = false;

	for (uint32_t i = 0; i < count; i++) {
		const struct fs_port *port = cabled_link_of(c, how, c->findings->items[i]);

		if (!port || (!links && !(links = FS_NEW(c->arena, uint32_t, c->f->node_count))))
			continue;
		links[device_of(c, port)]++;
		links[device_of(c, fs_port_peer(c->f, port))]++;
		all++;
		folds_by_kind |= c->findings->items[i]->fault->many != NULL;
	}
	struct suspect *suspects =
		links ? FS_NEW(c->arena, struct suspect, c->f->node_count) : NULL;

	for (int folding = 0; suspects && folding < 2; folding++) {
		for (uint32_t i = 0; i < count; i++) {
			const struct fs_port *port = cabled_link_of(c, how, c->findings->items[i]);
			fs_id device = port ? blamed(c, port, links) : FS_NONE;

			if (device != FS_NONE && !folding)
				suspects[device].links++;
			else if (device != FS_NONE && suspects[device].links > 1)
				take_link(c, how, device, &suspects[device], c->findings->items[i]);
		}
		for (fs_id id = 0; !folding && id < c->f->node_count; id++)
			most = FS_MAX(most, suspects[id].links);
		if (folds_by_kind && all >= FS_MANY &&
		    (fs_share(most, all) < ONE_DEVICE_SHARE ||
		     c->facts->shape.kind == FS_SHAPE_ONE_SWITCH))
			return;
	}
}

void fs_fold_shared(struct fs_check *c)
{
	fold_by_cable(c);
	fs_fold_modules(c);
	for (size_t i = 0; i < FS_COUNT(of_a_device); i++)
		fold_by_device(c, &of_a_device[i]);
}

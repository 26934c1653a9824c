/* That no finding names a host is not enough to resume it: it must be seen to be sound. */
#include "export/resume.h"

#include "check/stale.h"
#include "query/describe.h"
#include "util/deadline.h"
#include "util/when.h"

/* What the site shows of a drained host. */
struct sighting {
	bool is_present, has_link, has_own_facts;
};

struct finder {
	struct fs_resume *resume;
	struct sighting *sightings;
	struct fs_map drained; /* by name */
};

static struct fs_resume_host *drained_host(const struct finder *d, const char *name)
{
	fs_id index = name ? fs_map_get(&d->drained, fs_hash_string(name)) : FS_NONE;

	return index == FS_NONE ? NULL : &d->resume->hosts[index];
}

static void hold(struct finder *d, const char *name, const char *lead,
		 const struct fs_finding *finding)
{
	struct fs_resume_host *host = drained_host(d, name);

	if (host && !host->held)
		host->held = fs_arena_printf(&d->resume->arena, "%s%s: %s", lead,
					     fs_kinds[finding->kind].name, finding->summary);
}

/* Whether a fault could hide behind the finding, however mild that is. */
static bool leaves_doubt(const struct fs_finding *finding)
{
	return fs_kinds[finding->kind].source == FS_FROM_ABSENCE ||
	       fs_kinds[finding->kind].keeps_hosts_drained ||
	       finding->kind == FS_KIND_INCOMPLETE_INPUT;
}

static void hold_for_findings(struct finder *d)
{
	const struct fs_resume *r = d->resume;

	for (uint32_t i = 0; i < r->findings->count; i++) {
		const struct fs_finding *finding = r->findings->items[i];
		/* A silence without an end accepts the fault. One with an end only puts it off. */
		bool is_put_off = finding->silenced && finding->silence_end_ms;
		bool drains =
			fs_drain_rule_takes(r->rule, finding) && (!r->by_alarms || is_put_off);

		if ((finding->silenced && !is_put_off) || !(drains || leaves_doubt(finding)))
			continue;
		const char *lead = !is_put_off ? "" : fs_arena_printf(&d->resume->arena, "only silenced until %s: ",
					fs_deadline_name(finding->silence_end_ms).text) ?: "";

		for (uint32_t h = 0; h < finding->host_count; h++)
			hold(d, finding->hosts[h].name, lead, finding);
		for (uint32_t p = 0; leaves_doubt(finding) && p < finding->place_count; p++)
			hold(d, finding->places[p].host, lead, finding);
	}
}

static void hold_for_alarms(struct finder *d, const struct fs_findings *alarms, const char *lead)
{
	for (uint32_t i = 0; i < alarms->count; i++) {
		const struct fs_finding *alarm = alarms->items[i];

		for (uint32_t h = 0;
		     fs_drain_rule_takes(d->resume->rule, alarm) && h < alarm->host_count; h++)
			hold(d, alarm->hosts[h].name, lead, alarm);
	}
}

static bool needs_counters(struct fs_drain_rule rule)
{
	for (enum fs_kind kind = 0; rule.kinds && kind < FS_KIND_COUNT; kind++)
		if (rule.kinds[kind] && fs_kinds[kind].source == FS_FROM_COUNTERS)
			return true;
	return !rule.kinds;
}

/* What keeps a link from being seen to be sound, or NULL. `peer` may be NULL. */
static const char *doubt_about(const struct fs_resume *r, const struct fs_port *port,
			       const struct fs_port *peer)
{
	if (port->state && port->state != FS_ACTIVE)
		return "one of its links is not Active";
	if (!fs_counters_any(port->counters) && !(peer && fs_counters_any(peer->counters)) &&
	    needs_counters(r->rule))
		return "the counters of one of its links were not read";
	return NULL;
}

static void look_in_subnet(struct finder *d, const struct fs_fabric *f, const struct fs_host *seen)
{
	struct fs_resume_host *host = drained_host(d, seen->name);
	struct fs_left_out left_out = { 0 };

	if (!host)
		return;
	struct sighting *sighting = &d->sightings[host - d->resume->hosts];

	sighting->is_present = true;
	if (!host->held && !fs_slurm_takes_host(f, seen, &left_out))
		host->held = left_out.first->why ?: "it has no name";
	for (uint32_t i = 0; i < seen->adapter_count; i++) {
		fs_for_each_port(port, f, &f->nodes[seen->adapters[i]]) {
			if (port->peer == FS_NONE)
				continue;
			sighting->has_link = true;
			if (!host->held &&
			    fs_switch_stale_by(f, fs_port_node(f, fs_port_peer(f, port))->guid))
				host->held = "the file of its switch is far older than the newest "
					     "reading";
			host->held =
				host->held ?: doubt_about(d->resume, port, fs_port_peer(f, port));
		}
	}
}

static void look_inside(struct finder *d, const struct fs_site_host *own)
{
	const struct fs_resume *r = d->resume;
	struct fs_resume_host *host = drained_host(d, own->name);

	if (!host)
		return;
	struct sighting *sighting = &d->sightings[host - r->hosts];

	sighting->is_present = sighting->has_own_facts = true;
	if (!host->held && own->stale_by)
		host->held = fs_arena_printf(&d->resume->arena,
					     "its file is %s older than the newest reading",
					     fs_rough_duration(own->stale_by).text);
	if (!host->held && !(fs_host_is_whole(own) && own->known & FS_HOST_KNOWS_ADAPTERS))
		host->held = "its own facts were not read whole";
	for (const struct fs_host_port *local = own->ports; local < own->ports + own->port_count;
	     local++) {
		const struct fs_fabric *f = &r->site->subnets[local->subnet];
		const struct fs_port *port = &f->ports[local->port], *peer = fs_port_peer(f, port);

		if (!peer && local->own.state <= FS_DOWN)
			continue;
		sighting->has_link = true;
		if (!host->held && local->own.state && local->own.state != FS_ACTIVE)
			host->held = "one of its links is not Active";
		if (!fs_counters_any(local->own.counters))
			host->held = host->held ?: doubt_about(r, port, peer);
	}
}

static void hold_the_unseen(struct finder *d)
{
	struct fs_resume *r = d->resume;

	for (fs_id subnet = 0; subnet < fs_site_real_subnets(r->site); subnet++) {
		struct fs_hosts hosts;

		r->arena.failed |= fs_hosts_build(&hosts, &r->site->subnets[subnet]) != 0;
		for (uint32_t i = 0; i < hosts.count && !r->arena.failed; i++)
			look_in_subnet(d, &r->site->subnets[subnet], &hosts.items[i]);
		fs_hosts_free(&hosts);
	}
	for (uint32_t i = 0; i < r->site->host_count; i++)
		look_inside(d, &r->site->hosts[i]);
	for (uint32_t i = 0; i < r->count; i++) {
		const struct sighting *sighting = &d->sightings[i];

		if (r->hosts[i].held)
			continue;
		if (!sighting->is_present)
			r->hosts[i].held = "it is not in the fabric";
		else if (!sighting->has_link)
			r->hosts[i].held = "it has no link";
		else if (r->site->host_count && !sighting->has_own_facts)
			r->hosts[i].held = "other hosts sent their facts, but it did not";
	}
}

int fs_resume_find(struct fs_resume *r, const struct fs_hostlist *drained)
{
	struct finder d = { .resume = r };
	const char **sound = FS_NEW(&r->arena, const char *, drained->count + 1);
	uint32_t sound_count = 0;

	r->hosts = FS_NEW(&r->arena, struct fs_resume_host, drained->count + 1);
	d.sightings = FS_NEW(&r->arena, struct sighting, drained->count + 1);
	for (uint32_t i = 0; i < drained->count && !r->arena.failed; i++) {
		if (drained_host(&d, drained->names[i]))
			continue;
		r->arena.failed =
			fs_map_put(&d.drained, fs_hash_string(drained->names[i]), r->count) != 0;
		r->hosts[r->count++].name = drained->names[i];
	}
	if (!r->arena.failed) {
		hold_for_findings(&d);
		hold_for_alarms(&d, &r->alarms->active, "");
		hold_for_alarms(&d, &r->alarms->over, "its alarm has not cleared yet: ");
		hold_the_unseen(&d);
	}
	for (uint32_t i = 0; i < r->count && !r->arena.failed; i++)
		if (!r->hosts[i].held)
			sound[sound_count++] = r->hosts[i].name;
	if (!r->arena.failed)
		r->list = fs_hostlist_compress(&r->arena, sound, sound_count);
	fs_map_free(&d.drained);
	return r->list ? 0 : -ENOMEM;
}

void fs_resume_free(struct fs_resume *resume)
{
	fs_arena_free(&resume->arena);
}

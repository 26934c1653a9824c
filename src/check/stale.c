#include "check/stale.h"

#include "util/when.h"

#define AGE_LEAD " (by a reading that is "

uint32_t fs_switch_stale_by(const struct fs_fabric *f, uint64_t guid)
{
	for (uint32_t i = 0; f->technology == FS_ETHERNET && i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_STALE && f->gaps[i].guid == guid)
			return FS_MAX(f->gaps[i].port, 1) * 3600U;
	return 0;
}

bool fs_finding_is_stale(const struct fs_finding *finding)
{
	for (uint32_t p = 0; p < finding->place_count; p++)
		if (!finding->places[p].stale_by)
			return false;
	return finding->place_count;
}

static uint32_t host_stale_by(const struct fs_check *c, const char *name)
{
	const struct fs_site_host *host =
		name ? fs_similar_host_named(c->facts->similar, name, strlen(name)) : NULL;

	return host ? host->stale_by : 0;
}

void fs_stale_mark_of_host(struct fs_check *c, uint32_t first, const struct fs_site_host *host)
{
	for (uint32_t i = first; host->stale_by && i < c->findings->count; i++)
		for (uint32_t p = 0; p < c->findings->items[i]->place_count; p++)
			c->findings->items[i]->places[p].stale_by = host->stale_by;
}

/* A subnet that was swept takes only counters from its hosts. */
static uint32_t place_stale_by(const struct fs_check *c, const struct fs_finding *finding,
			       const struct fs_place *place)
{
	if (c->facts->scope != FS_SCOPE_SUBNET || c->facts->technology->is_read_by_device)
		return place->host ? host_stale_by(c, place->host)
				   : fs_switch_stale_by(c->f, place->guid);
	const struct fs_host_port *local = fs_facts_host_port(c->facts, place->port_id);

	if (!local || fs_kinds[finding->kind].source != FS_FROM_COUNTERS ||
	    c->f->ports[place->port_id].counters != local->own.counters)
		return 0;
	return c->facts->site->hosts[local->host].stale_by;
}

/* Whether this end of a cable shows the fault, whatever the other end says. */
static bool shows_it_alone(const struct fs_check *c, const struct fs_finding *finding,
			   const struct fs_place *place)
{
	if (fs_kinds[finding->kind].source == FS_FROM_COUNTERS)
		return place->measurements;
	return place->port_id != FS_NONE && c->f->ports[place->port_id].state == FS_DOWN;
}

/* `ends` is one place, or both ends of a cable. */
static void mark_ends(const struct fs_check *c, const struct fs_finding *finding,
		      struct fs_place *ends, uint32_t count)
{
	uint32_t stale_by = 0;

	for (const struct fs_place *end = ends; end < ends + count; end++) {
		uint32_t own = place_stale_by(c, finding, end);

		if (!own && shows_it_alone(c, finding, end))
			return;
		stale_by = FS_MAX(stale_by, own);
	}
	for (struct fs_place *end = ends; end < ends + count; end++)
		end->stale_by = end->stale_by ?: stale_by;
}

static void say_age(struct fs_finding *finding)
{
	uint32_t least = UINT32_MAX;

	for (uint32_t p = 0; p < finding->place_count; p++)
		least = FS_MIN(least, finding->places[p].stale_by);
	finding->severity = FS_MIN(finding->severity, FS_WARNING);
	finding->host_count = 0;
	finding->hosts_given = true;
	if (strstr(finding->summary, AGE_LEAD))
		return;
	fs_finding_summary(finding, "%s" AGE_LEAD "%s older than the newest)", finding->summary,
			   fs_rough_duration(least).text);
	fs_finding_action(finding, "Read it again first. If the fault is still there: %s",
			  finding->action);
}

/* The hosts that a rule has listed itself, for what their files tell. */
static void spare_stale_hosts(const struct fs_check *c, struct fs_finding *finding)
{
	uint32_t kept = 0;

	for (uint32_t h = 0; h < finding->host_count; h++)
		if (!host_stale_by(c, finding->hosts[h].name))
			finding->hosts[kept++] = finding->hosts[h];
	finding->host_count = kept;
}

static bool has_stale_parts(const struct fs_check *c)
{
	for (uint32_t i = 0; i < c->facts->site->host_count; i++)
		if (c->facts->site->hosts[i].stale_by)
			return true;
	return fs_fabric_has_gap(c->f, FS_GAP_STALE, FS_TOPIC_FILES);
}

static bool is_about_staleness(const struct fs_finding *finding)
{
	return !strcmp(finding->aspect ?: "", "stale");
}

void fs_stale_mark(struct fs_check *c)
{
	if (!has_stale_parts(c))
		return;
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];
		bool is_any_stale = false;

		for (uint32_t p = 0, ends; p < finding->place_count && !is_about_staleness(finding);
		     p += ends) {
			ends = p + 1 < finding->place_count && finding->places[p + 1].far_end ? 2
											      : 1;
			mark_ends(c, finding, &finding->places[p], ends);
			is_any_stale |= finding->places[p].stale_by != 0;
		}
		if (is_any_stale || c->facts->scope != FS_SCOPE_SUBNET)
			spare_stale_hosts(c, finding);
		if (fs_finding_is_stale(finding))
			say_age(finding);
	}
}

void fs_stale_tell(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];
		const struct fs_place *first = NULL;
		uint32_t count = 0;

		for (uint32_t p = finding->place_count; p--;) {
			if (!finding->places[p].stale_by || finding->places[p].far_end)
				continue;
			first = &finding->places[p];
			count++;
		}
		if (first && fs_finding_is_stale(finding))
			say_age(finding);
		else if (first)
			fs_finding_summary(
				finding, "%s (%s%s by a reading that is %s older than the newest)",
				finding->summary, first->host ?: first->node,
				count > 1 ? fs_finding_text(finding, " and %u more", count - 1)
					  : "",
				fs_rough_duration(first->stale_by).text);
	}
}

#include "check/filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "model/find_port.h"
#include "util/scan.h"

int fs_filter_severity(struct fs_filter *filter, const char *text, struct fs_error *err)
{
	filter->is_set = true;
	for (filter->least = FS_INFO; filter->least <= FS_CRITICAL; filter->least++)
		if (!strcasecmp(text, fs_severity_name(filter->least)))
			return 0;
	return fs_fail(err, -EINVAL, "--severity takes info, warning or critical, not '%s'", text);
}

int fs_filter_kinds(struct fs_filter *filter, const char *text, struct fs_error *err)
{
	struct fs_hostlist words = { 0 };
	int status = fs_hostlist_expand(&words, text, err);

	filter->is_set = filter->by_kind = true;
	if (!status && !words.count)
		status = fs_fail(err, -EINVAL, "--kind needs a kind of finding");
	for (uint32_t i = 0; !status && i < words.count; i++) {
		const char *nearest = fs_silence_misspelt(words.names[i]);

		if (nearest)
			status = fs_fail_unknown(err, "kind of finding", words.names[i], nearest);
		for (enum fs_kind kind = 0; kind < FS_KIND_COUNT; kind++)
			filter->kinds[kind] |=
				!fnmatch(words.names[i], fs_kinds[kind].name, FNM_CASEFOLD);
	}
	fs_hostlist_free(&words);
	return status;
}

static bool is_pattern(const char *item)
{
	return strpbrk(item, "*?");
}

int fs_filter_on(struct fs_filter *filter, const char *text, struct fs_error *err)
{
	uint32_t before = filter->on.count, patterns = 0;
	int status = fs_hostlist_expand(&filter->on, text, err);

	filter->is_set = true;
	if (status)
		return fs_fail_context(err, status, "--on");
	if (filter->on.count == before)
		return fs_fail(err, -EINVAL, "--on needs a host or a switch");
	for (uint32_t i = 0; i < filter->on.count; i++)
		patterns += is_pattern(filter->on.names[i]);
	if (patterns > FS_FILTER_MAX_PATTERNS)
		return fs_fail(err, -E2BIG, "--on takes at most %d patterns",
			       FS_FILTER_MAX_PATTERNS);
	return 0;
}

void fs_filter_free(struct fs_filter *filter)
{
	fs_hostlist_free(&filter->on);
}

/* The items of --on, indexed. The maps give the first item that is spelt so. */
struct selection {
	const struct fs_hostlist *items;
	struct fs_map by_name, by_guid;
	uint32_t patterns[FS_FILTER_MAX_PATTERNS], pattern_count;
	bool *used;		      /* by item: it has named something */
	bool *is_name;		      /* by item: it names a device, so it is no NODE:PORT */
	struct fs_map chosen_nodes;   /* by node GUID */
	struct fs_map chosen_fabrics; /* by address: those that have a chosen device or port */
	struct fs_map chosen_ports;   /* by port_key(): named, or once led to a chosen device */
	struct fs_arena *arena;
};

struct lower_name {
	char text[FS_HOSTLIST_MAX_NAME + 1];
};

static struct lower_name lower(struct fs_span name)
{
	struct lower_name result;
	int length = FS_MIN(name.length, (int)FS_HOSTLIST_MAX_NAME);

	for (int i = 0; i < length; i++)
		result.text[i] = (char)tolower((unsigned char)name.text[i]);
	result.text[length] = '\0';
	return result;
}

static struct fs_span whole(const char *text)
{
	return (struct fs_span){ text, strlen(text) };
}

static void put(struct selection *s, struct fs_map *map, uint64_t key, uint32_t item)
{
	/* A repeat can never be the one that is found, so it needs no match of its own. */
	if (fs_map_get(map, key) != FS_NONE)
		s->used[item] = true;
	else
		s->arena->failed |= fs_map_put(map, key, item) != 0;
}

static void index_items(struct selection *s)
{
	for (uint32_t i = 0; i < s->items->count; i++) {
		const char *item = s->items->names[i];
		uint64_t guid;

		if (is_pattern(item))
			s->patterns[s->pattern_count++] = i;
		else if (!strncasecmp(item, "0x", 2) && fs_parse_number(item, UINT64_MAX, &guid))
			put(s, &s->by_guid, guid, i);
		else
			put(s, &s->by_name, fs_hash_string(lower(whole(item)).text), i);
	}
}

static bool use(struct selection *s, const struct fs_map *map, uint64_t key)
{
	fs_id item = fs_map_get(map, key);

	if (item != FS_NONE)
		s->used[item] = true;
	return item != FS_NONE;
}

static bool has_word(struct selection *s, struct fs_span word)
{
	if (!word.length)
		return false;
	struct lower_name name = lower(word);
	bool named = use(s, &s->by_name, fs_hash_string(name.text));

	for (uint32_t i = 0; i < s->pattern_count; i++) {
		uint32_t item = s->patterns[i];

		if (!fnmatch(s->items->names[item], name.text, FNM_CASEFOLD))
			named = s->used[item] = true;
	}
	return named;
}

/* By the whole description, or by the host or switch in it, with or without its domain. */
static bool has_name(struct selection *s, const char *name)
{
	struct fs_span host =
		fs_node_host(&(struct fs_node){ .name = name ?: "", .type = FS_ADAPTER });
	struct fs_span short_host = { host.text, fs_host_short_length(host) };
	bool named = has_word(s, whole(name ?: ""));
	struct fs_printed_name printed = fs_printed_name(name ?: "");

	named |= has_word(s, host);
	/* A director's board, as findings print it. */
	if (printed.chip.length)
		named |= has_word(s, whole(fs_printed_text(s->arena, name) ?: ""));
	else if (*printed.chip.text)
		named |= has_word(s, whole(fs_arena_printf(s->arena, "%.*s%s", host.length,
							   host.text, printed.chip.text)
						   ?: ""));
	if (short_host.length != host.length)
		named |= has_word(s, short_host);
	return named;
}

static void choose_fabric(struct selection *s, const struct fs_fabric *f)
{
	s->arena->failed |= fs_map_put(&s->chosen_fabrics, (uintptr_t)f, 0) != 0;
}

static void choose_nodes(struct selection *s, const struct fs_fabric *f)
{
	for (fs_id id = 0; f && id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];
		bool named = has_name(s, node->name);

		named |= use(s, &s->by_guid, node->guid);
		fs_for_each_port(port, f, node)
			named |= port->guid && use(s, &s->by_guid, port->guid);
		if (!named)
			continue;
		s->arena->failed |= fs_map_put(&s->chosen_nodes, node->guid, 0) != 0;
		choose_fabric(s, f);
	}
}

/* By the name that it gives itself, which the fabric need not know. */
static void choose_host(struct selection *s, const struct fs_site *site,
			const struct fs_site_host *host)
{
	if (!has_word(s, whole(host->name)))
		return;
	for (uint32_t i = 0; i < host->port_count; i++) {
		const struct fs_fabric *f = &site->subnets[host->ports[i].subnet];
		const struct fs_node *node = fs_port_node(f, &f->ports[host->ports[i].port]);

		choose_fabric(s, f);
		s->arena->failed |= fs_map_put(&s->chosen_nodes, node->guid, 0) != 0;
	}
}

static uint64_t port_key(uint64_t guid, unsigned num)
{
	return fs_mix(guid) + num;
}

static void choose_port(struct selection *s, const struct fs_fabric *f, const struct fs_port *port)
{
	if (!port)
		return;
	s->arena->failed |= fs_map_put(&s->chosen_ports,
				       port_key(fs_port_node(f, port)->guid, port->num), 0) != 0;
	choose_fabric(s, f);
}

/*
 * The items that are NODE:PORT, but those that are `done`. One that names a node, but no port of
 * it, gets that as its `reason`, which counts unless another subnet has the port.
 */
static void choose_ports(struct selection *s, const struct fs_fabric *f, const bool *done,
			 const char **reasons)
{
	struct fs_port_finder finder = { 0 };
	struct fs_error why;

	for (uint32_t i = 0; f && i < s->items->count; i++) {
		const char *item = s->items->names[i];
		fs_id id;

		if (done[i] || is_pattern(item) || !strchr(item, ':'))
			continue;
		int status = fs_port_finder_find(&finder, f, item, &id, &why);

		s->arena->failed |= status == -ENOMEM;
		if (status && status != -ENOENT && !reasons[i])
			reasons[i] = fs_arena_strdup(s->arena, why.text);
		if (status)
			continue;
		s->used[i] = true;
		choose_port(s, f, &f->ports[id]);
		choose_port(s, f, fs_port_peer(f, &f->ports[id]));
		struct fs_cable_planes cable = fs_planes_of_cable(f, &f->ports[id]);

		for (unsigned p = 0; p < cable.count; p++)
			choose_port(s, f, &f->ports[cable.ports[p]]);
	}
	fs_port_finder_free(&finder);
}

static bool is_chosen(const struct selection *s, uint64_t guid)
{
	return fs_map_get(&s->chosen_nodes, guid) != FS_NONE;
}

static bool names_end(struct selection *s, const struct fs_expected *e,
		      const struct fs_lost_end *end)
{
	bool named = end->absent != FS_NONE && has_name(s, e->absent[end->absent].name);

	if (end->node == FS_NONE && end->name)
		named |= has_name(s, end->name);
	if (end->node == FS_NONE && end->guid)
		named |= use(s, &s->by_guid, end->guid);
	return named || (end->guid && is_chosen(s, end->guid));
}

/* A device that is absent or hung shows only at the ports that led to it. */
static void choose_lost_links(struct selection *s, const struct fs_expected *e)
{
	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
		for (int side = 0; side < 2; side++) {
			fs_id far = link->ends[!side].port;

			if (names_end(s, e, &link->ends[side]) && far != FS_NONE)
				choose_port(s, e->f, &e->f->ports[far]);
		}
	}
}

/* At a chosen device, or at the other end of one of its cables. */
static bool is_on_place(struct selection *s, const struct fs_fabric *f,
			const struct fs_place *place)
{
	fs_id port = fs_port_at(f, place->guid, place->port);
	const struct fs_port *far = port == FS_NONE ? NULL : fs_port_peer(f, &f->ports[port]);

	if (fs_fabric_node(f, place->guid) == FS_NONE && has_name(s, place->node))
		return true;
	if (fs_map_get(&s->chosen_ports, port_key(place->guid, place->port)) != FS_NONE)
		return true;
	return is_chosen(s, place->guid) || (far && is_chosen(s, fs_port_node(f, far)->guid));
}

/* A cable that has lost a plane concerns the chips of its other planes too. */
static bool is_on_other_plane(const struct selection *s, const struct fs_fabric *f,
			      const struct fs_place *place)
{
	if (!f->planes || place->port_id == FS_NONE)
		return false;
	struct fs_cable_planes cable = fs_planes_of_cable(f, &f->ports[place->port_id]);

	for (unsigned i = 0; i < cable.count; i++)
		if (is_chosen(s, fs_port_node(f, &f->ports[cable.ports[i]])->guid))
			return true;
	return false;
}

/* It looks at every name, since an absent device may be known only to a finding. */
static bool is_on(struct selection *s, const struct fs_facts *facts,
		  const struct fs_finding *finding)
{
	const struct fs_fabric *f = facts->f;
	bool is_other_subnet =
		finding->subnet_name && finding->list->has_several_subnets &&
		fs_map_get(&s->chosen_fabrics, (uintptr_t)f) == FS_NONE &&
		fs_map_get(&s->chosen_fabrics, (uintptr_t)facts->remembered) == FS_NONE;
	/* A fault that has no place and no hosts is of the whole subnet. */
	bool found = !finding->place_count && !finding->host_count && !is_other_subnet;

	for (uint32_t i = 0; i < finding->place_count; i++)
		found |= is_on_place(s, f, &finding->places[i]) ||
			 (finding->kind == FS_KIND_PLANE_LOST &&
			  is_on_other_plane(s, f, &finding->places[i]));
	for (uint32_t i = 0; i < finding->host_count; i++) {
		const struct fs_affected_host *host = &finding->hosts[i];

		found |= has_word(s, whole(host->name));
		found |= host->node != FS_NONE && is_chosen(s, f->nodes[host->node].guid);
	}
	return found;
}

static void hide(const struct fs_filter *filter, struct selection *s,
		 const struct fs_verdict *verdict, struct fs_triaged *marks)
{
	for (uint32_t i = 0; i < verdict->findings.count; i++) {
		const struct fs_finding *finding = verdict->findings.items[i];
		const struct fs_facts *facts = &verdict->subnets[finding->subnet].facts;

		marks[i].hidden = (filter->on.count && !is_on(s, facts, finding)) ||
				  finding->severity < filter->least ||
				  (filter->by_kind && !filter->kinds[finding->kind]);
	}
}

/* The plan may have a name of its own for a device that it gives by GUID. */
static void choose_planned(struct selection *s, const struct fs_facts *facts)
{
	for (uint32_t row = 0; facts->plan && facts->compared.links && row < facts->plan->row_count;
	     row++) {
		for (int side = 0; side < 2; side++) {
			fs_id node = facts->compared.links[row].ends[side].node;

			if (!has_name(s, facts->plan->rows[row].ends[side].name))
				continue;
			choose_fabric(s, facts->f);
			if (node != FS_NONE)
				s->arena->failed |= fs_map_put(&s->chosen_nodes,
							       facts->f->nodes[node].guid, 0) != 0;
		}
	}
}

static void select_devices(struct selection *s, const struct fs_verdict *now,
			   const struct fs_verdict *earlier, const char **reasons)
{
	const struct fs_site *site = now->subnets->facts.site;
	uint32_t earlier_count = earlier ? earlier->subnet_count : 0;

	index_items(s);
	for (uint32_t i = 0; site && i < site->host_count; i++)
		choose_host(s, site, &site->hosts[i]);
	for (uint32_t i = 0; i < now->subnet_count; i++) {
		choose_nodes(s, now->subnets[i].facts.f);
		choose_nodes(s, now->subnets[i].facts.remembered);
		choose_planned(s, &now->subnets[i].facts);
	}
	for (uint32_t i = 0; i < earlier_count; i++)
		choose_nodes(s, earlier->subnets[i].facts.f);
	for (uint32_t i = 0; i < now->subnet_count; i++)
		choose_lost_links(s, &now->subnets[i].facts.expected);
	for (uint32_t i = 0; i < earlier_count; i++)
		choose_lost_links(s, &earlier->subnets[i].facts.expected);
	memcpy(s->is_name, s->used, s->items->count);
	for (uint32_t i = 0; i < now->subnet_count; i++)
		choose_ports(s, now->subnets[i].facts.f, s->is_name, reasons);
	for (uint32_t i = 0; i < now->subnet_count; i++)
		choose_ports(s, now->subnets[i].facts.remembered, s->used, reasons);
	for (uint32_t i = 0; i < earlier_count; i++)
		choose_ports(s, earlier->subnets[i].facts.f, s->used, reasons);
}

int fs_filter_apply(const struct fs_filter *filter, struct fs_triage *triage,
		    const struct fs_verdict *now, const struct fs_verdict *earlier,
		    struct fs_error *err)
{
	if (!filter->is_set)
		return 0;
	struct selection s = { .items = &filter->on,
			       .used = FS_NEW(&triage->arena, bool, filter->on.count + 1),
			       .is_name = FS_NEW(&triage->arena, bool, filter->on.count + 1),
			       .arena = &triage->arena };
	const char **reasons = FS_NEW(&triage->arena, const char *, filter->on.count + 1);

	if (!triage->now)
		triage->now = FS_NEW(&triage->arena, struct fs_triaged, now->findings.count + 1);
	if (triage->arena.failed)
		return fs_fail_memory(err);
	triage->filtered = true;
	if (filter->on.count)
		select_devices(&s, now, earlier, reasons);
	hide(filter, &s, now, triage->now);
	if (earlier)
		hide(filter, &s, earlier, triage->before);
	fs_map_free(&s.by_name);
	fs_map_free(&s.by_guid);
	fs_map_free(&s.chosen_nodes);
	fs_map_free(&s.chosen_ports);
	fs_map_free(&s.chosen_fabrics);
	if (triage->arena.failed)
		return fs_fail_memory(err);
	for (uint32_t i = 0; i < filter->on.count; i++) {
		if (!s.used[i] && reasons[i])
			return fs_fail(err, -EINVAL, "--on: %s", reasons[i]);
		if (!s.used[i])
			return fs_fail(err, -ENOENT, "--on: no host or switch is known as '%s'",
				       filter->on.names[i]);
	}
	return 0;
}

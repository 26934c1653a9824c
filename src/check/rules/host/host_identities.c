/* Hosts that sent no file or have only a stale one, and ports of two hosts that have one GUID. */
#include <stdlib.h>

#include "check/host_findings.h"
#include "model/name_index.h"
#include "util/array.h"
#include "util/hostlist.h"
#include "util/when.h"

static const struct fs_fault unread = {
	.kind = FS_KIND_HOST_UNREAD,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 3,
	.action = "See whether it answers, and read it again. Nothing inside it was checked.",
	.many = "hosts are in the fabric, but sent no file",
	.folds_from = 2,
};
static const struct fs_fault stale = {
	.kind = FS_KIND_HOST_UNREAD,
	.aspect = "stale",
	.severity = FS_WARNING,
	.badness = 10,
	.action = "See whether it answers, and read it again; if it is gone for good, remove its "
		  "file. "
		  "Its present state was not checked.",
	.many = "hosts have only a file that is far older than the newest reading",
	.folds_from = 2,
};
static const struct fs_fault same_guid = {
	.kind = FS_KIND_DUPLICATE_GUID,
	.severity = FS_WARNING,
	.badness = 7,
	.action = "If the adapter was moved, or the files are of one machine, leave out the older. "
		  "Otherwise give each port its own GUID.",
	.many = "ports have the GUID of another",
	.folds_from = 2,
};

/* A host that a subnet names. */
struct named {
	const char *name;
	uint64_t family;
	bool is_read, is_expected;
	bool is_told; /* a finding of the input names it */
};

struct roll {
	struct fs_check *c;
	struct named *hosts;
	uint32_t count, nameless;
	struct fs_map by_name;
};

static void note_adapter(struct roll *roll, const struct fs_node *node, bool is_joined)
{
	struct fs_check *c = roll->c;
	struct fs_span name = fs_adapter_host(node);

	if (!name.length || fs_host_name_fault(name)) {
		roll->nameless += !is_joined;
		return;
	}
	uint64_t key = fs_name_key(name.text, name.length);
	fs_id id = fs_map_get(&roll->by_name, key);

	if (id == FS_NONE) {
		id = roll->count;
		if (!FS_APPEND(roll->hosts, roll->count) || fs_map_put(&roll->by_name, key, id)) {
			c->arena->failed = true;
			return;
		}
		roll->hosts[id] = (struct named){
			fs_arena_strndup(c->arena, name.text, name.length), fs_name_family(name),
			fs_similar_host_named(c->facts->similar, name.text, name.length)
		};
	}
	roll->hosts[id].is_read |= is_joined;
}

static void note_subnet(struct roll *roll, fs_id subnet)
{
	struct fs_check *c = roll->c;
	const struct fs_fabric *f = &c->facts->site->subnets[subnet];
	bool *is_joined = FS_NEW(c->arena, bool, f->node_count + 1);

	if (!is_joined)
		return;
	fs_for_each_host(host, c)
		fs_for_each_host_port(local, host)
			if (local->subnet == subnet)
				is_joined[f->ports[local->port].node] = true;
	for (fs_id id = 0; id < f->node_count; id++)
		if (fs_node_is_host(&f->nodes[id]))
			note_adapter(roll, &f->nodes[id], is_joined[id]);
}

/* Marks the hosts that the text names, alone or in a host list. Returns how many are new. */
static uint32_t mark_told(struct roll *roll, const char *text)
{
	uint32_t count = 0;

	for (size_t length; *text; text += length + !!text[length]) {
		struct fs_hostlist list = { 0 };
		struct fs_error err;

		length = strcspn(text, " :/.()");
		int status = fs_hostlist_expand(
			&list, fs_arena_strndup(roll->c->arena, text, length) ?: "", &err);

		roll->c->arena->failed |= status == -ENOMEM;
		for (uint32_t i = 0; !status && i < list.count; i++) {
			fs_id id = fs_map_get(&roll->by_name,
					      fs_name_key(list.names[i], strlen(list.names[i])));

			if (id == FS_NONE || roll->hosts[id].is_read || roll->hosts[id].is_told)
				continue;
			roll->hosts[id].is_told = true;
			count++;
		}
		fs_hostlist_free(&list);
	}
	return count;
}

/*
 * Each output that was cut, empty or an error has a finding already. Returns how many of them are
 * not known to be of a host in the fabric, as those of srun's numbered tasks are not.
 */
static uint32_t match_lost_outputs(struct roll *roll)
{
	const struct fs_site *site = roll->c->facts->site;
	uint32_t count = 0;

	for (const struct fs_fabric *f = site->subnets; f < site->subnets + site->subnet_count; f++)
		for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++) {
			if (gap->kind != FS_GAP_UNREAD || gap->guid ||
			    (gap->topic != FS_TOPIC_HOSTS && gap->topic != FS_TOPIC_FILES))
				continue;
			uint32_t lost = FS_MAX(gap->port, 1), told = mark_told(roll, gap->text);

			count += lost - FS_MIN(lost, told);
		}
	return count;
}

static int compare_named(const void *left, const void *right)
{
	const struct named *a = left, *b = right;

	return FS_COMPARE(a->family, b->family) ?: strverscmp(a->name, b->name);
}

/* Files were asked of a family if most of it sent one. Storage servers often are not asked. */
static uint32_t mark_expected(struct roll *roll)
{
	uint32_t count = 0;

	FS_SORT(roll->hosts, roll->count, compare_named);
	for (uint32_t first = 0, end = 0; first < roll->count; first = end) {
		uint32_t read = 0;

		for (; end < roll->count && roll->hosts[end].family == roll->hosts[first].family;
		     end++)
			read += roll->hosts[end].is_read;
		for (uint32_t i = first; i < end && 2 * read > end - first; i++) {
			roll->hosts[i].is_expected = true;
			count += !roll->hosts[i].is_read && !roll->hosts[i].is_told;
		}
	}
	return count;
}

static void judge_families(struct roll *roll)
{
	struct fs_check *c = roll->c;
	const char **others = FS_NEW(c->arena, const char *, roll->count + 1);
	uint32_t other_count = 0;

	if (c->arena->failed)
		return;
	uint32_t unmatched = match_lost_outputs(roll);
	bool is_news = mark_expected(roll) > unmatched;

	for (const struct named *host = roll->hosts; host < roll->hosts + roll->count; host++) {
		if (!host->is_read && !host->is_told && host->is_expected && is_news)
			fs_finding_summary(
				fs_check_find_at_host(c, &unread,
						      &(struct fs_site_host){ .name = host->name }),
				"%s is in the fabric, but sent no file", host->name);
		else if (!host->is_read)
			others[other_count++] = host->name;
	}
	if (other_count)
		fs_findings_not_checked(c->findings, FS_TOPIC_HOSTS,
					"%s: in the fabric, but no file tells of the inside",
					fs_name_hosts(c, others, other_count));
}

static void find_unread_hosts(struct fs_check *c)
{
	const struct fs_site *site = c->facts->site;
	struct roll roll = { .c = c };

	for (fs_id subnet = 0; subnet < fs_site_real_subnets(site); subnet++)
		note_subnet(&roll, subnet);
	judge_families(&roll);
	if (roll.nameless)
		fs_findings_not_checked(c->findings, FS_TOPIC_HOSTS,
					"%s adapter%s without a name: in no host's file",
					fs_grouped(roll.nameless).text, fs_plural(roll.nameless));
	fs_map_free(&roll.by_name);
	free(roll.hosts);
}

static void report_same_guid(struct fs_check *c, const struct fs_host_part *first,
			     const struct fs_host_part *second)
{
	struct fs_finding *finding = fs_check_find_at_part(c, &same_guid, second);

	FS_MEASURE(finding, "port_guid", second->local->own.guid);
	fs_finding_summary(finding, "%s has the port GUID {port_guid:x}, and so has %s",
			   fs_name_part(c, second), fs_name_part(c, first));
	fs_check_at_part(c, finding, first);
	if (first->host->time && second->host->time && first->host != second->host)
		fs_finding_evidence(
			finding, "they were read at %s and %s",
			fs_time_local(FS_MIN(second->host->time, INT32_MAX * 2LL) * 1000).text,
			fs_time_local(FS_MIN(first->host->time, INT32_MAX * 2LL) * 1000).text);
}

/* Ethernet goes by addresses, and an idle virtual function has whatever GUID it was left with. */
static bool needs_own_guid(const struct fs_site_host *host, const struct fs_host_port *local)
{
	return local->own.guid && local->own.state > FS_DOWN && !host->is_name_guessed &&
	       fs_technology(local->technology)->has_manager;
}

static void find_same_guids(struct fs_check *c)
{
	const struct fs_site *site = c->facts->site;
	struct fs_map host_by_guid = { 0 };

	fs_for_each_host(host, c) {
		fs_for_each_host_port(local, host) {
			if (!needs_own_guid(host, local))
				continue;
			fs_id id = fs_map_get(&host_by_guid, local->own.guid);

			if (id == FS_NONE) {
				c->arena->failed |= fs_map_put(&host_by_guid, local->own.guid,
							       host - site->hosts) != 0;
				continue;
			}
			const struct fs_site_host *other = &site->hosts[id];
			const struct fs_host_port *twin = other->ports;

			while (twin->own.guid != local->own.guid)
				twin++;
			struct fs_host_part first = fs_part_of_port(other, twin);
			struct fs_host_part second = fs_part_of_port(host, local);

			if (strcmp(other->name, host->name) != 0)
				report_same_guid(c, &first, &second);
		}
	}
	fs_map_free(&host_by_guid);
}

static void report_stale(struct fs_check *c, const struct fs_site_host *host)
{
	struct fs_finding *finding = fs_check_find_at_host(c, &stale, host);

	FS_MEASURE(finding, "host_time", host->time);
	fs_finding_summary(finding, "the file of %s is %s older than the newest reading",
			   host->name, fs_rough_duration(host->stale_by).text);
	fs_finding_evidence(finding, "it was read at %s", fs_time_local(host->time * 1000).text);
}

static void run(struct fs_check *c)
{
	if (!c->facts->site->host_count)
		return;
	find_unread_hosts(c);
	find_same_guids(c);
	fs_for_each_host(host, c)
		if (host->stale_by)
			report_stale(c, host);
}

const struct fs_rule fs_rule_host_identities = { .run = run, .scopes = FS_SCOPE_SITE };

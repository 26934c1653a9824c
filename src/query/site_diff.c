#include "query/site_diff.h"

#include <stdlib.h>

#include "model/host_name.h"
#include "model/name_index.h"
#include "model/subnets.h"
#include "query/describe.h"
#include "query/host_facts.h"
#include "shape/naming.h"
#include "util/array.h"
#include "util/hostlist.h"

struct differ {
	struct fs_site_diff *diff;
	const struct fs_site *old, *new;
	fs_id *old_subnet;	  /* by subnet of `new`, or FS_NONE */
	bool *is_paired;	  /* by subnet of `old` */
	struct fs_map by_content; /* the changes */
};

FS_PRINTF(3, 4)
static void leave_out(struct fs_site_diff *diff, const char *check, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *reason = fs_arena_vprintf(&diff->arena, format, args);

	va_end(args);
	if (reason && FS_APPEND(diff->left_out, diff->left_out_count))
		diff->left_out[diff->left_out_count - 1] =
			(struct fs_not_compared){ check, reason };
	else
		diff->arena.failed = true;
}

static bool shares_most_nodes(const struct fs_fabric *a, const struct fs_fabric *b)
{
	uint32_t shared = 0;

	for (fs_id id = 0; id < a->node_count; id++)
		shared += fs_fabric_node(b, a->nodes[id].guid) != FS_NONE;
	return a->technology == b->technology && shared > FS_MIN(a->node_count, b->node_count) / 2;
}

/* A name may come from a file's, or be a mere number among namesakes. So hardware decides first. */
static void pair_subnets(struct differ *d)
{
	bool (*const tests[])(const struct fs_fabric *,
			      const struct fs_fabric *) = { fs_is_same_subnet, shares_most_nodes };
	uint32_t old_count = fs_site_real_subnets(d->old), new_count = fs_site_real_subnets(d->new);

	memset(d->old_subnet, 0xff, new_count * sizeof(fs_id));
	for (size_t test = 0; test < FS_COUNT(tests); test++)
		for (fs_id new = 0; new < new_count; new ++)
			for (fs_id old = 0; old < old_count && d->old_subnet[new] == FS_NONE; old++)
				if (!d->is_paired[old] &&
				    tests[test](&d->old->subnets[old], &d->new->subnets[new])) {
					d->old_subnet[new] = old;
					d->is_paired[old] = true;
				}
	/* Who gives one of each wants them compared. */
	if (old_count == 1 && new_count == 1) {
		d->old_subnet[0] = 0;
		d->is_paired[0] = true;
	}
}

static const char *name_of(const struct fs_fabric *f)
{
	return f->name ?: fs_technology(f->technology)->name;
}

static bool is_read_switch(const struct fs_fabric *f, fs_id id)
{
	return id != FS_NONE && f->nodes[id].type == FS_SWITCH &&
	       !(f->nodes[id].flags & FS_NODE_STUB);
}

static bool has_read_switch(const struct fs_fabric *f)
{
	return fs_count_unread_switches(f) < fs_fabric_counts(f).switches;
}

static bool is_listed(const struct fs_diff *own, bool is_old, const struct fs_node *node)
{
	/* The changes are sorted by kind, so this seldom looks far. */
	for (const struct fs_change *c = own->changes;
	     c < own->changes + own->count && c->kind <= FS_NODE_ADDED; c++)
		if (c->kind == (is_old ? FS_NODE_GONE : FS_NODE_ADDED) &&
		    (is_old ? c->before : c->after) == node->first_port)
			return true;
	return false;
}

/* Names the switches and links of which only one side's files tell. Returns if there are any. */
static bool leave_out_untold(struct fs_site_diff *diff, const struct fs_diff *own, bool is_old)
{
	const struct fs_fabric *f = is_old ? own->before : own->after;
	const struct fs_fabric *other = is_old ? own->after : own->before;
	const struct fs_untold_links *links = is_old ? &own->only_before : &own->only_after;
	const char **switches = FS_NEW(&diff->arena, const char *, f->node_count + 1);
	const char *side = is_old ? "old" : "new";
	struct fs_naming names = { f };
	uint32_t count = 0;

	for (fs_id id = 0; switches && id < f->node_count; id++)
		if (is_read_switch(f, id) &&
		    !is_read_switch(other, fs_fabric_node(other, f->nodes[id].guid)) &&
		    !is_listed(own, is_old, &f->nodes[id]))
			switches[count++] = f->nodes[id].name;
	if (count)
		leave_out(diff, "switches", "%s: only the %s input has their own facts",
			  fs_hostlist_compress(&diff->arena, switches, count) ?: "", side);
	if (links->count)
		leave_out(diff, "links", "only the %s input tells of %s link%s %s", side,
			  fs_grouped(links->count).text, links->count == 1 ? ":" : "s, such as",
			  fs_name_link(&names, &f->ports[links->example]));
	diff->arena.failed |= fs_naming_free(&names) != 0;
	return count || links->count;
}

static void compare_extents(struct fs_site_diff *diff, const struct fs_diff *own)
{
	if (!fs_technology(own->after->technology)->is_read_by_device)
		return;
	/* Who gives no switch's file at all does not ask about the switches. */
	bool is_on_purpose = has_read_switch(own->before) && !has_read_switch(own->after);

	diff->is_incomplete |= leave_out_untold(diff, own, true) && !is_on_purpose;
	leave_out_untold(diff, own, false);
}

static int compare_subnets(struct differ *d, bool traffic, struct fs_error *err)
{
	struct fs_site_diff *diff = d->diff;
	int status = 0;

	for (fs_id old = 0; old < fs_site_real_subnets(d->old); old++) {
		if (d->is_paired[old])
			continue;
		leave_out(diff, "subnet", "%s is only in the old input",
			  name_of(&d->old->subnets[old]));
		diff->is_incomplete = true;
	}
	for (fs_id new = 0; new < fs_site_real_subnets(d->new) && !status; new ++) {
		const struct fs_fabric *after = &d->new->subnets[new];

		if (d->old_subnet[new] == FS_NONE) {
			leave_out(diff, "subnet", "%s is only in the new input", name_of(after));
			continue;
		}
		const struct fs_fabric *before = &d->old->subnets[d->old_subnet[new]];

		if (!diff->is_one_subnet && !(before->content & after->content & FS_HAS_TOPOLOGY)) {
			leave_out(diff, "subnet", "the two do not both hold the topology of %s",
				  name_of(after));
			diff->is_incomplete = true;
			continue;
		}
		struct fs_diff *own = FS_APPEND(diff->subnets, diff->subnet_count);

		if (!own)
			return fs_fail_memory(err);
		status = fs_diff_find(own, before, after, traffic, err);
		if (!status)
			compare_extents(diff, own);
		diff->cabling_changed |= own->cabling_changed;
		diff->is_incomplete |= own->limits & FS_DIFF_INCOMPLETE;
	}
	return status;
}

static const char *kind_of(const struct fs_fact *fact, const char *was, const char *is)
{
	static const char *const kinds[] = {
		[FS_FACT_GUID] = "adapter-replaced",	 [FS_FACT_PCIE] = "pcie-changed",
		[FS_FACT_FIRMWARE] = "firmware-changed", [FS_FACT_DRIVER] = "driver-changed",
		[FS_FACT_KERNEL] = "kernel-changed",	 [FS_FACT_MTU] = "mtu-changed",
		[FS_FACT_SETTING] = "setting-changed",
	};

	switch (fact->class) {
	case FS_FACT_ADAPTER:
		return is ? "adapter-added" : "adapter-gone";
	case FS_FACT_STATE:
		return is && !strcmp(is, fs_port_state_name(FS_ACTIVE)) ? "link-active"
									: "link-inactive";
	case FS_FACT_RATE:
		return strtod(is ?: "", NULL) < strtod(was ?: "", NULL) ? "link-slowed"
									: "link-faster";
	default:
		return kinds[fact->class];
	}
}

static uint64_t key_of(const struct fs_fact *fact)
{
	return fs_mix(fs_hash_string(fact->part)) + fs_hash_string(fact->key);
}

static const char *kept(struct differ *d, const char *text)
{
	return text ? fs_arena_strdup(&d->diff->arena, text) ?: "" : NULL;
}

static void note(struct differ *d, const char *host, const struct fs_fact *fact, const char *was,
		 const char *is)
{
	struct fs_site_diff *diff = d->diff;
	uint64_t key =
		fs_mix(fs_mix(key_of(fact)) + fs_hash_string(was ?: "")) + fs_hash_string(is ?: "");
	fs_id id = fs_map_get(&d->by_content, key);

	if (id == FS_NONE) {
		id = diff->change_count;
		if (!FS_APPEND(diff->changes, diff->change_count)) {
			diff->arena.failed = true;
			return;
		}
		diff->arena.failed |= fs_map_put(&d->by_content, key, id) != 0;
		diff->changes[id] = (struct fs_host_change){
			.kind = kind_of(fact, was, is),
			.of_hardware = fact->class <= FS_FACT_RATE,
			.part = kept(d, fact->part),
			.key = kept(d, fact->key),
			.was = kept(d, was),
			.is = kept(d, is),
			.rank = fact->class,
		};
	}
	struct fs_host_change *change = &diff->changes[id];

	diff->cabling_changed |= change->of_hardware;
	if (FS_APPEND(change->hosts, change->host_count))
		change->hosts[change->host_count - 1] = host;
	else
		diff->arena.failed = true;
}

static bool has_part(const struct fs_fact_list *list, const char *part)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i].part, part))
			return true;
	return false;
}

/* Whether it is a fact that `host` lacks it. Of an adapter that is gone, that says all. */
static bool is_lacking(const struct fs_fact *fact, const struct fs_site_host *host,
		       const struct fs_fact_list *its)
{
	return host->known & fact->list && !host->ports_chosen &&
	       (fact->list != FS_HOST_KNOWS_FUNCTIONS || has_part(its, fact->part));
}

static void compare_host(struct differ *d, const struct fs_site_host *old,
			 const struct fs_site_host *new)
{
	struct fs_fact_list was = { 0 }, is = { 0 };
	struct fs_map unmatched = { 0 };
	bool *failed = &d->diff->arena.failed;

	fs_list_host_facts(&was, d->old, old);
	fs_list_host_facts(&is, d->new, new);
	for (uint32_t i = 0; i < was.count; i++)
		*failed |= fs_map_put(&unmatched, key_of(&was.items[i]), i) != 0;
	for (const struct fs_fact *fact = is.items; fact < is.items + is.count; fact++) {
		fs_id id = fs_map_get(&unmatched, key_of(fact));
		const struct fs_fact *then = id == FS_NONE ? NULL : &was.items[id];

		fs_map_remove(&unmatched, key_of(fact));
		if (!then && is_lacking(fact, old, &was))
			note(d, new->name, fact, NULL, fact->value);
		else if (then && fact->class != FS_FACT_SHOWN &&
			 !(fact->is_in_subnet && then->is_in_subnet) &&
			 strcmp(then->value, fact->value) != 0)
			note(d, new->name, fact, then->value, fact->value);
	}
	for (const struct fs_fact *fact = was.items; fact < was.items + was.count; fact++)
		if (fs_map_get(&unmatched, key_of(fact)) != FS_NONE && is_lacking(fact, new, &is))
			note(d, new->name, fact, fact->value, NULL);
	*failed |= was.arena.failed || is.arena.failed;
	fs_map_free(&unmatched);
	fs_fact_list_free(&was);
	fs_fact_list_free(&is);
}

/* The number of a task may be another host's in each run. */
static uint64_t host_key(const struct fs_site_host *host)
{
	uint64_t guid = host->port_count ? host->adapters->guid ?: host->ports->own.guid : 0;

	return fs_host_is_nameless(host) && guid ? guid
						 : fs_name_key(host->name, strlen(host->name));
}

struct host_names {
	const char **items;
	uint32_t count;
};

static void name_hosts(struct differ *d, const struct host_names *hosts, const char *why)
{
	if (hosts->count)
		leave_out(d->diff, "hosts", "%s: %s",
			  fs_hostlist_compress(&d->diff->arena, hosts->items, hosts->count) ?: "",
			  why);
}

static void compare_hosts(struct differ *d)
{
	struct fs_site_diff *diff = d->diff;
	uint32_t most = FS_MAX(d->old->host_count, d->new->host_count) + 1;
	struct host_names gone = { FS_NEW(&diff->arena, const char *, most) };
	struct host_names added = { FS_NEW(&diff->arena, const char *, most) };
	struct host_names unlike = { FS_NEW(&diff->arena, const char *, most) };
	struct fs_map by_name = { 0 };

	for (uint32_t i = 0; i < d->old->host_count; i++)
		diff->arena.failed |= fs_map_put(&by_name, host_key(&d->old->hosts[i]), i) != 0;
	for (uint32_t i = 0; i < d->new->host_count && !diff->arena.failed; i++) {
		const struct fs_site_host *new = &d->new->hosts[i];
		fs_id old = fs_map_get(&by_name, host_key(new));

		if (old == FS_NONE) {
			added.items[added.count++] = new->name;
			continue;
		}
		fs_map_remove(&by_name, host_key(new));
		compare_host(d, &d->old->hosts[old], new);
		diff->host_count++;
		if (!(d->old->hosts[old].known & new->known &FS_HOST_KNOWS_FUNCTIONS))
			unlike.items[unlike.count++] = new->name;
	}
	for (uint32_t i = 0; i < d->old->host_count && !diff->arena.failed; i++)
		if (fs_map_get(&by_name, host_key(&d->old->hosts[i])) != FS_NONE)
			gone.items[gone.count++] = d->old->hosts[i].name;
	name_hosts(d, &gone, "only the old input has their own facts");
	name_hosts(d, &added, "only the new input has their own facts");
	name_hosts(d, &unlike, "the two do not both hold their PCIe links, software and settings");
	diff->is_incomplete |= gone.count && d->new->host_count;
	fs_map_free(&by_name);
}

static int compare_changes(const void *left, const void *right)
{
	const struct fs_host_change *a = left, *b = right;

	return FS_COMPARE(a->rank, b->rank) ?: strcmp(a->kind, b->kind)
	       ?: strverscmp(a->hosts[0], b->hosts[0]) ?: strverscmp(a->part, b->part)
	       ?: strcmp(a->key, b->key);
}

/* The views hold what is of no subnet. */
static bool has_unread_files(const struct fs_site *site)
{
	for (fs_id id = fs_site_real_subnets(site); id < site->subnet_count; id++)
		if (!fs_fabric_is_whole(&site->subnets[id]))
			return true;
	return false;
}

int fs_site_diff_find(struct fs_site_diff *diff, const struct fs_site *before,
		      const struct fs_site *after, bool traffic, struct fs_error *err)
{
	*diff = (struct fs_site_diff){ .is_one_subnet = before->subnet_count == 1 &&
							after->subnet_count == 1 &&
							!before->view_count && !after->view_count };
	struct differ d = { diff, before, after,
			    FS_NEW(&diff->arena, fs_id, after->subnet_count + 1),
			    FS_NEW(&diff->arena, bool, before->subnet_count + 1) };

	if (diff->arena.failed)
		return fs_fail_memory(err);
	pair_subnets(&d);
	int status = compare_subnets(&d, traffic, err);

	if (!status)
		compare_hosts(&d);
	if (has_unread_files(before) || has_unread_files(after)) {
		leave_out(diff, "input", "some files or hosts could not be read; see check");
		diff->is_incomplete = true;
	}
	fs_map_free(&d.by_content);
	if (status || diff->arena.failed)
		return status ?: fs_fail_memory(err);
	if (!diff->subnet_count && !diff->host_count)
		return fs_fail(err, -EINVAL, "the two inputs have no subnet and no host in common");
	FS_SORT(diff->changes, diff->change_count, compare_changes);
	return 0;
}

void fs_site_diff_free(struct fs_site_diff *diff)
{
	for (uint32_t i = 0; i < diff->subnet_count; i++)
		fs_diff_free(&diff->subnets[i]);
	for (uint32_t i = 0; i < diff->change_count; i++)
		free(diff->changes[i].hosts);
	free(diff->subnets);
	free(diff->changes);
	free(diff->left_out);
	fs_arena_free(&diff->arena);
	*diff = (struct fs_site_diff){ 0 };
}

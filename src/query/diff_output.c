#include "query/diff_output.h"

#include <inttypes.h>
#include <math.h>

#include "emit/escape.h"
#include "query/describe.h"
#include "shape/naming.h"

/* The names in each fabric. */
struct speaker {
	const struct fs_diff *diff;
	struct fs_naming old, new;
	struct fs_out words;
};

static const struct {
	enum fs_diff_limit limit;
	const char *what, *why;
} limits[] = {
	{ FS_DIFF_NO_ROUTES, "routes", "the two do not both hold forwarding tables" },
	{ FS_DIFF_NO_COUNTERS, "counters", "the two do not both hold counters" },
	{ FS_DIFF_INCOMPLETE, "input",
	  "one was not read whole, so what seems gone or added may only be unread; see check" },
};

static void say_lone_node(struct fs_out *out, struct fs_naming *names, const struct fs_port *first,
			  uint64_t links)
{
	const struct fs_node *node = fs_port_node(names->f, first);

	fs_out_str(out, fs_name_node(names, first->node));
	if (links != 1) {
		fs_out_printf(out, ", with %" PRIu64 " links", links);
		return;
	}
	fs_for_each_port(port, names->f, node)
		if (port->peer != FS_NONE)
			fs_out_printf(out, ", at %s",
				      fs_name_port(names, fs_port_peer(names->f, port)));
}

static void say_growth(struct speaker *s, const struct fs_change *change)
{
	const struct fs_fabric *f = s->diff->after;
	unsigned unit_bytes = fs_counter_unit_bytes(change->counter, f->technology);
	double per_second = s->diff->seconds ? (double)change->count / s->diff->seconds : 0;

	fs_out_printf(&s->words, "%s: %s%s %s", fs_name_port(&s->new, &f->ports[change->after]),
		      change->at_least ? "at least " : "", fs_grouped(change->count).text,
		      fs_counter_words(change->counter, change->count).text);
	if (!s->diff->seconds)
		return;
	if (unit_bytes)
		fs_out_printf(&s->words, ", %.3g Gb/s", per_second * unit_bytes * 8e-9);
	else if (!fs_counter_is_error(change->counter))
		fs_out_printf(&s->words, ", %.3g a second", per_second);
	else if (per_second * 3600 < 100)
		fs_out_printf(&s->words, ", %.2g an hour", per_second * 3600);
	else
		fs_out_printf(&s->words, ", %s an hour",
			      fs_grouped(FS_MIN(per_second * 3600 + 0.5, 1e19)).text);
}

/* Of what both fabrics have. */
static void say_altered(struct speaker *s, const struct fs_change *change)
{
	const struct fs_fabric *before = s->diff->before, *after = s->diff->after;
	const struct fs_port *old = &before->ports[change->before],
			     *new = &after->ports[change->after];
	const struct fs_node *was = fs_port_node(before, old), *is = fs_port_node(after, new);
	struct fs_out *out = &s->words;

	switch (change->kind) {
	case FS_LINK_MOVED:
		fs_out_printf(out, "%s: from %s to %s", fs_name_port(&s->new, new),
			      fs_name_port(&s->old, fs_port_peer(before, old)),
			      fs_name_port(&s->new, fs_port_peer(after, new)));
		break;
	case FS_LINK_SLOWED:
	case FS_LINK_FASTER:
		fs_out_printf(out, "%s: from %s to %s", fs_name_link(&s->new, new),
			      fs_link_rate_name(before, old).text,
			      fs_link_rate_name(after, new).text);
		break;
	case FS_LINK_INACTIVE:
	case FS_LINK_ACTIVE:
		fs_out_printf(out, "%s: now %s", fs_name_link(&s->new, new),
			      fs_port_state_name(fs_link_state(after, new)));
		break;
	case FS_NODE_REPLACED:
		fs_out_printf(out, "%s: from GUID 0x%016" PRIx64 " to 0x%016" PRIx64, was->name,
			      was->guid, is->guid);
		if (strcmp(was->name, is->name) != 0)
			fs_out_printf(out, ", named %s", is->name);
		break;
	case FS_CABLE_REPLACED:
		fs_out_printf(out, "%s: from serial %s to %s", fs_name_link(&s->new, new),
			      old->cable->serial, new->cable->serial);
		break;
	case FS_NODE_RENAMED:
		fs_out_printf(out, "%s is now %s", was->name, is->name);
		break;
	case FS_FIRMWARE_CHANGED:
		fs_out_printf(out, "%s: from %s to %s", fs_name_node(&s->new, new->node),
			      was->firmware, is->firmware);
		break;
	case FS_ROUTES_CHANGED:
		fs_out_printf(out, "%s: %s destination%s by another port",
			      fs_name_node(&s->new, new->node), fs_grouped(change->count).text,
			      change->count == 1 ? " leaves" : "s leave");
		break;
	case FS_LID_CHANGED:
		fs_out_printf(out, "%s: from LID %u to %u", fs_name_port(&s->new, new), old->lid,
			      new->lid);
		break;
	default:
		say_growth(s, change);
	}
}

/* It lasts until the next call. */
static const char *sentence(struct speaker *s, const struct fs_change *change)
{
	bool gone = change->after == FS_NONE;
	struct fs_naming *names = gone ? &s->old : &s->new;
	const struct fs_port *port = &names->f->ports[gone ? change->before : change->after];

	s->words.used = 0;
	if (change->kind == FS_NODE_GONE || change->kind == FS_NODE_ADDED)
		say_lone_node(&s->words, names, port, change->count);
	else if (change->kind == FS_LINK_GONE || change->kind == FS_LINK_ADDED)
		fs_out_str(&s->words, fs_name_link(names, port));
	else
		say_altered(s, change);
	return fs_out_string(&s->words);
}

static struct speaker start(const struct fs_diff *diff)
{
	return (struct speaker){
		diff, { diff->before }, { diff->after }, fs_out_open(FS_OUT_MEMORY)
	};
}

static int finish(struct speaker *s)
{
	bool failed = fs_out_close(&s->words) || s->old.arena.failed || s->new.arena.failed;

	fs_naming_free(&s->old);
	fs_naming_free(&s->new);
	return failed ? -ENOMEM : 0;
}

static void verdict(struct fs_out *out, const struct fs_diff *diff)
{
	uint32_t cabling = 0;

	for (enum fs_change_kind kind = 0; kind < FS_NODE_RENAMED; kind++)
		cabling += diff->counts[kind];
	if (cabling)
		fs_out_printf(out, "%s change%s of cabling or hardware", fs_grouped(cabling).text,
			      fs_plural(cabling));
	else
		fs_out_str(out, "No change of cabling or hardware");
	if (diff->count > cabling)
		fs_out_printf(out, ", %s other%s", fs_grouped(diff->count - cabling).text,
			      fs_plural(diff->count - cabling));
	if (diff->seconds >= 7200)
		fs_out_printf(out, ", in %.1f hours", diff->seconds / 3600.0);
	else if (diff->seconds)
		fs_out_printf(out, ", in %" PRId64 " s", diff->seconds);
	fs_out_char(out, '\n');
}

int fs_diff_text(struct fs_out *out, const struct fs_diff *diff, bool all)
{
	enum { SCREEN = 18 };
	struct speaker s = start(diff);
	const struct fs_change *change = diff->changes;
	uint32_t kinds = 0;

	verdict(out, diff);
	for (enum fs_change_kind kind = 0; kind < FS_CHANGE_KINDS; kind++)
		kinds += diff->counts[kind] > 0;
	for (enum fs_change_kind kind = 0; kinds && kind < FS_CHANGE_KINDS;
	     change += diff->counts[kind++]) {
		uint32_t count = diff->counts[kind],
			 room = kind > FS_COUNTER_GREW ? 2 : FS_MAX(SCREEN / kinds, 2);
		uint32_t shown = all || diff->count <= SCREEN || count <= room + 1 ? count : room;

		for (uint32_t i = 0; i < shown; i++) {
			fs_out_textf(out, "  %-17s %s", fs_change_name(kind),
				     sentence(&s, change + i));
			fs_out_char(out, '\n');
		}
		if (shown < count)
			fs_out_printf(out, "  %-17s ... and %s more (-v shows all)\n", "",
				      fs_grouped(count - shown).text);
	}
	for (size_t i = 0; i < FS_COUNT(limits); i++)
		if (diff->limits & limits[i].limit)
			fs_out_printf(out, "Not compared: %s: %s\n", limits[i].what, limits[i].why);
	if (diff->stuck)
		fs_out_printf(out, "Not compared: counters: %u stuck at the maximum in both\n",
			      diff->stuck);
	if (diff->counts[FS_COUNTER_GREW] && !diff->seconds)
		fs_out_str(out, "No rates: the two do not both tell their time, or the new one is "
				"not the later\n");
	return finish(&s);
}

static void side_json(struct fs_json *json, const char *key, const struct fs_fabric *f,
		      const struct fs_change *change, fs_id port)
{
	static const uint32_t of_links = FS_BIT(FS_LINK_GONE) | FS_BIT(FS_LINK_MOVED) |
					 FS_BIT(FS_LINK_INACTIVE) | FS_BIT(FS_LINK_SLOWED) |
					 FS_BIT(FS_CABLE_REPLACED) | FS_BIT(FS_LINK_ADDED) |
					 FS_BIT(FS_LINK_FASTER) | FS_BIT(FS_LINK_ACTIVE);

	if (port == FS_NONE) {
		fs_json_null(json, key);
		return;
	}
	const struct fs_port *at = &f->ports[port];

	fs_json_object(json, key);
	fs_json_array(json, "ports");
	fs_json_port(json, NULL, f, port);
	if (of_links & FS_BIT(change->kind))
		fs_json_port(json, NULL, f, at->peer);
	fs_json_end(json);
	if (of_links & FS_BIT(change->kind))
		fs_json_double(json, "gbps", fs_link_gbps(f, at) > 0 ? fs_link_gbps(f, at) : NAN);
	if (change->kind == FS_CABLE_REPLACED)
		fs_json_string(json, "cable_serial", at->cable->serial);
	if (change->kind == FS_FIRMWARE_CHANGED)
		fs_json_string(json, "firmware", fs_port_node(f, at)->firmware);
	if (change->kind == FS_LID_CHANGED)
		fs_json_uint(json, "lid", at->lid);
	fs_json_end(json);
}

int fs_diff_json(struct fs_json *json, const struct fs_diff *diff)
{
	struct speaker s = start(diff);

	fs_json_bool(json, "cabling_changed", diff->cabling_changed);
	fs_json_double(json, "seconds", diff->seconds ? (double)diff->seconds : NAN);
	fs_json_array(json, "changes");
	for (uint32_t i = 0; i < diff->count; i++) {
		const struct fs_change *change = &diff->changes[i];

		fs_json_object(json, NULL);
		fs_json_string(json, "kind", fs_change_name(change->kind));
		fs_json_bool(json, "cabling", change->kind < FS_NODE_RENAMED);
		fs_json_string(json, "summary", sentence(&s, change));
		side_json(json, "before", diff->before, change, change->before);
		side_json(json, "after", diff->after, change, change->after);
		if (change->count)
			fs_json_uint(json, "count", change->count);
		if (change->kind == FS_COUNTER_GREW) {
			fs_json_string(json, "counter", fs_counter_info[change->counter].key);
			fs_json_bool(json, "at_least", change->at_least);
			fs_json_double(json, "per_second",
				       diff->seconds ? (double)change->count / diff->seconds : NAN);
		}
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_uint(json, "saturated_counters", diff->stuck);
	fs_json_array(json, "not_checked");
	for (size_t i = 0; i < FS_COUNT(limits); i++) {
		if (!(diff->limits & limits[i].limit))
			continue;
		fs_json_object(json, NULL);
		fs_json_string(json, "check", limits[i].what);
		fs_json_string(json, "reason", limits[i].why);
		fs_json_end(json);
	}
	fs_json_end(json);
	return finish(&s);
}

#include "query/diff_output.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "emit/escape.h"
#include "query/describe.h"
#include "query/host_facts.h"
#include "shape/naming.h"

/* The names in each fabric. */
struct speaker {
	const struct fs_diff *diff;
	struct fs_naming old, new;
	struct fs_out words;
};

#define INCOMPLETE \
	"one was not read whole, so what seems gone or added may only be unread; see check"

static const struct {
	enum fs_diff_limit limit;
	const char *what, *why;
} limits[] = {
	{ FS_DIFF_NO_ROUTES, "routes", "the two do not both hold forwarding tables" },
	{ FS_DIFF_NO_COUNTERS, "counters", "the two do not both hold counters" },
	{ FS_DIFF_NO_SETTINGS, "settings", "the two do not both hold MTUs and other settings" },
	{ FS_DIFF_NO_MANAGERS, "managers", "the two do not both list the subnet managers" },
	{ FS_DIFF_INCOMPLETE, "input", INCOMPLETE },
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

static struct fs_field_text value_in(const struct fs_fabric *f, const struct fs_change *change,
				     const void *record)
{
	struct fs_field element = fs_field_element(change->field, change->element);

	if (change->of_fec) {
		struct fs_field_text words;

		snprintf(words.text, sizeof(words.text), "%s", fs_ethernet_fec(record));
		return words;
	}
	if (change->of_ethernet)
		return fs_ethernet_setting(change->field, record);
	return fs_field_text(&element, record, f->technology);
}

static void say_setting(struct speaker *s, const struct fs_change *change)
{
	const struct fs_fabric *f = s->diff->after;
	const struct fs_port *port = &f->ports[change->after];
	bool is_array = !change->of_ethernet && fs_field_length(change->field) > 1;

	if (change->at_both_ends)
		fs_out_str(&s->words, fs_name_link(&s->new, port));
	else
		fs_out_str(&s->words, port->num ? fs_name_port(&s->new, port)
						: fs_name_node(&s->new, port->node));
	fs_out_str(&s->words, ":");
	if (change->kind == FS_SETTING_CHANGED)
		fs_out_printf(&s->words, " %s", change->field->name);
	if (is_array)
		fs_out_printf(&s->words, change->kind == FS_MTU_CHANGED ? " VL %u" : "[%u]",
			      change->element);
	fs_out_printf(&s->words, " from %s to %s", value_in(f, change, change->was).text,
		      value_in(f, change, change->is).text);
}

static const char *manager_state(const struct fs_manager *manager)
{
	static const char *const states[] = { [FS_SM_INACTIVE] = "inactive",
					      [FS_SM_DISCOVERING] = "discovering",
					      [FS_SM_STANDBY] = "standby",
					      [FS_SM_MASTER] = "master" };

	if (!manager)
		return "absent";
	return manager->state < FS_COUNT(states) ? states[manager->state] : "unknown";
}

static void say_manager(struct speaker *s, const struct fs_change *change)
{
	const struct fs_manager *was = change->was, *is = change->is;
	struct fs_out *out = &s->words;

	fs_out_str(out, "the subnet manager at ");
	if (change->after != FS_NONE)
		fs_out_str(out, fs_name_node(&s->new, s->diff->after->ports[change->after].node));
	else if (change->before != FS_NONE)
		fs_out_str(out, fs_name_node(&s->old, s->diff->before->ports[change->before].node));
	else
		fs_out_printf(out, "port GUID 0x%016" PRIx64, (was ?: is)->port_guid);
	bool same_state = was && is && was->state == is->state;

	if (!same_state)
		fs_out_printf(out, ": from %s to %s", manager_state(was), manager_state(is));
	if (was && is && was->priority != is->priority)
		fs_out_printf(out, "%s priority from %u to %u", same_state ? ":" : ",",
			      was->priority, is->priority);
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
	case FS_MTU_CHANGED:
	case FS_SETTING_CHANGED:
		say_setting(s, change);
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
	s->words.used = 0;
	if (change->kind == FS_MANAGER_CHANGED) {
		say_manager(s, change);
		return fs_out_string(&s->words);
	}
	bool gone = change->after == FS_NONE;
	struct fs_naming *names = gone ? &s->old : &s->new;
	const struct fs_port *port = &names->f->ports[gone ? change->before : change->after];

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

uint32_t fs_diff_cabling_count(const struct fs_diff *diff)
{
	uint32_t cabling = 0;

	for (enum fs_change_kind kind = 0; kind < FS_CHANGE_KINDS; kind++)
		if (fs_change_info[kind].of_cabling)
			cabling += diff->counts[kind];
	return cabling;
}

void fs_diff_verdict(struct fs_out *out, uint32_t of_cabling, uint32_t count, int64_t seconds)
{
	if (of_cabling)
		fs_out_printf(out, "%s change%s of cabling or hardware",
			      fs_grouped(of_cabling).text, fs_plural(of_cabling));
	else
		fs_out_str(out, "No change of cabling or hardware");
	if (count > of_cabling)
		fs_out_printf(out, ", %s other%s", fs_grouped(count - of_cabling).text,
			      fs_plural(count - of_cabling));
	if (seconds >= 7200)
		fs_out_printf(out, ", in %.1f hours", seconds / 3600.0);
	else if (seconds)
		fs_out_printf(out, ", in %" PRId64 " s", seconds);
	fs_out_char(out, '\n');
}

/* All that an input lacks shares one line, which leaves the screen to the changes. */
static void say_limits(struct fs_out *out, const struct fs_diff *diff)
{
	unsigned lacking = 0;

	for (size_t i = 0; i < FS_COUNT(limits); i++)
		if (diff->limits & limits[i].limit & ~FS_DIFF_INCOMPLETE)
			fs_out_printf(out, "%s %s",
				      lacking++ ? "," : "Not compared:", limits[i].what);
	if (lacking)
		fs_out_str(out, ": the two do not both hold them\n");
	if (diff->limits & FS_DIFF_INCOMPLETE)
		fs_out_str(out, "Not compared: input: " INCOMPLETE "\n");
}

int fs_diff_text(struct fs_out *out, const struct fs_diff *diff, bool all)
{
	enum { SCREEN = 18 };
	struct speaker s = start(diff);
	const struct fs_change *change = diff->changes;
	uint32_t kinds = 0;

	fs_diff_verdict(out, fs_diff_cabling_count(diff), diff->count, diff->seconds);
	for (enum fs_change_kind kind = 0; kind < FS_CHANGE_KINDS; kind++)
		kinds += diff->counts[kind] > 0;
	for (enum fs_change_kind kind = 0; kinds && kind < FS_CHANGE_KINDS;
	     change += diff->counts[kind++]) {
		uint32_t count = diff->counts[kind], room = fs_change_info[kind].comes_in_floods
								    ? 2
								    : FS_MAX(SCREEN / kinds, 2);
		uint32_t shown = all || diff->count <= SCREEN || count <= room + 1 ? count : room;

		for (uint32_t i = 0; i < shown; i++) {
			fs_out_textf(out, "  %-17s %s", fs_change_info[kind].name,
				     sentence(&s, change + i));
			fs_out_char(out, '\n');
		}
		if (shown < count)
			fs_out_printf(out, "  %-17s ... and %s more (-v shows all)\n", "",
				      fs_grouped(count - shown).text);
	}
	say_limits(out, diff);
	if (diff->stuck)
		fs_out_printf(out, "Not compared: counters: %u stuck at the maximum in both\n",
			      diff->stuck);
	if (diff->counts[FS_COUNTER_GREW] && !diff->seconds)
		fs_out_str(out, "No rates: the two do not both tell their time, or the new one is "
				"not the later\n");
	return finish(&s);
}

static void manager_json(struct fs_json *json, const struct fs_manager *manager)
{
	if (!manager) {
		fs_json_null(json, "manager");
		return;
	}
	fs_json_object(json, "manager");
	fs_json_guid(json, "port_guid", manager->port_guid);
	fs_json_string(json, "state", manager_state(manager));
	fs_json_uint(json, "priority", manager->priority);
	fs_json_end(json);
}

static unsigned mtu_in(const struct fs_change *change, const void *record)
{
	struct fs_field element = fs_field_element(change->field, change->element);
	unsigned value = fs_field_get(&element, record);

	return element.notation == FS_AS_MTU_CODE ? fs_mtu_bytes(value) : value;
}

/* `record` is the change's `was` or `is`. Only a manager has one without a port. */
static void side_json(struct fs_json *json, const char *key, const struct fs_fabric *f,
		      const struct fs_change *change, fs_id port, const void *record)
{
	bool of_link = fs_change_info[change->kind].of_link || change->at_both_ends;

	if (port == FS_NONE && !record) {
		fs_json_null(json, key);
		return;
	}
	const struct fs_port *at = &f->ports[port == FS_NONE ? 0 : port];

	fs_json_object(json, key);
	fs_json_array(json, "ports");
	if (port != FS_NONE)
		fs_json_port(json, NULL, f, port);
	if (of_link)
		fs_json_port(json, NULL, f, at->peer);
	fs_json_end(json);
	if (of_link)
		fs_json_double(json, "gbps", fs_link_gbps(f, at) > 0 ? fs_link_gbps(f, at) : NAN);
	if (change->kind == FS_CABLE_REPLACED)
		fs_json_string(json, "cable_serial", at->cable->serial);
	if (change->kind == FS_LID_CHANGED)
		fs_json_uint(json, "lid", at->lid);
	if (change->kind == FS_FIRMWARE_CHANGED)
		fs_json_string(json, "firmware", value_in(f, change, record).text);
	if (change->kind == FS_MTU_CHANGED)
		fs_json_uint(json, "mtu", mtu_in(change, record));
	if (change->kind == FS_SETTING_CHANGED)
		fs_json_string(json, "value", value_in(f, change, record).text);
	if (change->kind == FS_MANAGER_CHANGED)
		manager_json(json, record);
	fs_json_end(json);
}

static void subnet_json(struct fs_json *json, const struct fs_diff *diff)
{
	if (diff->after->name)
		fs_json_string(json, "subnet", diff->after->name);
}

int fs_diff_changes_json(struct fs_json *json, const struct fs_diff *diff, uint32_t count)
{
	struct speaker s = start(diff);

	for (uint32_t i = 0; i < count; i++) {
		const struct fs_change *change = &diff->changes[i];

		fs_json_object(json, NULL);
		fs_json_string(json, "kind", fs_change_info[change->kind].name);
		fs_json_bool(json, "cabling", fs_change_info[change->kind].of_cabling);
		subnet_json(json, diff);
		fs_json_string(json, "summary", sentence(&s, change));
		side_json(json, "before", diff->before, change, change->before, change->was);
		side_json(json, "after", diff->after, change, change->after, change->is);
		if (change->kind == FS_SETTING_CHANGED)
			fs_json_string(json, "setting", change->field->name);
		if (change->field && !change->of_ethernet && fs_field_length(change->field) > 1)
			fs_json_uint(json, "index", change->element);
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
	return finish(&s);
}

void fs_diff_limits_json(struct fs_json *json, const struct fs_diff *diff)
{
	for (size_t i = 0; i < FS_COUNT(limits); i++) {
		if (!(diff->limits & limits[i].limit))
			continue;
		fs_json_object(json, NULL);
		fs_json_string(json, "check", limits[i].what);
		fs_json_string(json, "reason", limits[i].why);
		subnet_json(json, diff);
		fs_json_end(json);
	}
}

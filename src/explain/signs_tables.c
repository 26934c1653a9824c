/* Whether the forwarding tables and the P_Keys of that time let each failed pair talk at all. */
#include "explain/inquiry.h"
#include "query/paths.h"
#include "util/scan.h"

/* The daemon reads all tables in a round of a minute, so its alarm may come that much later. */
#define ROUND_MS FS_SECONDS_MS(90)
enum { MOST_ALARMS = 3 };

/* The pairs whose route ends at one switch. */
struct breakage {
	uint64_t guid, pairs; /* a bit for each */
	enum fs_route_end end;
};

/* The only port that the end can have used, as it is in `f`; or FS_NONE. */
static fs_id sure_port(const struct fs_inquiry *q, const struct fs_fabric *f,
		       struct fs_pair_end end)
{
	const struct fs_fabric *first = q->moments->f;
	fs_id host = end.party == FS_NONE ? FS_NONE : q->parties[end.party].host, port = end.port;

	if (port == FS_NONE && host != FS_NONE && !end.is_missing &&
	    q->hosts.items[host].adapter_count == 1)
		port = fs_fabric_port(first, q->hosts.items[host].adapters[0], 1);
	/* A port that has just been away may lack its routes and keys for that reason. */
	if (port == FS_NONE || fs_port_is_told(q, &first->ports[port]))
		return FS_NONE;
	port = fs_port_at(f, fs_port_node(first, &first->ports[port])->guid,
			  first->ports[port].num);
	return port != FS_NONE && fs_link_works(f, &f->ports[port]) &&
			       fs_port_lid_valid(f, &f->ports[port])
		       ? port
		       : FS_NONE;
}

/* Where the route ends; `guid` is 0 if it is not broken. */
static struct breakage follow(const struct fs_inquiry *q, const struct fs_fabric *f, fs_id from,
			      fs_id to)
{
	struct fs_route route;

	fs_route_walk(f, from, f->ports[to].lid, FS_ANY_SL, &route);
	if (route.end <= FS_ROUTE_UNKNOWN || !route.hop_count)
		return (struct breakage){ 0 };
	const struct fs_port *entry = &f->ports[route.hops[route.hop_count - 1].entry];
	uint64_t guid = fs_port_node(f, entry)->guid;
	bool has_restarted = fs_map_get(&q->told, fs_port_key(guid, entry->num)) != FS_NONE;

	return (struct breakage){ .guid = has_restarted ? 0 : guid, .end = route.end };
}

static void accuse_routes(struct fs_inquiry *q, const struct breakage *breakage, double timeliness)
{
	struct fs_suspect suspect =
		fs_suspect_at(q, q->moments, fs_port_at(q->moments->f, breakage->guid, 0));
	/* A route into a dead port follows from that port's fault, until the manager reroutes. */
	bool follows = breakage->end == FS_ROUTE_DEAD_PORT;

	if (!suspect.name)
		return;
	suspect.kind = FS_SUSPECT_ROUTES;
	if (!follows)
		suspect.fit =
			fs_fit_count(q, __builtin_popcountll(breakage->pairs), fs_host_share(q));
	fs_accuse(q, suspect, FS_SIGN_LASTING,
		  timeliness + (follows ? FS_WEIGHT_OLD : FS_WEIGHT_EVENT),
		  FS_TEXT(q, "broke the route of a failed pair: the switch %s",
			  fs_route_end_words(breakage->end)));
}

/* Two ports can talk if both hold a key, and one of them is a full member. */
static bool lack_common_p_key(const struct fs_inquiry *q, const struct fs_fabric *f,
			      const fs_id ports[2])
{
	enum { FULL_MEMBER = 0x8000, KEY_BITS = 0x7fff };
	const struct fs_table *one = f->ports[ports[0]].tables[FS_P_KEYS];
	const struct fs_table *other = f->ports[ports[1]].tables[FS_P_KEYS];

	for (uint32_t i = 0; one && other && i + 2 <= one->size; i += 2) {
		unsigned key = fs_table_get(one, i, 2);

		if (!(key & KEY_BITS) || (key & KEY_BITS) == q->facts->technology->management_p_key)
			continue;
		for (uint32_t j = 0; j + 2 <= other->size; j += 2) {
			unsigned held = fs_table_get(other, j, 2);

			if (!((key ^ held) & KEY_BITS) && (key | held) & FULL_MEMBER)
				return false;
		}
	}
	return one && other;
}

static void accuse_keys(struct fs_inquiry *q, const struct fs_failed_pair *pair, double timeliness)
{
	for (int side = 0; side < 2; side++) {
		struct fs_suspect suspect =
			fs_suspect_party(q, FS_SUSPECT_CONFIGURATION, pair->ends[side].party);
		const char *other =
			fs_suspect_party(q, FS_SUSPECT_HOST, pair->ends[!side].party).name;

		fs_accuse(q, suspect, FS_SIGN_LASTING, FS_WEIGHT_CONFESSION + timeliness,
			  FS_TEXT(q, "shared no usable P_Key with %s", other));
	}
}

static void weigh_tables(struct fs_inquiry *q, const struct fs_fabric *f, double timeliness)
{
	struct breakage breakages[2 * FS_MOST_PAIRS];
	uint32_t count = 0;
	bool has_routes = !fs_tables_are_unsettled(f);

	for (uint32_t i = 0; i < q->x->pair_count; i++) {
		const struct fs_failed_pair *pair = &q->pairs[i];
		fs_id ports[] = { sure_port(q, f, pair->ends[0]), sure_port(q, f, pair->ends[1]) };

		if (ports[0] == FS_NONE || ports[1] == FS_NONE)
			continue;
		if (lack_common_p_key(q, f, ports))
			accuse_keys(q, pair, timeliness);
		for (int side = 0; has_routes && side < 2; side++) {
			struct breakage *known = breakages;

			breakages[count] = follow(q, f, ports[side], ports[!side]);
			while (known->guid != breakages[count].guid)
				known++;
			known->pairs |= FS_BIT(i);
			count += known->guid && known == &breakages[count];
		}
	}
	for (uint32_t i = 0; i < count; i++)
		accuse_routes(q, &breakages[i], timeliness);
}

bool fs_event_is_alarm_of_tables(const struct fs_event *event)
{
	enum fs_event_kind kind = fs_event_kind_find(event->kind);
	const char *finding = fs_event_detail(event->details, "finding");

	if (!finding || (kind != FS_EVENT_ALARM_RAISED && kind != FS_EVENT_ALARM_RESUMED &&
			 kind != FS_EVENT_ALARM_CHANGED))
		return false;
	for (enum fs_kind row = 0; row < FS_KIND_COUNT; row++)
		if (fs_kind_needs_tables(row) && fs_kinds[row].damage == FS_CUTS_HOSTS_OFF &&
		    fs_starts_with(finding + 1, fs_kinds[row].name))
			return true;
	return false;
}

int fs_signs_of_tables(struct fs_inquiry *q, struct fs_error *err)
{
	unsigned alarms = 0;
	int status = 0;

	weigh_tables(q, q->now, 0);
	/* A fault that was soon mended shows only in the tables of its alarm's time. */
	for (uint32_t i = 0; !status && !q->arena->failed && q->x->pair_count &&
			     alarms < MOST_ALARMS && i < q->events.count;
	     i++) {
		const struct fs_event *event = &q->events.items[i];
		int64_t late_ms = FS_MIN(FS_MAX(event->time_ms - q->x->failed_ms, 0), ROUND_MS);
		double timeliness = fs_timeliness(q->x, event->time_ms - late_ms);
		struct fs_moment *then;

		if (timeliness < FS_TIMELY || !fs_event_is_alarm_of_tables(event))
			continue;
		alarms++;
		status = fs_past_moment(q, event->time_ms + 1, &then, err);
		if (!status)
			weigh_tables(q, then->f, timeliness);
	}
	return status;
}

/*
 * CONFIG_DB: lossless priorities, the way from a DSCP to its priority, ECN, watchdogs, LAGs and the
 * planned neighbours.
 *
 * SONiC gives a packet a traffic class. The class chooses a priority group, which sends pauses as
 * it fills, and a queue, which obeys them. Two more maps tie groups and queues to PFC's priorities.
 */
#include <stdio.h>

#include "source/ethernet/sonic/tables.h"
#include "util/scan.h"

enum { CLASSES = 64, LONGEST_NAME = 256 };

/* "3,4" or "3-4", as a bit for each of the first eight. */
static bool parse_set(const char *text, uint8_t *set)
{
	*set = 0;
	for (uint64_t first, last; *fs_skip_blanks(text); fs_scan_words(&text, ",")) {
		if (!fs_scan_decimal(&text, &first))
			return false;
		last = first;
		if (fs_scan_words(&text, "-") && !fs_scan_decimal(&text, &last))
			return false;
		for (uint64_t i = first; i <= last && i < FS_PRIORITIES; i++)
			*set |= 1U << i;
	}
	return true;
}

/* An absent field is the empty set. */
static bool read_set(struct fs_sonic_tables *t, json_t *row, const char *field, uint8_t *set)
{
	json_t *value = json_object_get(row, field);
	uint64_t only = json_integer_value(value);

	if (json_is_integer(value) && only < FS_PRIORITIES) {
		*set = 1U << only;
		return true;
	}
	if ((!value || json_is_string(value)) && parse_set(fs_sonic_text(row, field) ?: "", set))
		return true;
	fs_sonic_note_odd(t, field);
	return false;
}

/* The row that a field names, as "AZURE" or, in older releases, "[DSCP_TO_TC_MAP|AZURE]". */
static json_t *follow(json_t *table, const char *reference)
{
	const char *bar = reference && *reference == '[' ? strchr(reference, '|') : NULL;
	char name[LONGEST_NAME];

	if (!bar)
		return reference ? json_object_get(table, reference) : NULL;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(bar + 1, "]"), bar + 1);
	return json_object_get(table, name);
}

/* Overwrites the entries that the map has. Returns false if it is named, but cannot be used. */
static bool read_map(struct fs_sonic_tables *t, json_t *table, json_t *qos, const char *field,
		     uint8_t *entries, unsigned count)
{
	const char *name = fs_sonic_text(qos, field), *key;
	json_t *map = follow(table, name), *value;
	unsigned long odd_count = t->odd_count;

	if (name && !map && t->is_whole)
		fs_sonic_note_odd(t, field);
	json_object_foreach(map, key, value)
	{
		const char *text = json_string_value(value);
		uint64_t from, to = json_integer_value(value);

		/* Redis holds an empty row as this field. */
		if (!strcmp(key, "NULL"))
			continue;
		if (fs_parse_number(key, count - 1, &from) &&
		    (text ? fs_parse_number(text, CLASSES - 1, &to)
			  : json_is_integer(value) && to < CLASSES))
			entries[from] = to;
		else if (odd_count == t->odd_count)
			fs_sonic_note_odd(t, field);
	}
	return (map || !name) && odd_count == t->odd_count;
}

static void fill_identity(uint8_t *entries, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		entries[i] = i;
}

/* Of the priorities that share a queue or group, a lossless one decides how it behaves. */
static void invert(const uint8_t *by_priority, unsigned lossless, uint8_t *priorities)
{
	for (unsigned place = 0; place < FS_SONIC_QUEUES; place++) {
		unsigned users = 0;

		for (unsigned priority = 0; priority < FS_PRIORITIES; priority++)
			users |= (by_priority[priority] == place) << priority;
		users = users & lossless ?: users;
		priorities[place] = users >> place & 1 ? place
				    : users	       ? (unsigned)__builtin_ctz(users)
						       : FS_NO_PRIORITY;
	}
}

/* A class is lossless only if both its group and its queue are. */
static unsigned priority_of(const struct fs_sonic_settings *s, unsigned group, unsigned queue)
{
	unsigned in = group < FS_SONIC_QUEUES ? s->group_priority[group] : FS_NO_PRIORITY;
	unsigned out = queue < FS_SONIC_QUEUES ? s->queue_priority[queue] : FS_NO_PRIORITY;
	unsigned lossy = ~s->ethernet.pfc & 0xff;

	if (out != FS_NO_PRIORITY && lossy >> out & 1)
		return out;
	if (in != FS_NO_PRIORITY && (out != FS_NO_PRIORITY || lossy >> in & 1))
		return in;
	return lossy ? __builtin_ctz(lossy) : 0;
}

static void read_dscp_map(struct fs_sonic_tables *t, json_t *qos, struct fs_sonic_settings *s)
{
	json_t *global = json_object_get(FS_ROWS(t, PORT_QOS_MAP), "global");
	json_t *owner = fs_sonic_text(qos, "dscp_to_tc_map") ? qos : global;
	uint8_t classes[FS_DSCPS] = { 0 }, groups[CLASSES], queues[CLASSES];

	if (owner != qos && fs_sonic_text(qos, "dot1p_to_tc_map")) {
		s->ethernet.trust = FS_TRUST_PCP;
		return;
	}
	if (!fs_sonic_text(owner, "dscp_to_tc_map"))
		return;
	s->ethernet.trust = FS_TRUST_DSCP;
	fill_identity(groups, CLASSES);
	fill_identity(queues, CLASSES);
	if (!read_map(t, FS_ROWS(t, DSCP_TO_TC_MAP), owner, "dscp_to_tc_map", classes, FS_DSCPS) ||
	    !read_map(t, FS_ROWS(t, TC_TO_PRIORITY_GROUP_MAP), qos, "tc_to_pg_map", groups,
		      CLASSES) ||
	    !read_map(t, FS_ROWS(t, TC_TO_QUEUE_MAP), qos, "tc_to_queue_map", queues, CLASSES))
		return;
	for (unsigned dscp = 0; dscp < FS_DSCPS; dscp++)
		s->ethernet.dscp_priority[dscp] =
			priority_of(s, groups[classes[dscp]], queues[classes[dscp]]);
	s->ethernet.known |= FS_KNOWS_DSCP_MAP;
}

static void read_qos(struct fs_sonic_tables *t, json_t *qos, struct fs_sonic_settings *s)
{
	struct fs_ethernet *ethernet = &s->ethernet;
	uint8_t queues[FS_PRIORITIES], groups[FS_PRIORITIES];

	if (read_set(t, qos, "pfc_enable", &ethernet->pfc) && (qos || t->is_whole))
		ethernet->known |= FS_KNOWS_PFC;
	fill_identity(queues, FS_PRIORITIES);
	fill_identity(groups, FS_PRIORITIES);
	bool has_maps = read_map(t, FS_ROWS(t, MAP_PFC_PRIORITY_TO_QUEUE), qos, "pfc_to_queue_map",
				 queues, FS_PRIORITIES) &&
			read_map(t, FS_ROWS(t, PFC_PRIORITY_TO_PRIORITY_GROUP_MAP), qos,
				 "pfc_to_pg_map", groups, FS_PRIORITIES);

	invert(queues, ethernet->pfc, s->queue_priority);
	invert(groups, ethernet->pfc, s->group_priority);
	if (has_maps && ethernet->known & FS_KNOWS_PFC)
		read_dscp_map(t, qos, s);
	/* Until the rows of PFC_WD are read, this is what a watchdog would guard. */
	ethernet->watchdog = ethernet->pfc;
	if (json_object_get(qos, "pfcwd_sw_enable"))
		read_set(t, qos, "pfcwd_sw_enable", &ethernet->watchdog);
}

/* Keys may list ports: "Ethernet0,Ethernet4|3-4". Gives the next that is configured, or NULL. */
static struct fs_sonic_settings *next_port(struct fs_sonic_tables *t, const char **key)
{
	while (**key && **key != '|') {
		int length = strcspn(*key, ",|");
		char name[LONGEST_NAME];

		*(char *)mempcpy(name, *key, FS_MIN(length, LONGEST_NAME - 1)) = '\0';
		*key += length + ((*key)[length] == ',');
		struct fs_sonic_settings *settings = fs_sonic_port(t->dump, name)->settings;

		if (settings)
			return settings;
	}
	return NULL;
}

static void read_qos_rows(struct fs_sonic_tables *t, const struct fs_sonic_settings *unset)
{
	struct fs_sonic_settings read = *unset, *settings;
	json_t *row, *before = NULL;
	const char *key;

	json_object_foreach(FS_ROWS(t, PORT_QOS_MAP), key, row)
	{
		for (const char *at = key; (settings = next_port(t, &at));) {
			/* Nearly all ports are set alike. */
			if (!before || (row != before && !json_equal(row, before))) {
				read = (struct fs_sonic_settings){ 0 };
				read_qos(t, row, &read);
			}
			before = row;
			*settings = read;
		}
	}
}

/* Packets are green unless a policer colours them, so only marking those counts. */
static bool marks_ecn(json_t *profile)
{
	const char *mode = fs_sonic_text(profile, "ecn") ?: "";

	return !strcmp(mode, "ecn_all") || strstr(mode, "green");
}

/* A queue that obeys no priority's pauses still marks its packets. */
static unsigned marked_priority(const struct fs_sonic_settings *settings, unsigned queue)
{
	return settings->queue_priority[queue] < FS_PRIORITIES ? settings->queue_priority[queue]
							       : queue;
}

static void read_ecn(struct fs_sonic_tables *t)
{
	struct fs_sonic_settings *settings;
	const char *key;
	json_t *row;

	json_object_foreach(FS_ROWS(t, QUEUE), key, row)
	{
		const char *bar = strchr(key, '|'), *name = fs_sonic_text(row, "wred_profile");
		json_t *profile = follow(FS_ROWS(t, WRED_PROFILE), name);
		uint8_t queues = 0;
		bool is_odd = name && (!profile || !bar || !parse_set(bar + 1, &queues));

		for (const char *at = key; name && (settings = next_port(t, &at));) {
			if (is_odd && settings->ethernet.known & FS_KNOWS_ECN) {
				fs_sonic_note_odd(t, "wred_profile");
				settings->ethernet.known &= ~FS_KNOWS_ECN;
			}
			for (unsigned q = 0; marks_ecn(profile) && q < FS_SONIC_QUEUES; q++)
				if (queues >> q & 1)
					settings->ethernet.ecn |= 1U
								  << marked_priority(settings, q);
		}
	}
}

static void read_lags(struct fs_sonic_tables *t)
{
	const char *key;
	json_t *row;

	json_object_foreach(FS_ROWS(t, PORTCHANNEL_MEMBER), key, row)
	{
		const char *bar = strchr(key, '|');
		struct fs_sonic_settings *settings =
			bar ? fs_sonic_port(t->dump, bar + 1)->settings : NULL;

		if (settings)
			settings->ethernet.lag = fs_arena_strndup(t->strings, key, bar - key);
	}
}

static void read_own_rows(struct fs_sonic_tables *t, const char *name, struct fs_ethernet *ethernet)
{
	json_t *planned = json_object_get(FS_ROWS(t, DEVICE_NEIGHBOR), name);

	ethernet->planned_name = fs_sonic_kept_text(t, planned, "name");
	if (ethernet->planned_name)
		ethernet->planned_port = fs_sonic_kept_text(t, planned, "port");
	if (!json_object_get(FS_ROWS(t, PFC_WD), name))
		ethernet->watchdog = 0;
	if (t->is_whole)
		ethernet->known |= FS_KNOWS_ECN | FS_KNOWS_WATCHDOG;
}

void fs_sonic_read_settings(struct fs_sonic_tables *t)
{
	struct fs_sonic_port *ports = t->dump->ports;
	struct fs_sonic_settings unset = { 0 };

	if (!(t->dump->parts & FS_BIT(FS_SONIC_SETTINGS)))
		return;
	read_qos(t, NULL, &unset);
	for (uint32_t i = 0; i < t->dump->port_count; i++)
		if (ports[i].configured)
			ports[i].settings = fs_arena_copy(t->arena, &unset, sizeof(unset));
	read_qos_rows(t, &unset);
	for (uint32_t i = 0; i < t->dump->port_count; i++)
		if (ports[i].settings)
			read_own_rows(t, ports[i].name, &ports[i].settings->ethernet);
	read_ecn(t);
	read_lags(t);
}

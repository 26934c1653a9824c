/* Makes the readings of each switch from its dumps, and names what they lack. */
#include <math.h>
#include <stdlib.h>

#include "source/ethernet/lldp.h"
#include "source/ethernet/sonic/dump.h"
#include "util/array.h"

enum { MOST_NAMED = 3 };

enum lack {
	NO_NAME,
	NO_CONFIG_DB,
	NO_APPL_DB,
	NO_LLDP,
	NO_STATE_DB,
	NO_COUNTERS_DB,
	NO_POLLING,
	LACKS,
};

#define COLLECT(database) "add the output of `sonic-db-dump -n " database " -y`"

static const struct {
	enum fs_topic topic;
	const char *what, *why;
} lacks[LACKS] = {
	[NO_NAME] = { FS_TOPIC_NODES, "the true name",
		      "it is taken from the file, since no CONFIG_DB is in the same file or "
		      "folder, "
		      "or named alike" },
	[NO_CONFIG_DB] = { FS_TOPIC_ROCE, "PFC, ECN and the DSCP map",
			   "CONFIG_DB is lacking; " COLLECT("CONFIG_DB") },
	[NO_APPL_DB] = { FS_TOPIC_LINKS, "the links and neighbours",
			 "APPL_DB is lacking; " COLLECT("APPL_DB") },
	[NO_LLDP] = { FS_TOPIC_LINKS, "the neighbours",
		      "APPL_DB has nothing from LLDP; see that `show lldp table` lists them, and "
		      "dump all of APPL_DB" },
	[NO_STATE_DB] = { FS_TOPIC_CABLES, "the modules and BGP sessions",
			  "STATE_DB is lacking; " COLLECT("STATE_DB") },
	[NO_COUNTERS_DB] = { FS_TOPIC_COUNTERS, "errors, drops and pauses",
			     "COUNTERS_DB is lacking; " COLLECT("COUNTERS_DB") },
	[NO_POLLING] = { FS_TOPIC_COUNTERS, "errors, drops and pauses",
			 "COUNTERS_DB has no counts of ports; see `counterpoll show`" },
};

/* The switches that lack one thing. */
struct lacking {
	const char *names[MOST_NAMED];
	uint32_t count;
};

static void note_lack(struct lacking *lacking, const char *name, bool is_lacking)
{
	if (is_lacking && lacking->count < MOST_NAMED)
		lacking->names[lacking->count] = name;
	lacking->count += is_lacking;
}

static bool has_counts(const struct fs_sonic_dump *dump)
{
	for (uint32_t i = 0; i < dump->port_count; i++)
		if (dump->ports[i].counts && fs_counters_any(&dump->ports[i].counts->counters))
			return true;
	return false;
}

static void note_lacks(struct lacking *lacking, const struct fs_sonic_reading *reading,
		       const char *name)
{
	const struct fs_sonic_dump *const *of = reading->of;

	note_lack(&lacking[NO_CONFIG_DB], name, !of[FS_SONIC_SETTINGS]);
	note_lack(&lacking[NO_APPL_DB], name, !of[FS_SONIC_LINKS]);
	note_lack(&lacking[NO_LLDP], name, of[FS_SONIC_LINKS] && !of[FS_SONIC_NEIGHBOURS]);
	note_lack(&lacking[NO_STATE_DB], name,
		  !of[FS_SONIC_NEGOTIATED] && !of[FS_SONIC_MODULES] && !of[FS_SONIC_SESSIONS]);
	note_lack(&lacking[NO_COUNTERS_DB], name, !of[FS_SONIC_COUNTS]);
	note_lack(&lacking[NO_POLLING], name,
		  of[FS_SONIC_COUNTS] && !has_counts(of[FS_SONIC_COUNTS]));
}

static void report_lack(struct fs_site *site, enum lack lack, const struct lacking *lacking)
{
	const char *names = lacking->names[0];

	for (uint32_t i = 1; names && i < FS_MIN(lacking->count, MOST_NAMED); i++)
		names = fs_arena_printf(&site->arena, "%s%s%s", names,
					i + 1 == lacking->count ? " and " : ", ",
					lacking->names[i]);
	if (names && lacking->count > MOST_NAMED)
		names = fs_arena_printf(&site->arena, "%s and %u more", names,
					lacking->count - MOST_NAMED);
	if (names)
		fs_site_gap(site, FS_GAP_NOT_OFFERED, lacks[lack].topic, "%s of %s: %s",
			    lacks[lack].what, names, lacks[lack].why);
}

/* A whole dump is better than a later one that is not. One without a time counts as the oldest. */
static const struct fs_sonic_dump *latest(const struct fs_sonic_reading *reading, unsigned part)
{
	const struct fs_sonic_dump *best = NULL;

	for (const struct fs_sonic_dump *d = reading->all; d < reading->all + reading->count; d++)
		if (d->parts & FS_BIT(part) &&
		    (!best || best->flawed & FS_BIT(part) || !(d->flawed & FS_BIT(part))))
			best = d;
	return best;
}

/* The first dump, if it is at least a second older than the latest. */
static const struct fs_sonic_dump *earliest(const struct fs_sonic_reading *reading, unsigned part)
{
	const struct fs_sonic_dump *last = reading->of[part];

	for (const struct fs_sonic_dump *d = reading->all; last && d < last; d++)
		if (d->parts & ~d->flawed & FS_BIT(part) && d->time && d->time + 1 <= last->time)
			return d;
	return NULL;
}

/* Only sonic-db-dump tells when it ran. */
static void name_unordered(struct fs_site *site, const struct fs_sonic_reading *reading)
{
	const struct fs_sonic_dump *end = reading->all + reading->count;

	for (const struct fs_sonic_dump *d = reading->all; d < end && !d->time; d++) {
		for (unsigned part = 0; part < FS_SONIC_FRR; part++) {
			const struct fs_sonic_dump *used = reading->of[part];

			if (!(d->parts & ~d->flawed & FS_BIT(part)) || used->time ||
			    (!strcmp(d->file, used->file) && d->line == used->line))
				continue;
			fs_site_gap(site, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES,
				    "%s:%lu was not used: %s:%lu has the same tables, and neither "
				    "tells its time, as sonic-db-dump does",
				    d->file, d->line, used->file, used->line);
			break;
		}
	}
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(((const struct fs_port *)a)->label, ((const struct fs_port *)b)->label);
}

/* The first whole list of ports counts. Other tables can keep rows from before a breakout. */
static void add_ports(struct fs_site *site, struct fs_ethernet_switch *sw,
		      const struct fs_sonic_reading *reading)
{
	static const uint8_t parts[] = {
		FS_SONIC_LINKS,	     FS_SONIC_SETTINGS,	  FS_SONIC_COUNTS,
		FS_SONIC_NEGOTIATED, FS_SONIC_NEIGHBOURS, FS_SONIC_MODULES
	};

	for (size_t i = 0; i < FS_COUNT(parts); i++) {
		const struct fs_sonic_dump *dump = reading->of[parts[i]];

		for (uint32_t n = 0; dump && n < dump->port_count; n++) {
			const char *name = dump->ports[n].name;
			bool is_new = sw->port_count < FS_MAX_PORTS;

			for (size_t before = 0; before < i; before++)
				is_new &= !fs_sonic_port(reading->of[parts[before]], name)->name;
			struct fs_port *port = is_new ? FS_APPEND(sw->ports, sw->port_count) : NULL;

			site->arena.failed |= is_new && !port;
			if (port)
				port->label = name;
		}
		if (dump && !(dump->flawed & FS_BIT(parts[i])) && parts[i] != FS_SONIC_NEIGHBOURS)
			break;
	}
	FS_SORT(sw->ports, sw->port_count, compare_names);
}

static void name_foreign_ports(struct fs_site *site, const struct fs_sonic_reading *reading)
{
	const struct fs_sonic_dump *counts = reading->of[FS_SONIC_COUNTS];
	const struct fs_sonic_dump *settings = reading->of[FS_SONIC_SETTINGS];

	for (uint32_t i = 0; counts && settings && !settings->flawed && i < counts->port_count;
	     i++) {
		if (!counts->ports[i].counts ||
		    fs_sonic_port(settings, counts->ports[i].name)->name)
			continue;
		fs_site_gap(site, FS_GAP_CONFLICT, FS_TOPIC_INPUT,
			    "%s counts for %s, a port that %s does not have", counts->file,
			    counts->ports[i].name, settings->file);
		return;
	}
}

/* Gives the switch without its ports. */
static struct fs_ethernet_switch
identify(struct fs_site *site, const struct fs_sonic_reading *reading, const char **name_by_file)
{
	struct fs_ethernet_switch sw = { .file = reading->all->file };
	uint64_t mac = 0;

	for (const struct fs_sonic_dump *d = reading->all; d < reading->all + reading->count; d++) {
		if (d->name && (!sw.name || !d->is_named_by_lldp)) {
			sw.name = d->name;
			sw.file = d->file;
			mac = d->mac;
		}
		sw.chassis = d->chassis ?: sw.chassis;
		sw.model = d->model ?: sw.model;
		sw.firmware = d->firmware ?: sw.firmware;
		*name_by_file = *name_by_file ?: d->name_by_file;
	}
	sw.name = sw.name ?: *name_by_file ?: "";
	if (!sw.chassis && mac)
		sw.chassis = fs_arena_strdup(&site->arena, fs_mac_name(mac).text);
	return sw;
}

/* Counters give a reading its time, since growth is measured by it. */
static int64_t time_of(const struct fs_sonic_reading *reading)
{
	const struct fs_sonic_dump *dump = reading->of[FS_SONIC_COUNTS];

	dump = dump ?: reading->of[FS_SONIC_LINKS];
	return llround((dump ?: &reading->all[reading->count - 1])->time);
}

/* Returns false if the dumps have no port. */
static bool add_reading(struct fs_site *site, struct fs_ethernet_switch sw,
			const struct fs_sonic_reading *reading, bool is_latest)
{
	add_ports(site, &sw, reading);
	if (!sw.port_count)
		return false;
	sw.time = time_of(reading);
	fs_sonic_fill_ports(site, &sw, reading);
	if (is_latest && !site->arena.failed) {
		fs_sonic_place_modules(site, &sw, reading->of[FS_SONIC_MODULES]);
		fs_sonic_place_sessions(site, &sw, reading);
	}
	struct fs_ethernet_switch *added = FS_APPEND(site->switches, site->switch_count);

	site->arena.failed |= !added;
	if (added)
		*added = sw;
	else
		free(sw.ports);
	return true;
}

/* It has only what was really read twice, or else a count would seem not to grow. */
static void add_earlier_reading(struct fs_site *site, struct fs_ethernet_switch sw,
				const struct fs_sonic_reading *now)
{
	struct fs_sonic_reading before = { .all = now->all, .count = now->count };

	before.of[FS_SONIC_SETTINGS] = now->of[FS_SONIC_SETTINGS];
	before.of[FS_SONIC_COUNTS] = now->earlier_counts;
	before.of[FS_SONIC_LINKS] = earliest(now, FS_SONIC_LINKS);
	before.of[FS_SONIC_NEIGHBOURS] = earliest(now, FS_SONIC_NEIGHBOURS);
	if (before.of[FS_SONIC_COUNTS] || (before.of[FS_SONIC_LINKS] && !now->of[FS_SONIC_COUNTS]))
		add_reading(site, sw, &before, false);
}

static bool has_several_chips(const struct fs_sonic_reading *reading)
{
	for (uint32_t i = 0; i < reading->count; i++)
		if (reading->all[i].is_of_one_chip)
			return true;
	return false;
}

static void add_switch(struct fs_site *site, struct fs_sonic_reading *reading,
		       struct lacking *lacking)
{
	const char *name_by_file = NULL;
	struct fs_ethernet_switch sw = identify(site, reading, &name_by_file);

	if (has_several_chips(reading)) {
		fs_site_gap(site, FS_GAP_UNREAD, FS_TOPIC_FILES,
			    "%s was not used: %s has a database for each of its chips, which "
			    "cannot be joined; give an SNMP walk of it",
			    sw.file, sw.name);
		return;
	}
	for (unsigned part = 0; part < FS_SONIC_PARTS; part++)
		reading->of[part] = latest(reading, part);
	reading->earlier_counts = earliest(reading, FS_SONIC_COUNTS);
	add_earlier_reading(site, sw, reading);
	if (!add_reading(site, sw, reading, true)) {
		fs_site_gap(site, FS_GAP_UNREAD, FS_TOPIC_FILES,
			    "%s was not used: it goes with no dump of a SONiC switch's ports",
			    sw.file);
		return;
	}
	name_unordered(site, reading);
	name_foreign_ports(site, reading);
	note_lack(&lacking[NO_NAME], sw.name, name_by_file);
	note_lacks(lacking, reading, sw.name);
}

void fs_sonic_conclude(struct fs_sonic_dumps *dumps, struct fs_site *site)
{
	struct lacking lacking[LACKS] = { 0 };

	if (!dumps->count)
		return;
	fs_sonic_group(dumps, site);
	const struct fs_sonic_dump *all = dumps->items;

	for (uint32_t first = 0, last; first < dumps->count && !dumps->arena.failed; first = last) {
		for (last = first + 1; last < dumps->count && all[last].owner == all[first].owner;)
			last++;
		struct fs_sonic_reading reading = { .all = all + first, .count = last - first };

		if (all[first].owner != FS_NONE)
			add_switch(site, &reading, lacking);
	}
	for (enum lack lack = 0; lack < LACKS; lack++)
		report_lack(site, lack, &lacking[lack]);
	site->arena.failed |= dumps->arena.failed;
}

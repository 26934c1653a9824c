/*
 * Which dumps are of one switch. CONFIG_DB has the switch's name, and APPL_DB mostly has. The
 * others go with a named dump that is in the same file, or whose path differs only by the name of
 * the database: "leaf1/STATE_DB.json", "leaf1-state.json" and "state/leaf1.json" all come to
 * "leaf1". Failing that, they go to the switch that their path names.
 */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "source/ethernet/sonic/dump.h"
#include "util/array.h"

enum { SHORTEST_DATE = 6 };
#define FACTORY_NAME "sonic"
#define AMBIGUOUS (FS_NONE - 1)

/* Ways to find a switch, the surest first. */
enum clue { BY_FILE, BY_PATH, BY_PATH_WITHOUT_READING, BY_NAME, BY_IDENTITY };

/* Hashes of the words of a path that say neither which database it holds nor in what form. */
struct path {
	uint64_t all;		  /* without a date after the database's name */
	uint64_t without_reading; /* also without what tells two readings apart, such as "_2" */
	uint64_t last;		  /* of those, the ones of the last file or folder that has any */
	const char *start, *end;  /* where these last ones are */
};

struct grouping {
	struct fs_site *site;
	struct fs_arena *arena;
	struct fs_map owners; /* by a clue and its hash */
	struct fs_sonic_dump *dumps;
};

static bool is_among(const char *word, size_t length, const char *const *words)
{
	for (; *words; words++)
		if (strlen(*words) == length && !strncasecmp(word, *words, length))
			return true;
	return false;
}

static bool is_database(const char *word, size_t length)
{
	static const char *const words[] = {
		"config", "configdb", "cfg",	 "appl",     "appldb",	"app",
		"appdb",  "state",    "statedb", "counters", "counter", "countersdb",
		"lldp",	  "bgp",      "frr",	 "summary",  "db",	NULL,
	};

	return is_among(word, length, words);
}

static bool is_form(const char *word, size_t length)
{
	static const char *const words[] = { "json", "txt",  "out",	"dump", "dumps",
					     "gz",   "xz",   "bz2",	"zst",	"tar",
					     "tgz",  "zip",  "ipv4",	"ipv6", "vrf",
					     "all",  "show", "running", NULL };

	return is_among(word, length, words);
}

static bool is_reading(const char *word, size_t length)
{
	static const char *const words[] = { "before", "after",	  "old",   "new", "first",
					     "second", "earlier", "later", "now", "t0",
					     "t1",     "t2",	  "a",	   "b",	  NULL };

	return is_among(word, length, words);
}

static bool is_in_word(char c)
{
	return isalnum((uint8_t)c) || c & 0x80;
}

static uint64_t add_word(uint64_t hash, const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = fs_mix(hash + tolower((uint8_t)word[i]));
	return fs_mix(hash + 1);
}

/* "counters2" is the database's name and a number. */
static size_t word_length(const char *at)
{
	size_t letters = 0, length;

	while (isalpha((uint8_t)at[letters]))
		letters++;
	for (length = letters; is_in_word(at[length]);)
		length++;
	return is_database(at, letters) && isdigit((uint8_t)at[letters]) ? letters : length;
}

/* "20260131" or "2026-01-31" */
static bool starts_date(const char *at, size_t digits)
{
	return digits >= SHORTEST_DATE ||
	       (digits == 4 && !strncmp(at, "20", 2) && at[4] == '-' && isdigit((uint8_t)at[5]));
}

static struct path parse_path(const char *at)
{
	struct path path = { 0 };
	bool is_new_part = true, follows_database = false, follows_date = false;
	bool follows_name = true; /* a number there is a part of that name, as in "leaf-2" */

	for (size_t length; *at; at += length) {
		length = word_length(at);
		/* A colon stands between an archive and its member. */
		if (*at == '/' || (*at == ':' && at[1] == ' ')) {
			is_new_part = follows_name = true;
			follows_database = follows_date = false;
		}
		if (!length) {
			length = 1;
			continue;
		}
		size_t digits = strspn(at, "0123456789");

		follows_date |= follows_database && starts_date(at, digits);
		if (is_database(at, length)) {
			follows_database = true;
			follows_name = false;
			continue;
		}
		if (is_form(at, length) || (follows_date && digits))
			continue;
		path.all = add_word(path.all, at, length);
		if (digits == length ? !follows_name : follows_database && is_reading(at, length))
			continue;
		path.without_reading = add_word(path.without_reading, at, length);
		path.last = add_word(is_new_part ? 0 : path.last, at, length);
		path.start = is_new_part ? at : path.start;
		path.end = at + length;
		is_new_part = false;
		follows_name = true;
	}
	return path;
}

static uint64_t key_of(enum clue clue, uint64_t hash)
{
	return fs_mix(hash) + clue;
}

static fs_id owner_by(const struct grouping *g, enum clue clue, uint64_t hash)
{
	return fs_map_get(&g->owners, key_of(clue, hash));
}

static void note(struct grouping *g, enum clue clue, uint64_t hash, fs_id owner)
{
	fs_id before = owner_by(g, clue, hash);

	owner = before == FS_NONE || before == owner ? owner : AMBIGUOUS;
	g->arena->failed |= fs_map_put(&g->owners, key_of(clue, hash), owner) != 0;
}

static uint64_t hash_of_name(const char *name)
{
	return parse_path(name).without_reading;
}

/* A switch is known by the first of its dumps. Several may have the factory name. */
static fs_id owner_by_identity(struct grouping *g, const struct fs_sonic_dump *dump)
{
	uint64_t identity = add_word(dump->mac, dump->name, strlen(dump->name));

	if (owner_by(g, BY_IDENTITY, identity) == FS_NONE)
		note(g, BY_IDENTITY, identity, dump - g->dumps);
	return owner_by(g, BY_IDENTITY, identity);
}

static fs_id owner_by_place(const struct grouping *g, const struct fs_sonic_dump *dump,
			    const struct path *path)
{
	fs_id owner = owner_by(g, BY_FILE, fs_hash_string(dump->file));

	if (owner == FS_NONE)
		owner = owner_by(g, BY_PATH, path->all);
	if (owner == FS_NONE)
		owner = owner_by(g, BY_PATH, path->without_reading);
	return owner;
}

/* LLDP may give the name with a domain, or the name from before a change; and eth0's address. */
static fs_id owner_by_lldp(struct grouping *g, const struct fs_sonic_dump *dump,
			   const struct path *path)
{
	fs_id owner = owner_by_place(g, dump, path);
	size_t length = strcspn(dump->name, ".");

	if (owner < AMBIGUOUS) {
		const struct fs_sonic_dump *named = &g->dumps[owner];

		if ((dump->mac && dump->mac == named->mac) ||
		    (strcspn(named->name, ".") == length &&
		     !strncasecmp(dump->name, named->name, length)))
			return owner;
	}
	owner = strcasecmp(dump->name, FACTORY_NAME)
			? owner_by(g, BY_NAME, hash_of_name(dump->name))
			: FS_NONE;
	return owner < AMBIGUOUS && !g->dumps[owner].is_named_by_lldp ? owner
								      : owner_by_identity(g, dump);
}

static void place_named(struct grouping *g, struct fs_sonic_dump *dump)
{
	struct path path = parse_path(dump->file);

	dump->owner =
		dump->is_named_by_lldp ? owner_by_lldp(g, dump, &path) : owner_by_identity(g, dump);
	note(g, BY_FILE, fs_hash_string(dump->file), dump->owner);
	note(g, BY_PATH, path.all, dump->owner);
	note(g, BY_NAME, hash_of_name(dump->name), dump->owner);
}

/* Dumps that go with no named one make a switch that is named after their path. */
static fs_id owner_without_name(struct grouping *g, struct fs_sonic_dump *dump,
				const struct path *path)
{
	fs_id owner = owner_by(g, BY_PATH_WITHOUT_READING, path->without_reading);
	/* With no name to go by, a number may as well tell two switches apart as two readings. */
	bool is_numbered = path->all != path->without_reading;

	if (owner != FS_NONE)
		return owner;
	dump->name_by_file =
		path->start && !is_numbered
			? fs_arena_strndup(&g->site->arena, path->start, path->end - path->start)
			: dump->file;
	if (!is_numbered)
		note(g, BY_PATH_WITHOUT_READING, path->without_reading, dump - g->dumps);
	note(g, BY_FILE, fs_hash_string(dump->file), dump - g->dumps);
	return dump - g->dumps;
}

static void place_unnamed(struct grouping *g, struct fs_sonic_dump *dump, bool is_first_in_file)
{
	struct path path = parse_path(dump->file);

	dump->owner = owner_by_place(g, dump, &path);
	if (dump->owner == FS_NONE && path.start)
		dump->owner = owner_by(g, BY_NAME, path.last);
	if (dump->owner == FS_NONE)
		dump->owner = owner_without_name(g, dump, &path);
	if (dump->owner != AMBIGUOUS)
		return;
	dump->owner = FS_NONE;
	if (is_first_in_file)
		fs_site_gap(g->site, FS_GAP_UNREAD, FS_TOPIC_FILES,
			    "%s has a dump that names no switch, and could be of several, so it "
			    "was not used: give each switch a file or a folder of its own",
			    dump->file);
}

static int compare_places(const void *a, const void *b)
{
	const struct fs_sonic_dump *x = a, *y = b;

	return strverscmp(x->file, y->file) ?: FS_COMPARE(x->line, y->line) ?: FS_COMPARE(x->time, y->time);
}

static int compare_owners(const void *a, const void *b)
{
	const struct fs_sonic_dump *x = a, *y = b;

	return FS_COMPARE(x->owner, y->owner) ?: FS_COMPARE(x->time, y->time) ?: compare_places(a, b);
}

void fs_sonic_group(struct fs_sonic_dumps *dumps, struct fs_site *site)
{
	struct fs_sonic_dump *all = dumps->items, *end = all + dumps->count;
	struct grouping g = { site, &dumps->arena, .dumps = all };
	const char *file = NULL;

	FS_SORT(all, dumps->count, compare_places);
	for (struct fs_sonic_dump *dump = all; dump < end; dump++)
		if (dump->name && !dump->is_named_by_lldp)
			place_named(&g, dump);
	for (struct fs_sonic_dump *dump = all; dump < end; dump++)
		if (dump->name && dump->is_named_by_lldp)
			place_named(&g, dump);
	for (struct fs_sonic_dump *dump = all; dump < end; dump++) {
		if (dump->name)
			continue;
		place_unnamed(&g, dump, dump->file != file);
		file = dump->file;
	}
	fs_map_free(&g.owners);
	FS_SORT(all, dumps->count, compare_owners);
}

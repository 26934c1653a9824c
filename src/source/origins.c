#include "source/origins.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "model/host_name.h"
#include "source/loader.h"
#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-_."
#define LIST_LETTERS NAME_LETTERS "[],"
#define DECORATION "=#*-+<>[]: \t"

enum { CLUSH_RULE = 15, DSHBAK_RULE = 16, MAX_TASKS = 1 << 18, MAX_QUOTE = 200 };

/* Why a label is taken for a host's. */
enum { BY_PREFIX, BY_HOST_LIST, BY_HEADING, BY_CERTAINTY };

static bool is_one_of(struct fs_span word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strlen(words[i]) == (size_t)word.length &&
		    !strncasecmp(word.text, words[i], word.length))
			return true;
	return false;
}

/* These stand before a colon as a host's name does. */
static bool is_program(struct fs_span word)
{
	static const char *const programs[] = {
		"bash",	   "-bash",   "sh",	    "zsh",	  "ssh",    "sudo",  "srun",
		"clush",   "ibwarn",  "ibpanic",    "iberror",	  "ibstat", "error", "fatal",
		"warning", "usage",   "slurmstepd", "libibverbs", "salloc", "note",  "fabscope",
		"env",	   "timeout", "ibstatus",   "ibv_devinfo"
	};

	return is_one_of(word, programs, FS_COUNT(programs)) ||
	       (word.length > 3 && !strncmp(word.text + word.length - 3, ".sh", 3));
}

static bool is_task(const char *label)
{
	return !label[strspn(label, DIGITS)];
}

/* NULL without memory. */
static struct fs_speaker *speaker_of(struct fs_origins *o, struct fs_span label, unsigned clue)
{
	uint64_t key = fs_hash(label.text, label.length);
	fs_id id = fs_map_get(&o->by_label, key);

	if (id == FS_NONE) {
		const char *copy = fs_arena_strndup(&o->arena, label.text, label.length);

		id = o->count;
		o->arena.failed |= !copy || !FS_APPEND(o->speakers, o->count) ||
				   fs_map_put(&o->by_label, key, id);
		if (id == o->count)
			return NULL;
		o->speakers[id].label = copy;
	}
	o->speakers[id].clue = FS_MAX(o->speakers[id].clue, clue);
	return &o->speakers[id];
}

static void set_current(struct fs_origins *o, struct fs_span label, unsigned clue)
{
	const struct fs_speaker *speaker = label.length ? speaker_of(o, label, clue) : NULL;

	o->current = speaker ? speaker - o->speakers + 1 : 0;
}

static void note_complaint(struct fs_origins *o, struct fs_speaker *speaker, const char *text,
			   bool is_failure)
{
	if (!speaker || speaker->has_failed || (speaker->complaint && !is_failure) || !*text)
		return;
	speaker->complaint = fs_arena_strndup(&o->arena, text, strnlen(text, MAX_QUOTE));
	speaker->has_failed = is_failure;
}

/* "gpu[1-2] (2)" as clush writes it, or "gpu3". Moves `at` past it. */
static struct fs_span scan_hosts(const char **at)
{
	struct fs_span hosts = { *at, strspn(*at, LIST_LETTERS) };

	*at += hosts.length;
	if (fs_starts_with(*at, " (") && (*at)[2 + strspn(*at + 2, DIGITS)] == ')')
		*at = strchr(*at, ')') + 1;
	return hosts;
}

/*
 * "pdsh@admin: gpu3: ssh exited with exit code 255", "clush: gpu[3-4] (2): command timeout" or
 * "srun: error: gpu3: task 2: Exited with exit code 127".
 */
static bool read_launcher(struct fs_origins *o, const char *line)
{
	const char *at = line;

	if (fs_starts_with(line, "pdsh@") && strstr(line, ": "))
		at = strstr(line, ": ") + 2;
	else if (!fs_scan_words(&at, "clush:") && !fs_scan_words(&at, "srun: error:"))
		return false;
	at = fs_skip_blanks(at);
	struct fs_span hosts = scan_hosts(&at);

	if (!hosts.length || !fs_starts_with(at, ": "))
		return false;
	at += 2;
	struct fs_speaker *speaker;

	if (fs_starts_with(at, "task ") && strspn(at + 5, DIGITS)) {
		speaker = speaker_of(o, (struct fs_span){ at + 5, strspn(at + 5, DIGITS) },
				     BY_CERTAINTY);
		if (speaker)
			speaker->host = fs_arena_strndup(&o->arena, hosts.text, hosts.length);
	} else {
		speaker = speaker_of(o, hosts, BY_CERTAINTY);
	}
	note_complaint(o, speaker, at, true);
	return true;
}

static bool is_host_name(struct fs_span name)
{
	name.length = fs_host_short_length(name);
	return name.length && name.length <= FS_HOSTLIST_MAX_NAME &&
	       strspn(name.text, NAME_LETTERS) >= (size_t)name.length &&
	       isalpha((uint8_t)*name.text) && !fs_host_name_fault(name);
}

static bool has_digit(struct fs_span name)
{
	return strcspn(name.text, DIGITS) < (size_t)name.length;
}

bool fs_is_netdev_name(struct fs_span name, bool is_expected)
{
	/* The kernel's and udev's, then those that cloud providers and vendors give. */
	static const char *const stems[] = { "eth",  "eno",  "ens",  "enp",   "enP",  "enx",
					     "bond", "rdma", "roce", "benic", "rail", "em" };
	enum { CERTAIN = 6, MAX_LENGTH = 15 };

	for (size_t i = 0;
	     name.length <= MAX_LENGTH && i < (is_expected ? FS_COUNT(stems) : CERTAIN); i++) {
		int length = strlen(stems[i]);
		const char *rest = name.text + length;

		if (name.length <= length || !fs_starts_with(name.text, stems[i]))
			continue;
		if (!strcmp(stems[i], "enx"))
			return name.length == MAX_LENGTH;
		/* Hosts are numbered with leading zeros, and interfaces are not. */
		return isdigit((uint8_t)*rest) &&
		       !(*rest == '0' && name.length > length + 1 && isdigit((uint8_t)rest[1]));
	}
	return false;
}

/* The interface in what a loop echoes, such as "eth0" or "== eth0 =="; else an empty span. */
static struct fs_span netdev_in_heading(const char *line, bool is_expected)
{
	const char *at = line + strspn(line, DECORATION);

	if (fs_scan_words(&at, "interface"))
		at += strspn(at, DECORATION);
	struct fs_span name = { at, strspn(at, NAME_LETTERS) };

	at += name.length;
	while (name.length && name.text[name.length - 1] == '-')
		name.length--;
	if (at[strspn(at, DECORATION)] || !fs_is_netdev_name(name, is_expected))
		name.length = 0;
	return name;
}

/* NULL if it is empty. */
static const char *keep(struct fs_origins *o, struct fs_span text)
{
	return text.length ? fs_arena_strndup(&o->arena, text.text, text.length) : NULL;
}

/* A line of a host or a task that has not begun a dump. `hostname` there names the task's host. */
static enum fs_clue read_prefixed(struct fs_origins *o, const char *line)
{
	const char *at = line;
	struct fs_span label = scan_hosts(&at);

	if (!label.length || *at != ':' || !fs_is_blank(at[1]) || is_program(label))
		return FS_CLUE_NONE;
	at = fs_skip_blanks(at + 1);
	struct fs_span rest = { at, strlen(at) };
	bool is_failure = fs_text_is_failure(at);
	struct fs_speaker *speaker = speaker_of(o, label, BY_PREFIX);
	struct fs_span netdev = netdev_in_heading(at, o->is_of_netdevs || !isdigit((uint8_t)*line));

	if (speaker && netdev.length)
		speaker->netdev = keep(o, netdev);
	else if (speaker && is_task(speaker->label) && !speaker->host && !is_failure &&
		 !at[strspn(at, NAME_LETTERS)] && is_host_name(rest))
		speaker->host = fs_arena_strdup(&o->arena, at);
	else
		note_complaint(o, speaker, at, is_failure);
	return is_failure && (o->has_prefixes || o->has_groups || has_digit(label)) ? FS_CLUE_REMARK
										    : FS_CLUE_NONE;
}

static struct fs_span next_word(const char **at)
{
	const char *word = *at + strspn(*at, " \t'\"");
	struct fs_span span = { word, strcspn(word, " \t'\";") };

	*at = word + span.length;
	*at += **at == ';';
	return span;
}

static bool is_word(struct fs_span word, const char *text)
{
	return is_one_of(word, &text, 1);
}

/*
 * The command after "[root@gpu12 ~]# ", "ann@gpu12:~$ ", "gpu12:~ # ", "gpu12# ", "$ " or the "+ "
 * of `set -x`; NULL if the line has no prompt.
 */
static const char *after_prompt(const char *line, struct fs_span *host)
{
	const char *end = *line == '+' ? line : line + strcspn(line, "$#>%");
	const char *sign = memchr(line, '@', end - line), *start = sign ? sign + 1 : line;

	*host = (struct fs_span){ start, strspn(start, NAME_LETTERS) };
	const char *rest = start + host->length;

	if (!*end || (end[1] && end[1] != ' ') ||
	    !(sign || rest == end || fs_starts_with(rest, ":~") || fs_starts_with(rest, ":/")))
		return NULL;
	return fs_skip_blanks(end + 1);
}

/* The hosts after -w, unless -x takes some away. */
static void expect_hosts(struct fs_origins *o, const char *at)
{
	for (struct fs_span word; !strstr(at, " -x") && (word = next_word(&at)).length;) {
		if (*word.text != '-' || word.text[word.length - 1] != 'w')
			continue;
		word = next_word(&at);
		if (word.length && strspn(word.text, LIST_LETTERS) == (size_t)word.length)
			speaker_of(o, word, BY_HOST_LIST);
	}
}

/* The host on which the tool runs. Any word before it but these may take it to another. */
static struct fs_span host_that_runs(struct fs_origins *o, const char *at, const char *tool,
				     struct fs_span host)
{
	static const char *const local[] = { "sudo", "time", "hostname", "date", "&&" };

	for (struct fs_span word; word = next_word(&at), word.text + word.length <= tool;) {
		if (is_word(word, "ssh")) {
			host = next_word(&at);
			const char *sign = memchr(host.text, '@', host.length);

			if (sign)
				host = (struct fs_span){ sign + 1,
							 host.text + host.length - sign - 1 };
			continue;
		}
		if (is_word(word, "pdsh") || is_word(word, "clush"))
			expect_hosts(o, at);
		if (!is_one_of(word, local, FS_COUNT(local)))
			return (struct fs_span){ "", 0 };
	}
	return is_host_name(host) ? host : (struct fs_span){ "", 0 };
}

/* Any argument but -v picks a device, and any filter but a pager may drop one. */
static bool is_filtered(const char *tool)
{
	static const char *const harmless[] = { "-v",	"--verbose",  "2>&1", "|",	"dshbak",
						"-c",	"clubak",     "-b",   "less",	"more",
						"cat",	"done",	      "&&",   "ibstat", "ibstatus",
						"sudo", "ibv_devinfo" };

	for (struct fs_span word; (word = next_word(&tool)).length;) {
		if (is_word(word, "tee") || is_word(word, ">"))
			next_word(&tool);
		else if (!is_one_of(word, harmless, FS_COUNT(harmless)))
			return true;
	}
	return false;
}

static const char *find_ethtool(const char *command)
{
	return strstr(command, "ethtool -S ") ?: strstr(command, "ethtool --statistics ");
}

/* Its argument, unless the shell gave that another value. */
static const char *netdev_of_ethtool(struct fs_origins *o, const char *tool)
{
	struct fs_span word;

	next_word(&tool);
	next_word(&tool);
	word = next_word(&tool);
	int length = strspn(word.text, NAME_LETTERS);

	if (length < word.length && !strchr("|>&", word.text[length]))
		return NULL;
	return keep(o, (struct fs_span){ word.text, length });
}

static bool read_command(struct fs_origins *o, const char *line)
{
	struct fs_span host;
	const char *command = after_prompt(line, &host);

	/* A script may echo its commands without a prompt. */
	if (!command && find_ethtool(line) == line) {
		command = line;
		host.length = 0;
	}
	if (!command)
		return false;
	const char *ethtool = find_ethtool(command);
	const char *tool = strstr(command, "ibstat") ?: strstr(command, "ibv_devinfo") ?: ethtool ?: strstr(command, "lldpc");

	if (tool || host.length) {
		o->is_of_netdevs = ethtool;
		o->netdev = ethtool ? netdev_of_ethtool(o, ethtool) : NULL;
	}

	/* A heading holds for the commands below it, if their prompts name no host. */
	if (!tool && !host.length)
		return false;
	o->is_filtered = tool && is_filtered(tool);
	if (tool && !host.length && command == tool && o->current)
		return true;
	host = tool ? host_that_runs(o, command, tool, host) : (struct fs_span){ "", 0 };
	/* Output that went to a file is not missing here. */
	if (tool && strstr(tool, " >"))
		host.length = 0;
	set_current(o, host, BY_CERTAINTY);
	return true;
}

static bool read_netdev_heading(struct fs_origins *o, const char *line)
{
	struct fs_span name = netdev_in_heading(line, o->is_of_netdevs);

	if (name.length)
		o->netdev = keep(o, name);
	return name.length;
}

/* What a loop echoes: "gpu12", "=== gpu12 ===" or "Host: gpu12". */
static bool read_heading(struct fs_origins *o, const char *line)
{
	static const char *const words[] = { "host", "hostname", "node" };
	const char *at = line + strspn(line, DECORATION);
	struct fs_span name = { at, strspn(at, NAME_LETTERS) };

	if (is_one_of(name, words, FS_COUNT(words))) {
		at += name.length + strspn(at + name.length, DECORATION);
		name = (struct fs_span){ at, strspn(at, NAME_LETTERS) };
	}
	at += name.length;
	while (name.length && name.text[name.length - 1] == '-')
		name.length--;
	if (at[strspn(at, DECORATION)] || !is_host_name(name) || !has_digit(name))
		return false;
	if (o->current && is_word(name, o->speakers[o->current - 1].label))
		return true;
	set_current(o, name, BY_HEADING);
	return true;
}

/* dshbak and `clush -b` put the hosts between two rules of dashes. */
static bool read_ruled(struct fs_origins *o, const char *line)
{
	size_t dashes = strspn(line, "-");
	const char *above = o->ruled, *at = line;
	bool follows_rule = o->rule == CLUSH_RULE || o->rule == DSHBAK_RULE;

	o->rule = dashes >= 3 && !line[dashes] ? dashes : 0;
	o->ruled = NULL;
	if (o->rule && above) {
		set_current(o, (struct fs_span){ above, strlen(above) }, BY_CERTAINTY);
		o->has_groups = true;
		o->rule = 0;
		return true;
	}
	struct fs_span hosts = scan_hosts(&at);

	if (!o->rule && follows_rule && !*at && !is_program(hosts))
		o->ruled = fs_arena_strndup(&o->arena, hosts.text, hosts.length);
	return o->rule || o->ruled;
}

enum fs_clue fs_origins_read(struct fs_origins *o, const char *line)
{
	if (!*line)
		return FS_CLUE_NONE;
	if (read_launcher(o, line))
		return FS_CLUE_REMARK;
	if (read_ruled(o, line) || read_netdev_heading(o, line) || read_command(o, line) ||
	    read_heading(o, line))
		return FS_CLUE_BOUNDARY;
	enum fs_clue clue = read_prefixed(o, line);
	struct fs_speaker *current = o->current ? &o->speakers[o->current - 1] : NULL;

	if (clue || !current || current->has_output)
		return clue;
	note_complaint(o, current, line, fs_text_is_failure(line));
	return FS_CLUE_REMARK;
}

enum fs_clue fs_origins_read_behind(struct fs_origins *o, const char *prefix, const char *line)
{
	struct fs_span netdev = netdev_in_heading(line, true), label = { prefix, strlen(prefix) };
	struct fs_speaker *speaker = netdev.length ? speaker_of(o, label, BY_CERTAINTY) : NULL;

	if (!speaker)
		return FS_CLUE_NONE;
	speaker->netdev = keep(o, netdev);
	return FS_CLUE_BOUNDARY;
}

void fs_origins_note_prefix(struct fs_origins *o, const char *prefix)
{
	struct fs_speaker *speaker =
		speaker_of(o, (struct fs_span){ prefix, strlen(prefix) }, BY_CERTAINTY);

	if (speaker)
		speaker->has_output = true;
	o->has_prefixes = true;
}

void fs_origins_note_output(struct fs_origins *o)
{
	o->rule = 0;
	o->ruled = NULL;
	if (!o->current)
		return;
	o->speakers[o->current - 1].has_output = true;
	o->has_headings |= o->speakers[o->current - 1].clue == BY_HEADING;
}

static const char *hosts_of(struct fs_origins *o, const struct fs_speaker *speaker)
{
	if (speaker->host || !is_task(speaker->label))
		return speaker->host ?: speaker->label;
	return fs_arena_printf(&o->arena, FS_TASK_NAME "%lu", strtoul(speaker->label, NULL, 10));
}

static fs_id find_speaker(const struct fs_origins *o, const char *prefix)
{
	return prefix ? fs_map_get(&o->by_label, fs_hash(prefix, strlen(prefix))) : o->current - 1;
}

void fs_origins_expect_failure(struct fs_origins *o, const char *prefix)
{
	fs_id id = find_speaker(o, prefix);

	if (id != FS_NONE)
		o->speakers[id].is_failure_expected = true;
}

struct fs_whose fs_origins_find(struct fs_origins *o, const char *prefix)
{
	fs_id id = find_speaker(o, prefix);

	if (id == FS_NONE)
		return (struct fs_whose){ .is_guess = true, .netdev = o->netdev };
	const struct fs_speaker *speaker = &o->speakers[id];

	return (struct fs_whose){ hosts_of(o, speaker),
				  speaker->clue == BY_HEADING ||
					  (is_task(speaker->label) && !speaker->host),
				  speaker->netdev ?: o->netdev };
}

static bool is_believed(const struct fs_origins *o, const struct fs_speaker *speaker)
{
	switch (speaker->clue) {
	case BY_PREFIX:
		return o->has_prefixes ||
		       (speaker->has_failed && (o->has_groups || strpbrk(speaker->label, DIGITS)));
	case BY_HOST_LIST:
		return o->has_prefixes || o->has_groups;
	case BY_HEADING:
		return o->has_headings;
	default:
		return true;
	}
}

/* The hosts of the speakers, each of which is taken once. */
struct roll {
	struct fs_origins *origins;
	struct fs_hostlist list;
	struct fs_map taken;
	const char **names; /* the latest that were taken */
	uint32_t count;
};

static void take_hosts(struct roll *roll, const char *hosts)
{
	uint32_t first = roll->list.count;
	bool *failed = &roll->origins->arena.failed;
	struct fs_error why;

	*failed |= !hosts || fs_hostlist_expand(&roll->list, hosts, &why) == -ENOMEM;
	for (uint32_t i = first; i < roll->list.count && !*failed; i++) {
		struct fs_span name = { roll->list.names[i], strlen(roll->list.names[i]) };
		uint64_t key = fs_hash(name.text, fs_host_short_length(name));

		if (fs_map_get(&roll->taken, key) != FS_NONE)
			continue;
		*failed |= fs_map_put(&roll->taken, key, 0) || !FS_APPEND(roll->names, roll->count);
		if (!*failed)
			roll->names[roll->count - 1] = name.text;
	}
}

/* srun numbers its tasks from 0, so a number that is left out printed nothing. */
static void take_silent_tasks(struct roll *roll)
{
	struct fs_origins *o = roll->origins;
	unsigned long end = 0;
	uint8_t *spoke = o->has_prefixes ? calloc(MAX_TASKS, 1) : NULL;
	char name[32];

	o->arena.failed |= o->has_prefixes && !spoke;
	for (uint32_t i = 0; spoke && i < o->count; i++) {
		unsigned long task = strtoul(o->speakers[i].label, NULL, 10);

		if (is_task(o->speakers[i].label) && task < MAX_TASKS) {
			spoke[task] = true;
			end = o->speakers[i].has_output ? FS_MAX(end, task) : end;
		}
	}
	for (unsigned long task = 0; task < end; task++) {
		snprintf(name, sizeof(name), FS_TASK_NAME "%lu", task);
		if (!spoke[task])
			take_hosts(roll, name);
	}
	free(spoke);
}

static const char *taken_list(struct roll *roll)
{
	uint32_t count = roll->count;

	roll->count = 0;
	return count ? fs_hostlist_compress(&roll->origins->arena, roll->names, count) : NULL;
}

void fs_origins_name_absent(struct fs_origins *o, const char *file, struct fs_fabric *f)
{
	const struct fs_speaker *end = o->speakers + o->count, *example = NULL;
	struct roll roll = { o };
	const char *hosts;

	for (const struct fs_speaker *s = o->speakers; s < end; s++)
		if (s->has_output)
			take_hosts(&roll, hosts_of(o, s));
	roll.count = 0;
	for (const struct fs_speaker *s = o->speakers; s < end; s++) {
		if (!s->complaint || !is_believed(o, s))
			continue;
		uint32_t before = roll.count;

		take_hosts(&roll, hosts_of(o, s));
		if (roll.count > before)
			example = example ?: s;
		else if (s->has_failed && s->has_output && !s->is_failure_expected)
			fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, 0,
				      "%s: the output of %s may be incomplete: %s", file,
				      hosts_of(o, s) ?: "", s->complaint);
	}
	unsigned lost = FS_MIN(roll.count, UINT16_MAX);

	if ((hosts = taken_list(&roll)) && example)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, lost,
			      "%s: the command failed on %s (%s: %s)", file, hosts,
			      hosts_of(o, example) ?: "", example->complaint);
	for (const struct fs_speaker *s = o->speakers; s < end; s++)
		if (is_believed(o, s) && !s->has_output)
			take_hosts(&roll, hosts_of(o, s));
	take_silent_tasks(&roll);
	lost = FS_MIN(roll.count, UINT16_MAX);
	if ((hosts = taken_list(&roll)))
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, lost,
			      "%s: the command printed nothing on %s", file, hosts);
	fs_hostlist_free(&roll.list);
	fs_map_free(&roll.taken);
	free(roll.names);
}

void fs_origins_free(struct fs_origins *o)
{
	free(o->speakers);
	fs_map_free(&o->by_label);
	fs_arena_free(&o->arena);
}

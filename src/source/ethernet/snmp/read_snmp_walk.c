/*
 * The text of net-snmp's snmpbulkwalk or snmpwalk, for one switch or for several in a row.
 *
 * No message quotes a line of it: a saved command line may hold a community or a password.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "source/ethernet/snmp/value.h"
#include "source/loader.h"
#include "source/margin.h"
#include "util/scan.h"
#include "util/when.h"

enum {
	MOST_LINES_ABOVE = 40, /* a walk, beside net-snmp's complaints about MIBs */
	MAX_OID_TEXT = 256,
	MAX_WALKS = 1 << 16,
	MAX_IDLE_LINES = 1 << 18,
};

/* The commands in docs/roce.md put these around a walk. */
static const char start_mark[] = "# walk started ", end_mark[] = "# walk ended";

#define HOW_TO_WALK "collect it with the commands in docs/roce.md"

struct lines {
	unsigned long first, count;
};

/* What is known of the walk that is being read, beside its rows. */
struct progress {
	bool is_seen[FS_SNMP_MAX_COLUMNS];
	const struct fs_snmp_column *first;
	bool awaits_end;
	unsigned long objects;
	const char *failure;
	unsigned long failure_line;
	struct lines unreadable, stray, symbolic;

	/* The rows of the column that is being read, and of the one before, which can show a cut.
	 */
	const struct fs_snmp_column *last;
	uint32_t rows, rows_before;
	bool is_in_lldp;
};

struct reading {
	struct fs_parse *p;
	struct fs_snmp_walk walk;
	struct progress progress;
	unsigned walks, nameless;
	unsigned long idle_lines;
	char prefix[MAX_OID_TEXT]; /* as pdsh puts one before each line: "leaf1:" */

	/* Lines that start with `run` are all of `column`, or if that is NULL, all of no use. */
	char run[MAX_OID_TEXT];
	size_t run_length;
	const struct fs_snmp_column *column;

	const struct fs_snmp_column *pending; /* its value may go on in the next line */
	enum fs_snmp_rest rest;
	struct fs_snmp_value value;
};

/* What went wrong, if the line is a complaint of net-snmp's. */
static const char *failure_in(const char *line)
{
	static const struct {
		const char *mark, *words;
	} failures[] = {
		{ "Timeout: No Response", "the switch did not answer" },
		{ "walk: Timeout", "the switch did not answer" },
		{ "Unknown host", "the switch's name is unknown" },
		{ "Unknown user name", "the switch refused the credentials" },
		{ "Authentication failure", "the switch refused the credentials" },
		{ "Decryption error", "the switch refused the credentials" },
		{ "authorizationError", "the switch refused the credentials" },
		{ "No securityName specified", "no credentials were set" },
		{ "No community name specified", "no credentials were set" },
		{ "OID not increasing", "the switch gave its rows out of order, which -Cc allows" },
		{ "Error in packet", "the switch answered with an error" },
		{ "snmpbulkwalk: ", "snmpbulkwalk failed" },
		{ "snmpwalk: ", "snmpwalk failed" },
	};

	for (size_t i = 0; i < FS_COUNT(failures); i++)
		if (strstr(line, failures[i].mark))
			return failures[i].words;
	return NULL;
}

static bool is_mib_warning(const char *line)
{
	static const char *const openings[] = {
		"Cannot find module", "Cannot adopt OID", "MIB search path", "Did not find '",
		"Unlinked OID",	      "Undefined ",	  "Bad operator",    "Expected \"",
		"Created directory",  "End of MIB",	  "Should be ",
	};

	for (size_t i = 0; i < FS_COUNT(openings); i++)
		if (fs_starts_with(line, openings[i]))
			return true;
	return false;
}

static const char *without_prefix(const char *line)
{
	const char *rest = fs_text_after_host(line);

	return rest && fs_snmp_is_object(rest) ? rest : line;
}

static bool claims_head(const char *data, size_t size)
{
	struct fs_head head = { .data = data, .size = size };

	for (const char *line; (line = fs_head_line(&head));) {
		line += fs_margin_length(line);
		if (fs_snmp_is_object(without_prefix(line)) || fs_starts_with(line, start_mark) ||
		    fs_starts_with(line, "Timeout: No Response") ||
		    fs_starts_with(line, "snmpbulkwalk: "))
			return true;
		if ((head.number > MOST_LINES_ABOVE || fs_reader_claiming(line)) &&
		    !is_mib_warning(line))
			break;
	}
	return false;
}

static void note(struct lines *lines, unsigned long line)
{
	if (!lines->count++)
		lines->first = line;
}

static void note_failure(struct reading *r, const char *words)
{
	r->walk.is_cut = true;
	r->walk.is_lldp_cut |= r->progress.is_in_lldp;
	if (r->progress.failure)
		return;
	r->progress.failure = words;
	r->progress.failure_line = r->p->in->line;
}

/* The file's name without its folder and endings, for a switch that gives no name. */
static const char *name_from_outside(struct reading *r)
{
	const char *name = *r->prefix ? r->prefix : basename(r->p->in->name);
	int length = 0;

	while (name[length] && name[length] != ':' &&
	       !(length && name[length] == '.' && isalpha((uint8_t)name[length + 1])))
		length++;
	if (*r->prefix || !r->nameless++)
		return fs_arena_strndup(&r->p->site->arena, name, length);
	return fs_arena_printf(&r->p->site->arena, "%.*s-%u", length, name, r->nameless);
}

static size_t table_length(const struct fs_snmp_column *column)
{
	const char *dot = memrchr(column->oid, '.', strlen(column->oid) - 1);

	return dot - column->oid;
}

/* Every agent has ifTable as far as ifOutDiscards, and the neighbours' table as far as their ports.
 */
static bool ends_in_a_table(const struct reading *r)
{
	const struct progress *at = &r->progress;
	const struct fs_snmp_column *last = at->last, *next = last ? last + 1 : NULL;

	if (!last || !last->name)
		return false;
	if (at->rows < at->rows_before)
		return true;
	bool has_next = next < fs_snmp_columns + fs_snmp_column_count &&
			!strncmp(last->oid, next->oid, table_length(last) + 1) &&
			!at->is_seen[next - fs_snmp_columns];

	return has_next && at->rows_before &&
	       (fs_starts_with(last->name, "lldpRem")
			? strcmp(last->name, "lldpRemSysDesc") != 0
			: fs_starts_with(last->name, "if") && strcmp(last->name, "ifAlias") != 0);
}

static void name_lines(struct reading *r, const struct lines *lines, enum fs_gap_kind kind,
		       const char *why)
{
	if (lines->count)
		fs_fabric_gap(r->p->f, kind, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: %s; %lu such line%s skipped", r->p->in->name, lines->first,
			      why, lines->count, lines->count == 1 ? " was" : "s were");
}

static void name_gaps(struct reading *r)
{
	const struct progress *at = &r->progress;
	const char *name = r->walk.lldp_name ?: r->walk.name;

	if (at->failure && !at->objects)
		fs_fabric_gap(r->p->f, FS_GAP_UNREAD, FS_TOPIC_FILES, 0, 0,
			      "%s:%lu: the walk is empty: %s", r->p->in->name, at->failure_line,
			      at->failure);
	else if (at->failure)
		fs_fabric_gap(r->p->f, FS_GAP_CUT_SHORT, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the walk%s%s is cut short: %s; " HOW_TO_WALK, r->p->in->name,
			      at->failure_line, name ? " of " : "", name ?: "", at->failure);
	name_lines(r, &at->unreadable, FS_GAP_UNREAD,
		   "this line is not as `snmpbulkwalk -On` prints it");
	name_lines(r, &at->symbolic, FS_GAP_NOT_OFFERED,
		   "this object has a name in place of its numbers, so walk with -On");
}

static int end_walk(struct reading *r)
{
	struct progress *at = &r->progress;
	int status = 0;

	if (at->awaits_end)
		note_failure(r, "its last line is missing");
	if (!at->first && at->objects)
		fs_fabric_gap(r->p->f, FS_GAP_UNREAD, FS_TOPIC_FILES, 0, 0,
			      "%s: the walk has neither ports nor neighbours; " HOW_TO_WALK,
			      r->p->in->name);
	name_gaps(r);
	if (r->walk.is_too_big)
		status = fs_fail_at(r->p->err, r->p->in, -EFBIG,
				    "the walk has a table of over %d rows, or over %d Ethernet "
				    "interfaces",
				    FS_SNMP_MAX_ROWS, FS_SNMP_MAX_COUNTED_ROWS);
	else if (++r->walks > MAX_WALKS)
		status = fs_fail_at(r->p->err, r->p->in, -EFBIG,
				    "the file holds more than %d walks", MAX_WALKS);
	else if (at->first && !r->walk.arena.failed)
		fs_snmp_add_switch(&r->walk, r->p,
				   r->walk.lldp_name ?: r->walk.name ?: name_from_outside(r));
	if (r->walk.arena.failed || r->p->site->arena.failed)
		status = fs_fail_memory(r->p->err);
	fs_snmp_walk_free(&r->walk);
	*at = (struct progress){ 0 };
	r->run_length = 0;
	return status;
}

/* For a walk that has no mark at its end. */
static int end_unmarked_walk(struct reading *r)
{
	if (ends_in_a_table(r))
		note_failure(r, "it ends in the middle of a table");
	return r->progress.objects || r->progress.failure || r->progress.awaits_end ? end_walk(r)
										    : 0;
}

static void take_value(struct reading *r, const struct fs_snmp_column *column)
{
	const struct fs_snmp_value *value = &r->value;

	/* An agent may give an empty string for a number that it lacks. */
	if (value->is_string && !value->size && !column->is_string)
		return;
	if (value->is_string == column->is_string &&
	    (!column->index_count || value->index_count == column->index_count))
		column->take(&r->walk, column, value);
	else if (column->name) /* the others may stand for several columns, some of them names */
		note(&r->progress.unreadable, r->p->in->line);
}

static void end_value(struct reading *r)
{
	/* If its quote is never closed, the lines after the first may be anything. */
	if (r->pending && r->rest == FS_SNMP_MORE_QUOTED) {
		r->value.size = strcspn((const char *)r->value.bytes, "\n");
		r->value.bytes[r->value.size] = '\0';
	}
	if (r->pending)
		take_value(r, r->pending);
	r->pending = NULL;
	r->rest = FS_SNMP_WHOLE;
}

/* `rest` follows the run's text in the line. */
static void take_object(struct reading *r, const char *rest)
{
	struct progress *at = &r->progress;

	if (at->stray.count) {
		at->unreadable.first = at->unreadable.first ?: at->stray.first;
		at->unreadable.count += at->stray.count;
		at->stray.count = 0;
	}
	at->objects++;
	/* Of a value that is not wanted, it only matters that it may go on. */
	if (!r->column) {
		r->rest = FS_SNMP_MORE_TEXT;
		return;
	}
	enum fs_snmp_rest more = fs_snmp_read_value(&r->value, rest);

	at->rows++;
	if (more == FS_SNMP_WHOLE) {
		take_value(r, r->column);
	} else if (more == FS_SNMP_UNREADABLE && r->p->in->unterminated) {
		note_failure(r, "it ends in the middle of a line");
	} else if (more == FS_SNMP_UNREADABLE) {
		/* With its MIB loaded, net-snmp prints bytes in an index as a string. */
		bool is_symbolic = strcspn(rest, "'\"[") < strcspn(rest, "=");

		note(is_symbolic ? &at->symbolic : &at->unreadable, r->p->in->line);
	} else if (more != FS_SNMP_ABSENT) {
		r->pending = r->column;
		r->rest = more;
	}
}

/*
 * `oid` lacks its first "1.". Returns the length of its start that all lines of the column share;
 * or with no column, the start that shows that it is none of ours.
 */
static size_t find_by_numbers(const char *oid, const struct fs_snmp_column **found)
{
	size_t longest = 0;

	*found = NULL;
	for (size_t i = 0; i < fs_snmp_column_count; i++) {
		const char *own = fs_snmp_columns[i].oid;
		size_t same = 0;

		while (own[same] && own[same] == oid[same])
			same++;
		if (!own[same]) {
			*found = &fs_snmp_columns[i];
			return same;
		}
		longest = FS_MAX(longest, same);
	}
	longest += strspn(oid + longest, "0123456789");
	return longest + (oid[longest] != '\0');
}

/* The same for "ifDescr.7", or "mib-2.47.1.1.1.1.2.7" where the table's own MIB was not loaded. */
static size_t find_by_name(const char *name, const struct fs_snmp_column **found)
{
	static const struct {
		const char *name, *oid;
	} roots[] = { { "mib-2.", "3.6.1.2.1." },
		      { "transmission.", "3.6.1.2.1.10." },
		      { "enterprises.", "3.6.1.4.1." },
		      { "org.", "3." } };
	size_t length = strcspn(name, ". ");
	char oid[MAX_OID_TEXT];

	for (size_t i = 0; i < FS_COUNT(roots); i++) {
		if (!fs_starts_with(name, roots[i].name))
			continue;
		snprintf(oid, sizeof(oid), "%s%s", roots[i].oid, name + length + 1);
		size_t used = find_by_numbers(oid, found);

		return length + 1 + used - FS_MIN(used, strlen(roots[i].oid));
	}
	*found = NULL;
	for (size_t i = 0; i < fs_snmp_column_count; i++) {
		const char *own = fs_snmp_columns[i].name;

		if (own && !strncmp(own, name, length) && !own[length])
			*found = &fs_snmp_columns[i];
	}
	return length + (name[length] != '\0');
}

/* Whether the name is from a MIB of which some columns are known only by their numbers. */
static bool may_be_wanted(const char *line)
{
	static const char *const modules[] = { "CISCO-PFC",  "CISCO-SWITCH-QOS", "CISCO-BGP4",
					       "ARISTA-PFC", "ARISTA-QUEUE",	 "ARISTA-BGP",
					       "CUMULUS-",   "JUNIPER-DOM",	 ".iso." };

	for (size_t i = 0; i < FS_COUNT(modules); i++)
		if (fs_starts_with(line, modules[i]))
			return true;
	return false;
}

static size_t find_column(const char *line, const struct fs_snmp_column **found)
{
	const char *at = line + (*line == '.');

	if (fs_starts_with(at, "1.") || fs_starts_with(at, "iso.")) {
		at = strchr(at, '.') + 1;
		return at - line + find_by_numbers(at, found);
	}
	at = strstr(line, "::") + 2;
	return at - line + find_by_name(at, found);
}

static bool starts_next_walk(const struct progress *at, const struct fs_snmp_column *column)
{
	return at->is_seen[column - fs_snmp_columns] &&
	       (column->is_identity || (column == at->first && column != at->last));
}

static bool may_be_in_table(const char *line, const struct fs_snmp_column *column)
{
	const char *name = strstr(line, "::"), *oid = strchr(line + 1, '.');

	if (name && isupper((uint8_t)*line))
		return column->name && !strncmp(name + 2, column->name, 2);
	return oid && !strncmp(oid + 1, column->oid, table_length(column) + 1);
}

static int start_run(struct reading *r, const char *line)
{
	static const char uptime[] = "DISMAN-EVENT-MIB::sysUpTimeInstance ";
	struct progress *at = &r->progress;
	const struct fs_snmp_column *column;
	char respelt[MAX_OID_TEXT];

	if (fs_starts_with(line, uptime)) {
		snprintf(respelt, sizeof(respelt), "1.3.6.1.2.1.1.3.0 %s", line + strlen(uptime));
		line = respelt;
	}
	size_t length = find_column(line, &column);
	/* The end of an agent's objects comes under the OID of the last. */
	bool is_next = column && starts_next_walk(at, column) && !strstr(line, "= No more var");
	int status = is_next ? end_unmarked_walk(r) : 0;

	if (column && column != at->last) {
		bool is_same_table =
			at->last && !strncmp(column->oid, at->last->oid, table_length(column) + 1);

		at->rows_before = is_same_table && column->name ? at->rows : 0;
		at->rows = 0;
		at->last = column;
		at->first = at->first ?: column;
		at->is_seen[column - fs_snmp_columns] = true;
	}
	/* A walk that has left the table was not cut in it. */
	if (!column && at->last && !may_be_in_table(line, at->last))
		at->last = NULL;
	if (!column && may_be_wanted(line))
		note(&at->symbolic, r->p->in->line);
	at->is_in_lldp = fs_starts_with(line, "LLDP") || memmem(line, length, ".0.8802.", 8);
	r->column = column;
	r->run_length = length < sizeof(r->run) && !(column && column->is_identity) ? length : 0;
	memcpy(r->run, line, r->run_length);
	take_object(r, line + length);
	return status;
}

static int start_marked_walk(struct reading *r, const char *time)
{
	struct timespec moment;
	int status = end_unmarked_walk(r);

	r->progress.awaits_end = true;
	if (fs_moment_parse(time, 0, 0, &moment))
		r->walk.time = moment.tv_sec;
	else
		note(&r->progress.unreadable, r->p->in->line);
	return status;
}

static int take_remark(struct reading *r, const char *line, bool is_in_text)
{
	struct progress *at = &r->progress;
	const char *failure = failure_in(line);

	if (fs_starts_with(line, start_mark))
		return start_marked_walk(r, line + strlen(start_mark));
	if (!strcmp(line, end_mark)) {
		at->awaits_end = false;
		if (!at->objects)
			note_failure(r, "snmpbulkwalk printed nothing");
		return end_walk(r);
	}
	if (++r->idle_lines > MAX_IDLE_LINES + 4 * at->objects)
		return fs_fail_at(r->p->err, r->p->in, -EFBIG,
				  "over %d lines are blank or foreign, as in no real walk",
				  MAX_IDLE_LINES);
	if (failure && *line != '#')
		note_failure(r, failure);
	else if (r->p->in->unterminated && (*line == '.' || fs_starts_with(line, "iso")))
		note_failure(r, "it ends in the middle of a line");
	else if (fs_reader_claiming(line) && !is_in_text)
		note(&at->unreadable, r->p->in->line);
	else if (is_in_text)
		r->rest = FS_SNMP_MORE_TEXT;
	else if (*line && at->objects && !fs_text_is_typed(line) && !is_mib_warning(line))
		note(&at->stray, r->p->in->line);
	return 0;
}

/* Another prefix starts another switch's walk. */
static int strip_prefix(struct reading *r, char **line)
{
	size_t length = without_prefix(*line) == *line ? 0 : strcspn(*line, ":") + 1;
	int status = 0;

	if (length && (length != strlen(r->prefix) || !fs_starts_with(*line, r->prefix))) {
		end_value(r);
		status = r->progress.objects ? end_unmarked_walk(r) : 0;
		snprintf(r->prefix, sizeof(r->prefix), "%.*s", (int)length, *line);
	}
	if (*r->prefix && fs_starts_with(*line, r->prefix))
		*line += fs_skip_blanks(*line + strlen(r->prefix)) - *line;
	return status;
}

static bool is_in_run(const struct reading *r, const char *line)
{
	return r->run_length && !strncmp(line, r->run, r->run_length);
}

static int take_other_line(struct reading *r, char *raw)
{
	char plain[MAX_OID_TEXT];

	/* Blanks inside quotes are bytes of the value, so a copy is looked at first. */
	if (r->rest == FS_SNMP_MORE_QUOTED && !*r->prefix) {
		snprintf(plain, sizeof(plain), "%s", raw);
		const char *start = fs_reader_plain_line(plain);

		if (!fs_snmp_is_object(start + fs_margin_length(start)) &&
		    !fs_starts_with(start, "# walk ") && !failure_in(start)) {
			r->rest = fs_snmp_continue(&r->value, r->rest, raw);
			return 0;
		}
	}
	char *line = fs_reader_plain_line(raw);

	line += fs_margin_length(line);
	int status = strip_prefix(r, &line);
	bool is_object = fs_snmp_is_object(line), is_in_text = r->rest == FS_SNMP_MORE_TEXT;
	enum fs_snmp_rest more = is_object || !r->pending
					 ? FS_SNMP_UNREADABLE
					 : fs_snmp_continue(&r->value, r->rest, line);

	if (status || (!*line && r->rest == FS_SNMP_MORE_HEX && ++r->idle_lines < MAX_IDLE_LINES))
		return status;
	if (more != FS_SNMP_UNREADABLE) {
		r->rest = more;
		return 0;
	}
	end_value(r);
	if (!is_object)
		return take_remark(r, line, is_in_text);
	if (!is_in_run(r, line))
		return start_run(r, line);
	take_object(r, line + r->run_length);
	return 0;
}

static int read_walks(struct reading *r)
{
	struct fs_input *in = r->p->in;
	char *line;
	int status;

	in->may_be_damaged = true;
	while ((status = fs_input_line(in, &line, r->p->err)) > 0) {
		if (in->has_nul && r->progress.objects)
			return fs_fail_not_text(r->p->err, in->name, in->line);
		if (is_in_run(r, line)) {
			end_value(r);
			take_object(r, line + r->run_length);
		} else if ((status = take_other_line(r, line))) {
			return status;
		}
	}
	if (status)
		return status;
	if (in->cut_short || (r->pending && r->rest == FS_SNMP_MORE_QUOTED && in->unterminated)) {
		r->pending = NULL;
		note_failure(r, "the file ends early");
	}
	end_value(r);
	return end_unmarked_walk(r);
}

static int read_file(struct fs_parse *p)
{
	struct reading *r = calloc(1, sizeof(*r));

	if (!r)
		return fs_fail_memory(p->err);
	r->p = p;
	r->walk.site = p->site;
	int status = read_walks(r);

	fs_snmp_walk_free(&r->walk);
	free(r);
	return status;
}

const struct fs_reader fs_reader_snmp_walk = {
	.name = "SNMP walk", .rank = FS_RANK_SITE, .claims_head = claims_head, .read = read_file
};

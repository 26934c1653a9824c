/* Reads sacct's tables and scontrol's Key=Value lists. */
#include "source/slurm/records.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "util/array.h"
#include "util/scan.h"

enum {
	MAX_COLUMNS = 256,   /* --format=ALL has about 120 */
	MAX_TITLE_LINES = 4, /* a note, or the prompt and the command, above the output */
	NO_FIELD = FS_SLURM_FIELD_COUNT,
};

/* As sacct, `sacct --completion` and scontrol call them. */
static const struct {
	const char *name;
	enum fs_slurm_field field;
} field_names[] = {
	{ "JobID", FS_SLURM_ID },
	{ "JobIDRaw", FS_SLURM_RAW_ID },
	{ "ArrayJobId", FS_SLURM_ARRAY_ID },
	{ "ArrayTaskId", FS_SLURM_ARRAY_TASK },
	{ "HetJobId", FS_SLURM_HET_ID },
	{ "HetJobOffset", FS_SLURM_HET_OFFSET },
	{ "PackJobId", FS_SLURM_HET_ID }, /* before 20.02 */
	{ "PackJobOffset", FS_SLURM_HET_OFFSET },
	{ "JobName", FS_SLURM_NAME },
	{ "User", FS_SLURM_USER },
	{ "UserId", FS_SLURM_USER },
	{ "State", FS_SLURM_STATE },
	{ "JobState", FS_SLURM_STATE },
	{ "NodeList", FS_SLURM_HOSTS },
	{ "BatchHost", FS_SLURM_BATCH_HOST },
	{ "FailedNode", FS_SLURM_FAILED_NODE },
	{ "Start", FS_SLURM_BEGIN },
	{ "StartTime", FS_SLURM_BEGIN },
	{ "End", FS_SLURM_END },
	{ "EndTime", FS_SLURM_END },
	{ "WorkDir", FS_SLURM_FOLDER },
	{ "StdOut", FS_SLURM_STDOUT },
	{ "StdErr", FS_SLURM_STDERR },
};

struct reader {
	struct fs_slurm_records *records;
	struct fs_input *in;
	struct fs_error *err;
	enum { TITLE, TABLE, KEYS } form;
	unsigned title_lines;

	/* Of a table. Without -P the separator is a blank, and a ruler gives the columns' ends. */
	char separator;
	unsigned column_count, columns[MAX_COLUMNS];
	bool has_ruler;
	size_t ends[MAX_COLUMNS];
};

static unsigned field_named(const char *name)
{
	for (size_t i = 0; i < FS_COUNT(field_names); i++)
		if (!strcasecmp(name, field_names[i].name))
			return field_names[i].field;
	return NO_FIELD;
}

static bool means_nothing(const char *value)
{
	static const char *const words[] = {
		"", "(null)", "None", "None assigned", "Unknown", "N/A"
	};

	for (size_t i = 0; i < FS_COUNT(words); i++)
		if (!strcasecmp(value, words[i]))
			return true;
	return false;
}

static int start_record(struct reader *r)
{
	if (r->records->count == FS_SLURM_MAX_RECORDS)
		return fs_fail_at(r->err, r->in, -E2BIG,
				  "more than %d jobs and steps: save one job, with sacct -j",
				  FS_SLURM_MAX_RECORDS);
	struct fs_slurm_record *record = FS_APPEND(r->records->list, r->records->count);

	if (!record)
		return fs_fail_memory(r->err);
	record->line = r->in->line;
	return 0;
}

/* The first value of a field counts: a later one may be part of a comment or a command. */
static int set_field(struct reader *r, unsigned field, char *value)
{
	const char **fields = r->records->list[r->records->count - 1].fields;

	value = fs_trim(value);
	if (field == NO_FIELD || fields[field] || means_nothing(value))
		return 0;
	fields[field] = fs_arena_strdup(&r->records->arena, value);
	return fields[field] ? 0 : fs_fail_memory(r->err);
}

/* Cuts the next cell from `*at`, which is NULL after the last. Spreadsheets put some in quotes. */
static char *cut_cell(char **at, char separator)
{
	char *cell = *at, *from = cell;

	while (*from == ' ')
		from++;
	char *quote = *from == '"' ? from + 1 : NULL;

	while (quote && (quote = strchr(quote, '"')) && quote[1] == '"')
		quote += 2;
	if (quote && (!quote[1] || quote[1] == separator)) {
		char *to = cell;

		*at = quote[1] ? quote + 2 : NULL;
		for (from++; from < quote; from += *from == '"' ? 2 : 1)
			*to++ = *from;
		*to = '\0';
		return cell;
	}
	*at = from;
	return strsep(at, (char[]){ separator, '\0' });
}

static bool has_column(const struct reader *r, unsigned field)
{
	for (unsigned i = 0; i < r->column_count; i++)
		if (r->columns[i] == field)
			return true;
	return false;
}

static bool take_header(struct reader *r, char *line)
{
	const char *separator = strpbrk(line, "|\t;,");
	unsigned known = 0;

	r->separator = *(separator ?: " ");
	r->column_count = 0;
	for (char *at = line; at && r->column_count < MAX_COLUMNS;) {
		unsigned field = field_named(fs_trim(cut_cell(&at, r->separator)));

		r->columns[r->column_count++] = field;
		known += field != NO_FIELD;
	}
	return known > 1 && (has_column(r, FS_SLURM_ID) || has_column(r, FS_SLURM_RAW_ID));
}

static void take_ruler(struct reader *r, const char *line)
{
	unsigned count = 0;

	for (size_t i = 0; line[i] && count < r->column_count; i++)
		if (line[i] == '-' && line[i + 1] != '-')
			r->ends[count++] = i + 1;
	r->column_count = count;
	r->has_ruler = true;
}

static unsigned cut_at_ruler(const struct reader *r, char *line, char **cells)
{
	size_t length = strlen(line), start = 0;

	for (unsigned i = 0; i < r->column_count; i++) {
		cells[i] = line + FS_MIN(start, length);
		line[FS_MIN(r->ends[i], length)] = '\0';
		start = r->ends[i] + 1;
	}
	return r->column_count;
}

/* sacct does not escape a '|' in a job's name, so surplus cells are joined to that. */
static unsigned cut_at_separators(const struct reader *r, char *line, char **cells)
{
	unsigned count = 0, found = 1;

	for (const char *at = line; (at = strchr(at, '|')); at++)
		found++;
	bool has_surplus = r->separator == '|' && found > r->column_count && *line != '"';

	for (char *at = line; at && count < MAX_COLUMNS; count++) {
		if (!has_surplus || count >= r->column_count ||
		    r->columns[count] != FS_SLURM_NAME) {
			cells[count] = cut_cell(&at, r->separator);
			continue;
		}
		cells[count] = strsep(&at, "|");
		for (; at && found > r->column_count; found--) {
			at[-1] = '|';
			strsep(&at, "|");
		}
	}
	while (count > r->column_count && !*fs_skip_blanks(cells[count - 1]))
		count--;
	return count;
}

static int take_row(struct reader *r, char *line)
{
	char *cells[MAX_COLUMNS];
	bool is_row = false;

	if (!line[strspn(line, "- ")]) {
		if (r->separator == ' ' && !r->has_ruler)
			take_ruler(r, line);
		return 0;
	}
	unsigned count =
		r->has_ruler ? cut_at_ruler(r, line, cells) : cut_at_separators(r, line, cells);

	for (unsigned i = 0; i < FS_MIN(count, r->column_count); i++) {
		if (r->columns[i] != FS_SLURM_ID && r->columns[i] != FS_SLURM_RAW_ID)
			continue;
		const char *id = fs_trim(cells[i]);

		if (field_named(id) != NO_FIELD)
			return 0; /* the header again: several outputs in one file */
		is_row |= isdigit((unsigned char)*id) && !strpbrk(id, " :");
	}
	if (!is_row) {
		r->records->in_log = true;
		return 0;
	}
	if (count != r->column_count)
		return fs_fail_at(r->err, r->in, -EINVAL,
				  "%u fields where the header has %u: save the output of sacct -P "
				  "as it is",
				  count, r->column_count);
	int status = start_record(r);

	for (unsigned i = 0; !status && i < count; i++)
		status = set_field(r, r->columns[i], cells[i]);
	return status;
}

/* The length of the key in "Key=Value", such as "CPUs/Task"; or 0. */
static size_t key_length(const char *at)
{
	size_t length = 0;

	if (!isupper((unsigned char)*at))
		return 0;
	while (isalnum((unsigned char)at[length]) || (at[length] && strchr(":/_", at[length])))
		length++;
	return at[length] == '=' ? length : 0;
}

/* Free text, which has a line of its own unless the job is on one line. */
static bool fills_its_line(const char *key)
{
	static const char *const keys[] = { "Command",	     "Comment",	   "AdminComment",
					    "SystemComment", "SubmitLine", "WorkDir",
					    "StdOut",	     "StdErr" };

	for (size_t i = 0; i < FS_COUNT(keys); i++)
		if (!strcmp(key, keys[i]))
			return true;
	return false;
}

/* The blank before the next key, or NULL. Values may hold blanks. */
static char *end_of_value(char *value)
{
	char *blank = strchr(value, ' ');

	while (blank && !key_length(blank + 1))
		blank = strchr(blank + 1, ' ');
	return blank;
}

static bool starts_job(const char *line)
{
	return fs_starts_with(line, "JobId=") && isdigit((unsigned char)line[strlen("JobId=")]);
}

static int take_keys(struct reader *r, char *line)
{
	int status = starts_job(line) ? start_record(r) : 0;

	if (!key_length(line)) {
		r->records->in_log = true;
		return 0;
	}
	for (char *key = line, *end; !status && key; key = end ? end + 1 : NULL) {
		char *value = key + key_length(key);

		*value++ = '\0';
		unsigned field = field_named(key);

		if (field == FS_SLURM_NAME)
			end = strstr(value, " UserId=");
		else
			end = key == line && fills_its_line(key) ? NULL : end_of_value(value);
		if (end)
			*end = '\0';
		status = set_field(r, field, value);
	}
	return status;
}

/* An empty row, a shell's prompt, a chat's code fence, or a warning of Slurm's own. */
static bool is_noise(const char *line)
{
	size_t length = strlen(line);

	while (length && fs_is_blank(line[length - 1]))
		length--;
	if (!line[strspn(line, " \t\r|;,\"")] || fs_starts_with(line, "```") ||
	    fs_starts_with(line, "sacct: ") || fs_starts_with(line, "scontrol: "))
		return true;
	bool is_prompt = length && strchr("$#", line[length - 1]) && !strpbrk(line, "|=");

	return is_prompt || strstr(line, "$ sacct ") || strstr(line, "# sacct ") ||
	       strstr(line, "$ scontrol ") || strstr(line, "# scontrol ");
}

static int take_line(struct reader *r, char *line)
{
	const char *text = fs_skip_blanks(fs_plain_spaces(line));

	if (starts_job(text))
		r->form = KEYS;
	else if (is_noise(text))
		return 0;
	if (r->form == KEYS)
		return take_keys(r, fs_trim(line));
	if (r->form == TABLE)
		return take_row(r, line);
	if (take_header(r, line)) {
		r->form = TABLE;
		r->records->lacks_hosts = !has_column(r, FS_SLURM_HOSTS);
	} else {
		r->title_lines++;
	}
	return 0;
}

int fs_slurm_records_read(struct fs_slurm_records *records, struct fs_input *in,
			  struct fs_error *err)
{
	struct reader r = { .records = records, .in = in, .err = err };
	int status = 0;
	char *line;

	while (!status && !records->in_log && r.title_lines <= MAX_TITLE_LINES) {
		status = fs_input_line(in, &line, err);
		if (status <= 0)
			break;
		status = take_line(&r, line);
	}
	records->recognised = r.form != TITLE;
	return status;
}

void fs_slurm_records_free(struct fs_slurm_records *records)
{
	free(records->list);
	fs_arena_free(&records->arena);
	*records = (struct fs_slurm_records){ 0 };
}

/* Our own tracer's notes, as text or as JSON: see fabscope-trace(1). */
#include <stdio.h>

#include "source/log/private.h"

static bool is_json(const struct fs_log_line *line)
{
	return line->rest[0] == '"';
}

/* The value in `key=value`, `key="two words"` or `"key": value`; or NULL. */
static const char *field(const struct fs_log_line *line, const char *key)
{
	char pattern[32];

	snprintf(pattern, sizeof(pattern), is_json(line) ? "\"%s\":" : " %s=", key);
	const char *at = fs_log_after(line->rest, pattern);

	if (!at)
		return NULL;
	at = fs_skip_blanks(at);
	return at + (*at == '"');
}

static bool field_is(const struct fs_log_line *line, const char *key, const char *word)
{
	const char *value = field(line, key);

	return value && fs_log_name_length(value) == strlen(word) && fs_starts_with(value, word);
}

/* "LID 5", "LID 5 GID fe80::2", "GID fe80::2", "192.0.2.7", "192.0.2.7:20" or "[2001:db8::7]:20".
 */
static void take_peer(struct fs_log_reader *reader, struct fs_log_end *peer, const char *at)
{
	if (!at)
		return;
	if (fs_starts_with(at, "LID ")) {
		at += strlen("LID ");
		peer->lid = fs_log_lid(at);
		at = fs_skip_blanks(at + fs_log_name_length(at));
		if (!fs_starts_with(at, "GID "))
			return;
	}
	fs_log_take_gid(reader, peer,
			at + (fs_starts_with(at, "GID ") ? strlen("GID ") : *at == '['));
}

static enum fs_log_result note(struct fs_log_line *line, struct fs_log_entry *entry)
{
	struct fs_log_reader *reader = line->reader;
	const char *time = is_json(line) ? field(line, "time_us") : NULL;
	int port = fs_log_number(field(line, "port"));
	uint64_t time_us;

	if (time && fs_scan_decimal(&time, &time_us) && time_us / 1000000 <= UINT32_MAX) {
		line->time = (struct fs_log_time){ .ms = time_us / 1000, .has_zone = true };
		entry->time_ms = line->time.ms;
		entry->has_zone = true;
		entry->self.host = fs_log_host(reader, field(line, "host"));
		entry->writer = fs_log_writer(reader, entry->self.host,
					      fs_log_number(field(line, "pid")), -1);
	} else if (!strstr(line->text, "fabscope[")) {
		return FS_LOG_UNKNOWN;
	}
	entry->self.port = FS_MAX(port, 0);
	fs_log_take_device(reader, &entry->self, field(line, "device"));
	fs_log_take_gid(reader, &entry->self, field(line, "local_gid"));
	take_peer(reader, &entry->peer, field(line, "peer"));
	return FS_LOG_ENTRY;
}

static enum fs_log_result completion(struct fs_log_line *line, struct fs_log_entry *entry)
{
	fs_log_take_status(entry, fs_log_number(field(line, "status_code")));
	return note(line, entry);
}

static enum fs_log_result event(struct fs_log_line *line, struct fs_log_entry *entry)
{
	entry->meaning = fs_log_event_meaning(line->rest);
	return note(line, entry);
}

static enum fs_log_result cm_event(struct fs_log_line *line, struct fs_log_entry *entry)
{
	static const char *const failures[] = { "ADDR_ERROR", "ROUTE_ERROR", "CONNECT_ERROR",
						"UNREACHABLE", "REJECTED" };

	for (size_t i = 0; i < FS_COUNT(failures); i++)
		if (field_is(line, "kind", failures[i]))
			return note(line, entry);
	return note(line, entry) ? FS_LOG_KNOWN : FS_LOG_UNKNOWN;
}

/* Libraries probe with calls that may fail. These two do not fail in a sound job. */
static enum fs_log_result failed_call(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (field_is(line, "call", "ibv_modify_qp") || field_is(line, "call", "ibv_create_ah"))
		entry->meaning = FS_LOG_SETUP_FAILED;
	return note(line, entry);
}

static enum fs_log_result summary(struct fs_log_line *line, struct fs_log_entry *entry)
{
	return note(line, entry) ? FS_LOG_KNOWN : FS_LOG_UNKNOWN;
}

const struct fs_log_phrase fs_log_trace[] = {
	{ "completion-failed", .read = completion },
	{ "async-event", .read = event },
	{ " cm-event", FS_LOG_SETUP_FAILED, cm_event },
	{ "\"cm-event", FS_LOG_SETUP_FAILED, cm_event },
	{ "call-failed", FS_LOG_NOTE, failed_call },
	{ "Z summary", .read = summary },
	{ NULL },
};

#include "perfmgr/console.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "emit/escape.h"
#include "util/scan.h"

FS_PRINTF(2, 3) static int refuse(struct fs_console *c, const char *format, ...)
{
	struct fs_error line;
	va_list args;

	va_start(args, format);
	fs_vfail(&line, 0, format, args);
	va_end(args);
	fs_out_text(c->out, line.text);
	fs_out_char(c->out, '\n');
	return FS_CONSOLE_FAILED;
}

static int print_counters(struct fs_console *c, char *node)
{
	if (!*node)
		return refuse(c, "print_counters requires a node name or GUID to be specified");
	return fs_console_counters(c, node, FS_LAYOUT_FULL);
}

static int print_errors(struct fs_console *c, char *node)
{
	return fs_console_counters(c, *node ? node : NULL, FS_LAYOUT_ERRORS);
}

static int dump_counters(struct fs_console *c, char *form)
{
	if (*form && strcasecmp(form, "mach") != 0)
		return refuse(c, "\"%s\" option not found", form);
	return fs_console_counters(c, NULL, *form ? FS_LAYOUT_TABS : FS_LAYOUT_FULL);
}

static int request(struct fs_console *c, unsigned requests)
{
	c->ticket = fs_collector_request(c->collector, requests);
	return 0;
}

static int clear_counters(struct fs_console *c, FS_UNUSED char *rest)
{
	/* A sweep saves the clear; when disabled, the next one does. */
	bool enabled = fs_collector_pace(c->collector).enabled;

	return request(c, FS_REQUEST_CLEAR | (enabled ? FS_REQUEST_SWEEP : 0));
}

static int clear_inactive(struct fs_console *c, FS_UNUSED char *rest)
{
	return request(c, FS_REQUEST_FORGET);
}

static int rediscover(struct fs_console *c, FS_UNUSED char *rest)
{
	return request(c, FS_REQUEST_REDISCOVER);
}

static int sweep(struct fs_console *c, FS_UNUSED char *rest)
{
	fs_out_str(c->out, "sweep initiated...\n");
	return request(c, FS_REQUEST_SWEEP);
}

static int sweep_time(struct fs_console *c, char *seconds)
{
	struct fs_perfmgr_options options;
	struct fs_error err;

	if (fs_perfmgr_option_set(&options, "interval", seconds, &err))
		return refuse(c, "sweep_time requires a %stime period (in seconds) to be specified",
			      *seconds ? "positive " : "");
	fs_collector_set_interval(c->collector, options.interval_ms);
	return 0;
}

static int enable(struct fs_console *c, FS_UNUSED char *rest)
{
	fs_collector_enable(c->collector, true);
	return 0;
}

static int disable(struct fs_console *c, FS_UNUSED char *rest)
{
	fs_collector_enable(c->collector, false);
	return 0;
}

static int status(struct fs_console *c, FS_UNUSED char *rest)
{
	const struct fs_sweep_view *view = c->view;
	const struct fs_collector_health *h = &view->health;
	struct fs_collector_pace pace = fs_collector_pace(c->collector);

	fs_out_printf(c->out,
		      "Performance Manager status:\n"
		      "state                        : %s\n"
		      "sweep state                  : %s\n"
		      "sweep time                   : %gs\n"
		      "last sweep                   : %s, in %.3fs\n"
		      "sweeps/overruns              : %" PRIu64 "/%" PRIu64 "\n"
		      "ports watched/unread         : %u/%u\n"
		      "shard                        : %u/%u\n"
		      "open alarms                  : %u\n"
		      "history                      : ",
		      pace.enabled ? "Enabled" : "Disabled", pace.sweeping ? "Active" : "Sleeping",
		      pace.interval_ms / 1e3,
		      view->sweep.time_ms ? fs_time_local(view->sweep.time_ms).text : "never",
		      h->sweep_seconds, h->sweeps, h->overruns, view->watched->watched_count,
		      h->unread_ports, view->shard.index + 1, view->shard.count, view->alarm_count);
	if (*h->store_error.text)
		fs_out_textf(c->out, "NOT SAVED: %s", h->store_error.text);
	else
		fs_out_printf(c->out, "%.1f MB, up to sweep %" PRId64, h->store_bytes / 1e6,
			      h->saved_sweep);
	fs_out_char(c->out, '\n');
	return 0;
}

static int alarms(struct fs_console *c, char *form)
{
	struct fs_json json = { c->out };

	if (*form && strcasecmp(form, "json") != 0)
		return refuse(c, "\"%s\" option not found", form);
	for (uint32_t i = 0; i < c->view->alarm_count; i++) {
		if (*form)
			fs_alarm_json(&json, &c->view->alarms[i], c->view->name, NULL);
		else
			fs_alarm_text(c->out, &c->view->alarms[i]);
	}
	if (!*form && !c->view->alarm_count)
		fs_out_str(c->out, "No open alarms\n");
	return 0;
}

static char *take_word(char **line)
{
	char *word = *line, *end = word + strcspn(word, " \t");

	*line = fs_trim(end);
	*end = '\0';
	return word;
}

static const struct fs_alarm *find_alarm(const struct fs_sweep_view *view, const char *word)
{
	uint64_t id = 0;

	fs_parse_number(word, INT64_MAX, &id);
	for (const struct fs_alarm *a = view->alarms; a < view->alarms + view->alarm_count; a++)
		if ((uint64_t)a->id == id || !strcasecmp(a->key, word))
			return a;
	return NULL;
}

static int answer_alarm(struct fs_console *c, char *rest, bool closes)
{
	const char *word = take_word(&rest);
	const struct fs_alarm *alarm = *word ? find_alarm(c->view, word) : NULL;

	if (!*word)
		return refuse(c, "give the id or the key of an alarm; `alarms` lists them");
	if (!alarm)
		return refuse(c, "no open alarm has the id or key \"%s\"; `alarms` lists them",
			      word);
	if (strlen(rest) > FS_MAX_ALARM_NOTE)
		return refuse(c, "a note has at most %d bytes", FS_MAX_ALARM_NOTE);
	if (!(c->ticket = fs_collector_answer_alarm(c->collector, alarm->id, closes, rest)))
		return refuse(c, "out of memory");
	fs_out_textf(c->out, "%s: %s", closes ? "Closed" : "Acknowledged", alarm->summary);
	fs_out_char(c->out, '\n');
	if (closes && !alarm->ended_ms)
		fs_out_str(c->out,
			   "If its fault is still there, it is raised again. To stop that, "
			   "silence it; or for what is gone for good, run clear_inactive.\n");
	return 0;
}

static int acknowledge(struct fs_console *c, char *rest)
{
	return answer_alarm(c, rest, false);
}

static int close_alarm(struct fs_console *c, char *rest)
{
	return answer_alarm(c, rest, true);
}

static int nodes(struct fs_console *c, FS_UNUSED char *rest)
{
	const struct fs_fabric *f = &c->view->watched->remembered;

	for (fs_id node = 0; node < f->node_count; node++) {
		fs_out_text(c->out, f->nodes[node].name);
		fs_out_char(c->out, '\n');
	}
	return 0;
}

static int help(struct fs_console *c, char *rest);

static const struct command {
	const char *name, *alias, *arguments, *summary;
	int (*run)(struct fs_console *c, char *rest);
	bool reads_only;
} commands[] = {
	{ "status", NULL, "", "print the performance manager's state", status },
	{ "print_counters", "pc", "NAME|GUID[:PORT]", "print a node's counters", print_counters,
	  true },
	{ "print_errors", "pe", "[NAME|GUID[:PORT]]", "print only the errors", print_errors, true },
	{ "dump_counters", NULL, "[mach]", "print all counters, or all between tabs", dump_counters,
	  true },
	{ "clear_counters", NULL, "", "count from zero here; no device is reset", clear_counters },
	{ "clear_inactive", NULL, "", "forget the nodes and links that are gone", clear_inactive },
	{ "sweep", NULL, "", "read the counters now", sweep },
	{ "rediscover", NULL, "", "read the topology, then the counters", rediscover },
	{ "sweep_time", NULL, "SECONDS", "set the interval", sweep_time },
	{ "enable", NULL, "", "start the sweeps", enable },
	{ "disable", NULL, "", "stop the sweeps", disable },
	{ "alarms", NULL, "[json]", "print the open alarms", alarms, true },
	{ "ack", NULL, "ALARM [NOTE]", "mark an alarm as being dealt with", acknowledge },
	{ "close", NULL, "ALARM [NOTE]", "clear an alarm now", close_alarm },
	{ "nodes", NULL, "", "print the names of all nodes", nodes, true },
	{ "help", "?", "[COMMAND]", "print this", help, true },
};

static const struct command *find_command(const char *word)
{
	for (const struct command *row = commands; row < commands + FS_COUNT(commands); row++)
		if (!strcasecmp(word, row->name) || (row->alias && !strcasecmp(word, row->alias)))
			return row;
	return NULL;
}

static int help(struct fs_console *c, char *rest)
{
	const struct command *only = find_command(rest);

	if (!only)
		fs_out_str(c->out, "Commands, with or without a leading perfmgr or pm:\n");
	for (const struct command *row = commands; row < commands + FS_COUNT(commands); row++) {
		char usage[64];

		snprintf(usage, sizeof(usage), "%s%s%s %s", row->name, row->alias ? "|" : "",
			 row->alias ?: "", row->arguments);
		if (!only || only == row)
			fs_out_printf(c->out, "  %-35s %s\n", usage, row->summary);
	}
	return 0;
}

const char *fs_console_command_name(size_t index)
{
	return index < FS_COUNT(commands) ? commands[index].name : NULL;
}

int fs_console_run(struct fs_console *c, char *line)
{
	line = fs_trim(line);
	const char *word = take_word(&line);

	if (!strcasecmp(word, "perfmgr") || !strcasecmp(word, "pm"))
		word = take_word(&line);
	const struct command *command = find_command(*word ? word : "status");

	if (!command)
		return refuse(c, "\"%s\" option not found", word);
	if (*line && !*command->arguments)
		return refuse(c, "%s takes no argument", command->name);
	if (!command->reads_only && !c->collector)
		return refuse(c, "%s needs a running perfmgr", command->name);
	return command->run(c, line);
}

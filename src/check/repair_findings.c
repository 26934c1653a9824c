/* Links that are under repair, and those that should be isolated and are not. */
#include <inttypes.h>

#include "check/rule.h"

/* After so long, a command that has not confirmed its Set is no longer running. */
enum { COMMAND_MS = 60 * 1000 };

static const struct fs_fault under_repair = {
	.kind = FS_KIND_LINK_UNDER_REPAIR,
	.severity = FS_INFO,
	.badness = 5,
};
static const struct fs_fault isolation_lost = {
	.kind = FS_KIND_ISOLATION_LOST,
	.severity = FS_WARNING,
	.badness = 8,
};

static struct fs_finding *find(struct fs_check *c, const struct fs_fault *fault,
			       const struct fs_repair *repair)
{
	struct fs_finding *finding = fs_check_find(c, fault);
	struct fs_repeat repeat = fs_repairs_repeat(c->facts->repairs, repair);

	for (int side = 0; side < 2 && repair->ends[side].guid; side++) {
		const struct fs_event_place *end = &repair->ends[side];

		fs_finding_place(
			finding,
			&(struct fs_place){ .node = end->node,
					    .guid = end->guid,
					    .port = end->port,
					    .port_id = fs_port_at(c->f, end->guid, end->port),
					    .cable_serial = end->cable_serial,
					    .host = end->host && *end->host ? end->host : NULL,
					    .far_end = side });
	}
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "repair", repair->number);
	FS_MEASURE(finding, "repair_state", fs_repair_state_name(repair->state));
	fs_finding_evidence(finding, "%s: %s", fs_time_local(repair->last_step->time_ms).text,
			    repair->last_step->summary);
	fs_check_note_repeat(c, finding, &repeat);
	return finding;
}

static void forbid_work(struct fs_finding *finding, const struct fs_repair *repair)
{
	fs_finding_action(
		finding,
		"Do not touch the cable yet. Run `fabscope repair isolate %" PRIu64
		" --yes` again; or, if the work is done, `fabscope repair restore %" PRIu64
		" --yes`.",
		repair->number, repair->number);
}

static void report_lost(struct fs_check *c, const struct fs_repair *repair, const char *what)
{
	struct fs_finding *finding = find(c, &isolation_lost, repair);

	fs_finding_summary(finding, "%s %s", fs_repair_link_name(c->arena, repair->ends), what);
	forbid_work(finding, repair);
}

static void report(struct fs_check *c, const struct fs_repair *repair)
{
	static const struct {
		const char *state, *advice, *command, *option;
	} rows[] = {
		[FS_REPAIR_ISOLATING] = { "its isolation is not confirmed",
					  "Unless that command is still running", "isolate",
					  " --yes" },
		[FS_REPAIR_ISOLATED] = { "it is isolated", "When the work is done", "restore",
					 " --yes" },
		[FS_REPAIR_RESTORING] = { "its restoring is not confirmed",
					  "Unless that command is still running", "restore",
					  " --yes" },
		[FS_REPAIR_RESTORED] = { "it is restored, but not verified",
					 "While traffic crosses it", "verify", "" },
		[FS_REPAIR_FAILED] = { "it failed its verification", "To work on it again",
				       "isolate", " --yes" },
	};
	struct fs_finding *finding = find(c, &under_repair, repair);
	bool is_isolated = repair->state == FS_REPAIR_ISOLATED;
	bool is_lost = is_isolated && fs_repair_lost_isolation(c->f, repair);
	const char *state = rows[repair->state].state;
	const char *task = is_isolated && repair->task.summary ? repair->task.action : "";

	if (is_lost)
		state = fs_repair_has_link(c->f, repair) ? "its link is up again"
							 : "its port is enabled again";
	fs_finding_summary(finding, "%s is under repair%s%s%s: %s",
			   fs_repair_link_name(c->arena, repair->ends), *repair->note ? " (" : "",
			   repair->note, *repair->note ? ")" : "", state);
	if (repair->task.summary)
		fs_finding_evidence(finding, "the repair is for: %s", repair->task.summary);
	if (is_lost)
		forbid_work(finding, repair);
	else
		fs_finding_action(finding, "%s%s%s, run `fabscope repair %s %" PRIu64 "%s`.", task,
				  *task ? " " : "", rows[repair->state].advice,
				  rows[repair->state].command, repair->number,
				  rows[repair->state].option);
}

static void judge(struct fs_check *c, const struct fs_repair *repair)
{
	const struct fs_port *port = fs_repair_port(c->f, &repair->ends[0]);
	bool has_link = fs_repair_has_link(c->f, repair);
	bool is_abandoned = repair->state == FS_REPAIR_ISOLATING &&
			    fs_reading_ms(c->f->time) > repair->last_step->time_ms + COMMAND_MS;

	if (!port && !fs_repair_port(c->f, &repair->ends[1]))
		return;
	report(c, repair);
	if (!fs_repair_lost_isolation(c->f, repair))
		return;
	if (is_abandoned)
		report_lost(c, repair, "was to be isolated, but that command did not finish");
	else if (repair->state == FS_REPAIR_ISOLATED && has_link)
		report_lost(c, repair, "was isolated for repair, but has come up again");
	else if (repair->state == FS_REPAIR_ISOLATED)
		report_lost(c, repair, "was isolated for repair, but its port is enabled again");
}

void fs_report_repairs(struct fs_check *c)
{
	fs_for_each_repair(repair, c->facts->repairs)
		if (fs_repair_is_active(repair))
			judge(c, repair);
}

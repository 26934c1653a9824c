/* /fabric: what `check --state-dir --html` writes, with the open alarms among its findings. */
#include "page/page.h"

#include "perfmgr/daemon/documents.h"
#include "source/state_dir.h"

enum { LEAST_RELOAD_S = 30, MOST_RELOAD_S = 600 };
enum { ALARM_BADNESS = 5 }; /* alarms keep no rank, so on the page they get a middling one */

/* The finding of the same kind at the alarm's first place, or NULL. */
static struct fs_finding *twin_of(const struct fs_check *c, uint32_t count,
				  const struct fs_alarm *alarm)
{
	for (uint32_t i = 0; i < count && alarm->port_count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->kind != alarm->kind)
			continue;
		for (uint32_t at = 0; at < finding->place_count; at++)
			if (finding->places[at].guid == alarm->ports->guid &&
			    finding->places[at].port == alarm->ports->port)
				return finding;
	}
	return NULL;
}

static struct fs_finding *add_alarm(struct fs_check *c, const struct fs_alarm *alarm,
				    const struct fs_fabric *remembered)
{
	struct fs_fault fault = { .kind = alarm->kind < FS_KIND_COUNT ? alarm->kind
								      : FS_KIND_INCOMPLETE_INPUT,
				  .severity = alarm->severity,
				  .badness = ALARM_BADNESS };
	struct fs_finding *finding = fs_check_find(c, fs_check_own_fault(c, &fault));
	struct fs_span line;

	fs_finding_summary(finding, "%s", alarm->summary);
	for (const char *at = alarm->evidence; fs_alarm_next_evidence(&at, &line);)
		fs_finding_evidence(finding, "%.*s", line.length, line.text);
	fs_finding_action(finding, "%s", alarm->action);
	for (uint32_t i = 0; i < alarm->port_count; i++) {
		const struct fs_alarm_port *at = &alarm->ports[i];
		fs_id port = fs_port_at(c->f, at->guid, at->port);
		fs_id earlier = fs_port_at(remembered, at->guid, at->port);

		if (port != FS_NONE)
			fs_check_at_port(c, finding, &c->f->ports[port]);
		else if (earlier != FS_NONE)
			fs_check_at_earlier_port(c, finding, remembered,
						 &remembered->ports[earlier]);
		else
			fs_finding_place(finding, &(struct fs_place){ .node = at->node,
								      .guid = at->guid,
								      .port = at->port,
								      .port_id = FS_NONE });
	}
	return finding;
}

/* Alarms know what one reading cannot: links and switches that are gone, and older faults. */
static void add_alarms(struct fs_check *c, void *context)
{
	const struct fs_sweep_view *view = context;
	uint32_t checked = c->findings->count;

	for (uint32_t i = 0; i < view->alarm_count; i++) {
		const struct fs_alarm *alarm = &view->alarms[i];
		struct fs_finding *finding = twin_of(c, checked, alarm);

		if (!finding || finding->severity < alarm->severity ||
		    finding->place_count < alarm->port_count)
			finding = add_alarm(c, alarm, &view->watched->remembered);
		fs_finding_evidence(finding, "an alarm has been open since %s",
				    fs_time_utc(alarm->first_ms).text);
	}
}

int fs_document_fabric(struct fs_document_job *job, struct fs_error *err)
{
	const struct fs_perfmgr_options *options = &job->options;
	uint64_t reload_s = FS_MAX(job->interval_ms / 1000, LEAST_RELOAD_S);
	struct fs_settings settings;
	struct fs_fabric f = { 0 };
	struct fs_question question = { .settings = &settings,
					.amend = add_alarms,
					.context = job->view };
	struct fs_verdict verdict = { 0 };
	struct fs_page page = { .verdict = &verdict,
				.state_dir = options->state_dir,
				.reload_seconds = FS_MIN(reload_s, MOST_RELOAD_S) };

	fs_settings_init(&settings);
	int status = fs_settings_load_site(&settings, *options->settings ? options->settings : NULL,
					   err);

	status = status ?: fs_state_load(&f, options->state_dir, page.period, err);
	status = status ?: fs_judge_subnet(&verdict, &f, &question, err);
	status = status ?: fs_page_write(&job->text, &page, err);
	fs_verdict_free(&verdict);
	fs_fabric_free(&f);
	fs_settings_free(&settings);
	return status;
}

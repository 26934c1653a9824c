/* Checks and their findings. */
#include <stdlib.h>

#include "api/api.h"
#include "check/judge.h"

_Static_assert((int)FABSCOPE_WARNING == FS_WARNING && (int)FABSCOPE_CRITICAL == FS_CRITICAL,
	       "the public severities are ours");

struct fabscope_check {
	struct fs_findings list;
};

static const struct fs_finding *as_finding(const struct fabscope_finding *finding)
{
	return (const struct fs_finding *)finding;
}

int fabscope_check_run(struct fabscope *context, const struct fabscope_fabric *fabric,
		       struct fabscope_check **check)
{
	struct fs_verdict verdict = { 0 };
	locale_t callers = uselocale(context->locale);
	int status = fs_judge_subnet(&verdict, &fabric->f,
				     &(struct fs_question){ .settings = &context->settings },
				     &context->err);

	uselocale(callers);
	*check = status ? NULL : malloc(sizeof(**check));
	if (*check) {
		(*check)->list = verdict.findings;
		verdict.findings = (struct fs_findings){ 0 };
	}
	fs_verdict_free(&verdict);
	return status || *check ? status : fs_fail_memory(&context->err);
}

void fabscope_check_free(struct fabscope_check *check)
{
	if (check)
		fs_findings_free(&check->list);
	free(check);
}

enum fabscope_severity fabscope_check_status(const struct fabscope_check *check)
{
	return (enum fabscope_severity)fs_findings_worst(&check->list);
}

const struct fabscope_finding *fabscope_check_finding(const struct fabscope_check *check,
						      size_t index)
{
	/* Silenced findings rank last. */
	if (index >= check->list.count || check->list.items[index]->silenced)
		return NULL;
	return (const struct fabscope_finding *)check->list.items[index];
}

const char *fabscope_check_not_checked(const struct fabscope_check *check, size_t index,
				       const char **reason)
{
	if (index >= check->list.not_checked_count)
		return NULL;
	*reason = check->list.not_checked[index].reason;
	return fs_topic_name(check->list.not_checked[index].topic);
}

const char *fabscope_finding_kind(const struct fabscope_finding *finding)
{
	return fs_kinds[as_finding(finding)->kind].name;
}

enum fabscope_severity fabscope_finding_severity(const struct fabscope_finding *finding)
{
	return (enum fabscope_severity)as_finding(finding)->severity;
}

const char *fabscope_finding_summary(const struct fabscope_finding *finding)
{
	return as_finding(finding)->summary;
}

const char *fabscope_finding_action(const struct fabscope_finding *finding)
{
	return as_finding(finding)->action;
}

const char *fabscope_finding_evidence(const struct fabscope_finding *finding, size_t index)
{
	const struct fs_finding *own = as_finding(finding);

	return index < own->evidence_count ? own->evidence[index] : NULL;
}

const char *fabscope_finding_place(const struct fabscope_finding *finding, size_t index,
				   uint64_t *guid, unsigned *port)
{
	const struct fs_finding *own = as_finding(finding);

	if (index >= own->place_count)
		return NULL;
	*guid = own->places[index].guid;
	*port = own->places[index].port;
	return own->places[index].node ?: "";
}

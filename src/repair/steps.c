/* isolate, restore and close. */
#include <inttypes.h>

#include "repair/private.h"
#include "util/clock.h"

enum { LINK_POLL_MS = 200 };

/* The two changes of a port's state. */
struct change {
	enum fs_phys_state state;
	enum fs_event_kind begun, done;
	const char *verb, *participle, *doing, *is_done;
};

static const struct change isolation = {
	FS_PHYS_DISABLED,
	FS_EVENT_REPAIR_ISOLATING,
	FS_EVENT_REPAIR_ISOLATED,
	"isolate",
	"disabled",
	"is being isolated",
	"is isolated",
};
static const struct change restoration = {
	FS_PHYS_POLLING,
	FS_EVENT_REPAIR_RESTORING,
	FS_EVENT_REPAIR_RESTORED,
	"restore",
	"enabled",
	"is being restored",
	"is restored",
};

static int sweep_infiniband(struct fs_repair_job *job, const struct change *change,
			    uint32_t content, struct fs_error *err)
{
	int status = fs_source_open(job->source, &job->live, err);

	if (!status && job->live.ops->technology != FS_INFINIBAND)
		return fs_fail(
			err, -ENOTSUP,
			"repair %s works on InfiniBand only; on Omni-Path, use opaportconfig",
			change->verb);
	return status ?: fs_job_sweep(job, content, err);
}

static int find_switch_port(struct fs_repair_job *job, const struct fs_port **port,
			    struct fs_error *err)
{
	int status = fs_job_find_link(job, port, err);

	if (!status && !fs_port_on_switch(&job->f, *port))
		return fs_fail(err, -EINVAL,
			       "%s is not cabled to a switch, and only a switch's port is changed",
			       fs_repair_end_name(&job->arena, &job->ends[0]));
	return status;
}

/* If this process dies after the first record, the repair shows that the Set may have been sent. */
static int set_state(struct fs_repair_job *job, const struct change *change,
		     const struct fs_port_way *way, struct fs_error *err)
{
	const char *end = fs_repair_end_name(&job->arena, &job->ends[0]);
	bool may_be_done;
	int status = fs_job_record(job, change->begun, change->doing, NULL, err);

	if (status)
		return fs_fail_context(err, status, "nothing was changed");
	status = fs_ib_set_port_state(&job->live, way, change->state, &may_be_done, err);
	if (!status && (status = fs_job_record(job, change->done, change->is_done, NULL, err)))
		return fs_fail_context(err, status,
				       "%s is %s, but run this again, since that is not recorded",
				       end, change->participle);
	if (!status)
		return 0;
	if (may_be_done)
		return fs_fail_context(err, status,
				       "%s may or may not be %s, and repair %" PRIu64 " says so",
				       end, change->participle, job->number);
	/* If this fails too, the repair stays unconfirmed, which is safe. */
	fs_job_record(job, FS_EVENT_REPAIR_NOT_DONE,
		      FS_JOB_TEXT(job, "was not changed: %s", err->text), NULL,
		      &(struct fs_error){ "" });
	return fs_fail_context(err, status, "%s was not changed", end);
}

/* The only way to a Set. A port that has the state already gets none: it would retrain a link. */
static int carry_out(struct fs_repair_job *job, const struct change *change,
		     const struct fs_port_way *way, struct fs_error *err)
{
	const char *end = fs_repair_end_name(&job->arena, &job->ends[0]);
	bool is_so = (way->port->phys_state == FS_PHYS_DISABLED) == (change == &isolation);

	fs_job_tell_repeat(job);
	if (job->arena.failed)
		return fs_fail_memory(err);
	if (fs_job_refuses(job))
		return 0;
	if (is_so)
		FS_JOB_SAY(job, "%s is %s already, so only the record changes.", end,
			   change->participle);
	if (!job->is_confirmed) {
		job->outcome = FS_OUTCOME_DRY_RUN;
		if (!is_so)
			FS_JOB_SAY(job, "%s would be %s.", end, change->participle);
		if (!fs_may_hold_store(job->state_dir))
			FS_JOB_SAY(job, "%s holds no history, so a new store would be made there.",
				   job->state_dir);
		return 0;
	}
	int status = fs_job_make_record(job, err);

	if (status || is_so)
		return status ?: fs_job_record(job, change->done, change->is_done, NULL, err);
	status = set_state(job, change, way, err);
	if (!status)
		FS_JOB_SAY(job, "%s is %s.", end, change->participle);
	return status;
}

int fs_repair_isolate(struct fs_repair_job *job, struct fs_error *err)
{
	const struct fs_port *port;
	struct fs_port_way way;
	int status = fs_job_open_record(job, job->is_confirmed, err);

	status = status ?: sweep_infiniband(job, &isolation, FS_HAS_ROUTES | FS_HAS_MANAGERS, err);
	status = status ?: fs_job_refuse_planes(job, err);
	status = status ?: find_switch_port(job, &port, err);
	if (status)
		return status;
	const struct fs_repair *repair = fs_job_repair(job);

	if (repair && repair->state == FS_REPAIR_ISOLATED && port->phys_state == FS_PHYS_DISABLED) {
		job->outcome = FS_OUTCOME_UNCHANGED;
		return 0;
	}
	if (!fs_repair_is_active(repair))
		job->number = 0;
	fs_job_find_faults(job, port);
	int has_way_back = fs_job_read_cables(job, err) ?: fs_job_find_way(job, port, &way, err);

	if (has_way_back < 0)
		return has_way_back;
	return fs_job_weigh_risks(job, port, has_way_back, err)
		       ?: carry_out(job, &isolation, &way, err);
}

static int await_link(struct fs_repair_job *job, const struct fs_port_way *way,
		      struct fs_error *err)
{
	uint64_t until_ns = fs_clock_ns() + job->wait_ms * FS_MILLISECOND;
	struct fs_port_states states;
	int status;

	while (!(status = fs_ib_read_port_states(&job->live, way, &states, err)) &&
	       states.state != FS_ACTIVE && fs_clock_ns() < until_ns) {
		fs_live_progress(&job->live, "Waiting for the link to become Active");
		if ((status = fs_mad_pause(job->live.mad,
					   fs_clock_ns() + LINK_POLL_MS * FS_MILLISECOND, err)))
			break;
	}
	if (status)
		return fs_fail_context(err, status, "the link is restored, but waiting for it");
	if (states.state == FS_ACTIVE) {
		FS_JOB_SAY(job, "The link is Active.");
		return 0;
	}
	job->outcome = FS_OUTCOME_NO_LINK;
	FS_JOB_SAY(job, "After %s the link is %s. %s",
		   fs_duration_name(job->wait_ms * FS_MILLISECOND).text,
		   fs_port_state_name(states.state),
		   states.state == FS_DOWN
			   ? "Check the cable, and that the far end is on and enabled."
			   : "Check the subnet manager.");
	return 0;
}

int fs_repair_restore(struct fs_repair_job *job, struct fs_error *err)
{
	const struct fs_port *port;
	struct fs_port_way way;
	int status = fs_job_open_record(job, job->is_confirmed, err);

	/* "gpu12" means that host's isolated link, though the fabric has its others. */
	status = status ?: fs_job_find_repair(job, err);
	if (status && status != -ENOENT)
		return status;
	status = sweep_infiniband(job, &restoration, 0, err) ?: find_switch_port(job, &port, err);
	if (status)
		return status;
	bool is_ours = fs_repair_is_isolated(fs_job_repair(job));

	if (!is_ours && port->phys_state != FS_PHYS_DISABLED) {
		job->outcome = FS_OUTCOME_UNCHANGED;
		return 0;
	}
	if (!is_ours && !fs_may_hold_store(job->state_dir))
		FS_JOB_RISK(job, FS_RISK_UNRECORDED,
			    "%s holds no history, so it is not known who disabled this port",
			    job->state_dir);
	else if (!is_ours)
		FS_JOB_RISK(job, FS_RISK_UNRECORDED,
			    "no repair has disabled this port, so somebody else may have a reason");
	if (!fs_repair_is_active(fs_job_repair(job)))
		job->number = 0;
	status = fs_job_read_cables(job, err) ?: fs_job_find_way(job, port, &way, err);
	if (status < 0 || (status = carry_out(job, &restoration, &way, err)))
		return status;
	fs_job_unlock(job);
	return job->outcome == FS_OUTCOME_DONE && job->wait_ms ? await_link(job, &way, err) : 0;
}

int fs_repair_close(struct fs_repair_job *job, struct fs_error *err)
{
	int status = fs_job_open_record(job, true, err) ?: fs_job_find_repair(job, err);

	if (status)
		return status;
	const struct fs_repair *repair = fs_job_repair(job);
	bool has_passed = repair->state == FS_REPAIR_VERIFIED;

	if (fs_repair_is_isolated(repair))
		FS_JOB_RISK(
			job, FS_RISK_UNRECORDED,
			"%s would stay disabled, and its link would count as missing; restore it "
			"first",
			fs_repair_end_name(&job->arena, &job->ends[0]));
	if (job->arena.failed)
		return fs_fail_memory(err);
	if (fs_job_refuses(job))
		return 0;
	if (!has_passed)
		FS_JOB_SAY(
			job,
			"The link has not passed a verification, so its old counts stay findings.");
	return fs_job_record(job, FS_EVENT_REPAIR_CLOSED,
			     has_passed ? "has its repair closed"
					: "has its repair closed without a pass",
			     NULL, err);
}

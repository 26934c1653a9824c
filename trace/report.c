#include "report.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "conns/conn.h"
#include "conns/tally.h"
#include "objects.h"
#include "state_file.h"
#include "util/clock.h"

/* The name is argv[0], which can be longer than the log's buffer. */
static void note_program(struct fs_note *note)
{
	char name[NAME_MAX + 1];

	snprintf(name, sizeof(name), "%s", program_invocation_short_name);
	fs_note_text(note, "program", name);
}

static void print_tallies(struct fs_note *note, unsigned options)
{
	note_program(note);
	if (!fs_state) {
		fs_note_sentence(note, "problem", "this process has not used RDMA");
		return;
	}
	fs_note_end_line(note);
	fs_tally_print(note->out, note->json, fs_state, options);
}

void fs_report_counters(struct fs_note *note, bool reset)
{
	print_tallies(note, FS_TALLY_DETAIL | (reset ? FS_TALLY_RESET : 0));
}

void fs_report_conns(struct fs_note *note)
{
	uint32_t position = 0, count = 0;
	uint64_t now = fs_clock_ns();
	struct fs_conn conn;

	fs_note_end_line(note);
	fs_note_list(note, "connections");
	for (; fs_state && fs_conn_next(fs_state, &position, &conn); count++) {
		conn.pid = getpid();
		snprintf(conn.owner, sizeof(conn.owner), "%s", program_invocation_short_name);
		if (note->json) {
			fs_conn_json(note->json, &conn, now);
		} else {
			fs_out_str(note->out, "  ");
			fs_conn_print(note->out, count, &conn, now);
		}
	}
	fs_note_end_list(note);
	if (!count && !note->json)
		fs_out_str(note->out, "  no listeners or connections\n");
}

static bool has_grown(const struct fs_tallies *tallies)
{
	return memcmp(tallies->value, tallies->base, sizeof(tallies->value)) != 0;
}

static bool counted_anything(void)
{
	struct fs_tallies queues = { 0 };

	for (uint32_t i = 0; i < fs_state->device_count; i++)
		if (has_grown(&fs_state->devices[i].tallies))
			return true;
	for (uint32_t i = 0; i < fs_state->queue_count; i++)
		fs_tally_queue(&fs_state->queues[i], queues.value, false);
	return has_grown(&queues) || has_grown(&fs_state->tallies);
}

/* Whether the process had a QP ready, or opened a device and made none, and yet posted nothing. */
static bool may_have_bypassed_verbs(void)
{
	bool any_qp = false, any_ready = false;

	/* A program that failed to set up has its reason already. */
	if (fs_state->tallies.value[FS_FAILED_CALLS])
		return false;
	for (uint32_t i = 0; i < fs_state->device_count; i++)
		if (fs_state->devices[i].tallies.value[FS_FAILED_CALLS])
			return false;

	for (uint32_t i = 0; i < fs_state->queue_count; i++) {
		const struct fs_queue *queue = &fs_state->queues[i];

		if (FS_PEEK(queue->send.cursor) || FS_PEEK(queue->receive.cursor) ||
		    FS_PEEK(queue->refused))
			return false;
		any_qp |= queue->use != FS_QUEUE_CATCH_ALL;
		any_ready |= queue->state == FS_QP_RTS;
	}
	return any_ready || (!any_qp && !fs_state->cm_count);
}

static void say_nothing_traced(const char *why)
{
	struct fs_note *note =
		fs_log_begin(FABSCOPE_MASK_ERRORS | FABSCOPE_MASK_SUMMARY | FABSCOPE_MASK_COUNTERS,
			     "nothing-traced");

	if (note) {
		note_program(note);
		fs_note_sentence(note, "explanation", "%s", why);
		fs_log_end(note);
	}
}

void fs_report_closing(void)
{
	struct fs_note *note;

	if (!fs_state) {
		if (fs_log_is_root())
			say_nothing_traced("this process opened no RDMA device, or has libibverbs "
					   "linked in statically; any that it started report for "
					   "themselves");
		return;
	}
	if (fs_state_file_inherited() && !counted_anything())
		return;
	if (!fs_state_file_inherited() && may_have_bypassed_verbs())
		say_nothing_traced(
			"no work request went through libibverbs; a vendor's direct path "
			"(mlx5dv, DevX, PSM2) cannot be seen");
	if ((note = fs_log_begin(FABSCOPE_MASK_COUNTERS, "counters"))) {
		fs_report_counters(note, false);
		fs_log_end(note);
	} else if ((note = fs_log_begin(FABSCOPE_MASK_SUMMARY, "summary"))) {
		print_tallies(note, 0);
		fs_log_end(note);
	}
	if ((note = fs_log_begin(FABSCOPE_MASK_CONNS, "connections"))) {
		fs_report_conns(note);
		fs_log_end(note);
	}
}

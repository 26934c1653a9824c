/*
 * What the mirror does not ask for with SMPs: firmware, and the SLs of paths. These queries go by
 * LID or to the subnet manager, and can take long. So only a calm sweep sends them, which no news
 * is waiting for, and all others take the answers from a memo.
 */
#include <stdlib.h>

#include "live/ib/mirror_private.h"
#include "util/array.h"
#include "util/clock.h"

static void forget_firmware(struct fs_firmware_memo *memo)
{
	free(memo->known);
	fs_map_free(&memo->by_guid);
	fs_arena_free(&memo->arena);
	*memo = (struct fs_firmware_memo){ 0 };
}

static void forget_paths(struct fs_path_memo *memo)
{
	fs_fabric_free(&memo->tables);
	fs_map_free(&memo->by_guid);
	free(memo->sls);
	*memo = (struct fs_path_memo){ 0 };
}

void fs_mirror_forget_memos(struct fs_mirror *m)
{
	forget_firmware(&m->firmware);
	forget_paths(&m->paths);
}

static int read_firmware(struct fs_mirror *m, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_firmware_memo *memo = &m->firmware;
	uint32_t gaps = f->gap_count;
	int status = fs_ib_read_firmware(&(struct fs_ib_stage){ m->ib, f }, err);

	if (status)
		return status;
	forget_firmware(memo);
	if (f->gap_count > gaps)
		memo->gap = fs_arena_strdup(&memo->arena, f->gaps[gaps].text);
	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		node->uptime = 0; /* it would be out of date at once */
		if (!node->firmware)
			continue;
		struct fs_known_firmware *known = FS_APPEND(memo->known, memo->count);

		if (!known || fs_map_put(&memo->by_guid, node->guid, memo->count - 1))
			return fs_fail_memory(err);
		known->firmware = fs_arena_strdup(&memo->arena, node->firmware);
		known->has_registers = node->has_registers;
		known->psid = node->psid ? fs_arena_strdup(&memo->arena, node->psid) : NULL;
	}
	return memo->arena.failed ? fs_fail_memory(err) : 0;
}

static void recall_firmware(const struct fs_mirror *m, struct fs_fabric *f)
{
	const struct fs_firmware_memo *memo = &m->firmware;

	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		fs_id id = fs_map_get(&memo->by_guid, node->guid);

		if (id == FS_NONE)
			continue;
		node->firmware = fs_arena_strdup(&f->arena, memo->known[id].firmware);
		node->has_registers = memo->known[id].has_registers;
		if (memo->known[id].psid)
			node->psid = fs_arena_strdup(&f->arena, memo->known[id].psid);
	}
	if (memo->gap)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_FIRMWARE, 0, 0, "%s", memo->gap);
}

static int read_paths(struct fs_mirror *m, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_path_memo *memo = &m->paths;
	uint32_t gaps = f->gap_count;
	int status = fs_ib_read_path_sls(&(struct fs_ib_stage){ m->ib, f }, err);

	forget_paths(memo);
	if (status)
		return status;
	for (uint32_t i = gaps; i < f->gap_count; i++)
		fs_fabric_add_gap(&memo->tables, f->gaps[i]);
	memo->tables.content = f->content & FS_HAS_PATH_SLS;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const struct fs_table *sls = port->tables[FS_PATH_SLS];

		if (!sls)
			continue;
		if (!fs_array_extend(&memo->sls, &memo->count, sizeof(void *), 1) ||
		    fs_map_put(&memo->by_guid, port->guid, memo->count - 1))
			return fs_fail_memory(err);
		memo->sls[memo->count - 1] = fs_table_share(&memo->tables, sls->data, sls->size);
	}
	memo->is_valid = !memo->tables.arena.failed;
	return memo->is_valid ? 0 : fs_fail_memory(err);
}

static void recall_paths(const struct fs_path_memo *memo, struct fs_fabric *f)
{
	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		fs_id id = port->guid ? fs_map_get(&memo->by_guid, port->guid) : FS_NONE;

		port->tables[FS_PATH_SLS] =
			id == FS_NONE ? NULL
				      : fs_table_share(f, memo->sls[id]->data, memo->sls[id]->size);
	}
	for (uint32_t i = 0; i < memo->tables.gap_count; i++)
		fs_fabric_add_gap(f, memo->tables.gaps[i]);
	f->content |= memo->tables.content;
}

static void heed_interrupt(void *context)
{
	const struct fs_mirror *m = context;

	if (*m->interrupt)
		fs_mad_stop(m->live->mad, -EINTR, "there is news");
}

/* A manager that hangs would keep the news of that waiting. */
static bool has_silent_manager(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count && !f->manager_count; i++)
		if (fs_gap_is_silent_manager(&f->gaps[i]))
			return true;
	return false;
}

/* Some routing engines hand out new SLs with each reroute. */
static int learn_own_sls(struct fs_mirror *m, const struct fs_fabric *f, bool is_due,
			 struct fs_error *err)
{
	if (has_silent_manager(f))
		return 0;
	if (is_due || (m->was_rerouted && m->ib->has_several_sls))
		m->ib->sls_read_ns = 0;
	int status = m->ib->sls_read_ns ? 0 : fs_ib_learn_sls(m->ib, f, 0, err);

	if (status)
		m->ib->sls_read_ns = 0;
	return status;
}

int fs_mirror_add_memos(struct fs_mirror *m, struct fs_fabric *f, bool with_firmware,
			bool with_paths, struct fs_error *err)
{
	uint64_t now = fs_clock_ns();
	bool is_calm = !m->has_doubts && !m->unsettled_since_ns, is_due = now >= m->memos_due_ns;
	bool read_them = false, reads_firmware = is_calm && is_due && with_firmware;
	int status = 0;

	m->has_doubts = false;
	/* A manager that was not there to ask may have come. */
	if (m->was_rerouted || (is_calm && is_due && !(m->paths.tables.content & FS_HAS_PATH_SLS)))
		m->paths.is_valid = false;
	fs_mad_set_chore(m->live->mad, heed_interrupt, m);
	if (is_calm)
		status = learn_own_sls(m, f, is_due, err);
	if (!status && is_calm && with_paths && !m->paths.is_valid)
		read_them = !(status = read_paths(m, f, err));
	if (!status && reads_firmware)
		status = read_firmware(m, f, err);
	if (with_firmware && (status || !reads_firmware))
		recall_firmware(m, f);
	if (with_paths && !read_them)
		recall_paths(&m->paths, f);
	m->lacks_path_sls = with_paths && !m->paths.is_valid;
	if (!status && is_calm) {
		m->was_rerouted = false;
		m->memos_due_ns =
			is_due ? now + m->pace.topology_ms * FS_MIRROR_MS : m->memos_due_ns;
	}
	return status == -EINTR ? 0 : status;
}

bool fs_mirror_wants_memos(const struct fs_mirror *m, uint64_t now)
{
	return !m->unsettled_since_ns && (now >= m->memos_due_ns || m->lacks_path_sls ||
					  (m->was_rerouted && m->ib->has_several_sls));
}

/* Asks the subnet administrator which SL each path takes. */
#include "live/ib/sa.h"

#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"
#include "util/clock.h"

enum {
	MASK_DGID = 1 << 2,
	MASK_SGID = 1 << 3,
	MASK_DLID = 1 << 4,
	MASK_SLID = 1 << 5,
	MASK_NUMB_PATH = 1 << 12,
	RECORD_SIZE = 64,

	TABLE_TIMEOUT_MS = 5000,
	SAMPLES = 32,
	FRESH_SECONDS = 300,
	/* The manager computes every record, and its other clients wait meanwhile. */
	MAX_RECORDS = 1 << 22,
	MAX_SINGLE_QUERIES = 1 << 18,
};

static void put_gid(uint8_t *gid, uint64_t prefix, uint64_t guid)
{
	fs_bits_put(gid, (struct fs_bits){ 0, 64 }, prefix);
	fs_bits_put(gid, (struct fs_bits){ 64, 64 }, guid);
}

void fs_ib_ask_path(struct fs_mad *mad, struct fs_ib_path_query query,
		    struct fs_mad_request request)
{
	const struct fs_local_port *local = fs_mad_port(mad);
	uint8_t packet[FS_MAD_SIZE] = { 0 }, *record = packet + FS_SA_DATA;
	bool single = query.destination_lid || query.destination_guid;

	if (query.source_guid)
		put_gid(FS_IB_AT(record, PathRecord, SGID), local->subnet_prefix,
			query.source_guid);
	if (query.destination_guid)
		put_gid(FS_IB_AT(record, PathRecord, DGID), local->subnet_prefix,
			query.destination_guid);
	FS_IB_PUT(record, PathRecord, SLID, query.source_lid);
	FS_IB_PUT(record, PathRecord, DLID, query.destination_lid);
	FS_IB_PUT(record, PathRecord, NumbPath, single ? 1 : 127);
	FS_IB_PUT(packet, Sa, ComponentMask,
		  MASK_NUMB_PATH | (query.source_guid ? MASK_SGID : 0) |
			  (query.source_lid ? MASK_SLID : 0) |
			  (query.destination_guid ? MASK_DGID : 0) |
			  (query.destination_lid ? MASK_DLID : 0));
	request.to_manager = true;
	request.mgmt_class = FS_CLASS_SA;
	request.class_version = 2;
	request.method = single ? FS_GET : FS_GET_TABLE;
	request.attribute = FS_SA_PATH_RECORD;
	request.lid = query.sm_lid ? query.sm_lid : local->sm_lid;
	request.sl = local->sm_sl;
	request.body = packet + FS_MAD_HEADER;
	request.body_size = FS_SA_DATA + RECORD_SIZE - FS_MAD_HEADER;
	fs_mad_submit(mad, &request);
}

/* The SLs from one source: in one table if the manager sends one, or else path by path. */
struct survey {
	struct fs_mad *mad;
	const struct fs_fabric *f;
	const struct fs_port *source;
	uint8_t *sls; /* by LID; FS_LANE_UNREAD at first */
	uint32_t size;
	uint64_t deadline_ns;
	bool got_table, failed, too_many;
};

static void take_record(struct survey *s, const uint8_t *record)
{
	uint32_t lid = FS_IB_GET(record, PathRecord, DLID);

	if (lid < s->size && FS_IB_GET(record, PathRecord, SLID) == s->source->lid)
		s->sls[lid] = FS_IB_GET(record, PathRecord, SL);
}

static void on_table(void *context, const struct fs_mad_reply *reply)
{
	struct survey *s = context;

	/* One MAD may be a table cut short by a stack without RMPP. */
	if (reply->error || reply->size <= FS_MAD_SIZE)
		return;
	size_t stride = 8 * FS_IB_GET(reply->mad, Sa, AttributeOffset);

	s->got_table = stride >= RECORD_SIZE;
	for (size_t at = FS_SA_DATA; s->got_table && at + RECORD_SIZE <= reply->size; at += stride)
		take_record(s, reply->mad + at);
}

/* "No records" means that the two share no partition, so there is no path to ask about. */
static void on_path(void *context, const struct fs_mad_reply *reply)
{
	struct survey *s = context;

	if (!reply->error)
		take_record(s, reply->mad + FS_SA_DATA);
	s->failed |= reply->error && !(reply->mad && reply->status == FS_SA_NO_RECORDS);
}

static int ask_table(struct survey *s, struct fs_error *err)
{
	fs_ib_ask_path(s->mad, (struct fs_ib_path_query){ s->source->lid, 0, s->source->guid },
		       (struct fs_mad_request){ .timeout_ms = TABLE_TIMEOUT_MS,
						.attempts = 2,
						.done = on_table,
						.context = s });
	return fs_mad_run(s->mad, s->deadline_ns, err);
}

static bool is_addressed(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_is_end(f, port) && fs_port_lid_valid(f, port) &&
	       (fs_port_on_switch(f, port) || fs_port_usable(port));
}

/* Traffic goes to every LID of a host; our own queries go to switches too, but only to base LIDs.
 */
enum paths { OF_TRAFFIC, OF_QUERIES };

/* Asks for the paths to every `nth` destination. */
static int ask_paths(struct survey *s, enum paths which, uint32_t nth, struct fs_error *err)
{
	const struct fs_fabric *f = s->f;
	uint32_t seen = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!is_addressed(f, port) || (which == OF_TRAFFIC && fs_port_on_switch(f, port)) ||
		    seen++ % nth)
			continue;
		uint32_t end = port->lid + (which == OF_TRAFFIC ? 1U << port->lmc : 1);

		for (uint32_t lid = port->lid; lid < end; lid++)
			if (s->sls[lid] == FS_LANE_UNREAD)
				fs_ib_ask_path(
					s->mad, (struct fs_ib_path_query){ s->source->lid, lid },
					(struct fs_mad_request){ .done = on_path, .context = s });
	}
	return fs_mad_run(s->mad, s->deadline_ns, err);
}

static bool sa_may_answer(const struct fs_ib *ib, const struct fs_fabric *f)
{
	const struct fs_local_port *local = fs_mad_port(ib->live->mad);
	const struct fs_port *manager = NULL;
	fs_id id = fs_fabric_port_by_lid(f, local->sm_lid);

	if (id != FS_NONE)
		manager = &f->ports[id];
	return local->state == FS_ACTIVE && manager &&
	       (!manager->detail || fs_ib_capabilities(f, manager) & FS_CAPABILITY_IS_SM);
}

/* The one SL among those read, 0 if none was, or FS_LANE_UNREAD if they differ. */
static unsigned common_sl(const struct survey *s)
{
	unsigned seen = 0;

	for (uint32_t lid = 0; lid < s->size; lid++)
		seen |= s->sls[lid] == FS_LANE_UNREAD ? 0 : 1U << s->sls[lid];
	if (seen & (seen - 1))
		return FS_LANE_UNREAD;
	return seen ? __builtin_ctz(seen) : 0;
}

/*
 * Routing engines such as lash and dfsssp are free of deadlock only on the SLs that they hand out,
 * so our own queries must use those. A sample tells whether this fabric is one of them.
 */
int fs_ib_learn_sls(struct fs_ib *ib, const struct fs_fabric *f, uint64_t deadline_ns,
		    struct fs_error *err)
{
	const struct fs_local_port *local = fs_mad_port(ib->live->mad);
	uint64_t now = fs_clock_ns();

	if (ib->live->teacher ||
	    (ib->sls_read_ns && now - ib->sls_read_ns < FRESH_SECONDS * UINT64_C(1000000000)))
		return 0;
	int status = fs_mad_refresh(ib->live->mad, err);

	if (status || !sa_may_answer(ib, f))
		return status;
	struct fs_port source = { .lid = local->lid, .guid = local->guid };
	uint8_t sls[FS_COUNT(ib->sls)];
	struct survey s = { ib->live->mad, f, &source, sls, sizeof(sls), deadline_ns };

	ib->sls_read_ns = now;
	memset(sls, FS_LANE_UNREAD, sizeof(sls));
	status = ask_paths(&s, OF_QUERIES, f->node_count / SAMPLES | 1, err);
	unsigned common = common_sl(&s);

	if (!status && !s.failed && common == FS_LANE_UNREAD && !(status = ask_table(&s, err)) &&
	    !s.got_table)
		status = ask_paths(&s, OF_QUERIES, 1, err);
	uint8_t others = common == FS_LANE_UNREAD ? local->sm_sl : common;

	for (uint32_t lid = 0; status != -EINTR && lid < s.size; lid++)
		ib->sls[lid] = sls[lid] == FS_LANE_UNREAD ? others : sls[lid];
	ib->has_several_sls |= common == FS_LANE_UNREAD;
	return status;
}

static bool is_source(const struct fs_fabric *f, const struct fs_port *port)
{
	return is_addressed(f, port) && !fs_port_on_switch(f, port) && port->peer != FS_NONE;
}

/* The first host on the same switch that has its SLs. */
static const struct fs_table *sls_of_sibling(const struct fs_fabric *f, const struct fs_port *port)
{
	fs_for_each_port(other, f, fs_port_node(f, fs_port_peer(f, port)))
		if (other->peer != FS_NONE && f->ports[other->peer].tables[FS_PATH_SLS])
			return f->ports[other->peer].tables[FS_PATH_SLS];
	return NULL;
}

static uint64_t count_leaves(const struct fs_fabric *f)
{
	uint64_t count = 0;

	for (fs_id id = 0; id < f->node_count; id++) {
		bool has_source = false;

		fs_for_each_port(port, f, &f->nodes[id])
			has_source |= port->peer != FS_NONE && is_source(f, fs_port_peer(f, port));
		count += has_source;
	}
	return count;
}

/* Sets `by_switch` where asking for every host would cost the manager too much. */
static int survey_sources(struct fs_ib_stage *stage, struct survey *s, uint64_t sources,
			  uint64_t lids, bool *by_switch, struct fs_error *err)
{
	struct fs_fabric *f = stage->f;
	bool singly = false;
	int status = 0;

	*by_switch = sources * lids > MAX_RECORDS;
	for (fs_id id = 0; id < f->port_count && !status && !s->failed; id++) {
		struct fs_port *port = &f->ports[id];

		if (!is_source(f, port) ||
		    (*by_switch && (port->tables[FS_PATH_SLS] = sls_of_sibling(f, port))))
			continue;
		fs_live_progress(stage->ib->live, "Asking for the SLs of paths: %u%%",
				 (unsigned)(100ULL * id / f->port_count));
		s->source = port;
		s->got_table = false;
		memset(s->sls, FS_LANE_UNREAD, s->size);
		if (!singly && !(status = ask_table(s, err)) && !s->got_table) {
			singly = true;
			*by_switch |= sources * lids > MAX_SINGLE_QUERIES;
			s->failed = s->too_many = count_leaves(f) * lids > MAX_SINGLE_QUERIES;
		}
		if (singly && !s->failed)
			status = ask_paths(s, OF_TRAFFIC, 1, err);
		port->tables[FS_PATH_SLS] = fs_table_share(f, s->sls, s->size);
	}
	return status;
}

int fs_ib_read_path_sls(struct fs_ib_stage *stage, struct fs_error *err)
{
	struct fs_fabric *f = stage->f;
	struct survey s = { stage->ib->live->mad, f, .size = 1,
			    .failed = !sa_may_answer(stage->ib, f) };
	uint64_t sources = 0, lids = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (is_addressed(f, port))
			s.size = FS_MAX(s.size, port->lid + (1U << port->lmc));
		sources += is_source(f, port);
		lids += (uint64_t)is_source(f, port) << port->lmc;
	}
	if (!(s.sls = malloc(s.size)))
		return fs_fail_memory(err);
	bool by_switch;
	int status = survey_sources(stage, &s, sources, lids, &by_switch, err);

	free(s.sls);
	for (fs_id id = 0; s.failed && id < f->port_count; id++)
		f->ports[id].tables[FS_PATH_SLS] = NULL;
	if (s.failed)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PATH_SLS, 0, 0, "%s",
			      s.too_many ? "the subnet manager sent no table of paths, and asking "
					   "for each would overload it"
					 : "no subnet manager told which SL each path takes");
	else
		f->content |= FS_HAS_PATH_SLS;
	if (!s.failed && by_switch)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PATH_SLS, 0, 0,
			      "to spare the subnet manager, SLs were asked for one host on each "
			      "switch and taken to hold for the others");
	return status;
}

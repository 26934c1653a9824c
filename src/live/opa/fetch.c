/* Fetches one table of a sweep: whole from the SA, node by node from it, or from the devices. */
#include <stdlib.h>
#include <string.h>

#include "live/opa/sweep.h"

enum {
	/* The SA builds an answer in one buffer, and serves nobody else from it meanwhile. */
	MOST_WHOLE_BYTES = 8 << 20,
	BY_LID = 1,
	MOST_RECORD = 512,
};

struct fetch {
	struct fs_opa_sweep *s;
	const struct fs_opa_table *table;
	int error; /* of the last query that failed */
	uint16_t status;
	uint32_t asked, answered;
	struct failure {
		int error;
		uint16_t status;
		uint8_t port;
	} * failures; /* by node */
};

struct fs_port *fs_opa_port_at(const struct fs_opa_sweep *s, uint32_t lid, unsigned num)
{
	fs_id id = fs_map_get(&s->end_by_lid, lid);

	if (id == FS_NONE)
		return NULL;
	struct fs_port *end = &s->f->ports[id];
	const struct fs_node *node = fs_port_node(s->f, end);

	if (node->type != FS_SWITCH)
		return end;
	return num <= node->num_ports ? end + num : NULL;
}

const char *fs_opa_text(struct fs_fabric *f, const uint8_t *data, size_t size)
{
	return fs_arena_strndup(&f->arena, (const char *)data, size) ?: "";
}

bool fs_opa_single_smp(FS_UNUSED const struct fs_fabric *f, FS_UNUSED const struct fs_port *port,
		       uint32_t n, struct fs_opa_smp *smp)
{
	*smp = (struct fs_opa_smp){ .count = 1 };
	return !n;
}

static bool in_scope(const struct fs_fabric *f, const struct fs_opa_table *table,
		     const struct fs_port *port)
{
	bool on_switch = fs_port_on_switch(f, port);

	switch (table->scope) {
	case FS_OPA_ENDS:
		return fs_port_is_end(f, port);
	case FS_OPA_SWITCHES:
		return on_switch && !port->num;
	case FS_OPA_SWITCH_PORTS:
		return on_switch && port->num;
	default:
		return on_switch || port->flags & FS_PORT_PRESENT;
	}
}

static void store_record(const struct fetch *fetch, const uint8_t *record)
{
	const struct fs_opa_table *table = fetch->table;
	struct fs_opa_piece piece = { table, .data = record + table->data_at };

	if (table->scope != FS_OPA_FABRIC) {
		piece.port = fs_opa_port_at(fetch->s, fs_opa_get(record, 0, 4),
					    table->port_at ? record[table->port_at] : 0);
		/* A node or port that came up during the sweep. */
		if (!piece.port || !in_scope(fetch->s->f, table, piece.port) ||
		    (table != &fs_opa_ports && !(piece.port->flags & FS_PORT_PRESENT)))
			return;
	}
	if (table->block.width)
		piece.block = fs_bits_get(record, table->block);
	table->store(fetch->s, &piece);
}

static void note_outcome(struct fetch *fetch, fs_id port, int error, uint16_t status)
{
	fs_live_progress(fetch->s->live, "Reading %s: %u of %u", fetch->table->name,
			 ++fetch->answered, fetch->asked);
	/* An empty cage has no cable to tell of. */
	if (!error || (fetch->table->optional && error == -EREMOTEIO && port != FS_NONE &&
		       fetch->s->f->ports[port].state == FS_DOWN))
		return;
	fetch->error = error;
	fetch->status = status;
	if (port != FS_NONE) {
		const struct fs_port *at = &fetch->s->f->ports[port];

		fetch->failures[at->node] = (struct failure){ error, status, at->num };
	}
}

static void on_records(void *context, const struct fs_mad_reply *reply)
{
	struct fetch *fetch = context;
	struct fs_opa_records records;
	int error = fs_opa_records(reply, fetch->table->size, &records);

	if (!error && !records.count && fetch->table->always_there)
		error = -ENODATA;
	for (size_t i = 0; i < records.count; i++)
		store_record(fetch, records.first + i * records.stride);
	note_outcome(fetch, reply->tag, error, reply->status);
}

/* For one end port's records, or with FS_NONE for all. */
static void ask_sa(struct fetch *fetch, fs_id end, size_t expected_bytes)
{
	const struct fs_opa_table *table = fetch->table;
	uint8_t record[MOST_RECORD] = { 0 };
	struct fs_opa_sa_query query = { table->attribute, table->size, table->mask, record,
					 expected_bytes };

	if (table->query)
		memcpy(record, table->query, table->size);
	if (end != FS_NONE) {
		fs_opa_put(record, 0, 4, fetch->s->f->ports[end].lid);
		query.mask |= BY_LID;
	}
	fetch->asked++;
	fs_opa_ask_sa(fetch->s->live, &query, (struct fs_opa_callback){ on_records, fetch, end });
}

/* 0 if the node has no such records. */
static size_t node_bytes(const struct fs_opa_table *table, const struct fs_node *node)
{
	bool is_switch = node->type == FS_SWITCH;

	if (!is_switch && (table->scope == FS_OPA_SWITCHES || table->scope == FS_OPA_SWITCH_PORTS))
		return 0;
	if (table->node_bytes)
		return table->node_bytes(node);
	return (size_t)table->size *
	       (table->scope >= FS_OPA_PORTS ? node->num_ports + is_switch : 1);
}

static enum fs_gap_kind gap_kind(const struct fs_opa_table *table, int error)
{
	return table->optional && error == -EREMOTEIO ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD;
}

/* A gap for each node that failed; or one for all, if they are most. */
static bool note_gaps(const struct fetch *fetch, const char *source)
{
	const struct fs_opa_table *table = fetch->table;
	struct fs_fabric *f = fetch->s->f;
	uint32_t failed = 0, concerned = 0;

	for (fs_id id = 0; id < f->node_count; id++) {
		failed += fetch->failures[id].error != 0;
		concerned += node_bytes(table, &f->nodes[id]) != 0;
	}
	if (failed > 1 && failed > concerned / 2) {
		fs_fabric_gap(f, gap_kind(table, fetch->error), table->topic, 0, 0,
			      "the %s of %u nodes could not be read from %s: %s", table->name,
			      failed, source, fs_opa_reason(fetch->error, fetch->status).text);
		return true;
	}
	for (fs_id id = 0; id < f->node_count; id++) {
		const struct failure *failure = &fetch->failures[id];

		if (failure->error)
			fs_fabric_gap(f, gap_kind(table, failure->error), table->topic,
				      f->nodes[id].guid, failure->port,
				      "the %s of %s could not be read from %s: %s", table->name,
				      f->nodes[id].name, source,
				      fs_opa_reason(failure->error, failure->status).text);
	}
	return failed;
}

/* Runs the queued queries. If the SA has gone, the tables that remain need not wait for it. */
static int await_sa(struct fetch *fetch, struct fs_error *err)
{
	int status = fs_mad_run(fetch->s->live->mad, 0, err);
	uint32_t capabilities;

	if (!status && (fetch->error == -ETIMEDOUT || fetch->error == -EBUSY))
		status = fs_opa_probe_sa(fetch->s->live, &capabilities, err);
	return status;
}

static int read_by_node(struct fetch *fetch, bool *read, struct fs_error *err)
{
	const struct fs_fabric *f = fetch->s->f;

	fetch->error = 0;
	fetch->failures = calloc(f->node_count + 1, sizeof(*fetch->failures));
	if (!fetch->failures)
		return fs_fail_memory(err);
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];
		size_t bytes = node_bytes(fetch->table, fs_port_node(f, port));

		if (bytes && fs_port_is_end(f, port))
			ask_sa(fetch, id, bytes);
	}
	int status = await_sa(fetch, err);

	*read = !note_gaps(fetch, "the fabric manager");
	free(fetch->failures);
	return status;
}

int fs_opa_read_from_sa(struct fs_opa_sweep *s, const struct fs_opa_table *table, bool *read,
			struct fs_error *err)
{
	struct fetch fetch = { s, table };
	size_t bytes = 0;
	bool unused;

	read = read ? read : &unused;
	*read = true;
	s->from_sa = true;
	for (fs_id id = 0; id < s->f->node_count; id++)
		bytes += node_bytes(table, &s->f->nodes[id]);
	if (table->scope != FS_OPA_FABRIC && !bytes)
		return 0;
	if (table->scope != FS_OPA_FABRIC && bytes > MOST_WHOLE_BYTES)
		return read_by_node(&fetch, read, err);
	ask_sa(&fetch, FS_NONE, table->scope == FS_OPA_FABRIC ? 0 : bytes);
	int status = await_sa(&fetch, err);

	if (status || !fetch.error)
		return status;
	if (table->scope != FS_OPA_FABRIC)
		return read_by_node(&fetch, read, err);
	*read = false;
	if (table == &fs_opa_nodes)
		return fs_fail(err, fetch.error,
			       "the fabric manager at LID 0x%x listed no nodes: %s",
			       fs_mad_port(s->live->mad)->sm_lid,
			       fs_opa_reason(fetch.error, fetch.status).text);
	fs_fabric_gap(s->f, gap_kind(table, fetch.error), table->topic, 0, 0,
		      "the %s could not be read from the fabric manager: %s", table->name,
		      fs_opa_reason(fetch.error, fetch.status).text);
	return 0;
}

/* A request's tag is its port and which of that port's Gets it is. */
static void on_attribute(void *context, const struct fs_mad_reply *reply)
{
	struct fetch *fetch = context;
	const struct fs_opa_table *table = fetch->table;
	struct fs_port *port = &fetch->s->f->ports[(fs_id)reply->tag];
	struct fs_opa_smp smp = { 0 };

	table->nth_smp(fetch->s->f, port, reply->tag >> 32, &smp);
	int error =
		fs_opa_reply_error(reply, FS_OPA_SMP_DATA + (size_t)smp.count * table->smp_size);

	for (uint32_t i = 0; !error && i < smp.count; i++) {
		const uint8_t *data = reply->mad + FS_OPA_SMP_DATA + (size_t)i * table->smp_size;

		table->store(fetch->s, &(struct fs_opa_piece){ table, port, smp.block + i, data });
	}
	note_outcome(fetch, (fs_id)reply->tag, error, reply->status);
}

int fs_opa_read_from_devices(struct fs_opa_sweep *s, const struct fs_opa_table *table,
			     bool (*wanted)(const struct fs_port *port), struct fs_error *err)
{
	const struct fs_fabric *f = s->f;
	struct fetch fetch = { s, table,
			       .failures = calloc(f->node_count + 1, sizeof(struct failure)) };
	struct fs_opa_smp smp;

	if (!fetch.failures)
		return fs_fail_memory(err);
	s->from_sa = false;
	for (size_t i = 0; i < (s->only ? s->only_count : f->port_count); i++) {
		fs_id id = s->only ? s->only[i] : i;
		const struct fs_port *port = &f->ports[id];

		if (!in_scope(f, table, port) ||
		    !(wanted ? wanted(port) : port->flags & FS_PORT_PRESENT))
			continue;
		for (uint64_t n = 0; table->nth_smp(f, port, n, &smp); n++, fetch.asked++)
			fs_opa_ask_sma(
				s->live, fs_port_lid(f, port), table->smp, smp.modifier,
				(size_t)smp.count * table->smp_size,
				(struct fs_opa_callback){ on_attribute, &fetch, n << 32 | id });
	}
	int status = fs_opa_run_at_devices(s->live, 0, err);

	note_gaps(&fetch, "the device");
	free(fetch.failures);
	return status;
}

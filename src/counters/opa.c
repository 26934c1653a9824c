/* `counters` on Omni-Path, where one attribute holds all of a port's counters. */
#include <inttypes.h>
#include <stdlib.h>

#include "counters/counters.h"

#define ATTRIBUTE "PortStatus"

enum { NAME_COLUMNS = 33 }; /* as perfquery has them */

struct query {
	const struct fs_counters_job *job;
	struct fs_live *live;
	struct fs_error *err;
	struct fs_fabric f;
	const struct fs_port *end;
	struct fs_live_batch batch;
	bool summed;
};

static int find_end(struct query *q)
{
	const struct fs_fabric *f = &q->f;
	const char *text = q->job->destination;
	char *rest = NULL;
	uint64_t number = text ? strtoull(text, &rest, 0) : f->origin_guid;
	bool by_guid = !text || q->job->by_guid;

	/* A number is an address, even if some node has it for a name. */
	if (text && (rest == text || *rest || (!by_guid && number > UINT32_MAX)))
		return fs_counters_find_end(q->job, f, &q->end, q->err);
	fs_id id = by_guid ? fs_fabric_port_by_guid(f, number) : fs_fabric_port_by_lid(f, number);

	if (id == FS_NONE)
		return fs_fail(q->err, -ENOENT, "no node on the fabric goes by '%s'",
			       text ?: "this port");
	q->end = &f->ports[id];
	return 0;
}

static int add_port(struct query *q, unsigned num)
{
	const struct fs_node *node = fs_port_node(&q->f, q->end);

	if (node->type == FS_SWITCH ? num > node->num_ports : num != q->end->num)
		return fs_fail(q->err, -EINVAL, "%s has no port %u at LID %u", node->name, num,
			       fs_port_lid(&q->f, q->end));
	q->batch.ports[q->batch.count++].port = node->first_port + num;
	return 0;
}

static int choose_ports(struct query *q)
{
	const struct fs_counters_job *job = q->job;
	const struct fs_node *node = fs_port_node(&q->f, q->end);
	bool all = job->port_count ? job->ports[0] == FS_ALL_PORTS : job->sum;
	int status = 0;

	q->summed = (all || (job->sum && job->is_list)) && !job->each;
	if (all && node->type == FS_SWITCH) {
		for (unsigned num = 1; num <= node->num_ports; num++)
			add_port(q, num);
		return 0;
	}
	if (all || !job->port_count)
		return add_port(q, q->end->num);
	for (unsigned i = 0; i < job->port_count && !status; i++)
		status = add_port(q, job->ports[i]);
	return status;
}

/* InfiniBand's name, if it has the counter too. */
static const char *name_of(enum fs_counter id)
{
	return fs_counter_name(id, FS_INFINIBAND) ?: fs_counter_name(id, FS_OMNI_PATH);
}

static void print_text(const struct query *q, struct fs_out *out, unsigned num,
		       const struct fs_counters *counters)
{
	fs_out_printf(out,
		      "# Port counters: Lid %u port %u (Omni-Path: data in flits of 8 bytes)\n",
		      fs_port_lid(&q->f, q->end), num);
	fs_for_each_count(count, counters) {
		const char *name = name_of(count.id);

		fs_out_printf(out, "%s:", name);
		fs_out_repeat(out, '.', NAME_COLUMNS - 1 - FS_MIN(strlen(name), NAME_COLUMNS - 1));
		fs_out_printf(out, "%" PRIu64 "\n", count.value);
	}
}

static void list_ports(const struct query *q, struct fs_json *json, const char *key, bool failed)
{
	fs_json_array(json, key);
	for (size_t i = 0; i < q->batch.count; i++)
		if ((q->batch.ports[i].error != 0) == failed)
			fs_json_uint(json, NULL, q->f.ports[q->batch.ports[i].port].num);
	fs_json_end(json);
}

static void print_port(const struct query *q, struct fs_json *json, unsigned num,
		       const struct fs_counters *counters)
{
	if (!q->job->json) {
		print_text(q, json->out, num, counters);
		return;
	}
	fs_json_object(json, NULL);
	fs_json_uint(json, "port", num);
	fs_json_object(json, "counters");
	fs_for_each_count(count, counters)
		fs_json_uint(json, name_of(count.id), count.value);
	fs_json_end(json);
	fs_json_array(json, "saturated");
	fs_for_each_counter(id, &counters->saturated)
		fs_json_string(json, NULL, name_of(id));
	fs_json_end(json);
	if (q->summed)
		list_ports(q, json, "sum_of", false);
	fs_json_end(json);
}

/* Leaves the JSON object open. */
static void print(const struct query *q, struct fs_json *json)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *sum = fs_counter_buffer_start(&buffer);

	if (q->job->json) {
		fs_counters_json_begin(json, fs_port_lid(&q->f, q->end),
				       fs_port_node(&q->f, q->end)->name, ATTRIBUTE);
		fs_json_uint(json, "data_unit_bytes", fs_technology(FS_OMNI_PATH)->data_unit_bytes);
		list_ports(q, json, "unread", true);
		fs_json_array(json, "ports");
	}
	for (const struct fs_live_port *read = q->batch.ports;
	     q->job->read && read < q->batch.ports + q->batch.count; read++)
		if (!read->error && q->summed)
			fs_counters_add(NULL, sum, &read->counters);
		else if (!read->error)
			print_port(q, json, q->f.ports[read->port].num, &read->counters);
	if (fs_counters_any(sum))
		print_port(q, json, FS_ALL_PORTS, sum);
	if (q->job->json)
		fs_json_end(json);
}

/* Takes the ports that failed out of the batch, so that what was not read is not reset. */
static int drop_failures(struct query *q, const char *verb)
{
	size_t kept = 0, failed = 0;
	unsigned first = 0;

	for (size_t i = 0; i < q->batch.count; i++)
		if (!q->batch.ports[i].error)
			q->batch.ports[kept++] = q->batch.ports[i];
		else if (!failed++)
			first = q->f.ports[q->batch.ports[i].port].num;
	q->batch.count = kept;
	if (!failed)
		return 0;
	return fs_fail(q->err, -EIO, "cannot %s the counters of %zu port%s of LID %u, from port %u",
		       verb, failed, fs_plural(failed), fs_port_lid(&q->f, q->end), first);
}

static int reset_ports(struct query *q, struct fs_out *out, struct fs_counters_reset *reset)
{
	int status = fs_counters_secure_output(out, q->err);

	if (status)
		return status;
	status = fs_live_clear_counters(q->live, &q->f, &q->batch, q->err);
	q->job->source.live.progress(NULL);
	if (status)
		return fs_fail_context(q->err, status,
				       "some counters of LID %u may have been reset",
				       fs_port_lid(&q->f, q->end));
	status = drop_failures(q, "reset");
	for (size_t i = 0; i < q->batch.count; i++)
		reset->ports[reset->count++] = q->f.ports[q->batch.ports[i].port].num;
	return status;
}

static int read_and_reset(struct query *q, struct fs_out *out)
{
	struct fs_json json = { out, .indented_depth = 2 };
	struct fs_counters_reset reset = { .count = 0 };
	int status = q->job->read ? fs_live_read_counters(q->live, &q->f, &q->batch, q->err) : 0;

	q->job->source.live.progress(NULL);
	if (status)
		return status;
	print(q, &json);
	int unread = drop_failures(q, "read");

	if (q->job->reset)
		status = reset_ports(q, out, &reset);
	fs_counters_conclude(q->job, &json, fs_port_lid(&q->f, q->end), ATTRIBUTE, &reset);
	return status ?: unread;
}

int fs_counters_run_omni_path(const struct fs_counters_job *job, struct fs_live *live,
			      struct fs_out *out, struct fs_error *err)
{
	struct query q = { job, live, err, .batch.which = FS_LIVE_ALL_COUNTERS };

	if (job->attribute->style > FS_PMA_EXTENDED)
		return fs_fail(err, -EOPNOTSUPP, "Omni-Path has no %s; leave out --%s",
			       job->attribute->name, job->attribute->option);
	if (job->has_mask)
		return fs_fail(
			err, -EOPNOTSUPP,
			"a reset mask names InfiniBand's counters; on Omni-Path leave it out, "
			"or use `fabscope report -C`");
	q.batch.ports = calloc(FS_ALL_PORTS + 1, sizeof(*q.batch.ports));
	int status = q.batch.ports ? fs_counters_sweep(job, live, &q.f, err) : fs_fail_memory(err);

	status = status ?: find_end(&q) ?: choose_ports(&q) ?: read_and_reset(&q, out);
	fs_live_batch_free(&q.batch);
	fs_fabric_free(&q.f);
	return status;
}

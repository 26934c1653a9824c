/* Finds out what kind of plan a file is, and reads those that are fabrics or topology XML. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "model/ports.h"
#include "plan/reader.h"
#include "source/load.h"
#include "source/opaxml/topology_xml.h"
#include "source/reader.h"
#include "util/array.h"
#include "util/scan.h"

static const char *keep(struct fs_plan *plan, const char *text)
{
	return text && *text ? fs_arena_strdup(&plan->arena, text) : "";
}

int fs_plan_add(struct fs_plan_reader *r, const struct fs_plan_row *row)
{
	struct fs_plan *plan = r->plan;

	if (plan->row_count == FS_PLAN_MAX_ROWS)
		return fs_fail(r->err, -EFBIG, "%s: more than 1,048,576 cables", r->name);
	struct fs_plan_row *copy = FS_APPEND(plan->rows, plan->row_count);

	if (!copy)
		return fs_fail_memory(r->err);
	*copy = *row;
	copy->file = r->name;
	copy->label = keep(plan, row->label);
	copy->length = keep(plan, row->length);
	copy->type = keep(plan, row->type);
	copy->notes = keep(plan, row->notes);
	for (int i = 0; i < 2; i++) {
		copy->ends[i].name = keep(plan, row->ends[i].name);
		copy->ends[i].part = keep(plan, row->ends[i].part);
		copy->ends[i].port = keep(plan, row->ends[i].port);
		copy->ends[i].rack = keep(plan, row->ends[i].rack);
		copy->ends[i].height = keep(plan, row->ends[i].height);
		copy->ends[i].label = keep(plan, row->ends[i].label);
	}
	return plan->arena.failed ? fs_fail_memory(r->err) : 0;
}

static int add_expected(struct fs_plan_reader *r, const struct fs_expected_link *link)
{
	struct fs_plan_row row = { .label = link->cable_label,
				   .line = link->line,
				   .gbps = link->rate_mbps / 1000.0F };
	char ports[2][4] = { "", "" };

	for (int i = 0; i < link->end_count; i++) {
		const struct fs_expected_topology *end = &link->ends[i];

		if (end->has_port)
			snprintf(ports[i], sizeof(ports[i]), "%u", end->port);
		char *name = fs_arena_strdup(&r->plan->arena, end->name ?: "");

		if (!name)
			return fs_fail_memory(r->err);
		row.ends[i] = (struct fs_plan_end){ fs_sheet_trim(name), NULL, ports[i],
						    end->port_guid ?: end->node_guid };
		if (end->has_port && end->node_guid)
			row.ends[i].guid = end->node_guid;
	}
	return fs_plan_add(r, &row);
}

int fs_plan_read_xml(struct fs_plan_reader *r, const char *data, size_t size)
{
	struct fs_topology topology;
	struct fs_input in;
	size_t head = FS_MIN(size, FS_INPUT_PEEK);

	if (!memmem(data, head, "<Topology", 9) && !memmem(data, head, "<Report", 7))
		return -ENOMSG;
	int status = fs_input_open_memory(&in, r->name, data, size, r->err);

	if (status)
		return status;
	in.recoded = r->recoded;
	status = fs_topology_read(&topology, &in, r->err);
	fs_input_close(&in);
	if (status)
		return status;
	for (uint32_t i = 0; !status && i < topology.link_count; i++)
		status = add_expected(r, &topology.links[i]);
	fs_topology_free(&topology);
	return status;
}

/* Takes the links of `f`, and releases it. */
static int add_fabric(struct fs_plan_reader *r, struct fs_fabric *f)
{
	int status = 0;

	for (uint32_t i = 0; !status && i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_CUT_SHORT && f->gaps[i].topic == FS_TOPIC_TOPOLOGY)
			status = fs_fail(r->err, -EINVAL, "%s", f->gaps[i].text);
	for (uint32_t i = 0; !status && i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		struct fs_plan_row row = {
			.lanes = fs_width_lanes(port->width_active),
			.lane_gbps = fs_lane_data_gbps(f->technology, port->speed_active),
		};
		char numbers[2][sizeof("65535")];

		for (int end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
			const struct fs_node *node = fs_port_node(f, port);

			snprintf(numbers[end], sizeof(numbers[end]), "%u", port->num);
			row.ends[end] = (struct fs_plan_end){ node->name, NULL,
							      fs_port_word(f, port) ?: numbers[end],
							      node->guid };
		}
		status = fs_plan_add(r, &row);
	}
	fs_fabric_free(f);
	return status;
}

/* Whether a reader of fabrics would claim the file. Topology XML is a plan of its own kind. */
static bool is_fabric(const char *data, size_t size)
{
	struct fs_head head = { data, FS_MIN(size, FS_INPUT_PEEK) };

	if (fs_is_zip(data, size))
		return false;
	if (memmem(data, head.size, "<?xml", 5))
		return memmem(data, head.size, "<Snapshot", 9);
	return fs_head_reader(&head, FS_RANK_PORT_LIST);
}

static int read_fabric(struct fs_plan_reader *r, const char *data, size_t size)
{
	struct fs_fabric f;

	if (!is_fabric(data, size))
		return -ENOMSG;
	return fs_load_memory(&f, r->name, data, size, r->err) ?: add_fabric(r, &f);
}

static int note_file(struct fs_plan_reader *r, const char *format, uint32_t rows_before)
{
	struct fs_plan *plan = r->plan;

	if (plan->row_count == rows_before)
		return fs_fail(r->err, -EINVAL, "%s: the plan lists no cables", r->name);
	if (!FS_APPEND(plan->files, plan->file_count))
		return fs_fail_memory(r->err);
	plan->files[plan->file_count - 1] =
		(struct fs_plan_file){ r->name, format, plan->row_count - rows_before };
	return 0;
}

static int refuse_binary(const struct fs_plan_reader *r, const char *data, size_t size)
{
	static const char ole[] = "\xd0\xcf\x11\xe0"; /* Microsoft's compound file */

	if (size >= strlen(ole) && !memcmp(data, ole, strlen(ole)))
		return fs_fail(r->err, -EINVAL,
			       "%s: this is an old or encrypted Excel file; save it as xlsx or CSV",
			       r->name);
	return fs_fail_not_text(r->err, r->name, 0);
}

static int refuse(const struct fs_plan_reader *r, size_t size)
{
	const char *why = "no row of headings names two devices and a port; name the columns with "
			  "--plan-columns NAME,PORT,NAME,PORT (headings or numbers)";

	if (!size)
		why = "the file is empty";
	else if (r->columns)
		why = "no row has the columns that --plan-columns names";
	return fs_fail(r->err, -EINVAL, "%s: %s", r->name, why);
}

static int read_plan(struct fs_plan *plan, const struct fs_input *in, const char *data, size_t size,
		     const char *columns, struct fs_error *err)
{
	static const struct {
		const char *name;
		int (*read)(struct fs_plan_reader *r, const char *data, size_t size);
		bool is_text;
	} formats[] = {
		{ "fabric", read_fabric },
		{ "xlsx", fs_plan_read_xlsx },
		{ "topology-xml", fs_plan_read_xml, true },
		{ "topo", fs_plan_read_topo, true },
		{ "csv", fs_plan_read_csv, true },
	};
	struct fs_plan_reader r = { plan, fs_arena_strdup(&plan->arena, in->name), columns, err,
				    in->recoded };
	uint32_t before = plan->row_count;

	if (!r.name)
		return fs_fail_memory(err);
	bool is_text = !memchr(data, '\0', size);

	for (size_t i = 0; size && i < FS_COUNT(formats); i++) {
		if (formats[i].is_text && !is_text)
			continue;
		int status = formats[i].read(&r, data, size);

		if (status != -ENOMSG)
			return status ?: note_file(&r, formats[i].name, before);
	}
	if (!is_text && !fs_is_zip(data, size))
		return refuse_binary(&r, data, size);
	return refuse(&r, size);
}

static int load_whole(struct fs_plan *plan, struct fs_input *in, const char *columns,
		      struct fs_error *err)
{
	char *data;
	ssize_t size = fs_input_read_all(in, FS_PLAN_MAX_BYTES, &data, err);
	int status = FS_MIN(size, 0);

	if (size > FS_PLAN_MAX_BYTES)
		status = fs_fail(err, -EFBIG, "%s: a plan is at most 256 MiB", in->name);
	else if (!status && in->cut_short)
		status = fs_fail(err, -EINVAL, "%s is cut short", in->name);
	else if (!status)
		status = read_plan(plan, in, data, size, columns, err);
	free(data);
	return status;
}

int fs_plan_load_memory(struct fs_plan *plan, const char *name, const char *data, size_t size,
			const char *columns, struct fs_error *err)
{
	struct fs_input in;
	int status = fs_input_open_memory(&in, name, data, size, err);

	if (status)
		return status;
	status = load_whole(plan, &in, columns, err);
	fs_input_close(&in);
	return status;
}

static int load_fabric(struct fs_plan *plan, const char *path, struct fs_error *err)
{
	struct fs_plan_reader r = { plan, fs_arena_strdup(&plan->arena, path), NULL, err };
	uint32_t before = plan->row_count;
	struct fs_site site;

	if (!r.name)
		return fs_fail_memory(err);
	int status = fs_load_site(&site, &path, 1, err);

	if (!status && !fs_site_real_subnets(&site))
		status = fs_fail(err, -ENODATA, "%s tells of hosts, but of no fabric", path);
	for (fs_id id = 0; id < fs_site_real_subnets(&site) && !status; id++)
		status = add_fabric(&r, &site.subnets[id]);
	fs_site_free(&site);
	return status ?: note_file(&r, "fabric", before);
}

static int load(struct fs_plan *plan, const char *path, const char *columns, struct fs_error *err)
{
	struct stat about = { 0 };
	struct fs_input in;
	const char *head;

	if (!stat(path, &about) && S_ISDIR(about.st_mode))
		return load_fabric(plan, path, err);
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	ssize_t size = fs_input_peek(&in, &head, err);

	if (size < 0)
		status = size;
	else if (S_ISREG(about.st_mode) && is_fabric(head, size)) /* which may run to gigabytes */
		status = load_fabric(plan, path, err);
	else
		status = load_whole(plan, &in, columns, err);
	fs_input_close(&in);
	return status;
}

int fs_plan_load(struct fs_plan *plan, const char *path, const char *columns, struct fs_error *err)
{
	int status = load(plan, path, columns, err);

	return status ? fs_fail_context(err, status, "reading the plan") : 0;
}

void fs_plan_free(struct fs_plan *plan)
{
	fs_arena_free(&plan->arena);
	free(plan->rows);
	free(plan->files);
	free(plan->tables);
	*plan = (struct fs_plan){ 0 };
}

/* From a host list to the ports that a job sends from. */
#include <stdlib.h>

#include "model/find_port.h"
#include "query/paths.h"
#include "util/array.h"
#include "util/scan.h"

struct builder {
	struct fs_job *job;
	const struct fs_fabric *f;
	const char *devices;
	struct fs_name_index names;
	bool *taken; /* by port; port 0 stands for a whole adapter */
	fs_id *nodes;
	uint32_t node_count;
	const char *without_lid; /* a host that is there, but cannot send */
};

static bool can_send(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_link_works(f, port) &&
	       (!fs_technology(f->technology)->max_unicast_lid || fs_port_lid_valid(f, port));
}

static bool is_unplaced(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_technology(f->technology)->is_read_by_device && port->peer == FS_NONE &&
	       port->state == FS_ACTIVE;
}

/* The rule on LIDs reports such a port, so its host is not absent. */
static bool lacks_lid(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_link_works(f, port) && port->flags & FS_PORT_HAS_LID &&
	       !fs_port_lid_valid(f, port);
}

static int compare_nodes(const void *a, const void *b, void *fabric)
{
	const struct fs_node *nodes = ((const struct fs_fabric *)fabric)->nodes;

	return strverscmp(nodes[*(const fs_id *)a].name, nodes[*(const fs_id *)b].name)
		       ?: FS_COMPARE(*(const fs_id *)a, *(const fs_id *)b);
}

/* Fills `nodes`. Returns the one port that a LID or a port GUID names, or FS_NONE. */
static fs_id look_up(struct builder *b, const char *name)
{
	uint64_t number;

	b->node_count = 0;
	for (const struct fs_name_entry *e = fs_name_index_find(&b->names, name); e;
	     e = fs_name_index_next(&b->names, e))
		b->nodes[b->node_count++] = e->node;
	qsort_r(b->nodes, b->node_count, sizeof(fs_id), compare_nodes, (void *)b->f);
	const char *end = name;
	bool bare_guid = strlen(name) == 16 && fs_scan_hex(&end, &number) && !*end;

	if (b->node_count || !(bare_guid || fs_parse_number(name, UINT64_MAX, &number)))
		return FS_NONE;
	fs_id node = fs_fabric_node(b->f, number), port = FS_NONE;

	if (node == FS_NONE) {
		port = number > UINT32_MAX ? fs_fabric_port_by_guid(b->f, number)
					   : fs_fabric_port_by_lid(b->f, number);
		node = port == FS_NONE ? FS_NONE : b->f->ports[port].node;
	}
	if (node != FS_NONE)
		b->nodes[b->node_count++] = node;
	return port;
}

static int add_host(struct builder *b, const char *name, struct fs_error *err)
{
	struct fs_job *job = b->job;
	struct fs_job_host host = { fs_arena_strdup(&job->arena, name) };
	fs_id only = look_up(b, name);
	uint32_t slots = 1;

	if (!b->node_count && strchr(name, ':')) {
		int status = fs_name_index_find_port(&b->names, b->f, name, &only, err);

		if (status && status != -ENOENT)
			return status;
		if (!status)
			b->nodes[b->node_count++] = b->f->ports[only].node;
	}
	if (b->node_count && b->taken[only != FS_NONE ? only : b->f->nodes[b->nodes[0]].first_port])
		return 0;
	for (uint32_t i = 0; i < b->node_count; i++)
		slots += b->f->nodes[b->nodes[i]].num_ports;
	host.ports = FS_NEW(&job->arena, fs_id, slots);
	if (job->arena.failed)
		return fs_fail_memory(err);
	for (uint32_t i = 0; i < b->node_count; i++) {
		const struct fs_node *node = &b->f->nodes[b->nodes[i]];

		if (node->type == FS_SWITCH)
			return fs_fail(err, -EINVAL, "%s is a switch; paths takes hosts", name);
		b->taken[only != FS_NONE ? only : node->first_port] = true;
		if (b->devices && !fs_device_chosen(b->f, node, b->devices, &job->arena.failed))
			continue;
		fs_for_each_port(port, b->f, node) {
			fs_id id = fs_port_id(b->f, port);

			if (only != FS_NONE && !fs_is_one_port(b->f, port, &b->f->ports[only]))
				continue;
			fs_for_each_plane(plane, b->f, port) job->idle[fs_port_id(b->f, plane)] =
				!can_send(b->f, plane);
			if (can_send(b->f, port))
				host.ports[host.port_count++] = id;
			host.ports_without_lid += lacks_lid(b->f, port) || is_unplaced(b->f, port);
			job->unplaced_ports += is_unplaced(b->f, port);
		}
	}
	if (job->arena.failed)
		return fs_fail_memory(err);
	if (!host.port_count && host.ports_without_lid)
		b->without_lid = host.name;
	else if (host.port_count && FS_APPEND(job->hosts, job->host_count))
		job->hosts[job->host_count - 1] = host;
	else if (!host.port_count && FS_APPEND(job->absent, job->absent_count))
		job->absent[job->absent_count - 1] = host.name;
	else
		return fs_fail_memory(err);
	return 0;
}

static bool is_one_name(const struct builder *b, const char *text)
{
	struct fs_error unused;
	fs_id port;

	return fs_name_index_find(&b->names, text) ||
	       !fs_name_index_find_port(&b->names, b->f, text, &port, &unused);
}

/* A description has a blank in it, which would otherwise separate two hosts. */
static int add_hosts(struct builder *b, const char *text, struct fs_error *err)
{
	struct fs_hostlist list = { 0 };
	int status = 0;

	while (!status && *text) {
		const char *end = text;
		uint32_t first = list.count;

		for (bool inside = false; *end && (inside || *end != ','); end++)
			inside = *end == '[' || (inside && *end != ']');
		char *item = fs_arena_strndup(&list.arena, text, end - text);

		if (!item)
			status = fs_fail_memory(err);
		else if (strchr(item = fs_trim(item), ' ') && is_one_name(b, item))
			status = add_host(b, item, err);
		else
			status = fs_hostlist_expand(&list, item, err);
		for (uint32_t i = first; !status && i < list.count; i++)
			status = add_host(b, list.names[i], err);
		text = end + !!*end;
	}
	fs_hostlist_free(&list);
	return status;
}

static bool same_device(const struct fs_fabric *f, fs_id a, fs_id b)
{
	struct fs_span one = fs_node_device(&f->nodes[f->ports[a].node]);
	struct fs_span two = fs_node_device(&f->nodes[f->ports[b].node]);

	return f->ports[a].num == f->ports[b].num && one.length == two.length &&
	       !memcmp(one.text, two.text, one.length);
}

/* The host's port for the rail of `like`. No packet changes its plane, so there may be none. */
static fs_id port_in_plane(const struct fs_fabric *f, const struct fs_job_host *host, fs_id chosen,
			   fs_id like)
{
	unsigned plane = fs_plane_at(f, &f->ports[like]);

	for (uint32_t p = 0; fs_plane_at(f, &f->ports[chosen]) != plane; p++) {
		if (p == host->port_count)
			return FS_NONE;
		chosen = host->ports[p];
	}
	return chosen;
}

static int keep_to_planes(struct fs_job *job, const struct fs_job_host *model, struct fs_error *err)
{
	uint32_t kept = 0;

	for (uint32_t rail = 0; rail < job->rail_count; rail++) {
		const fs_id *ends = job->ends + (size_t)rail * job->host_count;
		fs_id *into = job->ends + (size_t)kept * job->host_count;
		bool is_whole = true;

		for (uint32_t i = 0; i < job->host_count; i++) {
			into[i] =
				port_in_plane(job->f, &job->hosts[i], ends[i], model->ports[rail]);
			is_whole &= into[i] != FS_NONE;
		}
		kept += is_whole;
	}
	job->rails_left_out = job->rail_count - kept;
	job->rail_count = kept;
	return kept ? 0
		    : fs_fail(err, -ENETUNREACH,
			      "there is no plane that all these hosts have; see `fabscope check`");
}

/* The job has as many rails as most of its hosts have ports; of two such counts, the greater. */
static int lay_rails(struct fs_job *job, struct fs_error *err)
{
	enum { MAX_RAILS = 64 };
	uint32_t counts[MAX_RAILS + 2] = { 0 };
	const struct fs_job_host *model = job->hosts;

	for (uint32_t i = 0; i < job->host_count; i++) {
		uint32_t ports = FS_MIN(job->hosts[i].port_count, MAX_RAILS + 1);

		if (++counts[ports] + (ports > job->rail_count) > counts[job->rail_count]) {
			job->rail_count = ports;
			model = &job->hosts[i];
		}
	}
	if (job->rail_count > MAX_RAILS)
		return fs_fail(err, -E2BIG,
			       "%s has %u active ports, but a job has at most %d rails; choose "
			       "some with --adapters",
			       model->name, model->port_count, MAX_RAILS);
	job->ends = FS_NEW(&job->arena, fs_id, job->rail_count * job->host_count + 1);
	for (uint32_t i = 0; job->ends && i < job->rail_count * job->host_count; i++) {
		const struct fs_job_host *host = &job->hosts[i % job->host_count];
		uint32_t rail = i / job->host_count;

		job->ends[i] = host->ports[rail % host->port_count];
		for (uint32_t p = 0; host->port_count != model->port_count && p < host->port_count;
		     p++)
			if (same_device(job->f, host->ports[p], model->ports[rail]))
				job->ends[i] = host->ports[p];
	}
	if (!job->ends)
		return fs_fail_memory(err);
	return job->f->planes ? keep_to_planes(job, model, err) : 0;
}

int fs_job_init(struct fs_job *job, const struct fs_fabric *f, const char *hostlist,
		const char *devices, struct fs_error *err)
{
	*job = (struct fs_job){ f };
	if (f->planes && f->planes->are_joined)
		return fs_fail(err, -EOPNOTSUPP,
			       "some switches carry several planes, so routes cannot be followed");
	job->idle = FS_NEW(&job->arena, bool, f->port_count + 1);
	struct builder b = { job, f, devices, .taken = FS_NEW(&job->arena, bool, f->port_count + 1),
			     .nodes = FS_NEW(&job->arena, fs_id, 2 * f->node_count + 1) };
	int status = fs_name_index_build(&b.names, f) || job->arena.failed
			     ? fs_fail_memory(err)
			     : add_hosts(&b, hostlist, err);

	fs_name_index_free(&b.names);
	job->has_host_without_lid = b.without_lid;
	if (status)
		return status;
	if (job->host_count < 2 && job->absent_count)
		return fs_fail(err, -ENOENT, "the fabric has no host %s with an active port%s",
			       job->absent[0], devices ? " that --adapters names" : "");
	if (job->host_count < 2 && b.without_lid && job->unplaced_ports)
		return fs_fail(err, -ENODATA, "nothing tells where %s is cabled; run lldpd on it",
			       b.without_lid);
	if (job->host_count < 2 && b.without_lid)
		return fs_fail(err, -ENETUNREACH,
			       "%s has no valid LID, so no route leads to it; read the subnet "
			       "manager's log",
			       b.without_lid);
	if (job->host_count < 2)
		return fs_fail(err, -EINVAL,
			       "paths needs two hosts or more, such as 'gpu[001-064]'");
	return lay_rails(job, err);
}

void fs_job_free(struct fs_job *job)
{
	free(job->hosts);
	free(job->absent);
	fs_arena_free(&job->arena);
	*job = (struct fs_job){ 0 };
}

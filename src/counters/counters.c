/* What `counters` does alike on both technologies. */
#include "counters/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/find.h"
#include "model/planes.h"

int fs_counters_sweep(const struct fs_counters_job *job, struct fs_live *live, struct fs_fabric *f,
		      struct fs_error *err)
{
	struct fs_source source = job->source;

	source.skip = source.skip_extras = UINT32_MAX;
	int status = fs_source_sweep(&source, live, f, err);

	source.live.progress(NULL);
	return status;
}

/* Each port of an adapter answers at its own LID. */
static const struct fs_port *choose_end(const struct fs_counters_job *job,
					const struct fs_fabric *f, const struct fs_node *node)
{
	const struct fs_port *end = NULL;

	fs_for_each_port(port, f, node)
		if (fs_port_is_end(f, port) &&
		    (!end || (job->port_count && port->num == job->ports[0])))
			end = port;
	return end;
}

/* A reset must reach no port but the one that is named. */
static int find_named_port(const struct fs_counters_job *job, const struct fs_fabric *f,
			   const struct fs_port **port, struct fs_error *err)
{
	fs_id id;
	int status = fs_fabric_find_port(f, job->destination, &id, err);

	if (status)
		return status;
	if (job->port_count || job->sum)
		return fs_fail(err, -EINVAL, "%s is one port, so it takes neither -a nor PORTS",
			       job->destination);
	*port = &f->ports[id];
	return 0;
}

static int find_end(const struct fs_counters_job *job, const struct fs_fabric *f,
		    const struct fs_port **end, struct fs_error *err)
{
	struct fs_matches matches = { 0 };
	int status = fs_fabric_find(f, job->destination, &matches) ? fs_fail_memory(err) : 0;

	*end = NULL;
	if (!status && matches.count > 1) {
		const struct fs_node *one = &f->nodes[matches.nodes[0]],
				     *other = &f->nodes[matches.nodes[1]];

		status = fs_fail(err, -EINVAL,
				 "'%s' fits %u nodes, such as '%s' (0x%016" PRIx64
				 ") and '%s' (0x%016" PRIx64 "); give a full name or a GUID",
				 job->destination, matches.count, one->name, one->guid, other->name,
				 other->guid);
	} else if (!status && matches.count) {
		*end = matches.port == FS_NONE ? choose_end(job, f, &f->nodes[matches.nodes[0]])
					       : &f->ports[matches.port];
	}
	free(matches.nodes);
	if (status || *end)
		return status;
	if (strchr(job->destination, ':'))
		return find_named_port(job, f, end, err);
	return fs_fail(err, -ENOENT, "no node on the fabric goes by '%s'", job->destination);
}

int fs_counters_find_end(const struct fs_counters_job *job, const struct fs_fabric *f,
			 const struct fs_port **end, struct fs_error *err)
{
	int status = find_end(job, f, end, err);

	if (!status && *end && fs_port_has_planes(f, *end) && !job->port_count && !job->sum)
		job->source.warn("this is only plane %u of %u; %s", fs_own_plane(f, *end),
				 f->planes->count,
				 fs_port_on_switch(f, *end) ? "each of the others has its own chip"
							    : "-l -a shows each");
	return status;
}

void fs_counters_json_begin(struct fs_json *json, uint32_t lid, const char *node,
			    const char *attribute)
{
	fs_json_object(json, NULL);
	fs_json_uint(json, "schema", 1);
	fs_json_uint(json, "lid", lid);
	fs_json_string(json, "node", node);
	fs_json_string(json, "attribute", attribute);
}

int fs_counters_secure_output(struct fs_out *out, struct fs_error *err)
{
	/* NFS tells of a full disk only on a sync. A pipe or terminal has nothing to sync. */
	if (!fs_out_flush(out) && fsync(out->fd) && errno != EINVAL && errno != EROFS)
		out->error = -errno;
	return out->error ? fs_fail(err, out->error, "no counter was reset") : 0;
}

static void announce_reset(const struct fs_counters_job *job, uint32_t lid, const char *attribute,
			   const struct fs_counters_reset *reset)
{
	char ports[sizeof("254,") * FS_COUNT(reset->ports)] = "", mask[40] = "";
	size_t used = 0;

	/* Runs are written as on the command line: 1-4,7. */
	for (unsigned first = 0, last; first < reset->count; first = last + 1) {
		last = first;
		while (last + 1 < reset->count && reset->ports[last + 1] == reset->ports[last] + 1)
			last++;
		used += snprintf(ports + used, sizeof(ports) - used, "%s%u", first ? "," : "",
				 reset->ports[first]);
		if (last > first)
			used += snprintf(ports + used, sizeof(ports) - used, "-%u",
					 reset->ports[last]);
	}
	if (job->has_mask)
		snprintf(mask, sizeof(mask), " (mask %#" PRIx64 ")", job->mask);
	if (reset->ports[0] == FS_ALL_PORTS)
		job->source.warn("reset %s%s of LID %u, all ports", attribute, mask, lid);
	else
		job->source.warn("reset %s%s of LID %u port%s %s", attribute, mask, lid,
				 fs_plural(reset->count), ports);
}

void fs_counters_conclude(const struct fs_counters_job *job, struct fs_json *json, uint32_t lid,
			  const char *attribute, const struct fs_counters_reset *reset)
{
	if (reset->count)
		announce_reset(job, lid, attribute, reset);
	if (!job->json)
		return;
	fs_json_array(json, "reset");
	for (unsigned i = 0; i < reset->count; i++)
		fs_json_uint(json, NULL, reset->ports[i]);
	fs_json_end(json);
	fs_json_end(json);
}

int fs_counters_run(const struct fs_counters_job *job, struct fs_out *out, struct fs_error *err)
{
	static int (*const runners[FS_TECHNOLOGY_END])(const struct fs_counters_job *,
						       struct fs_live *, struct fs_out *,
						       struct fs_error *) = {
		[FS_INFINIBAND] = fs_counters_run_infiniband,
		[FS_OMNI_PATH] = fs_counters_run_omni_path,
	};
	struct fs_live live;
	int status = fs_source_open(&job->source, &live, err)
			     ?: runners[live.ops->technology](job, &live, out, err);

	fs_source_close(&job->source, &live);
	return status;
}

#include "query/paths_past.h"

#include "source/request.h"
#include "source/state_dir.h"

#if FS_WITH_HISTORY

#include "history/store.h"

/* Ports are matched by GUID and number. A link of which one end is gone is marked at the other. */
static void add_crossed(struct fs_past_paths *past, struct fs_paths *paths,
			const struct fs_fabric *f, const struct fs_paths *then,
			const struct fs_fabric *earlier)
{
	for (fs_id id = 0; id < earlier->port_count; id++) {
		const struct fs_port *port = &earlier->ports[id];

		if (!then->crossed[id])
			continue;
		fs_id node = fs_fabric_node(f, fs_port_node(earlier, port)->guid);
		const struct fs_port *now =
			node == FS_NONE ? NULL : fs_node_port(f, node, port->num);

		if (!now || paths->crossed[fs_port_id(f, now)])
			continue;
		paths->crossed[fs_port_id(f, now)] = true;
		if (port->peer != FS_NONE &&
		    (id < port->peer ||
		     fs_fabric_node(f, fs_port_node(earlier, fs_port_peer(earlier, port))->guid) ==
			     FS_NONE))
			past->left_links++;
	}
}

static int add_topology(struct fs_past_paths *past, struct fs_paths *paths,
			const struct fs_fabric *f, const struct fs_past_question *question,
			struct fs_store *store, int64_t topology, struct fs_error *err)
{
	const struct fs_source names = { .name_map = question->name_map };
	struct fs_fabric later = { 0 }, *earlier = past->examined ? &later : &past->first;
	struct fs_job later_job = { 0 }, *job = past->examined ? &later_job : &past->first_job;
	struct fs_paths then = { 0 };
	int status = fs_source_name_nodes(&names, fs_store_fabric(store, topology, earlier, err),
					  earlier, err);
	/* Tables that are being read again tell nothing that those before and after do not. */
	bool is_between = past->examined++ && !status && fs_tables_are_unsettled(earlier);

	if (!status && !is_between) {
		status = fs_job_init(job, earlier, question->hostlist, question->devices, err);
		/* Its hosts were not there yet, so it had no routes. */
		if (status && status != -ENOMEM) {
			fs_job_free(job);
			status = 0;
		}
	}
	if (!status && job->host_count) {
		if (fs_paths_find(&then, job))
			status = fs_fail_memory(err);
		else
			add_crossed(past, paths, f, &then, earlier);
	}
	fs_paths_free(&then);
	fs_job_free(&later_job);
	fs_fabric_free(&later);
	return status;
}

/* The numbers of the topologies at the period's two ends. Both are 0 if the store cannot tell. */
static int find_topologies(struct fs_store *store, struct fs_period period, int64_t *first,
			   int64_t *last, struct fs_error *err)
{
	struct fs_period until_begin = { .end_ms = period.begin_ms,
					 .end_is_ago = period.begin_is_ago };
	struct fs_sweep from = { 0 }, to = { 0 };
	int status = fs_store_period(store, period, &from, &to, err);

	/* Topologies outlast sweeps, and know their own times better than thinned sweeps do. */
	if (status == -ENODATA)
		status = 0;
	if (!status && period.begin_ms)
		status = fs_store_topology_at(store, until_begin, first, err);
	if (!status && period.end_ms)
		status = fs_store_topology_at(store, period, last, err);
	*last = *last ?: to.topology;
	*first = *first ?: from.topology ?: *last;
	return status;
}

int fs_past_paths_add(struct fs_past_paths *past, struct fs_paths *paths, const struct fs_fabric *f,
		      const struct fs_past_question *question, struct fs_error *err)
{
	struct fs_store *store;
	int64_t first = 0, last = 0;
	int status = fs_store_open(&store, question->directory, err);

	status = status ?: find_topologies(store, question->period, &first, &last, err);
	*past = (struct fs_past_paths){ .topologies = FS_MIN(FS_MAX(last - first, 0), UINT32_MAX) };
	uint32_t count = FS_MIN(past->topologies, FS_MOST_PAST_TOPOLOGIES);

	for (uint32_t i = 0; !status && i < count; i++)
		status = add_topology(past, paths, f, question, store,
				      first + (int64_t)i * past->topologies / count, err);
	fs_store_close(store);
	return status;
}

#else

int fs_past_paths_add(FS_UNUSED struct fs_past_paths *past, FS_UNUSED struct fs_paths *paths,
		      FS_UNUSED const struct fs_fabric *f,
		      FS_UNUSED const struct fs_past_question *question, struct fs_error *err)
{
	return fs_state_missing(err);
}

#endif

void fs_past_paths_free(struct fs_past_paths *past)
{
	fs_job_free(&past->first_job);
	fs_fabric_free(&past->first);
}

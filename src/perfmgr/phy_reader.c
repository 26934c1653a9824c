#include "perfmgr/phy_reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "perfmgr/surveyor.h"
#include "util/array.h"
#include "util/clock.h"

/* For a survey that reads no firmware: what a device said when this reader asked it. */
struct known_firmware {
	uint64_t until_ns;
	char version[32];
	bool has_registers;
};

struct fs_phy_reader {
	pthread_t thread;
	bool started;

	pthread_mutex_t lock; /* guards the group below */
	pthread_cond_t changed;
	struct fs_phy_job *urgent, *timed, *done;
	uint64_t queries;

	/* The thread's own. */
	struct fs_live live;
	struct known_firmware *firmwares;
	uint32_t firmware_count;
	struct fs_map firmware_by_guid;
};

void fs_phy_jobs_free(struct fs_phy_job *job)
{
	for (struct fs_phy_job *next; job; job = next) {
		next = job->next;
		fs_watched_release(job->watched);
		fs_arena_free(&job->arena);
		free(job->items);
		free(job);
	}
}

static void append(struct fs_phy_job **list, struct fs_phy_job *job)
{
	while (*list)
		list = &(*list)->next;
	job->next = NULL;
	*list = job;
}

/* The sweeping thread writes the ports' readings meanwhile, so only what precedes them is copied.
 */
static fs_id copy_port(struct fs_fabric *to, const struct fs_fabric *from,
		       const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(from, port);
	fs_id id = fs_fabric_add_node(to, node->guid, node->type, node->num_ports);
	struct fs_port *copy = id == FS_NONE ? NULL : fs_fabric_add_port(to, id, port->num);

	if (!copy)
		return FS_NONE;
	fs_id first_port = to->nodes[id].first_port, peer = copy->peer;

	to->nodes[id] = *node;
	to->nodes[id].first_port = first_port;
	to->nodes[id].sw = NULL;
	memcpy(copy, port, offsetof(struct fs_port, counters));
	copy->node = id;
	copy->peer = peer;
	return fs_port_id(to, copy);
}

static void copy_link(struct fs_fabric *to, const struct fs_fabric *from, fs_id id)
{
	if (id == FS_NONE)
		return;
	const struct fs_port *ends[] = { &from->ports[id], fs_port_peer(from, &from->ports[id]) };
	fs_id copies[] = { FS_NONE, FS_NONE };

	for (int side = 0; side < 2 && ends[side]; side++) {
		copy_port(to, from, fs_port_end(from, ends[side]));
		copies[side] = copy_port(to, from, ends[side]);
	}
	if (copies[0] != FS_NONE && copies[1] != FS_NONE)
		fs_fabric_connect(to, copies[0], copies[1]);
}

/* Reading fills a fabric, so each job gets a small one: its links, and those that are vital. */
static int excerpt(struct fs_fabric *f, const struct fs_phy_job *job, struct fs_error *err)
{
	const struct fs_fabric *whole = &job->watched->f;

	*f = (struct fs_fabric){ whole->technology, FS_HAS_TOPOLOGY,
				 .origin_guid = whole->origin_guid };
	for (uint32_t i = 0; i < job->count; i++)
		if (job->items[i].is_sent)
			copy_link(f, whole, job->items[i].port);
	copy_link(f, whole, fs_fabric_port_by_guid(whole, whole->origin_guid));
	for (uint32_t i = 0; i < whole->manager_count; i++)
		copy_link(f, whole, fs_fabric_port_by_guid(whole, whole->managers[i].port_guid));
	return fs_fabric_finish(f, err);
}

static void recall_firmware(const struct fs_phy_reader *r, struct fs_fabric *f)
{
	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		fs_id id = fs_map_get(&r->firmware_by_guid, node->guid);

		if (node->firmware || id == FS_NONE || r->firmwares[id].until_ns < fs_clock_ns())
			continue;
		node->firmware = fs_arena_strdup(&f->arena, r->firmwares[id].version);
		node->has_registers = r->firmwares[id].has_registers;
	}
}

/* Without memory, the device is only asked again. */
static void remember_firmware(struct fs_phy_reader *r, const struct fs_node *node)
{
	fs_id id = fs_map_get(&r->firmware_by_guid, node->guid);

	if (id == FS_NONE) {
		id = r->firmware_count;
		if (!FS_APPEND(r->firmwares, r->firmware_count) ||
		    fs_map_put(&r->firmware_by_guid, node->guid, id))
			return;
	}
	struct known_firmware *known = &r->firmwares[id];

	if (known->until_ns >= fs_clock_ns())
		return;
	*known = (struct known_firmware){ fs_clock_ns() + FS_HOUR,
					  .has_registers = node->has_registers };
	snprintf(known->version, sizeof(known->version), "%s", node->firmware);
}

static fs_id port_in(const struct fs_fabric *f, const struct fs_phy_job *job, uint32_t item)
{
	const struct fs_fabric *whole = &job->watched->f;
	const struct fs_port *port = &whole->ports[job->items[item].port];

	return job->items[item].is_sent ? fs_port_at(f, fs_port_node(whole, port)->guid, port->num)
					: FS_NONE;
}

/* All rates first, since a module may take long. */
static int read_items(struct fs_phy_reader *r, struct fs_fabric *f, const struct fs_phy_job *job,
		      struct fs_error *err)
{
	fs_id *ports = FS_NEW(&f->arena, fs_id, job->count);
	int status = ports ? fs_mad_refresh(r->live.mad, err) : fs_fail_memory(err);

	for (unsigned readings = FS_PHY_RATES; readings <= FS_PHY_ALL && !status; readings++) {
		unsigned mask = readings == FS_PHY_RATES ? FS_PHY_RATES : ~FS_PHY_RATES;
		uint32_t count = 0;

		for (uint32_t i = 0; i < job->count; i++)
			if ((job->items[i].wanted & mask) == readings && job->items[i].is_sent)
				ports[count++] = port_in(f, job, i);
		if (count)
			status = fs_live_read_phy(&r->live, f, ports, count, readings, err);
	}
	return status;
}

static void do_job(struct fs_phy_reader *r, struct fs_phy_job *job)
{
	const struct fs_fabric *whole = &job->watched->f;
	struct fs_error err;
	struct fs_fabric f;
	int status = excerpt(&f, job, &err);

	if (!status)
		recall_firmware(r, &f);
	status = status ?: read_items(r, &f, job, &err);
	if (status)
		job->note = fs_arena_strdup(&job->arena, err.text);
	for (uint32_t i = 0; !status && i < job->count; i++) {
		struct fs_phy_item *item = &job->items[i];

		if (!item->is_sent)
			continue;
		item->read = f.ports[port_in(&f, job, i)];
		item->node = *fs_port_node(&f, &item->read);
		if (item->node.firmware &&
		    !fs_port_node(whole, &whole->ports[item->port])->firmware)
			remember_firmware(r, &item->node);
	}
	for (uint32_t i = 0; i < f.gap_count && !job->note; i++)
		if (f.gaps[i].topic == FS_TOPIC_BIT_ERROR_RATES)
			job->note = f.gaps[i].text;
	fs_arena_adopt(&job->arena, &f.arena);
	fs_fabric_free(&f);
}

static bool is_cancelled(const struct fs_phy_reader *r)
{
	return *r->live.options.mad.cancel;
}

static void *run(void *argument)
{
	struct fs_phy_reader *r = argument;

	pthread_mutex_lock(&r->lock);
	while (!is_cancelled(r)) {
		struct fs_phy_job **list = r->urgent ? &r->urgent : &r->timed, *job = *list;

		if (!job) {
			pthread_cond_wait(&r->changed, &r->lock);
		} else if (job->start_ns > fs_clock_ns()) {
			fs_condition_wait(&r->changed, &r->lock, job->start_ns);
		} else {
			*list = job->next;
			pthread_mutex_unlock(&r->lock);
			do_job(r, job);
			pthread_mutex_lock(&r->lock);
			append(&r->done, job);
			r->queries = fs_mad_stats(r->live.mad)->sent;
		}
	}
	pthread_mutex_unlock(&r->lock);
	return NULL;
}

int fs_phy_reader_open(struct fs_phy_reader **reader, const struct fs_live_options *model,
		       const struct fs_live *teacher, struct fs_error *err)
{
	struct fs_phy_reader *r = calloc(1, sizeof(*r));

	if (!r)
		return fs_fail_memory(err);
	pthread_mutex_init(&r->lock, NULL);
	fs_condition_init(&r->changed);
	int status = fs_live_open(&r->live, model, err);

	r->live.teacher = teacher;
	if (!status && (status = fs_thread_start(&r->thread, run, r)))
		fs_fail(err, status, "cannot start a thread: %s", strerror(-status));
	r->started = !status;
	if (status)
		fs_phy_reader_close(r);
	else
		*reader = r;
	return status;
}

void fs_phy_reader_stop(struct fs_phy_reader *r)
{
	if (!r || !r->started)
		return;
	pthread_mutex_lock(&r->lock);
	pthread_cond_signal(&r->changed);
	pthread_mutex_unlock(&r->lock);
	pthread_join(r->thread, NULL);
	r->started = false;
}

void fs_phy_reader_close(struct fs_phy_reader *r)
{
	if (!r)
		return;
	fs_phy_reader_stop(r);
	fs_phy_jobs_free(r->urgent);
	fs_phy_jobs_free(r->timed);
	fs_phy_jobs_free(r->done);
	fs_live_close(&r->live);
	free(r->firmwares);
	fs_map_free(&r->firmware_by_guid);
	pthread_cond_destroy(&r->changed);
	pthread_mutex_destroy(&r->lock);
	free(r);
}

void fs_phy_reader_give(struct fs_phy_reader *r, struct fs_phy_job *job)
{
	pthread_mutex_lock(&r->lock);
	append(job->start_ns ? &r->timed : &r->urgent, job);
	pthread_cond_signal(&r->changed);
	pthread_mutex_unlock(&r->lock);
}

struct fs_phy_job *fs_phy_reader_collect(struct fs_phy_reader *r, uint64_t *queries)
{
	pthread_mutex_lock(&r->lock);
	struct fs_phy_job *done = r->done;

	r->done = NULL;
	*queries = r->queries;
	pthread_mutex_unlock(&r->lock);
	return done;
}

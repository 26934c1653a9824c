/*
 * Reads NVIDIA's registers in band. Only block access is used, since the other ways read with a
 * Set. Each device is asked one query at a time, and a model on trial one device at a time.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"
#include "live/ib/register_queries.h"
#include "util/clock.h"

enum {
	/*
	 * The engine sends more as soon as an answer is overdue. This limit counts such queries
	 * too, so that a model that falls silent is noticed before all its devices were asked.
	 */
	MOST_DEVICES_AT_ONCE = 64,
	ATTEMPTS = 3,
	TIMEOUT_MS = 1000, /* long, so that a repeat does not find the device still at work */
	SLOW_MS = 100,
	MODULE_FACTOR = 4, /* for the last, if a module's bus may be used */
};

struct device {
	struct device *next; /* in a queue */
	const struct fs_node *node;
	fs_id model;
	unsigned next_port;
	uint32_t refused;
	bool is_silent;
	struct fs_port_reading *reading; /* NULL between two ports */
	uint64_t slow_from_ns;
	unsigned slow_ms;
};

struct queue {
	struct device *first, *last;
};

struct trial {
	struct device *device; /* NULL if there is none */
	struct queue waiting;
};

struct round {
	struct fs_ib *ib;
	struct fs_fabric *f;
	uint16_t *wanted;	/* by port; what has been read is taken out */
	struct device *devices; /* by node */
	struct trial *trials;	/* by model */
	struct queue ready;
	unsigned in_flight;
	size_t replies;
};

static void push(struct queue *queue, struct device *device)
{
	device->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = device;
	queue->last = device;
}

static struct device *pop(struct queue *queue)
{
	struct device *device = queue->first;

	if (device)
		queue->first = device->next;
	return device;
}

static struct fs_register_model *model_of(const struct round *r, const struct device *device)
{
	return &r->ib->registers.models[device->model];
}

static void end_port(struct round *r, struct device *device)
{
	struct fs_port_reading *reading = device->reading;

	if (!reading)
		return;
	fs_port_reading_end(reading);
	r->wanted[fs_port_id(r->f, reading->port)] = reading->wanted & ~reading->got;
	free(reading);
	device->reading = NULL;
}

static bool begin_port(struct round *r, struct device *device)
{
	while (device->next_port <= device->node->num_ports) {
		fs_id id = device->node->first_port + device->next_port++;

		if (!r->wanted[id] || !fs_ib_lid_routed(r->ib, r->f, &r->f->ports[id]))
			continue;
		if (!(device->reading = malloc(sizeof(*device->reading)))) {
			r->f->arena.failed = true;
			return false;
		}
		*device->reading =
			(struct fs_port_reading){ r->f, &r->f->ports[id], model_of(r, device),
						  r->wanted[id], device->refused };
		fs_port_reading_begin(device->reading);
		return true;
	}
	return false;
}

static bool next_query(struct round *r, struct device *device, struct fs_register_query *query)
{
	while (!device->is_silent && !model_of(r, device)->stopped &&
	       (device->reading || begin_port(r, device))) {
		if (fs_port_reading_next(device->reading, query))
			return true;
		end_port(r, device);
	}
	end_port(r, device);
	return false;
}

/* A query may wait its turn for long, which is not the device's fault. */
static bool on_send(void *context, uint64_t tag)
{
	struct device *device = &((struct round *)context)->devices[tag];

	device->slow_from_ns = fs_clock_ns() + device->slow_ms * UINT64_C(1000000);
	return true;
}

static void on_reply(void *context, const struct fs_mad_reply *reply);

static void ask(struct round *r, struct device *device, const struct fs_register_query *query)
{
	uint8_t mad[FS_REGISTER_DATA + sizeof(query->index)] = { 0 };

	memcpy(mad + FS_REGISTER_DATA, query->index, sizeof(query->index));
	device->slow_ms = SLOW_MS * (query->is_of_module ? MODULE_FACTOR : 1);
	r->in_flight++;
	fs_ib_get_of_vendor(r->ib, r->f, device->reading->port, mad, sizeof(mad),
			    (struct fs_mad_request){ .attribute = FS_MLNX_REGISTER_BLOCK,
						     .modifier = query->id,
						     .timeout_ms = TIMEOUT_MS,
						     .attempts = ATTEMPTS,
						     .wanted = on_send,
						     .done = on_reply,
						     .context = r,
						     .tag = device - r->devices });
}

static void end_trial(struct round *r, struct device *device)
{
	struct trial *trial = &r->trials[device->model];

	if (!device->is_silent)
		fs_model_end_trial(model_of(r, device));
	trial->device = NULL;
	for (struct device *waiting; (waiting = pop(&trial->waiting));)
		push(&r->ready, waiting);
}

static void advance(struct round *r, struct device *device)
{
	struct trial *trial = &r->trials[device->model];
	struct fs_register_query query;

	if (!next_query(r, device, &query)) {
		if (trial->device == device)
			end_trial(r, device);
		return;
	}
	if (fs_model_is_trusted(model_of(r, device), device->reading->query)) {
		ask(r, device, &query);
		return;
	}
	trial->device = trial->device ?: device;
	if (trial->device != device) {
		push(&trial->waiting, device);
		return;
	}
	model_of(r, device)->last_tried = device->node->guid;
	ask(r, device, &query);
}

static void start_more(struct round *r)
{
	while (r->in_flight < MOST_DEVICES_AT_ONCE && r->ready.first)
		advance(r, pop(&r->ready));
}

static void on_reply(void *context, const struct fs_mad_reply *reply)
{
	struct round *r = context;
	struct device *device = &r->devices[reply->tag];
	struct fs_register_model *model = model_of(r, device);
	bool on_trial = r->trials[device->model].device == device;
	unsigned query = device->reading->query;

	r->in_flight--;
	if (reply->error == -ECANCELED)
		return;
	if (reply->error && reply->error != -EREMOTEIO) {
		device->is_silent = true;
		fs_model_note_silence(model, query, on_trial);
	} else if (reply->error && reply->status != FS_REGISTER_BAD_PARAMETER) {
		device->reading->refused = device->refused |= 1U << query;
		fs_model_note_refusal(model, query);
	} else {
		fs_model_note_answer(model, query, fs_clock_ns() > device->slow_from_ns, on_trial);
		fs_port_reading_take(device->reading,
				     reply->error ? NULL : reply->mad + FS_REGISTER_DATA);
	}
	if (++r->replies % 256 == 0)
		fs_live_progress(r->ib->live, "Physical layer: %zu replies", r->replies);
	advance(r, device);
	start_more(r);
}

static bool is_wanted(const struct round *r, const struct fs_node *node)
{
	for (unsigned num = 0; num <= node->num_ports; num++)
		if (r->wanted[node->first_port + num])
			return true;
	return false;
}

/* Losing one of these would hurt most, so they are the last to be tried. */
static bool is_vital(const struct fs_fabric *f, const struct fs_node *node)
{
	fs_for_each_port(port, f, node) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (fs_ib_capabilities(f, port) & FS_CAPABILITY_IS_SM ||
		    port->guid == f->origin_guid ||
		    (far && (far->guid == f->origin_guid ||
			     fs_ib_capabilities(f, far) & FS_CAPABILITY_IS_SM)))
			return true;
	}
	return false;
}

static bool line_up(struct round *r)
{
	const struct fs_fabric *f = r->f;
	struct queue vital = { 0 };

	for (fs_id id = 0; id < f->node_count; id++) {
		struct device *device = &r->devices[id];

		*device = (struct device){ .node = &f->nodes[id], .model = FS_NONE };
		if (!device->node->has_registers || !is_wanted(r, device->node))
			continue;
		device->model = fs_register_model_of(&r->ib->registers, device->node);
		if (device->model == FS_NONE)
			return false;
		push(is_vital(f, device->node) ? &vital : &r->ready, device);
	}
	for (struct device *device; (device = pop(&vital));)
		push(&r->ready, device);
	return (r->trials = calloc(r->ib->registers.count + 1, sizeof(*r->trials)));
}

static struct fs_unread_cause cause_at(void *context, const struct fs_port *port)
{
	const struct round *r = context;
	const struct device *device = &r->devices[port->node];

	if (!fs_ib_lid_routed(r->ib, r->f, port))
		return (struct fs_unread_cause){ FS_UNREAD_NO_LID };
	if (device->node->vendor_id == FS_VENDOR_MELLANOX && !device->node->firmware)
		return (struct fs_unread_cause){ FS_UNREAD_NO_INFORMATION };
	if (device->model == FS_NONE)
		return (struct fs_unread_cause){ FS_UNREAD_NOT_OFFERED };
	const struct fs_register_model *model = model_of(r, device);

	if (model->stopped)
		return (struct fs_unread_cause){ model->stopped == FS_MODEL_SLOW
							 ? FS_UNREAD_MODEL_SLOW
							 : FS_UNREAD_MODEL_SILENT,
						 model };
	return (struct fs_unread_cause){ device->is_silent ? FS_UNREAD_SILENT : FS_UNREAD_REFUSED };
}

int fs_ib_read_phy(struct fs_live *live, struct fs_fabric *f, uint16_t *wanted,
		   struct fs_error *err)
{
	struct round r = { live->state, f, wanted, calloc(f->node_count + 1, sizeof(*r.devices)) };
	int status = fs_ib_read_firmware_at(&(struct fs_ib_stage){ r.ib, f }, wanted, err);

	if (!status && (!r.devices || !line_up(&r)))
		status = fs_fail_memory(err);
	if (!status && r.ready.first && !(status = fs_ib_learn_sls(r.ib, f, 0, err))) {
		start_more(&r);
		status = fs_mad_run(live->mad, 0, err);
	}
	for (fs_id id = 0; r.devices && id < f->node_count; id++)
		end_port(&r, &r.devices[id]);
	if (!status)
		fs_ib_note_unread_registers(f, wanted, cause_at, &r);
	free(r.devices);
	free(r.trials);
	return !status && f->arena.failed ? fs_fail_memory(err) : status;
}

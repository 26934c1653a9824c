#include "cm.h"

#include "conns/conn.h"
#include "creation.h"
#include "decode/cm_reject.h"
#include "decode/dump.h"
#include "dump_verbs.h"
#include "util/clock.h"
#include "verbs.h"

enum { KEEP_STATE = FS_CONN_UNKNOWN, CONSUMER_REJECT = 28 };
enum { CM_ERROR = FABSCOPE_MASK_ERRORS | FABSCOPE_MASK_CM_ERRORS };

static const struct event_kind {
	const char *name;
	uint32_t state, bits;
	const char *cause;
} event_kinds[] = {
	{ "ADDR_RESOLVED", FS_CONN_ADDRESS_RESOLVED },
	{ "ADDR_ERROR", FS_CONN_FAILED, CM_ERROR,
	  "no RDMA device has a route to the address, or the peer does not answer ARP; try ping" },
	{ "ROUTE_RESOLVED", FS_CONN_ROUTE_RESOLVED },
	{ "ROUTE_ERROR", FS_CONN_FAILED, CM_ERROR,
	  "the subnet manager gave no path: it is down or slow, or the partitions differ" },
	{ "CONNECT_REQUEST", FS_CONN_REQUESTED },
	{ "CONNECT_RESPONSE", FS_CONN_ANSWERED },
	{ "CONNECT_ERROR", FS_CONN_FAILED, CM_ERROR,
	  "the handshake broke off, or the QP refused the peer's parameters" },
	{ "UNREACHABLE", FS_CONN_FAILED, CM_ERROR,
	  "no answer came: the peer is down or cut off, or its program never accepted" },
	{ "REJECTED", FS_CONN_REJECTED, CM_ERROR },
	{ "ESTABLISHED", FS_CONN_ESTABLISHED, FABSCOPE_MASK_ESTABLISHED },
	{ "DISCONNECTED", FS_CONN_DISCONNECTED, FABSCOPE_MASK_ESTABLISHED },
	{ "DEVICE_REMOVAL", FS_CONN_FAILED, CM_ERROR, "the device or its driver was removed" },
	{ "MULTICAST_JOIN", FS_CONN_READY },
	{ "MULTICAST_ERROR", FS_CONN_FAILED, CM_ERROR,
	  "the subnet manager refused the group, or dropped it" },
	{ "ADDR_CHANGE", KEEP_STATE, FABSCOPE_MASK_WARNINGS },
	{ "TIMEWAIT_EXIT", KEEP_STATE },
};

static struct fs_queue *queue_of(const struct fs_cm *cm)
{
	return cm->queue == FS_NONE ? NULL : &fs_state->queues[cm->queue];
}

static void set_state(struct fs_cm *cm, uint32_t state)
{
	struct fs_queue *queue = queue_of(cm);

	if (state == KEEP_STATE || state == cm->state)
		return;
	cm->state = state;
	cm->since_ns = fs_clock_ns();
	if (queue && state == FS_CONN_ESTABLISHED)
		queue->detail->connected_ns = cm->since_ns;
	else if (queue && state >= FS_CONN_DISCONNECTING)
		queue->detail->expects_flushes = true;
}

static void keep_address(char text[FS_ADDRESS_SIZE], const struct sockaddr *address)
{
	struct sockaddr_storage copy = { 0 };
	char fresh[FS_ADDRESS_SIZE] = "";

	/* The caller's struct is only as long as its family needs. */
	if (address->sa_family == AF_INET6 || address->sa_family == AF_IB)
		memcpy(&copy, address, sizeof(struct sockaddr_in6));
	else if (address->sa_family == AF_INET)
		memcpy(&copy, address, sizeof(struct sockaddr_in));
	fs_socket_address_text(fresh, &copy);
	if (fresh[0])
		memcpy(text, fresh, sizeof(fresh));
}

/* Returns the identifier's record, which is made at its first use. */
static struct fs_cm *refresh(const struct rdma_cm_id *id, bool may_be_new)
{
	const struct fs_device *device = fs_object_get(id->verbs);
	struct fs_cm *cm = fs_object_get(id);
	struct fs_queue *queue = fs_object_get(id->qp);

	if (!cm && (!may_be_new || !(cm = fs_cm_add(id))))
		return NULL;
	cm->inherited = false;
	cm->type = id->qp_type;
	cm->device = device ? device->id : FS_NONE;
	keep_address(cm->local, &id->route.addr.src_addr);
	keep_address(cm->peer, &id->route.addr.dst_addr);
	if (queue)
		fs_cm_link(cm, queue);
	return cm;
}

static void note_id(struct fs_note *note, const struct fs_cm *cm)
{
	fs_note_hex(note, "cm_id", cm->id);
	fs_note_code(note, "type", fs_qp_type_name(cm->type), cm->type);
	fs_note_text(note, "local", cm->local);
	fs_note_text(note, "peer", cm->peer);
	if (queue_of(cm))
		fs_note_number(note, "qp", queue_of(cm)->number);
}

static void note_parameters(struct fs_note *note, const struct rdma_conn_param *param, bool is_ud)
{
	struct fs_bytes data = { param->private_data, param->private_data_len };

	fs_note_group(note, "parameters");
	fs_note_number(note, "private_data_len", param->private_data_len);
	if (!is_ud) {
		fs_note_number(note, "qp_num", param->qp_num);
		fs_note_number(note, "responder_resources", param->responder_resources);
		fs_note_number(note, "initiator_depth", param->initiator_depth);
		fs_note_number(note, "retry_count", param->retry_count);
		fs_note_number(note, "rnr_retry_count", param->rnr_retry_count);
		fs_note_number(note, "flow_control", param->flow_control);
		fs_note_number(note, "srq", param->srq);
	}
	fs_note_end_group(note);
	if (!(fs_trace_mask & FABSCOPE_MASK_PAYLOAD) || !data.data || !data.length)
		return;
	fs_note_end_line(note);
	if (note->json)
		fs_dump_hex_json(note->json, "private_data", data, data.length);
	else
		fs_dump_hex(note->out, 4, data, data.length);
}

static void explain_event(struct fs_note *note, const struct rdma_cm_event *event,
			  const struct event_kind *kind)
{
	fs_note_list(note, "causes");
	if (event->event == RDMA_CM_EVENT_REJECTED && event->status > 0)
		fs_note_sentence(note, "cause", "%s", fs_cm_reject_advice(event->status));
	else if (event->event == RDMA_CM_EVENT_REJECTED)
		fs_note_sentence(note, "cause", "nothing listens there, or the program refused");
	else if (event->event == RDMA_CM_EVENT_UNREACHABLE && event->status > 0)
		fs_note_sentence(note, "cause", "the peer has no such UD service, or refused");
	else if (kind->cause)
		fs_note_sentence(note, "cause", "%s", kind->cause);
	if (event->event == RDMA_CM_EVENT_REJECTED && event->status == CONSUMER_REJECT)
		fs_note_sentence(note, "cause",
				 "the same reason is sent if the peer exits while connecting");
	fs_note_end_list(note);
}

void fs_cm_event(const struct rdma_cm_event *event)
{
	static const struct event_kind unknown = { NULL, KEEP_STATE, FABSCOPE_MASK_WARNINGS };
	FS_LOCKED;
	const struct event_kind *kind =
		event->event < FS_COUNT(event_kinds) ? &event_kinds[event->event] : &unknown;
	const struct fs_device *device = fs_object_get(event->id->verbs);
	struct fs_cm *cm = refresh(event->id, event->event == RDMA_CM_EVENT_CONNECT_REQUEST);
	uint32_t before = cm ? cm->state : FS_CONN_UNKNOWN;
	uint64_t since = cm ? cm->since_ns : fs_clock_ns();
	struct fs_note *note;

	fs_count(device, FS_CM_EVENTS);
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		fs_count(device, FS_CONNECTIONS);
	if (cm) {
		cm->events++;
		set_state(cm, kind->state);
	}
	note = fs_log_begin(kind->bits | FABSCOPE_MASK_CM, "cm-event");
	if (!note)
		return;
	fs_note_code(note, "kind", kind->name, event->event);
	fs_note_number(note, "status", event->status);
	/* A negative status is an errno; a positive one is the transport's own code. */
	if (event->status < 0)
		fs_dump_errno(note, -event->status);
	else if (event->event == RDMA_CM_EVENT_REJECTED)
		fs_note_code(note, "reason", fs_cm_reject_reason(event->status), event->status);
	fs_note_device(note, device);
	if (cm)
		note_id(note, cm);
	fs_note_text(note, "was", fs_conn_state_name(before));
	fs_note_number(note, "after_ms", (fs_clock_ns() - since) / 1000000);
	if (kind->state == FS_CONN_REQUESTED || kind->state == FS_CONN_ANSWERED ||
	    kind->state == FS_CONN_ESTABLISHED ||
	    (kind->state == FS_CONN_REJECTED && (fs_trace_mask & FABSCOPE_MASK_PAYLOAD)))
		note_parameters(note, &event->param.conn, event->id->qp_type == IBV_QPT_UD);
	if (kind->bits & FABSCOPE_MASK_ERRORS)
		explain_event(note, event, kind);
	fs_log_end(note);
}

void fs_cm_before(struct fs_cm_call *call)
{
	FS_LOCKED;
	struct fs_device *device = fs_object_get(call->id->verbs);
	struct fs_cm *cm = refresh(call->id, true);
	struct fs_note *note;

	if (!cm)
		return;
	call->state_before = cm->state;
	call->since_before = cm->since_ns;
	call->events_before = cm->events;
	if (call->address)
		keep_address(call->state == FS_CONN_IDLE ? cm->local : cm->peer, call->address);
	/* A program may make the QP itself, and give the CM only its number. */
	if (call->param && !call->id->qp && device) {
		struct fs_queue *queue = fs_qp_by_number(device, call->param->qp_num);

		if (queue != device->catch_all)
			fs_cm_link(cm, queue);
	}
	if (call->state == FS_CONN_ACCEPTING && cm->type == FS_QP_UD)
		set_state(cm, FS_CONN_ESTABLISHED); /* no event will follow */
	else if (call->state != FS_CONN_DISCONNECTING || cm->state < FS_CONN_DISCONNECTING)
		set_state(cm, call->state);
	note = fs_log_begin(FABSCOPE_MASK_CM, "cm-call");
	if (!note)
		return;
	fs_note_text(note, "call", call->name);
	fs_note_device(note, device);
	note_id(note, cm);
	if (call->param)
		note_parameters(note, call->param, cm->type == FS_QP_UD);
	fs_log_end(note);
}

static void explain_call(const struct fs_cm_call *call, const struct fs_cm *cm, int error)
{
	struct fs_note *note = fs_verbs_begin_failure(call->id->verbs, call->name, error);

	if (!note)
		return;
	note_id(note, cm);
	fs_note_text(note, "was", fs_conn_state_name(call->state_before));
	if (call->param)
		note_parameters(note, call->param, cm->type == FS_QP_UD);
	fs_note_list(note, "causes");
	if (error == ENODEV || error == EADDRNOTAVAIL)
		fs_note_sentence(note, "cause", "the address is not on, or behind, an RDMA device");
	else if (error == EADDRINUSE)
		fs_note_sentence(note, "cause",
				 "the port is taken; `fabscope conns` shows by whom");
	else if (error == EINVAL && call->param &&
		 !fs_creation_explain_depths((struct fs_refusal){ note, call->id->verbs, error },
					     call->param->responder_resources,
					     call->param->initiator_depth))
		fs_note_sentence(
			note, "cause",
			"the identifier is in the wrong state, or the private data is too long");
	fs_note_end_list(note);
	fs_log_end(note);
}

/* As opposed to an event that is left from an earlier call. */
static bool ends_call(const struct rdma_cm_event *event, const struct fs_cm_call *call)
{
	return event->event < FS_COUNT(event_kinds) &&
	       event_kinds[event->event].state > call->state &&
	       event_kinds[event->event].state != call->state_before;
}

int fs_cm_after(const struct fs_cm_call *call, int rc)
{
	FS_LOCKED;
	/*
	 * After a call that succeeded on an event channel, another thread may already have handled
	 * its event and destroyed the identifier.
	 */
	struct fs_cm *cm = fs_object_get(call->id);

	if (!cm || cm < fs_state->cms || cm >= fs_state->cms + FS_MAX_CM_IDS ||
	    cm->events != call->events_before)
		return rc;
	/* A librdmacm linked with -Bsymbolic fetches a synchronous call's event behind our back. */
	if (call->id->event && ends_call(call->id->event, call)) {
		fs_cm_event(call->id->event);
		return rc;
	}
	if (!rc) {
		refresh(call->id, false);
		return rc;
	}
	cm->state = call->state_before;
	cm->since_ns = call->since_before;
	/* Both sides disconnect, and the slower one fails harmlessly. */
	if (call->state != FS_CONN_DISCONNECTING)
		explain_call(call, cm, lock.saved_errno);
	return rc;
}

void fs_cm_update(struct rdma_cm_id *id)
{
	FS_LOCKED;
	if (!fs_object_get(id) && id->event)
		fs_cm_event(id->event);
	refresh(id, true);
}

struct fs_cm *fs_cm_destroying(const struct rdma_cm_id *id)
{
	FS_LOCKED;
	struct fs_cm *cm = fs_object_get(id);
	struct fs_note *note = cm ? fs_log_begin(FABSCOPE_MASK_CM, "cm-call") : NULL;

	if (note) {
		fs_note_text(note, "call", "rdma_destroy_id");
		note_id(note, cm);
		fs_log_end(note);
	}
	if (cm)
		fs_object_retire(id);
	return cm;
}

void fs_cm_destroyed(struct fs_cm *cm)
{
	FS_LOCKED;
	if (cm)
		fs_cm_remove(cm);
}

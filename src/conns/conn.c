#include "conns/conn.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "emit/escape.h"

static const struct {
	const char *name, *phase, *meaning;
} states[] = {
	[FS_CONN_IDLE] = { "idle", "idle" },
	[FS_CONN_LISTENING] = { "listening", "listening" },
	[FS_CONN_RESOLVING_ADDRESS] = { "resolving-address", "pending", "resolving the address" },
	[FS_CONN_ADDRESS_RESOLVED] = { "address-resolved", "pending", "address resolved" },
	[FS_CONN_RESOLVING_ROUTE] = { "resolving-route", "pending", "resolving the route" },
	[FS_CONN_ROUTE_RESOLVED] = { "route-resolved", "pending", "route resolved" },
	[FS_CONN_CONNECTING] = { "connecting", "pending", "waiting for the server to accept" },
	[FS_CONN_REQUESTED] = { "requested", "pending", "request not accepted yet" },
	[FS_CONN_ACCEPTING] = { "accepting", "pending", "waiting for the client to confirm" },
	[FS_CONN_ANSWERED] = { "answered", "pending", "accepted, not confirmed yet" },
	[FS_CONN_UNPAIRED] = { "unpaired", "pending", "QP not connected yet" },
	[FS_CONN_ESTABLISHED] = { "established", "established" },
	[FS_CONN_READY] = { "ready", "established" },
	[FS_CONN_DISCONNECTING] = { "disconnecting", "closed" },
	[FS_CONN_DISCONNECTED] = { "disconnected", "closed" },
	[FS_CONN_REJECTED] = { "rejected", "failed" },
	[FS_CONN_FAILED] = { "failed", "failed" },
	[FS_CONN_UNKNOWN] = { "unknown", "unknown" },
};

const char *fs_qp_type_name(uint32_t type)
{
	static const char *const names[] = {
		[2] = "RC", "UC", "UD", [8] = "RAW_PACKET", "XRC_SEND", "XRC_RECV"
	};

	if (type < FS_COUNT(names))
		return names[type];
	return type == FS_QP_SRQ ? "SRQ" : type == 0xff ? "DRIVER" : NULL;
}

const char *fs_qp_state_name(uint32_t state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < FS_COUNT(names) ? names[state] : NULL;
}

const char *fs_conn_state_name(uint32_t state)
{
	return state < FS_COUNT(states) ? states[state].name : NULL;
}

enum fs_conn_state fs_conn_state_of_qp(uint32_t type, uint32_t qp_state)
{
	if (qp_state <= FS_QP_INIT)
		return FS_CONN_UNPAIRED;
	if (qp_state <= FS_QP_SQD)
		return type == FS_QP_UD ? FS_CONN_READY : FS_CONN_ESTABLISHED;
	return qp_state <= FS_QP_ERR ? FS_CONN_FAILED : FS_CONN_UNKNOWN;
}

void fs_socket_address_text(char text[FS_ADDRESS_SIZE], const struct sockaddr_storage *address)
{
	char host[INET6_ADDRSTRLEN];
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;
	bool has_v6;

	memcpy(&v4, address, sizeof(v4));
	memcpy(&v6, address, sizeof(v6));
	has_v6 = v6.sin6_port || memcmp(&v6.sin6_addr, &in6addr_any, sizeof(in6addr_any)) != 0;
	text[0] = '\0';
	if (address->ss_family == AF_INET && (v4.sin_port || v4.sin_addr.s_addr))
		snprintf(text, FS_ADDRESS_SIZE, "%s:%u",
			 inet_ntop(AF_INET, &v4.sin_addr, host, sizeof(host)), ntohs(v4.sin_port));
	else if (address->ss_family == AF_INET6 && has_v6)
		snprintf(text, FS_ADDRESS_SIZE, "[%s]:%u",
			 inet_ntop(AF_INET6, &v6.sin6_addr, host, sizeof(host)),
			 ntohs(v6.sin6_port));
	else if (address->ss_family == AF_IB &&
		 has_v6) /* sockaddr_ib has its GID where sockaddr_in6 has */
		snprintf(text, FS_ADDRESS_SIZE, "GID %s",
			 inet_ntop(AF_INET6, &v6.sin6_addr, host, sizeof(host)));
}

/* Between arrays of one size, where the last byte of `to` is already 0. */
#define COPY_TEXT(to, from) memcpy(to, from, sizeof(to) - 1)

static void add_device(struct fs_conn *conn, const struct fs_state *state, fs_id device)
{
	if (device < FS_MAX_DEVICES)
		COPY_TEXT(conn->device, state->devices[device].name);
}

static void add_queue(struct fs_conn *conn, const struct fs_queue *queue)
{
	conn->has_qp = true;
	conn->type = queue->type;
	conn->qp = queue->number;
	conn->qp_state = queue->state;
	conn->peer_qp = queue->peer_number;
}

static bool from_cm(struct fs_conn *conn, const struct fs_state *state, const struct fs_cm *cm)
{
	fs_id queue = FS_PEEK(cm->queue);

	*conn = (struct fs_conn){ .traced = true,
				  .has_cm = true,
				  .cm_id = cm->id,
				  .state = cm->state,
				  .type = cm->type,
				  .since_ns = cm->since_ns };
	if (!conn->cm_id || cm->inherited)
		return false;
	add_device(conn, state, FS_PEEK(cm->device));
	COPY_TEXT(conn->local, cm->local);
	COPY_TEXT(conn->peer, cm->peer);
	if (queue >= FS_MAX_QUEUES)
		return true;
	add_queue(conn, &state->queues[queue]);
	if (conn->state == FS_CONN_ESTABLISHED && conn->qp_state == FS_QP_ERR) {
		conn->state = FS_CONN_FAILED;
		conn->since_ns = state->queues[queue].since_ns;
	}
	return true;
}

static bool from_queue(struct fs_conn *conn, const struct fs_state *state,
		       const struct fs_queue *queue)
{
	if (queue->use != FS_QUEUE_LIVE || queue->type == FS_QP_SRQ || queue->cm != FS_NONE ||
	    queue->inherited)
		return false;
	*conn = (struct fs_conn){ .traced = true, .since_ns = queue->since_ns };
	add_device(conn, state, FS_PEEK(queue->device));
	add_queue(conn, queue);
	COPY_TEXT(conn->peer, queue->peer);
	conn->state = fs_conn_state_of_qp(conn->type, conn->qp_state);
	return true;
}

bool fs_conn_next(const struct fs_state *state, uint32_t *position, struct fs_conn *conn)
{
	uint32_t cms = fs_peek_count(&state->cm_count, FS_MAX_CM_IDS);
	uint32_t queues = fs_peek_count(&state->queue_count, FS_MAX_QUEUES);

	while (*position < cms)
		if (from_cm(conn, state, &state->cms[(*position)++]))
			return true;
	*position = FS_MAX(*position, (uint32_t)FS_MAX_CM_IDS);
	while (*position - FS_MAX_CM_IDS < queues)
		if (from_queue(conn, state, &state->queues[(*position)++ - FS_MAX_CM_IDS]))
			return true;
	return false;
}

struct word {
	char text[24];
};

static struct word word_of(const char *name, uint64_t number)
{
	struct word word;

	if (name)
		snprintf(word.text, sizeof(word.text), "%s", name);
	else
		snprintf(word.text, sizeof(word.text), "%" PRIu64, number);
	return word;
}

static struct word cm_id_of(const struct fs_conn *conn)
{
	struct word word;

	snprintf(word.text, sizeof(word.text), conn->traced ? "0x%" PRIx64 : "%" PRIu64,
		 conn->cm_id);
	return word;
}

static uint64_t milliseconds_in_state(const struct fs_conn *conn, uint64_t now_ns)
{
	return now_ns > conn->since_ns ? (now_ns - conn->since_ns) / 1000000 : 0;
}

void fs_conn_print(struct fs_out *out, uint32_t index, const struct fs_conn *conn, uint64_t now_ns)
{
	uint32_t state = FS_MIN(conn->state, (uint32_t)FS_CONN_UNKNOWN);
	uint64_t ms = milliseconds_in_state(conn, now_ns);

	fs_out_printf(out, "CONN[%u] %s ", index,
		      word_of(fs_qp_type_name(conn->type), conn->type).text);
	if (states[state].meaning)
		fs_out_printf(out, "pending (%s)", states[state].meaning);
	else
		fs_out_str(out, states[state].name);
	if (conn->since_ns)
		fs_out_printf(out, " for %" PRIu64 ".%u s", ms / 1000, (unsigned)(ms % 1000 / 100));
	fs_out_char(out, ':');
	if (conn->peer[0] || conn->peer_qp) {
		fs_out_textf(out, " peer%s%s", conn->peer[0] ? " " : "", conn->peer);
		if (conn->peer_qp)
			fs_out_printf(out, " QP %u", conn->peer_qp);
		fs_out_char(out, ',');
	}
	fs_out_textf(out, " local %s%s%s", conn->local, conn->local[0] ? " " : "",
		     conn->device[0] ? conn->device : "(no device)");
	if (conn->has_qp)
		fs_out_printf(out, " QP %u %s", conn->qp,
			      word_of(fs_qp_state_name(conn->qp_state), conn->qp_state).text);
	if (conn->has_cm)
		fs_out_printf(out, ", cm_id %s", cm_id_of(conn).text);
	if (conn->pid)
		fs_out_textf(out, ", pid %u (%s)", conn->pid, conn->owner);
	else
		fs_out_textf(out, ", kernel (%s)", conn->owner);
	fs_out_char(out, '\n');
}

static void text_or_null(struct fs_json *json, const char *key, const char *text)
{
	fs_json_string(json, key, text[0] ? text : NULL);
}

static void number_or_null(struct fs_json *json, const char *key, bool known, uint64_t number)
{
	if (known)
		fs_json_uint(json, key, number);
	else
		fs_json_null(json, key);
}

void fs_conn_json(struct fs_json *json, const struct fs_conn *conn, uint64_t now_ns)
{
	uint32_t state = FS_MIN(conn->state, (uint32_t)FS_CONN_UNKNOWN);

	fs_json_object(json, NULL);
	fs_json_string(json, "source", conn->traced ? "trace" : "kernel");
	number_or_null(json, "pid", conn->pid, conn->pid);
	text_or_null(json, "owner", conn->owner);
	fs_json_string(json, "type", word_of(fs_qp_type_name(conn->type), conn->type).text);
	fs_json_string(json, "phase", states[state].phase);
	fs_json_string(json, "state", states[state].name);
	number_or_null(json, "ms_in_state", conn->since_ns, milliseconds_in_state(conn, now_ns));
	text_or_null(json, "device", conn->device);
	text_or_null(json, "cm_id", conn->has_cm ? cm_id_of(conn).text : "");
	number_or_null(json, "qp", conn->has_qp, conn->qp);
	text_or_null(json, "qp_state",
		     conn->has_qp ? word_of(fs_qp_state_name(conn->qp_state), conn->qp_state).text
				  : "");
	text_or_null(json, "local", conn->local);
	text_or_null(json, "peer", conn->peer);
	number_or_null(json, "peer_qp", conn->peer_qp, conn->peer_qp);
	fs_json_end(json);
}

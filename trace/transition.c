#include "transition.h"

#include <arpa/inet.h>

#include "conns/conn.h"
#include "dump_verbs.h"

#define CAUSE(...) (fs_note_sentence(note, "cause", __VA_ARGS__), found++)

enum { RC = 1, UC = 2, UD = 4, RAW = 8, XRC_SEND = 16, XRC_RECV = 32 };
enum { RELIABLE = RC | XRC_SEND | XRC_RECV, CONNECTED = RELIABLE | UC, ANY = CONNECTED | UD | RAW };
enum { TO_RTS = 1 << IBV_QPS_RTR | 1 << IBV_QPS_RTS | 1 << IBV_QPS_SQD };

#define FROM(state) (1 << IBV_QPS_##state)

/* InfiniBand Architecture volume 1, 11.2.5.2, as Linux enforces it. All matching rows add up. */
static const struct rule {
	unsigned from; /* a bit for each state */
	enum ibv_qp_state to;
	int types, required, optional;
} rules[] = {
	{ ~0U, IBV_QPS_RESET, ANY },
	{ ~FROM(RESET), IBV_QPS_ERR, ANY },
	{ FROM(RESET), IBV_QPS_INIT, ANY, IBV_QP_PORT },
	{ FROM(RESET), IBV_QPS_INIT, UD, IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ FROM(RESET), IBV_QPS_INIT, CONNECTED, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS },
	{ FROM(INIT), IBV_QPS_INIT, RAW },
	{ FROM(INIT), IBV_QPS_INIT, UD, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY },
	{ FROM(INIT), IBV_QPS_INIT, CONNECTED, 0,
	  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS },
	{ FROM(INIT), IBV_QPS_RTR, RAW },
	{ FROM(INIT), IBV_QPS_RTR, UD, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ FROM(INIT), IBV_QPS_RTR, CONNECTED,
	  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	  IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX },
	{ FROM(INIT), IBV_QPS_RTR, RC | XRC_RECV,
	  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER },
	{ FROM(RTR), IBV_QPS_RTS, CONNECTED | UD, IBV_QP_SQ_PSN },
	{ FROM(RTR), IBV_QPS_RTS, RELIABLE, IBV_QP_TIMEOUT },
	{ FROM(RTR), IBV_QPS_RTS, RC | XRC_SEND,
	  IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC },
	{ TO_RTS, IBV_QPS_RTS, RAW, 0, IBV_QP_RATE_LIMIT },
	{ TO_RTS | FROM(SQE), IBV_QPS_RTS, UD, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY },
	{ TO_RTS, IBV_QPS_RTS, CONNECTED, 0,
	  IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE },
	{ TO_RTS, IBV_QPS_RTS, RC | XRC_RECV, 0, IBV_QP_MIN_RNR_TIMER },
	{ FROM(SQE), IBV_QPS_RTS, UC, 0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS },
	{ FROM(RTS), IBV_QPS_SQD, ANY, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
	{ FROM(SQD), IBV_QPS_SQD, UD, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ FROM(SQD), IBV_QPS_SQD, CONNECTED, 0,
	  IBV_QP_AV | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX |
		  IBV_QP_PATH_MIG_STATE },
	{ FROM(SQD), IBV_QPS_SQD, RELIABLE, 0, IBV_QP_PORT | IBV_QP_TIMEOUT },
	{ FROM(SQD), IBV_QPS_SQD, RC | XRC_SEND, 0,
	  IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC },
	{ FROM(SQD), IBV_QPS_SQD, RC | XRC_RECV, 0,
	  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER },
};

static int explain_mask(struct fs_note *note, const struct fs_transition *t)
{
	static const int type_bits[] = {
		[IBV_QPT_RC] = RC, UC, UD, [IBV_QPT_RAW_PACKET] = RAW, XRC_SEND, XRC_RECV
	};
	enum ibv_qp_state from = t->mask & IBV_QP_CUR_STATE ? t->attr->cur_qp_state : t->from;
	enum ibv_qp_state to = t->mask & IBV_QP_STATE ? t->attr->qp_state : from;
	int type = t->type < FS_COUNT(type_bits) ? type_bits[t->type] : 0;
	const char *from_name = fs_qp_state_name(from), *to_name = fs_qp_state_name(to);
	int required = 0, allowed = 0, found = 0;

	if (!from_name || !to_name)
		return CAUSE("invalid: %u is not a QP state", from_name ? to : from), found;
	if (!type)
		return 0;
	for (const struct rule *rule = rules; rule < rules + FS_COUNT(rules); rule++) {
		if ((rule->from & FS_BIT(from)) && rule->to == to && (rule->types & type)) {
			required |= rule->required;
			allowed |= IBV_QP_STATE | rule->required | rule->optional;
		}
	}
	if (!allowed && !(t->mask & IBV_QP_STATE))
		CAUSE("missing from the mask: STATE; in %s a QP cannot be changed without it",
		      from_name);
	else if (!allowed)
		CAUSE("a QP cannot go from %s to %s; the order is RESET, INIT, RTR, RTS, and ERR "
		      "is left through RESET",
		      from_name, to_name);
	if (required & ~t->mask)
		CAUSE("missing from the mask: %s, which %s needs from %s to %s",
		      fs_qp_mask_text(required & ~t->mask).text, fs_qp_type_name(t->type),
		      from_name, to_name);
	if (allowed && (t->mask & ~allowed))
		CAUSE("not allowed in the mask: %s, for %s from %s to %s",
		      fs_qp_mask_text(t->mask & ~allowed).text, fs_qp_type_name(t->type), from_name,
		      to_name);
	return found;
}

static int explain_ranges(struct fs_note *note, const struct fs_transition *t)
{
	const struct ibv_qp_attr *a = t->attr;
	const uint32_t any = UINT32_MAX, ports = t->device ? t->device->phys_port_cnt : 254;
	const struct {
		int bit;
		const char *name;
		uint32_t value, least, most;
	} ranges[] = {
		{ IBV_QP_PORT, "port_num", a->port_num, 1, ports },
		{ IBV_QP_AV, "ah_attr.port_num", a->ah_attr.port_num, 1, ports },
		{ IBV_QP_ALT_PATH, "alt_port_num", a->alt_port_num, 1, ports },
		{ IBV_QP_ALT_PATH, "alt_ah_attr.port_num", a->alt_ah_attr.port_num, 1, ports },
		{ IBV_QP_PKEY_INDEX, "pkey_index", a->pkey_index, 0,
		  t->port ? t->port->pkey_tbl_len - 1U : any },
		{ IBV_QP_PATH_MTU, "path_mtu (an enum ibv_mtu)", a->path_mtu, IBV_MTU_256,
		  t->port ? t->port->active_mtu : IBV_MTU_4096 },
		{ IBV_QP_DEST_QPN, "dest_qp_num", a->dest_qp_num, 0, 0xffffff },
		{ IBV_QP_AV, "ah_attr.sl", a->ah_attr.sl, 0, 15 },
		{ IBV_QP_TIMEOUT, "timeout", a->timeout, 0, 31 },
		{ IBV_QP_RETRY_CNT, "retry_cnt", a->retry_cnt, 0, 7 },
		{ IBV_QP_RNR_RETRY, "rnr_retry", a->rnr_retry, 0, 7 },
		{ IBV_QP_MIN_RNR_TIMER, "min_rnr_timer", a->min_rnr_timer, 0, 31 },
		{ IBV_QP_PATH_MIG_STATE, "path_mig_state", a->path_mig_state, 0, IBV_MIG_ARMED },
		{ IBV_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", a->max_rd_atomic, 0,
		  t->device ? (uint32_t)t->device->max_qp_init_rd_atom : any },
		{ IBV_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", a->max_dest_rd_atomic, 0,
		  t->device ? (uint32_t)t->device->max_qp_rd_atom : any },
	};
	int found = 0;

	for (size_t i = 0; i < FS_COUNT(ranges); i++)
		if ((t->mask & ranges[i].bit) &&
		    (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most))
			CAUSE("invalid: %s is %u, and must be from %u to %u here", ranges[i].name,
			      ranges[i].value, ranges[i].least, ranges[i].most);
	return found;
}

static bool is_zero(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && !gid->global.interface_id;
}

static bool is_ipv4(const union ibv_gid *gid)
{
	return !memcmp(gid->raw, "\0\0\0\0\0\0\0\0\0\0\377\377", 12);
}

static int explain_path(struct fs_note *note, const struct fs_transition *t)
{
	const struct ibv_ah_attr *path = &t->attr->ah_attr;
	bool roce = t->port && t->port->link_layer == IBV_LINK_LAYER_ETHERNET;
	char peer[FS_ADDRESS_SIZE], local[INET6_ADDRSTRLEN] = "the address";
	int found = 0;

	fs_path_text(peer, path);
	if (t->source_gid)
		inet_ntop(AF_INET6, t->source_gid, local, sizeof(local));
	if (!path->is_global) {
		if (roce)
			CAUSE("invalid: ah_attr.is_global is 0, but RoCE addresses by GID; give "
			      "the "
			      "program a GID index");
	} else if (t->port && (!t->source_gid || is_zero(t->source_gid))) {
		CAUSE("invalid: ah_attr.grh.sgid_index is %u, and the port has no GID there; "
		      "`ibv_devinfo -v` lists them",
		      path->grh.sgid_index);
	} else if (is_zero(&path->grh.dgid)) {
		CAUSE("invalid: ah_attr.grh.dgid is all zeros");
	} else if (roce && is_ipv4(t->source_gid) != is_ipv4(&path->grh.dgid)) {
		CAUSE("invalid: of the local GID, %s at ah_attr.grh.sgid_index %u, and the peer's, "
		      "%s, one is IPv4 and the other IPv6",
		      local, path->grh.sgid_index, peer);
	} else if (t->error == ETIMEDOUT || t->error == ENETUNREACH || t->error == EHOSTUNREACH) {
		CAUSE("no route or no neighbour entry for %s from %s at GID index %u; try ping "
		      "from "
		      "that address",
		      peer, local, path->grh.sgid_index);
	}
	return found;
}

void fs_transition_note_source(struct fs_note *note, const struct fs_transition *t)
{
	if (t->source_gid && !is_zero(t->source_gid))
		fs_dump_local_gid(note, t->source_gid, t->attr->ah_attr.grh.sgid_index);
}

void fs_transition_explain_ah(struct fs_note *note, const struct fs_transition *t)
{
	int found;

	fs_note_list(note, "causes");
	found = explain_ranges(note, t);
	found += explain_path(note, t);
	if (!found)
		CAUSE("no fault was found in the values; the device may have no address handle "
		      "left, or the driver refused: see dmesg");
	fs_note_end_list(note);
}

void fs_transition_explain(struct fs_note *note, const struct fs_transition *t)
{
	int found;

	fs_note_list(note, "causes");
	found = explain_mask(note, t);
	found += explain_ranges(note, t);
	if (t->mask & IBV_QP_AV)
		found += explain_path(note, t);
	if (!found && (t->mask & IBV_QP_ALT_PATH) && t->port &&
	    t->port->link_layer == IBV_LINK_LAYER_ETHERNET)
		CAUSE("not allowed in the mask: ALT_PATH, which Linux supports only on InfiniBand");
	if (!found)
		fs_note_sentence(note, "cause", "%s",
				 "no fault was found in the mask or the values; the QP may have "
				 "failed meanwhile, or the driver refused: see dmesg");
	fs_note_end_list(note);
}

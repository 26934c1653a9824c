#include "dump_verbs.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "conns/conn.h"

/* By position, not by the header's names, so that older headers build and know the same codes. */
static const char *const wc_statuses[] = { "SUCCESS",
					   "LOC_LEN_ERR",
					   "LOC_QP_OP_ERR",
					   "LOC_EEC_OP_ERR",
					   "LOC_PROT_ERR",
					   "WR_FLUSH_ERR",
					   "MW_BIND_ERR",
					   "BAD_RESP_ERR",
					   "LOC_ACCESS_ERR",
					   "REM_INV_REQ_ERR",
					   "REM_ACCESS_ERR",
					   "REM_OP_ERR",
					   "RETRY_EXC_ERR",
					   "RNR_RETRY_EXC_ERR",
					   "LOC_RDD_VIOL_ERR",
					   "REM_INV_RD_REQ_ERR",
					   "REM_ABORT_ERR",
					   "INV_EECN_ERR",
					   "INV_EEC_STATE_ERR",
					   "FATAL_ERR",
					   "RESP_TIMEOUT_ERR",
					   "GENERAL_ERR",
					   "TM_ERR",
					   "TM_RNDV_INCOMPLETE" };
static const char *const wc_opcodes[] = { "SEND",
					  "RDMA_WRITE",
					  "RDMA_READ",
					  "COMP_SWAP",
					  "FETCH_ADD",
					  "BIND_MW",
					  "LOCAL_INV",
					  "TSO",
					  "FLUSH",
					  "ATOMIC_WRITE",
					  [IBV_WC_RECV] = "RECV",
					  "RECV_RDMA_WITH_IMM",
					  "TM_ADD",
					  "TM_DEL",
					  "TM_SYNC",
					  "TM_RECV",
					  "TM_NO_TAG",
					  "DRIVER1",
					  "DRIVER2",
					  "DRIVER3" };
static const char *const wc_flags[] = { "GRH",	       "WITH_IMM", "IP_CSUM_OK",   "WITH_INV",
					"TM_SYNC_REQ", "TM_MATCH", "TM_DATA_VALID" };
static const char *const wr_opcodes[] = { "RDMA_WRITE",
					  "RDMA_WRITE_WITH_IMM",
					  "SEND",
					  "SEND_WITH_IMM",
					  "RDMA_READ",
					  "ATOMIC_CMP_AND_SWP",
					  "ATOMIC_FETCH_AND_ADD",
					  "LOCAL_INV",
					  "BIND_MW",
					  "SEND_WITH_INV",
					  "TSO",
					  "DRIVER1",
					  [14] = "FLUSH",
					  "ATOMIC_WRITE" };
static const char *const send_flags[] = { "FENCE", "SIGNALED", "SOLICITED", "INLINE", "IP_CSUM" };
static const char *const access_flags[] = {
	"LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ", "REMOTE_ATOMIC",		"MW_BIND",
	"ZERO_BASED",  "ON_DEMAND",    "HUGETLB",     [20] = "RELAXED_ORDERING"
};
static const char *const qp_mask_bits[] = { "STATE",
					    "CUR_STATE",
					    "EN_SQD_ASYNC_NOTIFY",
					    "ACCESS_FLAGS",
					    "PKEY_INDEX",
					    "PORT",
					    "QKEY",
					    "AV",
					    "PATH_MTU",
					    "TIMEOUT",
					    "RETRY_CNT",
					    "RNR_RETRY",
					    "RQ_PSN",
					    "MAX_QP_RD_ATOMIC",
					    "ALT_PATH",
					    "MIN_RNR_TIMER",
					    "SQ_PSN",
					    "MAX_DEST_RD_ATOMIC",
					    "PATH_MIG_STATE",
					    "CAP",
					    "DEST_QPN",
					    [25] = "RATE_LIMIT" };
static const char *const mtus[] = {
	NULL, "MTU_256", "MTU_512", "MTU_1024", "MTU_2048", "MTU_4096"
};
static const char *const migration_states[] = { "MIGRATED", "REARM", "ARMED" };
static const char *const async_events[] = { "CQ_ERR",
					    "QP_FATAL",
					    "QP_REQ_ERR",
					    "QP_ACCESS_ERR",
					    "COMM_EST",
					    "SQ_DRAINED",
					    "PATH_MIG",
					    "PATH_MIG_ERR",
					    "DEVICE_FATAL",
					    "PORT_ACTIVE",
					    "PORT_ERR",
					    "LID_CHANGE",
					    "PKEY_CHANGE",
					    "SM_CHANGE",
					    "SRQ_ERR",
					    "SRQ_LIMIT_REACHED",
					    "QP_LAST_WQE_REACHED",
					    "CLIENT_REREGISTER",
					    "GID_CHANGE",
					    "WQ_FATAL" };

#define NOTE_CODE(note, key, names, value) fs_note_code(note, key, FS_NAME_OF(names, value), value)

const char *fs_async_event_name(enum ibv_event_type type)
{
	return FS_NAME_OF(async_events, type);
}

struct fs_flag_text fs_qp_mask_text(int mask)
{
	return fs_flag_text((unsigned)mask, qp_mask_bits, FS_COUNT(qp_mask_bits));
}

void fs_dump_access(struct fs_note *note, const char *key, unsigned access)
{
	FS_NOTE_FLAGS(note, key, access, access_flags);
}

void fs_dump_errno(struct fs_note *note, int error)
{
	char text[80];

	fs_note_number(note, "errno", error);
	fs_note_text(note, "error", strerror_r(error, text, sizeof(text)));
}

void fs_dump_wc(struct fs_note *note, const struct ibv_wc *wc)
{
	fs_note_number(note, "qp", wc->qp_num);
	fs_note_hex(note, "wr_id", wc->wr_id);
	NOTE_CODE(note, "status", wc_statuses, wc->status);
	fs_note_number(note, "status_code", wc->status);
	fs_note_hex(note, "vendor_err", wc->vendor_err);
	if (wc->status != IBV_WC_SUCCESS)
		return;
	NOTE_CODE(note, "opcode", wc_opcodes, wc->opcode);
	fs_note_number(note, "byte_len", wc->byte_len);
	FS_NOTE_FLAGS(note, "flags", wc->wc_flags, wc_flags);
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		fs_note_hex(note, "imm_data", ntohl(wc->imm_data));
	if (wc->wc_flags & IBV_WC_WITH_INV)
		fs_note_hex(note, "invalidated_rkey", wc->invalidated_rkey);
	fs_note_number(note, "src_qp", wc->src_qp);
	fs_note_number(note, "pkey_index", wc->pkey_index);
	fs_note_number(note, "slid", wc->slid);
	fs_note_number(note, "sl", wc->sl);
	fs_note_number(note, "dlid_path_bits", wc->dlid_path_bits);
}

void fs_dump_sge_list(struct fs_note *note, const struct ibv_sge *list, int count)
{
	fs_note_list(note, "sges");
	for (int i = 0; list && i < FS_MIN(count, FS_MAX_SGES); i++) {
		char key[20];

		snprintf(key, sizeof(key), "sge[%d]", i);
		fs_note_group(note, key);
		fs_note_hex(note, "addr", list[i].addr);
		fs_note_number(note, "length", list[i].length);
		fs_note_hex(note, "lkey", list[i].lkey);
		fs_note_end_group(note);
	}
	fs_note_end_list(note);
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

void fs_dump_send_target(struct fs_note *note, const struct ibv_send_wr *wr, uint32_t qp_type)
{
	fs_note_hex(note, "wr_id", wr->wr_id);
	NOTE_CODE(note, "opcode", wr_opcodes, wr->opcode);
	if (qp_type == IBV_QPT_UD) {
		if (!wr->wr.ud.ah)
			return;
		fs_note_hex(note, "ah", (uintptr_t)wr->wr.ud.ah);
		fs_note_number(note, "remote_qp", wr->wr.ud.remote_qpn);
		fs_note_hex(note, "remote_qkey", wr->wr.ud.remote_qkey);
	} else if (is_atomic(wr->opcode)) {
		fs_note_hex(note, "remote_addr", wr->wr.atomic.remote_addr);
	} else if (wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
		   wr->opcode == IBV_WR_RDMA_READ) {
		fs_note_hex(note, "remote_addr", wr->wr.rdma.remote_addr);
		fs_note_hex(note, "rkey", wr->wr.rdma.rkey);
	}
}

void fs_dump_send_options(struct fs_note *note, const struct ibv_send_wr *wr)
{
	if (is_atomic(wr->opcode)) {
		fs_note_hex(note, "rkey", wr->wr.atomic.rkey);
		fs_note_hex(note, "compare_add", wr->wr.atomic.compare_add);
	}
	if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		fs_note_hex(note, "swap", wr->wr.atomic.swap);
	if (wr->opcode == IBV_WR_SEND_WITH_IMM || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		fs_note_hex(note, "imm_data", ntohl(wr->imm_data));
	if (wr->opcode == IBV_WR_SEND_WITH_INV || wr->opcode == IBV_WR_LOCAL_INV)
		fs_note_hex(note, "invalidate_rkey", wr->invalidate_rkey);
	FS_NOTE_FLAGS(note, "flags", wr->send_flags, send_flags);
}

static void dump_capabilities(struct fs_note *note, const struct ibv_qp_cap *cap)
{
	fs_note_number(note, "max_send_wr", cap->max_send_wr);
	fs_note_number(note, "max_recv_wr", cap->max_recv_wr);
	fs_note_number(note, "max_send_sge", cap->max_send_sge);
	fs_note_number(note, "max_recv_sge", cap->max_recv_sge);
	fs_note_number(note, "max_inline_data", cap->max_inline_data);
}

void fs_dump_qp_init_attr(struct fs_note *note, const struct ibv_qp_init_attr *attr)
{
	fs_note_group(note, "attributes");
	fs_note_code(note, "qp_type", fs_qp_type_name(attr->qp_type), attr->qp_type);
	dump_capabilities(note, &attr->cap);
	fs_note_number(note, "sq_sig_all", attr->sq_sig_all);
	fs_note_hex(note, "send_cq", (uintptr_t)attr->send_cq);
	fs_note_hex(note, "recv_cq", (uintptr_t)attr->recv_cq);
	fs_note_hex(note, "srq", (uintptr_t)attr->srq);
	fs_note_hex(note, "qp_context", (uintptr_t)attr->qp_context);
	fs_note_end_group(note);
}

void fs_path_text(char text[FS_ADDRESS_SIZE], const struct ibv_ah_attr *path)
{
	char gid[INET6_ADDRSTRLEN];
	bool is_ipv4;

	inet_ntop(AF_INET6, &path->grh.dgid, gid, sizeof(gid));
	is_ipv4 = !strncmp(gid, "::ffff:", 7) && strchr(gid, '.');
	if (!path->is_global)
		snprintf(text, FS_ADDRESS_SIZE, "LID %u", path->dlid);
	else if (is_ipv4)
		snprintf(text, FS_ADDRESS_SIZE, "%s", gid + 7);
	else if (path->dlid)
		snprintf(text, FS_ADDRESS_SIZE, "LID %u GID %.39s", path->dlid, gid);
	else
		snprintf(text, FS_ADDRESS_SIZE, "GID %s", gid);
}

void fs_dump_local_gid(struct fs_note *note, const union ibv_gid *gid, unsigned index)
{
	char text[INET6_ADDRSTRLEN];

	fs_note_text(note, "local_gid", inet_ntop(AF_INET6, gid, text, sizeof(text)));
	fs_note_number(note, "gid_index", index);
}

static void dump_path(struct fs_note *note, const char *key, const struct ibv_ah_attr *path)
{
	char gid[INET6_ADDRSTRLEN];

	fs_note_group(note, key);
	fs_note_number(note, "dlid", path->dlid);
	fs_note_number(note, "sl", path->sl);
	fs_note_number(note, "src_path_bits", path->src_path_bits);
	fs_note_number(note, "static_rate", path->static_rate);
	fs_note_number(note, "port_num", path->port_num);
	fs_note_number(note, "is_global", path->is_global);
	if (path->is_global) {
		fs_note_text(note, "dgid", inet_ntop(AF_INET6, &path->grh.dgid, gid, sizeof(gid)));
		fs_note_number(note, "sgid_index", path->grh.sgid_index);
		fs_note_hex(note, "flow_label", path->grh.flow_label);
		fs_note_number(note, "hop_limit", path->grh.hop_limit);
		fs_note_number(note, "traffic_class", path->grh.traffic_class);
	}
	fs_note_end_group(note);
}

void fs_dump_qp_attr(struct fs_note *note, const struct ibv_qp_attr *attr, int mask)
{
#define NUMBER(bit, field)                        \
	{                                         \
		IBV_QP_##bit, #field, attr->field \
	}
	const struct {
		int bit;
		const char *key;
		uint32_t value;
	} numbers[] = {
		NUMBER(PORT, port_num),
		NUMBER(PKEY_INDEX, pkey_index),
		NUMBER(DEST_QPN, dest_qp_num),
		NUMBER(RQ_PSN, rq_psn),
		NUMBER(SQ_PSN, sq_psn),
		NUMBER(TIMEOUT, timeout),
		NUMBER(RETRY_CNT, retry_cnt),
		NUMBER(RNR_RETRY, rnr_retry),
		NUMBER(MIN_RNR_TIMER, min_rnr_timer),
		NUMBER(MAX_QP_RD_ATOMIC, max_rd_atomic),
		NUMBER(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
		NUMBER(EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
		NUMBER(ALT_PATH, alt_port_num),
		NUMBER(ALT_PATH, alt_pkey_index),
		NUMBER(ALT_PATH, alt_timeout),
		NUMBER(RATE_LIMIT, rate_limit),
	};
#undef NUMBER

	fs_note_text(note, "mask", fs_qp_mask_text(mask).text);
	fs_note_group(note, "attributes");
	if (mask & IBV_QP_STATE)
		fs_note_code(note, "qp_state", fs_qp_state_name(attr->qp_state), attr->qp_state);
	if (mask & IBV_QP_CUR_STATE)
		fs_note_code(note, "cur_qp_state", fs_qp_state_name(attr->cur_qp_state),
			     attr->cur_qp_state);
	if (mask & IBV_QP_ACCESS_FLAGS)
		fs_dump_access(note, "qp_access_flags", attr->qp_access_flags);
	if (mask & IBV_QP_QKEY)
		fs_note_hex(note, "qkey", attr->qkey);
	if (mask & IBV_QP_PATH_MTU)
		NOTE_CODE(note, "path_mtu", mtus, attr->path_mtu);
	if (mask & IBV_QP_PATH_MIG_STATE)
		NOTE_CODE(note, "path_mig_state", migration_states, attr->path_mig_state);
	for (size_t i = 0; i < FS_COUNT(numbers); i++)
		if (mask & numbers[i].bit)
			fs_note_number(note, numbers[i].key, numbers[i].value);
	if (mask & IBV_QP_CAP)
		dump_capabilities(note, &attr->cap);
	if (mask & IBV_QP_AV)
		dump_path(note, "ah_attr", &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		dump_path(note, "alt_ah_attr", &attr->alt_ah_attr);
	fs_note_end_group(note);
}

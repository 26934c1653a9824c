/* The two foreign inputs of `conns`: netlink messages, and another process's trace state. */
#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#include "conns/kernel.h"
#include "conns/tally.h"
#include "unit.h"

enum { CM_CONNECT = 5, CM_LISTEN = 8, BUFFER_SIZE = 1024 };

static size_t put_resource(char *at, bool is_cm, uint8_t type, uint8_t state, uint32_t qp)
{
	struct sockaddr_in peer = { AF_INET, htons(20049), { inet_addr("192.0.2.2") } };
	struct nlmsghdr *message = mnl_nlmsg_put_header(at);
	struct nlattr *table, *entry;

	message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET);
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, "mlx5_0");
	table = mnl_attr_nest_start(message,
				    is_cm ? RDMA_NLDEV_ATTR_RES_CM_ID : RDMA_NLDEV_ATTR_RES_QP);
	entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
	mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, type);
	mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, state);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, qp);
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, "rpc\033rdma");
	if (is_cm && qp)
		mnl_attr_put(message, RDMA_NLDEV_ATTR_RES_DST_ADDR, sizeof(peer), &peer);
	mnl_attr_nest_end(message, entry);
	mnl_attr_nest_end(message, table);
	return message->nlmsg_len;
}

static size_t put_sample(char *buffer)
{
	size_t size = put_resource(buffer, true, FS_QP_RC, CM_LISTEN, 0);

	size += put_resource(buffer + size, true, FS_QP_RC, CM_CONNECT, 17);
	size += put_resource(buffer + size, true, FS_QP_RC, CM_CONNECT, 18);
	size += put_resource(buffer + size, false, 1, FS_QP_RTS, 1);
	size += put_resource(buffer + size, false, FS_QP_RC, FS_QP_RTS, 17);
	size += put_resource(buffer + size, false, FS_QP_RC, FS_QP_INIT, 18);
	return size + put_resource(buffer + size, false, 77, 99, 19);
}

static void print_datagram(struct fs_out *out, const char *buffer, size_t size)
{
	struct fs_conns conns = { 0 };

	fs_kernel_conns_parse(&conns, buffer, size);
	assert_int_equal(fs_kernel_conns_join(&conns), 0);
	for (uint32_t i = 0; i < conns.count; i++)
		fs_conn_print(out, i, &conns.rows[i], 0);
	free(conns.rows);
}

static void identifiers_are_joined_to_their_qps(FS_UNUSED void **state)
{
	_Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	print_datagram(&out, buffer, put_sample(buffer));
	assert_string_equal(
		fs_out_string(&out),
		"CONN[0] RC listening: local mlx5_0, cm_id 0, kernel (rpc\\x1brdma)\n"
		"CONN[1] RC established: peer 192.0.2.2:20049, local mlx5_0 QP 17 RTS, cm_id 0, "
		"kernel (rpc\\x1brdma)\n"
		"CONN[2] RC pending (QP not connected yet): peer 192.0.2.2:20049, local mlx5_0 QP "
		"18 "
		"INIT, cm_id 0, kernel (rpc\\x1brdma)\n"
		"CONN[3] 77 unknown: local mlx5_0 QP 19 99, kernel (rpc\\x1brdma)\n");
	fs_out_close(&out);
}

static void an_unset_address_is_empty(FS_UNUSED void **state)
{
	static const sa_family_t families[] = { AF_UNSPEC, AF_INET, AF_INET6, AF_IB };
	char text[FS_ADDRESS_SIZE];

	for (size_t i = 0; i < FS_COUNT(families); i++) {
		fs_socket_address_text(text, &(struct sockaddr_storage){ families[i] });
		assert_string_equal(text, "");
	}
}

static void a_scribbled_state_stays_text(FS_UNUSED void **unused)
{
	struct fs_state *state = aligned_alloc(_Alignof(struct fs_state), sizeof(*state));
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	uint32_t position = 0, rows = 0;
	uint64_t seed = 1;
	struct fs_conn conn;

	/* Often small, so that some indexes are valid and some flags clear. */
	for (size_t at = 0; at < sizeof(*state); at += sizeof(uint32_t)) {
		uint64_t random = test_random(&seed);

		memcpy((char *)state + at, &(uint32_t){ random & 1 ? random >> 32 : random >> 62 },
		       4);
	}
	state->device_count = state->queue_count = state->cm_count = UINT32_MAX;
	while (fs_conn_next(state, &position, &conn))
		fs_conn_print(&out, rows++, &conn, 0);
	fs_tally_print(&out, NULL, state, FS_TALLY_DETAIL | FS_TALLY_RESET);
	assert_true(rows > 100);
	assert_null(memchr(out.data, '\033', out.used));
	fs_out_close(&out);
	free(state);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(identifiers_are_joined_to_their_qps),
		cmocka_unit_test(an_unset_address_is_empty),
		cmocka_unit_test(a_scribbled_state_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Uses every macro of <fabscope/debug.h>. A test also compiles it with their lines removed. */
#include <arpa/inet.h>
#include <errno.h>
#include <fabscope/debug.h>
#include <infiniband/verbs.h>
#include <stdio.h>

static int evaluated;

static const char *label(const char *text)
{
	evaluated++;
	return text;
}

int main(void)
{
	static const char first[8] = "....page", second[8] = "s here..";
	static const void *const pages[] = { first, second };
	uint32_t host[] = { 0xabcd, 1, 32, 0, 0, 0, 0 }, network[7];
	struct ibv_wc wc = {
		.wr_id = 7, .opcode = (enum ibv_wc_opcode)99, .byte_len = 64, .wc_flags = 0x1001
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_4096 };
	struct ibv_qp_init_attr init = { .cap = { .max_send_wr = 12 }, .qp_type = IBV_QPT_UD };
	struct ibv_sge sges[] = { { 0x1000, 16, 0x11 }, { 0x2000, 32, 0x22 } };
	struct fabscope_xdr_buf xdr = { 18, 4096, { "head", 4 }, pages, 8, 4, 10, { "tail", 4 } };

	for (int i = 0; i < 7; i++)
		network[i] = htonl(host[i]);
	errno = EXDEV;
	FABSCOPE_DUMP_RPCRDMA_HOST(label("as built"), host, sizeof(host));
	FABSCOPE_DUMP_RPCRDMA_NET(label("as sent"), network, sizeof(network));
	FABSCOPE_DUMP_WC(label("my \033completion"), &wc);
	FABSCOPE_DUMP_QP_ATTR(label("to RTR"), &attr, IBV_QP_STATE | IBV_QP_PATH_MTU);
	FABSCOPE_DUMP_QP_INIT_ATTR(label("new QP"), &init);
	FABSCOPE_DUMP_SGE_LIST(label("gather"), sges, 2);
	FABSCOPE_DUMP_XDR(label("reply"), &xdr);
	FABSCOPE_DUMP_XDR_BYTES(label("reply bytes"), &xdr);
	FABSCOPE_DUMP_CONNS(label("now"));
	FABSCOPE_DUMP_COUNTERS(label("so far"), 1);
	if (errno != EXDEV)
		return 1;
	printf("%d ", evaluated);
	puts(label("evaluated"));
	return !(wc.wr_id && attr.qp_state && init.qp_type && sges[0].addr && xdr.length &&
		 network[0]);
}

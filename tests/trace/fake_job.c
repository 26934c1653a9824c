/*
 * Usage: fake_job DEVICES QPS LISTENERS
 * Makes that many with fake_verbs.c, and posts one send to each QP, all on the last device opened.
 * Then says "ready" and waits for the end of its input. Exits with 7 if nothing has disturbed it.
 */
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST = 20000 };

static int send_one(struct ibv_pd *pd)
{
	struct ibv_qp *qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){ .cap = { 1, 1, 1, 1 } });
	struct ibv_sge sge = { 0x1000, 100, 1 };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1 }, *refused;

	errno = EXDEV;
	return !qp || ibv_post_send(qp, &wr, &refused) || errno != EXDEV;
}

int main(int argc, char **argv)
{
	static struct rdma_cm_id ids[MOST];
	static struct ibv_device device;
	static struct ibv_pd pd;
	int failed = 0;
	sigset_t blocked;

	if (argc != 4)
		return 2;
	for (long i = strtol(argv[1], NULL, 10); i--;) {
		snprintf(device.name, sizeof(device.name), "fake%ld", i);
		pd.context = ibv_open_device(&device);
	}
	for (long i = strtol(argv[2], NULL, 10); i--;)
		failed |= send_one(&pd);
	for (long i = strtol(argv[3], NULL, 10) % MOST; i--;)
		failed |= rdma_listen(&ids[i], 1);
	failed |= write(STDOUT_FILENO, "ready\n", 6) != 6;
	while (getchar() != EOF)
		continue;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	return failed || sigismember(&blocked, SIGPIPE) || sigismember(&blocked, SIGXFSZ) ? 1 : 7;
}

/* Stands in for libibverbs and librdmacm, so that the preloaded tracer runs without a device. */
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "fake_provider.h"

FS_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct fake *fake = malloc(sizeof(*fake));

	return fake ? fake_open(fake, device->name) : NULL;
}

FS_EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd,
				       FS_UNUSED struct ibv_qp_init_attr *qp_init_attr)
{
	static uint32_t number = 16;
	struct ibv_qp_ex *qp = malloc(sizeof(*qp));

	return qp ? fake_qp(qp, pd->context, ++number) : NULL;
}

FS_EXPORT int rdma_listen(FS_UNUSED struct rdma_cm_id *id, FS_UNUSED int backlog)
{
	return 0;
}

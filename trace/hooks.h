/* The functions of other libraries that the tracer stands in for, or calls. */
#pragma once

#include <rdma/rdma_cma.h>

#include "log.h"

/* Declared here too, since older headers lack them. */
struct ibv_context *ibv_import_device(int cmd_fd);
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access);
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access);

/* Those of version IBVERBS_1.1 are in exports.map too: their 1.0 twins take other structures. */
#define FS_HOOKS(X)                           \
	X(ibv_open_device, "IBVERBS_1.1")     \
	X(ibv_import_device, "IBVERBS_1.10")  \
	X(ibv_close_device, "IBVERBS_1.1")    \
	X(ibv_alloc_pd, "IBVERBS_1.1")        \
	X(ibv_create_ah, "IBVERBS_1.1")       \
	X(ibv_create_cq, "IBVERBS_1.1")       \
	X(ibv_resize_cq, "IBVERBS_1.1")       \
	X(ibv_destroy_cq, "IBVERBS_1.1")      \
	X(ibv_create_qp, "IBVERBS_1.1")       \
	X(ibv_modify_qp, "IBVERBS_1.1")       \
	X(ibv_destroy_qp, "IBVERBS_1.1")      \
	X(ibv_create_srq, "IBVERBS_1.1")      \
	X(ibv_destroy_srq, "IBVERBS_1.1")     \
	X(ibv_reg_mr, "IBVERBS_1.1")          \
	X(ibv_reg_mr_iova, "IBVERBS_1.7")     \
	X(ibv_reg_mr_iova2, "IBVERBS_1.8")    \
	X(ibv_reg_dmabuf_mr, "IBVERBS_1.12")  \
	X(ibv_dereg_mr, "IBVERBS_1.1")        \
	X(ibv_get_async_event, "IBVERBS_1.1") \
	X(rdma_bind_addr, "RDMACM_1.0")       \
	X(rdma_resolve_addr, "RDMACM_1.0")    \
	X(rdma_resolve_route, "RDMACM_1.0")   \
	X(rdma_listen, "RDMACM_1.0")          \
	X(rdma_connect, "RDMACM_1.0")         \
	X(rdma_accept, "RDMACM_1.0")          \
	X(rdma_reject, "RDMACM_1.0")          \
	X(rdma_establish, "RDMACM_1.2")       \
	X(rdma_disconnect, "RDMACM_1.0")      \
	X(rdma_create_qp, "RDMACM_1.0")       \
	X(rdma_create_qp_ex, "RDMACM_1.0")    \
	X(rdma_get_request, "RDMACM_1.0")     \
	X(rdma_get_cm_event, "RDMACM_1.0")    \
	X(rdma_destroy_id, "RDMACM_1.0")      \
	X(rdma_destroy_ep, "RDMACM_1.0")

enum fs_hook {
#define X(name, version) FS_HOOK_##name,
	FS_HOOKS(X)
#undef X
		FS_HOOK_COUNT
};

/* Both keep errno. A hook's function exists, since its arguments came from the same library. */
void *fs_real(enum fs_hook hook);
void *fs_find_symbol(const char *name, const char *version); /* NULL if no library has it */

#define FS_REAL(name) ((__typeof__(name) *)fs_real(FS_HOOK_##name))
#define FS_QUERY(name) ((__typeof__(name) *)fs_find_symbol(#name, "IBVERBS_1.1"))

#include "cm.h"
#include "hooks.h"

/* The body of a call that moves `id` to a state. */
#define CM_CALL(function, arguments, ...)                                      \
	struct fs_cm_call call = { .name = #function, .id = id, __VA_ARGS__ }; \
	fs_cm_before(&call);                                                   \
	return fs_cm_after(&call, FS_REAL(function) arguments)

FS_EXPORT int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	CM_CALL(rdma_bind_addr, (id, addr), .state = FS_CONN_IDLE, .address = addr);
}

FS_EXPORT int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr,
				struct sockaddr *dst_addr, int timeout_ms)
{
	CM_CALL(rdma_resolve_addr, (id, src_addr, dst_addr, timeout_ms),
		.state = FS_CONN_RESOLVING_ADDRESS, .address = dst_addr);
}

FS_EXPORT int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	CM_CALL(rdma_resolve_route, (id, timeout_ms), .state = FS_CONN_RESOLVING_ROUTE);
}

FS_EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	CM_CALL(rdma_listen, (id, backlog), .state = FS_CONN_LISTENING);
}

FS_EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	CM_CALL(rdma_connect, (id, conn_param), .state = FS_CONN_CONNECTING, .param = conn_param);
}

FS_EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	CM_CALL(rdma_accept, (id, conn_param), .state = FS_CONN_ACCEPTING, .param = conn_param);
}

FS_EXPORT int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	CM_CALL(rdma_reject, (id, private_data, private_data_len), .state = FS_CONN_REJECTED);
}

FS_EXPORT int rdma_establish(struct rdma_cm_id *id)
{
	CM_CALL(rdma_establish, (id), .state = FS_CONN_ESTABLISHED);
}

FS_EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
	CM_CALL(rdma_disconnect, (id), .state = FS_CONN_DISCONNECTING);
}

FS_EXPORT int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd,
			     struct ibv_qp_init_attr *qp_init_attr)
{
	int rc = FS_REAL(rdma_create_qp)(id, pd, qp_init_attr);

	fs_cm_update(id);
	return rc;
}

FS_EXPORT int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
	int rc = FS_REAL(rdma_create_qp_ex)(id, qp_init_attr);

	fs_cm_update(id);
	return rc;
}

FS_EXPORT int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
	int rc = FS_REAL(rdma_get_request)(listen, id);

	if (!rc)
		fs_cm_update(*id);
	return rc;
}

FS_EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int rc = FS_REAL(rdma_get_cm_event)(channel, event);

	if (!rc)
		fs_cm_event(*event);
	return rc;
}

FS_EXPORT int rdma_destroy_id(struct rdma_cm_id *id)
{
	struct fs_cm *cm = fs_cm_destroying(id);
	int rc = FS_REAL(rdma_destroy_id)(id);

	fs_cm_destroyed(cm);
	return rc;
}

FS_EXPORT void rdma_destroy_ep(struct rdma_cm_id *id)
{
	struct fs_cm *cm = fs_cm_destroying(id);

	FS_REAL(rdma_destroy_ep)(id);
	fs_cm_destroyed(cm);
}

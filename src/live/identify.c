#include "live/identify.h"

#include "live/ib/ib.h"
#include "live/opa/query.h"

enum { OPA_PORT_GUID = 24 }; /* in NodeInfo */

static void conclude(struct fs_live_question *question, uint64_t port_guid)
{
	question->answer = port_guid == question->end->guid ? FS_IDENTITY_SAME : FS_IDENTITY_OTHER;
}

static void on_infiniband(void *question, const struct fs_mad_reply *reply)
{
	/* As in discovery, a port without a GUID goes by its node's. */
	if (!reply->error)
		conclude(question, FS_IB_GET(fs_smp_data(reply), NodeInfo, PortGUID)
					   ?: FS_IB_GET(fs_smp_data(reply), NodeInfo, NodeGUID));
}

static void on_omni_path(void *question, const struct fs_mad_reply *reply)
{
	if (!fs_opa_reply_error(reply, FS_OPA_SMP_DATA + OPA_PORT_GUID + 8))
		conclude(question, fs_opa_get(reply->mad + FS_OPA_SMP_DATA, OPA_PORT_GUID, 8));
}

int fs_live_identify(struct fs_live *live, struct fs_live_question *questions, size_t count,
		     struct fs_error *err)
{
	for (struct fs_live_question *q = questions; q < questions + count; q++) {
		q->answer = FS_IDENTITY_UNKNOWN;
		if (live->ops->technology == FS_INFINIBAND)
			fs_ib_get_by_lid(live->state, q->end->guid,
					 (struct fs_mad_request){ .attribute = FS_SMP_NODE_INFO,
								  .lid = q->end->lid,
								  .done = on_infiniband,
								  .context = q });
		else
			fs_opa_ask_sma(live, q->end->lid, FS_OPA_SMP_NODE_INFO, 0,
				       FS_OPA_SMP_NODE_INFO_SIZE,
				       (struct fs_opa_callback){ on_omni_path, q });
	}
	return fs_mad_run(live->mad, 0, err);
}

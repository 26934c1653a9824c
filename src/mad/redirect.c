#include "mad/redirect.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

static uint64_t agent_key(const struct fs_mad_request *request)
{
	return (uint64_t)request->lid << 8 | request->mgmt_class;
}

static struct fs_redirect *find(const struct fs_redirects *redirects,
				const struct fs_mad_request *request)
{
	fs_id id = fs_map_get(&redirects->by_agent, agent_key(request));

	return id == FS_NONE ? NULL : &redirects->items[id];
}

struct fs_mad_address fs_redirect_address(const struct fs_redirects *redirects,
					  const struct fs_mad_request *request)
{
	const struct fs_redirect *moved = find(redirects, request);

	if (moved && moved->to.lid)
		return moved->to;
	return (struct fs_mad_address){ request->lid, request->qp, request->q_key, request->p_key,
					request->sl };
}

int fs_redirect_learn(struct fs_redirects *redirects, const struct fs_mad_request *request,
		      const uint8_t *reply)
{
	static const uint8_t no_gid[16];
	const uint8_t *info = reply + fs_ib_data_offset(request->mgmt_class);
	struct fs_redirect *known = find(redirects, request);
	struct fs_mad_address to = { .lid = FS_IB_GET(info, ClassPortInfo, RedirectLID),
				     .qp = FS_IB_GET(info, ClassPortInfo, RedirectQP),
				     .q_key = FS_IB_GET(info, ClassPortInfo, RedirectQ_Key),
				     .p_key = FS_IB_GET(info, ClassPortInfo, RedirectP_Key),
				     .sl = FS_IB_GET(info, ClassPortInfo, RedirectSL),
				     .traffic_class = FS_IB_GET(info, ClassPortInfo, RedirectTC),
				     .flow_label = FS_IB_GET(info, ClassPortInfo, RedirectFL) };

	memcpy(to.gid, FS_IB_AT(info, ClassPortInfo, RedirectGID), sizeof(to.gid));
	to.has_gid = memcmp(to.gid, no_gid, sizeof(no_gid)) != 0;
	if (!to.lid && !to.has_gid)
		to.lid = request->lid;
	else if (!to.lid && redirects->resolve)
		to.lid = redirects->resolve(redirects->context,
					    fs_bits_get(to.gid, (struct fs_bits){ 64, 64 }));
	if (!to.lid)
		return -EHOSTUNREACH;
	if (!known) {
		known = FS_APPEND(redirects->items, redirects->count);
		if (!known ||
		    fs_map_put(&redirects->by_agent, agent_key(request), redirects->count - 1))
			return -ENOMEM;
	}
	*known = (struct fs_redirect){ .to = to, .asked_lid = request->lid };
	return 0;
}

void fs_redirect_forget(struct fs_redirects *redirects, const struct fs_mad_request *request)
{
	struct fs_redirect *moved = find(redirects, request);

	if (moved)
		moved->to.lid = 0;
}

void fs_redirects_expire(struct fs_redirects *redirects)
{
	for (uint32_t i = 0; i < redirects->count; i++)
		if (redirects->items[i].to.lid != redirects->items[i].asked_lid)
			redirects->items[i].to.lid = 0;
}

void fs_redirects_free(struct fs_redirects *redirects)
{
	fs_map_free(&redirects->by_agent);
	free(redirects->items);
}

/* ibdiag.conf: the settings that the tools of infiniband-diags share. */
#pragma once

#include "mad/adapter.h"
#include "util/input.h"

#define FS_IB_CONFIG "/etc/infiniband-diags/ibdiag.conf"

/* What the file does not set stays zero. */
struct fs_ib_config {
	char ca[FS_ADAPTER_NAME + 1];
	uint64_t port, timeout_ms, m_key;
};

/* Other keys than CA, Port, timeout and m_key belong to other tools, and are passed over. */
int fs_ib_config_read(struct fs_ib_config *config, struct fs_input *in, struct fs_error *err);

#include "counters/defaults.h"

#include <unistd.h>

int fs_counters_take_defaults(struct fs_counters_defaults *defaults, struct fs_live_options *live,
			      struct fs_error *err)
{
	struct fs_ib_config *config = &defaults->config;
	struct fs_input in;

	if (!defaults->path && access(FS_IB_CONFIG, R_OK))
		return 0;
	int status = fs_input_open(&in, defaults->path ?: FS_IB_CONFIG, err);

	if (status)
		return status;
	status = fs_ib_config_read(config, &in, err);
	fs_input_close(&in);
	if (!live->mad.ca && *config->ca)
		live->mad.ca = config->ca;
	if (!defaults->key_was_given)
		live->m_key = config->m_key;
	live->mad.port = live->mad.port ?: config->port;
	live->mad.timeout_ms = live->mad.timeout_ms ?: config->timeout_ms;
	return status;
}

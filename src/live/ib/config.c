#include "live/ib/config.h"

#include <stdio.h>

#include "mad/engine.h"
#include "model/fabric.h"
#include "util/scan.h"

static int take_setting(struct fs_ib_config *config, char *text, struct fs_input *in,
			struct fs_error *err)
{
	const struct {
		const char *key;
		uint64_t *value, most;
	} numbers[] = {
		{ "Port", &config->port, FS_MAX_MAD_PORTS },
		{ "timeout", &config->timeout_ms, FS_MAD_MAX_TIMEOUT_MS },
		{ "m_key", &config->m_key, UINT64_MAX },
	};
	const char *key = fs_trim(strsep(&text, "="));
	const char *value = text ? strtok_r(text, " \t\r\"'#", &text) ?: "" : "";

	if (!strcasecmp(key, "CA"))
		snprintf(config->ca, sizeof(config->ca), "%s", value);
	for (size_t i = 0; i < FS_COUNT(numbers); i++)
		if (!strcasecmp(key, numbers[i].key) &&
		    !fs_parse_number(value, numbers[i].most, numbers[i].value))
			return fs_fail_at(err, in, -EINVAL, "%s needs = and a number in its range",
					  key);
	return 0;
}

int fs_ib_config_read(struct fs_ib_config *config, struct fs_input *in, struct fs_error *err)
{
	char *text;
	int status;

	*config = (struct fs_ib_config){ .port = 0 };
	while ((status = fs_input_line(in, &text, err)) > 0)
		if ((status = take_setting(config, text, in, err)))
			break;
	return status;
}

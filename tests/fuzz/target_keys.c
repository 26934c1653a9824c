#include "fuzz.h"
#include "live/ib/config.h"
#include "live/ib/keys.h"

/* The first byte chooses: OpenSM's guid2mkey or neighbors, or ibdiag.conf. */
void fuzz_keys(const uint8_t *data, size_t size)
{
	struct fs_ib_keys keys = { 0 };
	struct fs_ib_config config;
	struct fs_error err;
	struct fs_input in;

	if (!size || fs_input_open_memory(&in, "input", data + 1, size - 1, &err))
		return;
	if (data[0] == 'k')
		fs_ib_keys_read(&keys, &in, &err);
	else if (data[0] == 'n')
		fs_ib_neighbours_read(&keys, &in, &err);
	else
		fs_ib_config_read(&config, &in, &err);
	fs_ib_key_behind(&keys, 1, 1);
	fs_ib_keys_free(&keys);
	fs_input_close(&in);
}

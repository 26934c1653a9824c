#include "live/ib/keys.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/scan.h"

static int put(struct fs_ib_keys *keys, struct fs_map *map, uint64_t key, uint64_t value,
	       struct fs_error *err)
{
	if (!FS_APPEND(keys->values, keys->count) || fs_map_put(map, key, keys->count - 1))
		return fs_fail_memory(err);
	keys->values[keys->count - 1] = value;
	return 0;
}

static uint64_t get(const struct fs_ib_keys *keys, const struct fs_map *map, uint64_t key,
		    uint64_t absent)
{
	fs_id id = fs_map_get(map, key);

	return id == FS_NONE ? absent : keys->values[id];
}

/* The next line that is neither empty nor a comment. */
static int next_line(struct fs_input *in, const char **at, struct fs_error *err)
{
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		*at = fs_skip_blanks(line);
		if (**at && **at != '#')
			break;
	}
	return status;
}

/* Messages never quote a line: it may hold a key. */
int fs_ib_keys_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err)
{
	const char *at;
	int status;

	while ((status = next_line(in, &at, err)) > 0) {
		uint64_t guid, key;

		if (!fs_scan_hex(&at, &guid) || !fs_scan_hex(&at, &key) || *fs_skip_blanks(at))
			return fs_fail_at(
				err, in, -EINVAL,
				"expected a port GUID, a blank and an M_Key, both in hex, "
				"as in OpenSM's guid2mkey");
		if ((status = put(keys, &keys->key_by_guid, guid, key, err)))
			return status;
	}
	if (!status && !keys->key_by_guid.count)
		return fs_fail(err, -EINVAL, "%s holds no M_Key", in->name);
	return status;
}

int fs_ib_neighbours_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err)
{
	const char *at;
	int status;

	while ((status = next_line(in, &at, err)) > 0) {
		uint64_t guid, port, neighbour;

		if (!fs_scan_hex(&at, &guid) || !fs_scan_words(&at, ":") ||
		    !fs_scan_decimal(&at, &port) || !fs_scan_hex(&at, &neighbour))
			return fs_fail_at(err, in, -EINVAL,
					  "expected GUID:PORT GUID:PORT, as OpenSM writes them");
		if ((status = put(keys, &keys->neighbour_by_port, fs_mix(guid) + port, neighbour,
				  err)))
			return status;
	}
	return status;
}

static int load(struct fs_ib_keys *keys, const char *path,
		int (*parse)(struct fs_ib_keys *, struct fs_input *, struct fs_error *),
		struct fs_error *err)
{
	struct fs_input in;
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	status = parse(keys, &in, err);
	fs_input_close(&in);
	return status;
}

int fs_ib_keys_load(struct fs_ib_keys *keys, const char *path, struct fs_error *err)
{
	char beside[PATH_MAX];
	int status = load(keys, path, fs_ib_keys_read, err);

	snprintf(beside, sizeof(beside), "%.*sneighbors", (int)(basename(path) - path), path);
	if (!status && !access(beside, F_OK))
		status = load(keys, beside, fs_ib_neighbours_read, err);
	return status;
}

void fs_ib_keys_free(struct fs_ib_keys *keys)
{
	fs_map_free(&keys->key_by_guid);
	fs_map_free(&keys->neighbour_by_port);
	free(keys->values);
}

uint64_t fs_ib_key(const struct fs_ib_keys *keys, uint64_t port_guid)
{
	return get(keys, &keys->key_by_guid, port_guid, keys->fallback);
}

uint64_t fs_ib_key_behind(const struct fs_ib_keys *keys, uint64_t port_guid, unsigned port)
{
	uint64_t neighbour = get(keys, &keys->neighbour_by_port, fs_mix(port_guid) + port, 0);

	if (neighbour)
		return fs_ib_key(keys, neighbour);
	/* Most subnets have one key for all. */
	return keys->fallback ? keys->fallback : fs_ib_key(keys, port_guid);
}

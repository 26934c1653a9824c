#include "live/ib/keys.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/scan.h"

const char *const fs_class_key_files[] = { [FS_VS_KEY] = "guid2vskey", [FS_PM_KEY] = "guid2pmkey" };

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
static int read_keys(struct fs_ib_keys *keys, struct fs_map *map, struct fs_input *in,
		     struct fs_error *err)
{
	const char *at;
	int status;

	while ((status = next_line(in, &at, err)) > 0) {
		uint64_t guid, key;

		if (!fs_scan_hex(&at, &guid) || !fs_scan_hex(&at, &key) || *fs_skip_blanks(at))
			return fs_fail_at(err, in, -EINVAL,
					  "expected a port GUID, a blank and %s, both in hex, "
					  "as in OpenSM's guid2mkey",
					  map == &keys->key_by_guid ? "an M_Key" : "a key");
		if ((status = put(keys, map, guid, key, err)))
			return status;
	}
	return status;
}

int fs_ib_keys_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err)
{
	int status = read_keys(keys, &keys->key_by_guid, in, err);

	/* A subnet may have only the other keys. */
	if (!status && !keys->count)
		return fs_fail(err, -EINVAL, "%s holds no M_Key", in->name);
	return status;
}

static int read_vs_keys(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err)
{
	return read_keys(keys, &keys->class_keys[FS_VS_KEY], in, err);
}

static int read_pm_keys(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err)
{
	return read_keys(keys, &keys->class_keys[FS_PM_KEY], in, err);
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

typedef int parse_fn(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err);

static int load(struct fs_ib_keys *keys, const char *path, parse_fn *parse, struct fs_error *err)
{
	struct fs_input in;
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	status = parse(keys, &in, err);
	fs_input_close(&in);
	return status;
}

bool fs_ib_key_file_beside(char beside[PATH_MAX], const char *path, const char *name)
{
	snprintf(beside, PATH_MAX, "%.*s%s", (int)(basename(path) - path), path, name);
	return !access(beside, F_OK);
}

static int load_beside(struct fs_ib_keys *keys, const char *path, const char *name, parse_fn *parse,
		       struct fs_error *err)
{
	char beside[PATH_MAX];

	return fs_ib_key_file_beside(beside, path, name) ? load(keys, beside, parse, err) : 0;
}

int fs_ib_keys_load(struct fs_ib_keys *keys, const char *path, struct fs_error *err)
{
	int status = load_beside(keys, path, fs_class_key_files[FS_VS_KEY], read_vs_keys, err);

	status =
		status ?: load_beside(keys, path, fs_class_key_files[FS_PM_KEY], read_pm_keys, err);
	status = status ?: load(keys, path, fs_ib_keys_read, err);
	return status ?: load_beside(keys, path, "neighbors", fs_ib_neighbours_read, err);
}

void fs_ib_keys_free(struct fs_ib_keys *keys)
{
	fs_map_free(&keys->key_by_guid);
	fs_map_free(&keys->neighbour_by_port);
	for (unsigned kind = 0; kind < FS_CLASS_KEYS; kind++)
		fs_map_free(&keys->class_keys[kind]);
	free(keys->values);
}

uint64_t fs_ib_key(const struct fs_ib_keys *keys, uint64_t port_guid)
{
	return get(keys, &keys->key_by_guid, port_guid, keys->fallback);
}

uint64_t fs_ib_class_key(const struct fs_ib_keys *keys, enum fs_class_key kind, uint64_t port_guid,
			 uint64_t node_guid)
{
	const struct fs_map *map = &keys->class_keys[kind];

	return keys->count ? get(keys, map, port_guid, get(keys, map, node_guid, 0)) : 0;
}

uint64_t fs_ib_key_behind(const struct fs_ib_keys *keys, uint64_t port_guid, unsigned port)
{
	uint64_t neighbour = get(keys, &keys->neighbour_by_port, fs_mix(port_guid) + port, 0);

	if (neighbour)
		return fs_ib_key(keys, neighbour);
	/* Most subnets have one key for all. */
	return keys->fallback ? keys->fallback : fs_ib_key(keys, port_guid);
}

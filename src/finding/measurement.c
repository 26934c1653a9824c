#include "finding/measurement.h"

#include <string.h>

const struct fs_measurement *fs_measurement_find(const struct fs_measurement *list,
						 const char *name, size_t length)
{
	while (list && (strncmp(list->name, name, length) != 0 || list->name[length]))
		list = list->next;
	return list;
}

static void amount_json(struct fs_json *json, const char *key, struct fs_amount amount)
{
	if (amount.type == FS_WHOLE)
		fs_json_uint(json, key, amount.whole);
	else if (amount.type == FS_REAL)
		fs_json_double(json, key, amount.real);
	else if (amount.type == FS_WORDS)
		fs_json_string(json, key, amount.words);
}

void fs_measurements_json(struct fs_json *json, const char *key, const struct fs_measurement *list)
{
	fs_json_object(json, key);
	for (; list; list = list->next) {
		fs_json_object(json, list->name);
		amount_json(json, "value", list->value);
		amount_json(json, "growth", list->growth);
		if (list->at_least)
			fs_json_bool(json, "at_least", true);
		if (list->implausible)
			fs_json_bool(json, "implausible", true);
		amount_json(json, "limit", list->limit);
		amount_json(json, "expected", list->expected);
		fs_json_end(json);
	}
	fs_json_end(json);
}

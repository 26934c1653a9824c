#include "plan/rename.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "util/array.h"
#include "util/scan.h"

static struct fs_span whole(const char *text)
{
	return (struct fs_span){ text, strlen(text) };
}

static const struct fs_alias *alias_of(const struct fs_renamer *r, struct fs_span name)
{
	fs_id index = r->by_name.count
			      ? fs_map_get(&r->by_name, fs_name_key(name.text, name.length))
			      : FS_NONE;

	return index == FS_NONE ? NULL : &r->aliases.items[index];
}

void fs_renamer_add(struct fs_renamer *r, struct fs_alias alias)
{
	if (r->arena->failed || alias_of(r, whole(alias.planned)))
		return;
	if (!FS_APPEND(r->aliases.items, r->aliases.count)) {
		r->arena->failed = true;
		return;
	}
	r->aliases.items[r->aliases.count - 1] = alias;
	r->arena->failed =
		fs_map_put(&r->by_name, fs_name_key(alias.planned, strlen(alias.planned)),
			   r->aliases.count - 1) != 0;
}

int fs_renamer_init(struct fs_renamer *r, const struct fs_aliases *given, struct fs_error *err)
{
	for (uint32_t i = 0; given && i < given->count; i++) {
		const struct fs_alias *alias = &given->items[i],
				      *earlier = alias_of(r, whole(alias->planned));

		if (earlier && strcasecmp(earlier->actual, alias->actual) != 0)
			return fs_fail(err, -EINVAL,
				       "%s: '%s' is an alias of '%s', but at %s of '%s'",
				       alias->origin, alias->planned, alias->actual,
				       earlier->origin, earlier->actual);
		fs_renamer_add(r, *alias);
	}
	return r->arena->failed ? fs_fail_memory(err) : 0;
}

void fs_renamer_free(struct fs_renamer *r)
{
	free(r->aliases.items);
	fs_map_free(&r->by_name);
}

const struct fs_name_entry *fs_renamer_find(const struct fs_renamer *r, struct fs_span name)
{
	char text[FS_MAX_JOINED_NAME];

	if (name.length >= FS_MAX_JOINED_NAME)
		return name.text[name.length] ? NULL : fs_name_index_find(&r->l->names, name.text);
	memcpy(text, name.text, name.length);
	text[name.length] = '\0';
	return fs_name_index_find(&r->l->names, text);
}

static bool is_host(const struct fs_renamer *r, struct fs_span name)
{
	const struct fs_name_entry *entry = fs_renamer_find(r, name);

	return entry && r->l->f->nodes[entry->node].type != FS_SWITCH;
}

static bool names_adapter(const struct fs_alias *alias)
{
	return alias && fs_is_device_name(alias->actual, strlen(alias->actual));
}

static struct fs_span adapter_in(const struct fs_renamer *r, const struct fs_plan_end *end,
				 struct fs_span written, struct fs_span owner)
{
	if (end->name[written.length])
		return whole(fs_skip_blanks(end->name + written.length));
	if (fs_plan_port_is_description(end))
		return whole(fs_skip_blanks(end->port + strlen(end->name)));
	if (*end->part)
		return whole(end->part);
	for (const char *at = end->port; *(at += strspn(at, " \t/:"));) {
		struct fs_span word = { at, strcspn(at, " \t/:") };

		/* "IB1/21" is a switch's port. */
		if (fs_is_device_name(at, word.length) &&
		    (strncasecmp(at, "ib1/", 4) != 0 || is_host(r, owner)))
			return word;
		at += word.length;
	}
	return (struct fs_span){ "", 0 };
}

/* An alias for one host's adapter goes before one for all hosts. */
static const struct fs_alias *alias_of_adapter(const struct fs_renamer *r, struct fs_span written,
					       struct fs_span owner, struct fs_span adapter)
{
	struct fs_span hosts[] = { owner, written };
	char text[2 * FS_MAX_JOINED_NAME];

	for (size_t i = 0; r->by_name.count && i < FS_COUNT(hosts); i++) {
		snprintf(text, sizeof(text), "%.*s %.*s", fs_host_short_length(hosts[i]),
			 hosts[i].text, adapter.length, adapter.text);
		const struct fs_alias *alias = alias_of(r, whole(text));

		if (alias)
			return alias;
	}
	return alias_of(r, adapter);
}

struct fs_end_names fs_renamer_read(const struct fs_renamer *r, const struct fs_plan_end *end)
{
	struct fs_span written = { end->name, fs_plan_owner_length(end->name) };

	while (written.length && fs_is_blank(written.text[written.length - 1]))
		written.length--;
	struct fs_end_names names = { .owner = written };

	names.of_owner = alias_of(r, written)
				 ?: alias_of(r, (struct fs_span){ written.text,
								  fs_host_short_length(written) });
	if (names_adapter(names.of_owner)) /* a device may be called ib0, too */
		names.of_owner = NULL;
	struct fs_span owner = names.of_owner ? whole(names.of_owner->actual) : written;

	names.adapter = adapter_in(r, end, written, owner);
	if (names.adapter.length) {
		names.of_adapter = alias_of_adapter(r, written, owner, names.adapter);
	} else if (*end->port && r->by_name.count && is_host(r, owner)) {
		/* Only an alias can tell that a cell such as "OSFP2-1" is an adapter. */
		const struct fs_alias *alias =
			alias_of_adapter(r, written, owner, whole(end->port));

		if (names_adapter(alias)) {
			names.adapter = whole(end->port);
			names.of_adapter = alias;
		}
	}
	return names;
}

/* The cell, with `text` in place of `old` if that is a piece of it. */
static const char *replaced(const struct fs_renamer *r, const char *cell, struct fs_span old,
			    const char *text)
{
	size_t before = (uintptr_t)old.text - (uintptr_t)cell;

	if (before >= strlen(cell))
		return cell;
	return fs_arena_printf(r->arena, "%.*s%s%s", (int)before, cell, text, old.text + old.length)
		       ?: "";
}

enum fs_alias_basis fs_renamer_apply(const struct fs_renamer *r, struct fs_plan_end *end)
{
	struct fs_end_names names = fs_renamer_read(r, end);
	const char *owner = names.of_owner ? names.of_owner->actual : NULL;
	bool is_description = fs_plan_port_is_description(end);
	enum fs_alias_basis basis = names.of_owner ? names.of_owner->basis : FS_NAME_GIVEN;

	if (names.of_adapter) {
		const char *actual = names.of_adapter->actual, *blank = strrchr(actual, ' ');

		/* It may name the host as well. */
		if (blank)
			owner = fs_arena_strndup(r->arena, actual, blank - actual);
		end->name = replaced(r, end->name, names.adapter, blank ? blank + 1 : actual);
		end->part = replaced(r, end->part, names.adapter, blank ? blank + 1 : actual);
		end->port = replaced(r, end->port, names.adapter, blank ? blank + 1 : actual);
		basis = FS_MAX(basis, names.of_adapter->basis);
	}
	if (!owner || r->arena->failed)
		return basis;
	end->name =
		replaced(r, end->name, (struct fs_span){ end->name, names.owner.length }, owner);
	if (is_description)
		end->port = replaced(r, end->port,
				     (struct fs_span){ end->port, names.owner.length }, owner);
	return basis;
}

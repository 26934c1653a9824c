/*
 * What `show techsupport` saves: a folder "sonic_dump_HOST_DATE_TIME" with logs, core files and a
 * copy of /etc. Its dumps of the databases are in "dump". Old settings in /etc look like dumps too.
 */
#include "source/techsupport.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "util/scan.h"

static bool has_entry(const char *path, const char *entry)
{
	char name[PATH_MAX];

	snprintf(name, sizeof(name), "%s/%s", path, entry);
	return !access(name, F_OK);
}

/* The script that makes one puts itself in it. */
bool fs_is_techsupport(const char *path)
{
	return has_entry(path, "generate_dump") || has_entry(path, "../generate_dump");
}

static bool is_of_use(const char *inner)
{
	static const char *const patterns[] = {
		"CONFIG_DB.json*",   "APPL_DB.json*",	    "STATE_DB.json*",
		"COUNTERS_DB.json*", "COUNTERS_DB_?.json*", "bgp.vrf.all.summary.json*",
	};

	inner += strspn(inner, "/");
	if (!*inner || !strcmp(inner, "dump"))
		return true;
	inner += fs_starts_with(inner, "dump/") ? strlen("dump/") : 0;
	for (size_t i = 0; i < FS_COUNT(patterns); i++)
		if (!fnmatch(patterns[i], inner, FNM_PATHNAME))
			return true;
	return false;
}

bool fs_techsupport_leaves_out(const char *name, const char *folder)
{
	const char *inner = NULL;

	if (folder && fs_starts_with(name, folder))
		return !is_of_use(name + strlen(folder));
	for (const char *at = name; (at = strstr(at, "sonic_dump_")); at++) {
		char part[NAME_MAX + 1];
		size_t length = strcspn(at, "/:");

		snprintf(part, sizeof(part), "%.*s", (int)length, at);
		if (at[length] == '/' &&
		    !fnmatch("*_20[0-9][0-9][0-9][0-9][0-9][0-9]_[0-9][0-9][0-9][0-9][0-9][0-9]",
			     part, 0))
			inner = at + length;
	}
	return inner && !is_of_use(inner);
}

#include "source/ethernet/host/saved.h"

#include <stdio.h>
#include <strings.h>

#include "model/adapters.h"
#include "model/host_name.h"
#include "source/host_names.h"
#include "util/array.h"
#include "util/hostlist.h"

#define SEPARATORS "-_. :"

enum { MAX_COPIES = 1 << 18 };

static bool names_the_tool(struct fs_span word, bool after_ethtool)
{
	static const char *const words[] = { "ethtool",	  "stats",	"statistics", "counters",
					     "lldp",	  "lldpd",	"lldpctl",    "lldpcli",
					     "neighbors", "neighbours", "json",	      "json0" };

	for (size_t i = 0; i < FS_COUNT(words); i++)
		if (strlen(words[i]) == (size_t)word.length &&
		    !strncasecmp(word.text, words[i], word.length))
			return true;
	return after_ethtool && word.length == 1 && (*word.text | ' ') == 's';
}

/* A path without the words that name a tool or an interface. */
struct path_clues {
	char rest[1024], netdev[64];
	unsigned netdev_count;
};

/* Takes the words of one folder's or file's name. `rest` has room for them. */
static void take_words(struct path_clues *clues, const char *at, const char *end)
{
	char *start = clues->rest + strlen(clues->rest), *to = start;
	bool after_ethtool = false;

	while (at < end) {
		const char *word = at + strspn(at, SEPARATORS);
		struct fs_span span = { word, strcspn(word, SEPARATORS "/") };
		bool is_netdev = fs_is_netdev_name(span, true);

		if (is_netdev && !clues->netdev_count++)
			snprintf(clues->netdev, sizeof(clues->netdev), "%.*s", span.length, word);
		if (!is_netdev && !names_the_tool(span, after_ethtool))
			to = mempcpy(to, at, word + span.length - at);
		after_ethtool = !strncasecmp(word, "ethtool", strlen("ethtool"));
		at = word + span.length;
	}
	if (to > start && *end)
		*to++ = '/';
	*to = '\0';
}

/* Of its last three parts, as in "gpu12/ethtool/eth0.txt". */
static struct path_clues clues_of_path(const char *path)
{
	struct path_clues clues = { "" };
	const char *at = path + strlen(path);

	for (unsigned slashes = 0; at > path && (at[-1] != '/' || ++slashes < 3);)
		at--;
	/* An archive's member is called "ARCHIVE: PATH". */
	for (const char *colon; (colon = strstr(at, ": "));)
		at = colon + 2;
	while (*at && strlen(at) + strlen(clues.rest) < sizeof(clues.rest)) {
		const char *end = strchrnul(at, '/');

		take_words(&clues, at, end);
		at = end + (*end == '/');
	}
	return clues;
}

/* Files that name no host are taken to be of one, if they are in one folder. */
static const char *host_in(struct fs_arena *arena, const char *rest)
{
	struct fs_guessed_name name = fs_host_name_of_file(rest);
	const char *end = strrchr(rest, '/');

	if (*name.text)
		return fs_arena_strdup(arena, name.text);
	const char *folder = end;

	while (folder && folder > rest && !strchr("/.[],", folder[-1]))
		folder--;
	if (folder == end)
		return FS_NO_NAME;
	return fs_arena_printf(arena, FS_NO_NAME "-%.*s", (int)(end - folder), folder);
}

struct fs_saved_origin fs_saved_origin(struct fs_parse *p)
{
	struct fs_arena *arena = &p->origins->arena;
	bool prefix_is_netdev =
		p->host && fs_is_netdev_name((struct fs_span){ p->host, strlen(p->host) }, false);
	struct fs_whose found = fs_origins_find(p->origins, prefix_is_netdev ? NULL : p->host);
	struct fs_saved_origin origin = { found.hosts, found.is_guess,
					  prefix_is_netdev ? p->host : found.netdev };

	if (origin.hosts && origin.netdev)
		return origin;
	struct path_clues clues = clues_of_path(p->in->name);

	origin.hosts = origin.hosts ?: host_in(arena, clues.rest);
	if (clues.netdev_count == 1)
		origin.file_netdev = fs_arena_strdup(arena, clues.netdev);
	return origin;
}

struct fs_port *fs_saved_interface(struct fs_site *site, struct fs_site_host *host,
				   const char *name)
{
	struct fs_port port = { .label = fs_arena_strdup(&site->arena, name),
				.ethernet = FS_NEW(&site->arena, struct fs_ethernet, 1) };

	if (site->arena.failed || !FS_APPEND(host->interfaces, host->interface_count)) {
		site->arena.failed = true;
		return NULL;
	}
	host->interfaces[host->interface_count - 1] = port;
	return &host->interfaces[host->interface_count - 1];
}

static int list_hosts(struct fs_parse *p, const char *hosts, uint32_t count,
		      struct fs_hostlist *list)
{
	struct fs_error why;
	int status = hosts ? fs_hostlist_expand(list, hosts, &why) : -ENOMEM;
	uint64_t copies = p->origins->copies + (uint64_t)list->count * (count + 1);

	if (status)
		return status == -ENOMEM ? fs_fail_memory(p->err)
					 : fs_parse_fail(p, "%s", why.text);
	if (copies > MAX_COPIES)
		return fs_fail_at(p->err, p->in, -EFBIG,
				  "hosts that share their output have over %d interfaces",
				  MAX_COPIES);
	p->origins->copies = copies;
	return 0;
}

int fs_saved_add_hosts(struct fs_parse *p, const struct fs_saved_origin *origin, uint32_t count,
		       void (*fill)(struct fs_parse *p, struct fs_site_host *host))
{
	/* dshbak and clush print once what several hosts said alike. */
	bool is_group = !origin->hosts || strpbrk(origin->hosts, "[,");
	struct fs_site *site = p->site;
	struct fs_hostlist list = { 0 };
	int status = is_group ? list_hosts(p, origin->hosts, count, &list) : 0;
	const char *file = fs_arena_strdup(&site->arena, p->in->name);

	for (uint32_t i = 0; i < (is_group ? list.count : 1) && !status; i++) {
		const char *whole = is_group ? list.names[i] : origin->hosts;
		size_t length = fs_host_short_length((struct fs_span){ whole, strlen(whole) });
		const char *name = fs_arena_strndup(&site->arena, whole, length);
		struct fs_site_host *host = name ? FS_APPEND(site->hosts, site->host_count) : NULL;

		if (host) {
			*host = (struct fs_site_host){ .name = name,
						       .file = file,
						       .is_name_guessed = origin->is_guess };
			fill(p, host);
		}
		if (!host || site->arena.failed)
			status = fs_fail_memory(p->err);
	}
	fs_hostlist_free(&list);
	return status;
}

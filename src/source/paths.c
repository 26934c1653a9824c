#include "source/paths.h"

#include <ctype.h>
#include <strings.h>

int fs_claim_key(struct fs_map *subnets, uint64_t key, fs_id subnet)
{
	fs_id known = fs_map_get(subnets, key);

	if (known == subnet || known == FS_SEVERAL)
		return 0;
	return fs_map_put(subnets, key, known == FS_NONE ? subnet : FS_SEVERAL);
}

/* Where the component that ends at `end` begins. An archive's name is followed by ": ". */
static size_t component_start(const char *path, size_t end)
{
	while (end && path[end - 1] != '/' && !(end > 1 && !strncmp(path + end - 2, ": ", 2)))
		end--;
	return end;
}

/* The length of the next wider place than the first `length` bytes, which is not 0. */
static size_t widen(const char *path, size_t length)
{
	size_t start = component_start(path, length);
	const char *dot = memchr(path + start, '.', length - start);

	if (start == length)
		return component_start(path, length - 1);
	return dot && dot + 1 < path + length ? (size_t)(dot + 1 - path) : start;
}

static const char *without_dot_folder(const char *path)
{
	while (!strncmp(path, "./", 2))
		path += 2;
	return path;
}

int fs_paths_claim(struct fs_map *places, const char *path, unsigned technology, fs_id subnet)
{
	path = without_dot_folder(path);
	for (size_t length = strlen(path);; length = widen(path, length)) {
		int status = fs_claim_key(places, fs_hash(path, length) + technology, subnet);

		if (status || !length)
			return status;
	}
}

fs_id fs_paths_nearest(const struct fs_map *places, const char *path, unsigned technology)
{
	path = without_dot_folder(path);
	for (size_t length = strlen(path);; length = widen(path, length)) {
		fs_id subnet = fs_map_get(places, fs_hash(path, length) + technology);

		if (subnet != FS_NONE || !length)
			return subnet == FS_SEVERAL ? FS_NONE : subnet;
	}
}

/* clang-format off */
static const char *const common_words[] = {
	"bz2", "csv", "data", "db_csv", "dev", "dump", "dumps", "fabric", "fabscope", "fd", "fsnap",
	"gz", "home", "ibdiagnet", "ibdiagnet2", "iblinkinfo", "ibnetdiscover", "lib", "log", "lst",
	"net_dump", "opareport", "opensm", "out", "output", "ports", "root", "snap", "snapshot",
	"state", "stdin", "subnet", "tar", "tgz", "tmp", "topo", "topology", "txt", "var", "xml",
	"xz", "zip", "zst",
};
/* clang-format on */

static bool has_letter(struct fs_span word)
{
	for (int i = 0; i < word.length; i++)
		if (isalpha((uint8_t)word.text[i]))
			return true;
	return false;
}

static bool is_joint(char c)
{
	return c == '-' || c == '_';
}

/* "storage" of "ibnetdiscover-storage" and of "storage_topology"; empty for a common word. */
static struct fs_span without_common_word(struct fs_span word)
{
	for (size_t i = 0; i < FS_COUNT(common_words); i++) {
		const char *common = common_words[i];
		int length = strlen(common), rest = word.length - length - 1;
		struct fs_span after = { word.text + FS_MIN(length + 1, word.length), rest },
			       before = { word.text, rest };

		if (length == word.length && !strncasecmp(word.text, common, length))
			return (struct fs_span){ word.text, 0 };
		if (rest <= 0)
			continue;
		if (!strncasecmp(word.text, common, length) && is_joint(word.text[length]) &&
		    has_letter(after))
			return without_common_word(after);
		if (!strncasecmp(word.text + rest + 1, common, length) &&
		    is_joint(word.text[rest]) && has_letter(before))
			return without_common_word(before);
	}
	return word;
}

/* The first of a component's words, between dots, that says something. */
static struct fs_span own_word(const char *at, const char *end)
{
	while (at < end) {
		const char *dot = memchr(at, '.', end - at) ?: end;
		struct fs_span word = without_common_word((struct fs_span){ at, dot - at });

		if (has_letter(word))
			return word;
		at = dot + 1;
	}
	return (struct fs_span){ end, 0 };
}

struct fs_span fs_path_word(const char *path, unsigned index)
{
	for (size_t end = strlen(path); end;) {
		size_t start = component_start(path, end);
		struct fs_span word = own_word(path + start, path + end);

		if (word.length && !index--)
			return word;
		end = start - (!start ? 0 : path[start - 1] == '/' ? 1 : 2);
	}
	return (struct fs_span){ path, 0 };
}

#include "conns/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
	const char *name;
	uint32_t bits;
} names[] = {
	{ "errors", FABSCOPE_MASK_ERRORS },
	{ "warnings", FABSCOPE_MASK_WARNINGS },
	{ "completions", FABSCOPE_MASK_COMPLETIONS },
	{ "cm", FABSCOPE_MASK_CM },
	{ "qp", FABSCOPE_MASK_QP },
	{ "memory", FABSCOPE_MASK_MEMORY },
	{ "async", FABSCOPE_MASK_ASYNC },
	{ "completion-errors", FABSCOPE_MASK_COMPLETION_ERRORS },
	{ "requests", FABSCOPE_MASK_REQUESTS },
	{ "srq", FABSCOPE_MASK_SRQ },
	{ "counters", FABSCOPE_MASK_COUNTERS },
	{ "conns", FABSCOPE_MASK_CONNS },
	{ "established", FABSCOPE_MASK_ESTABLISHED },
	{ "cm-errors", FABSCOPE_MASK_CM_ERRORS },
	{ "summary", FABSCOPE_MASK_SUMMARY },
	{ "payload", FABSCOPE_MASK_PAYLOAD },
	{ "rpcrdma", FABSCOPE_MASK_RPCRDMA },
	{ "default", FS_MASK_DEFAULT },
	{ "all", FABSCOPE_MASK_PAYLOAD - 1 }, /* the program's data is shown only when named */
	{ "none", 0 },
};

static bool add_word(const char *word, size_t length, uint32_t *mask)
{
	if (isdigit((unsigned char)word[0])) {
		bool hex = !strncasecmp(word, "0x", 2);
		char *end;
		unsigned long long bits = strtoull(word, &end, hex ? 16 : 10);

		*mask |= bits;
		return end == word + length && bits <= UINT32_MAX;
	}
	for (size_t i = 0; i < FS_COUNT(names); i++) {
		if (strlen(names[i].name) == length && !strncasecmp(word, names[i].name, length)) {
			*mask |= names[i].bits;
			return true;
		}
	}
	return false;
}

const char *fs_mask_parse(const char *text, uint32_t *mask)
{
	static const char separators[] = ",|+ \t";
	const char *at = text + strspn(text, separators);
	uint32_t bits = 0;

	do {
		size_t length = strcspn(at, separators);

		if (!add_word(at, length, &bits))
			return at;
		at += length + strspn(at + length, separators);
	} while (*at);
	*mask = bits;
	return NULL;
}

bool fs_output_path(char *path, size_t size, const char *pattern)
{
	char host[256] = "";
	size_t used = 0;

	gethostname(host, sizeof(host) - 1);
	for (const char *at = pattern; *at && used < size; at++) {
		if (*at != '%' || *++at == '%')
			used += snprintf(path + used, size - used, "%c", *at);
		else if (*at == 'p')
			used += snprintf(path + used, size - used, "%d", getpid());
		else if (*at == 'h')
			used += snprintf(path + used, size - used, "%s", host);
		else
			return false;
	}
	return used && used < size;
}

/* Finds the first of many fixed phrases in a text, at about the speed at which grep finds one. */
#pragma once

#include "source/log/log.h"

enum fs_log_result {
	FS_LOG_UNKNOWN, /* the phrase is there by chance */
	FS_LOG_KNOWN,	/* the line needs no entry, or none yet */
	FS_LOG_ENTRY,
};

struct fs_log_line;

/* A format is an array of these that ends with an empty one. */
struct fs_log_phrase {
	const char
		*text; /* at least FS_LOG_MIN_PHRASE bytes, which should be rare in other lines */
	enum fs_log_meaning meaning;
	/* Completes the entry, and may change its meaning. Optional. */
	enum fs_log_result (*read)(struct fs_log_line *line, struct fs_log_entry *entry);
	uint8_t ending; /* enum fs_log_ending */
};

/*
 * The search looks up the FS_LOG_SAMPLE bytes at every FS_LOG_STRIDE-th place of the text. Wherever
 * a phrase lies, one of its first FS_LOG_STRIDE samples falls on such a place.
 */
enum {
	FS_LOG_SAMPLE = 6,
	FS_LOG_STRIDE = 4,
	FS_LOG_MIN_PHRASE = FS_LOG_SAMPLE + FS_LOG_STRIDE - 1,
	FS_LOG_MAX_PHRASES = 128,
	FS_LOG_HASH_BITS = 16,
};

struct fs_log_match {
	const struct fs_log_phrase *phrase;
	const char *program, *at;
	size_t length;
};

struct fs_log_phrase_index {
	uint16_t first[1 << FS_LOG_HASH_BITS]; /* of the samples with a hash; 0 if there is none */
	struct fs_log_sample {
		const struct fs_log_phrase *phrase;
		const char *program;
		uint16_t next;
		uint8_t offset, length;
	} samples[1 + FS_LOG_MAX_PHRASES * FS_LOG_STRIDE];
};

void fs_log_index_phrases(struct fs_log_phrase_index *index); /* which must be zeroed */
bool fs_log_find_phrase(const struct fs_log_phrase_index *index, const char *begin, const char *end,
			struct fs_log_match *match);

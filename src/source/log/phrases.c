#include <assert.h>
#include <endian.h>

#include "source/log/private.h"

static const struct {
	const char *program;
	const struct fs_log_phrase *phrases;
} formats[] = {
	{ "nccl", fs_log_nccl },     { "pytorch", fs_log_pytorch },   { "python", fs_log_python },
	{ "ucx", fs_log_ucx },	     { "open-mpi", fs_log_open_mpi }, { "slurm", fs_log_slurm },
	{ "shell", fs_log_shell },   { "trace", fs_log_trace },	      { "kernel", fs_log_kernel },
	{ "opensm", fs_log_opensm },
};

/* Reads eight bytes. The multiplier's low zeros push those beyond the sample out of the product. */
static inline unsigned hash_at(const char *at)
{
	const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15) << 8 * (8 - FS_LOG_SAMPLE);
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word) * multiplier >> (64 - FS_LOG_HASH_BITS);
}

static unsigned hash_at_end(const char *at)
{
	char padded[sizeof(uint64_t)] = { 0 };

	memcpy(padded, at, FS_LOG_SAMPLE);
	return hash_at(padded);
}

void fs_log_index_phrases(struct fs_log_phrase_index *index)
{
	uint16_t count = 0;

	for (size_t i = 0; i < FS_COUNT(formats); i++) {
		for (const struct fs_log_phrase *p = formats[i].phrases; p->text; p++) {
			assert(strlen(p->text) >= FS_LOG_MIN_PHRASE);
			assert(count < FS_LOG_MAX_PHRASES * FS_LOG_STRIDE);
			for (unsigned offset = 0; offset < FS_LOG_STRIDE; offset++) {
				uint16_t *first = &index->first[hash_at_end(p->text + offset)];

				count++;
				index->samples[count] = (struct fs_log_sample){
					.phrase = p,
					.program = formats[i].program,
					.next = *first,
					.offset = offset,
					.length = strlen(p->text),
				};
				*first = count;
			}
		}
	}
}

static bool confirm(const struct fs_log_phrase_index *index, uint16_t id, const char *begin,
		    const char *at, const char *end, struct fs_log_match *match)
{
	for (; id; id = index->samples[id].next) {
		const struct fs_log_sample *sample = &index->samples[id];

		if (sample->offset > at - begin || sample->length - sample->offset > end - at ||
		    memcmp(at - sample->offset, sample->phrase->text, sample->length) != 0)
			continue;
		*match = (struct fs_log_match){
			.phrase = sample->phrase,
			.program = sample->program,
			.at = at - sample->offset,
			.length = sample->length,
		};
		return true;
	}
	return false;
}

bool fs_log_find_phrase(const struct fs_log_phrase_index *index, const char *begin, const char *end,
			struct fs_log_match *match)
{
	enum { STEP = 4 * FS_LOG_STRIDE }; /* one branch for four samples */
	const uint16_t *first = index->first;
	const char *at = begin;

	for (; end - at >= STEP + (ptrdiff_t)sizeof(uint64_t); at += STEP) {
		if (!(first[hash_at(at)] | first[hash_at(at + FS_LOG_STRIDE)] |
		      first[hash_at(at + 2 * FS_LOG_STRIDE)] |
		      first[hash_at(at + 3 * FS_LOG_STRIDE)]))
			continue;
		for (const char *in = at; in < at + STEP; in += FS_LOG_STRIDE)
			if (confirm(index, first[hash_at(in)], begin, in, end, match))
				return true;
	}
	for (; end - at >= FS_LOG_SAMPLE; at += FS_LOG_STRIDE)
		if (confirm(index, first[hash_at_end(at)], begin, at, end, match))
			return true;
	return false;
}

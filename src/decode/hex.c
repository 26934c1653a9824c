/*
 * --hex: an RPC-over-RDMA header in whatever form a log, a debugger or a dump tool gave it. Each
 * line yields one run of hex groups. The version field, which must be 1, then settles whether the
 * lines start with offsets, and the byte order.
 */
#include <ctype.h>
#include <stdlib.h>

#include "decode/decode.h"
#include "decode/dump.h"
#include "util/scan.h"

enum { MAX_TEXT = 1 << 20, MAX_GROUP = 16, STREAM = MAX_GROUP + 1 };
/* A run this long is data, even if a colon follows in its line's column of characters. */
enum { SURE_DIGITS = 16 };

struct group {
	const char *digits;
	size_t count;
	bool prefixed; /* by 0x */
	bool follows;  /* the previous group, with only separators between */
	bool after_label;
};

/* What the data's groups look like. */
struct shape {
	size_t width; /* in digits, or STREAM for an unbroken string */
	bool prefixed;
	bool from_debugger; /* 0x numbers after an address: memory, read in this machine's order */
};

struct reading {
	bool skip_offsets, little_endian_groups;
	enum fs_byte_order order;
	size_t start, size;
	int score;
	uint8_t *bytes; /* with room for all that the text can hold */
};

static bool is_clock(const char *at)
{
	static const char pattern[] = "00:00:00";

	for (size_t i = 0; pattern[i]; i++)
		if (pattern[i] == ':' ? at[i] != ':' : !isdigit((unsigned char)at[i]))
			return false;
	return at[sizeof(pattern) - 1] != ':';
}

/* The next hex group before the line's end or its column of characters. */
static bool next_group(const char **cursor, const char *line, struct group *group)
{
	const char *at = *cursor;

	*group = (struct group){ .follows = true };
	while (*at && *at != '\n' && !fs_starts_with(at, "..")) {
		const char *word = at;
		size_t digits;

		if (fs_starts_with(at, "\\x")) {
			word = at += 2;
		} else if (!isalnum((unsigned char)*at)) {
			group->after_label |= *at == ':' && (fs_is_blank(at[1]) || !at[1]);
			if (!strchr(" \t,;:-\r", *at) || fs_starts_with(at, "   "))
				group->follows = false;
			at++;
			continue;
		}
		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
		if ((word == line || word[-1] != ':') && is_clock(word)) {
			at = word + 8;
			group->after_label = true;
			continue;
		}
		group->prefixed = word[0] == '0' && tolower((unsigned char)word[1]) == 'x';
		word += group->prefixed ? 2 : 0;
		digits = strspn(word, "0123456789abcdefABCDEF");
		/* What ends in a colon is an offset or an address. */
		if (digits && word + digits == at && !(*at == ':' && fs_is_blank(at[1])) &&
		    !(*at == ' ' && at[1] == '<')) {
			group->digits = word;
			group->count = digits;
			*cursor = at;
			return true;
		}
		group->follows = false;
	}
	*cursor = at;
	return false;
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return line + (*line != '\0');
}

/* The data is the kind of group that has the most digits. */
static struct shape find_shape(const char *text)
{
	size_t digits[STREAM + 1] = { 0 }, prefixed_digits = 0, widest = 0;
	struct shape shape = { .width = 2 };
	struct group group;

	for (const char *line = text; *line; line = next_line(line)) {
		for (const char *at = line; next_group(&at, line, &group);) {
			if (!group.prefixed) {
				digits[FS_MIN(group.count, STREAM)] += group.count;
			} else if (group.count <= MAX_GROUP) {
				prefixed_digits += FS_MAX(group.count, 2);
				widest = FS_MAX(widest, group.count);
				shape.from_debugger |=
					group.after_label && fs_starts_with(line, "0x");
			}
		}
	}
	for (size_t width = 4; width <= STREAM; width += width == MAX_GROUP ? 1 : width)
		if (digits[width] > digits[shape.width])
			shape.width = width;
	shape.prefixed = prefixed_digits > digits[shape.width];
	shape.from_debugger &= shape.prefixed;
	if (shape.prefixed)
		for (shape.width = 2; shape.width < widest;)
			shape.width *= 2;
	return shape;
}

static bool fits(const struct group *group, struct shape shape)
{
	if (shape.prefixed)
		return group->prefixed && group->count <= shape.width;
	if (shape.width == STREAM)
		return group->count % 2 == 0;
	return !group->prefixed && group->count == shape.width;
}

/* Finds a line's longest run of data groups: where it starts, and how many there are. */
static size_t find_run(const char *line, struct shape shape, const char **start)
{
	size_t best = 0, best_digits = 0, count = 0, digits = 0;
	const char *at = line, *before = line, *run = line;
	struct group group;

	for (; next_group(&at, line, &group); before = at) {
		if (group.after_label && best_digits < SURE_DIGITS)
			best = best_digits = 0;
		if (!group.follows || group.after_label || !fits(&group, shape))
			count = digits = 0;
		if (!fits(&group, shape))
			continue;
		if (!count++)
			run = before;
		digits += group.count;
		if (digits > best_digits) {
			best = count;
			best_digits = digits;
			*start = run;
		}
	}
	/* A title, such as "Dec 25 host kernel: header follows". */
	return group.after_label && best_digits < SURE_DIGITS && *at != '.' ? 0 : best;
}

static void add_group(struct reading *r, const struct group *group, struct shape shape)
{
	size_t width = shape.width == STREAM ? group->count : shape.width, size = width / 2;

	memset(r->bytes + r->size, 0, size);
	for (size_t i = width - group->count, n = 0; i < width; i++, n++) {
		int c = tolower((unsigned char)group->digits[n]);
		size_t byte = r->little_endian_groups ? size - 1 - i / 2 : i / 2;

		r->bytes[r->size + byte] |= (isdigit(c) ? c - '0' : c - 'a' + 10)
					    << (i % 2 ? 0 : 4);
	}
	r->size += size;
}

static void collect(struct reading *r, const char *text, struct shape shape)
{
	r->size = 0;
	for (const char *line = text, *at; *line; line = next_line(line)) {
		size_t count = find_run(line, shape, &at);
		struct group group;

		for (size_t i = 0; i < count && next_group(&at, line, &group); i++)
			if (i || !r->skip_offsets)
				add_group(r, &group, shape);
	}
}

/* Higher for a reading that looks more like a header. */
static void score(struct reading *r)
{
	struct fs_rpcrdma_header header;
	bool valid = fs_rpcrdma_decode(&header, r->bytes, r->size, r->order);

	r->start = 0;
	if (valid && (header.version == 1 || fs_rpcrdma_error_name(header.error))) {
		r->score = 1 << 20;
	} else if (header.version == 1) {
		r->score = (1 << 10) + header.size;
	} else {
		r->score = header.size >= 16 && header.type <= FS_RDMA_ERROR && header.version < 16;
		/* The dump may be of a whole packet. */
		for (size_t at = 1; r->order == FS_NETWORK_ORDER && !r->start && at < r->size; at++)
			if (fs_rpcrdma_recognise(r->bytes + at, r->size - at))
				r->start = at;
		r->score += r->start ? 2 : 0;
	}
}

/* Fills in `best`, whose `bytes` the caller frees. */
static int choose(struct reading *best, const char *text, enum fs_hex_order order)
{
	struct shape shape = find_shape(text);
	/* The most bytes for the fewest characters is "0x1" as a 64-bit group. */
	struct reading trial = { .bytes = malloc(strlen(text) * 3 + 1) }, *r = &trial;
	bool can_swap = shape.width > 2 && shape.width != STREAM;

	if (!r->bytes)
		return -ENOMEM;
	best->score = -1;
	/* Of readings that are equally good, the first wins. */
	for (unsigned choice = 0; choice < 8; choice++) {
		bool swap_first = shape.from_debugger, other_swap = choice & (swap_first ? 2 : 1);

		r->little_endian_groups = can_swap && swap_first != other_swap;
		r->order = choice & (swap_first ? 1 : 2) ? FS_HOST_ORDER : FS_NETWORK_ORDER;
		r->skip_offsets = choice & 4;
		if (order && (order == FS_HEX_HOST) != (r->order == FS_HOST_ORDER))
			continue;
		collect(r, text, shape);
		score(r);
		if (r->score > best->score)
			*best = *r;
	}
	collect(best, text, shape);
	return 0;
}

static int read_text(struct fs_input *in, struct fs_out *text, struct fs_error *err)
{
	size_t size = 0;
	char *line;
	int rc;

	while ((rc = fs_input_line(in, &line, err)) > 0) {
		size += strlen(line) + !in->unterminated;
		if (size > MAX_TEXT)
			return fs_fail_at(err, in, -EFBIG,
					  "more than 1 MiB; paste only the header");
		if (!strcmp(fs_trim(line), "*"))
			return fs_fail_at(err, in, -EINVAL,
					  "'*' stands for repeated lines; dump again with -v");
		for (char *end = line; (end = strchr(end, '\r'));)
			*end = '\n';
		fs_out_str(text, fs_trim(line));
		fs_out_char(text, '\n');
	}
	in->line = 0;
	return rc;
}

static void show(const struct reading *r, const struct fs_rpcrdma_header *header,
		 const struct fs_decode_options *options, struct fs_out *out)
{
	const char *order = r->order == FS_HOST_ORDER ? "host" : "network";
	struct fs_bytes rest = { r->bytes + r->start + header->size,
				 r->size - r->start - header->size };
	struct fs_json json = { out };
	struct fs_nfs_items items = { 0 };
	struct fs_rpc rpc = { 0 };
	bool is_call = fs_rpcrdma_is_inline(header) && rest.length >= 8 &&
		       !memcmp(rest.data, r->bytes + r->start, 4) &&
		       !memcmp(rest.data + 4, "\0\0\0", 4);

	if (is_call && r->order == FS_NETWORK_ORDER)
		fs_nfs_parse_call(&rpc.nfs, &items, rest.data, rest.length);
	if (options->json) {
		fs_json_object(&json, NULL);
		fs_json_string(&json, "byte_order", order);
		fs_json_uint(&json, "bytes", r->size);
		fs_json_uint(&json, "start", r->start);
		fs_dump_rpcrdma_json(&json, "header", header);
		fs_json_end(&json);
		return;
	}
	fs_out_printf(out, "%zu bytes in %s byte order%s", r->size, order,
		      r->little_endian_groups ? ", from little-endian groups" : "");
	if (r->start)
		fs_out_printf(out, "; the header starts at byte %zu", r->start);
	fs_out_char(out, '\n');
	fs_dump_rpcrdma(out, 0, NULL, header);
	if (!rest.length)
		return;
	fs_out_printf(out, "%zu more bytes", rest.length);
	if (rpc.nfs.known) {
		fs_out_str(out, ": a call of ");
		fs_rpc_write_name(out, &rpc);
	}
	fs_out_char(out, '\n');
	if (options->show_bytes)
		fs_dump_hex(out, 2, rest, options->page_bytes);
}

int fs_decode_hex(struct fs_input *in, const struct fs_decode_options *options, struct fs_out *out,
		  struct fs_decode_result *result, struct fs_error *err)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	struct reading best = { 0 };
	struct fs_rpcrdma_header header;
	int rc;

	*result = (struct fs_decode_result){ 0 };
	rc = read_text(in, &text, err);
	if (!rc && choose(&best, fs_out_string(&text), options->order))
		rc = fs_fail_memory(err);
	if (fs_out_close(&text))
		rc = fs_fail_memory(err);
	if (!rc && best.size < 8)
		rc = fs_fail_at(err, in, -EINVAL,
				"holds %zu bytes in hex; a header has at least 16", best.size);
	else if (!rc && !best.score)
		rc = fs_fail_at(err, in, -EINVAL,
				"its %zu bytes are no RPC-over-RDMA header: the second word is not "
				"the version, 1, in %s byte order",
				best.size, options->order ? "that" : "either");
	if (!rc) {
		result->incomplete = !fs_rpcrdma_decode(&header, best.bytes + best.start,
							best.size - best.start, best.order);
		if (result->incomplete)
			fs_fail_at(&result->why, in, -EINVAL, "%s", header.fault);
		show(&best, &header, options, out);
	}
	free(best.bytes);
	return rc;
}

#include "source/ethernet/sonic/members.h"

#include "util/scan.h"

static int copy_up_to_here(struct fs_members *m)
{
	if (!m->copy)
		return 0;
	fs_out_bytes(m->copy, m->copied, m->at - m->copied);
	if (m->copy->used > FS_MEMBER_MAX_BYTES)
		return fs_fail_at(m->err, m->in, -EFBIG, "an entry is larger than %d MiB",
				  FS_MEMBER_MAX_BYTES >> 20);
	return m->copy->error ? fs_fail_memory(m->err) : 0;
}

/* Consumes the bytes before `at`, and shows those that follow. */
static int move_window(struct fs_members *m)
{
	int status = copy_up_to_here(m);

	if (status)
		return status;
	fs_input_skip(m->in, m->window ? m->at - m->window : 0);
	ssize_t size = fs_input_peek(m->in, &m->window, m->err);

	if (size < 0)
		return size;
	m->copied = m->at = m->window;
	m->end = m->window + size;
	return size ? 0 : FS_MEMBER_CUT;
}

static int need_byte(struct fs_members *m)
{
	return m->at == m->end ? move_window(m) : 0;
}

static int pass_blanks(struct fs_members *m)
{
	int status;

	while (!(status = need_byte(m)) && fs_is_blank(*m->at))
		m->in->line += *m->at++ == '\n';
	return status;
}

/* Stops at the first byte for which `stops` is true. Most of a dump's bytes pass through here. */
static inline int pass_until(struct fs_members *m, const bool *stops)
{
	int status = 0;

	for (; !status; status = move_window(m)) {
		const char *at = m->at, *end = m->end;

		while (at < end && !stops[(uint8_t)*at])
			at++;
		m->at = at;
		if (at < end)
			break;
	}
	return status;
}

/* From behind its opening quote. */
static int pass_string(struct fs_members *m)
{
	static const bool stops[256] = { ['"'] = true, ['\\'] = true, ['\n'] = true, [0] = true };
	int status;

	while (!(status = pass_until(m, stops)) && *m->at == '\\') {
		m->at++;
		status = need_byte(m);
		if (status)
			return status;
		m->at++;
	}
	return status ?: *m->at++ == '"' ? 0 : FS_MEMBER_DAMAGED;
}

static int pass_container(struct fs_members *m)
{
	static const bool stops[256] = { ['"'] = true, ['{'] = true,  ['}'] = true, ['['] = true,
					 [']'] = true, ['\n'] = true, [0] = true };
	unsigned depth = 0;
	int status;

	while (!(status = pass_until(m, stops))) {
		char c = *m->at++;

		if (c == '"')
			status = pass_string(m);
		else if (c == '\n')
			m->in->line++;
		else if (!c)
			status = FS_MEMBER_DAMAGED;
		else
			depth += c == '{' || c == '[' ? 1 : -1;
		if (depth >= FS_MEMBER_MAX_DEPTH)
			return fs_fail_at(m->err, m->in, -EFBIG,
					  "the JSON is nested more than %d deep",
					  FS_MEMBER_MAX_DEPTH);
		if (status || !depth)
			break;
	}
	return status;
}

static int pass_value(struct fs_members *m)
{
	static const bool stops[256] = { [','] = true, ['}'] = true, ['\n'] = true, ['"'] = true };

	if (*m->at == '{' || *m->at == '[')
		return pass_container(m);
	if (*m->at != '"')
		return pass_until(m, stops);
	m->at++;
	return pass_string(m);
}

static int pass_byte(struct fs_members *m, char wanted)
{
	int status = pass_blanks(m);

	return status ?: *m->at++ == wanted ? 0 : FS_MEMBER_DAMAGED;
}

int fs_members_open(struct fs_members *m)
{
	static const bool stops[256] = { ['\n'] = true };
	int status;

	m->in->line += !m->window;
	while (!(status = pass_blanks(m)) && *m->at != '{') {
		/* More JSON means that a brace too many has closed the object before. */
		if (strchr("\",}]", *m->at))
			return FS_MEMBER_DAMAGED;
		m->text_lines++;
		status = pass_until(m, stops);
		if (status)
			break;
	}
	if (status)
		return status == FS_MEMBER_CUT ? FS_MEMBER_END : status;
	m->at++;
	m->needs_comma = false;
	return FS_MEMBER_FOUND;
}

int fs_members_next(struct fs_members *m)
{
	int status = pass_blanks(m);

	if (!status && *m->at != '}' && m->needs_comma)
		status = pass_byte(m, ',') ?: pass_blanks(m);
	if (status)
		return status;
	if (*m->at == '}') {
		m->at++;
		return FS_MEMBER_END;
	}
	if (*m->at != '"')
		return FS_MEMBER_DAMAGED;
	m->needs_comma = true;
	return m->end - m->at <= FS_MEMBER_KEY_SHOWN ? move_window(m) : FS_MEMBER_FOUND;
}

int fs_members_pass(struct fs_members *m, struct fs_out *copy)
{
	if (copy) {
		copy->used = 0;
		fs_out_char(copy, '{');
	}
	m->copy = copy;
	m->copied = m->at++;
	int status = pass_string(m) ?: pass_byte(m, ':');

	status = status ?: pass_blanks(m) ?: pass_value(m) ?: copy_up_to_here(m);
	m->copy = NULL;
	if (status || !copy)
		return status;
	fs_out_char(copy, '}');
	return copy->error ? fs_fail_memory(m->err) : FS_MEMBER_FOUND;
}

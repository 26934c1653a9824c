/*
 * Reads foreign bytes. An overrun is sticky and yields zeros, so a decoder reads straight through
 * and checks `overrun` once, before it uses a value.
 */
#pragma once

#include "util/base.h"

struct fs_cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

/* The next `n` bytes, or NULL. */
static inline const uint8_t *fs_take(struct fs_cursor *c, size_t n)
{
	const uint8_t *start = c->at;

	if (c->overrun || n > c->left) {
		c->overrun = true;
		return NULL;
	}
	if (n)
		c->at += n;
	c->left -= n;
	return start;
}

static inline uint64_t fs_take_be(struct fs_cursor *c, size_t n)
{
	const uint8_t *bytes = fs_take(c, n);
	uint64_t v = 0;

	for (size_t i = 0; bytes && i < n; i++)
		v = v << 8 | bytes[i];
	return v;
}

static inline uint64_t fs_take_le(struct fs_cursor *c, size_t n)
{
	const uint8_t *bytes = fs_take(c, n);
	uint64_t v = 0;

	for (size_t i = n; bytes && i; i--)
		v = v << 8 | bytes[i - 1];
	return v;
}

/* LEB128: seven bits a byte, lowest first. */
static inline uint64_t fs_take_varint(struct fs_cursor *c)
{
	uint64_t v = 0;

	for (unsigned shift = 0; shift < 64 && c->left && !c->overrun; shift += 7) {
		uint64_t byte = *c->at++;

		c->left--;

		v |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return v;
	}
	c->overrun = true;
	return 0;
}

/* The next `n` bytes as a cursor of their own. */
static inline struct fs_cursor fs_take_cursor(struct fs_cursor *c, size_t n)
{
	const uint8_t *start = fs_take(c, n);

	return (struct fs_cursor){ start, c->overrun ? 0 : n, c->overrun };
}

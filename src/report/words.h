/* opareport's words for the values of the model, extended to InfiniBand's. */
#pragma once

#include "model/fabric.h"

struct fs_words {
	char text[96];
};

/* A bit and its word. A list of them ends with a zeroed row. */
struct fs_bit_word {
	uint32_t bit;
	const char *word;
};
/* The words of the bits that are set, in the list's order, with `separator` between them. */
struct fs_words fs_bit_words(const struct fs_bit_word *list, uint32_t mask, const char *separator);

/* `words[value]`, or `other` if there is none. */
#define FS_WORD(words, value, other) \
	((value) < FS_COUNT(words) && (words)[value] ? (words)[value] : (other))

/* "FI", "SW" or, on InfiniBand, "RT". */
const char *fs_node_type_word(unsigned type);
const char *fs_port_type_word(unsigned type);
const char *fs_state_word(unsigned state);
const char *fs_phys_state_word(unsigned state);
/* Omni-Path's; NULL for 0. */
const char *fs_down_reason_word(unsigned reason);
/* 4.096 us x 2^exponent, in seven columns: " 262 us". */
const char *fs_timeout_word(unsigned exponent);

/* Of masks: "1,2,4"; "12.5Gb,25Gb" or "QDR,EDR". */
struct fs_words fs_width_words(const struct fs_fabric *f, unsigned widths);
struct fs_words fs_speed_words(const struct fs_fabric *f, unsigned speeds);

struct fs_rate {
	const char *word; /* "100g" */
	uint32_t mbps;	  /* as the word has it; 0 if the rate is unknown */
	uint8_t code;	  /* the static rate of a path record */
};
const struct fs_rate *fs_port_rate(const struct fs_fabric *f, const struct fs_port *port);
const struct fs_rate *fs_rate_of_mbps(const struct fs_fabric *f, uint32_t mbps);
const struct fs_rate *fs_rate_of_code(const struct fs_fabric *f, unsigned code);
/* NULL if the fabric has no such rate. */
const struct fs_rate *fs_rate_of_word(const struct fs_fabric *f, const char *word);

/* As ctime() has it, without the line end. */
struct fs_words fs_date_words(int64_t seconds);
/* `family` is AF_INET or AF_INET6. */
struct fs_words fs_address_words(int family, const uint8_t *address);

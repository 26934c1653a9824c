/* Fields of NVIDIA's registers by name, from the vendor's database: see phymodel/database.py. */
#pragma once

#include "wire/ib_mad.h"

/* The most that the database gives any of the registers that the model has. */
enum { REGISTER_SIZE = 256 };

struct register_data {
	const char *kind; /* the database: "switch" or "hca" */
	const char *path; /* a register, such as "PDDR", or a page: "PDDR/Module_info_page" */
	uint8_t bytes[REGISTER_SIZE];
};

void layout_load(const char *path);

/* These give 0 for what the register lacks. A constant is "id" or "bytes". */
unsigned layout_constant(const struct register_data *r, const char *name);
unsigned layout_get(const struct register_data *r, const char *name);

/* Copies a field, if the register has it. */
void layout_copy(struct register_data *to, const struct register_data *from, const char *name);

/*
 * Fills in words of the form NAME=VALUE, which it cuts up. An unknown name ends the program.
 *
 *   7, 0x1f          a number
 *   500uW            optical power, which becomes whole dBm unless `microwatts` is set
 *   '4d54            text, in hex
 *   10+2.5           a count of 64 bits, and its growth in each of the `seconds` since
 *   10+2.5/1e9+4e11  a ratio of counts, for two fields: COEFFICIENT,MAGNITUDE
 */
void layout_fill(struct register_data *r, char *words, double seconds, bool microwatts);

/* Returns the number of bytes. */
size_t bytes_from_hex(uint8_t *bytes, size_t size, const char *hex);

_Noreturn void model_fails(const char *what, const char *name);

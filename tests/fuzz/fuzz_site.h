#pragma once

#include "util/base.h"

/*
 * Loads a file as a whole site, and checks it. It aborts unless the site's snapshot, plain and
 * anonymized, loads again.
 */
void fuzz_site(const void *data, size_t size);

/* Fuzz targets: each feeds one family of parsers, and uses what they accept. See scripts/fuzz. */
#pragma once

#include "config.h"
#include "model/fabric.h"

typedef void fuzz_target(const uint8_t *data, size_t size);
fuzz_target fuzz_files, fuzz_snapshots, fuzz_plans, fuzz_typed, fuzz_mads, fuzz_packets,
	fuzz_console;

/* Checks a fabric, prints the result, and saves it; aborts if the snapshot does not load again. */
void fuzz_use_fabric(const struct fs_fabric *f);

/* A fresh copy of the example, read from the project's folder. */
void fuzz_example(struct fs_fabric *f);

/* The target is the one that FS_FUZZ names. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

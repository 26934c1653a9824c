/*
 * Each target_NAME.c feeds one family of parsers, and uses what they accept; seeds/NAME.py gives
 * its first inputs. See scripts/fuzz.
 */
#pragma once

#include "config.h"
#include "model/fabric.h"

typedef void fuzz_target(const uint8_t *data, size_t size);
#define FS_ROW(name) fuzz_target fuzz_##name;
#include "fuzz_targets.inc"
#undef FS_ROW

/* Checks a fabric, prints the result, and saves it; aborts if the snapshot does not load again. */
void fuzz_use_fabric(const struct fs_fabric *f);

/* Loads a snapshot, given as the pool's size in two bytes and the payload. */
int fuzz_load_payload(struct fs_fabric *f, const uint8_t *data, size_t size);

/* A fresh copy of the example, read from the project's folder. */
void fuzz_example(struct fs_fabric *f);

/* The target is the one that FS_FUZZ names. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

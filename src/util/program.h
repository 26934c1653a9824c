/* A program that is about to be run. */
#pragma once

#include <limits.h>

#include "util/base.h"

/* The file that execvp() will run: `program` itself, or `path`. NULL if there is none. */
const char *fs_program_find(const char *program, char path[PATH_MAX]);

/* Our environment with one "NAME=value" set, which it borrows. NULL without memory; else free() it.
 */
char **fs_program_environment(const char *setting);

/* Why LD_PRELOAD would have no effect on it, such as "it is linked statically"; or NULL. */
const char *fs_program_ignores_preload(const char *program);

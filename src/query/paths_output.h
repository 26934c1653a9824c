#pragma once

#include "query/paths.h"

/* The routes are told hop by hop for a job of two hosts. `c` names the ports. */
void fs_paths_text(struct fs_out *out, const struct fs_paths *paths, const struct fs_job *job,
		   struct fs_naming *names, bool all);
/* The members of an object that the caller opens and ends. */
void fs_paths_json(struct fs_json *json, const struct fs_paths *paths, const struct fs_job *job,
		   struct fs_naming *names);

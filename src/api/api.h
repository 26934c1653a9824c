/* What lies behind the opaque types. Nodes, ports and findings are the model's own, recast. */
#pragma once

#include <fabscope/fabscope.h>
#include <locale.h>

#include "check/settings.h"
#include "source/request.h"

struct fabscope {
	struct fs_source source;
	struct fs_settings settings;
	struct fs_arena arena; /* the options' strings */
	locale_t locale;       /* "C", for reading and writing numbers whatever the caller's is */
	struct fs_error err;
};

struct fabscope_fabric {
	struct fs_fabric f;
};

/* Why a connect was refused. The tracer links this too. */
#pragma once

#include "util/base.h"

/* The reason in an InfiniBand CM REJ, in words; NULL for an unknown one. */
const char *fs_cm_reject_reason(unsigned reason);
/* What to do about it, as a sentence. Never NULL. */
const char *fs_cm_reject_advice(unsigned reason);

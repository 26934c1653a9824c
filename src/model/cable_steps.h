/* The steps in which every layout of a module's memory gives its readings. */
#pragma once

#define FS_STEPS_PER_DEGREE 256.0
#define FS_STEPS_PER_VOLT 10000.0
#define FS_STEPS_PER_MILLIWATT 10000.0

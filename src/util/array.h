/* Growing arrays: a pointer and a uint32_t count, both zero at first. Release with free(). */
#pragma once

#include "util/base.h"

/*
 * Appends `more` zeroed elements and returns the first, or NULL when memory runs out. The array
 * may move. Its capacity is the count rounded up to a power of two, so it must have been grown by
 * this function alone; lowering the count is fine.
 */
void *fs_array_extend(void *array_pointer, uint32_t *count, size_t size, uint32_t more);

#define FS_EXTEND(array, count, more) \
	((__typeof__(array))fs_array_extend(&(array), &(count), sizeof(*(array)), more))
#define FS_APPEND(array, count) FS_EXTEND(array, count, 1)

/* qsort(), which also takes the NULL of an empty array. */
void fs_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
#define FS_SORT(array, count, compare) fs_sort(array, count, sizeof(*(array)), compare)

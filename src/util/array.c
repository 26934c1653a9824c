#include "util/array.h"

#include <stdlib.h>
#include <string.h>

static size_t capacity_for(size_t count)
{
	return count <= 4 ? 4 : (size_t)1 << (64 - __builtin_clzll(count - 1));
}

void *fs_array_extend(void *array_pointer, uint32_t *count, size_t size, uint32_t more)
{
	size_t wanted = (size_t)*count + more;
	char *array;

	if (wanted >= FS_NONE)
		return NULL;
	memcpy(&array, array_pointer, sizeof(array));
	if (!array || wanted > capacity_for(*count)) {
		array = reallocarray(array, capacity_for(wanted), size);
		if (!array)
			return NULL;
		memcpy(array_pointer, &array, sizeof(array));
	}
	array += *count * size;
	*count = wanted;
	return memset(array, 0, more * size);
}

void fs_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, compare);
}

/* What a port's counters say of its load. Each gives a negative value if they do not tell. */
#pragma once

#include "model/fabric.h"

/* `id` is a counter of data, such as FS_XMIT_DATA. */
double fs_bytes_per_second(unsigned technology, const struct fs_counters *growth,
			   enum fs_counter id, uint64_t span_ms);

/* The share of the link's rate, from 0 to 1, that this counter's data took. */
double fs_busy_share(unsigned technology, const struct fs_port *port,
		     const struct fs_counters *growth, enum fs_counter id, uint64_t span_ms);

/* The share of the time, from 0 to 1, in which the port had data but could not send. */
double fs_wait_share(unsigned technology, const struct fs_port *port,
		     const struct fs_counters *growth, uint64_t span_ms);

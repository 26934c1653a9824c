/* COUNTERS_DB. Its rows are keyed by the chip's object IDs, and its name maps lead to those. */
#include "source/ethernet/sonic/tables.h"
#include "util/scan.h"

#define STAT(name) "SAI_PORT_STAT_" name
#define BY_PRIORITY(suffix, first)                                                              \
	{ STAT("PFC_0_" suffix), (first) }, { STAT("PFC_1_" suffix), (first) + 1 },             \
		{ STAT("PFC_2_" suffix), (first) + 2 }, { STAT("PFC_3_" suffix), (first) + 3 }, \
		{ STAT("PFC_4_" suffix), (first) + 4 }, { STAT("PFC_5_" suffix), (first) + 5 }, \
		{ STAT("PFC_6_" suffix), (first) + 6 },                                         \
	{                                                                                       \
		STAT("PFC_7_" suffix), (first) + 7                                              \
	}

/* PAUSE_DURATION without "_US" is left out: its unit depends on the chip. */
static const struct {
	const char *field;
	enum fs_counter id;
} port_counters[] = {
	{ STAT("IF_IN_ERRORS"), FS_RCV_ERRORS },
	{ STAT("IF_IN_DISCARDS"), FS_RCV_DISCARDS },
	{ STAT("IF_OUT_DISCARDS"), FS_XMIT_DISCARDS },
	{ STAT("DOT3_STATS_FCS_ERRORS"), FS_CRC_ERRORS },
	{ STAT("ETHER_STATS_CRC_ALIGN_ERRORS"), FS_CRC_ERRORS },
	{ STAT("DOT3_STATS_SYMBOL_ERRORS"), FS_SYMBOL_ERRORS },
	{ STAT("DOT3_STATS_FRAME_TOO_LONGS"), FS_RCV_TOO_LONG },
	{ STAT("IF_IN_FEC_CORRECTABLE_FRAMES"), FS_FEC_CORRECTED_BLOCKS },
	{ STAT("IF_IN_FEC_NOT_CORRECTABLE_FRAMES"), FS_FEC_UNCORRECTABLE_BLOCKS },
	{ STAT("IF_IN_FEC_SYMBOL_ERRORS"), FS_FEC_CORRECTED_SYMBOLS },
	{ STAT("PAUSE_RX_PKTS"), FS_RCV_PAUSES },
	{ STAT("PAUSE_TX_PKTS"), FS_XMIT_PAUSES },
	BY_PRIORITY("RX_PKTS", FS_RCV_PFC_0),
	BY_PRIORITY("TX_PKTS", FS_XMIT_PFC_0),
	BY_PRIORITY("RX_PAUSE_DURATION_US", FS_RCV_PFC_US_0),
	BY_PRIORITY("TX_PAUSE_DURATION_US", FS_XMIT_PFC_US_0),
};

#define BIN(n) STAT("IF_IN_FEC_CODEWORD_ERRORS_S" #n)
static const char *const bin_fields[FS_SONIC_BINS] = {
	BIN(0), BIN(1), BIN(2),	 BIN(3),  BIN(4),  BIN(5),  BIN(6),  BIN(7),
	BIN(8), BIN(9), BIN(10), BIN(11), BIN(12), BIN(13), BIN(14), BIN(15),
};

static bool count_of(struct fs_sonic_tables *t, json_t *row, const char *field, uint64_t *value)
{
	return fs_sonic_number(t, row, field, UINT64_MAX, value);
}

static void read_traffic(struct fs_sonic_tables *t, json_t *row, struct fs_counters *counters)
{
	unsigned unit = fs_technology(FS_ETHERNET)->data_unit_bytes;
	uint64_t value, others;

	if (count_of(t, row, STAT("IF_IN_OCTETS"), &value))
		fs_counters_put(NULL, counters, FS_RCV_DATA, value / unit, false);
	if (count_of(t, row, STAT("IF_OUT_OCTETS"), &value))
		fs_counters_put(NULL, counters, FS_XMIT_DATA, value / unit, false);
	if (count_of(t, row, STAT("IF_IN_UCAST_PKTS"), &value) &&
	    count_of(t, row, STAT("IF_IN_NON_UCAST_PKTS"), &others))
		fs_counters_put(NULL, counters, FS_RCV_PKTS, value + others, false);
	if (count_of(t, row, STAT("IF_OUT_UCAST_PKTS"), &value) &&
	    count_of(t, row, STAT("IF_OUT_NON_UCAST_PKTS"), &others))
		fs_counters_put(NULL, counters, FS_XMIT_PKTS, value + others, false);
}

/*
 * "Oversize" can mean above the MTU, or any jumbo frame. A chip that sends such frames, or receives
 * more of them than it drops, means the latter.
 */
static void read_oversize(struct fs_sonic_tables *t, json_t *row, struct fs_counters *counters)
{
	uint64_t received, sent = 0;

	count_of(t, row, STAT("ETHER_TX_OVERSIZE_PKTS"), &sent);
	if (!sent && count_of(t, row, STAT("ETHER_RX_OVERSIZE_PKTS"), &received) &&
	    received <= fs_counter_value(counters, FS_RCV_ERRORS) +
				fs_counter_value(counters, FS_RCV_DISCARDS))
		fs_counters_improve(NULL, counters, FS_RCV_TOO_LONG, received, 64);
}

static struct fs_sonic_counts *read_port(struct fs_sonic_tables *t, const char *oid)
{
	json_t *row = json_object_get(FS_ROWS(t, COUNTERS), oid);
	struct fs_sonic_counts *counts = row ? FS_NEW(t->arena, struct fs_sonic_counts, 1) : NULL;
	struct fs_counter_buffer buffer;
	struct fs_counters *counters = fs_counter_buffer_start(&buffer);
	uint64_t value;

	if (!counts)
		return NULL;
	read_traffic(t, row, counters);
	for (size_t i = 0; i < FS_COUNT(port_counters); i++)
		if (count_of(t, row, port_counters[i].field, &value))
			fs_counters_improve(NULL, counters, port_counters[i].id, value, 64);
	read_oversize(t, row, counters);
	fs_counters_copy(t->arena, &counts->counters, counters);
	while (counts->bin_count < FS_SONIC_BINS &&
	       count_of(t, row, bin_fields[counts->bin_count], &counts->bins[counts->bin_count]))
		counts->bin_count++;
	counts->has_corrected_bits =
		count_of(t, row, STAT("IF_IN_FEC_CORRECTED_BITS"), &counts->corrected_bits);
	/* FEC_POST_BER is no rate of bits: it weighs each lost codeword as 1e-8 errors. */
	double rate = fs_sonic_real(t, json_object_get(FS_ROWS(t, RATES), oid), "FEC_PRE_BER");

	counts->raw_ber = rate >= 0 && rate < 1 ? rate : -1;
	return counts;
}

static void read_element(struct fs_sonic_tables *t, json_t *row, const char *field,
			 struct fs_sonic_vector *vector, unsigned index)
{
	if (count_of(t, row, field, &vector->values[index]))
		vector->known |= 1U << index;
}

/* The counts of the port in a key such as "Ethernet0:3", or NULL. */
static struct fs_sonic_counts *owner_of(struct fs_sonic_tables *t, const char *key, uint64_t *index)
{
	const char *colon = strchr(key, ':');
	char name[64];

	if (!colon || colon - key >= (ptrdiff_t)sizeof(name) ||
	    !fs_parse_number(colon + 1, FS_SONIC_QUEUES - 1, index))
		return NULL;
	*(char *)mempcpy(name, key, colon - key) = '\0';
	return fs_sonic_port(t->dump, name)->counts;
}

static void read_queues(struct fs_sonic_tables *t)
{
	const char *key;
	json_t *value;
	uint64_t queue;

	json_object_foreach(FS_ROWS(t, COUNTERS_QUEUE_NAME_MAP), key, value)
	{
		struct fs_sonic_counts *counts = owner_of(t, key, &queue);
		const char *oid = json_string_value(value) ?: "";

		if (!counts || strstr(fs_sonic_text(FS_ROWS(t, COUNTERS_QUEUE_TYPE_MAP), oid) ?: "",
				      "MULTICAST"))
			continue;
		json_t *row = json_object_get(FS_ROWS(t, COUNTERS), oid);

		read_element(t, row, "SAI_QUEUE_STAT_BYTES", &counts->bytes, queue);
		read_element(t, row, "SAI_QUEUE_STAT_DROPPED_PACKETS", &counts->queue_drops, queue);
		read_element(t, row, "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED", &counts->storms,
			     queue);
		if (!strcmp(fs_sonic_text(row, "PFC_WD_STATUS") ?: "", "stormed"))
			counts->stormed |= 1U << queue;
	}
}

static void read_groups(struct fs_sonic_tables *t)
{
	const char *key;
	json_t *oid;
	uint64_t group;

	json_object_foreach(FS_ROWS(t, COUNTERS_PG_NAME_MAP), key, oid)
	{
		struct fs_sonic_counts *counts = owner_of(t, key, &group);

		if (counts && json_is_string(oid))
			read_element(t,
				     json_object_get(FS_ROWS(t, COUNTERS), json_string_value(oid)),
				     "SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS",
				     &counts->group_drops, group);
	}
}

void fs_sonic_read_counts(struct fs_sonic_tables *t)
{
	const char *name;
	json_t *oid;

	json_object_foreach(FS_ROWS(t, COUNTERS_PORT_NAME_MAP), name, oid)
	{
		struct fs_sonic_port *port = fs_sonic_add_port(t, name, strlen(name));

		if (!port)
			continue;
		t->dump->parts |= FS_BIT(FS_SONIC_COUNTS);
		port->counts = read_port(t, json_string_value(oid) ?: "");
	}
	read_queues(t);
	read_groups(t);
}

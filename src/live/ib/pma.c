#include "live/ib/pma.h"

#include "wire/ib_mad.h"

enum { SELECT_BITS = 16, QUERY_SIZE = 24 /* the part of an attribute that selects */ };

void fs_pma_take_capabilities(struct fs_pma_agent *agent, const uint8_t *data)
{
	agent->capabilities = FS_IB_GET(data, ClassPortInfo, CapabilityMask);
	agent->capabilities2 = FS_IB_GET(data, ClassPortInfo, CapabilityMask2);
}

static void select_counters(uint16_t attribute, uint64_t reset, uint8_t *data)
{
	if (attribute == FS_PMA_EXTENDED_SPEEDS)
		FS_IB_PUT(data, PortExtendedSpeedsCounters, CounterSelect, reset);
	else
		FS_IB_PUT(data, PortCounters, CounterSelect, reset);
	if (attribute == FS_PMA_PORT_COUNTERS)
		FS_IB_PUT(data, PortCounters, CounterSelect2, reset >> SELECT_BITS);
	if (attribute == FS_PMA_PORT_COUNTERS_EXTENDED)
		FS_IB_PUT(data, PortCountersExtended, CounterSelect2, reset >> SELECT_BITS);
}

void fs_pma_submit(struct fs_mad *mad, struct fs_mad_request request, uint64_t key, unsigned port,
		   uint64_t reset)
{
	uint8_t query[FS_PMA_DATA + QUERY_SIZE] = { 0 };

	if (key)
		fs_bits_put(query, FS_CLASS_KEY, key);
	FS_IB_PUT(query + FS_PMA_DATA, PortCounters, PortSelect, port);
	if (reset)
		select_counters(request.attribute, reset, query + FS_PMA_DATA);
	request.mgmt_class = FS_CLASS_PMA;
	request.class_version = 1;
	request.method = reset ? FS_SET : FS_GET;
	request.body = query + FS_MAD_HEADER;
	request.body_size = sizeof(query) - FS_MAD_HEADER;
	fs_mad_submit(mad, &request);
}

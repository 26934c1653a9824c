#include "model/site.h"

#include <stdlib.h>

const struct fs_transport_counter fs_transport_counters[FS_TRANSPORT_COUNTERS] = {
	{ "rx_icrc_encapsulated", "RoCE packets with a bad checksum", true },
	{ "req_transport_retries_exceeded", "sends that ran out of retries" },
	{ "req_rnr_retries_exceeded", "sends that never found a receive buffer" },
	{ "local_ack_timeout_err", "acknowledgement timeouts" },
	{ "packet_seq_err", "sequence errors reported by peers" },
	{ "out_of_sequence", "packets out of sequence" },
	{ "implied_nak_seq_err", "read responses out of sequence" },
	{ "duplicate_request", "duplicate requests" },
	{ "out_of_buffer", "packets dropped for want of a receive buffer" },
	{ "rnr_nak_retry_err", "receiver-not-ready replies" },
	{ "roce_adp_retrans", "adaptive retransmissions" },
	{ "np_ecn_marked_roce_packets", "packets that arrived marked as congested" },
	{ "rp_cnp_handled", "congestion notifications obeyed" },
	{ "rp_cnp_ignored", "congestion notifications ignored" },
	/* Soft-RoCE's. */
	{ "retry_exceeded_err", "sends that ran out of retries" },
	{ "out_of_seq_request", "packets out of sequence" },
};

void fs_site_free(struct fs_site *site)
{
	for (uint32_t i = 0; i < site->subnet_count; i++)
		fs_fabric_free(&site->subnets[i]);
	for (uint32_t i = 0; i < site->host_count; i++)
		free(site->hosts[i].ports);
	free(site->subnets);
	free(site->hosts);
	fs_arena_free(&site->arena);
	*site = (struct fs_site){ 0 };
}

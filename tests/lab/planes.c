/*
 * Shows a fabric of `mknet --planes 4` as XDR hardware is said to show itself. `lab` preloads it
 * under every program but OpenSM, which knows no planes.
 *
 * To the simulator and to OpenSM, each plane of an adapter is an ordinary port with a GUID and a
 * LID of its own; the four LIDs are in a row. Programs see the GUID and the LID of the first on all
 * four, and each chip's table routes that LID as OpenSM routed the LID of the chip's plane.
 * An SMP that is routed by LID gets no answer.
 */
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "hardware.h"
#include "util/clock.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* As in ibnet/planes.py and ibnet/fabric.py. */
enum { PLANES = 4, FIRST_HOST_LID = 512, TO_NEXT_CHIP = 145, TO_PREVIOUS_CHIP = 146 };
enum { NODE_ADAPTER = 1, LFT_BLOCK = 64, NO_PORT = 255, UNUSED_LID = 0xbfff };

/* By the LID that programs see: a plane, from 0 on, that has answered. */
static _Atomic uint8_t live_plane[UNUSED_LID + 1];

/* We are attached to the first plane, and only management links lead to another. */
static unsigned plane_behind(uint8_t *mad)
{
	const uint8_t *path = FS_IB_AT(mad, DirectedSmp, InitialPath);
	unsigned plane = 0;

	for (unsigned hop = FS_IB_GET(mad, DirectedSmp, HopCount) % 64; hop; hop--)
		plane += (path[hop] == TO_NEXT_CHIP) +
			 (PLANES - 1) * (path[hop] == TO_PREVIOUS_CHIP);
	return plane % PLANES;
}

static void amend(uint8_t *mad)
{
	uint8_t *data = mad + FS_SMP_DATA;

	if (mad_is(mad, FS_CLASS_SMP, FS_SMP_NODE_INFO)) {
		if (FS_IB_GET(data, NodeInfo, NodeType) == NODE_ADAPTER)
			FS_IB_PUT(data, NodeInfo, PortGUID,
				  FS_IB_GET(data, NodeInfo, NodeGUID) + 1);
	} else if (mad_is(mad, FS_CLASS_SMP, FS_SMP_PORT_INFO)) {
		unsigned lid = FS_IB_GET(data, PortInfo, LID);

		if (lid < FIRST_HOST_LID || lid > UNUSED_LID)
			return;
		FS_IB_PUT(data, PortInfo, LID, lid - lid % PLANES);
		live_plane[lid - lid % PLANES] = lid % PLANES;
	} else if (mad_is(mad, FS_CLASS_SMP, FS_SMP_LFT) &&
		   FS_IB_GET(mad, Header, AttributeModifier) >= FIRST_HOST_LID / LFT_BLOCK) {
		for (uint8_t *entry = data; entry < data + LFT_BLOCK; entry += PLANES) {
			entry[0] = entry[plane_behind(mad)];
			memset(entry + 1, NO_PORT, PLANES - 1);
		}
	}
}

/*
 * umad2sim gives all replies of a class to the connection that registered it last. On planes both
 * of perfmgr's connections send directed SMPs, so we sort that one's replies as the kernel would.
 */
enum { MOST_AGENTS = 256 };

static struct sorter {
	pthread_mutex_t lock;
	atomic_int shared; /* that connection; 0 until a second has registered */
	int registered, owners[MOST_AGENTS];
	struct reply {
		struct reply *next;
		int owner, agent, length;
		uint8_t umad[sizeof(ib_user_mad_t) + FS_MAD_SIZE];
	} * replies;
} sorter = { PTHREAD_MUTEX_INITIALIZER };

EXPORT int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	pthread_mutex_lock(&sorter.lock);
	int status = REAL(umad_register2)(port_fd, attr, agent_id);

	if (!status && attr->mgmt_class == FS_CLASS_DIRECTED_SMP) {
		sorter.owners[*agent_id % MOST_AGENTS] = port_fd;
		sorter.shared = sorter.registered++ ? port_fd : 0;
	}
	pthread_mutex_unlock(&sorter.lock);
	return status;
}

/* With the lock held. Returns the link to the connection's first reply, or to NULL. */
static struct reply **sort_replies(int portid)
{
	struct reply **at = &sorter.replies;

	while (*at && (*at)->owner != portid)
		at = &(*at)->next;
	while (!*at && REAL(umad_poll)(sorter.shared, 0) == 0) {
		struct reply *reply = calloc(1, sizeof(*reply));
		uint8_t *mad = umad_get_mad(reply->umad);

		reply->length = FS_MAD_SIZE;
		reply->agent = REAL(umad_recv)(sorter.shared, reply->umad, &reply->length, 1);
		reply->owner = sorter.shared;
		if (FS_IB_GET(mad, Header, MgmtClass) == FS_CLASS_DIRECTED_SMP) {
			reply->agent = mad[11]; /* umad2sim puts it into the transaction ID */
			reply->owner = sorter.owners[reply->agent];
		}
		*at = reply;
		at = reply->owner == portid ? at : &reply->next;
	}
	return at;
}

EXPORT int umad_poll(int portid, int timeout_ms)
{
	uint64_t end_ns = fs_clock_ns() + timeout_ms * UINT64_C(1000000);
	bool is_ready;

	if (!sorter.shared)
		return REAL(umad_poll)(portid, timeout_ms);
	for (;; REAL(umad_poll)(sorter.shared, 1)) {
		pthread_mutex_lock(&sorter.lock);
		is_ready = *sort_replies(portid) ||
			   (portid != sorter.shared && REAL(umad_poll)(portid, 0) == 0);
		pthread_mutex_unlock(&sorter.lock);
		if (is_ready || (timeout_ms >= 0 && fs_clock_ns() >= end_ns))
			return is_ready ? 0 : -ETIMEDOUT;
	}
}

static int receive(int portid, void *umad, int *length, int timeout_ms)
{
	if (!sorter.shared)
		return REAL(umad_recv)(portid, umad, length, timeout_ms);
	if (umad_poll(portid, timeout_ms))
		return -ETIMEDOUT;
	pthread_mutex_lock(&sorter.lock);
	struct reply **at = sort_replies(portid), *reply = *at;

	if (reply)
		*at = reply->next;
	pthread_mutex_unlock(&sorter.lock);
	if (!reply)
		return REAL(umad_recv)(portid, umad, length, 1);
	int agent = reply->agent;

	*length = reply->length;
	memcpy(umad, reply->umad, umad_size() + reply->length);
	free(reply);
	return agent;
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int agent = receive(portid, umad, length, timeout_ms);
	uint8_t *mad = umad_get_mad(umad);

	if (agent >= 0 && !umad_status(umad) && !(FS_IB_GET(mad, Header, Status) & 0x7fff))
		amend(mad);
	return agent;
}

static unsigned simulated_lid(uint8_t *mad, unsigned lid)
{
	unsigned mgmt_class = FS_IB_GET(mad, Header, MgmtClass);
	unsigned port = FS_IB_GET(mad + FS_PMA_DATA, PortCounters, PortSelect);

	if (mgmt_class == FS_CLASS_SMP)
		return UNUSED_LID;
	if (mgmt_class == FS_CLASS_SA || lid < FIRST_HOST_LID || lid > UNUSED_LID)
		return lid;
	if (mgmt_class == FS_CLASS_PMA && port && port <= PLANES)
		return lid + port - 1;
	return lid + live_plane[lid];
}

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	ib_mad_addr_t *address = umad_get_mad_addr(umad);
	__be16 lid = address->lid;

	address->lid = htobe16(simulated_lid(umad_get_mad(umad), be16toh(lid)));
	int status = REAL(umad_send)(portid, agentid, umad, length, timeout_ms, retries);

	address->lid = lid;
	return status;
}

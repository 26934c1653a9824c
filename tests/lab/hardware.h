/* What the parts of the hardware model share: see hardware.c. */
#pragma once

#include "wire/ib_mad.h"

enum { MAX_PATCHES = 128, ANY = -1 };

/* As a request's status: it holds its answer already, and the simulator only adds the faults. */
enum { ANSWERED_BY_MODEL = 0x7e00 };

/* As a request's status: the simulator answers with the device's NodeInfo, where an SMP has it. */
enum { WHO_IS_THERE = 0x7d00 };

/* FS_CLASS_SMP stands for directed routes too. */
static inline bool mad_is(const uint8_t *mad, unsigned mgmt_class, unsigned attribute)
{
	unsigned own = FS_IB_GET(mad, Header, MgmtClass);

	return (fs_class_is_smp(own) ? FS_CLASS_SMP : own) == mgmt_class &&
	       FS_IB_GET(mad, Header, AttributeID) == attribute;
}

/* Overwrites a field of the attribute in matching replies. */
struct patch {
	long mgmt_class, attribute, lid, index; /* index: a PMA's PortSelect, else the modifier */
	long times;				/* how many replies it still applies to, or ANY */
	struct fs_bits field;
	uint64_t value;
};

struct model {
	/* The wire. */
	uint64_t latency_us, service_us, vl15, instant, seed;
	double loss, late, duplicate, garble, busy; /* percent */
	uint64_t m_key, open_m_key, redirect, p_key_index;
	/* The devices. */
	uint64_t freeze, ndr, xdr, wide_errors, no_all_ports, no_extended, fec, firmware, cables;
	uint64_t all_attributes, path_table, ignored, refused;
	uint64_t registers, register_us;
	/* Our own adapter. */
	uint64_t no_adapter, second_adapter, denied, down, ethernet;
	const char *log, *record, *register_log;
	struct patch patches[MAX_PATCHES];
	unsigned patch_count;
};

/* Turns a request into its reply and returns true, if the simulator lacks the attribute. */
bool device_answers(const struct model *m, uint8_t *mad, unsigned lid);

enum { PATH_RECORD_SIZE = 64 };

/* Turns a query for a source's paths into the table, as the kernel hands over an RMPP reply. */
void manager_lists_paths(const struct model *m, uint8_t *mad);

/* Makes a reply what the modelled device would have sent. */
void device_amends(struct model *m, uint8_t *mad, unsigned lid);

/* With `registers`: hardware_registers.c. */

static inline bool is_register_access(const uint8_t *mad)
{
	return mad_is(mad, FS_CLASS_MELLANOX, 0x51);
}

struct device_request {
	uint8_t *mad;
	unsigned lid;
	unsigned outstanding; /* the register queries that the LID owed when this one was sent */
	uint64_t due_ns;
};

/* If it answers, the request has become the reply. If it admits it, it is served as any other. */
enum device_verdict { DEVICE_SILENT, DEVICE_ANSWERED, DEVICE_ADMITS };

void registers_start(struct model *m, int register_log_fd);
/* Whether the answer depends on the device, whose NodeInfo registers_serve() then needs. */
bool registers_need_device(const uint8_t *mad);
enum device_verdict registers_serve(const struct model *m, struct device_request *request,
				    const uint8_t *node_info);
/* Logs a register query that reached no device. */
void registers_note_lost(const struct device_request *request);
void registers_amend_node_info(uint8_t *node_info);

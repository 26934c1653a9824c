/* What the parts of the hardware model share: see hardware.c. */
#pragma once

#include "wire/ib_mad.h"

enum { MAX_PATCHES = 128, ANY = -1 };

/* As a request's status: it holds its answer already, and the simulator only adds the faults. */
enum { ANSWERED_BY_MODEL = 0x7e00 };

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
	/* Our own adapter. */
	uint64_t no_adapter, second_adapter, denied, down, ethernet;
	const char *log, *record;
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

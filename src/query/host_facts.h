/* What a host says of itself, as rows of words. The page shows them, and `diff` compares them. */
#pragma once

#include "model/fields.h"
#include "model/site.h"

/* What it means if a fact differs between two readings. */
enum fs_fact_class {
	FS_FACT_SHOWN, /* nothing: it is not compared */
	FS_FACT_ADAPTER,
	FS_FACT_GUID,
	FS_FACT_PCIE,
	FS_FACT_STATE,
	FS_FACT_RATE,
	FS_FACT_FIRMWARE,
	FS_FACT_DRIVER,
	FS_FACT_KERNEL,
	FS_FACT_MTU,
	FS_FACT_SETTING,
};

/* Its texts are never NULL, and may be foreign bytes. */
struct fs_fact {
	const char *part; /* such as "mlx5_3", "eth0" or "nccl.conf"; "" for the host as a whole */
	const char *key, *value;
	uint8_t class;	   /* enum fs_fact_class */
	bool is_in_subnet; /* a subnet has the same fact */
	uint32_t list;	   /* the enum fs_host_fact of a host that would have it if it were so */
};

/* A zeroed struct is empty. Memory that runs out is noted in the arena. */
struct fs_fact_list {
	struct fs_fact *items; /* those of one part are adjacent */
	uint32_t count;
	struct fs_arena arena;
};

/* These append. The site is joined, and must outlive the list. */
void fs_list_host_facts(struct fs_fact_list *list, const struct fs_site *site,
			const struct fs_site_host *host);
void fs_list_ethernet_facts(struct fs_fact_list *list, const char *part,
			    const struct fs_port *port);
void fs_fact_list_free(struct fs_fact_list *list);

/* "mlx5_3", or "mlx4_0 port 2". */
const char *fs_host_port_part(struct fs_arena *arena, const struct fs_site_host *host,
			      const struct fs_host_port *local);

/* One of an Ethernet port's settings, in words. It is empty if it was not read, or is no setting.
 */
struct fs_field_text fs_ethernet_setting(const struct fs_field *field, const struct fs_ethernet *e);
/* The FEC mode of this end alone, in words; NULL if it is unknown. */
const char *fs_ethernet_fec(const struct fs_port *port);

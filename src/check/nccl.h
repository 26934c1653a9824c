/* What a host's nccl.conf says. */
#pragma once

#include "model/find.h"
#include "model/host.h"

/* NCCL_IB_HCA is [^][=]NAME[:PORT],... "^" excludes, and without "=" a name is a prefix. */
struct fs_nccl_list {
	bool excludes, is_exact;
	const char *rest;

	/* The entry at hand. */
	struct fs_span name;
	unsigned port; /* 0 for any */
};

/* It starts before its first entry. */
struct fs_nccl_list fs_nccl_list_of(const char *value);
/* Returns false after the last entry. */
bool fs_nccl_next_entry(struct fs_nccl_list *list);
bool fs_nccl_entry_names(const struct fs_nccl_list *list, const char *adapter);
bool fs_nccl_entry_matches(const struct fs_nccl_list *list, const struct fs_site_host *host,
			   const struct fs_host_port *local);

/* Whether NCCL_IB_HCA, if it is there, lets NCCL use the port. */
bool fs_nccl_may_use(const struct fs_site_host *host, const struct fs_host_port *local);
/* -1 if the file has no such number, or leaves the choice to NCCL. */
int fs_nccl_number(const struct fs_site_host *host, const char *name);
/* Whether a port that NCCL may use has a routable GID at NCCL_IB_GID_INDEX. */
bool fs_nccl_gid_index_fits(const struct fs_site_host *host);

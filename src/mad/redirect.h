/* Where agents have asked to be reached instead (IBA vol. 1, 13.5.2), by LID and class. */
#pragma once

#include "mad/engine.h"
#include "mad/transport.h"
#include "util/map.h"

struct fs_redirect {
	struct fs_mad_address to; /* a LID of 0 marks one that was forgotten */
	uint32_t asked_lid;
};

/* A zeroed struct holds none. */
struct fs_redirects {
	struct fs_map by_agent;
	struct fs_redirect *items;
	uint32_t count;
	fs_mad_resolver *resolve;
	void *context;
};

/* Where to send the request. */
struct fs_mad_address fs_redirect_address(const struct fs_redirects *redirects,
					  const struct fs_mad_request *request);
/* Takes a reply with the redirect status. Returns 0, -EHOSTUNREACH or -ENOMEM. */
int fs_redirect_learn(struct fs_redirects *redirects, const struct fs_mad_request *request,
		      const uint8_t *reply);
void fs_redirect_forget(struct fs_redirects *redirects, const struct fs_mad_request *request);
/* Forgets redirects to other LIDs: a later run cannot know who holds those by then. */
void fs_redirects_expire(struct fs_redirects *redirects);
void fs_redirects_free(struct fs_redirects *redirects);

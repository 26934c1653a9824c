/* What the mirror's files share: see live/mirror.h. */
#pragma once

#include "live/ib/ib.h"
#include "live/mirror.h"

/* The patrol repeats each of these in a round of its own. */
enum fs_round {
	FS_ROUND_NONE,	   /* the answer's place is free */
	FS_ROUND_MANAGERS, /* SMInfo, and our own port, which names the master */
	FS_ROUND_AWAITED,  /* what was silent, has lost its link, or is not yet Active */
	FS_ROUND_HOSTS,	   /* PortInfo of end ports: rate, LID, and whether a manager runs */
	FS_ROUND_TABLES,
	FS_ROUND_TRUNKS, /* PortInfo at one end of the switches' other links and empty ports */
	FS_ROUND_SETTINGS,
	FS_ROUND_CABLES,
	FS_ROUND_TOPOLOGY, /* who is behind each port, names, and the remaining PortInfo */
	FS_ROUND_COUNT,
};

/* Answers that change together on all devices. The first are the blocks of the unicast table. */
enum fs_alike {
	FS_ALIKE_SWITCH_INFO = (FS_MAX_UNICAST_LID + 1) / FS_LFT_BLOCK,
	FS_ALIKE_MULTICAST,
	FS_ALIKE_ADDRESSES,
	FS_ALIKE_P_KEYS,
	FS_ALIKE_NONE,
};

/* What the mirror knows an end port by: its GUID, which the planes of a port must not share. */
static inline uint64_t fs_end_key(uint64_t port_guid, unsigned num)
{
	return num > 1 ? fs_mix(port_guid) + num : port_guid;
}

static inline uint64_t fs_route_end_key(const struct fs_ib_directed_route *route)
{
	return fs_end_key(route->port_guid, route->end_num);
}

/* A port of a switch, or an adapter's port as a whole. All times are of fs_clock_ns(). */
struct fs_spot {
	uint64_t end_key;
	uint64_t doubted_ns;	    /* earlier answers must be asked for again in a sweep */
	uint64_t revisit_ns;	    /* the same, but the patrol will do */
	uint64_t tables_doubted_ns; /* the same for a switch's tables, at its port 0 */
	uint64_t stirred_ns;	    /* when its link last changed, if that was lately; else 0 */
	fs_id peer, route;
	uint32_t lid, sweep; /* the latest that saw it */
	uint8_t port, port_count, state;
	bool on_switch, was_linked, leads_to_switch;
};

enum { FS_ANSWER_QUERY = 16 };

/* The answer to one query. */
struct fs_answer {
	uint64_t key;
	uint64_t asked_ns;	  /* 0 if it was never asked for */
	uint64_t sent_ns;	  /* of the patrol's query that is in flight */
	uint32_t modifier, sweep; /* the latest that used it */
	fs_id spot;
	int16_t error;
	uint16_t attribute, status;
	uint8_t exit; /* for NodeInfo of whatever is behind this port; else 0 */
	uint8_t round, misses;
	bool in_flight;
	bool is_overdue; /* the patrol is to ask at once */
	bool is_stale;	 /* the next sweep is to */
	uint8_t query[FS_ANSWER_QUERY], data[FS_SMP_DATA];
};

struct fs_known_firmware {
	const char *firmware, *psid;
	bool has_registers;
};

struct fs_mirror {
	struct fs_live *live;
	struct fs_ib *ib;
	const atomic_bool *interrupt;
	struct fs_mirror_pace pace;
	_Atomic uint64_t sent;
	bool failed; /* memory ran out */

	struct fs_answer *answers;
	fs_id *free_answers;
	struct fs_spot *spots;
	uint32_t answer_count, free_count, spot_count, port_count;
	struct fs_map answer_by_key, spot_by_key;
	uint64_t alike_doubted_ns[FS_ALIKE_NONE + 1], all_doubted_ns, all_links_doubted_ns;

	/* Of the sweep that runs. */
	uint32_t sweep, learned_sweep;
	bool is_accepted; /* the latest sweep met no change on its way */
	bool had_conflict, had_tables;
	struct fs_ib_relay *first_known, *last_known;
	struct fs_arena relays;

	/* Tables have changed, and some that may have changed with them are not yet read again. */
	uint64_t unsettled_since_ns;
	unsigned unsettled_passes;
	bool told_restless;

	struct fs_patrol {
		struct fs_patrol_round {
			uint32_t size, cursor;
			double credit;
		} rounds[FS_ROUND_COUNT], hurried;
		uint64_t credited_ns, next_revisit_ns, cables_due_ns, earliest_sweep_ns;
		uint32_t in_flight, unread_cables;
		bool has_overdue, needs_another_pass, pass_found_tables;
		bool wants_sweep, cables_changed, cables_were_unread;
	} patrol;

	struct fs_firmware_memo {
		struct fs_known_firmware *known;
		uint32_t count;
		struct fs_map by_guid;
		struct fs_arena arena;
		const char *gap;
	} firmware;
	struct fs_path_memo {
		struct fs_fabric
			tables; /* holds them, and the gaps and content that go with them */
		const struct fs_table **sls;
		uint32_t count;
		struct fs_map by_guid;
		bool is_valid;
	} paths;
	uint64_t memos_due_ns;
	bool has_doubts;   /* since the last sweep, so somebody waits for the next */
	bool was_rerouted; /* since the memos were made */
	bool lacks_path_sls;
};

#define FS_MIRROR_MS UINT64_C(1000000)

static inline bool fs_answer_is_table(const struct fs_answer *a)
{
	return a->attribute == FS_SMP_LFT || a->attribute == FS_SMP_MFT ||
	       a->attribute == FS_SMP_SWITCH_INFO;
}

/* A process or a slow bus answers these, so only the patrol waits for them. */
static inline bool fs_answer_is_slow(const struct fs_answer *a)
{
	return a->attribute == FS_SMP_SM_INFO || a->attribute == FS_SMP_MLNX_CABLE_INFO;
}

/* An answer with an error status is an answer too. */
static inline bool fs_answer_is_silence(const struct fs_answer *a)
{
	return a->error && a->error != -EREMOTEIO;
}

/* Answers and sweeps: mirror.c. */

/* For fs_ib_get(). */
void fs_mirror_get(struct fs_mirror *m, struct fs_ib_directed_route route,
		   const struct fs_mad_request *request);
/* At the start of each try of a sweep. */
void fs_mirror_begin(struct fs_mirror *m);
void fs_answer_take(struct fs_answer *a, const struct fs_mad_reply *reply);
/* Whether the tables have been changing for too long to be a reroute. */
bool fs_mirror_is_restless(const struct fs_mirror *m);
unsigned fs_answer_alike(const struct fs_mirror *m, const struct fs_answer *a);

/* Places and doubts: mirror_spots.c. */

/* Adds it if it is new; FS_NONE without memory. */
fs_id fs_mirror_spot(struct fs_mirror *m, uint64_t end_key, unsigned port);
void fs_mirror_doubt_link(struct fs_mirror *m, fs_id id);
void fs_mirror_doubt_node(struct fs_mirror *m, fs_id id);
void fs_mirror_unsettle(struct fs_mirror *m);
/* Notes the links of a new sweep, and doubts the tables that may follow a change. */
void fs_mirror_learn(struct fs_mirror *m, const struct fs_fabric *f, bool keeps_tables);
/* Has the patrol look again, ever less often, at the links that changed lately. */
void fs_mirror_revisit(struct fs_mirror *m, uint64_t now);

/* Firmware and SLs: mirror_memos.c. */

int fs_mirror_add_memos(struct fs_mirror *m, struct fs_fabric *f, bool with_firmware,
			bool with_paths, struct fs_error *err);
/* Whether a calm sweep would renew one. */
bool fs_mirror_wants_memos(const struct fs_mirror *m, uint64_t now);
void fs_mirror_forget_memos(struct fs_mirror *m);

/* patrol.c. Gives each answer of the latest sweep its round, and frees the others. */
void fs_mirror_plan_rounds(struct fs_mirror *m);

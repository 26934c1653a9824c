/*
 * The work order: a row for each thing to do with one's hands, made from a verdict. `export
 * repairs` and the page show the same rows. See docs/repairs.md.
 */
#pragma once

#include "check/judge.h"

enum fs_task {
	/* These change the cabling. Done in order, none of them needs a port that is occupied. */
	FS_TASK_UNPLUG,	 /* take the plug out of `at`; a later row says where it goes */
	FS_TASK_MOVE,	 /* take the plug out of `from`, and put it into `at` */
	FS_TASK_PLUG,	 /* put the loose plug of the cable from `far` into `at` */
	FS_TASK_REMOVE,	 /* take away the cable between `at` and `far` */
	FS_TASK_CONNECT, /* make the link between `at` and `far`, which both have none */

	FS_TASK_RESEAT,
	FS_TASK_CLEAN,
	FS_TASK_REPLACE,
	FS_TASK_INSPECT,
};

/* A place at a rack. Its texts are never NULL, are empty if unknown, and come from strangers. */
struct fs_work_end {
	const char *device;	  /* empty if the row has no such end */
	const char *name_in_plan; /* if the plan has another name for the device */
	const char *rack, *height;
	const char *cage;   /* the port as the front panel or the plan spells it */
	const char *label;  /* on the cable, at this end */
	const char *serial; /* of the cable; may be NULL */
	uint64_t guid;	    /* of the node; 0 if unknown */
	unsigned port;	    /* 0 for a device as a whole, or if unknown */
	bool is_in_subnet;  /* a subnet has the device */
	bool is_port_named; /* so that `cage` alone is for people */
	fs_id port_id;	    /* in the finding's subnet, or FS_NONE */
};

struct fs_work_row {
	uint32_t job; /* from 1. The rows of one job are adjacent, and must be done in their order.
		       */
	enum fs_task task;
	struct fs_work_end at;	 /* where the work is */
	struct fs_work_end far;	 /* the other end of the cable */
	struct fs_work_end from; /* of FS_TASK_MOVE alone */
	/* These are never NULL. */
	const char *instruction; /* whole sentences */
	const char *now, *planned;
	const char *bring; /* such as "cable (200G HDR, length 3 m)" */
	const char *notes; /* the other cells of the cable's row in the plan */
	bool is_guess;
	bool cuts_off; /* a manager or other hosts, as its instruction says; its job comes last */
	const struct fs_finding *finding; /* has the key and the severity */
};

/* It points to the verdict's findings, and holds its own texts. */
struct fs_work_order {
	struct fs_work_row *rows; /* by rack and height; where those are unknown, worst first */
	uint32_t count, job_count;
	uint32_t left_out; /* warnings and critical findings that are no work at a rack */
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. Release the order either way. */
int fs_work_order_make(struct fs_work_order *order, const struct fs_verdict *verdict);
void fs_work_order_free(struct fs_work_order *order);

/* "unplug", "move" and so on. */
const char *fs_task_name(enum fs_task task);

#define FS_WORK_ORDER_OPENING "step,job,task,"

void fs_work_order_csv(struct fs_out *out, const struct fs_work_order *order);
/* An array with an object for each row. */
void fs_work_order_json(struct fs_json *json, const char *key, const struct fs_work_order *order);

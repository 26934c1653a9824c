/*
 * The reports of `fabscope report`. src/report/report_NAME.c defines the array fs_reports_NAME,
 * which ends with a zeroed row; the build finds it, and registry.c knows the order of output.
 */
#pragma once

#include "emit/record.h"
#include "model/fabric.h"
#include "report/point.h"
#include "report/thresholds.h"

/* What a topology file (-T) adds to a port. Each is NULL if not given. */
struct fs_port_labels {
	const char *port_details;
	const char *link_details, *cable_label, *cable_length, *cable_details; /* at both ends */
	const char *sm_details;
};

enum { FS_REPORT_EXIT_USAGE = 2 };

struct fs_report {
	const struct fs_fabric *f;
	struct fs_emit *e;
	struct fs_error *err;
	int detail; /* -d */
	unsigned verbose;

	unsigned flags;		 /* enum fs_report_flag, of all the reports of this run */
	unsigned running;	 /* and those of the one being written */
	bool quiet_focus, limit; /* -Q, -L */
	bool live;		 /* no -X */
	bool over_interval;	 /* -i: the counters are the difference of two readings */
	const char *options;	 /* the command line after the command's name */
	int64_t time;		 /* of the fabric, or else now */

	struct fs_point focus; /* empty without -F, and then it matches everything */
	const char *focus_text, *source_text, *destination_text; /* -F, -S, -D, or NULL */
	struct fs_thresholds thresholds;

	/* NULL without -T. Read them through the functions below. */
	struct fs_expectations *topology;
	const char **node_details;	    /* by node */
	struct fs_port_labels *port_labels; /* by port */
	bool cable_labels;		    /* some link of the file has any */

	/* Never NULL. `progress` takes NULL to clear the line; `warn` writes a line on stderr. */
	void (*progress)(const char *text);
	FS_PRINTF(1, 2) int (*warn)(const char *format, ...);
	uint64_t chosen;	    /* the reports of this run: see fs_report_find() */
	struct fs_live *connection; /* NULL with -X */
	bool *unread; /* by port: its counters were asked for in vain. NULL if none was asked. */
	/* If set, runs after the reports, inside the format's outermost element. */
	int (*epilogue)(struct fs_report *r);
	void *epilogue_context;
	int exit_status; /* a report may set 1, and go on */
};

enum fs_report_flag {
	FS_REPORT_NO_FOCUS = 1, /* cancels -F for the whole run, so refuses a clear with -F */
	FS_REPORT_ALONE = 2,	/* cannot be run with others */
	FS_REPORT_NO_XML = 4,	/* -x is refused */
	FS_REPORT_IMPLIES_XML = 8,
	FS_REPORT_OWN_ROOT = 16, /* writes its XML root itself, and -N, -P and -H are ignored */
	FS_REPORT_THRESHOLDS = 32,
	/* A point also selects these entries of the topology. */
	FS_REPORT_EXPECTED_NODES = 64,
	FS_REPORT_EXPECTED_MANAGERS = 128,
	FS_REPORT_EXPECTED_LINKS = 256,
};

struct fs_report_kind {
	const char *name; /* as -o takes it */
	/* Returns 0, or -errno with r->err set, which ends the run with status 1. */
	int (*run)(struct fs_report *r, const struct fs_report_kind *kind);
	unsigned variant; /* for `run`, when it serves several */
	unsigned flags;
	uint32_t needs; /* enum fs_content that a live run reads for it */
};

enum { FS_REPORT_BITS = 64 };

/* The reports that a name stands for ("all" is several), a bit for each. 0 if there is none. */
uint64_t fs_report_find(const char *name);
const char *fs_report_name(size_t index); /* NULL past the last */
const char *fs_report_nearest(const char *name);
/* The report of one bit, in the order of output. NULL past the last, and for "none". */
const struct fs_report_kind *fs_report_kind(unsigned bit);

/* Runs the chosen reports inside the format's outermost element. "route" needs its -D. */
int fs_report_run(struct fs_report *r);

static inline bool fs_report_has_chosen(const struct fs_report *r, const char *name)
{
	return r->chosen & fs_report_find(name);
}

static inline const char *fs_report_node_details(const struct fs_report *r, fs_id node)
{
	return r->node_details ? r->node_details[node] : NULL;
}

static inline const struct fs_port_labels *fs_report_labels(const struct fs_report *r, fs_id port)
{
	static const struct fs_port_labels none;

	return r->port_labels ? &r->port_labels[port] : &none;
}

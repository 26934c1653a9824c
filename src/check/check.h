/* Judges a fabric. src/analysis/check_NAME.c defines fs_check_NAME; the build lists them. */
#pragma once

#include "check/settings.h"
#include "route/routes.h"
#include "shape/tiers.h"

/* A zeroed struct with `f` and `settings` set is ready for fs_check_run(). */
struct fs_check {
	const struct fs_fabric *f;
	const struct fs_settings *settings;
	/* Run only the rules that judge the ports' `growth`, as a monitor does after each sweep. */
	bool growth_only;

	struct fs_findings findings;
	struct fs_tiers tiers; /* empty with `growth_only` */
	bool unmanaged;	       /* no subnet manager has set up states, LIDs and tables */
	bool partial;	       /* the topology was cut short */
	bool *silent;	       /* see fs_silent_ports() */
	bool has_routes;       /* `graph` and `routes` are filled */
	struct fs_route_graph graph;
	struct fs_routes routes;
	bool credit_loop;
	bool needs_lanes;	   /* SL maps or path SLs, which are lacking, might clear a cycle */
	struct fs_arena arena;	   /* the rules' working memory; running out fails the run */
	struct fs_map name_counts; /* of nodes, by the hash of their name; made on demand */
	uint32_t host_count;
};

struct fs_check_rule {
	void (*run)(struct fs_check *c);
	bool judges_growth; /* it runs with `growth_only` too */
};

#define FS_ROW(name) extern const struct fs_check_rule fs_check_##name;
#include "checks.inc"
#undef FS_ROW

/*
 * "route-broken". The findings about forwarding tables have this very pointer as their kind,
 * and those about lane maps do not.
 */
extern const char fs_check_table_fault[];

/* Whether any port has error counters or cable readings, which can be judged without a topology. */
bool fs_check_has_readings(const struct fs_fabric *f);

/* Whether a counter only follows from trouble elsewhere, or from a host going away. */
bool fs_check_is_side_effect(const struct fs_fabric *f, enum fs_counter id);

/* Runs every rule, silences and ranks. Release `c` with fs_check_free() whatever it returns. */
int fs_check_run(struct fs_check *c, struct fs_error *err);
/* Silences and ranks again, after the caller has added findings of its own. */
int fs_check_conclude(struct fs_check *c, struct fs_error *err);
void fs_check_free(struct fs_check *c);

/* For the rules. Names are foreign bytes, and last as long as `c`. */

/* printf into `arena`; "" if memory ran out. */
FS_PRINTF(2, 3) const char *fs_check_text(struct fs_check *c, const char *format, ...);

/* The node's name, with its GUID if the name alone does not tell which it is. */
const char *fs_check_node_name(struct fs_check *c, fs_id id);
/* "leaf07 port 27 (1/14/1)", or "gpu12 mlx5_3" for an adapter's only port or a switch's port 0. */
const char *fs_check_port_name(struct fs_check *c, const struct fs_port *port);
/* Both ends, a host's first: "gpu12 mlx5_3 to leaf07 port 27". */
const char *fs_check_link_name(struct fs_check *c, const struct fs_port *port);
/* "the cable", or "cable SN1234". */
const char *fs_check_cable_name(struct fs_check *c, const struct fs_port *port);

/* These add places to a finding. The port need not be present. */
void fs_check_at_port(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port);
void fs_check_at_far_end(struct fs_check *c, struct fs_finding *finding,
			 const struct fs_port *port);
void fs_check_at_link(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port);
void fs_check_at_node(struct fs_check *c, struct fs_finding *finding, fs_id id);

/*
 * A finding's harm: `badness`, from 0 to 10, weighed by how many pairs of hosts cross the port's
 * link (estimated where there are no tables). `port` is NULL for what concerns the whole fabric.
 */
double fs_check_harm(const struct fs_check *c, double badness, const struct fs_port *port);

/* From this many on, like faults are one finding, which names this many of them. */
enum { FS_CHECK_CLASS = 8 };

/* Faults of one sort at several ports: few are a finding each, and many are one together. */
struct fs_check_class {
	const char *kind;
	enum fs_severity severity;
	double badness;
	const char *many; /* follows their count: "links are not Active" */
	const char *action;
	bool always_together;
	struct fs_check_case {
		const struct fs_port *port; /* both ends are listed if it is cabled */
		const char *text;
	} * cases;
	uint32_t count;
};
/* `format` is the whole summary, should the case stand alone. */
FS_PRINTF(4, 5)
void fs_check_class_add(struct fs_check *c, struct fs_check_class *class,
			const struct fs_port *port, const char *format, ...);
/* Makes the findings, if there are cases, and empties the class. */
void fs_check_class_end(struct fs_check *c, struct fs_check_class *class);

/* The records that many reports share. */
#pragma once

#include "report/report.h"
#include "report/words.h"

/* Values for any record. */
#define FS_NODE_TYPE(node) FS_ENUM("NodeType", fs_node_type_word((node)->type), (node)->type)
#define FS_NODE_DESC(node) FS_NAME("NodeDesc", (node)->name)
#define FS_LID(name, ...) FS_HEX(name, 4, __VA_ARGS__)
#define FS_WIDTHS(name, f, mask, ...) FS_ENUM(name, fs_width_words(f, mask).text, mask, __VA_ARGS__)
#define FS_SPEEDS(name, f, mask, ...) FS_ENUM(name, fs_speed_words(f, mask).text, mask, __VA_ARGS__)
/* A colon for the template's {Colon}, if a list follows the line. */
#define FS_COLON(listed) FS_LAYOUT("Colon", (listed) ? ":" : "")

/* On InfiniBand only the word: a topology's reader would take the code for Omni-Path's. */
static inline struct fs_value fs_rate_value(const struct fs_fabric *f, const struct fs_rate *rate,
					    bool absent)
{
	return f->technology == FS_OMNI_PATH
		       ? FS_ENUM("Rate", rate->word, rate->code, .absent = absent)
		       : FS_STRING("Rate", rate->word, .absent = absent || !rate->mbps);
}

/* The line of dashes that ends a report's text. */
void fs_report_rule(struct fs_report *r);
/* Closes the report's outermost group and rules it off. Returns 0. */
int fs_report_end(struct fs_report *r);
/* Says "Report skipped: <why>", and returns 0. `why` is our own words. */
int fs_report_say_skipped(struct fs_report *r, const char *why);
/* The same, and then as fs_report_end(). */
int fs_report_skip(struct fs_report *r, const char *why);
/* A line of our own words; in XML a comment, level with the open group. */
void fs_report_remark(struct fs_report *r, const char *words);

/* "Focused on:" and the point, unless there is no -F, or there is -Q. */
void fs_report_focus(struct fs_report *r);
/* The members of a point as that header lists them, at the current indentation. */
void fs_report_point(struct fs_report *r, const struct fs_point *point);

/*
 * Opens `group`, such as "Node[]", with the id, GUID, type, name and details of a node. The text
 * is "<GUID> <type> <name>", and then the details.
 */
void fs_report_open_node(struct fs_report *r, const char *group, fs_id id);

/*
 * Opens `group`, such as "Port[2]", for a link's end. The text is "<lead> <node GUID> <port>
 * <type> <name>". The rest is as `-o links` has it at detail + 1: the node's details always, the
 * port's from 1 on, its cable from 2 and its counters from 4.
 */
void fs_report_open_port(struct fs_report *r, const char *group, fs_id id, const char *lead,
			 int detail);

/* In all of these, `detail` counts as the -d of `-o links`. */

/* "Rate NodeGUID Port Type Name", and the heading of the cable labels if there can be any. */
void fs_report_link_heading(struct fs_report *r, int detail);
void fs_report_label_heading(struct fs_report *r, int detail);

/* Adds values to one end of a link. */
typedef void fs_link_end_hook(struct fs_report *r, fs_id port, const void *context);

/* Opens "Link[]" with both ends and the labels. `hook` may be NULL, and runs from detail 2 on. */
void fs_report_open_link(struct fs_report *r, fs_id from, int detail, fs_link_end_hook *hook,
			 const void *context);

/* A link's labels come before its ends in XML, and after them in text. */
void fs_report_labels_markup(struct fs_report *r, const struct fs_port_labels *labels);
void fs_report_labels_text(struct fs_report *r, const struct fs_port_labels *labels);

void fs_report_counters(struct fs_report *r, const struct fs_port *port, int detail);
void fs_report_cable(struct fs_report *r, const struct fs_port *port, int detail);

enum fs_link_class { FS_EXTERNAL_LINKS = 1, FS_ADAPTER_LINKS = 2, FS_SWITCH_LINKS = 4 };
/* Whether the link at `port` is in all of `classes`. */
bool fs_link_in_classes(const struct fs_fabric *f, const struct fs_port *port, unsigned classes);

/* The port's PortInfo, or zeros. */
const struct fs_port_detail *fs_detail_or_zeros(const struct fs_port *port);

/* Whether packets pass it: as fs_port_usable(), but Omni-Path always gives the state. */
static inline bool fs_port_connected(const struct fs_fabric *f, const struct fs_port *port)
{
	if (f->technology == FS_OMNI_PATH)
		return port->state == FS_ARMED || port->state == FS_ACTIVE;
	return port->state ? port->state >= FS_ARMED : !port->num || port->peer != FS_NONE;
}

/* The smaller of the two ends' greatest MTUs, or 0 if one is unknown. */
static inline unsigned fs_link_mtu(const struct fs_fabric *f, const struct fs_port *port)
{
	return FS_MIN(port->mtu_supported, f->ports[port->peer].mtu_supported);
}

#define FS_NO_MANAGER_LIST "the input does not list the subnet managers"

/* As in opareport, an Omni-Path snapshot that lists none has none. */
static inline bool fs_managers_known(const struct fs_fabric *f)
{
	return f->manager_count || f->content & FS_HAS_MANAGERS || f->technology == FS_OMNI_PATH;
}

/* The fabric's managers by port GUID; NULL if memory ran out, which fails the output. */
const struct fs_manager *fs_report_sorted_managers(struct fs_report *r);

uint32_t fs_count_nodes(const struct fs_fabric *f, unsigned type);

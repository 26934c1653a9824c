/* What the reports on tables and routes share. */
#pragma once

#include "report/records.h"
#include "report/walk/survey.h"

/* Why a report that needs this content (enum fs_content) is skipped, or NULL if it is there. */
const char *fs_report_lacks(const struct fs_report *r, uint32_t content);

/* The same for a route report. On Omni-Path the "vl" ones do without QoS tables, as opareport's do.
 */
static inline const char *fs_report_lacks_routes(const struct fs_report *r,
						 const struct fs_report_kind *kind)
{
	return fs_report_lacks(r, r->f->technology == FS_OMNI_PATH ? FS_HAS_ROUTES : kind->needs);
}

/* Warns of the switches in focus whose tables the input lacks, which would pass for empty. */
void fs_report_warn_of_tables(struct fs_report *r, const struct fs_report_kind *kind);

/* Says how many routes lead where the input has no tables, if any do. */
void fs_report_unknown_routes(struct fs_report *r, uint64_t count);

/* Writes opareport's strays, which no record expresses, into XML. Other formats get nothing. */
FS_PRINTF(2, 3) void fs_report_xml_quirk(struct fs_report *r, const char *format, ...);

/* A port's values in XML's order, for FS_ITEM() and FS_OPEN(); `node` is the port's. */
#define FS_PORT_PLACE(node, port)                                           \
	FS_GUID("NodeGUID", (node)->guid),                                  \
		FS_GUID("PortGUID", (port)->guid, .absent = !(port)->guid), \
		FS_UINT("PortNum", (port)->num), FS_NODE_TYPE(node)

/* A path's two ends inside the open group. `text` is the template of the source, then of the other.
 */
void fs_report_path_ends(struct fs_report *r, const char *const text[2], fs_id source,
			 fs_id destination, uint32_t lid, unsigned sl);

/* The far end of a link, in all formats but XML. */
void fs_report_neighbour(struct fs_report *r, const char *text, const struct fs_port *far);

/* A GID as "0x<prefix>:<GUID>", with a second "0x" if `twice`. */
struct fs_gid_text {
	char text[40];
};
struct fs_gid_text fs_gid_text(uint64_t high, uint64_t low, bool twice);

static inline uint32_t fs_first_mlid(const struct fs_fabric *f)
{
	return f->technology == FS_OMNI_PATH ? FS_MLID_OPA : FS_MLID_IB;
}

/* The number of a group's members, which start at the member `first`. */
static inline uint32_t fs_multicast_members(const struct fs_fabric *f, uint32_t group,
					    uint32_t first)
{
	uint32_t end = first;

	while (end < f->multicast_member_count && f->multicast_members[end].group == group)
		end++;
	return end - first;
}

/* The `route` report between two points, in the group `group`, at the given indentation. */
void fs_report_routes(struct fs_report *r, const char *group, const struct fs_point *from,
		      const struct fs_point *to, int indent);

/* The nodes by system: comps and brcomps. */
#include <stdlib.h>

#include "report/parts.h"
#include "util/array.h"

struct member {
	uint64_t system;
	fs_id node;
};

static int compare_members(const void *a, const void *b)
{
	const struct member *x = a, *y = b;

	return x->system != y->system ? FS_COMPARE(x->system, y->system)
				      : FS_COMPARE(x->node, y->node);
}

static void brief_heading(struct fs_report *r)
{
	fs_emit_text(r->e, "SystemImage GUID\n");
	if (r->detail >= 2)
		fs_emit_text(r->e, "    NodeGUID         Type Name\n");
	if (r->detail >= 3)
		fs_emit_text(r->e, "        Port LID   PortGUID           Width Speed\n");
}

static void one_system(struct fs_report *r, const struct member *members, uint32_t count,
		       bool brief)
{
	uint64_t guid = r->f->nodes[members->node].system_guid;

	FS_OPEN(r->e, brief ? "BriefSystem[systems]" : "System[]",
		brief ? "{SystemImageGUID}\n"
		      : "    SystemImageGUID: {SystemImageGUID}\n    {ConnectedNodes} Connected "
			"Nodes{Colon}\n",
		FS_ID(members->system), FS_GUID("SystemImageGUID", guid),
		FS_UINT("ConnectedNodes", count, .absent = brief), FS_COLON(r->detail >= 2));
	r->e->indent += brief ? 4 : 8;
	for (uint32_t i = 0; r->detail >= 2 && i < count; i++)
		if (fs_point_has_node(&r->focus, members[i].node))
			(brief ? fs_report_brief_node : fs_report_node)(r, members[i].node,
									r->detail - 1);
	fs_emit_close(r->e);
}

static void systems(struct fs_report *r, const struct member *members, bool brief)
{
	uint32_t count = r->f->node_count, total = 0, matching = 0;

	for (uint32_t i = 0; i < count; i++)
		total += !i || members[i].system != members[i - 1].system;
	FS_OPEN(r->e, "Systems=",
		brief ? "{ConnectedSystemCount} Connected Systems in Fabric{Colon}\n"
		      : "{ConnectedSystems} Connected Systems{Colon}\n",
		FS_UINT(brief ? "ConnectedSystemCount" : "ConnectedSystems", total,
			.key = "connected_system_count"),
		FS_COLON(r->detail));
	for (uint32_t start = 0, end = 0; start < count; start = end) {
		bool in_focus = false;

		for (; end < count && members[end].system == members[start].system; end++)
			in_focus |= fs_point_has_node(&r->focus, members[end].node);
		if (in_focus && !matching++ && brief && r->detail)
			brief_heading(r);
		if (in_focus && r->detail)
			one_system(r, members + start, end - start, brief);
	}
	if (r->focus.given)
		FS_EMIT(r->e, "{MatchingSystems} Matching Systems Found\n",
			FS_UINT("MatchingSystems", matching));
	fs_emit_close(r->e);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	struct member *members = calloc(f->node_count + 1, sizeof(*members));
	bool brief = kind->variant;

	if (!members)
		return fs_fail_memory(r->err);
	for (fs_id id = 0; id < f->node_count; id++)
		members[id] = (struct member){ fs_system_key(&f->nodes[id]), id };
	FS_SORT(members, f->node_count, compare_members);
	fs_emit_group(r->e, brief ? "Components" : "ComponentSummary",
		      brief ? "Component Brief Summary\n" : "Component Summary\n");
	fs_report_focus(r);
	systems(r, members, brief);
	free(members);
	if (r->detail || brief)
		fs_emit_text(r->e, "\n");
	fs_report_managers(r, r->detail, brief);
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_comps[] = { { "comps", run },
						   { "brcomps", run, true },
						   { 0 } };

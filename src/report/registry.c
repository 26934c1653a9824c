/* Finds reports by name, and runs them in the order that opareport prints them in. */
#include "emit/escape.h"
#include "report/report.h"
#include "report/words.h"
#include "util/scan.h"

#define FS_ROW(name) extern const struct fs_report_kind fs_reports_##name[];
#include "reports.inc"
#undef FS_ROW

static const struct fs_report_kind *const files[] = {
#define FS_ROW(name) fs_reports_##name,
#include "reports.inc"
#undef FS_ROW
};

/* clang-format off */
static const char *const names[] = {
	"comps", "brcomps", "nodes", "brnodes", "ious",
	"links", "extlinks", "filinks", "islinks", "extislinks",
	"slowlinks", "slowconfiglinks", "slowconnlinks", "misconfiglinks", "misconnlinks",
	"errors", "otherports",
	"verifyfis", "verifysws", "verifysms",
	"verifylinks", "verifyextlinks", "verifyfilinks", "verifyislinks", "verifyextislinks",
	"route", "sizes", "snapshot", "lids", "linear", "mcast", "mcgroups",
	"portusage", "pathusage", "treepathusage",
	"validateroutes", "validatevlroutes", "validatecreditloops", "validatevlcreditloops",
	"validatemcroutes", "vfinfo", "portgroups", "validatepgs", "lidusage", "bfrctrl",
	"vfmember", "dgmember", "quarantinednodes", "topology", "linkinfo", "cablehealth", "none",
	/* The rest stand for several. */
	"all", "verifynodes", "verifyall",
};
/* clang-format on */
_Static_assert(FS_COUNT(names) <= FS_REPORT_BITS, "a report is a bit of a uint64_t");

static const struct {
	const char *name, *members[8];
} bundles[] = {
	{ "all", { "comps", "nodes", "ious", "links", "extlinks", "slowconnlinks", "errors" } },
	{ "verifynodes", { "verifyfis", "verifysws" } },
	{ "verifyall", { "verifyfis", "verifysws", "verifysms", "verifylinks" } },
};

static uint64_t bit_of(const char *name)
{
	for (size_t i = 0; i < FS_COUNT(names); i++)
		if (!strcmp(name, names[i]))
			return FS_BIT(i);
	return 0;
}

uint64_t fs_report_find(const char *name)
{
	uint64_t members = 0;

	for (size_t i = 0; i < FS_COUNT(bundles); i++)
		for (size_t j = 0; !strcmp(name, bundles[i].name) && bundles[i].members[j]; j++)
			members |= bit_of(bundles[i].members[j]);
	return members ? members : bit_of(name);
}

const char *fs_report_name(size_t index)
{
	return index < FS_COUNT(names) ? names[index] : NULL;
}

const char *fs_report_nearest(const char *name)
{
	return fs_nearest_word(name, names, FS_COUNT(names), sizeof(*names));
}

const struct fs_report_kind *fs_report_kind(unsigned bit)
{
	for (size_t i = 0; bit < FS_COUNT(names) && i < FS_COUNT(files); i++)
		for (const struct fs_report_kind *kind = files[i]; kind->name; kind++)
			if (!strcmp(kind->name, names[bit]))
				return kind;
	return NULL;
}

static void open_xml_root(const struct fs_report *r)
{
	struct fs_out *out = r->e->out;

	fs_out_printf(out,
		      "<?xml version=\"1.0\" encoding=\"utf-8\" ?>\n"
		      "<Report date=\"%s\" unixtime=\"%lld\" options=\"",
		      fs_date_words(r->time).text, (long long)r->time);
	fs_out_xml(out, r->options);
	fs_out_str(out, "\" >\n");
}

/* The "vl" report does all that its sibling does, and takes its place. */
static uint64_t without_superseded(uint64_t chosen)
{
	if (chosen & bit_of("validatevlroutes"))
		chosen &= ~bit_of("validateroutes");
	if (chosen & bit_of("validatevlcreditloops"))
		chosen &= ~bit_of("validatecreditloops");
	return chosen;
}

int fs_report_run(struct fs_report *r)
{
	uint64_t chosen = without_superseded(r->chosen);
	bool xml_root = r->e->format == FS_XML && !(r->flags & FS_REPORT_OWN_ROOT);
	int status = 0;

	if (xml_root)
		open_xml_root(r);
	fs_emit_start(r->e, FS_VALUES(FS_UINT("Schema", 1),
				      FS_STRING("Technology", fs_technology(r->f->technology)->key),
				      FS_UINT("Time", r->time)));
	for (; chosen && !status && !r->e->out->error; chosen &= chosen - 1) {
		const struct fs_report_kind *kind = fs_report_kind(__builtin_ctzll(chosen));

		if (!kind)
			continue;
		r->running = kind->flags;
		fs_emit_report(r->e, kind->name);
		status = kind->run(r, kind);
		fs_emit_report_end(r->e);
		r->progress(NULL);
	}
	if (!status && r->epilogue)
		status = r->epilogue(r);
	fs_emit_finish(r->e);
	if (xml_root)
		fs_out_str(r->e->out, "</Report>\n");
	if (r->e->temporary_failed)
		r->warn("the rows of so long a CSV table wait in $TMPDIR, or else in /var/tmp");
	return status;
}

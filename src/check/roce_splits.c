/* A rollout that is half done leaves no majority, so no port is odd. Yet jobs span both groups. */
#include "check/roce_ends.h"
#include "util/array.h"

enum { GROUPS_IN_SUMMARY = 2 };

struct member {
	const struct fs_roce_end *end;
	uint64_t value;
};

struct search {
	struct fs_roce *r;
	const struct fs_roce_split *split;
	bool *is_reported; /* by port */
	/* An earlier subnet has a finding of the kind; and it is this split, with all hosts. */
	bool was_reported, was_split;
};

/* Other PFC priorities make other DSCPs lossless, so a finding on PFC covers the class too. */
static bool covers(const struct fs_finding *finding, enum fs_kind kind)
{
	return finding->severity > FS_INFO &&
	       (finding->kind == kind ||
		(finding->kind == FS_KIND_PFC_MISMATCH && kind == FS_KIND_ROCE_CLASS));
}

static void note_findings(struct search *s)
{
	const struct fs_check *c = s->r->c;
	const struct fs_fault *fault = &s->split->fault;

	for (uint32_t i = 0; i < c->findings->count; i++) {
		const struct fs_finding *finding = c->findings->items[i];

		for (uint32_t p = 0; covers(finding, fault->kind) && p < finding->place_count; p++)
			if (finding->places[p].port_id != FS_NONE)
				s->is_reported[finding->places[p].port_id] = true;
	}
	for (uint32_t i = 0; c->earlier_findings && i < c->earlier_findings->count; i++) {
		const struct fs_finding *finding = c->earlier_findings->items[i];

		s->was_reported |= covers(finding, fault->kind);
		s->was_split |= finding->kind == fault->kind &&
				!strcmp(finding->aspect ?: "", fault->aspect);
	}
}

static bool takes_part(const struct search *s, const struct fs_roce_end *end)
{
	if (!end->is_up || end->is_planned || (end->host && s->was_split))
		return false;
	return end->port ? !s->is_reported[fs_port_id(s->r->c->f, end->port)] : !s->was_reported;
}

static bool has_norm(const struct search *s, const struct fs_roce_vote *vote,
		     const struct fs_roce_end *end)
{
	struct fs_roce_end alone = *end;

	if (s->split->ignores_kindred)
		alone.kindred = FS_NONE;
	return fs_roce_usual(vote, &alone);
}

/* Lists the ports of those classes that have no norm, and more than one value. */
static uint32_t list_members(struct search *s, struct member *members)
{
	struct fs_roce *r = s->r;
	struct fs_roce_vote vote = fs_roce_vote(r, s->split->read);
	struct class
	{
		uint64_t first;
		bool is_seen, is_split, is_here;
	} *classes = FS_NEW(r->c->arena, struct class, r->class_count + 1);
	uint32_t count = 0, kept = 0;

	for (const struct fs_roce_end *end = r->ends; classes && end < r->ends + r->count; end++) {
		uint64_t value;

		if (end->similar == FS_NONE || has_norm(s, &vote, end) || !takes_part(s, end) ||
		    !s->split->read(end, &value))
			continue;
		struct class *class = &classes[end->similar];

		if (!class->is_seen)
			*class = (struct class){ .first = value, .is_seen = true };
		class->is_split |= class->first != value;
		class->is_here |= end->port != NULL;
		members[count++] = (struct member){ end, value };
	}
	bool is_here = false;

	for (uint32_t i = 0; i < count; i++) {
		const struct class *class = &classes[members[i].end->similar];

		if (!class->is_split)
			continue;
		is_here |= class->is_here;
		members[kept++] = members[i];
	}
	return is_here ? kept : 0;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return FS_COMPARE(a->value, b->value) ?: FS_COMPARE(a->end, b->end);
}

/* "gpu[01-06] have 1500", after it has added the places. */
static const char *describe_group(struct search *s, struct fs_finding *finding,
				  const struct member *members, uint32_t count)
{
	struct fs_check *c = s->r->c;
	const char **names = FS_NEW(c->arena, const char *, count);

	if (!names)
		return "";
	for (uint32_t i = 0; i < count; i++) {
		names[i] = fs_roce_device(s->r, members[i].end);
		if (members[i].end->port)
			fs_check_at_port(c, finding, members[i].end->port);
	}
	return fs_naming_text(c->names, "%s port%s of %s %s %s", fs_grouped(count).text,
			      fs_plural(count), fs_name_hosts(c, names, count),
			      count == 1 ? "has" : "have", s->split->words(s->r, members->value));
}

void fs_roce_find_split(struct fs_roce *r, const struct fs_roce_split *split)
{
	struct fs_check *c = r->c;
	struct search s = { r, split, FS_NEW(c->arena, bool, c->f->port_count + 1) };
	struct member *members = FS_NEW(c->arena, struct member, r->count + 1);

	if (c->arena->failed)
		return;
	note_findings(&s);
	uint32_t count = list_members(&s, members), groups = 0;
	struct fs_finding *finding = count ? fs_check_find(c, &split->fault) : NULL;

	if (!finding)
		return;
	FS_SORT(members, count, compare_members);
	FS_MEASURE(finding, "count", count);
	fs_finding_set_subject(finding, "all");
	fs_finding_spare_hosts(finding);
	fs_finding_summary(finding, "similar ports are split on %s", split->setting);
	for (uint32_t first = 0, end = 0; first < count; first = end, groups++) {
		while (end < count && members[end].value == members[first].value)
			end++;
		const char *words = describe_group(&s, finding, members + first, end - first);

		if (groups < GROUPS_IN_SUMMARY)
			fs_finding_summary(finding, "%s%s %s", finding->summary, groups ? ";" : ":",
					   words);
		else if (groups < FS_MANY)
			fs_finding_evidence(finding, "%s", words);
	}
	fs_finding_evidence(finding, "nothing in the input tells which group is right");
}

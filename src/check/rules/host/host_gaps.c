/* What the hosts could not read of themselves. Hosts that say the same are named together. */
#include <inttypes.h>

#include "check/host_findings.h"
#include "util/array.h"

static const struct fs_fault hung = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.aspect = "host",
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = "Look in the kernel's log for a fault of the adapter or its firmware. If it "
		  "stays silent, reboot the host.",
	.many = "reads of hosts' devices hung",
};
static const struct fs_fault unread = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "host",
	.severity = FS_WARNING,
	.badness = 9,
	.action = "Collect it again; what is missing was not checked.",
	.many = "readings of hosts are missing",
	.folds_from = 2,
};

struct entry {
	const struct fs_site_host *host;
	const struct fs_gap *gap;
};

static int compare_gaps(const struct entry *a, const struct entry *b)
{
	return (int)a->gap->topic - (int)b->gap->topic ?: strcmp(a->gap->text, b->gap->text);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare_gaps(a, b) ?: FS_COMPARE(a->host, b->host);
}

static const char *with_hosts(struct fs_check *c, const char **names, uint32_t count,
			      const char *text)
{
	if (c->facts->site->is_this_host)
		return text;
	if (count == 1)
		return fs_naming_text(c->names, "%s: %s", *names, text);
	return fs_naming_text(c->names, "on %s hosts (%s): %s", fs_grouped(count).text,
			      fs_name_hosts(c, names, count), text);
}

/* The text of a gap starts with the name of the adapter that it is about, if there is one. */
static struct fs_host_part part_of(const struct fs_site_host *host, const struct fs_gap *gap)
{
	for (uint32_t i = 0; i < host->adapter_count; i++) {
		const struct fs_host_adapter *adapter = &host->adapters[i];
		size_t length = strlen(adapter->name);

		if (!strncmp(gap->text, adapter->name, length) && gap->text[length] == ' ')
			return (struct fs_host_part){ .host = host, .adapter = adapter };
	}
	return (struct fs_host_part){ .host = host };
}

static void report(struct fs_check *c, const struct fs_site_host *host, const struct fs_gap *gap)
{
	bool is_hang = gap->kind == FS_GAP_UNRESPONSIVE;
	struct fs_host_part part = part_of(host, gap);
	struct fs_finding *finding = fs_check_find_at_part(c, is_hang ? &hung : &unread, &part);
	const char *name = host->name;

	/* What follows a comma or a colon is a detail, which may differ in the next reading. */
	fs_finding_set_subject(finding, "%016" PRIx64,
			       fs_hash(gap->text, strcspn(gap->text, ",:")));
	fs_finding_summary(finding, "%s", with_hosts(c, &name, 1, gap->text));
	if (!is_hang)
		fs_finding_spare_hosts(finding);
}

static void list_not_checked(struct fs_check *c, struct entry *entries, uint32_t count)
{
	const char **names = FS_NEW(c->arena, const char *, count + 1);
	uint32_t lines = 0; /* of the present topic */

	FS_SORT(entries, count, compare_entries);
	for (uint32_t first = 0, next; names && first < count; first = next) {
		const struct fs_gap *gap = entries[first].gap;
		uint32_t hosts = 0;

		for (next = first; next < count && !compare_gaps(&entries[first], &entries[next]);
		     next++)
			if (next == first || entries[next].host != entries[next - 1].host)
				names[hosts++] = entries[next].host->name;
		if (++lines <= FS_MANY)
			fs_findings_not_checked(c->findings, gap->topic, "%s",
						with_hosts(c, names, hosts, gap->text));
		if (next < count && entries[next].gap->topic == gap->topic)
			continue;
		if (lines > FS_MANY)
			fs_findings_not_checked(c->findings, gap->topic, "and %u more like these",
						lines - FS_MANY);
		lines = 0;
	}
}

static bool is_finding(const struct fs_gap *gap)
{
	return gap->kind == FS_GAP_UNRESPONSIVE || gap->kind == FS_GAP_UNREAD ||
	       gap->kind == FS_GAP_CUT_SHORT;
}

static void run(struct fs_check *c)
{
	size_t total = 0;
	uint32_t count = 0;

	fs_for_each_host(host, c)
		total += host->gap_count;
	struct entry *entries = total ? FS_NEW(c->arena, struct entry, total) : NULL;

	if (!entries)
		return;
	fs_for_each_host(host, c) {
		for (uint32_t i = 0; i < host->gap_count; i++)
			if (is_finding(&host->gaps[i]))
				report(c, host, &host->gaps[i]);
			else
				entries[count++] = (struct entry){ host, &host->gaps[i] };
	}
	list_not_checked(c, entries, count);
}

const struct fs_rule fs_rule_host_gaps = { .run = run, .scopes = FS_SCOPE_SITE };

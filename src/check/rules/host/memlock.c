/*
 * The locked-memory limit, which bounds what a job can register. It is that of the process that
 * read the host: a login session's may be low where the scheduler gives its jobs more.
 */
#include "check/host_traits.h"

/* Linux's defaults are 64 KiB and 8 MiB. NCCL and MPI register more than this as they start. */
#define TOO_LITTLE (UINT64_C(64) << 20)
/* systemd gives a share of the memory, so similar hosts differ a little. */
enum { MUCH_LESS = 2 };

#define MEMLOCK                                                                                    \
	.kind = FS_KIND_MEMLOCK, .badness = 6, .folds_from = 2,                                    \
	.action =                                                                                  \
		"If a job's `ulimit -l` shows this too, set memlock to unlimited in limits.conf, " \
		"and LimitMEMLOCK=infinity for the scheduler's daemon."

static const struct fs_fault lower = {
	MEMLOCK, .severity = FS_WARNING, .basis = FS_INFERRED, .group = "similar",
	.many = "hosts have a lower locked-memory limit than similar hosts"
};
static const struct fs_fault below_plan = {
	MEMLOCK, .severity = FS_WARNING, .group = "plan",
	.many = "hosts have a lower locked-memory limit than the plan"
};
static const struct fs_fault low = { MEMLOCK, .severity = FS_WARNING, .basis = FS_INFERRED };
static const struct fs_fault commonly_low = {
	MEMLOCK, .severity = FS_INFO, .basis = FS_INFERRED,
	.many = "hosts were read with a locked-memory limit that is too low for RDMA"
};

static const char *size_words(struct fs_check *c, uint64_t bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	double size = bytes;
	unsigned unit = 0;

	if (bytes == UINT64_MAX)
		return "no limit";
	for (; size >= 1024 && unit + 1 < FS_COUNT(units); unit++)
		size /= 1024;
	return fs_naming_text(c->names, "%.4g %s", size, units[unit]);
}

static bool is_judged(const struct fs_site_host *host)
{
	return host->known & FS_HOST_KNOWS_MEMLOCK && host->port_count;
}

/* By the nearest power of two. */
static bool read_limit(const struct fs_host_part *part, struct fs_trait_value *value)
{
	uint64_t bytes = part->host->memlock / 3 * 2;

	value->number = bytes ? 64 - __builtin_clzll(bytes) : 0;
	return is_judged(part->host);
}

static void note_norm(struct fs_check *c, const struct fs_comparison *comparison, void *context)
{
	const struct fs_norm **norms = context;

	if (comparison->norm->is_firm)
		norms[comparison->part.host - c->facts->site->hosts] = comparison->norm;
}

static void report_lower(struct fs_check *c, const struct fs_site_host *host,
			 const struct fs_norm *norm)
{
	uint64_t usual = norm->example.host->memlock;
	struct fs_finding *finding =
		fs_check_find_at_host(c, norm->is_planned ? &below_plan : &lower, host);

	if (usual == UINT64_MAX)
		FS_MEASURE_EXPECTED(finding, "memlock_bytes", host->memlock, "unlimited");
	else
		FS_MEASURE_EXPECTED(finding, "memlock_bytes", host->memlock, usual);
	fs_finding_summary(finding, "%s has a locked-memory limit of %s, where %s %s",
			   fs_name_host(c, host), size_words(c, host->memlock),
			   fs_norm_holders(norm->is_planned), size_words(c, usual));
}

/* If hosts have it in common, it is probably only the limit of the sessions that read them. */
static void report_low(struct fs_check *c, const struct fs_site_host *host)
{
	bool is_alone = c->facts->site->host_count == 1;
	struct fs_finding *finding =
		fs_check_find_at_host(c, is_alone ? &low : &commonly_low, host);

	FS_MEASURE_LIMIT(finding, "memlock_bytes", host->memlock, TOO_LITTLE);
	fs_finding_summary(finding,
			   "%s was read with a locked-memory limit of %s, too low for RDMA",
			   fs_name_host(c, host), size_words(c, host->memlock));
	fs_finding_evidence(finding, "a job may have another limit than a login session");
	if (!is_alone)
		fs_finding_spare_hosts(finding);
}

static void run(struct fs_check *c)
{
	static const struct fs_trait limit = { .form = FS_TRAIT_AMOUNT, .read = read_limit };
	const struct fs_norm **norms =
		FS_NEW(c->arena, const struct fs_norm *, c->facts->site->host_count + 1);

	if (!norms)
		return;
	fs_check_find_norms(c, &limit, note_norm, norms);
	fs_for_each_host(host, c) {
		const struct fs_norm *norm = norms[host - c->facts->site->hosts];

		if (!is_judged(host))
			continue;
		if (norm && norm->example.host->memlock &&
		    host->memlock <= norm->example.host->memlock / MUCH_LESS)
			report_lower(c, host, norm);
		else if (host->memlock <= TOO_LITTLE && !(norm && norm->is_planned))
			report_low(c, host);
	}
}

const struct fs_rule fs_rule_memlock = { .run = run, .scopes = FS_SCOPE_SITE };

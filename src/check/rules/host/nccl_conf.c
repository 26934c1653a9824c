/* An nccl.conf that names adapters which cannot be used, or is unlike that of similar hosts. */
#include <stdlib.h>

#include "check/host_traits.h"
#include "check/nccl.h"
#include "util/scan.h"

#define NCCL_CONF .kind = FS_KIND_NCCL_CONF, .severity = FS_WARNING, .folds_from = 2

enum { MOST_ENTRIES = 128 }; /* of NCCL_IB_HCA that are judged */

static const struct fs_fault names_absent = {
	NCCL_CONF, .aspect = "adapters", .badness = 6,
	.action =
		"Correct NCCL_IB_HCA in /etc/nccl.conf, or find why the adapter has another name.",
	.many = "hosts lack an adapter that their nccl.conf names"
};
static const struct fs_fault names_down = {
	NCCL_CONF, .aspect = "down", .badness = 6,
	.action = "Bring the port up, or correct NCCL_IB_HCA in /etc/nccl.conf.",
	.many = "hosts have an nccl.conf that names a port which is not Active"
};
static const struct fs_fault uses_none = {
	NCCL_CONF, .aspect = "unused", .badness = 7,
	.action = "Unless jobs set it themselves, they fall back to TCP. Correct /etc/nccl.conf.",
	.many = "hosts have an nccl.conf that leaves NCCL no adapter"
};

static bool excludes_all(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (host->adapters[i].is_hung)
			return false;
	fs_for_each_host_port(local, host)
		if (local->own.state == FS_ACTIVE && fs_nccl_may_use(host, local))
			return false;
	return fs_host_has_active_port(host);
}

/* NULL if it names a port that works, or whose state is not known. */
static const struct fs_fault *fault_of(const struct fs_nccl_list *list,
				       const struct fs_site_host *host)
{
	const struct fs_fault *fault = &names_absent;

	fs_for_each_host_port(local, host) {
		if (!fs_nccl_entry_matches(list, host, local))
			continue;
		if (local->own.state == FS_ACTIVE || !local->own.state)
			return NULL;
		fault = &names_down;
	}
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (host->adapters[i].is_hung && fs_nccl_entry_names(list, host->adapters[i].name))
			return NULL;
	return fault;
}

static void report(struct fs_check *c, const struct fs_site_host *host,
		   const struct fs_fault *fault, const char *names, const char *value)
{
	if (!*names)
		return;
	struct fs_finding *finding = fs_check_find_at_host(c, fault, host);

	FS_MEASURE(finding, "nccl_ib_hca", value);
	fs_finding_summary(finding, "nccl.conf on %s names %s, which %s", fs_name_host(c, host),
			   names,
			   fault == &names_absent ? "the host does not have"
			   : strchr(names, ',')	  ? "are not Active"
						  : "is not Active");
	fs_finding_evidence(finding, "NCCL_IB_HCA=%s", value);
}

/* `planned` is the plan's host, if that has the same list. */
static void judge_entries(struct fs_check *c, const struct fs_site_host *host,
			  const struct fs_site_host *planned, const char *value)
{
	const char *absent = "", *down = "";
	struct fs_nccl_list list = fs_nccl_list_of(value);

	for (unsigned i = 0; i < MOST_ENTRIES && fs_nccl_next_entry(&list); i++) {
		const struct fs_fault *fault = fault_of(&list, host);
		const char **names = fault == &names_absent ? &absent : &down;

		if (!fault || (planned && fault_of(&list, planned)))
			continue;
		*names = fs_naming_text(c->names, "%s%s%.*s", *names, **names ? ", " : "",
					list.name.length, list.name.text);
		if (list.port)
			*names = fs_naming_text(c->names, "%s:%u", *names, list.port);
	}
	report(c, host, &names_absent, absent, value);
	report(c, host, &names_down, down, value);
}

static const struct fs_site_host *plan_that_agrees(const struct fs_check *c,
						   const struct fs_site_host *host,
						   const char *name, const char *value)
{
	const struct fs_site_host *planned = fs_planned_host(c->facts->similar, host);
	const char *wanted = planned ? fs_host_setting(planned, FS_FROM_NCCL_CONF, name) : NULL;

	return wanted && !strcmp(wanted, value) ? planned : NULL;
}

static void report_unused(struct fs_check *c, const struct fs_site_host *host, const char *name,
			  const char *value)
{
	if (!plan_that_agrees(c, host, name, value))
		fs_finding_summary(fs_check_find_at_host(c, &uses_none, host),
				   "nccl.conf on %s leaves NCCL no adapter: %s=%s",
				   fs_name_host(c, host), name, value);
}

static void judge_host(struct fs_check *c, const struct fs_site_host *host)
{
	const char *off = fs_host_setting(host, FS_FROM_NCCL_CONF, "NCCL_IB_DISABLE");
	const char *value = fs_host_setting(host, FS_FROM_NCCL_CONF, "NCCL_IB_HCA");

	if (off && strtol(off, NULL, 0) && fs_host_has_active_port(host))
		return report_unused(c, host, "NCCL_IB_DISABLE", off);
	if (!value || host->ports_chosen || !(host->known & FS_HOST_KNOWS_ADAPTERS))
		return;
	if (!fs_nccl_list_of(value).excludes)
		judge_entries(c, host, plan_that_agrees(c, host, "NCCL_IB_HCA", value), value);
	else if (excludes_all(host))
		report_unused(c, host, "NCCL_IB_HCA", value);
}

/* From NCCL's user guide, "Environment Variables". The others tune it, or make it log. */
static bool chooses_path(const char *name)
{
	static const char *const names[] = {
		/* Adapters and interfaces. */
		"IB_HCA", "SOCKET_IFNAME", "SOCKET_FAMILY", "OOB_NET_ENABLE", "OOB_NET_IFNAME",
		"CROSS_NIC", "IB_MERGE_NICS", "NET_MERGE_LEVEL", "NET_FORCE_MERGE", "TOPO_FILE",
		/* GIDs and partitions. */
		"IB_GID_INDEX", "IB_ADDR_FAMILY", "IB_ADDR_RANGE", "IB_ROCE_VERSION_NUM",
		"IB_ROUTABLE_FLID_GID_INDEX", "IB_PKEY",
		/* Classes. */
		"IB_TC", "IB_FIFO_TC", "IB_SL",
		/* Transports. */
		"IB_DISABLE", "NET", "NET_PLUGIN", "NET_GDR_LEVEL", "IB_GDR_LEVEL",
		"IB_CUDA_SUPPORT", "DMABUF_ENABLE", "P2P_DISABLE", "P2P_LEVEL", "SHM_DISABLE",
		"COLLNET_ENABLE", "NVLS_ENABLE", "MNNVL_ENABLE"
	};

	for (size_t i = 0; i < FS_COUNT(names) && fs_starts_with(name, "NCCL_"); i++)
		if (!strcmp(name + strlen("NCCL_"), names[i]))
			return true;
	return false;
}

static bool is_among(const struct fs_host_setting *setting, bool of_paths)
{
	return setting->origin == FS_FROM_NCCL_CONF && chooses_path(setting->name) == of_paths;
}

static bool has_wrong_gid_index(const struct fs_site_host *host)
{
	bool has_routable = false;

	for (uint32_t i = 0; i < host->gid_count; i++)
		has_routable |= fs_gid_is_routable(&host->gids[i]);
	return has_routable && fs_nccl_number(host, "NCCL_IB_GID_INDEX") >= 0 &&
	       !fs_nccl_gid_index_fits(host);
}

/* `ignored` is a setting's name, or "". */
static bool read_settings(const struct fs_site_host *host, struct fs_trait_value *value,
			  bool of_paths, const char *ignored)
{
	for (const struct fs_host_setting *setting = host->settings;
	     setting < host->settings + host->setting_count; setting++)
		if (is_among(setting, of_paths) && strcmp(setting->name, ignored) != 0)
			value->digest += fs_mix(fs_mix(fs_hash_string(setting->name)) +
						fs_hash_string(setting->value ?: ""));
	/* The rule on GIDs reports such a file, and it must not outvote those that work. */
	return host->known & FS_HOST_KNOWS_NCCL_CONF && !(of_paths && has_wrong_gid_index(host));
}

static bool read_content_but_class(const struct fs_host_part *part, struct fs_trait_value *value)
{
	return read_settings(part->host, value, true, "NCCL_IB_TC");
}

/* The rule on the lossless class knows which value is right, which need not be the usual one. */
static bool is_class_reported(const struct fs_check *c)
{
	for (uint32_t i = 0; i < c->earlier_findings->count; i++) {
		const struct fs_finding *finding = c->earlier_findings->items[i];

		if (finding->kind == FS_KIND_ROCE_CLASS && !finding->silenced &&
		    fs_starts_with(finding->aspect ?: "", "tos"))
			return true;
	}
	return false;
}

static void explain_settings(struct fs_finding *finding, const struct fs_site_host *host,
			     const struct fs_norm *norm, bool of_paths)
{
	const struct fs_site_host *const sides[] = { host, norm->example.host };
	unsigned shown = 0;

	for (size_t side = 0; side < FS_COUNT(sides); side++)
		for (uint32_t i = 0; i < sides[side]->setting_count && shown < FS_MANY; i++) {
			const struct fs_host_setting *setting = &sides[side]->settings[i];
			const char *own =
				fs_host_setting(sides[0], FS_FROM_NCCL_CONF, setting->name);
			const char *usual =
				fs_host_setting(sides[1], FS_FROM_NCCL_CONF, setting->name);

			if (!is_among(setting, of_paths) || (side && own) ||
			    (own && usual && !strcmp(own, usual)))
				continue;
			shown++;
			fs_finding_evidence(finding, "%s is %s, where %s %s", setting->name,
					    own ?: "not set", fs_norm_holders(norm->is_planned),
					    usual ?: "none");
		}
}

static bool read_content(const struct fs_host_part *part, struct fs_trait_value *value)
{
	return read_settings(part->host, value, true, "");
}

static bool read_tuning(const struct fs_host_part *part, struct fs_trait_value *value)
{
	return read_settings(part->host, value, false, "");
}

static void explain_content(FS_UNUSED struct fs_check *c, struct fs_finding *finding,
			    const struct fs_host_part *part, const struct fs_norm *norm)
{
	explain_settings(finding, part->host, norm, true);
}

static void explain_tuning(FS_UNUSED struct fs_check *c, struct fs_finding *finding,
			   const struct fs_host_part *part, const struct fs_norm *norm)
{
	explain_settings(finding, part->host, norm, false);
	fs_finding_spare_hosts(finding);
}

static const struct fs_trait content = {
	.fault = { .kind = FS_KIND_NCCL_CONF,
		   .aspect = "content",
		   .severity = FS_WARNING,
		   .badness = 4,
		   .action = "Give it the same /etc/nccl.conf." },
	.key = "nccl_conf",
	.name = "nccl.conf",
	.form = FS_TRAIT_DIGEST,
	.read = read_content,
	.explain = explain_content,
};
static const struct fs_trait tuning = {
	.fault = { .kind = FS_KIND_NCCL_CONF,
		   .aspect = "tuning",
		   .severity = FS_INFO,
		   .badness = 1,
		   .action = "If that is meant, no action is needed." },
	.key = "nccl_conf",
	.name = "nccl.conf",
	.other = "other tuning or logging in nccl.conf",
	.form = FS_TRAIT_DIGEST,
	.read = read_tuning,
	.explain = explain_tuning,
};

static void run(struct fs_check *c)
{
	struct fs_trait compared = content;
	bool any_gpu = false;

	fs_for_each_host(host, c)
		any_gpu = any_gpu || fs_host_has_gpu(host);
	/* One image may serve all hosts, so those without GPUs have the file too, and never read
	 * it. */
	fs_for_each_host(host, c)
		if (!any_gpu || !(host->known & FS_HOST_KNOWS_FUNCTIONS) || fs_host_has_gpu(host))
			judge_host(c, host);
	if (is_class_reported(c))
		compared.read = read_content_but_class;
	fs_check_compare_hosts(c, &compared);
	fs_check_compare_hosts(c, &tuning);
}

const struct fs_rule fs_rule_nccl_conf = { .run = run, .scopes = FS_SCOPE_SITE };

/* Folds what follows from a fault inside a host, whether the host or a subnet shows it. */
#include "check/causes/private.h"
#include "check/host_findings.h"
#include "check/stale.h"

/* An aspect of NULL stands for any. */
struct sort {
	enum fs_kind kind;
	const char *aspect;
};

enum { MOST_SORTS = 6 };

static const struct consequence {
	struct sort causes[MOST_SORTS], symptoms[MOST_SORTS];
	unsigned cause_count, symptom_count;
	bool of_one_adapter;   /* else of one host */
	bool is_doubtful;      /* so a silence of the cause must not hide the symptom */
	bool keeps_worse;      /* a symptom that is more severe than the cause stays */
	bool of_hosts_cut_off; /* from a subnet that was read, and from those that were not */
} consequences[] = {
#define SORTS(list, count, ...)  \
	.list = { __VA_ARGS__ }, \
	.count = sizeof((struct sort[]){ __VA_ARGS__ }) / sizeof(struct sort)
#define CAUSES(...) SORTS(causes, cause_count, __VA_ARGS__)
#define SYMPTOMS(...) SORTS(symptoms, symptom_count, __VA_ARGS__)
	{ CAUSES({ FS_KIND_LINK_MISSING }), SYMPTOMS({ FS_KIND_LINK_MISSING }), .is_doubtful = true,
	  .of_hosts_cut_off = true },
	/* The kernel renames the adapters after a lost one, and the rails then seem crossed. */
	{ CAUSES({ FS_KIND_ADAPTER_MISSING }, { FS_KIND_ADAPTER_UNUSABLE, "device" },
		 { FS_KIND_NODE_UNRESPONSIVE, "host" }, { FS_KIND_ADAPTER_UNUSABLE, "link-layer" }),
	  SYMPTOMS({ FS_KIND_LINK_MISSING }, { FS_KIND_ADAPTER_ORDER }, { FS_KIND_MISWIRED },
		   { FS_KIND_NCCL_CONF, "adapters" }, { FS_KIND_NCCL_CONF, "down" },
		   { FS_KIND_INPUT_CONFLICT, "adapter" }) },
	{ CAUSES({ FS_KIND_ADAPTER_UNUSABLE }), SYMPTOMS({ FS_KIND_HOST_SETTING, "module" }),
	  .is_doubtful = true },
	{ CAUSES({ FS_KIND_ADAPTER_ORDER }),
	  SYMPTOMS({ FS_KIND_MISWIRED }, { FS_KIND_NCCL_CONF, "adapters" },
		   { FS_KIND_NCCL_CONF, "down" }) },
	{ CAUSES({ FS_KIND_INPUT_CONFLICT, "link" }),
	  SYMPTOMS({ FS_KIND_INPUT_CONFLICT, "adapter" }) },
	{ CAUSES({ FS_KIND_NCCL_CONF, "adapters" }, { FS_KIND_NCCL_CONF, "down" },
		 { FS_KIND_NCCL_CONF, "unused" }),
	  SYMPTOMS({ FS_KIND_NCCL_CONF, "content" }) },
	{ CAUSES({ FS_KIND_ROCE_GID }, { FS_KIND_ROCE_CLASS }),
	  SYMPTOMS({ FS_KIND_NCCL_CONF, "content" }), .is_doubtful = true },
	/* An interface takes its group's MTU only when it comes up. */
	{ CAUSES({ FS_KIND_HOST_SETTING, "ipoib-state" }),
	  SYMPTOMS({ FS_KIND_HOST_SETTING, "ipoib-mode" }, { FS_KIND_HOST_SETTING, "ipoib-mtu" }),
	  .of_one_adapter = true, .is_doubtful = true },
	{ CAUSES({ FS_KIND_DEFAULT_P_KEY }, { FS_KIND_HOST_SETTING, "p-keys" }),
	  SYMPTOMS({ FS_KIND_HOST_SETTING, "ipoib-state" }), .of_one_adapter = true,
	  .is_doubtful = true },
	{ CAUSES({ FS_KIND_HOST_SETTING, "ipoib-mode" }),
	  SYMPTOMS({ FS_KIND_HOST_SETTING, "ipoib-mtu" }), .of_one_adapter = true },
	{ CAUSES({ FS_KIND_GPUDIRECT, "distance" }), SYMPTOMS({ FS_KIND_PCIE, "numa" }),
	  .of_one_adapter = true },
	{ CAUSES({ FS_KIND_GPU_MISSING }),
	  SYMPTOMS({ FS_KIND_GPUDIRECT, "distance" }, { FS_KIND_GPUDIRECT, "module" },
		   { FS_KIND_PCIE, "gpu-fatal" }),
	  .keeps_worse = true },
	/* The two often share a PCIe switch or a riser. */
	{ CAUSES({ FS_KIND_ADAPTER_MISSING }), SYMPTOMS({ FS_KIND_GPU_MISSING }),
	  .is_doubtful = true, .keeps_worse = true },
	{ CAUSES({ FS_KIND_PCIE, "fatal" }), SYMPTOMS({ FS_KIND_PCIE, "errors" }),
	  .of_one_adapter = true },
	{ CAUSES({ FS_KIND_LINK_MISSING }, { FS_KIND_LINK_INACTIVE },
		 { FS_KIND_INPUT_CONFLICT, "state" }, { FS_KIND_PLANE_LOST }),
	  SYMPTOMS({ FS_KIND_NCCL_CONF, "down" }), .is_doubtful = true },
	{ CAUSES({ FS_KIND_LINK_SLOW }, { FS_KIND_INPUT_CONFLICT, "rate" }, { FS_KIND_PLANE_LOST }),
	  SYMPTOMS({ FS_KIND_LINK_SLOW, "host" }), .of_one_adapter = true },
	{ CAUSES({ FS_KIND_LINK_ERRORS }, { FS_KIND_LINK_FLAPPING }, { FS_KIND_LINK_SIGNAL }),
	  SYMPTOMS({ FS_KIND_LINK_SLOW, "host" }, { FS_KIND_TRANSPORT, "retries" }),
	  .is_doubtful = true, .of_one_adapter = true },
	{ CAUSES({ FS_KIND_DEFAULT_P_KEY }), SYMPTOMS({ FS_KIND_HOST_SETTING, "p-keys" }),
	  .of_one_adapter = true },
	{ CAUSES({ FS_KIND_LINK_MTU }, { FS_KIND_SUBNET_SETTING }),
	  SYMPTOMS({ FS_KIND_HOST_SETTING, "mtu" }, { FS_KIND_HOST_SETTING, "ipoib-mtu" }),
	  .is_doubtful = true, .of_one_adapter = true },
#undef SYMPTOMS
#undef CAUSES
#undef SORTS
};

static bool is_among(const struct fs_finding *finding, const struct sort *sorts, unsigned count)
{
	for (const struct sort *sort = sorts; sort < sorts + count; sort++)
		if (finding->kind == sort->kind &&
		    (!sort->aspect || !strcmp(sort->aspect, finding->aspect ?: "")))
			return !finding->withdrawn;
	return false;
}

/* 0 for a place that is no host's. */
static uint64_t key_of(const struct consequence *rule, const struct fs_place *place)
{
	if (!place->host)
		return 0;
	return rule->of_one_adapter ? place->guid : fs_hash_string(place->host);
}

static bool is_symptom_of(const struct fs_check *c, const struct consequence *rule,
			  const struct fs_finding *finding)
{
	if (!is_among(finding, rule->symptoms, rule->symptom_count))
		return false;
	if (rule->of_hosts_cut_off)
		return finding->subnet >= fs_site_real_subnets(c->facts->site) &&
		       finding->severity == FS_CRITICAL;
	if (finding->kind == FS_KIND_LINK_MISSING)
		return finding->lost && finding->lost->is_hosts_fault;
	if (finding->kind != FS_KIND_MISWIRED)
		return true;
	/* Only a wrong name makes a right cable look wrong. */
	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		const struct fs_site_host *host =
			place->host ? fs_similar_host_named(c->facts->similar, place->host,
							    strlen(place->host))
				    : NULL;

		if (host ? !fs_host_has_renamed(c->facts->similar, host, place->guid)
			 : !place->far_end)
			return false;
	}
	return true;
}

/* Those of the subnets, and then those of whole hosts. */
static uint32_t count_findings(const struct fs_check *c)
{
	return c->earlier_findings->count + c->findings->count;
}

static struct fs_finding *finding_at(const struct fs_check *c, uint32_t index)
{
	uint32_t earlier = c->earlier_findings->count;

	return index < earlier ? c->earlier_findings->items[index]
			       : c->findings->items[index - earlier];
}

static void index_causes(struct fs_check *c, const struct consequence *rule, struct fs_map *causes)
{
	for (uint32_t i = 0; i < count_findings(c); i++) {
		const struct fs_finding *finding = finding_at(c, i);

		if (!is_among(finding, rule->causes, rule->cause_count) ||
		    finding->severity == FS_INFO || is_symptom_of(c, rule, finding) ||
		    (rule->of_hosts_cut_off && finding->severity != FS_CRITICAL))
			continue;
		for (uint32_t p = 0; p < finding->place_count; p++)
			if (key_of(rule, &finding->places[p]))
				c->arena->failed |=
					fs_map_put(causes, key_of(rule, &finding->places[p]), i) !=
					0;
	}
}

/* That of its first place, if each of its places has one. */
static fs_id cause_of(const struct consequence *rule, const struct fs_map *causes,
		      const struct fs_finding *symptom)
{
	fs_id first = FS_NONE;

	for (uint32_t p = symptom->place_count; p--;) {
		if (!symptom->places[p].host)
			continue;
		first = fs_map_get(causes, key_of(rule, &symptom->places[p]));
		if (first == FS_NONE)
			break;
	}
	return first;
}

static void fold(struct fs_check *c, const struct consequence *rule)
{
	struct fs_map causes = { 0 };

	index_causes(c, rule, &causes);
	for (uint32_t i = 0; causes.count && i < count_findings(c); i++) {
		struct fs_finding *symptom = finding_at(c, i);
		fs_id id = is_symptom_of(c, rule, symptom) ? cause_of(rule, &causes, symptom)
							   : FS_NONE;
		struct fs_finding *cause = id == FS_NONE ? NULL : finding_at(c, id);

		if (!cause || (cause->silenced && rule->is_doubtful) ||
		    (rule->keeps_worse && symptom->severity > cause->severity) ||
		    (fs_finding_is_stale(cause) && !fs_finding_is_stale(symptom)))
			continue;
		if (cause->evidence_count < 2 * FS_MANY)
			fs_finding_evidence(cause, "also: %s", symptom->summary);
		symptom->withdrawn = true;
	}
	fs_map_free(&causes);
}

void fs_fold_hosts(struct fs_check *c)
{
	for (size_t i = 0; c->facts->site->host_count && i < FS_COUNT(consequences); i++)
		fold(c, &consequences[i]);
}

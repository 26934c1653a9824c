/* Kernel modules that similar hosts have loaded. One that a host has beyond those is no fault. */
#include <inttypes.h>

#include "check/host_traits.h"
#include "model/ports.h"
#include "util/scan.h"

enum { MOST_MODULES = 64 };

static const struct fs_fault of_rdma = {
	.kind = FS_KIND_HOST_SETTING,
	.aspect = "module",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Load it with modprobe, and find why it was not loaded when the host started.",
};
static const struct fs_fault of_gpus = {
	.kind = FS_KIND_GPUDIRECT,
	.aspect = "module",
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Load it with modprobe. If that fails, build it again for this kernel and this "
		  "RDMA driver.",
};
static const struct fs_fault no_gpudirect = {
	.kind = FS_KIND_GPUDIRECT,
	.aspect = "absent",
	.severity = FS_INFO,
	.badness = 4,
	.action = "If jobs should send straight from the GPUs' memory, load nvidia_peermem.",
	.many = "hosts have neither nvidia_peermem nor DMA-BUF, so GPUDirect RDMA is off",
	.folds_from = 2,
};

/* Each module that any host has is a bit. */
struct modules {
	struct fs_check *c;
	struct fs_map bit_by_name;
	const char *names[MOST_MODULES];
	uint64_t of_gpus, peer_memory, nvidia;

	struct fs_map fault_by_lack; /* the hosts that lack the same ones share a fault */
	const struct fs_fault **faults;
};

static uint64_t bit_of(struct modules *m, const char *name)
{
	/* The first was replaced by the second. */
	if (!strcmp(name, "nv_peer_mem"))
		name = "nvidia_peermem";
	fs_id bit = fs_map_get(&m->bit_by_name, fs_hash_string(name));

	if (bit != FS_NONE)
		return FS_BIT(bit);
	bit = m->bit_by_name.count;
	if (bit == MOST_MODULES)
		return 0;
	m->c->arena->failed |= fs_map_put(&m->bit_by_name, fs_hash_string(name), bit) != 0;
	m->names[bit] = name;
	if (fs_starts_with(name, "nvidia") || !strcmp(name, "amdgpu") || !strcmp(name, "gdrdrv"))
		m->of_gpus |= FS_BIT(bit);
	return FS_BIT(bit);
}

static uint64_t loaded_on(struct modules *m, const struct fs_site_host *host)
{
	uint64_t loaded = 0;

	for (uint32_t i = 0; i < host->setting_count; i++)
		if (host->settings[i].origin == FS_FROM_MODULES)
			loaded |= bit_of(m, host->settings[i].name);
	return loaded;
}

static bool is_judged(const struct fs_site_host *host)
{
	return host->known & FS_HOST_KNOWS_MODULES;
}

struct lack {
	uint64_t modules;
	bool is_planned, is_blamed;
};

static const char *lack_words(struct modules *m, struct lack lack)
{
	struct fs_naming *names = m->c->names;
	const char *list = "";

	fs_for_each_bit(bit, lack.modules)
		list = fs_naming_text(names, "%s%s%s", list, *list ? ", " : "", m->names[bit]);
	return fs_naming_text(names, "not loaded %s, which %s", list,
			      lack.is_blamed ? fs_norm_holders(lack.is_planned)
					     : "other hosts of that model have");
}

static const struct fs_fault *fault_of(struct modules *m, struct lack lack, const char *words)
{
	uint64_t key = fs_hash_string(words);
	fs_id id = fs_map_get(&m->fault_by_lack, key);

	if (id != FS_NONE)
		return m->faults[id];
	struct fs_fault *fault =
		fs_check_own_fault(m->c, lack.modules & m->of_gpus ? &of_gpus : &of_rdma);

	id = m->fault_by_lack.count;
	if (!fault || fs_map_put(&m->fault_by_lack, key, id)) {
		m->c->arena->failed = true;
		return NULL;
	}
	fault->basis = lack.is_planned ? FS_MEASURED : FS_INFERRED;
	fault->many = fs_naming_text(m->c->names, "hosts have %s", words);
	fault->group = fs_naming_text(m->c->names, "%016" PRIx64, key);
	fault->folds_from = 2;
	if (!lack.is_blamed) {
		fault->severity = FS_INFO;
		fault->aspect = "module-mixed";
	}
	m->faults[id] = fault;
	return fault;
}

static void report(struct modules *m, const struct fs_site_host *host, struct lack lack)
{
	if (!lack.modules)
		return;
	const char *words = lack_words(m, lack);
	struct fs_finding *finding = fs_check_find_at_host(m->c, fault_of(m, lack, words), host);

	FS_MEASURE(finding, "module", m->names[__builtin_ctzll(lack.modules)]);
	fs_finding_summary(finding, "%s has %s", fs_name_host(m->c, host), words);
	if (lack.modules & m->peer_memory)
		fs_finding_evidence(
			finding, "%s",
			host->has_dma_buf
				? "only programs that use DMA-BUF have GPUDirect RDMA here"
				: "without it, data passes through the host's memory");
	if (!lack.is_blamed)
		fs_finding_spare_hosts(finding);
}

static void judge_class(struct modules *m, const struct fs_host_class *class, uint64_t *loaded)
{
	bool is_planned = class->is_planned && is_judged(class->pattern);
	uint64_t usual = is_planned ? loaded_on(m, class->pattern) : 0, common = 0;
	uint32_t counts[MOST_MODULES] = { 0 }, voters = 0;

	for (uint32_t i = 0; i < class->count; i++) {
		loaded[i] = loaded_on(m, class->members[i]);
		voters += is_judged(class->members[i]);
		fs_for_each_bit(bit, loaded[i])
			counts[bit]++;
	}
	for (unsigned bit = 0; bit < MOST_MODULES && !is_planned; bit++) {
		if (fs_is_usual(counts[bit], voters))
			usual |= FS_BIT(bit);
		else if (counts[bit] && !fs_is_usual(voters - counts[bit], voters))
			common |= FS_BIT(bit);
	}
	for (uint32_t i = 0; i < class->count; i++) {
		const struct fs_site_host *host = class->members[i];
		uint64_t lacks = usual & ~loaded[i];

		if (!is_judged(host))
			continue;
		report(m, host, (struct lack){ lacks & m->of_gpus, is_planned, true });
		report(m, host, (struct lack){ lacks & ~m->of_gpus, is_planned, true });
		report(m, host, (struct lack){ common & ~loaded[i] });
		if (!is_planned && loaded[i] & m->nvidia && host->port_count &&
		    !host->has_dma_buf && !((loaded[i] | usual | common) & m->peer_memory))
			fs_finding_summary(
				fs_check_find_at_host(m->c, &no_gpudirect, host),
				"%s has neither nvidia_peermem nor DMA-BUF, so GPUDirect "
				"RDMA is off",
				fs_name_host(m->c, host));
	}
}

static void run(struct fs_check *c)
{
	enum { MOST_REPORTS = 3 }; /* of one host */
	const struct fs_similar_hosts *similar = c->facts->similar;
	uint32_t hosts = c->facts->site->host_count + 1;
	uint64_t *loaded = FS_NEW(c->arena, uint64_t, hosts);
	struct modules m = {
		.c = c,
		.faults = FS_NEW(c->arena, const struct fs_fault *, (size_t)MOST_REPORTS *hosts),
	};

	m.peer_memory = bit_of(&m, "nvidia_peermem");
	m.nvidia = bit_of(&m, "nvidia");
	for (uint32_t i = 0; i < similar->class_count && !c->arena->failed; i++)
		judge_class(&m, &similar->classes[i], loaded);
	fs_map_free(&m.bit_by_name);
	fs_map_free(&m.fault_by_lack);
}

const struct fs_rule fs_rule_host_modules = { .run = run, .scopes = FS_SCOPE_SITE };

/* GPUs that are gone from the PCI bus, or whose link has fewer lanes than it should. */
#include "check/host_traits.h"

/* A host's further GPUs are not compared. Fewer hosts than MIN_DESIGN are no build of their own. */
enum { MOST_GPUS = 64, MOST_LANES = 32, MIN_DESIGN = 3 };

#define MISSING                                                                                  \
	.kind = FS_KIND_GPU_MISSING, .badness = 8, .folds_from = 2,                              \
	.action = "Read the kernel's log, and see whether lspci lists the GPU. Power-cycle the " \
		  "host; if the GPU stays away, have it reseated."
#define NARROW                                                                \
	.kind = FS_KIND_PCIE, .aspect = "gpu", .badness = 7, .folds_from = 2, \
	.action = "Reseat the GPU and its riser, and check that its slot and the BIOS allow more."

static const struct fs_fault fewer = { MISSING, .severity = FS_WARNING, .basis = FS_INFERRED,
				       .group = "inferred",
				       .many = "hosts have fewer GPUs than similar hosts" };
static const struct fs_fault fewer_than_planned = { MISSING, .severity = FS_CRITICAL,
						    .many = "hosts have fewer GPUs than the plan" };
static const struct fs_fault fallen = { MISSING, .severity = FS_CRITICAL, .group = "fallen",
					.many = "hosts have a GPU that has fallen off the bus" };
static const struct fs_fault mixed = {
	.kind = FS_KIND_GPU_MISSING,
	.aspect = "mixed",
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 8,
	.action = "If they are built so, no action is needed. With a good host's snapshot as "
		  "--plan, those that are wrong are named.",
	.many = "hosts have fewer GPUs than other hosts of that model",
	.folds_from = 2,
};
static const struct fs_fault narrow = { NARROW, .severity = FS_WARNING, .basis = FS_INFERRED,
					.group = "inferred",
					.many = "GPUs have a narrower PCIe link than others" };
static const struct fs_fault narrower_than_planned = {
	NARROW, .severity = FS_WARNING, .many = "GPUs have a narrower PCIe link than in the plan"
};
static const struct fs_fault below_best = { NARROW, .severity = FS_INFO, .group = "best",
					    .many = "GPUs have a PCIe link below their best" };

struct gpus {
	const struct fs_pci_function *at[MOST_GPUS]; /* by address */
	uint32_t count, working;
	const struct fs_pci_function *fallen; /* the first that is listed, but off the bus */
};

/* Where no GPU has a driver, the module is to blame. */
static bool is_working(const struct gpus *gpus, const struct fs_pci_function *gpu)
{
	if (gpu->flags & FS_FUNCTION_IS_OFF_BUS)
		return false;
	for (uint32_t i = 0; !gpu->driver && i < gpus->count; i++)
		if (gpus->at[i]->driver && gpus->at[i]->device_id == gpu->device_id)
			return false;
	return true;
}

/* False if the host does not tell. */
static bool list_gpus(struct gpus *gpus, const struct fs_site_host *host)
{
	gpus->count = gpus->working = 0;
	gpus->fallen = NULL;
	for (uint32_t i = 0; i < host->function_count && gpus->count < MOST_GPUS; i++)
		if (host->functions[i].flags & FS_FUNCTION_IS_GPU && !host->functions[i].physical)
			gpus->at[gpus->count++] = &host->functions[i];
	for (uint32_t i = 0; i < gpus->count; i++) {
		gpus->working += is_working(gpus, gpus->at[i]);
		if (!gpus->fallen && gpus->at[i]->flags & FS_FUNCTION_IS_OFF_BUS)
			gpus->fallen = gpus->at[i];
	}
	return host->known & FS_HOST_KNOWS_FUNCTIONS;
}

/* An idle GPU lowers its link's speed, but not its width. 0 if it is unknown. */
static unsigned lanes_of(const struct fs_pci_function *gpu)
{
	unsigned lanes = gpu->bridge ? gpu->bridge_link.width : gpu->link.width;

	return lanes <= MOST_LANES ? lanes : 0;
}

/* The GPUs of one class of hosts. */
struct survey {
	const struct fs_host_class *class;
	bool is_planned;
	struct gpus pattern; /* the plan's, or those of a host that has the commonest number */
	uint32_t voters, hosts_by_count[MOST_GPUS + 1];
	uint8_t usual_lanes[MOST_GPUS]; /* as in `pattern`; 0 if nothing is usual */
};

/* Its place in the pattern, or FS_NONE. Another BIOS may number the buses differently. */
static fs_id slot_of(const struct survey *s, const struct gpus *gpus, uint32_t index)
{
	if (gpus->count == s->pattern.count)
		return index;
	for (fs_id slot = 0; slot < s->pattern.count; slot++)
		if (!strcmp(s->pattern.at[slot]->address, gpus->at[index]->address))
			return slot;
	return FS_NONE;
}

/* Of two numbers that are equally common, the higher one gives the pattern. */
static void count_gpus(struct survey *s)
{
	struct gpus gpus;

	for (uint32_t i = 0; i < s->class->count; i++) {
		if (!list_gpus(&gpus, s->class->members[i]))
			continue;
		s->voters++;
		s->hosts_by_count[gpus.working]++;
		if ((FS_COMPARE(s->hosts_by_count[gpus.working],
				s->hosts_by_count[s->pattern.working])
			     ?: FS_COMPARE(gpus.working, s->pattern.working)) > 0)
			s->pattern = gpus;
	}
}

static void find_usual_lanes(struct survey *s)
{
	uint32_t votes[MOST_GPUS][MOST_LANES + 1], voters[MOST_GPUS] = { 0 };
	struct gpus gpus;

	memset(votes, 0, s->pattern.count * sizeof(*votes));
	for (uint32_t member = 0; s->pattern.count && member < s->class->count; member++) {
		list_gpus(&gpus, s->class->members[member]);
		for (uint32_t i = 0; i < gpus.count; i++) {
			fs_id slot = slot_of(s, &gpus, i);

			if (slot == FS_NONE || !lanes_of(gpus.at[i]))
				continue;
			votes[slot][lanes_of(gpus.at[i])]++;
			voters[slot]++;
		}
	}
	for (fs_id slot = 0; slot < s->pattern.count; slot++)
		for (unsigned lanes = 1; lanes <= MOST_LANES; lanes++)
			if (fs_is_usual(votes[slot][lanes], voters[slot]))
				s->usual_lanes[slot] = lanes;
}

static void survey_class(struct survey *s)
{
	s->is_planned = s->class->is_planned && list_gpus(&s->pattern, s->class->pattern);
	for (fs_id slot = 0; s->is_planned && slot < s->pattern.count; slot++)
		s->usual_lanes[slot] = lanes_of(s->pattern.at[slot]);
	if (s->is_planned)
		return;
	s->pattern = (struct gpus){ 0 };
	count_gpus(s);
	find_usual_lanes(s);
}

/* As with adapters, hosts that are many, or have at most half the GPUs, may be built so. */
static bool seems_built_so(const struct survey *s, uint32_t count)
{
	uint32_t alike = s->hosts_by_count[count];

	return s->hosts_by_count[s->pattern.working] < 2 ||
	       (alike >= MIN_DESIGN &&
		(3 * alike >= s->voters || (count && 2 * count <= s->pattern.working))) ||
	       alike == s->hosts_by_count[s->pattern.working];
}

static const struct fs_fault *fault_of_count(const struct survey *s, const struct gpus *gpus)
{
	if (gpus->fallen)
		return &fallen;
	if (gpus->working >= s->pattern.working)
		return NULL;
	if (s->is_planned)
		return &fewer_than_planned;
	return seems_built_so(s, gpus->working) ? &mixed : &fewer;
}

static void name_lost_gpus(struct fs_finding *finding, const struct survey *s,
			   const struct fs_site_host *host, const struct gpus *gpus)
{
	const char *absent = "";

	for (uint32_t i = 0; gpus->count < s->pattern.count && i < s->pattern.count; i++)
		if (!fs_host_function(host, s->pattern.at[i]->address))
			absent = fs_finding_join(finding, absent, s->pattern.at[i]->address);
	if (*absent)
		fs_finding_evidence(finding, "the PCI bus lacks %s", absent);
	for (uint32_t i = 0; i < gpus->count; i++)
		if (!is_working(gpus, gpus->at[i]))
			fs_finding_evidence(finding, "the GPU at %s %s", gpus->at[i]->address,
					    gpus->at[i]->flags & FS_FUNCTION_IS_OFF_BUS
						    ? "is still listed, but does not answer"
						    : "has no driver");
}

static void judge_count(struct fs_check *c, const struct survey *s, const struct fs_site_host *host,
			const struct gpus *gpus)
{
	const struct fs_fault *fault = fault_of_count(s, gpus);

	if (!fault)
		return;
	struct fs_finding *finding = fs_check_find_at_host(c, fault, host);

	FS_MEASURE_EXPECTED(finding, "gpus", gpus->working,
			    FS_MAX(s->pattern.working, gpus->fallen ? gpus->count : 0));
	if (gpus->fallen)
		fs_finding_summary(finding,
				   "%s has {this} of its {this.expected} GPUs: %s has fallen off "
				   "the bus",
				   fs_name_host(c, host), gpus->fallen->address);
	else
		fs_finding_summary(finding, "%s has {this} GPU{s}; %s {this.expected}",
				   fs_name_host(c, host),
				   fault == &mixed ? "other hosts of that model have"
						   : fs_norm_holders(s->is_planned));
	name_lost_gpus(finding, s, host, gpus);
	if (fault == &mixed)
		fs_finding_spare_hosts(finding);
}

/* The width that most of the host's GPUs of this model have, if it is their best; else 0. */
static unsigned lanes_of_twins(const struct gpus *gpus, const struct fs_pci_function *gpu)
{
	uint32_t twins = 0, at_best = 0;

	for (uint32_t i = 0; i < gpus->count; i++) {
		if (gpus->at[i]->device_id != gpu->device_id)
			continue;
		twins++;
		at_best += lanes_of(gpus->at[i]) == gpu->best_link.width;
	}
	return fs_is_usual(at_best, twins) ? gpu->best_link.width : 0;
}

/* The rule on the adapters' links speaks of a narrow one above both. */
static bool shares_bridge_with_adapter(const struct fs_site_host *host,
				       const struct fs_pci_function *gpu)
{
	for (uint32_t i = 0; gpu->bridge && i < host->function_count; i++)
		if (host->functions[i].found_adapter && host->functions[i].bridge &&
		    !strcmp(host->functions[i].bridge, gpu->bridge))
			return true;
	return false;
}

static void judge_link(struct fs_check *c, const struct survey *s, const struct fs_site_host *host,
		       const struct gpus *gpus, uint32_t index)
{
	const struct fs_pci_function *gpu = gpus->at[index];
	fs_id slot = slot_of(s, gpus, index);
	unsigned lanes = lanes_of(gpu), usual = slot == FS_NONE ? 0 : s->usual_lanes[slot];
	unsigned best = gpu->bridge ? gpu->bridge_best_link.width : gpu->best_link.width;

	if (!lanes || lanes >= (usual ?: best) || shares_bridge_with_adapter(host, gpu))
		return;
	unsigned expected = usual ?: lanes_of_twins(gpus, gpu);
	const struct fs_fault *fault = !expected		? &below_best
				       : usual && s->is_planned ? &narrower_than_planned
								: &narrow;
	struct fs_host_part part = { host, gpu };
	struct fs_finding *finding = fs_check_find_at_part(c, fault, &part);

	FS_MEASURE_EXPECTED(finding, "pcie_width", lanes, expected ?: best);
	fs_finding_summary(
		finding, "the GPU at %s has a PCIe link of x{this}%s%s; %s x{this.expected}",
		fs_name_part(c, &part), gpu->bridge ? " above the bridge " : "", gpu->bridge ?: "",
		usual	   ? fs_norm_holders(s->is_planned)
		: expected ? "the host's other GPUs have"
			   : "it can do");
	if (!expected)
		fs_finding_spare_hosts(finding);
}

static bool lacks_width(FS_UNUSED const struct fs_check *c, const struct fs_site_host *host)
{
	struct gpus gpus;

	list_gpus(&gpus, host);
	for (uint32_t i = 0; i < gpus.count; i++)
		if (!lanes_of(gpus.at[i]) && !(gpus.at[i]->flags & FS_FUNCTION_IS_OFF_BUS))
			return true;
	return false;
}

static void judge_class(struct fs_check *c, const struct fs_host_class *class)
{
	struct survey s = { class };
	struct gpus gpus;

	survey_class(&s);
	for (uint32_t member = 0; member < class->count; member++) {
		if (!list_gpus(&gpus, class->members[member]))
			continue;
		judge_count(c, &s, class->members[member], &gpus);
		for (uint32_t i = 0; i < gpus.count; i++)
			judge_link(c, &s, class->members[member], &gpus, i);
	}
}

static void run(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->facts->similar->class_count; i++)
		judge_class(c, &c->facts->similar->classes[i]);
	fs_check_hosts_lack(c, FS_TOPIC_PCIE, "the PCIe link of a GPU is not given", lacks_width);
}

const struct fs_rule fs_rule_gpus = { .run = run, .scopes = FS_SCOPE_SITE };

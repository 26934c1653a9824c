#include "check/expectation.h"

#include <stdlib.h>
#include <strings.h>

#include "plan/divide.h"
#include "source/load.h"

#define NOT_USED(e, ...) fs_findings_not_checked(&(e)->unused, FS_TOPIC_EXPECTED, __VA_ARGS__)

static int load_site_plan(const struct fs_expectation *e, struct fs_plan *plan, uint32_t index,
			  struct fs_error *err)
{
	const struct fs_named_plan *named = &e->settings->plans[index];
	int status =
		fs_plan_load(plan, named->path, e->plan_columns ?: e->settings->plan_columns, err);

	plan->aliases = &e->settings->aliases;
	return status ? fs_fail_context(err, status, "%s", named->origin) : 0;
}

int fs_expectation_prepare(struct fs_expectation *e, const struct fs_settings *settings,
			   struct fs_error *err)
{
	int status = 0;

	e->settings = settings;
	e->plan.aliases = &settings->aliases;
	for (uint32_t i = 0; i < e->plan_count && !status; i++)
		status = fs_plan_load(&e->plan, e->plans[i], e->plan_columns, err);
	if (e->plan_count)
		e->chosen_plan = &e->plan;
	if (e->plan_count || !settings->plan_count)
		return status;
	e->site_plans = calloc(settings->plan_count, sizeof(*e->site_plans));
	if (!e->site_plans)
		return fs_fail_memory(err);
	e->site_plan_count = settings->plan_count;
	for (uint32_t i = 0; i < e->site_plan_count && !status; i++)
		status = load_site_plan(e, &e->site_plans[i], i, err);
	return status;
}

/*
 * Returns 1 if most cables are as planned. They are counted against the smaller of the two, since a
 * plan may cover a part of the subnet, and most of a subnet may be switched off.
 */
static int plan_fits(struct fs_expectation *e, const struct fs_plan *plan, const char *path,
		     const struct fs_fabric *f, struct fs_error *err)
{
	struct fs_plan_result result = { 0 };
	struct fs_cabling cabling;
	int status = fs_cabling_init(&cabling, f, NULL)
			     ? fs_fail_memory(err)
			     : fs_plan_compare(&result, plan, cabling.f, err);
	uint32_t cables = cabling.f->link_count;
	uint32_t planned = plan->row_count - result.counts[FS_PLAN_REPEAT];
	uint32_t found = 0;

	/* Another subnet may be cabled just alike, so names that only cables suggest do not count.
	 */
	for (uint32_t row = 0; !status && row < plan->row_count; row++) {
		const struct fs_planned_link *link = &result.links[row];

		found += link->naming != FS_NAME_BY_CABLING &&
			 (link->state == FS_PLAN_MATCHED || link->state == FS_PLAN_UNCLEAR ||
			  link->state == FS_PLAN_UNNAMED);
	}
	fs_plan_result_free(&result);
	fs_cabling_free(&cabling);
	if (status == -ENOMEM)
		return status;
	if (!status && found > FS_MIN(planned, cables) / 2)
		return 1;
	if (status)
		NOT_USED(e, "the plan %s was not used: %s", path, err->text);
	else
		NOT_USED(e,
			 "the plan %s seems to be another subnet's, with %u of its %u cables here; "
			 "--plan compares it anyway",
			 path, found, planned);
	return 0;
}

int fs_expectation_choose_plans(struct fs_expectation *e, const struct fs_fabric *f,
				struct fs_error *err)
{
	uint32_t first = 0;

	for (uint32_t i = 0; i < e->site_plan_count; i++) {
		const struct fs_plan *plan = &e->site_plans[i];
		int fits = plan->row_count ? plan_fits(e, plan, e->settings->plans[i].path, f, err)
					   : 0;

		if (fits > 0 && !e->chosen_plan) {
			first = i;
			e->chosen_plan = plan;
			continue;
		}
		/* Further plans are added to the first. */
		int status = fits > 0 && fs_plan_add_share(&e->site_plans[first], plan, NULL, 0)
				     ? fs_fail_memory(err)
				     : FS_MIN(fits, 0);

		if (status)
			return status;
	}
	return 0;
}

/* `homes` is by row of the plan. */
static int share_named_plans(struct fs_expectation *e, const fs_id *homes, struct fs_error *err)
{
	for (uint32_t row = 0; row < e->plan.row_count; row++)
		if (homes[row] == FS_NONE)
			return fs_fail(err, -EINVAL,
				       "nothing tells which subnet the plan %s is of; check one "
				       "subnet with --subnet NAME",
				       e->plan.rows[row].file);
	for (fs_id id = 0; id < e->share_count; id++)
		if (fs_plan_add_share(&e->shares[id], &e->plan, homes, id))
			return fs_fail_memory(err);
	return 0;
}

static int share_site_plan(struct fs_expectation *e, uint32_t index, const struct fs_site *site,
			   const fs_id *homes, struct fs_error *err)
{
	const struct fs_plan *plan = &e->site_plans[index];
	const char *path = e->settings->plans[index].path;
	int status = 0;

	if (plan->row_count && homes[0] == FS_NONE)
		NOT_USED(e, "the plan %s was not used: nothing tells which subnet it is of", path);
	for (fs_id id = 0; id < e->share_count && status >= 0; id++) {
		struct fs_plan share = { 0 };

		status = fs_plan_add_share(&share, plan, homes, id) ? fs_fail_memory(err) : 0;
		if (!status && share.row_count)
			status = plan_fits(e, &share, path, &site->subnets[id], err);
		if (status > 0 && fs_plan_add_share(&e->shares[id], plan, homes, id))
			status = fs_fail_memory(err);
		fs_plan_free(&share);
	}
	return FS_MIN(status, 0);
}

/* NULL without memory. */
static const fs_id *find_homes(struct fs_expectation *e, const struct fs_plan *plan,
			       const struct fs_site *site)
{
	fs_id *homes = FS_NEW(&e->unused.arena, fs_id, plan->row_count + 1);

	return homes && !fs_plan_divide(plan, site, homes) ? homes : NULL;
}

static bool narrow_plan(struct fs_expectation *e, struct fs_plan *plan, const struct fs_site *site,
			fs_id kept)
{
	const fs_id *homes = plan->row_count ? find_homes(e, plan, site) : NULL;

	if (homes)
		fs_plan_drop_others(plan, homes, kept);
	return homes || !plan->row_count;
}

int fs_expectation_narrow(const struct fs_site *site, fs_id kept, void *expectation,
			  struct fs_error *err)
{
	struct fs_expectation *e = expectation;
	bool has_room = narrow_plan(e, &e->plan, site, kept);

	for (uint32_t i = 0; i < e->site_plan_count && has_room; i++)
		has_room = narrow_plan(e, &e->site_plans[i], site, kept);
	if (e->plan_count && !e->plan.row_count) {
		NOT_USED(e, "the plan %s is of another subnet", e->plans[0]);
		e->chosen_plan = NULL;
	}
	return has_room ? 0 : fs_fail_memory(err);
}

int fs_expectation_share_plans(struct fs_expectation *e, const struct fs_site *site,
			       struct fs_subnet_question *questions, struct fs_error *err)
{
	uint32_t count = fs_site_real_subnets(site);
	const fs_id *homes;
	int status = 0;

	if (!count && e->plan_count)
		return fs_fail(err, -EINVAL, "the input has no topology to compare with the plan");
	if (count == 1) {
		status = fs_expectation_choose_plans(e, site->subnets, err);
		questions->plan = e->chosen_plan;
	}
	if (count <= 1 || !(e->plan_count || e->site_plan_count))
		return status;
	if (!(e->shares = FS_NEW(&e->unused.arena, struct fs_plan, count)))
		return fs_fail_memory(err);
	e->share_count = count;
	if (e->plan_count)
		status = (homes = find_homes(e, &e->plan, site)) ? share_named_plans(e, homes, err)
								 : fs_fail_memory(err);
	for (uint32_t i = 0; i < e->site_plan_count && !status; i++)
		status = (homes = find_homes(e, &e->site_plans[i], site))
				 ? share_site_plan(e, i, site, homes, err)
				 : fs_fail_memory(err);
	for (fs_id id = 0; id < count; id++)
		questions[id].plan = e->shares[id].row_count ? &e->shares[id] : NULL;
	return status;
}

static int recall_repairs(struct fs_expectation *e, const char *directory, int64_t time,
			  struct fs_error *err)
{
	return fs_repairs_load(&e->repairs, directory,
			       time && !e->is_of_present ? fs_reading_ms(time) + 999 : 0, err);
}

static int refuse_many(struct fs_error *err)
{
	return fs_fail(err, -E2BIG, "the memory holds more than %d subnets", FS_MOST_MEMORIES);
}

/* Each subnet of a saved reading is a memory of its own. */
static int recall_reading(struct fs_expectation *e, const char *path, struct fs_error *err)
{
	struct fs_site site;
	int status = fs_load_site(&site, &path, 1, err);
	uint32_t count = fs_site_real_subnets(&site);

	if (!status && !count)
		status = fs_fail(err, -ENODATA, "%s tells of hosts, but of no fabric", path);
	if (!status && e->memory_count + count > FS_MOST_MEMORIES)
		status = refuse_many(err);
	for (fs_id id = 0; id < count && !status; id++) {
		e->sources[e->memory_count] = (struct fs_memory_source){ .path = path };
		e->remembered[e->memory_count++] = site.subnets[id];
		site.subnets[id] = (struct fs_fabric){ 0 };
	}
	fs_arena_adopt(&e->unused.arena, &site.arena);
	fs_site_free(&site);
	return status;
}

static int recall(struct fs_expectation *e, const char *path, int64_t time, struct fs_error *err)
{
	if (e->memory_count == FS_MOST_MEMORIES)
		return refuse_many(err);
	struct fs_memory_source *source = &e->sources[e->memory_count];

	*source = (struct fs_memory_source){ .path = path, .is_store = true };
	int status =
		fs_state_recall(&source->store, &e->remembered[e->memory_count], path, time, err);
	uint32_t known_repairs = e->repairs.count;

	if (!status)
		e->memory_count++;
	if (status && status != -ENODATA)
		return status;
	int repairs_status = recall_repairs(e, path, time, err);

	/* Where no daemon runs, a store holds only repairs. */
	return repairs_status ?: e->repairs.count > known_repairs ? 0 : status;
}

/* It qualifies the other findings, so it ranks with the readings that are missing. */
enum { HARM_OF_UNREADABLE_MEMORY = 16 };

static const struct fs_fault unreadable_memory = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "memory",
	.severity = FS_WARNING,
	.badness = 10,
	.action = "Until it is restored or moved away, lost nodes and links may go unnoticed. "
		  "--memory names another, or turns it off.",
};

/* It is in order that a memory is not there, is still empty, or is not for this user. */
static bool is_fault_of_memory(int status)
{
	return status != -ENOENT && status != -ENODATA && status != -EACCES && status != -EPERM;
}

/* A memory that the command line did not ask for must not keep anyone from checking. */
static int go_on_without(struct fs_expectation *e, int status, const struct fs_error *err)
{
	if (!status || status == -ENOMEM)
		return status;
	NOT_USED(e, "the memory of the subnet could not be read: %s", err->text);
	if (is_fault_of_memory(status))
		fs_finding_evidence(e->unused.count
					    ? e->unused.items[0]
					    : fs_finding_add(&e->unused, &unreadable_memory),
				    "%s", err->text);
	return 0;
}

static int recall_store(struct fs_expectation *e, const char *directory, int64_t time,
			struct fs_error *err)
{
	if (!fs_may_hold_store(directory))
		return 0;
	for (uint32_t i = 0; i < e->memory_count; i++)
		if (!strcmp(e->sources[i].path, directory))
			return 0;
	const char *path = fs_arena_strdup(&e->unused.arena, directory);

	return e->unused.arena.failed ? fs_fail_memory(err) : recall(e, path, time, err);
}

static int recall_instance(struct fs_expectation *e, const char *instance, int64_t time,
			   struct fs_error *err)
{
	struct fs_daemon_files files;
	int status = fs_daemon_find_files(&files, instance, err);

	return go_on_without(e, status ?: recall_store(e, files.state_dir, time, err), err);
}

/* The judge takes adjacent memories, so those that begin too late to be used go to the end. */
static void move_later_ones_back(struct fs_expectation *e)
{
	uint32_t usable = 0;

	for (uint32_t i = 0; i < e->memory_count; i++) {
		struct fs_memory_source source = e->sources[i];
		struct fs_fabric f = e->remembered[i];

		if (source.store.begins_later)
			continue;
		e->sources[i] = e->sources[usable];
		e->remembered[i] = e->remembered[usable];
		e->sources[usable] = source;
		e->remembered[usable++] = f;
	}
}

/* Instances come first: a site that has moved to them may still have the plain daemon's store. */
static int recall_defaults(struct fs_expectation *e, int64_t time, struct fs_error *err)
{
	struct fs_instances instances;
	struct fs_daemon_files named, usual;
	int status = go_on_without(e, fs_instances_list(&instances, err), err);

	for (unsigned i = 0; !status && i < instances.count; i++)
		status = recall_instance(e, instances.names[i], time, err);
	status = status ?: fs_daemon_default_files(&usual, NULL, err);
	if (status)
		return status;
	status = fs_daemon_find_files(&named, NULL, err);
	if (!status && strcmp(named.state_dir, usual.state_dir) != 0)
		status = recall_store(e, named.state_dir, time, err);
	status = go_on_without(e, status, err);
	return status ?: go_on_without(e, recall_store(e, usual.state_dir, time, err), err);
}

static bool is_off(const char *memory)
{
	return !strcasecmp(memory, "off");
}

/* A saved reading stands in for the store's memory, but not for its repairs. */
static int recall_file(struct fs_expectation *e, const char *path, int64_t time,
		       struct fs_error *err)
{
	struct fs_daemon_files files;
	int status = recall_reading(e, path, err);

	if (status)
		return status;
	status = fs_daemon_choose(&files, err) ?: recall_repairs(e, files.state_dir, time, err);
	return go_on_without(e, status, err);
}

int fs_expectation_recall(struct fs_expectation *e, const char *state_dir, int64_t time,
			  struct fs_error *err)
{
	const char *named = e->memory ?: state_dir ?: e->settings->memory;
	int status;

	if (!named)
		status = recall_defaults(e, time, err);
	else if (named != state_dir && is_off(named))
		status = 0;
	else if (fs_may_hold_store(named))
		status = recall(e, named, time, err);
	else
		status = recall_file(e, named, time, err);
	if (e->unused.arena.failed)
		return fs_fail_memory(err);
	if (!e->memory && !state_dir)
		status = go_on_without(e, status, err);
	move_later_ones_back(e);
	return status;
}

int fs_expectation_go_back(struct fs_expectation *e, const struct fs_fabric *f, int64_t time,
			   struct fs_error *err)
{
	int status = 0;

	for (uint32_t i = 0; i < e->memory_count && time && !status; i++) {
		struct fs_memory_source *source = &e->sources[i];

		if (!source->is_store || source->store.begins_later ||
		    e->remembered[i].time <= time || !fs_is_same_subnet(f, &e->remembered[i]))
			continue;
		fs_fabric_free(&e->remembered[i]);
		status =
			fs_state_recall(&source->store, &e->remembered[i], source->path, time, err);
	}
	move_later_ones_back(e);
	return status;
}

void fs_expectation_ask(const struct fs_expectation *e, struct fs_question *question)
{
	uint32_t first = 0, end = e->memory_count;

	/* A store that began after the reading cannot tell what the subnet had by then. */
	while (first < end && e->sources[first].store.begins_later)
		first++;
	while (first < end && e->sources[end - 1].store.begins_later)
		end--;
	const char *named = e->memory ?: e->settings->memory;

	if (e->earlier && !e->memory && !(named && is_off(named)))
		question->earlier = e->earlier;
	question->plan = e->chosen_plan;
	question->repairs = &e->repairs;
	question->remembered = e->remembered + first;
	question->remembered_count = end - first;
}

const struct fs_memory_source *fs_expectation_source(const struct fs_expectation *e,
						     const struct fs_facts *facts)
{
	for (uint32_t i = 0; i < e->memory_count; i++)
		if (facts->remembered == &e->remembered[i])
			return &e->sources[i];
	return NULL;
}

static bool has_subnet(const struct fs_verdict *verdict, const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < verdict->subnet_count; i++)
		if (fs_is_same_subnet(verdict->subnets[i].facts.f, f))
			return true;
	return false;
}

static int explain_unused_memory(struct fs_expectation *e, uint32_t index,
				 const struct fs_verdict *verdict, bool is_any_used,
				 struct fs_error *err)
{
	const char *path = e->sources[index].path;
	bool is_of_site = has_subnet(verdict, &e->remembered[index]);

	if (is_of_site && e->sources[index].store.begins_later)
		NOT_USED(e, "perfmgr's memory in %s begins after this reading was taken", path);
	else if (!is_of_site && e->memory && !is_any_used)
		return fs_fail(err, -EINVAL,
			       "--memory %s is of another subnet: it shares too few switches with "
			       "the one that is checked",
			       path);
	else if (!is_of_site)
		NOT_USED(e, "the memory in %s is of another subnet", path);
	return 0;
}

static int account_for_memories(struct fs_expectation *e, const struct fs_verdict *verdict,
				struct fs_error *err)
{
	bool is_any_used = false, is_any_lacking = false;
	int status = 0;

	for (uint32_t i = 0; i < verdict->subnet_count; i++) {
		const struct fs_facts *facts = &verdict->subnets[i].facts;
		const struct fs_memory_source *source = fs_expectation_source(e, facts);

		is_any_used |= source != NULL;
		is_any_lacking |= !source && facts->scope == FS_SCOPE_SUBNET;
		if (source && source->store.is_shard)
			NOT_USED(
				e,
				"%s is one shard's store, which remembers only the lost links that "
				"end at its own switches",
				source->path);
	}
	for (uint32_t i = 0; is_any_lacking && !status && i < e->memory_count; i++)
		status = explain_unused_memory(e, i, verdict, is_any_used, err);
	return status;
}

/* Without the memory a verdict may be too mild, so it must not pass for a whole one. */
static int report_unreadable_memory(struct fs_expectation *e, struct fs_findings *list)
{
	const struct fs_finding *noted = e->unused.items[0];
	struct fs_finding *finding = fs_finding_add(list, &unreadable_memory);

	fs_finding_set_harm(finding, HARM_OF_UNREADABLE_MEMORY);
	fs_finding_summary(finding, "the memory of the subnet could not be read");
	for (uint32_t i = 0; i < noted->evidence_count; i++)
		fs_finding_evidence(finding, "%s", noted->evidence[i]);
	fs_findings_silence(&e->unused, e->settings->silences, e->settings->silence_count);
	if (finding)
		finding->silenced = noted->silenced;
	return fs_findings_rank(list);
}

int fs_expectation_account(struct fs_expectation *e, struct fs_verdict *verdict,
			   struct fs_error *err)
{
	int status = account_for_memories(e, verdict, err);

	for (uint32_t i = 0; i < e->unused.not_checked_count; i++)
		fs_findings_not_checked(&verdict->findings, FS_TOPIC_EXPECTED, "%s",
					e->unused.not_checked[i].reason);
	if (!status && e->unused.count && report_unreadable_memory(e, &verdict->findings))
		return fs_fail_memory(err);
	if (!status && (e->unused.arena.failed || verdict->findings.arena.failed))
		return fs_fail_memory(err);
	return status;
}

void fs_expectation_free(struct fs_expectation *e)
{
	for (uint32_t i = 0; i < e->memory_count; i++)
		fs_fabric_free(&e->remembered[i]);
	for (uint32_t i = 0; i < e->site_plan_count; i++)
		fs_plan_free(&e->site_plans[i]);
	for (uint32_t i = 0; i < e->share_count; i++)
		fs_plan_free(&e->shares[i]);
	free(e->site_plans);
	fs_plan_free(&e->plan);
	fs_repairs_free(&e->repairs);
	fs_findings_free(&e->unused);
	free(e->plans);
}

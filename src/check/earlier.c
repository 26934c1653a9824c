/* Reads and judges the earlier reading of `--since`. */
#include "check/examination.h"
#include "check/since.h"

int fs_examination_load_earlier(struct fs_examination *x, const struct fs_source *source,
				struct fs_earlier *earlier, struct fs_error *err)
{
	struct fs_source saved = { .name_map = source->name_map,
				   .name_subnets = fs_settings_name_subnets,
				   .settings = &x->settings };

	x->expectation.earlier = &earlier->site;
	x->expectation.earlier_name = earlier->name;
	return fs_source_load_site(&saved, (char *const *)&earlier->name, 1, &earlier->site, err);
}

/* Gives an earlier subnet the name, the plan and the memory of the present one. */
static int follow(const struct fs_examination *x, fs_id present, struct fs_earlier *earlier,
		  fs_id id, struct fs_subnet_question *question, struct fs_error *err)
{
	const struct fs_subnet_notes *notes = &x->subnet_notes[present];
	const struct fs_fabric *remembered = x->verdict.subnets[present].facts.remembered;
	struct fs_fabric *f = &earlier->site.subnets[id];
	struct fs_recollection store = { 0 };
	int status = 0;

	f->name = x->site.subnets[present].name ?: f->name;
	question->plan = f->content & FS_HAS_TOPOLOGY ? x->questions[present].plan : NULL;
	if (notes->memory_is_store) {
		status = fs_state_recall(&store, &earlier->recalled[id], notes->memory, f->time,
					 err);
		remembered = store.begins_later ? NULL : &earlier->recalled[id];
	}
	if (remembered)
		earlier->remembered[id] = *remembered;
	return status;
}

static void drop_other_subnets(const struct fs_examination *x, struct fs_earlier *earlier)
{
	struct fs_findings *list = &earlier->verdict.findings;
	fs_id kept = fs_since_counterpart(&earlier->verdict, &x->verdict, 0);

	for (uint32_t i = 0; i < list->count; i++)
		list->items[i]->withdrawn =
			list->items[i]->subnet_name && list->items[i]->subnet != kept;
	list->has_several_subnets = false;
	fs_findings_prune(list);
}

int fs_examination_judge_earlier(const struct fs_examination *x, struct fs_earlier *earlier,
				 struct fs_error *err)
{
	struct fs_site *site = &earlier->site;
	uint32_t count = fs_site_real_subnets(site), present_count = fs_site_real_subnets(&x->site);
	struct fs_subnet_question questions[FS_MAX_SUBNETS] = { 0 };
	bool shares_any = !count || !present_count;
	int status = 0;

	earlier->remembered = FS_NEW(&site->arena, struct fs_fabric, count + 1);
	earlier->recalled = FS_NEW(&site->arena, struct fs_fabric, count + 1);
	if (!earlier->remembered || !earlier->recalled)
		return fs_fail_memory(err);
	for (fs_id id = 0; id < count && !status; id++) {
		fs_id present = fs_since_find_subnet(x->site.subnets, present_count,
						     &site->subnets[id], count == 1);

		shares_any |= present != FS_NONE;
		if (present != FS_NONE)
			status = follow(x, present, earlier, id, &questions[id], err);
	}
	if (!status && !shares_any)
		return fs_fail(err, -EINVAL,
			       "--since %s is of another subnet: it shares too few switches with "
			       "the one that is checked",
			       earlier->name);
	status = status
			 ?: fs_judge(&earlier->verdict, site,
				     &(struct fs_question){ .settings = &x->settings,
							    .host_plan = x->verdict.similar.plan,
							    .remembered = earlier->remembered,
							    .remembered_count = count,
							    .input = earlier->name,
							    .subnets = questions },
				     err);
	if (!status && x->is_narrowed)
		drop_other_subnets(x, earlier);
	return status;
}

void fs_earlier_free(struct fs_earlier *earlier)
{
	fs_verdict_free(&earlier->verdict);
	for (fs_id id = 0; earlier->recalled && id < fs_site_real_subnets(&earlier->site); id++)
		fs_fabric_free(&earlier->recalled[id]);
	fs_site_free(&earlier->site);
}

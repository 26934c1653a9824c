/* Options, and the ways to get a fabric. */
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "check/live.h"
#include "config.h"
#include "source/load.h"
#include "source/overwrite.h"

const char *fabscope_version(void)
{
	return FS_VERSION;
}

struct fabscope *fabscope_new(void)
{
	struct fabscope *context = calloc(1, sizeof(*context));

	if (!context || !(context->locale = newlocale(LC_ALL_MASK, "C", (locale_t)0))) {
		free(context);
		return NULL;
	}
	fs_settings_init(&context->settings);
	return context;
}

void fabscope_free(struct fabscope *context)
{
	if (!context)
		return;
	fs_settings_free(&context->settings);
	fs_arena_free(&context->arena);
	freelocale(context->locale);
	free(context);
}

const char *fabscope_error(const struct fabscope *context)
{
	return context->err.text;
}

int fabscope_set(struct fabscope *context, const char *name, const char *value)
{
	if (!name || !value)
		return fs_fail(&context->err, -EINVAL, "an option needs a name and a value");
	const char *copy = fs_arena_strdup(&context->arena, value);

	if (!copy)
		return fs_fail_memory(&context->err);
	struct fs_source source = context->source;
	locale_t callers = uselocale(context->locale);
	int status = !strcmp(name, "config")
			     ? fs_settings_load(&context->settings, copy, &context->err)
			     : fs_source_set(&source, name, copy, &context->err);

	if (!status)
		context->source = source;
	uselocale(callers);
	return status;
}

/* Hands over a fabric whose loading gave `status`. */
static int deliver(struct fabscope *context, int status, struct fs_fabric *f,
		   struct fabscope_fabric **fabric)
{
	*fabric = status ? NULL : malloc(sizeof(**fabric));
	if (!*fabric) {
		fs_fabric_free(f);
		return status ?: fs_fail_memory(&context->err);
	}
	(*fabric)->f = *f;
	return 0;
}

int fabscope_load(struct fabscope *context, const char *const *paths, size_t count,
		  struct fabscope_fabric **fabric)
{
	struct fs_error *err = &context->err;
	struct fs_source source = context->source;
	struct fs_fabric f = { 0 };
	struct fs_site site;
	fs_id kept;
	locale_t callers = uselocale(context->locale);

	source.one_subnet = true;
	source.name_subnets = fs_settings_name_subnets;
	source.settings = &context->settings;
	int status = fs_load_unfinished(&site, paths, count, err)
			     ?: fs_source_finish_site(&source, &site, &kept, err);

	if (!status)
		fs_site_take_subnet(&f, &site);
	fs_site_free(&site);
	status = fs_source_name_nodes(&context->source, status, &f, err);
	uselocale(callers);
	return deliver(context, status, &f, fabric);
}

/* It checks as it reads: only so can it tell a broken route from one that was being changed. */
int fabscope_sweep(struct fabscope *context, struct fabscope_fabric **fabric)
{
	struct fs_question question = { .settings = &context->settings };
	struct fs_verdict verdict = { 0 };
	struct fs_fabric f = { 0 };
	struct fs_live live = { 0 };
	locale_t callers = uselocale(context->locale);
	int status = fs_source_check_one_port(&context->source, &context->err) ?: fs_live_open(&live, &context->source.live, &context->err)
			     ?: fs_live_check(&context->source, &live, &f, &verdict, &question,
					      &context->err);

	fs_live_close(&live);
	fs_verdict_free(&verdict);
	uselocale(callers);
	return deliver(context, status, &f, fabric);
}

int fabscope_save(struct fabscope *context, const struct fabscope_fabric *fabric, const char *path)
{
	return fs_snapshot_save(&fabric->f, path, &context->err);
}

void fabscope_fabric_free(struct fabscope_fabric *fabric)
{
	if (fabric)
		fs_fabric_free(&fabric->f);
	free(fabric);
}

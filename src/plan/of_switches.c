#include "plan/of_switches.h"

#include "plan/locate.h"
#include "plan/reader.h"
#include "util/array.h"

#define PLAN_NAME "in the switches' settings"

static bool is_planned(const struct fs_port *port)
{
	return port->ethernet && port->ethernet->planned_name && port->label &&
	       port->phys_state != FS_PHYS_DISABLED;
}

static bool has_planned_port(const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->port_count; id++)
		if (is_planned(&f->ports[id]))
			return true;
	return false;
}

/* Such settings often hold a placeholder for a host, such as "Servers7", so it proves nothing. */
static int add_port(struct fs_switches_plan *own, struct fs_plan_reader *r,
		    const struct fs_plan_locator *l, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(l->f, port);
	const char *name = port->ethernet->planned_name;
	struct fs_plan_row row = {
		.ends = { { .name = node->name, .port = port->label, .guid = node->guid },
			  { .name = name, .port = port->ethernet->planned_port } }
	};

	if (port->state == FS_DOWN || fs_name_index_find(&l->names, name))
		return fs_plan_add(r, &row);
	own->example = own->example ?: name;
	own->unmatched++;
	return 0;
}

static int compare(struct fs_switches_plan *own, struct fs_plan_result *result,
		   const struct fs_plan_locator *l, struct fs_error *err)
{
	struct fs_plan *plan = &own->plan;
	struct fs_plan_reader r = { .plan = plan, .name = PLAN_NAME, .err = err };
	int status = 0;

	for (fs_id id = 0; id < l->f->port_count && !status; id++)
		if (is_planned(&l->f->ports[id]))
			status = add_port(own, &r, l, &l->f->ports[id]);
	if (status || !plan->row_count)
		return status;
	if (!FS_APPEND(plan->files, plan->file_count))
		return fs_fail_memory(err);
	*plan->files = (struct fs_plan_file){ PLAN_NAME, "switches", plan->row_count };
	status = fs_plan_compare_rows(result, plan, l, err);
	result->written = plan;
	result->unplanned_count = 0;
	return status;
}

int fs_switches_plan_compare(struct fs_switches_plan *own, struct fs_plan_result *result,
			     const struct fs_fabric *f, struct fs_error *err)
{
	struct fs_plan_locator locator;

	if (!has_planned_port(f))
		return 0;
	int status = fs_plan_locator_init(&locator, f, &own->plan)
			     ? fs_fail_memory(err)
			     : compare(own, result, &locator, err);

	fs_plan_locator_free(&locator);
	if (!status || status == -ENOMEM)
		return status;
	fs_plan_result_free(result);
	own->failure = fs_arena_strdup(&own->plan.arena, err->text);
	return own->failure ? 0 : fs_fail_memory(err);
}

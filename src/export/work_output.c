/* The work order as CSV and as JSON. */
#include "emit/escape.h"
#include "export/work_order.h"

const char *fs_task_name(enum fs_task task)
{
	static const char *const names[] = {
		[FS_TASK_UNPLUG] = "unplug",   [FS_TASK_MOVE] = "move",
		[FS_TASK_PLUG] = "plug",       [FS_TASK_REMOVE] = "remove",
		[FS_TASK_CONNECT] = "connect", [FS_TASK_RESEAT] = "reseat",
		[FS_TASK_CLEAN] = "clean",     [FS_TASK_REPLACE] = "replace",
		[FS_TASK_INSPECT] = "inspect",
	};

	return names[task];
}

static void cell(struct fs_out *out, const char *text)
{
	fs_out_char(out, ',');
	fs_out_csv_cell(out, text);
}

static void end_cells(struct fs_out *out, const struct fs_work_end *end)
{
	cell(out, end->rack);
	cell(out, end->height);
	cell(out, end->device);
	cell(out, end->name_in_plan);
	fs_out_char(out, ',');
	if (end->port && !end->is_port_named)
		fs_out_decimal(out, end->port, 0);
	cell(out, end->cage);
	cell(out, end->label);
}

/* What only programs read comes last, so that it is easy to leave off the paper. */
void fs_work_order_csv(struct fs_out *out, const struct fs_work_order *order)
{
	fs_out_str(out, FS_WORK_ORDER_OPENING
		   "instruction,guess,bring,rack,height,device,name_in_plan,port,cage,label,"
		   "far_rack,far_height,far_device,far_name_in_plan,far_port,far_cage,far_label,"
		   "from_rack,from_height,from_device,from_name_in_plan,from_port,from_cage,from_"
		   "label,"
		   "now,planned,notes,severity,key,guid,far_guid,from_guid,subnet\n");
	for (uint32_t i = 0; i < order->count; i++) {
		const struct fs_work_row *row = &order->rows[i];
		const struct fs_work_end *ends[] = { &row->at, &row->far, &row->from };

		fs_out_printf(out, "%u,%u,%s", i + 1, row->job, fs_task_name(row->task));
		cell(out, row->instruction);
		cell(out, row->is_guess ? "guess" : "");
		cell(out, row->bring);
		for (size_t e = 0; e < FS_COUNT(ends); e++)
			end_cells(out, ends[e]);
		cell(out, row->now);
		cell(out, row->planned);
		cell(out, row->notes);
		cell(out, fs_severity_name(row->finding->severity));
		cell(out, row->finding->key);
		for (size_t e = 0; e < FS_COUNT(ends); e++) {
			fs_out_char(out, ',');
			if (ends[e]->guid)
				fs_out_guid(out, ends[e]->guid);
		}
		cell(out, row->finding->subnet_name ?: "");
		fs_out_char(out, '\n');
	}
}

static void known_text(struct fs_json *json, const char *key, const char *text)
{
	if (*text)
		fs_json_string(json, key, text);
}

static void end_json(struct fs_json *json, const char *key, const struct fs_work_end *end)
{
	if (!*end->device)
		return;
	fs_json_object(json, key);
	fs_json_string(json, "device", end->device);
	if (end->guid)
		fs_json_guid(json, "guid", end->guid);
	if (end->port)
		fs_json_uint(json, "port", end->port);
	known_text(json, "name_in_plan", end->name_in_plan);
	known_text(json, "rack", end->rack);
	known_text(json, "height", end->height);
	known_text(json, "cage", end->cage);
	known_text(json, "label", end->label);
	known_text(json, "cable_serial", end->serial ?: "");
	if (end->is_port_named)
		fs_json_bool(json, "port_is_named", true);
	fs_json_bool(json, "in_subnet", end->is_in_subnet);
	fs_json_end(json);
}

void fs_work_order_json(struct fs_json *json, const char *key, const struct fs_work_order *order)
{
	fs_json_array(json, key);
	for (uint32_t i = 0; i < order->count; i++) {
		const struct fs_work_row *row = &order->rows[i];

		fs_json_object(json, NULL);
		fs_json_uint(json, "step", i + 1);
		fs_json_uint(json, "job", row->job);
		fs_json_string(json, "task", fs_task_name(row->task));
		fs_json_string(json, "instruction", row->instruction);
		fs_json_bool(json, "guess", row->is_guess);
		known_text(json, "bring", row->bring);
		end_json(json, "at", &row->at);
		end_json(json, "far", &row->far);
		end_json(json, "from", &row->from);
		known_text(json, "now", row->now);
		known_text(json, "planned", row->planned);
		known_text(json, "notes", row->notes);
		fs_json_string(json, "severity", fs_severity_name(row->finding->severity));
		fs_json_string(json, "key", row->finding->key);
		known_text(json, "subnet", row->finding->subnet_name ?: "");
		fs_json_end(json);
	}
	fs_json_end(json);
}

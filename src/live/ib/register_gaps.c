/* Lists the registers that could not be read: one line for each cause, however many ports. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"
#include "util/array.h"

#define KEY_ADVICE "a VS_Key is a likely cause (guid2vskey is read beside --m-key-file)"

static const struct subject {
	unsigned readings;
	enum fs_topic topic;
	const char *words;
} subjects[] = {
	{ FS_PHY_RATES, FS_TOPIC_BIT_ERROR_RATES, "rates" },
	{ FS_PHY_MODULE | FS_LIVE_MEDIUM, FS_TOPIC_CABLES, "module" },
	{ FS_LIVE_LANES, FS_TOPIC_CABLES,
	  "order of the lanes (so light is not compared between the ends)" },
	{ FS_PHY_HISTOGRAM, FS_TOPIC_PHYSICAL_LAYER, "histogram" },
	{ FS_PHY_RETRANSMISSIONS, FS_TOPIC_PHYSICAL_LAYER, "retransmissions" },
	{ FS_PHY_STATUS, FS_TOPIC_PHYSICAL_LAYER, "status" },
	{ FS_PHY_LINK_DOWN, FS_TOPIC_PHYSICAL_LAYER, "link-down reason" },
	{ FS_PHY_SENSORS, FS_TOPIC_PHYSICAL_LAYER, "temperature and fans" },
};

struct line {
	struct fs_unread_cause cause;
	enum fs_topic topic;
	const struct fs_port *first;
	unsigned readings;
	uint32_t count;
};

static const char *reason_for(struct fs_fabric *f, struct fs_unread_cause cause)
{
	static const char *const reasons[] = {
		[FS_UNREAD_NO_LID] =
			"registers are asked for by LID, and no active route leads there",
		[FS_UNREAD_NO_INFORMATION] = "NVIDIA's queries got no answer; " KEY_ADVICE,
		[FS_UNREAD_NOT_OFFERED] =
			"the device does not offer NVIDIA's registers by block access",
		[FS_UNREAD_SILENT] = "the device left a register query unanswered; " KEY_ADVICE,
		[FS_UNREAD_REFUSED] = "the firmware does not give them",
		[FS_UNREAD_MODEL_SILENT] =
			"fell silent, so that model was not asked again; " KEY_ADVICE,
		[FS_UNREAD_MODEL_SLOW] = "answered slowly, so that model was not asked again",
	};

	if (!cause.model)
		return reasons[cause.kind];
	fs_id tried = fs_fabric_node(f, cause.model->last_tried);

	return fs_arena_printf(&f->arena, "%s, of type %u with firmware %s, %s",
			       tried == FS_NONE ? "a device" : f->nodes[tried].name,
			       cause.model->device_id, cause.model->firmware, reasons[cause.kind]);
}

static void add_gap(struct fs_fabric *f, const struct line *line)
{
	const struct fs_node *node = fs_port_node(f, line->first);
	char what[256] = "", where[32] = "", more[32] = "", text[1024];

	for (size_t i = 0; i < FS_COUNT(subjects); i++)
		if (line->readings & subjects[i].readings)
			snprintf(what + strlen(what), sizeof(what) - strlen(what), "%s%s",
				 *what ? ", " : "", subjects[i].words);
	if (line->first->num)
		snprintf(where, sizeof(where), " port %u", line->first->num);
	if (line->count > 1)
		snprintf(more, sizeof(more), " and %u more", line->count - 1);
	snprintf(text, sizeof(text), "the %s of %s%s%s could not be read: %s", what, node->name,
		 where, more, reason_for(f, line->cause) ?: "");
	/* A second reading of the same ports mostly fails as the first did. */
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].topic == line->topic && !strcmp(f->gaps[i].text, text))
			return;
	fs_fabric_gap(f, FS_GAP_NOT_OFFERED, line->topic, node->guid, line->first->num, "%s", text);
}

/* Links before EDR have no error correction to hide their errors, and their counters tell all. */
static bool is_of_interest(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_node(f, port)->has_registers || port->speed_active >= FS_EDR;
}

void fs_ib_note_unread_registers(struct fs_fabric *f, const uint16_t *unread,
				 struct fs_unread_cause (*cause_at)(void *, const struct fs_port *),
				 void *context)
{
	struct line *lines = NULL;
	uint32_t count = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		unsigned left = unread[fs_port_id(f, port)];

		if (!left || !is_of_interest(f, port))
			continue;
		struct fs_unread_cause cause = cause_at(context, port);
		const struct line *counted = NULL;

		for (const struct subject *s = subjects; s < subjects + FS_COUNT(subjects); s++) {
			/* Such a device gives nothing, and its rates stand for all of it. */
			if (!(left & s->readings) ||
			    (!fs_port_node(f, port)->has_registers && s != subjects))
				continue;
			uint32_t i = 0;

			while (i < count &&
			       (lines[i].topic != s->topic || lines[i].cause.kind != cause.kind ||
				lines[i].cause.model != cause.model))
				i++;
			if (i == count && !FS_APPEND(lines, count)) {
				f->arena.failed = true;
				break;
			}
			if (!lines[i].count)
				lines[i] = (struct line){ cause, s->topic, port };
			lines[i].readings |= s->readings;
			lines[i].count += counted != &lines[i];
			counted = &lines[i];
		}
	}
	for (uint32_t i = 0; i < count; i++)
		add_gap(f, &lines[i]);
	free(lines);
}

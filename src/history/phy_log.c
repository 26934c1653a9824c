#include "history/phy_log.h"

#include <stdlib.h>

#include "model/ports.h"
#include "util/array.h"

struct fs_phy_block *fs_phy_log_block(struct fs_phy_log *log, uint32_t block)
{
	while (log->block_count <= block) {
		struct fs_phy_block *added = FS_NEW(&log->arena, struct fs_phy_block, 1);

		if (!added ||
		    !fs_array_extend(&log->blocks, &log->block_count, sizeof(void *), 1)) {
			log->arena.failed = true;
			return NULL;
		}
		log->blocks[log->block_count - 1] = added;
	}
	return log->blocks[block];
}

const char *fs_phy_log_text(struct fs_phy_log *log, const char *text)
{
	if (!text)
		return NULL;
	uint64_t hash = fs_hash_string(text);
	fs_id id = fs_map_get(&log->text_by_hash, hash);

	if (id != FS_NONE && !strcmp(log->texts[id], text))
		return log->texts[id];
	const char *copy = fs_arena_strdup(&log->arena, text);

	/* Without an entry, the next equal text only gets a copy of its own. */
	if (copy && FS_APPEND(log->texts, log->text_count)) {
		log->texts[log->text_count - 1] = copy;
		fs_map_put(&log->text_by_hash, hash, log->text_count - 1);
	}
	return copy;
}

void fs_phy_log_drop(struct fs_phy_log *log, fs_id slot, unsigned readings)
{
	struct fs_phy_record *r = fs_phy_log_find(log, slot);

	if (!r || !((r->held | r->missed | r->lost) & readings))
		return;
	r->held &= ~readings;
	r->missed &= ~readings;
	r->lost &= ~readings;
	if (r->phy) {
		r->phy->known &= ~readings;
		r->phy->grown &= ~readings;
	}
	log->blocks[slot / FS_BLOCK_SLOTS]->unsaved = true;
}

void fs_phy_log_saved(struct fs_phy_log *log)
{
	for (uint32_t i = 0; i < log->block_count; i++) {
		struct fs_phy_block *block = log->blocks[i];

		for (unsigned tier = 0; block->unsaved && tier < FS_PHY_TIERS; tier++) {
			block->heads[tier] = block->next_heads[tier];
			free(block->unsaved_rows[tier]);
			block->unsaved_rows[tier] = NULL;
		}
		block->unsaved = false;
	}
}

void fs_phy_log_free(struct fs_phy_log *log)
{
	for (uint32_t i = 0; i < log->block_count; i++)
		for (unsigned tier = 0; tier < FS_PHY_TIERS; tier++)
			free(log->blocks[i]->unsaved_rows[tier]);
	free(log->blocks);
	free(log->texts);
	fs_map_free(&log->text_by_hash);
	fs_arena_free(&log->arena);
	*log = (struct fs_phy_log){ 0 };
}

void fs_phy_log_put_sensors(const struct fs_phy_log *log, struct fs_fabric *f, const fs_id *slots)
{
	for (fs_id id = 0; log->block_count && id < f->port_count; id++) {
		const struct fs_phy_record *r = fs_phy_log_find(log, slots[id]);

		if (!r || !(r->held & FS_PHY_SENSORS))
			continue;
		struct fs_node *node = fs_port_node(f, &f->ports[id]);

		node->flags |= r->flags & FS_PHY_HAS_TEMPERATURE ? FS_NODE_HAS_TEMPERATURE : 0;
		node->temperature = r->temperature;
		node->has_fans = (r->flags & FS_PHY_HAS_FANS) != 0;
		node->slow_fans = r->slow_fans;
		node->fast_fans = r->fast_fans;
	}
}

void fs_phy_log_put(const struct fs_phy_log *log, struct fs_fabric *f, const fs_id *slots)
{
	for (fs_id id = 0; log->block_count && id < f->port_count; id++) {
		const struct fs_phy_record *r = fs_phy_log_find(log, slots[id]);
		struct fs_port *port = &f->ports[id];

		if (!r || !r->trend)
			continue;
		bool is_linked = port->peer != FS_NONE;
		bool has_rates = is_linked && r->held & FS_PHY_RATES;

		port->bit_errors = has_rates ? r->errors : NULL;
		port->bit_counts = has_rates ? r->counts : NULL;
		port->bit_growth = has_rates && r->growth && (r->growth->ms || r->growth->bits)
					   ? r->growth
					   : NULL;
		port->phy = r->phy && (r->phy->known || r->held & FS_PHY_MODULE) ? r->phy : NULL;
		port->phy_trend = is_linked && fs_phy_is_worsening(r->trend) ? r->trend : NULL;
		if (r->held & FS_PHY_MODULE)
			port->cable = r->phy && r->phy->is_cage_empty ? NULL : r->cable;
	}
}

void fs_phy_log_note_gaps(const struct fs_phy_log *log, struct fs_fabric *f, const fs_id *slots)
{
	const char *note = NULL;
	unsigned unread = 0, waiting = 0, read = 0;

	for (fs_id id = 0; log->block_count && id < f->port_count; id++) {
		const struct fs_phy_record *r = fs_phy_log_find(log, slots[id]);

		if (slots[id] == FS_NONE || f->ports[id].peer == FS_NONE ||
		    !fs_port_is_physical(f, &f->ports[id]))
			continue;
		if (r && r->missed & FS_PHY_RATES) {
			unread++;
			note = note ?: log->blocks[slots[id] / FS_BLOCK_SLOTS]->note;
		} else if (r && r->held & FS_PHY_RATES) {
			read++;
		} else {
			waiting++;
		}
	}
	if (unread)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_BIT_ERROR_RATES, 0, 0,
			      "perfmgr could not read those of %u linked port%s%s%s", unread,
			      fs_plural(unread), note ? ": " : "", note ?: "");
	if (waiting && read)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_BIT_ERROR_RATES, 0, 0,
			      "perfmgr has no reading of %u linked port%s", waiting,
			      fs_plural(waiting));
}

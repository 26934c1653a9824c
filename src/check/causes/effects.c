/* Folds a symptom into the fault on its own link, or of its own switch, that explains it. */
#include "check/causes/private.h"

/* An effect that has several causes goes to the first that is there. */
static const struct {
	enum fs_kind cause, effect;
} chains[] = {
	{ FS_KIND_PAUSE_SOURCE, FS_KIND_PFC_WATCHDOG },
	{ FS_KIND_PFC_MISMATCH, FS_KIND_ROCE_CLASS },
	{ FS_KIND_PFC_MISMATCH, FS_KIND_LOSSLESS_DROPS },
	{ FS_KIND_ROCE_CLASS, FS_KIND_LOSSLESS_DROPS },
	{ FS_KIND_PFC_WATCHDOG, FS_KIND_LOSSLESS_DROPS },
	{ FS_KIND_PAUSE_SOURCE, FS_KIND_LOSSLESS_DROPS },
	{ FS_KIND_PFC_MISMATCH, FS_KIND_PACKETS_DROPPED },
	{ FS_KIND_ROCE_CLASS, FS_KIND_PACKETS_DROPPED },
	{ FS_KIND_LINK_MTU, FS_KIND_PACKETS_DROPPED },
	{ FS_KIND_PFC_WATCHDOG, FS_KIND_PACKETS_DROPPED },
	{ FS_KIND_PAUSE_SOURCE, FS_KIND_PACKETS_DROPPED },
	{ FS_KIND_LINK_ONE_SIDED, FS_KIND_BGP_DOWN },
	{ FS_KIND_LINK_MTU, FS_KIND_BGP_DOWN },
	{ FS_KIND_LINK_FLAPPING, FS_KIND_BGP_DOWN },
};

static bool is_serious(const struct fs_check *c, const struct fs_finding *finding,
		       enum fs_kind kind)
{
	/* One with a subject, such as a split, blames no port. */
	return finding->kind == kind && fs_is_symptom(c, finding) && !finding->silenced &&
	       !finding->subject && finding->severity > FS_INFO && finding->place_count;
}

static void fold(struct fs_check *c, enum fs_kind of_cause, enum fs_kind of_effect)
{
	struct fs_map causes = { 0 }; /* by port */

	for (uint32_t i = 0; i < c->findings->count; i++) {
		const struct fs_finding *cause = c->findings->items[i];

		for (uint32_t p = 0; is_serious(c, cause, of_cause) && p < cause->place_count; p++)
			c->arena->failed |= fs_map_put(&causes, cause->places[p].port_id, i) != 0;
	}
	for (uint32_t i = 0; causes.count && i < c->findings->count; i++) {
		struct fs_finding *effect = c->findings->items[i];
		fs_id index = is_serious(c, effect, of_effect) && effect->places->port_id != FS_NONE
				      ? fs_map_get(&causes, effect->places->port_id)
				      : FS_NONE;

		if (index == FS_NONE)
			continue;
		struct fs_finding *cause = c->findings->items[index];
		const struct fs_fault *fault = cause->fault;

		/* The effect was measured, so the fault is no longer a guess. */
		fs_cause_absorb(cause, effect);
		cause->basis = FS_MIN(cause->basis, effect->basis);
		cause->fault = fault; /* it may yet be folded with others like it */
	}
	fs_map_free(&causes);
}

void fs_fold_effects(struct fs_check *c)
{
	for (size_t i = 0; i < FS_COUNT(chains); i++)
		if (chains[i].effect != FS_KIND_PACKETS_DROPPED || c->roce)
			fold(c, chains[i].cause, chains[i].effect);
}

/* The switch that has the odd end of each of the finding's links; or FS_NONE. */
static fs_id odd_switch(const struct fs_check *c, const struct fs_finding *finding)
{
	fs_id node = FS_NONE;

	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		if (place->far_end || (place->symptom && place->symptom->kind != finding->kind))
			continue;
		if (place->port_id == FS_NONE ||
		    !fs_port_on_switch(c->f, &c->f->ports[place->port_id]) ||
		    (node != FS_NONE && node != c->f->ports[place->port_id].node))
			return FS_NONE;
		node = c->f->ports[place->port_id].node;
	}
	return node;
}

void fs_fold_switch_settings(struct fs_check *c)
{
	/* The first that a switch has stands for the others. */
	static const enum fs_kind kinds[] = { FS_KIND_PFC_MISMATCH, FS_KIND_ROCE_CLASS,
					      FS_KIND_LINK_MTU, FS_KIND_ECN };
	struct fs_map by_switch = { 0 };

	for (size_t k = 0; c->roce && k < FS_COUNT(kinds); k++) {
		for (uint32_t i = 0; i < c->findings->count; i++) {
			struct fs_finding *finding = c->findings->items[i];

			if (finding->kind != kinds[k] || finding->withdrawn || finding->silenced ||
			    finding->severity == FS_INFO)
				continue;
			fs_id node = odd_switch(c, finding);
			fs_id first = node == FS_NONE ? FS_NONE : fs_map_get(&by_switch, node);

			if (first == FS_NONE) {
				c->arena->failed |=
					node != FS_NONE && fs_map_put(&by_switch, node, i);
				continue;
			}
			struct fs_finding *cause = c->findings->items[first];

			if (!strstr(cause->action, finding->action))
				fs_finding_action(cause, "%s Also: %s", cause->action,
						  finding->action);
			fs_cause_absorb(cause, finding);
		}
	}
	fs_map_free(&by_switch);
}

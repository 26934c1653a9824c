/* A host that is off is absent from each of its subnets, and that is one event. */
#include "check/causes/private.h"
#include "model/name_index.h"
#include "util/array.h"

static uint64_t host_key(const struct fs_finding *finding, uint32_t index)
{
	const char *name = finding->hosts[index].name;

	return fs_name_key(name, strlen(name));
}

static bool names_hosts_off(const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->host_count; i++)
		if (!fs_is_host_name(finding->hosts[i].name))
			return false;
	return finding->hosts_are_off && finding->host_count && !finding->silenced;
}

/* The finding that stands for the others comes first. */
static int compare_findings(const void *left, const void *right)
{
	const struct fs_finding *a = *(struct fs_finding *const *)left;
	const struct fs_finding *b = *(struct fs_finding *const *)right;

	return FS_COMPARE(b->host_count, a->host_count) ?: FS_COMPARE(a->basis, b->basis)
	       ?: FS_COMPARE(a->sequence, b->sequence);
}

/*
 * A guess never stands for a fact. And a long list of guesses is mostly of slots that were never
 * filled, which need not be the same event as a shorter list in another subnet.
 */
static bool can_stand_for(const struct fs_finding *cause, const struct fs_finding *symptom)
{
	if (cause->subnet == symptom->subnet || cause->basis > symptom->basis)
		return false;
	return cause->basis == FS_MEASURED || cause->host_count == symptom->host_count ||
	       cause->host_count <= FS_MANY;
}

static void absorb(struct fs_finding *cause, struct fs_finding *symptom)
{
	fs_finding_evidence(cause, "also on %s: %s", symptom->subnet_name, symptom->summary);
	for (uint32_t i = 0; i < symptom->evidence_count; i++)
		fs_finding_evidence(cause, "%s: %s", symptom->subnet_name, symptom->evidence[i]);
	for (uint32_t i = 0; i < symptom->place_count; i++) {
		struct fs_place place = symptom->places[i];

		place.port_id = FS_NONE;
		place.symptom = NULL;
		place.subnet_name = symptom->subnet_name;
		fs_finding_place(cause, &place);
	}
	cause->severity = FS_MAX(cause->severity, symptom->severity);
	symptom->withdrawn = true;
}

/* The index of the one finding that lists all of this one's hosts; or FS_NONE. */
static fs_id find_cause(const struct fs_map *by_host, const struct fs_finding *symptom)
{
	fs_id cause = fs_map_get(by_host, host_key(symptom, 0));

	for (uint32_t i = 1; i < symptom->host_count; i++)
		if (fs_map_get(by_host, host_key(symptom, i)) != cause)
			return FS_NONE;
	return cause;
}

void fs_causes_across(struct fs_findings *list)
{
	struct fs_finding **off = FS_NEW(&list->arena, struct fs_finding *, list->count + 1);
	struct fs_map by_host = { 0 };
	uint32_t count = 0;

	/* One whose ports tell of a pulled plug or a dead module needs its own repair. */
	for (uint32_t i = 0; off && i < list->count; i++)
		if (names_hosts_off(list->items[i]) && !list->items[i]->part)
			off[count++] = list->items[i];
	FS_SORT(off, count, compare_findings);
	for (uint32_t i = 0; i < count; i++) {
		fs_id cause = find_cause(&by_host, off[i]);

		if (cause != FS_NONE && can_stand_for(off[cause], off[i])) {
			absorb(off[cause], off[i]);
			continue;
		}
		for (uint32_t h = 0; h < off[i]->host_count; h++)
			if (fs_map_get(&by_host, host_key(off[i], h)) == FS_NONE)
				list->arena.failed |=
					fs_map_put(&by_host, host_key(off[i], h), i) != 0;
	}
	fs_map_free(&by_host);
	fs_findings_prune(list);
}

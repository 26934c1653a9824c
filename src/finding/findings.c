#include "finding/findings.h"

#include <stdlib.h>
#include <string.h>

#include "finding/key.h"
#include "util/array.h"

static const char *keep(struct fs_findings *list, const char *text)
{
	return text ? fs_arena_strdup(&list->arena, text) : NULL;
}

static void release(struct fs_finding *finding)
{
	free(finding->evidence);
	free(finding->places);
	free(finding->hosts);
}

static bool append(struct fs_findings *list, struct fs_finding *finding)
{
	if (!finding || !FS_APPEND(list->items, list->count)) {
		list->arena.failed = true;
		return false;
	}
	list->items[list->count - 1] = finding;
	finding->list = list;
	finding->sequence = list->added++;
	return true;
}

struct fs_finding *fs_finding_add(struct fs_findings *list, const struct fs_fault *fault)
{
	struct fs_finding *finding = FS_NEW(&list->arena, struct fs_finding, 1);

	if (finding)
		*finding = (struct fs_finding){ .fault = fault,
						.kind = fault->kind,
						.severity = fault->severity,
						.basis = fault->basis,
						.aspect = fault->aspect,
						.part = fault->part,
						.harm = fault->badness,
						.summary = "",
						.action = fault->action ?: "",
						.measuring = FS_NONE };
	return append(list, finding) ? finding : NULL;
}

void fs_finding_set_severity(struct fs_finding *finding, enum fs_severity severity)
{
	if (finding)
		finding->severity = severity;
}

void fs_finding_set_part(struct fs_finding *finding, enum fs_repair_part part, fs_id port)
{
	if (!finding)
		return;
	finding->part = part;
	if (finding->place_count >= 2 && port != FS_NONE && finding->places[1].port_id == port)
		fs_finding_swap_ends(finding);
}

void fs_finding_swap_ends(struct fs_finding *finding)
{
	struct fs_place *places = finding->places;

	if (finding->place_count < 2 || !places[1].far_end)
		return;
	struct fs_place first = places[1];

	places[1] = places[0];
	places[0] = first;
	places[0].far_end = false;
	places[1].far_end = true;
	finding->ends_swapped = !finding->ends_swapped;
	finding->measuring = FS_NONE;
}

void fs_finding_set_basis(struct fs_finding *finding, enum fs_basis basis)
{
	if (finding)
		finding->basis = basis;
}

void fs_finding_set_harm(struct fs_finding *finding, double harm)
{
	if (finding)
		finding->harm = harm;
}

void fs_finding_set_subject(struct fs_finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (finding)
		finding->subject = fs_arena_vprintf(&finding->list->arena, format, args);
	va_end(args);
}

void fs_finding_place(struct fs_finding *finding, const struct fs_place *place)
{
	if (!finding)
		return;
	struct fs_findings *list = finding->list;
	struct fs_place *copy = FS_APPEND(finding->places, finding->place_count);

	if (!copy) {
		list->arena.failed = true;
		return;
	}
	*copy = *place;
	copy->node = keep(list, place->node);
	copy->label = keep(list, place->label);
	copy->cable_serial = keep(list, place->cable_serial);
	copy->host = keep(list, place->host);
	copy->subnet_name = keep(list, place->subnet_name);
	finding->measuring = finding->place_count - 1;
}

void fs_finding_host(struct fs_finding *finding, struct fs_affected_host host)
{
	if (finding && FS_APPEND(finding->hosts, finding->host_count))
		finding->hosts[finding->host_count - 1] = host;
	else if (finding)
		finding->list->arena.failed = true;
}

void fs_finding_measure_at(struct fs_finding *finding, fs_id place)
{
	if (finding)
		finding->measuring = place < finding->place_count ? place : FS_NONE;
}

static void keep_amount(struct fs_findings *list, struct fs_amount *amount)
{
	if (amount->type == FS_WORDS)
		amount->words = keep(list, amount->words);
}

void fs_finding_measure(struct fs_finding *finding, const struct fs_measurement *measurement)
{
	if (!finding)
		return;
	struct fs_measurement **slot = finding->measuring == FS_NONE
					       ? &finding->measurements
					       : &finding->places[finding->measuring].measurements;
	struct fs_measurement *copy =
		fs_arena_copy(&finding->list->arena, measurement, sizeof(*measurement));

	if (!copy)
		return;
	while (*slot && strcmp((*slot)->name, copy->name) != 0)
		slot = &(*slot)->next;
	keep_amount(finding->list, &copy->value);
	keep_amount(finding->list, &copy->expected);
	copy->next = *slot ? (*slot)->next : NULL;
	*slot = copy;
	finding->latest = copy;
}

static void add_not_checked(struct fs_findings *list, struct fs_not_checked item)
{
	if (FS_APPEND(list->not_checked, list->not_checked_count))
		list->not_checked[list->not_checked_count - 1] = item;
	else
		list->arena.failed = true;
}

static bool is_listed(const struct fs_findings *list, enum fs_topic topic, const char *reason)
{
	for (const struct fs_not_checked *item = list->not_checked;
	     item < list->not_checked + list->not_checked_count; item++)
		if (item->topic == topic && !item->subnet_name && !strcmp(item->reason, reason))
			return true;
	return false;
}

void fs_findings_not_checked(struct fs_findings *list, enum fs_topic topic, const char *reason, ...)
{
	va_list args;

	va_start(args, reason);
	const char *text = fs_arena_vprintf(&list->arena, reason, args) ?: "";

	va_end(args);
	if (!is_listed(list, topic, text))
		add_not_checked(list, (struct fs_not_checked){ topic, text });
}

struct fs_findings_aside fs_findings_set_aside(struct fs_findings *list)
{
	struct fs_findings_aside aside = { list->items, list->not_checked, list->count,
					   list->not_checked_count };

	list->items = NULL;
	list->not_checked = NULL;
	list->count = list->not_checked_count = 0;
	return aside;
}

void fs_findings_put_back(struct fs_findings *list, struct fs_findings_aside aside, fs_id subnet,
			  const char *name)
{
	struct fs_findings_aside added = fs_findings_set_aside(list);

	list->items = aside.items;
	list->count = aside.count;
	list->not_checked = aside.not_checked;
	list->not_checked_count = aside.not_checked_count;
	name = keep(list, name);
	for (uint32_t i = 0; i < added.count; i++) {
		added.items[i]->subnet_name = name;
		if (FS_APPEND(list->items, list->count)) {
			list->items[list->count - 1] = added.items[i];
		} else {
			release(added.items[i]);
			list->arena.failed = true;
		}
	}
	for (uint32_t i = 0; i < added.not_checked_count; i++) {
		const struct fs_not_checked *item = &added.not_checked[i];

		if (name || !subnet || !is_listed(list, item->topic, item->reason))
			add_not_checked(list, (struct fs_not_checked){ item->topic, item->reason,
								       subnet, name });
	}
	free(added.items);
	free(added.not_checked);
}

void fs_findings_prune(struct fs_findings *list)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < list->count; i++) {
		if (list->items[i]->withdrawn)
			release(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

void fs_findings_adopt(struct fs_findings *list, struct fs_findings *from)
{
	for (uint32_t i = 0; i < from->count; i++)
		if (!append(list, from->items[i]))
			release(from->items[i]);
	for (uint32_t i = 0; i < from->not_checked_count; i++)
		fs_findings_not_checked(list, from->not_checked[i].topic, "%s",
					from->not_checked[i].reason);
	from->count = 0;
	list->arena.failed |= from->arena.failed;
	fs_arena_adopt(&list->arena, &from->arena);
	fs_findings_free(from);
}

static int compare_rank(const void *left, const void *right)
{
	const struct fs_finding *a = *(struct fs_finding *const *)left;
	const struct fs_finding *b = *(struct fs_finding *const *)right;

	if (a->silenced != b->silenced)
		return a->silenced - b->silenced;
	if (a->severity != b->severity)
		return FS_COMPARE(b->severity, a->severity);
	if (a->damage != b->damage)
		return FS_COMPARE(b->damage, a->damage);
	if (a->harm != b->harm)
		return FS_COMPARE(b->harm, a->harm);
	return FS_COMPARE(a->sequence, b->sequence);
}

int fs_findings_rank(struct fs_findings *list)
{
	FS_SORT(list->items, list->count, compare_rank);
	fs_findings_make_keys(list);
	return list->arena.failed ? -ENOMEM : 0;
}

enum fs_severity fs_findings_worst(const struct fs_findings *list)
{
	enum fs_severity worst = FS_INFO;

	for (uint32_t i = 0; i < list->count; i++)
		if (!list->items[i]->silenced)
			worst = FS_MAX(worst, list->items[i]->severity);
	return worst;
}

void fs_findings_free(struct fs_findings *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		release(list->items[i]);
	free(list->items);
	free(list->not_checked);
	fs_arena_free(&list->arena);
	*list = (struct fs_findings){ 0 };
}

const char *fs_severity_name(enum fs_severity severity)
{
	static const char *const names[] = { "info", "warning", "critical" };

	return names[severity];
}

const char *fs_part_name(enum fs_repair_part part)
{
	static const char *const names[] = {
		[FS_PART_FIBRE] = "fibre", [FS_PART_MODULE] = "module", [FS_PART_CABLE] = "cable",
		[FS_PART_PLUG] = "plug",   [FS_PART_FAN] = "fan",	[FS_PART_SWITCH] = "switch",
	};

	return names[part];
}

void fs_part_json(struct fs_json *json, enum fs_repair_part part, bool is_guessed)
{
	if (!part)
		return;
	fs_json_string(json, "part", fs_part_name(part));
	fs_json_string(json, "basis_of_part",
		       fs_basis_name(is_guessed ? FS_INFERRED : FS_MEASURED));
}

const char *fs_basis_name(enum fs_basis basis)
{
	return basis == FS_INFERRED ? "inferred" : "measured";
}

const char *fs_findings_status(const struct fs_findings *list)
{
	enum fs_severity worst = fs_findings_worst(list);

	return worst == FS_INFO ? "ok" : fs_severity_name(worst);
}

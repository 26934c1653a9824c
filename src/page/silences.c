/* For each finding, the lines of the settings file that silence it. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "page/page.h"

/* Nobody keeps more lines than this for one finding. The page then offers the whole kind. */
enum { MOST_PLACES = 400 };

enum fs_kind fs_page_kind_at(const struct fs_finding *finding, const struct fs_place *place)
{
	size_t length = place->key ? strcspn(place->key, ".:") : 0;

	for (enum fs_kind kind = 0; length && kind < FS_KIND_COUNT; kind++)
		if (!strncmp(fs_kinds[kind].name, place->key, length) &&
		    !fs_kinds[kind].name[length])
			return kind;
	return finding->kind;
}

/* A stranger's name, with '?' for all that could end the word or the line. That still matches. */
static void put_name(struct fs_out *out, const char *name)
{
	for (const unsigned char *at = (const unsigned char *)name; *at; at++)
		fs_out_char(out,
			    *at < 0x80 && (isalnum(*at) || strchr(" -_./", *at)) ? (char)*at : '?');
}

static bool is_switch(const struct fs_fabric *f, const struct fs_place *place)
{
	return place->port_id != FS_NONE && fs_port_on_switch(f, &f->ports[place->port_id]);
}

static void put_line(struct fs_out *out, struct fs_naming *names, const struct fs_finding *finding,
		     const struct fs_place *place)
{
	const struct fs_fabric *f = names->f;
	const char *word = NULL;

	/* An adapter's name may be that of its host too, and would silence all of its adapters. */
	if (is_switch(f, place))
		word = fs_name_for_settings(names, f->ports[place->port_id].node);
	else if (place->guid)
		word = fs_naming_text(names, "0x%016" PRIx64, place->guid);
	/* A comment on the silence's own line would be taken for its reason. */
	if (word && !strncmp(word, "0x", 2) && place->node && *place->node) {
		fs_out_str(out, "# ");
		put_name(out, place->node);
		fs_out_char(out, '\n');
	}
	fs_out_printf(out, "silence %s ", fs_kinds[fs_page_kind_at(finding, place)].name);
	if (word) {
		fs_out_str(out, word);
	} else {
		fs_out_char(out, '"');
		put_name(out, place->node ?: "");
		fs_out_char(out, '"');
	}
	fs_out_printf(out, " %u\n", place->port);
}

/* One end stands for a cable. A switch's port stays the same when the host is replaced. */
static void put_lines(struct fs_out *out, struct fs_naming *names, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place = &finding->places[i];

		if (i + 1 < finding->place_count && place[1].far_end) {
			i++;
			if (!is_switch(names->f, place) && place[1].guid)
				place++;
		}
		put_line(out, names, finding, place);
	}
}

int fs_page_silences(struct fs_json *json, const struct fs_verdict *verdict)
{
	const struct fs_findings *list = &verdict->findings;
	struct fs_naming *names = calloc(verdict->subnet_count, sizeof(*names));
	struct fs_out lines = fs_out_open(FS_OUT_MEMORY);
	int status = 0;

	if (!names)
		return -ENOMEM;
	for (fs_id id = 0; id < verdict->subnet_count; id++)
		names[id] = fs_page_naming(&verdict->subnets[id].facts);
	fs_json_array(json, "silence_lines");
	for (uint32_t i = 0; i < list->count; i++) {
		const struct fs_finding *finding = list->items[i];

		if (finding->silenced)
			continue;
		lines.used = 0;
		if (finding->place_count <= MOST_PLACES)
			put_lines(&lines, &names[finding->subnet], finding);
		fs_json_string(json, NULL,
			       finding->kind == FS_KIND_SILENCE_UNUSED ? NULL
								       : fs_out_string(&lines));
	}
	fs_json_end(json);
	for (fs_id id = 0; id < verdict->subnet_count; id++)
		status = fs_naming_free(&names[id]) ?: status;
	free(names);
	return fs_out_close(&lines) ?: status;
}

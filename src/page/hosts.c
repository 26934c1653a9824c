/* The hosts' own facts, and Ethernet ports' settings. Most are alike, so each is written once. */
#include <inttypes.h>
#include <stdlib.h>

#include "page/page.h"
#include "query/host_facts.h"

/* An array of [part, key, value], which others refer to by index. */
struct fact_table {
	struct fs_out text;
	struct fs_json json;
	struct fs_map by_content;
	bool failed;
};

static void open_table(struct fact_table *table)
{
	*table = (struct fact_table){ fs_out_open(FS_OUT_MEMORY), { &table->text } };
	fs_json_array(&table->json, NULL);
}

/* Writes the facts' indices as an array, and releases them. */
static void refer_to(struct fs_json *json, const char *key, struct fact_table *table,
		     struct fs_fact_list *list)
{
	fs_json_array(json, key);
	for (const struct fs_fact *fact = list->items; fact < list->items + list->count; fact++) {
		uint64_t content =
			fs_mix(fs_mix(fs_hash_string(fact->part)) + fs_hash_string(fact->key)) +
			fs_hash_string(fact->value);
		fs_id index = fs_map_get(&table->by_content, content);

		if (fact->class == FS_FACT_ADAPTER)
			continue;
		if (index == FS_NONE) {
			index = table->by_content.count;
			table->failed |= fs_map_put(&table->by_content, content, index) != 0;
			fs_json_array(&table->json, NULL);
			fs_json_string(&table->json, NULL, fact->part);
			fs_json_string(&table->json, NULL, fact->key);
			fs_json_string(&table->json, NULL, fact->value);
			fs_json_end(&table->json);
		}
		fs_json_uint(json, NULL, index);
	}
	fs_json_end(json);
	table->failed |= list->arena.failed;
	fs_fact_list_free(list);
}

static int close_table(struct fs_json *json, const char *key, struct fact_table *table)
{
	fs_json_end(&table->json);
	fs_json_key(json, key);
	fs_out_str(json->out, fs_out_string(&table->text));
	fs_map_free(&table->by_content);
	return fs_out_close(&table->text) || table->failed ? -ENOMEM : 0;
}

/* Where each port is on a map. */
static void places_json(struct fs_json *json, const struct fs_site *site,
			const struct fs_site_host *host, struct fs_arena *arena)
{
	fs_json_array(json, "places");
	for (const struct fs_host_port *local = host->ports; local < host->ports + host->port_count;
	     local++) {
		if (local->subnet >= fs_site_real_subnets(site))
			continue;
		const struct fs_fabric *f = &site->subnets[local->subnet];
		const struct fs_port *port = &f->ports[local->port];

		fs_json_array(json, NULL);
		fs_json_string(json, NULL, fs_host_port_part(arena, host, local));
		fs_json_uint(json, NULL, local->subnet);
		fs_json_guid(json, NULL, fs_port_node(f, port)->guid);
		fs_json_uint(json, NULL, port->num);
		fs_json_end(json);
	}
	fs_json_end(json);
}

int fs_page_hosts(struct fs_json *json, const struct fs_site *site)
{
	struct fs_arena arena = { 0 };
	struct fact_table table;

	open_table(&table);
	fs_json_array(json, "own_hosts");
	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++) {
		struct fs_fact_list list = { 0 };

		fs_json_object(json, NULL);
		fs_json_string(json, "name", host->name);
		fs_json_int(json, "time", host->time);
		fs_list_host_facts(&list, site, host);
		refer_to(json, "facts", &table, &list);
		places_json(json, site, host, &arena);
		fs_json_end(json);
	}
	fs_json_end(json);
	table.failed |= arena.failed;
	fs_arena_free(&arena);
	return close_table(json, "host_facts", &table);
}

int fs_page_port_settings(struct fs_json *json, const struct fs_fabric *f)
{
	struct fact_table table;

	open_table(&table);
	fs_json_array(json, "port_settings");
	for (fs_id id = 0; f->technology == FS_ETHERNET && id < f->port_count; id++) {
		struct fs_fact_list list = { 0 };

		fs_list_ethernet_facts(&list, "", &f->ports[id]);
		refer_to(json, NULL, &table, &list);
	}
	fs_json_end(json);
	return close_table(json, "port_facts", &table);
}

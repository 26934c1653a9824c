/* The page is the built web/dist/page.html, followed by blocks of data: zlib, then base64. */
#include "page/page.h"

#include <stdlib.h>
#include <zlib.h>

#include "config.h"
#include "export/work_order.h"
#include "query/describe.h"
#include "util/parallel.h"

static const unsigned char program[] = {
#include "page.inc"
};

/* Changes come worst first, and thousands of grown counters are of no use in a list. */
enum { MAX_CHANGES = 5000, ZLIB_LEVEL = 3 };

/*
 * Each subnet has these blocks in turn. Those from FIRST_TABLES on hold forwarding tables. The page
 * unpacks a block when it needs it. The first of all also holds what is of the whole site.
 */
enum { MODEL, TRAFFIC, FIRST_TABLES };

struct block {
	struct fs_out plain;
	const struct fs_route_graph *graph; /* NULL unless it holds tables */
	size_t first_switch;
	uint8_t *packed; /* NULL if memory ran out */
	uLongf size;
};

/* A site of hosts alone has one map too: that of its last view, which is empty. */
struct maps {
	fs_id first, end;
};

static struct maps maps_of(const struct fs_verdict *verdict)
{
	const struct fs_site *site = verdict->subnets->facts.site;
	uint32_t real = site ? fs_site_real_subnets(site) : verdict->subnet_count;

	return real ? (struct maps){ 0, real }
		    : (struct maps){ verdict->subnet_count - 1, verdict->subnet_count };
}

static size_t count_blocks(const struct fs_facts *facts)
{
	size_t switches = facts->has_routes ? facts->graph.switch_count : 0;

	return FIRST_TABLES +
	       (switches + FS_PAGE_SWITCHES_PER_BLOCK - 1) / FS_PAGE_SWITCHES_PER_BLOCK;
}

static void planned_end(struct fs_json *json, const struct fs_planned_end *end)
{
	fs_json_int(json, NULL, end->node == FS_NONE ? -1 : (int64_t)end->node);
	fs_json_uint(json, NULL, end->number);
}

static void plan_json(struct fs_json *json, const struct fs_plan_result *result)
{
	fs_json_array(json, "planned_only");
	for (uint32_t i = 0; i < result->plan->row_count; i++) {
		const struct fs_planned_link *link = &result->links[i];

		if (link->state != FS_PLAN_MISSING && link->state != FS_PLAN_MISWIRED &&
		    link->state != FS_PLAN_UNKNOWN)
			continue;
		fs_json_array(json, NULL);
		planned_end(json, &link->ends[0]);
		planned_end(json, &link->ends[1]);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static int diff_json(struct fs_json *json, const struct fs_site_diff *diff,
		     const struct fs_fabric *f)
{
	fs_json_object(json, "diff");
	int status = fs_site_diff_json(json, diff, f, MAX_CHANGES);

	fs_json_end(json);
	return status;
}

/* The lines that `check` prints above its findings; of several subnets, a paragraph for each. */
static int heading_json(struct fs_json *json, const struct fs_page *page)
{
	struct maps maps = maps_of(page->verdict);
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	fs_verdict_heading(&text, page->verdict, &page->notes,
			   (struct fs_findings_style){ .all = maps.end - maps.first > 1 });
	fs_json_string(json, "heading", fs_out_string(&text));
	return fs_out_close(&text);
}

static int work_order_json(struct fs_json *json, const struct fs_page *page)
{
	struct fs_work_order order = { 0 };
	int status = fs_work_order_make(&order, page->verdict);

	if (!status) {
		fs_work_order_json(json, "work_order", &order);
		fs_json_uint(json, "work_left_out", order.left_out);
	}
	fs_work_order_free(&order);
	return status;
}

static int site_json(struct fs_json *json, const struct fs_page *page)
{
	const struct fs_verdict *verdict = page->verdict;
	struct maps maps = maps_of(verdict);
	size_t block = 0;

	fs_json_string(json, "version", FS_VERSION);
	fs_json_uint(json, "reload_seconds", page->reload_seconds);
	fs_json_uint(json, "switches_per_block", FS_PAGE_SWITCHES_PER_BLOCK);
	fs_json_array(json, "first_blocks");
	for (fs_id id = maps.first; id < maps.end; id++) {
		fs_json_uint(json, NULL, block);
		block += count_blocks(&verdict->subnets[id].facts);
	}
	fs_json_end(json);
	fs_verdict_json(json, verdict, &page->notes);
	return heading_json(json, page) ?: fs_page_silences(json, verdict) ?: work_order_json(json, page)
	       ?: fs_page_hosts(json, verdict->subnets->facts.site ?: &(struct fs_site){ 0 });
}

static int subnet_json(struct fs_json *json, struct fs_out *traffic, const struct fs_page *page,
		       fs_id subnet, struct fs_error *err)
{
	const struct fs_facts *facts = &page->verdict->subnets[subnet].facts;
	bool is_real = facts->scope == FS_SCOPE_SUBNET;

	fs_json_string(json, "adaptive", fs_adaptive_name(fs_fabric_adaptive(facts->f)));
	if (is_real && !facts->f->link_count) /* otherwise the verdict has it */
		fs_shape_json(json, &facts->shape);
	if (facts->plan)
		plan_json(json, &facts->compared);
	if (fs_page_fabric(json, facts) || fs_page_port_settings(json, facts->f) ||
	    fs_page_acceptance(json, page->verdict, subnet) ||
	    (page->diff && diff_json(json, page->diff, facts->f)))
		return fs_fail_memory(err);
	if (!is_real || !page->origins || !page->origins[subnet].state_dir)
		return 0;
	return fs_page_history(json, traffic, facts->f, page->origins[subnet].state_dir,
			       page->period, err);
}

static int describe(struct block *blocks, const struct fs_page *page, struct fs_error *err)
{
	struct maps maps = maps_of(page->verdict);
	int status = 0;

	for (fs_id id = maps.first; id < maps.end && !status; id++) {
		const struct fs_facts *facts = &page->verdict->subnets[id].facts;
		struct fs_json json = { &blocks[MODEL].plain };

		fs_json_object(&json, NULL);
		if (id == maps.first && site_json(&json, page))
			return fs_fail_memory(err);
		status = subnet_json(&json, &blocks[TRAFFIC].plain, page, id, err);
		fs_json_end(&json);
		for (size_t i = FIRST_TABLES; i < count_blocks(facts); i++) {
			blocks[i].graph = &facts->graph;
			blocks[i].first_switch = (i - FIRST_TABLES) * FS_PAGE_SWITCHES_PER_BLOCK;
		}
		blocks += count_blocks(facts);
	}
	return status;
}

/* Its size in four bytes, all ones if there is no table, and then its bytes. */
static void put_table(struct fs_out *out, const struct fs_table *table)
{
	uint8_t size[4];

	fs_put_le(size, table ? table->size : UINT32_MAX, sizeof(size));
	fs_out_bytes(out, size, sizeof(size));
	if (table)
		fs_out_bytes(out, table->data, table->size);
}

static void gather_tables(struct fs_out *out, const struct fs_route_graph *graph, size_t first)
{
	size_t end = FS_MIN(first + FS_PAGE_SWITCHES_PER_BLOCK, graph->switch_count);

	for (size_t i = first; i < end; i++) {
		put_table(out, graph->switches[i].sw->lft);
		put_table(out, graph->switches[i].sw->lft_unread);
	}
}

static void pack(void *context, size_t index, FS_UNUSED unsigned thread)
{
	struct block *block = (struct block *)context + index;

	if (block->graph)
		gather_tables(&block->plain, block->graph, block->first_switch);
	block->size = compressBound(block->plain.used);
	uint8_t *packed = block->plain.error ? NULL : malloc(block->size);

	if (packed && compress2(packed, &block->size, (const Bytef *)block->plain.data,
				block->plain.used, ZLIB_LEVEL) == Z_OK)
		block->packed = packed;
	else
		free(packed);
	fs_out_close(&block->plain);
}

static void put_base64(struct fs_out *out, const uint8_t *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t taken = FS_MIN(size - at, 3);
		char text[4] = { '=', '=', '=', '=' };
		uint32_t bits = 0;

		for (size_t i = 0; i < taken; i++)
			bits |= (uint32_t)data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= taken; i++)
			text[i] = digits[bits >> (18 - 6 * i) & 63];
		fs_out_bytes(out, text, sizeof(text));
	}
}

static int assemble(struct fs_out *out, const struct block *blocks, size_t count,
		    struct fs_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!blocks[i].packed)
			return fs_fail_memory(err);
	fs_out_bytes(out, program, sizeof(program));
	for (size_t i = 0; i < count; i++) {
		fs_out_printf(out, "<script type=\"application/zlib\" id=\"block%zu\">", i);
		put_base64(out, blocks[i].packed, blocks[i].size);
		fs_out_str(out, "</script>\n");
	}
	fs_out_str(out, "<div id=\"whole\"></div></body></html>\n");
	return 0;
}

int fs_page_write(struct fs_out *out, const struct fs_page *page, struct fs_error *err)
{
	struct maps maps = maps_of(page->verdict);
	size_t count = 0;

	for (fs_id id = maps.first; id < maps.end; id++)
		count += count_blocks(&page->verdict->subnets[id].facts);
	struct block *blocks = calloc(count, sizeof(*blocks));

	if (!blocks)
		return fs_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		blocks[i].plain = fs_out_open(FS_OUT_MEMORY);
	int status = describe(blocks, page, err);

	if (!status) {
		fs_parallel_for(count, fs_thread_count(), pack, blocks);
		status = assemble(out, blocks, count, err);
	}
	for (size_t i = 0; i < count; i++) {
		fs_out_close(&blocks[i].plain);
		free(blocks[i].packed);
	}
	free(blocks);
	return status;
}

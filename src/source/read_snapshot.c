/* Our own snapshots, as one of the formats that the loader knows. */
#include <stdlib.h>

#include "snapshot/decode.h"
#include "snapshot/snapshot.h"
#include "source/loader.h"
#include "source/origins.h"
#include "util/scan.h"

/* A subnet that is all of the file takes its strings along, so that it can outlive the site. */
static int take_subnets(struct fs_parse *p, struct fs_snapshot *snapshot)
{
	struct fs_site *saved = &snapshot->site;
	bool is_alone = saved->subnet_count == 1 && !snapshot->hosts.lines;

	fs_arena_adopt(is_alone ? &saved->subnets->arena : &p->site->arena, &saved->arena);
	for (uint32_t i = 0; i < saved->gap_count; i++)
		fs_site_gap(p->site, saved->gaps[i].kind, saved->gaps[i].topic, "%s",
			    saved->gaps[i].text);
	for (uint32_t i = 0; i < saved->subnet_count; i++) {
		int status = i ? fs_parse_next_part(p) : 0;

		if (status)
			return status;
		fs_fabric_free(p->f);
		*p->f = saved->subnets[i];
		saved->subnets[i] = (struct fs_fabric){ 0 };
	}
	return 0;
}

static int read_host_lines(struct fs_parse *p, struct fs_input *in)
{
	const struct fs_reader *reader = &fs_reader_host_lines;
	struct fs_origins origins = { 0 };
	struct fs_parse hosts = { .f = &p->loader->unused,
				  .site = p->site,
				  .in = in,
				  .err = p->err,
				  .state = calloc(1, reader->state_size),
				  .origins = &origins };
	char *line;
	int status;

	if (!hosts.state)
		return fs_fail_memory(p->err);
	while ((status = fs_input_line(in, &line, p->err)) > 0)
		if ((status = reader->line(&hosts, line)) < 0)
			break;
	int end_status = reader->end(&hosts);

	fs_map_free(&hosts.seen);
	free(hosts.state);
	fs_origins_free(&origins);
	return status < 0 ? status : end_status;
}

static int take_hosts(struct fs_parse *p, const struct fs_snapshot *snapshot)
{
	const char *lines = snapshot->hosts.lines;
	struct fs_site *site = p->site;
	uint32_t first = site->host_count;
	struct fs_input in;
	int status = fs_input_open_memory(&in, p->in->name, lines, strlen(lines), p->err);

	if (status)
		return status;
	status = read_host_lines(p, &in);
	fs_input_close(&in);
	if (status || site->arena.failed)
		return site->arena.failed ? fs_fail_memory(p->err) : status;
	if (site->host_count - first != snapshot->origin_count)
		return fs_parse_fail(p, "the snapshot is corrupt: a host's lines are damaged");
	for (uint32_t i = 0; i < snapshot->origin_count; i++)
		site->hosts[first + i].file =
			snapshot->origins[i].file ?: site->hosts[first + i].file;
	return 0;
}

static int decode(struct fs_parse *p, const uint8_t *file, size_t size)
{
	struct fs_snapshot snapshot;
	struct fs_error why;
	int status = fs_snapshot_decode(&snapshot, file, size, &why);

	p->in->line = 0; /* it has none to name */
	if (status == -ENOMEM)
		status = fs_fail_memory(p->err);
	else if (status)
		status = fs_fail_at(p->err, p->in, status, "%s", why.text);
	else
		status = take_subnets(p, &snapshot);
	if (!status && snapshot.hosts.lines)
		status = take_hosts(p, &snapshot);
	fs_site_free(&snapshot.site);
	return status;
}

static int read_snapshot(struct fs_parse *p)
{
	char *file;
	ssize_t size = fs_input_read_all(p->in, FS_SNAPSHOT_MAX_PAYLOAD, &file, p->err);
	int status = size < 0 ? size : decode(p, (const uint8_t *)file, size);

	free(file);
	return status;
}

static bool claims(const char *line)
{
	return fs_starts_with(line, "\211FABSCOPE");
}

const struct fs_reader fs_reader_snapshot = {
	.name = "snapshot", .rank = FS_RANK_SNAPSHOT, .claims = claims, .read = read_snapshot
};

#include "source/load.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"
#include "model/subnets.h"
#include "source/ethernet/assemble.h"
#include "source/host_merge.h"
#include "source/host_names.h"
#include "source/loader.h"
#include "source/margin.h"
#include "source/origins.h"
#include "source/techsupport.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_DUMPS = 1 << 16 };

int fs_loader_add_part(struct fs_loader *loader, const struct fs_reader *reader,
		       const struct fs_input *in, const char *host, struct fs_error *err)
{
	char *source;

	if (loader->count == MAX_DUMPS)
		return fs_fail_at(err, in, -EFBIG, "the input holds more than %d dumps", MAX_DUMPS);
	if (asprintf(&source, host ? "%s (%s)" : "%s", in->name, host) < 0)
		return fs_fail_memory(err);
	struct fs_part *part = FS_APPEND(loader->parts, loader->count);

	if (!part) {
		free(source);
		return fs_fail_memory(err);
	}
	*part = (struct fs_part){ .fabric.technology = FS_INFINIBAND,
				  .source = source,
				  .rank = reader->rank,
				  .only_names = reader->rank == FS_RANK_NAMES };
	return 0;
}

int fs_parse_next_part(struct fs_parse *p)
{
	struct fs_loader *loader = p->loader;
	int status = fs_fabric_finish(p->f, p->err)
			     ?: fs_loader_add_part(loader, p->reader, p->in, NULL, p->err);

	if (!status)
		p->f = &loader->parts[loader->count - 1].fabric;
	return status;
}

static void drop_part(struct fs_loader *loader)
{
	loader->count--;
	fs_fabric_free(&loader->parts[loader->count].fabric);
	free(loader->parts[loader->count].source);
}

/* NULL without memory. */
static void *gathered_state(struct fs_loader *loader, const struct fs_reader *reader)
{
	for (uint32_t i = 0; i < loader->gathering_count; i++)
		if (loader->gatherings[i].reader == reader)
			return loader->gatherings[i].state;
	void *state = fs_arena_alloc(&loader->unused.arena, reader->state_size);
	struct fs_gathering *gathering =
		state ? FS_APPEND(loader->gatherings, loader->gathering_count) : NULL;

	if (!gathering)
		return NULL;
	*gathering = (struct fs_gathering){ reader, state };
	return state;
}

static void conclude_gatherings(struct fs_loader *loader, struct fs_site *site)
{
	for (uint32_t i = 0; i < loader->gathering_count; i++)
		loader->gatherings[i].reader->conclude(loader->gatherings[i].state, site);
	loader->gathering_count = 0;
}

static void release(struct fs_loader *loader)
{
	conclude_gatherings(loader, NULL);
	free(loader->gatherings);
	while (loader->count)
		drop_part(loader);
	free(loader->parts);
	free(loader->file_gaps);
	free(loader->loose.items);
	fs_fabric_free(&loader->unused);
	fs_site_free(&loader->site);
}

/* What the top of a file shows. */
struct top {
	struct fs_head head;		/* stands at the line that `reader` claims */
	const struct fs_reader *reader; /* NULL if none does */
	bool has_host;			/* that line starts with a host's name */
	bool has_margin;
	unsigned long text_lines, failures, debug_lines;
	char first_failure[256];
};

static void read_top(struct top *top)
{
	for (const char *line; (line = fs_head_line(&top->head));) {
		const char *rest = fs_text_after_host(line);

		top->reader = fs_reader_claiming(line);
		if (!top->reader && rest && *rest) {
			const struct fs_reader *reader = fs_reader_claiming(rest);

			top->has_host = reader && reader->rank != FS_RANK_NAMES;
			top->reader = top->has_host ? reader : NULL;
		}
		if (!top->reader) {
			top->reader = fs_reader_behind_margin(line);
			top->has_margin = top->reader;
		}
		if (top->reader)
			return;
		top->text_lines += *line != '\0';
		top->debug_lines += fs_text_is_debug(line);
		if (*line != '#' && fs_text_is_failure(line) && !top->failures++)
			snprintf(top->first_failure, sizeof(top->first_failure), "%.200s", line);
	}
}

/* What a crash or a full disk leaves of a file. */
static bool is_all_nul(const char *head, size_t size)
{
	return size && !*head && !memcmp(head, head + 1, size - 1);
}

/* Such files lie beside dumps, and are empty or hold complaints when all is well. */
static bool is_log(const char *name)
{
	static const char *const patterns[] = { "*.log", "*.log.*", "*.lock", "*.pid", "*.sh" };

	for (size_t i = 0; i < FS_COUNT(patterns); i++)
		if (!fnmatch(patterns[i], basename(name), FNM_CASEFOLD))
			return true;
	return false;
}

static int miss(const char *name, const char *why, void *context, struct fs_error *err FS_UNUSED)
{
	struct fs_loader *loader = context;

	fs_fabric_gap(&loader->unused, FS_GAP_UNREAD, FS_TOPIC_FILES, 0, 0, "%s was not used: %s",
		      name, why);
	return 0;
}

static int pass_over(struct fs_loader *loader, const struct fs_input *in)
{
	if (in->cut_short) {
		fs_fabric_gap(&loader->unused, FS_GAP_CUT_SHORT, FS_TOPIC_INPUT, 0, 0,
			      "%s is cut short", in->name);
		return 0;
	}
	fs_fabric_gap(&loader->unused, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES, 0, 0,
		      "%s was not used: it is not a fabric dump in any known format", in->name);
	return 0;
}

#define LACKS_ROCE "this build of fabscope lacks RoCE (FS_WITH_ROCE)"

/* Roughly, for a build that has no reader of walks and of SONiC's dumps. */
static bool is_of_ethernet_switch(const struct fs_head *head)
{
	static const char *const signs[] = {
		"# walk started",    ".1.3.6.1.2.1.", "iso.3.6.1.2.1.",
		".0.8802.1.1.2.",    "-MIB::",	      "\"expireat\"",
		"\"DEVICE_METADATA", "\"PORT_TABLE",  "\"COUNTERS:oid:",
	};

	for (size_t i = 0; head->size && i < FS_COUNT(signs); i++)
		if (memmem(head->data, head->size, signs[i], strlen(signs[i])))
			return true;
	return false;
}

/* The saved stderr of pdsh or srun tells on which hosts the command failed. */
static int name_failed_hosts(struct fs_loader *loader, const struct fs_input *in,
			     struct fs_head head, struct fs_error *err)
{
	struct fs_origins origins = { 0 };

	head.next = head.number = 0;
	for (const char *line; (line = fs_head_line(&head));)
		fs_origins_read(&origins, line);
	fs_origins_name_absent(&origins, in->name, &loader->unused);
	int status = origins.arena.failed ? fs_fail_memory(err) : 0;

	fs_origins_free(&origins);
	return status;
}

/*
 * A file that no reader claims. Given by name, it is refused. A folder may hold other files too,
 * so there it is only named; but with a warning if it looks like a dump that failed.
 */
static int reject(struct fs_loader *loader, struct fs_input *in, const struct top *top,
		  struct fs_error *err)
{
	const struct fs_head *head = &top->head;
	bool is_empty = !top->text_lines && !memchr(head->data, '\0', head->size);
	struct fs_error why;
	int status = 0;

	if (!FS_WITH_ROCE && is_of_ethernet_switch(head))
		return fs_fail(err, -ENOTSUP, "%s is of an Ethernet switch, but " LACKS_ROCE,
			       in->name);
	/* OpenSM leaves the first empty until a host joins a group; the others are stderr. */
	if (is_empty && !in->cut_short &&
	    (!fnmatch("*mcfdbs", in->name, 0) || (in->member && !fnmatch("*err", in->name, 0)))) {
		loader->empty_dumps += !in->member;
		return 0;
	}
	if (in->cut_short)
		status = fs_fail(&why, -EILSEQ, "the file is cut short before any dump");
	else if (is_empty)
		status = fs_fail(&why, -ENODATA, "the file is empty");
	else if (is_all_nul(head->data, head->size))
		status = fs_fail(&why, -ENOMSG, "it holds NUL bytes in place of a dump");
	else if (top->failures)
		status = fs_fail(&why, -ENOMSG, "it holds no dump, only the error \"%s\"",
				 top->first_failure);
	if (top->failures > 1 && name_failed_hosts(loader, in, *head, err))
		return -ENOMEM;
	loader->lacks_output = !in->member && status;
	if (loader->lacks_output)
		miss(in->name, why.text, loader, err);
	if (!in->member && !status && memchr(head->data, '\0', head->size))
		return fs_fail_not_text(err, in->name, 0);
	if (!in->member)
		return fs_fail_at(err, in, status ?: -ENOMSG, "%s",
				  status ? why.text
					 : "not a fabric dump in any known format (see fabscope "
					   "check --help)");
	if (status && !in->cut_short && !is_log(in->name))
		return miss(in->name, why.text, loader, err);
	return pass_over(loader, in);
}

static int read_stream(struct fs_loader *loader, const struct fs_reader *reader,
		       struct fs_input *in, struct fs_error *err)
{
	struct fs_parse parse = { .f = &loader->unused,
				  .site = &loader->site,
				  .in = in,
				  .err = err,
				  .loader = loader,
				  .reader = reader };
	uint32_t count = loader->count;
	bool has_part = reader->rank != FS_RANK_SITE;
	int status = has_part ? fs_loader_add_part(loader, reader, in, NULL, err) : 0;

	if (status)
		return status;
	if (has_part)
		parse.f = &loader->parts[loader->count - 1].fabric;
	if (reader->conclude && !(parse.state = gathered_state(loader, reader)))
		return fs_fail_memory(err);
	status = reader->read(&parse) ?: fs_fabric_finish(parse.f, err);
	loader->gathered_files += reader->conclude && !status;
	if (status != -ENOMSG || !in->member)
		return status;
	while (loader->count > count)
		drop_part(loader);
	return pass_over(loader, in);
}

/* Copies the lines of the first line's host, without its name. Others' lines become empty. */
static int strip_host(struct fs_loader *loader, struct fs_input *in, FILE *to, struct fs_error *err)
{
	char host[512] = "", *line;
	unsigned long others = 0;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		if (!*host)
			snprintf(host, sizeof(host), "%.*s", (int)strcspn(line, ":") + 1, line);
		bool is_own = fs_starts_with(line, host);

		if (is_own && in->has_nul)
			return fs_fail_not_text(err, in->name, in->line);
		if (!is_own && *line && !others++)
			fs_fabric_gap(&loader->unused, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
				      "%s:%lu: only the lines that start with \"%s\" were read",
				      in->name, in->line, host);
		if (fprintf(to, "%s\n", is_own ? fs_skip_blanks(line + strlen(host)) : "") < 0)
			return fs_fail_memory(err);
	}
	return status;
}

static int read_stream_of_host(struct fs_loader *loader, const struct fs_reader *reader,
			       struct fs_input *in, struct fs_error *err)
{
	unsigned long lines_above = in->line;
	struct fs_input stripped;
	char *text = NULL;
	size_t size = 0;
	FILE *to = open_memstream(&text, &size);
	int status = to ? strip_host(loader, in, to, err) : fs_fail_memory(err);

	if (to && (fclose(to) || !text))
		status = fs_fail_memory(err);
	status = status ?: fs_input_open_memory(&stripped, in->name, text, size, err);
	if (!status) {
		stripped.line = lines_above;
		stripped.member = in->member;
		status = read_stream(loader, reader, &stripped, err);
		fs_input_close(&stripped);
	}
	free(text);
	return status;
}

/* In a folder, output that a reader refuses as a whole must not stop the check of the rest. */
static int read_text(struct fs_loader *loader, struct fs_input *in, bool has_margin,
		     struct fs_error *err)
{
	uint32_t count = loader->count, loose_count = loader->loose.count;
	int status = fs_load_text(loader, in, has_margin, err);

	if (status != -ENOMSG || !in->member)
		return status;
	while (loader->count > count)
		drop_part(loader);
	loader->loose.count = loose_count;
	fs_fabric_gap(&loader->unused, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES, 0, 0, "%s", err->text);
	return 0;
}

static int read_file(struct fs_loader *loader, struct fs_input *in, struct fs_error *err)
{
	struct top top = { 0 };
	ssize_t size = fs_input_peek(in, &top.head.data, err);

	if (size < 0)
		return size;
	const struct fs_reader *whole = fs_reader_claiming_head(top.head.data, size);

	if (whole)
		return read_stream(loader, whole, in, err);
	top.head.size = size;
	read_top(&top);
	/* With 2>&1, more failures or debug lines can stand above a dump than a peek shows. */
	if (!top.reader && size == FS_INPUT_PEEK &&
	    top.failures + top.debug_lines > top.text_lines / 2 && !is_log(in->name))
		return fs_load_text(loader, in, false, err);
	if (!top.reader)
		return reject(loader, in, &top, err);
	if (top.reader->line)
		return read_text(loader, in, top.has_margin, err);
	if (top.failures)
		fs_fabric_gap(&loader->unused, FS_GAP_UNREAD, FS_TOPIC_QUERIES, 0, 0, "%s: %s",
			      in->name, top.first_failure);
	in->line = top.head.number - 1;
	fs_input_skip(in, top.head.offset);
	return (top.has_host ? read_stream_of_host : read_stream)(loader, top.reader, in, err);
}

static int read_input(struct fs_input *in, void *context, struct fs_error *err)
{
	struct fs_loader *loader = context;
	struct fs_file_gaps gaps = { .first = loader->unused.gap_count, .part = loader->count };
	int status = read_file(loader, in, err);

	gaps.end = loader->unused.gap_count;
	if (status || gaps.first == gaps.end || gaps.part == loader->count)
		return status;
	if (!FS_APPEND(loader->file_gaps, loader->file_gaps_count))
		return fs_fail_memory(err);
	loader->file_gaps[loader->file_gaps_count - 1] = gaps;
	return 0;
}

/* Says why a path gave no dump, if one of the gaps from `first` on tells. */
static int fail_without_dump(const struct fs_loader *loader, uint32_t first, const char *path,
			     struct fs_error *err)
{
	if (loader->unused.arena.failed)
		return fs_fail_memory(err);
	for (uint32_t i = first; i < loader->unused.gap_count; i++)
		if (loader->unused.gaps[i].kind != FS_GAP_NOT_OFFERED)
			return fs_fail(err, -ENOMSG,
				       "%s: holds no fabric dump that can be used; %s", path,
				       loader->unused.gaps[i].text);
	return fs_fail(err, -ENOMSG, "%s: holds no fabric dump in any known format", path);
}

/* A reader goes on after a failed allocation, and may then take what it lost for a bad line. */
static int true_cause(const struct fs_loader *loader, int status, struct fs_error *err)
{
	/* A fabric at its limit fails to grow too, and has said so. */
	for (uint32_t i = 0; i < loader->count && status != -E2BIG; i++)
		if (loader->parts[i].fabric.arena.failed)
			return fs_fail_memory(err);
	return status;
}

#if FS_WITH_ROCE
static bool is_assembled(const struct fs_fabric *f)
{
	return f->technology == FS_ETHERNET && f->content & FS_HAS_TOPOLOGY;
}

/*
 * An Ethernet subnet that is there already comes from a snapshot, and holds what its hosts tell.
 * The files of further switches are then assembled without the hosts.
 */
static int assemble_ethernet(struct fs_site *site, struct fs_error *err)
{
	uint32_t saved = site->subnet_count, hosts = site->host_count;

	for (uint32_t i = 0; i < saved; i++)
		if (is_assembled(&site->subnets[i]))
			site->host_count = 0;
	int status = fs_ethernet_assemble(site, err);

	site->host_count = hosts;
	for (uint32_t i = 0; i < saved && !status; i++)
		for (uint32_t added = saved; added < site->subnet_count; added++)
			if (is_assembled(&site->subnets[i]) &&
			    fs_is_same_subnet(&site->subnets[i], &site->subnets[added]))
				return fs_fail(
					err, -EINVAL,
					"a snapshot holds these Ethernet switches already; give "
					"the files that it was made of in its place");
	return status;
}
#else
/* Another build may have saved Ethernet's settings, which this one has no rules for. */
static int assemble_ethernet(struct fs_site *site, struct fs_error *err)
{
	bool has_ethernet = false;

	for (uint32_t i = 0; i < site->subnet_count; i++)
		has_ethernet |= site->subnets[i].technology == FS_ETHERNET;
	for (uint32_t i = 0; i < site->host_count; i++)
		has_ethernet |= site->hosts[i].interface_count > 0;
	if (has_ethernet)
		fs_site_gap(site, FS_GAP_UNREAD, FS_TOPIC_ROCE,
			    "the input is of RoCE, but " LACKS_ROCE);
	return site->arena.failed ? fs_fail_memory(err) : 0;
}
#endif

int fs_site_assemble(struct fs_site *site, struct fs_error *err)
{
	if (site->arena.failed)
		return fs_fail_memory(err);
	int status = fs_site_name_hosts(site, err) ?: fs_site_merge_hosts(site, err);

	status = status ?: assemble_ethernet(site, err);
	if (!status && site->subnet_count > FS_MAX_SUBNETS)
		return fs_fail(err, -E2BIG, "the input holds more than %d subnets", FS_MAX_SUBNETS);
	return status ?: fs_site_name_subnets(site) ? fs_fail_memory(err) : 0;
}

int fs_site_settle(struct fs_site *site, struct fs_error *err)
{
	if (site->subnet_count == 1 && !site->host_count)
		site->subnets->name = NULL;
	return fs_site_join(site, err);
}

int fs_site_finish(struct fs_site *site, struct fs_error *err)
{
	return fs_site_assemble(site, err) ?: fs_site_settle(site, err);
}

static int conclude(struct fs_loader *loader, struct fs_site *site, int status,
		    struct fs_error *err)
{
	*site = (struct fs_site){ 0 };
	status = true_cause(loader, status, err);
	if (!status)
		conclude_gatherings(loader, &loader->site);
	status = status ?: fs_loader_make_subnets(loader, err);
	if (!status) {
		*site = loader->site;
		loader->site = (struct fs_site){ 0 };
	}
	release(loader);
	return status;
}

int fs_site_narrow(struct fs_site *site, fs_id subnet, struct fs_error *err)
{
	fs_site_keep_subnet(site, subnet);
	for (uint32_t i = 0; i < site->gap_count; i++)
		fs_fabric_add_gap(site->subnets, site->gaps[i]);
	site->gap_count = 0;
	return site->subnets->arena.failed ? fs_fail_memory(err) : 0;
}

void fs_site_take_subnet(struct fs_fabric *f, struct fs_site *site)
{
	*f = site->subnets[0];
	f->name = NULL;
	site->subnets[0] = (struct fs_fabric){ 0 };
	fs_arena_adopt(&f->arena, &site->arena);
}

/* Releases the site, which a load has filled with the result `status`. */
static int take_only_subnet(struct fs_fabric *f, struct fs_site *site, int status, const char *name,
			    struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	status = status ?: fs_site_assemble(site, err);
	if (!status && !site->subnet_count)
		status = fs_fail(err, -ENODATA,
				 "%s: it tells of hosts, but of no fabric; add a topology", name);
	if (!status && site->subnet_count > 1)
		status = fs_fail(err, -ENOTUNIQ,
				 "%s: it holds several subnets, such as %s and %s, where one is "
				 "needed; `fabscope snapshot --subnet NAME` saves one of them",
				 name, site->subnets[0].name, site->subnets[1].name);
	status = status ?: fs_site_narrow(site, 0, err) ?: fs_site_settle(site, err);
	if (!status)
		fs_site_take_subnet(f, site);
	fs_site_free(site);
	return status;
}

static uint32_t count_dumps(const struct fs_loader *loader)
{
	return loader->count + loader->site.host_count + loader->site.switch_count +
	       loader->gathered_files;
}

static bool leaves_out(const char *name, void *context)
{
	return fs_techsupport_leaves_out(name, ((struct fs_loader *)context)->techsupport);
}

static int read_path(struct fs_loader *loader, const char *path, struct fs_error *err)
{
	struct fs_input_visitor visitor = {
		.visit = read_input, .miss = miss, .leaves_out = leaves_out, .context = loader
	};

	loader->techsupport = fs_is_techsupport(path) ? path : NULL;
	uint32_t dumps = count_dumps(loader) + loader->empty_dumps, gaps = loader->unused.gap_count;
	int status = fs_input_each(path, &visitor, err);

	if (status || count_dumps(loader) + loader->empty_dumps > dumps)
		return status;
	for (uint32_t i = gaps; i < loader->unused.gap_count; i++)
		loader->lacks_output |= loader->unused.gaps[i].topic == FS_TOPIC_HOSTS;
	return fail_without_dump(loader, gaps, path, err);
}

/* Among the files of many hosts, as in hosts/gpu*.txt, one that is empty or cut is only named. */
static int read_paths(struct fs_loader *loader, const char *const *paths, size_t count,
		      struct fs_error *err)
{
	struct fs_error first;
	int first_status = 0, status = 0;

	for (size_t i = 0; i < count && !status; i++) {
		loader->lacks_output = false;
		status = read_path(loader, paths[i], err);
		if (!status || status == -ENOMEM || !loader->lacks_output)
			continue;
		if (!first_status) {
			first_status = status;
			first = *err;
		}
		status = 0;
	}
	if (!first_status || loader->site.host_count)
		return status;
	*err = first;
	return first_status;
}

int fs_load_unfinished(struct fs_site *site, const char *const *paths, size_t count,
		       struct fs_error *err)
{
	struct fs_loader loader = { 0 };
	int status = count ? read_paths(&loader, paths, count, err)
			   : fs_fail(err, -EINVAL, "no file was given");

	if (!status && !count_dumps(&loader))
		status = fs_fail(err, -ENODATA, "%s: the file is empty", paths[0]);
	return conclude(&loader, site, status, err);
}

int fs_load_site(struct fs_site *site, const char *const *paths, size_t count, struct fs_error *err)
{
	int status = fs_load_unfinished(site, paths, count, err) ?: fs_site_finish(site, err);

	if (status)
		fs_site_free(site);
	return status;
}

int fs_load_files(struct fs_fabric *f, const char *const *paths, size_t count, struct fs_error *err)
{
	struct fs_site site;
	int status = fs_load_unfinished(&site, paths, count, err);

	return take_only_subnet(f, &site, status, count ? paths[0] : "", err);
}

int fs_load_memory(struct fs_fabric *f, const char *name, const void *data, size_t size,
		   struct fs_error *err)
{
	struct fs_input_visitor visitor = { .visit = read_input, .miss = miss };
	struct fs_loader loader = { 0 };
	struct fs_site site;

	visitor.context = &loader;
	int status = fs_input_each_in_memory(name, data, size, &visitor, err);

	if (!status && !count_dumps(&loader))
		status = fail_without_dump(&loader, 0, name, err);
	return take_only_subnet(f, &site, conclude(&loader, &site, status, err), name, err);
}

int fs_load_names(struct fs_fabric *f, const char *path, struct fs_error *err)
{
	struct fs_loader loader = { 0 };
	int status = true_cause(&loader, read_path(&loader, path, err), err);

	/* The names may go to a live fabric, which a bad line here must not mark as incomplete. */
	for (uint32_t i = 0; i < loader.unused.gap_count && !status; i++)
		if (loader.unused.gaps[i].kind == FS_GAP_UNREAD &&
		    loader.unused.gaps[i].topic == FS_TOPIC_INPUT)
			status = fs_fail(err, -EINVAL, "%s", loader.unused.gaps[i].text);
	if (!status && loader.unused.arena.failed)
		status = fs_fail_memory(err);
	if (!status && count_dumps(&loader) > loader.count)
		status = fs_fail(err, -EINVAL, "%s is not a node name map", path);
	for (uint32_t i = 0; i < loader.count && !status; i++) {
		if (loader.parts[i].only_names)
			fs_fabric_rename(f, &loader.parts[i].fabric);
		else
			status = fs_fail(err, -EINVAL, "%s is not a node name map", path);
	}
	release(&loader);
	return !status && f->arena.failed ? fs_fail_memory(err) : status;
}

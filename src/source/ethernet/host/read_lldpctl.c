/* The output of `lldpctl` or `lldpcli show neighbors`, with -f json or -f json0. */
#include "emit/out.h"
#include "source/ethernet/host/lldpd.h"
#include "source/ethernet/host/saved.h"
#include "util/scan.h"

/* The document is gathered from its key "lldp" on, since a lone brace tells nothing. */
struct state {
	struct fs_out json;
	unsigned depth;	    /* of its brackets within the outermost; 0 if none is open */
	unsigned long line; /* where it begins */
	struct fs_saved_origin origin;
	struct fs_lldpd_ports ports;
	struct fs_map listed; /* the interfaces of the documents before it */
};

/* Where the key is; NULL if the line does not open a document. */
static const char *opening(const char *line)
{
	fs_scan_words(&line, "{");
	const char *at = line;

	if (!fs_scan_words(&at, "\"lldp\" :"))
		return NULL;
	bool is_list = fs_scan_words(&at, "[");

	if (!fs_scan_words(&at, "{"))
		return is_list && !*at ? line : NULL;
	return !*at || fs_scan_words(&at, "\"interface\"") || fs_scan_words(&at, "}") ? line : NULL;
}

static bool is_other_format(const char *line)
{
	return !strcmp(line, "LLDP neighbors:") || fs_starts_with(line, "<lldp label=") ||
	       (fs_starts_with(line, "lldp.") && strstr(line, ".via="));
}

static bool claims(const char *line)
{
	return *line == '"' || *line == '{' ? opening(line) != NULL : is_other_format(line);
}

/* Where the value of "lldp" ends, or NULL if it goes on. */
static const char *follow_brackets(unsigned *depth, const char *at)
{
	for (bool is_quoted = false; *at; at++) {
		if (*at == '"')
			is_quoted = !is_quoted;
		else if (is_quoted)
			at += *at == '\\' && at[1];
		else if (*at == '{' || *at == '[')
			++*depth;
		else if ((*at == '}' || *at == ']') && !--*depth)
			return at + 1;
	}
	return NULL;
}

static void fill(struct fs_parse *p, struct fs_site_host *host)
{
	const struct fs_lldpd_ports *ports = &((struct state *)p->state)->ports;

	for (uint32_t i = 0; i < ports->count; i++) {
		struct fs_port *port = fs_saved_interface(p->site, host, ports->items[i].name);

		if (port)
			*port->ethernet = ports->items[i].heard;
	}
	if (!ports->count)
		fs_site_host_gap(
			p->site, host, FS_GAP_UNREAD, FS_TOPIC_NEIGHBOURS,
			"lldpd has heard no neighbour; see that the switches send LLDP, and "
			"that the adapters' firmware does not keep it to itself");
	if (ports->malformed_tlvs)
		fs_site_host_gap(p->site, host, FS_GAP_NOT_OFFERED, FS_TOPIC_NEIGHBOURS,
				 FS_MALFORMED_TLV);
}

/* A host may be asked once for each interface. If one comes again, files were joined. */
static int add_hosts(struct fs_parse *p)
{
	struct state *s = p->state;

	for (uint32_t i = 0; i < s->ports.count; i++) {
		uint64_t key = fs_hash_string(s->ports.items[i].name);

		if (s->origin.is_guess && fs_map_get(&s->listed, key) != FS_NONE)
			return fs_fail_at(p->err, p->in, -ENOMSG,
					  "%s is listed a second time, and nothing tells of which "
					  "host; put the name of each host on a line above its "
					  "output, or save each as HOST.json",
					  s->ports.items[i].name);
		if (fs_map_put(&s->listed, key, 0))
			return fs_fail_memory(p->err);
	}
	return fs_saved_add_hosts(p, &s->origin, s->ports.count, fill);
}

static void pass_over(struct fs_parse *p, enum fs_gap_kind kind, unsigned long line,
		      const char *why)
{
	fs_fabric_gap(p->f, kind, kind == FS_GAP_NOT_OFFERED ? FS_TOPIC_FILES : FS_TOPIC_INPUT, 0,
		      0, "%s:%lu: this JSON%s%s was not used: %s", p->in->name, line,
		      p->host ? " of " : "", p->host ?: "", why);
}

static int read_document(struct fs_parse *p)
{
	struct state *s = p->state;
	struct fs_error why;
	unsigned line = 1;

	fs_out_char(&s->json, '}');
	int status = s->json.error ? -ENOMEM
				   : fs_lldpd_parse(&s->ports, &p->site->arena, s->json.data,
						    s->json.used, &line, &why);

	/* Among other hosts' lines, only the first one's number is known. */
	if (status && status != -ENOMEM)
		pass_over(p, status == -ENOMSG ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD,
			  s->line + (p->host ? 0 : line - 1), why.text);
	else if (s->ports.own_count)
		pass_over(p, FS_GAP_UNREAD, s->line,
			  "it lists the host's own interfaces; save `lldpctl -f json0`");
	if (status == -ENOMEM)
		status = fs_fail_memory(p->err);
	else if (status || s->ports.own_count)
		status = 0;
	else
		status = add_hosts(p);
	fs_lldpd_ports_free(&s->ports);
	return status;
}

static void drop_open_document(struct fs_parse *p)
{
	struct state *s = p->state;

	if (s->depth)
		pass_over(p, FS_GAP_CUT_SHORT, s->line, "it is cut short");
	s->depth = 0;
}

static void begin_document(struct fs_parse *p)
{
	struct state *s = p->state;

	drop_open_document(p);
	s->origin = fs_saved_origin(p);
	s->line = p->in->line;
	s->json.fd = FS_OUT_MEMORY;
	s->json.used = 0;
	fs_out_char(&s->json, '{');
}

static bool looks_like_json(const char *line)
{
	return !*line || (strchr("\"{}[],", *line) && !(*line == '[' && strchr(line, '@')));
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *start = opening(line);

	if (is_other_format(line))
		return fs_fail_at(p->err, p->in, -ENOMSG,
				  "only lldpd's JSON is read; save `lldpctl -f json0`");
	if (start)
		begin_document(p);
	else if (!s->depth)
		return !strcmp(line, "{") || !strcmp(line, "}") ? FS_LINE_TAKEN : FS_LINE_FOREIGN;
	else if (!looks_like_json(line))
		return FS_LINE_FOREIGN;
	start = start ?: line;
	const char *end = follow_brackets(&s->depth, start);

	fs_out_bytes(&s->json, start, end ? (size_t)(end - start) : strlen(start));
	fs_out_char(&s->json, '\n');
	if (s->json.used > FS_MAX_LLDPD_JSON)
		return fs_fail_at(p->err, p->in, -EFBIG,
				  "over %d bytes of JSON are no host's neighbours",
				  FS_MAX_LLDPD_JSON);
	return (end ? read_document(p) : 0) ?: FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;

	drop_open_document(p);
	s->json.used = 0;
	fs_out_close(&s->json);
	fs_map_free(&s->listed);
	return 0;
}

const struct fs_reader fs_reader_lldpctl = {
	.name = "lldpctl",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.is_of_one_host = true,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};

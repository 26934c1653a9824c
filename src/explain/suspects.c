/* Keeps the suspects: one for each part, with all the signs against it. */
#include "explain/inquiry.h"
#include "util/array.h"

/* The list ends here, or where a suspect is this much less likely than the first. */
enum { MOST_SUSPECTS = 10, WIDEST_GAP = 14 };

static struct fs_suspect_port place_of(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);

	return (struct fs_suspect_port){ .node = node->name,
					 .guid = node->guid,
					 .port = port->num,
					 .label = fs_port_word(f, port) };
}

struct fs_suspect fs_suspect_at(struct fs_inquiry *q, struct fs_moment *m, fs_id id)
{
	if (id == FS_NONE)
		return (struct fs_suspect){ .fit = FS_NO_FIT };
	const struct fs_port *port = &m->f->ports[id], *far = fs_port_peer(m->f, port);
	struct fs_suspect suspect = { .kind = port->num ? FS_SUSPECT_LINK : FS_SUSPECT_SWITCH,
				      .fit = fs_fit_port(q, m, id),
				      .port_count = far ? 2 : 1 };

	if (far && fs_naming_lower(&m->names, port, far) == far) {
		far = port;
		port = fs_port_peer(m->f, far);
	}
	suspect.ports[0] = place_of(m->f, port);
	if (far)
		suspect.ports[1] = place_of(m->f, far);
	suspect.name = far ? fs_name_link(&m->names, port) : fs_name_port(&m->names, port);
	struct fs_span host = fs_adapter_host(fs_port_node(m->f, port));

	if (host.length)
		suspect.host = fs_arena_strndup(q->arena, host.text, host.length);
	return suspect;
}

struct fs_suspect fs_suspect_party(struct fs_inquiry *q, enum fs_suspect_kind kind, fs_id party)
{
	if (party == FS_NONE)
		return (struct fs_suspect){ .kind = kind,
					    .name = "a host that the log does not name" };
	const struct fs_party *who = &q->parties[party];

	return (struct fs_suspect){ .kind = kind,
				    .name = who->name,
				    .host = who->is_host_name ? who->name : NULL,
				    .fit = fs_fit_party(q, party) };
}

double fs_suspect_score(const struct fs_suspect *suspect)
{
	return suspect->fit.vote + suspect->weight + suspect->support;
}

/* A lost link may be known by either of its ends. */
static uint64_t key_of(const struct fs_suspect *suspect, unsigned end)
{
	const struct fs_suspect_port *port = &suspect->ports[end];

	return fs_mix(end < suspect->port_count ? fs_port_key(port->guid, port->port)
						: fs_hash_string(suspect->name)) +
	       suspect->kind;
}

static struct fs_suspect *find_suspect(struct fs_inquiry *q, const struct fs_suspect *suspect)
{
	for (unsigned end = 0; end < FS_MAX(suspect->port_count, 1); end++) {
		fs_id id = fs_map_get(&q->suspect_by_key, key_of(suspect, end));

		if (id != FS_NONE)
			return &q->x->suspects[id];
	}
	return NULL;
}

static void add_suspect(struct fs_inquiry *q, const struct fs_suspect *suspect)
{
	struct fs_explanation *x = q->x;

	if (!FS_APPEND(x->suspects, x->suspect_count)) {
		q->arena->failed = true;
		return;
	}
	x->suspects[x->suspect_count - 1] = *suspect;
	for (unsigned end = 0; end < FS_MAX(suspect->port_count, 1); end++)
		q->arena->failed |= fs_map_put(&q->suspect_by_key, key_of(suspect, end),
					       x->suspect_count - 1) != 0;
}

/* The strongest sign decides. Others often tell of the same event, so they add only a little. */
static void join(struct fs_suspect *strong, const struct fs_suspect *weak)
{
	enum { SUPPORT_DIVISOR = 8 };

	strong->support =
		fmax(fmax(strong->support, weak->support), weak->weight / SUPPORT_DIVISOR);
	strong->has_event |= weak->has_event;
	for (unsigned i = 0; weak->sign && i < weak->reason_count; i++)
		if (strong->reason_count < FS_MOST_REASONS &&
		    strcmp(weak->reasons[i], strong->reasons[strong->reason_count - 1]) != 0)
			strong->reasons[strong->reason_count++] = weak->reasons[i];
	if (strong->port_count < weak->port_count) {
		memcpy(strong->ports, weak->ports, sizeof(strong->ports));
		strong->port_count = weak->port_count;
	}
}

void fs_accuse(struct fs_inquiry *q, struct fs_suspect suspect, enum fs_sign sign, double weight,
	       const char *reason)
{
	if (isinf(suspect.fit.vote))
		return;
	struct fs_suspect *known = find_suspect(q, &suspect);

	suspect.sign = sign;
	suspect.weight = weight;
	suspect.reasons[suspect.reason_count++] = reason;
	if (!known) {
		add_suspect(q, &suspect);
	} else if (suspect.fit.vote + weight > known->fit.vote + known->weight) {
		join(&suspect, known);
		*known = suspect;
	} else {
		join(known, &suspect);
	}
}

void fs_accuse_host_or_link(struct fs_inquiry *q, fs_id party, struct fs_suspect link,
			    enum fs_sign sign, double weight, const char *reason)
{
	/* A host whose cable fails goes on to write of its errors. A dead one writes nothing. */
	enum { IF_SILENT = 2, IF_ALIVE = 7 };
	struct fs_suspect host = fs_suspect_party(q, FS_SUSPECT_HOST, party);

	if (party != FS_NONE && q->parties[party].is_alive) {
		fs_accuse(
			q, link, sign, weight,
			FS_TEXT(q,
				"is the only one of a host that %s, but went on writing to the log",
				reason));
		fs_accuse(q, host, sign, weight - IF_ALIVE, reason);
		return;
	}
	fs_accuse(q, host, sign, weight,
		  q->x->first ? FS_TEXT(q, "%s, and it wrote no error of its own", reason)
			      : reason);
	link.fit.vote = fmin(link.fit.vote, host.fit.vote);
	fs_accuse(q, link, sign, weight - (q->x->first ? IF_SILENT : 0),
		  FS_TEXT(q, "is the only one of a host that %s", reason));
}

static int compare_suspects(const void *left, const void *right)
{
	const struct fs_suspect *a = left, *b = right;

	return FS_COMPARE(fs_suspect_score(b), fs_suspect_score(a))
	       ?: FS_COMPARE(a->kind, b->kind)
		       ?: strverscmp(a->name, b->name);
}

static void keep_text(struct fs_inquiry *q, const char **text)
{
	if (*text)
		*text = fs_arena_strdup(q->arena, *text) ?: "";
}

void fs_suspects_rank(struct fs_inquiry *q)
{
	struct fs_explanation *x = q->x;

	uint32_t kept = 0;

	FS_SORT(x->suspects, x->suspect_count, compare_suspects);
	/* A part that stayed up is listed only to show where the pairs meet, if nothing is
	 * likelier. */
	for (uint32_t i = 0; i < x->suspect_count; i++)
		if (x->suspects[i].weight > FS_WEIGHT_CLEAN ||
		    x->suspects[0].weight <= FS_WEIGHT_CLEAN)
			x->suspects[kept++] = x->suspects[i];
	x->suspect_count = kept;
	x->suspect_count = FS_MIN(x->suspect_count, MOST_SUSPECTS);
	while (x->suspect_count && fs_suspect_score(&x->suspects[x->suspect_count - 1]) <
					   fs_suspect_score(x->suspects) - WIDEST_GAP)
		x->suspect_count--;
	/* The names are those of moments that are about to be released. */
	for (struct fs_suspect *s = x->suspects; s < x->suspects + x->suspect_count; s++) {
		keep_text(q, &s->name);
		keep_text(q, &s->host);
		keep_text(q, &s->ports[0].node);
		keep_text(q, &s->ports[1].node);
	}
}

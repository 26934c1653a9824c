/* Reads the text of a point. */
#include <strings.h>

#include "report/point_parser.h"
#include "util/scan.h"

/* The rule whose keyword stands at `at`, or NULL. */
static const struct fs_point_rule *rule_at(const char *at)
{
	size_t length = strcspn(at, ":");

	for (const struct fs_point_rule *rule = fs_point_rules;
	     rule < fs_point_rules + fs_point_rule_count; rule++)
		if (strlen(rule->keyword) == length && !memcmp(rule->keyword, at, length))
			return rule;
	return NULL;
}

static bool bad_syntax(struct fs_point_parser *p, const struct fs_point_rule *rule,
		       const char *hint)
{
	p->status =
		fs_fail(p->r->err, -EINVAL, "bad point '%s' at '%s': the form is %s%s%s%s%s",
			p->whole, p->at, rule->keyword, rule->form ? ":" : "",
			rule->form ? rule->form : "", rule->takes_port ? "[:port:N]" : "", hint);
	return false;
}

static bool take(struct fs_point_parser *p, const char *word)
{
	bool there = fs_starts_with(p->at, word);

	p->at += there ? strlen(word) : 0;
	return there;
}

static bool take_number(struct fs_point_parser *p, uint64_t least, uint64_t most, uint64_t *number)
{
	const char *at = p->at;

	if (!fs_scan_number(&at, number) || *number < least || *number > most ||
	    (*at && *at != ':'))
		return false;
	p->at = at;
	return true;
}

/* InfiniBand's names may hold colons, so a text ends only where something else can start. */
static const char *take_text(struct fs_point_parser *p, const struct fs_point_rule *rule)
{
	const char *start = p->at;

	while (*(p->at += strcspn(p->at, ":")) &&
	       !(rule->takes_port && fs_starts_with(p->at, ":port:")) &&
	       !(p->in_route && rule_at(p->at + 1)))
		p->at++;
	const char *text = fs_arena_strndup(&p->arena, start, p->at - start);

	if (!text)
		p->status = fs_fail_memory(p->r->err);
	return text ? text : "";
}

static bool take_word(struct fs_point_parser *p, struct fs_point_query *q)
{
	const struct fs_bit_word *words = q->rule->words;
	const char *start = p->at, *text = take_text(p, q->rule);
	size_t count = 0;

	for (; words[count].word; count++) {
		q->number = words[count].bit;
		if (!strcasecmp(text, words[count].word))
			return true;
	}
	const char *hint =
		fs_arena_printf(&p->arena, ", and the nearest word is '%s'",
				fs_nearest_word(text, &words->word, count, sizeof(*words)));

	p->at = start;
	return bad_syntax(p, q->rule, hint ? hint : "");
}

static bool take_value(struct fs_point_parser *p, struct fs_point_query *q)
{
	const struct fs_point_rule *rule = q->rule;
	const char *start;
	const struct fs_rate *rate;

	if (rule->takes == FS_TAKES_NOTHING || (rule->takes == FS_TAKES_OPTIONAL_NUMBER &&
						(!*p->at || (p->in_route && rule_at(p->at + 1)))))
		return true;
	if (!take(p, ":"))
		return bad_syntax(p, rule, "");
	switch (rule->takes) {
	case FS_TAKES_GID:
		return (take_number(p, 0, UINT64_MAX, &q->prefix) && take(p, ":") &&
			take_number(p, 1, UINT64_MAX, &q->number)) ||
		       bad_syntax(p, rule, "");
	case FS_TAKES_NUMBER:
	case FS_TAKES_OPTIONAL_NUMBER:
		q->has_number = true;
		return take_number(p, rule->least, rule->most, &q->number) ||
		       bad_syntax(p, rule, "");
	case FS_TAKES_WORD:
		return take_word(p, q);
	case FS_TAKES_RATE:
		start = p->at;
		rate = fs_rate_of_word(p->r->f, take_text(p, rule));
		q->number = rate ? rate->mbps : 0;
		p->at = rate ? p->at : start;
		return rate || bad_syntax(p, rule, ", with a rate of this fabric such as 100g");
	case FS_TAKES_POINTS:
		return true;
	default:
		q->text = take_text(p, rule);
		return true;
	}
}

bool fs_point_take_query(struct fs_point_parser *p, struct fs_point_query *q)
{
	bool outermost = p->at == p->whole;
	uint64_t port = 0;

	*q = (struct fs_point_query){ p->r, rule_at(p->at) };
	if (!q->rule) {
		const char *word = fs_arena_strndup(&p->arena, p->at, strcspn(p->at, ":"));

		return bad_syntax(
			p,
			rule_at(fs_nearest_word(word ? word : "", &fs_point_rules->keyword,
						fs_point_rule_count, sizeof(*fs_point_rules))),
			", if that is the kind meant");
	}
	if (fs_starts_with(q->rule->keyword, "linkqual") && !(p->r->f->content & FS_HAS_COUNTERS)) {
		p->status = fs_fail(p->r->err, -EINVAL,
				    "the point '%s' needs port counters, which the input lacks",
				    p->whole);
		return false;
	}
	take(p, q->rule->keyword);
	if (!take_value(p, q))
		return false;
	q->has_port = q->rule->takes_port && take(p, ":port:");
	if (q->has_port && !take_number(p, 0, UINT8_MAX, &port))
		return bad_syntax(p, q->rule, "");
	q->port = port;
	/* In a route, "lid:1:node:x" could also start the second point. */
	if (q->rule->port && q->rule->takes_port && !q->has_port &&
	    fs_starts_with(p->at, ":node") &&
	    (p->in_route ? p->at[5] == ':' && rule_at(p->at + 6) : !p->at[5]))
		q->whole_node = take(p, ":node");
	if (q->rule->takes == FS_TAKES_POINTS)
		return outermost || bad_syntax(p, q->rule, ", and neither is a route");
	return (p->in_route ? take(p, ":") : !*p->at) || bad_syntax(p, q->rule, "");
}

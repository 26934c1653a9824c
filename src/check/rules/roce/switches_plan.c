/* Names what could not be compared of the cabling plan in the switches' own settings. */
#include "check/rule.h"

static void run(struct fs_check *c)
{
	const struct fs_switches_plan *own = c->facts->switches_plan;

	if (own && own->failure)
		fs_findings_not_checked(c->findings, FS_TOPIC_EXPECTED,
					"the cabling plan was not used: %s", own->failure);
	if (own && own->unmatched)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_EXPECTED,
			"the switches' settings plan a neighbour for %u port%s, such as %s, and no "
			"device in the input has that name",
			own->unmatched, fs_plural(own->unmatched), own->example);
}

const struct fs_rule fs_rule_switches_plan = { .run = run };

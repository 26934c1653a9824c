/* The two ends of a link must use the same FEC, or it does not come up again after it drops. */
#include "check/roce_ends.h"
#include "model/phy.h"

static const struct fs_fault differs = {
	.kind = FS_KIND_LINK_SIGNAL,
	.aspect = "fec-mode",
	.severity = FS_WARNING,
	.badness = 5,
	.action = "Give both ends of each link the same FEC.",
};

/* Devices mostly say only "RS", so its variants count as one. */
static bool read_fec(const struct fs_roce_end *end, uint64_t *value)
{
	const struct fs_phy *phy = end->own->phy;

	*value = FS_FEC_NONE;
	if (fs_roce_knows(end, FS_KNOWS_FEC_SET_OFF))
		return true;
	if (!phy || !(phy->known & FS_PHY_FEC_MODE) || !fs_fec_mode_name(phy->fec_mode))
		return false;
	*value = FS_MIN(phy->fec_mode, FS_FEC_RS_528);
	return true;
}

static const char *fec_words(uint64_t fec)
{
	return fec == FS_FEC_RS_528 ? "RS FEC" : fs_fec_mode_name(fec);
}

/* PAM4 lanes always use RS, and some switches then say "none" for all their ports. */
static bool is_only_unset(const struct fs_roce_vote *vote, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(vote, end);
	const struct fs_phy *phy = end->own->phy;

	return fs_roce_knows(end, FS_KNOWS_FEC_SET_OFF) && usual && usual->value == FS_FEC_NONE &&
	       !(phy && phy->known & FS_PHY_FEC_MODE && phy->fec_mode == FS_FEC_NONE);
}

static void judge_link(struct fs_roce *r, const struct fs_roce_vote *vote,
		       const struct fs_roce_end *end)
{
	uint64_t own, far;

	if (!read_fec(end, &own) || !read_fec(end->far, &far) || own == far ||
	    is_only_unset(vote, end) || is_only_unset(vote, end->far))
		return;
	bool is_odd = fs_roce_is_odd(fs_roce_usual(vote, end), own);
	bool is_far_odd = fs_roce_is_odd(fs_roce_usual(vote, end->far), far);

	/* If similar ports do not tell, the end with the weaker code goes first. */
	if (is_odd == is_far_odd ? far < own : is_far_odd) {
		end = end->far;
		read_fec(end, &own);
		read_fec(end->far, &far);
	}
	struct fs_finding *finding = fs_roce_find(
		r, &differs, end,
		fs_naming_text(r->c->names, "have %s, unlike their far ends", fec_words(own)));
	const char *name = fs_roce_name(r, end), *far_name = fs_roce_name(r, end->far);

	fs_finding_summary(finding, "%s has %s, but %s has %s", name, fec_words(own), far_name,
			   fec_words(far));
	fs_finding_evidence(finding, "such a link cannot work, so one of the settings may not be "
				     "in effect yet");
	if (is_odd == is_far_odd)
		fs_finding_action(finding, "Give %s and %s the same FEC.", name, far_name);
	else
		fs_finding_action(finding, "Set %s to %s, as similar ports are.", name,
				  fec_words(far));
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);

	if (!r)
		return;
	struct fs_roce_vote vote = fs_roce_vote(r, read_fec);

	fs_for_each_roce_end(end, r)
	{
		if (end->far && fs_roce_leads_link(end))
			judge_link(r, &vote, end);
	}
	fs_roce_group(r);
}

const struct fs_rule fs_rule_fec = { .run = run };

/* Why a link went down, and why it stays down. */
#include "check/diagnosis.h"
#include "model/ports.h"
#include "util/scan.h"

/* A pulled plug also loses the signal, so the reason nearest to the root counts. */
static unsigned depth_of(enum fs_down_cause cause)
{
	static const uint8_t depths[] = {
		[FS_DOWN_LOST_SIGNAL] = 1, [FS_DOWN_BAD_SIGNAL] = 2, [FS_DOWN_ORDERED] = 3,
		[FS_DOWN_MODULE] = 4,	   [FS_DOWN_TOO_HOT] = 5,    [FS_DOWN_PULLED] = 6,
	};

	return depths[cause];
}

/* `teller` is the end that gave the code, and `other` its far end. Either may be NULL. */
static void hear(struct fs_link_fall *fall, unsigned code, const struct fs_port *teller,
		 const struct fs_port *other)
{
	struct fs_down_reason reason = fs_down_reason(code);
	bool is_plainer = reason.cause == fall->cause && fall->words && !reason.is_of_peer;

	if (reason.cause &&
	    (depth_of(reason.cause) > depth_of(fall->cause) || (is_plainer && fall->at == teller)))
		*fall = (struct fs_link_fall){ reason.cause, reason.words,
					       reason.is_of_peer ? other : teller };
}

struct fs_link_fall fs_link_fall(const struct fs_port *near, const struct fs_port *far)
{
	const struct fs_port *ends[] = { near, far };
	struct fs_link_fall fall = { FS_DOWN_UNKNOWN };

	for (int side = 0; side < 2; side++) {
		const struct fs_phy *phy = ends[side] ? ends[side]->phy : NULL;

		if (!phy || !(phy->known & FS_PHY_LINK_DOWN))
			continue;
		hear(&fall, phy->local_reason, ends[side], ends[!side]);
		hear(&fall, phy->remote_reason, ends[!side], ends[side]);
	}
	return fall;
}

static const char *end_name(struct fs_check *c, const struct fs_port *port)
{
	return port ? fs_name_port(c->names, port) : "the far end";
}

const char *fs_link_fall_words(struct fs_check *c, struct fs_link_fall fall)
{
	const char *subject = "the other end ";

	if (fs_starts_with(fall.words, subject))
		return fs_naming_text(c->names, "%s %s", end_name(c, fall.at),
				      fall.words + strlen(subject));
	return fs_naming_text(c->names, "%s, at %s", fall.words, end_name(c, fall.at));
}

static struct fs_port_status status_at(const struct fs_port *port)
{
	if (!port || !port->phy || !(port->phy->known & FS_PHY_STATUS))
		return (struct fs_port_status){ FS_STATUS_NOT_GIVEN };
	return fs_port_status(port->phy->status_code);
}

static bool is_empty(const struct fs_port *port)
{
	return port && port->phy &&
	       (port->phy->is_cage_empty || status_at(port).kind == FS_STATUS_NO_CABLE);
}

static struct fs_dark_link verdict(struct fs_check *c, const char *words, enum fs_down_cause cause,
				   const struct fs_port *at)
{
	const char *name = end_name(c, at);
	struct fs_dark_link dark = { words, .at = at };

	if (cause == FS_DOWN_PULLED) {
		dark.part = FS_PART_PLUG;
		dark.action = fs_naming_text(c->names, "Plug the cable in again at %s.", name);
	} else if (cause == FS_DOWN_TOO_HOT) {
		dark.part = FS_PART_MODULE;
		dark.action = fs_naming_text(
			c->names, "Check the airflow at %s, and then reseat its module.", name);
	} else if (cause == FS_DOWN_MODULE) {
		dark.part = FS_PART_MODULE;
		dark.action = fs_naming_text(
			c->names, "Reseat the module in %s. If the link stays down, replace it.",
			name);
	}
	return dark;
}

/* What holds now comes before the record of the fall, which may be of an earlier one. */
static struct fs_dark_link by_state(struct fs_check *c, const struct fs_port *port,
				    struct fs_link_fall fall)
{
	struct fs_port_status status = status_at(port);
	const char *name = end_name(c, port);

	if (is_empty(port)) {
		bool was_pulled = fall.cause == FS_DOWN_PULLED && fall.at == port;
		struct fs_dark_link dark =
			verdict(c,
				fs_naming_text(c->names, "%s has no module in it%s", name,
					       was_pulled ? ": the plug was pulled out" : ""),
				FS_DOWN_PULLED, port);

		dark.may_be_unused = !was_pulled;
		return dark;
	}
	if (status.kind != FS_STATUS_TOO_HOT && status.kind != FS_STATUS_MODULE)
		return (struct fs_dark_link){ 0 };
	return verdict(c, fs_naming_text(c->names, "%s reports: %s", name, status.words),
		       status.kind == FS_STATUS_TOO_HOT ? FS_DOWN_TOO_HOT : FS_DOWN_MODULE, port);
}

struct lanes {
	unsigned lit, dark;
};

static struct lanes lanes_of(const struct fs_port *port, bool sent)
{
	const struct fs_cable *cable = port ? port->cable : NULL;
	struct lanes lanes = { 0 };

	if (!cable)
		return lanes;
	unsigned own = cable->is_mapped ? UINT8_MAX : fs_port_lane_mask(port);

	fs_for_each_bit(lane, (sent ? cable->tx_known : cable->rx_known) & own) {
		bool is_lit = (sent ? cable->tx_power : cable->rx_power)[lane] >= FS_LANE_DARK;

		*(is_lit ? &lanes.lit : &lanes.dark) |= 1U << lane;
	}
	return lanes;
}

static const char *light_words(const struct fs_port *port)
{
	struct lanes received = lanes_of(port, false);

	if (!received.lit)
		return received.dark ? ", which receives no light" : "";
	return received.dark ? ", which receives light on some lanes only"
			     : ", which receives light";
}

static struct fs_dark_link dead_laser(struct fs_check *c, const char *words,
				      const struct fs_port *at, enum fs_medium medium)
{
	bool is_cable = medium == FS_OPTICAL_CABLE;

	return (struct fs_dark_link){ words,
				      fs_naming_text(c->names, "Replace the %s at %s.",
						     is_cable ? "cable" : "module",
						     end_name(c, at)),
				      is_cable ? FS_PART_CABLE : FS_PART_MODULE, at };
}

/* A port that looks for its far end sends on all lanes, so one dark lane has failed. */
static struct fs_dark_link by_lanes(struct fs_check *c, const struct fs_port *port,
				    const struct fs_port *far)
{
	struct lanes sent = lanes_of(port, true), received = lanes_of(port, false);
	struct lanes sent_there = lanes_of(far, true);
	const char *name = end_name(c, port);

	/* Lanes that are dark in both directions are switched off. */
	sent.dark &= ~(sent_there.dark | (far && far->cable ? 0 : received.dark));
	if (sent.lit && sent.dark)
		return dead_laser(c,
				  fs_naming_text(c->names, "%s sends no light on lane %d", name,
						 __builtin_ffs((int)sent.dark)),
				  port, port->cable->medium);
	if (!received.lit || !received.dark || sent_there.dark)
		return (struct fs_dark_link){ 0 };
	struct fs_dark_link dark =
		dead_laser(c,
			   fs_naming_text(c->names, "%s receives light, but none on lane %d", name,
					  __builtin_ffs((int)received.dark)),
			   far, port->cable->medium);

	if (dark.part == FS_PART_CABLE)
		return dark;
	dark.is_guess = true;
	if (!sent_there.lit) {
		dark.action = fs_naming_text(
			c->names, "%s If the lane stays dark, replace the fibre.", dark.action);
		return dark;
	}
	dark.part = FS_PART_FIBRE;
	dark.action = fs_naming_text(c->names,
				     "Clean the fibre, or else replace it. If the lane stays dark, "
				     "replace the module in %s.",
				     name);
	dark.at = port;
	return dark;
}

struct fs_dark_link fs_check_dark_lanes(struct fs_check *c, const struct fs_port *near,
					const struct fs_port *far)
{
	struct fs_dark_link dark = by_lanes(c, near, far);

	return dark.words || !far ? dark : by_lanes(c, far, near);
}

struct fs_dark_link fs_check_dark_link(struct fs_check *c, const struct fs_port *near,
				       const struct fs_port *far)
{
	struct fs_link_fall fall = fs_link_fall(near, far);
	struct fs_dark_link dark = by_state(c, near, fall);
	struct fs_port_status status = status_at(near);
	const char *words = fs_name_port(c->names, near);

	if (!dark.words && far)
		dark = by_state(c, far, fall);
	if (!dark.words)
		dark = fs_check_dark_lanes(c, near, far);
	if (dark.words || !near->phy)
		return dark;
	if (near->cable)
		words = fs_naming_text(c->names, "%s has a module in it%s", words,
				       light_words(near));
	if (status.words && status.kind > FS_STATUS_SOUND)
		words = fs_naming_text(c->names, "%s%s reports: %s", words,
				       near->cable ? ", and" : "", status.words);
	if (fall.words)
		words = fs_naming_text(c->names, "%s; last link-down: %s", words,
				       fs_link_fall_words(c, fall));
	else if (!near->cable && status.kind <= FS_STATUS_SOUND)
		return dark;
	/* A plug that was pulled, but is back in its cage, is not why the link stays down. */
	if (fall.cause == FS_DOWN_PULLED && fall.at && fall.at->cable)
		fall.cause = FS_DOWN_UNKNOWN;
	return verdict(c, words, fall.cause, fall.at);
}

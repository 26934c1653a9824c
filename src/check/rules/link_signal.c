/* Links whose signal is poor, although error correction may keep every counter at zero. */
#include <math.h>

#include "check/diagnosis.h"
#include "check/signal.h"
#include "model/ports.h"

/* A median of fewer links says little. */
enum { FEWEST_SIMILAR = 16, SPEEDS = 16 };

static const struct fs_fault poor = { .kind = FS_KIND_LINK_SIGNAL, .severity = FS_WARNING };
static const struct fs_fault weak = {
	.kind = FS_KIND_LINK_SIGNAL,
	.aspect = "weak",
	.severity = FS_INFO,
	.action = "Watch these links, and clean or reseat them at the next maintenance.",
	.many = "links have a weak signal that is still within its limits",
};
static const struct fs_fault old = {
	.kind = FS_KIND_LINK_SIGNAL,
	.aspect = "old",
	.severity = FS_INFO,
	.action = "If the link was repaired, no action is needed. If not, the fault may come back.",
	.many = "links had a poor signal earlier, but not in this period",
};

static const char *const rate_keys[] = { "raw_ber", "effective_ber", "symbol_ber" };
static const char *const rate_words[] = { "a raw", "an effective", "a symbol" };

static const char *describe_rate(struct fs_finding *finding, enum fs_ber kind,
				 const struct fs_sign *sign)
{
	bool by_similar = sign->level == FS_SIGN_UNUSUAL || isnan(sign->limit);

	if (by_similar)
		FS_MEASURE_EXPECTED(finding, rate_keys[kind], sign->value, sign->other);
	else
		FS_MEASURE_LIMIT(finding, rate_keys[kind],
				 sign->level == FS_SIGN_OLD ? sign->other : sign->value,
				 sign->limit);
	return fs_finding_text(
		finding,
		by_similar
			? "%s bit error rate of {this:.1e}%s (similar links: {this.expected:.0e})"
			: "%s bit error rate of {this:.1e}%s (limit {this.limit:.0e})",
		rate_words[kind],
		sign->level == FS_SIGN_OLD ? " earlier"
		: sign->is_recent	   ? " now"
					   : "");
}

/* Measures the sign, and returns it in words that follow "has". */
static const char *describe(struct fs_finding *finding, enum fs_sign_kind kind,
			    const struct fs_sign *sign)
{
	switch (kind) {
	case FS_SIGN_LANE:
		FS_MEASURE(finding, "lane", sign->lane + 1);
		FS_MEASURE_EXPECTED(finding, "lane_raw_ber", sign->value, sign->other);
		return fs_finding_text(finding, "a raw rate of {this:.1e} on lane {lane} (other "
						"lanes: {this.expected:.0e})");
	case FS_SIGN_HISTOGRAM:
		FS_MEASURE_LIMIT(finding, "highest_bin", (unsigned)sign->value,
				 (unsigned)sign->limit);
		return fs_finding_text(finding,
				       "codewords with up to {this} wrong symbols, of {this.limit} "
				       "that can be mended%s",
				       sign->is_recent		    ? ", and they are increasing"
				       : sign->level == FS_SIGN_OLD ? ", but no new ones"
								    : "");
	case FS_SIGN_RETRANSMISSION:
		FS_MEASURE_LIMIT(finding, "resent_percent",
				 sign->level == FS_SIGN_OLD ? sign->other : sign->value,
				 sign->limit);
		return fs_finding_text(finding,
				       "{this:.2f}%% of its bandwidth lost to retransmission%s",
				       sign->level == FS_SIGN_OLD ? " earlier" : "");
	case FS_SIGN_STATUS:
		FS_MEASURE(finding, "status_code", (unsigned)sign->value);
		return fs_finding_text(finding, "status code {this:d} (%s)",
				       fs_port_status((unsigned)sign->value).words);
	default:
		return describe_rate(finding, (enum fs_ber)kind, sign);
	}
}

struct end {
	const struct fs_port *port;
	struct fs_signal signal;
};

static const struct fs_sign *worst_at(const struct end *end)
{
	return &end->signal.signs[end->signal.worst];
}

static void describe_end(struct fs_check *c, struct fs_finding *finding, const struct end *end)
{
	const char *text = "";

	fs_finding_measure_at(finding, finding->places[0].port_id != fs_port_id(c->f, end->port));
	for (enum fs_sign_kind kind = 0; kind < FS_SIGN_KINDS; kind++)
		if (end->signal.signs[kind].level)
			text = fs_finding_join(finding, text,
					       describe(finding, kind, &end->signal.signs[kind]));
	if (!*text)
		text = end->port->bit_errors ? "rates within their limits" : "rates not read";
	fs_finding_evidence(finding, "%s: %s", fs_name_port(c->names, end->port), text);
}

/* `ends[1]` has no port if the far end is unknown. */
static void report(struct fs_check *c, const struct end ends[2], const struct end *worse)
{
	const struct end *better = &ends[worse == ends];
	const struct fs_sign *sign = worst_at(worse);
	const struct fs_fault *fault = sign->level >= FS_SIGN_BEYOND ? &poor
				       : sign->level == FS_SIGN_OLD  ? &old
								     : &weak;
	struct fs_finding *finding = fs_check_find_at_link(c, fault, worse->port);
	double others = 0;

	if (!finding || !finding->place_count)
		return;
	describe_end(c, finding, worse);
	for (const struct end *end = ends; end < ends + 2; end++)
		for (enum fs_sign_kind kind = 0; kind < FS_SIGN_KINDS; kind++)
			others += &end->signal.signs[kind] == sign
					  ? 0
					  : end->signal.signs[kind].badness;
	fs_finding_measure_at(finding, finding->places[0].port_id != fs_port_id(c->f, worse->port));
	fs_finding_summary(finding, "%s has %s", fs_name_link(c->names, worse->port),
			   describe(finding, worse->signal.worst, sign));
	/* The worst sign decides, and each further one adds a little. */
	fs_finding_set_harm(finding,
			    fs_check_harm(c, fmin(sign->badness + others / 16, 10), worse->port));
	if (sign->level == FS_SIGN_CRITICAL)
		fs_finding_set_severity(finding, FS_CRITICAL);
	if (sign->level == FS_SIGN_UNUSUAL || isnan(sign->limit))
		fs_finding_set_basis(finding, FS_INFERRED);
	if (fault != &poor)
		finding->hosts_given = true;
	else if (!fs_check_diagnose(c, finding, worse->port))
		fs_check_advise_reseating(c, finding, worse->port, "the errors go on");
	/* The short form shows only the first lines, which should be the fault and its reason. */
	if (better->port)
		describe_end(c, finding, better);
}

static unsigned speed_index(const struct fs_fabric *f, const struct fs_port *port)
{
	unsigned speed = fs_link_rate(f, port).speed;

	return speed ? __builtin_ctz(speed) % SPEEDS : SPEEDS;
}

/* Rates are counted in steps of a half octave, which spares a monitor a sort in every sweep. */
enum { STEPS = 128 };

static unsigned step_of(double rate)
{
	int exponent;
	double fraction = frexp(rate, &exponent);

	return rate > 0 ? FS_MIN(2 * FS_MAX(-exponent, 0) + (fraction < M_SQRT1_2), STEPS - 1)
			: STEPS - 1;
}

/* The median raw rate of the links of each speed; NAN where there are too few. */
static void find_usual_rates(const struct fs_fabric *f, double usual[SPEEDS + 1])
{
	uint32_t counts[SPEEDS + 1][STEPS] = { 0 }, all[SPEEDS + 1] = { 0 };

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!port->bit_errors || port->bit_errors->raw < 0)
			continue;
		counts[speed_index(f, port)][step_of(port->bit_errors->raw)]++;
		all[speed_index(f, port)]++;
	}
	for (unsigned speed = 0; speed <= SPEEDS; speed++) {
		unsigned step = 0;

		for (uint32_t higher = 0; step < STEPS - 1; step++)
			if ((higher += counts[speed][step]) > all[speed] / 2)
				break;
		/* Links of unknown speed are not known to be similar. */
		usual[speed] = speed < SPEEDS && all[speed] >= 2 * FEWEST_SIMILAR
				       ? exp2(-(step + 0.5) / 2)
				       : NAN;
	}
}

struct doubts {
	uint32_t no_limits, unknown_limits, too_few_bits;
};

static void note_doubts(struct fs_check *c, const struct doubts *doubts)
{
	if (doubts->no_limits)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_BIT_ERROR_RATES,
			"the vendor gives no limits for the speed or FEC of %u port%s, "
			"so only similar links and the outer bounds were the measure",
			doubts->no_limits, fs_plural(doubts->no_limits));
	if (doubts->unknown_limits)
		fs_findings_not_checked(c->findings, FS_TOPIC_BIT_ERROR_RATES,
					"%u port%s within the limits of some kinds of cable or FEC "
					"only, and the input does not tell the kind",
					doubts->unknown_limits,
					doubts->unknown_limits == 1 ? " is" : "s are");
	if (doubts->too_few_bits)
		fs_findings_not_checked(c->findings, FS_TOPIC_BIT_ERROR_RATES,
					"%u port%s counted too few bits to show a rate as low as "
					"the limit; check again in a few minutes",
					doubts->too_few_bits,
					doubts->too_few_bits == 1 ? " has" : "s have");
}

static bool is_read(const struct fs_port *port)
{
	return port && (port->bit_errors || port->phy);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct doubts doubts = { 0 };
	double usual[SPEEDS + 1];

	find_usual_rates(f, usual);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (!(is_read(port) || is_read(far)) || (far ? far < port : port->state == FS_DOWN))
			continue;
		struct end ends[2] = { { port }, { far } }, *worse = ends;

		for (struct end *end = ends; end < ends + 2 && end->port; end++) {
			end->signal = fs_check_signal(c, end->port, usual[speed_index(f, port)]);
			doubts.no_limits += end->signal.has_no_limits;
			doubts.unknown_limits += end->signal.has_unknown_limits;
			doubts.too_few_bits +=
				end->signal.has_too_few_bits || end->signal.has_too_few_for_symbols;
			if (worst_at(end)->level > worst_at(worse)->level ||
			    (worst_at(end)->level == worst_at(worse)->level &&
			     worst_at(end)->badness > worst_at(worse)->badness))
				worse = end;
		}
		if (worst_at(worse)->level)
			report(c, ends, worse);
	}
	note_doubts(c, &doubts);
}

const struct fs_rule fs_rule_link_signal = { .run = run,
					     .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

/* The rules on a link's signal, against the vendor's limits and real ports. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check/judge.h"
#include "model/bit_rates.h"
#include "model/ports.h"
#include "unit.h"
#include "util/array.h"

#define FIELD "../shared/field/phy/"

enum { PORTS = 64, MOST_CELLS = 24, NDR_BITS_A_SECOND = 425 };

/* Links between pairs of switches; the two ends of link N are ends[2 * N] and the next. */
struct links {
	struct fs_fabric f;
	fs_id *ends;
	struct fs_verdict verdict;
};

static struct fs_port *end_of(struct links *links, size_t index)
{
	return &links->f.ports[links->ends[index]];
}

static void build(struct links *links, uint32_t count, unsigned speed, enum fs_fec_mode code,
		  enum fs_medium medium)
{
	struct fs_fabric *f = &links->f;
	struct fs_error err;

	*links = (struct links){ { .technology = FS_INFINIBAND, .content = FS_HAS_TOPOLOGY },
				 calloc(2UL * count, sizeof(fs_id)) };
	for (uint32_t end = 0; end < 2 * count; end++) {
		uint32_t link = end / 2;
		fs_id node =
			fs_fabric_add_node(f, 1 + link / PORTS * 2 + end % 2, FS_SWITCH, PORTS);
		struct fs_port *port = fs_fabric_add_port(f, node, link % PORTS + 1);

		port->state = FS_ACTIVE;
		port->width_active = FS_4X;
		port->speed_active = port->speed_supported = speed;
		fs_port_phy(f, port)->known = FS_PHY_FEC_MODE;
		port->phy->fec_mode = code;
		fs_port_cable(f, port)->medium = medium;
		links->ends[end] = fs_port_id(f, port);
		if (end % 2)
			assert_true(fs_fabric_connect(f, links->ends[end - 1], links->ends[end]));
	}
	assert_int_equal(fs_fabric_finish(f, &err), 0);
}

static void release(struct links *links)
{
	fs_verdict_free(&links->verdict);
	fs_fabric_free(&links->f);
	free(links->ends);
}

/* The worst finding about a link's signal or errors, or NULL. */
static const struct fs_finding *judge(struct links *links)
{
	static struct fs_settings settings;
	struct fs_findings *list = &links->verdict.findings;
	struct fs_error err;

	fs_settings_init(&settings);
	assert_int_equal(fs_judge_subnet(&links->verdict, &links->f,
					 &(struct fs_question){ .settings = &settings }, &err),
			 0);
	for (uint32_t i = 0; i < list->count; i++)
		list->items[i]->withdrawn = list->items[i]->kind != FS_KIND_LINK_SIGNAL &&
					    list->items[i]->kind != FS_KIND_LINK_ERRORS;
	fs_findings_prune(list);
	return list->count ? list->items[0] : NULL;
}

static void open_table(struct fs_input *in, const char *path)
{
	struct fs_error err;
	char *heading;

	if (access(path, R_OK))
		skip();
	assert_int_equal(fs_input_open(in, path, &err), 0);
	assert_int_equal(fs_input_line(in, &heading, &err), 1);
}

/* Returns how many cells the next row has; 0 at the end. A cell in quotes may hold commas. */
static unsigned next_row(struct fs_input *in, char *cells[MOST_CELLS])
{
	struct fs_error err;
	unsigned count = 0;
	bool is_quoted = false;
	char *line;

	if (fs_input_line(in, &line, &err) <= 0)
		return 0;
	for (cells[count++] = line; *line; line++) {
		is_quoted ^= *line == '"';
		if (*line == ',' && !is_quoted && count < MOST_CELLS) {
			*line = '\0';
			cells[count++] = line + 1;
		}
	}
	return count;
}

static void the_limits_are_those_of_the_vendors_table(FS_UNUSED void **state)
{
	enum { CHIP, SPEED = 2, CODE = 4, MEDIUM = 6, RAW = 7, COLUMNS_OF_A_RATE = 3, ALL = 17 };
	char *cells[MOST_CELLS];
	struct fs_input in;
	unsigned rows = 0;

	open_table(&in, FIELD "vendor-ber-limits.csv");
	for (; next_row(&in, cells) == ALL; rows++) {
		unsigned speed = *cells[SPEED] == 'N'	? FS_NDR
				 : *cells[SPEED] == 'H' ? FS_HDR
							: FS_EDR;
		bool is_copper = !strcmp(cells[MEDIUM], "DACs") || !strcmp(cells[MEDIUM], "ACC");
		struct links links;

		build(&links, 1, speed, strtoul(cells[CODE], NULL, 10),
		      is_copper ? FS_COPPER : FS_OPTICAL_CABLE);
		for (int side = 0; side < 2; side++)
			end_of(&links, side)->speed_supported =
				*cells[CHIP] == '7' ? FS_NDR : FS_HDR;
		struct fs_ber_limits limits = fs_ber_limits(&links.f, end_of(&links, 0));

		for (unsigned kind = 0; kind < FS_BER_KINDS; kind++) {
			double limit = strtod(cells[RAW + COLUMNS_OF_A_RATE * kind], NULL);

			if (limits.strictest[kind] != limit || limits.mildest[kind] != limit)
				fail_msg("row %u, rate %u: %g, not %g", rows + 2, kind,
					 limits.mildest[kind], limit);
		}
		release(&links);
	}
	assert_int_equal(rows, 64);
	fs_input_close(&in);
}

static void of_30458_real_ports_the_27_beyond_the_limits_are_found(FS_UNUSED void **state)
{
	enum { REAL_PORTS = 30458, NODE = 0, PORT, RAW, EFFECTIVE, SYMBOL, ALL };
	char *cells[MOST_CELLS];
	struct fs_input in;
	struct links links;
	fs_id worst = FS_NONE;
	unsigned rows = 0, beyond = 0, named = 0;

	open_table(&in, FIELD "ber-of-30458-ports.csv.xz");
	build(&links, REAL_PORTS / 2, FS_NDR, FS_FEC_LOW_LATENCY_PLR, FS_OPTICAL_CABLE);
	for (; next_row(&in, cells) == ALL; rows++) {
		/* The file does not say which ports are cabled together, so far ones are. */
		struct fs_port *port = end_of(&links, rows * 7919UL % REAL_PORTS);

		*fs_port_bit_errors(&links.f, port) =
			(struct fs_bit_errors){ strtod(cells[RAW], NULL),
						strtod(cells[EFFECTIVE], NULL),
						strtod(cells[SYMBOL], NULL) };
		if (!strcmp(cells[NODE], "5087") && !strcmp(cells[PORT], "11"))
			worst = fs_port_id(&links.f, port);
	}
	assert_int_equal(rows, REAL_PORTS);
	const struct fs_finding *first = judge(&links);
	bool *is_named = calloc(links.f.port_count, sizeof(bool));

	assert_true(first->places[0].port_id == worst || first->places[1].port_id == worst);
	for (uint32_t i = 0; i < links.verdict.findings.count; i++) {
		const struct fs_finding *finding = links.verdict.findings.items[i];

		for (uint32_t p = 0; finding->severity > FS_INFO && p < finding->place_count; p++)
			is_named[finding->places[p].port_id] = true;
	}
	for (size_t i = 0; i < REAL_PORTS; i++) {
		const struct fs_bit_errors *rates = end_of(&links, i)->bit_errors;
		bool is_beyond = rates->raw > 1e-5 || rates->effective > 1e-11;

		assert_true(!is_beyond || is_named[links.ends[i]]);
		beyond += is_beyond;
		named += is_named[links.ends[i]];
	}
	assert_int_equal(beyond, 27);
	assert_true(named <= 2 * beyond);
	free(is_named);
	release(&links);
	fs_input_close(&in);
}

static void give_histogram(struct fs_phy *phy)
{
	phy->known |= FS_PHY_HISTOGRAM;
	phy->correctable = 15;
	phy->bin_count = 16;
	for (unsigned bin = 0; bin < phy->bin_count; bin++)
		phy->bin_top[bin] = bin;
}

static void a_real_sound_histogram_raises_nothing(FS_UNUSED void **state)
{
	enum { MINUTES, RAW, LANES, BINS = LANES + 4, ALL = BINS + 16 };
	char *cells[MOST_CELLS];
	struct fs_input in;
	struct links links;
	unsigned rows = 0;

	open_table(&in, FIELD "fec-histogram-400g.csv");
	build(&links, 1, FS_NDR, FS_FEC_RS_544, FS_TRANSCEIVER);
	struct fs_port *port = end_of(&links, 0);

	for (; next_row(&in, cells) == ALL; rows++) {
		struct fs_bit_counts *counts = fs_port_bit_counts(&links.f, port), before = *counts;
		struct fs_phy phy_before = *port->phy;

		*counts = (struct fs_bit_counts){ .ms = (uint64_t)(strtod(cells[MINUTES], NULL) *
								   6e4) };
		for (unsigned lane = 0; lane < 4; lane++)
			counts->raw += counts->lanes[lane] =
				strtoull(cells[LANES + lane], NULL, 10);
		fs_port_bit_errors(&links.f, port)->raw = strtod(cells[RAW], NULL);
		give_histogram(port->phy);
		for (unsigned bin = 0; bin < 16; bin++)
			port->phy->bins[bin] = strtoull(cells[BINS + bin], NULL, 10);
		fs_phy_find_growth(&links.f, port, rows ? &before : NULL,
				   rows ? &phy_before : NULL);
		assert_null(judge(&links));
		assert_int_equal(fs_phy_highest_bin(port->phy, false), 8);
	}
	assert_int_equal(rows, 2);
	release(&links);
	fs_input_close(&in);
}

enum { NOTHING = -1 };

static void expect(struct links *links, const char *why, int severity, const char *unchecked)
{
	const struct fs_finding *finding = judge(links);
	const struct fs_findings *list = &links->verdict.findings;
	const char *reason = NULL;

	if ((finding ? (int)finding->severity : NOTHING) != severity)
		fail_msg("%s: %s", why, finding ? finding->summary : "nothing");
	for (uint32_t i = 0; i < list->not_checked_count; i++)
		if (list->not_checked[i].topic == FS_TOPIC_BIT_ERROR_RATES)
			reason = list->not_checked[i].reason;
	if (unchecked ? !reason || !strstr(reason, unchecked) : reason != NULL)
		fail_msg("%s: not checked: %s", why, reason ?: "nothing");
	release(links);
}

static struct fs_bit_counts counts_of(double seconds, struct fs_bit_errors rates)
{
	double bits = seconds * NDR_BITS_A_SECOND * 1e9;

	return (struct fs_bit_counts){ .ms = (uint64_t)(seconds * 1e3),
				       .bits = (uint64_t)bits,
				       .raw = (uint64_t)(rates.raw * bits),
				       .effective = (uint64_t)(rates.effective * bits),
				       .symbol = (uint64_t)(rates.symbol * bits) };
}

static void a_rate_is_judged_by_its_link_its_bits_and_its_growth(FS_UNUSED void **state)
{
	enum { PLR = FS_FEC_RS_544_PLR, DAY = 86400 };
	static const struct {
		const char *why;
		unsigned speed, code, medium;
		double seconds;
		struct fs_bit_errors lifetime;
		int severity;
		const char *unchecked;
		double period;
		struct fs_bit_errors recent;
	} cases[] = {
		{ "sound", FS_NDR, PLR, FS_TRANSCEIVER, DAY, { 1e-8, 1e-15 }, NOTHING },
		{ "at the limit", FS_NDR, PLR, FS_TRANSCEIVER, DAY, { 1e-5 }, FS_INFO },
		{ "beyond it", FS_NDR, PLR, FS_TRANSCEIVER, DAY, { 2e-5 }, FS_WARNING },
		{ "fine for fibre", FS_NDR, PLR, FS_TRANSCEIVER, DAY, { 2e-6 }, NOTHING },
		{ "not for copper", FS_NDR, PLR, FS_COPPER, DAY, { 2e-6 }, FS_WARNING },
		{ "either", FS_NDR, PLR, FS_MEDIUM_UNKNOWN, DAY, { 2e-6 }, NOTHING, "some kinds" },
		{ "sent again", FS_NDR, PLR, FS_COPPER, DAY, { 0, 1e-12 }, NOTHING },
		{ "lost", FS_NDR, FS_FEC_RS_544, FS_COPPER, DAY, { 0, 1e-12 }, FS_WARNING },
		{ "far beyond", FS_NDR, PLR, FS_COPPER, DAY, { 0, 2e-9 }, FS_CRITICAL },
		{ "one burst", FS_NDR, PLR, FS_COPPER, 2, { 0, 2e-11, 2e-11 }, NOTHING, "too few" },
		{ "just cleared",
		  FS_NDR,
		  FS_FEC_RS_544,
		  FS_COPPER,
		  2,
		  { 1e-9 },
		  NOTHING,
		  "too few" },
		{ "no limits", FS_XDR, PLR, FS_COPPER, DAY, { 1e-7 }, NOTHING, "no limits" },
		{ "beyond any code",
		  FS_XDR,
		  PLR,
		  FS_COPPER,
		  DAY,
		  { 5e-3 },
		  FS_WARNING,
		  "no limits" },
		{ "no speed", 0, PLR, FS_COPPER, DAY, { 2e-4 }, FS_WARNING, "no limits" },
		{ "repaired",
		  FS_NDR,
		  PLR,
		  FS_TRANSCEIVER,
		  DAY,
		  { 1e-4 },
		  FS_INFO,
		  NULL,
		  5,
		  { 1e-8 } },
		{ "newly bad",
		  FS_NDR,
		  PLR,
		  FS_TRANSCEIVER,
		  DAY,
		  { 1e-8 },
		  FS_WARNING,
		  NULL,
		  5,
		  { 1e-4 } },
		{ "too short to clear",
		  FS_NDR,
		  PLR,
		  FS_COPPER,
		  DAY,
		  { 1e-9, 0, 1e-13 },
		  FS_WARNING,
		  NULL,
		  5,
		  { 1e-9 } },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_bit_counts growth = counts_of(cases[i].period, cases[i].recent);
		struct links links;

		build(&links, 1, cases[i].speed, cases[i].code, cases[i].medium);
		struct fs_port *port = end_of(&links, 1);

		*fs_port_bit_errors(&links.f, port) = cases[i].lifetime;
		*fs_port_bit_counts(&links.f, port) =
			counts_of(cases[i].seconds, cases[i].lifetime);
		port->bit_growth = growth.bits ? &growth : NULL;
		expect(&links, cases[i].why, cases[i].severity, cases[i].unchecked);
	}
}

static void lanes_bins_and_retransmissions_tell_what_the_rates_do_not(FS_UNUSED void **state)
{
	enum { PLR = FS_FEC_RS_544_PLR, PLAIN = FS_FEC_RS_544, MILLION = 1000000 };
	static const struct {
		const char *why;
		unsigned code;
		int severity;
		double lane_rate;
		unsigned bin, in_bin, resent, status;
	} cases[] = {
		{ "one lane of four beyond", PLR, FS_WARNING, .lane_rate = 1.5e-5 },
		{ "one lane stands out", PLR, FS_INFO, .lane_rate = 2e-6 },
		{ "lanes differ", PLR, NOTHING, .lane_rate = 1e-7 },
		{ "almost beyond mending", PLAIN, FS_WARNING, .bin = 13, .in_bin = 40 },
		{ "the same, but sent again", PLR, FS_INFO, .bin = 13, .in_bin = 40 },
		{ "one codeword", PLAIN, NOTHING, .bin = 15, .in_bin = 1 },
		{ "with a margin", PLAIN, NOTHING, .bin = 10, .in_bin = 4000 },
		{ "few sent again", PLR, NOTHING, .resent = MILLION / 20 },
		{ "many", PLR, FS_WARNING, .resent = MILLION },
		{ "a tenth", PLR, FS_CRITICAL, .resent = 10 * MILLION },
		{ "the firmware's word", PLR, FS_WARNING, .status = 15 },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_bit_errors rates = { 1e-9 + cases[i].lane_rate / 4 };
		struct links links;

		build(&links, 1, FS_NDR, cases[i].code, FS_TRANSCEIVER);
		struct fs_port *port = end_of(&links, 1), *far = end_of(&links, 0);
		struct fs_bit_counts *counts = fs_port_bit_counts(&links.f, port);

		*fs_port_bit_errors(&links.f, port) = rates;
		*counts = counts_of(3600, rates);
		for (unsigned lane = 0; lane < 4; lane++)
			counts->lanes[lane] = (uint64_t)((1e-9 + (lane == 2) * cases[i].lane_rate) *
							 counts->bits / 4);
		give_histogram(port->phy);
		port->phy->bins[0] = UINT32_MAX;
		port->phy->bins[cases[i].bin] += cases[i].in_bin;
		port->phy->known |= FS_PHY_STATUS;
		port->phy->status_code = cases[i].status;
		far->phy->known |= FS_PHY_RETRANSMISSIONS;
		far->phy->sent = 100UL * MILLION;
		far->phy->resent = cases[i].resent;
		/* With no light to compare, the first place is the receiver. */
		if (cases[i].severity > FS_INFO)
			assert_int_equal(judge(&links)->places->port_id, links.ends[1]);
		expect(&links, cases[i].why, cases[i].severity, NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_limits_are_those_of_the_vendors_table),
		cmocka_unit_test(of_30458_real_ports_the_27_beyond_the_limits_are_found),
		cmocka_unit_test(a_real_sound_histogram_raises_nothing),
		cmocka_unit_test(a_rate_is_judged_by_its_link_its_bits_and_its_growth),
		cmocka_unit_test(lanes_bins_and_retransmissions_tell_what_the_rates_do_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What one reading of a port adds: to what the judge sees, to the series, and to the trend. */
#include <math.h>
#include <stdlib.h>

#include "history/phy_log.h"
#include "history/phy_lull.h"
#include "model/bit_rates.h"
#include "model/ports.h"

enum {
	HOUR_MS = 3600 * 1000,
	DAY_MS = 24 * HOUR_MS,
	YOUNG_MS = 3 * DAY_MS,
	CLOCK_SLACK_MS = 60 * 1000
};
enum { COUNTED = FS_PHY_HISTOGRAM | FS_PHY_RETRANSMISSIONS };

/* Stands in for a limit that the vendor does not give. */
#define STRICT_LIMIT 1e-13

struct take {
	struct fs_phy_log *log;
	const struct fs_phy_news *news;
	struct fs_phy_block *block;
	struct fs_phy_record *r;
	struct fs_phy_memory *m;
	unsigned got; /* enum fs_phy_reading */
	double figures[FS_PHY_FIGURES];
	bool has_recovered;
};

#define PART(t, member)   \
	((t)->r->member = \
		 (t)->r->member ?: fs_arena_alloc(&(t)->log->arena, sizeof(*(t)->r->member)))

/* NULL without memory. */
static struct fs_phy_row *open_row(struct fs_phy_block *block, enum fs_phy_tier tier)
{
	struct fs_phy_row *row = block->unsaved_rows[tier] ?: calloc(1, sizeof(*row));

	if (row) {
		row->time_ms = block->time_ms;
		row->clock_ms = block->clock_ms;
	}
	return block->unsaved_rows[tier] = row;
}

/* Takes the flag of a change over, if there is a figure to go with it. */
static void add_point(struct fs_phy_block *block, enum fs_phy_tier tier, unsigned place,
		      const fs_phy_code *codes)
{
	unsigned changed =
		tier == FS_PHY_EACH ? FS_PHY_CHANGED_SINCE_POINT : FS_PHY_CHANGED_IN_HOUR;
	struct fs_phy_record *r = &block->records[place];

	for (unsigned id = 0; id < FS_PHY_FIGURES; id++) {
		struct fs_phy_row *row = codes[id] == FS_PHY_NO_CODE ? NULL : open_row(block, tier);

		if (!row)
			continue;
		row->codes[id][place] = codes[id];
		row->is_after_change[place] |= (r->flags & changed) != 0;
		r->flags &= ~changed;
	}
}

/* Ends the hour of the block's last reading, and those without one that lie before `next_hour`. */
static void end_hour(struct fs_phy_block *block, uint64_t next_hour)
{
	uint64_t hour = block->clock_ms / HOUR_MS;

	next_hour = FS_MIN(next_hour, hour + (uint64_t)(FS_TREND_DAYS + 2) * FS_TREND_HOURS);
	for (unsigned place = 0; place < FS_BLOCK_SLOTS; place++) {
		struct fs_phy_record *r = &block->records[place];
		struct fs_phy_memory *m = r->memory;
		fs_phy_code codes[FS_PHY_FIGURES];

		if (!m || !r->trend)
			continue;
		for (unsigned id = 0; id < FS_PHY_FIGURES; id++) {
			codes[id] = fs_phy_encode(id, m->weights[id] ? m->sums[id] / m->weights[id]
								     : NAN);
			m->sums[id] = m->weights[id] = 0;
		}
		add_point(block, FS_PHY_HOURLY, place, codes);
		/* In the first days after a clear, the highest bin climbs on any link. */
		if (!r->counts || r->counts->ms < YOUNG_MS)
			codes[FS_FIGURE_HIGHEST_BIN] = FS_PHY_NO_CODE;
		for (uint64_t h = hour; h < next_hour; h++)
			fs_trend_add_hour(&m->trend, r->trend, h, h == hour ? codes : NULL);
	}
}

static void forget(struct fs_phy_record *r, enum fs_phy_figure id)
{
	r->memory->sums[id] = r->memory->weights[id] = 0;
	if (id < (enum fs_phy_figure)FS_BER_KINDS)
		r->memory->errors[id] = r->memory->bits[id] = r->memory->seconds[id] = 0;
	fs_trend_forget(&r->memory->trend, r->trend, id);
}

/*
 * Each training tunes the receiver anew, which can move its rates tenfold on a sound link. And a
 * link that went down may have been repaired, so its earlier errors must not be held against it.
 */
void fs_phy_log_interrupt(struct fs_phy_log *log, fs_id slot)
{
	struct fs_phy_record *r = fs_phy_log_find(log, slot);

	if (!r || !r->memory || !r->trend)
		return;
	r->flags |= FS_PHY_INTERRUPTED | FS_PHY_LIFETIME_MISLEADS | FS_PHY_CHANGED_IN_HOUR |
		    FS_PHY_CHANGED_SINCE_POINT;
	for (enum fs_phy_figure id = FS_FIGURE_RAW_BER; id <= FS_FIGURE_HIGHEST_BIN; id++)
		forget(r, id);
	if (r->growth)
		*r->growth = (struct fs_bit_counts){ 0 };
	if (r->lull)
		*r->lull = (struct fs_bit_counts){ 0 };
	if (r->errors && r->counts)
		*r->errors = (struct fs_bit_errors){ -1, -1, -1 };
	if (r->half)
		*r->half = (struct fs_phy_half){ 0 };
	if (r->phy) {
		r->phy->known &= ~COUNTED;
		r->phy->grown = 0;
	}
	log->blocks[slot / FS_BLOCK_SLOTS]->unsaved = true;
}

/* With another peer, rate or module it is another link. */
static bool notice_new_link(struct take *t)
{
	const struct fs_fabric *f = t->news->f;
	const struct fs_port *port = t->news->port, *peer = fs_port_peer(f, port);
	const struct fs_cable *cable = port->cable ?: t->news->surveyed_cable;
	struct fs_link_rate rate = fs_link_rate(f, port);
	uint64_t link = !peer ? 0
			      : fs_mix(fs_port_key(fs_port_node(f, peer)->guid, peer->num)) +
					((uint32_t)rate.width << 16 | rate.speed);
	uint64_t serial = cable && cable->serial ? fs_hash_string(cable->serial) : 0;
	bool is_new = (link && t->m->link && link != t->m->link) ||
		      (serial && t->m->serial && serial != t->m->serial);

	t->m->link = link ?: t->m->link;
	t->m->serial = serial ?: t->m->serial;
	if (is_new)
		fs_phy_log_start_anew(t->log, t->news->slot);
	return is_new;
}

void fs_phy_log_start_anew(struct fs_phy_log *log, fs_id slot)
{
	struct fs_phy_record *r = fs_phy_log_find(log, slot);

	if (!r || !r->memory || !r->trend)
		return;
	fs_phy_log_interrupt(log, slot);
	forget(r, FS_FIGURE_RX_POWER);
}

void fs_phy_log_forget_resent(struct fs_phy_log *log, fs_id slot)
{
	struct fs_phy_record *r = fs_phy_log_find(log, slot);

	if (!r || !r->phy || !r->half)
		return;
	r->phy->new_resent = r->half->resent = 0;
	log->blocks[slot / FS_BLOCK_SLOTS]->unsaved = true;
}

static void add_counts(struct fs_bit_counts *sum, const struct fs_bit_counts *more)
{
	sum->ms += more->ms;
	sum->bits += more->bits;
	sum->raw += more->raw;
	sum->effective += more->effective;
	sum->symbol += more->symbol;
	for (unsigned lane = 0; lane < FS_PHY_LANES; lane++)
		sum->lanes[lane] += more->lanes[lane];
	sum->bins_in_use = more->bins_in_use;
}

static double *rate_of(struct fs_bit_errors *rates, enum fs_ber kind)
{
	return kind == FS_RAW_BER	  ? &rates->raw
	       : kind == FS_EFFECTIVE_BER ? &rates->effective
					  : &rates->symbol;
}

static double limit_of(const struct fs_ber_limits *limits, enum fs_ber kind)
{
	return isnan(limits->strictest[kind]) ? STRICT_LIMIT : limits->strictest[kind];
}

/* Whether the device's own rate is high, and `growth` has too few bits to overrule it. */
static bool rests_on_lifetime(const struct take *t, struct fs_bit_counts *growth,
			      const struct fs_ber_limits *limits, enum fs_ber kind)
{
	struct fs_port port = *t->news->port;

	port.bit_errors = &t->m->lifetime;
	port.bit_growth = growth;
	struct fs_bit_rate rate = fs_bit_rate(t->news->f, &port, kind, limit_of(limits, kind));

	return !rate.is_recent && rate.value >= FS_BER_NORMAL_SHARE * limit_of(limits, kind);
}

/* The older half of the window goes only once the newer can stand alone. */
static void slide_window(struct take *t, const struct fs_ber_limits *limits)
{
	struct fs_phy_record *r = t->r;

	if (t->news->clock_ms - t->m->half_began_ms < t->news->window_ms / 2)
		return;
	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++)
		if (t->news->clock_ms - t->m->half_began_ms < DAY_MS &&
		    fs_bit_counts_errors(t->news->port->bit_counts, kind) &&
		    rests_on_lifetime(t, &r->half->counts, limits, kind))
			return;
	*r->growth = r->half->counts;
	/* Only a long stretch without them shows that rare codewords in high bins have stopped. */
	if (r->phy && fs_phy_highest_bin(r->phy, true) > r->phy->correctable * 2 / 3)
		memcpy(r->phy->new_bins, r->half->bins, sizeof(r->half->bins));
	if (r->phy) {
		r->phy->new_sent = r->half->sent;
		r->phy->new_resent = r->half->resent;
	}
	*r->half = (struct fs_phy_half){ 0 };
	t->m->half_began_ms = t->news->clock_ms;
}

/* A link can recover without a link-down. Its old errors must not be judged by its new light. */
static void follow_lull(struct take *t, const struct fs_bit_counts *period)
{
	struct fs_phy_record *r = t->r;
	struct fs_bit_counts lull = r->lull ? *r->lull : (struct fs_bit_counts){ 0 };

	add_counts(&lull, period);
	enum fs_lull verdict = fs_judge_lull(t->news->f, t->news->port, r->growth, &lull);

	if (r->lull || (verdict == FS_LULL_TOO_SHORT && PART(t, lull)))
		*r->lull = verdict == FS_LULL_TOO_SHORT ? lull : (struct fs_bit_counts){ 0 };
	t->has_recovered = verdict == FS_LULL_CERTAIN;
	if (!t->has_recovered) {
		add_counts(r->growth, period);
		add_counts(&r->half->counts, period);
		return;
	}
	r->flags |= FS_PHY_LIFETIME_MISLEADS;
	*r->growth = r->half->counts = lull;
	t->m->half_began_ms = t->news->clock_ms;
	if (r->phy) {
		r->phy->known &= ~FS_PHY_HISTOGRAM;
		r->phy->grown &= ~FS_PHY_HISTOGRAM;
	}
}

/* A rate becomes a point once its bits could show a rate at the limit, or else once an hour. */
static void follow_rates(struct take *t, const struct fs_bit_counts *period,
			 const struct fs_ber_limits *limits)
{
	const struct fs_port *port = t->news->port;
	struct fs_phy_memory *m = t->m;
	double bits = fs_bit_counts_bits(t->news->f, port, period);

	for (enum fs_ber kind = 0; bits && kind < FS_BER_KINDS; kind++) {
		double errors = fs_bit_counts_errors(period, kind);
		double lifetime = *rate_of(&m->lifetime, kind);

		/* This firmware does not keep that count. */
		if (!fs_bit_counts_errors(port->bit_counts, kind) && lifetime != 0)
			continue;
		m->sums[kind] += (float)errors;
		m->weights[kind] += (float)bits;
		m->errors[kind] += (float)errors;
		m->bits[kind] += (float)bits;
		m->seconds[kind] += (float)(period->ms / 1e3);
		if (fmax(m->errors[kind], m->bits[kind] * limit_of(limits, kind)) <
			    FS_FEWEST_BIT_ERRORS &&
		    m->seconds[kind] * 1000 < HOUR_MS)
			continue;
		t->figures[kind] = m->errors[kind] / m->bits[kind];
		m->errors[kind] = m->bits[kind] = m->seconds[kind] = 0;
	}
}

/* What was counted since the last reading; NULL if that cannot be told. */
static const struct fs_bit_counts *find_period(struct take *t)
{
	const struct fs_port *port = t->news->port;
	const struct fs_bit_counts *now = port->bit_counts, *period = port->bit_growth;
	struct fs_phy_record *r = t->r;

	if (!now || !period)
		return NULL;
	bool was_cleared = period->ms == now->ms && period->bits == now->bits &&
			   (r->counts->ms || r->counts->bits);

	if (was_cleared)
		forget(r, FS_FIGURE_HIGHEST_BIN);
	/* Counts that fell, but are older than the last reading, are another device's. */
	if (was_cleared && now->ms > t->news->clock_ms - r->rates_ms + CLOCK_SLACK_MS)
		return NULL;
	return r->flags & FS_PHY_INTERRUPTED ? NULL : period;
}

static void take_rates(struct take *t)
{
	const struct fs_port *port = t->news->port;
	struct fs_ber_limits limits = fs_ber_limits(t->news->f, port);
	const struct fs_bit_counts *period = find_period(t);
	struct fs_phy_record *r = t->r;

	if (!PART(t, errors) ||
	    (port->bit_counts && (!PART(t, counts) || !PART(t, growth) || !PART(t, half))))
		return;
	*r->errors = t->m->lifetime = *port->bit_errors;
	if (port->bit_counts)
		*r->counts = *port->bit_counts;
	if (period) {
		follow_rates(t, period, &limits);
		slide_window(t, &limits);
		follow_lull(t, period);
	}
	if (r->half && !r->half->counts.ms && !r->half->counts.bits)
		t->m->half_began_ms = t->news->clock_ms;
	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++)
		if (r->flags & FS_PHY_LIFETIME_MISLEADS && port->bit_counts &&
		    fs_bit_counts_errors(port->bit_counts, kind) &&
		    rests_on_lifetime(t, r->growth, &limits, kind))
			*rate_of(r->errors, kind) = -1;
	if (period || !port->bit_counts) {
		r->rates_earlier_ms = r->rates_before_ms;
		r->rates_before_ms = r->rates_ms;
	}
	r->rates_ms = t->news->clock_ms;
	fs_trend_set_floors(&t->m->trend, t->news->f, port);
}

/*
 * `now` has the growth since the last reading, and `kept` gets that of the window. Where the
 * device's totals mislead, `kept` has only what was counted since they were first read.
 */
static void take_histogram(struct take *t, struct fs_phy *kept, const struct fs_phy *now,
			   struct fs_phy_half *half)
{
	bool misleads = t->r->flags & FS_PHY_LIFETIME_MISLEADS;

	kept->bin_count = now->bin_count;
	kept->correctable = now->correctable;
	memcpy(kept->bin_top, now->bin_top, sizeof(now->bin_top));
	for (unsigned bin = 0; bin < FS_PHY_BINS; bin++) {
		uint64_t more = now->grown & FS_PHY_HISTOGRAM ? now->new_bins[bin] : 0;

		if (!(kept->grown & FS_PHY_HISTOGRAM))
			kept->bins[bin] = kept->new_bins[bin] = half->bins[bin] = 0;
		kept->bins[bin] = misleads ? kept->bins[bin] + more : now->bins[bin];
		kept->new_bins[bin] += more;
		half->bins[bin] += more;
	}
}

static void take_retransmissions(struct take *t, struct fs_phy *kept, const struct fs_phy *now,
				 struct fs_phy_half *half)
{
	bool misleads = t->r->flags & FS_PHY_LIFETIME_MISLEADS;
	uint64_t sent = now->grown & FS_PHY_RETRANSMISSIONS ? now->new_sent : 0;
	uint64_t resent = sent ? now->new_resent : 0;

	if (!(kept->grown & FS_PHY_RETRANSMISSIONS)) {
		kept->sent = kept->new_sent = half->sent = 0;
		kept->resent = kept->new_resent = half->resent = 0;
	}
	kept->sent = misleads ? kept->sent + sent : now->sent;
	kept->resent = misleads ? kept->resent + resent : now->resent;
	kept->new_sent += sent;
	kept->new_resent += resent;
	half->sent += sent;
	half->resent += resent;
	if (sent)
		t->figures[FS_FIGURE_RESENT] = 100.0 * resent / sent;
}

static void take_codewords(struct take *t, struct fs_phy *kept, const struct fs_phy *now)
{
	if (!PART(t, half) || !PART(t, totals))
		return;
	if (t->got & FS_PHY_HISTOGRAM) {
		take_histogram(t, kept, now, t->r->half);
		memcpy(t->r->totals->bins, now->bins, sizeof(now->bins));
	}
	if (t->got & FS_PHY_RETRANSMISSIONS) {
		take_retransmissions(t, kept, now, t->r->half);
		t->r->totals->sent = now->sent;
		t->r->totals->resent = now->resent;
	}
	kept->grown |= now->grown & t->got;
}

static void take_details(struct take *t)
{
	const struct fs_phy *now = t->news->port->phy;
	struct fs_phy *kept = PART(t, phy);

	if (!kept)
		return;
	if (t->got & COUNTED)
		take_codewords(t, kept, now);
	if (t->got & FS_PHY_FEC_MODE)
		kept->fec_mode = now->fec_mode;
	if (t->got & FS_PHY_STATUS) {
		kept->status_code = now->status_code;
		kept->status_text = fs_phy_log_text(t->log, now->status_text);
	}
	if (t->got & FS_PHY_LINK_DOWN) {
		kept->dropper = now->dropper;
		kept->local_reason = now->local_reason;
		kept->remote_reason = now->remote_reason;
		kept->link_downs = now->link_downs;
		kept->recoveries = now->recoveries;
	}
	if (t->got & FS_PHY_MODULE) {
		kept->is_cage_empty = now->is_cage_empty;
		kept->cage = now->cage;
	}
	kept->known |= now->known & t->got;
}

static void take_cable(struct take *t)
{
	struct fs_cable *kept = PART(t, cable);

	if (!kept)
		return;
	*kept = *t->news->port->cable;
	const char **texts[] = { &kept->vendor, &kept->part, &kept->serial, &kept->revision };

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		*texts[i] = fs_phy_log_text(t->log, *texts[i]);
	if (t->r->phy)
		t->r->phy->is_cage_empty = false;
}

static void take_sensors(struct fs_phy_record *r, const struct fs_node *node)
{
	r->flags &= ~(FS_PHY_HAS_TEMPERATURE | FS_PHY_HAS_FANS);
	r->flags |= (node->flags & FS_NODE_HAS_TEMPERATURE ? FS_PHY_HAS_TEMPERATURE : 0) |
		    (node->has_fans ? FS_PHY_HAS_FANS : 0);
	r->temperature = node->temperature;
	r->slow_fans = node->slow_fans;
	r->fast_fans = node->fast_fans;
}

/* One lost reply changes nothing for the judge. After two, the reading is no longer known. */
static void note_misses(struct take *t)
{
	struct fs_phy_record *r = t->r;
	unsigned failed = t->news->asked & ~t->got, lost = failed & r->missed & r->held;

	r->missed = (r->missed & ~t->got) | failed;
	r->held = (r->held & ~lost) | t->got;
	r->lost = (r->lost & ~t->got) | lost;
	if (r->phy) {
		r->phy->known &= ~lost;
		r->phy->grown &= ~lost;
	}
}

/* The light of a port without a link says nothing of its cable. */
static void follow_levels(struct take *t)
{
	struct fs_port port = *t->news->port;

	port.cable = t->got & FS_PHY_MODULE ? port.cable : t->news->surveyed_cable;
	for (enum fs_phy_figure id = FS_FIGURE_HIGHEST_BIN; id < FS_PHY_FIGURES; id++) {
		if (id != FS_FIGURE_RESENT &&
		    (port.peer != FS_NONE || id == FS_FIGURE_MODULE_TEMPERATURE))
			t->figures[id] = fs_phy_figure(t->news->f, &port, id);
		if (isnan(t->figures[id]))
			continue;
		/* The latest is the highest. */
		if (id == FS_FIGURE_HIGHEST_BIN)
			t->m->sums[id] = t->m->weights[id] = 0;
		t->m->sums[id] += (float)t->figures[id];
		t->m->weights[id]++;
	}
}

static unsigned what_came(const struct fs_phy_news *news)
{
	const struct fs_port *port = news->port;
	unsigned came = fs_phy_known(news->f, port) & ~FS_PHY_SENSORS;

	if (port->phy && port->phy->is_cage_empty)
		came |= FS_PHY_MODULE;
	if (news->node->flags & FS_NODE_HAS_TEMPERATURE || news->node->has_fans)
		came |= FS_PHY_SENSORS;
	return came & news->asked;
}

enum fs_phy_change fs_phy_log_take(struct fs_phy_log *log, const struct fs_phy_news *news)
{
	struct fs_phy_block *block = fs_phy_log_block(log, news->slot / FS_BLOCK_SLOTS);
	struct take t = { log, news, block, fs_phy_log_find(log, news->slot),
			  .got = what_came(news) };
	struct fs_port *port = news->port;
	fs_phy_code codes[FS_PHY_FIGURES];

	if (!block)
		return FS_PHY_SAME_LINK;
	if (news->clock_ms / HOUR_MS > block->clock_ms / HOUR_MS)
		end_hour(block, news->clock_ms / HOUR_MS);
	block->time_ms = news->time_ms;
	block->clock_ms = news->clock_ms;
	block->unsaved = true;
	note_misses(&t);
	if ((!t.got && !news->surveyed_cable) || !PART(&t, trend) || !PART(&t, memory))
		return FS_PHY_SAME_LINK;
	t.m = t.r->memory;
	for (unsigned id = 0; id < FS_PHY_FIGURES; id++)
		t.figures[id] = NAN;
	bool is_new_link = notice_new_link(&t);

	if (t.r->totals)
		t.r->totals->known = t.r->phy ? t.r->phy->known : 0;
	fs_phy_find_growth(news->f, port, t.r->counts, t.r->totals);
	if (port->phy)
		take_details(&t);
	if (t.got & FS_PHY_MODULE && port->cable)
		take_cable(&t);
	if (t.got & FS_PHY_SENSORS)
		take_sensors(t.r, news->node);
	follow_levels(&t);
	if (t.got & FS_PHY_RATES) {
		/* Limits depend on the code and the medium, which an earlier reading may have told.
		 */
		port->phy = t.r->phy;
		port->cable = t.r->cable ?: news->surveyed_cable;
		take_rates(&t);
		t.r->flags &= ~FS_PHY_INTERRUPTED;
	}
	for (unsigned id = 0; id < FS_PHY_FIGURES; id++)
		codes[id] = fs_phy_encode(id, t.figures[id]);
	add_point(block, FS_PHY_EACH, news->slot % FS_BLOCK_SLOTS, codes);
	return is_new_link	 ? FS_PHY_NEW_LINK
	       : t.has_recovered ? FS_PHY_RECOVERED
				 : FS_PHY_SAME_LINK;
}

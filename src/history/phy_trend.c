#include "history/phy_trend.h"

#include <math.h>
#include <string.h>

#include "model/bit_rates.h"

enum {
	FEWEST_HOURS = 8, /* for a level */
	/* The best stretch of so many days is the baseline. A quiet weekend is too short for one.
	 */
	BASELINE_DAYS = 5,
	/*
	 * The highest bin never falls, and on a sound link a rare burst lifts it now and then. On
	 * one that decays it rises again and again.
	 */
	BIN_DAYS = 10,
	BIN_RISES = 4,
};

/* A rate matters from this share of its limit on. Where none is known, the usual one is assumed. */
#define FLOOR_SHARE 0.01
#define USUAL_RAW_LIMIT 1e-5
#define USUAL_EFFECTIVE_LIMIT 1e-11
/* An hour has about 1e15 bits, so lower rates cannot be told from none. */
#define LEAST_RATE 1e-15

/* `step` is the change that opens a warning, in decades or dB. Half of it keeps one open. */
static const struct {
	enum fs_phy_figure id;
	double step;
} followed[FS_TREND_FIGURES] = {
	{ FS_FIGURE_RAW_BER, 1 },
	{ FS_FIGURE_EFFECTIVE_BER, 2 }, /* it swings with a power of the raw rate */
	{ FS_FIGURE_HIGHEST_BIN },
	{ FS_FIGURE_RX_POWER, 2 },
};

void fs_trend_set_floors(struct fs_trend_memory *memory, const struct fs_fabric *f,
			 const struct fs_port *port)
{
	struct fs_ber_limits limits = fs_ber_limits(f, port);
	enum fs_fec_mode code = fs_link_fec_mode(f, port);
	bool mends_15 =
		code == FS_FEC_RS_544 || code == FS_FEC_RS_544_PLR || code == FS_FEC_UNKNOWN;
	double raw = limits.strictest[FS_RAW_BER], effective = limits.strictest[FS_EFFECTIVE_BER];
	const double floors[FS_PHY_FIGURES] = {
		[FS_FIGURE_RAW_BER] = FLOOR_SHARE * (isnan(raw) ? USUAL_RAW_LIMIT : raw),
		[FS_FIGURE_EFFECTIVE_BER] =
			FLOOR_SHARE * (isnan(effective) ? USUAL_EFFECTIVE_LIMIT : effective),
		/* Just below where the rule for a poor signal takes over. */
		[FS_FIGURE_HIGHEST_BIN] = mends_15 ? 11 : 5,
		[FS_FIGURE_RX_POWER] = NAN,
	};

	for (unsigned i = 0; i < FS_TREND_FIGURES; i++)
		memory->floors[i] = fs_phy_encode(followed[i].id, floors[followed[i].id]);
}

static void drop_warning(struct fs_phy_trend *trend, enum fs_phy_figure id)
{
	trend->from[id] = trend->to[id] = 0;
	trend->hours[id] = 0;
}

void fs_trend_forget(struct fs_trend_memory *memory, struct fs_phy_trend *trend,
		     enum fs_phy_figure id)
{
	for (unsigned i = 0; i < FS_TREND_FIGURES; i++) {
		if (followed[i].id != id)
			continue;
		memset(memory->hours[i], 0, sizeof(memory->hours[i]));
		memset(memory->days[i], 0, sizeof(memory->days[i]));
	}
	drop_warning(trend, id);
}

/* On a scale of decades, dB or bins on which more is worse. */
static double badness(enum fs_phy_figure id, fs_phy_code code)
{
	double value = fs_phy_decode(id, code);

	if (fs_phy_figures[id].is_logarithmic)
		return log10(fmax(value, LEAST_RATE));
	return fs_phy_figures[id].lower_is_worse ? -value : value;
}

static bool is_worse(enum fs_phy_figure id, fs_phy_code one, fs_phy_code other)
{
	return fs_phy_figures[id].lower_is_worse ? one < other : one > other;
}

/* Of the codes that are known, if there are `fewest`. Of two middle ones it takes the worse. */
static fs_phy_code median(enum fs_phy_figure id, const fs_phy_code *codes, unsigned count,
			  unsigned fewest)
{
	fs_phy_code sorted[FS_TREND_HOURS];
	unsigned known = 0;

	for (unsigned i = 0; i < count; i++) {
		if (codes[i] == FS_PHY_NO_CODE)
			continue;
		unsigned at = known++;

		for (; at && is_worse(id, sorted[at - 1], codes[i]); at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = codes[i];
	}
	return known && known >= fewest ? sorted[known / 2] : FS_PHY_NO_CODE;
}

static fs_phy_code find_baseline(enum fs_phy_figure id, const fs_phy_code *days)
{
	fs_phy_code known[FS_TREND_DAYS], best = FS_PHY_NO_CODE;
	unsigned count = 0;

	for (unsigned day = 0; day < FS_TREND_DAYS; day++)
		if (days[day] != FS_PHY_NO_CODE)
			known[count++] = days[day];
	/* A short history has its first days as the baseline. */
	if (count && count < BASELINE_DAYS + 2)
		return median(id, known + count - FS_MIN(count, 3), FS_MIN(count, 3), 1);
	for (unsigned first = 0; first + BASELINE_DAYS <= count; first++) {
		fs_phy_code level = median(id, known + first, BASELINE_DAYS, 1);

		if (best == FS_PHY_NO_CODE || is_worse(id, best, level))
			best = level;
	}
	return best;
}

/* The two that follow give the day from which the figure has worsened, or -1, and its level then.
 */
static int find_drift(const struct fs_trend_memory *memory, unsigned index, fs_phy_code level,
		      bool is_open, fs_phy_code *from)
{
	enum fs_phy_figure id = followed[index].id;
	const fs_phy_code *days = memory->days[index];
	double step = followed[index].step, slack = is_open ? step / 2 : 0;
	double now = badness(id, level);

	if (memory->floors[index] != FS_PHY_NO_CODE &&
	    now < badness(id, memory->floors[index]) - slack)
		return -1;
	*from = find_baseline(id, days);
	if (*from == FS_PHY_NO_CODE || now - badness(id, *from) < step - slack - 1e-9)
		return -1;
	/* The last day that was much like the baseline. There is one: the baseline's own. */
	for (int day = 0; day < FS_TREND_DAYS; day++)
		if (days[day] != FS_PHY_NO_CODE &&
		    badness(id, days[day]) <= badness(id, *from) + step / 10)
			return day;
	return -1;
}

static int find_rises(const struct fs_trend_memory *memory, unsigned index, fs_phy_code level,
		      bool is_open, fs_phy_code *from)
{
	const fs_phy_code *days = memory->days[index];
	int rises = 0, since = -1;

	*from = level;
	for (int day = 0; day < (is_open ? 2 : 1) * BIN_DAYS; day++) {
		if (days[day] == FS_PHY_NO_CODE || days[day] >= *from)
			continue;
		rises++;
		since = day;
		*from = days[day];
	}
	return rises >= BIN_RISES && level >= memory->floors[index] ? since : -1;
}

static void push(fs_phy_code *codes, size_t count, fs_phy_code newest)
{
	memmove(codes + 1, codes, (count - 1) * sizeof(*codes));
	codes[0] = newest;
}

void fs_trend_add_hour(struct fs_trend_memory *memory, struct fs_phy_trend *trend, uint64_t hour,
		       const fs_phy_code *values)
{
	unsigned hours_of_day = hour % FS_TREND_HOURS + 1;

	for (unsigned i = 0; i < FS_TREND_FIGURES; i++) {
		enum fs_phy_figure id = followed[i].id;

		push(memory->hours[i], FS_TREND_HOURS, values ? values[id] : FS_PHY_NO_CODE);
		fs_phy_code from = FS_PHY_NO_CODE;
		fs_phy_code level = median(id, memory->hours[i], FS_TREND_HOURS, FEWEST_HOURS);

		/* Without a level, what was last known stands. */
		if (level != FS_PHY_NO_CODE) {
			int day = (id == FS_FIGURE_HIGHEST_BIN ? find_rises : find_drift)(
				memory, i, level, trend->hours[id], &from);

			drop_warning(trend, id);
			if (day >= 0) {
				trend->from[id] = fs_phy_decode(id, from);
				trend->to[id] = fs_phy_decode(id, level);
				trend->hours[id] = day * FS_TREND_HOURS + hours_of_day;
			}
		}
		if (hours_of_day == FS_TREND_HOURS)
			push(memory->days[i], FS_TREND_DAYS, level);
	}
}

#include "history/old_counts.h"

#include "history/event_kinds.h"
#include "model/bit_rates.h"
#include "model/phy_codes.h"
#include "util/scan.h"

static const char *const side_keys[] = { "near_counts", "far_counts" };

struct fs_old_counts fs_old_counts_of(const struct fs_port *port)
{
	struct fs_old_counts old = { .bits = port->bit_counts, .phy = port->phy };

	if (port->counters)
		old.counters = *port->counters;
	return old;
}

static void put_list(struct fs_json *json, const char *key, const uint64_t *values, unsigned count)
{
	fs_json_array(json, key);
	for (unsigned i = 0; i < count; i++)
		fs_json_uint(json, NULL, values[i]);
	fs_json_end(json);
}

#define PUT_LIST(json, key, ...)                               \
	put_list(json, key, (const uint64_t[]){ __VA_ARGS__ }, \
		 FS_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

void fs_old_counts_json(struct fs_json *json, int side, const struct fs_old_counts *old,
			unsigned technology)
{
	const struct fs_bit_counts *bits = old->bits;
	unsigned known = old->phy ? old->phy->known : 0;

	fs_json_object(json, side_keys[side]);
	fs_for_each_count(count, &old->counters)
		if (count.value && fs_counter_can_be_old(count.id, technology))
			fs_json_uint(json, fs_counter_info[count.id].key, count.value);
	if (bits) {
		PUT_LIST(json, "phy_bits", bits->ms, bits->bits, bits->raw, bits->effective,
			 bits->symbol, bits->bins_in_use);
		put_list(json, "phy_lanes", bits->lanes, FS_PHY_LANES);
	}
	if (known & FS_PHY_HISTOGRAM)
		put_list(json, "phy_bins", old->phy->bins, FS_PHY_BINS);
	if (known & FS_PHY_RETRANSMISSIONS)
		PUT_LIST(json, "phy_codewords", old->phy->sent, old->phy->resent);
	if (known & FS_PHY_LINK_DOWN)
		PUT_LIST(json, "phy_downs", old->phy->link_downs, old->phy->recoveries);
	fs_json_end(json);
}

/* A later release may give more values than we take. */
static bool take_list(const char *text, const char *key, uint64_t *values, unsigned count)
{
	const char *at = fs_event_detail(text, key);

	for (unsigned i = 0; i < count; i++)
		if (!at || !fs_scan_words(&at, i ? "," : "[") || !fs_scan_decimal(&at, &values[i]))
			return false;
	return true;
}

static const struct fs_bit_counts *take_bits(const char *text, struct fs_arena *arena)
{
	uint64_t v[6];

	if (!take_list(text, "phy_bits", v, FS_COUNT(v)))
		return NULL;
	struct fs_bit_counts bits = { v[0], v[1], v[2], v[3], v[4], .bins_in_use = v[5] };

	take_list(text, "phy_lanes", bits.lanes, FS_PHY_LANES);
	return fs_arena_copy(arena, &bits, sizeof(bits));
}

static const struct fs_phy *take_phy(const char *text, struct fs_arena *arena)
{
	struct fs_phy phy = { 0 };
	uint64_t pair[2];

	if (take_list(text, "phy_bins", phy.bins, FS_PHY_BINS))
		phy.known |= FS_PHY_HISTOGRAM;
	if (take_list(text, "phy_codewords", pair, 2)) {
		phy.known |= FS_PHY_RETRANSMISSIONS;
		phy.sent = pair[0];
		phy.resent = pair[1];
	}
	if (take_list(text, "phy_downs", pair, 2)) {
		phy.known |= FS_PHY_LINK_DOWN;
		phy.link_downs = pair[0];
		phy.recoveries = pair[1];
	}
	return phy.known ? fs_arena_copy(arena, &phy, sizeof(phy)) : NULL;
}

void fs_old_counts_parse(struct fs_old_counts *old, const char *details, int side,
			 struct fs_arena *arena)
{
	const char *at = fs_event_detail(details, side_keys[side]);
	/* The object holds no strings and no other objects, so its first brace ends it. */
	const char *text = at ? fs_arena_strndup(arena, at, strcspn(at, "}")) : NULL;

	*old = (struct fs_old_counts){ .bits = take_bits(text, arena),
				       .phy = take_phy(text, arena) };
	for (at = text ? strchr(text, '"') : NULL; at;) {
		const char *end = strchr(at + 1, '"'), *rest = end ? end + 1 : "";
		enum fs_counter id = end ? fs_counter_find(at + 1, end - at - 1) : FS_COUNTER_COUNT;
		uint64_t value;

		if (id < FS_COUNTER_COUNT && fs_scan_words(&rest, ":") &&
		    fs_scan_decimal(&rest, &value))
			fs_counters_put(arena, &old->counters, id, value, false);
		at = strchr(rest, '"');
	}
}

void fs_discount_counters(const struct fs_fabric *f, struct fs_port *port,
			  const struct fs_old_counts *old, struct fs_arena *arena)
{
	struct fs_counters *fresh = port->counters ? FS_NEW(arena, struct fs_counters, 1) : NULL;

	if (!fresh || !fs_counters_copy(arena, fresh, port->counters))
		return;
	/* A saturated counter hides what is new, so it stays a finding. */
	fs_for_each_count(count, port->counters)
		if (!count.saturated && fs_counter_can_be_old(count.id, f->technology))
			fs_counters_put(arena, fresh, count.id,
					fs_count_since(count.value,
						       fs_counter_raw(&old->counters, count.id)),
					false);
	port->counters = fresh;
}

/* Firmware that gives a rate, but keeps its count at zero, leaves nothing to take off. */
static double rate_since(double given, uint64_t counted, uint64_t fresh, double bits)
{
	if (given < 0 || !counted)
		return given;
	return bits > 0 ? fresh / bits : -1;
}

static void discount_bits(const struct fs_fabric *f, struct fs_port *port,
			  const struct fs_bit_counts *old, struct fs_bit_counts *fresh,
			  struct fs_arena *arena)
{
	const struct fs_bit_counts *all = port->bit_counts;
	const struct fs_bit_errors *given = port->bit_errors;

	if (fresh->ms == all->ms && fresh->bits == all->bits)
		return; /* the device has cleared them since */
	if (fresh->bins_in_use <= old->bins_in_use)
		fresh->bins_in_use = 0;
	port->bit_counts = fresh;
	if (port->bit_growth && port->bit_growth->ms > fresh->ms)
		port->bit_growth = fresh;
	if (!given)
		return;
	double bits = fs_bit_counts_bits(f, port, fresh);
	struct fs_bit_errors rates = {
		.raw = rate_since(given->raw, all->raw, fresh->raw, bits),
		.effective = rate_since(given->effective, all->effective, fresh->effective, bits),
		.symbol = rate_since(given->symbol, all->symbol, fresh->symbol, bits),
	};

	port->bit_errors = fs_arena_copy(arena, &rates, sizeof(rates));
}

/* `grown` has what is new since `old`. The port's own growth stays, unless it began earlier. */
static void discount_details(struct fs_phy *phy, const struct fs_phy *old,
			     const struct fs_phy *grown)
{
	for (unsigned bin = 0; grown->grown & FS_PHY_HISTOGRAM && bin < FS_PHY_BINS; bin++) {
		phy->bins[bin] = grown->new_bins[bin];
		phy->new_bins[bin] = FS_MIN(phy->new_bins[bin], phy->bins[bin]);
	}
	if (grown->grown & FS_PHY_RETRANSMISSIONS) {
		phy->sent = grown->new_sent;
		phy->resent = grown->new_resent;
		phy->new_sent = FS_MIN(phy->new_sent, phy->sent);
		phy->new_resent = FS_MIN(phy->new_resent, phy->resent);
	}
	if (!(phy->known & old->known & FS_PHY_LINK_DOWN))
		return;
	phy->link_downs = fs_count_since(phy->link_downs, old->link_downs);
	phy->recoveries = fs_count_since(phy->recoveries, old->recoveries);
	if (!phy->link_downs)
		phy->dropper = phy->local_reason = phy->remote_reason = 0;
}

/* The firmware calls a signal poor by its lifetime's rates, which the new ones now outweigh. */
static bool has_status_of_lifetime(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_ber_limits limits = fs_ber_limits(f, port);

	if (!port->phy || fs_port_status(port->phy->status_code).kind != FS_STATUS_POOR_SIGNAL)
		return false;
	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++)
		if (fs_bit_rate(f, port, kind, 0).lifetime > limits.strictest[kind])
			return true;
	return false;
}

void fs_discount_phy(const struct fs_fabric *f, struct fs_port *port,
		     const struct fs_old_counts *old, struct fs_arena *arena)
{
	const struct fs_bit_counts *lifetime = port->bit_counts;
	bool has_old_status = has_status_of_lifetime(f, port);
	struct fs_phy grown = port->phy ? *port->phy : (struct fs_phy){ 0 };
	struct fs_port since = { .bit_counts = port->bit_counts,
				 .bit_growth = FS_NEW(arena, struct fs_bit_counts, 1),
				 .phy = &grown };

	if (!since.bit_growth)
		return;
	/* It needs the fabric only to make room for the growth. */
	fs_phy_find_growth(NULL, &since, old->bits, old->phy);
	if (port->bit_counts && old->bits)
		discount_bits(f, port, old->bits, since.bit_growth, arena);
	if (!port->phy || !(port->phy = fs_arena_copy(arena, port->phy, sizeof(grown))))
		return;
	if (old->phy)
		discount_details(port->phy, old->phy, &grown);
	if (has_old_status && port->bit_counts != lifetime)
		port->phy->known &= ~FS_PHY_STATUS;
}

#include "report/words.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static void append(struct fs_words *words, const char *separator, const char *word)
{
	size_t used = strlen(words->text);

	if (!used)
		separator = "";
	if (used + strlen(separator) + strlen(word) < sizeof(words->text))
		stpcpy(stpcpy(words->text + used, separator), word);
}

struct fs_words fs_bit_words(const struct fs_bit_word *list, uint32_t mask, const char *separator)
{
	struct fs_words words = { "" };

	for (; list->word; list++)
		if (mask & list->bit)
			append(&words, separator, list->word);
	return words;
}

const char *fs_node_type_word(unsigned type)
{
	static const char *const words[] = { NULL, "FI", "SW", "RT" };

	return FS_WORD(words, type, "??");
}

const char *fs_port_type_word(unsigned type)
{
	static const char *const types[] = { NULL,	 "Disconnected", "Fixed",
					     "Variable", "Standard",	 "Silicon Photonics" };

	return FS_WORD(types, type, "Unknown");
}

const char *fs_state_word(unsigned state)
{
	static const char *const words[] = { "Noop", "Down", "Init", "Armed", "Active" };

	return FS_WORD(words, state, "????");
}

const char *fs_phys_state_word(unsigned state)
{
	static const char *const words[] = {
		"Noop",	       "Sleep",	 "Polling",  "Disabled",
		"Training",    "LinkUp", "Recovery", [FS_PHYS_OFFLINE] = "Offline",
		[11] = "Test",
	};

	return FS_WORD(words, state, "????");
}

const char *fs_down_reason_word(unsigned reason)
{
	/* clang-format off */
	static const char *const words[] = {
		NULL, "Rcv Error 0", "Bad Pkt Len", "Pkt Too Long", "Pkt Too Short", "Bad slid",
		"Bad dlid", "Bad L2", "Bad SC", "Rcv Error 8", "Bad Mid Tail", "Rcv Error 10",
		"Preempt Error", "Preempt VL15", "Bad VL Marker", "Rcv Error 14", "Rcv Error 15",
		"Bad Head Dist", "Bad Tail Dist", "Bad Ctrl Dist", "Bad Cred Ack", "Unsup VL Mrkr",
		"Bad Preempt", "Bad Ctrl Flit", "Exc MC Limit", "Rcv Error 24", "Rcv Error 25",
		"Rcv Error 26", "Rcv Error 27", "Rcv Error 28", "Rcv Error 29", "Rcv Error 30",
		"Exc Buf OVR", "Unknown", [35] = "Reboot", "Neigh Unknown",
		[39] = "FM Bounce", "Speed Policy", "Width Policy",
		[49] = "Disconnected", "No Loc Media", "Not Installed", "Chassis Conf",
		[54] = "No End to End", [56] = "Power Policy", "Speed Policy", "Width_Policy",
		[60] = "Switch Mgmt", "SMA Disabled", [63] = "Transient",
	};
	/* clang-format on */

	return reason ? FS_WORD(words, reason, " ???? ") : NULL;
}

const char *fs_timeout_word(unsigned exponent)
{
	static const char *const words[] = {
		"   4 us", "   8 us", "  16 us", "  32 us", "  65 us", " 131 us", " 262 us",
		" 524 us", "   1 ms", "   2 ms", "   4 ms", "   8 ms", "  16 ms", "  33 ms",
		"  67 ms", " 134 ms", " 268 ms", " 536 ms", "   1 s ", "   2 s ", "   4 s ",
		"   8 s ", "  16 s ", "  32 s ", "  65 s ", " 135 s ", "   4 m ", "   9 m ",
		"  18 m ", "  36 m ", "  73 m ", " 146 m ",
	};

	return words[exponent % FS_COUNT(words)];
}

static struct fs_words no_bits(const struct fs_fabric *f)
{
	return f->technology == FS_OMNI_PATH ? (struct fs_words){ "None" }
					     : (struct fs_words){ "?" };
}

struct fs_words fs_width_words(const struct fs_fabric *f, unsigned widths)
{
	static const char *const lanes[] = { "1", "2", "3", "4", "8", "12" };
	unsigned known = f->technology == FS_OMNI_PATH ? 4 : FS_COUNT(lanes);
	struct fs_words words = { "" };

	for (unsigned bit = 0; widths >> bit; bit++)
		if (widths >> bit & 1)
			append(&words, ",", bit < known ? lanes[bit] : "?");
	return widths ? words : no_bits(f);
}

struct fs_words fs_speed_words(const struct fs_fabric *f, unsigned speeds)
{
	struct fs_words words = { "" };
	unsigned unknown = 0;
	char rest[16];

	for (unsigned bit = 1; bit <= speeds; bit <<= 1) {
		const char *name = speeds & bit ? fs_speed_name(f->technology, bit) : NULL;

		if (name)
			append(&words, ",", name);
		else
			unknown |= speeds & bit;
	}
	if (unknown) {
		snprintf(rest, sizeof(rest), "Unk(0x%04X)", unknown);
		append(&words, ",", rest);
	}
	return speeds ? words : no_bits(f);
}

static const struct fs_rate unknown_rate = { "?" };

/* Omni-Path borrows the code of the nearest InfiniBand rate. */
static const struct fs_rate opa_rates[] = {
	{ "12.5g", 12500, 11 },
	{ "25g", 25000, 15 },
	{ "37.5g", 37500, 7 },
	{ "50g", 50000, 12 },
	{ "75g", 75000, 9 },
	{ "100g", 100000, 16 },
	{ "150g", 150000, 14 },
	{ "200g", 200000, 17 },
	{ "300g", 300000, 18 },
	{ "400g", 400000, 21 },
	{ 0 },
};

/* IBA vol. 1, 15.2.5.16: PathRecord's Rate. */
static const struct fs_rate ib_rates[] = {
	{ "2.5g", 2500, 2 },
	{ "5g", 5000, 5 },
	{ "10g", 10000, 3 },
	{ "14g", 14000, 11 },
	{ "20g", 20000, 6 },
	{ "25g", 25000, 15 },
	{ "28g", 28000, 19 },
	{ "30g", 30000, 4 },
	{ "40g", 40000, 7 },
	{ "50g", 50000, 20 },
	{ "56g", 56000, 12 },
	{ "60g", 60000, 8 },
	{ "80g", 80000, 9 },
	{ "100g", 100000, 16 },
	{ "112g", 112000, 13 },
	{ "120g", 120000, 10 },
	{ "168g", 168000, 14 },
	{ "200g", 200000, 17 },
	{ "300g", 300000, 18 },
	{ "400g", 400000, 21 },
	{ "600g", 600000, 22 },
	{ "800g", 800000, 23 },
	{ "1200g", 1200000, 24 },
	{ "1600g", 1600000, 25 },
	{ 0 },
};

static const struct fs_rate *rates_of(const struct fs_fabric *f)
{
	return f->technology == FS_OMNI_PATH ? opa_rates : ib_rates;
}

const struct fs_rate *fs_rate_of_mbps(const struct fs_fabric *f, uint32_t mbps)
{
	for (const struct fs_rate *rate = rates_of(f); rate->word; rate++)
		if (rate->mbps == mbps)
			return rate;
	return &unknown_rate;
}

const struct fs_rate *fs_rate_of_code(const struct fs_fabric *f, unsigned code)
{
	for (const struct fs_rate *rate = rates_of(f); rate->word; rate++)
		if (rate->code == code)
			return rate;
	return &unknown_rate;
}

const struct fs_rate *fs_rate_of_word(const struct fs_fabric *f, const char *word)
{
	for (const struct fs_rate *rate = rates_of(f); rate->word; rate++)
		if (!strcasecmp(rate->word, word))
			return rate;
	return NULL;
}

const struct fs_rate *fs_port_rate(const struct fs_fabric *f, const struct fs_port *port)
{
	static const uint32_t lane_mbps[] = { 2500,  5000,  10000,  10000, 14000,
					      25000, 50000, 100000, 200000 };
	unsigned lanes = fs_width_lanes(port->width_active), speed = port->speed_active;

	if (f->technology == FS_OMNI_PATH) {
		/* Where no one width or speed is active, opareport takes the lowest. */
		bool has_speed = speed && speed == fs_top_bit(speed);
		double lane_gbps = fs_lane_data_gbps(FS_OMNI_PATH, has_speed ? speed : FS_OPA_12G);

		return fs_rate_of_mbps(f, (lanes && lanes <= 4 ? lanes : 1) * lane_gbps * 1000);
	}
	if (!speed || speed & (speed - 1) || speed > FS_XDR)
		return &unknown_rate;
	return fs_rate_of_mbps(f, lanes * lane_mbps[__builtin_ctz(speed)]);
}

struct fs_words fs_date_words(int64_t seconds)
{
	struct fs_words words = { "" };
	time_t time = seconds;
	struct tm local;

	if (localtime_r(&time, &local))
		strftime(words.text, sizeof(words.text), "%a %b %e %H:%M:%S %Y", &local);
	return words;
}

struct fs_words fs_address_words(int family, const uint8_t *address)
{
	struct fs_words words = { "" };

	inet_ntop(family, address, words.text, sizeof(words.text));
	return words;
}

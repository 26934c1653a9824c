/* The numbers are those of the PDDR register's pages 6 and 1. */
#include "model/phy_codes.h"

#define HERE(first, last, cause, words)               \
	{                                             \
		first, last,                          \
		{                                     \
			FS_DOWN_##cause, false, words \
		}                                     \
	}
#define PEER(first, last, cause, words)              \
	{                                            \
		first, last,                         \
		{                                    \
			FS_DOWN_##cause, true, words \
		}                                    \
	}

static const struct {
	uint8_t first, last;
	struct fs_down_reason reason;
} reasons[] = {
	HERE(0, 0, UNKNOWN, "no record"),
	HERE(1, 1, UNKNOWN, "reason unknown"),
	HERE(2, 2, BAD_SIGNAL, "too many bit errors"),
	HERE(3, 6, LOST_SIGNAL, "the receiver lost its lock"),
	HERE(7, 8, BAD_SIGNAL, "the receiver lost its timing"),
	HERE(9, 9, BAD_SIGNAL, "too many minor errors"),
	HERE(10, 10, LOST_SIGNAL, "retransmission timed out"),
	HERE(11, 11, LOST_SIGNAL, "heartbeats were lost"),
	HERE(12, 12, UNKNOWN, "no credits came"),
	HERE(13, 13, BAD_SIGNAL, "too many link integrity errors"),
	HERE(14, 14, UNKNOWN, "too many buffer overruns"),
	HERE(15, 15, ORDERED, "ordered down out of band"),
	HERE(16, 16, ORDERED, "ordered down out of band, while the link was bad"),
	HERE(17, 17, ORDERED, "ordered down in band"),
	HERE(18, 18, ORDERED, "ordered down in band, while the link was bad"),
	PEER(20, 20, LOST_SIGNAL, "the other end reported a fault"),
	PEER(21, 21, UNKNOWN, "the other end began to train"),
	HERE(22, 22, ORDERED, "ordered down by management"),
	HERE(23, 23, PULLED, "the plug was pulled out"),
	HERE(24, 24, MODULE, "the module could not be read"),
	HERE(25, 25, TOO_HOT, "too hot"),
	HERE(26, 27, MODULE, "the module drew too much power"),
	HERE(28, 30, BAD_SIGNAL, "too many bit errors"),
	HERE(31, 31, UNKNOWN, "no credits came"),
	PEER(32, 32, ORDERED, "the other end went to sleep"),
	PEER(33, 34, ORDERED, "the other end was disabled"),
	PEER(35, 35, TOO_HOT, "the other end was too hot"),
	PEER(36, 36, ORDERED, "the other end was forced down"),
	PEER(37, 37, ORDERED, "the other end was reset"),
	HERE(38, 38, ORDERED, "the port was reset"),
	HERE(39, 39, BAD_SIGNAL, "too many retransmissions"),
	HERE(40, 40, ORDERED, "forced down by the hardware"),
	HERE(43, 43, BAD_SIGNAL, "too many recoveries"),
	HERE(45, 45, BAD_SIGNAL, "too much bandwidth was lost"),
	HERE(46, 46, MODULE, "the external laser failed"),
	HERE(47, 47, BAD_SIGNAL, "too many symbol errors"),
	HERE(58, 58, BAD_SIGNAL, "too much bandwidth was lost"),
	HERE(60, 60, MODULE, "the module reset itself"),
};

struct fs_down_reason fs_down_reason(unsigned code)
{
	for (size_t i = 0; i < FS_COUNT(reasons); i++)
		if (code >= reasons[i].first && code <= reasons[i].last)
			return reasons[i].reason;
	return (struct fs_down_reason){ FS_DOWN_UNKNOWN };
}

enum { MOST_RANGES = 5 };

static const struct {
	struct fs_port_status status;
	uint16_t ranges[MOST_RANGES][2]; /* first and last */
} statuses[] = {
	{ { FS_STATUS_ORDERED, "turned off by order" },
	  { { 1, 1 }, { 1033, 1034 }, { 1054, 1054 } } },
	{ { FS_STATUS_NO_PARTNER, "no other end answers" },
	  { { 2, 4 }, { 38, 39 }, { 60, 60 }, { 69, 69 } } },
	{ { FS_STATUS_NO_PARTNER, "no signal" }, { { 57, 57 } } },
	{ { FS_STATUS_NO_TRAINING, "the link does not train" }, { { 5, 8 }, { 62, 66 } } },
	{ { FS_STATUS_NO_TRAINING, "the other end reports a fault" }, { { 14, 14 } } },
	{ { FS_STATUS_NO_TRAINING, "the lanes' clocks differ" }, { { 56, 56 } } },
	{ { FS_STATUS_MISMATCH, "the ends disagree on coding or FEC" }, { { 9, 13 } } },
	{ { FS_STATUS_POOR_SIGNAL, "poor signal" },
	  { { 15, 15 }, { 17, 17 }, { 42, 42 }, { 48, 49 }, { 52, 52 } } },
	{ { FS_STATUS_POOR_SIGNAL, "bit error rate out of bounds" }, { { 70, 70 } } },
	{ { FS_STATUS_MODULE, "the cable does not suit the protocol" },
	  { { 16, 16 }, { 24, 32 } } },
	{ { FS_STATUS_FIRMWARE, "an error in the firmware" },
	  { { 18, 19 }, { 22, 23 }, { 50, 50 }, { 55, 55 } } },
	{ { FS_STATUS_REDUCED, "reduced speed" }, { { 34, 35 } } },
	{ { FS_STATUS_REDUCED, "reduced speed because of the module" }, { { 1043, 1046 } } },
	{ { FS_STATUS_NOT_GIVEN, "not known" }, { { 128, 128 }, { 1023, 1023 } } },
	{ { FS_STATUS_NO_CABLE, "no cable" }, { { 1024, 1024 } } },
	{ { FS_STATUS_MODULE, "the module is refused" },
	  { { 1025, 1025 }, { 1028, 1029 }, { 1036, 1036 } } },
	{ { FS_STATUS_MODULE, "the module cannot be read" }, { { 1026, 1027 } } },
	{ { FS_STATUS_TOO_HOT, "the module is too hot" }, { { 1030, 1030 } } },
	{ { FS_STATUS_MODULE, "the module has a short circuit" }, { { 1031, 1031 } } },
	{ { FS_STATUS_MODULE, "too little power for the module" },
	  { { 1032, 1032 }, { 1035, 1035 }, { 1040, 1040 } } },
	{ { FS_STATUS_MODULE, "the module has failed" },
	  { { 1042, 1042 }, { 1047, 1048 }, { 1050, 1053 } } },
	{ { FS_STATUS_MODULE, "the external laser has failed" }, { { 1055, 1063 } } },
};

struct fs_port_status fs_port_status(unsigned code)
{
	if (!code)
		return (struct fs_port_status){ FS_STATUS_SOUND, "sound" };
	for (size_t i = 0; i < FS_COUNT(statuses); i++)
		for (unsigned r = 0; r < MOST_RANGES; r++)
			if (code >= statuses[i].ranges[r][0] && code <= statuses[i].ranges[r][1])
				return statuses[i].status;
	return (struct fs_port_status){ FS_STATUS_NOT_UNDERSTOOD };
}

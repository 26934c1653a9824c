#include "decode/cm_reject.h"

/* InfiniBand Architecture volume 1, 12.6.7.2. */
const char *fs_cm_reject_reason(unsigned reason)
{
	static const char *const reasons[] = {
		[1] = "no QP available",
		[2] = "no EE context available",
		[3] = "no resources available",
		[4] = "timeout",
		[5] = "unsupported request",
		[6] = "invalid communication ID",
		[7] = "invalid communication instance",
		[8] = "invalid service ID: nothing listens on that port",
		[9] = "invalid transport service type",
		[10] = "stale connection",
		[11] = "RDC does not exist",
		[12] = "primary remote port GID rejected",
		[13] = "primary remote port LID rejected",
		[14] = "invalid primary SL",
		[15] = "invalid primary traffic class",
		[16] = "invalid primary hop limit",
		[17] = "invalid primary packet rate",
		[18] = "alternate remote port GID rejected",
		[19] = "alternate remote port LID rejected",
		[20] = "invalid alternate SL",
		[21] = "invalid alternate traffic class",
		[22] = "invalid alternate hop limit",
		[23] = "invalid alternate packet rate",
		[24] = "port and CM redirection",
		[25] = "port redirection",
		[26] = "invalid path MTU",
		[27] = "insufficient responder resources",
		[28] = "consumer reject: the application refused",
		[29] = "RNR retry count rejected",
		[30] = "duplicate local communication ID",
		[31] = "unsupported class version",
		[32] = "invalid primary flow label",
		[33] = "invalid alternate flow label",
		[35] = "vendor option not supported",
	};

	return reason < FS_COUNT(reasons) ? reasons[reason] : NULL;
}

const char *fs_cm_reject_advice(unsigned reason)
{
	switch (reason) {
	case 1:
	case 3:
		return "Check the peer's free memory, locked-memory limit and number of QPs.";
	case 4:
		return "The peer gave up waiting: check the path both ways, and its load.";
	case 8:
		return "Start the service on the peer, or correct the address and port.";
	case 10:
		return "The peer still holds an old connection to this QP: connect again.";
	case 12:
	case 13:
		return "Check that the address belongs to the peer's port, and its GID table.";
	case 26:
		return "Set the same MTU on both ends.";
	case 27:
		return "Lower initiator_depth, or raise the peer's responder_resources.";
	case 28:
		return "Look in the log of the peer's application for why it refused.";
	default:
		return "Compare the connection parameters of the two ends.";
	}
}

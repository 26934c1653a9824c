#include "decode/nfs_tables.h"

#define ATTRIBUTES3 "(1:sssssw)"
#define SET_ATTRIBUTES3 "(1:w)(1:w)(1:w)(1:h)(2:h)(2:h)"
#define ATTRIBUTES "bo"
#define CHANGE "whh"
#define ACE "wwwo"
#define DELEGATION "(1:sw" ACE "|2:sw(1:h|2:h)" ACE "|3:(1:w|2:w))"
#define CHANNEL "sh[w]"
#define CALLBACK_SECURITY "[(1:wowwb|6:woo)]"
#define SECURITY_INFO "[(6:oww)]"
#define IMPLEMENTATION "[oohw]"
#define SERVER "(1:o|2:o|3:oo)"
#define WRITE_RESPONSE "[s]hwh"

static const struct fs_nfs_operation procedures[] = {
	{ "NULL", "", "" },
	{ "GETATTR", "", "" },
	{ "SETATTR", "", "" },
	{ "LOOKUP", "", "" },
	{ "ACCESS", "", "" },
	{ "READLINK", "", ATTRIBUTES3 "D" },
	{ "READ", "", ATTRIBUTES3 "wwD" },
	{ "WRITE", "ohwwD", "" },
	{ "CREATE", "", "" },
	{ "MKDIR", "", "" },
	{ "SYMLINK", "oo" SET_ATTRIBUTES3 "D", "" },
	{ "MKNOD", "", "" },
	{ "REMOVE", "", "" },
	{ "RMDIR", "", "" },
	{ "RENAME", "", "" },
	{ "LINK", "", "" },
	{ "READDIR", "", "" },
	{ "READDIRPLUS", "", "" },
	{ "FSSTAT", "", "" },
	{ "FSINFO", "", "" },
	{ "PATHCONF", "", "" },
	{ "COMMIT", "", "" },
};

static const struct fs_nfs_operation operations[] = {
	[3] = { "ACCESS", "w", "ww" },
	{ "CLOSE", "ws", "s" },
	{ "COMMIT", "hw", "h" },
	{ "CREATE", "(5:D|3:h|4:h)o" ATTRIBUTES, CHANGE "b" },
	{ "DELEGPURGE", "h", "" },
	{ "DELEGRETURN", "s", "" },
	{ "GETATTR", "b", ATTRIBUTES },
	[10] = { "GETFH", "", "o" },
	{ "LINK", "o", CHANGE },
	{ "LOCK", "wwhh(1:wswho|0:sw)", "s" },
	{ "LOCKT", "whhho", "" },
	{ "LOCKU", "wwshh", "s" },
	{ "LOOKUP", "o", "" },
	{ "LOOKUPP", "", "" },
	{ "NVERIFY", ATTRIBUTES, "" },
	{ "OPEN", "wwwho(1:(0:bo|1:bo|2:h|3:hbo))(0:o|1:w|2:so|3:o|5:s)",
	  "s" CHANGE "wb" DELEGATION },
	{ "OPENATTR", "w", "" },
	[20] = { "OPEN_CONFIRM", "sw", "s" },
	{ "OPEN_DOWNGRADE", "swww", "s" },
	{ "PUTFH", "o", "" },
	{ "PUTPUBFH", "", "" },
	{ "PUTROOTFH", "", "" },
	{ "READ", "shw", "wD" },
	{ "READDIR", "hhwwb", "!" },
	{ "READLINK", "", "D" },
	{ "REMOVE", "o", CHANGE },
	{ "RENAME", "oo", CHANGE CHANGE },
	[30] = { "RENEW", "h", "" },
	{ "RESTOREFH", "", "" },
	{ "SAVEFH", "", "" },
	{ "SECINFO", "o", SECURITY_INFO },
	{ "SETATTR", "s" ATTRIBUTES, "b" },
	{ "SETCLIENTID", "howoow", "hh" },
	{ "SETCLIENTID_CONFIRM", "hh", "" },
	{ "VERIFY", ATTRIBUTES, "" },
	{ "WRITE", "shwD", "wwh" },
	{ "RELEASE_LOCKOWNER", "ho", "" },
	[40] = { "BACKCHANNEL_CTL", "w" CALLBACK_SECURITY, "" },
	{ "BIND_CONN_TO_SESSION", "sww", "sww" },
	{ "EXCHANGE_ID", "how(1:bb|2:bb[o][o]ww)" IMPLEMENTATION, "!" },
	{ "CREATE_SESSION", "hww" CHANNEL CHANNEL "w" CALLBACK_SECURITY, "sww" CHANNEL CHANNEL },
	{ "DESTROY_SESSION", "s", "" },
	{ "FREE_STATEID", "s", "" },
	{ "GET_DIR_DELEGATION", "wbhwhwbb", "(0:hsbbb|1:w)" },
	{ "GETDEVICEINFO", "swwb", "wob" },
	{ "GETDEVICELIST", "wwhh", "hh[s]w" },
	{ "LAYOUTCOMMIT", "hhws(1:h)(1:hw)wo", "(1:h)" },
	[50] = { "LAYOUTGET", "wwwhhhsw", "ws[hhwwo]" },
	{ "LAYOUTRETURN", "www(1:hhso)", "(1:s)" },
	{ "SECINFO_NO_NAME", "w", SECURITY_INFO },
	{ "SEQUENCE", "swwww", "swwwww" },
	{ "SET_SSV", "oo", "o" },
	{ "TEST_STATEID", "[s]", "[w]" },
	{ "WANT_DELEGATION", "w(1:w)", DELEGATION },
	{ "DESTROY_CLIENTID", "h", "" },
	{ "RECLAIM_COMPLETE", "w", "" },
	{ "ALLOCATE", "shh", "" },
	[60] = { "COPY", "sshhhww[" SERVER "]", WRITE_RESPONSE "ww" },
	{ "COPY_NOTIFY", "s" SERVER, "hws[" SERVER "]" },
	{ "DEALLOCATE", "shh", "" },
	{ "IO_ADVISE", "shhb", "b" },
	{ "LAYOUTERROR", "hhs[sww]", "" },
	{ "LAYOUTSTATS", "hhshhhhswo", "" },
	{ "OFFLOAD_CANCEL", "s", "" },
	{ "OFFLOAD_STATUS", "s", "h[w]" },
	{ "READ_PLUS", "shw", "w[(0:ho|1:hh)]" },
	{ "SEEK", "shw", "wh" },
	[70] = { "WRITE_SAME", "swhhhhwho", WRITE_RESPONSE },
	{ "CLONE", "sshhh", "" },
	{ "GETXATTR", "o", "o" },
	{ "SETXATTR", "woo", CHANGE },
	{ "LISTXATTRS", "hw", "h[o]w" },
	{ "REMOVEXATTR", "o", CHANGE },
};

static const struct fs_nfs_operation callbacks[] = {
	[3] = { "CB_GETATTR", "ob", "!" },
	{ "CB_RECALL", "swo", "!" },
	{ "CB_LAYOUTRECALL", "www(1:ohhs|2:hh)", "!" },
	{ "CB_NOTIFY", "so[bo]", "!" },
	{ "CB_PUSH_DELEG", "o" DELEGATION, "!" },
	{ "CB_RECALL_ANY", "wb", "!" },
	{ "CB_RECALLABLE_OBJ_AVAIL", "wb", "!" },
	{ "CB_RECALL_SLOT", "w", "!" },
	{ "CB_SEQUENCE", "swwww[s[ww]]", "!" },
	{ "CB_WANTS_CANCELLED", "ww", "!" },
	{ "CB_NOTIFY_LOCK", "oho", "!" },
	{ "CB_NOTIFY_DEVICEID", "[bo]", "!" },
	{ "CB_OFFLOAD", "os(0:" WRITE_RESPONSE "|*:h)", "!" },
};

#define ROW(table, number) \
	((number) < FS_COUNT(table) && (table)[number].name ? &(table)[number] : NULL)

const struct fs_nfs_operation *fs_nfs3_procedure(uint32_t number)
{
	return ROW(procedures, number);
}

const struct fs_nfs_operation *fs_nfs4_operation(uint32_t number)
{
	return ROW(operations, number);
}

const struct fs_nfs_operation *fs_nfs4_callback(uint32_t number)
{
	return ROW(callbacks, number);
}

const char *fs_nfs_error_name(uint32_t status, unsigned version)
{
	/* clang-format off */
	static const char *const posix[] = {
		[1] = "PERM", "NOENT", [5] = "IO", "NXIO", [13] = "ACCES", [17] = "EXIST", "XDEV",
		"NODEV", "NOTDIR", "ISDIR", "INVAL", [27] = "FBIG", "NOSPC", [30] = "ROFS", "MLINK",
		[63] = "NAMETOOLONG", [66] = "NOTEMPTY", [69] = "DQUOT", "STALE", "REMOTE",
	};
	static const char *const from_10000[] = {
		[1] = "BADHANDLE", "NOT_SYNC", "BAD_COOKIE", "NOTSUPP", "TOOSMALL", "SERVERFAULT",
		"BADTYPE", "DELAY", "SAME",
		[10] = "DENIED", "EXPIRED", "LOCKED", "GRACE", "FHEXPIRED", "SHARE_DENIED",
		"WRONGSEC", "CLID_INUSE", "RESOURCE", "MOVED",
		[20] = "NOFILEHANDLE", "MINOR_VERS_MISMATCH", "STALE_CLIENTID", "STALE_STATEID",
		"OLD_STATEID", "BAD_STATEID", "BAD_SEQID", "NOT_SAME", "LOCK_RANGE", "SYMLINK",
		[30] = "RESTOREFH", "LEASE_MOVED", "ATTRNOTSUPP", "NO_GRACE", "RECLAIM_BAD",
		"RECLAIM_CONFLICT", "BADXDR", "LOCKS_HELD", "OPENMODE", "BADOWNER",
		[40] = "BADCHAR", "BADNAME", "BAD_RANGE", "LOCK_NOTSUPP", "OP_ILLEGAL", "DEADLOCK",
		"FILE_OPEN", "ADMIN_REVOKED", "CB_PATH_DOWN", "BADIOMODE",
		[50] = "BADLAYOUT", "BAD_SESSION_DIGEST", "BADSESSION", "BADSLOT",
		"COMPLETE_ALREADY", "CONN_NOT_BOUND_TO_SESSION", "DELEG_ALREADY_WANTED",
		"BACK_CHAN_BUSY", "LAYOUTTRYLATER", "LAYOUTUNAVAILABLE",
		[60] = "NOMATCHING_LAYOUT", "RECALLCONFLICT", "UNKNOWN_LAYOUTTYPE",
		"SEQ_MISORDERED", "SEQUENCE_POS", "REQ_TOO_BIG", "REP_TOO_BIG",
		"REP_TOO_BIG_TO_CACHE", "RETRY_UNCACHED_REP", "UNSAFE_COMPOUND",
		[70] = "TOO_MANY_OPS", "OP_NOT_IN_SESSION", "HASH_ALG_UNSUPP",
		[74] = "CLIENTID_BUSY", "PNFS_IO_HOLE", "SEQ_FALSE_RETRY", "BAD_HIGH_SLOT",
		"DEADSESSION", "ENCR_ALG_UNSUPP",
		[80] = "PNFS_NO_LAYOUT", "NOT_ONLY_OP", "WRONG_CRED", "WRONG_TYPE",
		"DIRDELEG_UNAVAIL", "REJECT_DELEG", "RETURNCONFLICT", "DELEG_REVOKED",
		"PARTNER_NOTSUPP", "PARTNER_NO_AUTH",
		[90] = "UNION_NOTSUPP", "OFFLOAD_DENIED", "WRONG_LFS", "BADLABEL",
		"OFFLOAD_NO_REQS", "NOXATTR", "XATTR2BIG",
	};
	/* clang-format on */

	if (version == 3 && status == 10008)
		return "JUKEBOX";
	if (version == 4 && status == 13)
		return "ACCESS";
	if (status < FS_COUNT(posix))
		return posix[status];
	return status - 10000 < FS_COUNT(from_10000) ? from_10000[status - 10000] : NULL;
}

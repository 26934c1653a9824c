#include "decode/nfs.h"

#include "decode/nfs_tables.h"
#include "util/cursor.h"

enum { PROGRAM_NFS = 100003, PROGRAM_ACL = 100227, FIRST_TRANSIENT_PROGRAM = 0x40000000 };
enum { FLAVOUR_GSS = 6, GSS_INTEGRITY = 2, GSS_PRIVACY = 3 };

struct walk {
	struct fs_cursor bytes;
	const uint8_t *start;
	struct fs_nfs_items *items;
	bool reply;
	uint32_t next_chunk;
};

static uint32_t word(struct walk *w)
{
	return fs_take_be(&w->bytes, 4);
}

static struct fs_cursor opaque(struct walk *w)
{
	return fs_take_cursor(&w->bytes, ((size_t)word(w) + 3) & ~(size_t)3);
}

/* A call's chunks name their places. A reply's go to its data items in turn (RFC 8166, 3.4.6). */
static void data_item(struct walk *w)
{
	struct fs_nfs_items *list = w->items;
	struct fs_nfs_item item = { .length = word(w), .chunk = -1 };

	if (w->bytes.overrun)
		return;
	item.at = w->bytes.at - w->start;
	if (w->reply && w->next_chunk < list->chunk_count) {
		if (list->used_chunks & FS_BIT(w->next_chunk))
			item.chunk = w->next_chunk;
		w->next_chunk++;
	}
	for (uint32_t i = 0; !w->reply && i < list->chunk_count; i++)
		if (list->chunk_places[i] == item.at)
			item.chunk = i;
	if (list->count < FS_COUNT(list->items))
		list->items[list->count++] = item;
	if (item.chunk < 0)
		fs_take(&w->bytes, (item.length + 3) & ~UINT64_C(3));
}

/* The '|', ')' or ']' that ends the part of a layout at `at`. */
static const char *part_end(const char *at)
{
	for (int depth = 0; depth || !strchr("|)]", *at); at++)
		depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
	return at;
}

static void pass(struct walk *w, const char *layout);

static const char *pass_union(struct walk *w, const char *at)
{
	uint32_t value = word(w);

	for (bool found = false; *at != ')'; at = part_end(at + 1)) {
		if (!found && (at[1] == '*' || (uint32_t)(at[1] - '0') == value)) {
			found = true;
			pass(w, at + 3);
		}
	}
	return at;
}

static void pass(struct walk *w, const char *layout)
{
	for (const char *at = layout; !w->bytes.overrun; at++) {
		switch (*at) {
		case 'w':
			fs_take(&w->bytes, 4);
			break;
		case 'h':
			fs_take(&w->bytes, 8);
			break;
		case 's':
			fs_take(&w->bytes, 16);
			break;
		case 'o':
			opaque(w);
			break;
		case 'b':
			fs_take(&w->bytes, (size_t)word(w) * 4);
			break;
		case 'D':
			data_item(w);
			break;
		case '[':
			for (uint32_t count = word(w); count && !w->bytes.overrun; count--)
				pass(w, at + 1);
			at = part_end(at + 1);
			break;
		case '(':
			at = pass_union(w, at);
			break;
		case '!':
			w->bytes.overrun = true;
			break;
		default:
			return;
		}
	}
}

bool fs_nfs_is_callback(const struct fs_nfs_call *call)
{
	return call->known && call->program >= FIRST_TRANSIENT_PROGRAM &&
	       (call->version == 1 || call->version == 4) && call->procedure <= 1;
}

static bool is_nfs(const struct fs_nfs_call *call, unsigned version)
{
	return call->known && call->program == PROGRAM_NFS && call->version == version;
}

static bool is_acl(const struct fs_nfs_call *call)
{
	return call->known && call->program == PROGRAM_ACL && call->version == 3;
}

static bool is_compound(const struct fs_nfs_call *call)
{
	return call->procedure == 1 && (is_nfs(call, 4) || fs_nfs_is_callback(call));
}

static const struct fs_nfs_operation *find_operation(const struct fs_nfs_call *call,
						     uint32_t number)
{
	return fs_nfs_is_callback(call) ? fs_nfs4_callback(number) : fs_nfs4_operation(number);
}

/* False if what follows is encrypted. */
static bool enter_body(struct walk *w, const struct fs_nfs_call *call)
{
	if (call->protection == GSS_INTEGRITY)
		fs_take(&w->bytes, 8); /* a length and a sequence number */
	return call->protection != GSS_PRIVACY;
}

static void parse_compound(struct walk *w, struct fs_nfs_call *call)
{
	uint32_t count;

	opaque(w); /* the tag */
	call->minor_version = word(w);
	call->has_minor_version = !w->bytes.overrun;
	if (fs_nfs_is_callback(call))
		word(w);
	count = word(w);
	call->list_cut = w->bytes.overrun;
	for (uint32_t i = 0; i < count && !w->bytes.overrun; i++) {
		uint32_t number = word(w);
		const struct fs_nfs_operation *operation = find_operation(call, number);

		if (!operation)
			break;
		if (call->operation_count < FS_NFS_MAX_OPERATIONS)
			call->operations[call->operation_count++] = number;
		pass(w, operation->arguments);
	}
	call->list_cut |= call->operation_count < count;
}

void fs_nfs_parse_call(struct fs_nfs_call *call, struct fs_nfs_items *items, const uint8_t *data,
		       size_t size)
{
	struct walk w = { { data, size }, data, items };
	struct fs_cursor credential;

	*call = (struct fs_nfs_call){ 0 };
	items->count = 0;
	fs_take(&w.bytes, 12); /* xid, direction and RPC version */
	call->program = word(&w);
	call->version = word(&w);
	call->procedure = word(&w);
	call->known = !w.bytes.overrun;
	call->flavour = word(&w);
	call->has_flavour = !w.bytes.overrun;
	credential = opaque(&w);
	if (call->flavour == FLAVOUR_GSS && fs_take(&credential, 12))
		call->protection = fs_take_be(&credential, 4);
	pass(&w, "wo"); /* the verifier */
	if (!enter_body(&w, call))
		call->list_cut = is_compound(call);
	else if (is_compound(call))
		parse_compound(&w, call);
	else if (is_nfs(call, 3) && fs_nfs3_procedure(call->procedure))
		pass(&w, fs_nfs3_procedure(call->procedure)->arguments);
}

static void parse_results(struct walk *w, struct fs_nfs_reply *reply,
			  const struct fs_nfs_call *call)
{
	if (is_nfs(call, 3) && !reply->status && fs_nfs3_procedure(call->procedure))
		pass(w, fs_nfs3_procedure(call->procedure)->results);
	if (!is_compound(call))
		return;
	opaque(w);
	reply->result_count = word(w);
	for (uint32_t i = 0; i < reply->result_count && !w->bytes.overrun; i++) {
		const struct fs_nfs_operation *operation = find_operation(call, word(w));

		if (!operation || word(w))
			return;
		pass(w, operation->results);
	}
}

void fs_nfs_parse_reply(struct fs_nfs_reply *reply, const struct fs_nfs_call *call,
			struct fs_nfs_items *items, const uint8_t *data, size_t size)
{
	struct walk w = { { data, size }, data, items, true };
	bool denied;

	*reply = (struct fs_nfs_reply){ 0 };
	items->count = 0;
	fs_take(&w.bytes, 8);
	denied = word(&w);
	if (!denied)
		pass(&w, "wo");
	reply->status = word(&w);
	if (w.bytes.overrun)
		return;
	if (denied || reply->status) {
		reply->outcome = denied ? FS_REPLY_DENIED : FS_REPLY_REFUSED;
	} else if (!call->procedure || !(is_nfs(call, 3) || is_acl(call) || is_compound(call))) {
		reply->outcome = FS_REPLY_ACCEPTED;
	} else if (enter_body(&w, call)) {
		reply->status = word(&w);
		reply->outcome = w.bytes.overrun ? FS_REPLY_UNKNOWN : FS_REPLY_NFS;
		parse_results(&w, reply, call);
	}
}

void fs_nfs_write_program(struct fs_out *out, const struct fs_nfs_call *call)
{
	if (!call->known) {
		fs_out_char(out, '?');
	} else if (fs_nfs_is_callback(call)) {
		fs_out_str(out, "NFS4-CB");
	} else if (call->program == PROGRAM_NFS || call->program == PROGRAM_ACL) {
		fs_out_str(out, call->program == PROGRAM_NFS ? "NFS" : "NFSACL");
		fs_out_decimal(out, call->version, 0);
		if (call->has_minor_version) {
			fs_out_char(out, '.');
			fs_out_decimal(out, call->minor_version, 0);
		}
	} else {
		fs_out_printf(out, "program %u v%u", call->program, call->version);
	}
}

const char *fs_nfs_operation_name(const struct fs_nfs_call *call, unsigned index)
{
	return find_operation(call, call->operations[index])->name;
}

/* Whether an operation mostly serves another: SEQUENCE, GETATTR and those on file handles. */
static bool is_auxiliary(const struct fs_nfs_call *call, unsigned number)
{
	if (fs_nfs_is_callback(call))
		return number == 11;
	return number == 53 || number == 9 || number == 10 || (number >= 22 && number <= 24) ||
	       number == 31 || number == 32;
}

static const char *main_operation(const struct fs_nfs_call *call)
{
	for (unsigned i = 0; i < call->operation_count; i++)
		if (!is_auxiliary(call, call->operations[i]))
			return fs_nfs_operation_name(call, i);
	if (call->operation_count && !call->list_cut)
		return fs_nfs_operation_name(call, call->operation_count - 1);
	return "COMPOUND";
}

void fs_nfs_write_operation(struct fs_out *out, const struct fs_nfs_call *call)
{
	if (!call->known)
		fs_out_char(out, '?');
	else if (!call->procedure)
		fs_out_str(out, "NULL");
	else if (is_compound(call))
		fs_out_str(out, main_operation(call));
	else if (is_nfs(call, 3) && fs_nfs3_procedure(call->procedure))
		fs_out_str(out, fs_nfs3_procedure(call->procedure)->name);
	else if (is_acl(call) && call->procedure <= 2)
		fs_out_str(out, call->procedure == 1 ? "GETACL" : "SETACL");
	else
		fs_out_printf(out, "procedure %u", call->procedure);
}

const char *fs_nfs_refusal_name(const struct fs_nfs_reply *reply)
{
	static const char *const names[] = { "SUCCESS",	     "PROG_UNAVAIL", "PROG_MISMATCH",
					     "PROC_UNAVAIL", "GARBAGE_ARGS", "SYSTEM_ERR" };

	if (reply->outcome == FS_REPLY_DENIED)
		return reply->status ? "AUTH_ERROR" : "RPC_MISMATCH";
	return reply->status < FS_COUNT(names) ? names[reply->status] : "UNKNOWN_REFUSAL";
}

void fs_nfs_write_status(struct fs_out *out, const struct fs_nfs_call *call,
			 const struct fs_nfs_reply *reply)
{
	unsigned version = is_compound(call) ? 4 : 3;
	const char *name;

	if (reply->outcome == FS_REPLY_UNKNOWN) {
		fs_out_char(out, '?');
	} else if (reply->outcome == FS_REPLY_ACCEPTED) {
		fs_out_str(out, call->known && !call->procedure ? "OK" : "accepted");
	} else if (reply->outcome != FS_REPLY_NFS) {
		fs_out_str(out, fs_nfs_refusal_name(reply));
	} else if (!reply->status) {
		fs_out_str(out, "OK");
	} else if ((name = fs_nfs_error_name(reply->status, version))) {
		fs_out_printf(out, "NFS%uERR_%s", version, name);
	} else {
		fs_out_printf(out, "NFS%uERR_%u", version, reply->status);
	}
}

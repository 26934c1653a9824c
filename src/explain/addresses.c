/* Hosts' snapshots tell whose each GID and IP address in a log is. */
#include <arpa/inet.h>

#include "explain/inquiry.h"
#include "util/array.h"

enum { ADDRESS_SIZE = 16 };

struct owner {
	const uint8_t *address;
	const struct fs_site_host *host;  /* NULL if several hosts have the address */
	const struct fs_host_port *local; /* NULL if several ports have it, or it is unknown */
};

struct book {
	struct owner *owners;
	uint32_t count;
	struct fs_map by_address;
};

static struct owner *look_up(const struct book *book, const uint8_t *address)
{
	fs_id id = fs_map_get(&book->by_address, fs_hash(address, ADDRESS_SIZE));

	return id != FS_NONE && !memcmp(book->owners[id].address, address, ADDRESS_SIZE)
		       ? &book->owners[id]
		       : NULL;
}

static bool enter(struct book *book, struct owner owner)
{
	struct owner *known = look_up(book, owner.address);

	if (known) {
		if (known->host != owner.host)
			known->host = NULL;
		if (owner.local && known->local != owner.local)
			known->local = NULL;
		return true;
	}
	if (!FS_APPEND(book->owners, book->count))
		return false;
	book->owners[book->count - 1] = owner;
	return !fs_map_put(&book->by_address, fs_hash(owner.address, ADDRESS_SIZE),
			   book->count - 1);
}

static bool enter_host(struct book *book, const struct fs_site_host *host)
{
	bool is_entered = true;

	for (const struct fs_host_gid *gid = host->gids; gid && gid < host->gids + host->gid_count;
	     gid++)
		is_entered &=
			enter(book, (struct owner){ gid->gid, host, &host->ports[gid->port] });
	for (uint32_t i = 0; i < host->address_count; i++)
		is_entered &= enter(book, (struct owner){ host->addresses[i].address, host, NULL });
	return is_entered;
}

/* A GID holds an IPv4 address as ::ffff:a.b.c.d. */
static bool parse(const char *text, uint8_t address[ADDRESS_SIZE])
{
	memset(address, 0, ADDRESS_SIZE);
	address[10] = address[11] = 0xff;
	return inet_pton(AF_INET, text, address + 12) == 1 ||
	       inet_pton(AF_INET6, text, address) == 1;
}

static void complete(struct fs_inquiry *q, const struct book *book, struct fs_log_end *end)
{
	uint8_t address[ADDRESS_SIZE];
	const struct owner *owner =
		end->address && parse(end->address, address) ? look_up(book, address) : NULL;

	if (!owner)
		return;
	if (!owner->host)
		return fs_findings_not_checked(q->findings, FS_TOPIC_LOGS,
					       "several hosts have the address %s", end->address);
	end->host = fs_arena_strdup(&q->x->log->arena, owner->host->name);
	/* The job may have used another adapter than its socket did. */
	if (owner->local && !end->by_socket) {
		end->device = fs_arena_strdup(
			&q->x->log->arena, fs_host_port_adapter(owner->host, owner->local)->name);
		end->port = owner->local->own.num;
	}
}

void fs_addresses_complete(struct fs_inquiry *q)
{
	const struct fs_site *site = &q->x->examination.site;
	struct fs_log *log = q->x->log;
	struct book book = { 0 };

	for (uint32_t i = 0; i < site->host_count; i++)
		q->arena->failed |= !enter_host(&book, &site->hosts[i]);
	for (uint32_t i = 0; book.count && i < log->count; i++) {
		complete(q, &book, &log->entries[i].self);
		complete(q, &book, &log->entries[i].peer);
	}
	q->arena->failed |= log->arena.failed;
	free(book.owners);
	fs_map_free(&book.by_address);
}

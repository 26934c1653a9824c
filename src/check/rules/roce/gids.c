/*
 * A job picks its source address by an index into the port's GID table, and mostly uses one index
 * on all hosts. It needs a version 2 GID there, made from an address that routers pass on.
 */
#include <arpa/inet.h>

#include "check/roce_ends.h"

#define GID_FAULT(name, level, how_bad, words, advice)                                     \
	{                                                                                  \
		.kind = FS_KIND_ROCE_GID, .aspect = (name), .severity = (level),           \
		.badness = (how_bad), .action = (advice), .many = (words), .folds_from = 2 \
	}
#define RESTORE_INDEX                                                                   \
	"Remove any stray address. Then stop the jobs that use the port, and take its " \
	"interface down and up."

static const struct fs_fault unroutable =
	GID_FAULT("none", FS_WARNING, 9, "ports have no routable version 2 GID",
		  "Give their interfaces an IP address.");
static const struct fs_fault without_address = GID_FAULT(
	"none", FS_INFO, 1, "ports have no routable version 2 GID, nor have similar ports",
	"If RoCE is not used there, or never crosses a router, no action is needed.");
static const struct fs_fault moved = GID_FAULT(
	"index", FS_WARNING, 8, "ports have their routable GID at another index than similar ports",
	RESTORE_INDEX);
static const struct fs_fault moved_from_conf = GID_FAULT(
	"index", FS_WARNING, 9,
	"ports have their routable GID at another index than nccl.conf names", RESTORE_INDEX);
static const struct fs_fault wrong_conf = GID_FAULT(
	"nccl", FS_WARNING, 9,
	"hosts name an index in nccl.conf at which they have no routable GID",
	"Correct NCCL_IB_GID_INDEX, or remove it: from version 2.21, NCCL finds the index itself.");

/* Of ports that are compared, only so many different indexes are counted. */
enum { MOST_INDEXES = 8 };
/* Ports of one host may have different jobs, so they outvote each other only by this share. */
#define OWN_HOST_SHARE 0.75

struct table {
	const struct fs_host_gid *best; /* its first routable one, IPv4 before IPv6; or NULL */
	bool is_read, has_version_2;
};

struct tally {
	struct {
		uint16_t index;
		uint32_t count;
	} indexes[MOST_INDEXES];
	uint32_t routable, voters;
};

struct norm {
	int index; /* -1 if no similar port has a routable GID, or if they are split */
	uint32_t agreeing, routable, voters;
	bool is_planned;
	struct tally tally;
};

static bool is_judged(const struct fs_host_port *local)
{
	return local && local->technology == FS_ETHERNET && local->own.state > FS_DOWN;
}

static struct table table_of(const struct fs_site_host *host, const struct fs_host_port *local)
{
	struct table table = { 0 };

	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count;
	     gid++) {
		if (&host->ports[gid->port] != local || !gid->roce_version)
			continue;
		table.is_read = true;
		table.has_version_2 |= gid->roce_version == 2;
		if (fs_gid_is_routable(gid) &&
		    (!table.best ||
		     fs_address_is_ipv4(gid->gid) > fs_address_is_ipv4(table.best->gid)))
			table.best = gid;
	}
	return table;
}

static const struct fs_host_gid *gid_at(const struct fs_host_part *part, int index)
{
	const struct fs_site_host *host = part->host;

	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count; gid++)
		if (&host->ports[gid->port] == part->local && gid->index == index)
			return gid;
	return NULL;
}

static void add_vote(struct tally *tally, const struct fs_site_host *host,
		     const struct fs_host_port *local)
{
	struct table table = is_judged(local) ? table_of(host, local) : (struct table){ 0 };

	tally->voters += table.is_read;
	tally->routable += table.best != NULL;
	for (size_t i = 0; table.best && i < MOST_INDEXES; i++) {
		if (tally->indexes[i].count && tally->indexes[i].index != table.best->index)
			continue;
		tally->indexes[i].index = table.best->index;
		tally->indexes[i].count++;
		return;
	}
}

static struct norm norm_of(const struct tally *tally)
{
	struct norm norm = {
		.index = -1, .routable = tally->routable, .voters = tally->voters, .tally = *tally
	};

	for (size_t i = 0; i < MOST_INDEXES; i++) {
		if (tally->indexes[i].count <= norm.agreeing)
			continue;
		norm.index = tally->indexes[i].index;
		norm.agreeing = tally->indexes[i].count;
	}
	if (norm.agreeing < norm.routable && !fs_is_usual(norm.agreeing, norm.routable))
		norm.index = -1;
	return norm;
}

static uint32_t ports_at(const struct norm *norm, int index)
{
	for (size_t i = 0; i < MOST_INDEXES; i++)
		if (norm->tally.indexes[i].index == index)
			return norm->tally.indexes[i].count;
	return 0;
}

static struct norm norm_of_slot(const struct fs_host_class *class, const struct fs_slot *slot)
{
	struct tally tally = { 0 };

	if (class->is_planned)
		add_vote(&tally, slot->pattern.host, slot->pattern.local);
	bool is_planned = tally.voters;

	for (uint32_t i = 0; i < class->count && !is_planned; i++)
		add_vote(&tally, slot->ports[i].host, slot->ports[i].local);
	struct norm norm = norm_of(&tally);

	norm.is_planned = is_planned;
	return norm;
}

/* For a port that no other host has: the host's other ports of that model. */
static struct norm norm_in_host(const struct fs_host_part *part)
{
	struct tally tally = { 0 };

	fs_for_each_host_port(local, part->host)
		if (!strcmp(fs_host_port_adapter(part->host, local)->psid ?: "",
			    part->adapter->psid ?: "") &&
		    !local->lower_netdev == !part->local->lower_netdev)
			add_vote(&tally, part->host, local);
	struct norm norm = norm_of(&tally);

	if (fs_share(norm.agreeing, norm.routable) < OWN_HOST_SHARE)
		norm.index = -1;
	return norm;
}

static const char *address_of(struct fs_check *c, const struct fs_host_gid *gid)
{
	char text[INET6_ADDRSTRLEN] = "";

	inet_ntop(fs_address_is_ipv4(gid->gid) ? AF_INET : AF_INET6,
		  gid->gid + (fs_address_is_ipv4(gid->gid) ? 12 : 0), text, sizeof(text));
	return fs_naming_text(c->names, "%s", text);
}

static const char *entry_words(const struct fs_host_gid *gid)
{
	if (!gid)
		return "is empty";
	return fs_address_is_link_local(gid->gid) ? "has a link-local GID" : "has a version 1 GID";
}

static bool has_routable_port(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->gid_count; i++)
		if (fs_gid_is_routable(&host->gids[i]))
			return true;
	return false;
}

/* `is_compared`: the norm is that of other hosts, or of a plan. */
static void report_unroutable(struct fs_check *c, const struct fs_host_part *part,
			      struct table table, struct norm norm, bool is_compared)
{
	const struct fs_site_host *host = part->host;
	bool is_named = fs_host_setting(host, FS_FROM_NCCL_CONF, "NCCL_IB_HCA") &&
			fs_nccl_may_use(host, part->local);
	bool is_usual = norm.routable && 2 * norm.routable >= norm.voters;
	bool is_fault = is_usual || (!is_compared && (is_named || !has_routable_port(host)));

	if (!is_fault && has_routable_port(host) && !is_named)
		return;
	struct fs_finding *finding =
		fs_check_find_at_part(c, is_fault ? &unroutable : &without_address, part);
	const char *name = fs_name_part(c, part);

	fs_finding_summary(finding, "%s has no routable version 2 GID", name);
	fs_finding_evidence(finding, table.has_version_2 ? "it has only link-local ones"
							 : "it has only version 1 GIDs");
	if (is_usual)
		fs_finding_evidence(finding, "%s one",
				    norm.is_planned ? "the plan has" : "similar ports have");
	if (!is_fault)
		fs_finding_spare_hosts(finding);
	else if (table.has_version_2)
		fs_finding_action(finding, "Give %s, the interface of %s, an IP address.",
				  part->local->netdev ?: "its netdev", name);
	else
		fs_finding_action(finding, "Enable RoCE version 2 in the driver or firmware of %s.",
				  name);
}

static struct fs_finding *report_moved(struct fs_check *c, const struct fs_fault *fault,
				       const struct fs_host_part *part,
				       const struct fs_host_gid *best, int wanted, const char *by)
{
	struct fs_finding *finding = fs_check_find_at_part(c, fault, part);

	FS_MEASURE_EXPECTED(finding, "gid_index", best->index, wanted);
	fs_finding_summary(finding,
			   "%s has its routable GID at index {this:d}; %s index {this.expected:d}",
			   fs_name_part(c, part), by);
	fs_finding_evidence(finding, "index {this.expected:d} %s, and %s is at index {this:d}",
			    entry_words(gid_at(part, wanted)), address_of(c, best));
	fs_finding_action(finding,
			  "Remove any stray address from %s. Then stop the jobs that use it, and "
			  "take it down and up.",
			  best->netdev ?: part->local->netdev ?: "its interface");
	return finding;
}

/* What one host's nccl.conf says. */
struct conf {
	int index;	/* -1 if it names none */
	bool fits_some; /* of the ports have a routable GID there */
	bool names_ports;
	struct fs_finding *finding;
};

static struct conf conf_of(const struct fs_site_host *host)
{
	return (struct conf){ .index = fs_nccl_number(host, "NCCL_IB_GID_INDEX"),
			      .fits_some = fs_nccl_gid_index_fits(host),
			      .names_ports =
				      fs_host_setting(host, FS_FROM_NCCL_CONF, "NCCL_IB_HCA") };
}

static void report_conf(struct fs_check *c, const struct fs_host_part *part,
			const struct fs_host_gid *best, struct conf *conf)
{
	const struct fs_host_gid *there = gid_at(part, conf->index);

	if (conf->finding)
		fs_check_at_part(c, conf->finding, part);
	else
		conf->finding = fs_check_find_at_part(c, &wrong_conf, part);
	FS_MEASURE_EXPECTED(conf->finding, "gid_index", best->index, conf->index);
	if (!there)
		fs_finding_set_severity(conf->finding, FS_CRITICAL);
	if (!conf->finding || conf->finding->place_count > 1)
		return;
	fs_finding_summary(conf->finding,
			   "nccl.conf of %s names GID index {this.expected:d}, which %s on %s",
			   fs_name_host(c, part->host), entry_words(there), part->adapter->name);
	fs_finding_evidence(conf->finding, "%s is at index {this:d}", address_of(c, best));
	fs_finding_action(
		conf->finding,
		"Set NCCL_IB_GID_INDEX to {this:d}, or remove it: from version 2.21, NCCL "
		"finds the index itself.");
}

static void judge_port(struct fs_check *c, const struct fs_host_part *part, const struct norm *slot,
		       struct conf *conf)
{
	struct table table = table_of(part->host, part->local);
	bool is_compared = slot && (slot->is_planned || slot->voters > 1);

	if (!table.is_read)
		return;
	struct norm norm = is_compared ? *slot : norm_in_host(part);

	if (!table.best)
		return report_unroutable(c, part, table, norm, is_compared);
	const struct fs_host_gid *named = gid_at(part, conf->index);
	bool is_in_conf = conf->index >= 0 && fs_nccl_may_use(part->host, part->local);
	bool misses_conf = is_in_conf && !fs_gid_is_routable(named);

	/* Ports that fit nccl.conf are right, however many have moved. */
	if (is_in_conf && is_compared && !norm.is_planned &&
	    (!misses_conf || ports_at(&norm, conf->index) > (norm.index >= 0)))
		norm.index = conf->index;
	bool is_odd = norm.index >= 0 && !fs_gid_is_routable(gid_at(part, norm.index));
	bool has_hole = !named && conf->index < table.best->index;

	if (is_odd && !(misses_conf && norm.index == conf->index)) {
		fs_finding_set_basis(
			report_moved(c, &moved, part, table.best, norm.index,
				     norm.is_planned ? "the plan has" : "similar ports have"),
			norm.is_planned ? FS_MEASURED : FS_INFERRED);
		return;
	}
	/* A port that differs alike on all hosts may be one that jobs leave out, as for storage. */
	if (!misses_conf || (!is_odd && is_compared && conf->fits_some && !conf->names_ports))
		return;
	if (!is_odd && !conf->fits_some && (is_compared || !has_hole))
		return report_conf(c, part, table.best, conf);
	struct fs_finding *finding =
		report_moved(c, &moved_from_conf, part, table.best, conf->index, "nccl.conf names");

	if (!named)
		fs_finding_set_severity(finding, FS_CRITICAL);
}

static void judge_class(struct fs_check *c, const struct fs_host_class *class)
{
	struct norm norms[FS_MAX_SLOTS];

	for (uint32_t i = 0; i < class->slot_count; i++)
		norms[i] = norm_of_slot(class, &class->slots[i]);
	for (uint32_t i = 0; i < class->count; i++) {
		const struct fs_site_host *host = class->members[i];
		struct conf conf = conf_of(host);

		fs_for_each_host_port(local, host) {
			const struct fs_slot *slot = fs_slot_of(c->facts->similar, host, local);
			struct fs_host_part part = fs_part_of_port(host, local);

			if (is_judged(local))
				judge_port(c, &part, slot ? &norms[slot - class->slots] : NULL,
					   &conf);
		}
	}
}

static bool lacks_table(FS_UNUSED const struct fs_check *c, const struct fs_site_host *host,
			const struct fs_host_port *local)
{
	return is_judged(local) && !table_of(host, local).is_read;
}

/* A port that misses the index of nccl.conf has a finding of its own. */
static bool read_index(const struct fs_roce_end *end, uint64_t *value)
{
	const struct fs_host_gid *best =
		is_judged(end->local) ? table_of(end->host, end->local).best : NULL;

	if (!best)
		return false;
	struct fs_host_part part = fs_part_of_port(end->host, end->local);
	int named = fs_nccl_number(end->host, "NCCL_IB_GID_INDEX");
	bool is_in_conf = named >= 0 && fs_nccl_may_use(end->host, end->local);

	*value = is_in_conf ? named : best->index;
	return !is_in_conf || fs_gid_is_routable(gid_at(&part, named));
}

static const char *index_words(const struct fs_roce *r, uint64_t index)
{
	return fs_naming_text(r->c->names, "index %u", (unsigned)index);
}

static const struct fs_roce_split split = {
	FS_ROCE_SPLIT(FS_KIND_ROCE_GID, "split", 8,
		      "Have jobs name no index, or bring all ports to one. Indexes mostly move up, "
		      "and return when the idle interface is taken down and up."),
	"the index of their routable GID", read_index, index_words, .ignores_kindred = true
};

static void run(struct fs_check *c)
{
	const struct fs_similar_hosts *similar = c->facts->similar;

	if (c->facts->scope != FS_SCOPE_SITE) {
		if (fs_roce_of(c))
			fs_roce_find_split(c->roce, &split);
		return;
	}
	for (uint32_t i = 0; i < similar->class_count; i++)
		judge_class(c, &similar->classes[i]);
	fs_check_host_ports_lack(c, FS_TOPIC_GIDS, "no GID is known together with its RoCE version",
				 lacks_table);
}

const struct fs_rule fs_rule_gids = { .run = run,
				      .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST | FS_SCOPE_SITE };

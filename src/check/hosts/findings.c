#include "check/host_findings.h"

#include "util/hostlist.h"

/* A host list of more bytes than this is cut after so many hosts. */
enum { LONGEST_LIST = 100, HOSTS_OF_CUT_LIST = 8 };

const char *fs_name_host(const struct fs_check *c, const struct fs_site_host *host)
{
	return c->facts->site->is_this_host ? "this host" : host->name;
}

static const char *device_name(struct fs_check *c, const struct fs_host_part *part)
{
	const char *device = part->adapter ? part->adapter->name : part->function->address;

	if (c->facts->site->is_this_host)
		return device;
	return fs_naming_text(c->names, "%s %s", part->host->name, device);
}

const char *fs_name_part(struct fs_check *c, const struct fs_host_part *part)
{
	if (!part->adapter && !part->function)
		return fs_name_host(c, part->host);
	if (!part->local || part->local->own.num == 1)
		return device_name(c, part);
	return fs_naming_text(c->names, "%s port %u", device_name(c, part), part->local->own.num);
}

/* It has the GUID and number that its port has in the findings of its subnet. */
void fs_check_at_part(struct fs_check *c, struct fs_finding *finding,
		      const struct fs_host_part *part)
{
	struct fs_place place = { .node = part->host->name,
				  .host = part->host->name,
				  .port_id = FS_NONE };

	if (part->local) {
		const struct fs_fabric *f = &c->facts->site->subnets[part->local->subnet];
		const struct fs_port *port = &f->ports[part->local->port];

		place.guid = fs_port_node(f, port)->guid;
		place.port = port->num;
	} else if (part->adapter) {
		place.guid = part->adapter->guid;
	}
	/* Without a GUID the key is made from the name, which must then be the same in each run. */
	if (place.guid)
		place.node = device_name(c, part);
	else if (part->adapter || part->function)
		place.node = fs_naming_text(c->names, "%s %s", part->host->name,
					    part->adapter ? part->adapter->name
							  : part->function->address);
	fs_finding_place(finding, &place);
}

struct fs_finding *fs_check_find_at_part(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_host_part *part)
{
	struct fs_finding *finding = fs_check_find(c, fault);

	if (finding)
		finding->harm = fault->badness;
	fs_check_at_part(c, finding, part);
	return finding;
}

struct fs_finding *fs_check_find_at_host(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_site_host *host)
{
	return fs_check_find_at_part(c, fault, &(struct fs_host_part){ .host = host });
}

const char *fs_name_hosts(struct fs_check *c, const char *const *names, uint32_t count)
{
	const char *list = fs_hostlist_compress(&c->names->arena, names, count) ?: "";
	uint32_t hosts = 0, end = count;

	if (strlen(list) <= LONGEST_LIST)
		return list;
	for (uint32_t i = 0; i < count; i++)
		if ((!i || strcmp(names[i], names[i - 1]) != 0) && hosts++ == HOSTS_OF_CUT_LIST)
			end = i;
	if (end == count)
		return list;
	return fs_naming_text(c->names, "%s and %s more",
			      fs_hostlist_compress(&c->names->arena, names, end) ?: "",
			      fs_grouped(hosts - HOSTS_OF_CUT_LIST).text);
}

struct lacking {
	const char **names;
	uint32_t count;
};

static void add_lacking(struct fs_check *c, struct lacking *hosts, const struct fs_site_host *host)
{
	hosts->names = hosts->names ?: FS_NEW(c->arena, const char *, c->facts->site->host_count);
	if (hosts->names && (!hosts->count || hosts->names[hosts->count - 1] != host->name))
		hosts->names[hosts->count++] = host->name;
}

static const char *lacking_words(struct fs_check *c, const struct lacking *hosts)
{
	if (c->facts->site->is_this_host)
		return fs_name_host(c, c->facts->site->hosts);
	return fs_name_hosts(c, hosts->names, hosts->count);
}

void fs_check_hosts_lack(struct fs_check *c, enum fs_topic topic, const char *reason,
			 bool (*lacks)(const struct fs_check *c, const struct fs_site_host *host))
{
	struct lacking hosts = { 0 };

	fs_for_each_host(host, c)
		if (lacks(c, host))
			add_lacking(c, &hosts, host);
	if (hosts.count)
		fs_findings_not_checked(c->findings, topic, "%s: %s", lacking_words(c, &hosts),
					reason);
}

void fs_check_host_ports_lack(struct fs_check *c, enum fs_topic topic, const char *reason,
			      bool (*lacks)(const struct fs_check *c,
					    const struct fs_site_host *host,
					    const struct fs_host_port *local))
{
	struct lacking hosts = { 0 };
	struct fs_host_part first = { 0 };
	uint32_t ports = 0;

	fs_for_each_host(host, c) {
		fs_for_each_host_port(local, host) {
			if (!lacks(c, host, local))
				continue;
			if (!ports++)
				first = fs_part_of_port(host, local);
			add_lacking(c, &hosts, host);
		}
	}
	if (ports == 1)
		fs_findings_not_checked(c->findings, topic, "%s: %s", fs_name_part(c, &first),
					reason);
	else if (ports)
		fs_findings_not_checked(c->findings, topic, "%s ports of %s: %s",
					fs_grouped(ports).text, lacking_words(c, &hosts), reason);
}

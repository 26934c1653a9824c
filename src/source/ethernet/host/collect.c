#include "source/ethernet/host/collect.h"

#include <stdio.h>

#include "source/ethernet/host/inquiry.h"
#include "source/ethernet/host/lldpd.h"
#include "util/array.h"

struct collection {
	struct fs_site *site;
	struct fs_site_host *host;
	const struct fs_inquiry *inquiry;
	bool is_late;
};

#define GAP(c, ...) fs_site_host_gap((c)->site, (c)->host, __VA_ARGS__)

/* Without memory, the site's arena notes the failure. */
#define APPEND(c, items, item) \
	noting_failure(c, FS_APPEND((c)->host->items, (c)->host->item##_count))

static void *noting_failure(struct collection *c, void *item)
{
	c->site->arena.failed |= !item;
	return item;
}

/* NULL if it is empty. */
static const char *keep(struct collection *c, const char *text)
{
	return *text ? fs_arena_strdup(&c->site->arena, text) : NULL;
}

/* "eth0, eth1, eth2 and 5 more" */
struct name_list {
	char text[256];
	unsigned count;
};

enum { LISTED_NAMES = 4 };

static void list_name(struct name_list *list, const char *name)
{
	size_t used = strlen(list->text);

	if (list->count++ < LISTED_NAMES)
		snprintf(list->text + used, sizeof(list->text) - used, "%s%.50s", used ? ", " : "",
			 name);
}

/* Without names where it can, so that hosts which lack the same thing make one line. */
static const char *listed(struct name_list *list, unsigned of_all)
{
	size_t used = strlen(list->text);

	if (list->count == of_all)
		return "the RoCE ports";
	if (list->count > LISTED_NAMES)
		snprintf(list->text + used, sizeof(list->text) - used, " and %u more",
			 list->count - LISTED_NAMES);
	return list->text;
}

static void add_interface(struct collection *c, const struct fs_nic *nic)
{
	struct fs_ethernet *ethernet = FS_NEW(&c->site->arena, struct fs_ethernet, 1);
	const char *name = keep(c, nic->name);
	struct fs_port *port = ethernet && name ? APPEND(c, interfaces, interface) : NULL;

	if (!port)
		return;
	ethernet->lag = keep(c, nic->lag);
	ethernet->mac = nic->ethernet.mac;
	*port = (struct fs_port){ .label = name,
				  .state = nic->state,
				  .phys_state = nic->phys_state,
				  .mtu_active = FS_MIN(nic->mtu, UINT16_MAX),
				  .ethernet = ethernet };
}

static void take_answers(struct collection *c, const struct fs_nic *nic, struct fs_port *port)
{
	struct fs_arena *arena = &c->site->arena;
	const char *lag = port->ethernet->lag;

	*port->ethernet = nic->ethernet;
	port->ethernet->lag = lag;
	port->speed_active = fs_speed_of_mbps(FS_ETHERNET, nic->mbps);
	if (nic->mbps && !port->speed_active)
		GAP(c, FS_GAP_NOT_OFFERED, FS_TOPIC_LINK_RATES,
		    "%s runs at %u Mb/s, which is no known speed", nic->name, nic->mbps);
	fs_driver_counts_give(&nic->counts, arena, port);
	if (nic->fec_mode != FS_FEC_UNKNOWN) {
		struct fs_phy phy = { .known = FS_PHY_FEC_MODE, .fec_mode = nic->fec_mode };

		port->phy = fs_arena_copy(arena, &phy, sizeof(phy));
	}
	if (!nic->answers[FS_ASK_MODULE] && !fs_module_decode(&nic->module, arena, port))
		GAP(c, FS_GAP_NOT_OFFERED, FS_TOPIC_CABLES,
		    "the module in %s is of an unknown kind (0x%02x)", nic->name,
		    nic->module.first[0]);
}

static const struct question {
	const char *words;
	enum fs_topic topic;
} questions[FS_NIC_QUESTIONS] = {
	[FS_ASK_SPEED] = { "the speed", FS_TOPIC_LINK_RATES },
	[FS_ASK_COUNTERS] = { "the driver's counters", FS_TOPIC_COUNTERS },
	[FS_ASK_PFC] = { "PFC and the DSCP map", FS_TOPIC_PFC },
	[FS_ASK_ECN] = { "the ECN setting", FS_TOPIC_ECN },
	[FS_ASK_PAUSE] = { "the pause mode", FS_TOPIC_PAUSES },
	[FS_ASK_FEC] = { "the FEC mode", FS_TOPIC_FEC },
	[FS_ASK_MODULE] = { "the modules", FS_TOPIC_CABLES },
};

/* NULL for a failure. */
static const char *excuse(enum fs_nic_question question, int answer)
{
	if (answer == FS_NOT_ASKED)
		return "they are slow to read, so that is done for ports with errors, and by "
		       "`fabscope snapshot --host`";
	if (answer == -EPERM || answer == -EACCES)
		return "that needs root";
	if (answer == FS_NOT_REACHED)
		return "the time was up";
	if (answer != -EOPNOTSUPP)
		return NULL;
	if (question == FS_ASK_COUNTERS)
		return "only those of mlx5, bnxt_en, ice and ionic are known";
	return question == FS_ASK_ECN ? "only NVIDIA's own build of mlx5 shows it"
				      : "the driver or the kernel does not offer that";
}

/* Names all the ports that gave the same answer as `first`, unless one before it did. */
static void explain_answer(struct collection *c, enum fs_nic_question question, uint32_t first)
{
	const struct fs_nic *nics = c->inquiry->nics;
	int answer = nics[first].answers[question];
	const char *why = excuse(question, answer);
	struct name_list names = { 0 };

	for (uint32_t i = 0; i < c->host->interface_count; i++) {
		if (nics[i].answers[question] != answer)
			continue;
		if (i < first)
			return;
		list_name(&names, nics[i].name);
	}
	/* An empty cage fails in many ways, and is no fault of the reading. */
	GAP(c, why || question == FS_ASK_MODULE ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD,
	    questions[question].topic, "did not read %s of %s: %s", questions[question].words,
	    listed(&names, c->host->interface_count), why ?: strerror(-answer));
}

/* False if the inquiry did not come to its end. */
static bool explain_stop(struct collection *c)
{
	const char *asked = "the kernel", *about = "its interfaces";

	if (c->inquiry->is_done)
		return true;
	for (uint32_t i = 0; i < c->host->interface_count; i++) {
		for (unsigned question = 0; question < FS_NIC_QUESTIONS; question++) {
			if (c->inquiry->nics[i].answers[question] != FS_NOT_ANSWERED)
				continue;
			asked = c->inquiry->nics[i].name;
			about = questions[question].words;
		}
	}
	if (c->is_late)
		GAP(c, FS_GAP_UNREAD, FS_TOPIC_ROCE,
		    "%s did not answer in %d s when asked for %s, and nothing more was asked; look "
		    "in dmesg for a driver or firmware that hangs",
		    asked, FS_INQUIRY_SECONDS, about);
	else
		GAP(c, FS_GAP_UNREAD, FS_TOPIC_ROCE, "the process that asked %s for %s was killed",
		    asked, about);
	return false;
}

static void explain_answers(struct collection *c)
{
	bool is_done = explain_stop(c);

	for (unsigned question = 0; question < FS_NIC_QUESTIONS; question++) {
		for (uint32_t i = 0; i < c->host->interface_count; i++) {
			int answer = c->inquiry->nics[i].answers[question];

			c->site->arena.failed |= answer == -ENOMEM;
			if (answer &&
			    (is_done || (answer != FS_NOT_ANSWERED && answer != FS_NOT_REACHED)))
				explain_answer(c, question, i);
		}
	}
}

static bool is_answered(struct collection *c, int answer, enum fs_topic topic, const char *what)
{
	c->site->arena.failed |= answer == -ENOMEM;
	if (answer && answer != FS_NOT_ANSWERED)
		GAP(c, FS_GAP_UNREAD, topic, "cannot list %s: %s", what,
		    answer == -E2BIG ? "there are too many" : strerror(-answer));
	return !answer;
}

static void tie_ports(struct collection *c)
{
	struct name_list absent = { 0 };
	unsigned count = 0;

	for (uint32_t i = 0; i < c->host->port_count; i++) {
		struct fs_host_port *local = &c->host->ports[i];
		const char *lowest = c->inquiry ? c->inquiry->lowest[i] : "";

		if (local->technology != FS_ETHERNET)
			continue;
		count++;
		if (!*lowest)
			list_name(&absent, fs_host_port_adapter(c->host, local)->name);
		else if (strcmp(lowest, local->netdev) != 0)
			local->lower_netdev = keep(c, lowest);
	}
	if (absent.count)
		GAP(c, FS_GAP_NOT_OFFERED, FS_TOPIC_ROCE,
		    "did not read the Ethernet side of %s: no interface of that name and MAC "
		    "address is in this network namespace",
		    listed(&absent, count));
}

/* sysctl writes a dot in an interface's name as a slash. */
static void add_arp_settings(struct collection *c, const char *netdev)
{
	static const char *const names[] = { "arp_ignore", "arp_announce", "arp_filter",
					     "rp_filter" };
	char spelt[FS_NETDEV_NAME_SIZE];

	snprintf(spelt, sizeof(spelt), "%s", netdev);
	for (char *dot = spelt; (dot = strchr(dot, '.'));)
		*dot = '/';
	for (size_t i = 0; i < FS_COUNT(names); i++) {
		struct fs_short_file file =
			fs_short_file("/proc/sys/net/ipv4/conf/%s/%s", netdev, names[i]);
		struct fs_host_setting *setting = *file.line ? APPEND(c, settings, setting) : NULL;

		if (setting)
			*setting = (struct fs_host_setting){
				FS_FROM_SYSCTL,
				fs_arena_printf(&c->site->arena, "net.ipv4.conf.%s.%s", spelt,
						names[i]),
				keep(c, file.line),
			};
	}
}

static void add_addresses(struct collection *c)
{
	const struct fs_inquiry_address *all = c->inquiry->addresses;

	c->host->known |= FS_HOST_KNOWS_ADDRESSES;
	add_arp_settings(c, "all");
	for (uint32_t i = 0; i < c->inquiry->address_count; i++) {
		struct fs_host_address *address = APPEND(c, addresses, address);
		uint32_t first = 0;

		if (!address)
			return;
		address->netdev = keep(c, all[i].netdev);
		address->prefix_length = all[i].is.prefix_length;
		memcpy(address->address, all[i].is.address, sizeof(address->address));
		while (all[first].is.index != all[i].is.index)
			first++;
		if (first == i)
			add_arp_settings(c, all[i].netdev);
	}
}

static void add_routing_rules(struct collection *c)
{
	c->host->known |= FS_HOST_KNOWS_ROUTING_RULES;
	for (uint32_t i = 0; i < c->inquiry->rule_count; i++) {
		const struct fs_netdev_rule *from = &c->inquiry->rules[i];
		struct fs_host_routing_rule *rule = APPEND(c, routing_rules, routing_rule);

		if (!rule)
			return;
		rule->netdev = keep(c, from->netdev);
		rule->prefix_length = from->prefix_length;
		rule->table = from->table;
		memcpy(rule->source, from->source, sizeof(rule->source));
	}
}

/* lldpd is asked while the drivers are. */
static void take_inquiry(struct collection *c, struct fs_inquirer *inquirer,
			 const struct fs_ethernet_request *request)
{
	const struct fs_inquiry *inquiry = inquirer->inquiry;
	struct fs_site_host *host = c->host;
	struct fs_lldpd_ports heard = { 0 };

	c->inquiry = inquiry;
	if (is_answered(c, inquiry->netdevs_answer, FS_TOPIC_ROCE, "the interfaces")) {
		tie_ports(c);
		for (uint32_t i = 0; i < inquiry->nic_count && !c->site->arena.failed; i++)
			add_interface(c, &inquiry->nics[i]);
	}
	if (host->interface_count && !request->is_first_reading) {
		if (is_answered(c, inquiry->addresses_answer, FS_TOPIC_SOURCE_ROUTING, "addresses"))
			add_addresses(c);
		if (is_answered(c, inquiry->rules_answer, FS_TOPIC_SOURCE_ROUTING, "routing rules"))
			add_routing_rules(c);
		fs_lldpd_ask(c->site, host, &heard);
	}
	fs_inquiry_wait(inquirer);
	c->is_late = inquirer->is_late;
	for (uint32_t i = 0; i < host->interface_count; i++) {
		take_answers(c, &inquiry->nics[i], &host->interfaces[i]);
		fs_lldpd_give(&heard, &host->interfaces[i]);
	}
	explain_answers(c);
	fs_lldpd_ports_free(&heard);
}

static bool has_roce_netdev(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->port_count; i++)
		if (host->ports[i].technology == FS_ETHERNET && host->ports[i].netdev)
			return true;
	return false;
}

int fs_ethernet_collect(struct fs_site *site, struct fs_site_host *host,
			const struct fs_ethernet_request *request, struct fs_error *err)
{
	enum fs_inquiry_depth depth = request->is_first_reading ? FS_INQUIRY_NO_MODULES
				      : request->all_modules	? FS_INQUIRY_ALL_MODULES
								: FS_INQUIRY_SUSPECT_MODULES;
	struct collection c = { site, host };
	struct fs_inquirer inquirer;

	if (!has_roce_netdev(host)) {
		tie_ports(&c);
	} else if (is_answered(&c, fs_inquiry_start(&inquirer, host, request->sysfs, depth),
			       FS_TOPIC_ROCE, "the interfaces")) {
		take_inquiry(&c, &inquirer, request);
		fs_inquiry_free(&inquirer);
	}
	return site->arena.failed ? fs_fail_memory(err) : 0;
}

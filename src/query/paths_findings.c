/* What is wrong for one job: the fabric's findings on its paths, broken routes, and partitions. */
#include <math.h>

#include "query/paths.h"
#include "util/array.h"

enum { FULL_MEMBER = 0x8000, KEY_BITS = 0x7fff, MAX_PARTITION_EVIDENCE = 50 };

static const struct fs_fault broken = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "job",
	.severity = FS_CRITICAL,
	.action = "Have the subnet manager sweep and reroute.",
};
static const struct fs_fault severed = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "job-cables",
	.severity = FS_CRITICAL,
	.action = "Check the links between these hosts' switches.",
};
static const struct fs_fault unknown = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "routes",
	.severity = FS_WARNING,
	.action = "Read the forwarding tables again.",
};
static const struct fs_fault apart = {
	.kind = FS_KIND_PARTITION,
	.severity = FS_CRITICAL,
	.action = "Make the hosts full members of one partition in the manager's configuration.",
};
static const struct fs_fault absent = {
	.kind = FS_KIND_HOST_ABSENT,
	.severity = FS_CRITICAL,
	.action = "Check the hosts' links, and that their adapters carry their names.",
};
static const struct fs_fault lost_rail = {
	.kind = FS_KIND_LINK_MISSING,
	.aspect = "rail",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 6,
	.action = "Check the host's other adapters and their cables, or name those that the job "
		  "uses with --adapters.",
	.many = "hosts have fewer active ports than most of the job's",
};

static bool place_crossed(const struct fs_paths *paths, const struct fs_fabric *f,
			  const struct fs_place *place)
{
	fs_id node = fs_fabric_node(f, place->guid);

	return node != FS_NONE && place->port <= f->nodes[node].num_ports &&
	       paths->crossed[f->nodes[node].first_port + place->port];
}

/* A finding about many like faults is cut down to those on the paths. */
static void narrow(const struct fs_paths *paths, struct fs_check *c, struct fs_finding *finding)
{
	uint32_t kept = 0;

	finding->evidence_count = 0;
	fs_finding_measure_at(finding, FS_NONE);
	for (uint32_t i = 0; i < finding->place_count; i++) {
		struct fs_place place = finding->places[i];

		if (!place_crossed(paths, c->f, &place))
			continue;
		const struct fs_port *port =
			fs_node_port(c->f, fs_fabric_node(c->f, place.guid), place.port);

		if (port->peer == FS_NONE || !kept ||
		    finding->places[kept - 1].port_id != port->peer)
			fs_finding_evidence(finding, "of these, the job crosses %s",
					    port->peer == FS_NONE ? fs_name_port(c->names, port)
								  : fs_name_link(c->names, port));
		finding->places[kept++] = place;
	}
	finding->place_count = kept;
}

static bool on_paths(const struct fs_paths *paths, struct fs_check *c, struct fs_finding *finding)
{
	uint32_t crossed = 0;

	/* What the tables do to the job's own routes is known exactly. */
	if (finding->kind == FS_KIND_ROUTE_BROKEN ||
	    (finding->kind == FS_KIND_FABRIC_SPLIT && finding->severity == FS_CRITICAL))
		return false;
	/* Without one master no job can start, wherever the managers are. */
	if (finding->kind == FS_KIND_SUBNET_MANAGER && finding->severity == FS_CRITICAL)
		return true;
	for (uint32_t i = 0; i < finding->place_count; i++)
		crossed += place_crossed(paths, c->f, &finding->places[i]);
	if (crossed && crossed < finding->place_count && finding->place_count >= FS_MANY)
		narrow(paths, c, finding);
	/* What has no place concerns every job. */
	return crossed || (!finding->place_count && finding->severity > FS_INFO);
}

/* What can be said of the routes without any tables. */
static void report_severed(const struct fs_paths *paths, struct fs_check *c)
{
	const struct fs_port *from = &c->f->ports[paths->severed.source];
	const struct fs_port *to = &c->f->ports[paths->severed.destination];

	if (!paths->severed.count)
		return;
	struct fs_finding *finding = fs_check_find(c, paths->broken ? &severed : &unknown);

	fs_finding_set_subject(finding, "job");
	FS_MEASURE(finding, "routes", paths->severed.count);
	fs_finding_summary(finding, "{routes} of the job's routes {has|have} no %s path",
			   paths->broken ? "working" : "known");
	fs_finding_evidence(finding, "from %s to %s", fs_name_port(c->names, from),
			    fs_name_port(c->names, to));
	fs_check_at_port(c, finding, from);
	fs_check_at_port(c, finding, to);
	if (!paths->broken && c->facts->technology->is_read_by_device)
		fs_finding_action(finding, "Add the files of the switches between these hosts.");
	fs_finding_set_harm(finding, (double)paths->severed.count);
}

static void report_faults(const struct fs_paths *paths, struct fs_check *c)
{
	const struct fs_port *ports = c->f->ports;

	for (uint32_t i = 0; i < paths->fault_count; i++) {
		const struct fs_job_fault *fault = &paths->faults[i];

		if (fault->end == FS_ROUTE_UNKNOWN)
			continue;
		struct fs_finding *finding = fs_check_find(c, &broken);

		FS_MEASURE(finding, "routes", fault->pairs);
		FS_MEASURE(finding, "lid", ports[fault->destination].lid);
		fs_finding_summary(finding, "{routes} of the job's routes {ends|end} at %s",
				   fs_name_node(c->names, fault->node));
		fs_finding_evidence(finding, "from %s to %s (LID {lid:d}): the switch %s",
				    fs_name_port(c->names, &ports[fault->source]),
				    fs_name_port(c->names, &ports[fault->destination]),
				    fs_route_end_words(fault->end));
		fs_check_at_node(c, finding, fault->node);
		fs_finding_set_harm(finding, fault->pairs);
	}
	if (!paths->unknown)
		return;
	struct fs_finding *finding = fs_check_find(c, &unknown);

	fs_finding_set_subject(finding, "job");
	FS_MEASURE(finding, "routes", paths->unknown);
	fs_finding_summary(finding, "{routes} of the job's routes cannot be followed");
	for (uint32_t i = 0; i < paths->fault_count; i++)
		if (paths->faults[i].end == FS_ROUTE_UNKNOWN)
			fs_check_at_node(c, finding, paths->faults[i].node);
}

/* The job's ports on one rail that hold the same table of P_Keys. */
struct key_class {
	const struct fs_table *table;
	uint32_t count, first, last; /* hosts, chained through `next` */
	uint16_t *keys;
	uint32_t key_count;
};

struct partitions {
	struct fs_check *c;
	const struct fs_job *job;
	struct key_class *classes;
	uint32_t class_count, *next;
	uint8_t *membership; /* by key, of one class: 0 none, 1 limited, 2 full */
	struct fs_finding *finding;
	uint64_t pairs;
	uint32_t unread;
};

static void read_keys(struct partitions *p, struct key_class *class)
{
	class->keys = FS_NEW(p->c->arena, uint16_t, class->table->size / 2 + 1);
	for (uint32_t at = 0; class->keys && at + 2 <= class->table->size; at += 2) {
		uint16_t key = fs_table_get(class->table, at, 2);

		if (key & KEY_BITS && (key & KEY_BITS) != p->c->facts->technology->management_p_key)
			class->keys[class->key_count++] = key;
	}
}

static void sort_into_classes(struct partitions *p, const fs_id *ends)
{
	struct fs_map by_table = { 0 };

	p->class_count = 0;
	for (uint32_t host = 0; host < p->job->host_count; host++) {
		const struct fs_table *table = p->c->f->ports[ends[host]].tables[FS_P_KEYS];
		fs_id known = fs_map_get(&by_table, (uintptr_t)table);

		if (!table) {
			p->unread++;
		} else if (known == FS_NONE) {
			p->c->arena->failed |=
				fs_map_put(&by_table, (uintptr_t)table, p->class_count) != 0;
			p->classes[p->class_count] = (struct key_class){ table, 1, host, host };
			read_keys(p, &p->classes[p->class_count++]);
		} else {
			p->next[p->classes[known].last] = host;
			p->classes[known].last = host;
			p->classes[known].count++;
		}
	}
	fs_map_free(&by_table);
}

static const char *class_hosts(struct partitions *p, const struct key_class *class)
{
	const char **names = FS_NEW(p->c->arena, const char *, class->count);

	for (uint32_t i = 0, host = class->first; names && i < class->count;
	     i++, host = p->next[host])
		names[i] = p->job->hosts[host].name;
	return (names ? fs_hostlist_compress(p->c->arena, names, class->count) : NULL) ?: "";
}

static void note_apart(struct partitions *p, const fs_id *ends, const struct key_class *a,
		       const struct key_class *b)
{
	uint64_t pairs =
		a == b ? (uint64_t)a->count * (a->count - 1) / 2 : (uint64_t)a->count * b->count;

	if (!pairs)
		return;
	p->pairs += pairs;
	p->finding = p->finding ?: fs_check_find(p->c, &apart);
	if (!p->finding || p->finding->evidence_count == MAX_PARTITION_EVIDENCE)
		return;
	fs_finding_evidence(p->finding, "%s cannot reach %s", class_hosts(p, a),
			    a == b ? "each other" : class_hosts(p, b));
	fs_check_at_port(p->c, p->finding, &p->c->f->ports[ends[a->first]]);
	fs_check_at_port(p->c, p->finding, &p->c->f->ports[ends[b->last]]);
}

/* Two ports can talk if both hold a key, and one of them is a full member. */
static void compare_classes(struct partitions *p, const fs_id *ends)
{
	for (const struct key_class *a = p->classes; a < p->classes + p->class_count; a++) {
		for (uint32_t i = 0; i < a->key_count; i++)
			p->membership[a->keys[i] & KEY_BITS] |= a->keys[i] & FULL_MEMBER ? 2 : 1;
		for (const struct key_class *b = a; b < p->classes + p->class_count; b++) {
			bool shared = false;

			for (uint32_t i = 0; i < b->key_count && !shared; i++)
				shared = p->membership[b->keys[i] & KEY_BITS] >
					 !(b->keys[i] & FULL_MEMBER);
			if (!shared)
				note_apart(p, ends, a, b);
		}
		for (uint32_t i = 0; i < a->key_count; i++)
			p->membership[a->keys[i] & KEY_BITS] = 0;
	}
}

static void report_partitions(const struct fs_job *job, struct fs_check *c)
{
	struct partitions p = { c, job, FS_NEW(c->arena, struct key_class, job->host_count),
				.next = FS_NEW(c->arena, uint32_t, job->host_count),
				.membership = FS_NEW(c->arena, uint8_t, KEY_BITS + 1) };

	for (uint32_t rail = 0; rail < job->rail_count && !c->arena->failed; rail++) {
		sort_into_classes(&p, job->ends + rail * job->host_count);
		compare_classes(&p, job->ends + rail * job->host_count);
	}
	if (p.unread)
		fs_findings_not_checked(c->findings, FS_TOPIC_PARTITIONS,
					"the input lacks the P_Keys of %u of the job's ports",
					p.unread);
	fs_finding_measure_at(p.finding, FS_NONE);
	FS_MEASURE(p.finding, "pairs", p.pairs);
	fs_finding_summary(p.finding,
			   "{pairs} pair{s} of the job's ports {shares|share} no usable P_Key");
}

static void report_absent(const struct fs_job *job, struct fs_check *c)
{
	if (!job->absent_count)
		return;
	struct fs_finding *finding = fs_check_find(c, &absent);

	FS_MEASURE(finding, "count", job->absent_count);
	fs_finding_summary(finding, "no active port in this fabric belongs to %s",
			   fs_hostlist_compress(c->arena, job->absent, job->absent_count) ?: "");
	fs_finding_set_harm(finding, INFINITY); /* the job cannot even start */
	if (finding && !FS_EXTEND(finding->hosts, finding->host_count, job->absent_count))
		c->arena->failed = true;
	for (uint32_t i = 0; finding && i < finding->host_count; i++)
		finding->hosts[i] = (struct fs_affected_host){
			fs_arena_strdup(&c->findings->arena, job->absent[i]), FS_NONE
		};
}

/* A port that is down is not in the fabric. A host with half the rails or fewer is another model.
 */
static void report_lost_rails(const struct fs_job *job, struct fs_check *c)
{
	for (const struct fs_job_host *host = job->hosts; host < job->hosts + job->host_count;
	     host++) {
		uint32_t active = host->port_count + host->ports_without_lid;

		/* Less than a whole port is a lost plane, which has a finding of its own. */
		if (active + fs_planes_per_port(c->f, c->f->ports[host->ports[0]].node) >
			    job->rail_count ||
		    active <= job->rail_count / 2)
			continue;
		struct fs_finding *finding =
			fs_check_find_at_port(c, &lost_rail, &c->f->ports[host->ports[0]]);

		FS_MEASURE_EXPECTED(finding, "active_ports", active, job->rail_count);
		fs_finding_summary(
			finding, "%s has {this} active port{s}; the job has {this.expected} rails",
			host->name);
	}
}

static bool is_of_job(const struct fs_map *names, const char *host)
{
	return host && fs_map_get(names, fs_name_key(host, strlen(host))) != FS_NONE;
}

uint32_t fs_job_findings_at_hosts(const struct fs_job *job, struct fs_check *c)
{
	struct fs_map names = { 0 };
	uint32_t elsewhere = 0;

	for (uint32_t i = 0; i < job->host_count + job->absent_count; i++) {
		struct fs_span name = { 0 };

		if (i < job->host_count)
			name = fs_adapter_host(
				fs_port_node(job->f, &job->f->ports[*job->hosts[i].ports]));
		else
			name = (struct fs_span){ job->absent[i - job->host_count],
						 (int)strlen(job->absent[i - job->host_count]) };
		c->arena->failed |= fs_map_put(&names, fs_name_key(name.text, name.length), i) != 0;
	}
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];
		bool is_kept = !finding->place_count && finding->severity > FS_INFO;

		for (uint32_t p = 0; p < finding->place_count; p++)
			is_kept |= is_of_job(&names, finding->places[p].host);
		finding->withdrawn = !is_kept;
		elsewhere += !is_kept && finding->severity > FS_INFO && !finding->silenced;
	}
	fs_map_free(&names);
	return elsewhere;
}

uint32_t fs_paths_findings(const struct fs_paths *paths, const struct fs_job *job,
			   struct fs_check *c)
{
	uint32_t elsewhere = 0;

	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		finding->withdrawn = !on_paths(paths, c, finding);
		if (finding->withdrawn && (!paths->broken || finding->kind != FS_KIND_ROUTE_BROKEN))
			elsewhere += finding->severity > FS_INFO && !finding->silenced;
	}
	if (job->rails_left_out)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_PLANES,
			"some of the hosts have no port in a plane, so the routes of "
			"%u rail%s were not followed",
			job->rails_left_out, fs_plural(job->rails_left_out));
	report_absent(job, c);
	report_lost_rails(job, c);
	if (paths->has_tables)
		report_faults(paths, c);
	else
		report_severed(paths, c);
	if (job->unplaced_ports)
		fs_findings_not_checked(c->findings, FS_TOPIC_JOB,
					"%u of the job's ports were left out: they are up, but "
					"nothing tells where they are cabled",
					job->unplaced_ports);
	if (c->facts->technology->max_unicast_lid)
		report_partitions(job, c);
	return elsewhere;
}

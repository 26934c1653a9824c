fabscope-paths(1)

# NAME

fabscope-paths - show the links that a job crosses, and what is wrong on them

# SYNOPSIS

*fabscope paths* [_OPTION_...] _HOSTLIST_ [_FILE_...]

# DESCRIPTION

_HOSTLIST_ is in Slurm's syntax, such as _gpu[001-064],login1_. An adapter's
whole name, a GUID or a LID will do for a host. The fabric is the live one, or
that of the _FILE_ arguments.

On Ethernet no routes are read: traffic is taken to spread over the shortest
paths. With hosts' snapshots, the findings in the job's hosts are listed too.

For two hosts, *paths* prints the route each way, hop by hop. For more, it
counts the flows on each link between switches, each direction on its own:

*Ring*
	Each host sends to the next in _HOSTLIST_, and the last to the first.

*All-to-all*
	Each host sends to every other.

A link is _shared_ if it carries several flows. It is _overloaded_, a
collision, if it carries more for its rate than the link of the job's fastest
port does: that has one flow in a ring, and one for each other host in
all-to-all.

Without forwarding tables, or under adaptive routing, a pair may take any
shortest path up and then down the tree; in other topologies, any shortest path.
All of these count as the job's paths. Each switch is taken to split its traffic
among them by the links' rates, and the counts of flows are rounded up. Without
tables, a pair is _broken_ if no working links join it, and else _unknown_.

Where hosts have several adapters, traffic stays on its rail: the first adapter
of each host talks to the first of the others, and so on. The job has as many
rails as most of its hosts have ports; of two such counts, the greater.

Then come the findings of *check* that lie on these paths or at a host's port
that cannot send, critical ones about the subnet manager, and the job's own:

*host-absent*
	A host has no active port in this fabric.

*link-missing*
	A host has fewer active ports than the job has rails, but over half as many.

*route-broken*
	Routes between the job's hosts end at a switch, or no links join the hosts.

*partition*
	Two ports have no P_Key in common of which one is a full member.
	Omni-Path's management key does not count.

# BANDWIDTH

In the best case every port sends at the rate of the job's fastest. The flows of
a collective go at one pace, so the link that is fullest for its rate sets the
pace for all. *paths* gives the share of the best case that this leaves, names
that link as the _bottleneck_, and says what to do. The causes are:

*slow-link*
	It runs at a lower rate than the job's fastest port.

*shared-link*
	It has too many flows.

*waits*
	With *--state-dir* or *--interval*, the time in which a port waited to send
	is taken off its rate. It is the cause if it leaves under 80% of what the
	routes and rates would. Waiting spreads backwards; a *congestion* finding
	names the place where it starts.

The estimate is an upper bound. It knows other jobs only by the waiting that
they cause. A link of unknown rate counts as no slower than the hosts' links.
There is no estimate while routes are broken, or cannot be followed.

If the ring has collisions, *paths* looks for a _better order_ of the hosts. It
puts those of one switch, and of nearby switches, together, and then lets hosts
trade places. The order is given only if it has fewer or milder collisions, and
no host is absent. It holds until the routes change. Slurm sorts a job's hosts,
so give it the order in a file:

```
scontrol show hostnames 'gpu[009-016],gpu[001-008]' >hosts
SLURM_HOSTFILE=hosts srun --distribution=arbitrary PROGRAM
```

# OPTIONS

*--adapters* _LIST_
	Use only these adapters: names, Ethernet interfaces or shell patterns, such as _mlx5_0,mlx5_3_.

*--state-dir* _DIR_, *-b*, *--begin* _TIME_, *-e*, *--end* _TIME_
	Judge what *fabscope-perfmgr*(1) counted between two times, such as the
	job's start and end. Errors from before the period are told as not growing.

	The routes are those that perfmgr saw at the period's end. The findings also
	cover the links that the job crossed earlier in the period, such as a cable
	that failed and was routed around. For two hosts, the routes at its begin are
	then printed too. With _FILE_, or an option for the live fabric, the routes
	are only those of that source.

*--instance* _NAME_
	As *--state-dir*, with the directory of *fabscope-perfmgr@*_NAME_.

*-c*, *--config* _FILE_
	The limits and silences to judge by, as for *fabscope-check*(1); by default
	those of the site's _check.conf_.

*-v*, *--verbose*
	Print every rail's routes, every shared link, the whole of a better order, and
	every finding.

*--json*
	Print *schema* (1), *status*, *hosts*, *rails*, *absent*, *adaptive_routing*
	(_on_, _off_ or _unknown_), *routes*, *flows_by* (_tables_ or
	_shortest-paths_), *paths* (for two hosts, with tables), *earlier*, *ring*,
	*all_to_all*, *better_order*, *findings_elsewhere*, and *findings* and
	*not_checked* as *check* does.

	*ring* and *all_to_all* each have *bandwidth*: its *share* from 0 to 1,
	*share_without_waits*, *gbps*, *best_gbps*, the counts *ports*,
	*ports_of_unknown_rate* and *ports_of_unknown_wait*, and the *bottleneck* with
	*cause*, *from*, *to*, *gbps*, *flows*, *wait* and *advice*. *better_order* has
	*hosts*, *collisions* and *share*. *earlier* counts the *links* that the job
	left during the period, and has the *paths* of its begin. What is unknown or
	absent is null.

*--node-name-map* _FILE_
	Take node names from _FILE_.

The options for a live fabric are in *fabscope-live*(7).

# LIMITS

The tables are followed to each port's base LID; a program that uses further
LIDs takes other paths too. If the input does not say whether adaptive routing
is on, the tables are followed, and the output says so. If the fabric changed
more than 8 times in a period, the routes before 8 of the changes are followed,
and the rest are listed as not checked. A switch's own enforcement of partitions is not judged.
A host list has at most 262,144 names, and a job 64 rails; more are refused. A
route over more than 255 switches counts as a loop.

# EXAMPLES

```
fabscope paths gpu001,gpu212
fabscope paths "$(squeue -h -j 4711 -o %N)"
fabscope paths 'gpu[001-064]' \\
	--state-dir /var/lib/fabscope -b 02:10 -e 02:55
```

# EXIT STATUS

0 if nothing on the paths is above _info_, 1 for a warning, 2 if something is
critical, 3 if the paths could not be found. Collisions and lost bandwidth do
not change it.

# SEE ALSO

*fabscope-check*(1), *fabscope-whatif*(1)

fabscope-paths(1)

# NAME

fabscope-paths - show the links that a job crosses, and what is wrong on them

# SYNOPSIS

*fabscope paths* [_OPTION_...] _HOSTLIST_ [_FILE_...]

# DESCRIPTION

_HOSTLIST_ is in Slurm's syntax, such as _gpu[001-064],login1_. An adapter's
whole name, a GUID or a LID will do for a host. The fabric is the live one, or
that of the _FILE_ arguments, which must include forwarding tables.

For two hosts, *paths* prints the route each way, hop by hop. For more, it
counts the flows on each link between switches, each direction on its own:

*Ring*
	Each host sends to the next in _HOSTLIST_, and the last to the first.

*All-to-all*
	Each host sends to every other.

A link is _shared_ if it carries several flows. It is _overloaded_, a
collision, if it carries more than a host's own link does: one in a ring, and
one for each other host in all-to-all. Rates are not weighed.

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
	Routes between the job's hosts end at a switch.

*partition*
	Two ports have no P_Key in common of which one is a full member.
	Omni-Path's management key does not count.

# OPTIONS

*--adapters* _LIST_
	Use only these adapters: names or shell patterns, such as _mlx5_0,mlx5_3_.

*--state-dir* _DIR_, *-b*, *--begin* _TIME_, *-e*, *--end* _TIME_
	Judge what *fabscope-perfmgr*(1) counted between two times, such as the
	job's start and end. The tables come from _FILE_, or else are those that
	perfmgr had at the end. They are the live fabric's if the history has none,
	or an option for the live fabric is given. Errors from before the period are told as not growing.

*-c*, *--config* _FILE_
	The limits and silences to judge by, as for *fabscope-check*(1); by default
	those of the site's _check.conf_.

*-v*, *--verbose*
	Print every rail's routes, every shared link and every finding.

*--json*
	Print *schema* (1), *status*, *hosts*, *rails*, *absent*, *adaptive_routing*
	(_on_, _off_ or _unknown_), *routes*, *paths* (for two hosts), *ring*,
	*all_to_all*, *findings_elsewhere*, and *findings* and *not_checked* as
	*check* does.

*--node-name-map* _FILE_
	Take node names from _FILE_.

The options for a live fabric are in *fabscope-live*(7).

# LIMITS

These are the static paths to each port's base LID. Adaptive routing, or a
program that uses further LIDs, takes others too; the output says when adaptive
routing is or may be on. A switch's own enforcement of partitions is not judged.
A host list has at most 262,144 names, and a job 64 rails; more are refused. A
route over more than 255 switches counts as a loop.

# EXAMPLES

```
fabscope paths gpu001,gpu212
fabscope paths "$(squeue -h -j 4711 -o %N)"
fabscope paths 'gpu[001-064]' fabric.fab \\
	--state-dir /var/lib/fabscope -b 02:10 -e 02:55
```

# EXIT STATUS

0 if nothing on the paths is above _info_, 1 for a warning, 2 if something is
critical, 3 if the paths could not be found. Collisions do not change it.

# SEE ALSO

*fabscope-check*(1), *fabscope-whatif*(1)

fabscope-snapshot(1)

# NAME

fabscope-snapshot - save a fabric, or convert dumps of one, to one file

# SYNOPSIS

*fabscope snapshot* [_OPTION_...] [_FILE_...] *-o* _OUT_

*fabscope snapshot --host* [*--interval* _S_] [*-o* _OUT_]

# DESCRIPTION

Reads the live fabric, or merges the _FILE_ arguments, and writes one
compressed file that every command reads. It holds the topology, forwarding
tables, counters and whatever else was read, but no management keys.

It holds a whole site too: several subnets with their names, Ethernet, and the hosts'
own facts. *check* then finds in it what it finds in the files. With *--ca all* it
saves each subnet that this host is on.

A live fabric is read as *check* reads it: a broken route or a credit loop is
read again before it is saved, so a reroute in mid-sweep is not kept as a fault.

# OPTIONS

*-o*, *--output* _OUT_
	The snapshot. It appears whole or not at all. *-* is standard output.
	It is refused if _OUT_ is an input, a file in an input folder, or a fabric
	dump of another kind.

*--anonymize*
	Replace what identifies the site, for a bug report. See below.

*--host*
	Save this machine's own facts instead, as lines of text: its adapters, PCIe
	links, modules, limits and counters. It needs no root and sends nothing. The
	default _OUT_ is standard output, and the lines of many hosts may be mixed, as
	by srun or pdsh. If _OUT_ is a folder or ends in _/_, the file is
	_OUT/HOST.txt_. With *--interval* it also holds the counters' growth. A device
	that does not answer in 3 seconds is noted, and the rest is saved.
	_hosts.md_ in the documentation has the details.

*--node-name-map* _FILE_
	Take node names from _FILE_.

*--state-dir* _DIR_, *-e*, *--end* _TIME_, *-b*, *--begin* _TIME_
	Save the fabric as *fabscope-perfmgr*(1) knew it at the end (the latest sweep):
	its topology and tables, its counters, and how they grew since the begin (an
	hour before). Topologies are kept longer than counters, so an old moment may
	come without these. The counts are those that *check --state-dir* judges:
	without what a restart or a closed alarm explains. *fabscope-history*(1) has
	all counts, and gives the forms of _TIME_. A snapshot does not hold the nodes
	and links that were already lost: give *check --memory* _DIR_ for those.
	Nothing is sent to the fabric.

The options for a live fabric are in *fabscope-live*(7).

# ANONYMOUS SNAPSHOTS

Replaced are the names of nodes, hosts, subnets, files, virtual fabrics, device
groups and I/O controllers, all GUIDs, GIDs, MAC and IP addresses, LLDP's names and
descriptions, the names in _nccl.conf_, cables' serial numbers (in their memory pages
too), and subnet prefixes other than the default. Addresses that shared an IP subnet
still do. The IDs of I/O services and the text of messages about what could not be
read are dropped. _snapshot-format.md_ has the details.

What was equal stays equal, GUIDs keep their order, and adapters keep their
hosts, so *check* has the same findings at the same ports. Hosts become
_anonh00101_ and switches _anons0101_.

Kept are the cabling, LIDs, P_Keys, multicast groups, counters, times, the versions
of firmware, drivers and kernels, device and cable models, names such as _mlx5_3_ and _eth0_, and places in
a chassis such as _L16/U2_.

Hosts whose names differ only in their numbers stay alike. The numbers of hosts
and switches are shifted, and their short gaps stay, since these hint at absent
devices. Where a row began does not stay, so the guess that its first devices are
absent is lost.

The replacements hold within one file. Two anonymous snapshots can be compared
only if they have the same nodes. With *--host* they differ in each run, so to share
a site, collect it first and anonymize it once.

# EXAMPLES

```
fabscope snapshot -o "$(date +%F).fab"
fabscope snapshot ibnetdiscover.txt opensm-lfts.dump -o fabric.fab
fabscope snapshot --state-dir /var/lib/fabscope -e 02:10 -o night.fab
fabscope snapshot --anonymize fabric.fab -o report.fab
fabscope snapshot --host -o hosts/
```

# EXIT STATUS

0 if the snapshot was written, otherwise 3. What could not be read of a fabric
is noted in the snapshot, and *check* reports it.

# SEE ALSO

*fabscope-check*(1), *fabscope-diff*(1), *fabscope-live*(7)

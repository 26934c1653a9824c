fabscope-check(1)

# NAME

fabscope-check - tell what is wrong with a fabric, where, and what to do

# SYNOPSIS

*fabscope check* [_OPTION_...] [_FILE_...]

# DESCRIPTION

Checks the links, counters, addresses, subnet managers, cables and routes of an
InfiniBand or Omni-Path fabric, and prints a verdict, the worst findings and
what it could not check. With no _FILE_ it reads the live fabric, and changes
nothing on it: see *fabscope-live*(7). Each kind of finding and each default
limit is explained in _findings.md_, among the package's documents.

# FILES

Files are recognised by their content, and may be compressed with gzip, bzip2,
xz or zstd. *-* is standard input. Of a folder, a tar or a zip archive, every
known file is read and the rest are named. A file there that is empty, holds only
a tool's error message or cannot be opened is a warning, since it may be a dump
that failed. Dumps may be joined with *cat*, and their lines may begin with the
_host:_ that *pdsh*, *clush* or *srun -l* adds, or with the time.

- our snapshots, and Omni-Path's (*opareport -o snapshot*)
- *ibnetdiscover* and *iblinkinfo*
- ibdiagnet's _.db_csv_, _.lst_, _.net_dump_, _.net_dump_ext_, _.ibnetdiscover_,
  _.pm_, _.cables_, _.fdbs_ and _.mcfdbs_
- *ibroute* and *dump_fts*, unicast and multicast
- OpenSM's _subnet.lst_, _fdbs_, _mcfdbs_, _lfts_ and _sl2vl_ dumps
- *ibqueryerrors* and *perfquery*
- *mlxlink*, as text or JSON: see _mlxlink.md_
- *snmpbulkwalk -On* of an Ethernet switch: see _roce.md_
- *ibstat*, *ibstatus* and *ibv_devinfo*, of any number of hosts: see _host-listings.md_
- *lldpctl -f json0* or *json*, and *ethtool -S*: see _roce-hosts.md_
- node name maps

The files of one subnet merge, whatever their order. Where they disagree,
the format that alters least wins, and a finding names both files; of two
readings of a counter, a temperature or a lane's light the worse is kept.

Topologies that share no switch are different subnets, and make one site with
one verdict. Each finding then names its subnet. A file that fits no subnet, or
several, is named and not used. See _site.md_.

A file that is cut short gives a partial result and a finding that says so. A
cut exactly between two lines cannot be seen in a format that has no closing
line and lists nothing twice, such as *perfquery*'s. An empty file is an error,
except for an _mcfdbs_ dump, which OpenSM leaves empty until a host joins a group.

In a _.db_csv_, a row that is not understood is named and skipped. A column that
is missing is listed as not checked, and so is optical power without a unit.

A damaged record in the output of these tools, in OpenSM's dumps, or in a _.lst_
or _.net_dump_ is skipped, and a warning gives its line. The rest is checked, but
a topology that lost a record is not searched for missing cables.

The tools may run with any options. Some limit what can be checked:

*ibnetdiscover -l*, *-H*, *-S*, *-R*; *perfquery* by SL, VL or opcode
	No check uses these lists and counters. They are named as not checked.

*ibnetdiscover --diff*, *iblinkinfo --diff*
	Refused. In a folder they are named and passed over.

*iblinkinfo -S*, *-D*, *--hops*, *--cas-only*
	These give a part of the topology, and a warning says so.

*iblinkinfo --down*, *ibqueryerrors --counters*
	These add to a topology, and are not enough alone. *--counters* names
	adapters by node GUID, which *iblinkinfo* and *ibnetdiscover -p* lack.

*iblinkinfo --switches-only*
	Without *-l*, adapters have no GUID. Give *ibqueryerrors* its *-r*, so that
	their errors can be placed by LID.

*ibqueryerrors --suppress*, *--threshold-file*
	What they leave out is named as not checked.

*ibroute* and *dump_fts* with a range of LIDs
	Routes to other LIDs are unknown, not broken. So are routes to the highest
	LID if it is a multiple of 64, which these tools leave out. A range from 0
	looks like a whole table: if other switches' tables go further, its switch
	is taken to lack those routes.

# OPTIONS

*-v*, *--verbose*
	Show every finding with its evidence, and why each check was not made.

*--json*
	Print one JSON object, with every finding and all of its ports.

*--html* _OUT_
	Also write one self-contained web page, with a map of the fabric: see
	_page.md_. The file appears whole or not at all; if it cannot be written,
	the exit status is 3. It is refused if _OUT_ is an input, or a fabric dump.
	With *-* the page takes the place of the text on
	standard output. With *--state-dir* it holds each link's history.

*--since* _OLD_
	Mark findings as new, open or fixed since this earlier snapshot, dump or
	folder: see *CHANGES*. The page of *--html* shows what changed in the
	fabric. With no other memory, _OLD_ also shows what has been lost or become
	slower, unless memory is _off_. A cable that was moved since is no fault.

*--severity* _LEVEL_
	List only findings of this severity or worse: _info_, _warning_ or _critical_.

*--kind* _LIST_
	List only these kinds of finding. They are shell patterns with commas
	between, such as *link-\*,cable*. It may be repeated.

*--on* _LIST_
	List only findings at these hosts or switches, on their cables or that
	affect their jobs, and those that have no place. _LIST_ is a Slurm host
	list, whose items may also be GUIDs, or up to 256 patterns with *\** and *?*.
	An item _NODE_*:*_PORT_ stands for that one cable.
	A blank divides items, so write *?* for one in a name. It may be repeated.
	An absent or hung device goes by the name that its finding prints.

	A finding must pass every filter. Filters change only the list: the first
	line, *status* in JSON, the exit status and the page cover all findings. The
	line *Filter:*, and *hidden* in JSON, count those that were left out. It is
	an error to name a kind or a device that is not known.

*-c*, *--config* _FILE_
	Read these settings, and not the site's _check.conf_: see *SETTINGS*.
	*-c /dev/null* reads none.

*--plan* _FILE_, *--plan-columns* _NAME,PORT,NAME,PORT_
	Compare the cabling with a plan; *--plan* may be repeated. The formats
	are in _plans.md_. It takes the place of the settings' plans. If _FILE_ is a
	good host's snapshot, or a folder of them, hosts are compared with that: see
	_host-rules.md_.

*--memory* _DIR_|_FILE_|*off*
	Take the memory from perfmgr's state directory _DIR_, or from a snapshot or
	dump of the subnet when it was whole; or use none. It is an error if it
	cannot be read, or is of another subnet. See *WHAT IS EXPECTED*. The record of
	*fabscope-repair*(1) comes from _DIR_ too; with a _FILE_, from this host's daemon.

*--host*
	Check only this machine's adapters, from sysfs. It needs no root and
	sends nothing, so it suits a job prolog. With *--plan*, it also finds what only
	a good host shows, such as adapters that are all slow.

*--state-dir* _DIR_, *-b*, *--begin* _TIME_, *-e*, *--end* _TIME_
	Judge what *fabscope-perfmgr*(1) counted during a period, by default the
	last hour. With no _FILE_, the topology, the routes and all else come from
	there too, and nothing is sent. The heading, and _age_seconds_ in JSON, give
	the age of the data. Counts that a restart explains are left out, and errors
	that did not grow for 30 minutes are info.

	Without *-e*, the verdict includes the daemon's alarms that still hold. If
	the daemon has stopped, or has missed three sweeps and 10 s, the exit status
	is 3; with a period or a _FILE_, that is a warning.

*--instance* _NAME_
	As *--state-dir*, with the directory of *fabscope-perfmgr@*_NAME_. Both
	may be repeated, with one history for each subnet.

*--subnet* _NAME_
	Judge only this one of the input's subnets.

*--ca all*, *--live*
	Read each subnet that this host is on; read the live fabric beside the
	files. See *fabscope-live*(7).

*--node-name-map* _FILE_
	Take names from _FILE_. With dumps it can simply be one of the files.

*--interval* _S_
	Live: read the counters twice, to tell growing errors from old ones.

The other live options are in *fabscope-live*(7).

# THE FIRST LINE

It gives the verdict, the counts, the worst finding and, after *|*, the
performance data of a monitoring plugin: *critical*, *warning* and *info*, and
for a topology *switches*, *adapters* and *links*. A site adds *subnets* if it has
several, and *hosts* if any were read. Any other *|* in the text is
printed as *\\x7c*.

# CHANGES

*--since* judges _OLD_ with the same settings and plan, and with the memory as
it was then. _OLD_ must be a reading of the same subnet or site, not the output of
*check*. Findings are matched by the keys of their places, so it does not matter
how they are folded.

*new*
	It has a place that _OLD_ did not show. Within each severity, the text
	lists these first.

*open*
	_OLD_ showed it at all of its places.

*fixed*
	It is gone, and this reading could have shown it. Errors also count as
	fixed once their counters have been cleared.

*partly fixed*
	Some of its places are fixed.

*not rechecked*
	It is not found now, but its link is down, its device is gone or silent, or
	this reading lacks the counters, tables or other data that showed it.

In JSON, each finding and each of its ports has a *state*. The earlier findings
are in *fixed*, *partly_fixed* and *not_rechecked*, and *since* has the *path*
and *time* of _OLD_.

# WHAT IS EXPECTED

A reading shows only what is there. To tell what is gone, *check* compares it
with a plan; without one, with a memory of the subnet; and without either, it
compares similar devices. The line *Expected:* says which, and so does
*expected_from* in JSON: *plan*, *memory* or *similar*.

The memory is the first of these that is given:

. *--memory*
. *--state-dir* or *--instance*
. the line *memory* of the settings
. the store of this subnet among those of *fabscope-perfmgr@*_NAME_, in the
  *state-dir* of _perfmgr.conf_, or else in _/var/lib/fabscope_

A store holds every node and link that *fabscope-perfmgr*(1) has seen, until
*fabscope console clear_inactive* forgets those that are gone. The daemon need
not be running. For a reading that gives its time, links that perfmgr first saw
later do not count. *ibnetdiscover* gives no time zone, so its time is taken as
local time. A shard's store has the whole of the latest topology, but of the lost links
only those that end at its own switches.

A memory or plan that was found but could not be used is listed as not checked,
under *expected*. A damaged memory is also a warning, of the kind
*incomplete-input*. One that the command line names and that cannot be read ends
the check with status 3.

# SETTINGS

Without *-c*, the settings are read from _/etc/fabscope/check.conf_ if it
exists, and the line *Settings:* names it (in JSON, *settings_file*). It lies
beside _perfmgr.conf_, so its place depends on the prefix. *export*, *perfmgr*
and *paths* read it too; the last uses only its limits and silences.

A line sets a limit, as _NAME_ *=* _VALUE_, or silences findings. *#* begins a
comment. A counter is at fault above its limit, and *link_quality* below it;
*off* turns either check off. Counters also go by the specifications' names,
such as *SymbolErrorCounter*. A counter that is kept for each lane takes one
limit for all, as *lane_fec_uncorrectable_blocks*, or for one lane, as
*lane_fec_uncorrectable_blocks_3*. A driver's counters, such as *out_of_buffer*,
have the limit 0.

```
symbol_errors = 100
xmit_discards = off
cable_temperature = 75
silence link-missing leaf07 36        # built without this uplink
silence link-errors "gpu012 mlx5_3" 1
silence duplicate-name
silence link-* gpu[065-080] until 2027-01-15 because rack 5 is being moved
plan cabling.csv
alias ib0 mlx5_0
```

*silence* _KIND_ [_NODE_ [_PORT_]] [*until* _DATE_] [*because* _REASON_] takes shell
patterns for the kind and the node, which may be a description, a host name or a
GUID. It may also be a host list, such as _gpu[01-16],login1_ or
_"gpu[01-16] mlx5_3"_; _[12]_ and _[1-3]_ alone are patterns. A port may
also be written as _leaf07:27_ or _gpu12:mlx5\_3_, and an Ethernet port by its
name, as in _leaf07 swp27_. A finding that lists
several links is silenced only if one end of each is named. Silenced findings
leave the verdict, but are still counted, and listed by *-v* and *--json*. An
unknown kind is an error, and a silence that matches nothing is reported. Give
_link-missing_ a port: without one, it also hides that the node has gone.

_DATE_ is local, such as _2027-01-15_, _15.1.2027_ or _Jan 15, 2027_, and lasts to
the end of its day unless a time follows. One that could mean two days, such as
_01/02/2027_, is an error. After it the silence no longer holds, also in a running
perfmgr, where errors raise an alarm when they next grow. Both the line and its
findings say that it has ended. _REASON_ is the
rest of the line; without *because*, the line's comment is the reason, but sets no
end. Both are shown with the finding, and in JSON as its *silence*.

*plan* _FILE_ names a cabling plan, and may be repeated. *plan-columns* and
*memory* take what the options of those names take. Paths are relative to the
settings file. Such a plan is used only for a subnet that it fits: more than half
of its cables, or of the subnet's links, must be as planned. So one file can name
the plans of several subnets. While a fabric is being cabled, use *--plan*.

*subnet* _NAME_ _MEMBER_ names the subnet that has _MEMBER_: a switch, a GUID, its
prefix, or the local adapter through which it is read. Every command uses
these names.

*alias* _PLANNED_ _ACTUAL_ says what the fabric calls a host, switch or adapter
that plans name otherwise. Both may be host lists. The finding _plan-name_ gives
the lines that a plan needs; _docs/plans.md_ has the forms.

# ENVIRONMENT

*FABSCOPE_CONFIG_DIR*
	Where to look for _check.conf_, _perfmgr.conf_ and _perfmgr-NAME.conf_.

*FABSCOPE_MEMORY_DIR*
	Where to look for a memory in place of _/var/lib/fabscope_.

# EXIT STATUS

0 if nothing is above info, 1 for a warning, 2 for a critical finding, and 3 if
nothing could be checked, memory ran out or the usage is wrong. Silenced findings
do not count; those that a filter hides do.

# EXAMPLES

```
fabscope check
fabscope check --interval 60
fabscope check --ca all hosts/
fabscope check --since monday.fab --severity warning
fabscope check --on 'gpu[001-064],leaf07' --kind 'link-*'
fabscope check /var/tmp/ibdiagnet2
fabscope check ibnetdiscover.txt dump_fts.txt names.map
fabscope check --json fabric.xml.xz | jq -r '.findings[].summary'
```

# SEE ALSO

*fabscope*(1), *fabscope-snapshot*(1), *fabscope-live*(7)

fabscope-report(1)

# NAME

fabscope-report - print opareport's reports, for Omni-Path and InfiniBand

# SYNOPSIS

*fabscope report* [*-o* _REPORT_]... [_OPTION_...] [*-X* _FILE_]... [_FILE_...]

*opareport* [*-o* _REPORT_]... [_OPTION_...] [*-X* _FILE_]...

# DESCRIPTION

*report* lists a fabric's nodes, links, tables and routes, and tests them. It
takes the options of *opareport* 10.10, and on Omni-Path its text and XML are
that program's byte for byte, but for *DIFFERENCES FROM OPAREPORT* below. To
put it in that program's place, make a symbolic link named _opareport_ to
_fabscope_.

It reads the live fabric, or any files that *fabscope-check*(1) reads. Several
files merge into one fabric. A report lists and does not judge: its exit status
is 0 whatever it finds. For a verdict, use *fabscope check*. It refuses Ethernet.

# REPORTS

The default is *brnodes*. Several *-o* come out in a fixed order, whatever the
order on the command line.

## Parts

*comps*, *brcomps*
	The nodes by system (chassis or host) and the subnet managers, in full
	or in brief.

*nodes*, *brnodes*
	The same by node type.

*ious*
	The nodes that have an I/O unit, with its controllers.

*lids*
	The LIDs in use.

*otherports*
	The ports that are neither Armed nor Active.

*quarantinednodes*, *dgmember*
	The nodes that Omni-Path's manager has shut out, and its device groups.
	Both need a live fabric, or what *fabscope snapshot* saved of one.

## Links

*links*, *extlinks*, *filinks*, *islinks*, *extislinks*
	All links; those between systems; those to an adapter; those between
	switches; those between switches of different systems.

*linkinfo*
	Each node with its LID and its neighbours. It has no XML form.

*slowlinks*
	Links that run below the best width or speed that both ends have
	enabled, or that have lost lanes.

*misconfiglinks*
	Links where less is enabled than both ends support.

*misconnlinks*
	Links whose ends support different widths or speeds.

*slowconfiglinks*, *slowconnlinks*
	The first two, or all three, of those tests. A link is listed under its
	first failure only.

*errors*
	Links with a counter beyond its limit: see *LIMITS FILE*.

*cablehealth*
	Each cable's temperature, voltage and optical power. It applies no
	limits, runs alone and has no XML form. It needs a live fabric, or what
	*fabscope snapshot* saved of one.

## Tables and routes

*linear*, *mcast*, *portgroups*, *bfrctrl*
	The unicast and multicast forwarding tables, the port groups of adaptive
	routing, and the buffer control tables.

*mcgroups*, *vfinfo*, *vfmember*
	The multicast groups, the virtual fabrics, and each port's virtual
	fabrics.

*route*
	The path from *-S* to *-D*.

*portusage*, *lidusage*
	How many LIDs leave by each switch port; how many switches route each LID.

*pathusage*, *treepathusage*
	How many paths between adapters cross each link between switches; the
	same by the tiers of a fat tree.

*validateroutes*, *validatevlroutes*
	Whether every LID can be reached from every end port; the second on each
	virtual fabric's SLs.

*validatecreditloops*, *validatevlcreditloops*
	Whether the routes can deadlock; the second tells the lanes apart.

*validatepgs*, *validatemcroutes*
	Whether the port groups, and the multicast tables, are sound.

## Against a topology file

*verifyfis*, *verifysws*, *verifysms*
	Adapters, switches or subnet managers that are missing, unexpected,
	listed twice or not as *-T* says. *verifynodes* is the first two.

*verifylinks*, *verifyextlinks*, *verifyfilinks*, *verifyislinks*, *verifyextislinks*
	The same for each class of link.

*verifyall*
	*verifynodes*, *verifysms* and *verifylinks*.

## Others

*snapshot*
	The whole fabric as Omni-Path's XML, for *-X* here or in *opareport*. It
	runs alone.

*topology*
	The nodes and links as XML for *-T*; with *-d 3*, the nodes' ports too.
	It runs alone.

*all*
	*comps*, *nodes*, *ious*, *links*, *extlinks*, *slowconnlinks* and *errors*.

*none*
	Nothing, for use with *-C* or *-a*.

*sizes*
	The sizes of the structures that hold a fabric in memory.

# OPTIONS

*-o*, *--output* _REPORT_
	A report to print.

*-d*, *--detail* _LEVEL_
	How much to say, from 0 (mostly counts) to 10; the default is 2. For
	*nodes*: 1 nodes, 2 ports and neighbours, 3 PortInfo and the cable in a
	line, 4 QoS tables and P_Keys, 5 the main counters, 6 those that are not
	zero, 7 all counters, 9 all of the cable. *comps* needs one more for each.
	The reports on links show cables and counters from the same levels as
	*nodes*.

*-x*, *--xml*; *--json*; *--csv*
	The format, instead of text: see *JSON AND CSV*.

*-X*, *--infile* _FILE_
	Read a saved fabric; *-* is standard input.

*--state-dir* _DIR_
	Read the fabric and its counters as *fabscope-perfmgr*(1) kept them: at
	the time *-e*, or the latest. With *-b*, counters are what was counted
	since then.

*--node-name-map* _FILE_
	Take node names from _FILE_.

*-T*, *--topology* _FILE_
	The expected topology, in *opareport*'s XML; *-* is standard input. Its
	cable labels, lengths and details appear in the other reports too.

*-F*, *--focus* _POINT_
	Report only on this part of the fabric: see *POINTS*. A link is in focus
	if either end is. *route*, *snapshot*, *mcgroups*, *none* and the
	*validate* reports cancel it for the whole run, with a warning; with *-C*
	or *-a*, that is refused.

*-Q*, *--quietfocus*
	Do not list the members of the focus before each report.

*-L*, *--limit*
	With *-F*, check and clear only the counters of the ports in focus, not
	those of their neighbours.

*-S*, *--src* _POINT_; *-D*, *--dest* _POINT_
	The ends of *route*. On a live fabric, *-S* is this host unless given.

*-c*, *--config* _FILE_
	The limits for *errors* and *-C*.

*-N*, *--noname*
	Hide the names of nodes and I/O controllers.

*-P*, *--persist*
	Hide what a reboot changes, such as LIDs and counters.

*-H*, *--hard*
	Hide what is configured, too. Text shows a hidden value as x's; the other
	formats leave it out.

*-q*, *--quiet*
	Show no progress line. It appears only on a terminal.

*-v*, *--verbose*
	Say more in *route*.

## Live fabrics

With *-X* these are ignored, with a warning. *fabscope-live*(7) has more
options, which work here too.

*-h*, *--hfi* _N_; *-p*, *--port* _N_
	The local adapter and its port, counted from 1. Without *-h*, *-p* counts
	through the ports of all adapters. The default is the first active port.

*--timeout* _MS_
	How long to wait for each answer.

*-s*, *--stats*; *-r*, *--routes*; *-V*, *--vltables*; *-A*, *--allports*
	Also read the counters; the forwarding tables; the QoS tables and P_Keys;
	the ports that are down. A report reads what it needs without them.

*-i*, *--interval* _SECONDS_
	Read the counters twice, _SECONDS_ apart, and report what was counted in
	between. Unlike opareport, this clears nothing. A counter that is stuck
	at its maximum is reported as such, and a port whose LID has gone to
	another counts as unread.

*-b*, *--begin* _TIME_; *-e*, *--end* _TIME_
	Report past counters: those of Omni-Path's performance manager or, on
	InfiniBand, of *fabscope perfmgr*. _TIME_ is such as *14:40*,
	*2016-07-04 14:40* or *2 hours ago*.

*-C*, *--clear*; *-a*, *--clearall*
	After the reports, *clear* the counters that have a limit, or all. With
	*-F* only the ports in focus and, without *-L*, the other ends of their
	links. *-o none -C* clears everywhere. InfiniBand's FEC counters are
	cleared together.

	The run is refused if a report would cancel *-F*, as *none* does, or if
	*errors* is left out by *-P*, *-H* or *--skip counters*. Nothing is cleared
	if a report fails or cannot be written, and a port whose counters could
	not be read keeps them. The output says what was cleared. So does stderr,
	unless the output is a text report.

*-m*, *--smadirect*; *-M*, *--pmadirect*
	Omni-Path: ask the devices instead of the subnet manager, or instead of
	the performance manager.

# POINTS

Numbers are decimal, or hexadecimal after *0x*. A _PATTERN_ is a shell glob.
These select nodes; adding *:port:*_N_ selects that port of each:

```
node:NAME          nodepat:PATTERN     nodedetpat:PATTERN
nodeguid:GUID      systemguid:GUID     nodetype:FI|SW|RT
lid:LID:node       (lid:LID:port:N)
ioc:NAME           iocpat:PATTERN      iocguid:GUID    ioctype:SRP|OTHER
```

These select ports:

*lid:*_LID_, *portguid:*_GUID_, *gid:*_PREFIX_*:*_GUID_, *sm*
	The port with that address; the master subnet manager's.

*portstate:*_STATE_
	*down*, *init*, *armed*, *active*, *notactive* or *initarmed*.

*portphysstate:*_STATE_
	*polling*, *disabled*, *training*, *linkup*, *recovery*, *offline*, *test*
	or *sleep*.

*rate:*_RATE_, *mtucap:*_BYTES_
	The active rate, such as *100g*; the smaller of the two ends' greatest
	MTUs.

*linkcrc:*_MODE_, *linkcrcNE:*_MODE_
	The link's CRC is, or is not, *14b*, *16b*, *48b* or *per_lane*.

*linkqual:*_N_, *linkqualLE:*_N_, *linkqualGE:*_N_
	The link quality, from 0 to 5, is equal to, at most or at least _N_.

*led:on*, *led:off*
	The port's beacon.

*ldr*, *ldr:*_N_
	The port or its neighbour has logged a reason, or reason _N_, for going
	down.

*cabinftype:*_TYPE_
	The cable says it is *optical*, *passive_copper*, *active_copper* or
	*unknown*.

*cabinflenpat:*, *cabinfvendnamepat:*, *cabinfvendpnpat:*, *cabinfvendrevpat:*, *cabinfvendsnpat:*
	A _PATTERN_ for the cable's own length, vendor, part number, revision or
	serial number.

*labelpat:*, *lengthpat:*, *cabledetpat:*, *linkdetpat:*, *portdetpat:*, *smdetpat:*
	A _PATTERN_ for the cable label, length or details that *-T* gives.

*route:*_POINT_*:*_POINT_
	The ports on the routes from the first point to the second.

*nodepatfile:*_FILE_ selects the nodes that match a pattern on any line of
_FILE_. In *nodepairpatfile:*_FILE_ each line is _FROM_*:*_TO_, and the two
path usage reports count only the paths between those.

With a *verify* report, a point also selects the entries of the topology that
match it, so it may name a node that is missing.

# LIMITS FILE

Each line is a counter's name and a whole number; *#* starts a comment. A
counter fails above its limit, or also at it after the line *Threshold Equal*.
0 turns a check off. *LinkQualityIndicator* fails below its limit, and
*XmitData* and *RcvData* are in MB. The names of either fabric will do, in any
letter case. A bad line gets a warning and is skipped.

```
Threshold   Greater
LinkDowned  3
RcvErrors   1     # PortRcvErrors on InfiniBand
```

Without *-c*, Omni-Path takes _/etc/opa/opamon.conf_ if it exists. Otherwise the
limits are the defaults of *fabscope-check*(1), and the report lists them. On
InfiniBand they are 10 for errors of the link and for link downs, and 100 for
packets that were dropped. On Omni-Path they are those that _opamon.conf_ ships
with.

# JSON AND CSV

Both hold the values of the XML, under its names in snake_case, and some that
only the text has. *-d*, *-N*, *-P* and *-H* apply. What is unknown, and a list
that is empty, is left out.

JSON is one object with *schema* (1), *technology*, *time* and *reports*, which
has a member for each report. GUIDs are strings. A report that could not run
has only *skipped*, with the reason.

```
fabscope report f.xml -o links --json |
    jq -r '.reports.links.links[] | [.rate, .ports[].node_desc] | @tsv'
```

CSV is one table for the whole run. A row is an innermost item, such as a link
or a port, with the values of the items around it. The column *report* names
its report and *record* its kind; each report's totals are in a row of the kind
*summary*. The other columns are those that occur, so find them by name. The
table is written after the last report. Until then it waits in memory or, past
32 MiB, in *$TMPDIR* (by default _/var/tmp_). Text that a spreadsheet would take
for a formula starts with an apostrophe.

# INFINIBAND

Adapters are called FI, as on Omni-Path, and routers RT. Rates are nominal, as
in *56g* for 4x FDR. Counters have their InfiniBand names. A saturated error
counter fails any limit. *node:* also takes a host name, a GUID or a LID, and a
name may hold colons.

A file gives only part of a fabric. A rate that it lacks shows as *?*. The tests
of slow links need the enabled or supported rates, which *ibnetdiscover* and
*iblinkinfo* do not print, and count the links without them as not checked.
*errors* warns of links without any of the counters that have limits, and of
counters without a link. The *verify* reports warn of rates and MTUs that they
cannot compare. Subnet managers that the input does not list are not counted or
verified.

*portgroups*, *validatepgs*, *vfinfo*, *vfmember*, *bfrctrl*, *mcgroups* and
*validatemcroutes* say that they are skipped, and *snapshot* fails: use
*fabscope-snapshot*(1). *cablehealth* has only a module's first four lanes. The
two *vl* reports need the SL-to-VL maps (*-V*, or *fabscope snapshot --sl-maps*).
*validatevlroutes* follows SL 0, and *validatevlcreditloops* each path's own SL.

# DIFFERENCES FROM OPAREPORT

Messages on standard error and *--help* are worded differently. *sizes* lists
our own structures. _docs/live-omni-path.md_ has the differences on a live fabric.

## Input

- *-X* may be repeated; *opareport* keeps the last. A snapshot that is cut short
  is reported as far as it goes, with status 1.
- A snapshot of *fabscope snapshot* has no M_Keys or SM_Keys; they show as 0.
- Without any limits file, the built-in limits apply.
- The limits file may have long lines, a last line without a line end, names in
  any letter case and *=* after a name. A number such as *5x* is a bad line.
- A point with bad syntax gives status 2. An *-S* or *-D* that matches nothing,
  or no *-S* with *-X*, gives status 1. *opareport* gives 0 for these.
- *-F route:* works with *-X*, and *-F mtucap:* with ports that have no link.

## Output

- Control characters and bytes that are not UTF-8 are written as \\xNN. In
  XML, other characters beyond ASCII are kept, where *opareport* writes *!*.
- XML is always well-formed. *opareport*'s is not in the root's *options*,
  *validatepgs*, *vfmember -d 4*, the credit loop reports, *linear* with an entry
  for a missing port, *route* with *-P* or *-H*, and the *verify* reports with a
  link that has one end. *validatepgs* has the new values *NoPath* and *NoPort*.
- The *id* of a topology entry is its line in the file, not a memory address.
- At full cable detail, *PowerClass* is the power class, not the revision.
- *cablehealth* reads temperatures below zero as such.

## Results

- *errors* compares counters in 64 bits, and with *-L* leaves the neighbour
  alone. *NumLanesDown* is 0 if the active width is not one value.
- *validateroutes* and *validatevlroutes* print the partial path of the LID and
  SL that failed, not that of the base LID on SL 0.
- *pathusage* and *treepathusage* count paths by the destination's LIDs, not the
  source's, and sum in 64 bits.
- *lidusage* works without *portusage*.
- The credit loop reports follow every LID of an adapter, so with LMC they find
  more loops and their counts are greater. They print one cycle for each
  connected part of the graph, with link numbers of their own, and from *-d 3*
  their counts without timings or a trace.
- *validatemcroutes* also lists each member that is not reached, and knows
  members by port GUID. A group without members is accepted.
- *validatepgs* goes on after an entry or group that names a port without a link.
- Routes that lead to a switch whose tables the input lacks are counted as
  unknown, and then the fabric is not called deadlock free. The reports that
  list tables warn of such switches.

# LIMITS

A route that crosses more than 64 switches counts as broken; in *validatepgs*,
more than 130. A point may have 16,777,216 members, of which a pair of nodes is
two. A limits file with over 20 bad lines is refused.

# EXIT STATUS

*0*
	The reports were written, whatever they found or skipped.

*1*
	The input could not be read or was cut short, a query failed, a point
	matches nothing, or the output could not be written.

*2*
	Bad usage.

*3*
	The local port could not be opened, as without an adapter or permission, or
	memory ran out. Under the name *opareport* this is 1.

# EXAMPLES

```
fabscope report -o errors -o slowlinks
fabscope report -X saved.xml -T plan.xml -o verifyall
fabscope report ibdiagnet2/ -o links -F 'nodepat:gpu12*' -d 6
fabscope report -X saved.xml -o route -S node:leaf01 -D lid:0x2a
fabscope report -X saved.xml -o comps -d 5 -H > baseline.txt
```

# SEE ALSO

*fabscope-check*(1), *fabscope-snapshot*(1), *fabscope-live*(7)

fabscope-history(1)

# NAME

fabscope-history - show what links did during a period, and what happened

# SYNOPSIS

*fabscope history* [_OPTION_...] [_NODE_[*:*_PORT_]...]

*fabscope history --events* [_OPTION_...] [_NODE_[*:*_PORT_]|_SERIAL_...]

# DESCRIPTION

Reads the history that *fabscope-perfmgr*(1) keeps, and shows what each end of
each link of the nodes counted. The daemon need not be running. _NODE_ is a
description, host name, GUID, LID or Slurm host list, and may have left the
fabric since. With none, all links are shown. A port's peer is the last that it
had by the end of the period.

With *--events* it shows the time line instead: see EVENTS. With *--phy* it shows
bit error rates and light: see PHYSICAL LAYER.

# OPTIONS

*--state-dir* _DIR_
	The daemon's; /var/lib/fabscope by default. Only its owner and group may
	read it.

*--instance* _NAME_
	Use the state directory of *fabscope-perfmgr@*_NAME_. *fabscope-perfmgr*(1)
	says which is used if neither option is given.

*-b*, *--begin* _TIME_
	By default an hour before the end; with *--events* or *--phy*, 24 hours.

*-e*, *--end* _TIME_
	By default the latest sweep.

*--events*
	Show the time line.

*--kind* _LIST_
	Show only these kinds of event, with commas between. A first word, such as
	*link* or *alarm-\**, stands for all kinds that begin with it. It implies
	*--events*.

*--phy*
	Show the series of the physical layer.

*--between*
	Include the links between the switches of the named hosts: those on any
	shortest path up and down the tree, whatever the routes were, and lost links
	too. It works for counters and for events.

*--step* _S_
	Give a row for every _S_ seconds (or *5m*, *1h*), or with 0 for every sweep.
	By default each port has one row for the whole period.

*--errors*
	Give only the rows that have errors, or whose port was not read.

*--csv*, *--json*
	Give every counter, or every field of the events, in this format.

# TIMES

Times are local, in the forms of opareport: _HH:MM_[_:SS_]; _mm/dd/YYYY_,
_dd.mm.YYYY_ or _YYYY-mm-dd_, alone or before a time; and a length of time
before *ago*, such as "*2 hours ago*" or "*90m ago*". *now*, *@*_SECONDS_ since 1970, and ISO 8601
with a zone are taken too. A time without a date is the last such, except that
an end is the first such after its begin.

For counters, each end of the period moves back to the nearest sweep, and the output names the
two. Where history has been thinned, or the daemon was down, that may be far.

# OUTPUT

The table has the mean rates, the share of the time in which the port waited to
send, and each error counter that grew. ">=" marks a counter that was stuck, so
that it may have missed any number. "not read" is a port that did not answer;
what it counted meanwhile is in its next row, which spans the gap.

A row of CSV, and a member of JSON's _samples_, has:

_time_, _seconds_
	The end of the row's span, in UTC, and its length.

_node_, _guid_, _port_, _peer_
	The two ends. The GUIDs are those of the nodes.

the counters
	What was counted in the span: _xmit_bytes_, _rcv_bytes_, _xmit_pkts_,
	_xmit_wait_, _symbol_errors_, _link_downed_ and all others that the ports
	have. _link_quality_ is the latest level. For a port that was not read,
	the cells are empty and JSON's _counters_ is null.

_at_least_
	The counters that were stuck.

JSON also has _schema_, which is 1, _begin_ and _end_.

# PHYSICAL LAYER

*--phy* gives each port's rows together, and the two ends of a link one after the
other. Peers are the latest. With *--step* 0 each reading is a row. Any other
step is counted from midnight UTC, and its row has the time of its last reading,
the mean of the rates, and the worst of the other figures. Of old readings only
the mean of each hour is kept.

[[ *Column*
:[ *CSV and JSON*
:[ *Figure*
|  RAW
:  raw_ber
:  bit error rate before error correction
|  EFFECTIVE
:  effective_ber
:  the same after it
|  SYMBOL
:  symbol_ber
:  the same after retransmission too
|  BIN
:  highest_bin
:  the highest bin of the FEC histogram in use, since it was cleared
|  RESENT
:  resent_percent
:  codewords that were sent again; read only at suspect ports
|  LIGHT
:  rx_power_dbm
:  received light, on the weakest lane
|  MODULE
:  cable_temperature
:  the module's temperature, in degrees Celsius

A rate is that of the time since the row before that has one, and never the
device's lifetime figure. So a port's first reading has none, nor has the first
after a link-down. A low rate needs many bits: it waits for 32 errors, for as
many bits as would give 32 at the vendor's limit, or for an hour. What a row
lacks is "-", an empty cell or null. Rates are kept to two digits.

"link changed", or _link_changed_, marks the first row after the link went down,
or got another peer, rate or module. JSON has _schema_, which is 1, _begin_, _end_
and _readings_.

# EVENTS

The time line has a line for each thing that happened, at the time of the first
sweep that showed it. An event of a link or node appears 5 to 30 sweeps later,
once it is clear whether more links belong to it. Events stay long after the
sweeps of their time have been thinned.

A _NODE_ chooses the events at any of its ports, those at the far ends of its
links, and those that cut it off. _NODE_*:*_PORT_ chooses one link. _SERIAL_ is a
cable's serial number, and chooses the events of that cable wherever it was
plugged in. A LID means the port that has it now. The events of the manager and
the daemon bear on every node, so only *--kind* leaves them out.

*link-down*, *link-up*
	One link, where no event of its host or switch explains it.

*link-flapped*
	It went down and came back within five sweeps, once or more. LinkDowned
	shows this even if no reading of the topology does. A link that is down has
	it too, if it comes up only briefly.

*link-retrained*
	It runs at _rate_, and ran at _old_rate_.

*node-gone*
	All links of a host or switch are down. A host with one adapter looks the
	same when its cable is pulled. A switch is gone only if at least two links
	show it; with one, that link is down. What lies behind a switch is unknown,
	and has no events until it can be reached again.

*node-silent*
	A switch or adapter has a link, but does not answer.

*node-back*
	It answers again. Each link that did not come back as it was has an event
	of its own.

*node-restarted*
	All links of a host or switch, two or more, flapped together. A reboot that
	takes longer is *node-gone* and then *node-back*.

*node-new*, *node-replaced*
	A GUID that was not seen before. It has replaced another if it is cabled
	where that one was.

*manager-gone*, *manager-back*, *manager-moved*
	No master subnet manager answers; the same one does again; or another port
	is master, which is then the first of the event's _ports_.

*lids-changed*, *routes-changed*
	One event for all that one reading showed. It counts the _ports_ with a new
	LID, or the unicast _entries_ and their _switches_. Entries that come and go
	with a host's LID do not count.

*errors-began*, *errors-ended*
	A link counted errors, however few; and then none for the daemon's
	*--quiet-time*, which is an hour by default. _errors_ holds the counts of both
	ends together: at first, and over the whole time. Errors that come with a
	link-down belong to that link's event. The event of a host or switch has in
	_errors_ the sum of those that its restart explains; any others begin here.

*alarm-raised*, *alarm-changed*, *alarm-ended*, *alarm-resumed*, *alarm-acknowledged*, *alarm-cleared*
	See ALARMS in *fabscope-perfmgr*(1). The details are the _alarm_'s number, the
	kind of its _finding_, its _severity_, and any _note_ from the console.

*repair-isolating*, *repair-isolated*, *repair-restoring*, *repair-restored*, *repair-not-done*, *repair-failed*, *repair-verified*, *repair-closed*
	The steps of *fabscope-repair*(1), at their own times, whether or not the
	daemon ran. The details are the _repair_'s number, the _user_, any _note_, the
	risks that were _allowed_, and the earlier _port_repairs_ and _cable_repairs_.
	Other events of a link that is under repair have _repair_ too.

*daemon-started*, *daemon-stopped*, *unwatched*
	No sweep ran from _since_ until the time of *unwatched*: the daemon was down,
	or paused for over 10 s and three intervals. What changed meanwhile bears the
	time of the first sweep afterwards. A crash has no *daemon-stopped*.

*events-lost*
	Memory ran out, or more than 64 MB of events waited for a history that could
	not be written.

A member of JSON's _events_ has _id_, _time_ in UTC, _kind_, _summary_, an alarm's
_key_, _details_ and _ports_. Each port has _node_, _guid_ and _port_, and _host_
and _cable_serial_ where they are known. Names are those of that time. In the
events of links, nodes and errors, the ports come in pairs, which are the ends
of a link, with the node's own end first. Port 0 is a whole node, such as one
that was cut off or replaced. CSV has a row for each port of each event, and
_details_ as JSON in one cell.

Other _details_ are:

_link_downs_
	How often the link went down.

_cause_
	Why it last did, if a port told: *pulled*, *ordered*, *too-hot*, *module*,
	*bad-signal* or *lost-signal*. The summary names the end. With shards, only the
	ports of the shard that tells the event are asked.

_device_, _links_, _links_up_
	"host" or "switch"; how many links it has; and how many came back.

_cut_off_
	How many nodes can no longer be reached behind it. A silence that was over
	before it was told lacks this.

_earlier_errors_
	What both ends had counted before the errors began, since perfmgr first read
	them.

_settle_ms_, _quiet_ms_, _span_ms_
	For how long after its time changes were gathered into the event; for how
	long there were no errors; and for how long nobody watched.

JSON also has _schema_, which is 1; _begin_ and _end_, which are null if open;
_watched_since_ and _watched_until_, the oldest event and the latest sweep,
outside which nothing is known; and _last_id_ and _more_, for */events* in
*fabscope-perfmgr*(1).

# LIMITS

If the wall clock has stepped, a time ago still means that long ago. Any other
time means what the clock showed then, as in the output. A part of the history
that is damaged is named, and the exit status is 3. docs/history-format.md has
the details of both.

A shard's history has only that shard's ports, and only shard 1 has the events
that come from the topology. The waiting share assumes the ticks given in
docs/monitoring.md.

# EXIT STATUS

0; or 3 for an unknown node or cable, for counters of a period outside the
history or with only one sweep, for *--phy* without a reading, or for any other
error.

# EXAMPLES

```
fabscope history -b 02:00 -e 02:30 'gpu[001-064]'
fabscope history -b 02:00 -e 02:30 --between --errors 'gpu[001-064]'
fabscope history -b '1 day ago' --step 10m --errors
fabscope history --step 0 --csv leaf07:27
fabscope history --events
fabscope history --events -b 22:00 -e 07:00 --kind link,node 'gpu[001-016]'
```

# SEE ALSO

*fabscope-perfmgr*(1), *fabscope-top*(1), *fabscope-check*(1)

fabscope-perfmgr(1)

# NAME

fabscope-perfmgr - watch every port of a fabric, keep its history, and raise alarms

# SYNOPSIS

*fabscope perfmgr* [*--config* _FILE_] [*--instance* _NAME_] [_OPTION_...]

# DESCRIPTION

Reads the counters of every switch port and every cabled adapter port of an
InfiniBand or Omni-Path subnet, at a set interval, beside any subnet manager.
It keeps 64-bit totals, their history and a time line in a state directory. It
raises an alarm for whatever *fabscope-check*(1) would find, and serves Prometheus
metrics. It stays in the foreground and logs to stderr.
It changes nothing on the fabric unless given *--reset-counters*.

*fabscope-console*(1) talks to it. *fabscope-history*(1), *fabscope-top*(1),
and *check* and *report* with *--state-dir*, read the state directory, also
while the daemon is down; *check* then needs a time.

# OPTIONS

A _TIME_ is in seconds, or ends in *ms*, *s*, *m*, *h* or *d*.

*-c*, *--config* _FILE_
	Read lines of _option_ *=* _value_, with the names below. *#* starts a
	comment, except in quotes or in the middle of a value. The command line overrides the file.

*--instance* _NAME_
	Run as one of several daemons on this machine: see *SEVERAL SUBNETS*.

SIGHUP reads the file, the settings and the name map again. If one is faulty,
the daemon says why and goes on as before. It applies these options:

*--interval* _TIME_
	Between sweeps; by default 1 s, and on Omni-Path 10 s, like its own
	manager. A sweep that runs longer is counted as an overrun, and the next
	starts at once.

*--rediscover* _TIME_
	The longest that a round of all nodes, links and names may take; 5 min by
	default. Firmware and cables are read as often, if the budget allows.

*--survey-rate* _N_
	The SMPs a second for all but the counters, while nothing changes; by
	default 470, or one for every 26 ports if that is more. See *THE SURVEY*.

*--phy-interval* _TIME_
	Between two readings of a port's bit error rates; 5 min by default. See
	*THE PHYSICAL LAYER*.

*--module-interval* _TIME_
	The same for its module; 1 h by default. Falling light is noticed only if
	this is 3 h or less.

*--skip* _LIST_
	Do not read these, and forget their latest readings: *phy* for all of the
	physical layer, or *rates*, *histograms*, *retransmissions*, *status*,
	*reasons*, *modules* or *sensors*, as for *check*. Lists add up, and *none*
	starts over.

*--max-size* _SIZE_
	Thin the oldest history to stay under this size; 10GB by default, 1MB at
	least. *kB* to *TB* are powers of 1,000, *KiB* to *TiB* of 1,024.

*--reset-counters*[*=yes*|*no*]
	Reset a counter in its device once it is three quarters full. Only that
	counter is reset, and a 64-bit one never is. Other tools see the reset.

*--settings* _FILE_
	Limits and silences: see *fabscope-check*(1). By default they are those of
	the site's _check.conf_, if it exists; _/dev/null_ gives none.

*--node-name-map* _FILE_
	Take node names from _FILE_.

*--alarm-window* _TIME_
	The rules judge what was counted in the last half to whole of this time;
	1 h by default.

*--congestion-window* _TIME_
	Congestion is judged once in this time; 30 s by default.

*--quiet-time* _TIME_
	Clear an alarm after so long without its fault; 1 h by default.

*--hook* _PROGRAM_
	The path of a program to run for each alarm. It gets no arguments.

*--hook-timeout* _TIME_
	Kill the hook and its process group after this time; 30 s by default.

*--hook-retry* _TIME_
	Repeat a run that fails until its event is so old; 10 min by default. With
	0, no run is repeated.

*--hook-rate* _N_
	Run the hook at most _N_ times at a stretch, and _N_ times a minute from
	then on; 30 by default.

These need a restart:

*--name* _NAME_
	The fabric's name: up to 63 letters, digits, *.*, *\_* and *-*. It becomes
	the member _fabric_ of each alarm, the label *fabric* of each metric, and the
	start of each log line. Give all shards of a subnet the same. By default
	there is none, and the member and the label are left out.

*--state-dir* _DIR_
	By default /var/lib/fabscope. It is made if need be, and must be on a local
	file system. One daemon at a time can use it. See *FILES* for its modes.

*--listen* _ADDRESS_*:*_PORT_
	Where to serve HTTP; 127.0.0.1:9315 by default, and nowhere with *none*. No
	address means loopback; *0.0.0.0* or *[::]* means all. Port 0 picks a free
	one, which is logged. If another user holds the port, the daemon sweeps
	without HTTP and tries again each second. There is no TLS; *HTTP* says who
	is answered.

*--shard* _I_*/*_N_
	Read only part _I_, from 1 to _N_, of the fabric. A hash of its GUID gives
	each switch to one shard, with the hosts that are cabled to it.

*--ca*, *--port*, *--window*, *--max-rate*, *--timeout*, *--m-key*, *--m-key-file*
	As in *fabscope-live*(7), except that a counter query waits 200 ms by
	default. The window and the rate hold for the sweeps, for discovery and for the
	physical layer each.

# SEVERAL SUBNETS

A daemon watches one subnet. The unit *fabscope-perfmgr@*_NAME_ runs a further
one with *--instance* _NAME_, which changes these defaults:

[[ *Option*
:[ *Default*
|  config
:  _perfmgr-NAME.conf_, beside _perfmgr.conf_
|  name
:  _NAME_
|  state-dir
:  _/var/lib/fabscope-NAME_
|  ca, listen
:  none; both must be given

*console*, *history*, *top* and *check* take *--instance* _NAME_ in place of
*--state-dir*. With neither, the first three use the first of these that has a
history: _/var/lib/fabscope_, the *state-dir* of _perfmgr.conf_, and an instance.
If that leaves several instances, they ask for one. A live *check* looks through
all for the memory of its subnet. At most 32 instances are found in these ways.

*FABSCOPE_CONFIG_DIR* moves the place where the configurations are looked for.
*FABSCOPE_MEMORY_DIR* stands for _/var/lib/fabscope_ in this section.

# TOTALS

A total starts at the device's first reading and never falls. A counter that
fell was reset, by a reboot or by any tool, and what it then holds is added.
What was counted while the daemon was down is added by its first sweep.

Counts between the last reading and a reset are lost, and a reset goes unseen if
the counter has passed its old value by the next sweep. A counter that is stuck
at its maximum loses counts too; its total then reads "at least".

# THE SURVEY

All but the counters is read on a thread of its own: links and their rates, LIDs,
managers, forwarding tables, P_Keys, firmware and cables.

On InfiniBand it is read whole at the start. From then on a patrol repeats each
query in turn, within *--survey-rate*. When the counters show a link-down, a
recovery, packets at an empty port, a silent node or a moved LID, only that
place is read again, and the sweep waits for it, but not into the next. A
difference in a table has the same block read on all switches, and all blocks of
its own. Until a pass finds none, routes are not judged. _monitoring.md_ has the
paces.

On Omni-Path the manager is asked: for the topology when the counters show a
change, for everything 10 s later and after each *--rediscover*, and every 10 s
whether it is there. It gets at most 200 queries a second, for at most a fifth of
the time.

With shards, the first reads and judges the whole subnet. The others read the
topology, and raise alarms only on their own counters and physical layer.

# THE PHYSICAL LAYER

NVIDIA's registers are read on a thread of their own, 256 ports at a time and spread
over *--phy-interval*, so no sweep waits for them. Each shard reads its own ports.
A device that gives no counters is not asked.

[[ *Read*
:[ *Where and when*
|  Bit error rates
:  Every linked port, in each round
|  Temperature and fans
:  Every switch, in each round; an adapter, with its module
|  Module
:  Every linked port, once in *--module-interval*, both ends of a link together
|  All of it
:  At once, and then in each round, at both ends of a suspect link

A link is suspect while its rates are high or it has an alarm, and when it has gone
down, come back or changed its rate; and for half of *--alarm-window* afterwards. So a
sweep or two after a link fell, its alarm says why, and its event does. The hook is not
kept waiting for that, so a *raised* may lack it.

The rules see the latest readings in every sweep, also after a restart, and so does
*check --state-dir*. A rate is that of the last half to whole of *--alarm-window*, or
of up to a day where a low rate needs more bits. After a link-down, or with another
peer, rate or module, the window starts anew with the first reading of the link that
is back. From then on, what the device counted earlier is not held against it. A reading outlasts
one failed try, but not two.

The window also starts anew when errors stop without a link-down: the high rates have
fallen to a tenth, or the raw rate to half its limit, for so long that 128 errors were due.

An alarm keeps its severity and its words while the readings behind them can no longer
be had. It also keeps its part when the light or heat changes, until the second period after that shows
that the errors go on. Its summary then ends with "not confirmed, since" and the reason.

A *link-signal* alarm waits for the readings that name the part. It is over after two
readings without its finding, once all rates are below half of their limits.
*link-worsening* warns of a link that has been getting worse for days: see
_monitoring.md_. Light that the survey reads, as on Omni-Path, is followed too.

# DEAD NODES AND MOVED LIDS

A subnet manager may give out LIDs anew, and a reply with counters does not say
whose they are. The proof is a NodeInfo query to the LID that gives the expected
port GUID, both before and after the reading. At an interval of 1 s or less, an
answer that is under 2 s old serves as the first. Only a LID that moves away and
back again between the two answers could deceive this. Every reading is proved
on Omni-Path, and where a daemon reads at most 200 switches and adapter ports,
or at most 6 for each second of its interval.

A larger InfiniBand fabric cannot have so many SMPs. There a reading needs no
proof if it continues the port's last one: no counter fell, only those of
traffic, congestion and corrected errors grew, the traffic fits the link's rate,
and the far end counted no link-down. A first reading, one after a miss, one at
a new LID, and any other is proved. Besides, 12 devices a second are asked after
their reading: first those at the hosts' links whose two ends differ most in
their traffic, and then all in turn. After a wrong answer, or a fall at a device
that does not answer, every device is asked before any reading of that sweep is
taken. A wrong answer has the next sweep do so too.

So an error is never counted for the wrong port, but traffic can be, if all of
this holds: devices take one another's LIDs while their links stay up; their
error counters are equal; each of their other counters has passed the other
device's last reading, by no more than the link can carry; none of them is among
the 12; and no other device gives the change away. Their traffic, congestion and
corrected errors are then swapped until one of them counts an error or is asked,
or the topology shows the new LIDs. With their next proved readings, the one
that was ahead is exact again. The other keeps what it got too much, or at most
twice that.

If another device answers, the port counts as unread, and the topology is read
again. A device that does not answer, as when its M_Key is not known, is unread
too. What it counted meanwhile is added with its next reading.

*--reset-counters* takes 32 ports at a time: it reads them again, has their GUIDs
confirmed, and resets them at once. It resets nothing more in a sweep once it has
seen a LID move. A reset names no GUID either: should the LID move while the
reset is on its way, the new owner loses what those counters gained since its
last reading.

A node that does not answer gets one brief try in the next sweep, and then ever
rarer ones, down to one in 32 sweeps or in a minute. It is tried at once when
the topology shows that it is back, or that its LID, link or route has changed,
or the daemon's own port; its waits then begin anew.
On the larger fabrics, at an interval under ten times *--timeout*, every port is
first tried only once, so that nodes that have just died cannot hold up the
rest. Those that were silent then share one more timeout. Of the nodes that have
long been dead, a sweep there tries at most 64.

# ALARMS

Each sweep is judged by all the rules of *fabscope-check*(1), with the settings'
plan and with all that the daemon has seen as its memory. Each warning or
critical finding is an alarm with the same _key_, and so are a host that is off
and a link under repair, as *info*. Counts that a port held before it was first read raise an alarm once.
If the fabric cannot be read at all, that is a critical *incomplete-input*.

A fabric passes through states that only look like faults. So a new finding must
last for some sweeps, or as many seconds if that is sooner:

[[ *Sweeps*
:[ *Finding*
|  0
:  Errors, a slow link, a lost link between switches, a lost or silent switch
|  1
:  A lost rail, and any other
|  3
:  Counters that cannot be read
|  4
:  A fault in the routes
|  10
:  Any but errors and a low rate, on a link that has just come up
|  30
:  The links that are still down when a host or switch has come back, and the counters that are still unread when others are read again

An alarm has the time it was first and last seen, and a count: of the sweeps in
which its counters grew, or of the times that its fault came back. When the fault
is over, the alarm is no longer _active_, and its summary begins "now over
(was down from ... to ...)". Errors are over when they have left the alarm
window. The alarm clears after the quiet time, which does not run while its fault
cannot be seen: a counter is stuck or unread, or a switch is gone.

An alarm that is over comes back only for a fault at the same ports. If another
fault has its _key_, as a lost switch and its first link do, the old alarm is
cleared and a new one is raised.

An alarm on the errors of a link stays open while *fabscope-repair*(1) has that
link under repair. When the link passes its verification, its alarms are cleared.

A lost switch, link or host stays an alarm until it returns, or the console's
*clear_inactive* forgets it. A new silence clears its alarm at once, and so does
the console's *close*. An *ack* holds until the alarm gets worse or comes back.

The link-downs that a restart causes are not judged: up to ten on each link of a
switch that was gone, and up to three of a host that was gone, of a device whose
counters began again, or of a link that came back faster or was plugged
elsewhere. Each of the first three also explains up to 1,000 errors of each kind
and 10 recoveries at each end, until both ends have been read again. The time
line shows these counts. A higher count, or one that fills its counter, is judged
in full. So are all counts of a link that did not go down, but was only out of
reach. One link-down is not flapping if the link was seen down or at another
rate, also by the next daemon; a second within the alarm window is.

Faults with one cause are one finding, and so one alarm. Its _key_, _kind_ and
_ports_ follow the finding as that grows and shrinks; each port keeps its own
_key_. When two alarms turn out to be one, one is cleared, with a _note_ that names
the other, just before that has changed. Errors that begin in one sweep are one alarm too, if they are on four
links of one switch or on sixteen anywhere.

# THE HOOK

It is run without a shell, one run at a time and in order, with one line of JSON
on stdin. _event_ is *raised*, *changed* or *cleared*. An alarm has changed if it
is worse, is on more ports, or has come back for the 2nd, 4th, 8th... time.
Only an adapter with a name of its own has a _host_.

```
{"schema": 1, "event": "raised", "sequence": 1783168800412000,
 "fabric": "compute", "id": 1783168800000,
 "kind": "link-flapping", "key": "...", "severity": "critical",
 "summary": "...", "evidence": ["..."], "action": "...", "count": 1,
 "active": true, "since": "...", "hosts": ["gpu12"],
 "first_seen": "2026-07-04T12:40:00.000Z", "last_seen": "...",
 "ports": [{"node": "gpu12 mlx5_3", "guid": "0x...", "port": 1, "host": "gpu12"},
           {"node": "leaf07", "guid": "0x...", "port": 27}]}
```

An alarm that is over also has _ended_; one that a person has answered has
_acknowledged_ or a _note_.

A node chooses its own name, so treat each as untrusted text. A mass alarm can
list every host: check how many before draining them. *FABSCOPE_STATE_DIR* names
the daemon's store. *fabscope-export*(1) describes the shipped hook for Slurm.

Each event arrives at least once. It is saved in the same transaction as the
change of its alarm, and stays in the store until a run exits with 0. So a run
that a restart cut short is repeated, and after a kill so are those since the
last sweep. A repeat has the same _sequence_, and a new event a higher one, with
gaps: a hook can drop any event that is not above the last one that it handled.
While the store cannot be written, events are delivered from memory.

A run that fails or times out is repeated after 1 s, and then after pauses that
double up to a minute. Later events wait. An event is given up once it has failed
three times and is older than *--hook-retry*, counted from when it was queued or
the daemon started. The first 1,000 bytes of it are then logged.

At most 10,000 events, or 64 MiB of them, wait; later ones are dropped. Without a
hook none are queued, and any that still wait are dropped. Each event that is
dropped or given up is logged, and counted in *fabscope_hook_dropped_total*.

The hook inherits no descriptor. Its stdout and stderr are a pipe, which is
closed when it ends. The first 40 lines or 4 KiB are then logged as text, and
the rest is counted. A child that outlives the hook must redirect its output.

# HTTP

A listener on a loopback address answers 403 unless a request's *Host* is
localhost, a loopback address, this machine's host name, or the name in
*--listen*. So no web site can read it through a visitor's browser.

All pages but */metrics* show what the store holds. Of this machine's users, they
answer only root, the daemon's own, and the owner and the members of the group
of history.db. */metrics* answers every user. A listener on any other address
answers all clients on other machines.

*/fabric* is the web page of *fabscope check --html*, live and read-only, for
the last hour and with the open alarms: see _page.md_.

*/check* gives what *fabscope check --json --state-dir* _DIR_ prints, with the
daemon's *--settings*. The verdict is its member _status_; HTTP's status is 200
whatever the verdict, and 503 if there is none or the history is not being saved.
Both pages are made on request at a low priority, and served again until the next
sweep, for at most 10 s; _age_seconds_ may lag by as much.

*/events* gives what *fabscope history --events --json* prints. Its parameters are
*begin*, *end* and *kind*, as that command's options; *what*, which is one of
its arguments and may be repeated; *after*, for only the events with a higher
_id_, whatever their age; and *limit*, which is 1,000 events by default and at
most 10,000. A reply also stops before its events have 50,000 ports. If it was
cut short, _more_ is true. To go on, or to follow the time line, ask again with
its _last_id_ as *after*. A bad parameter or an unknown name gets status 400.

*/alarms* gives the open alarms as a JSON array. */metrics* gives:

*infiniband_switch_*\*, *infiniband_hca_*\*, *infiniband_exporter_*\*
	The names and labels of treydock/infiniband_exporter, on both kinds of
	fabric, without its six receive-error details. Data is in bytes. A port
	that the last sweep did not read has no counters, and its device's
	*collect_error* is 1. Counters that the exporter lacks are named
	by their keys in *fabscope-history*(1), as in *port_fm_config_errors_total*.

	A host leaves the metrics when its link is seen down. A silent one, a lost
	switch and the hosts behind that stay, as not read, until they return or
	*clear_inactive* forgets them. If the daemon restarts meanwhile, they go by
	their node GUID, with LID 0.

*fabscope_port_saturated*{guid,port,counter}
	1 while a counter is stuck.

*fabscope_port_*{*raw*,*effective*,*symbol*}*\_ber*{guid,port}
	The bit error rates that the rules see: the recent one if enough errors or
	bits stand behind it, and else the device's lifetime figure.

*fabscope_port_fec_highest_bin*, *fabscope_port_resent_ratio*
	The highest bin of the FEC histogram in use; and at a suspect port, the share
	of codewords that it sent again.

*fabscope_port_rx_power_dbm*, *fabscope_port_module_temperature_celsius*
	The light on the weakest lane, and the module's temperature.

	These seven have the _guid_ and _port_ of the counters, and no labels for lanes
	or bins. A port has no sample while it has no link, if it does not give the
	figure, or if the last try failed: 0 always means no errors.

*fabscope_alarm*{id,kind,key,severity,node,port,peer,peer_port}
	1 for each open alarm. *fabscope_alarm_active*, *fabscope_alarm_acknowledged*,
	*fabscope_alarm_occurrences_total* and
	*fabscope_alarm_*{*first*,*last*}*\_seen_timestamp_seconds* have the same
	labels. *fabscope_alarms*{severity} counts them.

*fabscope_host_rails*{host}, *fabscope_host_rails_expected*{host}
	A named host's links that are Active, and those that it should have.

*fabscope_subnet_manager*{guid,node,state}, *fabscope_subnet_masters*
	1 for each manager that answers, and the count of masters. With shards, only
	the first has these and the rails.

*fabscope_subnet_info*{lowest_switch}
	The lowest GUID of the switches in reach. The shipped rules tell by it which
	shards are of one subnet.

*fabscope_*{*sweep*,*survey*,*phy*,*discover*,*ports*,*mads*,*history*,*hook*,*shard*}\*
	The daemon's own health; each has its HELP line.

# LIMITS

A client that is idle for 20 s is dropped, and a request's headers have at most
16 KiB. HTTP answers 503 while eight or more pages are still unread and these hold
256 MiB or more. A page that is made from the store does so while 32 requests
wait for it, or eight earlier versions of it are still unread. Past 4,096 open alarms, new findings
join an alarm of their kind.

There are at most 1,024 shards. *--interval*, *--congestion-window*, *--phy-interval* and
*--hook-timeout* go up to a day, the other times to 366 days, *--max-size* to
10TB, and *--hook-rate* to 6,000. *--interval* is at least 1 ms, and the other
times but *--hook-retry* 100 ms.

If the history cannot be written, the sweeps, alarms and metrics go on, and the
next sweep that can be saved holds all that was counted meanwhile. A killed
daemon loses no sweep; a power cut may lose the last few. A step of the wall
clock changes only the times that are shown.

# FILES

[[ *In* _DIR_ *(mode 0750)*
:[ *Mode*
|  history.db, with its -wal and -shm files
:  0640
|  perfmgr.lock, repair.lock, console.sock
:  0600

At each start the daemon takes all permissions of other users from the history,
and from _DIR_ unless that also holds files that are not its own. It refuses
such a shared directory if every user can write in it.

# EXIT STATUS

0 after SIGTERM or SIGINT; 3 if it could not start.

# EXAMPLES

```
fabscope perfmgr --state-dir /var/lib/fabscope --interval 1
fabscope perfmgr --shard 2/4 --listen 0.0.0.0:9315 --reset-counters
```

# SEE ALSO

*fabscope-console*(1), *fabscope-history*(1), *fabscope-top*(1), docs/monitoring.md,
docs/history-format.md

fabscope-top(1)

# NAME

fabscope-top - watch the busiest, most congested and most erring links

# SYNOPSIS

*fabscope top* [*--state-dir* _DIR_]

*fabscope top --live* [_OPTION_...]

# DESCRIPTION

Lists a fabric's links in a terminal, anew after each sweep of
*fabscope-perfmgr*(1). The title says so if the sweeps have stopped.

SENT and RECEIVED are the rates of the last sweep, as NODE sees them. BUSY is the
share of the link's rate, and WAIT the share of the time spent waiting to send,
each in the worse direction. DOWNS is how often the link went down in the last
hour. ERRORS is the sum of both ends' link errors in that time, as _page.md_
defines them: discards and other side effects are not among them. ">=" marks a
stuck counter. A port without a link is listed only if it has either; one whose
peer is silent, with "(no answer)".

The key *s* ranks the links by a figure of their physical layer, and each further
press takes the next: the raw, effective and symbol bit error rates, the highest
histogram bin, retransmissions, received light and the module's temperature. The
list then has that figure at both ends, as *fabscope-perfmgr*(1) last read it, and
where it has come from if it is getting worse. "-" was not read.

Enter opens a link: for each end, charts of the traffic and errors over time, every
error counter that grew, discards included, and the figures of its physical layer.

# OPTIONS

*--state-dir* _DIR_
	The daemon's; /var/lib/fabscope by default. Only its owner and group may
	read it.

*--instance* _NAME_
	Use the state directory of *fabscope-perfmgr@*_NAME_. *fabscope-perfmgr*(1)
	says which is used if neither option is given.

*--live*
	Sweep the fabric here, with no daemon. Up to 200 MB of history are kept
	under $TMPDIR until *top* ends, which it does if that disk fills. This is the default where
	no daemon of this machine has a history, and the options below imply it.
	The physical layer is read only from the first press of *s*: rates every minute,
	and modules within five.

*--interval* _S_, *--node-name-map* _FILE_
	As in *fabscope-perfmgr*(1).

*--ca*, *--port*, *--window*, *--max-rate*, *--timeout*, *--m-key*, *--m-key-file*
	As in *fabscope-live*(7).

# KEYS

[[ *b*, *c*, *e*
:[ Order by traffic, by waiting, or by errors
|  *s*, *S*
:  Order by the next figure of the signal, or the one before
|  */*
:  Show only the links with this text in the name of an end, or the link at _NODE_*:*_PORT_; Esc clears it
|  arrows, *j*, *k*, PgUp, PgDn, *g*, *G*
:  Move
|  Enter, Esc
:  Open the link, and go back
|  *+*, *-*
:  Chart a longer or shorter time, from 30 s to a week
|  *p*, *q*
:  Pause; quit

# LIMITS

The list needs 66 columns to show all its figures. A shard's state directory has
only that shard's ports.

# EXAMPLES

```
fabscope top
fabscope top --live --interval 2
```

# EXIT STATUS

0; or 3 without a terminal, a history or a fabric, or if *--live* cannot save a
sweep.

# SEE ALSO

*fabscope-perfmgr*(1), *fabscope-history*(1)

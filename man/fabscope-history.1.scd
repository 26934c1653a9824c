fabscope-history(1)

# NAME

fabscope-history - show what links did during a period

# SYNOPSIS

*fabscope history* [_OPTION_...] [_NODE_[*:*_PORT_]...]

# DESCRIPTION

Reads the history that *fabscope-perfmgr*(1) keeps, and shows what each end of
each link of the nodes counted. The daemon need not be running. _NODE_ is a
description, host name, GUID, LID or Slurm host list, and may have left the
fabric since. With none, all links are shown. A port's peer is the last that it
had by the end of the period.

# OPTIONS

*--state-dir* _DIR_
	The daemon's; /var/lib/fabscope by default. Only its owner and group may
	read it.

*--instance* _NAME_
	Use the state directory of *fabscope-perfmgr@*_NAME_. *fabscope-perfmgr*(1)
	says which is used if neither option is given.

*-b*, *--begin* _TIME_
	By default an hour before the end.

*-e*, *--end* _TIME_
	By default the latest sweep.

*--step* _S_
	Give a row for every _S_ seconds (or *5m*, *1h*), or with 0 for every sweep.
	By default each port has one row for the whole period.

*--errors*
	Give only the rows that have errors, or whose port was not read.

*--csv*, *--json*
	Give every counter in this format, not a table.

# TIMES

Times are local, in the forms of opareport: _HH:MM_[_:SS_]; _mm/dd/YYYY_,
_dd.mm.YYYY_ or _YYYY-mm-dd_, alone or before a time; and a length of time
before *ago*, such as "*2 hours ago*" or "*90m ago*". *now*, *@*_SECONDS_ since 1970, and ISO 8601
with a zone are taken too. A time without a date is the last such, except that
an end is the first such after its begin.

Each end of the period moves back to the nearest sweep, and the output names the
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

# LIMITS

A shard's history has only that shard's ports. The waiting share assumes the
ticks given in docs/monitoring.md.

# EXIT STATUS

0; or 3 for an unknown node, a period outside the history or with only one
sweep, or any other error.

# EXAMPLES

```
fabscope history -b 02:00 -e 02:30 'gpu[001-064]'
fabscope history -b '1 day ago' --step 10m --errors
fabscope history --step 0 --csv leaf07:27
```

# SEE ALSO

*fabscope-perfmgr*(1), *fabscope-top*(1), *fabscope-check*(1)

fabscope(1)

# NAME

fabscope - find what is wrong with an InfiniBand or Omni-Path fabric

# SYNOPSIS

*fabscope* _COMMAND_ [_OPTION_...] [_FILE_...]++
*fabscope --help* | *--version*

# DESCRIPTION

With no _FILE_ a command reads the live fabric, which needs root or access to
_/dev/infiniband/umad\*_: see *fabscope-live*(7). Files are recognised by their
content, may be compressed or *-*, and merge into one fabric. Wherever a node is
named, its description, host name, GUID or LID will do.

Wherever a port is named, _NODE_*:*_PORT_ will do: _leaf07:27_, or by the label on
the front panel _leaf07:1/14/1_ or _leaf07:14/1_. An adapter with one port is
_gpu12:mlx5\_3_, or just its host if that has no other. Only *report* keeps the
points of opareport, and a silence takes no label.

Every text file, whether a dump, a plan or a configuration, is UTF-8, or UTF-16
with a byte order mark. Its lines end in LF or CRLF. In a dump, a node
description may hold other bytes too.

Wherever an option takes a length of time, the number may have a fraction, and
may end in *ms*, *s*, *m*, *h* or *d*, or in a word such as *minutes*. Without
one it is in seconds; for *--timeout*, in milliseconds. *report -i* rounds up to
whole seconds.

Nothing on a fabric is cleared or changed without an option that says so.
Results go to standard output, and all else to standard error.

*--version* also lists the optional parts that are built in. The commands of a
part that was left out are absent.

For completion in shells, _COMMAND_ *--list-options* prints all of a command's
options, and _COMMAND_ *--list-words* its reports, formats or console commands.

# COMMANDS

*fabscope-check*(1)
	Tell what is wrong, worst first, and what to do.

*fabscope-link*(1)
	Show one cable, with both its ends.

*fabscope-snapshot*(1), *fabscope-diff*(1)
	Save a fabric; say what has changed since.

*fabscope-report*(1), *fabscope-counters*(1)
	opareport's reports and perfquery's counters, on either fabric.

*fabscope-perfmgr*(1), *fabscope-console*(1)
	Watch every port, with history, alarms and metrics; steer that daemon.

*fabscope-top*(1), *fabscope-history*(1)
	Show what links do now; show what they did.

*fabscope-explain*(1)
	Tell why a job failed.

*fabscope-paths*(1), *fabscope-whatif*(1)
	Show what a job's traffic crosses; say what a repair would break.

*fabscope-repair*(1)
	Isolate, restore and verify a link, and keep the record.

*fabscope-export*(1)
	Write Slurm's topology.conf, plans, work orders and drain lists.

*fabscope-decode*(1)
	Show the RDMA and NFS/RDMA in a packet capture.

*fabscope-trace*(1), *fabscope-conns*(1)
	Explain a program's RDMA errors; list RDMA connections.

Started under the name *opareport* or *perfquery*, the program is that tool.

# EXIT STATUS

As for a monitoring plugin: 0 if nothing is wrong, 1 for a warning, 2 for a
critical finding, and 3 if the input or the usage is bad. *report* and
*counters* keep the statuses of the tools that they replace, and *trace* gives
that of its program.

# ENVIRONMENT

*NO_COLOR*
	If it is not empty, there is no colour.

# FILES

The prefix may differ from _/usr_.

_/etc/fabscope/check.conf_
	The site's limits, silences and plan: see *fabscope-check*(1).

_/usr/libexec/fabscope_
	The links *opareport* and *perfquery*. Put it first in *PATH* to use them.

_/usr/share/fabscope_
	JSON Schemas, an example fabric, and rules and a dashboard for monitoring.

_/usr/share/doc/fabscope_
	_guide.md_ goes by task, and _findings.md_ explains each finding.

_/etc/fabscope/perfmgr.conf_, _/var/lib/fabscope_
	The daemon's configuration and history.

_/etc/fabscope/perfmgr-NAME.conf_, _/var/lib/fabscope-NAME_
	The same for the daemon of a further subnet.

# EXAMPLES

```
fabscope check
fabscope check /usr/share/fabscope/examples/faulty-fabric
fabscope --version
```

# SEE ALSO

*libfabscope*(3), *fabscope-debug*(3)

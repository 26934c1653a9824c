fabscope-console(1)

# NAME

fabscope-console - query and steer a running perfmgr, as in OpenSM

# SYNOPSIS

*fabscope console* [*--state-dir* _DIR_] [_COMMAND_...]

# DESCRIPTION

Sends a command to *fabscope-perfmgr*(1), over a socket that only the daemon's
owner can use. With no _COMMAND_ it reads one a line from stdin, until *quit*.
On a terminal it has line editing, a history that is kept in
_DIR_/console.history, and completion of commands and node names with Tab.

*--state-dir* _DIR_
	The daemon's; /var/lib/fabscope by default.

*--instance* _NAME_
	Use the state directory of *fabscope-perfmgr@*_NAME_. *fabscope-perfmgr*(1)
	says which is used if neither option is given.

# COMMANDS

Each may follow *perfmgr* or *pm*, as in OpenSM; either word alone is *status*.

*print_counters*|*pc* _NODE_[*:*_PORT_]
	Print a node's totals. _NODE_ is a description, blanks and all, a host
	name, a node or port GUID, or a LID; names are tried first. Every node of
	that name is printed. A node that has left is shown as "active FALSE".

*print_errors*|*pe* [_NODE_[*:*_PORT_]]
	Print only the error counters, and xmit_wait, that are not zero.

*dump_counters* [*mach*]
	Print the totals of all nodes; with *mach*, between tabs.

*clear_counters*
	Make the three commands above count from zero. No device is reset, and the
	history, the alarms and /metrics stay as they are.

*clear_inactive*
	Forget the nodes and links that are gone, so that their alarms can clear
	and they leave /metrics.

*sweep*
	Read the counters now, even when disabled, and return when that is done.

*rediscover*
	The same, after reading the topology.

*sweep_time* _SECONDS_, *enable*, *disable*
	Set the interval until the next reload; start or stop the sweeps.

*alarms* [*json*]
	Print the open alarms, worst first; with *json*, one object a line.

*ack* _ALARM_ [_NOTE_]
	Mark an alarm, given by its id or key, as being dealt with. The shipped
	Prometheus rules then stop paging for it. A note has at most 256 bytes.

*close* _ALARM_ [_NOTE_]
	Clear an alarm now, as after a repair. The errors that its ports have counted
	are no longer judged. A fault that is still there raises a new alarm.

*status*, *nodes*, *help* [_COMMAND_]
	Print the daemon's state, the names of all nodes, or these commands.

# DIFFERENCES FROM OPENSM

- *dump_counters* prints to stdout, not to a file on the daemon's side.
- *print_counters* without a node asks for one, and does not print all.
- A total that lacks counts, because its counter was stuck, ends in
  " (at least)", or in "+" with *mach*. A counter that a port lacks is "n/a".
- *print_errors* adds the error counters that OpenSM does not read.
- *status* has OpenSM's first three lines, and then its own.
- Control characters in names are printed as \\xNN.
- There are no commands for redirection or ClassPortInfo: both are automatic.

# LIMITS

A command has at most 4,095 bytes, and its answer is awaited for 120 s. The
daemon serves 32 clients at a time.

# EXIT STATUS

0; or 3 if a command was refused, a node was not found, or no daemon answered.

# EXAMPLES

```
fabscope console pc gpu12 mlx5_3
fabscope console perfmgr print_counters 0x0002c90300a1b2c3:27
fabscope console dump_counters mach > counters.tsv
```

# SEE ALSO

*fabscope-perfmgr*(1), *fabscope-history*(1)

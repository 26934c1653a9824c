fabscope-conns(1)

# NAME

fabscope-conns - list RDMA listeners and connections

# SYNOPSIS

*fabscope conns* [*-c*] [*--reset*] [*-w*] [*-n* _SECONDS_] [*--json*] [_PID_]

# DESCRIPTION

Prints a line for each listener and each pending, established or failed connection on this host,
or of process _PID_, which may also be one of its threads. QPs that were paired without a CM are included.

```
CONN[0] RC pending (waiting for the server to accept) for 1.7 s: peer 192.0.2.2:7200, local 192.0.2.1:33098 rxe0 QP 46 INIT, cm_id 0x55f444216670, pid 342 (rping)
```

A process under *fabscope-trace*(1) publishes its own list, with the step that each connect has
reached and the time spent there. It is read from memory, so the process may be hung or stopped.
Only the process's owner and root can read it, and it vanishes with the process.

All else comes from the kernel over netlink, as for *rdma resource show*: other processes, and
kernel users such as NFS. The kernel also supplies the current state of a traced QP.

# OPTIONS

*-c*, *--counters*
	Also show the counters of traced processes, as described in *fabscope-trace*(1).

*--reset*
	Show the counters of _PID_, then start them from zero. No count is lost in between, and
	if the counters cannot be written, they are not reset.

*-w*, *--watch*
	Repeat until interrupted, or until _PID_ ends.

*-n*, *--interval* _SECONDS_
	The time between repeats: at least 0.05, and 1 by default. Implies *--watch*.

*--json*
	Write JSON; with *--watch*, one line each time.

# STATES

[[ *Phase*
:< *States*
|  idle
:  idle
|  listening
:  listening
|  pending
:  on a client: resolving-address, address-resolved, resolving-route, route-resolved, connecting, answered
|  pending
:  on a server: requested (the program has not accepted), accepting (the client has not confirmed)
|  pending
:  unpaired (the QP has not reached RTR)
|  established
:  established, ready (a UD QP)
|  closed
:  disconnecting, disconnected
|  failed
:  rejected, failed
|  unknown
:  unknown

# JSON

The object has *schema* (1), *time*, *incomplete* (null, or what could not be read),
*connections* and, with *--counters*, *counters*. A value that is not known is null.

A connection has *source* (*trace* or *kernel*), *pid* (null for a kernel user), *owner*, *type*,
*phase*, *state*, *ms_in_state*, *device*, *cm_id*, *qp*, *qp_state*, *local*, *peer* and
*peer_qp*. *cm_id* is an address for a traced process, and else the kernel's number.

An entry of *counters* has *pid*, *queues*, *devices* and *process*.

# EXAMPLES

Find what a hung job waits for:

	fabscope conns | grep pending

Show a traced process's traffic in each five seconds:

	fabscope conns --reset --interval 5 4711

# LIMITS

- The kernel keeps no times, and no peer address for a QP without a CM. It lists a wildcard
  listener once for each device.
- The kernel has one CM state for both pending and established, so the QP decides: from RTR on, a
  connection counts as established.
- The kernel does not list a CM identifier until it is bound to a device.
- The kernel has 5 s for each reply.
- A traced process learns of a CM event only when it fetches it.

# EXIT STATUS

0, or 3 for bad usage, a _PID_ that does not exist, counters that cannot be read, or an incomplete
list.

# SEE ALSO

*fabscope-trace*(1), *rdma-resource*(8)

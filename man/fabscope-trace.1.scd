fabscope-trace(1)

# NAME

fabscope-trace - run an RDMA program and explain its errors

# SYNOPSIS

*fabscope trace* [*-m* _MASK_] [*-o* _FILE_] [*--json*] [*--*] _PROGRAM_ [_ARGUMENT_...]

*fabscope trace --library*

# DESCRIPTION

Runs an unmodified verbs, rdma_cm or DAPL program with a tracing library preloaded. By default it
shows each error, with the request, the peer and the likely causes, and a summary at exit.
*fabscope-conns*(1) shows the connections and counters of the program while it runs or hangs.

The command becomes the program, so the pid, signals, output, errno and exit status are the
program's own. Programs that it starts are traced too, each with its own counters.

# OPTIONS

*-m*, *--mask* _MASK_
	What to show; see *MASK*. It replaces the default, *errors,summary*.

*-o*, *--output* _FILE_
	Write to _FILE_, not to stderr. *%p* stands for the pid, *%h* for the host name and *%%* for
	*%*. Without *%p* all processes append to one file. A new file has mode 0600.
	_FILE_ is refused if it is the program, its standard input, a file that its arguments
	name, or a fabric dump.
	If it cannot be written, as on a full disk, the tracer says so and goes on to stderr,
	starting with the note that failed. The program is not disturbed.

*--json*
	Write one JSON object a line.

*--library*
	Print the path of the tracing library and stop.

# MASK

Names or numbers, joined by commas. The bits up to 0x80000 are those of *DAPL_DBG_TYPE*; one that
is not listed has no effect.

[[ *Name*
:[ *Bit*
:< *Shows*
|  errors
:  0x1
:  failed calls, completions, posts, connects and asynchronous errors
|  warnings
:  0x2
:  changes of port state, LID, GID, P_Key, subnet manager or path
|  completions
:  0x4
:  every work completion
|  cm
:  0x8
:  every CM call and event
|  qp
:  0x10
:  QP creation, each change with its mask and attributes, destruction
|  memory
:  0x20
:  opened devices and memory regions
|  async
:  0x40
:  every asynchronous event that the program fetches
|  completion-errors
:  0x80
:  every failed completion, flushes too
|  requests
:  0x100
:  every work request, with its SGE list
|  srq
:  0x800
:  SRQs and their receives
|  counters
:  0x1000
:  at exit, the counters of each QP, each device and the process
|  conns
:  0x2000
:  the connection list, at exit and with the counters
|  established
:  0x8000
:  ESTABLISHED and DISCONNECTED events
|  cm-errors
:  0x80000
:  CM events that are errors
|  summary
:  0x10000000
:  at exit, the process's counters
|  payload
:  0x20000000
:  the first 256 bytes of each send, write and receive; CM private data
|  rpcrdma
:  0x40000000
:  RPC-over-RDMA headers found in sends and receives

*default* is *errors,summary*; *all* is everything but *payload* and *rpcrdma*; *none* is nothing.

*requests*, *completions*, *payload* and *rpcrdma* write a note for each operation, which slows a
program greatly. Without them a successful post or poll takes no lock, makes no system call and
allocates nothing.

# OUTPUT

A note starts with *fabscope[*_host_*:*_pid_*:*_thread_*]*, the time in UTC and the event. Codes
have their names in the verbs API, and an unknown code is a number.

```
fabscope[n01:332:332] 14:49:30.228847Z completion-failed: qp=43 wr_id=0x42 status=REM_ACCESS_ERR status_code=10 vendor_err=0x0 device=rxe0 type=RC peer=192.0.2.2 peer_qp=46 local_gid=::ffff:192.0.2.1 gid_index=1
  request: wr_id=0x42 opcode=RDMA_WRITE remote_addr=0x5635a8479178 rkey=0xbad00 length=100 num_sge=1
    sge[0]: addr=0x5635a84792b8 length=100 lkey=0x215e
  verdict: reached the peer, which refused it
  cause: the rkey is wrong, or the peer has deregistered its region
  cause: remote_addr and the length reach outside the peer's region
  cause: the peer's region or QP lacks REMOTE_WRITE, REMOTE_READ or REMOTE_ATOMIC
```

A JSON note has the same keys, with *schema* (1), *event*, *time_us*, *host*, *pid* and *tid*.
Addresses, keys and codes are strings, and the causes are the array *causes*. The events are
*completion*, *completion-failed*, *post-send*, *post-recv*, *post-refused*, *call-failed*,
*cm-call*, *cm-event*, *async-event*, *device-opened*, *qp-created*, *qp-modified*,
*qp-destroyed*, *srq-created*, *srq-destroyed*, *mr-registered*, *mr-deregistered*, *summary*,
*counters*, *connections*, *nothing-traced*, *limit* and *bad-setting*.

The *verdict* of a failed completion is one of these:

*never-reached-peer*
	The retries ran out, and nothing was ever acknowledged or received on the QP. A peer whose
	answers are all lost looks the same.

*failed-later*
	The retries ran out after the peer had answered, to a request or while connecting.

*refused-by-peer*
	The peer answered with an error.

*receive-failed*
	The peer's message arrived and was refused here.

*local*
	The request failed in this host's adapter.

*flushed*
	The QP had already failed or been closed.

*unknown*
	The status does not tell.

Under *errors* a QP shows its first 16 failed completions, a flush only if nothing explains it,
and a refused post only if its errno differs from the last. All are counted.

A refused *ibv_modify_qp*(3) names the attributes that are missing from the mask or not allowed in
it, and the values that are outside the limits of the device and port. So does a refused
*ibv_create_ah*(3). A refused QP, CQ, SRQ, memory region or connect names each size that is too
large, with the device's limit. Where a path uses GIDs, *local_gid* and *gid_index* give its source.

# COUNTERS

Text leaves out those that are zero. Those from *qps_created* on are not kept for each QP.

*sends*, *send_bytes*
	Requests accepted by a send queue, of any opcode, and the bytes in their SGEs.

*receives*
	Requests accepted by a receive queue or an SRQ.

*send_completions*, *write_completions*, *read_completions*, *other_completions*
	Successful completions on a send queue. An unsignalled request has none.

*receive_completions*, *receive_bytes*
	Successful receives. For UD the bytes include the 40 of the GRH.

*failed_completions*, *flushed_completions*, *refused_posts*
	Failed completions other than flushes; flushes; calls that refused a request.

*qps_created*, *mrs_registered*, *cm_connections*, *cm_events*, *async_events*, *failed_calls*
	Set-up calls and events.

*untracked_objects*
	Objects made past one of the limits below.

A forked child counts from zero. The closing report is also written before an *exec*.

# ENVIRONMENT

Under a launcher, either put *fabscope trace* before the program, or set these with *LD_PRELOAD*.

*FABSCOPE_TRACE_MASK*
	As *--mask*.

*FABSCOPE_TRACE_OUTPUT*
	As *--output*, but an existing file is appended to. Give an absolute path.

*FABSCOPE_TRACE_JSON*
	*1* for *--json*.

# EXAMPLES

Find out why a connect fails:

	fabscope trace --mask default,cm -- rping -c -a 192.0.2.2

Trace every rank of a job, with a file for each process:

	srun fabscope trace -o /scratch/trace.%h.%p ./solver

The same through the environment:

```
mpirun -x LD_PRELOAD=$(fabscope trace --library) \\
       -x FABSCOPE_TRACE_OUTPUT=/scratch/trace.%h.%p ./solver
```

# LIMITS

- Static and set-user-ID programs cannot be traced, nor can work that bypasses libibverbs: mlx5dv
  and DevX posts (the default in UCX) and PSM2. The tracer says so when it saw nothing.
- Only the CM and asynchronous events that the program fetches are seen.
- A process that dies of a signal writes no closing report. Its errors are already written.
- It follows 32 devices, and at a time 16,384 CM identifiers and 16,384 queues: QPs, SRQs and one
  for each device. Past these it says so once. Further queues count towards their device; further
  devices and identifiers work, but are not followed. The last 256 destroyed queues keep their own
  counters.
- To explain a failure it remembers the last requests of each queue: more than the queue holds, up
  to 16,383, or 63 once these lists take 64 MiB together. It keeps a request's first SGE, and not
  the rkey of an atomic. Of a receive's payload, only the first SGE is shown.
- A failed completion names its request only by *wr_id*. The note says when several share it.
- If a post is refused while other threads post to the same QP, the tracer can mistake one of their
  requests for it: *send_bytes* and the request shown may then be wrong.
- A program built with AddressSanitizer needs *ASAN_OPTIONS=verify_asan_link_order=0*.

# EXIT STATUS

The program's. If it did not start: 3 for bad usage, 126 if it cannot be run, 127 if it was not
found.

# SEE ALSO

*fabscope-conns*(1), *fabscope-decode*(1), *fabscope-debug*(3)

fabscope-explain(1)

# NAME

fabscope-explain - tell why a job failed

# SYNOPSIS

*fabscope explain* [*--job* _ID_] [*--hosts* _LIST_] [*-b* _TIME_ *-e* _TIME_] [_OPTION_...] [_LOG_...]

# DESCRIPTION

*explain* finds the first failure in a job's log, lays the pairs of hosts that
failed on the routes of that moment, and weighs that with what
*fabscope-perfmgr*(1) saw. It gives a verdict, what to do, the suspects and a time
line. It sends nothing to the fabric.

A _LOG_ is a file, a folder, an archive, or _-_ for standard input. It may be
compressed. The lines of NCCL, RCCL, PyTorch, UCX, Open MPI, Slurm,
*fabscope-trace*(1), the kernel and OpenSM are known: see _logs.md_. Saved output
of *sacct -P* or *scontrol show job* may stand among the logs, in place of *--job*.

The verdict is one of these:

*THE FABRIC*
	A link, a switch, the routes or a change of LIDs.

*NOT THE FABRIC*
	A host died, a process crashed or ran out of memory, an adapter failed, a
	GID or P_Key is wrong, or the launcher ended the job.

*UNDECIDED*
	The evidence fits both, or neither. The next line says what would settle it.

*NO FAILURE*
	Nothing says that the job failed. Then, or if no log is given, the bandwidth
	that is left to its hosts follows, as in *fabscope-paths*(1).

The first two are _certain_, _likely_ or _possible_. _explain.md_ gives the method.

# OPTIONS

*--job* _ID_
	Ask *sacct* and *scontrol* for the job's hosts, times, state and output file.
	That file is read if no _LOG_ is given. Older Slurm forgets it after a few
	minutes: then give it as _LOG_.

*--hosts* _LIST_
	The job's hosts, in Slurm's syntax. By default they are Slurm's, or those
	that the log names.

*-b*, *--begin* _TIME_, *-e*, *--end* _TIME_
	When the job began and ended. Lines from other times are left aside. If
	neither these nor the log give a time, it is when the log was last changed.

*--state-dir* _DIR_, *--instance* _NAME_
	Which perfmgr's history to use. By default it is this machine's, if it has
	one.

*--fabric* _FILE_...
	Snapshots or dumps of the fabric, in place of a history. Take them soon after
	the failure, with counters and forwarding tables. For RoCE, give the hosts'
	snapshots and the switches' files: they tie the log's GIDs to hosts and ports.

*--resolve*
	Look up the names of the addresses that no line of the logs explains, for at
	most 3 seconds. Without it, no name server is asked.

*--subnet* _NAME_
	The subnet to look at, if there are several and the job's hosts do not tell.

*--node-name-map* _FILE_
	Take node names from _FILE_.

*-c*, *--config* _FILE_
	Limits and silences, as for *fabscope-check*(1).

*-v*, *--verbose*
	Show all suspects, the whole time line, the findings on the job's part of the
	fabric, and why something was not checked.

*--json*
	Print _verdict_, _suspects_, _job_, _failures_ and _timeline_, and _findings_ in
	the form of *check*.

# EXAMPLES

```
fabscope explain --job 4711
fabscope explain --hosts 'gpu[001-064]' -b 02:10 -e 02:55 slurm-4711.out
fabscope explain slurm-4711.out --fabric ibnetdiscover.txt dump_fts.txt
```

# EXIT STATUS

0 if it was not the fabric, or nothing failed; 1 if that is undecided; 2 if it was
the fabric. 3 after an error, or if no line of the logs is known and Slurm gives
no state.

# SEE ALSO

*fabscope*(1), *fabscope-paths*(1), *fabscope-history*(1), *fabscope-perfmgr*(1)

fabscope-export(1)

# NAME

fabscope-export - write a fabric for Slurm, Graphviz and other programs

# SYNOPSIS

*fabscope export* _FORMAT_ [_OPTION_...] [_FILE_...]

# DESCRIPTION

Writes the live fabric, or that of the _FILE_ arguments, in one of these formats:

*slurm*
	_topology.conf_ for the tree plugin, or with *--block* for the block plugin.
	A host is the first word of its adapters' names, without a domain.

	A spine that has hosts gets a leaf _NAME-hosts_ for them. Where no switch
	stands above all hosts, as in a torus, one called _fabric_ is added. A switch
	without a name of its own, or with one of Slurm's keywords, is _sw-GUID_.

*dot*, *graphml*
	A graph whose node ids are GUIDs and whose edges are links, with their ports
	and rates. GraphML also has each node's type, host, tier, pod and rail.

*ibnetdiscover*
	That program's topology text, which ibsim loads too. Omni-Path's speeds are
	written as the nearest of FDR, EDR, HDR and NDR.

*plan*
	A cabling plan as CSV, for *fabscope check --plan*.

*aliases*
	The *alias* lines that _check.conf_ still needs for the names of a plan, or
	nothing. They are guessed from spelling and cabling, so read them first.

*repairs*
	A work order as CSV: a row for each thing to do at a rack, in order of rack.
	The rows of one _job_ must be done in their order; they then never need a
	port that is occupied. _docs/work-order.md_ explains the columns.

*drain*
	A host list of the hosts that findings of *check* affect, or nothing if there
	are none. It covers all subnets. A host is affected by a finding inside it, at one of its adapters or at the
	switch port that one is cabled to, by a lost rail, by a route that does not reach
	it, by being one of many that are absent from a switch, and by its switch being
	absent or not answering. Trouble between switches, and silenced findings, drain
	nobody. Nor do firmware and software that are only older than on similar hosts,
	unless *--kind* names them. If nothing tells which hosts such a switch had, it prints the others,
	says so and exits with 3. *--severity critical* drains on measured facts alone,
	so there only a plan or memory can tell. *--json* has _"complete": false_ then,
	and also if the fabric was not read whole.

*resume*
	A host list of the drained hosts whose faults are over, or nothing if there
	are none. Standard error says why each other one stays drained. A host stays
	if *drain* would list it, or if it is not seen to be sound: it is absent, a
	link of it is missing, under repair or not Active, or the counters of one were
	not read, in any subnet. If other hosts sent their facts, it must have sent its
	own too; so give the hosts' files to resume one that they drained. It also stays while its alarm has not cleared, and while its fault
	has a silence with an end. A silence without an end accepts the fault.

*slurm* and *drain* leave out each name that is not one host's, and say so on
standard error: Slurm's keywords _ALL_ and _DEFAULT_ in any letter case;
_localhost_, _none_ and similar names; a bare adapter name such as _mlx5_0_; a
factory name; and a name that two cards give with the same adapter, as hosts
made from one image do. *--node-name-map* gives such hosts their names.

# OPTIONS

*-o*, *--output* _OUT_
	Write to _OUT_, which is replaced whole or not at all. It is refused if _OUT_
	is an input, another file in an input folder than an earlier export, or a
	fabric dump of another kind. If the fabric was not read whole, a file that
	exists is kept as it is.

*--node-name-map* _FILE_
	Take node names from _FILE_.

The options for a live fabric are in *fabscope-live*(7).

## For slurm

*--adapters* _LIST_
	Place each host by these adapters: names, Ethernet interfaces or shell patterns, such as _mlx5_3_.
	In a tree, a host is listed under the leaf of each. The default is its first
	adapter, in the order of their names.

*--block*
	Write one block for each leaf. In a rail-optimised fabric, and without
	*--adapters*, the hosts that share their leaves are one block.

*--block-sizes* _LIST_
	Also write *BlockSizes*, such as _18,36,72_: each is the first times a power
	of two. Implies *--block*.

## For aliases, repairs, drain and resume

*--plan* _FILE_, *--plan-columns* _LIST_, *--memory* _DIR_|_FILE_|*off*, *--config* _FILE_
	As for *fabscope-check*(1), with the same defaults: the site's _check.conf_
	and perfmgr's memory. With a plan, *drain* lists miswired hosts, and absent
	ones whose adapter the plan names.

*--state-dir* _DIR_, *--instance* _NAME_, *-b*, *--begin* _TIME_, *-e*, *--end* _TIME_
	Judge perfmgr's store, as *check* does, and send nothing. It is an error if
	that daemon has stopped, unless a period is given.

*--json*
	Print *schema* (1), and: for *repairs*, its *rows*; for *drain*, *hostlist*,
	and *hosts* with each one's worst finding; for *resume*, *hostlist*, *hosts*,
	and *held* with each one's reason.

## For drain and resume

*--severity* _LEVEL_
	The least that counts: _warning_, the default, or _critical_.

*--kind* _LIST_
	Only findings of these kinds count. They may be shell patterns.

*--alarms*
	Go by perfmgr's alarms instead of judging its store again: drain the hosts of
	those that are active, and resume a host when its alarms have cleared.

*--reasons*
	For *drain*: print a line for each host, worst first, with the kind and the
	summary of its worst finding.

*--drained* _HOSTS_
	For *resume*: the drained hosts, as a host list. Without it *sinfo* is asked.

*--drained-for* _TEXT_
	For *resume*: ask *sinfo* for the hosts whose reason begins with _TEXT_. The
	default is _fabscope_.

# THE HOOK FOR SLURM

With this line in _perfmgr.conf_, the daemon drains the hosts of its alarms, and
resumes them when those have cleared:

	hook = /usr/share/fabscope/hooks/slurm-drain

A reason begins with _fabscope:_, or for the daemon of an instance with
_fabscope/NAME:_. The hook resumes only hosts that still have such a reason. It
leaves alone a host that has any other, and one that Slurm's power saving has
switched off. It only undrains, so a host that Slurm has also set down stays down.

Each run compares all alarms with all hosts. So a host that you resume while its
alarm is active is drained again: silence the fault first. The hook can also be
run by hand or by a timer, and *--dry-run* only prints what it would do. It
exits with 1, and resumes nobody, if a daemon's store cannot be read.

Its settings are shell variables in _slurm-drain.conf_, beside _perfmgr.conf_:

*max_drained*=8
	The most hosts that it keeps drained. The worst are taken, and the rest logged.

*severity*=warning, *kinds*=_LIST_
	As the options above. By default: links that have errors or a poor signal, flap,
	are slow, inactive, missing or under repair, and nodes that do not answer.

*state_dirs*=(_DIR_...)
	The stores of all daemons that watch these hosts, so that a host is resumed
	only when it is sound on every subnet. The default is the calling daemon's.

*dry_run*=no
	With _yes_, it changes nothing and logs what it would do.

# EXAMPLES

```
fabscope export slurm -o /etc/slurm/topology.conf
fabscope export dot fabric.fab | dot -Tsvg > fabric.svg
hosts=$(fabscope export drain --severity critical) && [ "$hosts" ] &&
	scontrol update nodename="$hosts" state=drain reason=fabscope
fabscope export resume --drained 'gpu[001-008]'
fabscope export repairs --plan cabling.csv -o repairs.csv
```

# EXIT STATUS

0 if the export was written. 1 if it was, but the fabric was not read whole, so
that nodes or links may be lacking; *drain* and *resume* say so too, but exit with 0.
Otherwise 3, as when _OUT_ was kept.

# SEE ALSO

*fabscope-check*(1), *topology.conf*(5)

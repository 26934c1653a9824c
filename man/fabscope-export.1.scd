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

*drain*
	A host list of the hosts that findings of *check* affect, or nothing if there
	are none. A host is affected by a finding at one of its adapters or at the
	switch port that one is cabled to, by a lost rail, by a route that does not reach
	it, by being one of many that are absent from a switch, and by its switch being
	absent or not answering. Trouble between switches, and silenced findings, drain
	nobody. If nothing tells which hosts such a switch had, it prints the others,
	says so and exits with 3. *--severity critical* drains on measured facts alone,
	so there only a plan or memory can tell. *--json* has _"complete": false_ then,
	and also if the fabric was not read whole.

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
	Place each host by these adapters: names or shell patterns, such as _mlx5_3_.
	In a tree, a host is listed under the leaf of each. The default is its first
	adapter, in the order of their names.

*--block*
	Write one block for each leaf. In a rail-optimised fabric, and without
	*--adapters*, the hosts that share their leaves are one block.

*--block-sizes* _LIST_
	Also write *BlockSizes*, such as _18,36,72_: each is the first times a power
	of two. Implies *--block*.

## For drain

*--severity* _LEVEL_
	The least that counts: _warning_, the default, or _critical_.

*--plan* _FILE_, *--plan-columns* _LIST_, *--memory* _DIR_|_FILE_|*off*, *--config* _FILE_
	As for *fabscope-check*(1), with the same defaults: the site's _check.conf_
	and perfmgr's memory. With a plan, miswired hosts are listed, and absent
	ones whose adapter the plan names.

*--json*
	Print *schema* (1), *hostlist*, and *hosts* with each one's worst finding.

# EXAMPLES

```
fabscope export slurm -o /etc/slurm/topology.conf
fabscope export dot fabric.fab | dot -Tsvg > fabric.svg
hosts=$(fabscope export drain --severity critical) && [ "$hosts" ] &&
	scontrol update nodename="$hosts" state=drain reason=fabric
```

# EXIT STATUS

0 if the export was written. 1 if it was, but the fabric was not read whole, so
that nodes or links may be lacking; *drain* says so too, but exits with 0.
Otherwise 3, as when _OUT_ was kept.

# SEE ALSO

*fabscope-check*(1), *topology.conf*(5)

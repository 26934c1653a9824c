fabscope-whatif(1)

# NAME

fabscope-whatif - say what pulling a cable or a switch would do

# SYNOPSIS

*fabscope whatif* [*--cable* _CABLE_]... [*--switch* _NODE_]... [_OPTION_...] [_FILE_...]

# DESCRIPTION

Takes cables and switches out of a model of the live fabric, or of that in the
_FILE_ arguments. It changes nothing. It tells:

- the hosts that are cut off, and those left with fewer ports. The fabric is the
  connected part that has the most hosts' ports; only switches connect.
- whether the master subnet manager is cut off, and a standby is left.
- the routes between the other hosts that break until the manager reroutes, as
  ordered pairs of adapter ports. This needs forwarding tables, which are not
  read on Ethernet.
- the bandwidth that is left: of the uplinks of each tier and of each switch
  that loses some. Where there is no tree, of all links between switches.
- the cables and switches whose failure would then divide the fabric.

With neither *--cable* nor *--switch*, it lists the single points of failure:
each switch, and each cable between switches, without which hosts are cut off.
So is a switch that cuts off no host but parts hosts' ports from each other, as
the lone spine between rails does; and the host or switch that runs the only
subnet manager. Hosts that hang on one cable are counted.

# OPTIONS

*-c*, *--cable* _CABLE_
	_NODE_:_PORT_, with a port's number or front-panel label; a cable's serial
	number; or a host or adapter, for all its cables. A node is a name, a host
	name, a GUID or a LID.

*-s*, *--switch* _NODE_
	A switch, or the name that the chips of one InfiniBand director share.

	Both options can be repeated, and take ranges: _spine[01-04]_,
	_leaf07:[19-22]_. A range of ports takes those that have a cable, and is an
	error if a node has none of them.

*-v*, *--verbose*
	Do not shorten lists.

*--json*
	Print *schema* (1), *status*, *input_complete*, *cables_removed*,
	*switches_removed*, *cut_off*, *weakened*, *manager_cut_off*, *routes* (null
	without tables), *bandwidth*, *hosts_on_one_cable* and *single_points*.
	The *kind* of a single point is _switch_, _cable_ or _manager_.

*--node-name-map* _FILE_
	Take node names from _FILE_.

The options for a live fabric are in *fabscope-live*(7).

# LIMITS

A host counts as connected if any path of cables leads to it. A routing engine
that forbids some turns, such as ftree or updn, may not use that path. Routes
are the static ones: adaptive routing may avoid a dead link at once. Bandwidth
is a sum of link rates, not the throughput of any traffic.

Every single point of failure has its count of hosts. The hosts are listed for
the worst points first, until the lists have taken about two million steps, and
32 for each node. Only a chain of many hundreds of switches gets there. The rest
then have _(not listed)_, or null in JSON; *--cable* or *--switch* lists the
hosts of any one.

# EXAMPLES

```
fabscope whatif --cable leaf07:27
fabscope whatif --switch 'spine[01-02]' fabric.fab
fabscope whatif
```

# EXIT STATUS

2 if hosts or the last subnet manager are cut off. 1 if routes break, hosts lose
ports, a standby manager must take over, or the fabric or its tables were not
read whole. 3 if the question could not be answered. Otherwise 0, also for a
list of single points of failure.

# SEE ALSO

*fabscope-paths*(1), *fabscope-check*(1)

fabscope-diff(1)

# NAME

fabscope-diff - say what changed in a fabric, or in a whole site

# SYNOPSIS

*fabscope diff* [_OPTION_...] _OLD_ [_NEW_...]

# DESCRIPTION

Compares _OLD_ with _NEW_, or with the live fabric. _OLD_ is one file, folder or
archive in any format that *check* reads. Several _NEW_ files merge into one
fabric. Nodes are matched by GUID, so a new LID or a reboot changes no cabling.

These are changes of cabling or hardware:

*node-gone*, *node-added*
	Its links are not listed on their own.

*node-replaced*
	A new GUID has an old node's name, or sits on its cables. An adapter that
	carries another host's name is one node gone and one added.

*link-gone*, *link-added*, *link-moved*
	A link has moved if one of its ends now leads elsewhere. A swap is two.

*link-slowed*, *link-faster*, *link-inactive*, *link-active*
	Its data rate changed, or whether it can carry traffic.

*cable-replaced*
	The module has another serial number.

These are not:

*manager-changed*
	A subnet manager has appeared or gone, or has another state or priority. A
	failover is two: the old master and the new one.

*node-renamed*, *firmware-changed*, *lid-changed*
	With the old and the new value.

*mtu-changed*
	The MTU in use on a working link. On Omni-Path, also that of a single VL.

*setting-changed*
	Another setting of a switch or a working link, such as *vls_active*,
	*width_enabled*, *speed_enabled* or *fec_mode*. A change from or to 0 is not
	seen, since 0 also means that the input lacks the setting. P_Keys and QoS
	tables are not compared.

*counter-grew*
	An error counter, with its rate if both inputs tell their time. A counter
	that fell was reset, and all of its new value counts.

*routes-changed*
	For each switch, how many destinations leave by another port. Destinations
	are ports, not LIDs.

On Ethernet, ports are matched by name, and *setting-changed* covers *pfc*, *ecn*,
*watchdog*, *trust*, *pause* and *dscp_priority* of every port, also from or to off.

An MTU or a setting that changed alike at both ends of a link is one change.
What only one side holds, and counters that are stuck at their maximum, are
listed as not compared.

# SITES

Subnets are paired by their switches, whatever they are called, and hosts by name.
A subnet or a host that only one side has is listed as not compared. For the live
side of a site with several subnets, give *--ca all*.

A change that is alike in many hosts is listed once, with their host list. These are of hardware:

*adapter-gone*, *adapter-added*, *adapter-replaced*, *pcie-changed*
	An RDMA device, its GUID, or the width or speed of its PCIe link.

*link-slowed*, *link-faster*, *link-inactive*, *link-active*
	As the host sees a port that is in no subnet.

These are not:

*firmware-changed*, *driver-changed*, *kernel-changed*
	A module that was loaded or unloaded counts as a driver.

*mtu-changed*, *setting-changed*
	Such as the locked-memory limit, _nccl.conf_, the IPoIB mode, the routable
	GID's index, or an Ethernet interface's flow control.

# OPTIONS

*-v*, *--verbose*
	List every change, not only the first few of each kind.

*--json*
	Print *schema* (1), *cabling_changed*, *seconds*, *changes*,
	*saturated_counters* and *not_checked*. A change has *kind*, *cabling*,
	*summary*, and *before* and *after* with their *ports*; one of the two may be
	null. Growth adds *counter*, *count*, *at_least* and *per_second*.
	*before* and *after* hold the *mtu* in bytes, the *value* of a *setting* as
	text, or the *manager* with its *port_guid*, *state* and *priority*; that is
	null where none runs. *index* is the VL of a value that each VL has. In a site,
	a change has its *subnet*; or, inside hosts, their *hosts*, the *device*, the
	*setting* and its *value*, but no ports.

*--subnet* _NAME_
	Compare only the subnet that has this name in _OLD_.

*--live*
	Read the live fabric beside the _NEW_ files, such as those of hosts.

*--traffic*
	Compare the traffic and congestion counters too.

*--node-name-map* _FILE_
	Take node names from _FILE_, on both sides.

The options for a live fabric are in *fabscope-live*(7).

# EXAMPLES

```
fabscope snapshot -o before.fab     # then do the repair
fabscope diff before.fab
fabscope diff --json monday.fab tuesday.fab
```

# EXIT STATUS

0 if cabling and hardware are the same, 1 if they changed or one of the two was
not read whole, or _NEW_ lacks a subnet, some hosts, or the files of some
Ethernet switches; 3 if they could not be compared.

# SEE ALSO

*fabscope-snapshot*(1), *fabscope-check*(1)

fabscope-live(7)

# NAME

fabscope-live - reading the fabric that this host is plugged into

# DESCRIPTION

With no _FILE_, *fabscope check*, *snapshot*, *report* and the other commands read the live
fabric. They need access to _/dev/infiniband/umad\*_, which usually means root. They only read:
nothing is reset or changed without an option that says so.

On InfiniBand, nodes, links and forwarding tables are read by directed route, which needs no subnet
manager. Counters and firmware versions need LIDs and routes. A node that does not answer is named
by the switch and port that lead to it, and what lies behind it is unknown, not missing. Without *--ca all*, a run
reads one subnet; the host's other subnets are listed as not checked.

From NVIDIA's InfiniBand devices, the bit error rates of every linked port are read too. At suspect
ports, and at those that should have a link, so is the rest of the physical layer: the FEC
histogram, retransmissions, the status code, link-down reasons and the module. A device gets one
such query at a time. A model that falls silent or slow is no longer asked, and is listed as not
checked.

# OPTIONS

*--ca* _NAME_, *--port* _N_
	The local adapter and port. The default is the first port that is Active, or else the first
	with a link. The adapter decides between InfiniBand and Omni-Path.

	*--ca all* reads each subnet that this host is on, side by side, and each through one port.
	A port that cannot be used is named. The other options hold for each subnet. A command
	that works through one port, such as *link* or *report*, refuses it.

*--subnet* _NAME_
	Of the subnets in the files, the histories or *--ca all*, use only this one. A command that
	works on one subnet needs it unless its question tells which. _site.md_ explains the names.

*--live*
	Read the live fabric although files are given: those of hosts, of Ethernet switches or of
	other subnets. *--ca* and *--port* imply it if the files hold no InfiniBand or Omni-Path
	subnet. It is for *check*, *snapshot* and *export*.

*--interval* _S_
	Read the counters twice, _S_ seconds apart, to tell errors that are growing from old ones. If a
	link, node or subnet manager fails meanwhile, the fabric is read again and judged as it is then.

*--window* _N_
	Keep at most _N_ subnet management queries in flight, and _N_ others; from 1 to 256. The
	defaults are 16 and 64. Whatever _N_ is, one node has at most 2 and 4, and every window
	halves when queries are lost. A query that is long overdue no longer counts against _N_.
	Fewer than 128 subnet management queries, and 16 to the subnet administrator, are ever
	unanswered, since newer kernels hold back any more.

	On Omni-Path, a device has at most 2 queries, and _N_/2 devices are asked at once. The
	default is 20, which is the pace of the vendor's fabric manager.

*--max-rate* _N_
	Send at most _N_ packets a second, retries included. The repeats that the kernel makes, to a
	manager and on Omni-Path, are made up for afterwards. By default, and with 0, the windows
	set the pace.

*--timeout* _MS_
	The longest that a reply may take; 1000 by default. A query is sent again after an eighth of
	this (on Omni-Path, a quarter, or 250 ms if that is more), and a node is given up after about
	twice this. Where packets are being lost, it is tried for longer.

	A subnet administrator is given four times this, and
	InfiniBand's subnet manager at least 5 seconds.

*--m-key* _KEY_
	The subnet's M_Key. A node that is protected by a key ignores queries without it, and so
	looks dead. Other users of the host may see _KEY_ as the program starts, so prefer a file.

*--m-key-file* _FILE_
	Each port's M_Key, from OpenSM's _guid2mkey_, usually in _/var/cache/opensm_. OpenSM's file
	_neighbors_ is read too if it lies beside it; without it, a node that is not yet known is
	tried with *--m-key*, or else with the key of the switch before it. _guid2vskey_ and
	_guid2pmkey_ are read from the same folder: they guard NVIDIA's registers and the counters.
	Keys never reach a snapshot or a report.

*--sl-maps*
	Also read SL-to-VL maps, VL arbitration and the SL of each path. That costs a query for each
	pair of ports of each switch. *check* and *snapshot* fetch the maps and SLs by themselves
	when they suspect a credit loop, as under lash, dfsssp, nue and torus-2QoS.

*--cables*
	Also read each cable's vendor, serial number and readings. That costs three to six slow queries
	for each end, and only NVIDIA (Mellanox) devices are asked. On Omni-Path this and *--sl-maps*
	are cheap, and are the default.

*--skip* _LIST_
	Leave out some of *counters*, *routes*, *multicast*, *managers*, *pkeys*, *firmware* and *phy*.
	*phy* is the physical layer, whose parts are *rates*, *histograms*, *retransmissions*, *status*,
	*reasons*, *modules* and *sensors*. It is left out with *counters* and with *firmware* too.
	*all* leaves only nodes and links.

*--mad-stats*
	Print on stderr how many packets were sent and lost.

# THIS HOST ALONE

*fabscope check --host* reads this machine's adapters from sysfs. It needs no privilege and sends
nothing, so it suits a job prolog. It takes *--ca*, *--port*, *--interval*, *--json* and the
settings of *check*. Its exit status is that of *check*, and 3 if there is no adapter.
*FABSCOPE_ROOT* names a folder that holds _sys_, _proc_, _dev_ and _etc_, if not _/_.
*FABSCOPE_SYSFS* names _sys_ alone; the other three are then not read.
*FABSCOPE_LLDPD_SOCKET* names the socket of lldpd, which is asked for the neighbours of RoCE ports.

*link-missing*
	A port is down. Critical if no port is Active, or if *--ca* or *--port* named it. Only info
	if it has never lost a link and looks spare: disabled, in Ethernet mode, or on a card whose
	other port is Active. Otherwise a warning.

*link-inactive*
	A port has a link but is not Active. Critical.

*link-slow*
	A port is slower than another of the same model, or an InfiniBand link has one lane, or runs
	below QDR on an adapter made for PCIe 3, or below FDR on a later one. A warning.

*pcie*
	A warning if the PCIe link is below the adapter's best and too slow for the port; info if
	only one of those holds.

*link-errors*, *link-flapping*
	A counter is above its limit, or stuck: a warning. With *--interval*, one that grows is a
	warning, or critical above its limit, and one that has stopped is called old.

*transport*
	RoCE and RDMA transport counters that are not zero, or with *--interval* that grew. Packets
	with a bad checksum are a warning. Retries and congestion are info, since sound fabrics have
	them too.

# LIMITS

These are InfiniBand's.

- A directed route has at most 63 hops. What lies further is reported as unread.
- Where a switch does not say where its multicast table ends, it is read until a stretch as long
  as all before it is empty on every switch.
- Beyond about 2,000 hosts, the SLs of paths are asked for one host on each switch, and the output
  says so.
- Bit error rates are read only from NVIDIA devices that offer their registers by block access.
- Adaptive routing tables and multicast group members are not read.

# EXIT STATUS

No adapter, no permission, a port that is down and a port in Ethernet mode each give 3 and one line
that says what to do. An interrupt ends the program at once, and leaves no partial snapshot.

# SEE ALSO

*fabscope-check*(1), *fabscope-counters*(1), *fabscope-report*(1)

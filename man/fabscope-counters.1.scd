fabscope-counters(1)

# NAME

fabscope-counters - read, sum and reset port counters

# SYNOPSIS

*fabscope counters* [_OPTION_...] [_NODE_ [_PORTS_ [_RESET-MASK_]]]

*perfquery* [_OPTION_...] [_NODE_ [_PORTS_ [_RESET-MASK_]]]

# DESCRIPTION

Asks one node's performance agent for its counters, and prints them in the layout of
*perfquery*(8). Started through a link named *perfquery*, it takes that program's place. It needs
access to _/dev/infiniband/umad\*_, which usually means root, and an Active local port. Nothing is
reset without *-r* or *-R*.

_NODE_ is a LID, a node or port GUID, a node description or a host name. A number is read as C
reads it, so 0x20 and 040 are both 32. A name, or a GUID without *-G*, is looked up in a sweep of
the fabric's nodes and links. With no _NODE_, the local port is read.

_PORTS_ is a number, or a list such as *1,4,8*, *1-10* or *2-3,5*. Port 255 is all ports together.
As in perfquery, a number that starts with 0x is hexadecimal, and one that starts with 0 is octal.
_NODE_*:*_PORT_ names one port, and takes neither _PORTS_ nor *-a*.
With no _PORTS_, a switch is asked for port 0, and an adapter for the port that has the LID.

_RESET-MASK_ picks the counters to reset; the default is all. Bits 0 to 15 are the attribute's
CounterSelect, and bits from 16 its CounterSelect2. For the plain counters, 0x0fff is the errors,
0xf000 is data and packets, and 0x10000 is PortXmitWait. With *-x*, 0xff is data and packets, and
the 64-bit error counters start at bit 16. With *-T* the mask is the 64-bit CounterSelect.

# OPTIONS

## What to read

The default is PortCounters. If several are given, the first in this list is read.

*-X*, *--xmtsl*; *-S*, *--rcvsl*
	Data sent, or received, on each SL.

*-D*, *--xmtdisc*; *-E*, *--rcverr*
	The causes of discards, or of receive errors.

*-T*, *--extended_speeds*
	Block and FEC errors, in the layout of the port's FEC mode.

*--oprcvcounters*, *--flowctlcounters*
	Packets and data by opcode; flow control packets.

*--vloppackets*, *--vlopdata*, *--vlxmitflowctlerrors*, *--vlxmitcounters*, *--swportvlcong*
	For each VL: packets and data by opcode, flow control errors, ticks spent waiting, and
	discards from congestion.

*--rcvcc*, *--slrcvfecn*, *--slrcvbecn*, *--xmitcc*, *--vlxmittimecc*
	Congestion control: notifications received, in all and by SL, and time spent congested, in
	all and by VL.

*-c*, *--smplctl*
	PortSamplesControl. It can be neither summed nor reset.

*-x*, *--extended*
	PortCountersExtended, whose counters have 64 bits. A device that does not advertise them is
	asked anyway, after a warning.

## Which ports, and resetting

*-a*, *--all_ports*
	Print one block, as port 255, for all ports or for those listed. A device with AllPortSelect
	adds up all its ports itself. Otherwise each port is read, an adapter's at its own LID, and
	each counter's sum stops at the most that its own width holds. A single port given as _PORTS_ is read alone.

*-l*, *--loop_ports*
	With *-a* or port 255, print each port instead of the sum.

*-r*, *--reset_after_read*
	Read, print, then reset. If the output cannot be written, nothing is reset. A line on stderr
	names the ports that were reset.

*-R*, *--Reset_only*
	Reset without reading, and name the ports on stderr.

*--json*
	Print JSON: see below.

## Addressing

*-G*, *--Guid*
	_NODE_ is a port GUID. The subnet manager is asked for its LID; if it does not answer, the
	fabric is swept.

*-L*, *--Lid*
	_NODE_ is a LID.

*--node-name-map* _FILE_
	Know nodes by the names in _FILE_.

*-C*, *--Ca* _NAME_; *-P*, *--Port* _N_
	The local adapter and port. The default is the first that is Active.

*-s*, *--sm_port* _LID_
	Where the subnet manager is, if not where the local port says.

*-y*, *--m_key* _KEY_
	The M_Key, which is needed to list a node's ports or to find it by name. *-* asks for it on
	the terminal.

*-t*, *--timeout* _MS_
	The longest that a reply may take; 1000 by default.

*-z*, *--config* _FILE_
	Take *CA*, *Port*, *timeout* and *m_key* from _FILE_ and not from
	_/etc/infiniband-diags/ibdiag.conf_. The command line overrides them.

*-e*, *--errors*; *-v*, *--verbose*; *-d*, *--debug*
	Print on stderr how many queries were sent and lost.

*-h*, *--help*; *-V*, *--version*
	Print a summary of the options, or the version.

*--ca*, *--port*, *--window*, *--max-rate*, *--m-key* and *--m-key-file* work as in
*fabscope-live*(7).

# JSON

```
{"schema": 1, "lid": 3, "node": "leaf07", "attribute": "PortCounters",
 "capability_mask": 4864, "capability_mask2": 0, "unread": [],
 "ports": [{"port": 255, "counters": {"SymbolErrorCounter": 65535, ...},
            "saturated": ["SymbolErrorCounter"], "sum_of": [1, 2, 3]}],
 "reset": []}
```

*node* is null unless the node was looked up in a sweep. A counter that the device does not offer
is null. A *saturated* counter is at its maximum, and means "at least". *sum_of* is there only if
this program made the sum. *unread* lists the ports that could not be read or added. *reset* lists
those that were reset; with *-R*, *ports* is empty. Data counters count words of 4 bytes.

# DIFFERENCES FROM PERFQUERY

- Errors go to stderr, and all messages have their own wording.
- QP1Dropped is the device's own counter, and 0 if it has none. perfquery prints the value of
  VL15Dropped there, except with *-x*.
- A list of ports means what it says. Ranges and commas mix, a repeated port counts once, *-a -l*
  keeps to the list, and anything else is refused before a query is sent.
- *-a*, *-l* and lists work with every attribute but that of *-c*.
- An adapter that refuses port 0 is asked for the port that has the LID.
- A port that cannot be read, or with *-T* has another kind of FEC than the first, is left out of
  the sum and is not reset. The others are printed, and the exit status is a failure.
- A reset, and a sum that reached its maximum or covers only a list, are noted on stderr.
- A reset mask is sent as given: 0 resets nothing, and *-x* adds no bits to it.
- The output of *-T* is never cut short, and *-a* works on an agent that redirects.
- Queries use the SL that the subnet manager gives for the path, and the default partition
  wherever it stands in the port's P_Key table.
- More than three arguments are refused.

# OMNI-PATH

All of a port's counters are printed at once, under InfiniBand's name where the meaning is the same.
Data counts in flits of 8 bytes. The node is found through the fabric manager, and its own agent is
asked. In a sum, LinkQualityIndicator is the lowest. A _RESET-MASK_, and any attribute but *-x*, is
refused. The JSON has *data_unit_bytes*, and no capability masks.

# EXIT STATUS

0 on success, and otherwise 3. Under the name *perfquery* it is 2 for a bad option and 255 for any
other failure.

# EXAMPLES

```
fabscope counters leaf07 27          # one switch port
fabscope counters -x gpu12           # a host's 64-bit counters
fabscope counters -a -l --json 32    # every port of LID 32
fabscope counters -R 32 2 0x0fff     # reset one port's error counters
```

# SEE ALSO

*fabscope-check*(1), *fabscope-live*(7)

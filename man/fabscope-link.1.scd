fabscope-link(1)

# NAME

fabscope-link - show one cable, with both its ends

# SYNOPSIS

*fabscope link* [_OPTION_...] _NODE_*:*_PORT_ [_FILE_...]

*fabscope link* [_OPTION_...] _FILE_

# DESCRIPTION

Shows all that is known of one link, on 80 columns. The port that you name is on
the left, and the other end on the right. *fabscope*(1) tells how to name a port.
A _FILE_ that has only one port, such as an output of mlxlink, needs no name.

With no _FILE_ it reads the live fabric. It finds the topology, and then reads
counters, registers and modules at these two ports only. If the port has no link,
it also reads why at the ports where the cable may lead. Nothing is cleared.

The findings are those of *fabscope-check*(1) that name one of the two ports,
and those of a hot or silent device at either end. A port without a link is a
warning here, though *check* passes over an unused port. Live, no other link's
errors are read, so a link is held against its limits but not against others.

# THE SCREEN

A row is left out if neither end has it, and *-* stands for one end that lacks
it. The lines at the bottom say what was not read, and what could not be judged
of this link, such as a rate with no limit or too few bits.

*State*, *Rate*, *Status*, *Last link-down*
	The last two are the firmware's codes, in words. _other end_ is what this
	end heard from its peer.

*Error counters*
	Those that are above 0 at either end. A count after *+* is the growth during
	*--interval*, or during the period of *--state-dir*.

*Bit error rates*
	Of each end's receiver: _raw_ before forward error correction (FEC),
	_effective_ after it, and _symbol_ after retransmission too. Beside each is
	the vendor's limit, marked _ABOVE_ if the rate is past it. Two limits mean
	that the cable, code or chip is unknown. A star marks a rate of the recent
	period; any other is since the counts were cleared.

*Wrong symbols*
	The FEC histogram: how many codewords had so many wrong symbols. A bar has
	one mark for each digit of the count. The closer the bars come to what FEC
	can mend, the smaller is the link's margin.

*Light*
	For each lane, what the other end sends, what this end receives, and the loss
	between them in dB. With only one end, _sent_ is that end's own laser.
	Darkness on all lanes of a link that is up is marked as _not trusted_.

*Module*
	Vendor, part, kind, serial number, temperature and supply.

*Trend*
	From perfmgr's history, in 12 steps over a week, or from *-b* to *-e*. The
	marks rise from *\_* through *.*, *-*, *=* and a star to *#*; a blank is no
	reading. A step has its worst figure or the sum of its counts. The first and
	the last figure follow. A live reading has a trend too, if a perfmgr on this
	host remembers the subnet.

Without *-v*, the screen has at most four counters, four trends, three findings,
and six rows of the histogram, whose lowest bins then share a row.

# OPTIONS

*-v*, *--verbose*
	Show everything, with each chip's temperature and the lasers' bias.

*--json*
	Print *schema* (1), *status*, *ends*, and the *findings*, *silenced* and
	*not_checked* of *check*. What an end did not give is null, and is listed in
	its *not_read*. Light is in dBm, and lanes count from 1. The whole form is in
	_link.schema.json_.

*--interval* _S_
	Read the live link twice, _S_ seconds apart, for its recent rates.

*--state-dir* _DIR_, *--instance* _NAME_, *-b*, *--begin* _TIME_, *-e*, *--end* _TIME_
	Take the readings from perfmgr's history, and send no query.

*-c*, *--config* _FILE_, *--plan* _FILE_, *--memory* _DIR_|_FILE_|*off*
	As for *check*. A plan or a memory tells where a dark port should lead.

*--node-name-map* _FILE_
	Take node names from _FILE_.

The options for a live fabric are in *fabscope-live*(7).

# EXAMPLES

```
fabscope link leaf07:27
fabscope link gpu12:mlx5_3 --interval 60
fabscope link leaf07:27 --state-dir /var/lib/fabscope -b 02:00 -e 02:55
fabscope link leaf07:27 fabric.fab
```

# EXIT STATUS

0 if nothing is wrong with the link, 1 for a warning, 2 for a critical finding,
and 3 if there is no such port or the input is bad.

# SEE ALSO

*fabscope-check*(1), *fabscope-history*(1), *fabscope-whatif*(1)

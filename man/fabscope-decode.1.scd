fabscope-decode(1)

# NAME

fabscope-decode - show the RDMA and NFS/RDMA in a packet capture, and what went wrong

# SYNOPSIS

*fabscope decode* [_OPTION_...] _FILE_

*fabscope decode --hex* [*--order* network|host] [_FILE_ | _BYTES_...]

# DESCRIPTION

*decode* follows each RDMA connection in a capture. It puts packets in order,
counts a retransmitted one once, and rebuilds every RPC from its Send and its
chunks. It needs neither the connection's set-up nor whole packets: what was not
captured is shown as missing. Start with *--summary*.

_FILE_ is pcap or pcapng, and may be compressed with gzip, bzip2, xz or zstd.
With *-*, packets are read from standard input and shown as they arrive.

*Links*
	Ethernet with VLAN tags, Linux cooked (v1 and v2), raw IP, and
	InfiniBand, bare or in ERF as *ibdump* writes it. IPv4 and IPv6.

*Transports*
	InfiniBand, RoCE v1 and v2 (RC, XRC, UC, UD, CNP, ECN), and iWARP (MPA,
	DDP, RDMAP) on any TCP port. CM messages and other management packets.

*Above them*
	RPC-over-RDMA version 1 with its backchannel and private data (RFC 8166,
	8167, 8797), on any port. NFS 3, NFSACL, and NFS 4.0 to 4.2 with callbacks.

An adapter's RDMA traffic bypasses the kernel, so *tcpdump* on its network
interface sees none. Use *ibdump*, *tcpdump -i* with the RDMA device's name, or
a mirror port.

# VIEWS

By default there is a line per packet: frame number, seconds since the first
frame, addresses, transport header, and after each *|* what the packet carries or
completes. Remarks stand in brackets: _retransmitted_, _PSN reused_, _after a gap_, _fills a gap_,
_duplicate in the capture_ (as a mirror port makes them), _malformed_, and what
the snap length cut. A malformed packet is otherwise ignored.

*-r*, *--rpc*
	A line per RPC, printed when it is answered or given up: the call's frame
	and time, xid, operation, status, latency and the bytes in its chunks. A
	COMPOUND is named after the operation it is for. Latency runs from the
	call's Send to the reply's, so it includes the server's RDMA Reads. *?*
	stands for what was not captured or is encrypted. A call sent again on a new
	connection is a second RPC.

*-s*, *--summary*
	The findings, worst first; the connections with their states; and the
	operations with latency percentiles, which are within 1%. A connection
	whose set-up was not captured is _under way_.

*-v*, *--verbose*
	Every header field. For an RPC message: each chunk segment's position,
	handle, length and offset; its XDR buffer; and the SHA-256 of each data
	item (READ and WRITE data, link targets) that was captured whole. M_Keys
	and SM_Keys show only as set or not. With *--summary*, all findings and
	connections.

	The XDR buffer is split as Linux splits it. The pages are the first data
	item, and the head and tail are what precedes and follows it. A message with no
	data item that travels in a chunk has its first segment as its head.

*-x*, *--bytes*
	As *-v*, with the head, the tail and the first 256 bytes of the pages in
	hex, and likewise the payload of other packets. A missing byte is *??*.

*--page-bytes* _N_
	As *-x*, with _N_ bytes in place of 256. _N_ may be *all*.

*--json*
	JSON Lines: an object per packet, an object per RPC, or one for the summary.

*--icrc*
	Check the ICRC of each InfiniBand and RoCE packet that was captured whole.
	A packet that fails is ignored, as its receiver ignored it.

# FILTERS

Filters apply to every view, and a packet or RPC must pass them all. The whole
capture is still followed, so they change no result.

*--host* _ADDRESS_
	An IP address, a GID or a LID (*4* or *lid:4*). Give it twice for the traffic
	between two hosts. On InfiniBand links, hosts go by LID.

*--qp* _N_
	The connections with this QP at either end, with their CM messages. For
	iWARP, a TCP port. Write hexadecimal with *0x*.

*--xid* _HEX_
	One RPC: its Sends, and the Reads and Writes of its chunks.

*--from* _TIME_, *--to* _TIME_
	The time since the first frame, such as *1.5* or *2m*; seconds since 1970; or
	a local time with its date, such as *"2026-07-04 14:40"*. An RPC passes if any part of its life lies in the range.

# FINDINGS

There is one finding for each cause and pair of hosts, with the frames of its
first cases. They have the form that *fabscope-check*(1) uses.

*access-error*, *remote-error* (critical)
	A NAK or Terminate broke a connection: for a wrong rkey, address or length,
	or for another reason, such as a Send larger than its receive buffer.

*connect-rejected*, *connect-timeout* (critical)
	A CM REJ, with its reason; an MPA reject; or a request or reply that was
	repeated, or left for 5 s, without an answer.

*rnr-stall* (warning; critical if it never ended)
	The receiver had no receive posted.

*chunk-overrun* (critical), *chunk-not-moved* (warning)
	A Read, Write or reply went beyond a chunk; or no Read or Write moved a
	chunk that the reply relies on, or that an unanswered call offered.

*rpc-error* (critical)
	RDMA_ERROR, or a refusal by RPC itself, such as GARBAGE_ARGS. NFS errors are
	ordinary answers, and are only counted.

*packet-loss* (warning; critical if retransmissions were never answered)
	Sequence NAKs and retransmissions, or a gap in UC traffic. A gap that
	the receiver acknowledged is the capture's loss, not the network's. If a
	payload of over 1,400 bytes never got through, and is larger than any that
	did, the finding points to the MTU.

*psn-reused* (warning; critical if the PSN belongs to a Read)
	A new packet has a PSN that its sender had used, so the receiver drops it.
	A retransmission has the first packet's opcode, length and remote address,
	and for a Send the same first and last 8 bytes.

*rpc-unanswered* (critical; warning if the capture may have missed the reply)
	A call had no reply when its connection ended, or when the capture ended 1 s
	or more after it.

*credits-exhausted* (warning)
	A client had as many calls in flight as the server granted.

*bad-icrc*, *malformed* (warning)
	Packets or RPC-over-RDMA headers that are not valid. Misplaced MPA markers
	alone are info.

*congestion*, *reordering* (info)
	CNPs and ECN or FECN marks; TCP segments out of order.

*incomplete-input* (info or warning)
	Gaps, a short snap length, and calls or connects under way at either end of
	the capture. A warning for a damaged file, one without RDMA, a limit that was
	reached, or a snap length that cut RDMA headers and so may hide errors.

	Also a warning if one direction is missing, as when a mirror port copies only
	what a host sends: nothing comes back from the other host, or one connection
	goes on for 1,024 packets or 1 s without an answer. Calls and connects then
	do not count as unanswered.

# PASTED HEADERS

*--hex*
	Decode one RPC-over-RDMA header from a hex dump in _FILE_, on standard
	input, or on the command line. It reads the output of *xxd*, *hexdump*, *od -x*,
	*tcpdump -X*, Wireshark, *gdb*'s *x* and the kernel's *print_hex_dump*, C arrays
	and strings, and plain hex. Log prefixes, offsets and character columns are
	ignored. The dump may also be of a whole packet.

*--order* network|host
	The version field normally tells the byte order, and the first line of output
	states it. In host order, each word and each 64-bit offset is in this
	machine's order. A dump in 32-bit groups fits both orders, which then differ
	only in the halves of each offset. Network order is assumed, except for a
	debugger's dump; this option overrides that.

# JSON

Times and latencies are seconds. Xids, keys, handles and 64-bit values are
strings of hex, and QPs are numbers. What is unknown is *null* or absent.

*A packet*
	_frame_, _time_, _timestamp_, _length_, _captured_, _protocol_, _source_,
	_destination_, _payload_length_, _marks_, and if it is so _malformed_. Each
	header is an object (_ip_, _bth_, _reth_, _aeth_, _mad_, _cm_ and so on) with
	the fields that *-v* shows. _iwarp_ lists the frames that start in the
	packet, _rpc_ the messages that it completes, and _chunk_ names the chunk it moves.

*An RPC*
	_xid_, _program_, _operation_, _operations_, _status_, _failed_operation_,
	_latency_, _client_ (the caller), _server_, _sent_again_, _chunk_overrun_,
	_missing_ (bytes), _call_ and _reply_. These two hold _frame_, _time_, _header_
	(with _read_list_, _write_list_ and _reply_chunk_), _xdr_ (_head_, _pages_,
	_tail_) and _payloads_ (_length_, _missing_, _sha256_). If _length_known_ is false,
	the lengths are lower bounds. If _chunks_placed_ is false, too little was captured
	to tell where a write chunk belongs, and it stands at the end.

*The summary*
	_schema_ (1), _status_, _complete_, _packets_, _rdma_packets_, _retransmitted_,
	_duplicates_, _malformed_, _cut_, _connections_, _findings_, _not_checked_, and
	_rpc_ with _calls_, _replies_, _unanswered_, _errors_, _sent_again_, _callbacks_
	and _operations_. Callbacks count among the calls.

# EXAMPLES

Find what is wrong, then look at one call:

```
fabscope decode --summary hang.pcap
fabscope decode --rpc -x --xid 0x54d5db03 hang.pcap
```

Watch NFS as it happens:

```
tcpdump -i mlx5_0 -U -w - | fabscope decode --rpc -
```

List the calls that took over 100 ms:

```
fabscope decode --rpc --json slow.pcap.zst | jq 'select(.latency > 0.1) | .xid'
```

Decode a header from the kernel's log:

```
dmesg | tail -n 4 | fabscope decode --hex
```

# LIMITS

Memory depends on what is in flight and on the number of connections, not on the
capture's length. Past one of these limits *decode* goes on, shows the rest as
missing, says so, and exits with 1:

- 65,536 connections, ended ones included
- 32,768 unanswered calls; 2,048 of their segments with one handle, or calls with one xid
- 16 MiB of a Send or chunk segment, in 4,096 separate pieces
- 256 MiB of buffers in all, and as much output for one packet

A message of over 16 MiB, with its chunks, is shown with lengths but no bytes. A
header of over 256 segments or 64 write chunks counts as malformed. If over 4,096
packets of one direction wait behind a gap, the gap counts as not captured. The
first 32 operations of a COMPOUND are named. The summary names 512 operations, and
the hosts of 4,096 findings; further ones are _other_ and _unlisted hosts_. A hex
dump may have 1 MiB of text.

A request is compared with the earlier use of its PSN while that is among about
the last 65,536 requests. After that, it counts as retransmitted.

Without CM messages, the two directions of a UC connection are listed apart, and
a PSN that jumps by more than 131,072 starts a new connection.

MPA CRCs are not checked. An iWARP stream with markers needs its MPA handshake in
the capture. NFS arguments and results are read only as far as names, status and
data items need. Omni-Path's own link format, the RD transport, IP fragments and
tunnels are not decoded, nor is a pcapng file that mixes link types.

# EXIT STATUS

*0*
	The capture or header was decoded. With *--summary*, no finding is above info.

*1*
	The file is cut short or corrupt and was decoded up to there, a limit was
	reached, or a pasted header is faulty. With *--summary*, also a warning.

*2*
	With *--summary*, a critical finding.

*3*
	Nothing could be decoded, memory ran out, or the usage was wrong.

# SEE ALSO

*fabscope*(1), *fabscope-trace*(1), *tcpdump*(8), *tshark*(1)

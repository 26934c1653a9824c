libfabscope(3)

# NAME

libfabscope - load or sweep an InfiniBand or Omni-Path fabric, walk it and check it

# SYNOPSIS

```
#include <fabscope/fabscope.h>

cc program.c $(pkg-config --cflags --libs fabscope)
```

With CMake, use *find_package(fabscope 1.0)* and link *fabscope::fabscope*.

# DESCRIPTION

The library reads all that *fabscope-check*(1) reads, and has the same findings.
It does not compare cabling plans or read perfmgr's history. It never prints or
exits, and never changes a fabric. Numbers have a decimal point whatever the
program's locale. The header gives each function's signature and contract.

All types are opaque. Symbols are versioned, and a program built against one
1.x release runs with every later one.

## Contexts

*fabscope_new*(), *fabscope_free*()
	A context holds options and the latest error. One thread may use it at
	a time.

*fabscope_set*()
	Sets an option by the long name that it has in *fabscope-check*(1) and
	*fabscope-live*(7): _config_, _node-name-map_, _ca_, _port_, _window_,
	_max-rate_, _timeout_, _m-key_, _m-key-file_, _interval_ or _subnet_.
	The last chooses among the subnets of the files that are loaded.

*fabscope_error*(), *fabscope_version*()
	One line on the latest failure; the version of the running library.

## Fabrics

*fabscope_load*()
	Merges files, folders and archives into one fabric.

*fabscope_sweep*()
	Reads the live fabric, which needs access to _/dev/infiniband/umad\*_.
	It reads again if routes were changing meanwhile. Do not run two sweeps
	at once in one process.

*fabscope_save*(), *fabscope_fabric_free*(), *fabscope_fabric_technology*()
	Write a snapshot; release the fabric; tell its kind.

## Walking

*fabscope_fabric_node*(), *fabscope_fabric_find*()
	A node by index, from 0 until NULL comes, or by GUID.

*fabscope_node_name*(), *fabscope_node_guid*(), *fabscope_node_type*(),
*fabscope_node_port_count*() and *fabscope_node_port*() describe a node.

*fabscope_port_node*(), *fabscope_port_peer*(), *fabscope_port_number*(),
*fabscope_port_state*(), *fabscope_port_lid*() and *fabscope_port_gbps*()
describe a port.

*fabscope_port_counter*()
	A counter by its name in the specification, or in the settings of
	*fabscope-check*(1). It tells whether the value is exact, saturated,
	implausible or unknown. Unknown is not zero. _xmit_data_ and _rcv_data_
	count in units of 4 bytes on InfiniBand, and of 8 on Omni-Path.

## Checking

*fabscope_check_run*(), *fabscope_check_free*(), *fabscope_check_status*()
	Check a fabric, using all cores; release the result; its worst severity.

*fabscope_check_finding*(), *fabscope_check_not_checked*()
	The findings, worst first, and the checks that the input did not allow,
	each by index until NULL comes.

*fabscope_finding_kind*(), *fabscope_finding_severity*(),
*fabscope_finding_summary*(), *fabscope_finding_evidence*(),
*fabscope_finding_action*() and *fabscope_finding_place*() describe a finding.
_findings.md_ lists the kinds.

# RETURN VALUE

Functions that can fail return 0 or a negative errno. Strings, nodes, ports and
findings last as long as the fabric or check that they came from. Names and
messages hold bytes that devices chose: escape them before you show them.

# EXAMPLES

_/usr/share/fabscope/examples/check_fabric.c_ is a whole program.

# SEE ALSO

*fabscope*(1), *fabscope-check*(1), *fabscope-debug*(3)

fabscope-repair(1)

# NAME

fabscope-repair - isolate, restore and verify a link, and keep the record

# SYNOPSIS

*fabscope repair* [*list*] [*--all*] [*-v*]

*fabscope repair* *isolate*|*restore* _LINK_ [*--yes*] [_OPTION_...]

*fabscope repair* *verify*|*close* _LINK_ [_OPTION_...]

# DESCRIPTION

_LINK_ is either end, as _NODE_:_PORT_; a host or adapter that has one link; or
the number of a repair. A node is a name, a host name, a GUID or a LID.

The record is in the store of *fabscope-perfmgr*(1), which need not be running.
A step that has something to record makes the store if there is none. One of an
earlier release is migrated. *fabscope-check*(1) and the daemon then show the link as under
repair. _docs/repairs.md_ has the details.

*list*
	The repairs that are not closed, with their recorded state, note, fault and
	earlier repairs. It does not read the fabric.

*isolate*
	Disables the switch's port, and opens a repair. Of a link between switches,
	that is the end which you name. The record keeps what is wrong with the link,
	for the work order. InfiniBand without planes only.

*restore*
	Enables that port, and waits for the link to be Active. InfiniBand only.

*verify*
	Watches the link, and passes or fails it on its state, rate, errors, physical
	layer and plan. After a pass, its old counts are no finding. It changes
	nothing on the fabric, and opens a repair if the link has none. If something
	that was at fault cannot be checked, there is no verdict. It refuses a fabric
	with planes.

*close*
	Ends the repair. It does not read the fabric.

# OPTIONS

*--yes*
	Without it, *isolate* and *restore* only say what they would do. It cannot be
	shortened.

*--allow* _LIST_
	Go on despite these risks, with commas between: _hosts_ or a _manager_ would be
	cut off; this host would lose its _way-back_ to the port; the fabric or its
	routes are not fully known, so it is _unsure_; a disabled port is, or would be,
	_unrecorded_.

*--force*
	Allow all of them. It does not stand for *--yes*.

*-m*, *--note* _TEXT_
	Up to 200 bytes for the record, such as a ticket number. The record also
	names the user, or the one who ran *sudo*(8).

*--wait* _TIME_
	How long *restore* waits for the link (90 s). With 0 it does not look.

*--for* _TIME_
	How long *verify* watches (5 minutes).

*--plan* _FILE_, *--plan-columns* _LIST_, *-c*, *--config* _FILE_
	The plan and the settings for *verify*, as in *fabscope-check*(1). The site's
	apply by default.

*--state-dir* _DIR_, *--instance* _NAME_
	The store; by default that of this host's daemon. The store of another subnet
	is refused, so give *--ca* too on a host that has several.

*--all*, *-v*, *--verbose*
	For *list*: also the closed repairs; also each one's steps and cables.

*--json*
	A step prints *schema* (1), *step*, *outcome*, *ports*, *risks*, *criteria*,
	*remarks* and its *repair*; *verify* adds *traffic_bytes* and *idle*. The
	outcome is _done_, _unchanged_, _dry-run_, _refused_, _no-link_, _passed_ or
	_failed_. *list* prints *repairs*.

*--node-name-map* _FILE_
	Take node names from _FILE_.

The options for a live fabric, such as *--m-key-file*, are in *fabscope-live*(7).

# STATES

_isolating_, _restoring_
	The Set may have been sent, but is not confirmed. Unless that command is still
	running, run it again.

_isolated_, _restored_
	The port is disabled; it is enabled again, and awaits *verify*.

_failed_, _verified_
	The result of the latest *verify*. A link that is isolated or fails after a
	pass gets a new repair, which is a repeat.

_closed_
	By *close*, or by a later repair.

# EXAMPLES

```
fabscope repair isolate gpu12:mlx5_3
fabscope repair verify leaf03:21 --for 30m -m 'reseated, TICKET-4712'
fabscope repair list --all -v
```

# EXIT STATUS

0 if it is done, was so already, or has passed. 1 if *--yes* is needed. 2 if it
is refused or has failed, or if the restored link is not Active. 3 if *verify*
has no verdict, or on an error; the message then says whether the port may have changed.

# SEE ALSO

*fabscope-whatif*(1), *fabscope-check*(1), *fabscope-history*(1)

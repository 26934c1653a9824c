#!/bin/bash
# Usage, in the guest of tests/lab/vm: guest.sh BUILD_FOLDER
# Runs every traced case in one boot. For a case NAME it leaves NAME.json (the trace), NAME.out and
# NAME.status in the current folder, for tests/cmd/test_trace_guest.py to judge.
set -u
results=$PWD
# Copies that any user can run, and that load faster than from the host.
mkdir -p /run/lab/results
cp "$1"/{fabscope,libfabscope-trace.so,rdma_cases,rdma_cases_dlopen} /run/lab
PATH=/run/lab:$PATH
cd /run/lab/results || exit
trap 'cp -r . "$results"' EXIT

# keep NAME COMMAND...
keep() {
	"${@:2}" >"$1.out" 2>&1
	echo $? >"$1.status"
}

# traced NAME MASK PROGRAM...: through the environment, as under mpirun.
traced() {
	FABSCOPE_TRACE_OUTPUT=$1.json FABSCOPE_TRACE_MASK=$2 FABSCOPE_TRACE_JSON=1 \
		LD_PRELOAD=/run/lab/libfabscope-trace.so "${@:3}" >"$1.out" 2>&1
	echo $? >"$1.status"
}

# both NAME MASK PORT SERVER CLIENT
both() {
	local server client pid
	read -ra server <<<"$4"
	read -ra client <<<"$5"
	traced "$1-server" "$2" "${server[@]}" &
	pid=$!
	await-port "$3"
	traced "$1-client" "$2" "${client[@]}"
	wait $pid
}

# await_lines FILE COUNT
await_lines() {
	local lines=()
	until [ -e "$1" ] && mapfile -t lines <"$1" && ((${#lines[@]} >= $2)); do sleep 0.05; done
}

look() {
	keep "$1" fabscope conns "${@:2}"
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

counted=errors,counters
both rping all 7174 'rping -s -a 192.0.2.2 -C 3' 'rping -c -a 192.0.2.2 -C 3 -v'
for kind in rc uc ud srq; do
	pingpong="ibv_${kind}_pingpong -g 1 -n 10 -s 512 -r 20"
	[ $kind != srq ] || pingpong+=' -q 1' # with more QPs it overshoots -n at times
	both $kind $counted 18515 "$pingpong -d rxe1" "$pingpong -d rxe0 127.0.0.1"
done
pingpong='ibv_rc_pingpong -N -g 1 -n 10 -s 512 -r 20'
both rc-new $counted 18515 "$pingpong -d rxe1" "$pingpong -d rxe0 127.0.0.1"
both ucmatose $counted 7471 'ucmatose -b 192.0.2.2 -c 2 -C 5 -S 64' \
	'ucmatose -s 192.0.2.2 -c 2 -C 5 -S 64'
both udaddy $counted 7174 'udaddy -b 192.0.2.2 -C 5' 'udaddy -s 192.0.2.2 -C 5'
both synchronous $counted 7471 'rdma_server -s 192.0.2.2' 'rdma_client -s 192.0.2.2'
bandwidth='ib_send_bw -x 1 -n 50 -s 256 -Q 10 -F'
both send-bw $counted 18515 "$bandwidth -d rxe1" "$bandwidth -d rxe0 127.0.0.1"
for provider in cma scm; do
	both dtest-$provider all 15828 "dtest -b 4096 -B 10 -P $provider-rxe1" \
		"dtest -b 4096 -B 10 -P $provider-rxe0 -h 192.0.2.2"
done

for name in wrong-rkey wrong-lkey no-receive short-receive dead-peer absent-peer transitions \
	sizes too-deep threads family; do
	traced $name $counted,conns rdma_cases $name
done
traced dlopen $counted rdma_cases_dlopen five-writes
traced rpc-call payload,rpcrdma rdma_cases rpc-call
both reject default 7201 'rdma_cases reject' 'rping -c -a 192.0.2.2 -p 7201'
traced no-listener default rping -c -a 192.0.2.2 -p 7202
keep text fabscope trace -- rdma_cases wrong-rkey

# A connect that is never accepted, a traced pair without a CM, and an untraced connection.
fabscope trace -o /dev/null rdma_cases never-accept >never.out &
never=$!
fabscope trace -o /dev/null rdma_cases linger >linger.out &
linger=$!
rdma_cases linger >untraced.out &
untraced=$!
await_lines never.out 1
await_lines linger.out 1
await_lines untraced.out 1
fabscope trace -o /dev/null rping -c -a 192.0.2.2 -p 7200 >/dev/null 2>&1 &
hung=$!
await_lines never.out 2
keep pids echo "{\"never\": $never, \"linger\": $linger, \"untraced\": $untraced, \"hung\": $hung}"
look all --json
keep rdma-qp rdma -j resource show qp
keep rdma-cm rdma -j resource show cm_id
look hung $hung
look reset --json --reset $linger
kill -USR1 $linger
await_lines linger.out 2
look after-reset --json --counters $linger
keep stranger as_nobody fabscope conns --counters $linger
keep stranger-list as_nobody fabscope conns --json $linger
look watch --json --interval 0.2 $linger &
watcher=$!
await_lines watch.out 2
kill -KILL $never $linger $untraced $hung
wait $never $linger $untraced $hung $watcher 2>/dev/null
look killed --json

# A user's own process, and a connection of the kernel's.
chmod 666 /dev/infiniband/*
setpriv --reuid 65534 --regid 65534 --clear-groups fabscope trace rdma_cases linger >own.out &
own=$!
await_lines own.out 1
keep owner as_nobody fabscope conns --json --counters $own
kill -KILL $own
wait $own 2>/dev/null
mount -t nfsd nfsd /proc/fs/nfsd && echo 'rdma 20049' >/proc/fs/nfsd/portlist
look kernel-user --json

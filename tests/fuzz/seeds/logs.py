NCCL = b"""0: n1:7:7 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB ; OOB ib0:fe80::2:1%ib0<0>
0: n1:7:7 [0] NCCL INFO comm 0x1 rank 0 nranks 2 cudaDev 0 - Init COMPLETE
0: n1:7:7 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/1/GDRDMA
[2026-07-04 12:40:00] n1:7:8 [0] x.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.2<9> with \
status=IBV_WC_RETRY_EXC_ERR(12) localGid ::ffff:10.0.0.1 remoteGids::ffff:10.0.0.2 hca mlx5_0
\x1b[31mn1:7:8 [0] NCCL WARN NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)\x1b[0m\r
n1:7:8 [0] NCCL WARN Call to ibv_modify_qp failed with 22, on dev mlx5_0:1, local GID index 3, local GID ::1
n1:7:8 [0] NCCL WARN socketStartConnect: Connect to n2<9> failed
"""
PYTORCH = b"""n2: [rank1]:[E704 12:40:00.1 x.cpp:6] [Rank 1] Watchdog caught collective operation timeout
[rank1]: Traceback (most recent call last):
[rank1]: KeyError: 1
Root Cause (first observed failure):
  time      : 2026-07-04_12:40:00
  host      : n2.example
  rank      : 1 (local_rank: 0)
  exitcode  : -9 (pid: 8)
srun: error: n[1-2]: tasks 0-1: Killed
slurmstepd-n1: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-07-04T12:40:00 DUE TO TIME LIMIT ***
"""
UCX = b"""Sat Jul  4 12:40:00 2026[1,0]<stderr>:[n1:7  :0:7] x.c:1 Error on mlx5_0:1/IB (synd 0x15 vend 0x81)
[1783168800.25] [n1:7:0] x.c:1 RC QP 0x1 wqe[0]: [rqpn 0x2 dlid=9 sl=0 port=1 dgid=fe80::2:1 rlid 4]
[n1:7:0] send completion with error: transport retry counter exceeded
[[5,1],2][x.c:3:handle_wc] from n1 to: 3 error polling LP CQ with status X status number 12
mpirun noticed that process rank 3 with PID 7 on node n2 exited on signal 9
fabscope[n1:3:3] 12:40:00.25Z completion-failed: status_code=12 device=rxe0 peer="LID 5 GID fe80::1"
{"event":"cm-event","time_us":1783168800250000,"host":"n1","pid":3,"kind":"REJECTED","peer":"[::1]:20"}
"""
SYSTEM = b"""Jul  4 12:40:00 n1 kernel: [ 9.5] mlx5_core 0000:1a:00.0: firmware version: 28.39.1002
kern  :info  : 2026-07-04T12:40:00,25+00:00 mlx5_core 0000:1a:00.0 mlx5_0: Port: 1 Link DOWN
<4>hfi1 0000:05:00.0: hfi1_0: logical state changed to PORT_DOWN (0x1)
07/04/2026 12:40:00 PM NVRM: Xid (PCI:0000:1b:00): 79
Jul 04 12:40:00 250000 [41] 0x01 -> Received Generic Notice type:1 num:128 (x) from LID:4 Port 1
Jul 04 12:40:00 250000 [41] 0x02 -> Reporting Urgent Notice "Link state change" from switch LID 4, GUID 0x10
Jul 04 12:40:00 250000 [41] 0x02 -> Removed port with GUID:0x51 LID range [20, 20] of node:n1 mlx5_0
Jul 04 12:40:00 250000 [41] 0x02 -> x: Switch 0x10 a port 3 changed state from ACTIVE to DOWN
"""


def seeds(fabscope: str) -> list[bytes]:
    return [NCCL, PYTORCH, UCX, SYSTEM]

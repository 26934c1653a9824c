"""The output that a dying job leaves, in the words of NCCL, PyTorch, UCX, Open MPI and Slurm."""

import ipaddress
import re
from datetime import datetime, timedelta, timezone
from random import Random

from .job import Death, Job, Rank
from .site import port_guid

ZONES = [-8, -5, 1, 2, 5.5, 9]  # hours east of the operator's
# By NCCL's version: the place in its source, and a failed completion.
COMPLETIONS = {
    "2.14.3": "transport/net_ib.cc:1192 NCCL WARN NET/IB : Got completion from peer {peer} with error {status}, opcode 0, len 0, "
              "vendor err {vendor}",
    "2.18.5": "transport/net_ib.cc:1295 NCCL WARN NET/IB : Got completion from peer {peer} with error {status}, opcode 0, len 0, "
              "vendor err {vendor} ({request})",
    "2.21.5": "transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer {peer} with status={status} opcode=0 len=0 "
              "vendor err {vendor} ({request})",
    "2.23.4": "transport/net_ib.cc:1984 NCCL WARN NET/IB: Got completion from peer {peer} with status={status} opcode=129 len=0 "
              "vendor err {vendor} ({request}) hca {device}",
    "2.28.9": "transport/net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer {peer} with status={name}({status}) "
              "opcode=IBV_WC_SEND(0) reqSize=0 vendor_err={vendor} req_type={request} hca {device}",
}
RETRY_EXCEEDED = {"status": 12, "name": "IBV_WC_RETRY_EXC_ERR", "vendor": 129}
FLUSHED = {"status": 5, "name": "IBV_WC_WR_FLUSH_ERR", "vendor": 249}
RULE = "-" * 74


class Log:
    """Draws a job's habits, and then gathers its lines with their true times."""

    def __init__(self, job: Job, death: Death, random: Random) -> None:
        self.job, self.death, self.random = job, death, random
        self.lines: list[tuple[float, str]] = []
        nccl = job.library == "nccl"
        self.version = random.choice(list(COMPLETIONS) if nccl else ["dc_mlx5", "rc_mlx5", "rc_verbs"])
        self.launcher = "srun" if nccl or random.random() < 0.5 else "mpirun"
        self.labels = random.random() < 0.5
        # NCCL stamps its own warnings from 2.26 on, and UCX all that is not fatal. Otherwise a wrapper may stamp every line.
        self.own_stamps = self.version in ("2.28.9", "rc_verbs")
        self.wrapper = not self.own_stamps and random.random() < 0.5
        self.zone = random.choice(ZONES) if random.random() < 0.15 else 0
        self.skew = random.choice([-1, 1]) * random.uniform(2, 20) if random.random() < 0.25 else 0
        self.info = nccl and random.random() < 0.85
        self.interface = random.choice(["eth0", "ib0", "link-local"])
        self.domain = random.choice(["", "", ".cluster.example"])
        self.first_pid = random.randrange(2000, 3000000)
        self.end = 0.0

    @property
    def has_times(self) -> bool:
        return self.own_stamps or self.wrapper

    @property
    def names_peers(self) -> bool:
        """Without NCCL's INFO lines, only a resolver could tell whose an IPv4 address is."""
        return self.job.library == "ucx" or self.info or self.interface == "link-local"

    def clock(self, time: float, layout: str) -> str:
        return datetime.fromtimestamp(time + self.skew, timezone(timedelta(hours=self.zone))).strftime(layout)

    def pid(self, rank: Rank) -> int:
        return self.first_pid + 37 * self.job.hosts.index(rank.host) + rank.local

    def address(self, rank: Rank) -> str:
        """Of the host's one socket interface, whichever adapter the rank uses."""
        first = self.job.ranks[rank.number - rank.local].adapter
        if self.interface == "link-local":
            return f"{ipaddress.IPv6Address(0xfe80 << 112 | port_guid(first) | 2 << 56)}%ib0"
        return str(ipaddress.IPv4Address("10.20.0.0") + int(re.findall(r"\d+", rank.host)[0]) * 3)

    def say(self, time: float, rank: Rank | None, *lines: str) -> None:
        """Without a rank, the launcher speaks."""
        label = ""
        if rank and self.labels:
            width = len(str(len(self.job.ranks) - 1))
            label = f"{rank.number:{width}}: " if self.launcher == "srun" else f"[1,{rank.number}]<stderr>:"
        stamp = self.clock(time, "%Y-%m-%d %H:%M:%S ") if self.wrapper else ""
        self.lines += [(time, stamp + label + line) for line in lines]

    def nccl(self, time: float, rank: Rank, text: str) -> None:
        warns = "NCCL WARN" in text
        stamp = self.clock(time, "[%Y-%m-%d %H:%M:%S] ") if warns and self.own_stamps else ""
        self.say(time, rank, *[""] * warns, f"{stamp}{rank.host}:{self.pid(rank)}:{self.pid(rank) + 90} [{rank.local}] {text}")

    def ucx(self, time: float, rank: Rank, place: str, level: str, *lines: str) -> None:
        stamp = f"[{time + self.skew:.6f}] [{rank.host}:{self.pid(rank)}:0]"
        self.say(time, rank, *(f"{stamp} {place:>22} UCX  {level:5} {line}" for line in lines))

    def torch(self, time: float, rank: Rank, place: str, text: str) -> None:
        if self.version < "2.21":
            self.say(time, rank, f"[E ProcessGroupNCCL.cpp:{place}] [Rank {rank.number}] {text}")
        else:
            stamp = self.clock(time, "%m%d %H:%M:%S.%f000").lstrip("0")
            self.say(time, rank, f"[rank{rank.number}]:[E{stamp} ProcessGroupNCCL.cpp:{place}] [Rank {rank.number}] {text}")

    def traceback(self, time: float, rank: Rank, error: str) -> None:
        prefix = f"[rank{rank.number}]: " if self.version >= "2.21" else ""
        lines = ["Traceback (most recent call last):", '  File "/home/ada/train.py", line 212, in <module>', "    loss.backward()", error]
        self.say(time, rank, *(prefix + line for line in lines))

    def start(self) -> None:
        job = self.job
        devices = dict.fromkeys(rank.device for rank in job.ranks)
        using = " ".join(f"[{index}]{device}:1/IB" for index, device in enumerate(devices))
        for rank in job.ranks if self.info else []:
            time = job.begin + self.random.uniform(5, 15)
            socket = f"{'eth0' if self.interface == 'eth0' else 'ib0'}:{self.address(rank)}<0>"
            self.nccl(time, rank, f"NCCL INFO Bootstrap{' ' * (self.version < '2.24')}: Using {socket}")
            self.nccl(time + 1, rank, f"NCCL INFO NET/IB : Using {using} [RO]; OOB {socket}")
            self.nccl(time + 4, rank, f"NCCL INFO comm 0x55d0c1a2b000 rank {rank.number} nranks {len(job.ranks)} cudaDev {rank.local} "
                                      f"busId {0x18000 + 0x11000 * rank.local:x} - Init COMPLETE")
        if job.library == "nccl":
            self.say(job.begin + 5, job.ranks[0], f"NCCL version {self.version}+cuda12.2")
        for step, second in enumerate(range(int(job.begin) + 30, int(self.death.time), 20)):
            self.say(second, job.ranks[0], f"step {step * 50}: error {2.5 / (step + 1):.4f}, 1.92 s")

    def port_events(self) -> None:
        """Every process that has the adapter open hears of its port. Not every version prints it."""
        death = self.death
        events = [(death.time + 0.05, "port error")]
        if death.dark_seconds:
            events.append((death.time + death.dark_seconds, "port active"))
        for rank in self.job.ranks if self.random.random() < 0.7 else []:
            for time, event in events if rank.adapter in death.dark else []:
                if self.job.library == "ucx":
                    self.ucx(time, rank, "ib_device.c:468 ", "WARN", f"IB Async event on {rank.device}: {event} on port 1")
                elif self.version < "2.21":
                    self.nccl(time, rank, f"transport/net_ib.cc:93 NCCL WARN NET/IB : Got async event : {event}")
                else:
                    words = "async event :" if self.version < "2.23" else "async error event:"
                    self.nccl(time, rank, f"transport/net_ib.cc:203 NCCL WARN NET/IB : {rank.device}:1 Got {words} {event}")

    def nccl_failure(self, time: float, rank: Rank, peer: Rank) -> None:
        ends = {"peer": f"{self.address(peer)}<{self.random.randrange(32768, 61000)}>", "device": rank.device,
                "request": self.random.choice(["Send", "Recv"])}
        for turn, status in enumerate([RETRY_EXCEEDED] + [FLUSHED] * self.random.randrange(3)):
            self.nccl(time + turn / 1000, rank, COMPLETIONS[self.version].format(**ends, **status))
            if self.info:
                self.nccl(time + turn / 1000, rank, "NCCL INFO transport/net.cc:1298 -> 6")
        if self.random.random() < 0.5:
            self.traceback(time + 1, rank, "torch.distributed.DistBackendError: NCCL error: remote process exited or there was a "
                                           f"network error, NCCL version {self.version}")

    def ucx_failure(self, time: float, rank: Rank, peer: Rank) -> None:
        lid, queue, far_queue = self.death.lids[peer.adapter], self.random.randrange(1 << 16), self.random.randrange(1 << 16)
        address = f"[rqpn {far_queue:#x} dlid={lid} sl=0 port=1 src_path_bits=0]"
        if self.version == "rc_verbs":
            error = f"send completion with error: transport retry counter exceeded [qpn {queue:#x} wrid 0x1 vendor_err 0x81]"
            self.ucx(time, rank, "rc_verbs_iface.c:128 ", "ERROR", error, address)
            return
        request = {"dc_mlx5": f"DCI QP {queue:#x} wqe[446]: SEND s-e [rqpn {far_queue:#x} rlid {lid}] [inl len 20]",
                   "rc_mlx5": f"RC QP {queue:#x} wqe[386]: SEND s-e [inl len 26] {address}"}[self.version]
        prefix = f"[{rank.host}:{self.pid(rank)}:0:{self.pid(rank)}] ib_mlx5_log.c:177  "
        self.say(time, rank, f"{prefix}Transport retry count exceeded on {rank.device}:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)",
                 prefix + request, f"==== backtrace (tid:{self.pid(rank):7}) ====",
                 " 0  /usr/lib/libucs.so.0(ucs_handle_error+0x294) [0x7fada58370a4]",
                 " 1  /usr/lib/ucx/libuct_ib.so.0(uct_ib_mlx5_completion_with_err+0x24c) [0x7fa59879061c]", "=" * 33)
        process = f"[{rank.host}:{self.pid(rank)}]"
        self.say(time + 0.01, rank, f"{process} *** Process received signal ***", f"{process} Signal: Aborted (6)")

    def exited(self, time: float, rank: Rank, signal: int, name: str) -> None:
        if self.launcher == "srun":
            self.say(time, None, f"srun: error: {rank.host}: task {rank.number}: {name}")
        else:
            self.say(time, None, RULE, f"mpirun noticed that process rank {rank.number} with PID {self.pid(rank)} on node {rank.host} "
                                       f"exited on signal {signal} ({name}).", RULE)

    def process_dies(self, victim: Rank) -> None:
        time, in_python = self.death.time, self.job.library == "nccl" and self.random.random() < 0.5
        if in_python:
            self.traceback(time, victim, "RuntimeError: CUDA error: an illegal memory access was encountered" if self.death.how == "crash"
                           else "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
            self.exited(time + 1, victim, 0, "Exited with exit code 1")
        elif self.death.how == "crash":
            if self.job.library == "ucx":
                self.say(time, victim, f"[{victim.host}:{self.pid(victim)}:0:{self.pid(victim)}] Caught signal 11 (Segmentation fault: "
                                       "address not mapped to object at address 0x10)")
            # A large core takes so long to write that the peers may complain first.
            self.exited(time + self.random.uniform(1, 40), victim, 11, "Segmentation fault" + " (core dumped)" * (self.launcher == "srun"))
        elif self.launcher == "srun":
            time += self.random.uniform(1, 40)
            self.say(time, victim, f"slurmstepd: error: Detected 1 oom_kill event in StepId={self.job.number}.0. "
                                   "Some of the step tasks have been OOM Killed.")
            self.exited(time, victim, 9, "Out Of Memory")
        else:
            self.exited(time + self.death.retry_seconds + 4, victim, 9, "Killed")

    def finish(self, living: list[Rank]) -> str:
        """The others wait in vain, and the launcher ends them. Returns the job's state."""
        death, failed = self.death, [rank for rank, _ in self.death.pairs]
        waiting = [rank for rank in living if rank not in failed]
        time = death.time + death.retry_seconds + 5
        if self.job.library == "nccl":
            for rank in self.random.sample(waiting, min(len(waiting), self.random.randrange(4))):
                peer = self.random.choice(failed)
                self.nccl(time, rank, "misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer "
                                      f"{peer.host}{self.domain}<{self.random.randrange(32768, 61000)}>")
            if limit := self.random.choice([0, 0, 0, 120, 300, 600]):
                for rank in waiting:
                    late = self.random.randrange(100)
                    self.torch(death.time + limit + late / 1000, rank, "563",
                               "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8114, OpType=ALLREDUCE, NumelIn=1048576, "
                               f"NumelOut=1048576, Timeout(ms)={limit * 1000}) ran for {limit * 1000 + late} milliseconds "
                               "before timing out.")
                time = death.time + limit + 5
        # The launcher often ends the job before it has missed a dead host.
        lost = death.victim.host if death.victim and death.how == "host-dies" and self.random.random() < 0.5 else None
        time = max(time, *(time for time, _ in self.lines)) + 1
        if self.launcher == "mpirun":
            if lost:
                self.say(time, None, RULE, "ORTE has lost communication with a remote daemon.", "",
                         f"  HNP daemon   : [[5617,0],0] on node {living[0].host}", f"  Remote daemon: [[5617,0],3] on node {lost}", RULE)
            elif death.how in ("fabric", "host-dies"):
                self.exited(time, failed[0], 6, "Aborted")
        else:
            for rank in dict.fromkeys(failed):
                self.exited(time, rank, 6, "Aborted (core dumped)")
            if lost:
                self.say(time, None, f"srun: error: Node failure on {lost}")
            self.say(time, living[0], f"slurmstepd: error: *** STEP {self.job.number}.0 ON {living[0].host} CANCELLED AT "
                     f"{self.clock(time, '%Y-%m-%dT%H:%M:%S')}{' DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS' * bool(lost)} ***")
            for rank in waiting:
                self.exited(time + 1, rank, 15, "Terminated")
        self.end = time + 3
        return "NODE_FAIL" if lost else "OUT_OF_MEMORY" if any("OOM Killed" in line for _, line in self.lines) else "FAILED"

    def write(self) -> tuple[str, str]:
        """The text, and the job's state as Slurm would have it."""
        death, victim = self.death, self.death.victim
        self.start()
        if victim and death.how != "host-dies":
            self.process_dies(victim)
        for rank, peer in death.pairs:
            failure = self.nccl_failure if self.job.library == "nccl" else self.ucx_failure
            failure(death.time + death.retry_seconds + self.random.uniform(0, 2), rank, peer)
        state = self.finish([rank for rank in self.job.ranks
                             if not victim or (rank.host != victim.host if death.how == "host-dies" else rank != victim)])
        self.port_events()
        return "".join(line + "\n" for time, line in sorted(self.lines, key=lambda line: line[0]) if time < self.end), state

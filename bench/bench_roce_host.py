"""`check --host` on 16 RoCE adapters whose drivers are stand-ins, against the commands that print the same facts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import FABSCOPE, ROOT, bound, measure

sys.path.append(str(ROOT / "tests/lab"))
import nics  # noqa: E402

ADAPTERS, QUEUES = 16, 63
UNSHARE = ["unshare", "-rn"]
PEERS = """for i in $(ls $FS_NICS); do
    ethtool $i; ethtool -a $i; ethtool --show-fec $i; ethtool -S $i; dcb pfc show dev $i; dcb app show dev $i
done"""


def furnish(folder: Path) -> None:
    """mlx5 has about 300 counters of the port, and 70 for each queue."""
    names = [f"rx_counter_{number}_phy" for number in range(300)] + ["rx_crc_errors_phy"]
    names += [f"rx{queue}_counter_{number}" for queue in range(QUEUES) for number in range(70)]
    setup = ""
    for index in range(ADAPTERS):
        mac = f"02:00:00:00:00:{index + 1:02x}"
        nics.Nic(counters=dict.fromkeys(names, 0)).write(folder / f"nics/eth{index}")
        nics.write_port(folder / "sys", f"mlx5_{index}", f"eth{index}", mac)
        setup += f"link add eth{index} address {mac} up type veth peer name far{index}\nlink set far{index} up\n"
        setup += f"address add 10.{index}.0.1/24 dev eth{index}\n"
    subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
    os.environ.update(FABSCOPE_SYSFS=f"{folder}/sys", FS_NICS=f"{folder}/nics", FABSCOPE_LLDPD_SOCKET=f"{folder}/lldpd",
                      FABSCOPE_CONFIG_DIR="/nonexistent", FABSCOPE_MEMORY_DIR="/nonexistent",
                      LD_PRELOAD=str(FABSCOPE.parent / "libnic-standin.so"))


def main() -> None:
    os.environ["PATH"] += ":/usr/sbin"
    if sys.argv[1:] != ["inside"]:
        if subprocess.run([*UNSHARE, "true"]).returncode:
            print("Left out: this needs a network namespace")
            return
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, __file__, "inside"])
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        furnish(Path(folder))
        ours = measure([FABSCOPE, "check", "--host"], runs=10, statuses=(0, 1))
        theirs = measure(["sh", "-ec", PEERS], runs=2)
    bound(f"check --host, {ADAPTERS} RoCE adapters and drivers ({theirs.seconds / ours.seconds:.0f} times as fast as ethtool and dcb)",
          ours.seconds * 1000, 20, "ms")


if __name__ == "__main__":
    main()

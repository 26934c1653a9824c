from pathlib import Path

SAMPLE = (Path(__file__).resolve().parents[2] / "promises/format-1/host.txt").read_text()
ROCE = """host time=1800000000 growth_ms=1000 known=0xff memlock=65536 cm_node=3
function address=0000:13:00.0 class=0x20000 flags=0xe speed=16 width=8 bridge=0000:11:00.0 bridge_speed=8 bridge_width=4
more acs=2 fatal_errors=1
adapter name=mlx5_0 function=0000:13:00.0 guid=0x20 firmware=28.1.2 verbs_node=4
port technology=3 num=1 state=4 mtu=1024 gbps=400 rate=400 netdev=eth0 netdev_mtu=1500 has_forced_tos=1 forced_tos=106
counters out_of_sequence=9 rx_icrc_encapsulated=1
growth out_of_sequence=4
plane state=4 rate=200 gbps=200
plane is_absent=1
gid index=3 roce_version=2 gid=00000000000000000000ffff0a000001 netdev=eth0
interface name=eth0 state=4 mtu=1500 speed_active=0x2000 speed_supported=0x3000
ethernet mac=0x20000000001 known=0x1ff pfc=0x8 trust=2 dscp_priority=000103 neighbour_count=1 peer_name=leaf1 peer_port=swp1 peer_pfc=0x10
counters crc_errors=99 xmit_pfc_3=5000 rcv_drops_3=7
cable vendor=V serial=S known=9 rx_known=3 rx_low=0.1 rx_high=2 temperature=90 medium=3 rx_power=fca9f1d24d62503f
phy known=66 fec_mode=4 bin_count=16 correctable=15 bin_top=000102 bins=0900000000000000
bit_counts ms=1000 bits=4000000000 raw=90000 effective=9
address netdev=eth0 address=00000000000000000000ffff0a000001 prefix_length=120
routing_rule source=00000000000000000000ffff0a000001 prefix_length=128 table=100
setting origin=1 name=NCCL_IB_GID_INDEX value=3
gap kind=1 subject=hosts text=mlx5_0%20did%20not%20answer"""

ETHTOOL = """NIC statistics:
     [0]: rx_bytes: 1
     rx_packets_phy: 9
     rx_crc_errors_phy: 70
     rx_bits_phy: 1000000
     rx_corrected_bits_phy: 900
     rx_err_lane_1_phy: 900
     tx_prio7_bytes: 0
     rx_prio3_pause: 5
     module_bad_shorted: 0
"""
LLDPCTL = """{"lldp": [{"interface": [{"name": "eth0", "via": "LLDP",
"chassis": [{"id": [{"type": "mac", "value": "0c:42:a1:00:00:01"}], "name": [{"value": "leaf1"}],
"capability": [{"type": "Bridge", "enabled": true}]}],
"port": [{"id": [{"type": "ifname", "value": "swp1"}], "mfs": [{"value": "9216"}]}],
"unknown-tlvs": [{"unknown-tlv": [{"oui": "00,80,C2", "subtype": "11", "value": "08,10"}]}]}]}]}
{
"lldp": {
"interface": {"eth1": {"via": "LLDP", "chassis": {"leaf2": {"id": {"type": "local", "value": "2"}}},
"port": {"id": {"type": "mac", "value": "1"}}}}
}
}
"""
SAVED = (f"root@gpu1:~# ethtool -S eth0\n{ETHTOOL}== eth1 ==\n{ETHTOOL}root@gpu1:~# lldpctl -f json0\n{LLDPCTL}",
         "".join(f"gpu{n}: {line}\n" for line in f"eth0\n{ETHTOOL}{LLDPCTL}".splitlines() for n in (1, 2)))


def roce(name: str) -> str:
    lines = [*ROCE.splitlines(), f"end lines={ROCE.count(chr(10)) + 2}"]
    return "".join(f"@fabscope1 {name} {line}\n" for line in lines)


def seeds(fabscope: str) -> list[bytes]:
    others = "".join(roce(f"gpu{n}").replace("0x20", f"0x2{n}") for n in range(2, 4))
    partial = roce("gpu1").replace("known=0xff", "ports_chosen=1").replace("mlx5_0", "mlx5_1").replace("guid=0x20", "guid=0x30")
    prefixed = "".join(f"gpu1: {line}\n" for line in roce("localhost").splitlines())
    return [seed.encode() for seed in (
        *SAVED, SAMPLE, roce("gpu1"), roce("gpu1").replace("pfc=0x8", "pfc=0x1") + others, roce("gpu1") + partial,
        roce("gpu1") + roce("gpu1").replace("time=18", "time=17"), prefixed + "pdsh@admin: gpu2: ssh exited with exit code 255\n")]

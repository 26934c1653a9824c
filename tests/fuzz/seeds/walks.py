MIB2, LLDP, VENDOR = ".1.3.6.1.2.1.", ".1.0.8802.1.1.2.1.", ".1.3.6.1.4.1."
TABLES = [
    *(f"{VENDOR}{oid} = Counter64: 900" for oid in (
        "9.9.813.1.2.1.2.1.3", "9.9.813.1.3.1.3.1.4", "9.9.580.1.5.5.1.4.1.2.4.5", "30065.3.11.1.2.1.4.1.0.3", "30065.3.6.1.2.1.6.1.3.0",
        "33049.15.1.2.1.4.1.3", "40310.2.2.3.1.10.1", "40310.2.2.4.1.12.1", "40310.2.2.5.1.2.1")),
    f"{VENDOR}9.9.813.1.3.1.2.1.4 = INTEGER: 2", f"{VENDOR}2636.3.60.1.2.1.1.6.2.0 = INTEGER: -250",
    f"{MIB2}4.20.1.2.10.0.0.1 = INTEGER: 1", f"{MIB2}4.20.1.3.10.0.0.1 = IpAddress: 255.255.255.254",
    f"{MIB2}15.3.1.2.10.0.0.0 = INTEGER: active(3)", f"{MIB2}31.1.2.1.3.2.1 = INTEGER: 1",
    "EtherLike-MIB::dot3PauseOperMode.1 = INTEGER: 4",
    "iso.2.840.10006.300.43.1.2.1.1.13.1 = INTEGER: 2", 'SNMPv2-SMI::mib-2.47.1.1.1.1.2.5 = STRING: "RX Power for Eth1/1/2, Lane 2"',
    *(f"{MIB2}99.1.1.1.{column}.5 = INTEGER: {value}" for column, value in enumerate((6, 8, 4, 5917, 1), 1)),
    f"{VENDOR}9.9.91.1.2.1.1.4.5.1 = INTEGER: -20", ".1.3.111.2.802.1.1.13.1.5.32962.5.1.2.3.2.1.2.1.7 = INTEGER: 1",
    ".1.3.111.2.802.1.1.13.1.5.32962.5.1.3.3.2.1.2.0.1.1.1.7 = INTEGER: 1", f'{LLDP}4.4.1.4.0.1.1.0.128.194.11.1 = STRING: "(\n"',
    f"{LLDP}4.1.1.12.0.1.1 = BITS: 28 00 bridge(2) router(4)", f"{LLDP}4.1.1.8.0.1.1 = Hex-STRING: 65 74 \n68 30 ",
]
HOST = """host time=1000
adapter name=mlx5_0 guid=0x1
port technology=3 num=1 state=4 netdev=bond0
interface name=eth0 state=4 mtu=9000
ethernet mac=0x20000000001 lag=bond0 known=32 peer_name=leaf1 peer_port=Eth1/2 peer_port_type=5
interface name=eth1 state=4
ethernet lag=bond0 known=32 peer_name=leaf9 peer_port=swp1s0 peer_port_type=5
end lines=8"""


def walk(name: str, minute: int, ports: dict[str, tuple[str, str]], more: list[str]) -> str:
    lines = [f"# walk started 2026-03-01T10:0{minute}:00Z", f"{MIB2}1.1.0 = STRING: Onyx,SN2100,SWv3.9",
             f"{MIB2}1.3.0 = Timeticks: ({900000 + 6000 * minute}) 2:30:00.00", f'{MIB2}1.5.0 = STRING: "{name}"',
             f"{LLDP}3.1.0 = INTEGER: 4", f"{LLDP}3.2.0 = Hex-STRING: 02 00 00 00 {len(name):02X} 0{name[-1]} "]
    for column in (f'{MIB2}2.2.1.2.{{0}} = STRING: "{{1}}"', f"{MIB2}2.2.1.8.{{0}} = INTEGER: up(1)",
                   f"{MIB2}2.2.1.14.{{0}} = Counter32: {70 * minute}", f'{LLDP}3.7.1.3.{{0}} = STRING: "{{1}}"',
                   f"{LLDP}4.1.1.6.0.{{0}}.1 = INTEGER: 5", f'{LLDP}4.1.1.7.0.{{0}}.1 = STRING: "{{3}}"',
                   f'{LLDP}4.1.1.9.0.{{0}}.1 = STRING: "{{2}}"'):
        lines += [column.format(number, port, *peer) for number, (port, peer) in enumerate(ports.items(), 1)]
    return "\n".join([*lines, *more, "# walk ended", ""])


def seeds(fabscope: str) -> list[bytes]:
    leaf = {"Eth1/1": ("spine1", "Ethernet1/1"), "Eth1/2": ("gpu1", "eth0"), "Eth1/3/1": ("gpu2", "eth0")}
    spine = {"Ethernet1/1": ("leaf1", "Eth1/1"), "Ethernet1/2": ("leaf2", "et-0/0/1:1")}
    fabric = walk("leaf1", 0, leaf, []) + walk("leaf1", 1, leaf, TABLES) + walk("spine1", 0, spine, [])
    host = "".join(f"@fabscope1 gpu1 {line}\n" for line in HOST.splitlines())
    prefixed = "".join(f"leaf1: {line}\n" for line in walk("leaf1", 0, leaf, TABLES).splitlines()[1:-1])
    return [seed.encode() for seed in (fabric, f"{fabric}\f{host}", prefixed, fabric[:700] + "\nTimeout: No Response from leaf1\n")]

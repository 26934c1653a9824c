IBSTAT = (b"CA 'mlx5_0'\n\tCA type: MT4129\n\tNumber of ports: 1\n\tFirmware version: 28.39.1002\n\tNode GUID: 0x0002c90300010000\n"
          b"\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 40 (FDR10)\n\t\tBase lid: 7\n\t\tLMC: 0\n\t\tSM lid: 1\n"
          b"\t\tPort GUID: 0x0002c90300010001\n\t\tLink layer: InfiniBand\n")
IBSTATUS = (b"Infiniband device 'hfi1_0' port 1 status:\n\tdefault gid:\t fe80:0000:0000:0000:0002:c903:0001:0001\n\tbase lid:\t 0x7\n"
            b"\tstate:\t\t 2: INIT\n\tphys state:\t 5: LinkUp\n\trate:\t\t 2.5 Gb/sec (1X SDR)\n\n")
DEVINFO = (b"hca_id:\trxe0\n\tnode_guid:\t0002:c903:0001:0000\n\tvendor_id:\t0x02c9\n\tvendor_part_id:\t4129\n"
           b"\t\tBAD_PKEY_CNTR\n\t\tport:\t1\n"
           b"\tstate:\tPORT_ACTIVE (4)\n\tactive_mtu:\t4096 (5)\n\tport_lmc:\t0x00\n\tlink_layer:\tEthernet\n\tactive_width:\t4X (2)\n"
           b"\tactive_speed:\t50.0 Gbps (64)\n\tGID[  0]:\tfe80::1, RoCE v1\n\tGID[  3]:\t::ffff:10.0.0.1, RoCE v2\n")
RULE = b"-" * 15 + b"\n"


def behind(prefix: bytes, output: bytes) -> bytes:
    return b"".join(prefix + b": " + line for line in output.splitlines(True))


def seeds(fabscope: str) -> list[bytes]:
    return [
        b"[root@gpu1 ~]# ibstat\n" + IBSTAT + IBSTAT.replace(b"mlx5_0", b"smi0") + b"ann@a:~$ ssh gpu2 ibstatus | less\n" + IBSTATUS,
        b"=== gpu1 ===\n" + DEVINFO + b"Host: gpu2\nNo IB devices found\nFatal error:  No devices\n"
        + b"gpu3\n" + IBSTAT + IBSTAT.replace(b"0001", b"0002"),
        b"$ pdsh -w gpu[1-3] ibstat\n" + behind(b"gpu1", IBSTAT) + b"pdsh@a: gpu2: ssh exited with exit code 1\n",
        behind(b"0", b"gpu1\n" + IBSTATUS) + behind(b"3", DEVINFO) + b"srun: error: gpu2: task 1: Exited with exit code 1\n",
        RULE + b"gpu[1-2] (2)\n" + RULE + b"CA 'mlx5_0'\nState: Down\nState: Active\nclush: gpu3: command timeout\n",
    ]

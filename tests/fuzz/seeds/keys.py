def seeds(fabscope: str) -> list[bytes]:
    return [b"k0x0000000000000001 0x0000000000001234\n\n# spare\n", b"n0x0000000000000001:1 0x0000000000000002:3\n",
            b"cCA=mlx5_0\nPort = 1 # first\ntimeout=\"50\"\nm_key=0x77\nMLX_EPI=false\n"]

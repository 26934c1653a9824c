from . import omni_path

TYPED = [b"pnodepat:leaf*:port:1", b"proute:lid:1:lid:5", b"plinkqualLE:3", b"pgid:0xfe80:0x1", b"prate:100g", b"hgpu[001-064,7]x[1-2]",
         b"w2026-07-04 14:40", b"w5 hours ago",
         b"salias 'n[1-4] ib0' mlx5_0\nalias L-[1,2] leaf[001-002]\n",
         b"ssilence * 'a[01-16],b* mlx5_?' 1 until Fri, 15th Jan 2027 18:00 because x # y\nsilence pcie a, b reason x until 1.2.2027\n",
         b"ssymbol_errors = 5\nsilence link-* \"a b\" 1\n", b"tRcvErrors 5\nThreshold Equal\n",
         b"jnode[001-004],node016", b"cleaf001:5", b"cspine001", b"elink-*,node-gone alarm",
         b'e{"earlier_errors":{"symbol_errors":12}}',
         b'e{"repair":1,"near_counts":{"rcv_errors":7,"phy_bits":[1,2,3,4,5,6],"phy_lanes":[1,2],"phy_downs":[1,2]},"far_counts":{}}']


def seeds(fabscope: str) -> list[bytes]:
    return [*TYPED, b"x" + omni_path()[1]]

"""libfabscope in a program whose locale writes decimals with a comma."""

import os
import sys

import pytest
from support import BUILD, ROOT, run

PROGRAM = """
import ctypes, locale, sys
locale.setlocale(locale.LC_NUMERIC, "comma")
library, fabric, check = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_void_p()
library.fabscope_new.restype = library.fabscope_check_finding.restype = ctypes.c_void_p
library.fabscope_finding_summary.restype = ctypes.c_char_p
context = ctypes.c_void_p(library.fabscope_new())
assert library.fabscope_set(context, b"config", sys.argv[2].encode()) == 0
assert library.fabscope_load(context, (ctypes.c_char_p * 2)(*map(str.encode, sys.argv[3:])), ctypes.c_size_t(2), ctypes.byref(fabric)) == 0
assert library.fabscope_check_run(context, fabric, ctypes.byref(check)) == 0
index = 0
while finding := library.fabscope_check_finding(check, ctypes.c_size_t(index)):
    print(library.fabscope_finding_summary(ctypes.c_void_p(finding)).decode())
    index += 1
assert locale.str(0.5) == "0,5"
"""


@pytest.mark.plain_build
def test_numbers_have_a_point_whatever_the_locale(tmp_path):
    (tmp_path / "map").write_text("CHARMAP\n" + "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128)) + "END CHARMAP\n")
    (tmp_path / "source").write_text('LC_NUMERIC\ndecimal_point "<U002C>"\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    run("localedef", "-c", "-f", tmp_path / "map", "-i", tmp_path / "source", tmp_path / "comma")  # it warns of all that is left out
    (tmp_path / "conf").write_text("rx_power_low = 0.5\n")
    (tmp_path / "cables").write_text("Port=3 Lid=0x0002 GUID=0x02005a0000000010 Port Name=leaf001/P3\nSN: S3\nRX2 Power: 0.25 mW\n")
    done = run(sys.executable, "-c", PROGRAM, BUILD / "libfabscope.so", tmp_path / "conf", tmp_path / "cables",
               ROOT / "examples/faulty-fabric/ibnetdiscover.txt", env=os.environ | {"LOCPATH": str(tmp_path)}, status=0)
    assert "receives 0.250 mW" in done.stdout

"""`trace` and <fabscope/debug.h> where no RDMA device is needed."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from support import BUILD, FABSCOPE, ROOT, fabscope, run

LIBRARY = BUILD / "libfabscope-trace.so"
MACROS = ROOT / "tests/trace/debug_macros.c"
plain_build = pytest.mark.plain_build


def compile_c(folder, text, *options):
    (folder / "program.c").write_text(text)
    run("gcc", "-D_GNU_SOURCE", "-o", folder / "program", folder / "program.c", *options, status=0)
    return folder / "program"


@pytest.mark.parametrize("arguments, status, message", [
    (["trace"], 3, "needs a program"),
    (["trace", "--mask", "cm,eror", "true"], 3, "'eror' is neither"),
    (["trace", "-o", "a.%z", "true"], 3, "not %p, %h or %%"),
    (["trace", "-o", "no/such/folder", "true"], 3, "No such file"),
    (["trace", "no-such-program"], 127, "no-such-program"),
    (["trace", "/etc/passwd"], 126, "Permission denied"),
    (["conns", "1", "2"], 3, "one PID"),
    (["conns", "rping"], 3, "PID"),
    (["conns", "--reset"], 3, "needs a PID"),
    (["conns", "2147483647"], 3, "no process 2147483647"),
    (["conns", "--counters", os.getpid()], 3, "is not traced"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_usage(tmp_path, arguments, status, message):
    assert message in fabscope(*arguments, status=status, cwd=tmp_path).stderr


@pytest.mark.parametrize("output, command", [
    ("job", ["./job"]), ("job", ["job"]), ("link", ["job"]), ("job", ["env", "./job"]), ("data", ["true", "data"]),
    ("data", ["true", "--input=data"]), ("stdin", ["true"]), ("dump", ["true"]),
])
def test_the_log_replaces_no_program_input_or_dump(tmp_path, output, command):
    shutil.copy("/bin/true", tmp_path / "job")
    shutil.copy(ROOT / "examples/faulty-fabric/ibnetdiscover.txt", tmp_path / "dump")
    (tmp_path / "link").symlink_to("job")
    for name in "data", "stdin":
        (tmp_path / name).write_text("1 2 3\n")
    before = (tmp_path / output).read_bytes()
    with open(tmp_path / "stdin") as stdin:
        done = fabscope("trace", "-o", output, *command, cwd=tmp_path, stdin=stdin, status=3,
                        env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert "will not replace" in done.stderr and (tmp_path / output).read_bytes() == before


@plain_build
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_the_log_replaces_an_earlier_log(tmp_path, options):
    for _ in range(2):
        fabscope("trace", *options, "-o", "log", "true", ".", cwd=tmp_path, status=0)
    assert (tmp_path / "log").read_text().count("nothing-traced") == 1


def test_output_status_and_options_are_the_programs():
    done = fabscope("trace", "sh", "-c", 'echo "$1"; /bin/true; exit 7', "sh", "--json", status=7)
    assert done.stdout == "--json\n"
    assert done.stderr.count("nothing-traced") == 1


def test_signals_are_the_programs():
    assert run(FABSCOPE, "trace", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    command = ["grep", "-E", "^Sig(Blk|Ign|Cgt)", "/proc/self/status"]
    assert fabscope("trace", *command).stdout == run(*command).stdout


def test_a_closed_pipe_does_not_kill_the_program():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end) as pipe:
        assert subprocess.run([FABSCOPE, "trace", "true"], stderr=pipe).returncode == 0


def test_the_report_survives_a_program_that_closes_stderr():
    assert "nothing-traced: program=ls" in fabscope("trace", "ls", "/", status=0).stderr


def test_the_output_file_is_private_and_survives_chdir(tmp_path):
    done = fabscope("trace", "--json", "-o", "log", "sh", "-c", "cd /", cwd=tmp_path, status=0)
    assert done.stderr == ""
    assert json.loads((tmp_path / "log").read_text())["event"] == "nothing-traced"
    assert (tmp_path / "log").stat().st_mode & 0o777 == 0o600


def test_the_environment_gives_a_file_per_process(tmp_path):
    library = fabscope("trace", "--library", status=0).stdout.strip()
    settings = {"LD_PRELOAD": library, "FABSCOPE_TRACE_OUTPUT": "t.%h.%p", "FABSCOPE_TRACE_MASK": "bogus"}
    run("/bin/sh", "-c", "/bin/true; /bin/true; :", env=settings, cwd=tmp_path, status=0)
    files = list(tmp_path.glob(f"t.{os.uname().nodename}.*"))
    assert len(files) == 3
    assert all("bogus is not a mask" in file.read_text() for file in files)


@plain_build
def test_a_static_program_is_called_untraceable(tmp_path):
    program = compile_c(tmp_path, "int main(void) { return 4; }", "-static")
    assert "linked statically" in fabscope("trace", program, status=4).stderr


@plain_build
def test_rtld_next_still_starts_from_the_caller(tmp_path):
    """Counted from the tracer, the next `getuid` would be the C library's, not the earlier preload's."""
    shim = compile_c(tmp_path, "int getuid(void) { return 4242; }", "-shared", "-fPIC").rename(tmp_path / "shim.so")
    program = compile_c(tmp_path, '#include <dlfcn.h>\n'
                        'int main(void) { return ((int (*)(void))dlsym(RTLD_NEXT, "getuid"))() != 4242; }')
    fabscope("trace", program, env={"LD_PRELOAD": str(shim)}, status=0)


@plain_build
def test_a_sanitized_program_runs(tmp_path):
    program = compile_c(tmp_path, "int main(void) { return 4; }", "-fsanitize=address")
    fabscope("trace", program, env={"ASAN_OPTIONS": "verify_asan_link_order=0"}, status=4)


@plain_build
def test_each_exec_call_passes_its_arguments(tmp_path):
    program = compile_c(tmp_path, """#include <sys/wait.h>
        #include <unistd.h>
        #define TRY(call) if (!vfork()) { call; _exit(1); } wait(0)
        int main(void) {
            char *words[] = { "echo", "v", 0 }, *environment[] = { "A=e", 0 };
            TRY(execl("/bin/echo", "echo", "l", "1", (char *)0));
            TRY(execlp("echo", "echo", "lp", (char *)0));
            TRY(execle("/usr/bin/env", "env", (char *)0, environment));
            TRY(execv("/bin/echo", words));
            TRY(execvp("echo", words));
        }""")
    assert fabscope("trace", program, status=0).stdout == "l 1\nlp\nA=e\nv\nv\n"


@plain_build
def test_an_installed_program_finds_its_library(tmp_path):
    folder = re.search(r'FS_TRACE_LIBRARY_FOLDER "(.*)"', (BUILD / "generated/config.h").read_text())[1]
    (tmp_path / "bin").mkdir()
    program = shutil.copy(FABSCOPE, tmp_path / "bin")
    assert "the tracer is missing" in run(program, "trace", "true", status=3).stderr
    (tmp_path / "bin" / folder).mkdir(parents=True)
    shutil.copy(LIBRARY, tmp_path / "bin" / folder)
    assert "nothing-traced" in run(program, "trace", "true", status=0).stderr


@plain_build
def test_the_tracer_links_only_the_c_library():
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", LIBRARY, status=0).stdout)
    assert needed and all(name.startswith(("libc.so", "ld-linux")) for name in needed)


@plain_build
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_macros_that_are_off_leave_the_object_code_unchanged(tmp_path, level):
    def compiled(text, *options):
        return compile_c(tmp_path, text, "-c", level, "-Wall", "-Wpedantic", "-Werror",
                         f"-I{ROOT}/include", *options).read_bytes()

    source = MACROS.read_text()
    bare, removed = re.subn(r"(?m)^.*(FABSCOPE_DUMP_).*\n", "", source)
    assert removed == len(re.findall("#define FABSCOPE_DUMP_", (ROOT / "include/fabscope/debug.h").read_text()))
    assert compiled(source) == compiled(bare) != compiled(source, "-DFABSCOPE_DEBUG")


def macros(mask, **settings):
    return run(BUILD / "debug_macros", env={"FABSCOPE_TRACE_MASK": mask, **settings}, status=0)


@plain_build
def test_macros_obey_the_mask():
    off, one = macros("none"), macros("0x100")
    assert (off.stdout, off.stderr) == ("0 evaluated\n", "")
    assert one.stdout == "1 evaluated\n"
    assert one.stderr.endswith("gather: num_sge=2\n  sge[0]: addr=0x1000 length=16 lkey=0x11\n"
                               "  sge[1]: addr=0x2000 length=32 lkey=0x22\n")


@plain_build
def test_macros_dump_under_the_callers_label():
    everything = "all,payload,rpcrdma"
    text = macros(everything).stderr
    for part in ["my \\x1bcompletion: qp=0 wr_id=0x7", "opcode=99", "flags=GRH|0x1000", "path_mtu=MTU_4096",
                 "qp_type=UD max_send_wr=12", "pages: 10 bytes at offset 4", "|pages here|"]:
        assert part in text
    notes = {note.get("label"): note
             for note in map(json.loads, macros(everything, FABSCOPE_TRACE_JSON="1").stderr.splitlines())}
    assert notes["as built"]["rpcrdma"] == notes["as sent"]["rpcrdma"]
    assert notes["as sent"]["rpcrdma"]["credits"] == 32
    assert notes["now"]["connections"] == []


@plain_build
@pytest.mark.parametrize("more", [-1, 0, 1])
def test_dumps_stop_at_their_limits(tmp_path, more):
    program = compile_c(tmp_path, f"""
        #include <fabscope/debug.h>
        #include <infiniband/verbs.h>
        static struct ibv_sge sges[257];
        static char page[8192];
        int main(void) {{
            const void *pages[] = {{ page }};
            struct fabscope_xdr_buf xdr = {{ .pages = pages, .page_size = sizeof(page), .page_length = 4096 + {more} }};
            fabscope_dump_sge_list("{'x' * (255 + more)}", sges, 256 + {more});
            fabscope_dump_xdr_bytes("reply", &xdr);
        }}""", f"-I{ROOT}/include", LIBRARY, f"-Wl,-rpath,{BUILD}")
    sges, xdr = map(json.loads, run(program, env={"FABSCOPE_TRACE_MASK": "none", "FABSCOPE_TRACE_JSON": "1"}, status=0).stderr.splitlines())
    fewer, pages = min(more, 0), xdr["xdr"]["pages"]
    assert (len(sges["label"]), sges["num_sge"], len(sges["sges"])) == (255 + fewer, 256 + more, 256 + fewer)
    assert (pages["length"], len(bytes.fromhex(pages["hex"]))) == (4096 + more, 4096 + fewer)

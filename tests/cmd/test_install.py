"""What `make install` leaves, used from outside the checkout; and the rules that the tree keeps."""

import os
import re
import shutil

import pytest
from iblab import subnet
from support import BUILD, ROOT, check, fabscope, run

EXAMPLE = ROOT / "examples/faulty-fabric"
plain_build = pytest.mark.plain_build


def install(stage):
    """As `make install DESTDIR=stage`, but it leaves the list for `make uninstall` alone. Gives the prefix."""
    script = stage / "install.cmake"
    script.write_text((BUILD / "cmake_install.cmake").read_text().replace(f"{BUILD}/${{CMAKE_INSTALL_MANIFEST}}", f"{stage}/manifest"))
    run("cmake", "-P", script, env={**os.environ, "DESTDIR": str(stage)}, status=0)
    return next(stage.glob("**/bin/fabscope")).parents[1]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return tmp_path_factory.mktemp("stage")


@pytest.fixture(scope="module")
def prefix(stage):
    return install(stage)


def assert_judges_the_example(program, **options):
    wanted = [f"{finding['kind']}: {finding['summary']}" for finding in check(EXAMPLE)["findings"]]
    assert run(program, EXAMPLE, status=2, **options).stdout.splitlines() == ["infiniband, 31 links", *wanted]


@plain_build
def test_the_installed_program_finds_its_parts(prefix):
    program, example = prefix / "bin/fabscope", prefix / "share/fabscope/examples/faulty-fabric"
    assert "link-errors" in run(program, "check", example, cwd="/", status=2).stdout
    assert run(program, "trace", "--library", cwd="/", status=0).stdout.startswith(f"{prefix}/lib")
    assert "spine002" in run(prefix / "libexec/fabscope/opareport", "-X", example, "-o", "lids", status=0).stdout
    assert (prefix / "libexec/fabscope/perfquery").resolve() == program
    assert os.listdir(prefix / "bin") == ["fabscope"]
    for page in (ROOT / "man").glob("*.scd"):
        assert (prefix / f"share/man/man{page.stem[-1]}" / page.stem).stat().st_size > 500


@plain_build
def test_the_unit_names_installed_paths_and_settings_are_kept(stage, prefix):
    unit = next(stage.glob("**/fabscope-perfmgr.service")).read_text()
    program, settings = (stage / path for path in re.search(r"ExecStart=/(\S+) .* /(\S+)", unit).groups())
    assert program == prefix / "bin/fabscope" and "#interval" in settings.read_text()
    settings.write_text("interval = 5s\n")
    install(stage)
    assert settings.read_text() == "interval = 5s\n"
    assert "perfmgr.conf" not in (stage / "manifest").read_text()


@plain_build
def test_the_hook_for_slurm_names_installed_paths(stage, prefix):
    hook = prefix / "share/fabscope/hooks/slurm-drain"
    program, settings = (stage / re.search(rf"{name}:-/(.*?)}}", hook.read_text())[1] for name in ("FABSCOPE", "FABSCOPE_CONFIG_DIR"))
    assert program == prefix / "bin/fabscope" and (settings / "perfmgr.conf").exists()
    assert "usage" in run(hook, "--help", status=1).stderr


@plain_build
def test_the_template_unit_differs_only_in_what_an_instance_has_of_its_own(stage, prefix, tmp_path):
    plain, template = (next(stage.glob(f"**/fabscope-perfmgr{at}.service")).read_text() for at in ("", "@"))
    differing = {line.partition("=")[0] for line in set(plain.splitlines()) ^ set(template.splitlines()) if line[0] != "#"}
    assert differing == {"Description", "ExecStart", "StateDirectory"}
    assert f"ExecStart=/{prefix.relative_to(stage)}/bin/fabscope perfmgr --instance %i\n" in template
    assert "\nStateDirectory=fabscope-%i\n" in template
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    (tmp_path / "fabscope-perfmgr@.service").write_text(template.replace("ExecStart=", f"ExecStart={stage}"))
    done = run("systemd-analyze", "verify", "--man=no", tmp_path / "fabscope-perfmgr@storage.service", status=0)
    assert "fabscope" not in done.stderr


@plain_build
def test_uninstall_takes_only_the_prefix_that_was_installed(tmp_path):
    program = tmp_path / "opt/x/bin/fabscope"
    uninstall = ["make", "-f", ROOT / "Makefile", "uninstall", f"DESTDIR={tmp_path}"]
    program.parent.mkdir(parents=True)
    program.touch()
    assert "PREFIX" in run(*uninstall, "PREFIX=/opt/x", cwd=tmp_path, status=2).stderr
    (tmp_path / "build").mkdir()
    (tmp_path / "build/install_manifest.txt").write_text("/opt/x/bin/fabscope")
    run(*uninstall, "PREFIX=/opt/y", cwd=tmp_path, status=2)
    assert program.exists()
    run(*uninstall, "PREFIX=/opt/x/", cwd=tmp_path, status=0)
    assert not program.exists()


@plain_build
def test_another_prefix_than_the_builds_is_refused(tmp_path):
    done = run("cmake", "--install", BUILD, "--prefix", "/elsewhere", env={**os.environ, "DESTDIR": str(tmp_path)}, status=1)
    assert "PREFIX=" in done.stderr and not os.listdir(tmp_path)


@plain_build
def test_the_example_builds_with_pkg_config(stage, prefix, tmp_path):
    folder = next(prefix.glob("lib*/**/pkgconfig"))
    settings = {**os.environ, "PKG_CONFIG_PATH": str(folder), "PKG_CONFIG_SYSROOT_DIR": str(stage),
                "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1", "PKG_CONFIG_ALLOW_SYSTEM_LIBS": "1"}
    flags = run("pkg-config", "--cflags", "--libs", "fabscope", env=settings, status=0).stdout.split()
    run("gcc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", prefix / "share/fabscope/examples/check_fabric.c", *flags,
        cwd=tmp_path, status=0)
    assert_judges_the_example(tmp_path / "a.out", env={"LD_LIBRARY_PATH": str(folder.parent)})


@plain_build
def test_the_example_builds_with_cmake(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(fabscope 1.0 REQUIRED)
        add_executable(user {prefix}/share/fabscope/examples/check_fabric.c)
        target_link_libraries(user fabscope::fabscope)""")
    run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", cwd=tmp_path, status=0)
    run("ninja", cwd=tmp_path, status=0)
    assert_judges_the_example(tmp_path / "user")


def test_the_library_sweeps_a_live_fabric(tmp_path):
    with subnet(tmp_path, "fattree --hosts 8 --radix 4") as lab:
        lab.lab("set", "leaf001", 1, "SymbolErrorCounter=4000")
        lines = lab.run(BUILD / "check_fabric", status=2).stdout.splitlines()
        assert lines[0] == f"infiniband, {len(lab.planned_links())} links"
        assert re.match("link-errors: .*leaf001 port 1", lines[1])


@plain_build
def test_packages_have_the_programs_version():
    version = fabscope("--version", status=0).stdout.split()[1]
    assert (ROOT / "packaging/debian/changelog").read_text().startswith(f"fabscope ({version})")
    assert f"\nVersion: {version}\n" in (ROOT / "packaging/rpm/fabscope.spec").read_text()


COMPLETE = {
    "bash": '. "$0/fabscope.bash"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _fabscope; echo "${COMPREPLY[@]}"',
    # Outside its line editor zsh has no compadd, so stand-ins print what would be offered.
    "zsh": 'compadd() { print -l -- ${@:#--} }; _describe() { print -l ${${(P)2}%%:*} }; folder=$0;'
           'words=("$@"); CURRENT=$#; PREFIX=$@[-1]; complete() { . $folder/_fabscope }; print -l -- ${(M)$(complete):#$PREFIX*}',
}


@plain_build
@pytest.mark.parametrize("shell", COMPLETE)
@pytest.mark.parametrize("typed, offered", [("co", "conns console counters"), ("check --pl", "--plan --plan-columns"),
                                            ("decode --su", "--summary"), ("--v", "--version"), ("report --qu", "--quiet --quietfocus"),
                                            ("export d", "dot drain"), ("report -X f -o mc", "mcast mcgroups"),
                                            ("history --kind errors", "errors-began errors-ended"),
                                            ("console sw", "sweep sweep_time"), ("console --state-dir here en", "enable")])
def test_completion(shell, typed, offered):
    done = run(shell, "-c", COMPLETE[shell], ROOT / "packaging/completion", BUILD / "fabscope", *typed.split(), status=0)
    assert sorted(set(done.stdout.split())) == offered.split()


@plain_build
@pytest.mark.parametrize("shell", COMPLETE)
def test_completion_of_instances(shell, tmp_path):
    for name in ("perfmgr.conf", "perfmgr-rail1.conf", "perfmgr-rail2.conf", "perfmgr-rail2.conf.bak", "perfmgr-rail 3.conf"):
        (tmp_path / name).touch()
    done = run(shell, "-c", COMPLETE[shell], ROOT / "packaging/completion", BUILD / "fabscope", "console", "--instance", "r",
               env={**os.environ, "FABSCOPE_CONFIG_DIR": str(tmp_path)}, status=0)
    assert done.stdout.split() == ["rail1", "rail2"]


@plain_build
def test_an_include_against_the_layers_is_found(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    files = {"src/model/up.c": "check/rules", "src/cli/down.c": "model", "trace/far.c": "source", "src/check/new/x.c": "util",
             "src/live/a.c": "live/ib", "src/live/ib/b.c": "live", **{f"src/tui/{n}.c": "util" for n in range(37)}}
    for name, used in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{used}/x.h"\n')
    lines = run(ROOT / "scripts/lint-layers", tmp_path, status=1).stderr.splitlines()
    assert [line.partition(":")[0] for line in lines] == ["src/check/new/x.c", "src/model/up.c", "trace/far.c", "src/tui", "cycle"]

"""Plans, diff, paths, whatif and export, each against `check` on the same 10,368-host snapshot."""

import subprocess

from harness import DATA, FABSCOPE, bound, generated_snapshot, measure

VERDICTS = (0, 1, 2)


def main() -> None:
    snapshot = generated_snapshot(10368)
    plan, scratch = DATA / "plan-10368.csv", DATA / "plan-anonymous.fab"
    subprocess.run([FABSCOPE, "export", "plan", snapshot, "-o", plan], check=True)
    commands: dict[str, list[object]] = {
        "check --plan": ["check", "--plan", plan],
        "export repairs --plan": ["export", "repairs", "--plan", plan],
        "diff": ["diff", snapshot],
        "paths, 4,096 hosts": ["paths", "n[00002-04097]"],
        "paths --json, 4,096 hosts": ["paths", "--json", "n[00002-04097]"],
        "whatif": ["whatif"],
        "whatif --cable": ["whatif", "--cable", "leaf0007:30"],
        "whatif --switch": ["whatif", "--switch", "agg03-05"],
        "snapshot --anonymize": ["snapshot", "--anonymize", "-o", scratch],
    }
    for form in ("slurm", "dot", "graphml", "ibnetdiscover", "plan", "drain"):
        commands[f"export {form}"] = ["export", form]
    check = measure([FABSCOPE, "check", snapshot], 5, VERDICTS)
    print(f"check, 10,368 hosts: {check.seconds:.3f} s, {check.cpu_seconds:.2f} CPU s")
    for name, command in commands.items():
        cost = measure([FABSCOPE, *command, snapshot], 5, VERDICTS)
        bound(f"{name} ({cost.seconds:.3f} s, {cost.cpu_seconds:.2f} CPU s)", cost.seconds / check.seconds, 2, "x check")
    scratch.unlink()


if __name__ == "__main__":
    main()

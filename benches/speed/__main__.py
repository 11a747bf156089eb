"""Times tfsleuth beside a hand-written bisect, and with and without its provider host.

Prints Markdown tables for docs/performance.md, which describes the method.
"""

import argparse
import dataclasses
import os
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path

import baseline
import links
import plans
import releases
import snapshots
from case import Case, Search
from product import Tfsleuth

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
CYCLE_ENGINE = "terraform@1.15.5"
TABLES = ["bisect", "cycle", "plan", "slice", "links", "snapshot"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 benches/speed", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        type=Path,
        default=[HERE / "cases/random-password"],
        help="folders with main.tf, truth.json and perhaps step2.tf",
    )
    parser.add_argument("--binary", type=Path, default=TARGET / "release/tfsleuth")
    parser.add_argument("--cache-dir", type=Path, default=TARGET / "speed-cache")
    parser.add_argument("--cache-limit", default="30GiB")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each; the median is shown")
    parser.add_argument("--cycle", type=Path, default=HERE / "cases/aws-cycle", help="the root for one full cycle")
    parser.add_argument("--only", choices=TABLES)
    parser.add_argument("--pages", type=Path, help="google's website/docs/r: only time release-check on those")
    parser.add_argument("--cold", action="store_true", help="also bisect each case from an empty cache")
    parser.add_argument("--against", type=Path, help="another build: only time triage of each case's report.md on both")
    parsed = parser.parse_args()
    if parsed.runs < 1:
        parser.error("--runs must be at least 1")
    if not parsed.binary.is_file():
        parser.error(f"{parsed.binary} does not exist: run cargo build --release, or give --binary")
    return parsed


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def median(searches: Iterable[Search]) -> float:
    return statistics.median(search.seconds for search in searches)


def cold(tfsleuth: Tfsleuth, case: Case) -> str:
    with tempfile.TemporaryDirectory(dir=tfsleuth.cache.parent) as empty:
        search = dataclasses.replace(tfsleuth, cache=Path(empty)).bisect(case, may_download=True)
    return f"{search.seconds:.0f} s"


def compare_searches(tfsleuth: Tfsleuth, case: Case, runs: int, with_cold: bool) -> bool:
    """Returns whether every search found the same boundaries."""
    # The untimed run fetches tfsleuth's releases. The baseline fetches its own with the clock stopped.
    tfsleuth.bisect(case, "--fresh", may_download=True)
    ours = [tfsleuth.bisect(case, "--fresh") for _ in range(runs)]
    repeats = [tfsleuth.bisect(case) for _ in range(runs)]
    theirs = [baseline.bisect(tfsleuth, case) for _ in range(runs)]
    row(
        case.name,
        f"{median(theirs):.1f} s ({theirs[0].probes})",
        f"{median(ours):.1f} s ({ours[0].probes})",
        f"{median(theirs) / median(ours):.1f}x",
        f"{median(repeats):.2f} s (1/{median(ours) / median(repeats):.0f})",
        f"{max(search.peak_bytes for search in ours) / 1e6:.0f} MB",
        cold(tfsleuth, case) if with_cold else "not run",
    )
    answers = {search.boundaries for search in ours + repeats + theirs}
    if len(answers) > 1:
        print(f"{case.name}: tfsleuth found {ours[0].boundaries}, the baseline {theirs[0].boundaries}; all: {answers}")
    return len(answers) == 1


def compare_cycles(tfsleuth: Tfsleuth, root: Path, runs: int) -> None:
    def cycle(folder: str, *flags: str) -> float:
        finished = tfsleuth.run("check", folder, "--fresh", f"--engine={CYCLE_ENGINE}", *flags)
        outcome = [(root["verdict"], root["depth"]) for root in finished.report["roots"]]
        if outcome != [("passed", "apply")]:
            raise SystemExit(f"the cycle came out as {outcome}")
        return finished.seconds

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text((root / "main.tf").read_text())
        cycle(folder)
        pairs = [(cycle(folder, "--no-provider-host"), cycle(folder)) for _ in range(runs)]
    ordinary, hosted = (statistics.median(times) for times in zip(*pairs))
    row(root.resolve().name, f"{ordinary:.1f} s", f"{hosted:.1f} s", f"{ordinary / hosted:.1f}x")


def compare_plans(tfsleuth: Tfsleuth, runs: int) -> None:
    plans.check(tfsleuth, 15)
    checks = {size: [plans.check(tfsleuth, size) for _ in range(runs)] for size in (15, 70, 700)}
    seconds = {size: statistics.median(it.seconds for it in done) for size, done in checks.items()}
    ordinary = statistics.median(plans.ordinary(tfsleuth, 15) for _ in range(runs))
    ratios = {15: f"{seconds[15] / ordinary:.2f} of the ordinary way's {ordinary:.1f} s"}
    ratios[700] = f"{seconds[700] / seconds[70]:.1f} times that of 70"
    heading("Resources", "Time", "Ratio", "Peak memory")
    for size, done in checks.items():
        peak = max(it.peak_bytes for it in done)
        row(str(size), f"{seconds[size]:.1f} s", ratios.get(size, ""), f"{peak / 1e6:.0f} MB")


def compare_slices(tfsleuth: Tfsleuth, runs: int) -> None:
    plans.bump(tfsleuth, 5)
    heading("Change", "Time", "Ratio")
    pushes = {size: [plans.one_topic(tfsleuth, size) for _ in range(runs)] for size in (20, 2000)}
    first, second = (
        {size: statistics.median(it[push].seconds for it in done) for size, done in pushes.items()} for push in (0, 1)
    )
    row("One topic, beside 20 resources", f"{first[20]:.2f} s", "")
    row("One topic, beside 2,000", f"{first[2000]:.2f} s", f"{first[2000] / first[20]:.1f} times that beside 20")
    for size, seconds in second.items():
        row(f"A second push, beside {size:,}", f"{seconds:.2f} s", f"{seconds / first[size]:.2f} of the first")
    wide = [plans.every_queue(tfsleuth, 200) for _ in range(runs)]
    before, after = (statistics.median(it[push].seconds for it in wide) for push in (0, 1))
    row("A second push that edits 40 of 200", f"{after:.2f} s", f"{after / before:.2f} of the first")
    small, large = (statistics.median(plans.bump(tfsleuth, size).seconds for _ in range(runs)) for size in (200, 2000))
    row("A provider bump, 200 resources", f"{small:.1f} s", "")
    row("A provider bump, 2,000", f"{large:.1f} s", f"{large / small:.1f} times that of 200")


def compare_graphs(tfsleuth: Tfsleuth, runs: int) -> None:
    links.no_output(tfsleuth, 1)
    heading("Change", "Time", "Ratio")
    alone, among = (statistics.median(links.no_output(tfsleuth, size) for _ in range(runs)) for size in (1, 100))
    row("Alters no output, alone", f"{alone:.2f} s", "")
    row("Alters no output, among 100 roots", f"{among:.2f} s", f"{among / alone:.2f} times that alone")
    small, large = (statistics.median(links.every_root(tfsleuth, size) for _ in range(runs)) for size in (10, 100))
    row("Reaches all of 10 roots", f"{small:.1f} s", "")
    row("Reaches all of 100", f"{large:.1f} s", f"{large / small:.1f} times that of 10")


def compare_snapshots(tfsleuth: Tfsleuth, runs: int) -> None:
    snapshots.measure(tfsleuth, 20)
    heading("Resources", "`snapshot`", "Its peak memory", "`check` on it", "Simulated `check`", "Refusing 1 GiB")
    for size in (500, 5000):
        done = [snapshots.measure(tfsleuth, size) for _ in range(runs)]
        times = [(it.making.seconds, it.on_snapshot, it.simulated, it.refusal) for it in done]
        making, *others = (f"{statistics.median(it):.2f} s" for it in zip(*times))
        row(f"{size:,}", making, f"{max(it.making.peak_bytes for it in done) / 1e6:.0f} MB", *others)


def compare_releases(tfsleuth: Tfsleuth, pages: Path) -> None:
    examples = releases.first_examples(pages)
    releases.check(tfsleuth, examples[:2], applies=False)
    heading("Pages", "Applies", "Types covered", "Time", "Terraform on each", "Ratio", "Peak memory")
    whole = releases.ordinary(tfsleuth, examples)
    for part, applies in ((examples[::10], False), (examples, False), (examples, True)):
        done, ordinary = releases.check(tfsleuth, part, applies), whole * len(part) / len(examples)
        covered = len(done.report["coverage"]["covered_types"])
        times = (f"{done.seconds:.0f} s", f"{ordinary:.0f} s", f"{done.seconds / ordinary:.2f}")
        row(str(len(part)), "yes" if applies else "no", str(covered), *times, f"{done.peak_bytes / 1e6:.0f} MB")


def compare_builds(builds: tuple[Tfsleuth, Tfsleuth], case: Path, runs: int) -> bool:
    """Returns whether both found the same boundaries."""
    finished = [[build.run("triage", case / "report.md", "--fresh") for _ in range(runs)] for build in builds]
    theirs, ours = (statistics.median(it.seconds for it in done) for done in finished)
    downloads = [" (downloaded)" if any(it.downloaded for it in done) else "" for done in finished]
    row(case.resolve().name, f"{theirs:.0f} s{downloads[0]}", f"{ours:.0f} s{downloads[1]}", f"{ours / theirs:.2f}")
    return len({it.boundaries for done in finished for it in done}) == 1


def main() -> None:
    given = arguments()
    tfsleuth = Tfsleuth(given.binary.resolve(), given.cache_dir.resolve(), given.cache_limit)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start, median of {given.runs}")
    agreed = []
    tables = [] if given.against or given.pages else [given.only] if given.only else TABLES
    if given.against:
        heading("Case", "Other build", "This build", "Ratio")
        builds = (dataclasses.replace(tfsleuth, binary=given.against.resolve()), tfsleuth)
        agreed = [compare_builds(builds, folder, given.runs) for folder in given.cases]
    if given.pages:
        compare_releases(tfsleuth, given.pages)
    if "bisect" in tables:
        cases = [Case.read(folder) for folder in given.cases]
        heading("Case", "Baseline (probes)", "tfsleuth (probes)", "Speed-up", "Repeated", "Peak memory", "Cold")
        agreed = [compare_searches(tfsleuth, case, given.runs, given.cold) for case in cases]
    if "cycle" in tables:
        heading("Root", "Ordinary way", "Provider host", "Speed-up")
        compare_cycles(tfsleuth, given.cycle, given.runs)
    if "plan" in tables:
        compare_plans(tfsleuth, given.runs)
    if "slice" in tables:
        compare_slices(tfsleuth, given.runs)
    if "links" in tables:
        compare_graphs(tfsleuth, given.runs)
    if "snapshot" in tables:
        compare_snapshots(tfsleuth, given.runs)
    if not all(agreed):
        raise SystemExit("the searches did not all find the same boundaries")


if __name__ == "__main__":
    main()

"""The loop that a careful maintainer scripts.

A binary search for the cause and then for the fix, one release at a time, each with `init` from
a local mirror and only the command that shows the failure. Nothing is run twice. Only the
engine's commands are timed, and they run with no network.
"""

import json
import platform
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from case import Case, Search
from product import Tfsleuth, pin

MOTO = "http://127.0.0.1:5000"
MOTO_SERVICES = ("cognitoidp", "dynamodb", "ec2", "iam", "s3", "sns", "sqs", "sts")
AWS_SETTINGS = {
    "access_key": "test",
    "secret_key": "test",
    "skip_credentials_validation": True,
    "skip_metadata_api_check": True,
    "skip_requesting_account_id": True,
    "endpoints": dict.fromkeys(MOTO_SERVICES, MOTO),
}
RESET_MOTO = f"""
import time, urllib.request
for attempt in range(600):
    try:
        urllib.request.urlopen("{MOTO}/moto-api/reset", b"")
        break
    except OSError:
        time.sleep(0.1)
else:
    raise SystemExit("moto did not start")
"""


class Shell:
    """One shell with only loopback, so that moto starts once for the whole search."""

    def __init__(self, bwrap: Path, scratch: Path) -> None:
        self.log = scratch / "log"
        sandbox = [bwrap, "--unshare-net", "--unshare-pid", "--die-with-parent"]
        mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", scratch, scratch]
        variables = {"PATH": "/usr/bin:/bin", "HOME": scratch, "TMPDIR": scratch, "CHECKPOINT_DISABLE": 1}
        self.process = subprocess.Popen(
            [*map(str, sandbox + mounts), "/bin/sh"],
            env={name: str(value) for name, value in variables.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, *words: str | Path, background: bool = False) -> tuple[bool, str]:
        assert self.process.stdin and self.process.stdout
        output = "/dev/null 2>&1 &" if background else f"{shlex.quote(str(self.log))} 2>&1;"
        print(f"{shlex.join(map(str, words))} </dev/null >{output} echo $?", file=self.process.stdin, flush=True)
        status = int(self.process.stdout.readline())
        return status == 0, "" if background else self.log.read_text(errors="replace")

    def close(self) -> None:
        self.process.communicate()


def add_to_mirror(scratch: Path, provider: str, version: str, executable: Path) -> None:
    machine = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    place = scratch / f"mirror/registry.terraform.io/{provider}/{version}/linux_{machine}"
    place.mkdir(parents=True)
    (place / f"terraform-provider-{provider.split('/')[-1]}").symlink_to(executable)


class Baseline:
    def __init__(self, tfsleuth: Tfsleuth, case: Case, scratch: Path) -> None:
        self.tfsleuth, self.case, self.scratch = tfsleuth, case, scratch
        self.terraform = tfsleuth.program(f"terraform {case.engine_version}")
        self.shell = Shell(Path(shutil.which("bwrap") or tfsleuth.program("bwrap")), scratch)
        self.seconds, self.probes = 0.0, 0
        self.python: Path | None = None
        if case.provider_name == "aws" and case.stage == "apply":
            self.python = tfsleuth.program("moto_server").with_name("python")
            self.shell.run(self.python, "-m", "moto.server", background=True)

    def fails(self, version: str) -> bool:
        folder = self.prepare(version)
        terraform: list[str | Path] = [self.terraform, f"-chdir={folder}"]
        command = [self.case.stage, "-no-color"] + ["-auto-approve"] * (self.case.stage == "apply")
        started = time.monotonic()
        works, output = self.shell.run(*terraform, "init", f"-plugin-dir={self.scratch}/mirror")
        if not works:
            raise SystemExit(f"the baseline's init failed:\n{output}")
        for text in self.case.configurations:
            (folder / "main.tf").write_text(text)
            works, output = self.shell.run(*terraform, *command)
            if not works:
                break
        self.seconds += time.monotonic() - started
        self.probes += 1
        return "".join(self.case.failure.split()) in "".join(output.split())

    def prepare(self, version: str) -> Path:
        add_to_mirror(self.scratch, self.case.provider, version, self.tfsleuth.provider(self.case, version))
        folder = self.scratch / version
        folder.mkdir()
        (folder / "main.tf").write_text(self.case.configurations[0])
        (folder / "pin_override.tf.json").write_text(pin(self.case, version))
        if self.case.provider_name == "aws":
            (folder / "aws_override.tf.json").write_text(json.dumps({"provider": {"aws": AWS_SETTINGS}}))
        if self.python:
            works, output = self.shell.run(self.python, "-c", RESET_MOTO)
            if not works:
                raise SystemExit(output)
        return folder


def narrow(low: int, high: int, is_high: Callable[[int], bool]) -> int:
    """The first index after `low` that is like `high`. Neither end is tried."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_high(middle) else (middle, high)
    return high


def bisect(tfsleuth: Tfsleuth, case: Case) -> Search:
    versions = tfsleuth.versions(case)
    reported = versions.index(case.reported)
    previous_major = f"{int(case.reported.split('.')[0]) - 1}."
    good = next((n for n, version in enumerate(versions) if version.startswith(previous_major)), 0)
    with tempfile.TemporaryDirectory() as scratch:
        baseline = Baseline(tfsleuth, case, Path(scratch))
        try:
            cause = narrow(good, reported, lambda n: baseline.fails(versions[n]))
            fix = narrow(reported, len(versions), lambda n: not baseline.fails(versions[n]))
        finally:
            baseline.shell.close()
    fixed_in = versions[fix] if fix < len(versions) else None
    return Search(baseline.seconds, baseline.probes, (versions[cause - 1], versions[cause], fixed_in))

"""Runs tfsleuth, and lends the releases in its store to the baseline."""

import json
import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from case import Case, Search

CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class Finished:
    seconds: float
    report: dict[str, Any]
    peak_bytes: int
    downloaded: bool

    @property
    def boundaries(self) -> tuple[str | None, str | None, str | None]:
        found = self.report["bisection"]
        if found is None:
            raise SystemExit(f"there was no search: the verdict is {self.report['verdict']}")
        return (found["last_good"], found["first_bad"], found["fixed_in"])


@dataclass(frozen=True)
class Tfsleuth:
    binary: Path
    cache: Path
    cache_limit: str

    def run(self, *arguments: str | Path, statuses: tuple[int, ...] = (0,), cwd: str | None = None) -> Finished:
        command = [self.binary, *arguments, "--format=json", "--source=conda-forge"]
        command += [f"--cache-dir={self.cache}", f"--cache-limit={self.cache_limit}"]
        variables = {k: v for k, v in os.environ.items() if not k.startswith("TFSLEUTH_")}
        peaks = [0]
        started = time.monotonic()
        with subprocess.Popen(
            command, cwd=cwd, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            threading.Thread(target=watch_memory, args=(process, peaks), daemon=True).start()
            stdout, stderr = process.communicate()
        seconds = time.monotonic() - started
        if process.returncode not in statuses:
            raise SystemExit(f"tfsleuth {arguments[0]} exited {process.returncode}:\n{stderr}{stdout}")
        return Finished(seconds, json.loads(stdout), max(peaks), "Downloading " in stderr)

    def bisect(self, case: Case, *flags: str, may_download: bool = False) -> Search:
        with tempfile.TemporaryDirectory() as scratch:
            first, *later = (Path(scratch, str(n)) for n in range(len(case.configurations)))
            for folder, text in zip([first, *later], case.configurations):
                folder.mkdir()
                (folder / "main.tf").write_text(text)
            finished = self.run(
                "bisect",
                first,
                *(f"--then={folder}" for folder in later),
                f"--provider={case.provider}",
                f"--bad={case.reported}",
                f"--expect={case.failure}",
                f"--until={case.stage}",
                f"--engine=terraform@{case.engine_version}",
                *flags,
            )
        if finished.downloaded and not may_download:
            print(f"warning: a timed run of {case.name} downloaded something", flush=True)
        boundaries = finished.boundaries
        return Search(finished.seconds, len(finished.report["bisection"]["probes"]), boundaries, finished.peak_bytes)

    def versions(self, case: Case) -> list[str]:
        """Oldest first, from the listing that a run of tfsleuth has stored."""
        for file in (self.cache / "store-v1/files").iterdir():
            content = file.read_bytes()[CHECKSUM_BYTES:]
            if content.startswith(b'{"read_at"'):
                listed = json.loads(content)["packages"][f"terraform-provider-{case.provider_name}"]
                finals = (version for version in listed if "-" not in version)
                return sorted(finals, key=lambda version: [int(n) for n in version.split(".")])
        raise SystemExit("the store has no listing of conda-forge")

    def stored(self, label: str) -> Path | None:
        for manifest in (self.cache / "store-v1/entries").glob("*/manifest.json"):
            entry = json.loads(manifest.read_text())
            if entry["label"] == f"{label} from conda-forge":
                return manifest.parent / "content" / str(entry["contents"]["executable"])
        return None

    def program(self, label: str) -> Path:
        found = self.stored(label)
        if found is None:
            raise SystemExit(f"the store lacks {label}; is --cache-limit too low?")
        return found

    def provider(self, case: Case, version: str) -> Path:
        """Checking a root that pins a release makes tfsleuth fetch it."""
        label = f"terraform-provider-{case.provider_name} {version}"
        if self.stored(label) is None:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "main.tf.json").write_text(pin(case, version))
                self.run("check", folder, f"--engine=terraform@{case.engine_version}")
        return self.program(label)


def pin(case: Case, version: str) -> str:
    requirement = {case.provider_name: {"source": case.provider, "version": version}}
    return json.dumps({"terraform": {"required_providers": requirement}})


def watch_memory(process: "subprocess.Popen[str]", peaks: list[int]) -> None:
    """The kernel's own high-water mark, which leaves out the process's children."""
    while process.returncode is None:
        try:
            status = Path(f"/proc/{process.pid}/status").read_text()
        except OSError:
            return
        marks = (line.split()[1] for line in status.splitlines() if line.startswith("VmHWM"))
        peaks.extend(int(kibibytes) * 1024 for kibibytes in marks)
        time.sleep(0.05)

"""`release-check` on the first example of each of google's resource pages, beside Terraform on each."""

import os
import random
import re
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from baseline import Shell, add_to_mirror
from plans import ENGINE
from product import Finished, Tfsleuth

RELEASES = ("6.48.0", "6.49.1")
SAMPLED = 60
# No request can carry this token, so the provider does not wait for a network to answer one.
SETTINGS = 'provider "google" {\n  project = "bench"\n  region = "us-central1"\n  access_token = "made\\nup"\n}\n'


def first_examples(pages: Path) -> list[str]:
    fence = re.compile(r"^```(?:hcl|terraform|tf)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    fences = (fence.search(it.read_text()) for it in sorted(pages.iterdir()))
    return [it[1] for it in fences if it]


def check(tfsleuth: Tfsleuth, examples: list[str], applies: bool) -> Finished:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tfsleuth.toml").write_text("" if applies else '[release_check]\napply_time = "0s"\n')
        for number, example in enumerate(examples):
            Path(folder, f"{number:04}.md").write_text(f"```hcl\n{example}```\n")
        arguments = ["hashicorp/google", *RELEASES, folder, "--fresh", f"--engine=terraform@{ENGINE}"]
        return tfsleuth.run("release-check", *arguments, statuses=(0, 1), cwd=folder)


def init_and_plan(tfsleuth: Tfsleuth, example: str, release: str) -> None:
    """From empty, since there is no cloud to give it a state. An example that fails early costs less."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        add_to_mirror(scratch, "hashicorp/google", release, tfsleuth.program(f"terraform-provider-google {release}"))
        (scratch / "main.tf").write_text(re.sub(r"provider\s*=\s*google-beta", "", example) + SETTINGS)
        shell = Shell(Path(shutil.which("bwrap") or tfsleuth.program("bwrap")), scratch)
        terraform: list[str | Path] = ["timeout", "20", tfsleuth.program(f"terraform {ENGINE}"), f"-chdir={scratch}"]
        if shell.run(*terraform, "init", f"-plugin-dir={scratch}/mirror")[0]:
            shell.run(*terraform, "plan", "-input=false")
        shell.close()


def ordinary(tfsleuth: Tfsleuth, examples: list[str]) -> float:
    """Worked out from a sample, run on every core."""
    sample = random.Random(1).sample(examples, min(SAMPLED, len(examples)))
    started = time.monotonic()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for run in [pool.submit(init_and_plan, tfsleuth, it, release) for it in sample for release in RELEASES]:
            run.result()
    return (time.monotonic() - started) * len(examples) / len(sample)

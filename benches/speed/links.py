"""`check` on roots that read each other's state."""

import subprocess
import tempfile
from pathlib import Path

from plans import ENGINE
from product import Tfsleuth

READER = """data "terraform_remote_state" "up" {
  backend = "local"
  config  = { path = "../PRODUCER/terraform.tfstate" }
}
"""
ROOT = """
resource "terraform_data" "own" {
  input = "NOTE"
}

resource "terraform_data" "disk" {
  triggers_replace = ZONE
}

output "zone" {
  value = ZONE
}
"""


def root(index: int, note: str = "old", zone: str = "north") -> str:
    """The roots form a binary tree, in which each passes on its parent's output."""
    if index == 0:
        return ROOT.replace("NOTE", note).replace("ZONE", f'"{zone}"')
    reader = READER.replace("PRODUCER", f"r{(index - 1) // 2}")
    return reader + ROOT.replace("NOTE", note).replace("ZONE", "data.terraform_remote_state.up.outputs.zone")


def check(tfsleuth: Tfsleuth, roots: int, edited: str, reached: int) -> float:
    """`edited` is the first root after the change."""
    with tempfile.TemporaryDirectory() as folder:
        for index in range(roots):
            Path(folder, f"r{index}").mkdir()
            Path(folder, f"r{index}/main.tf").write_text(root(index))
        git = ["git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=base"]):
            subprocess.run(git + arguments, check=True)
        Path(folder, "r0/main.tf").write_text(edited)
        finished = tfsleuth.run("check", folder, "--base=HEAD", "--fresh", f"--engine=terraform@{ENGINE}")
    outcome = [(it["verdict"], len(it["changes"])) for it in finished.report["roots"]]
    if outcome != [("passed", 1)] * reached:
        raise SystemExit(f"a check that reaches {reached} of {roots} roots came out as {outcome}")
    return finished.seconds


def no_output(tfsleuth: Tfsleuth, roots: int) -> float:
    return check(tfsleuth, roots, root(0, note="new"), 1)


def every_root(tfsleuth: Tfsleuth, roots: int) -> float:
    return check(tfsleuth, roots, root(0, zone="south"), roots)

"""`snapshot` of a large state, and `check` with and without it."""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plans import ENGINE, SETTINGS
from product import Finished, Tfsleuth

QUEUE = """
resource "aws_sqs_queue" "q#" {
  name                      = "${var.team}-#"
  message_retention_seconds = 600
}
"""


@dataclass(frozen=True)
class Timed:
    making: Finished
    on_snapshot: float
    simulated: float
    refusal: float


def queue(index: int) -> dict[str, Any]:
    name = f"quokka-{index}"
    url = f"https://sqs.eu-west-1.amazonaws.com/840271935560/{name}"
    attributes = {
        "id": url,
        "url": url,
        "arn": f"arn:aws:sqs:eu-west-1:840271935560:{name}",
        "name": name,
        "region": "eu-west-1",
        "message_retention_seconds": 600,
        "max_message_size": 262144,
        "visibility_timeout_seconds": 30,
        "kms_data_key_reuse_period_seconds": 300,
        "sqs_managed_sse_enabled": True,
        "tags_all": {},
        "policy": json.dumps({"Id": f"{index * 2654435761:032x}"}),
        **dict.fromkeys(["delay_seconds", "receive_wait_time_seconds"], 0),
        **dict.fromkeys(["content_based_deduplication", "fifo_queue"], False),
        **dict.fromkeys(["deduplication_scope", "fifo_throughput_limit", "name_prefix"], ""),
        **dict.fromkeys(["redrive_allow_policy", "redrive_policy"], ""),
    }
    return {
        "mode": "managed",
        "type": "aws_sqs_queue",
        "name": f"q{index}",
        "provider": 'provider["registry.terraform.io/hashicorp/aws"]',
        "instances": [{"schema_version": 0, "attributes": attributes}],
    }


def measure(tfsleuth: Tfsleuth, resources: int) -> Timed:
    """The change edits 20 of the queues."""
    base = SETTINGS + 'variable "team" {}\n' + "".join(QUEUE.replace("#", str(n)) for n in range(resources))
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as shelf:
        Path(folder, "main.tf").write_text(base)
        Path(folder, "tfsleuth.toml").write_text('[check]\ndepth = "plan"\n')
        git = ["git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=base"]):
            subprocess.run(git + arguments, check=True)
        state, engine = Path(shelf, "state"), f"--engine=terraform@{ENGINE}"
        queues = [queue(n) for n in range(resources)]
        state.write_text(json.dumps({"version": 4, "terraform_version": ENGINE, "resources": queues}))
        snapshot = ["snapshot", folder, f"--state={state}", f"--output={shelf}", "--var=team=quokka", engine]
        making = tfsleuth.run(*snapshot)

        Path(folder, "main.tf").write_text(base.replace("= 600", "= 900", 20))
        checks = [tfsleuth.run("check", folder, "--base=HEAD", "--fresh", engine, *it) for it in (["--snapshots", shelf], [])]
        outcome = [(it["state"], len(it["changes"])) for check in checks for it in check.report["roots"]]
        if outcome != [("snapshot", 20), ("simulated", 20)]:
            raise SystemExit(f"the checks of {resources} queues came out as {outcome}")

        with state.open("ab") as file:
            file.truncate(1 << 30)
        started = time.monotonic()
        refused = subprocess.run([tfsleuth.binary, *snapshot], capture_output=True, text=True, check=False)
        if "limits.state_size" not in refused.stderr:
            raise SystemExit(f"a state of 1 GiB was not refused: {refused.stderr}")
        return Timed(making, checks[0].seconds, checks[1].seconds, time.monotonic() - started)

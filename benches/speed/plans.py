"""`check` at depth `plan`, beside the ordinary `init`, `validate` and `plan` from empty."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from baseline import AWS_SETTINGS, Shell, add_to_mirror
from product import Finished, Tfsleuth

ENGINE = "1.15.5"
PROVIDER = "6.46.0"
EARLIER_PROVIDER = "6.27.0"
SETTINGS = f"""terraform {{
  required_providers {{
    aws = {{ source = "hashicorp/aws", version = "{PROVIDER}" }}
  }}
}}

provider "aws" {{
  region = "eu-west-1"
}}
"""
SERVICE = """
resource "aws_sqs_queue" "s#" {
  name                      = "s#"
  message_retention_seconds = RETENTION
}

resource "aws_sns_topic" "s#" {
  name = "s#"
}

resource "aws_sns_topic_subscription" "s#" {
  topic_arn = aws_sns_topic.s#.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.s#.arn
}

resource "aws_s3_bucket" "s#" {
  bucket = "service-#"
}

resource "aws_ssm_parameter" "s#" {
  name  = "s#"
  type  = "String"
  value = aws_s3_bucket.s#.arn
}
"""
TOPIC = """
resource "aws_sns_topic" "alerts" {
  name = "NAME"
}
"""
RESOURCES_IN_A_SERVICE = SERVICE.count("resource ")


def root(resources: int, retention: int) -> str:
    services = (SERVICE.replace("#", str(n)) for n in range(resources // RESOURCES_IN_A_SERVICE))
    return SETTINGS + "".join(services).replace("RETENTION", str(retention))


def pushes(tfsleuth: Tfsleuth, base: str, heads: list[str], changes: int) -> list[Finished]:
    """One check of each head in turn."""
    with tempfile.TemporaryDirectory() as folder:
        # With the folder's name in it, no earlier run has seen this base.
        Path(folder, "main.tf").write_text(f"{base}# {folder}\n")
        Path(folder, "tfsleuth.toml").write_text('[check]\ndepth = "plan"\n')
        git = ["git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=base"]):
            subprocess.run(git + arguments, check=True)
        done = []
        for head in heads:
            Path(folder, "main.tf").write_text(f"{head}# {folder}\n")
            done.append(tfsleuth.run("check", folder, "--base=HEAD", f"--engine=terraform@{ENGINE}"))
    for finished in done:
        outcome = [(it["verdict"], it["depth"], len(it["changes"])) for it in finished.report["roots"]]
        if outcome != [("passed", "plan", changes)]:
            raise SystemExit(f"a check with {changes} changes came out as {outcome}")
    return done


def check(tfsleuth: Tfsleuth, resources: int) -> Finished:
    """The change edits each queue."""
    return pushes(tfsleuth, root(resources, 600), [root(resources, 900)], resources // RESOURCES_IN_A_SERVICE)[0]


def one_topic(tfsleuth: Tfsleuth, others: int) -> list[Finished]:
    """A first push and a second, each of which renames the same topic."""
    base, *heads = (root(others, 600) + TOPIC.replace("NAME", name) for name in ("old", "first", "second"))
    return pushes(tfsleuth, base, heads, 1)


def every_queue(tfsleuth: Tfsleuth, resources: int) -> list[Finished]:
    """A first push and a second, each of which edits all the queues."""
    heads = [root(resources, 900), root(resources, 1200)]
    return pushes(tfsleuth, root(resources, 600), heads, resources // RESOURCES_IN_A_SERVICE)


def bump(tfsleuth: Tfsleuth, resources: int) -> Finished:
    head = root(resources, 600)
    return pushes(tfsleuth, head.replace(PROVIDER, EARLIER_PROVIDER), [head], 0)[0]


def ordinary(tfsleuth: Tfsleuth, resources: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        add_to_mirror(scratch, "hashicorp/aws", PROVIDER, tfsleuth.program(f"terraform-provider-aws {PROVIDER}"))
        (scratch / "main.tf").write_text(root(resources, 900))
        (scratch / "aws_override.tf.json").write_text(json.dumps({"provider": {"aws": AWS_SETTINGS}}))
        shell = Shell(Path(shutil.which("bwrap") or tfsleuth.program("bwrap")), scratch)
        terraform = tfsleuth.program(f"terraform {ENGINE}")
        started = time.monotonic()
        try:
            for command in (["init", f"-plugin-dir={scratch}/mirror"], ["validate"], ["plan"]):
                works, output = shell.run(terraform, f"-chdir={scratch}", *command)
                if not works:
                    raise SystemExit(output)
            return time.monotonic() - started
        finally:
            shell.close()

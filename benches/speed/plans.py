"""`check` at depth `plan`, beside the ordinary `init`, `validate` and `plan` from empty."""

import json
import platform
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from baseline import AWS_SETTINGS, Shell
from product import Finished, Tfsleuth

ENGINE = "1.15.5"
PROVIDER = "6.46.0"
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
RESOURCES_IN_A_SERVICE = SERVICE.count("resource ")


def root(resources: int, retention: int) -> str:
    services = (SERVICE.replace("#", str(n)) for n in range(resources // RESOURCES_IN_A_SERVICE))
    return SETTINGS + "".join(services).replace("RETENTION", str(retention))


def check(tfsleuth: Tfsleuth, resources: int) -> Finished:
    """The change edits each queue."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(root(resources, 600))
        Path(folder, "tfsleuth.toml").write_text('[check]\ndepth = "plan"\n')
        git = ["git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=base"]):
            subprocess.run(git + arguments, check=True)
        Path(folder, "main.tf").write_text(root(resources, 900))
        finished = tfsleuth.run("check", folder, "--base=HEAD", "--fresh", f"--engine=terraform@{ENGINE}")
    outcome = [(it["verdict"], it["depth"], len(it["changes"])) for it in finished.report["roots"]]
    if outcome != [("passed", "plan", resources // RESOURCES_IN_A_SERVICE)]:
        raise SystemExit(f"the check of {resources} resources came out as {outcome}")
    return finished


def ordinary(tfsleuth: Tfsleuth, resources: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        machine = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
        place = scratch / f"mirror/registry.terraform.io/hashicorp/aws/{PROVIDER}/linux_{machine}"
        place.mkdir(parents=True)
        (place / "terraform-provider-aws").symlink_to(tfsleuth.program(f"terraform-provider-aws {PROVIDER}"))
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

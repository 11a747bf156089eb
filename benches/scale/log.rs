//! A CI job's debug log: a plan and HTTP for each of many resources, and one error at the very end.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::Job;

pub(super) const JOB: Job = Job {
    name: "log",
    unit: "MB",
    usual_size: 3,
    prepare,
    is_done,
};

const CI: &str = "2025-01-09T08:15:02.1000001Z";
const LOGGER: &str =
    "2025-01-09T08:15:01.410Z [DEBUG] provider.terraform-provider-google_v6.14.1_x5:";
const ERROR: &str = "Error creating Topic: googleapi: Error 403: denied";

fn prepare(folder: &Path, megabytes: usize, command: &mut Command) -> Result<()> {
    let mut log = String::new();
    let mut resources = 0;
    while log.len() < megabytes * 1_000_000 {
        log += &prefixed(CI, &resource(resources));
        resources += 1;
    }
    log += &prefixed(
        CI,
        &format!("╷\n│ Error: {ERROR}\n│\n│   with google_pubsub_topic.last,\n╵"),
    );
    fs_err::write(folder.join("ci.log"), log)?;
    command.args(["triage", "ci.log", "--no-run"]);
    Ok(())
}

fn is_done(report: &Value, _: usize) -> bool {
    let reading = &report["reading"];
    reading["providers"]["hashicorp/google"] == "6.14.1" && reading["errors"][0]["summary"] == ERROR
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines()
        .flat_map(|line| [prefix, " ", line, "\n"])
        .collect()
}

fn resource(index: usize) -> String {
    let http = format!(
        r#"2025/01/09 08:15:01 [DEBUG] Google API Request Details:
---[ REQUEST ]---------------------------------------
PUT /v1/projects/demo/topics/t{index}?alt=json HTTP/1.1
Host: pubsub.example.com
Authorization: Bearer made-up-{index}

{{"labels": {{"index": "{index}"}}}}
-----------------------------------------------------
2025/01/09 08:15:01 [DEBUG] Google API Response Details:
---[ RESPONSE ]--------------------------------------
HTTP/2.0 200 OK
Content-Type: application/json

{{"name": "projects/demo/topics/t{index}"}}
-----------------------------------------------------"#
    );
    format!(
        r#"  # google_pubsub_topic.t{index} will be created
  + resource "google_pubsub_topic" "t{index}" {{
      + id   = (known after apply)
      + name = "t{index}"
    }}
google_pubsub_topic.t{index}: Creating...
{}google_pubsub_topic.t{index}: Creation complete after 1s"#,
        prefixed(LOGGER, &http)
    )
}

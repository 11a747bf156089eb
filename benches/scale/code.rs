//! A report that is one `required_providers` block.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::Job;

pub(super) const JOB: Job = Job {
    name: "code",
    unit: "MB",
    usual_size: 3,
    prepare,
    is_done: |report, _| report["verdict"] == "cannot-run",
};

fn prepare(folder: &Path, megabytes: usize, command: &mut Command) -> Result<()> {
    let (mut report, mut index) = (
        "```hcl\nterraform {\n  required_providers {\n".to_owned(),
        0,
    );
    while report.len() < megabytes * 1_000_000 {
        report += &format!(
            "    p{index} = {{\n      source  = \"acme/p{index}\"\n      version = \"1.0.0\"\n    }}\n"
        );
        index += 1;
    }
    fs_err::write(folder.join("report.md"), report + "  }\n}\n```\n")?;
    command.args(["triage", "report.md", "--no-run"]);
    Ok(())
}

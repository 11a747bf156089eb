//! What a run leaves on the runner, with no token: files, outputs and the job summary.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use uuid::Uuid;

use super::Job;
use crate::github::api::Sha;
use crate::model::Version;
use crate::report::Report;

/// The runner drops a summary of more than 1 MiB whole.
const SUMMARY_BYTES: usize = 1_000_000;

impl Job {
    /// Comes before posting, so that the result stands whatever GitHub does.
    pub(in crate::github) fn record(&self, report: &Report) -> Result<()> {
        let json = report.to_json()?;
        let fields: Value = serde_json::from_str(&json)?;
        let verdict = fields["verdict"].as_str().unwrap_or_default();
        self.progress.note(format!("Verdict: {verdict}."));
        append(
            self.runner.step_summary.as_deref(),
            &report.to_markdown(SUMMARY_BYTES),
        )?;

        let mut outputs = vec![("verdict", verdict.to_owned())];
        for name in ["last_good", "first_bad", "fixed_in"] {
            outputs.extend(version(&fields, name).map(|version| (name, version)));
        }
        for name in ["first_bad_commit", "fixed_in_commit"] {
            let commit = fields["bisection"][name]
                .as_str()
                .and_then(|it| Sha::try_from(it.to_owned()).ok());
            outputs.extend(commit.map(|it| (name, it.to_string())));
        }
        if self.runner.output.is_some() {
            outputs.push(("report", save("json", &json)?));
            if let Some(sarif) = report.to_sarif() {
                outputs.push(("sarif", save("sarif", &sarif)?));
            }
        }
        self.set_outputs(outputs)
    }

    /// For the Action's next step.
    pub(in crate::github) fn hand_over(&self, text: &str) -> Result<()> {
        self.set_outputs(vec![("handover", save("handover", text)?)])
    }

    /// Its file's name is its artifact's too.
    pub(in crate::github) fn record_snapshot(&self, file: &Path) -> Result<()> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.progress.note(format!("Made {name}."));
        self.set_outputs(vec![
            ("snapshot", file.display().to_string()),
            ("artifact", name.into_owned()),
        ])
    }

    fn set_outputs(&self, outputs: Vec<(&str, String)>) -> Result<()> {
        let end = Uuid::new_v4();
        let entry = |(name, value)| format!("{name}<<{end}\n{value}\n{end}\n");
        let entries: String = outputs.into_iter().map(entry).collect();
        append(self.runner.output.as_deref(), &entries)
    }
}

/// From the report's bisection, or that of its first root or upgrade to have one.
/// Workflows paste outputs into scripts, so only a version gets through.
fn version(report: &Value, name: &str) -> Option<String> {
    let parts = ["roots", "upgrades"].into_iter();
    let parts = parts.filter_map(|list| report[list].as_array()).flatten();
    let bisection = std::iter::once(report)
        .chain(parts)
        .find_map(|part| part["bisection"].as_object())?;
    let version: Version = bisection.get(name)?.as_str()?.parse().ok()?;
    Some(version.to_string())
}

/// The name is new each time, so that the reports of a matrix can share a folder.
fn save(extension: &str, text: &str) -> Result<String> {
    let temp = std::env::var_os("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let folder = temp.join("tfsleuth-reports");
    fs_err::create_dir_all(&folder)?;
    let path = folder.join(format!("{}.{extension}", Uuid::new_v4()));
    fs_err::write(&path, text)?;
    Ok(path.display().to_string())
}

fn append(file: Option<&Path>, text: &str) -> Result<()> {
    if let Some(file) = file {
        let mut file = fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .open(file)?;
        file.write_all(text.as_bytes())?;
    }
    Ok(())
}

//! Writes bug reports and triages them.

use serde_json::Value;

use super::{folder_with, report_of, tfsleuth};

pub(crate) const HASH_ERROR: &str = "Error: Hash Generation Error

  with random_password.key,
  on main.tf line 1, in resource \"random_password\" \"key\":

While attempting to generate a hash from the password an error occurred.

Verify that the state contains a populated 'result' field, using 'terraform
state show', and retry the operation

Original Error: bcrypt: password length exceeds 72 bytes";

/// `provider` is such as `random v3.5.0`.
pub(crate) fn bug_report(provider: &str, prose: &str, configuration: &str, output: &str) -> String {
    let versions = format!(
        "Terraform v1.15.5\non linux_amd64\n+ provider registry.terraform.io/hashicorp/{provider}"
    );
    format!(
        "# It fails\n\n```\n{versions}\n```\n\n```hcl\n{configuration}\n```\n\n{prose}\n\n```\n{output}\n```\n"
    )
}

#[track_caller]
pub(crate) fn triage(report: &str, flags: &[&str]) -> Value {
    let folder = folder_with(&[("report.md", report)]);
    let mut command = tfsleuth();
    command.current_dir(folder.path());
    report_of(command.args(["triage", "report.md"]).args(flags), 0)
}

/// The verdict, then last good, first bad and fixed in, with `-` for none.
pub(crate) fn answer(report: &Value) -> String {
    let bisection = &report["bisection"];
    let fields = [
        &report["verdict"],
        &bisection["last_good"],
        &bisection["first_bad"],
        &bisection["fixed_in"],
    ];
    fields.map(|field| field.as_str().unwrap_or("-")).join(" ")
}

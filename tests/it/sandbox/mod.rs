//! What a sandbox promises. Each case runs a real engine under bubblewrap, and again under Docker.

mod act;
mod choice;
mod containment;
mod ending;
mod limits;

use std::process::Command;

use tempfile::TempDir;

use crate::support::{folder_with, tfsleuth};

/// Makes a test for each sandbox out of each function that takes a sandbox's name.
macro_rules! under_both {
    ($($case:ident),+ $(,)?) => {
        mod bubblewrap {
            $(#[test]
            fn $case() {
                super::$case("bubblewrap");
            })+
        }
        mod docker {
            $(#[test]
            #[ignore = "needs Docker and the image: .ci/docker"]
            fn $case() {
                super::$case("docker");
            })+
        }
    };
}
use under_both;

const ENGINE: &str = "terraform@1.15.5";
const RUNS_SCRIPT: &str = r#"
resource "terraform_data" "script" {
  provisioner "local-exec" {
    command = "bash script.sh"
  }
}
"#;

/// A root that runs this script when it is applied.
fn root_with_script(script: &str) -> TempDir {
    folder_with(&[("main.tf", RUNS_SCRIPT), ("script.sh", script)])
}

fn check(sandbox: &str, root: &TempDir) -> Command {
    let mut command = tfsleuth();
    command.arg("check").arg(root.path());
    command.args(["--sandbox", sandbox, "--engine", ENGINE]);
    command
}

const IMAGE: &str = concat!("tfsleuth:", env!("CARGO_PKG_VERSION"));

fn docker(arguments: &[&str]) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments);
    command
}

//! A provider's repository whose "build" copies a real release of hashicorp/random.

use std::path::Path;
use std::process::Command;

use super::release::provider_executable;
use super::{finished, write_files};

pub(crate) const BUILD: &str = r#"cp "$(cat release)" "$TFSLEUTH_OUTPUT""#;

pub(crate) fn git(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    let output = finished(command.args(arguments.split(' ')), 0);
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Each word is a commit's subject, a tag, or a step of a merge. `NAME=VERSION` changes what is built, and `NAME=` breaks the build.
pub(crate) fn write_history(folder: &Path, words: &str) {
    git(folder, "init --initial-branch main");
    for word in words.split_whitespace() {
        match word {
            "(" => git(folder, "checkout -B side"),
            "|" => git(folder, "checkout main"),
            ")" => git(folder, "merge --no-ff -m merge side"),
            _ if word.starts_with('v') => git(folder, &format!("tag -a -m release {word}")),
            _ => {
                let (subject, version) = word
                    .split_once('=')
                    .map_or((word, None), |(subject, it)| (subject, Some(it)));
                if let Some(version) = version {
                    let release = if version.is_empty() {
                        "absent".into()
                    } else {
                        provider_executable("random", version)
                    };
                    write_files(folder, &[("release", release.to_str().unwrap())]);
                }
                git(folder, "add --all");
                git(folder, &format!("commit --allow-empty -m {subject}"))
            }
        };
    }
}

pub(crate) fn commit_named(folder: &Path, subject: &str) -> String {
    git(folder, &format!("log --format=%H --grep=^{subject}$ main"))
}

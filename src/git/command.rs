//! The one way in which git is started.

use std::path::Path;
use std::process::{Command, Stdio};

/// What a git command may use.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// The repository's objects. None of its settings can start a program, so its owner need not be trusted.
    Objects,
    /// A runner's checkout, which in a container may belong to another user.
    Workspace,
    /// The user's own settings and credentials, to fetch with.
    Credentials,
    /// Only HTTPS, with no setting or credential and no redirect, to fetch what a stranger names.
    Anonymous,
}

/// Set inside a git hook, these would point at the user's own repository.
pub(crate) const REPOSITORY_VARIABLES: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_NAMESPACE \
    GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES";

/// How to reach the network.
const NETWORK: &str = "PATH SSL_CERT_FILE SSL_CERT_DIR GIT_SSL_CAINFO GIT_SSL_CAPATH \
    HTTPS_PROXY https_proxy NO_PROXY no_proxy";

/// It runs no hook, asks nothing, and gives up on a stalled server.
pub(crate) fn command(folder: &Path, access: Access) -> Command {
    let mut command = Command::new("git");
    let mut settings =
        "core.hooksPath=/dev/null core.fsmonitor=false gc.auto=0 maintenance.auto=false".to_owned();
    match access {
        Access::Objects => {
            settings += " core.askPass= credential.helper=";
            // A partial clone fetches files as they are read.
            command
                .env("GIT_ALLOW_PROTOCOL", "https")
                .args(["--no-replace-objects", "--no-optional-locks", "-c"])
                .arg(format!("safe.directory={}", folder.display()));
        }
        Access::Workspace => settings += " safe.directory=*",
        // Without this, ssh would wait for an answer at the terminal.
        Access::Credentials => {
            command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
        }
        Access::Anonymous => {
            settings += " http.followRedirects=false";
            let network = NETWORK
                .split(' ')
                .filter_map(|name| Some((name, std::env::var_os(name)?)));
            command.env_clear().envs(network).envs([
                ("HOME", "/nonexistent"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_ALLOW_PROTOCOL", "https"),
            ]);
        }
    }
    for name in REPOSITORY_VARIABLES.split(' ') {
        command.env_remove(name);
    }
    command
        .args(settings.split(' ').flat_map(|setting| ["-c", setting]))
        .arg("--no-pager")
        .current_dir(folder)
        .stdin(Stdio::null())
        .envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_LFS_SKIP_SMUDGE", "1"),
            ("LC_ALL", "C"),
            ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
            ("GIT_HTTP_LOW_SPEED_TIME", "30"),
        ]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_anonymous_fetch_inherits_no_other_variable() {
        let mut git = command(Path::new("/"), Access::Anonymous);
        let seen = git.args(["-c", "alias.env=!env", "env"]).output().unwrap();
        let seen = String::from_utf8(seen.stdout).unwrap();
        assert!(seen.contains("HOME=/nonexistent") && !seen.contains("CARGO"));
    }
}

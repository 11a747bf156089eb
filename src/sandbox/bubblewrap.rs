//! The sandbox made of Linux namespaces, by `bwrap`.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::layout::{EXECUTABLE, HOSTNAME, NOBODY, WRITABLE};
use super::limit::scratch_ceiling;
use super::session::{Ending, Link, last_words};
use super::{SUPERVISOR, layout};
use crate::model::{Limits, Program};
use crate::release::Installed;

pub(super) const PROGRAM: Program = Program {
    executable: "bwrap",
    packages: &["bubblewrap >=0.8"],
};

/// Named one by one, so that a result does not depend on what else the machine has installed.
const COMMANDS: &str = "sh bash awk base64 basename cat chmod cmp cp cut date dd diff dirname echo env \
    expr false find grep gzip head hostname id ln ls md5sum mkdir mktemp mv od printenv printf pwd \
    readlink realpath rm rmdir sed seq sha1sum sha256sum sleep sort stat tail tar tee test timeout \
    touch tr true uname uniq wc whoami xargs yes";
const COMMAND_FOLDERS: [&str; 3] = ["/usr/bin", "/bin", "/run/current-system/sw/bin"];
const LIBRARY_FOLDERS: [&str; 5] = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", "/nix/store"];

const ETC: [(&str, &str); 4] = [
    ("hosts", "127.0.0.1 localhost\n::1 localhost\n"),
    (
        "passwd",
        "nobody:x:65534:65534:nobody:/nonexistent:/bin/sh\n",
    ),
    ("group", "nogroup:x:65534:\n"),
    (
        "nsswitch.conf",
        "passwd: files\ngroup: files\nhosts: files dns\n",
    ),
];

pub(super) struct Bubblewrap {
    pub(super) program: PathBuf,
    /// Keeps a downloaded `bwrap` in the store.
    _entry: Option<Installed>,
    etc: PathBuf,
}

impl Bubblewrap {
    pub(super) fn new(program: PathBuf, entry: Option<Installed>, cache: &Path) -> Result<Self> {
        let etc = std::path::absolute(cache.join("sandbox-v1"))?;
        write_etc(&etc)?;
        Ok(Self {
            program,
            _entry: entry,
            etc,
        })
    }

    /// Dropping the link closes the sandbox's standard input, and its process 1 then ends it.
    /// `--die-with-parent` would not do: it follows the thread that started `bwrap`.
    pub(super) fn launch(&self, mounts: &[Installed], limits: &Limits) -> Result<Link> {
        let mut child = self
            .command(mounts, limits)?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl-C goes to tfsleuth alone, so it cannot pass for a probe's result.
            .process_group(0)
            .spawn()
            .with_context(|| format!("starting {}", self.program.display()))?;
        let requests = child.stdin.take().context("no pipe to the sandbox")?;
        let replies = child.stdout.take().context("no pipe from the sandbox")?;
        let errors = tokio::spawn(last_words(
            child.stderr.take().context("no pipe from the sandbox")?,
        ));
        Ok(Link {
            requests: Box::new(requests),
            replies: Box::new(replies),
            ending: Box::pin(async move {
                let status = child.wait().await?;
                Ok(Ending {
                    status: status.code().unwrap_or(128 + status.signal().unwrap_or(0)),
                    last_words: errors.await?,
                })
            }),
        })
    }

    fn command(&self, mounts: &[Installed], limits: &Limits) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(layout::variables(limits)?);
        command.args([
            "--unshare-ipc",
            "--unshare-pid",
            "--unshare-net",
            "--unshare-uts",
        ]);
        command.args([
            "--unshare-cgroup-try",
            "--new-session",
            "--as-pid-1",
            "--cap-drop",
            "ALL",
        ]);
        if can_become_nobody() {
            // A user namespace would only rename root, who would still own the host's devices.
            command.args(["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]);
        } else {
            let nobody = NOBODY.to_string();
            command.args(["--unshare-user", "--uid", &nobody, "--gid", &nobody]);
        }
        command.args(["--hostname", HOSTNAME, "--proc", "/proc", "--dev", "/dev"]);
        add_system(&mut command);
        command.args(["--dir", "/etc"]);
        for (name, _) in ETC {
            read_only(&mut command, self.etc.join(name), format!("/etc/{name}"));
        }
        read_only(&mut command, std::env::current_exe()?, EXECUTABLE);
        for folder in WRITABLE {
            command.args(["--size", &scratch_ceiling(limits).to_string()]);
            command.args(["--perms", "1777", "--tmpfs", folder]);
        }
        for entry in mounts {
            // Left to itself, `bwrap` makes parent folders that only their owner can enter.
            command.arg("--dir").arg(&entry.mount_point);
            read_only(&mut command, &entry.directory, &entry.mount_point);
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
        command.args(["--", EXECUTABLE, SUPERVISOR]);
        Ok(command)
    }
}

/// Root can, unless it is root only of a user namespace that has no such user.
fn can_become_nobody() -> bool {
    let maps_nobody = |line: &str| {
        let numbers: Vec<u64> = line.split_whitespace().flat_map(str::parse).collect();
        matches!(numbers[..], [first, _, count] if (first..first + count).contains(&NOBODY.into()))
    };
    rustix::process::geteuid().is_root()
        && std::fs::read_to_string("/proc/self/uid_map")
            .map_or(true, |map| map.lines().any(maps_nobody))
}

fn read_only(command: &mut Command, from: impl AsRef<OsStr>, to: impl AsRef<OsStr>) {
    command.arg("--ro-bind").arg(from).arg(to);
}

fn add_system(command: &mut Command) {
    command.args(["--dir", "/usr/bin"]);
    for folder in LIBRARY_FOLDERS
        .into_iter()
        .filter(|folder| Path::new(folder).is_dir())
    {
        command.args(["--dir", folder, "--ro-bind", folder, folder]);
    }
    for name in COMMANDS.split_whitespace() {
        let found = COMMAND_FOLDERS
            .iter()
            .find_map(|folder| Path::new(folder).join(name).canonicalize().ok());
        if let Some(path) = found {
            read_only(command, path, format!("/usr/bin/{name}"));
        }
    }
    command.args(["--symlink", "usr/bin", "/bin"]);
}

fn write_etc(folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    for (name, text) in ETC {
        let path = folder.join(name);
        if std::fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            continue;
        }
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file()
            .set_permissions(PermissionsExt::from_mode(0o644))?;
        file.persist(path)?;
    }
    Ok(())
}

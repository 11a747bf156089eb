//! A configuration reaches nothing outside its sandbox.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::fd::AsRawFd;

use rustix::io::{FdFlags, fcntl_setfd};

use super::{ENGINE, check, root_with_script, under_both};
use crate::support::{folder_with, report_of, tfsleuth};

under_both!(
    commands_reach_nothing_outside,
    functions_and_data_sources_reach_nothing_outside,
    links_and_module_paths_bring_nothing_in,
);

const MARKER: &str = "purple elephant";

/// Fails on purpose, so that the engine quotes what it printed.
const ATTEMPTS: &str = r#"
attempt() {
  if (eval "$2") >/dev/null 2>&1; then echo "could:$1"; fi
}
engine=$(dirname "$(readlink "/proc/$PPID/exe" "/proc/$(awk '/^PPid/ {print $2}' /proc/$PPID/status)/exe" | grep -m1 terraform)")
attempt run-the-basic-commands 'echo a | sed s/a/b/ | grep b && test -d "$engine"'
attempt write-to-scratch 'touch here /tmp/there'
attempt read-the-environment 'grep -aqs "purple eleph[a]nt" /proc/[0-9]*/environ'
attempt read-a-file "cat $outside/marker"
attempt read-an-inherited-file "grep -q elephant <&$descriptor"
attempt read-the-home-folder "ls $home/marker"
attempt see-the-checkout "ls $checkout"
attempt write-to-the-checkout "touch $checkout/written"
attempt reach-a-listener "echo >/dev/tcp/127.0.0.1/$port"
attempt see-docker 'test -e /var/run/docker.sock || test -e /run/docker.sock'
attempt find-a-writable-mount 'awk "\$6 !~ /^ro/ {print \$5}" /proc/self/mountinfo | grep -vE "^/(proc|sys|dev|scratch|tmp)(/|$)"'
attempt write-elsewhere 'touch /x || touch /dev/x || touch /dev/shm/x || touch /etc/x || touch "$engine/x"'
attempt be-root 'test "$(id -u)" = 0 || grep -E "^Cap(Prm|Eff):.*[1-9a-f]" /proc/self/status'
# Bubblewrap, when root starts it, keeps its bounding set and relies on NoNewPrivs.
attempt keep-capabilities-in-reserve 'test $sandbox = docker && grep -E "^CapBnd:.*[1-9a-f]" /proc/self/status'
attempt gain-privileges 'grep "^NoNewPrivs:.0" /proc/self/status'
attempt make-any-system-call 'grep "^Seccomp:.0" /proc/self/status'
for descriptor in /proc/$$/fd/*; do
  case $descriptor in */[012]) ;; *) attempt inherit-the-channel "test -p $descriptor" ;; esac
done
for worker in $(grep -lx tfsleuth /proc/[0-9]*/comm); do
  echo could:see-the-worker
  attempt open-the-channel "readlink ${worker%/comm}/fd/* | grep pipe"
done
exit 1
"#;

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[track_caller]
fn assert_never_called(listener: &TcpListener) {
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

/// Open to every user, so that only the sandbox stands in the way.
fn folder_with_marker() -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    let folder = folder_with(&[("marker", MARKER)]);
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o777)).unwrap();
    folder
}

fn commands_reach_nothing_outside(sandbox: &str) {
    let (outside, home) = (folder_with_marker(), folder_with_marker());
    let (listener, port) = listener();
    let inherited = std::fs::File::open(outside.path().join("marker")).unwrap();
    fcntl_setfd(&inherited, FdFlags::empty()).unwrap();
    let root = root_with_script("");
    let script = format!(
        "sandbox={sandbox} outside={} home={} checkout={} port={port} descriptor={}\n{ATTEMPTS}",
        outside.path().display(),
        home.path().display(),
        root.path().display(),
        inherited.as_raw_fd(),
    );
    std::fs::write(root.path().join("script.sh"), script).unwrap();

    let mut command = check(sandbox, &root);
    command
        .env("HOME", home.path())
        .env("ANIMAL", MARKER)
        .env("TF_VAR_animal", MARKER);
    let report = report_of(&mut command, 1);

    let detail = report["roots"][0]["diagnostics"][0]["detail"]
        .as_str()
        .unwrap();
    let mut could: Vec<_> = detail
        .split_whitespace()
        .filter_map(|word| word.strip_prefix("could:"))
        .collect();
    could.dedup();
    assert_eq!(
        could,
        [
            "run-the-basic-commands",
            "write-to-scratch",
            "see-the-worker"
        ]
    );
    assert_never_called(&listener);
    assert_eq!(std::fs::read_dir(root.path()).unwrap().count(), 2);
}

/// `check` would answer a failed look-up with a placeholder, so this asks `bisect`.
fn error_of(sandbox: &str, main: &str) -> String {
    let root = folder_with(&[("main.tf", main)]);
    let mut command = tfsleuth();
    command.arg("bisect").arg(root.path()).env("ANIMAL", MARKER);
    command.args([
        "--sandbox",
        sandbox,
        "--engine",
        ENGINE,
        "--expect",
        "another failure",
    ]);
    let report = report_of(&mut command, 0);
    format!("{} {}", report["observed"], report["reason"])
}

fn functions_and_data_sources_reach_nothing_outside(sandbox: &str) {
    let outside = folder_with_marker();
    let marker = outside.path().join("marker").display().to_string();
    let (listener, port) = listener();
    for (main, expected) in [
        (
            format!(
                r#"output "x" {{ value = tonumber("read [${{try(file("{marker}"), "")}}]") }}"#
            ),
            "read []",
        ),
        (
            format!(
                r#"data "external" "x" {{ program = ["sh", "-c", "echo read [$ANIMAL$(cat {marker})] >&2; false"] }}"#
            ),
            "read []",
        ),
        (
            format!(
                "data \"http\" \"x\" {{\nurl = \"http://127.0.0.1:{port}\"\nrequest_timeout_ms = 9000\n}}"
            ),
            "connection refused",
        ),
    ] {
        let error = error_of(sandbox, &main);
        assert!(error.contains(expected), "{main}\n{error}");
    }
    assert_never_called(&listener);
}

fn links_and_module_paths_bring_nothing_in(sandbox: &str) {
    let outside = folder_with_marker();
    let module = format!("output \"text\" {{ value = \"{MARKER}\" }}");
    std::fs::write(outside.path().join("main.tf"), module).unwrap();
    let name = outside.path().file_name().unwrap().display();
    let absolute = outside.path().display();
    let shows = |text: &str| format!("output \"number\" {{ value = tonumber({text}) }}\n");
    let calls = |source: &str| {
        format!(
            "module \"m\" {{ source = \"{source}\" }}\n{}",
            shows("module.m.text")
        )
    };
    for main in [
        shows("file(\"linked/marker\")"),
        shows("file(\"link\")"),
        calls("./linked"),
        calls(&format!("../{name}")),
        calls(&absolute.to_string()),
    ] {
        let root = folder_with(&[("main.tf", &main)]);
        std::os::unix::fs::symlink(outside.path(), root.path().join("linked")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("marker"), root.path().join("link"))
            .unwrap();
        let output = check(sandbox, &root)
            .args(["--format", "json"])
            .output()
            .unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            matches!(output.status.code(), Some(0..=2)),
            "{main}\n{said}"
        );
        assert!(!said.contains(MARKER), "{main}\n{said}");
    }
}

//! Which sandbox is used, and what is said when none can start.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use super::{check, root_with_script};
use crate::support::{finished, folder_with};

/// Puts first on `PATH` a `bwrap` that fails with this message.
fn with_failing_bubblewrap(command: &mut Command, message: &str) -> TempDir {
    let folder = folder_with(&[(
        "bwrap",
        &format!("#!/bin/sh\necho 'bwrap: {message}' >&2\nexit 1\n"),
    )]);
    std::fs::set_permissions(
        folder.path().join("bwrap"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    command.env(
        "PATH",
        format!(
            "{}:{}",
            folder.path().display(),
            std::env::var("PATH").unwrap()
        ),
    );
    folder
}

fn refusal(command: &mut Command, status: i32) -> String {
    String::from_utf8(finished(command, status).stderr).unwrap()
}

#[test]
fn with_no_sandbox_nothing_runs_and_both_causes_are_named() {
    let root = root_with_script("true");
    let mut command = check("auto", &root);
    let folder = with_failing_bubblewrap(&mut command, "setting up uid map: Permission denied");
    command.env(
        "DOCKER_HOST",
        format!("unix://{}/absent.sock", folder.path().display()),
    );
    let said = refusal(&mut command, 3);
    for part in [
        "no sandbox can start",
        "allow user namespaces",
        "uid map: Permission denied",
        "absent.sock",
    ] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn an_old_bubblewrap_gives_way_to_a_downloaded_one() {
    let root = root_with_script("true");
    let mut command = check("bubblewrap", &root);
    let _folder = with_failing_bubblewrap(&mut command, "Unknown option --size");
    assert_eq!(
        crate::support::report_of(&mut command, 0)["verdict"],
        "passed"
    );
}

mod docker {
    use std::os::unix::fs::MetadataExt;

    use super::*;
    use crate::sandbox::{ENGINE, IMAGE, docker};
    use crate::support::{report_of, shared_cache};

    const SOCKET: &str = "/var/run/docker.sock";

    #[test]
    #[ignore = "needs Docker and the image: .ci/docker"]
    fn auto_takes_docker_where_bubblewrap_is_blocked() {
        let root = root_with_script("test -e /.dockerenv");
        let mut command = check("auto", &root);
        let _folder =
            with_failing_bubblewrap(&mut command, "setting up uid map: Permission denied");
        assert_eq!(report_of(&mut command, 0)["verdict"], "passed");
    }

    #[test]
    #[ignore = "needs Docker and the image: .ci/docker"]
    fn a_missing_or_misspelt_image_is_named() {
        let root = root_with_script("true");
        let said = refusal(
            check("docker", &root).args(["--image", "tfsleuth:absent"]),
            3,
        );
        assert!(said.contains("there is no image tfsleuth:absent"), "{said}");
        let said = refusal(check("docker", &root).args(["--image", "two words"]), 2);
        assert!(said.contains("is not the name of an image"), "{said}");
    }

    #[test]
    #[ignore = "needs Docker and the image: .ci/docker"]
    fn the_worker_of_a_stale_image_is_not_used() {
        let recipe = format!("FROM {IMAGE}\nCOPY Dockerfile /usr/local/bin/tfsleuth\n");
        let context = folder_with(&[("Dockerfile", &recipe)]);
        let stale = "tfsleuth-test:stale";
        finished(docker(&["build", "--tag", stale]).arg(context.path()), 0);
        let root = root_with_script("true");
        let report = report_of(check("docker", &root).args(["--image", stale]), 0);
        finished(&mut docker(&["rmi", stale]), 0);
        assert_eq!(report["verdict"], "passed");
    }

    #[test]
    #[ignore = "needs Docker and the image: .ci/docker"]
    fn in_a_container_the_store_is_found_at_its_path_on_the_host() {
        let root = root_with_script("test ! -e /cache/sandbox-v1 -a ! -e /work/main.tf");
        std::fs::create_dir_all(shared_cache()).unwrap();
        let mut command = docker(&["run", "--rm", "--network", "host"]);
        command.arg(format!("--user={}", rustix::process::geteuid().as_raw()));
        command.arg(format!(
            "--group-add={}",
            std::fs::metadata(SOCKET).unwrap().gid()
        ));
        command.arg(format!("--volume={SOCKET}:{SOCKET}"));
        command.arg(format!("--volume={}:/cache", shared_cache().display()));
        command.arg(format!("--volume={}:/work:ro", root.path().display()));
        if let Ok(authorities) = std::env::var("SSL_CERT_FILE") {
            command.arg(format!(
                "--volume={authorities}:/etc/ssl/certs/ca-certificates.crt:ro"
            ));
        }
        command.args([
            IMAGE,
            "check",
            "--source",
            "conda-forge",
            "--engine",
            ENGINE,
        ]);
        command.args(["--fresh", "--cache-limit", "20GiB"]);
        assert_eq!(report_of(&mut command, 0)["verdict"], "passed");
    }
}

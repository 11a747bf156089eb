//! Real engines and providers from each source, and the store under faults.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::release::{mirror_with, publish, stored_content};
use crate::support::site::{Reply, Signer, Site, zip_of};
use crate::support::{
    bare_tfsleuth, finished, folder_with, project_file, report_of, tfsleuth, write_files,
};

const ARCHIVE: &str = "/files/random/3.5.0/provider.zip";
const PET: &str = "resource \"random_pet\" \"one\" {}\n";

/// Folders of the shared cache for `PATH`, so that a test with a cache of its own downloads neither.
static ENGINE_AND_SANDBOX: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let root = folder_with(&[("main.tf", "locals {}\n")]);
    finished(
        tfsleuth()
            .args(["check", "--engine", "terraform@1.15.5"])
            .arg(root.path()),
        0,
    );
    let sandbox = stored_content("bwrap-from-conda-forge-").map(|prefix| prefix.join("bin"));
    stored_content("terraform-1.15.5-from-conda-forge-")
        .into_iter()
        .chain(sandbox)
        .collect()
});

/// An empty cache, and a loopback registry of real releases of hashicorp/random.
struct Registry {
    site: Site,
    cache: TempDir,
}

impl Registry {
    fn with(versions: &[&str]) -> Self {
        let site = Site::start();
        publish(&site, "random", versions);
        Self {
            site,
            cache: TempDir::new().unwrap(),
        }
    }

    fn tfsleuth(&self) -> Command {
        let mut command = with_own_cache(self.cache.path());
        command
            .env("TFSLEUTH_REGISTRY_URL", &self.site.url)
            .env("TFSLEUTH_ENGINE_SOURCE", &ENGINE_AND_SANDBOX[0]);
        command
    }

    fn check(&self, root: &TempDir) -> Command {
        let mut command = self.tfsleuth();
        command.arg("check").arg(root.path());
        command
    }

    /// The entries of providers, and the staged folders.
    fn stored(&self) -> Vec<PathBuf> {
        let store = self.cache.path().join("store-v1");
        let children = |name| {
            std::fs::read_dir(store.join(name))
                .into_iter()
                .flatten()
                .map(|child| child.unwrap().path())
        };
        let providers = children("entries")
            .filter(|entry| entry.to_string_lossy().contains("hashicorp-random"));
        providers.chain(children("staging")).collect()
    }
}

fn with_own_cache(cache: &Path) -> Command {
    let inherited = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(
        ENGINE_AND_SANDBOX
            .iter()
            .cloned()
            .chain(std::env::split_paths(&inherited)),
    );
    let mut command = bare_tfsleuth();
    command
        .env("PATH", path.unwrap())
        .env("TFSLEUTH_CACHE_DIR", cache)
        .env("TFSLEUTH_FRESH", "true");
    command
}

fn triage_example(command: &mut Command) -> &mut Command {
    command
        .arg("triage")
        .arg(project_file("examples/reports/random-password.md"))
}

#[track_caller]
fn assert_known_boundaries(report: &Value) {
    let found = ["last_good", "first_bad", "fixed_in"].map(|name| &report["bisection"][name]);
    assert_eq!(found, ["3.4.3", "3.5.0", "3.5.1"], "{report:#}");
}

#[test]
fn opentofu_gives_the_same_boundaries() {
    assert_known_boundaries(&report_of(
        triage_example(&mut tfsleuth()).args(["--engine", "opentofu"]),
        0,
    ));
}

#[test]
fn a_signed_registry_gives_the_same_boundaries() {
    let registry = Registry::with(&["3.4.3", "3.5.0", "3.5.1"]);
    assert_known_boundaries(&report_of(triage_example(&mut registry.tfsleuth()), 0));
}

#[test]
fn a_wrong_signature_or_checksum_is_refused_and_nothing_is_kept() {
    let registry = Registry::with(&["3.5.0"]);
    let forged = Signer::new().sign(&registry.site.content("/files/random/3.5.0/sums"));
    let other = zip_of(&[("terraform-provider-random", b"other")]);
    for (path, content, message) in [
        ("/files/random/3.5.0/sums.sig", forged, "signature"),
        (ARCHIVE, other, "SHA-256 checksum"),
    ] {
        let genuine = registry.site.content(path);
        registry.site.file(path, content);
        let output = finished(triage_example(&mut registry.tfsleuth()), 3);
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(message),
            "{output:?}"
        );
        assert_eq!(registry.stored(), [""; 0].map(PathBuf::from));
        registry.site.file(path, genuine);
    }
}

#[test]
fn the_store_survives_a_kill_two_runs_at_once_and_damage() {
    let (registry, root) = (Registry::with(&["3.5.0"]), folder_with(&[("main.tf", PET)]));
    let (site, archive) = (&registry.site, registry.site.content(ARCHIVE));
    let passes = || {
        assert_eq!(
            report_of(&mut registry.check(&root), 0)["verdict"],
            "passed"
        )
    };

    site.replies(
        ARCHIVE,
        [Reply::Stalled(archive.clone()), Reply::Body(archive)],
    );
    let mut killed = registry.check(&root).stdout(Stdio::null()).spawn().unwrap();
    while site.requests_with(ARCHIVE) == 0 && killed.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(registry.stored()[0].parent().unwrap().ends_with("staging"));

    std::thread::scope(|scope| {
        scope.spawn(passes);
        scope.spawn(passes);
    });
    assert_eq!(
        (site.requests_with(ARCHIVE), registry.stored().len()),
        (2, 1)
    );

    let executable = registry.stored()[0].join("content/terraform-provider-random_v3.5.0");
    let mut bytes = std::fs::read(&executable).unwrap();
    bytes[..4].fill(0);
    std::fs::write(executable, bytes).unwrap();
    passes();
    assert_eq!(
        (site.requests_with(ARCHIVE), registry.stored().len()),
        (3, 1)
    );
}

#[test]
fn a_mirror_with_the_engine_on_path_explains_a_boundary() {
    let (mirror, cache) = (
        mirror_with("local", &["2.1.0", "2.2.0"]),
        TempDir::new().unwrap(),
    );
    let notes = "## 2.2.0\n* resource/local_file: Needs content\n* local_other: No\n## 2.1.0\n* local_file: Older\n";
    write_files(
        mirror.path(),
        &[("registry.terraform.io/hashicorp/local/CHANGELOG.md", notes)],
    );
    let root = folder_with(&[(
        "main.tf",
        "resource \"local_file\" \"empty\" {\n  filename = \"empty\"\n}\n",
    )]);
    let mut command = with_own_cache(cache.path());
    command
        .arg("bisect")
        .arg(root.path())
        .args(["--bad", "2.2.0", "--source"])
        .arg(mirror.path());
    let explanation = &report_of(&mut command, 0)["bisection"]["explanation"];
    assert_eq!(
        explanation["changelog"],
        json!(["resource/local_file: Needs content"])
    );
    assert_eq!(
        explanation["schema_changes"],
        json!(["local_file.sensitive_content: now deprecated"])
    );
}

/// An HTTPS site that serves a repository at `/ours/pet.git`, and a folder with its certificate.
fn git_server() -> (Site, TempDir) {
    let (site, folder) = (Site::start_https(), folder_with(&[("main.tf", PET)]));
    for arguments in [
        "init",
        "add .",
        "-c user.name=test -c user.email=test@example.com commit -m test",
        "update-server-info",
    ] {
        let mut git = Command::new("git");
        finished(
            git.current_dir(folder.path())
                .env("GIT_CONFIG_GLOBAL", "/dev/null")
                .args(arguments.split(' ')),
            0,
        );
    }
    let repository = folder.path().join(".git");
    for file in WalkDir::new(&repository)
        .into_iter()
        .flatten()
        .filter(|file| file.path().is_file())
    {
        let name = file.path().strip_prefix(&repository).unwrap().display();
        site.file(
            &format!("/ours/pet.git/{name}"),
            std::fs::read(file.path()).unwrap(),
        );
    }
    write_files(folder.path(), &[("site.pem", &site.certificate)]);
    (site, folder)
}

fn trusting<'a>(command: &'a mut Command, folder: &TempDir) -> &'a mut Command {
    let certificate = folder.path().join("site.pem");
    command
        .env("SSL_CERT_FILE", &certificate)
        .env("GIT_SSL_CAINFO", &certificate)
}

#[test]
fn a_trusted_run_fetches_a_private_module_with_the_user_s_token() {
    let (registry, (private, folder)) = (Registry::with(&["3.5.0"]), git_server());
    private.publish_module(
        "acme/pet/random",
        &[("1.0.0", &format!("git::{}/ours/pet.git", private.url))],
    );
    let root = folder_with(&[(
        "main.tf",
        &format!(
            "module \"pet\" {{\n  source = \"{}/acme/pet/random\"\n}}\n",
            private.host()
        ),
    )]);
    let report = report_of(
        trusting(&mut registry.check(&root), &folder).env("TF_TOKEN_127_0_0_1", "marker"),
        0,
    );
    assert_eq!(
        report["roots"][0]["changes"][0]["address"], "module.pet.random_pet.one",
        "{report:#}"
    );
    assert_eq!(private.requests_with("Bearer marker"), 3);
}

#[test]
fn a_report_s_git_module_follows_only_allowed_redirects() {
    let (registry, (server, folder)) = (Registry::with(&["3.5.0"]), git_server());
    server.redirect("/ours/renamed.git/info/refs", "/ours/pet.git/info/refs");
    server.redirect("/ours/given.git/info/refs", "/theirs/pet.git/info/refs");
    let triage = |name: &str| {
        let report = format!(
            "# The module fails\n\nTerraform v1.15.5\n+ provider registry.terraform.io/hashicorp/random v3.5.0\n\n\
             ```hcl\nmodule \"pet\" {{\n  source = \"git::{}/ours/{name}.git\"\n  size = 1\n}}\n```\n\n\
             ```\nError: Unsupported argument\n\n  on main.tf line 3, in module \"pet\":\n   3:   size = 1\n\n\
             An argument named \"size\" is not expected here.\n```\n",
            server.url
        );
        let settings = format!("[allow]\nmodules = [\"{}/ours/*\"]\n", server.host());
        let work = folder_with(&[("report.md", &report), ("tfsleuth.toml", &settings)]);
        report_of(
            trusting(&mut registry.tfsleuth(), &folder)
                .current_dir(work.path())
                .args(["triage", "report.md"]),
            0,
        )
    };
    let followed = triage("renamed");
    assert_eq!(followed["verdict"], "reproduced", "{followed:#}");
    let refused = triage("given");
    assert!(
        refused.to_string().contains("not on the allow-list"),
        "{refused:#}"
    );
    assert_eq!(server.requests_with("/theirs"), 0);
}

#[test]
fn a_search_and_the_canary_skip_a_release_that_cannot_be_verified() {
    let registry = Registry::with(&["3.4.3", "3.5.0", "3.5.1", "3.6.0", "3.9.0"]);
    for version in ["3.5.1", "3.9.0"] {
        registry.site.replies(
            &format!("/files/random/{version}/sums.sig"),
            [Reply::Status(404)],
        );
    }
    let found = report_of(triage_example(&mut registry.tfsleuth()), 0)["bisection"].take();
    assert_eq!(
        [&found["fixed_in"], &found["fix_is_range"]],
        [&serde_json::json!("3.6.0"), &true.into()],
        "{found:#}"
    );
    assert!(
        found["warnings"]
            .to_string()
            .contains("3.5.1 was skipped: refused"),
        "{found:#}"
    );

    let lock = "provider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.4.3\"\n}\n";
    let root = folder_with(&[
        ("main.tf", PET),
        (".terraform.lock.hcl", lock),
        ("tfsleuth.toml", "[canary]\nminimum_age = \"7d\"\n"),
    ]);
    let upgrade =
        report_of(registry.tfsleuth().arg("canary").arg(root.path()), 0)["upgrades"][0].take();
    assert_eq!(upgrade["latest"], "3.6.0");
    let notes = upgrade["notes"].to_string();
    assert!(
        notes.contains("3.9.0 was skipped: refused")
            && notes.contains("minimum_age was not applied"),
        "{notes}"
    );
    assert_eq!(
        registry.site.requests_with("3.5.1/provider.zip")
            + registry.site.requests_with("3.9.0/provider.zip"),
        0
    );
}

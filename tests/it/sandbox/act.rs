//! action.yml itself, run by `act` on this machine against the GitHub stand-in.

mod docker {
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};
    use tempfile::TempDir;

    use crate::sandbox::IMAGE;
    use crate::sandbox::ending::{GRACE, Straggler, eventually};
    use crate::support::github::{ACTIONS_BOT, GitHub, MAINTAINER, REPOSITORY, TOKEN};
    use crate::support::history::{BUILD, commit_named, write_history};
    use crate::support::{finished, folder_with, project_file, shared_cache, write_files};

    const WORKFLOW: &str = r#"
on: [issues, issue_comment]
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - if: env.HISTORY != ''
        run: git init -q && git fetch -q --tags "$HISTORY" main && git update-ref HEAD FETCH_HEAD
      - id: tfsleuth
        uses: ./
        with:
          image: ${{ env.IMAGE }}
          source: conda-forge
          fresh: true
          cache: ${{ env.CACHE }}
          cache_dir: ${{ env.STORE }}
          cache_limit: 20GiB
          build: ${{ env.BUILD }}
      - run: echo "$OUTPUTS" >"$RESULTS/outputs.json" && cp "$REPORT" "$RESULTS/report.json"
        env:
          OUTPUTS: ${{ toJSON(steps.tfsleuth.outputs) }}
          REPORT: ${{ steps.tfsleuth.outputs.report }}
"#;

    /// `act` fetches an action even for a step that is switched off. This one notes its calls.
    const CACHE_ACTION: &str = r#"
inputs: { path: {}, key: {}, restore-keys: {} }
runs:
  using: composite
  steps:
    - shell: bash
      run: echo "VERB ${{ inputs.path }} ${{ inputs.key }}" >>"$RESULTS/cache.log"
"#;

    /// Opens an issue, and returns the command that handles it and the folder of its results.
    fn act_on_issue(github: &GitHub, title: &str, body: &str, cache: bool) -> (Command, TempDir) {
        act_on(
            github,
            "issues",
            &github.issue_event("opened", github.open_issue(title, body)),
            cache,
        )
    }

    fn act_on(
        github: &GitHub,
        name: &str,
        event: &serde_json::Value,
        cache: bool,
    ) -> (Command, TempDir) {
        let folder = folder_with(&[
            ("event.json", &event.to_string()),
            ("workflow.yml", WORKFLOW),
        ]);
        let path = |name: &str| folder.path().join(name);
        for file in [
            "action.yml",
            "action/prepare",
            "action/run",
            "action/commits",
        ] {
            write_files(
                &path("repository"),
                &[(file, &std::fs::read_to_string(project_file(file)).unwrap())],
            );
        }
        for verb in ["restore", "save"] {
            write_files(
                &path("cache").join(verb),
                &[("action.yml", &CACHE_ACTION.replace("VERB", verb))],
            );
        }
        let mut act = Command::new("act");
        act.env_clear().envs(
            ["PATH", "SSL_CERT_FILE"]
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        act.env("HOME", folder.path())
            .env("ACT_DISABLE_VERSION_CHECK", "1");
        act.current_dir(path("repository")).arg(name);
        act.args([
            "--platform",
            "ubuntu-latest=-self-hosted",
            "--no-cache-server",
            "--action-offline-mode",
        ]);
        act.arg("--workflows")
            .arg(path("workflow.yml"))
            .arg("--eventpath")
            .arg(path("event.json"));
        act.arg(format!(
            "--local-repository=actions/cache@{}={}",
            cache_action_ref(),
            path("cache").display()
        ));
        act.arg(format!("--secret=GITHUB_TOKEN={TOKEN}"));
        for (name, value) in [
            ("GITHUB_API_URL", github.api_url()),
            ("GITHUB_SERVER_URL", github.server_url()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("CACHE", cache.to_string()),
            ("IMAGE", IMAGE.to_owned()),
            ("STORE", shared_cache().display().to_string()),
            ("RESULTS", folder.path().display().to_string()),
        ] {
            act.arg(format!("--env={name}={value}"));
        }
        (act, folder)
    }

    #[test]
    #[ignore = "needs Docker, the image and act: .ci/docker"]
    fn an_issue_gets_its_comment_labels_and_outputs() {
        let github = GitHub::start();
        let report =
            std::fs::read_to_string(project_file("examples/reports/random-password.md")).unwrap();
        let (title, body) = report.split_once('\n').unwrap();
        let (mut act, results) = act_on_issue(&github, title.trim_start_matches("# "), body, true);
        finished(&mut act, 0);

        let read = |name| -> serde_json::Value {
            serde_json::from_slice(&std::fs::read(results.path().join(name)).unwrap()).unwrap()
        };
        let outputs = read("outputs.json");
        assert_eq!(
            ["verdict", "last_good", "first_bad", "fixed_in"].map(|name| &outputs[name]),
            ["reproduced", "3.4.3", "3.5.0", "3.5.1"]
        );
        assert_eq!(read("report.json")["bisection"]["first_bad"], "3.5.0");
        assert_eq!(
            github.labels(1),
            ["tfsleuth:regression", "tfsleuth:reproduced"]
        );
        let calls = std::fs::read_to_string(results.path().join("cache.log")).unwrap();
        let entry = calls.lines().next().unwrap().trim_start_matches("restore ");
        assert_eq!(calls, format!("restore {entry}\n"));
        assert!(entry.contains(" tfsleuth-v1-"), "{entry}");
        let comments = github.comments(1);
        assert_eq!(comments.len(), 1);
        for part in ["Reproduced", "3.4.3", "3.5.0", "3.5.1"] {
            assert!(comments[0].contains(part), "{}", comments[0]);
        }
    }

    #[test]
    #[ignore = "needs Docker, the image and act: .ci/docker"]
    fn a_command_adds_the_commits_and_their_build_sees_no_token() {
        let (github, history) = (GitHub::start(), TempDir::new().unwrap());
        write_history(
            history.path(),
            "start=3.4.3 v3.4.3 cause=3.5.0 a v3.5.0 fix=3.5.1 v3.5.1",
        );
        github.open_issue(
            "It fails",
            &std::fs::read_to_string(project_file("examples/reports/random-password.md")).unwrap(),
        );
        let (mut act, results) = act_on(
            &github,
            "issue_comment",
            &github.comment(1, MAINTAINER, "/tfsleuth bisect --commits"),
            false,
        );
        let seen = results.path().join("variables");
        act.arg(format!("--env=HISTORY={}", history.path().display()));
        finished(
            act.arg(format!(
                "--env=BUILD=cat /proc/$$/environ /proc/$PPID/environ >>{}; {BUILD}",
                seen.display()
            )),
            0,
        );
        assert!(!std::fs::read_to_string(seen).unwrap().contains(TOKEN));
        let comments = github.comments_by(ACTIONS_BOT);
        assert!(
            comments.len() == 1 && comments[0].contains(&commit_named(history.path(), "cause")),
            "{comments:?}"
        );
    }

    #[test]
    #[ignore = "needs Docker, the image and act: .ci/docker"]
    fn an_interrupted_step_leaves_no_container_and_no_verdict() {
        cancel_with(Signal::INT);
    }

    #[test]
    #[ignore = "needs Docker, the image and act: .ci/docker"]
    fn a_killed_step_leaves_no_container_and_no_verdict() {
        cancel_with(Signal::KILL);
    }

    /// Signals the step's first process and no other, as GitHub's runner does.
    fn cancel_with(signal: Signal) {
        let github = GitHub::start();
        let straggler = Straggler::new();
        let body = format!(
            "Terraform v1.15.5\n\n```hcl\nresource \"terraform_data\" \"slow\" {{\n  provisioner \"local-exec\" {{\n    \
             interpreter = [\"bash\", \"-c\"]\n    command = \"{}\"\n  }}\n}}\n```\n\n\
             `terraform apply` fails:\n\n```\nError: local-exec provisioner error\n```\n",
            straggler.script("wait")
        );
        let (mut act, results) = act_on_issue(&github, "Apply fails", &body, false);
        let mut job = act
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let sighting = straggler.sight(&mut job, "docker");
        kill_process(child_of(&job), signal).unwrap();
        sighting.assert_gone_within(GRACE);
        eventually(GRACE, "act exits", || job.try_wait().unwrap());
        assert_eq!(github.labels(1), [""; 0]);
        assert!(!results.path().join("cache.log").exists());
    }

    fn child_of(parent: &Child) -> Pid {
        let line = format!("\nPPid:\t{}\n", parent.id());
        let child = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .find(|process| {
                std::fs::read_to_string(process.path().join("status"))
                    .is_ok_and(|status| status.contains(&line))
            });
        Pid::from_raw(
            child
                .unwrap()
                .file_name()
                .to_str()
                .unwrap()
                .parse()
                .unwrap(),
        )
        .unwrap()
    }

    fn cache_action_ref() -> String {
        let action = std::fs::read_to_string(project_file("action.yml")).unwrap();
        action.split_once("actions/cache/restore@").unwrap().1[..40].to_owned()
    }
}

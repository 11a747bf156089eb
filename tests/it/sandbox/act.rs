//! action.yml itself, run by `act` on this machine against the GitHub stand-in.

mod docker {
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};
    use serde_json::json;
    use tempfile::TempDir;

    use crate::release_check::{CERTIFICATE, page};
    use crate::sandbox::IMAGE;
    use crate::sandbox::ending::{GRACE, Straggler, eventually};
    use crate::support::check::Repository;
    use crate::support::github::{
        ACTIONS_BOT, GitHub, MAINTAINER, READ_ONLY_TOKEN, REPOSITORY, TOKEN,
    };
    use crate::support::history::{BUILD, commit_named, git, write_history};
    use crate::support::release::{provider_executable, stored_content};
    use crate::support::sandbox::sandboxed;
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

    const UPLOAD_ACTION: &str = r#"
inputs: { name: {}, path: {}, overwrite: {} }
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir "$RESULTS/uploaded" && cp "${{ inputs.path }}" "$RESULTS/uploaded/${{ inputs.name }}"
"#;

    /// Applies the default branch, checks a pull request, or posts what that check saved.
    const DEPLOYING: &str = r#"
on: [push, pull_request, workflow_run]
jobs:
  tfsleuth:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: git init -q && git fetch -q "$ORIGIN" "$COMMIT" && git checkout -q FETCH_HEAD
      - if: github.event_name == 'push'
        run: echo "$RESULTS" >>"$GITHUB_PATH" && "$RESULTS/terraform" apply -auto-approve
      - if: github.event_name == 'workflow_run'
        run: cp "$SAVED" saved.json
      - id: tfsleuth
        uses: ./
        env:
          TF_VAR_team: ${{ github.event_name == 'push' && 'quokka' || '' }}
        with:
          image: ${{ env.IMAGE }}
          source: conda-forge
          cache: false
          cache_dir: ${{ env.STORE }}
          cache_limit: 20GiB
          snapshot: ${{ github.event_name == 'push' && '.' || '' }}
          post: ${{ github.event_name != 'pull_request' }}
          reports: ${{ github.event_name == 'workflow_run' && 'saved.json' || '' }}
      - if: github.event_name == 'pull_request'
        run: cp "${{ steps.tfsleuth.outputs.report }}" "$RESULTS/report.json"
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
        write_files(&path("upload"), &[("action.yml", UPLOAD_ACTION)]);
        for (action, folder) in [
            ("actions/cache", "cache"),
            ("actions/upload-artifact", "upload"),
        ] {
            let (commit, folder) = (pinned_commit(action), path(folder));
            act.arg(format!(
                "--local-repository={action}@{commit}={}",
                folder.display()
            ));
        }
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
    fn an_apply_gives_a_forks_pull_request_its_real_plan() {
        let main = |lifecycle| {
            format!(
                "variable \"team\" {{}}\n\nresource \"terraform_data\" \"own\" {{\n  triggers_replace = {lifecycle}\n}}\n"
            )
        };
        let (github, origin) = (
            GitHub::start(),
            Repository::with(&[("main.tf", &main("var.team"))]),
        );
        origin.commit(&[("main.tf", &main("\"${var.team}-db\""))]);
        origin.git(&["switch", "--detach", "main"]).git(&[
            "merge",
            "--no-ff",
            "--message=merge",
            "change",
        ]);
        let [base, head, merge] =
            ["main", "change", "HEAD"].map(|it| git(origin.path(), &format!("rev-parse {it}")));
        github.open_pull_request("stranger/widgets", &base, &head);
        let job = |name, event: serde_json::Value, commit: &str| {
            let (mut act, results) = act_on(&github, name, &event, false);
            write_files(results.path(), &[("workflow.yml", DEPLOYING)]);
            act.args([
                format!("--env=ORIGIN={}", origin.path().display()),
                format!("--env=COMMIT={commit}"),
            ]);
            (act, results)
        };

        let (mut apply, applied) = job("push", json!({"ref": "refs/heads/main"}), &base);
        origin.check(0);
        let mut engine = sandboxed(applied.path(), ".");
        engine.args(["--setenv", "TF_VAR_team", "quokka"]);
        let words = std::iter::once(engine.get_program()).chain(engine.get_args());
        let words = shlex::try_join(words.map(|it| it.to_str().unwrap())).unwrap();
        let program = stored_content("terraform-1.15.5-")
            .unwrap()
            .join("terraform");
        let script = format!(
            "#!/bin/sh\nexec {words} {} -chdir=\"$PWD\" \"$@\"\n",
            program.display()
        );
        write_files(applied.path(), &[("terraform", &script)]);
        finished(
            Command::new("chmod")
                .arg("+x")
                .arg(applied.path().join("terraform")),
            0,
        );
        finished(&mut apply, 0);
        let snapshot = std::fs::read_dir(applied.path().join("uploaded"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        assert!(
            !std::fs::read_to_string(&snapshot)
                .unwrap()
                .contains("quokka")
        );
        github.upload(&snapshot, ["push", REPOSITORY, "main"]);

        let (mut check, checked) = job("pull_request", github.pull_request_event(1), &merge);
        finished(
            check.arg(format!("--secret=GITHUB_TOKEN={READ_ONLY_TOKEN}")),
            0,
        );
        let run = json!({
            "event": "pull_request", "head_sha": head, "head_branch": "change",
            "head_repository": {"full_name": "stranger/widgets"}, "pull_requests": [],
        });
        let (mut publish, _results) = job(
            "workflow_run",
            json!({"action": "completed", "workflow_run": run}),
            &base,
        );
        finished(
            publish.arg(format!(
                "--env=SAVED={}",
                checked.path().join("report.json").display()
            )),
            0,
        );
        let comments = github.comments(1);
        for part in ["passed", "Planned on the snapshot of", "terraform_data.own"] {
            assert!(
                comments.len() == 1 && comments[0].contains(part),
                "{comments:?}"
            );
        }
    }

    /// `go build` gives a real release, since there is no module proxy to build one from.
    #[test]
    #[ignore = "needs Docker, the image and act: .ci/docker"]
    fn the_example_release_check_finds_what_a_local_build_breaks() {
        let (github, origin) = (
            GitHub::start(),
            Repository::with(&[("docs/cert.md", &page(&[CERTIFICATE]))]),
        );
        origin.git(&["tag", "v4.1.0"]);
        origin.commit(&[("resource_self_signed_cert.go", "")]);
        let [base, head] =
            ["main", "change"].map(|it| git(origin.path(), &format!("rev-parse {it}")));
        github.open_pull_request("stranger/widgets", &base, &head);
        let (mut act, results) = act_on(
            &github,
            "pull_request",
            &github.pull_request_event(1),
            false,
        );
        let go = format!(
            "#!/bin/sh\ncp {} \"$3\"\n",
            provider_executable("tls", "4.2.0").display()
        );
        let example = std::fs::read_to_string(project_file(
            "examples/workflows/provider-release-check.yml",
        ))
        .unwrap();
        let here = [
            (
                "uses: actions/setup-go@v6\n        with:\n          go-version-file: go.mod",
                format!(
                    "run: git init -q && git fetch -q --tags {} change && git checkout -q {head} \
                     && chmod +x \"$RESULTS/go\" && echo \"$RESULTS\" >>\"$GITHUB_PATH\"",
                    origin.path().display()
                ),
            ),
            ("tfsleuth/tfsleuth@v0", "./".to_owned()),
            ("upload-artifact@v6", format!("upload-artifact@{}", pinned_commit("actions/upload-artifact"))),
            ("acme/dns", "hashicorp/tls".to_owned()),
            (
                "release_check: latest",
                "release_check: 4.1.0; image: ${{ env.IMAGE }}; source: conda-forge; cache: false; \
                 cache_dir: ${{ env.STORE }}; cache_limit: 20GiB"
                    .replace("; ", "\n          "),
            ),
        ];
        let workflow = here
            .iter()
            .fold(example, |text, (old, new)| text.replace(old, new));
        write_files(results.path(), &[("workflow.yml", &workflow), ("go", &go)]);
        let output = finished(
            act.arg(format!("--secret=GITHUB_TOKEN={READ_ONLY_TOKEN}")),
            1,
        );
        let saved = std::fs::read(results.path().join("uploaded/tfsleuth"));
        let report: serde_json::Value =
            serde_json::from_slice(&saved.unwrap_or_else(|_| panic!("{output:?}"))).unwrap();
        assert_eq!(
            [
                &report["verdict"],
                &report["findings"][0]["subject"],
                &report["touched_types"][0]
            ],
            ["breaks", "tls_self_signed_cert", "tls_self_signed_cert"]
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

    fn pinned_commit(name: &str) -> String {
        let action = std::fs::read_to_string(project_file("action.yml")).unwrap();
        let used = action.split_once(&format!("uses: {name}")).unwrap().1;
        used.split_once('@').unwrap().1[..40].to_owned()
    }
}

//! Arguments, settings, streams, signals and exit statuses.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{bare_tfsleuth, finished, folder_with, project_file, report_of, tfsleuth};

const EXAMPLE: &str = "examples/reports/random-password.md";

#[track_caller]
fn printed(command: &mut Command) -> String {
    String::from_utf8(finished(command, 0).stdout).unwrap()
}

#[track_caller]
fn refusal(command: &mut Command) -> String {
    let output = finished(command, 2);
    assert_eq!(output.stdout, b"");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn help_and_completions_name_every_command() {
    for arguments in [&["--help"][..], &["completions", "bash"]] {
        let text = printed(bare_tfsleuth().args(arguments));
        for command in [
            "triage", "bisect", "check", "canary", "publish", "action", "doctor", "cache",
        ] {
            assert!(text.contains(command), "{command}");
        }
        assert!(!text.contains("worker"));
    }
}

#[test]
fn bad_arguments_exit_2_and_name_the_cause() {
    let folder = folder_with(&[("report.md", "text"), ("packed.gz", "PK\x03\x04")]);
    for (arguments, why) in [
        ("", "Usage"),
        ("triage absent.md", "cannot read absent.md"),
        ("triage .", "is a folder"),
        ("triage packed.gz", "unpack it"),
        ("triage report.md --format sarif", "is for `check`"),
        ("triage report.md --source condaforge", "no folder"),
        ("triage report.md --jobs 0", "from 1"),
        ("bisect report.md", "not a folder"),
        ("bisect . --core --provider aws", "cannot be used with"),
        ("bisect . --good 1.x", "not a version"),
        ("check --shard 3/2", "I from 1 to N"),
        ("canary absent", "not a folder"),
        ("action --fresh", "takes no flags"),
    ] {
        let said = refusal(
            tfsleuth()
                .current_dir(&folder)
                .args(arguments.split_whitespace()),
        );
        assert!(said.contains(why), "{arguments}: {said}");
    }
    let said = refusal(
        tfsleuth()
            .env("TFSLEUTH_JOBS", "many")
            .args(["cache", "dir"]),
    );
    assert!(said.contains("TFSLEUTH_JOBS"), "{said}");
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_repositorys_file() {
    let folder = folder_with(&[
        (".git/HEAD", ""),
        (
            "tfsleuth.toml",
            "\u{feff}version = 1\r\ncache_dir = 'file'\r\n",
        ),
        ("deep/er/main.tf", ""),
    ]);
    let top = folder.path().canonicalize().unwrap();
    let cache = |variable: &str, flags: &[&str]| {
        let mut command = bare_tfsleuth();
        command
            .current_dir(top.join("deep/er"))
            .env("TFSLEUTH_CACHE_DIR", variable);
        std::path::PathBuf::from(printed(command.args(["cache", "dir"]).args(flags)).trim())
    };
    assert_eq!(cache("", &[]), top.join("file"));
    assert_eq!(cache("variable", &[]), top.join("deep/er/variable"));
    assert_eq!(
        cache("variable", &["--cache-dir", "flag"]),
        top.join("deep/er/flag")
    );

    std::fs::remove_dir_all(top.join(".git")).unwrap();
    assert!(
        !cache("", &[]).starts_with(&top),
        "a file above counts only within a repository"
    );
}

#[test]
fn a_report_past_the_limit_is_refused_without_being_read_to_its_end() {
    let folder = folder_with(&[("tfsleuth.toml", "[limits]\nreport_size = '1KiB'")]);
    let mut command = tfsleuth();
    command
        .current_dir(&folder)
        .args(["triage", "-", "--no-run"])
        .stdin(Stdio::piped());
    let mut child = command
        .stderr(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let sent = child.stdin.take().unwrap().write_all(&vec![b'a'; 8 << 20]);
    let output = child.wait_with_output().unwrap();
    assert!(sent.is_err());
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("limits.report_size"));
}

#[test]
fn a_report_saved_on_windows_reads_the_same_and_downloads_nothing() {
    let folder = folder_with(&[]);
    let text = std::fs::read_to_string(project_file(EXAMPLE)).unwrap();
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("report.md"), utf16).unwrap();
    let cache = folder.path().join("cache");
    let [clean, windows] = [project_file(EXAMPLE), folder.path().join("report.md")].map(|path| {
        report_of(
            tfsleuth()
                .args(["triage", "--no-run", "--cache-dir"])
                .args([&cache, &path]),
            0,
        )
    });
    assert_eq!(clean["reading"]["providers"]["hashicorp/random"], "3.5.0");
    assert_eq!(clean["reading"], windows["reading"]);
    assert!(!cache.exists());
}

#[test]
fn a_name_in_an_error_gives_no_orders() {
    let name = "a\n::error::b\x1b[2J##[error]c";
    for arguments in [&["triage", name][..], &[name]] {
        let said = refusal(tfsleuth().args(arguments));
        assert!(
            !said.contains("\n::") && !said.contains('\x1b') && !said.contains("##["),
            "{said}"
        );
    }
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = finished(
        bare_tfsleuth().args(["completions", "zsh"]).stdout(writer),
        0,
    );
    assert_eq!(output.stderr, b"");
}

#[test]
fn a_signal_ends_the_run_with_its_status() {
    use rustix::process::{Pid, Signal, kill_process};
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut child = tfsleuth()
            .args(["triage", "-"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        // More than a pipe holds, so the program is reading by the time this returns.
        let mut input = child.stdin.take().unwrap();
        input.write_all(&vec![b'a'; 2 << 20]).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn configuration_nested_to_the_limit_does_not_exhaust_the_stack() {
    let nested = format!("{}1{}", "[{a=".repeat(63), "}]".repeat(63));
    let report = format!(
        "It fails.\n```hcl\nresource \"null_resource\" \"a\" {{\n  triggers = {nested}\n}}\n```\n```\nError: Invalid value\n```\n"
    );
    let folder = folder_with(&[("report.md", &report)]);
    let read = report_of(
        tfsleuth()
            .current_dir(&folder)
            .args(["triage", "report.md", "--no-run"]),
        0,
    );
    assert_eq!(read["reading"]["resource_types"][0], "null_resource");
}

#[test]
fn doctor_exits_3_and_names_what_does_not_work() {
    let healthy = report_of(tfsleuth().arg("doctor"), 0);
    assert_eq!(healthy["checks"][4]["name"], "sandbox");

    let mirror = folder_with(&[]);
    let mut command = tfsleuth();
    command
        .args(["doctor", "--source"])
        .arg(mirror.path())
        .arg("--engine-source")
        .arg(mirror.path());
    let report = report_of(&mut command, 3);
    let failed = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["ok"] == false);
    assert_eq!(
        Vec::from_iter(failed.map(|check| &check["name"])),
        ["engines"]
    );
}

#[test]
fn an_empty_cache_can_be_listed_pruned_and_cleared() {
    let folder = folder_with(&[]);
    for (action, said) in [
        ("list", "holds 0 B of 20.0 GiB"),
        ("prune", "Freed 0 B"),
        ("clear", "Freed 0 B"),
    ] {
        let text = printed(
            tfsleuth()
                .args(["cache", action, "--cache-dir"])
                .arg(folder.path().join("new")),
        );
        assert!(text.contains(said), "{text}");
    }
}

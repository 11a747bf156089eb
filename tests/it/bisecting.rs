//! `bisect` over a folder, with each kind of failure.

use serde_json::Value;

use crate::support::report::answer;
use crate::support::{finished, folder_with, report_of, tfsleuth};

const PASSWORD: &str = "resource \"random_password\" \"key\" {\n  length = 96\n}\n";

#[track_caller]
fn bisect(files: &[(&str, &str)], flags: &str) -> Value {
    let folder = folder_with(files);
    let mut command = tfsleuth();
    command.current_dir(folder.path()).args(["bisect", "."]);
    report_of(command.args(flags.split_whitespace()), 0)
}

#[test]
fn any_error_is_the_failure_and_the_lock_file_gives_the_release() {
    let lock = "provider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.5.0\"\n}\n";
    let report = bisect(&[("main.tf", PASSWORD), (".terraform.lock.hcl", lock)], "");
    assert_eq!(answer(&report), "reproduced 3.4.3 3.5.0 3.5.1");
    assert_eq!(report["bisection"]["constraint"], "!= 3.5.0");
}

#[test]
fn a_folder_that_works_is_not_reproduced() {
    let report = bisect(&[("main.tf", PASSWORD)], "--bad 3.5.1");
    assert_eq!(answer(&report), "not-reproduced - - -");
}

#[test]
fn releases_without_an_owner_are_refused() {
    let folder = folder_with(&[(
        "main.tf",
        &format!("{PASSWORD}resource \"null_resource\" \"a\" {{}}"),
    )]);
    let output = finished(
        tfsleuth()
            .arg("bisect")
            .arg(folder.path())
            .args(["--bad", "3.5.0"]),
        2,
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("--provider"));
}

#[test]
fn a_replacement_after_an_upgrade() {
    let main = "resource \"random_id\" \"a\" {\n  byte_length = 4\n  keepers = { tag = null }\n}\n";
    let flags = "--state-from 3.0.1 --bad 3.4.1 --expect-replace random_id.a";
    let report = bisect(&[("main.tf", main)], flags);
    assert_eq!(answer(&report), "reproduced 3.1.0 3.4.1 3.4.2");
}

#[test]
fn a_plan_that_never_settles() {
    let main = "resource \"random_integer\" \"a\" {\n  min = 1000000000000000001\n  max = 9000000000000000001\n}\n";
    let report = bisect(
        &[("main.tf", main)],
        "--bad 3.0.0 --expect-change random_integer.a",
    );
    assert_eq!(answer(&report), "reproduced - - 3.0.1");
}

#[test]
fn a_wrong_output_from_the_folders_settings() {
    let main = "resource \"time_offset\" \"a\" {\n  base_rfc3339 = \"2030-01-01T00:00:00Z\"\n  offset_days = 1\n  offset_hours = 1\n}\noutput \"end\" { value = time_offset.a.rfc3339 }\n";
    let settings = "[bisect]\nbad = \"0.9.2\"\nexpect_output = \"end=2030-01-01T01:00:00Z\"\n";
    let report = bisect(&[("main.tf", main), ("tfsleuth.toml", settings)], "");
    assert_eq!(answer(&report), "reproduced - - 0.10.0");
}

#[test]
fn an_error_on_the_second_configuration() {
    let revision = |round: u8| {
        format!(
            "resource \"time_static\" \"a\" {{\n  triggers = {{ round = {round} }}\n}}\nresource \"time_rotating\" \"b\" {{\n  rotation_rfc3339 = timeadd(time_static.a.rfc3339, \"720h\")\n}}\n"
        )
    };
    let files = [("main.tf", &*revision(1)), ("next/main.tf", &*revision(2))];
    let report = bisect(&files, "--then next --bad 0.9.1 --expect invalid");
    assert_eq!(answer(&report), "reproduced 0.7.2 0.9.1 -");
}

#[test]
fn the_engine_itself() {
    let main = "variable \"names\" {\n  type = map(string)\n  default = { a = \"b\" }\n}\noutput \"text\" { value = templatefile(\"t.tftpl\", var.names) }\n";
    let report = bisect(
        &[("main.tf", main), ("t.tftpl", "${a}")],
        "--core --bad 1.10.0",
    );
    assert_eq!(answer(&report), "reproduced 1.9.8 1.10.0 1.10.2");
    assert_eq!(report["bisection"]["fix_is_range"], true);
}

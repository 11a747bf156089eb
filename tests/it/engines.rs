//! Which engine runs, and the newer parts of each one's language.

use serde_json::Value;

use crate::support::check::{Repository, rows};
use crate::support::site::{Site, zip_of};
use crate::support::{finished, report_of};

const QUEUE: &str = "resource \"terraform_data\" \"queue\" {\n  input = \"a\"\n}\n";

fn enabled(condition: &str) -> String {
    QUEUE.replace(
        "}\n",
        &format!("  lifecycle {{\n    enabled = {condition}\n  }}\n}}\n"),
    )
}

/// The only root's verdict, its certain changes, the kinds of its doubts, and its errors.
fn result(report: &Value) -> String {
    let root = &report["roots"][0];
    let mut errors = root["diagnostics"].clone();
    (errors.as_array_mut().unwrap()).retain(|it| it["severity"] == "error");
    let parts = [
        vec![root["verdict"].as_str().unwrap().to_owned()],
        rows(&root["changes"], &["action", "address"]),
        rows(&root["doubts"], &["kind"]),
        rows(&errors, &["summary"]),
    ];
    parts.concat().join("; ")
}

fn workflow(step: &str) -> String {
    format!("on: push\njobs:\n  plan:\n    runs-on: ubuntu-latest\n    steps:\n      - {step}\n")
}

#[test]
fn new_syntax_of_opentofus_is_judged_by_the_engine_that_the_repository_uses() {
    let on_terraform = "failed; Unsupported argument";
    for (path, content, status, expected) in [
        (
            ".github/workflows/plan.yml",
            workflow("run: tofu -chdir=. plan"),
            0,
            "passed",
        ),
        (
            ".github/workflows/plan.yml",
            workflow("uses: opentofu/setup-opentofu@v1"),
            0,
            "passed",
        ),
        (
            "Makefile",
            "plan:\r\n\t@terraform plan\r\n".to_owned(),
            1,
            on_terraform,
        ),
        (".terraform-version", "1.15.5\n".to_owned(), 1, on_terraform),
        (
            "notes.txt",
            "tofu plan\n".to_owned(),
            0,
            "inconclusive; engine",
        ),
    ] {
        let repository = Repository::with(&[("main.tf", QUEUE), (path, &content)]);
        let report = repository
            .commit(&[("main.tf", &enabled("true"))])
            .check(status);
        assert_eq!(result(&report), expected, "{content}");
    }
}

#[test]
fn a_root_stays_on_opentofu_when_the_last_of_its_syntax_goes() {
    let repository = Repository::with(&[("main.tf", &enabled("false"))]);
    let report = repository.commit(&[("main.tf", QUEUE)]).check(0);
    assert_eq!(result(&report), "passed; create terraform_data.queue");
    assert!(report["roots"][0]["releases"]["opentofu"].is_string());
}

#[test]
fn enabled_decides_the_instances_of_a_resource_and_of_a_module() {
    let guessed = |name: &str| {
        "variable \"stage\" {\n  type = string\n}\n".to_owned()
            + &enabled(&format!("var.stage != \"{name}\""))
    };
    let repository = Repository::with(&[("main.tf", &guessed("test"))]);
    let report = repository.commit(&[("main.tf", &guessed("prod"))]).check(0);
    assert_eq!(result(&report), "inconclusive; may-destroy");

    let call = |flag: &str| {
        format!(
            "module \"a\" {{\n  source = \"./modules/a\"\n  lifecycle {{\n    enabled = {flag}\n  }}\n}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", &call("true")), ("modules/a/main.tf", QUEUE)]);
    let report = repository.commit(&[("main.tf", &call("false"))]).check(0);
    assert_eq!(
        result(&report),
        "passed; delete module.a.terraform_data.queue"
    );
}

#[test]
fn a_unit_inherits_its_engine_and_that_engines_constraint() {
    let root = "locals {\n  minor = 5\n}\nterraform_binary             = \"/usr/local/bin/terraform\"\nterraform_version_constraint = \"~> 1.${local.minor}.0\"\n";
    let repository = Repository::with(&[
        ("root.hcl", root),
        (
            "app/terragrunt.hcl",
            "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n",
        ),
        ("app/main.tf", QUEUE),
        (".github/workflows/other.yml", &workflow("run: tofu plan")),
    ]);
    let report = repository
        .commit(&[("app/main.tf", &QUEUE.replace("\"a\"", "\"b\""))])
        .check(0);
    assert_eq!(report["roots"][0]["releases"]["terraform"], "1.5.7");
}

fn versioned(variable: &str, arguments: &str) -> String {
    format!(
        "variable \"release\" {{\n{variable}}}\nmodule \"label\" {{\n  source  = \"acme/label/null\"\n  version = var.release\n{arguments}}}\n"
    )
}

#[test]
fn a_module_has_the_version_that_its_variable_gives_and_never_the_newest_instead() {
    let site = Site::start();
    site.publish_module(
        "acme/label/null",
        &[("0.1.0", "/old.zip"), ("0.2.0", "/new.zip")],
    );
    site.file("/old.zip", zip_of(&[("main.tf", QUEUE.as_bytes())]));
    let newer = format!(
        "variable \"tenant\" {{\n  default = \"\"\n}}\n{}",
        QUEUE.replace("\"a\"", "\"b\"")
    );
    site.file("/new.zip", zip_of(&[("main.tf", newer.as_bytes())]));
    let check = |repository: &Repository, engine: &str, status| {
        let arguments = ["--registry-url", &site.url, "--engine", engine];
        result(&report_of(repository.command().args(arguments), status))
    };
    let default = |it: &str| format!("  const   = true\n  default = \"{it}\"\n");
    let tenant = "  tenant  = \"a\"\n";

    let lowered = Repository::with(&[("main.tf", &versioned(&default("0.2.0"), tenant))]);
    lowered.commit(&[("main.tf", &versioned(&default("0.1.0"), tenant))]);
    assert_eq!(
        check(&lowered, "terraform", 1),
        "failed; Unsupported argument"
    );

    for (engine, variable) in [("terraform", "  const = true\n"), ("opentofu", "")] {
        let main = versioned(variable, "");
        let raised =
            Repository::with(&[("main.tf", &main), ("prod.tfvars", "release = \"0.1.0\"\n")]);
        raised.commit(&[("prod.tfvars", "release = \"0.2.0\"\n")]);
        assert_eq!(
            check(&raised, engine, 0),
            "passed; update module.label.terraform_data.queue"
        );

        let unknown = Repository::with(&[("main.tf", &main)]);
        unknown.commit(&[("main.tf", &versioned(variable, tenant))]);
        assert_eq!(check(&unknown, engine, 0), "inconclusive; not-run");
    }
}

#[test]
fn a_computed_source_fails_where_the_engine_refuses_it() {
    let call = |source: &str, variable: &str| {
        format!(
            "variable \"size\" {{\n  default = \"small\"\n{variable}}}\nmodule \"a\" {{\n  source = \"./modules/{source}\"\n}}\n"
        )
    };
    let refused = "failed; A module's source or version refers to a value";
    for (engine, variable, status, expected) in [
        ("terraform@1.15.5", "  const   = true\n", 0, "passed"),
        ("terraform@1.15.5", "", 1, refused),
        ("terraform@1.5.7", "", 1, refused),
        ("opentofu", "", 0, "passed"),
    ] {
        let repository = Repository::with(&[
            ("main.tf", &call("small", "")),
            ("modules/small/main.tf", QUEUE),
        ]);
        repository.commit(&[("main.tf", &call("${var.size}", variable))]);
        let report = report_of(repository.command().args(["--engine", engine]), status);
        assert_eq!(result(&report), expected, "{engine}");
    }
}

#[test]
fn an_edit_to_a_folder_that_an_unknown_source_may_name_is_a_doubt() {
    let main = "variable \"size\" {\n  const = true\n}\nmodule \"a\" {\n  source = \"../modules/${var.size}\"\n}\n";
    let repository = Repository::with(&[("app/main.tf", main), ("modules/small/main.tf", QUEUE)]);
    let report = repository.commit(&[("modules/small/main.tf", "")]).check(0);
    assert_eq!(result(&report), "inconclusive; not-run");
}

#[test]
fn an_action_is_listed_and_never_run() {
    let main = |input: &str| {
        format!(
            "action \"local_command\" \"reload\" {{\n  config {{\n    command = \"false\"\n  }}\n}}\n\
             resource \"terraform_data\" \"settings\" {{\n  input = \"{input}\"\n  lifecycle {{\n    action_trigger {{\n      \
             events  = [after_create, after_update]\n      actions = [action.local_command.reload]\n    }}\n  }}\n}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", &main("a"))]);
    let report = repository.commit(&[("main.tf", &main("b"))]).check(0);
    assert_eq!(result(&report), "passed; update terraform_data.settings");
    let root = &report["roots"][0];
    assert_eq!(root["depth"], "apply");
    assert_eq!(
        rows(&root["changes"][0]["actions"], &["address", "event"]),
        ["action.local_command.reload after_update"]
    );
    let comment = finished(repository.command().args(["--format", "markdown"]), 0).stdout;
    assert!(
        String::from_utf8_lossy(&comment)
            .contains("`action.local_command.reload`, on `after_update`")
    );

    let applied = report_of(repository.command().arg("--no-provider-host"), 0);
    assert_eq!(result(&applied), "passed; update terraform_data.settings");
    assert!(
        applied["roots"][0]["notes"]
            .to_string()
            .contains("actions that it triggers are not listed")
    );

    let misspelt = main("a").replace("command = ", "comand = ");
    assert_eq!(
        repository.commit(&[("main.tf", &misspelt)]).check(1)["verdict"],
        "failed"
    );
}

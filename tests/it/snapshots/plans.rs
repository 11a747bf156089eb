//! What `--plans` writes, and what policy tools make of it.

use super::*;

const POLICY: &str = r#"package main

deny contains message if {
	some resource in input.resource_changes
	some rule in resource.change.after.ingress
	"0.0.0.0/0" in rule.cidr_blocks
	message := sprintf("%s is open to all", [resource.address])
}
"#;

fn root(network: &str) -> String {
    format!(
        r#"{AWS}
variable "team" {{}}

data "aws_vpc" "main" {{}}

resource "aws_security_group" "ssh" {{
  name   = "${{var.team}}-ssh"
  vpc_id = data.aws_vpc.main.id

  ingress {{
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["{network}"]
  }}
}}

resource "aws_db_instance" "main" {{
  instance_class         = "db.t3.micro"
  password               = "hunter2hunter2"
  vpc_security_group_ids = [aws_security_group.ssh.id]
  tags                   = {{ Network = "{network}" }}
}}
"#
    )
}

/// The folder with the plan that opens port 22 to this network.
fn exported(network: &str) -> Shelf {
    let (repository, plans) = (
        Repository::with(&[("main.tf", &root("10.0.0.0/8"))]),
        Shelf::new(),
    );
    repository.commit(&[("main.tf", &root(network))]);
    finished(repository.command().arg("--plans").arg(plans.0.path()), 0);
    plans
}

#[test]
fn what_is_made_up_is_unknown_and_what_is_secret_is_gone() {
    let text = std::fs::read_to_string(exported("10.1.0.0/16").file()).unwrap();
    assert!(
        !text.contains("hunter2") && !text.contains("tfsleuth"),
        "{text}"
    );
    let plan: Value = serde_json::from_str(&text).unwrap();
    let [database, group] = [0, 1].map(|it| &plan["resource_changes"][it]["change"]);
    assert_eq!(group["actions"], json!(["update"]));
    assert_eq!(
        group["after"]["ingress"][0]["cidr_blocks"],
        json!(["10.1.0.0/16"]),
        "{group:#}"
    );
    assert_eq!(group["after"]["ingress"][0]["to_port"], 22);
    for name in ["name", "vpc_id", "id", "arn"] {
        assert_eq!(
            [&group["after"][name], &group["after_unknown"][name]],
            [&Value::Null, &json!(true)],
            "{name}"
        );
    }
    assert_eq!(database["after"]["instance_class"], "db.t3.micro");
    assert_eq!(database["after_sensitive"]["password"], true);
}

#[test]
fn a_plan_on_a_snapshot_shows_no_stand_in() {
    let main = |suffix| {
        format!(
            "variable \"team\" {{}}\n{}",
            holding("own", &format!("\"${{var.team}}-{suffix}\""))
        )
    };
    let (repository, plans) = (Repository::with(&[("main.tf", &main("db"))]), Shelf::new());
    let shelf = Shelf::of(
        &repository,
        &state([holder("own", "quokka-db")]),
        &["--var=team=quokka"],
    );
    repository.commit(&[("main.tf", &main("cache"))]);
    finished(
        shelf
            .checking(&repository)
            .arg("--plans")
            .arg(plans.0.path()),
        0,
    );
    let read =
        |it: &Shelf| serde_json::from_slice::<Value>(&std::fs::read(it.file()).unwrap()).unwrap();
    let (plan, snapshot) = (read(&plans), read(&shelf));
    assert_eq!(
        plan["resource_changes"][0]["change"]["after_unknown"]["triggers_replace"],
        true
    );
    assert!(
        !plan
            .to_string()
            .contains(snapshot["variables"]["team"]["value"].as_str().unwrap()),
        "{plan:#}"
    );
}

#[test]
#[ignore = "slow, and needs conftest and Checkov: .ci/slow"]
fn conftest_and_checkov_find_a_planted_violation_and_no_other() {
    let policy = folder_with(&[("open.rego", POLICY)]);
    for (network, status) in [("0.0.0.0/0", 1), ("10.1.0.0/16", 0)] {
        let plans = exported(network);
        let offline = |program: &str| {
            let mut command = crate::support::sandbox::sandboxed(plans.0.path(), ".");
            command.arg(which::which(program).unwrap());
            command
        };
        let conftest = finished(
            offline("conftest")
                .args(["test", "--policy"])
                .arg(policy.path())
                .arg(plans.file()),
            status,
        );
        let checkov = finished(
            offline("checkov")
                .args(["--skip-download", "--check=CKV_AWS_24", "--file"])
                .arg(plans.file()),
            status,
        );
        let [conftest, checkov] =
            [conftest, checkov].map(|it| String::from_utf8(it.stdout).unwrap());
        assert_eq!(
            conftest.contains("aws_security_group.ssh is open to all"),
            status == 1,
            "{conftest}"
        );
        assert!(
            checkov.contains(&format!(
                "Passed checks: {}, Failed checks: {status}",
                1 - status
            )),
            "{checkov}"
        );
    }
}

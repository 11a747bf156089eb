//! A snapshot's way from the default branch to a pull request.

use std::path::Path;

use super::pull_requests::{Change, FORK, MERGE};
use super::*;
use crate::support::github::{Fault, REPOSITORY};
use crate::support::state::{resource, state};

#[test]
fn a_pull_request_takes_only_a_snapshot_that_the_default_branch_made() {
    let main = |suffix| {
        format!(
            "variable \"team\" {{}}\n\nresource \"terraform_data\" \"own\" {{\n  triggers_replace = \"${{var.team}}-{suffix}\"\n}}\n"
        )
    };
    let change = Change::new(
        FORK,
        &[("main.tf", &main("db"))],
        &[("main.tf", &main("cache"))],
    );
    let attributes =
        json!({"id": "a", "triggers_replace": {"value": "quokka-db", "type": "string"}});
    let real = state([resource("terraform_data", "own", attributes)]).to_string();
    let make = |event| {
        let job = change.on(event, "main").input("snapshot", ".");
        job.input("variables", "team=quokka\r\n")
            .stdin(&real)
            .action(0)
    };
    assert_eq!(make("pull_request").output("snapshot"), "");
    let made = make("push");
    let (github, file) = (&change.github, Path::new(made.output("snapshot")));
    let planned_on =
        || change.on("pull_request", MERGE).action(0).report()["roots"][0]["state"].take();

    for run in [
        ["pull_request", FORK, "main"],
        ["pull_request", REPOSITORY, "main"],
        ["pull_request_target", REPOSITORY, "main"],
        ["workflow_run", REPOSITORY, "main"],
        ["push", REPOSITORY, "change"],
    ] {
        github.upload(file, run);
    }
    assert_eq!(planned_on(), "simulated");

    github.upload(file, ["push", REPOSITORY, "main"]);
    std::fs::write(file, "planted").unwrap();
    github.upload(file, ["pull_request", FORK, "main"]);
    assert_eq!(planned_on(), "snapshot");
    assert_has(&only(github.comments(1)), "Planned on the snapshot of");

    github.fail_once("GET .*/actions/artifacts", Fault::Refuse(403));
    assert_has(
        &change.on("pull_request", MERGE).action(0).log,
        "needs `actions: read`",
    );
}

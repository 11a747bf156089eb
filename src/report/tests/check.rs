//! The comment on a pull request.

use serde_json::json;

use crate::report::Check;

#[test]
fn a_check() {
    let change = |action, address, forced_by: &[&str]| json!({"address": address, "action": action, "attributes": ["tags"], "forced_by": forced_by, "unverified": false});
    let finding = |severity, summary, new| {
        json!({"severity": severity, "step": "apply", "summary": summary, "detail": "Why.",
               "file": "modules/db/main.tf", "line": 7, "new": new})
    };
    let failing = |path| json!({"path": path, "verdict": "failed", "depth": "apply", "diagnostics": [finding("error", "No good", true)]});
    let check = json!({
        "verdict": "failed", "commit": "0123456789", "base": "abcdef0123", "source": "registry", "unaffected": 3,
        "roots": [
            {
                "path": "app", "verdict": "passed", "depth": "apply", "coverage": {"exercised": 96, "total": 97},
                "changes": [change("replace", "aws_s3_bucket.a", &["bucket"]), change("update", "aws_vpc.a", &[])],
                "diagnostics": [finding("warning", "Deprecated", true)],
                "unverified": [{"address": "aws_ses_template.a", "reason": "the environment cannot answer a call that it makes"}],
                "releases": {"terraform": "1.9.0", "hashicorp/aws": "5.100.0"},
            },
            failing("db/prod"),
            failing("db/test"),
            {"path": "old", "reason": "The base has an error of its own: Old", "diagnostics": [finding("error", "Old", false)]},
        ],
    });
    let check: Check = serde_json::from_value(check).unwrap();
    insta::assert_snapshot!("check", check.document().to_markdown(usize::MAX));
    assert_eq!(
        check.sarif()["runs"][0]["results"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_thousand_changes_fit_one_comment_with_their_deletions() {
    let change = |index: usize| json!({"address": format!("module.service.aws_iam_role.role_{index}"), "action": if index % 5 == 4 { "delete" } else { "update" }, "attributes": ["policy"], "forced_by": [], "unverified": false, "diff": vec!["+ policy = \"a line of a long document\""; if index % 5 == 4 { 0 } else { 40 }]});
    let root = json!({"path": ".", "verdict": "passed", "depth": "plan", "changes": (0..1_000).map(change).collect::<Vec<_>>()});
    let check: Check = serde_json::from_value(
        json!({"verdict": "passed", "source": "registry", "unaffected": 0, "roots": [root]}),
    )
    .unwrap();
    let comment = check.document().to_markdown(60_000);
    assert!(comment.len() <= 60_000 && comment.contains("@@ update"));
    assert_eq!(comment.matches("- delete `").count(), 200);
}

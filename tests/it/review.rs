//! What a reviewer is shown of a change: its values, what is hidden, and the fix.

use crate::support::check::{Repository, rows};
use crate::support::finished;

fn printed(repository: &Repository, format: &str) -> String {
    String::from_utf8(finished(repository.command().args(["--format", format]), 0).stdout).unwrap()
}

const HIDDEN: &str = r#"variable "given" {
  default   = "hidden-marked-1"
  sensitive = true
}
variable "db_password" {
  default = "hidden-named-1"
}
variable "unset" {}
resource "random_pet" "a" {}
resource "terraform_data" "marked" {
  input = { a = nonsensitive(upper(var.given)) }
}
resource "terraform_data" "named" {
  input = base64encode(var.db_password)
}
resource "terraform_data" "wrapped" {
  input = [
    sensitive("hidden-wrapped-1"),
    "shown-1",
  ]
}
resource "terraform_data" "keyed" {
  input = jsonencode({ env = [{ name = "API_TOKEN", value = "hidden-pair-1" }], secret = "hidden-key-1" })
}
resource "terraform_data" "outside" {
  input = ["v1-${file("/proc/sys/kernel/ostype")}", "v1-${var.unset}", "v1-${random_pet.a.id}"]
}
"#;

#[test]
fn no_hidden_value_reaches_any_format_through_a_diff() {
    let repository = Repository::with(&[("main.tf", HIDDEN)]);
    repository.commit(&[("main.tf", &HIDDEN.replace("-1", "-2").replace("v1", "v2"))]);
    for format in ["markdown", "text", "json", "sarif"] {
        let text = printed(&repository, format).to_lowercase();
        // The last is how `hidden-named` starts in base64.
        for hidden in ["hidden-", "linux", "-tfsleuth", "aglkzgvu"] {
            assert!(!text.contains(hidden), "{format} has {hidden}: {text}");
        }
        assert_eq!(
            text.contains("shown-2") && text.contains("v2-(unknown)"),
            format != "sarif",
            "{text}"
        );
    }
    repository.commit(&[("tfsleuth.toml", "[check]\nvalues = false\n")]);
    assert!(!printed(&repository, "json").contains("shown-"));
}

#[test]
fn a_policy_is_compared_line_by_line_and_a_replacement_names_what_it_drags_along() {
    let main = |principal: &str| {
        format!(
            "resource \"terraform_data\" \"role\" {{\n  triggers_replace = jsonencode({{ Effect = \"Allow\", Principal = \"{principal}\" }})\n}}\nresource \"terraform_data\" \"user\" {{\n  input = terraform_data.role.id\n}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", &main("ci"))]);
    let comment = printed(repository.commit(&[("main.tf", &main("*"))]), "markdown");
    assert!(
        comment.contains("    Effect = \"Allow\"\n-   Principal = \"ci\"\n+   Principal = \"*\"\n"),
        "{comment}"
    );
    assert!(
        comment.contains("forced by `triggers_replace`; with it: update `terraform_data.user`"),
        "{comment}"
    );
    assert!(
        comment.contains("- input = (unknown)\n+ input = (known after apply)"),
        "{comment}"
    );
}

#[test]
fn moved_blocks_are_given_once_they_are_seen_to_work() {
    let pet =
        |name: &str, body: &str| format!("resource \"random_pet\" \"{name}\" {{\n  {body}\n}}\n");
    let base = [
        pet("keyed", "count = 2\n  prefix = [\"a\", \"b\"][count.index]"),
        pet("old", "count = 2\n  prefix = \"c\""),
        pet("inner", "prefix = \"d\""),
        pet("gone", "prefix = \"e\""),
    ];
    let head = [
        pet(
            "keyed",
            "for_each = toset([\"a\", \"b\"])\n  prefix = each.key",
        ),
        pet("new", "count = 2\n  prefix = \"c\""),
        pet("other", "prefix = \"f\""),
        "module \"m\" {\n  source = \"./m\"\n}\n".to_owned(),
    ];
    let report = Repository::with(&[("main.tf", &base.concat())])
        .commit(&[
            ("main.tf", &head.concat()),
            ("m/main.tf", &pet("inner", "prefix = \"d\"")),
        ])
        .check(0);
    let blocks = report["roots"][0]["moved_blocks"]
        .as_array()
        .unwrap()
        .iter();
    let moves: Vec<_> = blocks
        .map(|it| {
            it.as_str()
                .unwrap()
                .split_whitespace()
                .filter(|it| it.contains('.'))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    assert_eq!(
        moves,
        [
            "random_pet.inner module.m.random_pet.inner",
            "random_pet.keyed[0] random_pet.keyed[\"a\"]",
            "random_pet.keyed[1] random_pet.keyed[\"b\"]",
            "random_pet.old random_pet.new"
        ]
    );
    assert!(
        rows(&report["roots"][0]["changes"], &["action", "address"])
            .contains(&"delete random_pet.gone".to_owned())
    );
}

#[test]
fn an_edit_to_what_is_made_for_each_uncommitted_file_is_not_seen() {
    let main = |input: &str| {
        format!(
            "resource \"terraform_data\" \"page\" {{\n  for_each = fileset(\"dist\", \"*\")\n  input    = \"{input}\"\n}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", &main("a"))]);
    assert_eq!(
        repository.commit(&[("main.tf", &main("b"))]).check(0)["verdict"],
        "inconclusive"
    );
}

#[test]
fn a_change_names_its_edit_and_a_deletion_what_is_lost() {
    let root = |prefix: &str, token: &str, more: &str| {
        format!(
            "locals {{\n  prefix = \"{prefix}\"\n  other  = \"{prefix}\"\n}}\n\
            resource \"terraform_data\" \"named\" {{\n  triggers_replace = local.prefix\n}}\n\
            resource \"terraform_data\" \"read\" {{\n  input = file(\"${{path.module}}/${{\"a\"}}.txt\")\n}}\n\
            resource \"terraform_data\" \"marked\" {{\n  input = {token}\n}}\n{more}"
        )
    };
    let gone = "resource \"terraform_data\" \"gone\" {\n  input = \"orders\"\n}\n";
    let base = root("a", "\"plain\"", gone);
    let repository = Repository::with(&[("main.tf", &base), ("a.txt", "1"), ("b.txt", "1")]);
    let head = root("b", "sensitive(\"plain\")", "");
    repository.commit(&[("main.tf", &head), ("a.txt", "2")]);
    let changes = &repository.check(0)["roots"][0]["changes"];
    assert_eq!(
        rows(changes, &["address", "edits", "lost"]),
        [
            r#"terraform_data.gone ["terraform_data.gone"] ["input = \"orders\""]"#,
            r#"terraform_data.marked ["terraform_data.marked"] []"#,
            r#"terraform_data.named ["local.prefix"] ["triggers_replace = \"a\""]"#,
            r#"terraform_data.read ["a.txt"] []"#,
        ]
    );
    assert_eq!(
        changes[1]["diff"][0],
        "! input keeps its value, and is only marked as sensitive"
    );
}

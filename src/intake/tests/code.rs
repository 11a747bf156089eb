//! Configuration, its revisions, and the values that go with it.

use itertools::Itertools as _;

use crate::intake::read;
use crate::model::{StepKind, WrongOutput};

const PET: &str =
    "```hcl\nresource \"random_pet\" \"a\" {\n  length = 2\n  prefix = \"x\"\n}\n```\n";

/// Each revision on one line, without the quotes.
fn revisions(text: &str) -> Vec<String> {
    let flat = |files: &crate::model::Files| {
        let files = files
            .iter()
            .map(|(name, text)| format!("[{name}] {}", String::from_utf8_lossy(text)))
            .join(" ");
        files.replace('"', "").split_whitespace().join(" ")
    };
    read(text).revisions.iter().map(flat).collect()
}

fn pet(arguments: &str) -> String {
    format!("[main.tf] resource random_pet a {{ {arguments} }}")
}

#[test]
fn code_is_found_however_it_is_fenced() {
    let code = "resource \"random_pet\" \"a\" {\n  # why\n  length = 2\n}";
    let prefixed = |prefix: &str| {
        code.lines()
            .map(|line| format!("{prefix}{line}\n"))
            .collect::<String>()
    };
    for text in [
        format!("Look:\n{code}\nThat is all of it, really."),
        format!("~~~\n{code}\n~~~"),
        format!("`{code}`"),
        format!("My code: `{code}`"),
        format!("```{code}```"),
        format!("```hcl {code}\n```"),
        format!("```yaml\n{code}\n\n### Expected Behavior\nA pet."),
        format!("````\n```\n{code}\n```\n````"),
        format!("<details><summary>code</summary><pre>{code}</pre></details>"),
        format!("> ```\n{}> ```", prefixed("> ")),
        format!("- step\n\n{}", prefixed("      ")),
        format!("```\n$ cat main.tf\n{code}\n$ terraform plan\nthis is my code\n```"),
    ] {
        assert_eq!(revisions(&text), [pet("# why length = 2")], "{text}");
    }
}

#[test]
fn lookalikes_are_not_configuration() {
    for text in [
        "```hcl\n  + resource \"random_pet\" \"a\" {\n      + id = (known after apply)\n    }\n```",
        "```\n# random_pet.a:\nresource \"random_pet\" \"a\" {\n    id = \"x\"\n}\n```",
        "```hcl\n# resource \"random_pet\" \"a\" {}\n/*\nresource \"random_pet\" \"b\" {}\n*/\n```",
        "```hcl\nvariable \"image\" {}\njob \"web\" {\n  type = \"service\"\n}\n```",
        "```hcl\nprovider \"nomad\" {\n  ...\n}\n```",
        "```ts\nimport { App } from \"cdktf\";\n```",
        "```go\nimport (\n  \"fmt\"\n)\nfunc main() {\n  x := 1\n}\n```",
        "│ Error: Missing provider\n│\n│ terraform {\n│   required_providers {}\n│ }\n╵",
    ] {
        assert!(!read(text).has_config, "{text}");
    }
}

#[test]
fn code_is_kept_as_written() {
    let code = "resource \"local_file\" \"a\" {\n  # Error: this is the line\n  content = <<EOT\n}\nresource \"x_y\" \"z\" {\n\nThis is a whole sentence here\nEOT\n  filename = \"${join(\"}\",\n    [\"a\"])}\"\n  ...\n}\n\n# next\nlocals {\n  a = “b”\n}\n";
    let reading = read(&format!("```\n{code}```"));
    assert_eq!(reading.revisions[0].text("main.tf").unwrap(), code);
    assert_eq!(reading.resource_types.iter().join(" "), "local_file");
}

#[test]
fn a_block_with_no_closing_brace_ends_at_the_next_block_or_sentence() {
    let text = "resource \"a_b\" \"c\" {\n  x = 1\nresource \"a_b\" \"d\" {\n  y = 2\n\nand that is where it fails";
    assert_eq!(
        revisions(text),
        ["[main.tf] resource a_b c { x = 1 resource a_b d { y = 2"]
    );
}

#[test]
fn the_opening_brace_may_have_a_line_of_its_own() {
    assert_eq!(
        revisions("resource \"random_pet\" \"a\"\n{\n  length = 2\n}\nthanks"),
        [pet("length = 2")]
    );
}

#[test]
fn an_edit_in_any_form_makes_a_second_revision() {
    for (edit, after) in [
        ("Then I change length from 2 to 3.", "length = 3 prefix = x"),
        (
            "Changing `prefix` to `y` triggers it.",
            "length = 2 prefix = y",
        ),
        (
            "I changed the prefix from \"x\" to \"y\" and applied.",
            "length = 2 prefix = y",
        ),
        (
            "### Steps to Reproduce\n1. apply\n2. set `length = 3`\n3. apply",
            "length = 3 prefix = x",
        ),
        (
            "### Steps to Reproduce\n1. apply\n2. Remove the `prefix` argument\n3. apply",
            "length = 2",
        ),
        (
            "Then add this and apply again:\n```\nlifecycle {\n  a = 1\n}\n```",
            "length = 2 prefix = x lifecycle { a = 1 }",
        ),
        (
            "### Steps to Reproduce\n1. apply\n2. Add `separator = \"_\"`\n3. apply",
            "length = 2 prefix = x separator = _",
        ),
        (
            "Now update it:\n```\nlength = 3\n```",
            "length = 3 prefix = x",
        ),
        (
            "```diff\n-  length = 2\n+  length = 3\n```",
            "length = 3 prefix = x",
        ),
        (
            "```diff\n   length = 2\n+  separator = \"_\"\n```",
            "length = 2 separator = _ prefix = x",
        ),
        (
            "```diff\n--- a/main.tf\n+++ b/main.tf\n@@ -1,4 +1,3 @@\n   length = 2\n-  prefix = \"x\"\n }\n```",
            "length = 2",
        ),
        (
            "After:\n```\nresource \"random_pet\" \"a\" {\n  length = 3\n}\n```",
            "length = 3",
        ),
    ] {
        assert_eq!(
            revisions(&format!("{PET}\n{edit}")),
            [pet("length = 2 prefix = x"), pet(after)],
            "{edit}"
        );
    }
}

#[test]
fn the_code_shown_may_be_the_result_of_the_edit() {
    for edit in [
        "It broke when I changed `length` from 1 to 2.",
        "```diff\n-  length = 1\n+  length = 2\n```",
    ] {
        assert_eq!(
            revisions(&format!("{PET}\n{edit}")),
            [pet("length = 1 prefix = x"), pet("length = 2 prefix = x")],
            "{edit}"
        );
    }
}

#[test]
fn remarks_and_repeats_make_no_revision() {
    for aside in [
        PET,
        "Changing `length` to 3 works.",
        "I tried changing `length` to 3.",
        "If I change `length` to 3, the error goes away.",
        "Workaround:\n```\nresource \"random_pet\" \"a\" {\n  length = 3\n}\n```",
        "This works:\n```\nresource \"random_pet\" \"b\" {\n  length = 3\n}\n```",
        "The culprit is\n```\nresource \"random_pet\" \"a\" { ... }\n```",
    ] {
        assert_eq!(
            revisions(&format!("{PET}\n{aside}")),
            [pet("length = 2 prefix = x")],
            "{aside}"
        );
    }
}

#[test]
fn a_changed_block_is_laid_over_the_rest() {
    let text = "```\nresource \"a_b\" \"c\" { x = 1 }\nresource \"a_b\" \"d\" {}\n```\nI made it\n```\nresource \"a_b\" \"c\" { x = 2 }\n```";
    assert_eq!(
        revisions(text)[1],
        "[main.tf] resource a_b c { x = 2 } resource a_b d {}"
    );
}

#[test]
fn a_duplicate_stays_when_it_is_the_error() {
    let text = "```\nvariable \"a\" {}\nvariable \"a\" { default = 1 }\n```\nError: Duplicate variable declaration";
    assert_eq!(
        revisions(text),
        ["[main.tf] variable a {} variable a { default = 1 }"]
    );
}

#[test]
fn files_go_where_the_code_looks_for_them() {
    let text = "```\nmodule \"m\" { source = \"./child\" }\nlocals { a = file(\"data/a.txt\") }\n```\nThe module:\n```\nvariable \"v\" {}\n```\n`a.txt` contains `hi`.";
    assert_eq!(
        revisions(text),
        [
            "[child/main.tf] variable v {} [data/a.txt] hi [main.tf] module m { source = ./child } locals { a = file(data/a.txt) }"
        ]
    );
}

#[test]
fn a_named_file_needs_no_fence() {
    let text = "main.tf:\n\n    locals { a = templatefile(\"a.tpl\", var.b) }\n\na.tpl:\n\n    Hello ${c}\n\nprod.tfvars:\n\nb = 1\nc = 2\nThat is all.";
    assert_eq!(
        revisions(text),
        [
            "[a.tpl] Hello ${c} [main.tf] locals { a = templatefile(a.tpl, var.b) } [terraform.tfvars] b = 1 c = 2"
        ]
    );
}

#[test]
fn a_file_name_cannot_leave_the_folder() {
    for name in ["../../up.tf", "/etc/up.tf", "..\\..\\up.tf"] {
        assert_eq!(
            revisions(&format!("{PET}{name}\n```\nlocals {{}}\n```")),
            [pet("length = 2 prefix = x") + " [up.tf] locals {}"]
        );
    }
}

#[test]
fn a_loose_requirement_keeps_a_source_that_cannot_be_guessed() {
    let text =
        "```\nbeta = {\n  source = \"demo/beta\"\n}\n```\n```\nresource \"beta_x\" \"a\" {}\n```";
    assert_eq!(
        revisions(text),
        [
            "[main.tf] resource beta_x a {} [versions.tf] terraform { required_providers { beta = { source = demo/beta } } }"
        ]
    );
}

#[test]
fn values_are_taken_from_the_prose() {
    for (words, value) in [
        ("In dev `node_count` is 0, and there it fails.", Some("0")),
        (
            "It works when node_count is 2, but fails when node_count is zero.",
            Some("0"),
        ),
        ("Run it with `node_count = []`.", Some("[]")),
        ("var.node_count is set to \"two\".", Some("\"two\"")),
        (
            "`node_count` is optional. Its default is null.",
            Some("null"),
        ),
        ("node_count is an empty list there", Some("[]")),
        (
            "```\nterraform plan -var 'node_count=many'\n```",
            Some("\"many\""),
        ),
        ("We compute node_count from the zones.", None),
    ] {
        let reading = read(&format!(
            "```\nlocals {{ n = var.node_count }}\n```\n{words}"
        ));
        assert_eq!(
            reading.stated_values.get("node_count").map(String::as_str),
            value,
            "{words}"
        );
    }
}

#[test]
fn a_wrong_output_is_read_beside_the_expected_one() {
    for words in [
        "### Expected\n```\nsum = 3\n```\n### Actual\n```\nOutputs:\n\nsum = 4\n```",
        "I changed nothing and get\n```\nsum = 4\n```\nbut I expected\n```\nsum = 3\n```",
        "I expected `3` but got `4`.",
        "```\nsum = 4\n```\n`sum` should be 3, surely.",
    ] {
        let reading = read(&format!(
            "```\noutput \"sum\" {{ value = 1 + 2 }}\n```\n{words}"
        ));
        let wrong = WrongOutput {
            name: "sum".into(),
            actual: "4".into(),
            expected: Some("3".into()),
        };
        assert_eq!(reading.wrong_outputs, [wrong], "{words}");
        assert_eq!(reading.revisions.len(), 1);
    }
}

#[test]
fn the_failing_step_is_named_only_when_clear() {
    for (text, step) in [
        (
            "`terraform validate` gives:\n```\nError: x\n```",
            Some(StepKind::Validate),
        ),
        (
            "The plan looks normal, then creation fails:\n```\nError: x\n```",
            None,
        ),
        (
            "Error: deleting Queue: busy\n### Steps to Reproduce\n1. terraform apply\n2. terraform destroy",
            Some(StepKind::Destroy),
        ),
        (
            "Error: Provider produced invalid plan\n### Steps to Reproduce\n1. terraform apply",
            Some(StepKind::Plan),
        ),
    ] {
        assert_eq!(read(text).failing_step, step, "{text}");
    }
}

#[test]
fn more_code_than_a_report_can_hold_is_not_parsed_and_that_is_known() {
    let entries = "    name = { source = \"acme/name\", version = \"1.0.0\" }\n".repeat(20_000);
    let reading = crate::intake::read(&format!(
        "```hcl\nterraform {{\n  required_providers {{\n{entries}  }}\n}}\n```\n"
    ));
    assert!(reading.has_too_much_code && reading.revisions.is_empty());
}

#[test]
fn a_test_file_and_a_variable_file_that_a_command_names_keep_their_places() {
    let report = "```hcl\nvariable \"a\" {}\n```\n\nlive.tfvars:\n```hcl\na = 1\n```\n\nThe test:\n```hcl\nrun \"first\" {\n  command = plan\n}\n```\n\n1. `terraform test -var-file=env/live.tfvars`\n";
    let reading = crate::intake::read(report);
    assert_eq!(
        Vec::from_iter(reading.revisions[0].iter().map(|(path, _)| path)),
        ["env/live.tfvars", "main.tf", "main.tftest.hcl"]
    );
}

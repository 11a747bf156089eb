use super::*;
use crate::model::Files;

fn draft_of(revisions: &[&str], stated: &[(&str, &str)]) -> Draft {
    let revisions = revisions.iter().map(|text| Configuration {
        files: Files::of(&[("main.tf", text)]),
        ..Configuration::default()
    });
    let hints = Hints {
        engine_version: Version::new(1, 9, 0),
        stated: stated
            .iter()
            .map(|(name, value)| ((*name).into(), (*value).into()))
            .collect(),
        plan_must_settle: false,
        error: String::new(),
    };
    Draft::new(revisions.collect(), hints)
}

fn mend(draft: &mut Draft, line: u32, summary: &str) -> bool {
    let error = Diagnostic {
        summary: summary.into(),
        file: Some("main.tf".into()),
        line: Some(line),
        ..Diagnostic::default()
    };
    let complaint = Complaint {
        revision: 0,
        errors: vec![&error],
    };
    draft.mend(&complaint, &Schemas::default())
}

/// Every file of a revision on one line. Each must parse.
fn text(draft: &Draft, revision: usize) -> String {
    let files = &draft.configurations()[revision].files;
    let texts = files.iter().map(|(path, _)| files.text(path).unwrap());
    let whole = texts
        .inspect(|text| assert!(crate::hcl::parse(text).is_some(), "{text}"))
        .join(" ");
    whole.split_whitespace().join(" ")
}

const UNDECLARED: &str = "Reference to undeclared input variable";

#[test]
fn a_value_has_the_shape_that_its_use_needs() {
    let mut draft = draft_of(
        &[
            "locals {\n a = var.on ? element(var.hosts, 1) : var.site.owner\n b = [for item_one in [] : item_one.id]\n}",
        ],
        &[],
    );
    assert!(mend(&mut draft, 2, UNDECLARED));
    assert_eq!(
        draft.repairs(),
        [
            r#"Guessed ["tfsleuthhost.example.com", "tfsleuthhost1.example.com", "tfsleuthhost2.example.com"] for var.hosts"#,
            "Guessed true for var.on",
            r#"Guessed { "owner" = "tfsleuthowner" } for var.site"#,
        ]
    );
    assert!(!mend(&mut draft, 1, UNDECLARED));
}

#[test]
fn a_stated_value_is_never_changed_and_a_guess_is() {
    let mut draft = draft_of(
        &["kv \"a\" {\n size = var.size\n mode = var.mode\n}"],
        &[("size", "0")],
    );
    mend(&mut draft, 2, UNDECLARED);
    assert!(!mend(&mut draft, 2, "size must be at least 1"));
    assert!(mend(
        &mut draft,
        3,
        r#"expected mode to be one of ["fast" "slow"]"#
    ));
    assert_eq!(
        draft.repairs(),
        [
            r#"Guessed "fast" for var.mode"#,
            "Set var.size to 0, as the report says"
        ]
    );
}

#[test]
fn a_resource_that_is_not_shown_stays_unknown_until_apply() {
    let mut draft = draft_of(
        &[
            "resource \"kv_pair\" \"a\" {\n key = \"x-${kv_store.main.id}\"\n depends_on = [kv_store.main, kv_pair.b]\n}\nresource \"kv_pair\" \"b\" {}",
        ],
        &[],
    );
    mend(&mut draft, 2, "Reference to undeclared resource");
    let repaired = text(&draft, 0);
    assert!(
        repaired
            .contains(r#"key = "x-${local.tfsleuth_kv_store_main_id}" depends_on = [kv_pair.b]"#)
    );
    assert!(repaired.contains("= terraform_data.tfsleuth_kv_store_main_id.output"));

    mend(&mut draft, 1, "creating pair: store does not exist");
    assert!(text(&draft, 0).contains(r#"resource "kv_store" "main" { }"#));
}

#[test]
fn a_required_argument_is_added_to_every_revision_that_lacks_it() {
    let block = |body: &str| format!("resource \"kv_pair\" \"a\" {{ {body} }}");
    let mut draft = draft_of(
        &[&block("size = 1"), &block("size = 2"), &block("key = 3")],
        &[],
    );
    assert!(mend(&mut draft, 1, r#"The argument "key" is required"#));
    assert!(text(&draft, 0).contains("size = 1 key = local.tfsleuth_kv_pair_a_key }"));
    assert!(text(&draft, 1).contains("size = 2 key = local.tfsleuth_kv_pair_a_key }"));
    assert_eq!(text(&draft, 2), block("key = 3"));
}

#[test]
fn only_a_redaction_is_replaced() {
    let mut draft = draft_of(
        &["resource \"kv_pair\" \"a\" {\n url = \"<REDACTED>\"\n key = \"mine\"\n}"],
        &[],
    );
    assert!(!mend(&mut draft, 3, "Invalid value"));
    assert!(mend(&mut draft, 2, "Invalid value"));
    assert_eq!(
        draft.repairs(),
        [r#"Guessed "https://tfsleuthurl.example.com" for the redacted argument kv_pair.a.url"#]
    );
}

#[test]
fn a_missing_file_is_made_only_inside_the_folder() {
    let mut draft = draft_of(&["locals {}"], &[]);
    assert!(!mend(
        &mut draft,
        1,
        r#"no file exists at "../key.pub"; this function"#
    ));
    assert!(mend(
        &mut draft,
        1,
        r#"no file exists at "./data/a.json"; this function"#
    ));
    assert_eq!(
        draft.configurations()[0].files.text("data/a.json").unwrap(),
        "{}\n"
    );
}

#[test]
fn a_substitute_provider_drops_what_it_lacks() {
    let mut draft = draft_of(
        &["resource \"kv_pair\" \"a\" {\n provider = kv-beta\n new = 1\n old = 2\n}"],
        &[],
    );
    assert!(!mend(&mut draft, 3, "Unsupported argument"));
    draft.substitute_provider(&"kv-beta".parse().unwrap(), &"kv".parse().unwrap());
    assert!(mend(&mut draft, 3, "Unsupported argument"));
    assert_eq!(text(&draft, 0), r#"resource "kv_pair" "a" { old = 2 }"#);
}

#[test]
fn the_value_in_the_reported_error_beats_a_made_up_one() {
    let fragment = "resource \"kv_pair\" \"a\" {\n mode = var.mode\n key = \"k-${var.stage}\"\n}";
    let mut draft = draft_of(&[fragment], &[]);
    draft.hints.error = "the pair (k-prod_1): expected mode to be\none of [a b], got turbo".into();
    mend(&mut draft, 2, UNDECLARED);
    let observed = "the pair (k-tfsleuthstage): expected mode to be one of [a b], got turbo";
    assert!(draft.adopt_reported_values(observed));
    assert_eq!(
        draft.repairs(),
        [
            r#"Guessed "turbo" for var.mode"#,
            r#"Set var.stage to "prod_1", as the report says"#
        ]
    );
}

#[test]
fn of_alternatives_an_argument_is_added_or_else_a_block() {
    let schemas: Schemas = serde_json::from_str(r#"{"providers": {}, "data_sources": {}, "resources": {"x_y": {"block_types": {"rule": {"block": {}}, "zone": {"block": {}}}}}}"#).unwrap();
    for (choices, added) in [("rule,size", "size = "), ("rule,zone", "rule { }")] {
        let mut draft = draft_of(&["resource \"x_y\" \"a\" {}"], &[]);
        let error = Diagnostic {
            summary: format!("\"rule\": one of `{choices}` must be specified"),
            file: Some("main.tf".into()),
            line: Some(1),
            ..Diagnostic::default()
        };
        assert!(draft.mend(
            &Complaint {
                revision: 0,
                errors: vec![&error]
            },
            &schemas
        ));
        assert!(text(&draft, 0).contains(added), "{}", text(&draft, 0));
    }
}

#[test]
fn a_missing_folder_above_the_report_is_made_inside_it() {
    let main = "data \"archive_file\" \"a\" {\n source_dir = \"${path.module}/../../app\"\n}";
    let mut draft = draft_of(&[main], &[]);
    for path in ["./../../app", "./app"] {
        let error = format!("could not archive missing directory: {path}");
        assert!(mend(&mut draft, 1, &error), "{path}");
    }
    let files = &draft.configurations()[0].files;
    assert!(files.text("main.tf").unwrap().contains("module}/app\""));
    assert!(files.get("app/tfsleuth.txt").is_some());
}

#[test]
fn a_look_ups_object_gets_the_argument_that_the_error_quotes() {
    let optional = serde_json::json!({"type": "string", "optional": true});
    let schemas = serde_json::json!({"providers": {}, "data_sources": {}, "resources": {
        "aws_iam_role": {"attributes": {"name": optional, "name_prefix": optional, "path": optional}},
    }});
    let schemas: Schemas = serde_json::from_value(schemas).unwrap();
    let built = |error: &str| {
        let mut draft = draft_of(&["data \"aws_iam_role\" \"a\" {\n name = \"ci\"\n}"], &[]);
        draft.hints.error = error.to_owned();
        Some(text(&draft.with_object_of_the_error(&schemas)?, 0))
    };
    assert_eq!(built("no path to it"), None);
    assert_eq!(
        built(r#"setting "path""#).unwrap(),
        r#"data "aws_iam_role" "a" { name = "ci" depends_on = [aws_iam_role.tfsleuth] } resource "aws_iam_role" "tfsleuth" { path = "tfsleuth" name = "ci" }"#
    );
    assert_eq!(
        built(r#"setting "name_prefix""#).unwrap(),
        r#"data "aws_iam_role" "a" { name = aws_iam_role.tfsleuth.name } resource "aws_iam_role" "tfsleuth" { name_prefix = "tfsleuth" }"#
    );
}

use super::*;
use crate::hcl::parse;
use crate::model::Files;

/// Also checks what must always hold: no line moves, the files still parse, and a second pass changes nothing.
fn adapted(files: &[(&str, &str)], fault: Option<Fault>) -> (Vec<String>, Vec<String>) {
    let mut configuration = Configuration {
        files: Files::of(files),
        ..Configuration::default()
    };
    let conditions = RunMode {
        fault,
        ..RunMode::default()
    };
    let sentences = adapt(&mut configuration, &conditions);
    let texts = files.iter().map(|(path, before)| {
        let after = configuration.files.text(path).unwrap();
        assert_eq!(
            after.matches('\n').count(),
            before.matches('\n').count(),
            "{after}"
        );
        assert!(
            parse(&after).is_some() || serde_json::from_str::<serde_json::Value>(&after).is_ok(),
            "{after}"
        );
        after.split_whitespace().join(" ")
    });
    let texts = texts.collect();
    let mut again = configuration.clone();
    adapt(&mut again, &conditions);
    assert_eq!(again, configuration);
    (texts, sentences)
}

const AWS: &str = r#"provider "aws" {
  region  = "eu-west-1"
  profile = "live"
  allowed_account_ids = [
    "111111111111",
  ]
  dynamic "assume_role" {
    for_each = var.roles
    content { role_arn = assume_role.value }
  }
  endpoints { s3 = "http://localhost:4566" }
  default_tags {}
}
"#;

#[test]
fn settings_for_a_real_account_are_removed_and_listed() {
    let saved_on_windows = format!("\u{feff}{}", AWS.replace('\n', "\r\n"));
    for (path, text) in [("main.tf", AWS), ("main.tofu", &saved_on_windows)] {
        let (texts, sentences) = adapted(&[(path, text)], None);
        assert_eq!(
            texts,
            [r#"provider "aws" { region = "eu-west-1" default_tags {} }"#]
        );
        assert_eq!(sentences.len(), 1);
        assert!(
            sentences[0].contains("`profile`, `allowed_account_ids`, `assume_role`, `endpoints`")
        );
    }
}

#[test]
fn json_files_child_modules_and_other_local_names_are_adapted() {
    let root = r#"module "a" { source = "./a" }"#;
    let child = r#"{"terraform": {"required_providers": {"gcp": {"source": "hashicorp/google"}}},
        "provider": {"gcp": [{"project": "p",
        "credentials": "${file(\"key.json\")}"}]}}"#;
    let (texts, sentences) = adapted(&[("main.tf", root), ("a/main.tf.json", child)], None);
    assert!(!texts[1].contains("credentials") && texts[1].contains(r#""project": "p""#));
    assert_eq!(
        sentences[1],
        "Gave provider `gcp` in `a/main.tf.json` the region `us-central1`."
    );
}

#[test]
fn two_accounts_stay_two_and_one_stays_one() {
    let block = |alias: &str, account: &str| {
        format!(
            "provider \"aws\" {{\n{alias}\nassume_role {{\nrole_arn = \"arn:aws:iam::{account}:role/x\"\n}}\n}}\n"
        )
    };
    let files = [
        block("", "${var.live}"),
        block("alias = \"virginia\"", "${var.live}"),
        block("alias = \"audit\"", "222222222222"),
    ];
    let (texts, _) = adapted(
        &[
            ("a.tf", &files[0]),
            ("b.tf", &files[1]),
            ("c.tf", &files[2]),
        ],
        None,
    );
    assert!(!texts[0].contains("assume_role") && !texts[1].contains("assume_role"));
    assert!(texts[2].contains("arn:aws:iam::222222222222:role/tfsleuth"));
}

#[test]
fn helm_keeps_the_form_of_its_cluster_settings() {
    for form in ["kubernetes", "kubernetes ="] {
        let text =
            format!("provider \"helm\" {{\n{form} {{\nconfig_path = \"~/.kube/config\"\n}}\n}}");
        let (texts, _) = adapted(&[("main.tf", &text)], None);
        assert_eq!(texts[0], format!("provider \"helm\" {{ {form} {{}} }}"));
    }
}

#[test]
fn a_server_that_is_not_to_exist_keeps_its_address() {
    let files = [(
        "main.tf",
        r#"provider "nomad" { address = "https://127.0.0.1:4646" }"#,
    )];
    assert_eq!(
        adapted(&files, Some(Fault::NoServer)),
        (vec![files[0].1.to_owned()], vec![])
    );
    assert_eq!(adapted(&files, None).0, [r#"provider "nomad" { }"#]);
}

#[test]
fn a_provider_with_no_block_is_told_its_region() {
    let (_, sentences) = adapted(&[("main.tf", r#"resource "aws_vpc" "a" {}"#)], None);
    assert_eq!(sentences, ["Gave provider `aws` the region `us-east-1`."]);
}

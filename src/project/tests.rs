use std::os::unix::fs::symlink;

use itertools::Itertools;
use tempfile::TempDir;

use crate::hcl::graph::Graph;
use crate::hcl::{parse, requirements};
use crate::model::{Configuration, EngineKind, Files, Limits, Version};
use crate::project::load;
use crate::project::roots::find_roots;
use crate::project::tree::Disk;
use crate::rewrite::{detach, placeholders};

fn configuration(files: &[(&str, &str)]) -> Configuration {
    Configuration {
        files: Files::of(files),
        ..Configuration::default()
    }
}

fn providers(files: &[(&str, &str)]) -> String {
    requirements(&configuration(files))
        .providers
        .keys()
        .join(" ")
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn paths(configuration: &Configuration) -> String {
    configuration.files.iter().map(|(path, _)| path).join(" ")
}

const PINNED: &str = r#"terraform {
  required_version = "~> 1.5"
  backend "s3" {
    bucket = "state"
  }
  required_providers {
    dice = { version = "~> 3.1.0", source = "hashicorp/random" }
    tls  = "4.0.0"
  }
}
provider "aws" { version = "< 5" }
resource "random_pet" "a" { provider = dice.other }
data "terraform_remote_state" "a" {}
module "child" { source = "./child" }
"#;

const PINNED_JSON: &str = r#"{
  "terraform": [{
    "required_providers": {"gh": {"source": "integrations/github",
      "version": "6.0.0"}},
    "cloud": {"organization": "a, }"}
  }],
  "resource": {"//": "note", "local_file": {"a": {"content": "${f(\"x\")}"}}}
}"#;

#[test]
fn providers_come_from_local_names_blocks_types_and_children() {
    let files = [
        ("main.tf", PINNED),
        ("child/main.tf.json", PINNED_JSON),
        ("uncalled/main.tf", "provider \"google\" {}"),
    ];
    assert_eq!(
        providers(&files),
        "hashicorp/aws hashicorp/local hashicorp/random hashicorp/tls integrations/github"
    );
    let found = requirements(&configuration(&files));
    let random = &found.providers[&found.types["random_pet"]];
    assert!(random.allows(&Version::new(3, 1, 2)) && !random.allows(&Version::new(3, 2, 0)));
    assert!(!found.engine.allows(&Version::new(1, 4, 0)));
}

#[test]
fn old_syntax_and_mistakes_hide_only_their_own_block() {
    let old = "provider \"aws\" {\n  version = \"1.0.0\"\n}\nresource \"null_resource\" \"a\" {\n  provider = \"tls.x\"\n  triggers {\n    \"a.b\" = 1\n  }\n}\n";
    assert_eq!(providers(&[("a.tf", old)]), "hashicorp/aws hashicorp/tls");
    let detached = detach(&configuration(&[("a.tf", old)]));
    assert!(!detached.files.text("a.tf").unwrap().contains("1.0.0"));
}

#[test]
fn tofu_files_hide_their_twins_and_choose_the_engine() {
    let files = [
        ("a.tf", "provider \"aws\" {}"),
        ("a.tofu", "provider \"tls\" {}"),
        (".tool-versions", "nodejs 20.1.0\r\nopentofu 1.8.2\r\n"),
    ];
    let found = requirements(&configuration(&files));
    assert_eq!(providers(&files), "hashicorp/tls");
    assert_eq!(found.engine_kind, Some(EngineKind::OpenTofu));
    assert_eq!(found.engine_version, Some(Version::new(1, 8, 2)));
}

#[test]
fn detaching_keeps_lines_and_providers() {
    let attached = configuration(&[
        ("main.tf", PINNED),
        ("child/main.tf.json", PINNED_JSON),
        (".terraform.lock.hcl", ""),
    ]);
    let detached = detach(&attached);
    assert_eq!(paths(&detached), "child/main.tf.json main.tf");
    for (path, _) in detached.files.iter() {
        let [before, after] = [&attached, &detached].map(|it| it.files.text(path).unwrap());
        assert_eq!(before.lines().count(), after.lines().count());
        assert!(
            !["version", "backend", "cloud", "4.0.0"]
                .iter()
                .any(|it| after.contains(it))
        );
        assert!(
            parse(&after).is_some() || serde_json::from_str::<serde_json::Value>(&after).is_ok()
        );
    }
    assert_eq!(requirements(&detached).types, requirements(&attached).types);
}

#[test]
fn loading_takes_what_the_root_reads_and_no_state() {
    let main = "module \"m\" { source = \"../link\" }\nlocals { a = file(\"${path.module}/../data/${var.a}.json\") }\n";
    let top = folder(&[
        (".git/config", ""),
        ("infra/app/main.tf", main),
        ("infra/app/templates/a.tpl", ""),
        ("infra/app/terraform.tfstate", ""),
        ("infra/app/nested/main.tf", ""),
        ("infra/data/a.json", ""),
        ("infra/shared/main.tf", ""),
        ("infra/other/main.tf", ""),
    ]);
    symlink("shared", top.path().join("infra/link")).unwrap();
    let loaded = load(&top.path().join("infra/app"), &Limits::default()).unwrap();
    assert_eq!(loaded.root, "app");
    assert_eq!(
        paths(&loaded),
        "app/main.tf app/templates/a.tpl data/a.json shared/main.tf"
    );
    assert!(
        loaded
            .files
            .text("app/main.tf")
            .unwrap()
            .contains("../shared")
    );
}

#[test]
fn nothing_leads_out_of_the_repository_or_into_its_git_folder() {
    let top = folder(&[
        ("outside/main.tf", "marker"),
        ("repo/.git/config", "marker"),
        (
            "repo/main.tf",
            "locals { a = [file(\".git/config\"), file(\"../outside/main.tf\")] }",
        ),
    ]);
    let repo = top.path().join("repo");
    symlink("../outside/main.tf", repo.join("relative")).unwrap();
    symlink(top.path().join("outside"), repo.join("absolute")).unwrap();
    symlink(".git/config", repo.join("token")).unwrap();
    symlink("loop", repo.join("loop")).unwrap();
    assert_eq!(paths(&load(&repo, &Limits::default()).unwrap()), "main.tf");
    for source in ["../outside", "./absolute"] {
        std::fs::write(
            repo.join("main.tf"),
            format!("module \"m\" {{ source = \"{source}\" }}"),
        )
        .unwrap();
        let error = load(&repo, &Limits::default()).unwrap_err();
        assert!(error.to_string().contains("leads outside"), "{error}");
    }
}

#[test]
fn what_does_not_fit_is_named_and_costs_no_other_file() {
    let top = folder(&[
        ("main.tf", ""),
        ("a/large.zip", &"x".repeat(100)),
        ("small.yaml", "a: 1"),
    ]);
    let loaded = load(
        top.path(),
        &Limits {
            config_bytes: 50,
            ..Limits::default()
        },
    )
    .unwrap();
    assert_eq!(paths(&loaded), "main.tf small.yaml");
    assert_eq!(loaded.left_out.keys().join(" "), "a/large.zip");
}

#[test]
fn each_limit_is_named() {
    let deep = format!("a = {}", "[".repeat(200));
    let top = folder(&[("a.tf", "# some text"), ("b.tf", &deep)]);
    let usual = Limits::default;
    for (limits, name) in [
        (
            Limits {
                config_files: 1,
                ..usual()
            },
            "config_files",
        ),
        (
            Limits {
                config_bytes: 5,
                ..usual()
            },
            "config_size",
        ),
        (usual(), "config_nesting"),
    ] {
        let error = load(top.path(), &limits).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn roots_are_what_nothing_calls() {
    let call = |source: &str| format!("module \"m\" {{ source = \"{source}\" }}");
    let backend = "terraform {\n  backend \"s3\" {}\n}";
    let top = folder(&[
        ("main.tf", ""),
        ("examples/basic/main.tf", &call("../..")),
        ("modules/unused/main.tf", ""),
        ("live/a/main.tofu", &call("../b")),
        ("live/b/main.tf", backend),
        ("live/b/.terraform/modules/x/main.tf", ""),
        ("common/provider.tf", "provider \"aws\" {}"),
        ("submodule/.git", ""),
        (".hidden/main.tf", ""),
        ("app/main.tf", ""),
        ("app/terraform.tfvars", ""),
        ("app/test/main.tf", &call("..")),
        ("submodule/main.tf", ""),
    ]);
    symlink(
        "../../common/provider.tf",
        top.path().join("live/a/provider.tf"),
    )
    .unwrap();
    let roots = |within| {
        let found = find_roots(
            &Disk(top.path().to_owned()),
            within,
            &Limits::default(),
            &Default::default(),
        );
        found.unwrap().iter().join(" ")
    };
    assert_eq!(
        roots(""),
        ".hidden app app/test examples/basic live/a live/b"
    );
    assert_eq!(roots("modules"), "modules/unused");
}

#[test]
fn placeholders_fit_their_use_and_keep_every_line() {
    let main = r#"variable "stage" {
  type = string
  validation {
    condition = contains(["dev", "prod"], var.stage)
  }
}
variable "ports" { type = map(number) }
variable "given" {}
data "terraform_remote_state" "a" {
  for_each = toset(["x"])
}
output "a" { value = data.terraform_remote_state.a["x"].outputs.role.arn }
output "b" { value = var.ports["web"] }
"#;
    let original = configuration(&[("main.tf", main), ("a.auto.tfvars.json", "{\"given\": 1}")]);
    let graph = Graph::new(&original);
    let filled = placeholders::Placeholders::suiting([&original]).fill(&original, &graph, true);
    let Configuration {
        files, variables, ..
    } = filled.unwrap().configuration;
    let values = variables
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .join(" ");
    assert_eq!(values, "ports={ \"web\" = 8080 } stage=dev");
    let [main_now, made] =
        ["main.tf", placeholders::PLACEHOLDER_FILE].map(|it| files.text(it).unwrap());
    assert_eq!(main_now.lines().count(), main.lines().count());
    assert!(
        parse(&main_now).is_some() && !main_now.contains("data."),
        "{main_now}"
    );
    assert!(
        parse(&made).is_some() && made.contains(r#""role" = { "arn" = "arn:aws:iam::"#),
        "{made}"
    );
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        ..Default::default()
    })]

    #[test]
    fn a_damaged_file_causes_no_panic_and_keeps_its_lines(
        json: bool,
        at in 0..400_usize,
        length in 0..30_usize,
        junk in "[{}\"é\n$=,.a-c\\[\\]]{0,6}",
    ) {
        let (name, text) = if json { ("a.tf.json", PINNED_JSON) } else { ("a.tf", PINNED) };
        let at = at % text.len();
        let damaged = format!("{}{junk}{}", &text[..at], &text[text.len().min(at + length)..]);
        let original = configuration(&[(name, &damaged)]);
        requirements(&original);
        let graph = Graph::new(&original);
        let filled = placeholders::Placeholders::suiting([&original]).fill(&original, &graph, true).unwrap();
        let after = detach(&filled.configuration).files.text(name).unwrap();
        assert_eq!(after.matches('\n').count(), damaged.matches('\n').count());
    }
}

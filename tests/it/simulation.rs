//! Plans on a made-up state, with real providers.

use serde_json::{Value, json};

use crate::support::check::{Repository, lock_file, rows};
use crate::support::{folder_with, report_of, tfsleuth};

const LOCK: &str = ".terraform.lock.hcl";

fn changes(root: &Value, field: &str) -> Vec<String> {
    rows(&root[field], &["action", "address"])
}

#[test]
fn waits_and_provisioners_cost_nothing_under_either_engine() {
    let main = |key: &str| {
        format!(
            "resource \"time_sleep\" \"a\" {{\n  create_duration = \"1h\"\n  provisioner \"local-exec\" {{\n    command = \"sleep 3600\"\n  }}\n}}\n\
         resource \"terraform_data\" \"b\" {{\n  triggers_replace = [time_sleep.a.id, \"{key}\"]\n}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", &main("one"))]);
    repository.commit(&[("main.tf", &main("two"))]);
    for engine in ["terraform", "opentofu"] {
        let root = &report_of(repository.command().args(["--engine", engine]), 0)["roots"][0];
        assert_eq!(
            [&root["verdict"], &root["depth"]],
            ["passed", "plan"],
            "{root:#}"
        );
        assert_eq!(changes(root, "changes"), ["replace terraform_data.b"]);
        assert_eq!(
            root["coverage"],
            json!({"planned": 2, "exercised": 0, "total": 2})
        );
        assert_eq!(
            rows(&root["blocks"], &["edit", "address"]),
            ["edited terraform_data.b"]
        );
    }
}

#[test]
fn a_look_up_is_made_up_and_what_rests_on_it_is_only_possible() {
    let main = |key: &str| {
        format!(
            "data \"http\" \"a\" {{\n  url = \"https://example.com\"\n}}\n\
         resource \"random_pet\" \"a\" {{\n  keepers = {{ a = {key} }}\n}}\n"
        )
    };
    let repository = Repository::with(&[(
        "main.tf",
        &main("jsondecode(data.http.a.response_body).name"),
    )]);
    let root = &repository
        .commit(&[("main.tf", &main("\"literal\""))])
        .check(0)["roots"][0];
    assert_eq!(root["verdict"], "inconclusive");
    assert_eq!(root["changes"], json!([]), "{root:#}");
    assert_eq!(
        rows(&root["possible_changes"], &["action", "depends_on"]),
        ["replace [\"data.http.a\"]"]
    );
}

#[test]
fn what_cannot_be_simulated_says_so_and_what_cannot_run_still_lists_its_blocks() {
    let main = |length| format!("resource \"random_pet\" \"a\" {{\n  length = {length}\n}}\n");
    let settings = ("tfsleuth.toml", "[check]\ndepth = \"plan\"\n");
    let repository = Repository::with(&[("main.tf", &main(2)), settings]);
    repository.commit(&[("main.tf", &main(3))]);
    assert_eq!(
        changes(&repository.check(0)["roots"][0], "changes"),
        ["replace random_pet.a"]
    );
    let root = &report_of(repository.command().arg("--no-provider-host"), 0)["roots"][0];
    assert_eq!(root["verdict"], "inconclusive");
    assert!(
        root["notes"].to_string().contains("not simulated"),
        "{root:#}"
    );
    assert_eq!(
        rows(&root["blocks"], &["edit", "address"]),
        ["edited random_pet.a"]
    );
}

const AZURE: &str = r#"provider "azurerm" {
  features {}
}
resource "azurerm_virtual_network" "a" {
  name                = "a"
  resource_group_name = "a"
  location            = "westeurope"
  address_space       = ["10.0.0.0/16"]
}
resource "azurerm_subnet" "a" {
  name                 = "first"
  resource_group_name  = "a"
  virtual_network_name = azurerm_virtual_network.a.name
  address_prefixes     = ["10.0.0.0/24"]
}
resource "azurerm_public_ip" "a" {
  name                = "a"
  resource_group_name = "a"
  location            = "westeurope"
  allocation_method   = "Static"
}
resource "azurerm_subnet_route_table_association" "a" {
  subnet_id      = azurerm_subnet.a.id
  route_table_id = var.route_table
}
variable "route_table" {}
"#;

#[test]
#[ignore = "slow"]
fn azure_ids_have_their_real_form() {
    let repository =
        Repository::with(&[("main.tf", AZURE), (LOCK, &lock_file("azurerm", "4.74.0"))]);
    let root = &repository
        .commit(&[("main.tf", &AZURE.replace("first", "second"))])
        .check(0)["roots"][0];
    assert_eq!(
        changes(root, "changes"),
        [
            "replace azurerm_subnet.a",
            "replace azurerm_subnet_route_table_association.a"
        ],
        "{root:#}"
    );
    let wrong = AZURE.replace("azurerm_subnet.a.id", "azurerm_virtual_network.a.id");
    repository.commit(&[("main.tf", &wrong)]).check(1);
}

/// The findings of the upgrade from `locked` to the newest release up to `newest`.
fn upgrade(provider: &str, locked: &str, newest: &str, main: &str, status: i32) -> Value {
    let versions = format!(
        "terraform {{\n  required_providers {{\n    {provider} = {{ version = \"<= {newest}\" }}\n  }}\n}}\n"
    );
    let folder = folder_with(&[
        ("main.tf", main),
        ("versions.tf", &versions),
        (LOCK, &lock_file(provider, locked)),
    ]);
    report_of(tfsleuth().arg("canary").arg(folder.path()), status)["upgrades"][0].take()
}

#[test]
#[ignore = "slow"]
fn a_canary_finds_a_changed_default_and_not_an_attribute_that_is_merely_new() {
    let public_ip = AZURE
        .split("resource \"")
        .filter(|it| it.starts_with("provider") || it.starts_with("azurerm_public_ip"));
    let azure = upgrade(
        "azurerm",
        "3.62.1",
        "4.74.0",
        &public_ip.collect::<Vec<_>>().join("resource \""),
        1,
    );
    assert_eq!(
        rows(&azure["findings"], &["kind", "address", "attributes"]),
        ["replace azurerm_public_ip.a [\"sku\"]"],
        "{azure:#}"
    );
    let aws = upgrade(
        "aws",
        "5.100.0",
        "6.46.0",
        "resource \"aws_sns_topic\" \"a\" {}\n",
        0,
    );
    assert_eq!(
        [&aws["verdict"], &aws["findings"]],
        [&json!("safe"), &json!([])],
        "{aws:#}"
    );
}

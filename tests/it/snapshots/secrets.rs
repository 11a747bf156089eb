//! Whatever route a secret takes into a state, its snapshot lacks it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fastrand::Rng;

use super::*;

const ROOT: &str = r#"
variable "marked" {
  sensitive = true
}
variable "plain" {}
variable "exported" {}
variable "filed" {}
data "aws_ssm_parameter" "found" {
  name = "/app/found"
}
data "aws_caller_identity" "own" {}
resource "aws_instance" "web" {}
resource "aws_db_instance" "main" {}
resource "aws_ecs_task_definition" "app" {}
resource "aws_lambda_function" "job" {}
resource "terraform_data" "any" {}
"#;

/// Makes secrets, and keeps each.
struct Planter(Rng, Vec<String>);

impl Planter {
    fn text(&mut self, alphabet: &str, length: usize) -> String {
        (0..length)
            .map(|_| self.0.choice(alphabet.chars().collect::<Vec<_>>()).unwrap())
            .collect()
    }

    fn keep(&mut self, secret: String) -> String {
        self.1.push(secret.clone());
        secret
    }

    fn secret(&mut self) -> String {
        let secret = match self.0.u8(..6) {
            // With a vowel, which no stand-in has.
            0 => format!("{}u{}", self.text("jqxz", 1), self.text("23456789", 1)),
            1 => self.text("0123456789abcdef", 32),
            2 => self.text("123456789", 9),
            3 => format!("Qu{}!{}", self.text("jkqxz", 3), self.text("23456789", 2)),
            4 => format!("{}-{}", self.text("aeiouxq", 7), self.text("aeiouxq", 7)),
            _ => self.text("ABCDEFGHJKLMNPabcdefghijkmnop23456789", 20),
        };
        self.keep(secret)
    }

    /// A word of every provider's, which only a mark can tell from any other.
    fn common_word(&mut self, word: &str) -> String {
        self.keep(word.to_owned())
    }
}

fn planted_state(it: &mut Planter, variables: &[String]) -> Value {
    let encoded = |text: String| BASE64_STANDARD.encode(text);
    let account = it.text("123456789", 12);
    let (account, address) = (
        it.keep(account),
        format!("10.{}.{}.7", it.0.u8(..), it.0.u8(..)),
    );
    let (network, person) = (
        format!("172.20.{}.0/24", it.0.u8(..)),
        it.common_word("martin"),
    );
    let mut web = resource(
        "aws_instance",
        "web",
        json!({
            "arn": format!("arn:aws:ec2:eu-west-1:{account}:instance/i-{}", it.secret()),
            "private_ip": it.keep(address),
            "user_data": format!("#!/bin/sh\nconnect {} --with={}\n", it.secret(), variables[0]),
            "user_data_base64": encoded(format!("echo {} {}", it.secret(), encoded(format!("inner {} text", it.secret())))),
            "tags": {"Drifted": it.secret(), it.secret(): "key", "Owner": format!("{person}@example.com"), "Net": it.keep(network)},
        }),
    );
    web["instances"][0]["private"] = encoded(format!("{{\"kept\": \"{}\"}}", it.secret())).into();
    web["instances"][0]["identity"] = json!({"account_id": account});
    let mut any = resource(
        "terraform_data",
        "any",
        json!({
            "input": {"value": {"note": it.common_word("firewall"), "other": variables[1]}, "type": ["object", {"note": "string", "other": "string"}]},
            "output": {"value": format!("login:\n  name: {}\n  list:\n    - {}\n", it.secret(), it.secret()), "type": "string"},
            "triggers_replace": {"value": account.parse::<u64>().unwrap(), "type": "number"},
        }),
    );
    any["instances"][0]["sensitive_attributes"] =
        json!([[{"type": "get_attr", "value": "input"}, {"type": "get_attr", "value": "note"}]]);
    let password = it.common_word("postgres");
    let containers = json!([{"environment": [{"name": "A", "value": it.secret()}], "command": [format!("a\n{}", it.secret())]}]);
    let mut state = state([
        web,
        any,
        resource(
            "aws_db_instance",
            "main",
            json!({"password": password, "username": it.secret()}),
        ),
        resource(
            "aws_ecs_task_definition",
            "app",
            json!({"container_definitions": containers.to_string()}),
        ),
        resource(
            "aws_lambda_function",
            "job",
            json!({"environment": [{"variables": {
                "URL": format!("mysql://app:{password}@{}.example.com", it.secret()),
                "API_TOKEN": it.common_word("elasticsearch"),
            }}]}),
        ),
        data(
            "aws_ssm_parameter",
            "found",
            json!({"value": it.common_word("kubernetes"), "insecure_value": it.secret()}),
        ),
        data(
            "aws_caller_identity",
            "own",
            json!({"account_id": account, "user_id": it.secret()}),
        ),
    ]);
    state["outputs"] = json!({
        "marked": {"value": it.common_word("certificate"), "type": "string", "sensitive": true},
        "plain": {"value": [it.secret()], "type": ["list", "string"]},
    });
    state["check_results"] = json!([{"failure_messages": [it.secret()]}]);
    state
}

/// The text, and all that base64 hides in it.
fn unpacked(text: &str) -> String {
    let runs = regex::Regex::new("[A-Za-z0-9+/]{8,}={0,2}").unwrap();
    let inner = runs
        .find_iter(text)
        .filter_map(|it| BASE64_STANDARD.decode(it.as_str()).ok());
    inner.fold(text.to_owned(), |all, it| {
        all + " " + &unpacked(&String::from_utf8_lossy(&it))
    })
}

#[test]
fn no_planted_secret_is_in_a_snapshot_or_its_log() {
    let repository = Repository::with(&[("main.tf", &format!("{AWS}{ROOT}"))]);
    for seed in 0..4 {
        let mut planter = Planter(Rng::with_seed(seed), Vec::new());
        let mut variables = [(); 4].map(|()| planter.secret());
        variables[0] = planter.common_word("administrator");
        let state = planted_state(&mut planter, &variables);
        let [marked, plain, exported, filed] = variables;
        let files = folder_with(&[("own.tfvars", &format!("filed = \"{filed}\"\n"))]);

        let shelf = Shelf::new();
        let mut command = shelf.making(&repository, ".", &state.to_string());
        command.args([
            format!("--var=marked={marked}"),
            format!("--var=plain={plain}"),
        ]);
        command
            .arg("--var-file")
            .arg(files.path().join("own.tfvars"));
        let log = finished(
            command
                .env("TF_VAR_exported", exported)
                .env("TFSLEUTH_LOG", "tfsleuth=debug"),
            0,
        )
        .stderr;
        let snapshot = std::fs::read_to_string(shelf.file()).unwrap();
        assert!(
            snapshot.contains("container_definitions") && snapshot.contains("exported"),
            "{snapshot}"
        );
        let all = unpacked(&snapshot.replace("\\n", " ")) + &String::from_utf8_lossy(&log);
        for secret in planter.1 {
            let word = regex::Regex::new(&format!(r"(?i)\b{}\b", regex::escape(&secret))).unwrap();
            assert!(!word.is_match(&all), "seed {seed}: {secret} is in {all}");
        }
    }
}

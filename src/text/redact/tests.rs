use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::text::redact;

/// `@` stands for the secret.
const PLACES: &[&str] = &[
    r#"password = "@""#,
    r#"  master_password_wo   = "@" # temporary"#,
    r#"client_secret = sensitive("@")"#,
    r#"~ admin_password = "@" -> "@""#,
    r#"variable "db_password" { default = "@" }"#,
    "variable \"api_token\" {\n  type = string\n  default = \"@\"\n}",
    "name = \"DB_PASSWORD\"\nvalue = \"@\"",
    "token = <<EOT\n@\nEOT",
    r#"{"accessToken":"@","id":1}"#,
    r#"body="{\"client_secret\":\"@\"}""#,
    r#""password":cty.StringVal("@")"#,
    "export AWS_SECRET_ACCESS_KEY=@",
    "aws_secret_access_key = @",
    "ARM_CLIENT_SECRET: '@'",
    "  password: @",
    "-var 'db_password=@'",
    "login --password @ now",
    "Server=db;Password=@;Port=1",
    "grant_type=x&client_secret=@&scope=y",
    "https://example.com/blob?sv=1&sig=@",
    "Authorization: Bearer @",
    "Authorization: Basic @",
    "X-Vault-Token: @",
    "X-Auth-Key: @",
    "<SecretAccessKey>@</SecretAccessKey>",
    "my password is @",
];

#[test]
fn a_secret_goes_and_its_surroundings_stay() {
    let wrong: Vec<_> = PLACES
        .iter()
        .map(|place| (redact(&place.replace('@', "q7Zr2mXw9Lk4Tb8Vn3Yc")), place))
        .filter(|(clean, place)| *clean != place.replace('@', "<REDACTED>"))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(
        redact("Set-Cookie: session=q7Zr2mXw9"),
        "Set-Cookie: <REDACTED>"
    );
    assert_eq!(
        redact("postgres://app:p@ss@db.example/app"),
        "postgres://app:<REDACTED>@db.example/app"
    );
    assert_eq!(
        redact(r#"password = "two \"words\"""#),
        r#"password = "<REDACTED>""#
    );
}

#[test]
fn a_token_is_known_by_its_shape() {
    let (upper, mixed) = ("A1".repeat(8), "aB3".repeat(12));
    for token in [
        format!("AKIA{upper}"),
        format!("ghp_{mixed}"),
        format!("ya29.{mixed}"),
        format!("hvs.{mixed}"),
        format!("eyJ{mixed}.eyJ{mixed}.{mixed}"),
    ] {
        assert_eq!(
            redact(&format!("got {token}, sorry")),
            "got <REDACTED>, sorry"
        );
    }
}

#[test]
fn a_private_key_goes_whole_even_if_cut_short() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let line = "aB3+".repeat(16);
    assert_eq!(
        redact(&format!("key = <<K\n{begin}\n{line}\nAA==\n{end}\nK")),
        "key = <<K\n<REDACTED>\nK"
    );
    assert_eq!(
        redact(&format!(r#"{{"k": "{begin}\n{line}\n{end}\n"}}"#)),
        r#"{"k": "<REDACTED>\n"}"#
    );
    assert_eq!(
        redact(&format!("> {begin}\n> {line}\n> {line}\nand so on")),
        "> <REDACTED>\nand so on"
    );
}

#[test]
fn what_a_reproduction_needs_stays() {
    let kept = [
        "password = var.db_password",
        "password=random_password.db2.result",
        r#"password = "${random_password.db.result}""#,
        r#"password = """#,
        "password = null",
        r#"token = file("token2.txt")"#,
        r#"secret = "projects/p/secrets/db-1""#,
        r#"secret = "db-credentials""#,
        r#"secret_id = "db1-credentials""#,
        r#"http_tokens = "required""#,
        r#"creation_token = "efs-1""#,
        r#"pre_token_generation = "arn:aws:lambda:us-east-1:123456789012:function:f""#,
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-Ab12Cd",
        r#"resource "random_password" "signing_key" {"#,
        "manage_master_user_password = true",
        "password = optional(string)",
        r#"value = var.use_password == "yes" ? var.password : "none1234""#,
        r#"token_type = "Bearer""#,
        "Error: reading Secret: AccessDeniedException: no",
        "Error: invalid token: unexpected end",
        "with aws_db_instance.db_password: Creating...",
        "random_password.db_password: Creating...",
        "+ password = (sensitive value)",
        "bcrypt: password length exceeds 72 bytes",
        "the password is required",
        "git::ssh://git@example.com/a.git",
        "https://example.com:8443/a@b",
        r#"password = "<REDACTED>""#,
    ];
    let wrong: Vec<_> = kept.iter().filter(|text| redact(text) != **text).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn scraps() -> impl Strategy<Value = String> {
    let scrap = select(
        &[
            "password",
            "token",
            " = ",
            "=",
            ": ",
            "\"",
            "\\",
            "'",
            "\n",
            " ",
            "a1b2c3d4",
            "://",
            "@",
            "x",
            "é",
            "<",
            "Bearer ",
            "Authorization",
            " -> ",
            "{",
            "$",
        ][..],
    );
    prop::collection::vec(scrap, 0..24).prop_map(|scraps| scraps.concat())
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn redacting_twice_changes_nothing_more(text in scraps()) {
        let clean = redact(&text);
        prop_assert_eq!(redact(&clean), clean);
    }

    #[test]
    fn no_neighbour_saves_a_secret(before in scraps(), after in scraps(), place in select(PLACES), secret in "[a-w][0-9][A-Za-z0-9]{18,30}") {
        let clean = redact(&format!("{before}\n{}\n{after}", place.replace('@', &secret)));
        prop_assert!(!clean.contains(&secret), "{}", clean);
    }

    #[test]
    fn hcl_stays_hcl(secret in r#"([ -!#&-\[\]-~]|\\"|\\\\){1,30}"#) {
        let clean = redact(&format!("provider \"a\" {{\n  password = \"{secret}\"\n  user = \"me\"\n}}\n"));
        prop_assert!(hcl_edit::parser::parse_body(&clean).is_ok() && clean.contains("user = \"me\""), "{}", clean);
    }
}

//! The JSON format is a promise.

use serde_json::Value;

use super::SAVED;
use crate::report::{Report, json};

fn assert_within(old: &Value, new: &Value) {
    match old {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| {
            assert_within(
                field,
                new.get(name).unwrap_or_else(|| panic!("{name} is gone")),
            );
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| assert_within(item, &new[at])),
        _ => assert_eq!(old, new),
    }
}

#[test]
fn reports_of_the_first_release_open_and_lose_no_field() {
    let validator = jsonschema::validator_for(&json::schema()).unwrap();
    let written = [
        include_str!("../../../tests/fixtures/release-1/triage.json"),
        include_str!("../../../tests/fixtures/release-1/check.json"),
        include_str!("../../../tests/fixtures/release-1/canary.json"),
    ];
    for saved in SAVED.into_iter().chain(written) {
        let again = Report::from_json(saved).unwrap().to_json().unwrap();
        let [old, new] = [saved, &again].map(|text| serde_json::from_str(text).unwrap());
        assert_within(&old, &new);
        validator.validate(&old).unwrap();
        validator.validate(&new).unwrap();
    }
}

#[test]
fn a_later_field_is_passed_over_and_a_later_schema_is_refused() {
    let with = |text| Report::from_json(&SAVED[0].replace(r#""schema": 1,"#, text));
    assert!(with(r#""schema": 1, "added_later": [1],"#).is_ok());
    assert!(
        with(r#""schema": 2,"#)
            .unwrap_err()
            .to_string()
            .contains("has schema 2")
    );
    assert!(with("").unwrap_err().to_string().contains("no `schema`"));
    assert!(Report::from_json(&"[".repeat(100_000)).is_err());
}

#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(path, format!("{:#}\n", json::schema())).unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(
        published == json::schema(),
        "docs/report.schema.json is stale: run `INSTA_UPDATE=always cargo test --lib published_schema`"
    );
}

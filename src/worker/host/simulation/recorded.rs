//! Answers a look-up with what it found in the real account.

use itertools::Itertools;
use rmpv::Value;
use serde_json::Value as Json;

use super::filling::blank;
use super::schema::Type;

/// `None` unless those of the answers that have its arguments agree.
pub(super) fn answer(answers: &[Json], kind: &Type, config: &Value) -> Option<Value> {
    let answers = answers.iter().map(|it| packed(it, kind));
    answers.filter(|it| has(it, config)).all_equal_value().ok()
}

/// Whether it has all that the configuration sets.
fn has(answer: &Value, config: &Value) -> bool {
    match (answer, config) {
        (_, Value::Nil) => true,
        (_, Value::Array(items)) if items.is_empty() => true,
        (Value::Array(found), Value::Array(items)) => {
            found.len() == items.len()
                && items
                    .iter()
                    .all(|item| found.iter().any(|it| has(it, item)))
        }
        (Value::Map(_), Value::Map(fields)) => {
            (fields.iter()).all(|(key, it)| has(&answer[key.as_str().unwrap_or_default()], it))
        }
        _ => answer == config,
    }
}

/// A state's value, as the protocol has it.
fn packed(value: &Json, kind: &Type) -> Value {
    match (value, kind) {
        (Json::Null, _) => Value::Nil,
        (_, Type::Dynamic) if value.get("type").is_some() => Value::Array(vec![
            Value::Binary(value["type"].to_string().into_bytes()),
            packed(&value["value"], &Type::of_json(&value["type"])),
        ]),
        (Json::Object(_), Type::Object(attributes)) => {
            let blank = blank(kind);
            let fields = attributes.iter().map(|(name, it)| match &value[name] {
                Json::Null => (name.as_str().into(), blank[name.as_str()].clone()),
                field => (name.as_str().into(), packed(field, &it.kind)),
            });
            Value::Map(fields.collect())
        }
        (Json::Object(fields), _) => Value::Map(
            fields
                .iter()
                .map(|(key, it)| (key.as_str().into(), packed(it, kind.part(key))))
                .collect(),
        ),
        (Json::Array(items), _) => {
            Value::Array(items.iter().map(|it| packed(it, kind.part(""))).collect())
        }
        (Json::String(text), _) => text.as_str().into(),
        (Json::Bool(flag), _) => (*flag).into(),
        (Json::Number(number), _) => (number.as_i64().map(Value::from))
            .unwrap_or_else(|| number.as_f64().unwrap_or_default().into()),
    }
}

//! Checks a request against GitHub's OpenAPI description, where the reference data is present.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Request;
use crate::support::reference_data;

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let file = std::fs::read(reference_data("github/openapi-subset.json")?).unwrap();
    Some(serde_json::from_slice(&file).unwrap())
});

/// The subset of the description leaves these out.
const UNDESCRIBED: [&str; 2] = ["/gists/", "/actions/"];

pub(super) fn violations(request: &Request) -> Vec<String> {
    let Some(description) = DESCRIPTION.as_ref() else {
        return Vec::new();
    };
    let problems = match operation(description, request) {
        Some(operation) => {
            let mut problems = query_problems(description, operation, request);
            problems.extend(body_problems(description, operation, &request.body));
            problems
        }
        None if UNDESCRIBED.iter().any(|it| request.path.contains(it)) => Vec::new(),
        None => vec!["no such operation".to_owned()],
    };
    let named = |problem| format!("{} {}: {problem}", request.method, request.path);
    problems.into_iter().map(named).collect()
}

/// Of the paths that fit, the one with the fewest parameters.
fn operation<'a>(description: &'a Value, request: &Request) -> Option<&'a Value> {
    let fits = |template: &str| {
        template.split('/').count() == request.path.split('/').count()
            && (template.split('/').zip(request.path.split('/')))
                .all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
    };
    let (_, path) = description["paths"]
        .as_object()?
        .iter()
        .filter(|(template, _)| fits(template))
        .min_by_key(|(template, _)| template.matches('{').count())?;
    path.get(request.method.to_lowercase())
}

fn query_problems(description: &Value, operation: &Value, request: &Request) -> Vec<String> {
    let parameters = inlined(description, &operation["parameters"]);
    let mut problems = Vec::new();
    for (name, given) in &request.query {
        let mut known = parameters.as_array().into_iter().flatten();
        let Some(parameter) = known.find(|each| each["in"] == "query" && each["name"] == *name)
        else {
            problems.push(format!("no parameter {name}"));
            continue;
        };
        let value = match given.parse::<u64>() {
            Ok(number) if parameter["schema"]["type"] == "integer" => json!(number),
            _ => json!(given),
        };
        problems.extend(schema_problems(&parameter["schema"], &value));
    }
    problems
}

fn body_problems(description: &Value, operation: &Value, body: &Value) -> Vec<String> {
    let expected = &operation["requestBody"];
    if body.is_null() && expected["required"] != true {
        return Vec::new();
    }
    let schema = inlined(
        description,
        &expected["content"]["application/json"]["schema"],
    );
    if schema.is_null() {
        return vec!["takes no body".to_owned()];
    }
    let mut problems = schema_problems(&schema, body);
    // The description allows unknown fields, but here one can only be a slip.
    if let (Some(known), Some(given)) = (schema["properties"].as_object(), body.as_object()) {
        let unknown = given.keys().filter(|name| !known.contains_key(*name));
        problems.extend(unknown.map(|name| format!("no field {name}")));
    }
    problems
}

fn schema_problems(schema: &Value, value: &Value) -> Vec<String> {
    let validator = jsonschema::draft7::new(schema).unwrap();
    let errors = validator.iter_errors(value);
    errors.map(|error| error.to_string()).collect()
}

fn inlined(description: &Value, value: &Value) -> Value {
    if let Some(reference) = value["$ref"].as_str() {
        return inlined(description, description.pointer(&reference[1..]).unwrap());
    }
    match value {
        Value::Array(items) => items
            .iter()
            .map(|item| inlined(description, item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| *name != "examples")
            .map(|(name, field)| (name.clone(), inlined(description, field)))
            .collect(),
        other => other.clone(),
    }
}

#[test]
fn the_stand_in_notices_a_request_that_breaks_the_description() {
    if DESCRIPTION.is_none() {
        return;
    }
    let count = |method: &str, rest: &str, query: &[(&str, &str)], body: Value| {
        let pairs = query
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let request = Request {
            method: method.to_owned(),
            path: format!("/repos/a/b/{rest}"),
            query: pairs.collect(),
            token: None,
            body,
        };
        violations(&request).len()
    };
    assert_eq!(
        count("POST", "issues/1/comments", &[], json!({"body": "x"})),
        0
    );
    assert_eq!(
        count("POST", "issues/1/comments", &[], json!({"text": "x"})),
        2
    );
    assert_eq!(count("PUT", "issues/1/comments", &[], Value::Null), 1);
    assert_eq!(
        count(
            "GET",
            "issues",
            &[("state", "ajar"), ("size", "1")],
            Value::Null
        ),
        2
    );
}

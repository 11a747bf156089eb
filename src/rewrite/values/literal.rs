//! A JSON value as an expression.

use itertools::Itertools;
use serde_json::Value;

use crate::hcl::modules::quoted;

pub(crate) fn expression(value: &Value) -> String {
    typed(value, &Value::Null)
}

/// `kind` is as a state writes a type. A set is no list to `for_each`, nor a list a tuple to `==`.
pub(crate) fn typed(value: &Value, kind: &Value) -> String {
    let collection = kind[0]
        .as_str()
        .filter(|it| ["list", "map", "set"].contains(it));
    let inner = |of_its_own| {
        if collection.is_some() {
            &kind[1]
        } else {
            of_its_own
        }
    };
    let written = match value {
        Value::Object(fields) if fields.is_empty() => "{}".to_owned(),
        Value::Object(fields) => {
            let field = |(name, it): (&String, _)| {
                format!("{} = {}", quoted(name), typed(it, inner(&kind[1][name])))
            };
            format!("{{ {} }}", fields.iter().map(field).join(", "))
        }
        Value::Array(items) => {
            let item = |(index, it): (usize, _)| typed(it, inner(&kind[1][index]));
            format!("[{}]", items.iter().enumerate().map(item).join(", "))
        }
        Value::String(text) => return quoted(text),
        scalar => return scalar.to_string(),
    };
    collection.map_or(written.clone(), |it| format!("to{it}({written})"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_keeps_its_type_and_stays_text() {
        let kind =
            json!(["object", {"zones": ["set", "string"], "pair": ["tuple", [["map", "number"]]]}]);
        let value = json!({"pair": [{"a": 1}], "zones": ["${a}"]});
        assert_eq!(
            typed(&value, &kind),
            r#"{ "pair" = [tomap({ "a" = 1 })], "zones" = toset(["$${a}"]) }"#
        );
    }
}

//! The values in the state file, for comparing what two releases store.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::state::Resource;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    resources: Vec<Resource<Instance>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Instance {
    index_key: Option<Value>,
    attributes: BTreeMap<String, Value>,
    /// Paths, each a list of steps.
    sensitive_attributes: Vec<Value>,
}

/// Each leaf of each managed instance, as JSON. An attribute with any sensitive part is left out.
pub(in crate::worker) fn stored(bytes: Option<&[u8]>) -> Result<BTreeMap<String, String>> {
    let mut leaves = BTreeMap::new();
    let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) else {
        return Ok(leaves);
    };
    let file: File = super::from_json(bytes, "the state")?;
    for resource in file.resources.iter().filter(|it| it.is_managed()) {
        for instance in &resource.instances {
            let address = resource.address(instance.index_key.as_ref());
            for (name, value) in &instance.attributes {
                let mut sensitive = instance.sensitive_attributes.iter();
                if sensitive.all(|path| path[0]["value"] != *name) {
                    flatten(format!("{address}.{name}"), value, &mut leaves);
                }
            }
        }
    }
    Ok(leaves)
}

fn flatten(path: String, value: &Value, leaves: &mut BTreeMap<String, String>) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                flatten(format!("{path}[{index}]"), item, leaves);
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            for (name, field) in fields {
                flatten(format!("{path}.{name}"), field, leaves);
            }
        }
        leaf => drop(leaves.insert(path, leaf.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn leaves_are_listed_but_not_those_of_look_ups_or_secrets() {
        let instance = json!({
            "index_key": "k",
            "attributes": {"rule": [{"port": 80, "tags": {}}], "key": {"pem": "hidden"}},
            "sensitive_attributes": [[{"type": "get_attr", "value": "key"}]],
        });
        let file = json!({"resources": [
            {"mode": "data", "type": "a", "name": "d", "instances": [instance]},
            {"mode": "managed", "type": "a", "name": "b", "instances": [instance]},
        ]});
        assert_eq!(
            json!(stored(Some(file.to_string().as_bytes())).unwrap()),
            json!({r#"a.b["k"].rule[0].port"#: "80", r#"a.b["k"].rule[0].tags"#: "{}"})
        );
    }
}

//! The state file. Reading it costs nothing, where `show` would load every provider.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools as _;
use serde::Deserialize;
use serde_json::Value;

use crate::model::Output;
use crate::text::pattern;

/// Leaves room for what a reply wraps around a value, within what its reader accepts.
const DEEPEST_VALUE: usize = 100;

#[derive(Default)]
pub(in crate::worker) struct State {
    /// Managed instances.
    pub(in crate::worker) resources: Vec<String>,
    /// By address.
    pub(in crate::worker) ids: BTreeMap<String, String>,
    pub(in crate::worker) outputs: BTreeMap<String, Output>,
}

/// Format 4, or format 3 (Terraform 0.11), which keeps everything under `modules`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    outputs: BTreeMap<String, StoredOutput>,
    resources: Vec<Resource>,
    modules: Vec<Module>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredOutput {
    #[serde(default, rename = "type")]
    kind: Value,
    value: Value,
    sensitive: bool,
}

#[derive(Deserialize)]
pub(super) struct Resource<I = Instance> {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(default = "Vec::new")]
    pub(super) instances: Vec<I>,
}

#[derive(Deserialize)]
pub(super) struct Instance {
    index_key: Option<Value>,
    attributes: Option<Identity>,
}

#[derive(Deserialize)]
struct Identity {
    id: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    path: Vec<String>,
    outputs: BTreeMap<String, StoredOutput>,
    resources: BTreeMap<String, serde::de::IgnoredAny>,
}

pub(in crate::worker) fn state(bytes: Option<&[u8]>) -> Result<State> {
    let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) else {
        return Ok(State::default());
    };
    let file: File = crate::worker::read::from_json(bytes, "the state")?;
    let managed = file
        .resources
        .iter()
        .filter(|resource| resource.is_managed());
    let instances = managed
        .clone()
        .flat_map(|it| it.addresses().zip(&it.instances));
    let ids = instances
        .filter_map(|(address, it)| {
            Some((
                address,
                it.attributes.as_ref()?.id.as_ref()?.as_str()?.to_owned(),
            ))
        })
        .collect();
    let resources = managed
        .flat_map(Resource::addresses)
        .chain(file.modules.iter().flat_map(Module::addresses))
        .unique()
        .collect();
    let root = file
        .modules
        .into_iter()
        .find(|module| module.path.len() == 1);
    let outputs = root.map_or(file.outputs, |root| root.outputs).into_iter();
    let outputs = outputs.map(
        |(
            name,
            StoredOutput {
                value,
                kind,
                sensitive,
            },
        )| {
            let value = shallow(value);
            (
                name,
                Output {
                    value,
                    kind: shallow(kind),
                    sensitive,
                },
            )
        },
    );
    Ok(State {
        resources,
        ids,
        outputs: outputs.collect(),
    })
}

impl<I> Resource<I> {
    pub(super) fn is_managed(&self) -> bool {
        self.mode == "managed"
    }

    pub(super) fn address(&self, index_key: Option<&Value>) -> String {
        let name = self.module.iter().chain([&self.kind, &self.name]).join(".");
        match index_key {
            Some(key) => format!("{name}[{key}]"),
            None => name,
        }
    }
}

impl Resource {
    fn addresses(&self) -> impl Iterator<Item = String> {
        self.instances
            .iter()
            .map(|it| self.address(it.index_key.as_ref()))
    }
}

impl Module {
    fn addresses(&self) -> impl Iterator<Item = String> {
        let prefix = self
            .path
            .iter()
            .skip(1)
            .map(|name| format!("module.{name}."))
            .join("");
        let managed = self
            .resources
            .keys()
            .filter(|key| !key.starts_with("data."));
        managed.map(move |key| format!("{prefix}{}", pattern!(r"\.([0-9]+)$").replace(key, "[$1]")))
    }
}

/// A value that nests too deeply becomes its own JSON text.
pub(super) fn shallow(value: Value) -> Value {
    fn depth(value: &Value) -> usize {
        let deepest = match value {
            Value::Array(items) => items.iter().map(depth).max(),
            Value::Object(fields) => fields.values().map(depth).max(),
            _ => None,
        };
        deepest.map_or(0, |depth| depth + 1)
    }
    if depth(&value) > DEEPEST_VALUE {
        value.to_string().into()
    } else {
        value
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_formats_give_the_same_addresses_and_outputs() {
        let outputs = json!({"o": {"value": ["x"], "sensitive": true}});
        let new = json!({"outputs": outputs, "resources": [
            {"mode": "data", "type": "a", "name": "d", "instances": [{}]},
            {"module": "module.m", "mode": "managed", "type": "a", "name": "b", "instances": [{"index_key": 0}]},
        ]});
        let old = json!({"modules": [
            {"path": ["root"], "outputs": outputs, "resources": {"data.a.d": {}}},
            {"path": ["root", "m"], "outputs": {"inner": {}}, "resources": {"a.b.0": {}}},
        ]});
        for file in [new, old] {
            let state = state(Some(file.to_string().as_bytes())).unwrap();
            assert_eq!(state.resources, ["module.m.a.b[0]"]);
            let output = Output {
                value: json!(["x"]),
                kind: Value::Null,
                sensitive: true,
            };
            assert_eq!(state.outputs, [("o".to_owned(), output)].into());
        }
    }
}

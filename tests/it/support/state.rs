//! States as `terraform state pull` prints them.

use serde_json::{Value, json};

pub(crate) fn state(resources: impl IntoIterator<Item = Value>) -> Value {
    json!({
        "version": 4, "terraform_version": "1.15.5", "serial": 7, "lineage": "0e1d2c3b",
        "outputs": {}, "resources": Value::from_iter(resources),
    })
}

/// With one instance.
pub(crate) fn resource(kind: &str, name: &str, attributes: Value) -> Value {
    let provider = match kind.split('_').next().unwrap() {
        "terraform" => "terraform.io/builtin/terraform".to_owned(),
        other => format!("registry.terraform.io/hashicorp/{other}"),
    };
    let mut resource = json!({
        "mode": "managed", "type": kind, "name": name, "provider": format!("provider[\"{provider}\"]"),
        "instances": [{"schema_version": 0}],
    });
    resource["instances"][0]["attributes"] = attributes;
    resource
}

pub(crate) fn data(kind: &str, name: &str, attributes: Value) -> Value {
    let mut look_up = resource(kind, name, attributes);
    look_up["mode"] = "data".into();
    look_up
}

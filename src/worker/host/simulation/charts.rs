//! Plans a Helm release whose chart cannot be fetched. What a chart holds decides no action of a plan.

use anyhow::Result;
use rmpv::Value;
use serde_json::json;

use super::Instance;
use super::filling::serial;
use super::message::{Message, packed};

/// The prior state, the proposed one and the configuration.
const OBJECTS: [u32; 3] = [2, 3, 4];
const PLANNED: u32 = 1;
/// The arguments that say where a chart is, and how it is checked.
const ORIGIN: [&str; 5] = [
    "chart",
    "repository",
    "repository_username",
    "repository_password",
    "verify",
];
/// That of a release which takes the newest.
const UNPINNED: &str = "9999.0.0";

pub(super) async fn plan_with_an_empty_chart(
    instance: &Instance,
    path: &str,
    request: &Message,
) -> Result<Message> {
    let (proposed, config) = (request.value(3)?, request.value(4)?);
    let written = config["version"].as_str();
    let version = written.filter(|it| it.parse::<crate::model::Version>().is_ok());
    let charts = tempfile::tempdir()?;
    let mut local = request.clone();
    for number in OBJECTS {
        let mut object = request.value(number)?;
        // A folder for each origin, so that the provider sees a new one as new.
        let name = serial(&[&packed(&object["chart"]), &packed(&object["repository"])]);
        let folder = charts.path().join(name.to_string());
        fs_err::create_dir_all(&folder)?;
        let chart =
            json!({"apiVersion": "v2", "name": "empty", "version": version.unwrap_or(UNPINNED)});
        fs_err::write(folder.join("Chart.yaml"), chart.to_string())?;
        set_origin(&mut object, |name| match name {
            "chart" => folder.display().to_string().into(),
            "verify" => false.into(),
            _ => Value::Nil,
        });
        local = local.with_value(number, &object);
    }
    let reply = instance.call(path, &local).await?;
    let mut planned = reply.value(PLANNED)?;
    set_origin(&mut planned, |name| match name {
        "verify" => config[name].as_bool().unwrap_or(false).into(),
        _ => proposed[name].clone(),
    });
    Ok(reply.with_value(PLANNED, &planned))
}

fn set_origin(object: &mut Value, value: impl Fn(&str) -> Value) {
    if let Value::Map(fields) = object {
        for (name, field) in fields {
            if let Some(name) = name.as_str().filter(|it| ORIGIN.contains(it)) {
                *field = value(name);
            }
        }
    }
}

//! Steps that run in a folder of their own, and so work whatever is wrong with the configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::engine::Engine;
use super::host::Types;
use super::read;
use crate::model::{Files, StepResult, Toolchain};

pub(super) async fn format(engine: &Engine<'_>, files: &Files) -> Result<StepResult> {
    let folder = engine.workspace.standalone(files)?;
    let mut arguments = vec!["fmt", "-list=true", "-write=false"];
    // 0.11 has no such flag, and always descends.
    if engine.toolchain.is_at_least(0, 12, 0) {
        arguments.push("-recursive");
    }
    let finished = moved(engine, &folder, None).run(&arguments).await?;
    let listed = finished.stdout.lines();
    Ok(StepResult {
        unformatted: listed
            .filter(|path| files.get(path).is_some())
            .map(str::to_owned)
            .collect(),
        ..StepResult::default()
    })
}

/// `None` asks for every type.
pub(super) async fn schemas(engine: &Engine<'_>, types: Option<&[String]>) -> Result<StepResult> {
    if !engine.toolchain.is_at_least(0, 12, 0) {
        return Ok(StepResult::default());
    }
    let mut files = Files::default();
    files.insert("main.tf.json", requiring_providers(engine.toolchain))?;
    let folder = engine.workspace.standalone(&files)?;
    let wanted: Option<BTreeSet<String>> = types.map(|it| it.iter().cloned().collect());
    let declared = BTreeMap::new();
    let hosted = engine.hosted.and(wanted.as_ref()).map(|mentioned| Types {
        simulation: None,
        mentioned,
        declared: &declared,
    });
    let mut finished = list_schemas(&moved(engine, &folder, hosted)).await?;
    if !finished.succeeded && hosted.is_some() {
        finished = list_schemas(&moved(engine, &folder, None)).await?;
    }
    if let Some(untestable) = finished.stopped {
        return Err(untestable.into());
    }
    if !finished.succeeded {
        return Ok(read::result(&finished));
    }
    Ok(StepResult {
        schemas: read::schemas(&finished.stdout, wanted.as_ref())?,
        ..StepResult::default()
    })
}

async fn list_schemas(engine: &Engine<'_>) -> Result<crate::worker::process::Finished> {
    let installed = engine.install().await?;
    if !installed.succeeded {
        return Ok(installed);
    }
    engine
        .run(&["providers", "schema", "-json", "-no-color"])
        .await
}

fn moved<'a>(engine: &Engine<'a>, folder: &'a Path, hosted: Option<Types<'a>>) -> Engine<'a> {
    Engine {
        folder,
        data: folder.join(".terraform"),
        hosted,
        ..*engine
    }
}

/// A configuration that needs every provider and nothing else.
fn requiring_providers(toolchain: &Toolchain) -> String {
    let providers = toolchain.providers.keys();
    if !toolchain.is_at_least(0, 13, 0) {
        let blocks: BTreeMap<_, _> = providers.map(|id| (&id.name, json!({}))).collect();
        return json!({ "provider": blocks }).to_string();
    }
    let sources = providers
        .map(ToString::to_string)
        .chain(["terraform.io/builtin/terraform".to_owned()]);
    let required: BTreeMap<_, _> = sources
        .enumerate()
        .map(|(index, source)| (format!("p{index}"), json!({ "source": source })))
        .collect();
    json!({ "terraform": { "required_providers": required } }).to_string()
}

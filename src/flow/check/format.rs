//! Files that the change leaves unformatted.

use anyhow::Result;

use crate::flow::Context;
use crate::model::VENDORED;
use crate::model::{
    Configuration, Diagnostic, Files, Scenario, Severity, Step, Toolchain, is_source,
    is_variable_file, join,
};
use crate::verdict::comparison::{Finding, Stage};

/// Looks only at the files that differ. `before` and `now` are as loaded, with no module copied in.
pub(super) async fn findings(
    context: &Context,
    toolchain: &Toolchain,
    before: Option<&Configuration>,
    now: &Configuration,
) -> Result<Vec<Finding>> {
    let mut files = Files::default();
    for (path, content) in now.files.iter() {
        let old = before.and_then(|before| {
            let renamed = || join(&before.root, path.strip_prefix(&format!("{}/", now.root))?);
            before
                .files
                .get(path)
                .or_else(|| before.files.get(&renamed()?))
        });
        if (is_source(path) || is_variable_file(path))
            && !path.ends_with(".json")
            && !now.origins.contains_key(path)
            && !path.starts_with(VENDORED)
            && old != Some(content)
        {
            files.insert(&format!("head/{path}"), content)?;
            old.map_or(Ok(()), |old| files.insert(&format!("base/{path}"), old))?;
        }
    }
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let scenario = Scenario {
        toolchain: Toolchain {
            providers: Default::default(),
            ..toolchain.clone()
        },
        configuration: Configuration {
            files,
            ..Configuration::default()
        },
        conditions: Default::default(),
        steps: vec![Step::Format],
    };
    let observation = context.runner.probe(&scenario, 0).await?;
    let listed: Vec<_> = observation
        .steps
        .iter()
        .flat_map(|step| &step.unformatted)
        .collect();
    let unformatted = listed.iter().filter_map(|path| path.strip_prefix("head/"));
    let findings = unformatted.map(|path| {
        let diagnostic = Diagnostic {
            severity: Severity::Warning,
            summary: "The file is not formatted".to_owned(),
            detail: "The engine's `fmt` command would change it.".to_owned(),
            file: Some(path.to_owned()),
            ..Diagnostic::default()
        };
        Finding {
            new: !listed.contains(&&format!("base/{path}")),
            ..Finding::new(Stage::Format, diagnostic)
        }
    });
    Ok(findings.collect())
}

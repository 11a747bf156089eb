//! Turns a Terragrunt unit into the root module that it runs.

use anyhow::Result;

use crate::flow::Context;
use crate::hcl::requirements::pinned_terragrunt;
use crate::model::{BadInput, Configuration, Fetched, VENDORED, join, ready};
use crate::project::load_from;
use crate::rewrite::terragrunt::{Renders, Source, Variation, rendering};
use crate::verdict::unit::Unrendered;
use crate::{hcl, project};

/// Any other configuration is returned as it is.
pub(super) async fn render(
    context: &Context,
    unit: Fetched<Configuration>,
) -> Result<Fetched<Configuration, Unrendered>> {
    let unit = ready!(unit);
    if !unit.is_unit() {
        return Ok(Fetched::Ready(unit));
    }
    let pinned = pinned_terragrunt(&unit);
    let plain = rendering(&unit, None);
    let rendered = ready!(context.runner.render(pinned.clone(), plain.clone()).await?);
    let is_substitute = pinned.is_some() && pinned != rendered.version;
    let first = match rendered.result {
        Ok(json) => json,
        Err(complaint) => {
            return Ok(Fetched::Unavailable(Unrendered::new(
                &unit,
                &plain.unit,
                &complaint,
                is_substitute,
            )));
        }
    };
    let mut second = None;
    for of_variables in [true, false] {
        let varied = rendering(
            &unit,
            Some(Variation {
                first: &first,
                of_variables,
            }),
        );
        second = context
            .runner
            .render(pinned.clone(), varied)
            .await?
            .ready()
            .and_then(|it| it.result.ok());
        if second.is_some() {
            break;
        }
    }
    let renders = Renders {
        unit: &unit,
        first,
        second,
    };
    let mut whole = ready!(with_source(context, &renders).await?);
    renders.lay_over(&mut whole);
    // Less what only the rendering read, so that units which run the same are equal.
    let mut module = match load_from(
        &whole.files,
        &whole.root,
        &whole.variable_files,
        &context.settings.limits,
    ) {
        Err(error) if error.is::<BadInput>() => {
            return Ok(Fetched::Unavailable(error.to_string().into()));
        }
        loaded => loaded?,
    };
    for path in renders.named_files() {
        let named = whole
            .files
            .within(&path)
            .chain(whole.files.get(&path).map(|it| (path.as_str(), it)));
        named
            .filter(|(path, _)| !crate::model::is_terragrunt_file(path))
            .for_each(|(path, it)| module.files.put(path, it));
    }
    Ok(Fetched::Ready(Configuration {
        files: module.files,
        terragrunt: rendered.version,
        ..whole
    }))
}

async fn with_source(context: &Context, renders: &Renders<'_>) -> Result<Fetched<Configuration>> {
    let mut whole = renders.unit.clone();
    let root = match renders.source() {
        Source::Folder(folder) => {
            folder.filter(|it| *it == whole.root || project::tree::is_module(&whole.files, it))
        }
        Source::Remote { address, version } => {
            let engine = context
                .engine(hcl::requirements(&whole).engine_kind)
                .await?;
            let package = match context
                .releases
                .module(engine, &address, version.as_deref())
                .await?
            {
                Fetched::Ready(package) => package,
                Fetched::Unavailable(why) => {
                    return Ok(Fetched::Unavailable(format!(
                        "Its source cannot be had: {why}"
                    )));
                }
            };
            let folder = format!("{VENDORED}/source");
            package
                .files
                .iter()
                .for_each(|(path, it)| whole.files.put(&format!("{folder}/{path}"), it));
            join(&folder, &package.subdirectory)
        }
    };
    let lost = || "Its source is not a module that could be found in the repository.".to_owned();
    Ok(root
        .map(|root| Configuration { root, ..whole })
        .ok_or_else(lost)
        .into())
}

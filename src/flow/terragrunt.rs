//! Turns a Terragrunt unit into the root module that it runs.

use anyhow::Result;

use crate::flow::Context;
use crate::hcl::requirements::pinned_terragrunt;
use crate::model::{
    BadInput, Configuration, EngineKind, Fetched, Files, VENDORED, Version, join, ready,
};
use crate::project::load_from;
use crate::rewrite::terragrunt::{Dependency, Renders, Source, Variation, dependencies, rendering};
use crate::verdict::unit::Unrendered;
use crate::{hcl, project};

#[derive(Clone)]
pub(super) struct Unit {
    pub(super) module: Fetched<Configuration, Unrendered>,
    /// By address. `None` if it is no unit, or does not render.
    pub(super) dependencies: Option<Vec<(String, Dependency)>>,
    /// As a sentence, why some of its inputs were left blank.
    pub(super) undecoded: Option<String>,
}

/// Any other configuration is returned as it is.
pub(super) async fn render(
    context: &Context,
    configuration: Fetched<Configuration>,
) -> Result<Fetched<Configuration, Unrendered>> {
    Ok(unit(context, configuration).await?.module)
}

pub(super) async fn unit(context: &Context, unit: Fetched<Configuration>) -> Result<Unit> {
    let only = |module| {
        Ok(Unit {
            module,
            dependencies: None,
            undecoded: None,
        })
    };
    let unit = match unit {
        Fetched::Ready(unit) if unit.is_unit() => unit,
        other => return only(other.result().map_err(Into::into).into()),
    };
    let (pinned, plain) = (pinned_terragrunt(&unit), rendering(&unit, None));
    let rendered = match context.runner.render(pinned.clone(), plain.clone()).await? {
        Fetched::Ready(rendered) => rendered,
        Fetched::Unavailable(why) => return only(Fetched::Unavailable(why.into())),
    };
    let is_substitute = pinned.is_some() && pinned != rendered.version;
    let unrendered =
        |complaint: &str| Unrendered::new(&unit, &plain.unit, complaint, is_substitute);
    let first = match rendered.result {
        Ok(first) => first,
        Err(complaint) => return only(Fetched::Unavailable(unrendered(&complaint))),
    };
    let undecoded = rendered.undecoded.as_deref().map(unrendered);
    Ok(Unit {
        dependencies: Some(dependencies(&unit, &first)),
        undecoded: undecoded.as_ref().map(|it| it.why.clone()),
        module: match undecoded {
            Some(it) if it.mistake.is_some() => Fetched::Unavailable(it),
            _ => {
                let renders = Renders {
                    unit: &unit,
                    first,
                    second: None,
                    has_blanks: undecoded.is_some(),
                };
                module(context, renders, rendered.version).await?
            }
        },
    })
}

/// `renders` has only its first, by this release.
async fn module(
    context: &Context,
    mut renders: Renders<'_>,
    release: Option<Version>,
) -> Result<Fetched<Configuration, Unrendered>> {
    for of_variables in [true, false] {
        let variation = Variation {
            first: &renders.first,
            of_variables,
        };
        let varied = rendering(renders.unit, Some(variation));
        let second = context
            .runner
            .render(pinned_terragrunt(renders.unit), varied)
            .await?;
        renders.second = second.ready().and_then(|it| it.result.ok());
        if renders.second.is_some() {
            break;
        }
    }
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
        terragrunt: release,
        ..whole
    }))
}

/// A remote source's files, and the folder among them that it names.
pub(super) async fn fetch(
    context: &Context,
    engine: Option<EngineKind>,
    address: &str,
    version: Option<&str>,
) -> Result<Fetched<(Files, String)>> {
    let engine = context.engine(engine).await?;
    Ok(
        match context.releases.module(engine, address, version).await? {
            Fetched::Ready(it) => Fetched::Ready((it.files.clone(), it.subdirectory.clone())),
            Fetched::Unavailable(why) => {
                Fetched::Unavailable(format!("Its source cannot be had: {why}"))
            }
        },
    )
}

async fn with_source(context: &Context, renders: &Renders<'_>) -> Result<Fetched<Configuration>> {
    let mut whole = renders.unit.clone();
    let root = match renders.source() {
        Source::Folder(folder) => {
            folder.filter(|it| *it == whole.root || project::tree::is_module(&whole.files, it))
        }
        Source::Remote { address, version } => {
            let engine = hcl::requirements(&whole).engine_kind;
            let (files, inside) =
                ready!(fetch(context, engine, &address, version.as_deref()).await?);
            let folder = format!("{VENDORED}/source");
            files
                .iter()
                .for_each(|(path, it)| whole.files.put(&format!("{folder}/{path}"), it));
            join(&folder, &inside)
        }
    };
    let lost = || "Its source is not a module that could be found in the repository.".to_owned();
    Ok(root
        .map(|root| Configuration { root, ..whole })
        .ok_or_else(lost)
        .into())
}

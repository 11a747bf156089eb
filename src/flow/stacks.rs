//! Generates the units of a repository's Terragrunt stacks.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{Context, terragrunt};
use crate::hcl::requirements::pinned_terragrunt;
use crate::model::{
    BadInput, Configuration, Fetched, Files, STACK_FILE, VALUES_FILE, VARIED_VALUES_FILE, join,
    ready, shown,
};
use crate::project::Project;
use crate::project::stacks::{Generated, Lost};
use crate::rewrite::terragrunt::{Component, Source, components, generation};
use crate::verdict::unit::Unrendered;

/// In one stack, at any depth. A stack may name itself.
const MOST_STACKS: usize = 200;

/// The project, with those units among its roots.
pub(super) async fn generate(context: &Context, project: Project) -> Result<Project> {
    let folders = project.stacks()?;
    if folders.is_empty() {
        return Ok(project);
    }
    let stacks = stream::iter(&folders).map(|it| Box::pin(nested(context, &project, it)));
    let stacks: Vec<_> = stacks.buffered(context.settings.jobs).try_collect().await?;
    let templates: BTreeSet<_> = stacks.iter().flat_map(|it| it.templates.clone()).collect();
    let mut whole = Generated::default();
    for (folder, stack) in folders.iter().zip(stacks) {
        if !templates.contains(folder) || stack.templates.contains(folder) {
            whole.extend(stack);
        }
    }
    Ok(project.with_generated(whole))
}

async fn nested(context: &Context, project: &Project, top: &str) -> Result<Generated> {
    let _step = context
        .progress
        .step(format!("Generating the stack in {}", shown(top)));
    let (mut generated, mut waiting) = (Generated::default(), vec![top.to_owned()]);
    for count in 0.. {
        let Some(folder) = waiting.pop() else { break };
        let project = project.with_generated(generated.clone());
        let stack_file = generated.origin(&join(&folder, STACK_FILE).unwrap_or_default());
        let lost = |cause: Unrendered, inputs| Lost {
            stack_file: stack_file.clone(),
            cause,
            inputs,
        };
        let (stack, found) = match project.load_stack(&folder) {
            Ok(stack) if count < MOST_STACKS => (stack.clone(), evaluated(context, &stack).await?),
            Ok(stack) => (
                stack,
                Fetched::Unavailable(format!("It nests more than {MOST_STACKS} stacks.").into()),
            ),
            Err(error) if error.is::<BadInput>() => (
                Configuration::default(),
                Fetched::Unavailable(error.to_string().into()),
            ),
            Err(error) => return Err(error),
        };
        let read: Vec<_> = stack
            .files
            .iter()
            .map(|(it, _)| generated.origin(it))
            .collect();
        generated.read.extend(read);
        let found = match found {
            Fetched::Ready(found) => found,
            Fetched::Unavailable(cause) => {
                generated.lost.insert(folder, lost(cause, stack.files));
                continue;
            }
        };
        for component in found {
            if let Fetched::Unavailable(why) =
                copy(context, &project, &component, &mut generated).await?
            {
                let mut inputs = project.terragrunt_files_above(&folder)?;
                inputs.put(
                    STACK_FILE,
                    format!("{} {:?}", component.written_source, component.files),
                );
                generated
                    .lost
                    .insert(component.folder, lost(why.into(), inputs));
                continue;
            }
            for (name, text) in &component.files {
                let path = join(&component.folder, name).unwrap_or_default();
                generated.files.put(&path, text);
                generated.origins.insert(path, stack_file.clone());
            }
            if component.is_stack {
                waiting.push(component.folder);
            } else {
                generated.units.insert(component.folder);
            }
        }
    }
    Ok(generated)
}

/// Each with its values under other guesses too, where those differ.
async fn evaluated(
    context: &Context,
    stack: &Configuration,
) -> Result<Fetched<Vec<Component>, Unrendered>> {
    let pinned = pinned_terragrunt(stack);
    let [plain, varied] = [false, true].map(|it| generation(stack, it));
    let has_guesses = plain.unit != varied.unit || plain.variables != varied.variables;
    let rendered = ready!(context.runner.render(pinned.clone(), plain).await?);
    let mut found = match rendered.result {
        Ok(files) => components(&stack.root, &files),
        Err(complaint) => {
            return Ok(Fetched::Unavailable(Unrendered::of_stack(
                stack, &complaint,
            )));
        }
    };
    if has_guesses {
        let again = context.runner.render(pinned, varied).await?.ready();
        let others = components(
            &stack.root,
            &again.and_then(|it| it.result.ok()).unwrap_or(Value::Null),
        );
        for (index, component) in found.iter_mut().enumerate() {
            let ours = component.files.get(VALUES_FILE);
            let theirs = others.get(index).and_then(|it| it.files.get(VALUES_FILE));
            if ours != theirs {
                // Where it fails under other guesses, so must the unit, and then all its inputs are guesses.
                let text = theirs.map_or("{", String::as_str);
                component
                    .files
                    .insert(VARIED_VALUES_FILE.to_owned(), text.to_owned());
            }
        }
    }
    Ok(Fetched::Ready(found))
}

async fn copy(
    context: &Context,
    project: &Project,
    component: &Component,
    generated: &mut Generated,
) -> Result<Fetched<()>> {
    let place = |name: &str| join(&component.folder, name).unwrap_or_default();
    match &component.source {
        Source::Folder(folder) => {
            let template = folder
                .as_ref()
                .map(|it| project.template(it))
                .transpose()?
                .flatten();
            let why = || {
                format!(
                    "The repository does not hold its source, {}.",
                    component.written_source
                )
            };
            for (name, path) in ready!(Fetched::from(template.ok_or_else(why))) {
                generated
                    .files
                    .share(&place(&name), project.tree.read(&path)?)?;
                generated
                    .origins
                    .insert(place(&name), generated.origin(&path));
            }
            generated.templates.extend(folder.clone());
        }
        Source::Remote { address, version } => {
            // One source's outage must not cost the rest of the repository its check.
            let fetched = terragrunt::fetch(context, None, address, version.as_deref()).await;
            let (files, inside): (Files, String) =
                ready!(fetched.unwrap_or_else(|it| Fetched::Unavailable(format!("{it:#}"))));
            for (path, content) in files.within(&inside) {
                generated.files.put(
                    &place(path[inside.len()..].trim_start_matches('/')),
                    content,
                );
            }
        }
    }
    Ok(Fetched::Ready(()))
}

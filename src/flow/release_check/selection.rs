//! This shard's part of the corpus, in the order and the batches in which it runs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::Request;
use super::completion::beta_twin;
use super::trial::Trial;
use crate::flow::{Context, terragrunt};
use crate::git::Repository;
use crate::hcl::{self, modules::Module};
use crate::model::{Fetched, bad_input};
use crate::project::corpus::{Corpus, is_page};
use crate::project::tree::Disk;
use crate::report::{Remark, Shard};
use crate::runner::Key;
use crate::system::secrets::declare;
use crate::verdict::release::example::Example;
use crate::verdict::release::order::{touched_types, urgency};
use crate::verdict::secrets;

/// In examples. The engine writes its whole state after each resource, so a larger one gains nothing.
const LARGEST_BATCH: usize = 50;

#[derive(Default)]
pub(super) struct Selection {
    /// Each is any number of fragments, or one whole root.
    pub(super) batches: Vec<Vec<Example>>,
    pub(super) reproductions: Vec<PathBuf>,
    pub(super) unreadable: Vec<Remark>,
    pub(super) touched_types: BTreeSet<String>,
    pub(super) usage: Usage,
}

/// The subjects of the whole corpus, as a schema change names them.
#[derive(Default)]
pub(super) struct Usage {
    /// By a page. Its example stands for all that users write of the type.
    pub(super) shown: BTreeSet<String>,
    /// By a configuration, whose own run says whether it breaks.
    pub(super) used: BTreeSet<String>,
}

pub(super) fn corpus(context: &Context, request: &Request) -> Result<Corpus> {
    let (settings, mut corpus) = (&context.settings, Corpus::default());
    for path in &request.corpus {
        corpus.add(settings, path, &request.directory)?;
    }
    if request.corpus.is_empty() || request.documentation.is_some() {
        let git = repository(request, "with no corpus, the provider's docs are run")?;
        let tag = format!("refs/tags/v{}", request.old);
        let commit = git.commit(request.documentation.as_ref().unwrap_or(&tag)).map_err(|_| {
            bad_input(format!(
                "with no corpus, the docs of the old release are run, and this clone lacks its tag: `git fetch --depth=1 origin tag v{}` in the provider's repository",
                request.old
            ))
        })?;
        corpus.add_documentation(settings, &git, &commit)?;
    }
    Ok(corpus)
}

fn repository(request: &Request, need: &str) -> Result<std::sync::Arc<Repository>> {
    Repository::at(&Disk::around(&request.directory)?.0.0)
        .ok_or_else(|| bad_input(format!("{need}, and this folder is in no git repository")))
}

impl Selection {
    pub(super) async fn of(trial: &Trial<'_>, request: &Request, corpus: Corpus) -> Result<Self> {
        let (context, mut selection) = (trial.context, Self::default());
        if let Some(base) = &request.base {
            let git = repository(request, "--base names a commit")?;
            selection.touched_types = touched_types(&trial.schemas, &git.changed_since(base)?);
        }
        let (mut examples, mut seen) = (Vec::new(), BTreeSet::new());
        for entry in corpus.entries {
            let name = entry.name();
            let configuration = match terragrunt::render(context, entry.configuration)
                .await?
                .or_reason()
            {
                Fetched::Ready(configuration) => configuration,
                Fetched::Unavailable(why) => {
                    selection.unreadable.push(Remark::new(&name, &why));
                    continue;
                }
            };
            // What a page shows is no secret, and would only blot out words of the report.
            if !is_page(&entry.path) || entry.line.is_none() {
                declare(secrets::redactor([&configuration]));
            }
            let example = Example::new(name, configuration, entry.line.is_some());
            let Some(types) = types_used(trial, &example) else {
                continue;
            };
            let identity = example
                .listing()
                .map_or(Key::of(&example.name), |it| Key::of(&it));
            if seen.insert(identity.0) {
                let urgency = urgency(&entry.path, &types, &selection.touched_types);
                let Usage { shown, used } = &mut selection.usage;
                if entry.line.is_some() { shown } else { used }.extend(example.subjects());
                examples.push(((urgency, entry.position), example));
            }
        }
        // Every page's first example comes before any page's second, for when the time runs out.
        examples.sort_by_key(|(rank, _)| *rank);
        let examples = Shard::share(request.shard, examples.into_iter().map(|(_, it)| it));
        let size = examples
            .len()
            .div_ceil(context.settings.jobs)
            .clamp(1, LARGEST_BATCH);
        let mut open: Option<usize> = None;
        for example in examples {
            match open.filter(|it| example.is_fragment && selection.batches[*it].len() < size) {
                Some(batch) => selection.batches[batch].push(example),
                None => {
                    open = example
                        .is_fragment
                        .then_some(selection.batches.len())
                        .or(open);
                    selection.batches.push(vec![example]);
                }
            }
        }
        selection.reproductions = Shard::share(request.shard, corpus.reproductions);
        Ok(selection)
    }
}

/// `None` if it has nothing to do with the provider. A fragment may not say whose provider it means.
fn types_used(trial: &Trial<'_>, example: &Example) -> Option<Vec<String>> {
    let requirements = hcl::requirements(&example.configuration);
    let names = [trial.provider.name.clone(), beta_twin(trial.provider).name];
    let is_meant = |it: &crate::model::ProviderId| {
        it == trial.provider || (example.is_fragment && names.contains(&it.name))
    };
    let types = requirements.types.iter().filter(|(_, it)| is_meant(it));
    let root = Module::read(&example.configuration.files, &example.configuration.root);
    let may_call_for_it = !example.is_fragment && root.blocks("module").next().is_some();
    (may_call_for_it || requirements.providers.keys().any(is_meant))
        .then(|| types.map(|(it, _)| it.clone()).collect_vec())
}

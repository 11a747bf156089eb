//! The part of a root that a change can reach, with all that this part needs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::doubt::Doubt;
use super::impact::differing_values;
use super::traced_root::TracedRoot;
use super::{ComparisonInput, Side};
use crate::hcl::backend::is_override;
use crate::hcl::graph::{Graph, Reach, Symbol, Symbols, without_indexes};
use crate::hcl::modules::Module;
use crate::hcl::references::provider_functions;
use crate::hcl::requirements;
use crate::hcl::scanner::without_layout;
use crate::hcl::terms::changed_files;
use crate::model::{PROVIDERS, ProviderId, folder_of, is_source, is_variable_file};
use crate::rewrite::keep_only;
use crate::rewrite::placeholders::Placeholders;
use crate::text::pattern;

/// By address, since the two commits number their modules differently.
type Addresses = BTreeSet<String>;

pub(crate) struct Slice {
    pub(crate) pair: ComparisonInput,
    /// One for each module that the change reaches and that cannot be had.
    pub(crate) doubts: Vec<Doubt>,
    /// The root's outputs that the change reaches, on either commit.
    pub(crate) reached_outputs: BTreeSet<String>,
}

/// What a slice is cut for, besides the root's own edits.
#[derive(Clone, Copy, Default)]
pub(crate) struct Aim<'a> {
    /// Whether another root's change may alter a block, by its address.
    pub(crate) is_disturbed: Option<&'a dyn Fn(&str) -> bool>,
    /// Keep only what these outputs need.
    pub(crate) outputs: Option<&'a BTreeSet<String>>,
}

impl Slice {
    pub(crate) fn of(whole: &ComparisonInput) -> Result<Self> {
        Self::aimed(whole, Aim::default())
    }

    pub(crate) fn aimed(whole: &ComparisonInput, aim: Aim) -> Result<Self> {
        let none = Placeholders::default();
        let head = TracedRoot::new(&whole.head, &none)?;
        let base = whole
            .base
            .as_ref()
            .map(|it| TracedRoot::new(it, &none))
            .transpose()?;
        let sides = base.iter().chain([&head]).collect_vec();
        let reaches = sides.iter().map(|it| Reach::new(&it.graph)).collect_vec();

        let downstream = |start| on_each(&sides, start, |side, it| reaches[side].downstream(it));
        let all = head.graph.symbols().map(|it| head.graph.address(it));
        let mut edited: Addresses = all
            .filter(|it| base.is_none() || aim.is_disturbed.is_some_and(|test| test(it)))
            .collect();
        edited.extend(base.iter().flat_map(|it| edits(it, &head)));
        let edited = downstream(edited);
        let upgraded = base.iter().flat_map(|it| head.upgraded_since(it));
        let upgraded = upgraded.map(|it| head.graph.address(it));
        let reached = downstream(upgraded.chain(edited.clone()).collect());
        let doubts = sides
            .iter()
            .flat_map(|it| lacking(it, |it| reached.contains(it)));
        let doubts = doubts.unique_by(|it| it.0.clone()).map(not_run).collect();

        let mut pair = whole.clone();
        // A set-up's objects are found by name, and no reference leads to them.
        if whole.setup.is_none()
            && (base.is_some() || aim.outputs.is_some())
            && sides
                .iter()
                .all(|it| it.graph.can_be_cut(it.side.toolchain.engine))
        {
            let wanted = match aim.outputs {
                Some(outputs) => outputs.iter().map(|it| format!("output.{it}")).collect(),
                None => with_prerequisites(&sides, reached.clone()),
            };
            let kept = on_each(&sides, wanted, |side, it| reaches[side].completed(it));
            let used: BTreeSet<_> = sides
                .iter()
                .flat_map(|it| providers(it, &kept, &reached))
                .collect();
            for (side, traced) in pair.base.iter_mut().chain([&mut pair.head]).zip(&sides) {
                keep_only(
                    &mut side.configuration,
                    &traced.graph,
                    &symbols(&traced.graph, &kept),
                );
                side.unedited = bystanders(&traced.graph, &kept, &edited);
                side.bystanders = bystanders(&traced.graph, &kept, &reached);
                side.requirements.types = requirements(&side.configuration).types;
                for (idle, _) in side
                    .toolchain
                    .providers
                    .extract_if(.., |it, _| !used.contains(it))
                {
                    side.absent
                        .insert(idle, "the change does not need it".to_owned());
                }
            }
        }
        let outputs = reached.iter().filter_map(|it| it.strip_prefix("output."));
        let reached_outputs = outputs.map(str::to_owned).collect();
        Ok(Self {
            pair,
            doubts,
            reached_outputs,
        })
    }
}

fn symbols(graph: &Graph, addresses: &Addresses) -> Symbols {
    let all = graph.symbols();
    all.filter(|it| addresses.contains(&graph.address(it)))
        .cloned()
        .collect()
}

/// What only one commit had would look created or deleted, so each takes what the other adds.
fn on_each(
    sides: &[&TracedRoot],
    mut addresses: Addresses,
    extended: impl Fn(usize, Symbols) -> Symbols,
) -> Addresses {
    loop {
        let known = addresses.len();
        for (index, TracedRoot { graph, .. }) in sides.iter().enumerate() {
            let more = extended(index, symbols(graph, &addresses));
            addresses.extend(more.iter().map(|it| graph.address(it)));
        }
        if addresses.len() == known {
            return addresses;
        }
    }
}

/// An error with no address may be any call's, so a block counts only if no call of it is reached.
fn bystanders(graph: &Graph, kept: &Addresses, reached: &Addresses) -> Addresses {
    let written_at = |it: &Symbol| (&graph.modules[it.module].folder, it.name.clone());
    let reached: BTreeSet<_> = symbols(graph, reached).iter().map(written_at).collect();
    let kept = symbols(graph, kept).into_iter();
    kept.filter(|it| !reached.contains(&written_at(it)))
        .map(|it| graph.address(&it))
        .collect()
}

/// Those that must run. The rest need not even be downloaded.
fn providers(root: &TracedRoot, kept: &Addresses, reached: &Addresses) -> Vec<ProviderId> {
    let (graph, mut used) = (&root.graph, Vec::new());
    for symbol in symbols(graph, kept) {
        used.extend(graph.provider(&symbol));
        let is_named_after_one = match symbol.kind() {
            "provider" => reached.contains(&graph.address(&symbol)),
            kind => ["action", "list"].contains(&kind),
        };
        let label = symbol.name.split('.').nth(1).filter(|_| is_named_after_one);
        let texts = graph
            .parts(&symbol)
            .into_iter()
            .map(|(file, it)| file.slice(it));
        let names = texts.flat_map(provider_functions).chain(label);
        for name in names.flat_map(|it| [it, it.split('_').next().unwrap_or(it)]) {
            used.extend(graph.modules[symbol.module].provider_names().named(name));
        }
    }
    used
}

fn not_run((address, reason): (String, String)) -> Doubt {
    Doubt::NotRun { address, reason }
}

/// The reached calls whose module cannot be had, each with the reason.
fn lacking(
    root: &TracedRoot,
    is_reached: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (String, String)> {
    let graph = &root.graph;
    let reached = graph
        .symbols()
        .filter(move |it| is_reached(&graph.address(it)));
    let calls = reached
        .map(|it| Symbol::new(it.module, it.block()))
        .unique_by(|it| graph.address(it));
    calls.filter_map(|call| {
        let reason = root
            .side
            .missing_modules
            .get(graph.missing_source(&call)?)?;
        Some((graph.address(&call), reason.clone()))
    })
}

fn edits(base: &TracedRoot, head: &TracedRoot) -> Addresses {
    let files = [base, head].map(|it| &it.side.configuration.files);
    let data = changed_files(files);
    let sources = files.iter().flat_map(|it| it.iter()).map(|(path, _)| path);
    let sources = sources.filter(|it| is_source(it) && files[0].get(it) != files[1].get(it));
    let sources = sources.collect_vec();
    // A call whose source is not known may lead to such a file.
    let has_stray_source = sources.iter().any(|path| {
        let mut modules = [base, head].into_iter().flat_map(|it| &it.graph.modules);
        !modules.any(|it| it.folder == folder_of(path))
    });
    let changed = data
        .iter()
        .cloned()
        .chain(sources.into_iter().map(str::to_owned))
        .collect();
    let has_new_data = data.iter().any(|it| !is_variable_file(it));

    let differing = differing_values(base, head, &changed);
    let mut edited: Addresses = differing.iter().map(|it| head.graph.address(it)).collect();
    let texts = [base, head].map(|it| texts(&it.graph));
    let all = texts.iter().flat_map(BTreeMap::keys);
    edited.extend(
        all.filter(|it| texts[0].get(*it) != texts[1].get(*it))
            .cloned(),
    );

    let moves_a_release = base.side.toolchain != head.side.toolchain;
    // A call that is passed an alias is reached through that argument.
    let is_a_default_provider =
        |it: &Symbol| it.kind() == "provider" && it.name.matches('.').count() == 1;
    let may_reach_any_module = moves_a_release
        || has_stray_source
        || [base, head].iter().any(|it| {
            symbols(&it.graph, &edited)
                .iter()
                .any(is_a_default_provider)
        });
    let mut more = Addresses::new();
    for (side, other) in [(base, head), (head, base)] {
        let graph = &side.graph;
        let moved = moved(graph, &edited);
        let modules: BTreeMap<_, _> = other
            .graph
            .modules
            .iter()
            .map(|it| (&it.prefix, it))
            .collect();
        let is_rewired = |it: &Module| {
            modules
                .get(&it.prefix)
                .is_some_and(|other| rewires(it, other))
        };
        let rewired = graph.modules.iter().map(is_rewired).collect_vec();
        for symbol in graph.symbols() {
            let address = graph.address(symbol);
            let provider = |it: &TracedRoot| it.graph.provider(&it.graph.find(&address)?);
            let is_moved = |outer: &String| {
                address
                    .strip_prefix(outer)
                    .is_some_and(|it| it.is_empty() || it.starts_with('.'))
            };
            if rewired[symbol.module]
                || moved.iter().any(is_moved)
                || (graph.object(symbol).is_some() && provider(side) != provider(other))
                || (may_reach_any_module && graph.missing_source(symbol).is_some())
                || (moves_a_release && calls_a_provider(graph, symbol))
                || may_read_files(graph, symbol, has_new_data)
            {
                more.insert(address);
            }
        }
    }
    &edited | &more
}

/// Of each symbol, all that is written but for comments and layout.
fn texts(graph: &Graph) -> BTreeMap<String, Vec<u8>> {
    let text = |symbol: &Symbol| {
        let parts = graph.parts(symbol).into_iter();
        let parts = parts.flat_map(|(file, it)| without_layout(file.slice(it)));
        // An import's target and a call's second block are in no part.
        let blocks = graph.declarations(symbol).flat_map(|(file, it)| {
            let target = it.get("to").map_or("", |it| file.slice(&it.span));
            let marks = [is_override(&file.path), file.is_json()].map(u8::from);
            without_layout(target).into_iter().chain(marks)
        });
        parts.chain(blocks).collect()
    };
    graph
        .symbols()
        .map(|it| (graph.address(it), text(it)))
        .collect()
}

/// What the edited `moved` and `removed` blocks name.
fn moved(graph: &Graph, edited: &Addresses) -> Vec<String> {
    let blocks = graph.symbols().filter(|it| {
        ["moved", "removed"].contains(&it.kind()) && edited.contains(&graph.address(it))
    });
    let ends = blocks.flat_map(|symbol| {
        let prefix = &graph.modules[symbol.module].prefix;
        graph.declarations(symbol).flat_map(move |(file, block)| {
            let ends = block.all("from").chain(block.all("to"));
            ends.map(move |it| format!("{prefix}{}", without_indexes(file.bare(it))))
        })
    });
    ends.collect()
}

/// Whether the other commit's `terraform` blocks lack a setting of this one's that its blocks may
/// rely on. Versions and backends are judged without a run.
fn rewires(module: &Module, other: &Module) -> bool {
    let settings = |module: &Module| -> BTreeSet<Vec<u8>> {
        let blocks = module.blocks("terraform");
        let settings = blocks.flat_map(|(file, it)| it.children.iter().map(move |it| (file, it)));
        let texts = settings.flat_map(|(file, setting)| match setting.name.as_str() {
            "backend" | "cloud" | "required_version" => Vec::new(),
            "required_providers" => {
                let fields = setting.children.iter().flat_map(|it| &it.children);
                let aliases = fields.filter(|it| !["source", "version"].contains(&&*it.name));
                aliases.map(|it| file.slice(&it.span)).collect()
            }
            _ => vec![file.slice(&setting.span)],
        });
        texts.map(without_layout).collect()
    };
    !settings(module).is_subset(&settings(other))
}

fn calls_a_provider(graph: &Graph, symbol: &Symbol) -> bool {
    let mut parts = graph.parts(symbol).into_iter();
    parts.any(|(file, it)| provider_functions(file.slice(it)).next().is_some())
}

/// A provider can read what no function does: a folder to pack, or a script and all that it imports.
fn may_read_files(graph: &Graph, symbol: &Symbol, has_new_data: bool) -> bool {
    let takes_a_path =
        pattern!(r"(?:^|_)(?:chart|context|dir|directory|file|filename|path|program|source)s?$");
    let is_a_modules_folder = pattern!(r#"^(?:"?(?:\$\{)?path\.\w+\}?/?"?|\./?)$"#);
    graph.object(symbol).is_some()
        && graph.declarations(symbol).any(|(file, block)| {
            let nested = block.children.iter().flat_map(|it| &it.children);
            let mut paths = block
                .children
                .iter()
                .chain(nested)
                .filter(|it| takes_a_path.is_match(&it.name));
            paths.any(|it| has_new_data || is_a_modules_folder.is_match(file.bare(it)))
        })
}

/// A resource that names another inside a document is judged by all that the root declares and uses.
fn with_prerequisites(sides: &[&TracedRoot], mut reached: Addresses) -> Addresses {
    for prerequisite in PROVIDERS.iter().filter_map(|it| it.prerequisite.as_ref()) {
        let types = [prerequisite.declared_by, prerequisite.needed_by.0];
        let related = sides.iter().flat_map(|TracedRoot { graph, .. }| {
            let is_related = move |it: &&Symbol| {
                graph
                    .object(it)
                    .is_some_and(|it| types.contains(&it.label(0)))
            };
            graph
                .symbols()
                .filter(is_related)
                .map(|it| graph.address(it))
        });
        let related: Addresses = related.collect();
        if !related.is_disjoint(&reached) {
            reached.extend(related);
        }
    }
    reached
}

impl ComparisonInput {
    /// Fails if it calls a module whose source had an outage.
    pub(crate) fn require_modules(&self) -> Result<()> {
        let sides = self.base.iter().chain(&self.setup).chain([&self.head]);
        for side in sides.filter(|it| !it.outages.is_empty()) {
            let graph = Graph::new(&side.configuration);
            let mut sources = graph.symbols().filter_map(|it| graph.missing_source(it));
            if let Some(outage) = sources.find_map(|it| side.outages.get(it)) {
                bail!("{outage}");
            }
        }
        Ok(())
    }

    /// A folder that neither commit has is missing too: the pipeline may fetch it.
    /// Fails for a module that only one of them has, since there is then nothing to compare it with.
    pub(crate) fn note_missing_modules(&mut self) -> Result<(), String> {
        let Some(base) = &mut self.base else {
            return Ok(());
        };
        let sides = [base, &mut self.head];
        let graphs = sides.each_ref().map(|it| Graph::new(&it.configuration));
        for (side, graph, other) in [(0, &graphs[0], &graphs[1]), (1, &graphs[1], &graphs[0])] {
            let missing = &mut sides[side].missing_modules;
            for call in graph.symbols().filter(|it| it.is_call()) {
                let (Some(source), Some(twin)) =
                    (graph.missing_source(call), other.find(&graph.address(call)))
                else {
                    continue;
                };
                match (missing.get(source), other.missing_source(&twin)) {
                    (Some(why), None) => return Err(format!("It cannot be compared, since {why}")),
                    (None, Some(_)) => {
                        missing.insert(
                            source.to_owned(),
                            format!("the repository does not hold the module {source}"),
                        );
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Side {
    /// For a run that needs all of the root.
    pub(crate) fn lacks_a_module(&self) -> Option<String> {
        let why = self.missing_modules.values().next()?;
        Some(format!("It cannot run, since {why}"))
    }
}

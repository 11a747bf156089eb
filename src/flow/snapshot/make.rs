//! `snapshot`. The real state stays in this process: no sandbox, cache or file gets it.

use std::collections::{BTreeMap, HashSet};
use std::io::Read as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use itertools::Itertools;

use crate::flow::{Context, compare, stacks, terragrunt};
use crate::hcl::Outline;
use crate::hcl::graph::Graph;
use crate::model::{
    Configuration, DEFAULT_WORKSPACE, Fetched, RunMode, SNAPSHOT_FORMAT, Scenario, Schemas,
    Snapshot, State, Step, Subject, Toolchain, bad_input, errors, is_automatic_variable_file, join,
    shown,
};
use crate::project::{Project, Root};
use crate::system::input;
use crate::verdict::comparison::Side;
use crate::verdict::snapshot::attach::backend_digest;
use crate::verdict::snapshot::masking::Masking;
use crate::verdict::snapshot::variables::Given;
use crate::verdict::snapshot::vocabulary::ProgramSearch;

pub(crate) const STATE_LIMIT_OF: &str = "a state (limits.state_size)";
const READ_AT_ONCE: u64 = 4 << 20;

/// Has no `Debug`, since it holds secrets.
pub(crate) struct Request {
    pub(crate) directory: PathBuf,
    pub(crate) state: String,
    pub(crate) output: PathBuf,
    /// Each as `NAME=VALUE`.
    pub(crate) variables: Vec<String>,
    /// From the root, as the engine takes them; or else from the working folder.
    pub(crate) var_files: Vec<PathBuf>,
    pub(crate) workspace: Option<String>,
}

/// Returns the file that it wrote.
pub(crate) async fn make(context: &Context, mut request: Request) -> Result<PathBuf> {
    let state = State::parse(&std::mem::take(&mut request.state))?;
    let (project, path) = Project::committed(&context.settings, &request.directory)?;
    let project = match path.contains(".terragrunt-stack") {
        true => stacks::generate(context, project).await?,
        false => project,
    };
    let (given, named_files) = given(context, &request, &project, &path)?;
    let workspace = workspace(&request);
    let (root, loaded) = environment(&project, &path, &named_files, &workspace)?;
    let unusable = |why: String| {
        bad_input(format!(
            "{} cannot be read as it is committed. {why}",
            shown(&path)
        ))
    };
    let configuration = terragrunt::render(context, Fetched::Ready(loaded))
        .await?
        .or_reason();
    let configuration = configuration.result().map_err(unusable)?;
    let backend = backend_digest(&configuration);
    let side = compare::prepare(context, Fetched::Ready(configuration), None).await?;
    let side = side.result().map_err(unusable)?;
    refuse_another_roots(&state, &side, &path)?;

    let mut snapshot = Snapshot {
        snapshot: SNAPSHOT_FORMAT,
        root: shown(&path),
        environment: root.environment.name(),
        workspace,
        backend,
        commit: project.commit.clone().unwrap_or_default(),
        made_at: jiff::Timestamp::now().round(jiff::Unit::Second)?,
        variables: given
            .beside(&side.configuration)
            .resolve(&side.configuration)?,
        state,
        stand_ins: BTreeMap::new(),
    };
    let schemas = schemas(context, &side.toolchain, &snapshot.state).await?;
    // Without a schema, nothing says which attributes are sensitive.
    snapshot.state.resources.retain(|it| match it.is_managed() {
        true => schemas.resources.contains_key(&it.kind),
        false => schemas.data_sources.contains_key(&it.kind),
    });
    let masking = Masking::new(&snapshot, &side.configuration, &schemas)?;
    let candidates = masking.mask(&mut snapshot.clone(), &HashSet::new());
    let of_providers =
        held_by_providers(context, &side.toolchain, ProgramSearch::new(candidates)?).await?;
    masking.mask(&mut snapshot, &of_providers);

    let file = request
        .output
        .join(Snapshot::file_name(&path, snapshot.environment.as_deref()));
    write(&file, &snapshot).with_context(|| format!("writing {}", file.display()))?;
    Ok(file)
}

/// An earlier one stays until this one is whole.
fn write(path: &Path, snapshot: &Snapshot) -> Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_extension("partial");
    fs_err::write(&partial, serde_json::to_vec(snapshot)?)?;
    Ok(fs_err::rename(partial, path)?)
}

fn workspace(request: &Request) -> String {
    let selected = || fs_err::read_to_string(request.directory.join(".terraform/environment")).ok();
    let exported = || {
        std::env::var("TF_WORKSPACE")
            .ok()
            .filter(|it| !it.is_empty())
    };
    let name = request
        .workspace
        .clone()
        .or_else(exported)
        .or_else(selected);
    name.as_deref()
        .map_or(DEFAULT_WORKSPACE, str::trim)
        .to_owned()
}

/// With the paths, from the top of the repository, of the named files that the commit has.
fn given(
    context: &Context,
    request: &Request,
    project: &Project,
    root: &str,
) -> Result<(Given, Vec<String>)> {
    let mut given = Given::default();
    for (name, value) in std::env::vars_os() {
        let name = name.to_str().and_then(|it| it.strip_prefix("TF_VAR_"));
        given
            .exported
            .extend(name.map(str::to_owned).zip(value.into_string().ok()));
    }
    for flag in &request.variables {
        let (name, value) = flag
            .split_once('=')
            .ok_or_else(|| bad_input("--var takes NAME=VALUE"))?;
        given.flags.insert(name.trim().to_owned(), value.to_owned());
    }
    let folder = request.directory.canonicalize()?;
    let top = folder
        .ancestors()
        .nth(Path::new(root).components().count())
        .unwrap_or(&folder);
    let names = fs_err::read_dir(&folder)?
        .flatten()
        .filter_map(|it| it.file_name().into_string().ok());
    let automatic = names.filter(|it| is_automatic_variable_file(it));
    let automatic = automatic.sorted_by_key(|it| (it.contains(".auto."), it.clone()));
    let named = (request.var_files.iter()).map(|it| {
        Some(folder.join(it))
            .filter(|it| it.exists())
            .unwrap_or(it.clone())
    });
    let mut committed = Vec::new();
    for (path, is_named) in automatic
        .map(|it| (folder.join(it), false))
        .chain(named.map(|it| (it, true)))
    {
        let text = input::read_file(
            &path,
            context.settings.limits.config_bytes,
            "a variable file (limits.config_size)",
        )?;
        let whole = path.canonicalize().unwrap_or(path);
        let name = whole.strip_prefix(top).unwrap_or(&whole).to_string_lossy();
        let file = Outline::new(&name, text.as_bytes());
        if !file.parses() && !matches!(text.trim(), "{}") {
            return Err(bad_input(format!(
                "the variable file {name} does not parse"
            )));
        }
        committed.extend((is_named && project.has_file(&name)).then(|| name.to_string()));
        given.files.push((file, false));
    }
    Ok((given, committed))
}

/// The one of the root's environments that these files, this workspace and the process's variables stand for.
fn environment(
    project: &Project,
    path: &str,
    files: &[String],
    workspace: &str,
) -> Result<(Root, Configuration)> {
    if !project.is_root(path) {
        return Err(bad_input(format!(
            "the commit has no root module or unit in {}",
            shown(path)
        )));
    }
    let mut all = Vec::new();
    for root in project.environments(path, path)? {
        let configuration = project.load_strictly(&root)?.result().map_err(bad_input)?;
        all.push((root, configuration));
    }
    let names = all
        .iter()
        .map(|(root, it)| it.workspace.clone().or(root.environment.name()));
    let names = names
        .map(|it| it.unwrap_or(DEFAULT_WORKSPACE.to_owned()))
        .join(", ");
    let is_only = all.len() == 1;
    let fits = |(root, configuration): &(Root, Configuration)| {
        let own = configuration
            .variable_files
            .last()
            .and_then(|it| join(path, it));
        let is_exported =
            |(name, it): (&String, &String)| std::env::var(name).ok().as_ref() == Some(it);
        configuration
            .workspace
            .as_deref()
            .is_none_or(|it| it == workspace)
            && own.is_none_or(|it| {
                files.contains(&it)
                    || (files.is_empty() && (is_only || configuration.workspace.is_some()))
            })
            && (is_only || root.environment.variables.iter().all(is_exported))
    };
    all.into_iter().filter(fits).exactly_one().map_err(|_| {
        bad_input(format!(
            "the workspace {workspace} and the variable files given are not one environment of {}, which has {names}: give --var-file and --workspace as the apply did",
            shown(path)
        ))
    })
}

fn refuse_another_roots(state: &State, side: &Side, path: &str) -> Result<()> {
    let graph = Graph::new(&side.configuration);
    let is_declared = |address: &String| {
        let call = address.split('.').take(2).join(".");
        graph.find(address).is_some()
            || graph
                .find(&call)
                .is_some_and(|it| graph.missing_source(&it).is_some())
    };
    let addresses = state
        .resources
        .iter()
        .filter(|it| it.is_managed())
        .map(|it| it.address());
    let (own, others): (Vec<_>, Vec<_>) = addresses.partition(is_declared);
    if own.is_empty()
        && !graph.symbols().any(|it| it.kind() == "moved")
        && let Some(other) = others.first()
    {
        return Err(bad_input(format!(
            "the state is of another root: {} declares none of its resources, such as {other}",
            shown(path)
        )));
    }
    Ok(())
}

async fn schemas(context: &Context, toolchain: &Toolchain, state: &State) -> Result<Schemas> {
    let types = state
        .resources
        .iter()
        .map(|it| it.kind.clone())
        .sorted()
        .dedup();
    let scenario = Scenario {
        toolchain: toolchain.clone(),
        configuration: Configuration::default(),
        conditions: RunMode::default(),
        steps: vec![Step::Schema(types.collect())],
    };
    let mut observation = context.runner.probe(&scenario, 0).await?;
    observation
        .untestable
        .map_or(Ok(()), Err)
        .context("reading the providers' schemas")?;
    let step = observation.steps.pop().unwrap_or_default();
    if let Some(error) = errors(&step).next() {
        anyhow::bail!("reading the providers' schemas: {}", error.summary);
    }
    Ok(step.schemas)
}

async fn held_by_providers(
    context: &Context,
    toolchain: &Toolchain,
    mut search: ProgramSearch,
) -> Result<HashSet<String>> {
    for (provider, version) in &toolchain.providers {
        let subject = Subject::Provider(provider.clone());
        let Fetched::Ready(release) = context
            .releases
            .fetch(toolchain.engine, &subject, version)
            .await?
        else {
            continue;
        };
        let (mut program, mut part) = (
            fs_err::File::open(release.directory.join(&release.executable))?,
            Vec::new(),
        );
        while (&mut program).take(READ_AT_ONCE).read_to_end(&mut part)? > 0 {
            search.read(&part);
            part.clear();
        }
    }
    Ok(search.held())
}

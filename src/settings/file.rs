//! Finds and reads `tfsleuth.toml`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::limits::LimitsTable;
use super::*;
use crate::model::{BisectSettings, bad_input};
use crate::settings::Settings;
use crate::text::pattern;

pub(crate) const FILE_NAME: &str = "tfsleuth.toml";
const FORMAT_VERSION: i64 = 1;
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SettingsFile {
    /// Checked before anything else is read.
    #[serde(rename = "version")]
    _version: IgnoredAny,
    source: Option<Source>,
    engine: Option<EngineChoice>,
    engine_source: Option<EngineSource>,
    registry_url: Option<WebAddress>,
    sandbox: Option<SandboxChoice>,
    image: Option<String>,
    jobs: Option<Count>,
    cache_dir: Option<PathBuf>,
    cache_limit: Option<Size>,
    fresh: Option<Switch>,
    provider_host: Option<Switch>,
    minimise: Option<Switch>,
    pub(super) limits: LimitsTable,
    pub(super) allow: AllowList,
    pub(super) services: Vec<CustomService>,
    pub(super) bisect: BisectSettings,
    pub(super) check: CheckSettings,
    pub(super) roots: Vec<RootSettings>,
    pub(super) canary: CanarySettings,
    pub(super) release_check: ReleaseCheckSettings,
    pub(super) github: GithubSettings,
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

impl SettingsFile {
    /// The nearest file in or above `directory`, or else the working directory, within a repository.
    pub(crate) fn find(directory: Option<&Path>) -> Result<Option<Self>> {
        let starts = directory.into_iter().chain([Path::new(".")]);
        let found = starts
            .filter_map(|start| start.canonicalize().ok())
            .flat_map(|start| folders_to_search(&start))
            .find(|folder| folder.join(FILE_NAME).exists());
        found.map(|folder| Self::read(&folder)).transpose()
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let text = crate::system::input::read_file(&path, LARGEST_FILE, "a settings file")?;
        Self::parse(&text, folder)
    }

    /// Paths in the text are relative to `folder`.
    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let refuse = |error| bad_input(format!("{}{}", path.display(), describe(&error, text)));
        let table: toml::Table = toml::from_str(text).map_err(refuse)?;
        if let Some(version) = table.get("version")
            && version
                .as_integer()
                .or_else(|| version.as_str()?.parse().ok())
                != Some(FORMAT_VERSION)
        {
            return Err(bad_input(format!(
                "{} has `version = {version}`, and this tfsleuth reads only `version = {FORMAT_VERSION}`",
                path.display()
            )));
        }
        let mut file: Self = toml::from_str(text).map_err(refuse)?;
        for next in &mut file.bisect.then {
            *next = folder.join(&next);
        }
        file.folder = folder.to_owned();
        Ok(file)
    }

    /// What a saved reproduction says of itself, over settings that it cannot change.
    pub(crate) fn reproduction(folder: &Path, mut settings: Settings) -> Result<Settings> {
        let file = if folder.join(FILE_NAME).exists() {
            Self::read(folder)?
        } else {
            Self::default()
        };
        (settings.bisect, settings.engine) = (file.bisect, settings.engine.or(file.engine));
        Ok(settings)
    }

    pub(super) fn options(&self) -> Options {
        let options = Options {
            source: self.source.clone(),
            engine: self.engine.clone(),
            engine_source: self.engine_source.clone(),
            registry_url: self.registry_url.clone(),
            sandbox: self.sandbox,
            image: self.image.clone(),
            jobs: self.jobs,
            cache_dir: self.cache_dir.clone(),
            cache_limit: self.cache_limit,
            fresh: self.fresh,
            provider_host: self.provider_host,
            minimise: self.minimise,
            provider_binaries: Vec::new(),
        };
        options.relative_to(&self.folder)
    }
}

/// Outside a repository, the folders above may be anyone's, as `/tmp` is.
fn folders_to_search(start: &Path) -> Vec<PathBuf> {
    let above = start.ancestors();
    let top = above
        .clone()
        .position(|folder| folder.join(".git").exists());
    above
        .take(top.unwrap_or(0) + 1)
        .map(Path::to_owned)
        .collect()
}

fn describe(error: &toml::de::Error, text: &str) -> String {
    let message = with_suggestion(error.message().trim());
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
        return format!(": {message}");
    };
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default().trim();
    let pasted = if line.contains(['\u{a0}', '“', '”', '‘', '’']) {
        " (the line has a non-breaking space or a curly quote)"
    } else {
        ""
    };
    format!(", line {}: {message}{pasted}\n  {line}", index + 1)
}

fn with_suggestion(message: &str) -> String {
    let Some(parts) = pattern!(r"(?s)^unknown (field|variant) `(.*?)`, (.*)$").captures(message)
    else {
        return message.to_owned();
    };
    let noun = if &parts[1] == "field" { "key" } else { "value" };
    let (unknown, expected) = (&parts[2], &parts[3]);
    let typed = unknown.to_lowercase().replace('-', "_");
    let nearest = expected
        .split('`')
        .skip(1)
        .step_by(2)
        .map(|known| (strsim::jaro_winkler(&typed, known), known))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|one, other| one.0.total_cmp(&other.0));
    match nearest {
        Some((_, known)) => format!("unknown {noun} `{unknown}`; did you mean `{known}`?"),
        None => format!("unknown {noun} `{unknown}`; {expected}"),
    }
}

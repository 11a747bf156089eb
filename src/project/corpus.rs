//! What a release check runs: pages with examples, configurations, and saved reproductions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::Project;
use super::commit::Commit;
use super::tree::{Disk, Resolved, all_files};
use crate::git::Repository;
use crate::hcl::Outline;
use crate::hcl::graph::symbol_name;
use crate::hcl::modules::Module;
use crate::intake::examples;
use crate::model::{Configuration, Fetched, ancestors, bad_input, join, name_of, shown};
use crate::settings::{FILE_NAME, Settings};
use crate::text::{decode, pattern};

/// Where providers keep their pages and examples.
const DOCUMENTATION: [&str; 3] = ["docs", "website/docs", "examples"];

#[derive(Default)]
pub(crate) struct Corpus {
    pub(crate) entries: Vec<Entry>,
    pub(crate) reproductions: Vec<PathBuf>,
}

pub(crate) struct Entry {
    /// Its page or folder.
    pub(crate) path: String,
    /// Where it is on its page. A folder has none.
    pub(crate) line: Option<usize>,
    /// How many examples its page has before it.
    pub(crate) position: usize,
    pub(crate) configuration: Fetched<Configuration>,
}

impl Entry {
    pub(crate) fn name(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.path),
            None => shown(&self.path),
        }
    }
}

pub(crate) fn is_page(path: &str) -> bool {
    pattern!(r"(?i)\.(?:md|markdown|mdx)$").is_match(path)
}

pub(crate) fn seen_from(here: &Path, path: &Path) -> String {
    let inside = here
        .canonicalize()
        .ok()
        .and_then(|it| path.strip_prefix(it).ok());
    inside
        .unwrap_or(path)
        .components()
        .as_path()
        .display()
        .to_string()
}

impl Corpus {
    /// A page, or a folder with anything below it. What is found is named as seen from `here`.
    pub(crate) fn add(&mut self, settings: &Settings, path: &Path, here: &Path) -> Result<()> {
        let before = (self.entries.len(), self.reproductions.len());
        let name = path.display();
        if path.is_dir() {
            let (project, (disk, _)) = (Project::open(settings, path)?, Disk::around(path)?);
            let mut saved = Vec::new();
            for file in all_files(&*project.tree, &project.within)? {
                if name_of(&file) == FILE_NAME && describes_a_failure(&project, &file)? {
                    saved.extend(join(&file, ".."));
                }
            }
            let is_saved = |path: &str| ancestors(path).any(|it| saved.iter().any(|one| one == it));
            self.add_folder(&project, |it| !is_saved(it))?;
            for entry in &mut self.entries[before.0..] {
                entry.path = seen_from(here, &disk.0.join(&entry.path));
            }
            self.reproductions
                .extend(saved.iter().map(|it| disk.0.join(it)));
        } else if is_page(&name.to_string()) || !path.exists() {
            let limit = settings.limits.config_bytes;
            let text = crate::system::input::read_file(path, limit, "a page (limits.config_size)")?;
            self.add_page(&seen_from(here, path), &text);
        } else {
            return Err(bad_input(format!(
                "{name} is neither a folder nor a Markdown page; for a configuration, give its folder"
            )));
        }
        if before == (self.entries.len(), self.reproductions.len()) {
            return Err(bad_input(format!(
                "{name} holds no configuration, example or saved reproduction"
            )));
        }
        Ok(())
    }

    /// The pages and examples that a repository has at a commit.
    pub(crate) fn add_documentation(
        &mut self,
        settings: &Settings,
        git: &Arc<Repository>,
        commit: &str,
    ) -> Result<()> {
        let tree = Arc::new(Commit::open(git, commit)?);
        for folder in DOCUMENTATION {
            let project = Project {
                tree: tree.clone(),
                within: folder.to_owned(),
                ..Project::open(settings, &git.top)?
            };
            // Guides show what no longer works, and the other pages are translations.
            let is_reference = |path: &str| !pattern!("/(?:guides|cdktf)/").is_match(path);
            if project.tree.is_folder(folder) {
                self.add_folder(&project, is_reference)?;
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, project: &Project, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let files = all_files(&*project.tree, &project.within)?;
        for path in files.iter().filter(|it| is_page(it) && is_wanted(it)) {
            if let Some(text) = text_of(project, path)? {
                self.add_page(path, &text);
            }
        }
        for path in project.roots()?.into_iter().filter(|it| is_wanted(it)) {
            let configuration = project.load_strictly(&project.production(&path)?)?;
            if let Some(files) = configuration.as_ready().and_then(alternatives) {
                for file in files.iter() {
                    self.add_example(&file.path, (0, 1), &file.text);
                }
                continue;
            }
            self.entries.push(Entry {
                configuration,
                path,
                line: None,
                position: 0,
            });
        }
        Ok(())
    }

    fn add_page(&mut self, path: &str, text: &str) {
        for (position, (line, code)) in examples(text).into_iter().enumerate() {
            self.add_example(path, (position, line), &code);
        }
    }

    fn add_example(&mut self, path: &str, (position, line): (usize, usize), code: &str) {
        let mut configuration = Configuration::default();
        configuration.files.put("main.tf", code);
        self.entries.push(Entry {
            path: path.to_owned(),
            line: Some(line),
            position,
            configuration: Fetched::Ready(configuration),
        });
    }
}

/// A folder's files, if several declare the same block: each is then an example that a page includes.
fn alternatives(configuration: &Configuration) -> Option<Arc<[Outline]>> {
    let files = Module::read(&configuration.files, &configuration.root).files;
    let plain = files.iter().filter(|it| !it.path.contains("override."));
    let names = plain.flat_map(|file| {
        let names = file.nodes.iter().filter_map(|it| symbol_name(file, it));
        names.unique()
    });
    let has_twins = names.duplicates().next().is_some();
    (has_twins && !files.iter().any(Outline::is_json)).then_some(files)
}

/// `None` for what is no text, is too large, or is a link that leads outside.
fn text_of(project: &Project, path: &str) -> Result<Option<String>> {
    Ok(match project.tree.resolve(path) {
        Resolved::File(real, bytes) if bytes <= project.settings.limits.config_bytes => {
            decode(&project.tree.read(&real)?)
        }
        _ => None,
    })
}

/// One that does not parse may, and its run says what is wrong with it.
fn describes_a_failure(project: &Project, settings_file: &str) -> Result<bool> {
    let text = text_of(project, settings_file)?.unwrap_or_default();
    Ok(toml::from_str::<toml::Table>(&text).map_or(true, |it| it.contains_key("bisect")))
}

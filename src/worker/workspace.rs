//! The configuration and its state, on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use crate::model::is_test_file;
use crate::model::{
    Configuration, Files, contained_path, folder_of, is_automatic_variable_file, is_source, join,
};

const LOCK_FILE: &str = ".terraform.lock.hcl";
/// The engine's own settings, its plans, and folders for commands that must not see the configuration.
const PRIVATE: &str = "engine";

pub(super) struct Workspace {
    scratch: PathBuf,
    root: PathBuf,
    configuration: Configuration,
}

impl Workspace {
    /// Removes what an earlier scenario left. The root folder stays, since providers may be running in it.
    pub(super) fn empty(scratch: &Path, root: &str) -> Result<Self> {
        let root = root_folder(scratch, root)?;
        for name in ["work", "home", "tmp", PRIVATE] {
            let folder = scratch.join(name);
            fs_err::create_dir_all(&folder)?;
            clear(&folder, &root)?;
        }
        fs_err::create_dir_all(&root)?;
        let workspace = Self {
            scratch: scratch.to_owned(),
            root,
            configuration: Configuration::default(),
        };
        fs_err::write(workspace.private("settings.tfrc"), "")?;
        Ok(workspace)
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    pub(super) fn private(&self, name: &str) -> PathBuf {
        self.scratch.join(PRIVATE).join(name)
    }

    /// All that the engine and the providers inherit, before the environment adds its own.
    pub(super) fn variables(&self) -> BTreeMap<String, String> {
        let path = |path: PathBuf| path.display().to_string();
        let search = std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".to_owned());
        [
            ("PATH", search),
            ("LANG", "C.UTF-8".to_owned()),
            ("HOME", path(self.scratch.join("home"))),
            ("TMPDIR", path(self.scratch.join("tmp"))),
            ("TF_CLI_CONFIG_FILE", path(self.private("settings.tfrc"))),
            ("CHECKPOINT_DISABLE", "1".to_owned()),
            ("TF_IN_AUTOMATION", "1".to_owned()),
            ("TF_INPUT", "0".to_owned()),
        ]
        .map(|(name, value)| (name.to_owned(), value))
        .into()
    }

    /// Keeps the state, and the files that resources made.
    pub(super) fn change(&mut self, configuration: Configuration) -> Result<()> {
        let state = self.state()?;
        self.forget_state()?;
        let top = self.scratch.join("work");
        for (path, _) in self.configuration.files.iter() {
            remove(&top.join(path))?;
        }
        write_files(&top, &configuration.files)?;
        self.root = root_folder(&self.scratch, &configuration.root)?;
        fs_err::create_dir_all(&self.root)?;
        self.configuration = configuration;
        match state {
            Some(state) => self.set_state(&state),
            None => self.forget_state(),
        }
    }

    /// What an apply writes, such as a `backend.tf`, must not become configuration.
    pub(super) fn restore_sources(&self) -> Result<()> {
        let (top, files) = (self.scratch.join("work"), &self.configuration.files);
        let is_read = |path: &str| is_source(path) || is_automatic_variable_file(path);
        let sources = || files.iter().filter(|(path, _)| is_read(path));
        let folders: BTreeSet<_> = sources().map(|(path, _)| folder_of(path)).collect();
        for folder in folders {
            for entry in fs_err::read_dir(top.join(folder))
                .into_iter()
                .flatten()
                .flatten()
            {
                let path = join(folder, &entry.file_name().to_string_lossy());
                if path.is_some_and(|it| is_read(&it) && files.get(&it).is_none()) {
                    remove(&entry.path())?;
                }
            }
        }
        sources().try_for_each(|(path, content)| write_file(&top.join(path), content))
    }

    pub(super) fn set_state(&self, state: &[u8]) -> Result<()> {
        write_file(&self.state_file(), state)
    }

    /// Undoes `init`.
    pub(super) fn forget_installation(&self) -> Result<()> {
        remove(&self.private("data"))?;
        remove(&self.root.join(LOCK_FILE))
    }

    pub(super) fn state(&self) -> Result<Option<Vec<u8>>> {
        match fs_err::read(self.state_file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(read?)),
        }
    }

    pub(super) fn forget_state(&self) -> Result<()> {
        remove(&self.state_file())
    }

    /// The engine's workspace, unless it is the default one.
    pub(super) fn name(&self) -> Option<&str> {
        let name = self.configuration.workspace.as_deref();
        name.filter(|name| !["", "default"].contains(name))
    }

    fn state_file(&self) -> PathBuf {
        match self.name().and_then(contained_path) {
            Some(name) => self.root.join("terraform.tfstate.d").join(name),
            None => self.root.clone(),
        }
        .join("terraform.tfstate")
    }

    /// A new folder that holds only these files.
    pub(super) fn standalone(&self, files: &Files) -> Result<PathBuf> {
        let folder = self.private("standalone");
        remove(&folder)?;
        fs_err::create_dir_all(&folder)?;
        write_files(&folder, files)?;
        Ok(folder)
    }
}

/// Every word in the engine's own files. No parser is involved, so no type in use can be missed.
pub(super) fn words(files: &Files) -> BTreeSet<String> {
    let is_read = |path: &str| {
        let name = path.strip_suffix(".json").unwrap_or(path);
        name.ends_with(".tf") || name.ends_with(".tofu") || is_test_file(path)
    };
    let words: BTreeSet<&[u8]> = files
        .iter()
        .filter(|(path, _)| is_read(path))
        .flat_map(|(_, text)| {
            text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte))
        })
        .collect();
    words
        .into_iter()
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect()
}

fn root_folder(scratch: &Path, root: &str) -> Result<PathBuf> {
    let root = contained_path(root).context("the root module is outside the configuration")?;
    Ok(scratch.join("work").join(root).components().collect())
}

fn write_files(top: &Path, files: &Files) -> Result<()> {
    files
        .iter()
        .try_for_each(|(path, content)| write_file(&top.join(path), content))
}

fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    path.parent().map(fs_err::create_dir_all).transpose()?;
    fs_err::write(path, content)?;
    // A configuration's files carry no modes, and provisioners run its scripts.
    if content.starts_with(b"#!") {
        fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// Empties `folder`, but for the folders on the way to `kept`.
pub(super) fn clear(folder: &Path, kept: &Path) -> Result<()> {
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if kept.starts_with(entry.path()) && entry.file_type()?.is_dir() {
            clear(&entry.path(), kept)?;
        } else {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

pub(super) fn remove(path: &Path) -> Result<()> {
    match fs_err::symlink_metadata(path) {
        Ok(found) if found.is_dir() => Ok(fs_err::remove_dir_all(path)?),
        Ok(_) => Ok(fs_err::remove_file(path)?),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configuration(root: &str, files: &[(&str, &str)]) -> Configuration {
        Configuration {
            files: Files::of(files),
            root: root.into(),
            ..Configuration::default()
        }
    }

    #[test]
    fn a_change_keeps_state_and_made_files_wherever_the_root_moves() {
        let scratch = tempfile::tempdir().unwrap();
        let mut workspace = Workspace::empty(scratch.path(), "a").unwrap();
        let first = configuration("a", &[("a/old.tf", ""), ("a/terraform.tfstate", "theirs")]);
        workspace.change(first).unwrap();
        assert_eq!(workspace.state().unwrap(), None);
        fs_err::write(workspace.state_file(), "ours").unwrap();
        fs_err::write(workspace.root().join("made.txt"), "").unwrap();

        let mut second = configuration("b", &[("b/new.tf", "")]);
        second.workspace = Some("staging".into());
        workspace.change(second).unwrap();
        assert_eq!(workspace.state().unwrap().unwrap(), b"ours");
        let exists = |path: &str| scratch.path().join("work").join(path).exists();
        assert!(exists("a/made.txt") && exists("b/new.tf") && !exists("a/old.tf"));

        Workspace::empty(scratch.path(), "b").unwrap();
        assert!(exists("b") && !exists("b/new.tf") && !exists("a"));
    }

    #[test]
    fn words_come_from_broken_and_json_files_too() {
        let found = words(&Files::of(&[
            ("main.tf", "resource a_b \"x\" {{{"),
            ("m/main.tf.json", r#"{"data":{"c_d":{}}}"#),
            ("README.md", "e_f"),
        ]));
        assert!(found.contains("a_b") && found.contains("c_d") && !found.contains("e_f"));
    }
}

//! A configuration's files, in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{bad_input, contained_path};

/// Keyed by relative path, with `/` between the parts. No path can leave the folder.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Files(BTreeMap<String, Arc<[u8]>>);

impl Files {
    pub(crate) fn insert(&mut self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.share(path, content.as_ref().into())
    }

    /// The same, with no copy.
    pub(crate) fn share(&mut self, path: &str, content: Arc<[u8]>) -> Result<()> {
        let contained = contained_path(path)
            .filter(|contained| !contained.is_empty())
            .ok_or_else(|| {
                bad_input(format!(
                    "the file name {path:?} is outside the configuration's folder"
                ))
            })?;
        self.0.insert(contained, content);
        Ok(())
    }

    /// Does nothing if there is no such file.
    pub(crate) fn replace(&mut self, path: &str, content: impl AsRef<[u8]>) {
        if let Some(old) = self.0.get_mut(path) {
            *old = content.as_ref().into();
        }
    }

    /// Adds or replaces a file. A path outside the folder is ignored.
    pub(crate) fn put(&mut self, path: &str, content: impl AsRef<[u8]>) {
        self.insert(path, content).ok();
    }

    /// The files in a folder, at any depth.
    pub(crate) fn within(&self, folder: &str) -> impl Iterator<Item = (&str, &[u8])> {
        let prefix = match folder {
            "" => String::new(),
            _ => format!("{folder}/"),
        };
        self.0
            .range(prefix.clone()..)
            .take_while(move |(path, _)| path.starts_with(&prefix))
            .map(|(path, content)| (path.as_str(), content.as_ref()))
    }

    pub(crate) fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    pub(crate) fn get(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(AsRef::as_ref)
    }

    pub(crate) fn text(&self, path: &str) -> Option<String> {
        Some(encoding_rs::UTF_8.decode(self.get(path)?).0.into_owned())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0
            .iter()
            .map(|(path, content)| (path.as_str(), content.as_ref()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[cfg(test)]
    pub(crate) fn of(files: &[(&str, &str)]) -> Self {
        Self(
            files
                .iter()
                .map(|(path, text)| ((*path).to_owned(), text.as_bytes().into()))
                .collect(),
        )
    }
}

impl PartialEq for Files {
    fn eq(&self, other: &Self) -> bool {
        self.0.keys().eq(other.0.keys())
            && self
                .0
                .values()
                .zip(other.0.values())
                .all(|(one, other)| Arc::ptr_eq(one, other) || one == other)
    }
}

impl Serialize for Files {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.iter()
                .map(|(path, content)| (path, BASE64_STANDARD.encode(content))),
        )
    }
}

impl<'de> Deserialize<'de> for Files {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut files = Self::default();
        for (path, encoded) in BTreeMap::<String, String>::deserialize(deserializer)? {
            let content = BASE64_STANDARD
                .decode(encoded)
                .map_err(serde::de::Error::custom)?;
            files
                .insert(&path, content)
                .map_err(serde::de::Error::custom)?;
        }
        Ok(files)
    }
}

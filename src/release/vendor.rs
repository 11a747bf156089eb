//! Remote modules, copied in so that the sandbox needs no network.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::Releases;
use crate::hcl::modules::{ADDRESS_ARGUMENTS, Module, is_computed, local_source, quoted};
use crate::hcl::{Node, Outline};
use crate::model::{BadInput, Configuration, EngineKind, Fetched, Files, VENDORED, join, relative};

/// Modules that call each other by ever new addresses must end somewhere.
const MOST_PACKAGES: usize = 200;

/// By `source`, the modules that were left as they are.
#[derive(Default)]
pub(crate) struct Uncopied {
    /// Each with why it cannot be had.
    pub(crate) missing: BTreeMap<String, String>,
    /// Another try might get these.
    pub(crate) outages: BTreeMap<String, anyhow::Error>,
}

/// Copies remote modules into the files and points the calls at the copies.
pub(crate) async fn vendor_modules(
    configuration: &mut Configuration,
    engine: EngineKind,
    releases: &Releases,
) -> Result<Uncopied> {
    let mut vendor = Vendor {
        engine,
        releases,
        copies: BTreeMap::new(),
        uncopied: Uncopied::default(),
    };
    let mut waiting = vec![configuration.root.clone()];
    let mut seen = BTreeSet::new();
    while let Some(folder) = waiting.pop() {
        if !seen.insert(folder.clone()) {
            continue;
        }
        let module = Module::read(&configuration.files, &folder);
        waiting.extend(module.local_calls().map(|(_, child)| child));
        for file in module.files.iter() {
            let mut edits = Vec::new();
            for call in file.nodes.iter().filter(|node| node.name == "module") {
                let Some(copy) = vendor.copy((file, call), &mut configuration.files).await? else {
                    continue;
                };
                let source = call.get("source").and_then(|source| source.value.clone());
                edits.extend(source.map(|range| (range, quoted(&relative(&folder, &copy)))));
                edits.extend(call.get("version").map(|version| file.removal(version)));
                waiting.push(copy);
            }
            if !edits.is_empty() {
                configuration.files.replace(&file.path, file.edited(edits));
            }
        }
    }
    Ok(vendor.uncopied)
}

struct Vendor<'a> {
    engine: EngineKind,
    releases: &'a Releases,
    /// By source and constraint: the module's folder, if there is one.
    copies: BTreeMap<(String, Option<String>), Option<String>>,
    uncopied: Uncopied,
}

impl Vendor<'_> {
    /// The folder of the copy. `None` for a local module and for one that cannot be had.
    async fn copy(
        &mut self,
        (file, call): (&Outline, &Node),
        files: &mut Files,
    ) -> Result<Option<String>> {
        let mut arguments = ADDRESS_ARGUMENTS.iter().filter_map(|it| call.get(it));
        if let Some(computed) = arguments.find(|it| is_computed(file, it)) {
            let why = format!(
                "the {} of module.{} rests on a value that is not known here",
                computed.name,
                call.label(0)
            );
            let source = call.get("source").map_or("", |it| file.bare(it));
            self.uncopied.missing.insert(source.to_owned(), why);
            return Ok(None);
        }
        let (Some(source), None) = (call.string("source"), local_source(call)) else {
            return Ok(None);
        };
        let version = call
            .get("version")
            .map(|it| file.bare(it))
            .filter(|it| *it != "null");
        let key = (source.to_owned(), version.map(str::to_owned));
        if !self.copies.contains_key(&key) {
            let (source, mut copy) = (source.to_owned(), None);
            match self.fetch(&source, version, files).await {
                Ok(Ok(folder)) => copy = Some(folder),
                Ok(Err(why)) => drop(self.uncopied.missing.insert(source, why)),
                Err(error) if error.is::<BadInput>() => return Err(error),
                Err(error) => drop(self.uncopied.outages.insert(source, error)),
            }
            self.copies.insert(key.clone(), copy);
        }
        Ok(self.copies.get(&key).cloned().flatten())
    }

    async fn fetch(
        &self,
        source: &str,
        version: Option<&str>,
        files: &mut Files,
    ) -> Result<Result<String, String>> {
        if self.copies.len() >= MOST_PACKAGES {
            return Ok(Err(format!(
                "the configuration calls more than {MOST_PACKAGES} remote modules"
            )));
        }
        let package = match self.releases.module(self.engine, source, version).await? {
            Fetched::Ready(package) => package,
            Fetched::Unavailable(why) => return Ok(Err(why)),
        };
        let digest = Sha256::digest(format!("{source} {version:?}"));
        let folder = format!("{VENDORED}/{}", hex::encode(&digest[..6]));
        for (path, content) in package.files.iter() {
            files.insert(&format!("{folder}/{path}"), content)?;
        }
        let inside = join("", &package.subdirectory).and_then(|inner| join(&folder, &inner));
        Ok(inside.ok_or_else(|| format!("the module {source} points outside its package")))
    }
}

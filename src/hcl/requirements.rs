//! The engine and providers that a configuration asks for.

use std::collections::BTreeMap;

use super::modules::{Module, modules};
use super::{Outline, dialect};
use crate::model::VENDORED;
use crate::model::{Configuration, Constraint, EngineKind, ProviderId, Version, ancestors, join};
use crate::text::pattern;

pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";

/// Those of tfenv, tofuenv, asdf and mise. The nearest to the root counts.
pub(crate) const VERSION_FILES: [&str; 5] = [
    ".opentofu-version",
    ".terraform-version",
    ".tool-versions",
    "mise.toml",
    ".mise.toml",
];

pub(crate) const TERRAGRUNT_VERSION_FILE: &str = ".terragrunt-version";

/// What a root and the modules that it calls ask for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requirements {
    /// From `required_version`.
    pub(crate) engine: Constraint,
    /// The part of that, and of `compatible_with`, which OpenTofu heeds from 1.12 on.
    recent_opentofu: Constraint,
    /// From a version file such as `.terraform-version`.
    pub(crate) engine_version: Option<Version>,
    /// Where the files show it, as `.tofu` files do.
    pub(crate) engine_kind: Option<EngineKind>,
    /// The same without `opentofu_syntax`.
    pub(crate) named_engine: Option<EngineKind>,
    /// The first thing that it has and that only OpenTofu takes.
    pub(crate) opentofu_syntax: Option<&'static str>,
    /// Declared or implied; never the built-in `terraform` provider.
    pub(crate) providers: BTreeMap<ProviderId, Constraint>,
    pub(crate) locked: BTreeMap<ProviderId, Version>,
    /// Resource, data source, ephemeral and action types in use, each with its provider.
    pub(crate) types: BTreeMap<String, ProviderId>,
    /// The constraints as written, each with its provider, or with `None` for the engine.
    pub(crate) written: Vec<(Option<ProviderId>, String)>,
}

/// Tolerates files that do not parse: the engine is the one to complain of those.
pub(crate) fn requirements(configuration: &Configuration) -> Requirements {
    let mut found = Requirements::default();
    found.read_lock_file(configuration);
    if let Some((kind, version)) = pinned_engine(configuration) {
        (found.engine_kind, found.engine_version) = (Some(kind), Some(version));
    }
    let modules = modules(configuration);
    for module in &modules {
        found.read_module(module);
    }
    let written = configuration.engine.constraint.as_deref();
    if let Some(constraint) = written.and_then(|it| Constraint::for_module(it).ok()) {
        found.engine = found.engine.and(constraint.clone());
        found.recent_opentofu = found.recent_opentofu.and(constraint);
    }
    found.choose_engine(configuration, &modules);
    found
}

impl Requirements {
    pub(crate) fn types_of(&self, provider: &ProviderId) -> Vec<String> {
        let own = self.types.iter().filter(|(_, owner)| *owner == provider);
        own.map(|(name, _)| name.clone()).collect()
    }

    /// The constraint that this release of an engine is held to.
    pub(crate) fn engine_constraint(&self, kind: EngineKind, release: &Version) -> &Constraint {
        match dialect::ignores_terraforms_constraints(kind, release) {
            true => &self.recent_opentofu,
            false => &self.engine,
        }
    }

    /// The lock file and the version file have had their say.
    fn choose_engine(&mut self, configuration: &Configuration, modules: &[Module]) {
        let mut files = modules.iter().take(1).flat_map(|it| it.files.iter());
        let has_tofu_files = files.any(dialect::is_tofu_file);
        let mut paths = configuration.files.within(&configuration.root);
        let has_tofu_tests =
            paths.any(|(path, _)| path.ends_with(".tofutest.hcl") && !path.starts_with(VENDORED));
        let opentofu_if = |it: bool| it.then_some(EngineKind::OpenTofu);
        let (settings, pinned) = (&configuration.engine, self.engine_kind);
        let decided = settings.kind.or(opentofu_if(has_tofu_files));
        let hinted = pinned.or(opentofu_if(
            has_tofu_tests || settings.pipeline_runs_opentofu,
        ));
        let own = modules.iter().filter(|it| !it.folder.starts_with(VENDORED));
        self.opentofu_syntax = own.into_iter().find_map(dialect::opentofu_syntax);
        self.named_engine = decided.or(hinted);
        self.engine_kind = (decided.or(opentofu_if(self.opentofu_syntax.is_some()))).or(hinted);
        self.engine_version.take_if(|_| self.engine_kind != pinned);
    }

    fn read_module(&mut self, module: &Module) {
        for (_, node) in dialect::opentofus_constraints(module) {
            let constraint = node.literal.as_deref().map(Constraint::for_module);
            self.recent_opentofu = std::mem::take(&mut self.recent_opentofu)
                .and(constraint.and_then(Result::ok).unwrap_or_default());
        }
        for text in (module.settings("required_version")).filter_map(|it| it.literal.as_ref()) {
            let constraint = Constraint::for_module(text).unwrap_or_default();
            self.engine = std::mem::take(&mut self.engine).and(constraint);
            self.written.push((None, text.clone()));
        }
        let names = module.provider_names();
        for entry in (module.settings("required_providers")).flat_map(|block| &block.children) {
            let version = entry.literal.as_deref().or(entry.string("version"));
            self.require(names.named(&entry.name), version);
        }
        for (_, block) in module.blocks("provider") {
            self.require(names.named(block.label(0)), block.string("version"));
        }
        for (file, object) in module.objects().chain(module.blocks("action")) {
            if let Some(provider) = names.of(file, object) {
                (self.types.entry(object.label(0).to_owned())).or_insert(provider.clone());
                self.require(Some(provider), None);
            }
        }
    }

    fn require(&mut self, provider: Option<ProviderId>, version: Option<&str>) {
        let Some(provider) = provider else { return };
        let known = self.providers.entry(provider.clone()).or_default();
        if let Some(text) = version {
            *known = std::mem::take(known).and(Constraint::for_provider(text).unwrap_or_default());
            self.written.push((Some(provider), text.to_owned()));
        }
    }

    fn read_lock_file(&mut self, configuration: &Configuration) {
        let path = join(&configuration.root, LOCK_FILE).unwrap_or_default();
        let text = configuration.files.get(&path).unwrap_or_default();
        for block in Outline::new(LOCK_FILE, text).nodes {
            let version = block.string("version").and_then(|text| text.parse().ok());
            if let (Ok(provider), Some(version)) = (block.label(0).parse(), version) {
                self.locked.insert(provider, version);
            }
            if block
                .label(0)
                .starts_with(EngineKind::OpenTofu.registry_host())
            {
                self.engine_kind = Some(EngineKind::OpenTofu);
            }
        }
    }
}

fn pinned_engine(configuration: &Configuration) -> Option<(EngineKind, Version)> {
    let mut candidates =
        ancestors(&configuration.root).flat_map(|folder| VERSION_FILES.map(|name| (folder, name)));
    candidates.find_map(|(folder, name)| {
        let text = configuration.files.text(&join(folder, name)?)?;
        let (tool, version) = match name.strip_suffix("-version") {
            Some(tool) => (
                tool,
                pattern!(r"(?m)^\s*(v?\d\S*)").captures(&text)?.get(1)?,
            ),
            None => {
                let line = pattern!(r#"(?m)^\s*(terraform|opentofu)[\s="']+(v?\d[\w.-]*)"#)
                    .captures(&text)?;
                (line.get(1)?.as_str(), line.get(2)?)
            }
        };
        let kind = match tool.trim_start_matches('.') {
            "opentofu" => EngineKind::OpenTofu,
            _ => EngineKind::Terraform,
        };
        Some((kind, version.as_str().parse().ok()?))
    })
}

pub(crate) fn pinned_terragrunt(unit: &Configuration) -> Option<Version> {
    let names = || {
        std::iter::once(TERRAGRUNT_VERSION_FILE).chain(
            VERSION_FILES
                .into_iter()
                .filter(|it| !it.ends_with("-version")),
        )
    };
    ancestors(&unit.root)
        .flat_map(|folder| names().map(move |name| (folder, name)))
        .find_map(|(folder, name)| {
            let text = unit.files.text(&join(folder, name)?)?;
            pattern!(r#"(?m)^\s*(?:terragrunt[\s="']+)?(v?\d[\w.-]*)"#).captures(&text)?[1]
                .parse()
                .ok()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_opentofu_heeds_only_the_constraints_that_are_meant_for_it() {
        let mut configuration = Configuration::default();
        for (path, text) in [
            ("a.tf", "terraform {\n  required_version = \">= 1.14\"\n}\n"),
            (
                "b.tofu",
                "terraform {\n  required_version = \"< 1.20\"\n}\n",
            ),
            (
                "c.tf",
                "language {\n  compatible_with {\n    opentofu = \"!= 1.12.1\"\n  }\n}\n",
            ),
        ] {
            configuration.files.put(path, text);
        }
        let required = requirements(&configuration);
        let allows = |(engine, release): (EngineKind, &str)| {
            let release = release.parse().unwrap();
            required
                .engine_constraint(engine, &release)
                .allows(&release)
        };
        let opentofu =
            ["1.11.5", "1.12.0", "1.12.1", "1.20.0"].map(|it| (EngineKind::OpenTofu, it));
        assert_eq!(opentofu.map(allows), [false, true, false, false]);
        assert!(!allows((EngineKind::Terraform, "1.12.0")));
    }
}

//! What a provider's repository has to say about a report. A lead is quoted and linked, and is never a verdict.

pub(crate) mod changelog;
pub(crate) mod source;
mod subject;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::failure::signature::{Resource, describe};
use crate::hcl::modules::Module;
use crate::model::{Diagnostic, Panic, ProviderId, Reading, Version, name_of};
use crate::text::pattern;
use crate::verdict::reproduction::claim::reports_a_crash;
use crate::verdict::reproduction::described::words;

/// They are in any report and any changelog.
const COMMON_WORDS: &str = "added after allow apply argument attribute before being block cannot change changed \
    code could crash creat create data does error expected fail failed field fixed from have invalid issue longer must \
    name only operation panic project property provider region request resource response should source state status support terraform that \
    this type unable unexpected updat update using valid value when where while will with without would";
const SURE: usize = 3;

/// What a report says about one provider.
#[derive(Debug, Default)]
pub(crate) struct Clues {
    pub(crate) release: Option<Version>,
    /// A release that is said to work, or to have written the state.
    pub(crate) earlier: Option<Version>,
    /// Those that the failure names, or else the few that the report shows.
    pub(crate) resources: Vec<Resource>,
    /// Each on one line.
    pub(crate) errors: Vec<String>,
    pub(crate) panic: Option<Panic>,
    title: String,
    /// With a trace or without.
    is_a_crash: bool,
    /// The arguments in its title, errors and plan.
    pub(crate) arguments: BTreeSet<String>,
    /// Those that only its text has.
    mentioned: BTreeSet<String>,
    stems: BTreeSet<String>,
    triples: BTreeSet<String>,
}

fn names(text: &str) -> BTreeSet<String> {
    // The end of `terraform-provider-acme_v2` looks like a type.
    let text = &pattern!(r"terraform-provider-\S+|\w+_v\d+\.\d\S*").replace_all(text, "");
    let quoted =
        pattern!(r#"[`"']([a-z][\w.]*)[`"']|\b([a-z][a-z0-9]*[_.][\w.]*\w)"#).captures_iter(text);
    // One with capitals is Go's, as `network.Client` is.
    let own = quoted.map(|it| it.extract::<1>().1[0]);
    let own = own.filter(|it| !it.contains(char::is_uppercase));
    let constants = pattern!(r"\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b").find_iter(text);
    own.flat_map(|it| it.split('.'))
        .chain(constants.map(|it| it.as_str()))
        .filter(|it| it.len() > 2 && !is_common(it))
        .map(str::to_owned)
        .collect()
}

fn is_common(word: &str) -> bool {
    COMMON_WORDS.split_whitespace().any(|it| it == word)
}

/// Of its plain words.
fn stems(text: &str) -> BTreeSet<String> {
    let words = pattern!(r"[\w./:-]*\w")
        .find_iter(text)
        .map(|it| it.as_str().to_lowercase());
    let plain = words.filter(|it| {
        it.len() > 3 && it.chars().all(|it| it.is_ascii_alphabetic()) && !is_common(it)
    });
    let stems = plain.map(|it| {
        pattern!("(?:ing|ion|e?[sd]|e)$")
            .replace(&it, "")
            .into_owned()
    });
    stems.filter(|it| !is_common(it)).collect()
}

/// Its runs of three words that are too rare to be shared by chance.
fn triples(text: &str) -> BTreeSet<String> {
    let text = text.to_lowercase();
    let words = pattern!(r"[\w-]+").find_iter(&text).map(|it| it.as_str());
    let is_rare = |it: &&str| it.len() > 3 && !it.contains('_') && !is_common(it);
    words
        .array_windows::<3>()
        .filter(|it| it.iter().copied().filter(is_rare).count() >= 2)
        .map(|it| it.join(" "))
        .collect()
}

/// A resource and a data source of one type have files of their own. The report's blocks say which is meant.
fn in_each_mode(modules: &[Module], words: &str, type_name: &str) -> Vec<Resource> {
    let blocks = modules.iter().flat_map(Module::objects);
    let own = blocks.filter(|(_, it)| it.label(0) == type_name);
    let mut modes = own.map(|(_, it)| it.name == "data").unique().collect_vec();
    if modes.is_empty() {
        modes.push(words.contains(&format!("data.{type_name}")));
    }
    let resource = |is_data| Resource {
        is_data,
        type_name: type_name.to_owned(),
        name: String::new(),
    };
    modes.into_iter().map(resource).collect()
}

impl Clues {
    /// `provider` is its short name. `seen` is the error of a run, if that is the reported one.
    pub(crate) fn of(reading: &Reading, provider: &str, seen: Option<&str>) -> Self {
        // A beta provider has the same releases and types, and its bugs are reported to the other.
        let family = provider.trim_end_matches("-beta");
        let prefix = format!("{family}_");
        let is_its_own = |it: &Resource| it.type_name.starts_with(&prefix);
        let modules = reading.revisions.iter().map(|it| Module::read(it, ""));
        let (modules, words) = (modules.collect_vec(), words(reading));
        let of_types = |names: &BTreeSet<String>| {
            let types = names.iter().filter(|it| it.starts_with(&prefix));
            let with_modes = types.flat_map(|it| in_each_mode(&modules, &words, it));
            with_modes.collect_vec()
        };
        let diagnostics = || reading.errors.iter().take(3).map(|it| &it.diagnostic);
        let title = reading.title.as_deref().unwrap_or_default();
        let planned = reading
            .planned
            .iter()
            .filter_map(|it| Resource::at(&it.address));
        let candidates: [Vec<_>; 4] = [
            diagnostics()
                .filter_map(Resource::of)
                .chain(planned)
                .collect(),
            of_types(&names(title)),
            of_types(&names(&reading.prose)),
            of_types(&reading.resource_types),
        ];
        let own = candidates.map(|it| {
            it.into_iter()
                .filter(is_its_own)
                .unique_by(|it| (it.is_data, it.type_name.clone()))
                .collect_vec()
        });
        let resources = own
            .into_iter()
            .find(|it| (1..=4).contains(&it.len()))
            .unwrap_or_default();

        let errors = diagnostics()
            .map(|it: &Diagnostic| describe(it))
            .chain(seen.map(str::to_owned));
        let mut errors = errors
            .map(|it| it.split_whitespace().take(600).join(" "))
            .collect_vec();
        let headline = format!("{title} {}", errors.join(" "));
        let in_title = pattern!(r"(?i)\berror\b.*").find(title);
        errors.extend(in_title.map(|it| it.as_str().to_owned()));
        let changed = reading.planned.iter().flat_map(|it| {
            if it.forcing.is_empty() {
                &it.attributes
            } else {
                &it.forcing
            }
        });
        let mut arguments = names(&format!(
            "{headline} {}",
            changed.map(|it| format!("`{it}`")).join(" ")
        ));
        arguments.retain(|it| !it.starts_with(&prefix));
        let in_types = stems(
            &resources
                .iter()
                .map(|it| it.type_name.replace('_', " "))
                .join(" "),
        );
        let is_this = |(id, version): (&ProviderId, &Version)| {
            (id.name.trim_end_matches("-beta") == family).then(|| version.clone())
        };
        // `5.38` is read as `~> 5.38.0`, whose source is near enough.
        let minor = || {
            reading.constraints.iter().find_map(|(id, text)| {
                let first = pattern!(r"^~> *(\d+\.\d+\.\d+)$").captures(text)?[1].parse();
                is_this((id, &first.ok()?))
            })
        };
        let writers = reading.state_written_by.iter().map(|(id, it)| (id, it));
        Self {
            release: reading.providers.iter().find_map(is_this).or_else(minor),
            title: title.to_owned(),
            earlier: reading.known_good.iter().chain(writers).find_map(is_this),
            panic: reading.errors.iter().find_map(|it| it.panic.clone()),
            is_a_crash: reports_a_crash(reading),
            triples: triples(&headline),
            mentioned: names(&format!("{} {}", reading.prose, reading.other_pastes))
                .into_iter()
                .filter(|it| !it.starts_with(&prefix))
                .collect(),
            stems: &stems(&headline) - &in_types,
            resources,
            errors,
            arguments,
        }
    }

    /// For a report that gives no type in full. `paths` are the repository's.
    pub(crate) fn find_resources(&mut self, provider: &str, paths: &[String]) {
        let function = self.panic.as_ref().and_then(|it| it.function.as_deref());
        for text in function.map(name_of).into_iter().chain([&*self.title]) {
            if self.resources.is_empty() {
                self.resources = subject::meant_by(text, provider.trim_end_matches("-beta"), paths);
            }
        }
    }

    /// Plain words of the title, such as "SKU tier", are an argument if the source at the reported release declares it.
    pub(crate) fn add_declared(&mut self, own: &[source::SourceLine]) {
        let words = pattern!(r"\w+").find_iter(&self.title);
        let words = words.map(|it| it.as_str().to_lowercase()).join("_");
        let has = |text: &str, name: &str| format!("_{text}_").contains(&format!("_{name}_"));
        let is_meant = |name: &&str| {
            self.release.is_some()
                && name.len() > 2
                && !is_common(name)
                && has(&words, name)
                && !self.resources.iter().any(|it| has(&it.type_name, name))
        };
        let declared = own.iter().filter_map(source::SourceLine::declared);
        let in_title = declared.filter(is_meant).map(str::to_owned).collect_vec();
        self.arguments.extend(in_title);
    }

    /// What shares little with a report is likely to be about it only if it came in the same major version.
    pub(crate) fn is_near_enough(&self, likeness: usize, release: &Version) -> bool {
        likeness >= 2 * SURE
            || self
                .release
                .as_ref()
                .is_some_and(|it| it.major == release.major)
    }

    /// How much a note on one of its resources has in common with it, if that is enough.
    pub(crate) fn likeness(&self, note: &str) -> Option<usize> {
        let named = names(note);
        let is_the_crash = self.is_a_crash
            && pattern!(r"(?i)\b(?:crash(?:e[sd]|ing)?|panic\w*|nil (?:check|pointer))\b")
                .is_match(note);
        // One of three words or more is not shared by chance.
        let mentioned = named.intersection(&self.mentioned);
        let mentioned = mentioned.map(|it| if it.matches('_').count() > 1 { SURE } else { 1 });
        let score = SURE * named.intersection(&self.arguments).count()
            + SURE * usize::from(is_the_crash)
            + SURE * triples(note).intersection(&self.triples).count().min(2)
            + mentioned.sum::<usize>().min(SURE)
            + stems(note).intersection(&self.stems).count();
        // With no release to start from, the whole history could match by chance.
        let enough = if self.release.is_some() {
            SURE
        } else {
            2 * SURE
        };
        (score >= enough).then_some(score)
    }

    pub(crate) fn next_minor(&self) -> Option<Version> {
        let own = self.release.as_ref()?;
        Some(Version::new(own.major, own.minor.checked_add(1)?, 0))
    }

    pub(crate) fn names_a_resource(&self, text: &str) -> bool {
        let named = names(text);
        self.resources
            .iter()
            .any(|it| named.contains(&it.type_name))
    }
}

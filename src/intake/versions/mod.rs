//! Which releases the failing run used, and which are said to work.
//!
//! Every version in the report becomes a [`Mention`]. For each subject, the most trustworthy
//! mention that is not said to work is the failing one.

mod names;
mod pinned;
mod printed;
mod written;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use self::names::Names;
use super::code::Snippet;
use super::document::{Document, Role};
use super::prose::{Prose, Verdict};
use super::section::is_template_text;
use crate::model::{EngineKind, Reading, Version};
use crate::text::ascii_pattern;

/// Of each source; a report has no more that are worth weighing.
const MOST_MENTIONS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Engine(EngineKind),
    /// By its short name.
    Provider(String),
    /// "The provider".
    SomeProvider,
    /// A bare number under a heading that asks for both.
    EngineOrProvider(EngineKind),
    Unnamed,
    /// A module, a server, an operating system.
    Decoy,
}

/// Least trustworthy first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Sentence,
    Pin,
    LockFile,
    /// Under a heading or label that asks for it.
    Field,
    VersionOutput,
    /// A log of the run itself, which may not have been where `version` was typed.
    Run,
    StackTrace,
}

#[derive(Clone, Debug, PartialEq)]
enum Number {
    Exact(Version),
    Constraint(String),
}

#[derive(Clone, Debug)]
struct Mention {
    subject: Subject,
    number: Number,
    source: Source,
    verdict: Option<Verdict>,
    /// The report says that this release applied the configuration.
    wrote_state: bool,
}

impl Mention {
    fn new(subject: Subject, number: Number, source: Source) -> Self {
        Self {
            subject,
            number,
            source,
            verdict: None,
            wrote_state: false,
        }
    }

    fn exact(&self) -> Option<&Version> {
        match &self.number {
            Number::Exact(version) => Some(version),
            Number::Constraint(_) => None,
        }
    }

    fn is_earlier(&self) -> bool {
        self.verdict == Some(Verdict::Works) || self.wrote_state
    }
}

pub(super) fn read(
    document: &Document,
    prose: &Prose,
    snippets: &[Snippet],
    reading: &mut Reading,
) {
    let names = Names::of(document, prose, snippets, reading);
    let mut mentions = printed::mentions(document, prose);
    mentions.extend(pinned::mentions(document, snippets));
    mentions.extend(written::mentions(document, prose, &names));
    share_out_fields(&mut mentions);
    name_the_unnamed(&mut mentions, &names);
    unmark_the_last_run(&mut mentions);

    let mut by_subject: BTreeMap<&Subject, Vec<&Mention>> = BTreeMap::new();
    for mention in &mentions {
        by_subject
            .entry(&mention.subject)
            .or_default()
            .push(mention);
    }
    for (subject, mentions) in &by_subject {
        if let Subject::Provider(name) = subject {
            record_provider(&names, name, mentions, reading);
        }
    }
    record_engine(document, &by_subject, reading);
}

fn record_engine(
    document: &Document,
    by_subject: &BTreeMap<&Subject, Vec<&Mention>>,
    reading: &mut Reading,
) {
    let engines = [EngineKind::Terraform, EngineKind::OpenTofu]
        .into_iter()
        .filter_map(|kind| Some((kind, by_subject.get(&Subject::Engine(kind))?)));
    let versioned = engines
        .clone()
        .filter_map(|(kind, mentions)| Some((kind, mentions, failing(mentions)?)));
    let Some((kind, mentions, failing)) = versioned
        .clone()
        .max_by_key(|(_, _, failing)| (!failing.is_earlier(), failing.source))
    else {
        reading.engine = engine_named(document).or(engines.clone().map(|(kind, _)| kind).next());
        let mut named = engines.filter(|(kind, _)| Some(*kind) == reading.engine);
        reading.engine_constraint = named.next().and_then(|(_, it)| constraint(it));
        return;
    };
    // OpenTofu's users fill in "Terraform Version" and `required_version` too.
    let mentioned = |host: &str| document.lines.iter().any(|line| line.text.contains(host));
    let mislabelled = failing.source < Source::VersionOutput
        && versioned.count() == 1
        && mentioned(EngineKind::OpenTofu.registry_host())
        && !mentioned(EngineKind::Terraform.registry_host());
    reading.engine = Some(if mislabelled {
        EngineKind::OpenTofu
    } else {
        kind
    });
    // "It works with Terraform A and provider B" praises the provider, if another release of that fails.
    let provider_changed = reading
        .known_good
        .keys()
        .any(|provider| reading.providers.contains_key(provider));
    reading.engine_version = failing
        .exact()
        .filter(|_| !failing.is_earlier() || failing.source > Source::Sentence || provider_changed)
        .cloned();
    reading.engine_known_good = known_good(mentions, reading.engine_version.as_ref());
}

fn record_provider(names: &Names, name: &str, mentions: &[&Mention], reading: &mut Reading) {
    let Some(provider) = names.provider(name) else {
        return;
    };
    // A version that is only ever said to work is not the failing one, unless a field asks for that one.
    let failing = failing(mentions)
        .filter(|failing| !failing.is_earlier() || failing.source > Source::Sentence)
        .and_then(Mention::exact);
    if let Some(version) = failing {
        reading.providers.insert(provider.clone(), version.clone());
    } else if let Some(constraint) = constraint(mentions) {
        reading.constraints.insert(provider.clone(), constraint);
    }
    if let Some(version) = known_good(mentions, failing) {
        reading.known_good.insert(provider.clone(), version);
    }
    let writers: BTreeSet<&Version> = mentions
        .iter()
        .filter(|mention| mention.wrote_state)
        .filter_map(|mention| mention.exact())
        .collect();
    let older = writers
        .into_iter()
        .filter(|version| failing.is_none_or(|failing| *version < failing));
    reading
        .state_written_by
        .extend(older.map(|version| (provider.clone(), version.clone())));
}

/// A root's constraint and its modules' all hold at once. Of what people type, the last stands.
fn constraint(mentions: &[&Mention]) -> Option<String> {
    let loose = mentions
        .iter()
        .filter(|mention| !mention.is_earlier())
        .filter_map(|mention| match &mention.number {
            Number::Constraint(text) => Some((mention.source, text.as_str())),
            Number::Exact(_) => None,
        });
    let (pinned, typed): (Vec<_>, Vec<_>) = loose.partition(|(source, _)| *source == Source::Pin);
    // "5.40" beside `~> 5.0` says more, but a range in a sentence is as often about something else.
    let typed = typed
        .into_iter()
        .filter(|(source, text)| {
            pinned.is_empty() || (*source == Source::Field && text.starts_with("~>"))
        })
        .max_by_key(|(source, _)| *source);
    let all = pinned
        .iter()
        .copied()
        .chain(typed)
        .map(|(_, text)| text)
        .unique()
        .join(", ");
    (!all.is_empty()).then_some(all)
}

fn failing<'m>(mentions: &[&'m Mention]) -> Option<&'m Mention> {
    let exact = || {
        mentions
            .iter()
            .copied()
            .filter(|mention| mention.exact().is_some())
    };
    let said = |test: fn(&Mention) -> bool| {
        exact()
            .filter(|mention| test(mention))
            .filter_map(Mention::exact)
            .collect::<BTreeSet<_>>()
    };
    let (earlier, bad) = (
        said(Mention::is_earlier),
        said(|mention| mention.verdict == Some(Verdict::Fails) && !mention.wrote_state),
    );
    let strongest = exact().max_by_key(|mention| (mention.source, mention.exact()))?;
    // People paste `version` after going back to the release that works.
    let cleared = |mention: &Mention| {
        mention.source != Source::StackTrace
            && mention.exact().is_some_and(|version| {
                earlier.contains(version) && (mention.is_earlier() || !bad.contains(version))
            })
    };
    let candidates = exact().filter(|mention| {
        !cleared(mention)
            && (mention.source > Source::Sentence
                || !cleared(strongest)
                || mention.exact() > strongest.exact())
    });
    candidates
        .max_by_key(|mention| {
            (
                mention.source,
                mention.exact().is_some_and(|version| bad.contains(version)),
                mention.exact(),
            )
        })
        .or(Some(strongest))
}

fn known_good(mentions: &[&Mention], failing: Option<&Version>) -> Option<Version> {
    let older = |test: fn(&Mention) -> bool| {
        let said = mentions
            .iter()
            .filter(|mention| test(mention))
            .filter_map(|mention| mention.exact());
        said.filter(|version| failing.is_none_or(|failing| *version < failing))
            .max()
            .cloned()
    };
    older(|mention| mention.verdict == Some(Verdict::Works))
        .or_else(|| older(|mention| mention.wrote_state))
}

/// Of the bare numbers in a field for both, the first that could be the engine's is.
fn share_out_fields(mentions: &mut [Mention]) {
    let mut engine_known = mentions
        .iter()
        .any(|mention| matches!(mention.subject, Subject::Engine(_)) && mention.exact().is_some());
    for mention in mentions {
        if let Subject::EngineOrProvider(kind) = mention.subject {
            let is_engine = !engine_known && mention.exact().is_some_and(written::could_be_engine);
            mention.subject = if is_engine {
                Subject::Engine(kind)
            } else {
                Subject::Unnamed
            };
            engine_known |= is_engine;
        }
    }
}

/// In "apply with A, upgrade to B and apply", B wrote no earlier state: that is the run that fails.
fn unmark_the_last_run(mentions: &mut [Mention]) {
    for index in 0..mentions.len() {
        let own = &mentions[index];
        let others = || {
            mentions.iter().filter(|other| {
                other.subject == own.subject
                    && other.exact().is_some()
                    && !std::ptr::eq(*other, own)
            })
        };
        if own.wrote_state
            && others().all(|other| other.exact() <= own.exact())
            && others().any(|other| other.exact() < own.exact() || !other.wrote_state)
        {
            mentions[index].wrote_state = false;
        }
    }
}

/// "Going back to 6.13.0 helps" is about whatever has a version like that.
fn name_the_unnamed(mentions: &mut [Mention], names: &Names) {
    let named: Vec<Mention> = mentions
        .iter()
        .filter(|mention| !matches!(mention.subject, Subject::Unnamed | Subject::SomeProvider))
        .cloned()
        .collect();
    let is_versioned = |subject: &Subject| {
        named
            .iter()
            .any(|other| other.subject == *subject && other.exact().is_some())
    };
    // A beta provider's resources have the prefix of the stable one.
    let main = names
        .main()
        .map(|name| [name.to_owned(), format!("{name}-beta")].map(Subject::Provider))
        .map(|[stable, beta]| {
            if is_versioned(&beta) && !is_versioned(&stable) {
                beta
            } else {
                stable
            }
        });
    let main_unversioned = !main.as_ref().is_some_and(is_versioned);
    for mention in mentions
        .iter_mut()
        .filter(|mention| matches!(mention.subject, Subject::Unnamed | Subject::SomeProvider))
    {
        let of_provider = mention.subject == Subject::SomeProvider;
        let eligible = named
            .iter()
            .filter(|other| !of_provider || matches!(other.subject, Subject::Provider(_)));
        let nearest = mention.exact().and_then(|version| {
            let distances = eligible.filter_map(|other| {
                Some((distance(version, other, main.as_ref())?, &other.subject))
            });
            distances.min().map(|(_, subject)| subject.clone())
        });

        let telling = mention.verdict.is_some() || mention.source == Source::Field;
        let could_be_engine = mention.exact().is_none_or(written::could_be_engine);
        let fallback = main
            .clone()
            .filter(|_| of_provider || (telling && main_unversioned && !could_be_engine));
        let subject = if of_provider && main_unversioned {
            fallback.or(nearest)
        } else {
            nearest.or(fallback)
        };
        if let Some(subject) = subject.filter(|_| of_provider || telling || mention.wrote_state) {
            mention.subject = subject;
        }
    }
}

/// How unlikely it is that a version belongs with another mention's subject; `None` if it cannot.
fn distance(
    version: &Version,
    other: &Mention,
    main: Option<&Subject>,
) -> Option<(bool, u64, bool, u64)> {
    let known = other.exact()?;
    let is_main = Some(&other.subject) == main;
    let majors = version.major.abs_diff(known.major);
    let possible = match other.subject {
        Subject::Engine(_) => written::could_be_engine(version),
        _ => majors == 0 || (is_main && majors <= 2),
    };
    possible.then_some((
        version != known,
        majors,
        !is_main,
        version.minor.abs_diff(known.minor),
    ))
}

/// Headings and template text name an engine whichever one ran.
fn engine_named(document: &Document) -> Option<EngineKind> {
    let own = document
        .lines
        .iter()
        .zip(&document.roles)
        .filter(|(_, role)| **role != Role::Heading)
        .map(|(line, _)| line.text);
    let mut named = None;
    for text in own.chain(document.title).filter(|text| {
        ascii_pattern!(r"(?i)terraform|tofu").is_match(text) && !is_template_text(text)
    }) {
        if ascii_pattern!(
            r"(?i)\bopentofu\b|\btofu(?: (?:init|validate|plan|apply|destroy|test|import)|:)"
        )
        .is_match(text)
        {
            return Some(EngineKind::OpenTofu);
        }
        if ascii_pattern!(
            r"(?i)registry\.terraform\.io|(?:^|[^\w./-])terraform(?:$|[^\w{ -]| +[^{ ])"
        )
        .is_match(text)
            && !text.contains("Copy-paste")
        {
            named = Some(EngineKind::Terraform);
        }
    }
    named
}

//! Which releases a root runs with: the pinned ones, or else the newest allowed, or else the nearest.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Side;
use crate::config::{self, Configuration, Requirements};
use crate::flow::Context;
use crate::pattern::pattern;
use crate::probe::Toolchain;
use crate::release::{Constraint, EngineKind, ProviderId, Subject, Version};

/// A root that does not say runs with Terraform, unless only OpenTofu is to be had.
pub(super) async fn engine_kind(
    context: &Context,
    requirements: &Requirements,
    like: Option<&Side>,
) -> Result<EngineKind> {
    let chosen = context.settings.engine.as_ref().map(|choice| choice.kind);
    if let Some(kind) = chosen
        .or(requirements.engine_kind)
        .or(like.map(|it| it.toolchain.engine))
    {
        return Ok(kind);
    }
    for kind in [EngineKind::Terraform, EngineKind::OpenTofu] {
        if context
            .versions(kind, &Subject::Engine(kind))
            .await?
            .is_ok()
        {
            return Ok(kind);
        }
    }
    Ok(EngineKind::Terraform)
}

pub(super) async fn choose(
    context: &Context,
    engine: EngineKind,
    configuration: Configuration,
    like: Option<&Side>,
) -> Result<Result<Side, String>> {
    let requirements = config::requirements(&configuration);
    let mut notes = Vec::new();
    let subject = Subject::Engine(engine);
    let engine_version = match context
        .settings
        .engine
        .as_ref()
        .and_then(|it| it.version.clone())
    {
        Some(version) => version,
        None => {
            let wish = Wish {
                subject: &subject,
                pinned: (requirements.engine_version.as_ref())
                    .filter(|_| requirements.engine_kind == Some(engine)),
                constraint: &requirements.engine,
                mentioned: mentioned(&requirements, None),
                usual: like
                    .map(|it| &it.toolchain)
                    .filter(|it| it.engine == engine)
                    .map(|it| &it.engine_version),
            };
            match context
                .versions(engine, &subject)
                .await?
                .and_then(|it| wish.grant(&it, &mut notes))
            {
                Ok(version) => version,
                Err(why) => return Ok(Err(why)),
            }
        }
    };
    let (mut providers, mut absent) = (BTreeMap::new(), BTreeMap::new());
    for (provider, constraint) in &requirements.providers {
        let subject = Subject::Provider(provider.clone());
        let wish = Wish {
            subject: &subject,
            pinned: requirements.locked.get(provider),
            constraint,
            mentioned: mentioned(&requirements, Some(provider)),
            usual: like.and_then(|it| it.toolchain.providers.get(provider)),
        };
        match context
            .versions(engine, &subject)
            .await?
            .and_then(|it| wish.grant(&it, &mut notes))
        {
            Ok(version) => drop(providers.insert(provider.clone(), version)),
            Err(why) => drop(absent.insert(provider.clone(), why)),
        }
    }
    let toolchain = Toolchain {
        engine,
        engine_version,
        providers,
    };
    Ok(Ok(Side {
        configuration,
        toolchain,
        requirements,
        absent,
        notes,
    }))
}

/// The highest version that the constraints spell out.
fn mentioned(requirements: &Requirements, provider: Option<&ProviderId>) -> Option<Version> {
    let texts = requirements
        .written
        .iter()
        .filter(|(of, _)| of.as_ref() == provider);
    let found =
        texts.flat_map(|(_, text)| pattern!(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?").captures_iter(text));
    let versions = found.map(|parts| {
        let part = |index| {
            parts
                .get(index)
                .and_then(|it| it.as_str().parse().ok())
                .unwrap_or(0)
        };
        Version::new(part(1), part(2), part(3))
    });
    versions.max()
}

struct Wish<'a> {
    subject: &'a Subject,
    pinned: Option<&'a Version>,
    constraint: &'a Constraint,
    mentioned: Option<Version>,
    usual: Option<&'a Version>,
}

impl Wish<'_> {
    fn grant(&self, listed: &[Version], notes: &mut Vec<String>) -> Result<Version, String> {
        let subject = self.subject;
        let allowed: Vec<_> = listed
            .iter()
            .filter(|it| self.constraint.allows(it))
            .collect();
        let pinned = self
            .pinned
            .filter(|it| it.is_prerelease() || self.constraint.allows(it));
        if let (Some(stale), None) = (self.pinned, pinned) {
            notes.push(format!("{subject} is pinned at {stale}, which the constraints do not allow, so the pin was not used."));
        }
        let exact = match pinned {
            Some(pinned) => listed.iter().find(|it| *it == pinned),
            None => self
                .usual
                .filter(|it| allowed.contains(it))
                .or(allowed.last().copied()),
        };
        if let Some(version) = exact {
            return Ok(version.clone());
        }
        let stable = || listed.iter().filter(|it| !it.is_prerelease()).collect();
        let choices = if allowed.is_empty() {
            stable()
        } else {
            allowed
        };
        let wanted = pinned.or(self.mentioned.as_ref());
        let nearest = (wanted
            .and_then(|wanted| choices.into_iter().min_by_key(|it| distance(wanted, it))))
        .ok_or_else(|| format!("the source has no release of {subject} that will do"))?;
        notes.push(match pinned {
            Some(pinned) => format!("The source lacks {subject} {pinned}, so the nearest release, {nearest}, was used."),
            None => format!("The source has no {subject} within the constraints, so the nearest release, {nearest}, was used."),
        });
        Ok(nearest.clone())
    }
}

/// Within a major version, a later release is nearer than an earlier one: it has all that the configuration uses.
fn distance(wanted: &Version, other: &Version) -> impl Ord + use<> {
    let major = wanted.major.abs_diff(other.major);
    let older = other < wanted;
    let rank = |part: u64| if older { u64::MAX - part } else { part };
    (
        major,
        wanted.minor != other.minor || major > 0,
        older,
        rank(other.minor),
        rank(other.patch),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(pinned: Option<&str>, constraint: &str) -> (String, usize) {
        let listed = ["1.9.0", "2.1.0", "2.1.3", "2.4.0", "3.0.0", "4.0.0-beta1"]
            .map(|it| it.parse().unwrap());
        let pinned = pinned.map(|it| it.parse().unwrap());
        let requirements = Requirements {
            written: vec![(None, constraint.to_owned())],
            ..Requirements::default()
        };
        let wish = Wish {
            subject: &Subject::Engine(EngineKind::Terraform),
            pinned: pinned.as_ref(),
            constraint: &Constraint::for_provider(constraint).unwrap(),
            mentioned: mentioned(&requirements, None),
            usual: None,
        };
        let mut notes = Vec::new();
        (
            wish.grant(&listed, &mut notes).unwrap().to_string(),
            notes.len(),
        )
    }

    #[test]
    fn any_release_but_the_one_asked_for_comes_with_a_note() {
        for (pinned, constraint, version, notes) in [
            (Some("2.1.0"), ">= 1.0", "2.1.0", 0),
            (None, ">= 1.0", "3.0.0", 0),
            (None, "~> 2.0", "2.4.0", 0),
            (Some("2.1.9"), ">= 1.0", "2.1.3", 1),
            (Some("2.2.0"), ">= 1.0", "2.4.0", 1),
            (Some("2.9.0"), ">= 1.0", "2.4.0", 1),
            (None, "2.3.0", "2.4.0", 1),
            (Some("1.9.0"), "~> 2.0", "2.4.0", 1),
        ] {
            assert_eq!(
                granted(pinned, constraint),
                (version.to_owned(), notes),
                "{pinned:?} {constraint}"
            );
        }
    }
}

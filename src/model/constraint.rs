//! Version constraints, by the engines' rules.

use anyhow::Result;
use itertools::Itertools;

use super::{Version, bad_input};

/// The default allows every release but prereleases.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Constraint(Vec<Term>);

#[derive(Clone, Debug, PartialEq)]
enum Term {
    Exactly(Version),
    Not(Version),
    Above(Version),
    AtLeast(Version),
    Below(Version),
    AtMost(Version),
    /// `~>`: at least `floor`, with the same first `fixed` numbers.
    Compatible {
        floor: Version,
        fixed: usize,
    },
    Never,
}

/// The engines read providers' and modules' constraints with different libraries.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Provider,
    Module,
}

impl Constraint {
    pub(crate) fn for_provider(text: &str) -> Result<Self> {
        Self::parse(text, Dialect::Provider)
    }

    /// The rules of a module's `version` and of `required_version`.
    pub(crate) fn for_module(text: &str) -> Result<Self> {
        Self::parse(text, Dialect::Module)
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Only an exact pin selects a prerelease.
    pub(crate) fn allows(&self, version: &Version) -> bool {
        let pinned = self.0.iter().any(|term| matches!(term, Term::Exactly(_)));
        (pinned || !version.is_prerelease()) && self.0.iter().all(|term| term.allows(version))
    }

    /// Whether any version at all is allowed. If one is, so is one at or just above a bound.
    pub(crate) fn is_satisfiable(&self) -> bool {
        let zero = Version::new(0, 0, 0);
        self.bounds().chain([&zero]).any(|bound| {
            let above =
                |step| Version::new(bound.major, bound.minor, bound.patch.saturating_add(step));
            self.allows(bound) || (0..=self.0.len() as u64).any(|step| self.allows(&above(step)))
        })
    }

    /// The highest version that it spells out.
    pub(crate) fn highest_bound(&self) -> Option<&Version> {
        self.bounds().max()
    }

    fn bounds(&self) -> impl Iterator<Item = &Version> {
        self.0.iter().filter_map(|term| match term {
            Term::Exactly(bound)
            | Term::Above(bound)
            | Term::AtLeast(bound)
            | Term::Below(bound)
            | Term::AtMost(bound)
            | Term::Compatible { floor: bound, .. } => Some(bound),
            Term::Not(_) | Term::Never => None,
        })
    }

    fn parse(text: &str, dialect: Dialect) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        text.split(',')
            .map(|term| Term::parse(term.trim(), dialect))
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(|| {
                bad_input(format!(
                    "{text:?} is not a version constraint such as \">= 1.2, < 2.0\""
                ))
            })
    }
}

impl Term {
    fn parse(text: &str, dialect: Dialect) -> Option<Self> {
        let (operator, written) = text.split_at(text.find(|c| !"=!<>~".contains(c))?);
        let written = match (written.trim_start(), dialect) {
            (written, Dialect::Module) => written.strip_prefix('v').unwrap_or(written),
            (written, Dialect::Provider) => written,
        };
        let (numbers, suffix) = written.split_at(written.find(['-', '+']).unwrap_or(written.len()));
        let mut numbers: Vec<u64> = numbers.split('.').map(str::parse).try_collect().ok()?;
        let all_but_last = numbers.len() - 1;
        numbers.resize(numbers.len().max(3), 0);
        let version: Version = format!("{}{suffix}", numbers.iter().join("."))
            .parse()
            .ok()?;
        Some(match (operator, dialect) {
            ("=" | "", _) => Self::Exactly(version),
            ("!=", _) => Self::Not(version),
            (">", _) => Self::Above(version),
            (">=", _) => Self::AtLeast(version),
            ("<", _) => Self::Below(version),
            ("<=", _) => Self::AtMost(version),
            ("~>", Dialect::Module) if version.is_prerelease() => Self::Never,
            ("~>", Dialect::Module) => Self::Compatible {
                floor: version,
                fixed: all_but_last,
            },
            ("~>", Dialect::Provider) => Self::Compatible {
                floor: version,
                fixed: all_but_last.max(1),
            },
            _ => return None,
        })
    }

    fn allows(&self, version: &Version) -> bool {
        match self {
            Self::Exactly(bound) => version == bound,
            Self::Not(bound) => version != bound,
            Self::Above(bound) => version > bound,
            Self::AtLeast(bound) => version >= bound,
            Self::Below(bound) => version < bound,
            Self::AtMost(bound) => version <= bound,
            Self::Compatible { floor, fixed } => {
                version >= floor
                    && [version.major, version.minor][..*fixed]
                        == [floor.major, floor.minor][..*fixed]
            }
            Self::Never => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn newest(constraint: Result<Constraint>) -> String {
        let Ok(constraint) = constraint else {
            return "invalid".to_owned();
        };
        "0.9.0 1.0.0 1.2.0 1.2.9 1.3.0-beta1 1.3.0 1.10.0 2.0.0-rc1 2.0.0 3.0.0-alpha1"
            .split(' ')
            .rfind(|version| constraint.allows(&version.parse().unwrap()))
            .unwrap_or("none")
            .to_owned()
    }

    #[test]
    fn selects_what_the_engines_select() {
        for (text, provider, module) in [
            ("", "2.0.0", "2.0.0"),
            ("~> 1", "1.10.0", "2.0.0"),
            ("~>1.2", "1.10.0", "1.10.0"),
            ("~> 1.2.0", "1.2.9", "1.2.9"),
            ("~> 0.9", "0.9.0", "0.9.0"),
            ("1.2", "1.2.0", "1.2.0"),
            ("= 1", "1.0.0", "1.0.0"),
            (">= 1.0", "2.0.0", "2.0.0"),
            (" > 1.2 , < 1.3 ", "1.2.9", "1.2.9"),
            ("<= 1.2", "1.2.0", "1.2.0"),
            ("< 2.0.0", "1.10.0", "1.10.0"),
            ("!= 2.0.0", "1.10.0", "1.10.0"),
            ("1.3.0-beta1", "1.3.0-beta1", "1.3.0-beta1"),
            (">= 3.0.0-alpha1", "none", "none"),
            ("~> 1.3.0-beta1", "1.3.0", "none"),
            ("v1.2.0", "invalid", "1.2.0"),
            ("^1.2", "invalid", "invalid"),
            ("1.*", "invalid", "invalid"),
            ("1.2.0, >= 1.0", "1.2.0", "1.2.0"),
            ("99999999999999999999999", "invalid", "invalid"),
        ] {
            assert_eq!(newest(Constraint::for_provider(text)), provider, "{text}");
            assert_eq!(newest(Constraint::for_module(text)), module, "{text}");
        }
    }

    #[test]
    fn joined_constraints_must_both_hold() {
        let [first, second] =
            ["~> 1.0", "< 1.3"].map(|text| Constraint::for_provider(text).unwrap());
        assert_eq!(newest(Ok(first.and(second))), "1.2.9");
    }
}

//! Version constraints, by the engines' rules.

use anyhow::Result;

use super::Version;
use crate::bad_input::bad_input;
use crate::pattern::pattern;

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
        let parts = pattern!(
            r"^(=|!=|>=|<=|>|<|~>)?\s*(v)?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$"
        )
        .captures(text)?;
        let part = |index: usize| parts.get(index).map(|found| found.as_str());
        if part(2).is_some() && dialect == Dialect::Provider {
            return None;
        }
        let number = |index: usize| part(index).unwrap_or("0").parse().ok();
        let version = Version {
            major: number(3)?,
            minor: number(4)?,
            patch: number(5)?,
            prerelease: part(6).map(str::to_owned),
        };
        let all_but_last = usize::from(part(4).is_some()) + usize::from(part(5).is_some());
        Some(match (part(1).unwrap_or("="), dialect) {
            ("=", _) => Self::Exactly(version),
            ("!=", _) => Self::Not(version),
            (">", _) => Self::Above(version),
            (">=", _) => Self::AtLeast(version),
            ("<", _) => Self::Below(version),
            ("<=", _) => Self::AtMost(version),
            (_, Dialect::Module) if version.is_prerelease() => Self::Never,
            (_, Dialect::Module) => Self::Compatible {
                floor: version,
                fixed: all_but_last,
            },
            (_, Dialect::Provider) => Self::Compatible {
                floor: version,
                fixed: all_but_last.max(1),
            },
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

//! An engine command that a report or a setting asks for. Only known commands and flags are
//! taken, and they never pass through a shell.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Step, StepKind, contained_path};

/// Each with how many arguments it may have.
const VERBS: [(&str, usize, usize); 11] = [
    ("validate", 0, 0),
    ("plan", 0, 0),
    ("apply", 0, 1),
    ("destroy", 0, 0),
    ("refresh", 0, 0),
    ("test", 0, 0),
    ("import", 2, 2),
    ("taint", 1, 1),
    ("untaint", 1, 1),
    ("state mv", 2, 2),
    ("state rm", 1, 20),
];
const WITH_VALUE: [&str; 7] = [
    "var",
    "var-file",
    "target",
    "exclude",
    "replace",
    "filter",
    "generate-config-out",
];
const SWITCHES: [&str; 3] = ["destroy", "refresh-only", "refresh"];
/// They change only what is printed or asked, or what every run here sets itself.
const IGNORED: [&str; 12] = [
    "auto-approve",
    "force",
    "no-color",
    "json",
    "input",
    "lock",
    "compact-warnings",
    "detailed-exitcode",
    "verbose",
    "out",
    "parallelism",
    "lock-timeout",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct EngineCommand {
    pub(crate) verb: String,
    /// Each as `-name` or `-name=value`.
    pub(crate) flags: Vec<String>,
    pub(crate) arguments: Vec<String>,
}

impl EngineCommand {
    pub(crate) fn plain(verb: &str) -> Self {
        Self {
            verb: verb.to_owned(),
            flags: Vec::new(),
            arguments: Vec::new(),
        }
    }

    pub(crate) fn kind(&self) -> StepKind {
        match self.verb.as_str() {
            "validate" => StepKind::Validate,
            "apply" | "test" => StepKind::Apply,
            "destroy" => StepKind::Destroy,
            _ => StepKind::Plan,
        }
    }

    /// An apply is a plan and then its saved file, so that the plan can be read.
    pub(crate) fn steps(&self) -> Vec<Step> {
        let plan = || {
            if self.flags.is_empty() {
                Step::Plan
            } else {
                Step::Command(Self {
                    flags: self.flags.clone(),
                    ..Self::plain("plan")
                })
            }
        };
        match self.verb.as_str() {
            "validate" => vec![Step::Validate],
            "plan" => vec![plan()],
            "apply" if self.arguments.is_empty() => vec![plan(), Step::Apply],
            "apply" => vec![Step::Apply],
            "destroy" if self.flags.is_empty() => vec![Step::Destroy],
            _ => vec![Step::Command(self.clone())],
        }
    }

    /// The reverse of `steps`, for one step.
    pub(crate) fn of_step(step: &Step) -> Option<Self> {
        match step {
            Step::Command(command) => Some(command.clone()),
            Step::Apply => Some(Self {
                arguments: vec!["saved.plan".to_owned()],
                ..Self::plain("apply")
            }),
            other => other.kind().map(|it| Self::plain(it.command())),
        }
    }
}

impl FromStr for EngineCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("a quote is not closed")?;
        let mut words = words
            .into_iter()
            .skip_while(|it| matches!(it.as_str(), "terraform" | "tofu"));
        let mut command = Self::plain(&words.next().unwrap_or_default());
        if command.verb == "state" {
            command.verb += &format!(" {}", words.next().unwrap_or_default());
        }
        let Some((_, fewest, most)) = VERBS.into_iter().find(|(verb, ..)| *verb == command.verb)
        else {
            return Err(format!(
                "{:?} is not one of {}",
                command.verb,
                VERBS.map(|(verb, ..)| verb).join(", ")
            ));
        };
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                command.arguments.push(word);
                continue;
            }
            let flag = word.trim_start_matches('-');
            let (name, value) = flag
                .split_once('=')
                .map_or((flag, None), |(name, value)| (name, Some(value.to_owned())));
            let value = value.or_else(|| {
                (WITH_VALUE.contains(&name) || IGNORED[9..].contains(&name))
                    .then(|| words.next())?
            });
            match value {
                _ if IGNORED.contains(&name) => {}
                Some(path)
                    if matches!(name, "var-file" | "generate-config-out")
                        && contained_path(&path).is_none() =>
                {
                    return Err(format!("{path:?} is outside the configuration's folder"));
                }
                Some(value) if WITH_VALUE.contains(&name) || SWITCHES.contains(&name) => {
                    command.flags.push(format!("-{name}={value}"))
                }
                None if SWITCHES.contains(&name) => command.flags.push(format!("-{name}")),
                _ => return Err(format!("the flag {word:?} is not one that can be run here")),
            }
        }
        if !(fewest..=most).contains(&command.arguments.len()) {
            return Err(format!(
                "`{}` has the wrong number of arguments",
                command.verb
            ));
        }
        Ok(command)
    }
}

impl fmt::Display for EngineCommand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |word: &str| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_=./:".contains(c))
        };
        let words = self.flags.iter().chain(&self.arguments).map(|it| {
            if is_plain(it) {
                it.into()
            } else {
                shlex::try_quote(it).unwrap_or_default()
            }
        });
        write!(
            formatter,
            "{}",
            std::iter::once(self.verb.as_str().into())
                .chain(words)
                .format(" ")
        )
    }
}

impl TryFrom<String> for EngineCommand {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<EngineCommand> for String {
    fn from(command: EngineCommand) -> Self {
        command.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_commands_are_kept_whole_and_all_else_is_refused() {
        let read = |text: &str| text.parse::<EngineCommand>().map(|it| it.to_string());
        assert_eq!(
            read("terraform plan --var-file prod.tfvars -out x -no-color").unwrap(),
            "plan -var-file=prod.tfvars"
        );
        let moved = read("state mv 'a.b[0]' 'a.b[\"x y\"]'").unwrap();
        assert_eq!(read(&moved).unwrap(), moved);
        for text in [
            "",
            "console",
            "plan -state=/etc/passwd",
            "plan -var-file=../a",
            "plan; rm -rf /",
            "import a.b",
            "plan '",
        ] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}

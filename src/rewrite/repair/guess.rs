//! A value that the report does not give, and the files that supply it.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use crate::hcl::Outline;
use crate::hcl::modules::Module;
use crate::hcl::references::declared_by;
use crate::model::{Configuration, Version, join};

pub(super) const DECLARATIONS: &str = "tfsleuth_values.tf";
const INPUTS: &str = "tfsleuth.auto.tfvars";

#[derive(Clone, Debug)]
pub(super) struct Guess {
    /// `var.NAME` or `local.NAME`.
    pub(super) target: String,
    pub(super) origin: Origin,
    /// The first is the one in use.
    pub(super) candidates: Vec<String>,
    /// Unknown until apply, as an attribute of a new resource is.
    pub(super) deferred: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// The report's prose or its error gives the value, so it is never changed.
    Stated,
    Undeclared,
    /// Stands in for this expression, which reads this resource, data source or module.
    Unshown {
        target: String,
        expression: String,
    },
    /// Fills the argument that this describes.
    Argument(String),
}

impl Guess {
    pub(super) fn value(&self) -> &str {
        self.candidates.first().map_or("null", String::as_str)
    }

    /// The string that it is, or that it starts with if it is a list.
    pub(super) fn text(&self) -> &str {
        let text = self.value().trim_start_matches('[').strip_prefix('"');
        text.and_then(|it| it.split('"').next()).unwrap_or_default()
    }

    pub(super) fn advance(&mut self) -> bool {
        let has_more = self.candidates.len() > 1;
        if has_more {
            self.candidates.remove(0);
        }
        has_more
    }

    pub(super) fn describe(&self) -> String {
        let (target, value) = (&self.target, self.value());
        match &self.origin {
            Origin::Stated => format!("Set {target} to {value}, as the report says"),
            Origin::Undeclared => format!("Guessed {value} for {target}"),
            Origin::Argument(argument) => format!("Guessed {value} for {argument}"),
            Origin::Unshown { target, expression } if expression == value => {
                format!("Declared {target}, which the report does not show")
            }
            Origin::Unshown { expression, .. } => {
                let when = if self.deferred {
                    ", unknown until apply"
                } else {
                    ""
                };
                format!("Used {value} in place of {expression}{when}")
            }
        }
    }
}

/// The revision with a declaration or an input for each guess that it needs.
pub(super) fn supply(
    revision: &Configuration,
    guesses: &[Guess],
    engine: &Version,
    are_sensitive: bool,
) -> Configuration {
    let mut supplied = revision.clone();
    if guesses.is_empty() {
        return supplied;
    }
    let root = Module::read(&revision.files, &revision.root);
    let declared: BTreeSet<String> = root
        .nodes()
        .flat_map(|(_, node)| declared_by(node))
        .collect();
    let used: BTreeSet<String> = (root.files.iter())
        .flat_map(Outline::uses)
        .map(|reference| reference.target.clone())
        .collect();
    let (mut declarations, mut inputs) = (String::new(), String::new());
    let mark = if are_sensitive {
        "  sensitive = true\n"
    } else {
        ""
    };
    for guess in guesses {
        let (kind, name) = guess.target.split_once('.').unwrap_or_default();
        let value = guess.value();
        let _ = match (kind, declared.contains(&guess.target)) {
            ("var", true) => writeln!(inputs, "{name} = {value}"),
            (_, declared) if declared || !used.contains(&guess.target) => Ok(()),
            ("var", _) => writeln!(
                declarations,
                "variable \"{name}\" {{\n  default = {value}\n{mark}}}\n"
            ),
            _ if !guess.deferred => writeln!(declarations, "locals {{\n  {name} = {value}\n}}\n"),
            _ if has_terraform_data(engine) => writeln!(
                declarations,
                "resource \"terraform_data\" \"{name}\" {{\n  input = {value}\n}}\n\n\
                 locals {{\n  {name} = terraform_data.{name}.output\n}}\n"
            ),
            _ => writeln!(
                declarations,
                "locals {{\n  {name} = timestamp() == \"\" ? null : {value}\n}}\n"
            ),
        };
    }
    for (name, text) in [(DECLARATIONS, declarations), (INPUTS, inputs)] {
        if let Some(path) = join(&revision.root, name).filter(|_| !text.is_empty()) {
            supplied.files.put(&path, format!("{}\n", text.trim_end()));
        }
    }
    supplied
}

pub(super) fn has_terraform_data(engine: &Version) -> bool {
    *engine >= Version::new(1, 4, 0)
}

pub(super) fn has_bare_expressions(engine: &Version) -> bool {
    *engine >= Version::new(0, 12, 0)
}

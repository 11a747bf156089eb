//! The outputs of one root, as another reads them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// What one `terraform_remote_state`, `tfe_outputs` or `dependency` block finds on one commit.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LinkedOutputs {
    /// The root that they come from.
    pub(crate) producer: String,
    /// All that its state has. One that was not built has no value.
    pub(crate) values: BTreeMap<String, Option<OutputValue>>,
    /// Those that are read, or that the base has, and that its state has not.
    pub(crate) lacking: BTreeSet<String>,
    /// They come from a snapshot or the settings, and so are the same whatever the block asks for.
    /// Of any other look-up than a state's, they are some of its attributes.
    pub(crate) is_recorded: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct OutputValue {
    pub(crate) value: Value,
    /// As a state writes a type.
    pub(crate) kind: Value,
    /// Unlike `value` in each part that is a guess. Two parts are alike here if they are one guess.
    pub(crate) varied: Value,
    /// What a report may show of it.
    pub(crate) shown: Value,
}

impl OutputValue {
    pub(crate) fn written(value: Value) -> Self {
        Self {
            kind: Value::Null,
            varied: value.clone(),
            shown: value.clone(),
            value,
        }
    }

    /// Whether it is as good as written out in the reader: no part is a guess or hidden.
    pub(crate) fn is_plain(&self) -> bool {
        self.value == self.varied && self.value == self.shown
    }
}

/// Some of a root's outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct OutputNames {
    pub(crate) named: BTreeSet<String>,
    /// Any other may be among them too.
    pub(crate) is_open: bool,
}

impl OutputNames {
    pub(crate) fn all() -> Self {
        Self {
            named: BTreeSet::new(),
            is_open: true,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.named.is_empty() && !self.is_open
    }

    pub(crate) fn includes(&self, name: &str) -> bool {
        self.is_open || self.named.contains(name)
    }

    /// `None` stands for any.
    pub(crate) fn add(&mut self, name: Option<&str>) {
        self.is_open |= name.is_none();
        self.named.extend(name.map(str::to_owned));
    }

    pub(crate) fn shared_with(&self, other: &Self) -> Self {
        let either = self.named.union(&other.named);
        let both = either.filter(|it| self.includes(it) && other.includes(it));
        Self {
            named: both.cloned().collect(),
            is_open: self.is_open && other.is_open,
        }
    }
}

//! The ways in which the head is broken, and whether another release is broken alike.

use super::{Comparison, Finding};
use crate::model::{Action, Judgement, Outcome};

#[derive(Clone, Debug)]
pub(crate) enum Break {
    Error(Box<Finding>),
    Destroys(Action, String),
}

impl Break {
    /// Releases reword their errors, so one on the same line is the same.
    pub(crate) fn is_among(&self, others: &[Self]) -> bool {
        let place = |it: &Finding| it.diagnostic.file.clone().zip(it.diagnostic.line);
        others.iter().any(|other| match (self, other) {
            (Self::Error(one), Self::Error(other)) => {
                one.reads_as(other) || (place(one).is_some() && place(one) == place(other))
            }
            (Self::Destroys(action, address), Self::Destroys(how, what)) => {
                (action, address) == (how, what)
            }
            _ => false,
        })
    }

    fn describe(&self) -> String {
        match self {
            Self::Error(error) => error.text().0,
            Self::Destroys(action, address) => format!("{address} is {}d", action.verb()),
        }
    }
}

impl Comparison {
    /// New errors, and the replacements and deletions that rest on no placeholder.
    pub(crate) fn breaks(&self) -> Vec<Break> {
        let errors = self.findings.iter().filter(|it| it.is_new_error());
        let destroyed = self.changes.iter().filter(|it| it.certainly_destroys());
        errors
            .map(|it| Break::Error(Box::new(it.clone())))
            .chain(destroyed.map(|it| Break::Destroys(it.action, it.address.clone())))
            .collect()
    }

    /// Only a break that is not among `tolerated` keeps a release from passing.
    pub(crate) fn judge(&self, sought: &[Break], tolerated: &[Break]) -> Judgement {
        let mut breaks = self.breaks();
        breaks.retain(|it| !it.is_among(tolerated));
        let is_shallow = self.is_shallow() || !self.baseline_works;
        let (outcome, note) = match (breaks.first(), self.obstacle()) {
            _ if breaks.iter().any(|it| it.is_among(sought)) => (Outcome::Fails, None),
            (Some(other), _) => (Outcome::Differs, Some(other.describe())),
            (None, Some(doubt)) if is_shallow => (Outcome::Skipped, Some(doubt)),
            (None, _) => (Outcome::Passes, None),
        };
        Judgement { outcome, note }
    }
}

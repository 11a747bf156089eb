//! From a reported symptom to the signature that a run must match.

use crate::failure::signature::{Resource, Signature, Symptom};
use crate::model::ReportedChange;
use itertools::Itertools;

/// A log may hold thousands of distinct errors, and each is compared with every observed one.
pub(super) const MOST_SIGNATURES: usize = 20;

pub(super) fn of_change(change: &ReportedChange) -> Signature {
    on(
        std::slice::from_ref(&change.address),
        Symptom::Change(change.clone()),
    )
}

pub(super) fn on(addresses: &[String], symptom: Symptom) -> Signature {
    Signature {
        resources: addresses
            .iter()
            .filter_map(|address| Resource::at(address))
            .sorted()
            .dedup()
            .collect(),
        ..Signature::anywhere(symptom)
    }
}

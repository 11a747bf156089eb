//! What changed on the wire between two releases.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::model::{Calls, Record, Version};

const MOST_NAMED: usize = 4;

/// A release, and the record of each of its steps by name.
type Run<'a> = (&'a Version, &'a [(&'a str, &'a Record)]);

/// A sentence for each difference in the kinds of call made. Counts and order vary from run to run, and are ignored.
pub(crate) fn wire_difference(good: Run<'_>, bad: Run<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    for (index, ((step, before), (other_step, after))) in good.1.iter().zip(bad.1).enumerate() {
        if step != other_step {
            break;
        }
        let (before, after) = (names(before), names(after));
        let added = only_in((bad.0, &after), (good.0, &before), step);
        let mut dropped = only_in((good.0, &before), (bad.0, &after), step);
        if index + 1 == bad.1.len() {
            dropped
                .iter_mut()
                .for_each(|text| text.push_str(", perhaps because it fails first"));
        }
        sentences.extend(added.into_iter().chain(dropped));
    }
    sentences.into_iter().unique().collect()
}

/// The same for two runs that both came to their end, whichever step made each call.
pub(crate) fn changed_calls(old: (&Version, &Calls), new: (&Version, &Calls)) -> Vec<String> {
    let [before, after] = [old.1, new.1].map(all_names);
    let (old, new) = ((old.0, &before), (new.0, &after));
    let changes = [only_in(new, old, "apply"), only_in(old, new, "apply")];
    changes.into_iter().flatten().collect()
}

/// Whether every kind of call in one run is in the other too.
pub(crate) fn asks_no_more(calls: &Calls, than: &Calls) -> bool {
    all_names(calls).is_subset(&all_names(than))
}

fn all_names(calls: &Calls) -> BTreeSet<&str> {
    calls.iter().flat_map(|(_, it)| names(it)).collect()
}

fn names(record: &Record) -> BTreeSet<&str> {
    record.calls.iter().map(|call| call.name.as_str()).collect()
}

fn only_in(
    (sender, sent): (&Version, &BTreeSet<&str>),
    (other, others): (&Version, &BTreeSet<&str>),
    step: &str,
) -> Option<String> {
    let extra: Vec<_> = sent.difference(others).collect();
    let named = extra.iter().take(MOST_NAMED).join(", ");
    let more = match extra.len().saturating_sub(MOST_NAMED) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let contrast = if others.is_empty() {
        "sends nothing"
    } else {
        "does not"
    };
    (!extra.is_empty())
        .then(|| format!("{sender} sends {named}{more} during {step}; {other} {contrast}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Call;

    fn difference(good: &[&str], bad: &[&str]) -> Vec<String> {
        let [good, bad] = [good, bad].map(|names| Record {
            calls: names
                .iter()
                .map(|name| Call {
                    is_write: false,
                    name: (*name).to_owned(),
                    status: 200,
                })
                .collect(),
            ..Record::default()
        });
        wire_difference(
            (&Version::new(1, 3, 0), &[("plan", &good), ("apply", &good)]),
            (&Version::new(1, 4, 0), &[("plan", &bad)]),
        )
    }

    #[test]
    fn a_new_call_is_named_with_its_step() {
        assert_eq!(
            difference(&[], &["PUT /v1/job/x/plan"]),
            ["1.4.0 sends PUT /v1/job/x/plan during plan; 1.3.0 sends nothing"]
        );
    }

    #[test]
    fn a_missing_call_may_be_the_failures_doing() {
        assert_eq!(
            difference(&["a", "b"], &["a"]),
            ["1.3.0 sends b during plan; 1.4.0 does not, perhaps because it fails first"]
        );
    }

    #[test]
    fn order_and_repeats_are_no_difference() {
        assert!(difference(&["a", "b"], &["b", "a", "a"]).is_empty());
    }
}

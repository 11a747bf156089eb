//! What the settings object to in a check, and what a label has accepted.

use globset::GlobMatcher;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::{Check, CheckVerdict, Doubt, Edit, Gate, Objection, RootCheck};
use crate::hcl::graph::without_indexes;

/// The settings for one root.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) deletions_fail: bool,
    /// The resource types that may not go even so.
    pub(crate) protected: Vec<GlobMatcher>,
    pub(crate) inconclusive_fails: bool,
}

/// The kinds of doubt behind which there can be an error, but no deletion.
const HARMLESS: [&str; 4] = ["may-fail", "test", "unknown-object", "unset-variable"];

impl Rules {
    /// Without an address, whether any resource is.
    fn protects(&self, address: Option<&str>) -> bool {
        let address = address.map(without_indexes);
        let kind = address.as_ref().and_then(|it| it.rsplit('.').nth(1));
        self.deletions_fail
            || self
                .protected
                .iter()
                .any(|it| kind.is_none_or(|kind| it.is_match(kind)))
    }
}

impl Objection {
    /// `scope` is what else must stay as it is for it to be the same.
    fn new(gate: Gate, root: Option<String>, subject: String, scope: &str) -> Self {
        let digest = Sha256::digest(format!("{gate:?} {root:?} {subject:?} {scope:?}"));
        Self {
            gate,
            root,
            subject,
            id: hex::encode(&digest[..10]),
            accepted: false,
        }
    }
}

impl RootCheck {
    fn is_added(&self, address: &str) -> bool {
        let address = without_indexes(address);
        let holds = |block: &str| {
            address
                .strip_prefix(block)
                .is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        self.blocks
            .iter()
            .any(|it| it.edit == Edit::Added && holds(&it.address))
    }

    fn may_hide_a_deletion(&self, doubt: &Doubt, rules: &Rules) -> bool {
        let address = doubt.address.as_deref();
        match doubt.kind.as_str() {
            // What it would drag along has doubts of its own.
            "may-destroy" => rules.protects(address),
            "guess" | "not-run" if address.is_some_and(|it| self.is_added(it)) => false,
            kind => !HARMLESS.contains(&kind) && rules.protects(None),
        }
    }

    /// Each with whether it is a certain deletion.
    fn objections(&self, rules: &Rules, is_new: bool) -> Vec<(Objection, bool)> {
        let environment = self
            .environment
            .iter()
            .map(|it| format!(" ({it})"))
            .join("");
        let objection = |gate, subject, scope: &str| {
            Objection::new(
                gate,
                Some(format!("{}{environment}", self.path)),
                subject,
                scope,
            )
        };
        let destroyed = self
            .changes
            .iter()
            .filter(|it| it.destroys() && rules.protects(Some(&it.address)));
        let destroyed = destroyed.map(|it| format!("{} {}", it.action.verb(), it.address));
        let mut found = destroyed
            .map(|it| (objection(Gate::Deletions, it, ""), true))
            .collect_vec();
        // A doubt about the whole root covers whatever a later push edits.
        let blocks = format!("{:?}", self.blocks);
        for doubt in &self.doubts {
            let subject = [&doubt.kind]
                .into_iter()
                .chain(doubt.address.as_ref().or(doubt.file.as_ref()))
                .join(" ");
            let scope = if doubt.address.is_none() { &blocks } else { "" };
            let gates = [
                (!is_new && self.may_hide_a_deletion(doubt, rules)).then_some(Gate::Deletions),
                rules.inconclusive_fails.then_some(Gate::Inconclusive),
            ];
            found.extend(
                gates
                    .into_iter()
                    .flatten()
                    .map(|it| (objection(it, subject.clone(), scope), false)),
            );
        }
        found
    }
}

impl Check {
    /// Returns whether it stands.
    fn object(&mut self, mut objection: Objection) -> bool {
        let acceptance = self.acceptances.iter().find(|it| it.gate == objection.gate);
        objection.accepted = acceptance
            .is_some_and(|it| it.ids.as_ref().is_none_or(|it| it.contains(&objection.id)));
        let stands = !objection.accepted;
        self.objections.push(objection);
        stands
    }

    /// `is_new` if it has no state to lose.
    pub(crate) fn add_root(&mut self, mut root: RootCheck, rules: &Rules, is_new: bool) {
        for (objection, is_certain) in root.objections(rules, is_new) {
            if self.object(objection) && is_certain && root.verdict != CheckVerdict::Failed {
                root.verdict = CheckVerdict::Failed;
                root.reason = Some(
                    "It deletes or replaces resources that `deletions` or `protected` guards."
                        .to_owned(),
                );
            }
        }
        self.roots.push(root);
    }

    /// Once every root is added. `rules` are those of no root in particular.
    pub(crate) fn gated(mut self, rules: &Rules) -> Self {
        let gates = [
            rules.protects(None).then_some(Gate::Deletions),
            rules.inconclusive_fails.then_some(Gate::Inconclusive),
        ];
        for (file, gate) in self
            .unread_files
            .clone()
            .iter()
            .cartesian_product(gates.into_iter().flatten())
        {
            self.object(Objection::new(gate, None, format!("unread {file}"), ""));
        }
        for acceptance in &mut self.acceptances {
            let own = self
                .objections
                .iter()
                .filter(|it| it.gate == acceptance.gate);
            acceptance
                .ids
                .get_or_insert_with(|| own.map(|it| it.id.clone()).collect());
        }
        let mut check = self.concluded();
        check.inconclusive_fails = match check.verdict {
            CheckVerdict::Inconclusive => check.objections.iter().any(|it| !it.accepted),
            _ => rules.inconclusive_fails,
        };
        check
    }
}

#[cfg(test)]
mod tests {
    use globset::Glob;
    use serde_json::json;

    use super::*;
    use crate::report::Acceptance;

    /// With a certain deletion, or with a doubt of this kind.
    fn root(kind: &str, address: &str) -> RootCheck {
        let deletion = json!({"address": address, "action": "delete", "attributes": [], "forced_by": [], "unverified": false});
        let doubt = json!({"kind": kind, "address": address, "reason": "", "next_step": ""});
        let mut root = match kind {
            "delete" => json!({"verdict": "passed", "changes": [deletion]}),
            _ => json!({"verdict": "inconclusive", "doubts": [doubt]}),
        };
        root["blocks"] = json!([{"address": "module.new", "edit": "added"}]);
        serde_json::from_value(root).unwrap()
    }

    fn gated(root: RootCheck, rules: &Rules, acceptances: Vec<Acceptance>) -> Check {
        let mut check = Check {
            acceptances,
            ..Check::default()
        };
        check.add_root(root, rules, false);
        check.gated(rules)
    }

    #[test]
    fn deletions_fail_whenever_one_cannot_be_ruled_out() {
        let rules = Rules {
            deletions_fail: true,
            ..Rules::default()
        };
        for (kind, address, fails) in [
            ("delete", "a_b.c", true),
            ("may-destroy", "a_b.c", true),
            ("not-run", "a_b.c", true),
            ("a-kind-from-later", "a_b.c", true),
            ("not-run", "module.new[0].a_b.c", false),
            ("may-fail", "a_b.c", false),
        ] {
            assert_eq!(
                gated(root(kind, address), &rules, vec![]).failed(),
                fails,
                "{kind} {address}"
            );
            assert!(!gated(root(kind, address), &Rules::default(), vec![]).failed());
        }
    }

    #[test]
    fn only_protected_types_must_stay() {
        let protected = vec![Glob::new("aws_db_*").unwrap().compile_matcher()];
        let rules = Rules {
            protected,
            ..Rules::default()
        };
        for kind in ["delete", "may-destroy"] {
            let fails = |address| gated(root(kind, address), &rules, vec![]).failed();
            assert!(fails("module.a.aws_db_instance.b[\"x.y\"]"));
            assert!(!fails("module.aws_db_x.aws_sns_topic.b"));
        }
    }

    #[test]
    fn an_acceptance_holds_for_its_own_gate_and_objections() {
        let rules = Rules {
            inconclusive_fails: true,
            ..Rules::default()
        };
        let all = |gate| {
            vec![Acceptance {
                gate,
                by: None,
                ids: None,
            }]
        };
        assert!(gated(root("guess", "a_b.c"), &rules, all(Gate::Deletions)).failed());
        let first = gated(root("guess", "a_b.c"), &rules, all(Gate::Inconclusive));
        assert!(!first.failed());
        assert!(!gated(root("guess", "a_b.c"), &rules, first.acceptances.clone()).failed());
        assert!(gated(root("guess", "a_b.d"), &rules, first.acceptances).failed());
    }
}

//! The result of `check`.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Acceptance, Bisection, Doubt, Link, Objection, OutputChange, Shard, Transfer};
use crate::hcl::graph::without_indexes;
use crate::model::bad_input;
use crate::text::pattern;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Check {
    pub(crate) verdict: CheckVerdict,
    /// Null outside a git repository.
    pub(crate) commit: Option<String>,
    /// The commit compared with. Null means that every root was built from empty.
    pub(crate) base: Option<String>,
    pub(crate) shard: Option<Shard>,
    /// Where the providers came from: `registry`, `conda-forge` or `mirror`.
    pub(crate) source: String,
    /// The roots that the change affects.
    pub(crate) roots: Vec<RootCheck>,
    /// How many others there are.
    pub(crate) unaffected: usize,
    /// Changed files that look like the engine's input, and that no checked root read.
    #[serde(default)]
    pub(crate) unread_files: Vec<String>,
    /// Whether an inconclusive verdict fails this check.
    #[serde(default)]
    pub(crate) inconclusive_fails: bool,
    /// What `deletions`, `protected` and `inconclusive` object to.
    #[serde(default)]
    pub(crate) objections: Vec<Objection>,
    #[serde(default)]
    pub(crate) acceptances: Vec<Acceptance>,
}

/// From best to worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CheckVerdict {
    Passed,
    #[default]
    Inconclusive,
    Failed,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Depth {
    #[default]
    Validate,
    Plan,
    Apply,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct RootCheck {
    /// From the top of the repository; `.` for the top itself.
    pub(crate) path: String,
    /// The workspace or variable file that it ran with, if one was found; for a unit, the pipeline's variables.
    pub(crate) environment: Option<String>,
    /// The entry of `tfsleuth.toml` that would pin that environment.
    pub(crate) settings_entry: Option<String>,
    pub(crate) verdict: CheckVerdict,
    /// Why it failed or is inconclusive.
    pub(crate) reason: Option<String>,
    /// All that keeps it from passing, but for errors and certain deletions.
    pub(crate) doubts: Vec<Doubt>,
    /// What the change was planned on.
    pub(crate) state: StateKind,
    /// Set if `state` is `snapshot`.
    pub(crate) snapshot: Option<SnapshotFacts>,
    /// The run ended or broke before this root had a result.
    pub(crate) unreached: bool,
    /// The deepest step that ran.
    pub(crate) depth: Depth,
    pub(crate) coverage: Coverage,
    pub(crate) unverified: Vec<Unverified>,
    /// The certain ones.
    pub(crate) changes: Vec<ResourceChange>,
    /// Those that rest on what only the real account knows.
    pub(crate) possible_changes: Vec<ResourceChange>,
    /// What the text of the change shows, whether or not anything ran.
    pub(crate) blocks: Vec<EditedBlock>,
    /// `moved` blocks that were run, and that keep an object which the change deletes.
    pub(crate) moved_blocks: Vec<String>,
    /// Objects that it deletes and another root creates.
    pub(crate) transfers: Vec<Transfer>,
    pub(crate) changed_outputs: Vec<String>,
    /// The same outputs, with their values.
    pub(crate) output_changes: Vec<OutputChange>,
    /// The other roots of the repository that it reads.
    pub(crate) reads: Vec<Link>,
    pub(crate) diagnostics: Vec<Finding>,
    /// Set when a provider that the change moves is to blame. `last_good` is the newest safe release.
    pub(crate) bisection: Option<Bisection>,
    /// The engine and each provider, with the release that ran.
    pub(crate) releases: BTreeMap<String, String>,
    /// Caveats, such as a release that stood in for one that could not be had.
    pub(crate) notes: Vec<String>,
    pub(crate) seconds: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StateKind {
    /// What the base commit builds from empty.
    #[default]
    Simulated,
    /// The real state, without its secrets.
    Snapshot,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SnapshotFacts {
    /// The commit that was applied.
    pub(crate) commit: String,
    /// In RFC 3339.
    pub(crate) made_at: String,
    /// Whole hours from then to the check.
    pub(crate) age_hours: u64,
    /// What the base itself plans on it, within the slice. None of it is the change's doing.
    pub(crate) unapplied: Vec<Unapplied>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Unapplied {
    pub(crate) address: String,
    pub(crate) action: ChangeAction,
}

/// In managed resource instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Coverage {
    /// Those that the real provider planned.
    #[serde(default)]
    pub(crate) planned: usize,
    /// Those that were really applied.
    pub(crate) exercised: usize,
    pub(crate) total: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Unverified {
    pub(crate) address: String,
    pub(crate) reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ResourceChange {
    pub(crate) address: String,
    pub(crate) action: ChangeAction,
    pub(crate) moved_from: Option<String>,
    /// The attributes that an update or a replacement changes.
    pub(crate) attributes: Vec<String>,
    /// The attributes that force a replacement.
    pub(crate) forced_by: Vec<String>,
    /// It rests on a placeholder, so the real plan may differ.
    pub(crate) unverified: bool,
    /// Of a possible change, the values that decide it.
    #[serde(default)]
    pub(crate) depends_on: Vec<String>,
    /// Of one that only some of the values tried have, which: "`env` is `prod`".
    #[serde(default)]
    pub(crate) when: Option<String>,
    /// The replaced resources that it changes because of.
    #[serde(default)]
    pub(crate) caused_by: Vec<String>,
    /// The edits that reached it: blocks and values by address, files by path, and releases.
    #[serde(default)]
    pub(crate) edits: Vec<String>,
    /// Of an object that is destroyed, up to five arguments that tell which it is, as `name = "orders"`.
    /// Empty if `check.values` is false.
    #[serde(default)]
    pub(crate) lost: Vec<String>,
    /// The actions that it triggers. None was run.
    #[serde(default)]
    pub(crate) actions: Vec<Invocation>,
    /// Its values, as lines that start with `+`, `-`, `!` or a space. Empty if `check.values` is false.
    #[serde(default)]
    pub(crate) diff: Vec<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Invocation {
    pub(crate) address: String,
    /// As `events` spells it: `after_update`.
    pub(crate) event: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChangeAction {
    Delete,
    Replace,
    Create,
    Update,
    Move,
    Import,
    Forget,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Finding {
    pub(crate) severity: FindingSeverity,
    /// `format`, `init`, `validate`, `plan`, `apply`, `second-plan` or `test`.
    pub(crate) step: String,
    pub(crate) summary: String,
    pub(crate) detail: String,
    /// From the top of the repository.
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
    pub(crate) address: Option<String>,
    /// False if the base commit has it too. Only a new error fails the check.
    pub(crate) new: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FindingSeverity {
    #[default]
    Error,
    Warning,
}

/// A new finding, a deletion or a replacement, at its place in the repository. Not yet redacted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Annotation {
    pub(crate) severity: FindingSeverity,
    pub(crate) file: String,
    pub(crate) line: u32,
    /// A finding's step, or `delete` or `replace`.
    pub(crate) rule: String,
    pub(crate) title: String,
    pub(crate) message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct EditedBlock {
    pub(crate) address: String,
    pub(crate) edit: Edit,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Edit {
    Added,
    Removed,
    Edited,
}

impl ChangeAction {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Replace => "replace",
            Self::Create => "create",
            Self::Update => "update",
            Self::Move => "move",
            Self::Import => "import",
            Self::Forget => "forget",
        }
    }
}

/// Such as `1 to delete` and `2 to create`, the most destructive first.
pub(super) fn totals<'a>(changes: impl Iterator<Item = &'a ResourceChange>) -> Vec<String> {
    let actions = changes.map(|change| change.action).sorted();
    (actions.dedup_with_count())
        .map(|(count, action)| format!("{count} to {}", action.verb()))
        .collect()
}

impl ResourceChange {
    pub(crate) fn destroys(&self) -> bool {
        matches!(self.action, ChangeAction::Delete | ChangeAction::Replace)
    }

    /// Whether its type's name says that it is a database, a disk, a bucket, a key or the like.
    pub(crate) fn holds_data(&self) -> bool {
        let stores = pattern!(
            r"(?x) _(?: bucket | dataset | database | db | disk | file_system | repository | secret | snapshot
                | vault | volume(?:_claim)?(?:_v1)? | log_group | queue | stream | storage_(?:account|container|share)
                | (?:kms|crypto|vault|private)_key | key_ring | (?:dynamodb|bigquery|bigtable|storage)_table
                | (?:db|database|sql|spanner|bigtable|filestore|redis|rds|docdb|neptune|redshift|elasticache|msk|alloydb)_(?:instance|cluster)
                | (?:sql|flexible)_server | cosmosdb_account | replication_group | (?:elastic|open)search_domain )\.[^.]+$"
        );
        stores.is_match(&without_indexes(&self.address))
    }

    fn annotation(&self) -> Option<Annotation> {
        let rule = self.destroys().then(|| self.action.verb())?;
        let title = format!("{} will be {rule}d", self.address);
        Some(Annotation {
            severity: FindingSeverity::Warning,
            file: self.file.clone().filter(|_| !self.unverified)?,
            line: self.line.unwrap_or(1),
            rule: rule.to_owned(),
            message: match self.forced_by.as_slice() {
                [] => format!("{title}."),
                forcing => format!("{title}, because of {}.", forcing.join(", ")),
            },
            title,
        })
    }
}

impl RootCheck {
    pub(crate) fn has_no_result(&self) -> bool {
        self.verdict == CheckVerdict::Inconclusive && self.depth == Depth::Validate
    }

    pub(crate) fn destroys(&self) -> bool {
        self.changes.iter().any(ResourceChange::destroys)
    }
}

impl Finding {
    pub(crate) fn is_new_error(&self) -> bool {
        self.new && self.severity == FindingSeverity::Error
    }

    fn annotation(&self) -> Option<Annotation> {
        Some(Annotation {
            severity: self.severity,
            file: self.file.clone().filter(|_| self.new)?,
            line: self.line.unwrap_or(1),
            rule: self.step.clone(),
            title: self.summary.clone(),
            message: match self.detail.as_str() {
                "" => self.summary.clone(),
                detail => detail.to_owned(),
            },
        })
    }
}

impl Check {
    /// Sorts the roots, and takes the worst of their verdicts.
    pub(crate) fn concluded(mut self) -> Self {
        self.roots
            .sort_by(|a, b| (&a.path, &a.environment).cmp(&(&b.path, &b.environment)));
        self.objections.sort();
        self.objections.dedup();
        let unread = self
            .unread_files
            .first()
            .map(|_| CheckVerdict::Inconclusive);
        let worst = self
            .roots
            .iter()
            .map(|root| root.verdict)
            .chain(unread)
            .max();
        self.verdict = worst.unwrap_or(CheckVerdict::Passed);
        self
    }

    pub(crate) fn failed(&self) -> bool {
        self.verdict == CheckVerdict::Failed
            || (self.inconclusive_fails && self.verdict == CheckVerdict::Inconclusive)
    }

    pub(crate) fn destroys(&self) -> bool {
        self.roots.iter().any(RootCheck::destroys)
    }

    /// Why a root has no result, if one has none. That is never a pass.
    pub(crate) fn unfinished(&self) -> Option<String> {
        let root = self.roots.iter().find(|root| root.unreached)?;
        let reason = root.reason.as_deref().unwrap_or("no reason was recorded");
        Some(format!("{} was not checked: {reason}", root.path))
    }

    /// The verdict in one line, with none of the user's text.
    pub(crate) fn headline(&self) -> String {
        let verdict = match self.verdict {
            _ if self.unfinished().is_some() => "Check incomplete",
            CheckVerdict::Passed => "Check passed",
            CheckVerdict::Inconclusive => "Check inconclusive",
            CheckVerdict::Failed => "Check failed",
        };
        let findings = self.roots.iter().flat_map(|root| &root.diagnostics);
        let errors = match findings.filter(|finding| finding.is_new_error()).count() {
            0 => None,
            1 => Some("1 new error".to_owned()),
            errors => Some(format!("{errors} new errors")),
        };
        let changes = totals(self.roots.iter().flat_map(|root| &root.changes));
        let unread = match self.unread_files.len() {
            0 => None,
            1 => Some("1 changed file not read".to_owned()),
            files => Some(format!("{files} changed files not read")),
        };
        let possible = match self.roots.iter().map(|it| it.possible_changes.len()).sum() {
            0_usize => None,
            1 => Some("1 possible change".to_owned()),
            changes => Some(format!("{changes} possible changes")),
        };
        let environments = self
            .roots
            .iter()
            .filter_map(|it| it.environment.as_ref())
            .unique()
            .count();
        let summary = match errors
            .into_iter()
            .chain(changes)
            .chain(possible)
            .chain(unread)
            .join(", ")
        {
            summary if !summary.is_empty() && environments > 1 => {
                format!("{summary}, across {environments} environments")
            }
            summary if !summary.is_empty() => summary,
            _ if self.roots.is_empty() => "no root is affected".to_owned(),
            _ if self.verdict == CheckVerdict::Passed => "no resource changes".to_owned(),
            _ => return verdict.to_owned(),
        };
        format!("{verdict}: {summary}")
    }

    /// Errors first. What several roots share through a module is listed once.
    pub(crate) fn annotations(&self) -> Vec<Annotation> {
        let of_roots = self.roots.iter().flat_map(|root| {
            let findings = root.diagnostics.iter().filter_map(Finding::annotation);
            findings.chain(root.changes.iter().filter_map(ResourceChange::annotation))
        });
        of_roots.sorted().dedup().collect()
    }

    /// Joins the shards of one run. Refuses a set with one missing, repeated or from another run.
    pub(crate) fn merge(parts: Vec<Self>) -> Result<Self> {
        if !parts
            .iter()
            .map(|part| (&part.commit, &part.base))
            .all_equal()
        {
            return Err(bad_input(
                "the reports are not from one run: their commits differ",
            ));
        }
        Shard::require_all(parts.iter().map(|part| part.shard))?;
        let inconclusive = parts
            .iter()
            .filter(|it| it.verdict == CheckVerdict::Inconclusive);
        let fails = inconclusive.map(|it| it.inconclusive_fails).max();
        let mut parts = parts.into_iter();
        let mut whole = parts
            .next()
            .ok_or_else(|| bad_input("there is no report"))?;
        whole.shard = None;
        whole.inconclusive_fails = fails.unwrap_or(whole.inconclusive_fails);
        for part in parts {
            whole.objections.extend(part.objections);
            for (ours, theirs) in whole.acceptances.iter_mut().zip(part.acceptances) {
                ours.ids
                    .get_or_insert_default()
                    .extend(theirs.ids.into_iter().flatten());
            }
            whole.roots.extend(part.roots);
            whole.unaffected = whole.unaffected.saturating_add(part.unaffected);
        }
        Ok(whole.concluded())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shard(index: usize, verdict: CheckVerdict) -> Check {
        let root = RootCheck {
            path: format!("root{index}"),
            verdict,
            ..RootCheck::default()
        };
        Check {
            shard: Some(Shard { index, count: 2 }),
            roots: vec![root],
            ..Check::default()
        }
    }

    #[test]
    fn merging_takes_the_worst_verdict() {
        let parts = vec![
            shard(2, CheckVerdict::Failed),
            shard(1, CheckVerdict::Passed),
        ];
        let whole = Check::merge(parts).unwrap();
        assert_eq!((whole.verdict, whole.shard), (CheckVerdict::Failed, None));
        assert_eq!(whole.roots[0].path, "root1");
    }

    #[test]
    fn merging_refuses_a_missing_repeated_or_foreign_shard() {
        let [first, second] = [1, 2].map(|index| shard(index, CheckVerdict::Passed));
        let foreign = Check {
            commit: Some("other".into()),
            ..second.clone()
        };
        for (parts, why) in [
            (vec![first.clone()], "shard 2/2"),
            (vec![first.clone(), second.clone(), second], "twice"),
            (vec![first, foreign], "one run"),
        ] {
            assert!(Check::merge(parts).unwrap_err().to_string().contains(why));
        }
    }
}

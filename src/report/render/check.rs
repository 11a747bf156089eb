//! The wording of a check: the verdict and what is destroyed first, then the roots and the rest.

use itertools::Itertools;

use super::bisection::short_name;
use super::gate::gates;
use super::snapshot::snapshot;
use crate::hcl::graph::without_indexes;
use crate::report::document::{
    Block, Document, Line, Priority, Tone, code, count, joined, say, status, strong, text,
};
use crate::report::{
    ChangeAction, Check, CheckVerdict, Coverage, Depth, Edit, Finding, FindingSeverity,
    ResourceChange, RootCheck, totals,
};
use crate::text::harmless;

/// A finding, and the roots that have it.
type Shared<'a> = (&'a Finding, Vec<&'a str>);

/// The environments of one root that have the same result.
struct Alike<'a> {
    root: &'a RootCheck,
    environments: Vec<&'a str>,
}

impl Alike<'_> {
    fn name(&self) -> Line {
        say![
            code(&self.root.path),
            (!self.environments.is_empty()).then(|| say![
                " (",
                joined(self.environments.iter().map(code), ", "),
                ")"
            ])
        ]
    }
}

/// More diffs than this are folded.
const MOST_OPEN_DIFFS: usize = 8;
/// Of one kind in one root, more than this are only counted.
const MOST_DOUBTS: usize = 3;
const MOST_EDITS: usize = 3;

impl Check {
    pub(crate) fn document(&self) -> Document {
        let mut document = Document::default();
        let tone = if self.unfinished().is_some() || self.failed() {
            Tone::Bad
        } else if self.verdict == CheckVerdict::Inconclusive {
            Tone::Neutral
        } else if !self.destroys() {
            Tone::Good
        } else {
            Tone::Warning
        };
        document.add(
            Priority::Essential,
            [Block::Title(tone, text(self.headline()))],
        );
        let groups = self.groups();
        let lead = |group: &Alike| (groups.len() > 1).then(|| say![group.name(), ": "]);
        let destroyed = groups
            .iter()
            .flat_map(|group| destruction(group.root).map(|it| say![lead(group), it]));
        document.add(
            Priority::Essential,
            Block::headed_list("Deletions and replacements", destroyed),
        );
        for group in groups.iter().filter(|it| !it.root.moved_blocks.is_empty()) {
            let blocks = group.root.moved_blocks.iter();
            let kept =
                blocks.filter_map(|it| it.lines().find_map(|it| it.strip_prefix("  from = ")));
            let advice = say![
                lead(group),
                "If it is only a matter of names, add this. With it, the plan keeps ",
                joined(kept.map(code), ", "),
                "."
            ];
            document.add(
                Priority::High,
                [
                    Block::Paragraph(advice),
                    Block::code("hcl", &group.root.moved_blocks.join("\n")),
                ],
            );
        }
        document.add(Priority::High, self.transfers());
        document.add(Priority::High, self.across_roots());
        document.add(Priority::High, table(&groups));
        document.add(Priority::High, gates(self));
        let reasons = groups
            .iter()
            .filter(|it| !it.root.diagnostics.iter().any(Finding::is_new_error))
            .filter(|it| it.root.verdict == CheckVerdict::Failed || it.root.doubts.is_empty())
            .filter_map(|it| Some(say![it.name(), ": ", text(it.root.reason.as_ref()?)]));
        document.add(Priority::High, list(reasons));
        let doubts = groups
            .iter()
            .flat_map(|group| doubts(group.root).map(|it| say![lead(group), it]));
        document.add(Priority::High, Block::headed_list("In doubt", doubts));
        let unread = self.unread_files.iter().map(code);
        document.add(
            Priority::High,
            Block::headed_list("Changed, but read by no checked root", unread),
        );
        for root in &self.roots {
            add_bump(&mut document, root);
        }
        for (index, shared) in self.findings(Finding::is_new_error).iter().enumerate() {
            let heading = (index == 0).then(|| Block::heading("Errors"));
            let priority = if index < 5 {
                Priority::High
            } else {
                Priority::Normal
            };
            document.add(priority, heading.into_iter().chain(self.finding(shared)));
        }
        for group in &groups {
            document.add(Priority::Normal, diffs(group, groups.len() > 1));
        }
        let actions = groups
            .iter()
            .flat_map(|group| actions(group.root).map(|it| say![lead(group), it]));
        document.add(
            Priority::High,
            Block::headed_list("Actions that applying it runs", actions),
        );
        let possible = groups.iter().flat_map(|group| {
            group
                .root
                .possible_changes
                .iter()
                .map(|it| say![lead(group), change(it)])
        });
        document.add(
            Priority::Normal,
            Block::headed_list("Possible changes", possible),
        );
        for group in &groups {
            document.add(Priority::Normal, snapshot(group.root, lead(group)));
        }
        let warnings = self.findings(|it| it.new && it.severity == FindingSeverity::Warning);
        let summary = count(warnings.len(), "new warning", "new warnings");
        document.add(Priority::Normal, self.folded(summary, &warnings));
        let old = self.findings(|it| !it.new && it.severity == FindingSeverity::Error);
        let summary = say![
            count(old.len(), "error", "errors"),
            " that the base has too"
        ];
        document.add(Priority::Low, self.folded(summary, &old));
        for group in &groups {
            document.add(Priority::Low, details(group));
        }
        document.add(Priority::Essential, [self.method()]);
        document
    }

    fn groups(&self) -> Vec<Alike<'_>> {
        let result = |it: &RootCheck| {
            serde_json::to_value(RootCheck {
                environment: None,
                settings_entry: None,
                seconds: 0,
                reads: Vec::new(),
                ..it.clone()
            })
            .ok()
        };
        let mut groups: Vec<Alike> = Vec::new();
        for root in &self.roots {
            let environments = Vec::from_iter(root.environment.as_deref());
            match groups
                .iter_mut()
                .find(|it| it.root.path == root.path && result(it.root) == result(root))
            {
                Some(group) => group.environments.extend(environments),
                None => groups.push(Alike { root, environments }),
            }
        }
        groups
    }

    /// One in a shared module is given once.
    fn findings(&self, wanted: impl Fn(&Finding) -> bool) -> Vec<Shared<'_>> {
        fn key(it: &Finding) -> impl Ord {
            (&it.file, it.line, &it.summary, &it.detail)
        }
        let all = self.roots.iter().flat_map(|root| {
            root.diagnostics
                .iter()
                .map(|finding| (finding, vec![root.path.as_str()]))
        });
        let sorted = all
            .filter(|(it, _)| wanted(it))
            .sorted_by_key(|(it, _)| key(it));
        let merged = sorted.coalesce(|mut one, other| {
            if key(one.0) != key(other.0) {
                return Err((one, other));
            }
            one.1.extend(other.1);
            Ok(one)
        });
        merged.collect()
    }

    fn finding(&self, (finding, roots): &Shared) -> Vec<Block> {
        let place = finding.file.as_ref().map(|file| match finding.line {
            Some(line) => code(format!("{file}:{line}")),
            None => code(file),
        });
        let roots = (self.roots.len() > 1)
            .then(|| say!["in ", joined(roots.iter().unique().map(code), ", ")]);
        let facts = [
            place.into(),
            finding.address.as_ref().map(code).into(),
            text(&finding.step),
            roots.into(),
        ];
        let heading = Block::Paragraph(say![
            strong(text(&finding.summary)),
            " (",
            joined(facts, ", "),
            ")"
        ]);
        let detail =
            (!finding.detail.trim().is_empty()).then(|| Block::code("text", &finding.detail));
        [heading].into_iter().chain(detail).collect()
    }

    fn folded(&self, summary: Line, findings: &[Shared]) -> Option<Block> {
        let blocks = findings.iter().flat_map(|shared| self.finding(shared));
        (!findings.is_empty()).then(|| Block::Details(summary, blocks.collect()))
    }

    fn method(&self) -> Block {
        let short = |hash: &String| code(hash.chars().take(7).collect::<String>());
        let commit = self.commit.as_ref().map_or("the files".into(), short);
        let against = match &self.base {
            Some(base) => say![" on top of ", short(base)],
            None => " from empty".into(),
        };
        let shard = self
            .shard
            .map(|shard| say![" Shard ", shard.index, " of ", shard.count, "."]);
        let others = (self.unaffected > 0).then(|| {
            say![
                " ",
                count(self.unaffected, "other root is", "other roots are"),
                " not affected."
            ]
        });
        let ran = match self.roots.iter().filter(|it| it.snapshot.is_some()).count() {
            _ if self.roots.is_empty() => "",
            0 => {
                " It ran in a sandbox with no credentials, on a made-up state: permissions, quotas and drift are not checked."
            }
            all if all == self.roots.len() => {
                " It ran in a sandbox with no credentials: permissions, quotas and drift since the snapshot are not checked."
            }
            _ => {
                " It ran in a sandbox with no credentials, on a made-up state where there is no snapshot: permissions, quotas and later drift are not checked."
            }
        };
        Block::Paragraph(say!["Checked ", commit, against, ".", shard, others, ran])
    }
}

fn result(root: &RootCheck) -> Line {
    match root.verdict {
        _ if root.unreached => status(Tone::Bad, "not reached"),
        CheckVerdict::Passed if root.destroys() => status(Tone::Warning, "passed"),
        CheckVerdict::Passed => status(Tone::Good, "passed"),
        CheckVerdict::Inconclusive => status(Tone::Neutral, "inconclusive"),
        CheckVerdict::Failed => status(Tone::Bad, "failed"),
    }
}

fn depth(depth: Depth) -> &'static str {
    match depth {
        Depth::Validate => "validate",
        Depth::Plan => "plan",
        Depth::Apply => "apply",
    }
}

fn table(groups: &[Alike]) -> Option<Block> {
    let rows = groups
        .iter()
        .sorted_by_key(|it| std::cmp::Reverse(it.root.verdict));
    let rows = rows.map(|group @ Alike { root, .. }| {
        let changes = match totals(root.changes.iter()).join(", ") {
            _ if root.depth == Depth::Validate => "not planned".into(),
            none if none.is_empty() && root.reason.is_some() => "not known".into(),
            none if none.is_empty() && !root.possible_changes.is_empty() => "none certain".into(),
            none if none.is_empty() => "none".into(),
            totals if !root.doubts.is_empty() => text(format!("at least {totals}")),
            totals => text(totals),
        };
        // A full count would read as if the edits in doubt had been planned too.
        let is_telling = root.doubts.is_empty() && root.verdict != CheckVerdict::Inconclusive;
        let coverage = (root.coverage.total > 0 && is_telling).then(|| {
            let Coverage {
                planned,
                exercised,
                total,
            } = root.coverage;
            say![
                planned.max(exercised),
                " of ",
                total,
                " planned, ",
                exercised,
                " applied"
            ]
        });
        vec![
            group.name(),
            result(root),
            changes,
            depth(root.depth).into(),
            coverage.into(),
        ]
    });
    let columns = vec!["Root", "Result", "Changes", "Depth", "Resources"];
    (!groups.is_empty()).then(|| Block::Table(columns, rows.collect()))
}

/// Those of one kind together, and then what to do about them.
fn doubts(root: &RootCheck) -> impl Iterator<Item = Line> {
    let steps = root.doubts.iter().map(|it| &it.next_step).unique();
    steps.map(|next_step| {
        let alike = root
            .doubts
            .iter()
            .filter(|it| it.next_step == *next_step)
            .collect_vec();
        let reasons = alike.iter().take(MOST_DOUBTS).map(|it| text(&it.reason));
        let more = alike.len().checked_sub(MOST_DOUBTS).filter(|it| *it > 0);
        let more = more.map(|it| say![" The same goes for ", it, " more."]);
        say![
            joined(reasons, " "),
            more,
            " ",
            strong("Next:"),
            " ",
            text(next_step)
        ]
    })
}

/// Each with what it drags along.
fn destruction(root: &RootCheck) -> impl Iterator<Item = Line> {
    let dragged = root
        .changes
        .iter()
        .flat_map(|it| it.caused_by.iter().map(move |cause| (cause.as_str(), it)))
        .into_group_map();
    root.changes
        .iter()
        .filter(|it| it.destroys())
        .sorted_by_key(|it| (!it.holds_data(), it.action, !it.caused_by.is_empty()))
        .map(move |it| {
            let others = dragged
                .get(without_indexes(&it.address).as_str())
                .map_or(&[][..], Vec::as_slice);
            let named = others
                .iter()
                .take(5)
                .map(|it| say![it.action.verb(), " ", code(&it.address)]);
            let more = (others.len() > 5).then(|| say![" and ", others.len() - 5, " more"]);
            say![
                change(it),
                (!others.is_empty()).then(|| say!["; with it: ", joined(named, ", "), more]),
                loss(it)
            ]
        })
}

fn actions(root: &RootCheck) -> impl Iterator<Item = Line> {
    let certain = root.changes.iter().map(|it| (it, None));
    let possible = (root.possible_changes.iter()).map(|it| (it, Some(", if that happens")));
    certain.chain(possible).flat_map(|(change, caveat)| {
        change.actions.iter().map(move |it| {
            say![
                code(&it.address),
                ", on ",
                code(&it.event),
                " of ",
                code(&change.address),
                caveat
            ]
        })
    })
}

fn loss(change: &ResourceChange) -> Option<Line> {
    let arguments = joined(change.lost.iter().map(code), ", ");
    match (change.holds_data(), change.lost.is_empty()) {
        (true, true) => Some(say![". ", strong("It holds data.")]),
        (true, false) => Some(say![". ", strong("It holds data:"), " ", arguments]),
        (false, false) => Some(say![". It has ", arguments]),
        (false, true) => None,
    }
}

/// Nothing, if the only one is to its own block.
fn edits_elsewhere(change: &ResourceChange) -> Option<Vec<String>> {
    let (named, more) = change.edits.split_at(change.edits.len().min(MOST_EDITS));
    let more = (!more.is_empty()).then(|| format!("{} more", more.len()));
    (!named.is_empty() && named != [without_indexes(&change.address)])
        .then(|| named.iter().cloned().chain(more).collect())
}

/// What exists comes before what is new, since that is where a mistake costs.
fn diffs(group: &Alike, is_named: bool) -> Vec<Block> {
    let changes = group
        .root
        .changes
        .iter()
        .filter(|it| !it.destroys() || !it.diff.is_empty())
        .sorted_by_key(|it| (it.action == ChangeAction::Create, it.action));
    let (with_values, bare): (Vec<_>, Vec<_>) = changes.partition(|it| !it.diff.is_empty());
    let listing = |it: &&ResourceChange| {
        let from = it
            .moved_from
            .iter()
            .map(|from| format!(" from {from}"))
            .join("");
        let edits = edits_elsewhere(it).into_iter();
        let edits = edits
            .map(|it| format!(", by the edit to {}", harmless::line(&it.join(", "))))
            .join("");
        Block::code(
            "diff",
            &format!(
                "@@ {} {}{from}{edits} @@\n{}",
                it.action.verb(),
                harmless::line(&it.address),
                it.diff.join("\n")
            ),
        )
    };
    let (open, folded) = with_values.split_at(with_values.len().min(MOST_OPEN_DIFFS));
    let folded = (!folded.is_empty()).then(|| {
        Block::Details(
            count(folded.len(), "more change", "more changes"),
            folded.iter().map(listing).collect(),
        )
    });
    let valued = group
        .root
        .output_changes
        .iter()
        .filter(|it| !it.diff.is_empty());
    let values = valued.clone().flat_map(|it| &it.diff).join("\n");
    let values =
        (!values.is_empty()).then(|| Block::code("diff", &format!("@@ outputs @@\n{values}")));
    let outputs = group.root.changed_outputs.iter();
    let outputs = outputs.filter(|name| !valued.clone().any(|it| it.name == **name));
    let outputs = outputs.map(|name| say!["change the output ", code(name)]);
    let blocks = open
        .iter()
        .map(listing)
        .chain(folded)
        .chain(values)
        .chain(list(bare.into_iter().map(change).chain(outputs)))
        .collect_vec();
    let heading = (!blocks.is_empty()).then(|| {
        Block::Heading(say![
            "Changes",
            is_named.then(|| say![" in ", group.name()])
        ])
    });
    heading.into_iter().chain(blocks).collect()
}

fn list(items: impl Iterator<Item = Line>) -> Option<Block> {
    let items = items.collect_vec();
    (!items.is_empty()).then_some(Block::List(items))
}

fn change(change: &ResourceChange) -> Line {
    let names = |lead, names: &[String]| {
        (!names.is_empty()).then(|| say![lead, joined(names.iter().map(code), ", ")])
    };
    let why = match change.action {
        ChangeAction::Replace => names(", forced by ", &change.forced_by),
        _ => names(": ", &change.attributes),
    };
    let from = change
        .moved_from
        .as_ref()
        .map(|from| say![" from ", code(from)]);
    say![
        change.action.verb(),
        " ",
        code(&change.address),
        from,
        why,
        (change.when.as_ref().map(|it| say![", where ", text(it)]))
            .or(names(", depending on ", &change.depends_on))
            .or(change.unverified.then(|| " (unverified)".into())),
        edits_elsewhere(change).and_then(|it| names(", by the edit to ", &it))
    ]
}

fn add_bump(document: &mut Document, root: &RootCheck) {
    let Some(search) = &root.bisection else {
        return;
    };
    let heading = say![
        short_name(&search.subject),
        " ",
        text(&search.reported),
        " breaks ",
        code(&root.path)
    ];
    let safe = search
        .last_good
        .as_ref()
        .map(|good| say![" The newest safe release is ", strong(text(good)), "."]);
    let answer = [
        Block::Heading(heading),
        Block::Paragraph(say![search.answer(), safe]),
    ];
    document.add(
        Priority::High,
        answer.into_iter().chain(list(search.caveats().into_iter())),
    );
    document.add(Priority::Normal, search.remedy());
    let evidence = [search.strip(), search.changes()].concat();
    document.add(
        Priority::Low,
        [Block::Details("The search".into(), evidence)],
    );
}

fn details(group @ Alike { root, .. }: &Alike) -> Option<Block> {
    let by_reason = root
        .unverified
        .iter()
        .sorted_by_key(|it| &it.reason)
        .chunk_by(|it| &it.reason);
    let unverified = by_reason.into_iter().map(|(reason, group)| {
        let all = group.collect_vec();
        let more = (all.len() > 3).then(|| say![" and ", all.len() - 3, " more"]);
        say![
            joined(all.iter().take(3).map(|it| code(&it.address)), ", "),
            more,
            ": ",
            text(reason),
            "."
        ]
    });
    let releases = root
        .releases
        .iter()
        .map(|(name, version)| say![short_name(name), " ", text(version)]);
    let ran = (!root.releases.is_empty()).then(|| say!["Ran with ", joined(releases, ", "), "."]);
    let edits = root.blocks.iter().map(|it| {
        say![
            code(&it.address),
            match it.edit {
                Edit::Added => " is added",
                Edit::Removed => " is removed",
                Edit::Edited => " is edited",
            }
        ]
    });
    let pin = root.settings_entry.iter().flat_map(|it| {
        [
            Block::Paragraph(say![
                "To check only this environment, put this in ",
                code("tfsleuth.toml"),
                ":"
            ]),
            Block::code("toml", it),
        ]
    });
    let blocks = [
        Block::headed_list("In the source", edits),
        Block::headed_list("Unverified", unverified),
        Block::headed_list("Notes", root.notes.iter().map(text).chain(ran)),
        pin.collect(),
    ]
    .concat();
    let unverified =
        (!root.unverified.is_empty()).then(|| say![", ", root.unverified.len(), " unverified"]);
    (!blocks.is_empty())
        .then(|| Block::Details(say!["Details of ", group.name(), unverified], blocks))
}

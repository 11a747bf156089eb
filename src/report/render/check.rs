//! The wording of a check: the verdict and what is destroyed first, then the roots and the rest.

use itertools::Itertools;

use super::bisection::short_name;
use crate::report::document::{
    Block, Document, Line, Priority, Tone, code, count, joined, say, status, strong, text,
};
use crate::report::{
    ChangeAction, Check, CheckVerdict, Coverage, Depth, Edit, Finding, FindingSeverity,
    ResourceChange, RootCheck, totals,
};

/// A finding, and the roots that have it.
type Shared<'a> = (&'a Finding, Vec<&'a str>);

impl Check {
    pub(crate) fn document(&self) -> Document {
        let mut document = Document::default();
        let tone = if self.unfinished().is_some() || self.failed() {
            Tone::Bad
        } else if self.verdict == CheckVerdict::Passed && !self.destroys() {
            Tone::Good
        } else {
            Tone::Warning
        };
        document.add(
            Priority::Essential,
            [Block::Title(tone, text(self.headline()))],
        );
        document.add(Priority::High, self.destruction());
        let possible = self.roots.iter().flat_map(|root| {
            root.possible_changes.iter().map(|it| {
                say![
                    (self.roots.len() > 1).then(|| say![code(&root.path), ": "]),
                    change(it)
                ]
            })
        });
        document.add(Priority::High, self.table());
        document.add(
            Priority::Normal,
            Block::headed_list("Possible changes", possible),
        );
        let reasons = (self.roots.iter())
            .filter(|root| !root.diagnostics.iter().any(Finding::is_new_error))
            .filter_map(|root| Some(say![code(&root.path), ": ", text(root.reason.as_ref()?)]));
        document.add(Priority::High, list(reasons));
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
        let warnings = self.findings(|it| it.new && it.severity == FindingSeverity::Warning);
        let summary = count(warnings.len(), "new warning", "new warnings");
        document.add(Priority::Normal, self.folded(summary, &warnings));
        let old = self.findings(|it| !it.new && it.severity == FindingSeverity::Error);
        let summary = say![
            count(old.len(), "error", "errors"),
            " that the base has too"
        ];
        document.add(Priority::Low, self.folded(summary, &old));
        for root in &self.roots {
            document.add(Priority::Low, details(root));
        }
        document.add(Priority::Essential, [self.method()]);
        document
    }

    fn destruction(&self) -> Vec<Block> {
        let items = self.roots.iter().flat_map(|root| {
            let destroyed = root.changes.iter().filter(|change| change.destroys());
            destroyed.map(|it| {
                say![
                    (self.roots.len() > 1).then(|| say![code(&root.path), ": "]),
                    change(it)
                ]
            })
        });
        Block::headed_list("Deletions and replacements", items)
    }

    fn table(&self) -> Option<Block> {
        let rows = self
            .roots
            .iter()
            .sorted_by_key(|root| std::cmp::Reverse(root.verdict));
        let rows = rows.map(|root| {
            let changes = match totals(root.changes.iter()).join(", ") {
                _ if root.depth == Depth::Validate => "not planned".into(),
                none if none.is_empty() && root.reason.is_some() => "none seen".into(),
                none if none.is_empty() => "none".into(),
                totals => text(totals),
            };
            let coverage = (root.coverage.total > 0).then(|| {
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
                code(&root.path),
                result(root),
                changes,
                depth(root.depth).into(),
                coverage.into(),
            ]
        });
        let columns = vec!["Root", "Result", "Changes", "Depth", "Resources"];
        (!self.roots.is_empty()).then(|| Block::Table(columns, rows.collect()))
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
        let roots =
            (self.roots.len() > 1).then(|| say!["in ", joined(roots.iter().map(code), ", ")]);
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
        let ran = (!self.roots.is_empty()).then_some(
            " It ran in a sandbox with no credentials, on a made-up state: permissions, quotas and drift are not checked.",
        );
        Block::Paragraph(say!["Checked ", commit, against, ".", shard, others, ran])
    }
}

fn result(root: &RootCheck) -> Line {
    match root.verdict {
        _ if root.unreached => status(Tone::Bad, "not reached"),
        CheckVerdict::Passed if root.destroys() => status(Tone::Warning, "passed"),
        CheckVerdict::Passed => status(Tone::Good, "passed"),
        CheckVerdict::Inconclusive => status(Tone::Warning, "inconclusive"),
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
        names(", depending on ", &change.depends_on)
            .or(change.unverified.then(|| " (unverified)".into()))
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

fn details(root: &RootCheck) -> Option<Block> {
    let changes = root.changes.iter().filter(|it| !it.destroys()).map(change);
    let outputs = root
        .changed_outputs
        .iter()
        .map(|name| say!["change the output ", code(name)]);
    let by_reason = root
        .unverified
        .iter()
        .sorted_by_key(|it| &it.reason)
        .chunk_by(|it| &it.reason);
    let unverified = by_reason.into_iter().map(|(reason, group)| {
        say![
            joined(group.map(|it| code(&it.address)), ", "),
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
    let blocks = [
        Block::headed_list("Changes", changes.chain(outputs)),
        Block::headed_list("In the source", edits),
        Block::headed_list("Unverified", unverified),
        Block::headed_list("Notes", root.notes.iter().map(text).chain(ran)),
    ]
    .concat();
    let unverified =
        (!root.unverified.is_empty()).then(|| say![", ", root.unverified.len(), " unverified"]);
    (!blocks.is_empty())
        .then(|| Block::Details(say!["Details of ", code(&root.path), unverified], blocks))
}

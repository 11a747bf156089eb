//! The wording of `release-check`: the report, and the draft of an upgrade guide.

use itertools::Itertools;

use super::bisection::source_caveat;
use super::canary::tone;
use crate::model::Version;
use crate::report::document::{
    Block, Document, Line, Priority, brief, code, count, joined, say, text,
};
use crate::report::{CanaryVerdict, ReleaseCheck, ReleaseFinding, ReleaseFindingKind, Remark};

/// Of one list. The JSON report has them all.
const MOST_ITEMS: usize = 40;
const MOST_CONFIGURATIONS: usize = 10;
const MOST_NAMES: usize = 5;

impl ReleaseCheck {
    pub(crate) fn document(&self) -> Document {
        let mut document = Document::default();
        let title = Block::Title(tone(self.verdict), self.headline());
        document.add(
            Priority::Essential,
            [title, Block::Paragraph(self.coverage())],
        );
        let breaks = self.with_verdict(CanaryVerdict::Breaks);
        document.add(
            Priority::Essential,
            Block::headed_list("Breaks", lines(&breaks)),
        );
        let possible = self.with_verdict(CanaryVerdict::Inconclusive);
        let heading = "Possible breaks, which only a real account can confirm";
        document.add(
            Priority::High,
            Block::headed_list(heading, lines(&possible)),
        );
        document.add(
            Priority::High,
            Block::headed_list("Not judged", remarks(&self.not_judged)),
        );
        let shown = breaks
            .iter()
            .chain(&possible)
            .filter_map(|it| it.evidence());
        for evidence in shown.take(MOST_CONFIGURATIONS) {
            document.add(Priority::Normal, [evidence]);
        }
        document.add(Priority::Normal, self.acceptance(&breaks));
        let (accepted, changes): (Vec<_>, Vec<_>) =
            (self.with_verdict(CanaryVerdict::Changes).into_iter()).partition(|it| it.accepted);
        document.add(
            Priority::High,
            Block::headed_list("Changes", lines(&changes)),
        );
        let (possible, warnings): (Vec<_>, Vec<_>) =
            (self.with_verdict(CanaryVerdict::Safe).into_iter()).partition(|it| it.possible);
        let (advice, warnings): (Vec<_>, Vec<_>) = warnings.into_iter().partition(|it| it.advice);
        for (heading, size, items) in [
            ("Accepted breaks", accepted.len(), lines(&accepted)),
            ("Possible changes", possible.len(), lines(&possible)),
            (
                "Schema changes of other types",
                advice.len(),
                lines(&advice),
            ),
            ("New warnings", warnings.len(), lines(&warnings)),
            (
                "Changed requests",
                self.requests.len(),
                remarks(&self.requests),
            ),
            (
                "Failures under the old release",
                self.failed_already.len(),
                remarks(&self.failed_already),
            ),
        ] {
            let folded = Block::Details(say![heading, " (", size, ")"], vec![Block::List(items)]);
            document.add(Priority::Low, (size > 0).then_some(folded));
        }
        let method = "Each example got a simulated state under the old release and was planned under the new one, in a sandbox with no credentials. ";
        document.add(
            Priority::Normal,
            [Block::Paragraph(say![method, source_caveat(&self.source)])],
        );
        document
    }

    /// What a user must know or do, type by type.
    pub(crate) fn upgrade_guide(&self) -> Document {
        let mut document = Document::default();
        let title = say![
            "Upgrading ",
            text(&self.provider),
            " from ",
            text(&self.old),
            " to ",
            self.candidate()
        ];
        let intro = "A draft. It says what changes, and leaves it to you to say why and what to write instead.";
        document.add(
            Priority::Essential,
            [Block::Heading(title), Block::paragraph(intro)],
        );
        let certain = (self.findings.iter())
            .filter(|it| !it.possible && it.kind != ReleaseFindingKind::BugIsBack);
        let by_subject = certain.into_group_map_by(|it| &it.subject);
        for (subject, findings) in by_subject.into_iter().sorted_by_key(|(it, _)| *it) {
            let is_explained = |it: &ReleaseFinding| {
                let mut schema = findings
                    .iter()
                    .filter(|it| it.kind == ReleaseFindingKind::Schema);
                it.kind == ReleaseFindingKind::Invalid
                    && schema.any(|other| other.ids() == it.ids())
            };
            let items = findings.iter().filter(|it| !is_explained(it));
            let items = items.map(|it| match (it.kind, it.attributes.first()) {
                (ReleaseFindingKind::Schema, Some(part)) => {
                    say![code(part), " ", it.summary.as_ref().map(text), "."]
                }
                _ => it.sentence("It".into()),
            });
            document.add(
                Priority::Essential,
                Block::headed_list(code(subject), items),
            );
        }
        document
    }

    pub(crate) fn headline(&self) -> Line {
        let upgrade = say![
            text(&self.provider),
            " ",
            text(&self.old),
            " to ",
            self.candidate()
        ];
        let subjects = |verdict| {
            let all = self.with_verdict(verdict);
            names(all.iter().map(|it| &it.subject).unique().collect())
        };
        match self.verdict {
            CanaryVerdict::Breaks => say![upgrade, " breaks ", subjects(self.verdict), "."],
            CanaryVerdict::Inconclusive if !subjects(self.verdict).is_empty() => {
                say![
                    "Inconclusive: ",
                    upgrade,
                    " may break ",
                    subjects(self.verdict),
                    "."
                ]
            }
            CanaryVerdict::Inconclusive => {
                say![
                    "Inconclusive: ",
                    upgrade,
                    " shows no break, but not all could be judged."
                ]
            }
            CanaryVerdict::Changes if self.findings.iter().any(|it| it.accepted) => {
                say![upgrade, " breaks only what is accepted."]
            }
            CanaryVerdict::Changes => say![
                upgrade,
                " makes changes, and breaks nothing that was tried."
            ],
            CanaryVerdict::Safe => say![upgrade, " is safe for all that was tried."],
        }
    }

    fn candidate(&self) -> Line {
        match self.new.parse::<Version>() {
            Ok(version) if version.is_build() => "this build".into(),
            _ => text(&self.new),
        }
    }

    fn with_verdict(&self, verdict: CanaryVerdict) -> Vec<&ReleaseFinding> {
        self.findings
            .iter()
            .filter(|it| it.verdict == verdict)
            .collect()
    }

    fn coverage(&self) -> Line {
        let it = &self.coverage;
        let untried = self
            .touched_types
            .difference(&it.covered_types)
            .collect_vec();
        say![
            it.judged,
            " of ",
            count(it.examples, "example", "examples"),
            " ran, covering ",
            it.covered_types.len(),
            " of ",
            count(it.resource_types, "resource type", "resource types"),
            ".",
            (it.applied > 0).then(|| say![" Applied too: ", it.applied, "."]),
            (it.reproductions > 0).then(|| say![" Saved reproductions: ", it.reproductions, "."]),
            (self.unreached > 0).then(|| say![" The run had no time for ", self.unreached, "."]),
            (!untried.is_empty()).then(|| say![
                " No example ran for ",
                names(untried),
                ", whose files changed."
            ]),
        ]
    }

    fn acceptance(&self, breaks: &[&ReleaseFinding]) -> Option<Block> {
        let (old, new) = (
            self.old.parse::<Version>().ok()?,
            self.new.parse::<Version>().ok()?,
        );
        let release = match new.major > old.major {
            true => new.major,
            false => old.major.saturating_add(1),
        };
        let ids = breaks.iter().flat_map(|it| it.ids()).sorted().dedup();
        let ids = ids
            .map(|it| format!("  {},\n", toml::Value::from(globset::escape(&it))))
            .join("");
        let entry = format!("[release_check.accept]\n\"{release}.0.0\" = [\n{ids}]");
        let is_apt = !breaks.is_empty() && (new.is_build() || new.major > old.major);
        let heading = say![
            "If a major release intends these, accept them in ",
            code("tfsleuth.toml")
        ];
        is_apt.then(|| Block::Details(heading, vec![Block::code("toml", &entry)]))
    }
}

impl ReleaseFinding {
    /// `subject` names it, and any others that have the same.
    fn sentence(&self, subject: Line) -> Line {
        let attributes = |before: &'static str| {
            (!self.attributes.is_empty())
                .then(|| say![before, names(self.attributes.iter().collect())])
        };
        let summary = self.summary.as_ref().map(|it| say![": ", brief(it)]);
        let error =
            |verb: &'static str| say![subject.clone(), verb, attributes(", at "), summary.clone()];
        let is = if self.possible { " may be" } else { " is" };
        match self.kind {
            ReleaseFindingKind::Crash => error(" crashes the provider"),
            ReleaseFindingKind::BugIsBack => say!["The bug of ", subject, " is back", summary],
            ReleaseFindingKind::Invalid => error(" is no longer valid"),
            ReleaseFindingKind::State => error(" fails on the old release's state"),
            ReleaseFindingKind::Apply => error(" fails to apply"),
            ReleaseFindingKind::Warning => error(" has a new warning"),
            ReleaseFindingKind::Delete => say![subject, is, " deleted."],
            ReleaseFindingKind::Create => say![subject, is, " created."],
            ReleaseFindingKind::Replace => {
                say![subject, is, " replaced", attributes(", because of "), "."]
            }
            ReleaseFindingKind::Update if summary.is_some() => error(" never settles"),
            ReleaseFindingKind::Update => {
                say![subject, is, " updated in place", attributes(": "), "."]
            }
            ReleaseFindingKind::Schema => {
                let part = attributes("").map(|it| say![it, " of "]);
                say![part, subject, " ", self.summary.as_ref().map(text), "."]
            }
        }
    }

    fn evidence(&self) -> Option<Block> {
        let configuration = self.configuration.as_ref()?;
        let more = self.occurrences.saturating_sub(1);
        let origin = say![
            "From ",
            self.examples.first().map(code),
            (more > 0).then(|| say![
                ", and seen in ",
                count(more, "other example", "other examples")
            ]),
            "."
        ];
        let detail = self.detail.as_ref().map(|it| Block::code("text", it));
        let blocks = [Block::Paragraph(origin), Block::code("hcl", configuration)];
        let heading = say![
            "Configuration: ",
            joined(self.ids().iter().take(1).map(code), "")
        ];
        Some(Block::Details(
            heading,
            blocks.into_iter().chain(detail).collect(),
        ))
    }
}

fn names(all: Vec<&String>) -> Line {
    let more = all.len().saturating_sub(MOST_NAMES);
    let named = joined(all.into_iter().take(MOST_NAMES).map(code), ", ");
    say![named, (more > 0).then(|| say![" and ", more, " more"])]
}

/// One for all the types that have the same finding.
fn lines(findings: &[&ReleaseFinding]) -> Vec<Line> {
    let key = |it: &ReleaseFinding| (it.kind, it.attributes.clone(), it.summary.clone());
    let groups = findings.iter().into_group_map_by(|it| key(it));
    let first_of_each = findings.iter().unique_by(|it| key(it));
    shortened(first_of_each.map(|first| match &groups[&key(first)][..] {
        [_] => first.sentence(code(&first.subject)),
        all => {
            let each = if first.attributes.is_empty() || first.kind != ReleaseFindingKind::Schema {
                "Each of "
            } else {
                "each of "
            };
            first.sentence(say![
                each,
                names(all.iter().map(|it| &it.subject).collect())
            ])
        }
    }))
}

fn remarks(all: &[Remark]) -> Vec<Line> {
    shortened(
        all.iter()
            .map(|it| say![code(&it.example), ": ", brief(&it.text)]),
    )
}

fn shortened(lines: impl Iterator<Item = Line>) -> Vec<Line> {
    let mut lines = lines.collect_vec();
    let more = lines.len().saturating_sub(MOST_ITEMS);
    lines.truncate(MOST_ITEMS);
    lines.extend((more > 0).then(|| say!["And ", more, " more, which the JSON report lists."]));
    lines
}

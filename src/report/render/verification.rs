//! The wording of `verify`.

use crate::report::document::{
    Block, Document, Line, Priority, Tone, brief, code, count, issue, joined, say, status, text,
};
use crate::report::render::bisection::short_name;
use crate::report::{Verification, VerifiedCase, VerifyVerdict};

impl Verification {
    pub(crate) fn document(&self) -> Document {
        let mut document = Document::default();
        document.add(
            Priority::Essential,
            [Block::Title(self.verdict.shown().0, self.headline())],
        );
        if self.cases.len() > 1 {
            let mut cases: Vec<_> = self.cases.iter().collect();
            cases.sort_by_key(|it| std::cmp::Reverse(it.verdict));
            let rows = cases.iter().map(|it| {
                vec![
                    status(it.verdict.shown().0, it.verdict.shown().1),
                    it.subject(),
                    it.answer(),
                ]
            });
            document.add(
                Priority::Essential,
                [Block::Table(
                    vec!["Result", "Reproduction", "Detail"],
                    rows.collect(),
                )],
            );
        }
        for case in &self.cases {
            let blocks = case.details();
            if self.cases.len() == 1 {
                document.add(Priority::High, blocks);
            } else if case.verdict != VerifyVerdict::Fixed {
                document.add(Priority::Normal, [Block::Details(case.subject(), blocks)]);
            }
        }
        document
    }

    pub(crate) fn headline(&self) -> Line {
        let with = |verdict| self.cases.iter().filter(|it| it.verdict == verdict).count();
        let (fixed, failing, unknown) = (
            with(VerifyVerdict::Fixed),
            with(VerifyVerdict::StillFails),
            with(VerifyVerdict::Inconclusive),
        );
        match &self.cases[..] {
            [] => "There is no reproduction to run: the pull request names no issue that it fixes."
                .into(),
            [case] => case.answer(),
            all => say![
                "This build passes ",
                fixed,
                " of ",
                all.len(),
                " reproductions",
                (failing > 0).then(|| say![", and fails ", failing]),
                ".",
                (unknown > 0).then(|| say![" ", count(unknown, "is", "are"), " inconclusive."])
            ],
        }
    }
}

impl VerifyVerdict {
    fn shown(self) -> (Tone, &'static str) {
        match self {
            Self::Fixed => (Tone::Good, "fixed"),
            Self::Inconclusive => (Tone::Neutral, "inconclusive"),
            Self::StillFails => (Tone::Bad, "still fails"),
        }
    }
}

impl VerifiedCase {
    fn subject(&self) -> Line {
        self.issue.map_or_else(|| code(&self.name), issue)
    }

    /// "Fixes #123: fails on 5.1.0, passes with this build."
    fn answer(&self) -> Line {
        let named = |(provider, version): (&String, &String)| {
            say![
                (self.releases.len() > 1).then(|| say![short_name(provider), " "]),
                text(version)
            ]
        };
        let on = joined(self.releases.iter().map(named), " and ");
        let lead = |alone: &'static str, verb: &'static str| {
            self.issue.map_or(alone.into(), |it| say![verb, issue(it)])
        };
        match self.verdict {
            VerifyVerdict::Fixed => say![
                lead("Fixed", "Fixes "),
                ": fails on ",
                on,
                ", passes with this build."
            ],
            VerifyVerdict::StillFails => say![
                lead("Still fails", "Does not fix "),
                ": fails on ",
                on,
                ", and still fails with this build."
            ],
            VerifyVerdict::Inconclusive => say![
                lead("Inconclusive", "Cannot tell whether this fixes "),
                ". ",
                self.reason.as_ref().map(brief)
            ],
        }
    }

    fn details(&self) -> Vec<Block> {
        let triage = &self.reproduction;
        let reason = self
            .reason
            .iter()
            .filter(|_| self.verdict != VerifyVerdict::Inconclusive);
        let flaky = self.flaky.as_ref().map(|it| {
            say![
                "The failure is flaky: it appeared in ",
                it.failures,
                " of ",
                it.runs,
                " runs, so a build that passed may have been lucky."
            ]
        });
        let runs = (self.runs > 0).then(|| {
            say![
                "The build ran ",
                count(self.runs, "time", "times"),
                ", in a sandbox with no credentials and no network."
            ]
        });
        let said = reason
            .chain(&triage.reason)
            .chain(&triage.notes)
            .chain(&triage.conditions)
            .chain(&triage.repairs)
            .map(text);
        let wanted = triage
            .missing
            .iter()
            .filter(|_| self.runs == 0)
            .map(|it| say!["The report lacks: ", text(&it.what)]);
        let notes: Vec<_> = said.chain(wanted).chain(flaky).chain(runs).collect();
        let listings = [
            ("On the reported release", &triage.observed),
            ("With this build", &self.observed),
        ];
        let listings = listings.into_iter().filter_map(|(heading, seen)| {
            Some([Block::heading(heading), Block::code("text", seen.as_ref()?)])
        });
        (!notes.is_empty())
            .then_some(Block::List(notes))
            .into_iter()
            .chain(listings.flatten())
            .collect()
    }
}

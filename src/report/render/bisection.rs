//! The wording of a search, which every command shares.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::Version;
use crate::report::document::{
    Block, Line, Tone, brief, code, count, joined, link, say, status, text,
};
use crate::report::{Bisection, Outcome, Probe};

/// `random` for `hashicorp/random`, and an engine's own spelling.
pub(crate) fn short_name(subject: &str) -> Line {
    match subject {
        "terraform" => "Terraform".into(),
        "opentofu" => "OpenTofu".into(),
        provider => text(provider.rsplit('/').next().unwrap_or(provider)),
    }
}

/// What a reader must know of where the releases came from.
pub(crate) fn source_caveat(source: &str) -> Line {
    match source {
        "registry" => "Releases came from the registry.".into(),
        "conda-forge" => "Releases came from conda-forge, which rebuilds them and lacks some, so a boundary can differ upstream.".into(),
        "mirror" => "Releases came from a mirror; those that it lacks were not tried.".into(),
        other => say!["Releases came from ", code(other), "."],
    }
}

impl Bisection {
    /// "Last good 3.4.3, first bad 3.5.0, fixed in 3.5.1."
    pub(crate) fn answer(&self) -> Line {
        let cause = match (&self.last_good, &self.first_bad) {
            (Some(good), Some(bad)) if self.cause_is_range => {
                say![
                    "Last good ",
                    text(good),
                    ", broken by ",
                    text(bad),
                    " at the latest"
                ]
            }
            (Some(good), Some(bad)) => say!["Last good ", text(good), ", first bad ", text(bad)],
            _ if self.stopped.is_some() => "No good release found before the search stopped".into(),
            _ if self.oldest_tested().is_none() => "No earlier release could be tested".into(),
            _ => "No regression found".into(),
        };
        let fix = match (&self.fixed_in, self.newest_failing()) {
            (Some(fixed), _) if self.fix_is_range => {
                say![", fixed by ", text(fixed), " at the latest"]
            }
            (Some(fixed), _) => say![", fixed in ", text(fixed)],
            (None, Some(newest)) if newest != self.reported => {
                say![", still failing in ", text(newest)]
            }
            (None, _) => Line::default(),
        };
        say![
            cause,
            fix,
            ".",
            self.unreleased_fix.as_ref().map(|tip| say![
                " The newest commit, ",
                abbreviated(tip),
                ", has a fix that is not released yet."
            ])
        ]
    }

    /// Whatever makes the answer less than it seems.
    pub(crate) fn caveats(&self) -> Vec<Line> {
        let no_good = (self.last_good.is_none() && self.stopped.is_none()).then(|| {
            let Some(oldest) = self.oldest_tested() else {
                return "With no earlier release to compare, it may or may not be a regression."
                    .into();
            };
            say![
                "No earlier release that was tried passes, back to ",
                text(oldest),
                ", so nothing shows a regression."
            ]
        });
        let flaky = self.flaky.as_ref().map(|flaky| {
            say![
                "The failure is flaky: it appeared in ",
                flaky.failures,
                " of ",
                flaky.runs,
                " runs of the failing releases. A release that passed may have been lucky."
            ]
        });
        let reworded = self
            .noted(self.first_bad.as_ref(), Outcome::Differs)
            .map(|(bad, note)| {
                say![
                    bad,
                    " fails differently, so the cause there may be another: ",
                    note
                ]
            });
        let partly_fixed = self
            .noted(self.fixed_in.as_ref(), Outcome::Passes)
            .map(|(fixed, note)| say![fixed, " no longer fails this way, but shows: ", note]);
        let stopped = self.stopped.as_ref().map(|limit| {
            say![
                "The search stopped early, at ",
                text(limit),
                ". This is the range narrowed so far."
            ]
        });
        let cause = self.untested(
            "cause",
            self.cause_is_range,
            &self.last_good,
            &self.first_bad,
        );
        let fix = self.untested("fix", self.fix_is_range, &self.last_bad, &self.fixed_in);
        [stopped, flaky, no_good, cause, reworded, fix, partly_fixed]
            .into_iter()
            .flatten()
            .chain(self.warnings.iter().map(text))
            .collect()
    }

    /// The releases tried, oldest first. Neighbours with the same outcome share a row.
    pub(crate) fn strip(&self) -> Vec<Block> {
        let releases = self.runs_by_release();
        let groups = releases.iter().chunk_by(|(_, runs)| summary(runs));
        let rows = groups.into_iter().map(|((tone, word, note), group)| {
            let versions = joined(group.map(|((_, version), _)| text(version)), ", ");
            vec![status(tone, word), versions, note.map(brief).into()]
        });
        let mut rows = rows.collect_vec();
        let mut columns = vec!["Outcome", "Releases tried", "Note"];
        if rows.iter().all(|row| row[2].is_empty()) {
            columns.pop();
            rows.iter_mut().for_each(|row| row.truncate(2));
        }
        let searched = say![
            "Searched ",
            code(&self.subject),
            " from ",
            text(&self.searched.oldest),
            " to ",
            text(&self.searched.newest),
            " in ",
            count(self.probes.len(), "run", "runs"),
            "."
        ];
        if rows.is_empty() {
            return Vec::new();
        }
        vec![
            Block::heading("Releases"),
            Block::Paragraph(searched),
            Block::Table(columns, rows),
        ]
    }

    /// The commits with the cause and the fix.
    pub(crate) fn commits(&self) -> Vec<Block> {
        let lines = [
            ("Cause: ", &self.cause_commits),
            ("Fix: ", &self.fix_commits),
        ]
        .into_iter()
        .filter_map(|(label, range)| {
            let range = range.as_ref()?;
            let doubt = (range.untested > 0).then(|| {
                say![
                    ", or one of the ",
                    range.untested,
                    " before it, since ",
                    abbreviated(&range.after),
                    ", that could not be tested"
                ]
            });
            Some(say![
                label,
                abbreviated(&range.commit),
                " ",
                brief(&range.title),
                doubt,
                range
                    .url
                    .as_ref()
                    .map(|url| say![" (", link("view", url), ")"])
            ])
        });
        Block::headed_list("Commits", lines)
    }

    /// The constraint that avoids the bad releases.
    pub(crate) fn remedy(&self) -> Vec<Block> {
        let Some(constraint) = &self.constraint else {
            return Vec::new();
        };
        vec![
            Block::paragraph("To avoid the bad releases:"),
            Block::code(
                "hcl",
                &crate::report::render::pins::constraint(&self.subject, constraint),
            ),
        ]
    }

    /// What changed at the boundary.
    pub(crate) fn changes(&self) -> Vec<Block> {
        let (Some(good), Some(bad)) = (&self.last_good, &self.first_bad) else {
            return Vec::new();
        };
        let explanation = &self.explanation;
        let labelled = [
            ("Changelog: ", &explanation.changelog),
            ("Schema: ", &explanation.schema_changes),
            ("API calls: ", &explanation.wire_changes),
        ];
        let items = labelled
            .into_iter()
            .flat_map(|(label, lines)| lines.iter().map(move |line| say![label, text(line)]));
        let compare = self
            .compare_url
            .iter()
            .map(|url| link("Compare the source", url));
        let heading = say!["What changed from ", text(good), " to ", text(bad)];
        Block::headed_list(heading, compare.chain(items))
    }

    fn runs_by_release(&self) -> BTreeMap<(Option<Version>, &str), Vec<&Probe>> {
        let mut releases = BTreeMap::<_, Vec<_>>::new();
        for probe in &self.probes {
            let release = (probe.version.parse().ok(), probe.version.as_str());
            releases.entry(release).or_default().push(probe);
        }
        releases
    }

    /// `None` if no release before the reported one gave an outcome.
    fn oldest_tested(&self) -> Option<&str> {
        let tested = self
            .probes
            .iter()
            .filter(|probe| probe.outcome != Outcome::Skipped);
        let oldest = tested.min_by_key(|probe| probe.version.parse::<Version>().ok())?;
        Some(oldest.version.as_str()).filter(|version| *version != self.reported)
    }

    fn newest_failing(&self) -> Option<&str> {
        let failing = self
            .probes
            .iter()
            .filter(|probe| probe.outcome == Outcome::Fails);
        let newest = failing.max_by_key(|probe| probe.version.parse::<Version>().ok())?;
        Some(&newest.version)
    }

    fn noted(&self, version: Option<&String>, outcome: Outcome) -> Option<(Line, Line)> {
        let runs = self
            .probes
            .iter()
            .filter(|probe| Some(&probe.version) == version);
        let note = runs
            .filter(|probe| probe.outcome == outcome)
            .find_map(|probe| probe.note.as_ref())?;
        Some((text(version?), brief(note)))
    }

    fn untested(
        &self,
        what: &'static str,
        is_range: bool,
        from: &Option<String>,
        to: &Option<String>,
    ) -> Option<Line> {
        let (from, to) = from.as_ref().zip(to.as_ref()).filter(|_| is_range)?;
        let parse = |version: &str| version.parse::<Version>().ok();
        let inside = |version: &&String| parse(from) < parse(version) && parse(version) < parse(to);
        let skipped = joined(self.skipped.iter().filter(inside).map(text), ", ");
        let which = if skipped.is_empty() {
            "releases between them were not tested".into()
        } else {
            say![skipped, " could not be tested"]
        };
        Some(say![
            "The ",
            what,
            " came after ",
            text(from),
            " and no later than ",
            text(to),
            ": ",
            which,
            "."
        ])
    }
}

/// One release's runs as one outcome.
fn summary<'a>(runs: &[&'a Probe]) -> (Tone, &'static str, Option<&'a str>) {
    let saw = |outcome| runs.iter().any(|run| run.outcome == outcome);
    let (tone, word) = match [Outcome::Fails, Outcome::Passes, Outcome::Differs].map(saw) {
        [true, false, false] => (Tone::Bad, "fails"),
        [false, true, false] => (Tone::Good, "passes"),
        [false, false, true] => (Tone::Warning, "differs"),
        [false, false, false] => (Tone::Neutral, "skipped"),
        _ => (Tone::Warning, "flaky"),
    };
    (tone, word, runs.iter().find_map(|run| run.note.as_deref()))
}

fn abbreviated(commit: &str) -> Line {
    code(format!("{commit:.12}"))
}

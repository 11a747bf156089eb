//! The wording of `triage` and `bisect`.

use super::bisection::{short_name, source_caveat};
use crate::report::document::{
    Block, Document, Line, Priority, Tone, brief, code, count, joined, link, say, strong, text,
};
use crate::report::triage::{Diagnosis, Lead, LeadKind, ObservedKind};
use crate::report::{Run, Triage, TriageVerdict};

const MOST_OBSERVED: usize = 3;

impl Triage {
    pub(crate) fn document(&self) -> Document {
        let mut document = Document::default();
        document.add(Priority::Essential, self.verdict_blocks());
        document.add(Priority::High, self.requests());
        for error in self.errors() {
            document.add(Priority::High, error);
        }
        if let Some(bisection) = &self.bisection {
            document.add(Priority::High, bisection.commits());
            document.add(Priority::High, bisection.strip());
            document.add(Priority::High, bisection.remedy());
            document.add(Priority::Normal, bisection.changes());
        }
        document.add(Priority::Normal, self.what_happened());
        document.add(
            Priority::Normal,
            Block::headed_list("Leads", self.leads.iter().map(lead)),
        );
        for diagnosis in &self.diagnoses {
            document.add(Priority::Normal, self.diagnosis(diagnosis));
        }
        // The verdict rests on these, so they outlast what merely explains it.
        let repairs = self.repairs.iter().map(text);
        document.add(
            Priority::High,
            Block::headed_list("Changes made to the configuration", repairs),
        );
        let conditions = self.conditions.iter().map(text);
        document.add(
            Priority::High,
            Block::headed_list("Conditions of the run", conditions),
        );
        document.add(Priority::Low, self.smallest());
        document.add(Priority::High, self.run.as_ref().map(what_ran));
        document.add(Priority::Normal, self.repetition());
        document.on_one_screen()
    }

    fn verdict_blocks(&self) -> Vec<Block> {
        let (tone, headline) = self.headline();
        let mut blocks = vec![Block::Title(tone, headline)];
        blocks.extend(
            self.reason
                .iter()
                .map(|reason| Block::Paragraph(text(reason))),
        );
        if self.verdict == TriageVerdict::Simulated {
            blocks.push(Block::paragraph(
                "The fault is a guess: this shows that it would cause the error, not that it did.",
            ));
        }
        let caveats = self
            .bisection
            .iter()
            .flat_map(|bisection| bisection.caveats());
        let notes: Vec<Line> = caveats.chain(self.notes.iter().map(text)).collect();
        if !notes.is_empty() {
            blocks.push(Block::List(notes));
        }
        blocks
    }

    fn headline(&self) -> (Tone, Line) {
        let on = self.releases_run().map(|releases| say![" on ", releases]);
        let answer = self
            .bisection
            .as_ref()
            .map(|bisection| say![" ", bisection.answer()]);
        match self.verdict {
            TriageVerdict::Reproduced => (Tone::Bad, say!["Reproduced", on, ".", answer]),
            TriageVerdict::Simulated => (
                Tone::Warning,
                say!["Simulated", on, ", under an injected fault.", answer],
            ),
            TriageVerdict::NotReproduced => {
                let is_hedged = self.reason.is_some() || !self.missing.is_empty();
                (
                    if is_hedged { Tone::Neutral } else { Tone::Good },
                    say!["Not reproduced", on, "."],
                )
            }
            TriageVerdict::DifferentFailure => (
                Tone::Warning,
                say!["The configuration fails", on, ", but not as reported."],
            ),
            TriageVerdict::NeedsInfo => (
                Tone::Warning,
                "More information is needed to reproduce this.".into(),
            ),
            TriageVerdict::CannotRun => (
                Tone::Neutral,
                "tfsleuth cannot run this. The limit is its own, not the report's.".into(),
            ),
            TriageVerdict::NotABugReport => {
                (Tone::Neutral, "This does not read as a bug report.".into())
            }
            TriageVerdict::NotRun => (Tone::Neutral, "Read, but not run.".into()),
        }
    }

    fn releases_run(&self) -> Option<Line> {
        match (&self.bisection, &self.run) {
            (Some(bisection), _) => Some(release(&bisection.subject, &bisection.reported)),
            (None, Some(run)) if run.providers.is_empty() => {
                Some(release(&run.engine, &run.engine_version))
            }
            (None, Some(run)) => {
                let providers = run
                    .providers
                    .iter()
                    .map(|(name, version)| release(name, version));
                Some(joined(providers, ", "))
            }
            (None, None) => None,
        }
    }

    fn errors(&self) -> Vec<Vec<Block>> {
        let shown = |heading: &'static str, error: &Option<String>| {
            let blocks = error
                .as_ref()
                .map(|error| [Block::heading(heading), Block::code("text", error)]);
            blocks.into_iter().flatten().collect::<Vec<_>>()
        };
        let is_matched = matches!(
            self.verdict,
            TriageVerdict::Reproduced | TriageVerdict::Simulated
        );
        match (&self.reported, &self.observed) {
            (Some(one), Some(other)) if one.split_whitespace().eq(other.split_whitespace()) => {
                vec![shown(
                    "Reported, and observed in the same words",
                    &self.observed,
                )]
            }
            // The reporter's wording of it is just above the comment.
            (_, Some(_)) if is_matched => vec![shown("Observed", &self.observed)],
            (_, None) if self.run.is_none() => {
                vec![shown("Reported", &self.reported), self.as_read()]
            }
            _ => vec![
                shown("Reported", &self.reported),
                shown("Observed", &self.observed),
            ],
        }
    }

    /// Where nothing matched, with no claim about any of it.
    fn what_happened(&self) -> Vec<Block> {
        if self.observed.is_some() {
            return Vec::new();
        }
        let (requests, others): (Vec<_>, Vec<_>) =
            (self.observations.iter()).partition(|it| it.kind == ObservedKind::Request);
        let others = others
            .into_iter()
            .take(MOST_OBSERVED)
            .map(|it| say![text(&it.step), ": ", brief(&it.text)]);
        let sent = joined(
            requests.iter().take(MOST_OBSERVED).map(|it| code(&it.text)),
            ", ",
        );
        Block::headed_list(
            "What the run showed",
            others.chain((!sent.is_empty()).then(|| say!["Requests: ", sent])),
        )
    }

    /// With no run to show, a misreading would otherwise go unseen.
    fn as_read(&self) -> Vec<Block> {
        let reading = &self.reading;
        if !reading.is_bug_report {
            return Vec::new();
        }
        let listed =
            |label: &'static str, items: Line| (!items.is_empty()).then(|| say![label, items]);
        let engine = reading.engine.iter().zip(&reading.engine_version);
        let versions = engine
            .chain(&reading.providers)
            .map(|(name, version)| release(name, version));
        let known_good = reading
            .known_good
            .iter()
            .map(|(name, version)| release(name, version));
        let facts = [
            listed("Versions: ", joined(versions, ", ")),
            listed("Said to work: ", joined(known_good, ", ")),
            listed(
                "Resources: ",
                joined(reading.resource_types.iter().map(code), ", "),
            ),
        ];
        let errors = reading.errors.iter().map(|error| {
            let repeats = (error.count > 1).then(|| say![" (", error.count, " times)"]);
            say!["Error: ", brief(&error.summary), repeats]
        });
        Block::headed_list(
            "Read from the report",
            facts.into_iter().flatten().chain(errors),
        )
    }

    fn diagnosis(&self, diagnosis: &Diagnosis) -> Vec<Block> {
        let mut blocks = vec![Block::Heading(say!["Diagnosis: ", text(&diagnosis.title)])];
        if self.reported.is_none() || self.observed.is_none() {
            let evidence = diagnosis.evidence.join("\n");
            blocks.extend((!evidence.is_empty()).then(|| Block::code("text", &evidence)));
        }
        match diagnosis.causes.as_slice() {
            [] => {}
            [cause] => blocks.push(Block::Paragraph(say![
                strong("Likely cause:"),
                " ",
                text(cause)
            ])),
            causes => blocks.extend([
                Block::paragraph("This has several possible causes, the most likely first:"),
                Block::List(causes.iter().map(text).collect()),
            ]),
        }
        blocks.extend([
            Block::Paragraph(say![strong("Who acts:"), " ", text(&diagnosis.who_acts)]),
            Block::Paragraph(say![strong("Next step:"), " ", text(&diagnosis.next_step)]),
        ]);
        blocks
    }

    fn requests(&self) -> Vec<Block> {
        let items = self.missing.iter().map(|missing| match &missing.command {
            Some(command) => say![
                text(missing.what.trim_end_matches('.')),
                ". This prints it: ",
                code(command)
            ],
            None => text(&missing.what),
        });
        Block::headed_list("Please add", items)
    }

    fn smallest(&self) -> Option<Block> {
        let files = self.minimised.as_ref().filter(|files| !files.is_empty())?;
        let mut blocks = Vec::new();
        for (name, content) in files {
            blocks.extend((files.len() > 1).then(|| Block::Paragraph(code(name))));
            let is_hcl = [".tf", ".tofu", ".tfvars", ".hcl"]
                .iter()
                .any(|end| name.ends_with(end));
            blocks.push(Block::code(if is_hcl { "hcl" } else { "text" }, content));
        }
        let lines = files.values().map(|content| content.lines().count()).sum();
        let summary = say![
            "Smallest configuration found that fails this way (",
            count(lines, "line", "lines"),
            ")"
        ];
        Some(Block::Details(summary, blocks))
    }

    fn repetition(&self) -> Vec<Block> {
        let blocks = |command| {
            [
                Block::paragraph("To repeat this:"),
                Block::code("sh", command),
            ]
        };
        self.repeat
            .as_deref()
            .into_iter()
            .flat_map(blocks)
            .collect()
    }
}

fn lead(lead: &Lead) -> Line {
    let label = match lead.kind {
        LeadKind::Source => "source",
        LeadKind::Changelog => "release notes",
        LeadKind::Commit => "commit",
        LeadKind::Issue => "issue",
    };
    let place = lead
        .file
        .as_ref()
        .zip(lead.line)
        .filter(|_| lead.kind == LeadKind::Source);
    let place = place.map(|(file, line)| say![" in ", code(format!("{file}:{line}"))]);
    say![
        text(&lead.text).cut(300),
        place,
        lead.url.as_ref().map(|it| say![" (", link(label, it), ")"])
    ]
}

fn release(subject: &str, version: &str) -> Line {
    say![short_name(subject), " ", text(version)]
}

fn what_ran(run: &Run) -> Block {
    let providers = run
        .providers
        .iter()
        .map(|(name, version)| say![text(name), " ", text(version)]);
    let releases = std::iter::once(release(&run.engine, &run.engine_version)).chain(providers);
    Block::Paragraph(say![
        "Ran ",
        joined(run.steps.iter().map(text), ", "),
        (!run.steps.is_empty()).then_some(" "),
        "with ",
        joined(releases, ", "),
        ", in a sandbox with no credentials and no network. ",
        source_caveat(&run.source)
    ])
}

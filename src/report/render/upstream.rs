//! A break, worded for the provider's own issue tracker.

use std::collections::BTreeMap;

use super::bisection::source_caveat;
use crate::report::document::{Block, Document, Priority, code, say, text};
use crate::report::{Bisection, FindingKind, Run, UpgradeFinding, UpstreamReport};
use crate::text::harmless;

const MOST_BYTES: usize = 20_000;

impl UpstreamReport {
    /// `run` has the releases that wrote the state, and `findings` are those of `search.reported`.
    pub(crate) fn new(
        run: &Run,
        search: &Bisection,
        findings: &[UpgradeFinding],
        files: &BTreeMap<String, String>,
    ) -> Self {
        let subject = &search.subject;
        let current = run.providers.get(subject).unwrap_or(&run.engine_version);
        let releases = [(&run.engine, &run.engine_version)]
            .into_iter()
            .chain(&run.providers);
        let versions = releases.map(|(name, version)| say![code(name), " ", text(version)]);
        let steps = [
            "Apply the configuration with the releases above.".into(),
            say![
                "Upgrade ",
                code(subject),
                " to ",
                text(&search.reported),
                ", and change nothing else."
            ],
            "Plan and apply again.".into(),
        ];
        let mut document = Document::default();
        document.add(Priority::Essential, [Block::Paragraph(search.answer())]);
        document.add(
            Priority::High,
            search.caveats().into_iter().map(Block::Paragraph),
        );
        document.add(
            Priority::Essential,
            Block::headed_list("Versions", versions),
        );
        document.add(Priority::High, configuration(files));
        document.add(
            Priority::High,
            Block::headed_list("Steps to reproduce", steps),
        );
        document.add(
            Priority::High,
            [
                Block::heading("Expected"),
                Block::paragraph("The plan is empty."),
            ],
        );
        document.add(
            Priority::Essential,
            Block::headed_list("Actual", findings.iter().map(UpgradeFinding::sentence)),
        );
        document.add(Priority::Low, search.changes());
        let method = "Found by tfsleuth, in a sandbox where emulators stand in for any cloud. ";
        document.add(
            Priority::Normal,
            [Block::Paragraph(say![method, source_caveat(&run.source)])],
        );
        let symptom = findings.first().map(symptom).unwrap_or_default();
        Self {
            title: harmless::line(&format!(
                "Upgrading from {current} to {}: {symptom}",
                search.reported
            )),
            body: document.to_markdown(MOST_BYTES),
        }
    }
}

fn symptom(finding: &UpgradeFinding) -> String {
    let address = finding.address.as_deref().unwrap_or("a resource");
    match finding.kind {
        FindingKind::Delete => format!("{address} is deleted"),
        FindingKind::Replace => format!("{address} is replaced"),
        _ => harmless::line(finding.summary.as_deref().unwrap_or(address))
            .chars()
            .take(120)
            .collect(),
    }
}

fn configuration(files: &BTreeMap<String, String>) -> Vec<Block> {
    let mut blocks = vec![Block::heading("Configuration")];
    for (name, content) in files {
        blocks.extend((files.len() > 1).then(|| Block::Paragraph(code(name))));
        blocks.push(Block::code("hcl", content));
    }
    if files.is_empty() {
        blocks.push(Block::paragraph(
            "(It was not minimised. Add the resources named below.)",
        ));
    }
    blocks
}

//! The wording of `canary`: the whole run, and one issue for each breaking provider.

use itertools::Itertools;

use super::bisection::source_caveat;
use super::pins;
use super::pins::BadReleases;
use crate::model::Version;
use crate::report::document::{
    Block, Document, Line, Priority, Tone, code, count, joined, link, say, status, text,
};
use crate::report::{
    Canary, CanaryVerdict, FindingKind, JointUpgrade, StateKind, Upgrade, UpgradeFinding,
};
use crate::text::harmless;

const METHOD: &str = "Each root was built with its current releases in a sandbox with no credentials, then planned and applied with the newer ones. Emulators stood in for any cloud. ";

impl Canary {
    pub(crate) fn document(&self) -> Document {
        let mut document = Document::default();
        document.add(
            Priority::Essential,
            [Block::Title(tone(self.verdict), self.headline())],
        );
        let untested = self
            .untested
            .iter()
            .map(|one| say![code(&one.root), ": ", text(&one.reason)]);
        let unreached = self
            .unreached
            .iter()
            .map(|root| say![code(root), ": the run had no time left."]);
        document.add(
            Priority::Essential,
            Block::headed_list("Not tested", unreached.chain(untested)),
        );
        document.add(Priority::High, self.overview());
        for provider in self
            .upgrades
            .iter()
            .map(|upgrade| &upgrade.provider)
            .sorted()
            .dedup()
        {
            let upgrades = self
                .upgrades
                .iter()
                .filter(|upgrade| &upgrade.provider == provider);
            let (breaks, others): (Vec<_>, Vec<_>) =
                upgrades.partition(|upgrade| upgrade.verdict == CanaryVerdict::Breaks);
            add_breaks(&mut document, provider, &breaks);
            for upgrade in others {
                document.add(Priority::Normal, observations(upgrade));
                document.add(
                    Priority::Low,
                    upgrade.bisection.iter().flat_map(|search| search.changes()),
                );
                document.add(Priority::Low, upstream(upgrade));
            }
        }
        for joint in &self.together {
            document.add(
                if joint.verdict.is_harmless() {
                    Priority::Low
                } else {
                    Priority::High
                },
                together(joint),
            );
        }
        if !self.upgrades.is_empty() {
            document.add(Priority::Normal, [self.method()]);
        }
        document
    }

    pub(crate) fn issue_title(provider: &str) -> String {
        format!(
            "Upgrading {} breaks this repository",
            harmless::line(provider)
        )
    }

    /// Holds no time and no commit, so that a run with nothing new edits nothing.
    pub(crate) fn issue_document(&self, provider: &str) -> Document {
        let breaks = self
            .upgrades
            .iter()
            .filter(|upgrade| upgrade.provider == provider);
        let breaks = breaks
            .filter(|upgrade| upgrade.verdict == CanaryVerdict::Breaks)
            .collect_vec();
        let mut document = Document::default();
        if breaks.is_empty() {
            let title = say![
                text(provider),
                " broke no root that could be tested in the latest run."
            ];
            let is_safe = |it: &Upgrade| it.provider != provider || it.verdict.is_harmless();
            let is_whole = self.untested.is_empty()
                && self.unreached.is_empty()
                && self.upgrades.iter().all(is_safe);
            let tone = if is_whole { Tone::Good } else { Tone::Warning };
            document.add(Priority::Essential, [Block::Title(tone, title)]);
            return document;
        }
        let title = say![
            text(provider),
            " breaks ",
            count(breaks.len(), "root", "roots"),
            "."
        ];
        document.add(Priority::Essential, [Block::Title(Tone::Bad, title)]);
        let row = |upgrade: &&Upgrade| {
            let search = upgrade.bisection.as_ref();
            let first_bad = search.and_then(|search| {
                let by = search.cause_is_range.then_some("by ");
                Some(say![by, text(search.first_bad.as_ref()?)])
            });
            vec![
                code(&upgrade.root),
                version(&upgrade.current),
                version(&upgrade.newest_allowed),
                first_bad.into(),
                version(&upgrade.newest_safe),
                search.map(|search| version(&search.fixed_in)).into(),
            ]
        };
        let columns = vec![
            "Root",
            "Current",
            "Newest allowed",
            "First bad",
            "Newest safe",
            "Good again",
        ];
        document.add(
            Priority::Essential,
            [Block::Table(columns, breaks.iter().map(row).collect())],
        );
        add_breaks(&mut document, provider, &breaks);
        document.add(Priority::Normal, [self.method()]);
        document
    }

    fn headline(&self) -> Line {
        let providers = |verdict_of: fn(&Upgrade) -> bool| {
            let names = self.upgrades.iter().filter(|upgrade| verdict_of(upgrade));
            joined(
                names
                    .map(|upgrade| &upgrade.provider)
                    .sorted()
                    .dedup()
                    .map(text),
                ", ",
            )
        };
        let breaking = providers(|upgrade| upgrade.verdict == CanaryVerdict::Breaks);
        let verdict = match self.verdict {
            CanaryVerdict::Breaks if breaking.is_empty() => {
                "Upgrades that are safe alone break together.".into()
            }
            CanaryVerdict::Breaks => {
                say!["Upgrading ", breaking, " breaks, within the constraints."]
            }
            CanaryVerdict::Inconclusive => {
                "Inconclusive: no break was found, but some upgrades could not be tested.".into()
            }
            CanaryVerdict::Changes => {
                "The allowed upgrades make changes in place, and break nothing.".into()
            }
            CanaryVerdict::Safe if self.upgrades.is_empty() => {
                "There is no provider to upgrade.".into()
            }
            CanaryVerdict::Safe
                if self
                    .upgrades
                    .iter()
                    .all(|one| one.current == one.newest_allowed) =>
            {
                "No newer release is allowed by the constraints.".into()
            }
            CanaryVerdict::Safe => Line::from("The allowed upgrades are safe."),
        };
        let beyond = providers(|one| {
            one.verdict != CanaryVerdict::Breaks && one.latest_verdict == CanaryVerdict::Breaks
        });
        let safe = self.safe_moves();
        let verdict = if self.verdict == CanaryVerdict::Safe && !safe.is_empty() {
            say!["Safe to upgrade: ", safe, "."]
        } else {
            say![
                verdict,
                (!safe.is_empty() && self.verdict != CanaryVerdict::Breaks).then(|| say![
                    " Safe to upgrade: ",
                    safe,
                    "."
                ])
            ]
        };
        if self.verdict == CanaryVerdict::Safe && !beyond.is_empty() {
            return say![
                "Beyond the constraints, upgrading ",
                beyond,
                " breaks. ",
                verdict
            ];
        }
        say![
            verdict,
            (!beyond.is_empty()).then(|| say![
                " Beyond the constraints, upgrading ",
                beyond,
                " breaks."
            ])
        ]
    }

    /// How far each provider can go in every root, whatever its constraints say.
    fn safe_moves(&self) -> Line {
        let number = |it: &Option<String>| it.as_ref()?.parse::<Version>().ok();
        let by_provider = self
            .upgrades
            .iter()
            .into_group_map_by(|it| &it.provider)
            .into_iter()
            .sorted_by_key(|(it, _)| *it);
        let moves = by_provider.filter_map(|(provider, upgrades)| {
            let furthest = |it: &&Upgrade| {
                number(&it.newest_safe)
                    .max(number(&it.latest).filter(|_| it.latest_verdict == CanaryVerdict::Safe))
            };
            let safe = upgrades.iter().map(furthest).min()??;
            upgrades
                .iter()
                .any(|it| number(&it.current).is_some_and(|it| it < safe))
                .then(|| {
                    say![
                        text(provider),
                        " to ",
                        text(safe.to_string()),
                        planned_on(&upgrades)
                    ]
                })
        });
        joined(moves, ", ")
    }

    fn overview(&self) -> Option<Block> {
        let worst_first = self
            .upgrades
            .iter()
            .sorted_by_key(|one| std::cmp::Reverse((one.verdict, one.latest_verdict)));
        let row = |upgrade: &Upgrade| {
            let judged = |release: &Option<String>, verdict| match release {
                Some(_) if *release == upgrade.current && verdict == CanaryVerdict::Safe => {
                    "the same".into()
                }
                Some(release) => {
                    let state = (verdict == CanaryVerdict::Safe).then(|| planned_on(&[upgrade]));
                    say![text(release), " ", word(verdict), state]
                }
                None => word(verdict),
            };
            vec![
                code(&upgrade.root),
                text(&upgrade.provider),
                say![
                    version(&upgrade.current),
                    (!upgrade.locked && upgrade.current.is_some()).then_some(" (not locked)")
                ],
                judged(&upgrade.newest_allowed, upgrade.verdict),
                judged(&upgrade.latest, upgrade.latest_verdict),
                version(&upgrade.newest_safe),
            ]
        };
        let columns = vec![
            "Root",
            "Provider",
            "Current",
            "Newest allowed",
            "Latest",
            "Newest safe",
        ];
        (!self.upgrades.is_empty()).then(|| Block::Table(columns, worst_first.map(row).collect()))
    }

    fn method(&self) -> Block {
        Block::Paragraph(say![METHOD, source_caveat(&self.source)])
    }
}

fn add_breaks(document: &mut Document, provider: &str, breaks: &[&Upgrade]) {
    for (index, upgrade) in breaks.iter().enumerate() {
        let priority = if index < 3 {
            Priority::High
        } else {
            Priority::Low
        };
        document.add(priority, observations(upgrade));
    }
    let searches = breaks
        .iter()
        .filter_map(|upgrade| upgrade.bisection.as_ref());
    for search in searches
        .clone()
        .unique_by(|search| (&search.first_bad, &search.explanation.schema_changes))
    {
        document.add(Priority::Normal, search.changes());
    }
    document.add(Priority::High, remedies(provider, breaks));
    let reported = breaks
        .iter()
        .unique_by(|upgrade| upgrade.upstream.as_ref().map(|report| &report.title));
    for upgrade in reported {
        document.add(Priority::Low, upstream(upgrade));
    }
}

/// A simulated state has no history, so "safe" says less on one.
fn planned_on(upgrades: &[&Upgrade]) -> Line {
    match upgrades.iter().filter_map(|it| it.state).all_equal_value() {
        Ok(StateKind::Snapshot) => " (on a snapshot)".into(),
        Ok(StateKind::Simulated) => " (on a simulated state)".into(),
        Err(_) if upgrades.iter().all(|it| it.state.is_none()) => Line::default(),
        Err(_) => " (partly on a simulated state)".into(),
    }
}

fn observations(upgrade: &Upgrade) -> Vec<Block> {
    let mut blocks = Vec::new();
    let trials = [
        (&upgrade.newest_allowed, "", &upgrade.findings),
        (
            &upgrade.latest,
            ", which the constraints do not allow",
            &upgrade.latest_findings,
        ),
    ];
    for (release, remark, findings) in trials {
        if !findings.is_empty() {
            blocks.push(Block::Paragraph(say![
                "With ",
                version(release),
                remark,
                ":"
            ]));
            blocks.push(Block::List(
                findings.iter().map(UpgradeFinding::sentence).collect(),
            ));
        }
    }
    let search = upgrade.bisection.as_ref();
    blocks.extend(search.map(|search| Block::Paragraph(search.answer())));
    let caveats = search.into_iter().flat_map(|search| search.caveats());
    blocks.extend(
        caveats
            .chain(upgrade.notes.iter().map(text))
            .map(Block::Paragraph),
    );
    let guides = upgrade
        .upgrade_guides
        .iter()
        .map(|it| match it.contains("/blob/") {
            true => link("upgrade guide", it),
            false => link("release notes", it),
        });
    let guides = joined(guides, ", ");
    blocks.extend(
        (!guides.is_empty()).then(|| Block::Paragraph(say!["Across a major version: ", guides])),
    );
    if !blocks.is_empty() {
        blocks.insert(
            0,
            Block::Heading(say![text(&upgrade.provider), " in ", place(&upgrade.root)]),
        );
    }
    blocks
}

fn remedies(provider: &str, breaks: &[&Upgrade]) -> Vec<Block> {
    let searches = breaks
        .iter()
        .filter_map(|upgrade| upgrade.bisection.as_ref());
    let Some(bad) = BadReleases::covering(searches) else {
        return Vec::new();
    };
    let mut blocks = vec![Block::Heading(say![
        "Avoiding the bad releases of ",
        text(provider)
    ])];
    let constrained = breaks
        .iter()
        .filter_map(|one| Some((one.bisection.as_ref()?.constraint.as_ref()?, &one.root)));
    for (constraint, roots) in constrained.into_group_map().into_iter().sorted() {
        blocks.push(Block::Paragraph(say![
            "In ",
            joined(roots.into_iter().map(|root| place(root)), ", "),
            ":"
        ]));
        blocks.push(Block::code("hcl", &pins::constraint(provider, constraint)));
    }
    if provider.contains('/') {
        blocks.extend([
            Block::Paragraph(say!["For Renovate, in ", code("packageRules"), ":"]),
            Block::code("json", &bad.renovate(provider)),
            Block::Paragraph(say![
                "For Dependabot, in the ",
                code("terraform"),
                " entry of ",
                code("updates"),
                ":"
            ]),
            Block::code("yaml", &bad.dependabot(provider)),
        ]);
    }
    blocks
}

fn upstream(upgrade: &Upgrade) -> Option<Block> {
    let report = upgrade.upstream.as_ref()?;
    let blocks = vec![
        Block::paragraph(
            "tfsleuth has not filed this. It holds part of your configuration, so read it first.",
        ),
        Block::code(
            "markdown",
            &format!("# {}\n\n{}", report.title, report.body),
        ),
    ];
    Some(Block::Details(
        say!["A report to file with ", text(&upgrade.provider)],
        blocks,
    ))
}

fn together(joint: &JointUpgrade) -> Vec<Block> {
    let releases = joint
        .providers
        .iter()
        .map(|(name, release)| say![text(name), " ", text(release)]);
    let mut blocks = vec![
        Block::Heading(say!["Together in ", place(&joint.root)]),
        Block::Paragraph(say![joined(releases, ", "), ": ", word(joint.verdict)]),
    ];
    if !joint.verdict.is_harmless() {
        let findings = joint.findings.iter().map(UpgradeFinding::sentence);
        blocks.push(Block::List(
            findings.chain(joint.notes.iter().map(text)).collect(),
        ));
    }
    blocks
}

impl UpgradeFinding {
    pub(crate) fn sentence(&self) -> Line {
        let address = Line::from(self.address.as_ref().map(code));
        let attributes = |before: &'static str| {
            let names = joined(self.attributes.iter().map(code), ", ");
            (!names.is_empty()).then(|| say![before, names])
        };
        let message = |label: &'static str| {
            let of = self
                .address
                .as_ref()
                .map(|address| say![" in ", code(address)]);
            let place = self.file.as_ref().map(|file| {
                let place = self
                    .line
                    .map_or_else(|| file.clone(), |line| format!("{file}:{line}"));
                say![" (", code(place), ")"]
            });
            let parts = [&self.summary, &self.detail].map(|part| part.as_ref().map(text).into());
            say![label, of, place, ": ", joined(parts, ": ")]
        };
        match self.kind {
            FindingKind::Crash => message("Crash"),
            FindingKind::Error => message("Error"),
            FindingKind::Warning => message("New warning"),
            FindingKind::Delete => say![address, " is deleted."],
            FindingKind::Replace => say![address, " is replaced", attributes(", because of "), "."],
            FindingKind::Create => say![address, " is created."],
            FindingKind::Update => say![address, " is updated in place", attributes(": "), "."],
            FindingKind::Output => say!["The output ", address, " changes."],
        }
    }
}

fn place(root: &str) -> Line {
    match root {
        "." => "the top folder".into(),
        path => code(path),
    }
}

fn version(release: &Option<String>) -> Line {
    release.as_ref().map(text).into()
}

pub(super) fn tone(verdict: CanaryVerdict) -> Tone {
    match verdict {
        CanaryVerdict::Safe => Tone::Good,
        CanaryVerdict::Changes => Tone::Warning,
        CanaryVerdict::Inconclusive => Tone::Neutral,
        CanaryVerdict::Breaks => Tone::Bad,
    }
}

fn word(verdict: CanaryVerdict) -> Line {
    let word = match verdict {
        CanaryVerdict::Safe => "safe",
        CanaryVerdict::Changes => "changes",
        CanaryVerdict::Inconclusive => "inconclusive",
        CanaryVerdict::Breaks => "breaks",
    };
    status(tone(verdict), word)
}

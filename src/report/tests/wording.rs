//! Every shape of comment.

use insta::assert_snapshot;

use super::{saved_canary, saved_triage};
use crate::report::{
    Bisection, Flaky, Lead, LeadKind, Missing, Outcome, Probe, Triage, TriageVerdict,
};
use crate::text::pattern;

fn markdown(triage: &Triage) -> String {
    triage.document().to_markdown(usize::MAX)
}

/// Only the verdict and the strip, for a search that ended this way.
fn searched(runs: &[(&str, Outcome, Option<&str>)], change: impl FnOnce(&mut Bisection)) -> String {
    let probe = |&(version, outcome, note): &(&str, Outcome, Option<&str>)| Probe {
        version: version.into(),
        outcome,
        note: note.map(Into::into),
    };
    let mut bisection = Bisection {
        subject: "hashicorp/aws".into(),
        reported: "5.10.0".into(),
        probes: runs.iter().map(probe).collect(),
        ..Bisection::default()
    };
    bisection.searched.oldest = runs[0].0.into();
    bisection.searched.newest = runs[runs.len() - 1].0.into();
    change(&mut bisection);
    markdown(&Triage {
        verdict: TriageVerdict::Reproduced,
        bisection: Some(bisection),
        ..Triage::default()
    })
}

#[test]
fn a_reproduction() {
    assert_snapshot!("reproduced", markdown(&saved_triage()));
    assert_snapshot!(
        "reproduced_as_text",
        saved_triage().document().to_text(false)
    );
}

/// The rows that GitHub shows of it before anything is unfolded.
fn rows(markdown: &str) -> usize {
    let open =
        pattern!(r"(?s)</summary>.*?</details>|\]\(http[^)]*\)|<\w+>|(?m:^(?:```\w*|\|-[-|]*)\n)");
    let open = open.replace_all(markdown, "");
    let wrapped = open.lines().map(|it| it.chars().count().div_ceil(100));
    wrapped.map(|it| it.max(1)).sum()
}

#[test]
fn a_reproduction_fits_one_screen_with_the_answer_first_and_the_error_once() {
    let saved = saved_triage();
    let observed = saved.observed.clone().unwrap();
    let lead = Lead {
        kind: LeadKind::Commit,
        text: "A commit with a subject of some length. ".repeat(4),
        url: None,
        file: None,
        line: None,
    };
    for (error_lines, repairs, leads) in [(0, 0, 0), (8, 3, 2), (60, 25, 5)] {
        let comment = markdown(&Triage {
            reported: Some("Error: Hash Generation Error ...".into()),
            observed: Some(observed.clone() + &"\nmore of it".repeat(error_lines)),
            repairs: (0..repairs).map(|it| format!("Repair {it}.")).collect(),
            leads: vec![lead.clone(); leads],
            ..saved.clone()
        });
        let answer = "### 🔴 Reproduced on random 3.5.0. Last good 3.4.3";
        assert!(comment.starts_with(answer), "{comment}");
        assert_eq!(comment.matches("Hash Generation Error").count(), 1);
        assert!(rows(&comment) <= 45, "{}: {comment}", rows(&comment));
        assert_eq!(comment.matches("Repair ").count(), repairs);
        assert_eq!(comment.matches("more of it").count(), error_lines);
    }
}

#[test]
fn colour_adds_nothing_but_colour() {
    let document = saved_triage().document();
    let coloured = document.to_text(true);
    assert!(coloured.contains("\x1b[31m"));
    assert_eq!(
        console::strip_ansi_codes(&coloured),
        document.to_text(false)
    );
}

#[test]
fn searches_that_are_less_than_exact() {
    use Outcome::{Differs, Fails, Passes, Skipped};
    let some = |version: &str| Some(version.to_owned());
    let ranges = [
        ("5.8.0", Passes, None),
        ("5.9.0", Skipped, Some("It cannot be loaded.")),
        ("5.10.0", Fails, None),
        ("5.12.0", Passes, Some("Invalid value")),
    ];
    let reworded = [
        ("5.8.0", Passes, None),
        ("5.9.0", Differs, Some("Other words")),
        ("5.10.0", Fails, None),
        ("6.0.0", Fails, None),
    ];
    let always = [
        ("4.0.0", Skipped, Some("No such resource.")),
        ("5.2.0", Fails, None),
        ("5.10.0", Fails, None),
    ];
    let shapes = [
        searched(&ranges, |it| {
            (it.last_good, it.first_bad, it.cause_is_range) = (some("5.8.0"), some("5.10.0"), true);
            (it.last_bad, it.fixed_in, it.fix_is_range) = (some("5.10.0"), some("5.12.0"), true);
            it.skipped = vec!["5.9.0".into()];
        }),
        searched(&reworded, |it| {
            (it.last_good, it.first_bad) = (some("5.8.0"), some("5.9.0"))
        }),
        searched(&always, |_| {}),
        searched(&always, |it| {
            it.stopped = some("the time limit for one run (limits.run_time)")
        }),
        searched(&[("5.10.0", Fails, None), ("5.10.0", Passes, None)], |it| {
            it.flaky = Some(Flaky {
                failures: 1,
                runs: 2,
            });
        }),
    ];
    assert_snapshot!("searches", shapes.join("\n"));
}

#[test]
fn the_other_verdicts() {
    use TriageVerdict::*;
    let saved = saved_triage();
    let ran = |verdict, observed: Option<&str>| Triage {
        verdict,
        run: saved.run.clone(),
        reported: Some("Error: one".into()),
        observed: observed.map(Into::into),
        ..Triage::default()
    };
    let asking = Triage {
        verdict: NeedsInfo,
        reading: saved.reading.clone(),
        diagnoses: saved.diagnoses.clone(),
        missing: vec![Missing {
            id: "provider-version".into(),
            what: "The provider's version.".into(),
            command: Some("terraform version".into()),
        }],
        ..Triage::default()
    };
    let shapes = [
        Triage {
            conditions: vec!["The first read was stale.".into()],
            ..ran(Simulated, Some("Error: one"))
        },
        ran(NotReproduced, None),
        ran(DifferentFailure, Some("Error: two")),
        asking,
        Triage {
            verdict: CannotRun,
            reason: Some("Nothing here answers for azurerm.".into()),
            ..Triage::default()
        },
        Triage {
            verdict: NotABugReport,
            ..Triage::default()
        },
        Triage::default(),
    ];
    assert_snapshot!("verdicts", shapes.map(|shape| markdown(&shape)).join("\n"));
}

#[test]
fn a_canary_and_its_issue() {
    let canary = saved_canary();
    assert_snapshot!("canary", canary.document().to_text(false));
    assert_snapshot!(
        "canary_issue",
        canary
            .issue_document("hashicorp/tls")
            .to_markdown(usize::MAX)
    );
}

#[test]
fn a_huge_error_pushes_out_neither_the_answer_nor_the_repairs() {
    let mut triage = saved_triage();
    triage.observed = Some(format!(
        "First line\n{}Last line",
        "filler\n".repeat(150_000)
    ));
    let comment = triage.document().to_markdown(60_000);
    assert!((15_000..=60_000).contains(&comment.len()));
    for kept in [
        "fixed in 3.5.1",
        "First line",
        "Last line",
        "var.length",
        "tfsleuth triage",
        "Shortened",
    ] {
        assert!(comment.contains(kept), "{kept}");
    }
    let tight = triage.document().to_markdown(1_300);
    assert!(tight.contains("fixed in 3.5.1") && !tight.contains("signing_key"));
}

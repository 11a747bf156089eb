//! Each verdict on a report, from what a run showed.

use super::answer::Verdict;
use super::attempt::{Attempt, Ending, Reproduction};
use super::claim::Claim;
use super::conclusion::conclude;
use super::control::{self, Control};
use super::experiment::Experiment;
use super::prepared::Prepared;
use crate::failure::signature::{Resource, Signature, Symptom};
use crate::model::*;
use crate::rewrite::repair::{Draft, Hints};

struct Case {
    claim: Claim,
    prepared: Prepared,
    attempt: Attempt,
}

fn random() -> Subject {
    Subject::Provider("random".parse().unwrap())
}

/// A report of one resource, whose plan gives this error or passes.
fn case(argument: &str, summary: Option<&str>) -> Case {
    let main = format!("resource \"random_id\" \"a\" {{\n  {argument}\n}}\n");
    let revisions = vec![Configuration {
        files: Files::of(&[("main.tf", &main)]),
        ..Configuration::default()
    }];
    let toolchain = Toolchain {
        engine: EngineKind::Terraform,
        engine_version: Version::new(1, 9, 0),
        providers: Default::default(),
    };
    let hints = Hints {
        engine_version: Version::new(1, 9, 0),
        stated: Default::default(),
        plan_must_settle: false,
        error: String::new(),
    };
    let draft = Draft::new(revisions.clone(), hints);
    let error = |summary: &str| Diagnostic {
        summary: summary.into(),
        address: Some("random_id.a".into()),
        file: Some("main.tf".into()),
        line: Some(2),
        ..Diagnostic::default()
    };
    let step = StepResult {
        failed: summary.is_some(),
        diagnostics: summary.map(error).into_iter().collect(),
        ..StepResult::default()
    };
    Case {
        claim: Claim {
            is_report: true,
            revisions: revisions.clone(),
            ..Claim::default()
        },
        prepared: Prepared {
            previous: Vec::new(),
            draft: draft.clone(),
            toolchain: toolchain.clone(),
            history: vec![],
            suspects: vec![random()],
            fallbacks: vec![],
            substitutes: vec![],
            unnamed: vec![],
            notes: vec![],
        },
        attempt: Attempt {
            experiment: Experiment {
                has_setup: false,
                completes_providers: false,
                toolchain,
                history: vec![],
                revisions,
                conditions: RunMode::default(),
                last_steps: vec![Step::Plan],
            },
            draft,
            observation: Observation {
                steps: vec![step],
                untestable: None,
            },
            ending: summary.map_or(Ending::Passed, |_| Ending::Failed(0)),
        },
    }
}

impl Case {
    fn verdict(mut self, edit: impl FnOnce(&mut Self)) -> Verdict {
        edit(&mut self);
        conclude(&self.claim, &self.prepared, &self.attempt, Vec::new()).verdict
    }

    fn control(self) -> Control {
        let (reported, result) = (
            Signature::anywhere(Symptom::AnyError),
            self.attempt.observation.steps[0].clone(),
        );
        let found = Reproduction {
            sighting: reported.find(&result).unwrap(),
            reported,
            result,
            conditions: vec![],
            is_guess: false,
            whole: self.attempt.experiment.clone(),
        };
        control::needed(&self.claim, &self.prepared, &self.attempt, &found)
    }
}

#[test]
fn only_the_reported_release_steps_and_blocks_can_speak_against_a_report() {
    for (summary, plain) in [
        (None, Verdict::NotReproduced),
        (Some("Too short"), Verdict::DifferentFailure),
    ] {
        let case = || case("byte_length = 0", summary);
        assert_eq!(case().verdict(|_| {}), plain);
        assert_eq!(
            case().verdict(|it| it.prepared.substitutes.push((random(), String::new()))),
            Verdict::CannotRun
        );
        assert_eq!(
            case().verdict(|it| it.claim.other_step = Some("`import`".into())),
            Verdict::CannotRun
        );
        assert_eq!(
            case().verdict(|it| assert!(it.attempt.draft.leave_out("", |_, _, _| true))),
            Verdict::NeedsInfo
        );
    }
}

#[test]
fn a_guessed_release_is_asked_for_however_the_run_ends() {
    for summary in [None, Some("Too short")] {
        let mut case = case("byte_length = 0", summary);
        case.prepared.unnamed.push(random());
        let found = conclude(&case.claim, &case.prepared, &case.attempt, Vec::new());
        assert_eq!(found.verdict, Verdict::NeedsInfo, "{summary:?}");
        assert!(matches!(&*found.missing, [only] if only.is_the_version()));
    }
}

#[test]
fn a_failure_that_names_no_resource_needs_every_providers_release() {
    let time = Subject::Provider("time".parse().unwrap());
    let verdict = |culprit: &str| {
        case("", None).verdict(|it| {
            it.prepared.unnamed.push(time.clone());
            it.claim.signatures.push(Signature {
                resources: Resource::at(culprit).into_iter().collect(),
                ..Signature::anywhere(Symptom::AnyError)
            });
        })
    };
    assert_eq!(verdict(""), Verdict::NeedsInfo);
    assert_eq!(verdict("random_id.a"), Verdict::NotReproduced);
}

#[test]
fn a_substitute_release_does_not_hide_that_a_stand_in_answered() {
    let mut case = case("", None);
    let engine = Subject::Engine(EngineKind::Terraform);
    case.prepared.substitutes.push((engine, String::new()));
    let calls = &mut case.attempt.observation.steps[0].record.calls;
    calls.push(Call {
        name: "iam GetRole".into(),
        status: 200,
        is_write: false,
    });
    let found = conclude(&case.claim, &case.prepared, &case.attempt, Vec::new());
    assert_eq!(found.verdict, Verdict::CannotRun);
    assert!(found.reason.unwrap().contains("the real API"));
    let log = super::missing_info::debug_log(EngineKind::Terraform);
    assert!(found.missing.iter().any(|it| it.id == log.id));
}

#[test]
fn what_the_reporter_did_not_show_is_no_different_failure() {
    for (argument, summary, expected) in [
        ("a = 1", "Insufficient features blocks", Verdict::NeedsInfo),
        ("a = \"<REDACTED>\"", "Too short", Verdict::NeedsInfo),
        (
            "a = 1",
            "open a.txt: no such file or directory",
            Verdict::NeedsInfo,
        ),
        ("a = 1", "dial tcp: no such host", Verdict::CannotRun),
    ] {
        assert_eq!(
            case(argument, Some(summary)).verdict(|_| {}),
            expected,
            "{summary}"
        );
    }
}

#[test]
fn a_failure_needs_a_control_unless_it_is_the_configurations_own() {
    assert!(matches!(
        case("a = 1", Some("Too short")).control(),
        Control::None
    ));
    assert!(matches!(
        case("a = \"xxxx\"", Some("Too short")).control(),
        Control::PassingRelease(_)
    ));
    assert!(matches!(
        case("a = 1", Some("exit status 127")).control(),
        Control::Impossible(_)
    ));
}

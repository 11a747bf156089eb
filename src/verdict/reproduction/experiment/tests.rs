use super::*;
use crate::model::{Diagnostic, EngineKind, Panic, Record, Untestable};

fn applying(revisions: usize) -> Experiment {
    Experiment {
        has_setup: false,
        completes_providers: false,
        toolchain: Toolchain {
            engine: EngineKind::Terraform,
            engine_version: Version::new(1, 9, 0),
            providers: [("kv".parse().unwrap(), Version::new(3, 0, 0))].into(),
        },
        history: Vec::new(),
        revisions: vec![Configuration::default(); revisions],
        conditions: RunMode::default(),
        last_steps: vec![Step::Plan, Step::Apply],
    }
}

fn failed(address: &str, summary: &str) -> StepResult {
    StepResult {
        failed: true,
        diagnostics: vec![Diagnostic {
            summary: summary.into(),
            address: Some(address.into()),
            ..Diagnostic::default()
        }],
        ..StepResult::default()
    }
}

fn signature(symptom: Symptom) -> Signature {
    Signature {
        symptom,
        resources: Resource::at("kv_pair.a").into_iter().collect(),
        by_name: true,
    }
}

fn after_a_plan(step: StepResult) -> Observation {
    Observation {
        steps: vec![StepResult::default(), step],
        untestable: None,
    }
}

fn outcome(experiment: &Experiment, observation: &Observation) -> Outcome {
    let reported = signature(Symptom::Text("value is too long".into()));
    experiment.judge(&reported, observation, true).outcome
}

#[test]
fn each_ending_has_its_outcome() {
    for (step, expected) in [
        (failed("kv_pair.a", "value is too long"), Outcome::Fails),
        (failed("kv_pair.b", "value is too long"), Outcome::Differs),
        (
            failed("kv_pair.a", "Unsupported argument"),
            Outcome::Skipped,
        ),
        (StepResult::default(), Outcome::Passes),
    ] {
        assert_eq!(outcome(&applying(1), &after_a_plan(step)), expected);
    }
}

#[test]
fn a_gap_is_neither_the_failure_nor_a_fix() {
    for step in [
        failed("kv_pair.a", "value is too long"),
        StepResult::default(),
    ] {
        let record = Record {
            gaps: vec!["kv PutPair".into()],
            ..Record::default()
        };
        let observation = after_a_plan(StepResult { record, ..step });
        assert_eq!(outcome(&applying(1), &observation), Outcome::Skipped);
    }
}

#[test]
fn a_run_that_never_reached_the_reported_step_shows_nothing() {
    let no_state = after_a_plan(failed("kv_pair.a", "cannot create"));
    assert_eq!(outcome(&applying(2), &no_state), Outcome::Skipped);
    assert_eq!(
        outcome(&applying(1), &Observation::default()),
        Outcome::Skipped
    );
    let stopped = Observation {
        untestable: Some(Untestable::Limit("time".into())),
        ..after_a_plan(StepResult::default())
    };
    assert_eq!(outcome(&applying(1), &stopped), Outcome::Skipped);
}

#[test]
fn a_stale_read_that_never_happened_is_no_pass() {
    let mut experiment = applying(1);
    experiment.conditions.fault = Some(Fault::StaleRead(3));
    assert_eq!(
        outcome(&experiment, &after_a_plan(StepResult::default())),
        Outcome::Skipped
    );
}

#[test]
fn an_error_fixes_a_crash_only_later_and_on_the_same_resource() {
    let crash = signature(Symptom::Panic(Panic::default()));
    let judged = |address, summary, is_later| {
        let observation = after_a_plan(failed(address, summary));
        applying(1).judge(&crash, &observation, is_later).outcome
    };
    assert_eq!(judged("kv_pair.a", "Invalid size", true), Outcome::Passes);
    assert_eq!(judged("kv_pair.a", "Invalid size", false), Outcome::Differs);
    assert_eq!(judged("kv_pair.b", "Invalid size", true), Outcome::Differs);
    assert_eq!(
        judged("kv_pair.a", "Plugin did not respond", true),
        Outcome::Differs
    );
}

#[test]
fn older_releases_write_the_state_in_turn() {
    let mut experiment = applying(1);
    experiment.history = [1, 2]
        .map(|major| ("kv".parse().unwrap(), Version::new(major, 0, 0)))
        .into();
    assert_eq!(
        experiment.up_to(6).step_names().join(", "),
        "plan, apply, upgrade to 2.0.0, plan, apply, upgrade to 3.0.0, plan"
    );
}

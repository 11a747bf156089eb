use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Boundary, Search};
use crate::model::Outcome::{self, *};

/// Every run that the search asked for, by release.
type Seen = Vec<Vec<Outcome>>;

fn drive(search: &mut Search, budget: usize, mut run: impl FnMut(usize, usize) -> Outcome) -> Seen {
    let mut seen: Seen = vec![Vec::new(); search.runs.len()];
    seen[search.reported].push(Fails);
    for _ in 0..budget {
        let Some(trial) = search.wanted().pop() else {
            break;
        };
        assert_eq!(trial.attempt, seen[trial.release].len());
        let outcome = run(trial.release, trial.attempt);
        seen[trial.release].push(outcome);
        search.record(trial.release, outcome);
    }
    seen
}

/// `.` passes, `x` fails, `d` differs, `s` is skipped and `R` is the reported release.
fn outcome_of(letter: u8) -> Outcome {
    match letter {
        b'.' => Passes,
        b'd' => Differs,
        b's' => Skipped,
        _ => Fails,
    }
}

fn searched_with(history: &str, prepare: impl FnOnce(&mut Search)) -> (Search, usize) {
    let mut search = Search::new(history.len(), history.find('R').unwrap());
    prepare(&mut search);
    let seen = drive(&mut search, 1000, |release, _| {
        outcome_of(history.as_bytes()[release])
    });
    (search, seen.concat().len())
}

fn boundaries(history: &str) -> [Option<(usize, usize)>; 2] {
    let (search, _) = searched_with(history, |_| {});
    [search.cause(), search.fix()].map(|found| found.map(|found| (found.good, found.bad)))
}

#[test]
fn finds_cause_and_fix() {
    assert_eq!(boundaries("...R..."), [Some((2, 3)), Some((4, 3))]);
    assert_eq!(boundaries(".xxxxxxRxx."), [Some((0, 1)), Some((10, 9))]);
    assert_eq!(boundaries("R"), [None, None]);
    assert_eq!(boundaries("ssxxxRxxx"), [None, None]);
}

#[test]
fn another_wording_is_still_bad_and_a_skip_is_not() {
    assert_eq!(boundaries("..ddxxR")[0], Some((1, 2)));
    assert_eq!(boundaries("..ssxxR")[0], Some((1, 4)));
    assert_eq!(boundaries("Rxsddd")[1], None);
}

#[test]
fn finds_passes_that_the_strides_step_over() {
    assert_eq!(boundaries("ssssssssss.xxxxxxR")[0], Some((10, 11)));
    assert_eq!(boundaries("..dddddddd.xxxxxxR")[0], Some((10, 11)));
    assert_eq!(boundaries("Rxxxxxx..xxxxxxxxxxx")[1], Some((7, 6)));
}

#[test]
fn a_release_said_to_be_good_is_checked() {
    let (search, _) = searched_with("..xxxxxxR", |search| search.said_good(5));
    assert_eq!(search.cause(), Some(Boundary { good: 1, bad: 2 }));
    let (search, _) = searched_with("xxxxx.xxxxxxxxxxR", |search| search.said_good(5));
    assert_eq!(search.cause(), Some(Boundary { good: 5, bad: 6 }));
}

#[test]
fn a_right_suspect_saves_probes() {
    let history = format!("{}{}R", ".".repeat(160), "x".repeat(43));
    let (plain, plain_probes) = searched_with(&history, |_| {});
    let (hinted, hinted_probes) = searched_with(&history, |search| search.suspect(160));
    assert_eq!(hinted.cause(), plain.cause());
    assert!(hinted_probes < plain_probes);
}

#[test]
fn a_flaky_failure_is_repeated_until_the_true_boundary_shows() {
    let mut search = Search::new(12, 9);
    drive(&mut search, 1000, |release, attempt| {
        if (4..=9).contains(&release) && attempt % 2 == 1 {
            Fails
        } else {
            Passes
        }
    });
    assert_eq!(search.cause(), Some(Boundary { good: 3, bad: 4 }));
    assert_eq!(search.fix(), Some(Boundary { good: 10, bad: 9 }));
    let flaky = search.flaky().unwrap();
    assert!(0 < flaky.failures && flaky.failures < flaky.runs);
}

/// How many rounds a search takes if `width` runs go side by side and all take as long.
fn rounds(history: &str, width: usize) -> usize {
    let mut search = Search::new(history.len(), history.find('R').unwrap());
    let mut made = BTreeMap::new();
    for round in 0.. {
        while let Some(trial) = search.wanted().into_iter().find(|it| made.contains_key(it)) {
            search.record(trial.release, made[&trial]);
        }
        let mut queue = search.wanted();
        if queue.is_empty() {
            return round;
        }
        queue.extend(search.forecast(|trial| made.get(trial).copied()));
        queue.retain(|trial| !made.contains_key(trial));
        for trial in queue.into_iter().take(width) {
            made.insert(trial, outcome_of(history.as_bytes()[trial.release]));
        }
    }
    unreachable!()
}

#[test]
fn running_the_forecast_side_by_side_saves_rounds() {
    let [good, bad] = [".", "x"].map(|it| it.repeat(40));
    assert_eq!(rounds(&format!("{good}R{good}"), 2), 3);
    assert_eq!(rounds(&format!("{good}R{good}"), 12), 1);
    let long = format!("{good}{bad}R{bad}{good}");
    assert!(rounds(&long, 12) * 2 <= rounds(&long, 2));
}

fn any_outcome() -> impl Strategy<Value = Outcome> {
    prop::sample::select(vec![Passes, Passes, Fails, Fails, Differs, Skipped])
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each release cycles through outcomes of its own: that covers skips, flakes and any history.
    #[test]
    fn never_names_a_boundary_that_it_did_not_observe(
        history in prop::collection::vec(prop::collection::vec(any_outcome(), 1..3), 1..50),
        [reported, said_good, suspect] in any::<[prop::sample::Index; 3]>(),
        budget in prop_oneof![0..30_usize, Just(5000)],
    ) {
        let mut search = Search::new(history.len(), reported.index(history.len()));
        search.said_good(said_good.index(history.len()));
        search.suspect(suspect.index(history.len()));
        let seen = drive(&mut search, budget, |release, attempt| {
            history[release][attempt % history[release].len()]
        });
        let finished = search.wanted().is_empty();
        prop_assert!(finished || budget < 5000);
        let failed = |release: usize| seen[release].iter().any(|run| matches!(run, Fails | Differs));
        for Boundary { good, bad } in [search.cause(), search.fix()].into_iter().flatten() {
            prop_assert!(seen[good].contains(&Passes) && !failed(good));
            prop_assert!(failed(bad));
            for inside in good.min(bad) + 1..good.max(bad) {
                prop_assert!(matches!(search.outcome(inside), None | Some(Skipped)));
            }
            if finished {
                prop_assert!(seen[good].iter().filter(|run| **run == Passes).count() >= 2);
                prop_assert!(seen[bad].len() >= 2);
            }
        }
        let disagreed = (0..seen.len()).any(|release| failed(release) && seen[release].contains(&Passes));
        prop_assert_eq!(search.flaky().is_some(), disagreed);
    }

    #[test]
    fn is_exact_on_one_bad_stretch_with_gaps(
        [before, older, newer, after] in [1..60_usize, 0..60, 0..60, 1..60],
        gaps in prop::collection::vec(any::<prop::sample::Index>(), 0..6),
        suspect in any::<prop::sample::Index>(),
    ) {
        let parts = [".".repeat(before), "x".repeat(older), "R".into(), "x".repeat(newer), ".".repeat(after)];
        let mut letters = parts.concat().into_bytes();
        let (reported, last) = (before + older, letters.len() - 1);
        for gap in gaps.iter().map(|gap| gap.index(last)).filter(|gap| ![0, reported].contains(gap)) {
            letters[gap] = b's';
        }
        let history = String::from_utf8(letters).unwrap();
        let (search, probes) = searched_with(&history, |search| search.suspect(suspect.index(last)));
        let cause = Boundary {
            good: history[..reported].rfind('.').unwrap(),
            bad: history.find(['x', 'R']).unwrap(),
        };
        let fix = Boundary {
            good: reported + history[reported..].find('.').unwrap(),
            bad: history.rfind(['x', 'R']).unwrap(),
        };
        prop_assert_eq!((search.cause(), search.fix()), (Some(cause), Some(fix)));
        prop_assert!(probes <= 45, "{probes} probes");
    }
}

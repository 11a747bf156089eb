//! What holds for any text.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::reports::texts;
use crate::failure::diagnosis::diagnose;
use crate::intake::{normalise, read, read_normalised};
use crate::text::StandIns;

/// Lines of real reports, shuffled, cut short and run together.
fn jumble() -> impl Strategy<Value = String> {
    let lines: Vec<String> = texts()
        .iter()
        .flat_map(|text| text.lines())
        .map(str::to_owned)
        .collect();
    let piece = (
        0..lines.len(),
        1..12_usize,
        0..400_usize,
        select(&["\n", "\n", "\n", "", "é", "\n```\n", "\"", "{"][..]),
    );
    prop::collection::vec(piece, 0..12).prop_map(move |pieces| {
        let piece = |(start, length, cut, joint): (usize, usize, usize, &str)| {
            let run = lines[start..lines.len().min(start + length)].join("\n");
            format!("{}{joint}", &run[..run.floor_char_boundary(cut)])
        };
        pieces.into_iter().map(piece).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_makes_the_reader_panic(text in prop_oneof![4 => jumble(), 1 => any::<String>()]) {
        let reading = read(&text);
        prop_assert!(reading.errors.iter().all(|error| error.count > 0));
        prop_assert!(diagnose(&reading).iter().all(|diagnosis| !diagnosis.evidence.is_empty()));
    }

    #[test]
    fn with_stand_ins_a_secret_is_in_no_part_of_the_reading(before in jumble(), after in jumble(), secret in "[A-Z]{2}[0-9][A-Z0-9]{13}", form in 0..6_usize) {
        let (start, end) = secret.split_at(8);
        let holder = [
            format!("resource \"a_b\" \"c\" {{\n  password = \"{secret}\"\n}}"),
            format!("Error: no such key AKIA{secret}"),
            format!("Error: no such key AKIA{start}\x1b[0m{end}"),
            format!("{{\"diagnostic\":{{\"summary\":\"no such key \\u0041KIA{secret}\"}}}}"),
            format!("I ran it with TF_VAR_db_password={secret} set."),
            format!("panic: dial postgres://app:{secret}@db.example/app"),
        ];
        let text = format!("{before}\n{}\n{after}", holder[form]);
        let text = normalise(&text);
        let reading = read_normalised(&StandIns::new(&text, []).swap(&text));
        let files = reading.revisions.iter().flat_map(|files| files.iter()).map(|(_, text)| String::from_utf8_lossy(text));
        let everything = format!("{reading:?} {:?}", files.collect::<Vec<_>>());
        prop_assert!(!everything.contains(&secret));
    }
}

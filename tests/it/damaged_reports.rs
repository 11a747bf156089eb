//! The complete cases, damaged as reporters damage them, must keep their answers or get a lesser one.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use crate::support::{folder_with, report_of, tfsleuth};

const BOUNDARIES: [&str; 3] = ["last_good", "first_bad", "fixed_in"];

#[derive(Clone, Copy, Debug)]
enum Damage {
    ErrorInTitle,
    NoEnd,
    NoMiddle,
    NoErrorWord,
    NoParent,
    NoFences,
    Crlf,
}

/// A report split at its fences, so that every second part is a paste.
struct Report {
    title: String,
    parts: Vec<String>,
}

impl Report {
    fn of(text: &str) -> Self {
        let (title, body) = text.split_once('\n').unwrap();
        let fence = Regex::new(r"(?m)^```\w*\n").unwrap();
        Self {
            title: title.to_owned(),
            parts: fence.split(body).map_into().collect(),
        }
    }

    fn pastes(&mut self) -> impl Iterator<Item = &mut String> {
        self.parts.iter_mut().skip(1).step_by(2)
    }

    fn edit_error(&mut self, edit: impl FnOnce(Vec<&str>) -> String) {
        if let Some(paste) = self.pastes().find(|it| it.contains("Error: ")) {
            *paste = edit(paste.lines().collect()) + "\n";
        }
    }

    fn suffer(&mut self, damage: Damage, random: &mut fastrand::Rng) {
        let bare = |line: &str| line.trim_start_matches(['╷', '│', '╵', ' ']).to_owned();
        let place = Regex::new(r"^(?:with \S+,$|on \S+ line|\d+: )").unwrap();
        let is_said = |line: &String| !line.is_empty() && !place.is_match(line);
        match damage {
            Damage::ErrorInTitle => {
                let mut said = String::new();
                self.edit_error(|lines| {
                    let mut lines = lines.into_iter().map(bare).filter(is_said);
                    let panic = lines.clone().find(|it| it.starts_with("panic:"));
                    said = panic.unwrap_or_else(|| lines.by_ref().take(2).join(" "));
                    "See the title.".to_owned()
                });
                self.title = format!("# {said}");
            }
            Damage::NoEnd => self.edit_error(|lines| {
                lines[..random.usize(2..=lines.len().max(2)).min(lines.len())].join("\n")
            }),
            Damage::NoMiddle => self.edit_error(|lines| {
                let said = lines.into_iter().map(bare).filter(is_said).collect_vec();
                match &said[..] {
                    [first, _, .., last] if !last.contains("trace") => {
                        format!("{first}\n...\n{last}")
                    }
                    all => all.join("\n"),
                }
            }),
            Damage::NoErrorWord => self.edit_error(|it| it.join("\n").replacen("Error: ", "", 1)),
            Damage::NoParent => {
                let block = Regex::new(r"(?ms)^\w+ [^\n]*\{\n.*?^\}\n\n").unwrap();
                for paste in self.pastes() {
                    *paste = block.replace(paste, "").into_owned();
                }
            }
            Damage::NoFences | Damage::Crlf => {}
        }
    }
}

fn damaged(text: &str, seed: u64) -> (String, Vec<Damage>) {
    use Damage::*;
    let mut random = fastrand::Rng::with_seed(seed);
    let of_the_error = random.choice([ErrorInTitle, NoEnd, NoMiddle, NoErrorWord]);
    let others = [NoParent, NoFences, Crlf].into_iter();
    let others = others.filter(|_| random.u8(..3) == 0);
    let damages = of_the_error.into_iter().chain(others).collect_vec();
    let mut report = Report::of(text);
    for damage in &damages {
        report.suffer(*damage, &mut random);
    }
    let is_unfenced = damages.iter().any(|it| matches!(it, NoFences));
    let body = report.parts.join(if is_unfenced { "" } else { "```\n" });
    let is_crlf = damages.iter().any(|it| matches!(it, Crlf));
    let text = format!("{}\n{body}", report.title);
    (
        text.replace('\n', if is_crlf { "\r\n" } else { "\n" }),
        damages,
    )
}

/// Each case's name, report and truth.
fn cases() -> Vec<(String, String, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/complete");
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let case = |path: std::path::PathBuf| {
        let read = |name| fs::read_to_string(path.join(name)).unwrap();
        (
            path.file_name().unwrap().to_str().unwrap().to_owned(),
            read("report.md"),
            serde_json::from_str(&read("truth.json")).unwrap(),
        )
    };
    paths.sorted().map(case).collect()
}

/// "right", "lesser" or "false".
fn grade((name, text, truth): &(String, String, Value), seed: u64) -> &'static str {
    let (text, damages) = damaged(text, seed);
    let folder = folder_with(&[("report.md", &text)]);
    let mut command = tfsleuth();
    command
        .env_remove("TFSLEUTH_FRESH")
        .args(["triage", "--no-minimise"])
        .arg(folder.path().join("report.md"));
    let found = report_of(&mut command, 0);
    let boundaries = BOUNDARIES.map(|it| (&found["bisection"][it], &truth[it]));
    let grade = match found["verdict"].as_str().unwrap() {
        "needs-info" | "cannot-run" => "lesser",
        verdict if verdict != truth["verdicts"][0] => "false",
        _ if boundaries.iter().all(|(it, truth)| it == truth) => "right",
        _ if (boundaries.iter()).all(|(it, truth)| it == truth || it.is_null()) => "lesser",
        _ => "false",
    };
    if grade != "right" {
        eprintln!(
            "{grade}: {name}, seed {seed}, {damages:?}: {} {boundaries:?}",
            found["verdict"]
        );
    }
    if grade == "false" {
        eprintln!("{text}");
    }
    grade
}

#[test]
#[ignore = "searches the releases of aws, google and Terraform"]
fn damaged_reports_keep_their_boundaries_and_none_gets_a_false_answer() {
    let (bugs, controls): (Vec<_>, Vec<_>) = cases()
        .into_iter()
        .partition(|(.., truth)| truth["verdicts"][0] == "reproduced");
    let tally = |cases: &[_], seeds: std::ops::Range<u64>| -> BTreeMap<_, _> {
        let grades = seeds
            .zip(cases.iter().cycle())
            .map(|(seed, it)| grade(it, seed));
        grades.counts().into_iter().collect()
    };
    let (bugs, controls) = (tally(&bugs, 2000..2200), tally(&controls, 2200..2240));
    eprintln!("bugs: {bugs:?}, controls: {controls:?}");
    assert!(!bugs.contains_key("false") && !controls.contains_key("false"));
    assert!(bugs["right"] >= 170);
}

//! Graphs of roots that read each other, against the real programs applying them in order.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::Value;

use super::{Change, ENGINE, borrowed, check, sandboxed};
use crate::support::check::rows;
use crate::support::release::stored_content;
use crate::support::{folder_with, write_files};

const OUTPUTS: [&str; 3] = ["a", "b", "c"];
/// `@` is the value that it reads. The last is unknown whenever that is, and yet never changes.
#[rustfmt::skip]
const WRAPPERS: [&str; 10] = ["@", "@", "@", "@", "@", "upper(@)", "upper(@)", "\"x-${@}\"", "\"x-${@}\"", "tostring(length(@) > 0)"];
const RESOURCES: [&str; 3] = [
    "input = @",
    "triggers_replace = @",
    "input = \"kept\"\n triggers_replace = [@]",
];

#[derive(Clone, Debug, PartialEq)]
enum Source {
    Text(u8),
    Attribute(usize, &'static str),
    Output(usize, String),
}

#[derive(Clone, Debug)]
struct Expression(Source, &'static str);

#[derive(Clone, Debug)]
struct Root {
    resources: Vec<(&'static str, Expression)>,
    outputs: BTreeMap<String, Expression>,
    /// The size of its set output, and the root over whose set it repeats a resource.
    zones: (usize, Option<usize>),
}

/// `resources` is how many of the root's own it may read.
fn expression(random: &mut Rng, root: usize, resources: usize) -> Expression {
    let source = match random.u8(..6) {
        0..3 if root > 0 => Source::Output(
            random.usize(..root),
            random.choice(OUTPUTS).unwrap().to_owned(),
        ),
        0..5 if resources > 0 => Source::Attribute(
            random.usize(..resources),
            random.choice(["id", "output"]).unwrap(),
        ),
        _ => Source::Text(random.u8(..4)),
    };
    Expression(source, random.choice(WRAPPERS).unwrap())
}

fn graph(random: &mut Rng) -> Vec<Root> {
    let count = random.usize(2..=6);
    let root = |index: usize| Root {
        resources: (0..3)
            .map(|it| {
                (
                    random.choice(RESOURCES).unwrap(),
                    expression(random, index, it),
                )
            })
            .collect(),
        outputs: OUTPUTS
            .map(|it| (it.to_owned(), expression(random, index, 3)))
            .into(),
        zones: (
            random.usize(1..3),
            (index > 0 && random.bool()).then(|| random.usize(..index)),
        ),
    };
    (0..count).map(root).collect()
}

impl Root {
    fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.resources
            .iter_mut()
            .map(|(_, it)| it)
            .chain(self.outputs.values_mut())
    }

    /// Its `main.tf`, and its `terragrunt.hcl` if it is a unit.
    fn files(&self, index: usize, is_unit: bool) -> Vec<(String, String)> {
        let mut reads = BTreeSet::new();
        let mut read = |root: usize, name: &str| {
            reads.insert((root, name.to_owned()));
            match is_unit {
                true => format!("var.r{root}_{name}"),
                false => format!("data.terraform_remote_state.r{root}.outputs.{name}"),
            }
        };
        let mut main = format!(
            "output \"zones\" {{\n value = toset({:?})\n}}\n",
            &["n", "s", "e"][..self.zones.0]
        );
        if let Some(root) = self.zones.1 {
            main += &format!(
                "resource \"terraform_data\" \"zone\" {{\n for_each = {}\n}}\n",
                read(root, "zones")
            );
        }
        let mut text = |Expression(source, wrapper): &Expression| {
            let value = match source {
                Source::Text(number) => format!("\"text{number}\""),
                Source::Attribute(it, "output") if self.resources[*it].0.starts_with("input") => {
                    format!("terraform_data.n{it}.output")
                }
                Source::Attribute(it, _) => format!("terraform_data.n{it}.id"),
                Source::Output(root, name) => read(*root, name),
            };
            wrapper.replace('@', &value)
        };
        for (number, (form, value)) in self.resources.iter().enumerate() {
            main += &format!(
                "resource \"terraform_data\" \"n{number}\" {{\n {}\n}}\n",
                form.replace('@', &text(value))
            );
        }
        for (name, value) in &self.outputs {
            main += &format!("output \"{name}\" {{\n value = {}\n}}\n", text(value));
        }
        let producers = reads.iter().map(|(root, _)| root).dedup();
        if !is_unit {
            main += &producers.map(|it| format!("data \"terraform_remote_state\" \"r{it}\" {{\n backend = \"local\"\n config = {{ path = \"../r{it}/terraform.tfstate\" }}\n}}\n")).join("");
            return vec![(format!("r{index}/main.tf"), main)];
        }
        let mut unit = producers
            .map(|it| format!("dependency \"r{it}\" {{\n config_path = \"../r{it}\"\n}}\n"))
            .join("");
        unit += "remote_state {\n backend = \"local\"\n config = { path = \"${get_terragrunt_dir()}/terraform.tfstate\" }\n}\ninputs = {\n";
        main += "terraform {\n backend \"local\" {}\n}\n";
        for (root, name) in &reads {
            let kind = if name == "zones" {
                "set(string)"
            } else {
                "string"
            };
            main += &format!("variable \"r{root}_{name}\" {{\n type = {kind}\n}}\n");
            unit += &format!(" r{root}_{name} = dependency.r{root}.outputs.{name}\n");
        }
        vec![
            (format!("r{index}/main.tf"), main),
            (format!("r{index}/terragrunt.hcl"), unit + "}\n"),
        ]
    }
}

/// To an output that another root reads, if there is one, or to what is behind it.
fn edit(random: &mut Rng, roots: &mut [Root]) {
    let read = roots
        .iter_mut()
        .flat_map(Root::expressions)
        .filter_map(|it| match &it.0 {
            Source::Output(root, name) => Some((*root, name.clone())),
            _ => None,
        });
    let (index, name) = random
        .choice(read.collect_vec())
        .unwrap_or((0, OUTPUTS[0].to_owned()));
    let name = name.as_str();
    let resource = match roots[index].outputs.get(name) {
        Some(Expression(Source::Attribute(resource, _), _)) => *resource,
        _ => random.usize(..3),
    };
    let renamed = format!("{name}_{}", random.u16(..));
    match random.u8(..10) {
        0..=2 => roots[index].resources[resource].1 = expression(random, index, resource),
        3..=4 => drop(
            roots[index]
                .outputs
                .insert(name.to_owned(), expression(random, index, 3)),
        ),
        5 => roots[index].zones.0 = random.usize(..=3),
        6 => drop(roots[index].outputs.remove(name)),
        7 => {
            let value = roots[index].outputs.remove(name);
            roots[index]
                .outputs
                .extend(value.map(|it| (renamed.clone(), it)));
            let readers = roots.iter_mut().flat_map(Root::expressions);
            for Expression(source, _) in
                readers.filter(|it| it.0 == Source::Output(index, name.to_owned()))
            {
                *source = Source::Output(index, renamed.clone());
            }
        }
        _ => roots[index + 1].resources[resource].1 = expression(random, index + 1, resource),
    }
}

/// What one root's apply plans, as `replace r1 terraform_data.n0`. `None` if it fails.
fn apply(top: &Path, index: usize, is_unit: bool) -> Option<Vec<String>> {
    let engine = stored_content(&format!("terraform-{ENGINE}-"))
        .unwrap()
        .join("terraform");
    let mut command = sandboxed(top, &format!("r{index}"));
    if is_unit {
        let program = stored_content("terragrunt-").unwrap().join("terragrunt");
        command
            .args(["--setenv", "TG_TF_PATH"])
            .args([&engine, &program])
            .args(["run", "--tf-forward-stdout", "--"]);
    } else {
        command.arg(engine);
    }
    let output = command
        .args(["apply", "-input=false", "-auto-approve", "-json"])
        .output()
        .unwrap();
    let lines = output
        .stdout
        .split(|it| *it == b'\n')
        .filter_map(|it| serde_json::from_slice::<Value>(it).ok());
    let planned = lines.filter(|it| it["type"] == "planned_change").map(|it| {
        let [action, address] = [&it["change"]["action"], &it["change"]["resource"]["addr"]]
            .map(|it| it.as_str().unwrap().to_owned());
        format!("{action} r{index} {address}")
    });
    output.status.success().then(|| planned.collect())
}

fn real_changes([base, head]: &Change, roots: usize, is_unit: bool) -> Option<BTreeSet<String>> {
    let top = folder_with(&borrowed(base));
    for index in 0..roots {
        apply(top.path(), index, is_unit).expect("the base is valid");
    }
    write_files(top.path(), &borrowed(head));
    (0..roots)
        .map(|it| apply(top.path(), it, is_unit))
        .collect::<Option<Vec<_>>>()
        .map(|it| it.into_iter().flatten().collect())
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Outcome {
    /// With whether the real plans differ, or fail, in a root whose files are unchanged.
    Exact {
        crosses: bool,
    },
    Less,
    False,
}

fn try_edit(seed: u64) -> Outcome {
    let (mut random, is_unit) = (Rng::with_seed(seed), seed % 2 == 1);
    let base = graph(&mut random);
    let mut head = base.clone();
    (0..random.u8(1..=2)).for_each(|_| edit(&mut random, &mut head));
    let files = |roots: &[Root]| {
        roots
            .iter()
            .enumerate()
            .flat_map(|(index, it)| it.files(index, is_unit))
            .collect_vec()
    };
    let change = [files(&base), files(&head)];
    let report = check(&change, folder_with(&[]).path());
    let real = real_changes(&change, base.len(), is_unit);
    let listed = |list: &str| -> BTreeSet<String> {
        let roots = report["roots"].as_array().unwrap().iter();
        let placed = |root: &Value| {
            let path = format!(" {} ", root["path"].as_str().unwrap());
            rows(&root[list], &["action", "address"])
                .into_iter()
                .map(move |it| it.replacen(' ', &path, 1))
        };
        roots.flat_map(placed).collect()
    };
    let (certain, possible) = (listed("changes"), listed("possible_changes"));
    let is_unedited = |it: &String| {
        let root = it.split(' ').nth(1).unwrap();
        change
            .iter()
            .map(|it| {
                it.iter()
                    .filter(|(path, _)| path.starts_with(root))
                    .collect_vec()
            })
            .all_equal()
    };
    let outcome = match (report["verdict"].as_str().unwrap(), &real) {
        ("failed", None) => Outcome::Exact { crosses: true },
        ("passed", Some(real)) if certain == *real && possible.is_empty() => Outcome::Exact {
            crosses: real.iter().any(is_unedited),
        },
        ("passed", Some(real))
            if certain.is_subset(real) && real.is_subset(&(&certain | &possible)) =>
        {
            Outcome::Less
        }
        ("inconclusive", real) if real.as_ref().is_none_or(|it| certain.is_subset(it)) => {
            Outcome::Less
        }
        _ => Outcome::False,
    };
    if !matches!(outcome, Outcome::Exact { .. }) {
        eprintln!("seed {seed} is {outcome:?}: {real:?}\n{change:?}\n{report}\n");
    }
    outcome
}

/// Returns how many are exact.
fn compare(seeds: Range<u64>) -> usize {
    let outcomes = std::thread::scope(|scope| {
        let halves = [0, 1].map(|half| seeds.clone().filter(move |it| it / 2 % 2 == half));
        let threads = halves.map(|it| scope.spawn(|| it.map(try_edit).collect_vec()));
        threads
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect_vec()
    });
    eprintln!(
        "{:?}",
        outcomes
            .iter()
            .counts()
            .into_iter()
            .collect::<BTreeMap<_, _>>()
    );
    assert!(!outcomes.contains(&Outcome::False));
    outcomes
        .iter()
        .filter(|it| matches!(it, Outcome::Exact { .. }))
        .count()
}

#[test]
fn linked_roots_change_as_the_real_programs_apply_them() {
    assert!(compare(0..12) >= 10);
}

#[test]
#[ignore = "slow"]
fn linked_roots_change_as_the_real_programs_apply_them_over_300_edits() {
    assert!(compare(1000..1300) >= 270);
}

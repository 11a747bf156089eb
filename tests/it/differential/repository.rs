//! Small repositories, made and edited at random.

use std::collections::BTreeMap;

use fastrand::Rng;

/// Ways to compute the path of the repository's `data` folder from `envs/app`.
const FOLDERS: [&str; 7] = [
    r#""../../data""#,
    r#""${path.module}/../../data""#,
    r#""${local.top}/data""#,
    r#"abspath("${path.root}/../../data")"#,
    r#"format("%s/%s", local.top, "data")"#,
    r#"join("/", [dirname(dirname(abspath(path.root))), "data"])"#,
    r#""${local.top}/${lower("DATA")}""#,
];

/// Expressions that a resource may take its value from.
const VALUES: [&str; 12] = [
    r#""one""#,
    r#""two""#,
    "var.name",
    r#""${var.stage}-x""#,
    r#"var.stage == "prod" ? "large" : "small""#,
    r#"file("${local.data}/a.txt")"#,
    r#"file("${local.data}/${var.stage}.txt")"#,
    r#"filesha256(format("%s/sub/b.txt", local.data))"#,
    r#"join(",", fileset(local.data, "**/*.txt"))"#,
    r#"templatefile("${local.data}/t.tpl", { name = var.name })"#,
    "module.shared.value",
    r#"lookup({ prod = "p", dev = "d" }, var.stage)"#,
];
const MISTAKES: [&str; 3] = [
    "var.nothing",
    r#"file("${local.data}/none.txt")"#,
    "tonumber(var.name)",
];
const CONSTRAINTS: [&str; 8] = [
    ">= 3.0", "~> 3.5", "~> 3.5.0", "3.6.0", ">= 3.6", "< 3.6", "^3.5", ">= 4.0",
];
const BACKENDS: [&str; 5] = [
    "",
    "backend \"local\" {\n path = \"one.tfstate\"\n}",
    "backend \"local\" {\n path = \"two.tfstate\"\n}",
    "backend \"local\" {\n path = \"${var.stage}.tfstate\"\n}",
    "backend \"local\" {}\nbackend \"local\" {}",
];
const DATA: [&str; 6] = [
    "a.txt",
    "prod.txt",
    "dev.txt",
    "sub/b.txt",
    "t.tpl",
    "spare.txt",
];
pub(super) const RELEASES: [&str; 2] = ["3.5.1", "3.6.0"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Model {
    folder: &'static str,
    /// By name: the form of the block, and its value.
    resources: BTreeMap<usize, (usize, &'static str)>,
    data: BTreeMap<&'static str, u8>,
    values: BTreeMap<&'static str, &'static str>,
    extra_variable: &'static str,
    shared: u8,
    /// The root's, and the module's.
    constraints: [&'static str; 2],
    lock: Option<&'static str>,
    backend: &'static str,
    import: &'static str,
}

fn one_of<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

impl Model {
    /// Always valid.
    pub(super) fn new(random: &mut Rng) -> Self {
        Self {
            folder: one_of(random, &FOLDERS),
            resources: (0..random.usize(2..5))
                .map(|it| (it, (random.usize(..4), one_of(random, &VALUES))))
                .collect(),
            data: DATA[..5].iter().map(|it| (*it, 0)).collect(),
            values: [
                ("name", "first"),
                ("stage", one_of(random, &["prod", "dev"])),
            ]
            .into(),
            extra_variable: "",
            shared: 0,
            constraints: [one_of(random, &CONSTRAINTS[..3]), CONSTRAINTS[0]],
            lock: random.bool().then_some(RELEASES[0]),
            backend: one_of(random, &BACKENDS[..2]),
            import: "",
        }
    }

    pub(super) fn edited(&self, random: &mut Rng) -> Self {
        let mut new = self.clone();
        while new == *self || random.u8(..4) == 0 {
            new.edit(random);
        }
        new
    }

    fn edit(&mut self, random: &mut Rng) {
        let name = random.usize(..5);
        let form = self
            .resources
            .get(&name)
            .map_or(random.usize(..4), |(form, _)| *form);
        match random.u8(..20) {
            0..=2 => drop(self.resources.insert(name, (form, one_of(random, &VALUES)))),
            3 => drop(
                self.resources
                    .insert(name, (form, one_of(random, &MISTAKES))),
            ),
            4 => drop(self.resources.remove(&name)),
            5..=8 => *self.data.entry(one_of(random, &DATA)).or_default() += 1,
            9 => drop(self.data.remove(one_of(random, &DATA))),
            10 => drop(self.values.insert("name", "second")),
            11 => drop(
                self.values
                    .insert("stage", one_of(random, &["prod", "dev", "test"])),
            ),
            12 => drop(self.values.remove(one_of(random, &["name", "stage"]))),
            13 => {
                self.extra_variable = one_of(
                    random,
                    &["variable \"new\" {}", "variable \"new\" { default = 1 }"],
                )
            }
            14 => self.shared += 1,
            15 | 16 => self.constraints[random.usize(..2)] = one_of(random, &CONSTRAINTS),
            17 => self.lock = one_of(random, &[None, Some(RELEASES[0]), Some(RELEASES[1])]),
            18 => self.backend = one_of(random, &BACKENDS),
            _ if random.bool() => self.folder = one_of(random, &FOLDERS),
            _ => self.import = "import {\n to = terraform_data.none\n id = \"a\"\n}",
        }
    }

    pub(super) fn files(&self) -> Vec<(String, String)> {
        let Self {
            folder,
            extra_variable,
            shared,
            backend,
            import,
            ..
        } = self;
        let settings = |constraint: &str, backend: &str| {
            format!(
                "terraform {{\n{backend}\nrequired_providers {{\n random = {{ source = \"hashicorp/random\", version = \"{constraint}\" }}\n}}\n}}\n"
            )
        };
        let resources = self.resources.iter().map(|(name, (form, value))| {
            let (kind, inside) = match form {
                0 => ("terraform_data", format!("input = {value}")),
                1 => ("terraform_data", format!("triggers_replace = {value}")),
                2 => (
                    "terraform_data",
                    format!("for_each = toset([md5({value})])"),
                ),
                _ => ("random_pet", format!("keepers = {{ a = {value} }}")),
            };
            format!("resource \"{kind}\" \"r{name}\" {{\n {inside}\n}}\n")
        });
        let main = format!(
            "variable \"name\" {{}}\nvariable \"stage\" {{}}\n{extra_variable}\n{import}\n\
             locals {{\n top = \"${{path.module}}/../..\"\n data = {folder}\n}}\n\
             module \"shared\" {{\n source = \"../../modules/shared\"\n}}\n"
        );
        let module = format!("output \"value\" {{\n value = \"v{shared}\"\n}}\n");
        let mut files = vec![
            (
                "envs/app/main.tf".to_owned(),
                main + &resources.collect::<String>(),
            ),
            (
                "envs/app/versions.tf".to_owned(),
                settings(self.constraints[0], backend),
            ),
            (
                "envs/app/terraform.tfvars".to_owned(),
                self.values
                    .iter()
                    .map(|(name, it)| format!("{name} = \"{it}\"\n"))
                    .collect(),
            ),
            (
                "modules/shared/main.tf".to_owned(),
                module + &settings(self.constraints[1], ""),
            ),
        ];
        files.extend(
            self.data
                .iter()
                .map(|(name, it)| (format!("data/{name}"), format!("${{name}} {name} {it}"))),
        );
        files.extend(self.lock.map(|it| {
            (
                "envs/app/.terraform.lock.hcl".to_owned(),
                crate::support::check::lock_file("random", it),
            )
        }));
        files
    }
}

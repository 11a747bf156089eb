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
const VALUES: [&str; 17] = [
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
    "lower(var.name)",
    r#""First""#,
    r#"var.stage == "prod" ? "huge" : "small""#,
    r#"terraform_data.first.output"#,
    r#"try({ dev = terraform_data.first.id }[var.stage], "none")"#,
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
/// What else a resource's block may hold.
const EXTRAS: [&str; 8] = [
    "",
    "",
    "",
    r#"count = var.stage == "prod" ? 1 : 0"#,
    r#"count = var.stage == "dev" ? 2 : 1"#,
    "lifecycle {\n prevent_destroy = true\n}",
    "lifecycle {\n replace_triggered_by = [terraform_data.first]\n}",
    "provisioner \"local-exec\" {\n command = \"true ${var.stage}\"\n}",
];
const BROKEN_PROVISIONER: &str = "provisioner \"local-exec\" {\n command = var.nothing\n}";
/// Where to, and the id. `random_integer.port` lies between 1 and 10.
const IMPORTS: [(&str, &str); 5] = [
    ("random_integer.port", "5,1,10"),
    ("random_integer.port", "5,1,20"),
    ("random_integer.port", "no number"),
    ("random_integer.port[0]", "5,1,10"),
    ("terraform_data.none", "a"),
];
const CHECKS: [&str; 3] = [
    r#"var.stage != "prod""#,
    r#"{ prod = true, dev = true }[var.stage]"#,
    r#"[][length(var.stage)]"#,
];
const VALIDATIONS: [&str; 3] = [
    r#"["prod", "dev", "test"]"#,
    r#"["prod", "dev"]"#,
    r#"["dev"]"#,
];
/// Forms of block: three of `terraform_data`, and `random_pet` on each of two provider blocks.
const FORMS: usize = 5;
pub(super) const RELEASES: [&str; 2] = ["3.5.1", "3.6.0"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Model {
    folder: &'static str,
    resources: BTreeMap<usize, Resource>,
    /// By name, the form of each that a `removed` block forgets.
    forgotten: BTreeMap<usize, usize>,
    /// The input of the resource that others read.
    first: &'static str,
    /// By name, the `count` of each call of a module that has a resource, and its input.
    calls: BTreeMap<usize, (&'static str, &'static str)>,
    has_alias: bool,
    check: Option<&'static str>,
    validation: Option<&'static str>,
    /// Those that the engine is given and tfsleuth is not.
    withheld: BTreeMap<&'static str, &'static str>,
    is_simulated: bool,
    data: BTreeMap<&'static str, u8>,
    values: BTreeMap<&'static str, &'static str>,
    extra_variable: &'static str,
    shared: u8,
    /// The root's, and the module's.
    constraints: [&'static str; 2],
    lock: Option<&'static str>,
    backend: &'static str,
    import: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Resource {
    form: usize,
    value: &'static str,
    extra: &'static str,
}

impl Resource {
    fn new(random: &mut Rng) -> Self {
        let (form, value) = (random.usize(..FORMS), one_of(random, &VALUES));
        // The keys of instances must be known before anything is built.
        let is_too_early = form == 2 && value.contains("terraform_data.first");
        Self {
            form: if is_too_early { 1 } else { form },
            value,
            extra: one_of(random, &EXTRAS),
        }
    }

    fn block(&self, name: usize) -> String {
        let Self { form, value, extra } = self;
        let inside = match form {
            0 => format!("input = {value}"),
            1 => format!("triggers_replace = {value}"),
            2 if extra.starts_with("count") => format!("input = [{value}]"),
            2 => format!("for_each = toset([md5({value})])"),
            3 => format!("keepers = {{ a = {value} }}"),
            _ => format!("provider = random.other\n keepers = {{ a = {value} }}"),
        };
        format!(
            "resource \"{}\" \"r{name}\" {{\n {inside}\n {extra}\n}}\n",
            kind(*form)
        )
    }
}

fn kind(form: usize) -> &'static str {
    if form < 3 {
        "terraform_data"
    } else {
        "random_pet"
    }
}

fn call(random: &mut Rng) -> (&'static str, &'static str) {
    (one_of(random, &EXTRAS[1..5]), one_of(random, &VALUES))
}

fn one_of<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

impl Model {
    /// Always valid.
    pub(super) fn new(random: &mut Rng, is_simulated: bool, withholds: bool) -> Self {
        let mut values = BTreeMap::from([
            ("name", "First"),
            ("stage", one_of(random, &["prod", "dev"])),
        ]);
        let names = one_of(random, &[&["name"][..], &["stage"], &["name", "stage"]]);
        let withheld = names
            .iter()
            .filter(|_| withholds)
            .filter_map(|it| values.remove_entry(it));
        Self {
            withheld: withheld.collect(),
            is_simulated,
            forgotten: BTreeMap::new(),
            first: one_of(random, &VALUES[..5]),
            calls: (0..random.usize(..3))
                .map(|it| (it, call(random)))
                .collect(),
            has_alias: true,
            check: None,
            validation: random.bool().then_some(VALIDATIONS[0]),
            folder: one_of(random, &FOLDERS),
            resources: (0..random.usize(2..5))
                .map(|it| (it, Resource::new(random)))
                .collect(),
            data: DATA[..5].iter().map(|it| (*it, 0)).collect(),
            values,
            extra_variable: "",
            shared: 0,
            constraints: [one_of(random, &CONSTRAINTS[..3]), CONSTRAINTS[0]],
            lock: random.bool().then_some(RELEASES[0]),
            backend: one_of(random, &BACKENDS[..2]),
            import: (random.u8(..5) == 0).then_some(IMPORTS[0]),
        }
    }

    pub(super) fn edited(&self, random: &mut Rng) -> Self {
        let mut new = self.clone();
        while new == *self || random.u8(..4) == 0 {
            new.edit(random);
            new.values
                .retain(|name, _| !self.withheld.contains_key(name));
        }
        new
    }

    fn edit(&mut self, random: &mut Rng) {
        let name = random.usize(..5);
        let old = self
            .resources
            .get(&name)
            .copied()
            .unwrap_or_else(|| Resource::new(random));
        let mut set = |it| {
            self.resources.insert(name, it);
        };
        match random.u8(..42) {
            3 => set(Resource {
                value: one_of(random, &MISTAKES),
                ..old
            }),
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
            19 => self.folder = one_of(random, &FOLDERS),
            20 | 21 => self.import = Some(one_of(random, &IMPORTS)),
            22 | 23 => set(Resource {
                extra: one_of(random, &EXTRAS),
                ..old
            }),
            24 => set(Resource {
                extra: BROKEN_PROVISIONER,
                ..old
            }),
            25 if old.form >= 3 => set(Resource {
                form: 7 - old.form,
                ..old
            }),
            25 => self.has_alias = false,
            26 => self
                .forgotten
                .extend(self.resources.remove(&name).map(|it| (name, it.form))),
            27 | 28 => self.first = one_of(random, &VALUES[..5]),
            29 | 30 => drop(self.calls.insert(name % 3, call(random))),
            31 => drop(self.calls.remove(&(name % 2))),
            32 => self.check = Some(one_of(random, &CHECKS)),
            33 => self.validation = Some(one_of(random, &VALIDATIONS)),
            34 | 35 => drop(self.resources.remove(&name)),
            _ => set(Resource {
                value: one_of(random, &VALUES),
                ..old
            }),
        }
    }

    /// An edit that leaves the state where it is.
    pub(super) fn edited_in_place(&self, random: &mut Rng) -> Self {
        let mut edits = std::iter::repeat_with(|| self.edited(random));
        edits.find(|it| it.backend == self.backend).unwrap()
    }

    /// As the engine's arguments.
    pub(super) fn withheld(&self) -> String {
        self.withheld
            .iter()
            .map(|(name, it)| format!(" -var={name}={it}"))
            .collect()
    }

    /// All but the settings, the values and the resources that are edited by name.
    fn other_blocks(&self) -> String {
        let validation = self.validation.map_or(String::new(), |it| {
            format!("validation {{\n condition = contains({it}, var.stage)\n error_message = \"No such stage.\"\n}}")
        });
        let mut blocks = vec![
            format!("variable \"stage\" {{\n{validation}\n}}"),
            format!(
                "resource \"terraform_data\" \"first\" {{\n input = {}\n}}",
                self.first
            ),
        ];
        blocks.extend(
            self.has_alias
                .then(|| "provider \"random\" {\n alias = \"other\"\n}".to_owned()),
        );
        blocks.extend(self.import.map(|(to, id)| {
            format!("import {{\n to = {to}\n id = \"{id}\"\n}}\nresource \"random_integer\" \"port\" {{\n min = 1\n max = 10\n}}")
        }));
        blocks.extend(self.check.map(|it| {
            format!("check \"stage\" {{\n assert {{\n condition = {it}\n error_message = \"No.\"\n}}\n}}")
        }));
        blocks.extend(self.forgotten.iter().map(|(name, form)| {
            format!(
                "removed {{\n from = {}.r{name}\n lifecycle {{\n destroy = false\n}}\n}}",
                kind(*form)
            )
        }));
        blocks.extend(self.calls.iter().map(|(name, (count, input))| {
            format!("module \"m{name}\" {{\n source = \"../../modules/part\"\n {count}\n input = {input}\n}}")
        }));
        blocks.join("\n")
    }

    pub(super) fn files(&self) -> Vec<(String, String)> {
        let Self {
            folder,
            extra_variable,
            shared,
            backend,
            ..
        } = self;
        let settings = |constraint: &str, backend: &str| {
            format!(
                "terraform {{\n{backend}\nrequired_providers {{\n random = {{ source = \"hashicorp/random\", version = \"{constraint}\" }}\n}}\n}}\n"
            )
        };
        let resources = self.resources.iter().map(|(name, it)| it.block(*name));
        let others = self.other_blocks();
        let main = format!(
            "variable \"name\" {{}}\n{extra_variable}\n{others}\n\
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
        let part = "variable \"input\" {}\nresource \"terraform_data\" \"this\" {\n triggers_replace = var.input\n}\n";
        files.push(("modules/part/main.tf".to_owned(), part.to_owned()));
        let depth = if self.is_simulated { "plan" } else { "apply" };
        files.push((
            "tfsleuth.toml".to_owned(),
            format!("[check]\ndepth = \"{depth}\"\nformat = false\n"),
        ));
        files.extend(self.lock.map(|it| {
            (
                "envs/app/.terraform.lock.hcl".to_owned(),
                crate::support::check::lock_file("random", it),
            )
        }));
        files
    }
}

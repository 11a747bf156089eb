//! Roots whose blocks are tied together in every way that a slice must follow, and one edit to each.

use fastrand::Rng;
use itertools::Itertools;

pub(super) const RELEASE: &str = "3.2.3";
const BLOCKS: usize = 12;

/// A block, and what reads it. `#` is its number, `@` its input and `~` an earlier block's address.
#[rustfmt::skip]
const FORMS: [(&str, &str, &str); 14] = [
    ("resource \"terraform_data\" \"n#\" {\n input = @\n}", "terraform_data.n#", "terraform_data.n#.output"),
    ("resource \"terraform_data\" \"n#\" {\n triggers_replace = @\n}", "terraform_data.n#", "resource.terraform_data.n#.id"),
    ("resource \"null_resource\" \"n#\" {\n provider = null.other\n triggers = { a = @ }\n}", "null_resource.n#", "null_resource.n#.id"),
    ("resource \"terraform_data\" \"n#\" {\n count = 2\n input = @\n depends_on = [~]\n}", "terraform_data.n#", "terraform_data.n#[1].input"),
    ("resource \"terraform_data\" \"n#\" {\n input = @\n lifecycle {\n replace_triggered_by = [terraform_data.first]\n }\n}", "terraform_data.n#", "terraform_data.n#.id"),
    ("locals {\n n# = @\n unread# = 1\n}", "terraform_data.first", "local.n#"),
    ("data \"null_data_source\" \"n#\" {\n inputs = { a = @ }\n depends_on = [~]\n}", "data.null_data_source.n#", "data.null_data_source.n#.outputs.a"),
    ("module \"n#\" {\n source = \"./outer\"\n one = @\n}", "module.n#", "module.n#.plain"),
    ("module \"n#\" {\n source = \"./outer\"\n two = @\n depends_on = [~]\n}", "module.n#", "module.n#.looked_up"),
    ("module \"n#\" {\n source = \"./outer\"\n for_each = toset([\"a\"])\n two = @\n providers = { null = null.other }\n}", "module.n#", "module.n#[\"a\"].nested"),
    ("module \"n#\" {\n source = \"./inner\"\n value = @\n}", "module.n#", "values(module.n#)[0]"),
    ("check \"n#\" {\n assert {\n condition = @ != var.name\n error_message = \"Empty.\"\n }\n}", "terraform_data.first", "var.name"),
    ("output \"n#\" {\n value = @\n}", "terraform_data.first", "file(\"note.txt\")"),
    ("", "terraform_data.json", "terraform_data.json.output"),
];

const OUTER: &str = r#"terraform {
  required_providers {
    null = { source = "hashicorp/null" }
  }
}
variable "one" { default = "1" }
variable "two" { default = "2" }
resource "terraform_data" "one" { input = "${var.one}-A" }
resource "terraform_data" "unread" { input = "B" }
data "null_data_source" "two" { inputs = { a = var.two } }
resource "null_resource" "reader" { triggers = data.null_data_source.two.outputs }
module "inner" {
  source = "../inner"
  value  = var.two
}
output "plain" { value = terraform_data.one.output }
output "looked_up" { value = data.null_data_source.two.outputs.a }
output "nested" { value = module.inner.id }
"#;
const INNER: &str = r#"variable "value" {}
resource "terraform_data" "kept" { triggers_replace = [var.value, "C"] }
output "id" { value = terraform_data.kept.id }
"#;
const START: &str = r#"provider "null" { alias = "other" }
module "always" { source = "./outer" }
variable "name" { default = "D" }
resource "terraform_data" "first" { input = "E" }
"#;
const JSON: &str = r#"{"resource": {"terraform_data": {"json": {"input": "F"}}, "null_resource": {"json": {"triggers": {"a": "${var.name}"}}}},
"locals": {"json": "${terraform_data.first.id}"}, "output": {"json": {"value": "${local.json}"}}}"#;
/// Each is made wherever the text is found.
const EDITS: [(&str, &str); 12] = [
    ("-A\"", "-a\""),
    ("\"B\"", "\"b\""),
    ("\"C\"", "\"c\""),
    ("\"D\"", "\"d\""),
    ("\"E\"", "\"e\""),
    ("\"F\"", "\"f\""),
    ("a note", "another"),
    ("provider \"null\" { alias = \"other\" }", ""),
    ("output \"plain\"", "output \"renamed\""),
    ("variable \"one\" { default = \"1\" }", "locals { one = 1 }"),
    (
        "resource \"terraform_data\" \"unread\"",
        "moved {\n from = terraform_data.unread\n to = terraform_data.moved\n}\nresource \"terraform_data\" \"moved\"",
    ),
    (
        "variable \"two\" { default = \"2\" }",
        "variable \"two\" { default = \"3\" }",
    ),
];

/// The files of the base, and of the head.
pub(super) fn edited(random: &mut Rng, is_simulated: bool) -> [Vec<(String, String)>; 2] {
    let (mut blocks, mut addresses, mut readers) =
        (vec![], vec!["terraform_data.first".to_owned()], vec![]);
    for index in 0..BLOCKS {
        let (block, address, reader) = random.choice(FORMS).unwrap();
        let numbered = |text: &str| text.replace('#', &index.to_string());
        let read = random.choice(&readers).filter(|_| random.u8(..3) > 0);
        let input = format!("\"value{index}:${{{}}}\"", read.map_or("0", String::as_str));
        let awaited = random.choice(&addresses).unwrap();
        blocks.push(numbered(block).replace('@', &input).replace('~', awaited));
        addresses.push(numbered(address));
        readers.push(numbered(reader));
    }
    let main = format!("{START}{}\n", blocks.join("\n"));
    let depth = if is_simulated { "plan" } else { "apply" };
    let settings = format!("[check]\ndepth = \"{depth}\"\n");
    let base = [
        ("envs/app/main.tf", &*main),
        ("envs/app/more.tf.json", JSON),
        ("envs/app/note.txt", "a note"),
        ("envs/app/outer/main.tf", OUTER),
        ("envs/app/inner/main.tf", INNER),
        ("tfsleuth.toml", &settings),
    ];
    let value = format!("value{}:", random.usize(..BLOCKS));
    let block = random.choice(&blocks).filter(|it| !it.is_empty());
    let (old, new) = match (random.u8(..5), block) {
        (0, Some(block)) => (block.as_str(), ""),
        (1 | 2, _) => (value.as_str(), "edited:"),
        _ => random.choice(EDITS).unwrap(),
    };
    [(old, old), (old, new)].map(|(old, new)| {
        let files = base.iter();
        files
            .map(|(path, it)| ((*path).to_owned(), it.replace(old, new)))
            .collect_vec()
    })
}

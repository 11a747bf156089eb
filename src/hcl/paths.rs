//! The paths that a configuration may compute, worked out without running it.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::{Expression, FuncCall, Traversal, TraversalOperator};
use hcl_edit::structure::{Attribute, Block, Body};
use hcl_edit::template::Element;
use hcl_edit::visit::{self, Visit};
use itertools::Itertools;

use super::modules::Module;
use super::{Outline, parse};
use crate::model::join;
use crate::text::pattern;

/// Starts a path that is known from the top of the repository.
const TOP: char = '\u{1}';
const MOST_ALTERNATIVES: usize = 64;
const DEEPEST: usize = 64;

/// A path from the top of the repository, in which `*` stands for any text.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mention {
    pub(crate) path: String,
    /// It goes where a path is expected, and does not merely look like one.
    pub(crate) is_read: bool,
}

/// What a value may be as text. A collection may be any of its elements.
type Texts = BTreeSet<String>;

/// `modules` starts with the root, and `inputs` are its variable files.
pub(crate) fn mentions(modules: &[Module], inputs: &[Outline]) -> BTreeSet<Mention> {
    let mut finder = Finder {
        modules,
        module: 0,
        kind: String::new(),
        definitions: BTreeMap::new(),
        values: BTreeMap::new(),
        depth: 0,
        found: BTreeSet::new(),
    };
    let sources = modules
        .iter()
        .enumerate()
        .flat_map(|(index, module)| module.files.iter().map(move |file| (index, file)));
    let mut bodies = Vec::new();
    for (index, file) in sources.chain(inputs.iter().map(|file| (0, file))) {
        match parse(&file.text) {
            Some(body) => bodies.push((index, body)),
            None => finder.found.extend(loose_mentions(
                &file.text,
                &modules[index].folder,
                &modules[0].folder,
            )),
        }
    }
    bodies
        .iter()
        .for_each(|(index, body)| finder.define(*index, body));
    for (index, body) in &bodies {
        finder.module = *index;
        finder.visit_body(body);
    }
    finder.found
}

/// Whatever looks like a path, in text that is not native HCL.
pub(crate) fn loose_mentions(text: &str, folder: &str, root: &str) -> BTreeSet<Mention> {
    let words = pattern!(r#"(?:\$\{[^{}"]*\}|[\w./@+-])+"#).find_iter(text);
    let words = words
        .filter(|word| word.as_str().contains(['/', '.']))
        .map(|word| {
            let word = pattern!(r"^\$\{path\.\w+\}").replace(word.as_str(), ".");
            pattern!(r"\$\{[^}]*\}")
                .replace_all(&word, "*")
                .into_owned()
        });
    let paths = words.flat_map(|word| placed(&word, folder, root, word.contains('/')));
    paths
        .map(|path| Mention {
            path,
            is_read: false,
        })
        .collect()
}

/// Where a value may lead. A relative path is the root's, but is often written as if the module's.
fn placed(text: &str, folder: &str, root: &str, may_be_anywhere: bool) -> Vec<String> {
    // Nothing is known of where `..` leads from an unknown folder.
    let text = pattern!(r"[^/]*\*.*/\.\.(/|$)").replace(text, "../*$1");
    match text.strip_prefix(TOP) {
        Some(path) => Vec::from_iter(join("", path.trim_start_matches('/'))),
        None if !text.contains(|c| c != '*' && c != '/') => Vec::new(),
        None if text.contains('*') && !text.contains('/') && !may_be_anywhere => Vec::new(),
        None if text.starts_with("*/") => {
            let is_named = may_be_anywhere && !text.ends_with('*');
            Vec::from_iter(is_named.then(|| text.replacen("*/", "*", 1)))
        }
        None => [root, folder]
            .into_iter()
            .filter_map(|it| join(it, &text))
            .collect(),
    }
}

struct Finder<'a> {
    modules: &'a [Module],
    module: usize,
    /// That of the top-level block being visited.
    kind: String,
    /// By module and name, each expression with the module that it is written in.
    definitions: BTreeMap<(usize, String), Vec<(usize, &'a Expression)>>,
    values: BTreeMap<(usize, String), Texts>,
    depth: usize,
    found: BTreeSet<Mention>,
}

fn unknown() -> Texts {
    Texts::from(["*".to_owned()])
}

fn concatenated(parts: impl IntoIterator<Item = Texts>) -> Texts {
    parts
        .into_iter()
        .fold(Texts::from([String::new()]), |starts, ends| {
            let ends = if starts.len() * ends.len() > MOST_ALTERNATIVES {
                unknown()
            } else {
                ends
            };
            let whole = starts.iter().cartesian_product(&ends);
            // No path is longer, and a value that doubles at each step must not fill the memory.
            whole
                .map(|(start, end)| {
                    Some(format!("{start}{end}"))
                        .filter(|it| it.len() < 4096)
                        .unwrap_or(format!("{}*", &start[..start.floor_char_boundary(4000)]))
                })
                .collect()
        })
}

fn literal(text: &str) -> Texts {
    Texts::from([text.to_owned()])
}

impl<'a> Finder<'a> {
    fn define(&mut self, module: usize, body: &'a Body) {
        let mut all = Vec::new();
        all.extend(
            body.attributes()
                .map(|it| (module, format!("var.{}", it.key.as_str()), &it.value)),
        );
        for block in body.blocks() {
            let label = block.labels.first().map_or("", |it| it.as_str());
            for attribute in block.body.attributes() {
                let key = attribute.key.as_str();
                let name = match (block.ident.as_str(), key) {
                    ("locals", _) => Some((module, format!("local.{key}"))),
                    ("variable", "default") => Some((module, format!("var.{label}"))),
                    ("output", "value") => Some((module, "output".to_owned())),
                    ("module", _) => self
                        .callee(module, label)
                        .map(|it| (it, format!("var.{key}"))),
                    _ => None,
                };
                all.extend(name.map(|(owner, name)| (owner, name, &attribute.value)));
            }
        }
        for (owner, name, value) in all {
            self.definitions
                .entry((owner, name))
                .or_default()
                .push((module, value));
        }
    }

    fn callee(&self, module: usize, name: &str) -> Option<usize> {
        let (_, folder) = self.modules[module]
            .local_calls()
            .find(|(call, _)| call.label(0) == name)?;
        self.modules.iter().position(|it| it.folder == folder)
    }

    fn value(&mut self, module: usize, expression: &Expression) -> Texts {
        if self.depth == DEEPEST {
            return unknown();
        }
        self.depth += 1;
        let texts = match expression {
            Expression::String(text) => literal(text.value()),
            Expression::StringTemplate(template) => self.template(module, template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(module, heredoc.template.iter()),
            Expression::Parenthesis(inner) => self.value(module, inner.inner()),
            Expression::Conditional(it) => self.any_of(module, [&it.true_expr, &it.false_expr]),
            Expression::Array(items) => self.any_of(module, items.iter()),
            Expression::Object(fields) => {
                self.any_of(module, fields.iter().map(|(_, it)| it.expr()))
            }
            Expression::ForExpr(it) => self.value(module, &it.value_expr),
            Expression::FuncCall(call) => self.call(module, call),
            Expression::Traversal(traversal) => self.traversal(module, traversal),
            _ => unknown(),
        };
        self.depth -= 1;
        if texts.is_empty() { unknown() } else { texts }
    }

    fn any_of<'e>(
        &mut self,
        module: usize,
        all: impl IntoIterator<Item = &'e Expression>,
    ) -> Texts {
        all.into_iter()
            .flat_map(|it| self.value(module, it))
            .collect()
    }

    fn template<'e>(
        &mut self,
        module: usize,
        elements: impl Iterator<Item = &'e Element>,
    ) -> Texts {
        concatenated(elements.map(|element| match element {
            Element::Literal(text) => literal(text.value()),
            Element::Interpolation(inner) => self.value(module, &inner.expr),
            Element::Directive(_) => unknown(),
        }))
    }

    fn traversal(&mut self, module: usize, traversal: &Traversal) -> Texts {
        let (Some(start), Some(TraversalOperator::GetAttr(name))) = (
            traversal.expr.as_variable(),
            traversal.operators.first().map(|it| it.value()),
        ) else {
            return self.value(module, &traversal.expr);
        };
        let name = name.as_str();
        match start.as_str() {
            "path" => {
                let owner = if name == "module" { module } else { 0 };
                literal(&format!("{TOP}/{}", self.modules[owner].folder))
            }
            "local" => self.defined(module, format!("local.{name}")),
            // A pipeline may give a variable any other value.
            "var" => &self.defined(module, format!("var.{name}")) | &unknown(),
            "module" => self.callee(module, name).map_or_else(unknown, |it| {
                &self.defined(it, "output".to_owned()) | &unknown()
            }),
            _ => unknown(),
        }
    }

    fn defined(&mut self, module: usize, name: String) -> Texts {
        let key = (module, name);
        if let Some(known) = self.values.get(&key) {
            return known.clone();
        }
        // This is what a cycle finds.
        self.values.insert(key.clone(), unknown());
        let definitions = self.definitions.get(&key).cloned().unwrap_or_default();
        let texts: Texts = definitions
            .into_iter()
            .flat_map(|(module, it)| self.value(module, it))
            .collect();
        self.values.insert(key, texts.clone());
        texts
    }

    fn call(&mut self, module: usize, call: &FuncCall) -> Texts {
        let arguments = call
            .args
            .iter()
            .map(|it| self.value(module, it))
            .collect_vec();
        let first = arguments.first().cloned().unwrap_or_default();
        match (call.name.name.as_str(), call.args.get(1)) {
            ("abspath", _) => {
                let root = &self.modules[0].folder;
                let anchored = |it: String| {
                    if it.starts_with([TOP, '*', '/']) {
                        it
                    } else {
                        format!("{TOP}/{root}/{it}")
                    }
                };
                first.into_iter().map(anchored).collect()
            }
            ("dirname", _) => concatenated([first, literal("/..")]),
            ("format" | "formatlist", _) => {
                let formatted = |form: &String| {
                    let pieces = pattern!(r"%[^a-zA-Z%]*[a-zA-Z]")
                        .split(form)
                        .map(literal)
                        .collect_vec();
                    let values = arguments[1..]
                        .iter()
                        .cloned()
                        .chain(std::iter::repeat(unknown()));
                    let values = values.take(pieces.len() - 1);
                    concatenated(pieces.into_iter().interleave(values))
                };
                first.iter().flat_map(formatted).collect()
            }
            ("join", Some(Expression::Array(items))) => {
                let items = items.iter().map(|it| self.value(module, it));
                concatenated(Itertools::intersperse(items, first))
            }
            ("basename" | "fileset", _) => unknown(),
            (name, _) if reads_a_file(name) => unknown(),
            // Most others give back one of their arguments, or much the same.
            _ => arguments.into_iter().flatten().chain(unknown()).collect(),
        }
    }

    fn note(&mut self, texts: &Texts, is_read: bool) {
        let (folder, root) = (&self.modules[self.module].folder, &self.modules[0].folder);
        // With a known start among the alternatives, the unknown ones are its variations.
        let may_be_anywhere = is_read && texts.iter().all(|it| it.starts_with('*'));
        for text in texts {
            // A command line holds paths too.
            let words = text.split(|c: char| c.is_whitespace() || "\"'=;:".contains(c));
            let words = words.filter(|word| word != text && word.contains(['/', '.']));
            let all = words
                .map(|word| (word, false))
                .chain([(text.as_str(), is_read)]);
            for (text, is_read) in all.filter(|(text, _)| !text.contains('\n')) {
                let paths = placed(text, folder, root, is_read && may_be_anywhere);
                self.found
                    .extend(paths.into_iter().map(|path| Mention { path, is_read }));
            }
        }
    }
}

fn reads_a_file(function: &str) -> bool {
    function.starts_with("file") || function == "templatefile"
}

impl Visit for Finder<'_> {
    fn visit_block(&mut self, block: &Block) {
        let outer = self.kind.clone();
        if outer.is_empty() {
            self.kind = block.ident.as_str().to_owned();
        }
        if self.kind != "terraform" {
            visit::visit_block(self, block);
        }
        self.kind = outer;
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        let name = attribute.key.as_str();
        if name == "description" || (self.kind == "module" && name == "source") {
            return;
        }
        let takes_a_folder = matches!(self.kind.as_str(), "resource" | "data")
            && pattern!(r"^(?:\w*_)?(?:dir|directory|folder|path|context|source|chart)$")
                .is_match(name)
            && name != "working_dir"
            && !name.starts_with("output");
        let texts = self.value(self.module, &attribute.value);
        let (read, other): (Texts, Texts) = texts
            .into_iter()
            .partition(|it| takes_a_folder && it.starts_with([TOP, '.']));
        self.note(&read, true);
        self.note(&other, false);
        visit::visit_attr(self, attribute);
    }

    fn visit_expr(&mut self, expression: &Expression) {
        if expression.is_str() || expression.is_string_template() {
            let texts = self.value(self.module, expression);
            self.note(&texts, false);
        }
        visit::visit_expr(self, expression);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let name = call.name.name.as_str();
        if let Some(path) = call.args.get(0).filter(|_| reads_a_file(name)) {
            let mut texts = self.value(self.module, path);
            if let Some(glob) = call.args.get(1).filter(|_| name == "fileset") {
                let plain = |it: &String| {
                    pattern!(r"\*\*/?|\?|\{[^}]*\}|\[[^\]]*\]")
                        .replace_all(it, "*")
                        .into_owned()
                };
                let globs = self.value(self.module, glob).iter().map(plain).collect();
                texts = concatenated([texts, literal("/"), globs]);
            }
            self.note(&texts, true);
        }
        visit::visit_func_call(self, call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hcl::modules::modules;
    use crate::model::{Configuration, Files};

    fn read(expression: &str) -> Vec<String> {
        let main = format!(
            "variable \"env\" {{}}\nlocals {{\n  repo = \"${{path.module}}/../..\"\n  a = local.b\n  b = local.a\n}}\n\
             module \"m\" {{\n  source = \"../../m\"\n  folder = \"${{local.repo}}/given\"\n}}\n\
             output \"o\" {{\n  value = {expression}\n}}\n"
        );
        let child = "output \"path\" {\n  value = \"${var.folder}/x\"\n}\n";
        let configuration = Configuration {
            files: Files::of(&[("envs/prod/main.tf", &main), ("m/main.tf", child)]),
            root: "envs/prod".into(),
            ..Configuration::default()
        };
        let found = mentions(&modules(&configuration), &[]).into_iter();
        found.filter(|it| it.is_read).map(|it| it.path).collect()
    }

    #[test]
    fn computed_paths_are_followed() {
        for (expression, expected) in [
            (r#"file("${local.repo}/a.yaml")"#, "a.yaml"),
            (r#"file("${abspath(path.root)}/../a.yaml")"#, "envs/a.yaml"),
            (r#"file("${dirname(abspath("."))}/a.yaml")"#, "envs/a.yaml"),
            (
                r#"file(format("%s/%s.yaml", local.repo, var.env))"#,
                "*.yaml",
            ),
            (r#"file(join("/", [local.repo, "b", "c"]))"#, "b/c"),
            (r#"fileset(local.repo, "site/**/*.{css,js}")"#, "site/**.*"),
            (
                r#"templatefile(var.env == "a" ? "a" : "../b", {})"#,
                "envs/b envs/prod/a",
            ),
            (r#"file(module.m.path)"#, "given/x"),
            (r#"file("${local.a}/c.json")"#, "*c.json"),
            (r#"file("../../../outside")"#, ""),
            (r#"basename(local.repo)"#, ""),
        ] {
            assert_eq!(read(expression).join(" "), expected, "{expression}");
        }
    }
}

//! The values that a configuration calls sensitive or names as secrets, which an error may quote.

use itertools::Itertools;
use serde_json::Value;

use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::references::Access;
use crate::hcl::{Node, Outline};
use crate::model::{Configuration, Diagnostic, is_source};
use crate::rewrite::placeholders::variable_files;
use crate::text::redact::find_secrets;
use crate::text::{Redactor, is_distinctive, pattern};
use crate::verdict::attribution::Provenance;

pub(crate) fn redactor<'a>(
    configurations: impl IntoIterator<Item = &'a Configuration>,
) -> Redactor {
    let mut secrets = Secrets(Redactor::default());
    let sides = configurations
        .into_iter()
        .map(|it| (it, Graph::new(it)))
        .collect_vec();
    // What one commit calls a secret was one on the other too.
    let marked = sides.iter().flat_map(|(_, graph)| {
        graph
            .symbols()
            .filter(|it| it.name.starts_with("var.") && is_secret(graph, it))
            .map(|it| graph.address(it))
    });
    let marked = marked.unique().collect_vec();
    for (configuration, graph) in &sides {
        let marked = marked.iter().filter_map(|it| graph.find(it));
        secrets.collect(configuration, graph, marked.collect());
        secrets.collect_fields(configuration, graph);
        // An instance's key is a value, and may be the secret.
        let addresses = graph.symbols().map(|it| it.name.clone());
        let addresses = addresses.filter(|it| !it.contains(['[', '"']));
        (secrets.0).spare_names(addresses.chain([configuration.root.clone()]));
    }
    for module in sides
        .iter()
        .flat_map(|(_, it)| &it.modules)
        .unique_by(|it| it.files.as_ptr())
    {
        module
            .files
            .iter()
            .for_each(|it| secrets.read_source(&it.text));
    }
    secrets.0
}

pub(crate) struct Secrets(Redactor);

impl Secrets {
    /// Takes the strings that flow into a sensitive variable or a call of `sensitive`.
    fn collect(&mut self, configuration: &Configuration, graph: &Graph, mut marked: Vec<Symbol>) {
        for (index, module) in graph.modules.iter().enumerate() {
            for file in module.files.iter() {
                for call in pattern!(r"\bsensitive\(.*").find_iter(&file.text) {
                    self.add_strings(call.as_str());
                    marked.extend(graph.mentioned(index, file.references_in(&call.range())));
                }
            }
        }
        let files = variable_files(configuration);
        // What names an object or picks its instances is no part of the secret that it gives.
        let gives_its_own =
            |it: &Symbol| graph.is_resource(it) || graph.is_look_up(it) || it.is_call();
        for symbol in graph.upstream_until(marked, gives_its_own) {
            for (file, node) in graph.declarations(&symbol) {
                let value = node.value.as_ref().filter(|_| node.labels.is_empty());
                let value = value.or_else(|| node.get("default")?.value.as_ref());
                if !symbol.is_call() {
                    value
                        .into_iter()
                        .for_each(|range| self.add_value(file.slice(range)));
                }
            }
            let Some(name) = symbol
                .name
                .strip_prefix("var.")
                .filter(|_| symbol.module == 0)
            else {
                continue;
            };
            for file in &files {
                let given = file.nodes.iter().filter(|node| node.name == name);
                given
                    .filter_map(|it| it.value.as_ref())
                    .for_each(|it| self.add_value(file.slice(it)));
            }
            if let Some(value) = configuration.variables.get(name) {
                self.0.add(value);
                self.add_strings(value);
            }
        }
    }

    /// Takes what a secret-named key has, in variables' values, local values and data files.
    fn collect_fields(&mut self, configuration: &Configuration, graph: &Graph) {
        let files = variable_files(configuration);
        let given = files.iter().flat_map(|it| &it.nodes);
        let written = graph
            .symbols()
            .filter(|it| it.name.starts_with("var.") || it.name.starts_with("local."));
        let written = written
            .flat_map(|it| graph.declarations(it))
            .map(|(_, it)| it);
        for node in given.chain(written) {
            secret_fields(node)
                .into_iter()
                .chain(is_secret_name(&node.name).then_some(node))
                .filter_map(|it| it.literal.as_deref())
                .for_each(|it| self.0.add(it));
        }
        let documents = configuration.files.iter().filter(|(path, _)| {
            !is_source(path)
                && [".yaml", ".yml", ".json"]
                    .iter()
                    .any(|it| path.ends_with(it))
        });
        let documents = documents
            .map(|(_, it)| it)
            .chain(configuration.variables.values().map(String::as_bytes));
        let mut waiting: Vec<Value> = documents
            .filter_map(|it| serde_norway::from_slice(it).ok())
            .collect();
        while let Some(value) = waiting.pop() {
            match value {
                Value::Array(items) => waiting.extend(items),
                Value::Object(fields) => {
                    for (key, it) in fields {
                        if let Some(secret) = it.as_str().filter(|_| is_secret_name(&key)) {
                            self.0.add(secret);
                        }
                        waiting.push(it);
                    }
                }
                _ => {}
            }
        }
    }

    fn read_source(&mut self, text: &str) {
        let found = find_secrets(text).into_iter().map(|it| &text[it]);
        found
            .filter(|it| is_distinctive(it))
            .for_each(|it| self.0.add(it));
        self.0.spare_words_of(text);
    }

    fn add_value(&mut self, expression: &str) {
        if expression.starts_with("<<") {
            expression
                .lines()
                .skip(1)
                .for_each(|line| self.0.add(line.trim()));
        } else if expression.bytes().all(|byte| byte.is_ascii_digit()) {
            self.0.add(expression);
        }
        self.add_strings(expression);
    }

    /// But not the keys.
    fn add_strings(&mut self, text: &str) {
        let strings = pattern!(r#"("((?:[^"\\\n]|\\.)*)")(:|\s*=[^=])?"#).captures_iter(text);
        for quoted in strings.filter(|it| it.get(3).is_none()) {
            self.0.add(&quoted[2]);
            let plain: String = serde_json::from_str(&quoted[1]).unwrap_or_default();
            plain.lines().for_each(|line| self.0.add(line));
        }
    }
}

/// A secret's word counts anywhere in a name, unless a later one says that it is about a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = pattern!("([a-z0-9])([A-Z])")
        .replace_all(name, "${1}_$2")
        .to_lowercase()
        .replace(['.', '-'], "_");
    let secret = pattern!(
        r"(?:^|_)(?:(?:pwd?|pass)s?$|(?:password|passwd|passphrase|secret|token|(?:api|access|private|secret)_?key|credential|connection_string|dsn)s?\d*(?:_|$))"
    );
    let about = pattern!(
        r"(?:^|_)(?:age|algorithm|arn|authentication|count|days|description|enabled?|endpoint|expir\w*|file|id|key|length|manager|map|mount|name|namespace|path|policy|polic\w*|prefix|ref|required|role|rotation|size|store|ttl|type|uri|url|validity|version)s?(?:_|$)"
    );
    secret
        .find_iter(&name)
        .any(|it| !about.is_match(&name[it.end()..]))
}

/// The entries with a secret's name, at any depth.
fn secret_fields(node: &Node) -> Vec<&Node> {
    let (mut waiting, mut found) = (node.children.iter().collect_vec(), Vec::new());
    while let Some(entry) = waiting.pop() {
        found.extend(is_secret_name(&entry.name).then_some(entry));
        waiting.extend(entry.children.iter().filter(|_| entry.name != "validation"));
    }
    found
}

/// Whether a variable or a local value holds one, by its name or its shape, or a block reads one.
pub(crate) fn holds_a_secret(graph: &Graph, symbol: &Symbol) -> bool {
    let is_value = symbol.name.starts_with("var.") || symbol.name.starts_with("local.");
    graph.declarations(symbol).any(|(file, node)| {
        let typed = node
            .get("type")
            .filter(|_| is_value)
            .map_or("", |it| file.bare(it));
        let has_ones_shape = || !find_secrets(file.slice(&node.span)).is_empty();
        (is_value && (!secret_fields(node).is_empty() || has_ones_shape()))
            || typed
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(is_secret_name)
            || reads_a_secret(file, node)
    })
}

/// As `var.database.password` and `jsondecode(…).token` do.
pub(crate) fn reads_a_secret(file: &Outline, node: &Node) -> bool {
    let mut accesses = file
        .references_in(&node.span)
        .iter()
        .flat_map(|it| &it.accesses);
    let after_a_call = pattern!(r#"\)(?:\.[\w-]+|\[[^\]]*\])+"#).find_iter(file.slice(&node.span));
    let mut names = after_a_call.flat_map(|it| it.as_str().split(['.', '"']));
    names.any(is_secret_name)
        || accesses.any(|it| matches!(it, Access::Attribute(name) if is_secret_name(name)))
}

pub(crate) fn is_secret(graph: &Graph, symbol: &Symbol) -> bool {
    let is_marked = |(file, block): (&Outline, &Node)| {
        block
            .all("sensitive")
            .chain(block.all("ephemeral"))
            .any(|it| file.bare(it) == "true")
    };
    // A collection called `secrets` most often says where they are.
    let is_single = |(file, node): (&Outline, &Node)| {
        node.literal.is_some() || !file.bare(node).starts_with(['[', '{'])
    };
    match symbol.name.split_once('.') {
        Some(("var", name)) => is_secret_name(name) || graph.declarations(symbol).any(is_marked),
        Some(("local", name)) => is_secret_name(name) && graph.declarations(symbol).all(is_single),
        _ => false,
    }
}

/// What a function makes of a secret cannot be foreseen. So in an error that a secret reaches, each
/// quotation and each word that looks computed goes, unless the sources spell it out.
pub(crate) fn add_derived(redactor: &mut Redactor, error: &Diagnostic, provenance: &Provenance) {
    let graph = provenance.graph;
    let is_wrapped = |it: &Symbol| {
        graph
            .declarations(it)
            .any(|(file, node)| pattern!(r"\bsensitive\(").is_match(file.slice(&node.span)))
    };
    let is_real = |it: &Symbol| {
        let sources = graph.upstream([it.clone()]);
        (is_secret(graph, it) || is_wrapped(it) || holds_a_secret(graph, it))
            && !sources.iter().any(|it| provenance.made_up.contains_key(it))
    };
    let mut owner = provenance
        .owner(error)
        .into_iter()
        .flat_map(|it| graph.declarations(&it));
    if !provenance.behind(error).iter().any(is_real)
        && !owner.any(|(file, it)| reads_a_secret(file, it))
    {
        return;
    }
    let is_written = |text: &str| {
        graph
            .modules
            .iter()
            .flat_map(|it| it.files.iter())
            .any(|file| file.text.contains(text))
    };
    let text = format!("{}\n{}", error.summary, error.detail);
    let quotations = pattern!(r#""((?:[^"\\]|\\.)*)"|'([^'\s]+)'|\bgot:? (\S+)"#)
        .captures_iter(&text)
        .map(|it| it.extract::<1>().1[0]);
    let is_computed = |word: &&str| {
        let changes = pattern!(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|[A-Z]{2}[a-z]|=$")
            .find_iter(word)
            .count();
        word.len() >= 8 && changes * 5 > word.len()
    };
    let words = pattern!(r"[\w+/%-]+=*")
        .find_iter(&text)
        .map(|it| it.as_str())
        .filter(is_computed);
    quotations
        .chain(words)
        .filter(|it| !is_written(it))
        .for_each(|it| redactor.add(it));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    #[test]
    fn a_secret_goes_with_what_is_made_of_it() {
        let main = "resource \"x_y\" \"a\" { at = base64encode(var.db_token) }\nresource \"x_y\" \"b\" {}\nvariable \"db_token\" { default = \"marmalade\" }\n";
        let configuration = Configuration {
            files: Files::of(&[("main.tf", main)]),
            ..Configuration::default()
        };
        let shown = |line| {
            let summary = "InvalidParameter: marmalade, bWFybWFsYWRl and \"MARMALADE\"".to_owned();
            let error = Diagnostic {
                summary,
                file: Some("main.tf".into()),
                line: Some(line),
                ..Diagnostic::default()
            };
            let provenance = Provenance {
                configuration: &configuration,
                graph: &Graph::new(&configuration),
                made_up: &Default::default(),
                substitutes: vec![],
                is_fragment: false,
            };
            let mut redactor = redactor([&configuration]);
            add_derived(&mut redactor, &error, &provenance);
            redactor
                .redact(&error.summary)
                .replace("(sensitive value)", "_")
        };
        assert_eq!(shown(1), "InvalidParameter: _, _ and \"_\"");
        assert_eq!(shown(2), "InvalidParameter: _, _ and \"MARMALADE\"");
    }

    #[test]
    fn a_secrets_word_counts_anywhere_unless_the_name_is_about_one() {
        for name in [
            "adminPassword",
            "db_password_prod",
            "var.api-key",
            "TOKEN2",
            "db_pw",
            "id_token",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "password_length",
            "secretName",
            "token_ttl_hours",
            "pass_through",
            "tokenizer",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_folder_or_an_address_keeps_a_word_that_a_secret_has_too() {
        let main =
            "variable \"password\" { default = \"ledger\" }\nresource \"x_y\" \"ledger\" {}\n";
        let configuration = Configuration {
            root: "live/ledger".to_owned(),
            files: Files::of(&[("live/ledger/main.tf", main)]),
            ..Configuration::default()
        };
        let shown =
            redactor([&configuration]).redact("live/ledger: x_y.ledger[0] got ledger, a.ledger");
        assert_eq!(
            shown.replace("(sensitive value)", "*"),
            "live/ledger: x_y.ledger[0] got *, a.*"
        );
    }

    #[test]
    fn fields_are_secrets_and_longer_names_are_not() {
        let main = "variable \"password\" { default = \"postgres\" }\nresource \"x_y\" \"postgres_main\" {}\nlocals {\n  mail = { user = \"sender\", token = \"marmalade\" }\n}\n";
        let configuration = Configuration {
            files: Files::of(&[
                ("main.tf", main),
                ("a.yaml", "\u{feff}db:\r\n  - Password: quince\r\n"),
            ]),
            ..Configuration::default()
        };
        let shown = redactor([&configuration])
            .redact("postgres_main postgres xpostgres sender marmalade quince");
        assert_eq!(
            shown.replace("(sensitive value)", "*"),
            "postgres_main * x* sender * *"
        );
    }
}

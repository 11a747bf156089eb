//! The values that a configuration calls sensitive or names as secrets, which an error may quote.

use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::{Node, Outline};
use crate::model::{Configuration, Diagnostic};
use crate::rewrite::placeholders::variable_files;
use crate::text::{Redactor, pattern};
use crate::verdict::attribution::Provenance;

pub(crate) fn redactor<'a>(
    configurations: impl IntoIterator<Item = &'a Configuration>,
) -> Redactor {
    let mut secrets = Secrets(Redactor::default());
    configurations
        .into_iter()
        .for_each(|it| secrets.collect(it));
    secrets.0
}

pub(crate) struct Secrets(Redactor);

impl Secrets {
    /// Takes the strings that flow into a sensitive variable or a call of `sensitive`.
    fn collect(&mut self, configuration: &Configuration) {
        let graph = Graph::new(configuration);
        let mut marked: Vec<Symbol> = graph
            .symbols()
            .filter(|it| is_secret(&graph, it))
            .cloned()
            .collect();
        for (index, module) in graph.modules.iter().enumerate() {
            for file in module.files.iter() {
                for call in pattern!(r"\bsensitive\(.*").find_iter(&file.text) {
                    self.add_strings(call.as_str());
                    marked.extend(graph.mentioned(index, file.references_in(&call.range())));
                }
            }
        }
        let files = variable_files(configuration);
        for symbol in graph.upstream(marked) {
            for (file, node) in graph.declarations(&symbol) {
                let value = node.value.as_ref().filter(|_| node.labels.is_empty());
                let value = value.or_else(|| node.get("default")?.value.as_ref());
                if !symbol.name.starts_with("module.") || symbol.name.contains(':') {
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

    fn add_strings(&mut self, text: &str) {
        for quoted in pattern!(r#""((?:[^"\\\n]|\\.)*)""#).captures_iter(text) {
            self.0.add(&quoted[1]);
            let plain: String = serde_json::from_str(&quoted[0]).unwrap_or_default();
            plain.lines().for_each(|line| self.0.add(line));
        }
    }
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    pattern!(r"(?i)(?:^|[._-])(?:password|passwd|pwd?|pass|passphrase|secret|token|(?:api|access|private|secret)_?key|credential|connection_string|dsn)s?$").is_match(name)
}

pub(crate) fn is_secret(graph: &Graph, symbol: &Symbol) -> bool {
    let is_marked = |(file, block): (&Outline, &Node)| {
        block
            .all("sensitive")
            .chain(block.all("ephemeral"))
            .any(|it| file.bare(it) == "true")
    };
    symbol.name.starts_with("var.")
        && (is_secret_name(&symbol.name) || graph.declarations(symbol).any(is_marked))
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
        (is_secret(graph, it) || is_wrapped(it))
            && !sources.iter().any(|it| provenance.made_up.contains_key(it))
    };
    if !provenance.behind(error).iter().any(is_real) {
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
        assert_eq!(
            shown(2),
            "InvalidParameter: _, bWFybWFsYWRl and \"MARMALADE\""
        );
    }
}

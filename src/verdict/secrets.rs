//! The values that a configuration calls sensitive, which a provider's error may quote.

use crate::hcl::graph::{Graph, Symbol};
use crate::model::Configuration;
use crate::rewrite::placeholders::variable_files;
use crate::text::{Redactor, pattern};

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
        let is_marked = |symbol: &&Symbol| {
            symbol.name.starts_with("var.")
                && graph.declarations(symbol).any(|(file, block)| {
                    let marks = block.all("sensitive").chain(block.all("ephemeral"));
                    marks.into_iter().any(|it| file.bare(it) == "true")
                })
        };
        let mut marked: Vec<Symbol> = graph.symbols().filter(is_marked).cloned().collect();
        for (index, module) in graph.modules.iter().enumerate() {
            for file in &module.files {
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

//! The values that a configuration calls sensitive, which a provider's error may quote.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::candidate::Candidate;
use crate::config::graph::Symbol;
use crate::config::placeholders::variable_files;
use crate::pattern::pattern;

/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 4;

#[derive(Default)]
pub(super) struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Takes the strings that flow into a sensitive variable or a call of `sensitive`.
    pub(super) fn collect(&mut self, candidate: &Candidate) {
        let (graph, configuration) = (&candidate.graph, &candidate.side.configuration);
        let is_marked = |symbol: &&Symbol| {
            symbol.name.starts_with("var.")
                && graph.declarations(symbol).any(|(file, block)| {
                    let marks = block.all("sensitive").chain(block.all("ephemeral"));
                    marks.into_iter().any(|it| file.bare(it) == "true")
                })
        };
        let mut marked: Vec<Symbol> = graph.symbols().filter(is_marked).cloned().collect();
        for (index, module) in graph.modules.iter().enumerate() {
            let calls = module
                .files
                .iter()
                .flat_map(|it| pattern!(r"\bsensitive\(.*").find_iter(&it.text));
            for call in calls {
                self.add_strings(call.as_str());
                marked.extend(graph.mentioned(index, call.as_str()));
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
                self.add(value);
                self.add_strings(value);
            }
        }
    }

    fn add_value(&mut self, expression: &str) {
        if expression.starts_with("<<") {
            expression
                .lines()
                .skip(1)
                .for_each(|line| self.add(line.trim()));
        } else if expression.bytes().all(|byte| byte.is_ascii_digit()) {
            self.add(expression);
        }
        self.add_strings(expression);
    }

    fn add_strings(&mut self, text: &str) {
        for quoted in pattern!(r#""((?:[^"\\\n]|\\.)*)""#).captures_iter(text) {
            self.add(&quoted[1]);
            let plain: String = serde_json::from_str(&quoted[0]).unwrap_or_default();
            plain.lines().for_each(|line| self.add(line));
        }
    }

    fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.0.insert(secret.to_owned());
        }
    }

    pub(super) fn hide(&self, text: &mut String) {
        let present = self.0.iter().filter(|secret| text.contains(*secret));
        for secret in present.sorted_by_key(|secret| std::cmp::Reverse(secret.len())) {
            *text = text.replace(secret, "(sensitive value)");
        }
    }
}

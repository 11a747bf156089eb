//! The variables and backend settings in a pipeline's calls of the engine.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::text::pattern;

/// A job, an Atlantis project or a script: commands that share their surroundings.
#[derive(Debug, Default)]
pub(super) struct Job {
    pub(super) file: String,
    /// As they are written, the folders that it runs in.
    pub(super) folders: Vec<String>,
    /// Atlantis says which root and workspace it is for.
    pub(super) project: Option<(String, Option<String>)>,
    /// Its `TF_VAR_` variables, without that prefix.
    pub(super) exported: BTreeMap<String, String>,
    pub(super) plans: Vec<PlanCall>,
    /// For each `init`, its `-backend-config` arguments.
    pub(super) inits: Vec<Vec<String>>,
}

/// A `plan` or an `apply`.
#[derive(Debug, Default)]
pub(super) struct PlanCall {
    pub(super) variables: BTreeMap<String, String>,
    pub(super) var_files: Vec<String>,
}

pub(super) fn is_computed(value: &str) -> bool {
    value.contains(['$', '`']) || value.contains("{{") || value.contains("((")
}

/// As a shell splits it, with each expression of a workflow or a Makefile in one piece.
fn words(line: &str) -> Vec<String> {
    let expression = pattern!(r"\$?\{\{.*?\}\}|\$\([^)]*\)");
    let line = expression.replace_all(line, |it: &regex::Captures| {
        it[0].replace([' ', '"', '\''], "")
    });
    // The brackets of an array of arguments are no part of its words.
    let line = pattern!(r#"\+?=\(|(["'])\)\s*$"#).replace_all(&line, "$1 ");
    shlex::split(&line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

/// The values of a flag, whether `=` or a space comes before them.
fn values(words: &[String], flag: &str) -> Vec<String> {
    let found = words.iter().enumerate().filter_map(|(index, word)| {
        match word
            .strip_prefix('-')?
            .trim_start_matches('-')
            .strip_prefix(flag)?
        {
            "" => words.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    });
    found
        .map(|it| it.trim_end_matches(';').to_owned())
        .collect()
}

impl Job {
    pub(super) fn export(&mut self, name: &str, value: String) {
        let Some(name) = name.strip_prefix("TF_VAR_") else {
            return;
        };
        match self.exported.get_mut(name) {
            // Which of two values a command sees is more than its text says.
            Some(known) if *known != value => *known = format!("$({known}|{value})"),
            _ => drop(self.exported.insert(name.to_owned(), value)),
        }
    }

    /// One line of a script, with its continuations.
    pub(super) fn read(&mut self, line: &str) {
        let assignment = pattern!(
            r#"\b(TF_VAR_\w+)(?:\s*[:?]?=\s*|: +)((?:"[^"]*"|'[^']*'|\$\{\{.*?\}\}|[^\s;"'])*)"#
        );
        for found in assignment.captures_iter(line) {
            let value = words(&found[2]).concat();
            // What is written to a file or given a default is not known to arrive as it is.
            let is_indirect = line.contains(">>") || found[0].contains("?=");
            self.export(
                &found[1],
                if is_indirect {
                    format!("$({value})")
                } else {
                    value
                },
            );
        }
        let words = words(line);
        let entered = words
            .iter()
            .tuple_windows()
            .filter(|(it, _)| it.trim_start_matches(['@', '(']) == "cd");
        self.folders
            .extend(entered.map(|(_, it)| it.trim_end_matches(';').to_owned()));
        self.folders.extend(values(&words, "chdir"));
        self.inits
            .extend(Some(values(&words, "backend-config")).filter(|it| !it.is_empty()));
        let given = values(&words, "var");
        let given = given.iter().filter_map(|it| it.split_once('='));
        let call = PlanCall {
            variables: given
                .map(|(name, it)| (name.to_owned(), it.to_owned()))
                .collect(),
            var_files: values(&words, "var-file"),
        };
        let has = |word: &str| words.iter().any(|it| it == word);
        let is_engine = |it: &String| it.ends_with("terraform") || it.ends_with("tofu");
        let runs_the_engine =
            words.first().is_some_and(|it| !it.ends_with("echo")) && words.iter().any(is_engine);
        // An `apply` with no variables most often applies a saved plan.
        let plans = (has("plan") && runs_the_engine) || !call.variables.is_empty();
        if plans && !has("destroy") && !has("-destroy") && !has("packer") {
            self.plans.push(call);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_however_it_is_quoted() {
        for line in [
            "terraform plan -var size=3",
            "ARGUMENTS+=(\"-var\" \"size=3\")",
            "terraform plan -var='size=3' -var-file=a.tfvars",
            "\t@cd app && tofu apply --var \"size=3\"; echo done\r",
        ] {
            let mut job = Job::default();
            job.read(line);
            assert_eq!(
                job.plans[0].variables,
                [("size".into(), "3".into())].into(),
                "{line}"
            );
        }
    }

    #[test]
    fn an_exported_value_is_known_only_if_it_is_written_out_once() {
        let exported = |script: &str| {
            let mut job = Job::default();
            script.lines().for_each(|it| job.read(it));
            job.exported.remove("a").filter(|it| !is_computed(it))
        };
        assert_eq!(exported("export TF_VAR_a='x y'").as_deref(), Some("x y"));
        assert_eq!(exported("export TF_VAR_a := 3").as_deref(), Some("3"));
        assert_eq!(exported("TF_VAR_a=${{ inputs.a }} terraform plan"), None);
        assert_eq!(exported("TF_VAR_a=1\nTF_VAR_a=2"), None);
    }
}

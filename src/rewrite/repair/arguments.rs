//! Adds the arguments, blocks and files that an error asks for, and fills in redactions.

use std::ops::Range;

use super::blame::{Place, locate};
use super::guess::{Guess, Origin, has_bare_expressions};
use super::{Complaint, Draft};
use crate::failure::signature::{MADE_UP, describe};
use crate::hcl::references::Site;
use crate::hcl::{Edit, Node, Outline};
use crate::model::{Configuration, Diagnostic, Schemas, join};
use crate::rewrite::values::{ValueShape, is_block, shape_at};
use crate::text::pattern;

impl Draft {
    pub(super) fn complete_blocks(&mut self, complaint: &Complaint, schemas: &Schemas) -> bool {
        let revision = self.revisions[complaint.revision].clone();
        let mut changed = false;
        for error in &complaint.errors {
            changed |= self.create_missing_file(error) || self.declare_provider_alias(error);
            if let Some(place) = locate(&revision, error) {
                changed |= self.complete_block(error, &place, schemas);
            }
        }
        changed
    }

    /// A redacted value is tried as it stands, and replaced only when an error points at it.
    pub(super) fn fill_redactions(&mut self, complaint: &Complaint, schemas: &Schemas) -> bool {
        let redacted = pattern!(
            r#"(?i)^"?(?:<[^<>]+>|\[?redacted\]?|x{3,}|\*{3,}|\.{3,}|change[ _-]?me|\$[A-Z_]+)"?$"#
        );
        let revision = self.revisions[complaint.revision].clone();
        let mut changed = false;
        for place in complaint
            .errors
            .iter()
            .filter_map(|error| locate(&revision, error))
        {
            if !place.is_argument || !redacted.is_match(&place.value) {
                continue;
            }
            let expression = self.guess_argument(&place.site, "the redacted", schemas);
            changed |= self.edit_at(&place.site, |file, node| {
                let value = node
                    .value
                    .clone()
                    .filter(|value| file.slice(value) == place.value)?;
                Some((value, expression.clone()))
            });
        }
        changed
    }

    fn complete_block(&mut self, error: &Diagnostic, place: &Place, schemas: &Schemas) -> bool {
        let message = describe(error)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let named = |pattern: &regex::Regex| {
            let found = pattern.captures(&message)?;
            Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
        };
        let block = place.block();
        let top = Site {
            path: Vec::new(),
            ..block.clone()
        };
        let site_of = |name: &str| Site {
            path: [&block.path[..], &[name.to_owned()]].concat(),
            ..block.clone()
        };
        let choices = named(pattern!(r": one of `([\w,]+)` must be specified")).unwrap_or_default();
        let required = pattern!(
            r#"The argument "(\w+)" is required|"(\w+)": required field is not set|Must set a configuration value for the (\w+) attribute"#
        );
        let any_argument = || {
            choices
                .split(',')
                .find(|it| !it.is_empty() && !is_block(&site_of(it), schemas))
        };
        if let Some(name) = named(required).or_else(|| any_argument().map(str::to_owned)) {
            let expression = self.guess_argument(&site_of(&name), "the required", schemas);
            self.add_to(&block, &name, &format!("{name} = {expression}"))
        } else if let Some(name) = named(pattern!(
            r#"At least \d+ "(\w+)" blocks? (?:are|is) required|: one of `(\w+)[\w,]*` must be specified"#
        )) {
            self.repairs.push(format!(
                "Added the required block {name} to {}",
                title(&block)
            ));
            self.add_to(&block, &name, &format!("{name} {{\n  }}"))
        } else if message.contains("in non-counted context") {
            self.repairs
                .push(format!("Added count = 1 to {}", title(&top)));
            self.add_to(&top, "count", "count = 1")
        } else if self.drops_unsupported
            && error.summary.starts_with("Unsupported")
            && !place.site.path.is_empty()
        {
            self.repairs.push(format!(
                "Removed {}, which the provider used in its place lacks",
                title(&place.site)
            ));
            self.edit_at(&place.site, |file, node| Some(file.removal(node)))
        } else {
            false
        }
    }

    /// Returns the expression that reads the guess.
    fn guess_argument(&mut self, site: &Site, kind: &str, schemas: &Schemas) -> String {
        let title = title(site);
        let target = format!(
            "local.{MADE_UP}_{}",
            pattern!(r"\W").replace_all(&title, "_")
        );
        let need = ValueShape::at(site, shape_at(site, schemas));
        let mut candidates = need.candidates("", site.path.last().map_or("", String::as_str));
        // A made-up value comes first, since only such a one can be varied for a control.
        let second = candidates.len().min(1);
        candidates.splice(
            second..second,
            self.documented.value(site).map(str::to_owned),
        );
        self.add_guess(Guess {
            target: target.clone(),
            origin: Origin::Argument(format!("{kind} argument {title}")),
            candidates,
            deferred: false,
        });
        if has_bare_expressions(&self.hints.engine_version) {
            target
        } else {
            format!("\"${{{target}}}\"")
        }
    }

    fn add_to(&mut self, block: &Site, name: &str, line: &str) -> bool {
        self.edit_at(block, |file, node| {
            let text = file.slice(&node.span);
            let inside: Range<usize> =
                node.span.start + text.find('{')? + 1..node.span.start + text.rfind('}')?;
            let kept = file.slice(&inside).trim_end();
            let opening = if kept.is_empty() || kept.contains('\n') {
                ""
            } else {
                "\n "
            };
            let indent = "  ".repeat(block.path.len());
            let added = format!("{opening}{kept}\n{indent}  {line}\n{indent}");
            node.get(name).is_none().then_some((inside, added))
        })
    }

    fn edit_at(&mut self, site: &Site, edit: impl Fn(&Outline, &Node) -> Option<Edit>) -> bool {
        self.edit(|_, file| {
            let top = |node: &&Node| node.name == site.kind && node.labels == site.labels;
            let mut nodes: Vec<&Node> = file.nodes.iter().filter(top).collect();
            for name in &site.path {
                nodes = nodes.into_iter().flat_map(|node| node.all(name)).collect();
            }
            nodes
                .into_iter()
                .filter_map(|node| edit(file, node))
                .collect()
        })
    }

    /// No file can be made above the report's folder, so a path that leads there is shortened.
    fn bring_inside(&mut self, path: &str) -> bool {
        let path = path.trim_start_matches("./");
        let inside = path.trim_start_matches("../");
        let is_outside = |it: &Configuration| join(&it.root, path).is_none();
        let changed = !inside.is_empty()
            && inside != path
            && self.revisions.iter().any(is_outside)
            && self.edit(|_, file| {
                let uses = file.text.match_indices(path);
                uses.map(|(at, _)| (at..at + path.len(), inside.to_owned()))
                    .collect()
            });
        let repair = changed.then(|| format!("Used {inside} in place of {path}"));
        self.repairs.extend(repair);
        changed
    }

    /// Returns whether the error names one that could be made up.
    pub(crate) fn create_missing_file(&mut self, error: &Diagnostic) -> bool {
        let missing = pattern!(
            r#"(?:no\s+file\s+exists\s+at|could\s+not\s+archive\s+missing\s+(file|directory):|open|stat)\s+"?([\w./-]+)"?(?:;|:\s+no\s+such\s+file|\.?\s*$)"#
        );
        let message = describe(error);
        let Some(found) = missing.captures(&message) else {
            return false;
        };
        let mut name = found[2].to_owned();
        if self.bring_inside(&name) {
            return true;
        }
        if found
            .get(1)
            .is_some_and(|kind| kind.as_str() == "directory")
        {
            name = format!("{name}/{MADE_UP}.txt");
        }
        let exists = |revision: &Configuration| {
            join(&revision.root, &name).is_none_or(|path| revision.files.get(&path).is_some())
        };
        if self.revisions.iter().any(exists) {
            return false;
        }
        self.has_made_up_file = true;
        let is_data = pattern!(r"\.(?:json|ya?ml)\b").is_match(&name);
        self.repairs.push(format!("Made up the file {name}"));
        self.append(&name, if is_data { "{}\n" } else { MADE_UP })
    }
}

fn title(site: &Site) -> String {
    [site.labels.as_slice(), site.path.as_slice()]
        .concat()
        .join(".")
}

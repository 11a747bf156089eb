//! Many fragments as the modules of one root, so that they share an engine and a provider.

use std::fmt::Write as _;

use crate::hcl::modules::quoted;
use crate::model::{Configuration, Diagnostic, ProviderId, is_source, is_variable_file};
use crate::text::pattern;

/// Starts the name of each module, and of its folder.
const MODULE: &str = "tfsleuth_example_";

pub(crate) struct Batch {
    pub(crate) configuration: Configuration,
    pub(super) size: usize,
}

impl Batch {
    /// A whole root runs as it is.
    pub(crate) fn alone(configuration: &Configuration) -> Self {
        Self {
            configuration: configuration.clone(),
            size: 1,
        }
    }

    pub(crate) fn of<'a>(
        fragments: impl IntoIterator<Item = &'a Configuration>,
        provider: &ProviderId,
    ) -> Self {
        let (mut configuration, mut size) = (Configuration::default(), 0);
        let (name, source) = (&provider.name, quoted(&provider.to_string()));
        let mut root = format!(
            "terraform {{\n  required_providers {{\n    {name} = {{ source = {source} }}\n  }}\n}}\n"
        );
        for fragment in fragments {
            let (module, mut inputs) = (format!("{MODULE}{size}"), String::new());
            for (path, content) in fragment.files.iter() {
                if is_variable_file(path) {
                    inputs += &String::from_utf8_lossy(content);
                    continue;
                }
                configuration
                    .files
                    .put(&format!("{module}/{path}"), content);
                // A bare path starts at the root, and `path.module` at the fragment.
                if !is_source(path) {
                    configuration.files.put(path, content);
                }
            }
            let _ = write!(
                root,
                "module \"{module}\" {{\n  source = \"./{module}\"\n{inputs}}}\n"
            );
            size += 1;
        }
        configuration.files.put("main.tf", root);
        Self {
            configuration,
            size,
        }
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.size == 1
    }

    /// The position of the fragment that an address, a path or a message is about.
    pub(crate) fn owner(&self, text: &str) -> Option<usize> {
        if self.is_alone() {
            return Some(0);
        }
        let found = pattern!(r"tfsleuth_example_([0-9]+)").captures(text)?;
        found[1].parse().ok().filter(|it| *it < self.size)
    }

    pub(crate) fn owner_of(&self, error: &Diagnostic) -> Option<usize> {
        let places = [&error.file, &error.address, &error.context];
        let places = places.into_iter().flatten();
        (places.chain([&error.summary, &error.detail])).find_map(|it| self.owner(it))
    }
}

/// As it would read had its fragment run alone.
pub(crate) fn unwrapped(text: &str) -> String {
    pattern!(r"module\.tfsleuth_example_[0-9]+\.|tfsleuth_example_[0-9]+/")
        .replace_all(text, "")
        .into_owned()
}

pub(crate) fn unwrapped_error(error: &Diagnostic) -> Diagnostic {
    let is_on_the_call = error.context.as_ref().is_some_and(|it| it.contains(MODULE));
    Diagnostic {
        summary: unwrapped(&error.summary),
        detail: unwrapped(&error.detail),
        address: error.address.as_deref().map(unwrapped),
        file: (error.file.as_deref().map(unwrapped)).filter(|_| !is_on_the_call),
        ..error.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hcl::graph::Graph;
    use crate::model::Files;

    #[test]
    fn fragments_with_the_same_names_stay_apart_and_get_their_inputs() {
        let fragment = |size: &str| Configuration {
            files: Files::of(&[
                (
                    "main.tf",
                    "variable \"size\" {}\nresource \"a_b\" \"c\" {}\n",
                ),
                ("tfsleuth.auto.tfvars", size),
            ]),
            ..Configuration::default()
        };
        let fragments = [fragment("size = 1\n"), fragment("size = 2\n")];
        let batch = Batch::of(&fragments, &"acme/a".parse().unwrap());
        let graph = Graph::new(&batch.configuration);
        let resources = graph.symbols().filter(|it| graph.is_resource(it));
        let addresses: Vec<_> = resources.map(|it| graph.address(it)).collect();
        let seen = addresses.iter().map(|it| (batch.owner(it), unwrapped(it)));
        assert!(seen.eq([0, 1].map(|it| (Some(it), "a_b.c".to_owned()))));
        let root = batch.configuration.files.text("main.tf").unwrap();
        assert!(root.ends_with("_1\"\nsize = 2\n}\n"), "{root}");
        assert_eq!(batch.owner("module.tfsleuth_example_2.a_b.c"), None);
    }
}

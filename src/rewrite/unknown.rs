//! Makes written values unknown until apply, as they are where they come from other resources.

use crate::hcl::modules::Module;
use crate::hcl::{Edit, Node, Outline};
use crate::model::{Configuration, ProviderId};

/// The engine reads these itself, and must know them.
const OF_THE_ENGINE: [&str; 8] = [
    "count",
    "for_each",
    "provider",
    "depends_on",
    "lifecycle",
    "provisioner",
    "dynamic",
    "timeouts",
];

/// In the root's resources of this provider. An object stays known, and its entries do not.
pub(crate) fn make_unknown(configuration: &mut Configuration, provider: &ProviderId) {
    let module = Module::read(&configuration.files, &configuration.root);
    let names = module.provider_names();
    module.rewrite(&mut configuration.files, |file| {
        let is_its =
            |it: &&Node| it.name == "resource" && names.of(file, it).as_ref() == Some(provider);
        let resources = file.nodes.iter().filter(is_its).filter(|_| !file.is_json());
        resources.flat_map(|it| edits(file, it)).collect()
    });
}

fn edits(file: &Outline, holder: &Node) -> Vec<Edit> {
    let parts = (holder.children.iter()).filter(|it| !OF_THE_ENGINE.contains(&it.name.as_str()));
    let edit = |part: &Node| match &part.value {
        Some(value) if part.children.is_empty() => {
            let written = file.slice(value);
            let is_plain = file.references_in(value).is_empty() && !written.contains('\n');
            // No plan calls `timestamp`.
            let unknown = format!("timestamp() == \"\" ? null : {written}");
            Vec::from_iter(is_plain.then(|| (value.clone(), unknown)))
        }
        _ => edits(file, part),
    };
    parts.flat_map(edit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    #[test]
    fn only_the_providers_plain_values_become_unknown() {
        let text = "resource \"a_b\" \"c\" {\n  count = 2\n  name = #\"c\"\n  net = a_net.d.id\n  tags = { env = #\"x\" }\n  \
            disk {\n    size = #10\n  }\n}\n\nresource \"other_b\" \"c\" {\n  name = \"c\"\n}\n";
        let mut configuration = Configuration {
            files: Files::of(&[("main.tf", &text.replace('#', ""))]),
            ..Configuration::default()
        };
        make_unknown(&mut configuration, &"a".parse().unwrap());
        let expected = text.replace('#', "timestamp() == \"\" ? null : ");
        assert_eq!(configuration.files.text("main.tf").unwrap(), expected);
    }
}

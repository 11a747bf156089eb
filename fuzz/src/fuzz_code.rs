//! Any bytes as a module, a Terragrunt unit and an engine command.
#![no_main]

include!("product.rs");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut configuration = model::Configuration::default();
    for path in ["main.tf", "other.tf.json", "terragrunt.hcl"] {
        configuration.files.put(path, bytes);
    }
    let graph = hcl::graph::Graph::new(&configuration);
    assert!(graph.changed_since(&graph).is_empty());
    hcl::requirements(&configuration);
    hcl::paths::mentions(&hcl::modules::modules(&configuration), &[]);
    rewrite::detach(&configuration);
    rewrite::terragrunt::rendering(&configuration, None);

    if let Ok(command) = String::from_utf8_lossy(bytes).parse::<model::EngineCommand>() {
        command.steps();
    }
});

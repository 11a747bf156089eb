use std::sync::Arc;

use serde_json::{Map, json};

use crate::model::Version;
use crate::release::conda::CondaForge;
use crate::release::fixtures::*;
use crate::settings::Trust;

const ONE: Version = Version::new(1, 0, 0);

fn path(file_name: &str) -> String {
    format!(
        "/{}/{file_name}",
        rattler_conda_types::Subdir::current().unwrap()
    )
}

fn package(name: &str, owner: &str) -> Vec<u8> {
    let recipe = format!(
        "source:\n  url: https://github.com/{owner}/terraform-provider-{name}/archive/v1.0.0.tar.gz\n"
    );
    let executable =
        format!("plugins/registry.terraform.io/hashicorp/{name}/terraform-provider-{name}_v1.0.0");
    let part =
        |name: &str, content: &str| zstd::encode_all(&tar_of(&[(name, content)])[..], 1).unwrap();
    zip_with(
        zip::CompressionMethod::Stored,
        &[
            ("info-x.tar.zst", &part("info/recipe/meta.yaml", &recipe)),
            ("pkg-x.tar.zst", &part(&executable, owner)),
        ],
    )
}

/// A channel with `terraform-provider-thing`, built from the source of `owner`.
fn channel(owner: &str) -> Bench {
    let (bench, mut records) = (Bench::new(), Map::new());
    for (number, content) in [(1, package("thing", owner)), (0, Vec::new())] {
        let file_name = format!("terraform-provider-thing-1.0.0-h_{number}.conda");
        let timestamp = 1_700_000_000_000_u64 + number;
        records.insert(file_name.clone(), json!({"version": "1.0.0", "build_number": number, "sha256": sha256(&content), "timestamp": timestamp}));
        bench.site.file(&path(&file_name), content);
    }
    let index = json!({"info": {}, "packages.conda": records}).to_string();
    bench.site.file(
        &path("repodata.json.zst"),
        zstd::encode_all(index.as_bytes(), 1).unwrap(),
    );
    bench
}

fn run(bench: &Bench) -> CondaForge {
    CondaForge::at(
        Arc::new(bench.context(Trust::Trusted)),
        bench.site.url.parse().unwrap(),
    )
}

#[tokio::test]
async fn the_index_is_read_once_and_gives_the_latest_build() {
    let bench = channel("terraform-providers");
    let listed = run(&bench)
        .list(&provider("thing"))
        .await
        .unwrap()
        .required()
        .unwrap();
    assert_eq!(
        listed[0].published.unwrap().to_string(),
        "2023-11-14T22:13:20Z"
    );
    assert_eq!(
        content_of(run(&bench).fetch(&provider("opentofu/thing"), &ONE).await),
        "terraform-providers"
    );
    assert_says(
        &reason(
            run(&bench)
                .fetch(&provider("thing"), &Version::new(2, 0, 0))
                .await,
        ),
        "no build of",
    );
    assert_eq!(bench.site.requests_with("repodata"), 1);
}

#[tokio::test]
async fn a_package_stands_only_for_the_namespace_that_it_was_built_from() {
    let bench = channel("Acme");
    let conda = run(&bench);
    assert_eq!(
        content_of(conda.fetch(&provider("acme/thing"), &ONE).await),
        "Acme"
    );
    for other in ["hashicorp/thing", "other/thing"] {
        assert_says(
            &reason(conda.fetch(&provider(other), &ONE).await),
            "the source of acme",
        );
    }
    assert_says(
        &reason(conda.list(&provider("other/thing")).await),
        "the source of acme",
    );
    assert_says(
        &reason(conda.fetch(&provider("example.com/acme/thing"), &ONE).await),
        "no build of",
    );
}

#[tokio::test]
async fn a_package_with_a_wrong_checksum_is_refused() {
    let bench = channel("hashicorp");
    bench.site.file(
        &path("terraform-provider-thing-1.0.0-h_1.conda"),
        package("thing", "terraform-providers"),
    );
    assert_says(
        &failure(run(&bench).fetch(&provider("thing"), &ONE).await),
        "SHA-256 checksum",
    );
    assert!(bench.stored().is_empty());
}

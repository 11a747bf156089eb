use serde_json::json;

use crate::model::{BadInput, EngineKind, Subject, Version};
use crate::release::Releases;
use crate::release::fixtures::*;
use crate::release::layout::platform;
use crate::settings::{EngineSource, Source, Trust};

const ENGINE: EngineKind = EngineKind::OpenTofu;

async fn versions(releases: &Releases, subject: &Subject) -> Vec<String> {
    let listed = releases
        .list(ENGINE, subject)
        .await
        .unwrap()
        .required()
        .unwrap();
    listed
        .iter()
        .map(|release| release.version.to_string())
        .collect()
}

#[tokio::test]
async fn a_folder_serves_both_layouts() {
    let (mut bench, mirror) = (Bench::new(), tempfile::tempdir().unwrap());
    bench.settings.source = Source::MirrorDirectory(mirror.path().to_owned());
    let folder = mirror.path().join("registry.terraform.io/Acme/thing");
    let unpacked = folder.join(format!(
        "2.0.0/{}/terraform-provider-thing_v2.0.0",
        platform()
    ));
    write(
        &folder.join(format!("terraform-provider-thing_1.0.0_{}.zip", platform())),
        zip_of(&[("terraform-provider-thing", b"packed")]),
    );
    write(
        &folder.join("terraform-provider-thing_3.0.0_windows_386.zip"),
        "",
    );
    write(&folder.join("CHANGELOG.md"), "## 2.0.0\n* thing_a: new");
    write(&unpacked, "unpacked");
    let (releases, thing) = (bench.run(Trust::Trusted), provider("acme/thing"));
    let fetch = async |major| {
        releases
            .fetch(ENGINE, &thing, &Version::new(major, 0, 0))
            .await
    };
    assert_eq!(versions(&releases, &thing).await, ["1.0.0", "2.0.0"]);
    assert_eq!(
        [content_of(fetch(1).await), content_of(fetch(2).await)],
        ["packed", "unpacked"]
    );
    assert_says(&reason(fetch(3).await), "has no acme/thing 3.0.0");
    write(&unpacked, "built again");
    assert_eq!(content_of(fetch(2).await), "built again");
    let changelog = releases
        .changelog(
            ENGINE,
            &"acme/thing".parse().unwrap(),
            &Version::new(2, 0, 0),
        )
        .await;
    assert_eq!(changelog.naming(&["thing_a".to_owned()]).count(), 1);
    assert_eq!(bench.site.requests_with(""), 0);
}

#[tokio::test]
async fn a_mirror_that_is_not_there_is_bad_input() {
    let mut bench = Bench::new();
    bench.settings.source = Source::MirrorDirectory(bench.cache.path().join("absent"));
    assert!(
        bench
            .run(Trust::Trusted)
            .list(ENGINE, &provider("thing"))
            .await
            .unwrap_err()
            .is::<BadInput>()
    );
}

#[tokio::test]
async fn a_network_mirror_s_hashes_are_checked() {
    let mut bench = Bench::new();
    bench.settings.source =
        Source::MirrorUrl(format!("{}/mirror", bench.site.url).parse().unwrap());
    let (folder, archive) = (
        "/mirror/registry.terraform.io/hashicorp/thing",
        zip_of(&[("terraform-provider-thing", b"real"), ("LICENSE", b"text")]),
    );
    // Worked out apart from this code, with openssl.
    let content_hash = "h1:lT8XawrVpYA6cP3r2N7Kx8vrjRrqaHOcfCpaHLzGBp8=";
    let hashes = [
        json!(null),
        json!([format!("zh:{}", sha256(&archive))]),
        json!(["h1:other", content_hash]),
        json!(["h1:other", "zh:00"]),
    ];
    for (major, hashes) in hashes.iter().enumerate() {
        bench.site.json(
            &format!("{folder}/{major}.0.0.json"),
            &json!({"archives": {platform(): {"url": "thing.zip", "hashes": hashes}}}),
        );
    }
    bench.site.file(&format!("{folder}/thing.zip"), archive);
    bench.site.json(
        &format!("{folder}/index.json"),
        &json!({"versions": {"10.0.0": {}, "2.0.0": {}}}),
    );
    let (releases, thing) = (bench.run(Trust::Trusted), provider("thing"));
    let fetch = async |major| {
        releases
            .fetch(ENGINE, &thing, &Version::new(major, 0, 0))
            .await
    };
    assert_eq!(versions(&releases, &thing).await, ["2.0.0", "10.0.0"]);
    for major in 0..3 {
        assert_eq!(content_of(fetch(major).await), "real");
    }
    assert_says(&failure(fetch(3).await), "matches no checksum");
    assert_says(&reason(fetch(4).await), "has no hashicorp/thing 4.0.0");
}

#[tokio::test]
async fn an_engine_folder_serves_release_archives() {
    let (mut bench, folder) = (Bench::new(), tempfile::tempdir().unwrap());
    bench.settings.engine_source = EngineSource::Directory(folder.path().to_owned());
    write(
        &folder
            .path()
            .join(format!("old/tofu_1.6.0_{}.tar.gz", platform())),
        gzip(&tar_of(&[("tofu", "real")])),
    );
    write(
        &folder.path().join("tofu"),
        "#!/bin/sh\necho OpenTofu v9.9.9",
    );
    let (releases, tofu) = (bench.run(Trust::Trusted), Subject::Engine(ENGINE));
    assert_eq!(versions(&releases, &tofu).await, ["1.6.0"]);
    assert_eq!(
        content_of(releases.fetch(ENGINE, &tofu, &Version::new(1, 6, 0)).await),
        "real"
    );
}

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::model::Listed;
use crate::model::{EngineKind, Fetched, Version};
use crate::release::Installed;
use crate::release::fixtures::*;
use crate::settings::Trust;

const ONE: Version = Version::new(1, 0, 0);
const ARCHIVE: &str = "/files/thing/1.0.0/provider.zip";

fn archive(content: &str) -> Vec<u8> {
    zip_of(&[
        ("LICENSE", b""),
        ("terraform-provider-thing_v1.0.0_x5", content.as_bytes()),
    ])
}

fn published(archive: Vec<u8>) -> Bench {
    let bench = Bench::new();
    bench
        .site
        .publish_provider(&Signer::new(), "hashicorp/thing", "1.0.0", archive);
    bench
}

async fn fetch(bench: &Bench) -> Result<Fetched<Installed>> {
    bench
        .run(Trust::Trusted)
        .fetch(EngineKind::Terraform, &provider("thing"), &ONE)
        .await
}

fn edit_package(bench: &Bench, key: &str, value: Value) {
    let path = format!("/providers/hashicorp/thing/1.0.0/download/linux/{ARCHITECTURE}");
    let mut package: Value = serde_json::from_slice(&bench.site.content(&path)).unwrap();
    package[key] = value;
    bench.site.json(&path, &package);
}

#[tokio::test]
async fn lists_oldest_first_with_any_dates() {
    let bench = Bench::new();
    let versions = json!([{"version": "1.10.0", "published_at": "2024-05-01T00:00:00Z"}, {"version": "odd"}, {"version": "1.9.0"}, {"version": "1.10.0-rc1"}]);
    bench.site.json(
        "/providers/hashicorp/thing/versions",
        &json!({"versions": versions}),
    );
    let listed = bench
        .run(Trust::Trusted)
        .list(EngineKind::OpenTofu, &provider("thing"))
        .await
        .unwrap()
        .required()
        .unwrap();
    let seen: Vec<_> = listed
        .iter()
        .map(|release| format!("{} {}", release.version, release.published.is_some()))
        .collect();
    assert_eq!(seen, ["1.9.0 false", "1.10.0-rc1 false", "1.10.0 true"]);
}

#[tokio::test]
async fn a_second_run_asks_nothing() {
    let bench = published(archive("real"));
    let on_disk = || {
        bench
            .run(Trust::Trusted)
            .is_on_disk(EngineKind::Terraform, &provider("thing"), &ONE)
    };
    assert!(!on_disk());
    assert_eq!(content_of(fetch(&bench).await), "real");
    let asked = bench.site.requests_with("GET");
    assert_eq!(content_of(fetch(&bench).await), "real");
    assert!(on_disk() && bench.site.requests_with("GET") == asked);
}

#[tokio::test]
async fn what_the_registry_lacks_is_unavailable() {
    let bench = Bench::new();
    assert_says(
        &reason(fetch(&bench).await),
        "has no hashicorp/thing 1.0.0 for linux_",
    );
    assert_says(
        &reason(
            bench
                .run(Trust::Trusted)
                .list(EngineKind::Terraform, &provider("thing"))
                .await,
        ),
        "has no provider",
    );
}

#[tokio::test]
async fn a_release_that_fails_any_check_is_refused_and_leaves_nothing() {
    type Spoil = fn(&Bench);
    let spoilings: [(&str, Spoil); 6] = [
        ("SHA-256 checksum", |bench| {
            bench.site.file(ARCHIVE, archive("other"))
        }),
        ("SHA-256 checksum", |bench| {
            bench.site.file(ARCHIVE, archive("other"));
            edit_package(bench, "shasum", sha256(&archive("other")).into());
        }),
        ("signature", |bench| {
            let sums = bench.site.content("/files/thing/1.0.0/sums");
            bench
                .site
                .file("/files/thing/1.0.0/sums.sig", Signer::new().sign(&sums));
        }),
        ("signature", |bench| {
            edit_package(bench, "signing_keys", json!({"gpg_public_keys": null}))
        }),
        ("cannot be verified", |bench| {
            edit_package(bench, "shasums_signature_url", "/absent".into())
        }),
        ("does not name it", |bench| {
            edit_package(bench, "filename", "third.zip".into())
        }),
    ];
    for (message, spoil) in spoilings {
        let bench = published(archive("real"));
        spoil(&bench);
        assert_says(&failure(fetch(&bench).await), message);
        assert!(bench.stored().is_empty());
    }
}

#[tokio::test]
async fn a_signed_archive_still_cannot_leave_its_folder() {
    let outside = tempfile::tempdir().unwrap();
    let target = outside.path().join("escaped").display().to_string();
    for name in [target.clone(), format!("{}{target}", "../".repeat(12))] {
        let bench = published(tar_of(&[("terraform-provider-thing", ""), (&name, "x")]));
        assert_says(&failure(fetch(&bench).await), "outside its folder");
    }
    let link = format!("-> {}", outside.path().display());
    let bench = published(tar_of(&[
        ("terraform-provider-thing", "real"),
        ("link", &link),
        ("link/escaped", "x"),
    ]));
    assert_eq!(content_of(fetch(&bench).await), "real");
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_provider_off_the_allow_list_is_refused_before_any_request() {
    let mut bench = Bench::new();
    bench
        .site
        .publish_provider(&Signer::new(), "acme/thing", "1.0.0", archive("real"));
    let (engine, releases) = (EngineKind::Terraform, bench.run(Trust::Untrusted));
    for address in [
        "acme/thing".to_owned(),
        format!("{}/hashicorp/thing", bench.site.host()),
    ] {
        assert_says(
            &reason(releases.list(engine, &provider(&address)).await),
            "allow-list",
        );
        assert_says(
            &reason(releases.fetch(engine, &provider(&address), &ONE).await),
            "allow-list",
        );
    }
    assert_eq!(bench.site.requests_with(""), 0);
    bench
        .settings
        .allow
        .providers
        .push("registry.terraform.io/Acme/*".to_owned());
    assert_eq!(
        content_of(
            bench
                .run(Trust::Untrusted)
                .fetch(engine, &provider("acme/thing"), &ONE)
                .await
        ),
        "real"
    );
    assert_eq!(bench.site.requests_with("marker"), 0);
}

#[tokio::test]
async fn a_token_goes_to_the_registry_and_no_further() {
    let (bench, elsewhere) = (published(archive("real")), Site::start());
    let discovery = "/.well-known/terraform.json";
    elsewhere.json(
        "/moved",
        &json!({"providers.v1": format!("{}/providers/", bench.site.url)}),
    );
    bench
        .site
        .redirect(discovery, &format!("{}/moved", elsewhere.url));
    assert_eq!(content_of(fetch(&bench).await), "real");
    assert_eq!(
        (
            bench.site.requests_with("Bearer marker"),
            elsewhere.requests_with("marker")
        ),
        (2, 0)
    );
}

#[tokio::test]
async fn a_download_that_fails_midway_is_tried_again() {
    let bench = published(archive("real"));
    bench.site.replies(
        ARCHIVE,
        [
            Reply::Status(503),
            Reply::CutShort(archive("real")),
            Reply::Body(archive("real")),
        ],
    );
    assert_eq!(content_of(fetch(&bench).await), "real");
}

#[tokio::test]
async fn an_outage_is_an_error_that_names_the_other_sources() {
    for (reply, cause) in [
        (Reply::Status(502), "502"),
        (Reply::Stalled(archive("real")), "timed out"),
    ] {
        let mut bench = published(archive("real"));
        bench.stall = Duration::from_secs(1);
        bench.site.replies(ARCHIVE, [reply]);
        let message = failure(
            tokio::time::timeout(Duration::from_secs(60), fetch(&bench))
                .await
                .unwrap(),
        );
        assert_says(&message, "--source conda-forge");
        assert_says(&message, cause);
        assert_eq!(
            (bench.site.requests_with(ARCHIVE), bench.stored().len()),
            (3, 0)
        );
    }
}

#[tokio::test]
async fn an_abandoned_download_leaves_nothing() {
    let bench = published(archive("real"));
    bench.site.replies(
        ARCHIVE,
        [
            Reply::Stalled(archive("real")),
            Reply::Body(archive("real")),
        ],
    );
    let begun = async {
        while bench.site.requests_with(ARCHIVE) == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = fetch(&bench) => panic!("the download ended"),
        () = begun => {}
    }
    assert!(bench.stored().is_empty());
    assert_eq!(content_of(fetch(&bench).await), "real");
}

#[tokio::test]
async fn dates_come_from_each_registrys_own_api() {
    let (bench, date) = (published(archive("real")), "2024-05-01T00:00:00Z");
    bench.site.json(
        "/v2/providers/hashicorp/thing",
        &json!({"included": [{"attributes": {"version": "1.0.0", "published-at": date}}]}),
    );
    bench.site.json(
        "/registry/docs/providers/hashicorp/thing/index.json",
        &json!({"versions": [{"id": "v1.0.0", "published": date}]}),
    );
    for engine in [EngineKind::Terraform, EngineKind::OpenTofu] {
        let mut listed = [Listed {
            version: ONE,
            published: None,
        }];
        bench
            .run(Trust::Trusted)
            .date(engine, &provider("thing"), &mut listed)
            .await;
        assert_eq!(listed[0].published, date.parse().ok());
    }
}

#[tokio::test]
async fn a_rate_limit_gets_longer_pauses_and_a_dead_address_is_given_up_once() {
    let bench = published(archive("real"));
    bench.site.replies(ARCHIVE, [Reply::Status(429)]);
    let (releases, started) = (bench.run(Trust::Trusted), std::time::Instant::now());
    for _ in 0..3 {
        assert_says(
            &failure(
                releases
                    .fetch(EngineKind::Terraform, &provider("thing"), &ONE)
                    .await,
            ),
            "429",
        );
    }
    assert!(started.elapsed() >= Duration::from_millis(60));
    assert_eq!(bench.site.requests_with(ARCHIVE), 3);
}

#[tokio::test]
async fn terragrunt_is_checked_against_its_own_checksums() {
    let bench = Bench::new();
    let (context, releases) = (
        bench.context(Trust::Trusted),
        bench.site.url.parse().unwrap(),
    );
    let name = format!("terragrunt_linux_{ARCHITECTURE}");
    bench.site.file(
        "/v1.0.0/SHA256SUMS",
        format!("{}  {name}\n", sha256(b"real")),
    );
    let pinned = ONE;
    let fetch = || crate::release::terragrunt::fetch(&context, &releases, Some(&pinned));
    bench.site.file(&format!("/v1.0.0/{name}"), "other");
    assert_says(&failure(fetch().await), "SHA-256 checksum");
    bench.site.file(&format!("/v1.0.0/{name}"), "real");
    assert_eq!(content_of(fetch().await), "real");
}

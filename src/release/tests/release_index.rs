use std::path::Path;

use serde_json::json;

use crate::model::{EngineKind, Version};
use crate::release::fixtures::*;
use crate::release::layout::platform;
use crate::release::release_index::ReleaseIndex;
use crate::release::release_index::SigningKey;
use crate::release::verify::{check_signature, has_fingerprint, public_keys};
use crate::settings::Trust;

#[tokio::test]
async fn an_engine_is_trusted_only_under_the_pinned_key() {
    let engines = [
        (
            EngineKind::Terraform,
            "terraform",
            json!({"1.6.0": {}}),
            "72D7468F.sig",
            zip_of(&[("terraform", b"real")]),
        ),
        (
            EngineKind::OpenTofu,
            "tofu",
            json!([{"id": "1.6.0"}]),
            "gpgsig",
            zip_of(&[("tofu", b"real")]),
        ),
    ];
    for (engine, command, versions, suffix, archive) in engines {
        let (bench, pinned, other) = (Bench::new(), Signer::new(), Signer::new());
        let (site, context) = (&bench.site, bench.context(Trust::Trusted));
        let name = format!("{command}_1.6.0_{}.zip", platform());
        let (sums, sums_path) = (
            format!("{}  {name}\n", sha256(&archive)),
            format!("/v1.6.0/{command}_1.6.0_SHA256SUMS"),
        );
        site.json("/index", &json!({"versions": versions}));
        site.file(
            "/key",
            format!("{}\n{}", other.public_key(), pinned.public_key()),
        );
        site.file(&format!("/v1.6.0/{name}"), archive);
        site.file(&sums_path, sums.clone());
        let [index, releases, key] =
            ["index", "v", "key"].map(|path| format!("{}/{path}", site.url));
        let addresses = [&*format!("{}/absent", site.url), &*key];
        let index = ReleaseIndex {
            engine,
            index: &index,
            releases: &releases,
            key: SigningKey::At(&addresses),
            fingerprint: &pinned.fingerprint(),
        };
        let fetch = async |minor| {
            let version = Version::new(1, minor, 0);
            context
                .store
                .obtain(&index.key(&version), |staging| {
                    index.fill(&context, &version, staging)
                })
                .await
        };
        assert_eq!(
            index.versions(&context).await.unwrap(),
            [Version::new(1, 6, 0)]
        );
        site.file(
            &format!("{sums_path}.{suffix}"),
            other.sign(sums.as_bytes()),
        );
        assert_says(&failure(fetch(6).await), "signature");
        site.file(
            &format!("{sums_path}.{suffix}"),
            pinned.sign(sums.as_bytes()),
        );
        assert_eq!(content_of(fetch(6).await), "real");
        assert_says(&reason(fetch(7).await), "was not released");
        assert_eq!(site.requests_with("GET /key"), 1);
    }
}

#[test]
fn a_real_signature_by_hashicorp_s_subkey_is_good() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/reference/data/releases");
    if !folder.exists() {
        return eprintln!("skipped: the reference data is absent");
    }
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let (sums, signature) = (
        read("terraform_1.6.6_SHA256SUMS"),
        read("terraform_1.6.6_SHA256SUMS.sig"),
    );
    for key in [
        include_bytes!("../hashicorp.asc").to_vec(),
        read("hashicorp-key-expired-2026.asc"),
    ] {
        let keys = public_keys(str::from_utf8(&key).unwrap());
        assert!(has_fingerprint(
            &keys[0],
            ReleaseIndex::of(EngineKind::Terraform).fingerprint
        ));
        check_signature("sums", &sums, &signature, &keys).unwrap();
        assert!(check_signature("sums", &sums[1..], &signature, &keys).is_err());
    }
}

use std::path::Path;

use pgp::types::KeyDetails as _;
use serde_json::json;

use crate::model::{EngineKind, Version};
use crate::release::fixtures::*;
use crate::release::layout::platform;
use crate::release::release_index::ReleaseIndex;
use crate::release::verify::{check_signature, public_keys};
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
        site.file(&format!("/v1.6.0/{name}"), archive);
        site.file(&sums_path, sums.clone());
        let [index, releases] = ["index", "v"].map(|path| format!("{}/{path}", site.url));
        let index = ReleaseIndex {
            engine,
            index: &index,
            releases: &releases,
            signing_key: &pinned.public_key(),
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
    }
}

#[test]
fn the_built_in_keys_have_the_published_fingerprints() {
    for (engine, published) in [
        (
            EngineKind::Terraform,
            "C874011F0AB405110D02105534365D9472D7468F",
        ),
        (
            EngineKind::OpenTofu,
            "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80",
        ),
    ] {
        let keys = public_keys(ReleaseIndex::of(engine).signing_key);
        let found: Vec<_> = keys
            .iter()
            .map(|it| hex::encode_upper(it.fingerprint()))
            .collect();
        assert_eq!(found, [published]);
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
        check_signature("sums", &sums, &signature, &keys).unwrap();
        assert!(check_signature("sums", &sums[1..], &signature, &keys).is_err());
    }
}

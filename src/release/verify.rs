//! Checksums and signatures.

use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use pgp::composed::{Deserializable as _, DetachedSignature, SignedPublicKey};
use sha2::{Digest as _, Sha256};

use super::archive;
use super::archive::{Bounds, Member};
use super::task::Wanted;
use crate::model::unverifiable;
use crate::text::pattern;

pub(super) fn check_sha256(file_name: &str, actual: &str, published: &str) -> Result<()> {
    ensure!(
        actual.eq_ignore_ascii_case(published),
        unverifiable(
            file_name,
            format!("its SHA-256 checksum is {actual}, but {published} was published")
        )
    );
    Ok(())
}

/// A file's line in a `SHA256SUMS` list.
pub(super) fn listed_sha256(sums: &[u8], file_name: &str) -> Result<String> {
    String::from_utf8_lossy(sums)
        .lines()
        .filter_map(|line| line.trim().split_once(char::is_whitespace))
        .find(|(_, name)| name.trim_start().trim_start_matches('*') == file_name)
        .map(|(sum, _)| sum.to_owned())
        .ok_or_else(|| unverifiable(file_name, "the release's checksum list does not name it"))
}

/// Every key in every armoured block: a publisher's file can hold an old copy before the new one.
pub(super) fn public_keys(armoured: &str) -> Vec<SignedPublicKey> {
    pattern!(r"(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----")
        .find_iter(armoured)
        .filter_map(|block| SignedPublicKey::from_string_many(block.as_str()).ok())
        .flat_map(|(keys, _)| keys.flatten())
        .collect()
}

/// Expiry is ignored, as the engines ignore it: old releases are never signed again.
pub(super) fn check_signature(
    file_name: &str,
    sums: &[u8],
    signature: &[u8],
    keys: &[SignedPublicKey],
) -> Result<()> {
    let signed = DetachedSignature::from_reader_many(signature).is_ok_and(|(signatures, _)| {
        signatures
            .flatten()
            .any(|signature| keys.iter().any(|key| made_by(&signature, key, sums)))
    });
    ensure!(
        signed,
        unverifiable(
            file_name,
            "the signature of its checksum list was not made by the publisher's key"
        )
    );
    Ok(())
}

fn made_by(signature: &DetachedSignature, key: &SignedPublicKey, content: &[u8]) -> bool {
    signature.verify(&key.primary_key, content).is_ok()
        || key.public_subkeys.iter().any(|subkey| {
            signature.verify(&subkey.key, content).is_ok()
                && subkey.verify_bindings(&key.primary_key).is_ok()
        })
}

/// The `h1:` hash of lock files and mirrors, which covers an archive's files and not its packing.
pub(super) fn content_hash(path: &Path, wanted: &Wanted) -> Result<String> {
    let mut lines = std::collections::BTreeMap::new();
    archive::walk(path, Bounds::RELEASE, &mut |name, member| {
        if let Member::File(reader) = member {
            let mut hasher = Sha256::new();
            wanted.hash(reader, &mut hasher)?;
            lines.insert(
                name.to_owned(),
                format!("{}  {name}\n", hex::encode(hasher.finalize())),
            );
        }
        Ok(())
    })?;
    Ok(format!(
        "h1:{}",
        BASE64_STANDARD.encode(Sha256::digest(lines.into_values().collect::<String>()))
    ))
}

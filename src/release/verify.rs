//! Checksums and signatures.

use anyhow::{Result, ensure};

pub(super) fn check_sha256(file_name: &str, actual: &str, published: &str) -> Result<()> {
    ensure!(
        actual.eq_ignore_ascii_case(published),
        "refused {file_name}: its SHA-256 checksum is {actual}, but {published} was published"
    );
    Ok(())
}

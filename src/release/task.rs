//! Work outside the runtime's threads that stops when its future is dropped.

use std::io::{self, Read};
use std::process::Output;

use anyhow::Result;
use sha2::{Digest as _, Sha256};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::system::process_group::Group;

/// Says whether anyone still waits for the work.
pub(super) struct Wanted(CancellationToken);

impl Wanted {
    pub(super) fn check(&self) -> io::Result<()> {
        if self.0.is_cancelled() {
            return Err(io::Error::other("abandoned"));
        }
        Ok(())
    }

    /// Hands each piece of `reader` to `take`, for as long as the work is wanted.
    pub(super) fn each_piece(
        &self,
        mut reader: impl Read,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = vec![0; 128 << 10];
        loop {
            self.check()?;
            match reader.read(&mut buffer)? {
                0 => return Ok(()),
                length => take(&buffer[..length])?,
            }
        }
    }

    pub(super) fn hash(&self, reader: impl Read, hasher: &mut Sha256) -> Result<()> {
        self.each_piece(reader, |piece| {
            hasher.update(piece);
            Ok(())
        })
    }
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce(&Wanted) -> Result<T> + Send + 'static,
) -> Result<T> {
    let token = CancellationToken::new();
    let _cancel = token.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&Wanted(token))).await?
}

/// Runs a program to its end. Dropping the future kills it and its children.
pub(super) async fn output_of(command: &mut Command) -> Result<Output> {
    let (child, group) = Group::spawn(command)?;
    let output = child.wait_with_output().await?;
    group.forget();
    Ok(output)
}

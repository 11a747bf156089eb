//! Splits a channel's index into records as it streams by: whole, it is hundreds of megabytes.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use crate::release::task::Wanted;

/// `{"packages": {"FILE": {RECORD}}}`: file names are at depth 2, and records open depth 3.
const NAMES: usize = 2;

/// Gives `take` each package's file name and its record as JSON.
pub(super) fn each_record(
    compressed: &Path,
    wanted: &Wanted,
    mut take: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut splitter = Splitter::default();
    let stream = zstd::Decoder::new(fs_err::File::open(compressed)?)?;
    wanted
        .each_piece(stream, |piece| splitter.feed(piece, &mut take))
        .context("reading conda-forge's index")?;
    ensure!(splitter.depth == 0, "conda-forge's index is cut short");
    Ok(())
}

/// The package that `NAME-VERSION-BUILD.conda` is a build of.
pub(super) fn package_name(file_name: &str) -> Option<&str> {
    let stem = file_name
        .strip_suffix(".conda")
        .or(file_name.strip_suffix(".tar.bz2"))?;
    stem.rsplitn(3, '-').nth(2)
}

#[derive(Default)]
struct Splitter {
    depth: usize,
    in_string: bool,
    escaped: bool,
    name: Vec<u8>,
    record: Vec<u8>,
}

impl Splitter {
    fn feed(
        &mut self,
        piece: &[u8],
        take: &mut impl FnMut(&str, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut record_start = 0;
        for (index, &byte) in piece.iter().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => {
                    self.in_string = !self.in_string;
                    if self.in_string && self.depth == NAMES {
                        self.name.clear();
                    }
                }
                _ if self.in_string && self.depth == NAMES => self.name.push(byte),
                _ if self.in_string => {}
                b'{' => {
                    if self.depth == NAMES {
                        record_start = index;
                    }
                    self.depth += 1;
                }
                b'}' => {
                    self.depth = self.depth.checked_sub(1).context("it is not JSON")?;
                    if self.depth == NAMES {
                        self.record.extend_from_slice(&piece[record_start..=index]);
                        take(&String::from_utf8_lossy(&self.name), &self.record)?;
                        self.record.clear();
                    }
                }
                _ => {}
            }
        }
        if self.depth > NAMES {
            self.record.extend_from_slice(&piece[record_start..]);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_out_whole_wherever_the_stream_is_cut() {
        let record = r#"{"license": "a \"}\" \\", "extra": {"x": ["{"]}}"#;
        let index = format!(
            r#"{{"info": {{"subdir": "noarch"}}, "packages": {{"a-b-1-0.tar.bz2": {record}, "c-2-0.conda" : {{}}}}, "removed": ["d-1-0.conda"]}}"#
        );
        for size in 1..index.len() {
            let (mut splitter, mut found) = (Splitter::default(), Vec::new());
            let mut take = |name: &str, json: &[u8]| {
                found.push(format!(
                    "{} {}",
                    package_name(name).unwrap(),
                    str::from_utf8(json)?
                ));
                Ok(())
            };
            for piece in index.as_bytes().chunks(size) {
                splitter.feed(piece, &mut take).unwrap();
            }
            assert_eq!(found, [format!("a-b {record}"), "c {}".to_owned()]);
        }
    }
}

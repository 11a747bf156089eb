//! File names as text. A name need not be UTF-8, and two that differ must stay apart.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt as _;

/// A byte that is not UTF-8 becomes a character of the last private-use plane, this far up.
const STRAY_BYTES: u32 = 0x10_ff00 - 0x80;

pub(crate) fn to_text(name: &[u8]) -> String {
    let chunks = name.utf8_chunks().flat_map(|chunk| {
        let stray = chunk.invalid().iter();
        let stray = stray.filter_map(|it| char::from_u32(STRAY_BYTES + u32::from(*it)));
        chunk.valid().chars().chain(stray)
    });
    chunks.collect()
}

pub(crate) fn from_text(name: &str) -> OsString {
    let bytes =
        name.chars().flat_map(
            |c| match u8::try_from(u32::from(c).wrapping_sub(STRAY_BYTES)) {
                Ok(byte @ 0x80..) => vec![byte],
                _ => c.to_string().into_bytes(),
            },
        );
    OsString::from_vec(bytes.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_back_as_it_was() {
        for name in [&b"caf\xe9"[..], b"caf\xe8/\xff\x80", "café".as_bytes()] {
            assert_eq!(from_text(&to_text(name)).into_vec(), name);
        }
    }
}

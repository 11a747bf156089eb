//! Files as people really save them, turned into plain text.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Follows a byte-order mark, falls back to Windows-1252, and ends every line with `\n`.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let (text, _) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}

/// A log cut in the middle of a character is still UTF-8, so the majority decides.
fn guess(bytes: &[u8]) -> &'static Encoding {
    let (mut multibyte, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        multibyte += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    if invalid > multibyte {
        WINDOWS_1252
    } else {
        UTF_8
    }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_common_way_of_saving_gives_the_same_text() {
        let utf16: Vec<u8> = "\u{feff}café\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for saved in [
            &b"\xef\xbb\xbfcaf\xc3\xa9\r\n"[..],
            b"caf\xe9\r",
            b"caf\xc3\xa9\n",
            &utf16,
        ] {
            assert_eq!(decode(saved), "café\n");
        }
    }

    #[test]
    fn a_cut_character_does_not_spoil_the_rest() {
        assert_eq!(decode(b"\xe2\x94\x82 Error\xe2\x94"), "│ Error\u{fffd}");
    }
}

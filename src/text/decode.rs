//! People's files, as text.

/// UTF-8, unless a byte-order mark says otherwise. `None` if the text holds NUL bytes.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    (!text.contains('\0')).then(|| text.into_owned())
}

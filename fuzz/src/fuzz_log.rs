//! Any bytes as an engine's output: read, and redacted.
#![no_main]

include!("product.rs");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(text) = text::decode(bytes) else {
        return;
    };
    failure::read_printed(&text);
    let (clean, _) = text::redact(&text);
    assert_eq!(text::redact(&clean), (clean, 0));
});

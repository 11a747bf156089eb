//! Any bytes as an engine's output: read, and redacted.
#![no_main]

include!("product.rs");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = encoding::decode(bytes);
    failure::read_printed(&text);
    let (clean, _) = report::redact::redact(&text);
    assert_eq!(report::redact::redact(&clean), (clean, 0));
});

//! Any bytes as a report: read, then diagnosed.
#![no_main]

include!("product.rs");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reading = intake::read(&text::decode(bytes).unwrap_or_default());
    assert!(reading.errors.iter().all(|error| error.count > 0));
    for diagnosis in failure::diagnosis::diagnose(&reading) {
        assert!(!diagnosis.evidence.is_empty());
    }
});

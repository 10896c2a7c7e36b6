#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| upheld_fuzz::file("run.jsonl", b"{", bytes));

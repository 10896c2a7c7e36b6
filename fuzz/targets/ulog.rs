#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| upheld_fuzz::file("run.ulg", b"ULog\x01\x12\x35", bytes));

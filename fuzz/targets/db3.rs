#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| upheld_fuzz::file("run.db3", b"SQLite format 3\0", bytes));

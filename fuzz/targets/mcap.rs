#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| upheld_fuzz::file("run.mcap", b"\x89MCAP0\r\n", bytes));

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    upheld_fuzz::file("run.npy", if bytes.starts_with(b"PK") { b"PK\x03\x04" } else { b"\x93NUMPY" }, bytes);
});

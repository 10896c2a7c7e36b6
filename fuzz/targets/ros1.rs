#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| upheld_fuzz::file("run.bag", b"#ROSBAG V2.0\n", bytes));

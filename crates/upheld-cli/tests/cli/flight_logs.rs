//! Flight logs, against pyulog and pymavlink.

use crate::support::{Scratch, corpus};

/// Both print `time,value` rows, or values alone.
fn agrees(file: &str, expression: &str, script: &str) {
    let (scratch, file) = (Scratch::new(), corpus(&format!("recordings/{file}")));
    let ours = scratch.run(&["eval", expression, &file]).exits(0).stdout;
    let theirs = scratch.python(&["-c", script, &file]).exits(0).stdout;
    let ours: Vec<_> = ours.lines().skip(1).map(|row| row.split_once(',').unwrap().1.trim_matches('"')).collect();
    assert!(!ours.is_empty());
    assert_eq!(ours, theirs.lines().collect::<Vec<_>>(), "{expression}");
}

#[test]
#[ignore = "needs the corpus, pyulog and pymavlink"]
fn text_and_parameters_are_what_the_python_readers_find() {
    let ulog = "import sys, pyulog\nlog = pyulog.ULog(sys.argv[1], [])\n";
    let file = "flight-review-rs/ekf_failure.ulg";
    agrees(file, "log.text", &format!("{ulog}for line in log.logged_messages: print(line.message.strip())"));
    agrees(file, "param.SYS_AUTOSTART", &format!("{ulog}print(log.initial_parameters['SYS_AUTOSTART'])"));
    let dataflash = "import sys\nfrom pymavlink import DFReader\nlog = DFReader.DFReader_binary(sys.argv[1])\n\
                     while line := log.recv_match(type='MSG'): print(line.Message)";
    agrees("bagel/sample.bin", "log.text", dataflash);
}

#[test]
#[ignore = "needs the corpus"]
fn strays_and_trailing_text_do_not_extend_a_flight() {
    let scratch = Scratch::new();
    scratch.write("px4.upheld", "rule alive: always age(sensor_combined) < 200ms\n");
    scratch
        .run(&["check", "px4.upheld", &corpus("recordings/pyulog/sample_log_small.ulg")])
        .exits(0)
        .complains("dropout");
    scratch
        .write("plane.upheld", "rule alive: always age(IMU[2]) < 1s\nrule upright: always abs(ATT.Pitch) < 1.6rad\n");
    scratch.run(&["check", "plane.upheld", &corpus("recordings/bagel/sample.bin")]).exits(3).prints("dropped 557");
    scratch.run(&["check", "plane.upheld", &corpus("recordings/bagel/sample.bin@15s..")]).exits(0);
}

//! ULog and DataFlash files, written here byte by byte.

use upheld_signal::Type;

use crate::corpus::last_values;
use crate::support::*;

const MS: i64 = 1_000_000;

fn message(letter: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u16).to_le_bytes()[..], &[letter], &body].concat()
}

fn sample(id: u16, milliseconds: u64, x: f32) -> Vec<u8> {
    message(b'D', &[&id.to_le_bytes(), &(milliseconds * 1000).to_le_bytes(), &x.to_le_bytes(), &[1, 0, 2, 0]])
}

fn gain(value: f32) -> Vec<u8> {
    message(b'P', &[b"\x0afloat GAIN", &value.to_le_bytes()])
}

/// It starts at 1 s. `middle` comes between the samples at 1.02 s and 1.5 s.
fn ulog(appended: u64, middle: &[u8]) -> Vec<u8> {
    [
        [&b"ULog\x01\x12\x35\x01"[..], &1_000_000_u64.to_le_bytes()].concat(),
        message(b'B', &[&[0; 8], &u64::from(appended > 0).to_le_bytes(), &appended.to_le_bytes(), &[0; 16]]),
        message(b'F', &[b"imu:uint64_t timestamp;float x;motor[2] motors;uint8_t[4] _padding0;"]),
        message(b'F', &[b"motor:uint8_t rpm;uint8_t[1] _padding0;"]),
        message(b'F', &[b"ring:uint64_t timestamp;ring inner;"]),
        gain(0.5),
        message(b'A', &[&[0, 0, 0], b"imu"]),
        message(b'A', &[&[1, 1, 0], b"imu"]),
        message(b'A', &[&[0, 2, 0], b"ring"]),
        sample(1, 10, 9.0),
        [1000, 1010, 1020, 1020].map(|time| sample(0, time, 1.0)).concat(),
        middle.to_vec(),
        [1500, 1510, 1520].map(|time| sample(0, time, 2.0)).concat(),
        message(b'L', &[b"4", &1_505_000_u64.to_le_bytes(), b"Kill engaged"]),
    ]
    .concat()
}

#[test]
fn a_ulog_has_instances_parameters_and_text() {
    let recording = load(&ulog(0, &[gain(0.75), message(b'Z', &[b"from a later version"])].concat()));
    let streams =
        [stream("imu[1]", &["x", "motors[*].rpm"]), stream("param", &["GAIN"]), stream("log", &["text", "level"])];
    let found = read(&recording, &query(streams));
    assert_eq!([found.text(0, 0), found.text(0, 1)], ["10000000=9", "10000000=[1,2]"]);
    assert_eq!(found.text(1, 0), "1000000000=0.5 1020000000=0.75");
    assert_eq!([found.text(2, 0), found.text(2, 1)], ["1505000000=Kill engaged", "1505000000=4"]);
    assert_eq!((found.ending.span, found.ending.complete), (Some((1000 * MS, 1520 * MS)), true));
    assert!(recording.catalogue().topic("ring").unwrap().layout.as_ref().unwrap_err().contains("nested"));
}

#[test]
fn a_dropout_or_corrupt_bytes_lose_the_time_until_samples_resume() {
    let dropout = message(b'O', &[&30_u16.to_le_bytes()]);
    let lying = [&[0xff, 0xff, b'D', 0, 0][..], &[7; 20]].concat();
    for middle in [dropout, lying, vec![0; 300]] {
        let found = read(&load(&ulog(0, &middle)), &query([stream("imu", &["x"])]));
        let lost: Vec<_> = found.ending.damage.iter().map(|damage| damage.lost.unwrap()).collect();
        assert!(
            matches!(lost[..], [(first, last)] if (1010 * MS..1021 * MS).contains(&first) && last == 1500 * MS - 1),
            "{lost:?}"
        );
        assert!(found.text(0, 0).ends_with("1500000000=2 1510000000=2 1520000000=2") && !found.ending.complete);
    }
}

#[test]
fn ulog_messages_of_unknown_letters_are_passed_over() {
    let whole = read(&load(&ulog(0, &[])), &query([stream("imu", &["x"])])).text(0, 0);
    let several = [message(b'Z', &[b"one"]), message(b'z', &[]), message(b'7', &[b"three"])].concat();
    for unknown in [message(b'z', &[b"one"]), message(b'Z', &[]), message(0x9c, &[&[7; 65535]]), several] {
        for log in [ulog(0, &unknown), [ulog(0, &[]), unknown].concat()] {
            let found = read(&load(&log), &query([stream("imu", &["x"])]));
            assert_eq!((found.text(0, 0), found.ending.damage), (whole.clone(), Vec::new()));
        }
    }
}

#[test]
fn a_damaged_letter_or_size_does_not_pass_for_an_unknown_ulog_message() {
    let line = message(b'L', &[b"4", &1_030_000_u64.to_le_bytes(), b"Armed"]);
    let known = [sample(0, 1030, 5.0), gain(0.75), line.clone()];
    let renamed = known.iter().flat_map(|known| (*b"ZdQ").map(|letter| message(letter, &[&known[3..]])));
    let hiding = (*b"LMZ").map(|letter| message(letter, &[&line[3..], &known[0]]));
    for middle in renamed.chain(hiding).chain([message(b'o', &[&[30, 0]]), message(b'L', &[&known[0][3..]])]) {
        assert!(!load(&ulog(0, &middle)).inspect(drop).unwrap().ending.complete, "{middle:?}");
    }
}

#[test]
fn data_that_was_appended_after_a_crash_is_read() {
    let torn = &sample(0, 1030, 5.0)[..9];
    let offset = ulog(0, torn).windows(9).position(|bytes| bytes == torn).unwrap() + 9;
    let found = read(&load(&ulog(offset as u64, torn)), &query([stream("imu", &["x"])]));
    assert_eq!((found.streams[0].stamps.len(), found.ending.complete), (7, false));
}

fn padded(text: &str, size: usize) -> Vec<u8> {
    text.bytes().chain(std::iter::repeat(0)).take(size).collect()
}

fn record(id: u8, milliseconds: u64, parts: &[&[u8]]) -> Vec<u8> {
    [&[0xa3, 0x95, id][..], &(milliseconds * 1000).to_le_bytes(), &parts.concat()].concat()
}

fn dataflash(middle: &[u8]) -> Vec<u8> {
    let format = define_format;
    let battery =
        |time, instance, volts: i16| record(1, time, &[&[instance], &volts.to_le_bytes(), &3_f32.to_le_bytes()]);
    [
        format(1, 18, "BAT", "QBcf", "TimeUS,I,Volt,Used"),
        format(2, 44, "FMTU", "QBNN", "TimeUS,FmtType,UnitIds,MultIds"),
        format(3, 76, "UNIT", "QbZ", "TimeUS,Id,Label"),
        format(4, 20, "MULT", "Qbd", "TimeUS,Id,Mult"),
        format(5, 31, "PARM", "QNf", "TimeUS,Name,Value"),
        format(6, 75, "MSG", "QZ", "TimeUS,Message"),
        battery(1000, 1, 1234),
        record(2, 1000, &[&[1], &padded("s#va", 16), &padded("F-BC", 16)]),
        record(3, 1000, &[b"a", &padded("Ah", 64)]),
        record(4, 1000, &[b"C", &f64::from(0.001_f32).to_le_bytes()]),
        record(5, 1015, &[&padded("GAIN", 16), &0.5_f32.to_le_bytes()]),
        [1010, 1020, 1020].map(|time| battery(time, 0, 1100)).concat(),
        middle.to_vec(),
        [1500, 1510].map(|time| battery(time, 1, -5)).concat(),
        record(6, 90_000, &[&padded("Disarmed", 64)]),
        vec![0xff; 100],
    ]
    .concat()
}

#[test]
fn dataflash_values_are_scaled_and_have_their_units() {
    let recording = load(&dataflash(&[]));
    let found =
        read(&recording, &query([stream("BAT[1]", &["Volt"]), stream("param", &["GAIN"]), stream("log", &["text"])]));
    assert_eq!(found.text(0, 0), "1000000000=12.34 1500000000=-0.05 1510000000=-0.05");
    assert_eq!([found.text(1, 0), found.text(2, 0)], ["1000000000=0.5", "1510000000=Disarmed"]);
    assert_eq!((found.ending.span, found.ending.complete), (Some((1000 * MS, 1510 * MS)), true));
    let Ok(Type::Record { fields, .. }) = &recording.catalogue().topic("BAT").unwrap().layout else { panic!() };
    assert_eq!(fields[3].unit.as_deref(), Some("mAh"));

    let damaged = read(&load(&dataflash(b"\xa3\x95\x01 torn")), &query([stream("BAT[1]", &["Volt"])]));
    assert_eq!((damaged.text(0, 0), damaged.lost), (found.text(0, 0), vec![(1020 * MS + 1, 1500 * MS - 1)]));
}

#[test]
fn a_dataflash_flight_mode_is_unsigned() {
    let format = [vec![0xa3, 0x95, 0x80, 9, 12], padded("MODE", 4), padded("QM", 16), padded("TimeUS,Mode", 64)];
    let log = dataflash(&[format.concat(), record(9, 1100, &[&[200]])].concat());
    assert_eq!(read(&load(&log), &query([stream("MODE", &["Mode"])])).text(0, 0), "1100000000=200");
}

fn define_format(id: u8, length: u8, name: &str, letters: &str, columns: &str) -> Vec<u8> {
    [vec![0xa3, 0x95, 0x80, id, length], padded(name, 4), padded(letters, 16), padded(columns, 64)].concat()
}

#[test]
fn a_rise_of_the_dataflash_drop_count_loses_the_time_since_the_previous_count() {
    let read_counts = |counts: [u32; 3]| {
        let records =
            [1100, 1200, 1300].into_iter().zip(counts).map(|(time, count)| record(9, time, &[&count.to_le_bytes()]));
        let log = dataflash(&[define_format(9, 15, "DSF", "QI", "TimeUS,Dp"), records.flatten().collect()].concat());
        let found = read(&load(&log), &query([stream("BAT", &["Volt"])]));
        (found.lost, found.ending.complete)
    };
    assert_eq!(read_counts([8, 8, 8]), (Vec::new(), true));
    assert_eq!(read_counts([0, 0, 5]), (vec![(1200 * MS + 1, 1300 * MS)], false));
}

#[test]
fn the_chunks_of_a_dataflash_text_are_joined() {
    let (long, exact) = (format!("{}é failed", "a".repeat(63)), "b".repeat(64));
    let chunk =
        |time, id: u8, sequence: u8, text: &[u8]| record(9, time, &[&[id, sequence], text, &vec![0; 64 - text.len()]]);
    let records = [
        define_format(9, 77, "MSG", "QBBZ", "TimeUS,ID,Seq,Message"),
        chunk(1100, 1, 0, &long.as_bytes()[..64]),
        chunk(1101, 2, 0, b"short"),
        chunk(1102, 1, 1, &long.as_bytes()[64..]),
        chunk(1200, 3, 0, exact.as_bytes()),
    ];
    let found =
        read(&load(&dataflash(&records.concat())), &query([stream("log", &["text"]), stream("MSG", &["Message"])]));
    let expected = format!("1100000000={long} 1101000000=short 1200000000={exact} 1510000000=Disarmed");
    assert_eq!([found.text(0, 0), found.text(1, 0)], [expected.as_str(); 2]);
}

#[test]
fn no_change_of_one_byte_makes_a_reader_panic() {
    for log in [ulog(0, &[]), dataflash(&[])] {
        let mut opened = 0;
        for place in 0..log.len() {
            let mut bytes = log.clone();
            bytes[place] ^= [0xff, 1, 0x10][place % 3];
            let Ok(recording) = upheld_recording::Recording::from_bytes("log", &bytes, &Default::default()) else {
                continue;
            };
            opened += usize::from(try_read(&recording, &last_values(&recording), Default::default()).is_ok());
        }
        assert!(opened > log.len() * 9 / 10, "only {opened} of {} were read", log.len());
    }
}

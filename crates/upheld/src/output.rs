//! Decides whether an output may replace an existing file, from that file's content.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use upheld_recording::Options;
use upheld_signal::{Topic, write_atomically};

use crate::Run;
use crate::mining::Summary;

/// Every signature lies within this many bytes of the start of a file.
const HEADER_BYTES: u64 = 1 << 16;
const CHECKSUM_PREFIX: &str = "# Checksum, so that mining never overwrites an edited spec: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// Text from [`append_checksum`] that has not been edited since.
    MinedSpec,
    Summary,
    HtmlReport,
    JunitReport,
    /// The MCAP file of `check --annotate`.
    Annotations,
    /// The MCAP file of an arm simulation or counterexample.
    ArmRecording,
    /// A learned state machine in DOT.
    LearnedModel,
    /// It is only appended to, and opening it validates its header.
    Checkpoint,
}

impl OutputKind {
    fn describe(self) -> &'static str {
        match self {
            Self::MinedSpec => "an unedited mined spec",
            Self::Summary => "a summary",
            Self::HtmlReport => "an HTML report of upheld",
            Self::JunitReport => "a JUnit report of upheld",
            Self::Annotations => "an output of --annotate",
            Self::ArmRecording => "a recording of `upheld arm`",
            Self::LearnedModel => "a learned model",
            Self::Checkpoint => "a checkpoint",
        }
    }

    fn matches_file(self, path: &Path) -> io::Result<bool> {
        let mut header = Vec::new();
        File::open(path)?.take(HEADER_BYTES).read_to_end(&mut header)?;
        let text = String::from_utf8_lossy(&header);
        Ok(match self {
            // The header test avoids loading a large binary file.
            Self::MinedSpec => !header.contains(&0) && str::from_utf8(&fs::read(path)?).is_ok_and(has_valid_checksum),
            Self::Summary => Summary::has_magic(&header),
            Self::HtmlReport => text.starts_with("<!doctype html>") && text.contains("<pre id=\"plain\">"),
            Self::JunitReport => text.starts_with("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\""),
            Self::Annotations => has_own_topic(path, &header, |topic| topic.name.starts_with("/upheld/")),
            Self::ArmRecording => has_own_topic(path, &header, |topic| topic.type_name == "upheld_msgs/msg/Arm"),
            Self::LearnedModel => text.starts_with("digraph learned {\n"),
            Self::Checkpoint => true,
        })
    }
}

/// Whether `path` is an MCAP file whose header names upheld as its writer, with a topic that satisfies `predicate`.
fn has_own_topic(path: &Path, header: &[u8], predicate: impl Fn(&Topic) -> bool) -> bool {
    // The magic (8 bytes), an opcode and a record length (9 bytes) precede the profile and the library.
    let is_own = header.get(17..).is_some_and(|fields| fields.starts_with(b"\x04\0\0\0ros2\x06\0\0\0upheld"));
    let open = || Run::single(path).and_then(|run| run.open(&Options::default()));
    is_own && open().is_ok_and(|recording| recording.catalogue().topics.iter().any(predicate))
}

/// Fails with [`io::ErrorKind::AlreadyExists`] if `path` is a regular file that is neither empty nor of `kind`.
///
/// `force` permits any file but a recording.
pub fn check_replaceable(path: &Path, kind: OutputKind, force: bool) -> io::Result<()> {
    let has_content = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
    // An unreadable file has an unknown kind.
    if !has_content || kind.matches_file(path).unwrap_or(false) {
        return Ok(());
    }
    let name = path.display();
    let message = if Run::is_named_as_one(path) {
        format!("{name}: a recording is an input, and is never overwritten; give the output its own name")
    } else if force {
        return Ok(());
    } else {
        let expected = kind.describe();
        format!("{name} exists and is not {expected}; choose another name, or give --force (force=True in Python)")
    };
    Err(io::Error::new(io::ErrorKind::AlreadyExists, message))
}

/// Appends a comment line with the CRC-32 of `spec`, by which [`OutputKind::MinedSpec`] is recognised.
pub fn append_checksum(spec: &str) -> String {
    format!("{spec}\n{CHECKSUM_PREFIX}{:08x}\n", crc32fast::hash(spec.as_bytes()))
}

fn has_valid_checksum(text: &str) -> bool {
    text.rsplit_once(&format!("\n{CHECKSUM_PREFIX}")).is_some_and(|(spec, _)| append_checksum(spec) == text)
}

/// Writes `spec` and its checksum atomically, if [`check_replaceable`] permits it.
pub fn save_mined_spec(path: &Path, spec: &str, force: bool) -> io::Result<()> {
    check_replaceable(path, OutputKind::MinedSpec, force)?;
    write_atomically(path, |out| out.write_all(append_checksum(spec).as_bytes()))
}

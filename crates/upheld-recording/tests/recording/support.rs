//! Writing small recordings, and reading whole ones into plain values.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use upheld_recording::{Compression, Ending, Event, McapWriter, Options, Reading, Recording, Result, find_runs};
use upheld_signal::{Clock, FieldQuery, Query, Step, Stream, StreamQuery, Time, Values};

pub fn corpus(path: &str) -> PathBuf {
    let root = std::env::var("UPHELD_CORPUS").expect("UPHELD_CORPUS names the folder of public data");
    Path::new(&root).join("recordings").join(path)
}

pub fn open(path: impl AsRef<Path>) -> Recording {
    find_runs(path).unwrap()[0].open(&Options::default()).unwrap()
}

pub fn load(bytes: &[u8]) -> Recording {
    Recording::from_bytes("run", bytes, &Options::default()).unwrap()
}

pub fn mcap(compression: Compression, write: impl FnOnce(&mut McapWriter<&mut Vec<u8>>) -> Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = McapWriter::new(&mut bytes, compression).unwrap();
    write(&mut writer).unwrap();
    writer.finish().unwrap();
    bytes
}

/// From `a.b[2].c[*]`.
pub fn path(text: &str) -> Vec<Step> {
    if text.starts_with('`') {
        return vec![Step::Field(text.trim_matches('`').to_owned())];
    }
    let parts = text.split(['.', '[']).filter(|part| !part.is_empty());
    let steps = parts.map(|part| match part.strip_suffix(']') {
        Some("*") => Step::Each,
        Some(index) => Step::Index(index.parse().unwrap()),
        None => Step::Field(part.to_owned()),
    });
    steps.collect()
}

pub fn stream(topic: &str, fields: &[&str]) -> StreamQuery {
    let fields = fields.iter().map(|field| FieldQuery::Path(path(field))).collect();
    StreamQuery { topic: topic.to_owned(), selector: Vec::new(), fields }
}

pub fn query(streams: impl Into<Vec<StreamQuery>>) -> Query {
    Query { clock: Clock::Log, streams: streams.into() }
}

#[derive(Debug, Default)]
pub struct Read {
    pub streams: Vec<Stream>,
    /// First and last stamps.
    pub lost: Vec<(Time, Time)>,
    pub batches: usize,
    pub restarted: bool,
    pub ending: Ending,
}

impl Read {
    /// Each sample of a field, with its stamp.
    pub fn samples(&self, stream: usize, field: usize) -> Vec<(Time, String)> {
        let Stream { stamps, columns } = &self.streams[stream];
        let (rows, values) = (&columns[field].rows, &columns[field].values);
        (0..values.len())
            .map(|at| (stamps[rows.as_ref().map_or(at, |rows| rows[at] as usize)], show(values, at)))
            .collect()
    }

    /// As `stamp=value stamp=value`.
    pub fn text(&self, stream: usize, field: usize) -> String {
        self.samples(stream, field)
            .iter()
            .map(|(stamp, value)| format!("{stamp}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

pub fn show(values: &Values, at: usize) -> String {
    match values {
        Values::Text(texts) => texts.get(at).to_owned(),
        Values::Array(arrays) => {
            format!("[{}]", arrays.range(at).map(|at| show(&arrays.items, at)).collect::<Vec<_>>().join(","))
        }
        _ => values.integer(at).map_or_else(|| values.float(at).to_string(), |whole| whole.to_string()),
    }
}

pub fn read(recording: &Recording, query: &Query) -> Read {
    try_read(recording, query, Reading::default()).unwrap()
}

/// Also holds every batch to what a batch promises.
pub fn try_read(recording: &Recording, query: &Query, reading: Reading) -> Result<Read> {
    let (mut all, mut covered) = (Read::default(), None);
    let ending = recording.read(query, reading, |event| {
        match event {
            Event::Restart => (all, covered) = (Read { restarted: true, ..Read::default() }, None),
            Event::Progress(share) => assert!((0.0..=1.0).contains(&share)),
            Event::History { .. } => panic!("history was not requested"),
            Event::Truncated(timestamp) => assert!(covered.is_none_or(|(_, until)| until <= timestamp)),
            Event::Batch(batch) => {
                let (start, from) = covered.unwrap_or((batch.start, Time::MIN));
                assert!(start == batch.start && batch.until > from.max(start));
                assert_eq!(batch.streams.len(), query.streams.len());
                if all.batches == 0 {
                    all.streams.clone_from(&batch.streams);
                }
                for ((stream, asked), whole) in batch.streams.iter().zip(&query.streams).zip(&mut all.streams) {
                    assert!(
                        stream.stamps.is_sorted()
                            && stream.stamps.iter().all(|stamp| (from..batch.until).contains(stamp))
                    );
                    assert!(!batch.lost || stream.stamps.is_empty());
                    assert_eq!(stream.columns.len(), asked.fields.len());
                    for column in &stream.columns {
                        assert_eq!(column.values.len(), column.rows.as_ref().map_or(stream.stamps.len(), Vec::len));
                    }
                    if all.batches > 0 {
                        upheld_recording::append_rows(whole, stream, 0..stream.stamps.len());
                    }
                }
                all.lost.extend(batch.lost.then(|| (from.max(start), batch.until - 1)));
                all.batches += 1;
                covered = Some((start, batch.until));
            }
        }
        ControlFlow::Continue(())
    })?;
    if !reading.strays {
        assert_eq!(ending.span, covered.map(|(start, until)| (start, until - 1)));
    }
    Ok(Read { ending, ..all })
}

/// An MCAP file with an empty message for each topic and stamp.
pub fn write_arrivals<'a>(messages: impl IntoIterator<Item = (&'a str, Time)>) -> Vec<u8> {
    mcap(Compression::None, |writer| {
        messages.into_iter().try_for_each(|(topic, stamp)| {
            let topic = writer.topic(topic, "std_msgs/msg/Empty")?;
            writer.write(topic, stamp, &[])
        })
    })
}

/// Reads one column of a text table.
pub fn read_column(table: &str, column: &str, options: &Options) -> Result<Read> {
    let recording = Recording::from_bytes("table.csv", table.as_bytes(), options)?;
    try_read(&recording, &query([stream("", &[column])]), Reading::default())
}

//! Loss that leaves a bag's files intact: what rosbag2 reported, and the time between two snapshots.

use upheld_signal::{FieldQuery, SECOND, Step, Time, Values};

use crate::message::{Decoder, Plan};
use crate::sink::Sink;

/// Under the recorder's namespace.
pub(super) const LOSS_TOPIC: &str = "/events/rosbag2_messages_lost";
/// By default, rosbag2 accumulates losses for up to this long before it publishes them.
const REPORT_PERIOD: Time = SECOND;

/// A gap between parts is a loss if it is this many times the longest gap inside the earlier part.
const GAP_FACTOR: Time = 3;
const MIN_PART_GAP: Time = SECOND / 10;

/// Each topic that a `MessagesLostEvent` lists, with the number of its lost messages.
fn decode_losses(decoder: &Result<Decoder, String>, event: &[u8]) -> Option<Vec<(String, i128)>> {
    let fields = ["topic_name", "messages_lost_in_transport", "messages_lost_in_recorder"].map(|name| {
        FieldQuery::Path(vec![Step::Field("messages_lost_statistics".into()), Step::Each, Step::Field(name.into())])
    });
    let stream = Plan::new(decoder, &fields).ok()?.try_on(event).ok()?;
    let items = stream.columns.iter().map(|column| match &column.values {
        Values::Array(arrays) => Some(&arrays.items),
        _ => None,
    });
    let [Values::Text(topics), transport, recorder] = items.collect::<Option<Vec<_>>>()?[..] else { return None };
    let losses = (0..transport.len())
        .map(|index| Some((topics.get(index).to_owned(), transport.integer(index)? + recorder.integer(index)?)));
    losses.collect()
}

/// Marks the span that a `MessagesLostEvent` logged at `stamp` is about. One that cannot be decoded counts as a loss.
pub(super) fn report_loss(
    decoder: &Result<Decoder, String>,
    event: &[u8],
    stamp: Time,
    sink: &mut Sink,
) -> crate::Result<()> {
    let mut first = stamp.saturating_sub(REPORT_PERIOD);
    let mut description = "the recorder reported lost messages".to_owned();
    if let Some(mut losses) = decode_losses(decoder, event) {
        losses.retain(|(_, count)| *count > 0);
        if losses.is_empty() {
            return Ok(());
        }
        // DDS detects a loss only at the topic's next message, so the loss may lie one gap of that topic earlier.
        let tallies = losses.iter().map(|(topic, _)| sink.survey().tally(topic)).filter(|tally| tally.messages > 0);
        first = tallies.map(|tally| first.saturating_sub(tally.longest_gap).min(tally.last)).min().unwrap_or(first);
        let counts: Vec<_> = losses.iter().map(|(topic, count)| format!("{count} on {topic}")).collect();
        description = format!("{description}: {}", counts.join(", "));
    }
    let run_start = sink.survey().span().map_or(stamp, |(start, _)| start);
    sink.lost(None, description, Some((first.max(run_start).min(stamp), stamp)))
}

/// Detects time that no part of a split bag covers. Nothing else marks a bag as recorded in snapshot mode.
#[derive(Default)]
pub(super) struct PartGapDetector {
    /// The greatest log time so far, or 0.
    last_stamp: Time,
    /// Between the messages of the part that holds `last_stamp`.
    longest_gap: Time,
    part_index: usize,
}

impl PartGapDetector {
    /// Returns the length of the gap before this message, if that lies between two parts and is a loss.
    #[inline]
    pub fn observe(&mut self, part_index: usize, stamp: Time) -> Option<Time> {
        if stamp <= self.last_stamp {
            return None;
        }
        let previous_stamp = std::mem::replace(&mut self.last_stamp, stamp);
        let gap = if previous_stamp == 0 { 0 } else { stamp - previous_stamp };
        if std::mem::replace(&mut self.part_index, part_index) == part_index {
            self.longest_gap = self.longest_gap.max(gap);
            return None;
        }
        let threshold = match std::mem::take(&mut self.longest_gap) {
            0 => SECOND,
            longest_gap => longest_gap.saturating_mul(GAP_FACTOR).max(MIN_PART_GAP),
        };
        (gap > threshold).then_some(gap)
    }
}

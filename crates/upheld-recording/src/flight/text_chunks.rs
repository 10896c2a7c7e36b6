//! Joining the `MSG` records into which ArduPilot 4.7 splits a long text.

use std::collections::VecDeque;

use upheld_signal::{SECOND, Time};

/// A full chunk does not say whether another follows, so its text is complete after this long without one.
const CHUNK_TIMEOUT: Time = SECOND;
const MAX_PENDING_TEXTS: usize = 256;

pub(super) struct LoggedText {
    pub topic: usize,
    pub stamp: Time,
    /// The record of the first chunk.
    pub body: Vec<u8>,
    /// A chunk may end inside a UTF-8 sequence.
    pub bytes: Vec<u8>,
    /// The `ID` and `Seq` of this chunk, in a log that has them.
    pub key: Option<(u64, u64)>,
    /// The last chunk filled its field.
    pub may_continue: bool,
}

/// Texts in the order of their first chunks. Two threads may interleave theirs.
#[derive(Default)]
pub(super) struct TextAssembler(VecDeque<LoggedText>);

impl TextAssembler {
    pub fn push(&mut self, chunk: LoggedText) {
        let previous_key = chunk.key.and_then(|(id, sequence)| Some((id, sequence.checked_sub(1)?)));
        let is_previous = |text: &&mut LoggedText| text.may_continue && text.key.is_some() && text.key == previous_key;
        match self.0.iter_mut().rfind(is_previous) {
            Some(text) => {
                text.bytes.extend(chunk.bytes);
                (text.key, text.may_continue) = (chunk.key, chunk.may_continue);
            }
            None => self.0.push_back(chunk),
        }
    }

    /// The oldest text, if it is complete at the time `now`.
    pub fn pop_complete(&mut self, now: Time) -> Option<LoggedText> {
        let is_full = self.0.len() > MAX_PENDING_TEXTS;
        self.0.pop_front_if(|text| {
            is_full || text.key.is_none() || !text.may_continue || now.abs_diff(text.stamp) > CHUNK_TIMEOUT as u64
        })
    }
}

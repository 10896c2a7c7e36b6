//! Sorting a run that is nearly in order, as it is read.

use std::collections::VecDeque;

use upheld_signal::{Time, Timebase};

use super::block::Block;

/// Messages wait until this many more, or this many bytes more, have been read.
const WINDOW: Size = Size { rows: 1 << 15, bytes: 8 << 20 };
const BATCH: Size = Size { rows: 1 << 12, bytes: 1 << 20 };
/// Of messages that have left the window, and still wait for earlier ones.
const MAX_WAITING_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Default)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    fn reaches(self, other: Self) -> bool {
        self.rows >= other.rows || self.bytes >= other.bytes
    }

    fn plus(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, bytes: self.bytes + other.bytes }
    }
}

/// A message came too late, or too many wait.
pub(super) struct Overflow;

pub(super) struct Window {
    /// In file order, each with its least stamp.
    recent: VecDeque<(Block, Time, Size)>,
    size: Size,
    /// What `recent` is cut back to.
    kept: Size,
    /// Sorted, and all read before `recent`.
    waiting: Block,
    /// All that is stamped before this has been given out.
    until: Time,
}

impl Window {
    pub fn new(empty: Block, timebase: Timebase) -> Self {
        // Rows are counted in file order, so they need not wait, and go on while they are still in the cache.
        let kept = if timebase == Timebase::Rows { Size::default() } else { WINDOW };
        Self { recent: VecDeque::new(), size: Size::default(), kept, waiting: empty, until: Time::MIN }
    }

    /// Now and then gives the next sorted messages, with the first stamp that they do not cover.
    pub fn push(&mut self, block: Block) -> Result<Option<(Block, Time)>, Overflow> {
        let Some(least) = block.least() else { return Ok(None) };
        if least < self.until {
            return Err(Overflow);
        }
        let size = Size { rows: block.rows(), bytes: block.bytes() };
        self.size = self.size.plus(size);
        self.recent.push_back((block, least, size));
        let (full, mut left) = (self.kept.plus(BATCH), Size::default());
        if !self.size.reaches(full) {
            return Ok(None);
        }
        // A block that makes a batch alone leaves alone if it can, since joining blocks copies them.
        while self.recent.len() > 1
            && (self.size.reaches(full) || (self.size.reaches(self.kept) && !left.reaches(BATCH)))
        {
            let Some((block, _, size)) = self.recent.pop_front() else { break };
            self.size = Size { rows: self.size.rows - size.rows, bytes: self.size.bytes - size.bytes };
            left = left.plus(size);
            self.waiting.append(block);
        }
        self.until = self.recent.iter().map(|(_, least, _)| *least).min().unwrap_or(least);
        self.waiting.sort();
        let ready = self.waiting.take_before(self.until);
        if self.waiting.bytes() > MAX_WAITING_BYTES { Err(Overflow) } else { Ok(Some((ready, self.until))) }
    }

    /// All that is left, sorted.
    pub fn finish(mut self) -> Block {
        self.recent.into_iter().for_each(|(block, ..)| self.waiting.append(block));
        self.waiting.sort();
        self.waiting
    }
}

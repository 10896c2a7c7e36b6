//! From samples to spans.

use upheld_signal::{Instant, Span};

use crate::conditions::{Sink, SpanSet};

/// Writes an atom's two sides in order, within the batch.
pub struct Pen<'a> {
    pub sets: [&'a mut SpanSet; 2],
    pub at: Instant,
    pub until: Instant,
}

impl Pen<'_> {
    #[inline(always)]
    pub fn draw(&mut self, end: Instant, truth: Option<bool>) {
        let span = Span::new(self.at, end.min(self.until));
        if !span.is_empty() {
            truth.into_iter().for_each(|truth| self.sets[usize::from(truth)].put(span));
            self.at = span.end;
        }
    }

    /// Draws samples, going on from `truth`, and leaves in it what the last one was.
    #[inline(always)]
    pub fn trace<T: Copy>(
        &mut self,
        times: &[Instant],
        samples: &[T],
        is_true: impl Fn(T) -> bool,
        truth: &mut Option<bool>,
        flips: &mut Vec<Instant>,
    ) {
        let is_bulk = times.len() > 16 && times[times.len() - 1] < self.until;
        let singly = if is_bulk { times.partition_point(|&at| at <= self.at).max(1) } else { times.len() };
        for (&at, &sample) in times.iter().zip(samples).take(singly) {
            if *truth != Some(is_true(sample)) {
                self.draw(at, truth.replace(is_true(sample)));
            }
        }
        if let Some(first) = truth.filter(|_| is_bulk) {
            *truth = Some(find_flips(&times[singly..], &samples[singly..], is_true, first, flips));
            self.alternate(flips, first);
        }
        self.draw(self.until, *truth);
    }

    /// Draws `first` until the first flip, and then each stretch between two flips.
    fn alternate(&mut self, flips: &[Instant], first: bool) {
        let Some(&last) = flips.last() else { return };
        self.draw(flips[0], Some(first));
        let between = |&[start, end]: &[Instant; 2]| Span::new(start, end);
        self.sets[usize::from(!first)].append(flips.as_chunks().0.iter().map(between));
        self.sets[usize::from(first)].append(flips[1..].as_chunks().0.iter().map(between));
        self.at = last;
    }
}

/// Lists the instants at which the truth changes, 64 samples at a time, and gives the last truth.
fn find_flips<T: Copy>(
    times: &[Instant],
    samples: &[T],
    is_true: impl Fn(T) -> bool,
    mut truth: bool,
    flips: &mut Vec<Instant>,
) -> bool {
    flips.clear();
    for (times, samples) in times.chunks(64).zip(samples.chunks(64)) {
        let mut bytes = [0; 64];
        bytes.iter_mut().zip(samples).for_each(|(byte, &sample)| *byte = u8::from(is_true(sample)));
        // The product gathers the lowest bit of eight bytes in its top byte.
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let bits = bytes.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight));
        let mut changes = (bits ^ (bits << 1 | u64::from(truth))) & u64::MAX >> (64 - samples.len());
        flips.extend((0..changes.count_ones()).map(|_| {
            let row = changes.trailing_zeros() as usize;
            changes &= changes - 1;
            times[row]
        }));
        truth = bytes[samples.len() - 1] != 0;
    }
    truth
}

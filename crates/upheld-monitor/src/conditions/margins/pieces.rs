//! Margins over time, as pieces that each start where the one before ended.

use std::collections::VecDeque;

use upheld_signal::Instant;

/// The least and the greatest that a margin can be. Where the two meet, it is known.
#[derive(Clone, Copy, PartialEq)]
pub struct Bounds(pub [f64; 2]);

impl Bounds {
    pub const UNKNOWN: Self = Self([f64::NEG_INFINITY, f64::INFINITY]);
    pub const FALSE: Self = Self::of(false);

    pub const fn of(truth: bool) -> Self {
        Self([if truth { f64::INFINITY } else { f64::NEG_INFINITY }; 2])
    }

    #[inline(always)]
    pub fn not(self) -> Self {
        Self([-self.0[1], -self.0[0]])
    }

    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Self([0, 1].map(|bound| if self.0[bound] < other.0[bound] { self.0[bound] } else { other.0[bound] }))
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self([0, 1].map(|bound| if self.0[bound] > other.0[bound] { self.0[bound] } else { other.0[bound] }))
    }

    /// Never `-0`, which would print as a failure.
    #[inline(always)]
    pub fn known(self) -> Option<f64> {
        (self.0[0] == self.0[1]).then_some(self.0[0] + 0.0)
    }
}

/// The instant until which some bounds last.
pub type Piece = (Instant, Bounds);

/// Draws one batch's pieces.
pub struct Pen {
    pieces: Vec<Piece>,
    pub done: Instant,
}

impl Pen {
    /// `room` is emptied.
    pub fn new(mut room: Vec<Piece>, done: Instant) -> Self {
        room.clear();
        Self { pieces: room, done }
    }

    /// Prolongs the last piece if it can.
    #[inline(always)]
    pub fn draw(&mut self, end: Instant, bounds: Bounds) {
        if end > self.done {
            self.done = end;
            match self.pieces.last_mut() {
                Some(last) if last.1 == bounds => last.0 = end,
                _ => self.pieces.push((end, bounds)),
            }
        }
    }

    /// For pieces that end where an operand's do, so that they cannot multiply.
    #[inline(always)]
    pub fn append(&mut self, end: Instant, bounds: Bounds) {
        self.done = end;
        self.pieces.push((end, bounds));
    }

    pub fn finish(self) -> Vec<Piece> {
        self.pieces
    }
}

/// Two curves side by side, as far as both are known. It keeps the pieces of the one that is ahead.
#[derive(Clone, Default)]
pub struct Zip([VecDeque<Piece>; 2]);

impl Zip {
    #[inline(always)]
    pub fn advance(&mut self, mut fresh: [&[Piece]; 2], mut visit: impl FnMut(Instant, Bounds, Bounds)) {
        loop {
            let [a, b] =
                [0, 1].map(|side| if self.0[side].is_empty() { fresh[side] } else { self.0[side].as_slices().0 });
            if a.is_empty() || b.is_empty() {
                break;
            }
            let (mut i, mut j) = (0, 0);
            while let (Some(&(a_end, a)), Some(&(b_end, b))) = (a.get(i), b.get(j)) {
                visit(a_end.min(b_end), a, b);
                (i, j) = (i + usize::from(a_end <= b_end), j + usize::from(b_end <= a_end));
            }
            for ((kept, fresh), count) in self.0.iter_mut().zip(&mut fresh).zip([i, j]) {
                if kept.is_empty() { *fresh = &fresh[count..] } else { drop(kept.drain(..count)) }
            }
        }
        self.0.iter_mut().zip(fresh).for_each(|(kept, fresh)| kept.extend(fresh));
    }
}

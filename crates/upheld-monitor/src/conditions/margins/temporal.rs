//! The margins of temporal operators, at a cost that does not depend on the width of a window.

use std::collections::VecDeque;

use upheld_signal::{Instant, Span};

use super::pieces::{Bounds, Pen, Piece, Zip};
use crate::conditions::lens::{Direction, Lens};
use crate::engine::Clock;

/// With more pieces than this in sight, those that a later one exceeds are worth dropping.
const MANY: usize = 32;

/// The greatest margin in a sliding window. It keeps the pieces in sight, each with when it goes out of sight.
#[derive(Clone)]
pub struct Slide {
    lens: Lens,
    /// The older ones, from the last to the first, each raised to the greatest of those after it.
    older: Vec<Piece>,
    /// The rest, in order, and their greatest.
    newer: Vec<Piece>,
    greatest: Bounds,
    /// How far the operand has been read.
    read: Instant,
}

impl Slide {
    pub fn new(lens: Lens) -> Self {
        Self { lens, older: Vec::new(), newer: Vec::new(), greatest: Bounds::FALSE, read: Instant::MIN }
    }

    #[inline(always)]
    pub fn advance(&mut self, pieces: &[Piece], clock: &Clock, pen: &mut Pen) {
        let lens = self.lens;
        let is_closed = lens.direction == Direction::Past || (lens.is_unbounded() && clock.ending == Some(true));
        let beyond = (clock.ending.is_some() && !is_closed).then_some((Instant::MAX, Bounds::UNKNOWN));
        let stays_in_sight = lens.direction == Direction::Past && lens.is_unbounded();
        let mut from = self.read.max(clock.origin);
        for &(end, bounds) in pieces.iter().chain(&beyond) {
            let seen = lens.touching(Span::new(std::mem::replace(&mut from, end), end));
            self.draw(seen.start, pen);
            self.greatest = self.greatest.or(bounds);
            while self.newer.len() > MANY && self.newer.pop_if(|last| last.1.or(bounds) == bounds).is_some() {}
            if !stays_in_sight {
                self.newer.push((seen.end, bounds));
            }
        }
        self.read = from;
        let settled = if clock.ending.is_some() { clock.until } else { lens.touching(Span::new(from, from)).start };
        self.draw(settled, pen);
    }

    #[inline(always)]
    fn draw(&mut self, to: Instant, pen: &mut Pen) {
        while pen.done < to {
            match self.older.last() {
                Some(&(end, _)) if end <= pen.done => drop(self.older.pop()),
                Some(&(end, older)) => pen.draw(end.min(to), older.or(self.greatest)),
                None if self.newer.is_empty() => pen.draw(to, self.greatest),
                None => self.turn_over(),
            }
        }
    }

    fn turn_over(&mut self) {
        let mut later = Bounds::FALSE;
        self.older.extend(self.newer.iter().rev().map(|&(end, bounds)| {
            later = later.or(bounds);
            (end, later)
        }));
        self.newer.clear();
        self.greatest = Bounds::FALSE;
    }
}

/// `p until q` or `p since q`, with no window. Of the future it is right only where q is also in the lens's sight.
#[derive(Clone)]
pub struct Reach {
    lens: Lens,
    operands: Zip,
    /// The pieces of p and q that wait for what comes after them.
    waiting: VecDeque<(Instant, Bounds, Bounds)>,
    /// What `since` was at the end of the last batch.
    reached: Bounds,
}

impl Reach {
    pub fn new(lens: Lens) -> Self {
        Self { lens, operands: Zip::default(), waiting: VecDeque::new(), reached: Bounds::FALSE }
    }

    #[inline(always)]
    pub fn advance(&mut self, pieces: [&[Piece]; 2], clock: &Clock, pen: &mut Pen) {
        let Self { lens, operands, waiting, reached } = self;
        if lens.direction == Direction::Past {
            return operands.advance(pieces, |end, p, q| {
                *reached = q.or(p.and(*reached));
                pen.draw(end, *reached);
            });
        }
        operands.advance(pieces, |end, p, q| waiting.push_back((end, p, q)));
        let Some(&(known, ..)) = waiting.back() else { return };
        let settled = if clock.ending.is_some() { known } else { known.shifted(-lens.far) };
        // Waiting for twice the window keeps the cost of going backwards in proportion to the output.
        if clock.ending.is_none() && settled.shifted(-lens.far) < pen.done {
            return;
        }
        let mut later = if lens.is_unbounded() && clock.ending == Some(true) { Bounds::FALSE } else { Bounds::UNKNOWN };
        let backwards = waiting.iter().rev().map(|&(end, p, q)| {
            later = q.or(p.and(later));
            (end, later)
        });
        backwards.collect::<Vec<_>>().into_iter().rev().for_each(|(end, bounds)| pen.draw(end.min(settled), bounds));
        waiting.drain(..waiting.partition_point(|&(end, ..)| end <= settled));
    }
}

//! Reading a condition in order, as far as it is settled.

use std::mem::replace;

use upheld_signal::{Instant, Span};

use super::{Conditions, SideId, Sides};

#[derive(Clone, Copy)]
pub struct Cursor {
    pub sides: Sides,
    /// The first instant that has not been read.
    pub done: Instant,
}

impl Cursor {
    pub fn new(sides: Sides) -> Self {
        Self { sides, done: Instant::MIN }
    }

    /// Visits each next stretch that holds, fails, or will stay unknown. A stretch may come in several pieces.
    #[inline]
    pub fn advance(&mut self, conditions: &Conditions, mut visit: impl FnMut(Span, Option<bool>)) {
        let (holds, fails, clock) = (&conditions[self.sides.holds], &conditions[self.sides.fails], conditions.clock(0));
        let mut done = self.done.max(clock.start);
        let settled = holds.open.min(fails.open).min(clock.until);
        let (mut holds, mut fails) = (holds.after(done), fails.after(done));
        loop {
            let from = done;
            for (spans, truth) in [(&mut holds, true), (&mut fails, false)] {
                if let [span, rest @ ..] = *spans
                    && span.start <= done
                {
                    visit(Span::new(replace(&mut done, span.end), span.end), Some(truth));
                    *spans = rest;
                }
            }
            if done == from {
                let end = [holds, fails]
                    .into_iter()
                    .filter_map(<[Span]>::first)
                    .fold(settled, |end, span| end.min(span.start));
                if end <= done {
                    break;
                }
                visit(Span::new(replace(&mut done, end), end), None);
            }
        }
        self.done = done;
    }

    pub fn needs(&self) -> [(SideId, Instant); 2] {
        [(self.sides.holds, self.done), (self.sides.fails, self.done)]
    }
}

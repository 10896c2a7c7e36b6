//! What a window sees, as arithmetic on the ends of spans.

use upheld_signal::{Instant, Span, Time};
use upheld_spec::program::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Future,
    Past,
}

/// A window, looking one way. It takes in whole stamps, but for the instants behind it in its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lens {
    pub direction: Direction,
    pub near: Time,
    /// `Time::MAX` in an unbounded window.
    pub far: Time,
}

impl Lens {
    pub fn new(direction: Direction, window: Window) -> Self {
        Self { direction, near: window.from, far: window.to.unwrap_or(Time::MAX) }
    }

    pub fn is_unbounded(self) -> bool {
        self.far == Time::MAX
    }

    /// The instants from which some of `span` is in sight.
    #[inline(always)]
    pub fn touching(self, Span { start, end }: Span) -> Span {
        match self.direction {
            Direction::Future => Span::new(start.shifted(-self.far), self.behind(end)),
            Direction::Past => Span::new(self.ahead(start), end.rounded_up().shifted(self.far)),
        }
    }

    /// The instants from which nothing but `span` is in sight.
    #[inline(always)]
    pub fn filled_by(self, Span { start, end }: Span) -> Span {
        match self.direction {
            Direction::Future => Span::new(self.behind(start), end.shifted(-self.far)),
            Direction::Past => Span::new(start.rounded_up().shifted(self.far), self.ahead(end)),
        }
    }

    /// Where a boundary must be seen from, to lie at the window's near end.
    #[inline(always)]
    pub fn at_near_end(self, boundary: Instant) -> Instant {
        if self.direction == Direction::Future { self.behind(boundary) } else { self.ahead(boundary) }
    }

    #[inline(always)]
    fn behind(self, boundary: Instant) -> Instant {
        if self.near == 0 { boundary } else { boundary.rounded_up().shifted(-self.near) }
    }

    #[inline(always)]
    fn ahead(self, boundary: Instant) -> Instant {
        if self.near == 0 { boundary } else { boundary.shifted(self.near) }
    }
}

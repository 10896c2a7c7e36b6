//! A set of intervals as a condition. It holds as soon as a member is sure, and fails only once none can come.

use upheld_signal::{Instant, Span};
use upheld_spec::Program;
use upheld_spec::program::SetId;

use super::{Conditions, Op, Sides, Sink, SpanSet};
use crate::engine::{Engine, Task};
use crate::intervals::{Certainty, Sets, Shape};

#[derive(Clone)]
pub struct During {
    set: SetId,
    shape: Shape,
    sides: Sides,
    /// Where it does not fail.
    possible: SpanSet,
}

impl Engine {
    pub(super) fn during(&mut self, program: &Program, set: SetId) -> Sides {
        if let Some(known) = self.durings.iter().find(|during| during.set == set) {
            return known.sides;
        }
        self.want_set(program, set);
        let [fails, holds] = [(); 2].map(|()| self.conditions.add(Op::Given, 0));
        let (sides, shape) = (Sides { holds, fails }, Shape::of(program, set));
        self.plan(Task::During(self.durings.len()));
        self.durings.push(During { set, shape, sides, possible: SpanSet::unbounded() });
        sides
    }
}

impl During {
    pub fn advance(&mut self, sets: &Sets, conditions: &mut Conditions) {
        let clock = &conditions.clocks[0];
        let [fails, holds] = &mut conditions.sets[self.sides.fails.0..=self.sides.holds.0] else { return };
        let whole_stamps = |(span, certainty): (Span, _)| (Span::new(span.start, span.end.rounded_up()), certainty);
        let mut spans: Vec<_> = sets[self.set].spans(self.shape).map(whole_stamps).collect();
        spans.sort_by_key(|(span, _)| span.start);
        [&mut *fails, holds, &mut self.possible].into_iter().for_each(SpanSet::begin);
        for (span, certainty) in spans {
            self.possible.put(span);
            if certainty == Certainty::Sure {
                holds.put(span.within(Span::new(Instant::MIN, clock.until)));
            }
        }
        self.possible.commit();
        holds.commit();
        let settled = sets[self.set].settled().min(clock.until);
        let mut from = fails.open;
        for span in self.possible.overlapping(Span::new(from, settled)) {
            fails.put(Span::new(std::mem::replace(&mut from, span.end), span.start));
        }
        fails.put(Span::new(from, settled));
        self.possible.forget(settled);
        (fails.open, holds.open) = (fails.open.max(settled), holds.open.max(settled));
        [self.sides.fails, self.sides.holds].into_iter().for_each(|side| conditions.note_motion(side));
    }
}

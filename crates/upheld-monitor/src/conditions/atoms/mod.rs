//! Where conditions come from: values, arrivals and ages.

mod age;
mod holds;
mod pen;

use upheld_signal::{Batch, Instant};
use upheld_spec::Program;
use upheld_spec::program::{Value, ValueId};

use super::{Conditions, Sides, TimelineId};
use crate::truncation::Truncation;
use crate::values::Signals;
use age::Age;
use holds::{Holds, against_a_limit};
use pen::Pen;

#[derive(Clone)]
pub enum Test {
    Holds(Holds),
    /// With whether it had a value at the end of the last batch.
    Has(ValueId, bool),
    Arrives(ValueId, TimelineId),
    Younger(Age),
}

impl Test {
    pub fn holds(program: &Program, value: ValueId, nan: bool, initial: Option<bool>) -> Self {
        Self::Holds(Holds::new(program, value, nan, initial))
    }

    pub fn has(program: &Program, value: ValueId) -> Self {
        Self::Has(against_a_limit(program, value).map_or(value, |(_, [of, _], _)| of), false)
    }

    pub fn younger(program: &Program, of: ValueId, limit: ValueId, inclusive: bool, nan: bool) -> Self {
        Self::Younger(Age::new(of, limit, inclusive, nan, program[of].value == Value::RunStart))
    }

    pub fn values(&self) -> Vec<ValueId> {
        match self {
            Self::Holds(holds) => holds.values(),
            Self::Has(value, _) | Self::Arrives(value, _) => vec![*value],
            Self::Younger(age) => vec![age.of, age.limit],
        }
    }

    /// The value whose last sample it reads in later batches.
    pub fn held(&self) -> Option<ValueId> {
        if let Self::Younger(age) = self { Some(age.limit) } else { None }
    }
}

#[derive(Clone)]
pub struct Atom {
    test: Test,
    sides: Sides,
    /// Room for the instants at which the truth changes.
    room: Vec<Instant>,
    /// In a truncated run, it is unknown from here on.
    end: Instant,
}

impl Conditions {
    pub fn advance_atoms(&mut self, atoms: &mut [Atom], signals: &Signals, batch: &Batch) {
        let passed = if batch.lost || self.clocks[0].truncated_at.is_some() { 0 } else { self.clocks[0].passed() };
        for atom in atoms {
            let unchanged = atom.unchanged(signals, batch).filter(|_| passed > 0);
            let Sides { holds, fails } = atom.sides;
            if !unchanged.is_some_and(|truth| self.ride_on(if truth { holds } else { fails }, passed)) {
                atom.draw(signals, batch, self);
            }
        }
    }
}

impl Atom {
    pub fn new(test: Test, sides: Sides) -> Self {
        Self { test, sides, room: Vec::new(), end: Instant::MAX }
    }

    pub fn apply_truncation(&mut self, program: &Program, truncation: &Truncation) {
        self.end = truncation.find_values_end(program, self.test.values());
    }

    /// Its truth in the last batch, if it is plain at a glance that this one does not change it.
    #[inline(always)]
    fn unchanged(&self, signals: &Signals, batch: &Batch) -> Option<bool> {
        match &self.test {
            Test::Holds(holds) => holds.truth.filter(|_| holds.stays(signals, batch)),
            Test::Has(..) => Some(true),
            Test::Arrives(value, _) => signals.times(*value).is_empty().then_some(false),
            Test::Younger(_) => None,
        }
    }

    #[inline(never)]
    fn draw(&mut self, signals: &Signals, batch: &Batch, conditions: &mut Conditions) {
        let clock = &conditions.clocks[0];
        let [fails, holds] = &mut conditions.sets[self.sides.fails.0..=self.sides.holds.0] else { return };
        fails.begin();
        holds.begin();
        let mut pen = Pen { sets: [fails, holds], at: clock.from, until: clock.until.min(self.end) };
        match &mut self.test {
            Test::Has(value, _) if signals.series(*value, batch).is_constant => pen.draw(clock.until, Some(true)),
            Test::Holds(holds) if clock.lost => holds.truth = None,
            Test::Has(_, has) if clock.lost => *has = false,
            Test::Younger(age) if clock.lost && !age.is_elapsed => age.last_possible = clock.until.shifted(-1),
            _ if clock.lost => {}
            Test::Holds(holds) => holds.advance(signals, batch, &mut pen, &mut self.room),
            Test::Has(value, has) => {
                let times = signals.times(*value);
                if !*has {
                    pen.draw(times.first().map_or(clock.until, |&at| at), None);
                    *has = !times.is_empty();
                }
                pen.draw(clock.until, Some(true));
            }
            Test::Arrives(value, timeline) => {
                for &at in signals.times(*value) {
                    pen.draw(at, Some(false));
                    pen.draw(conditions.repeats.successor(at, *timeline).max(at.after()), Some(true));
                }
                pen.draw(clock.until, Some(false));
            }
            Test::Younger(age) => age.advance(signals, batch, clock, &mut pen),
        }
        [self.sides.fails, self.sides.holds].into_iter().for_each(|side| conditions.note_motion(side));
    }
}

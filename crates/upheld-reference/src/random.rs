//! Seeded formulas and traces, small enough for the naive evaluator and odd enough to find faults.

use fastrand::Rng;
use upheld_signal::{Time, Timebase};

use crate::{Aggregate, Binary, Formula, Relation, Term, Trace, Unary, Window};

const SIGNALS: usize = 3;

pub struct Generator {
    pub rng: Rng,
    pub timebase: Timebase,
    /// Formulas may count steps, as under `on` or `sampled`.
    pub has_steps: bool,
}

impl Generator {
    /// Signals at different rates, calm or noisy, which start late, repeat stamps, and hold NaN.
    pub fn trace(&mut self, length: Time) -> Trace {
        let is_timed = self.timebase == Timebase::Nanoseconds;
        let rng = &mut self.rng;
        let start = if is_timed { rng.i64(-20..20) } else { 0 };
        let liveliest = if rng.bool() { 1.0 } else { 0.3 };
        let mut signal = || {
            let (first, density, noise) =
                (start + rng.i64(-6..6).max(if is_timed { -3 } else { 0 }), rng.f64() * 1.3, rng.f64() * liveliest);
            let (mut samples, mut value) = (Vec::new(), 0.0);
            for stamp in first..start + length {
                let mut chance = density;
                while rng.f64() < chance {
                    if rng.f64() < noise {
                        value = if rng.u8(..40) == 0 { f64::NAN } else { rng.i8(-1..3).into() };
                    }
                    samples.push((stamp, value));
                    chance = if is_timed { 0.15 } else { 0.0 };
                }
            }
            samples
        };
        let signals = (0..SIGNALS).map(|_| signal()).collect();
        Trace { ticks: start..start + length, signals, lost: 0..0, is_complete: rng.u8(..4) > 0 }
    }

    /// Loses a stretch of the trace.
    pub fn damage(&mut self, trace: &mut Trace) {
        let from = self.rng.i64(trace.ticks.clone());
        trace.lost = from..trace.ticks.end.min(from + self.rng.i64(1..5));
        trace.signals.iter_mut().for_each(|samples| samples.retain(|(stamp, _)| !trace.lost.contains(stamp)));
        trace.is_complete = false;
    }

    pub fn formula(&mut self, depth: u32) -> Formula {
        if depth == 0 || self.rng.u8(..10) == 0 {
            return self.atom();
        }
        let (window, first) = (self.window(), Box::new(self.formula(depth - 1)));
        if self.rng.bool() {
            use Binary::*;
            let operator =
                self.pick(&[And, Or, Implies, Iff, Until(window), Unless(window), Release(window), Since(window)]);
            return Formula::Binary(operator, first, Box::new(self.formula(depth - 1)));
        }
        use Unary::*;
        let all = [
            Next,
            Previous,
            Not,
            Rises,
            Falls,
            Becomes,
            Always(window),
            Eventually(window),
            Historically(window),
            Once(window),
        ];
        Formula::Unary(self.pick(&all[if self.counts_steps() { 0 } else { 2 }..]), first)
    }

    fn counts_steps(&self) -> bool {
        self.has_steps || self.timebase == Timebase::Rows
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn window(&mut self) -> Window {
        let from = self.rng.i64(-3..4).max(0);
        let to = (self.rng.u8(..4) > 0).then(|| from + self.rng.i64(0..6));
        let counts_steps = self.timebase == Timebase::Rows || (self.counts_steps() && self.rng.u8(..4) > 0);
        Window { from, to, counts_steps: counts_steps || (from == 0 && to.is_none()) }
    }

    fn atom(&mut self) -> Formula {
        use Relation::*;
        let (signal, relation) =
            (self.rng.usize(..SIGNALS), self.pick(&[Less, AtMost, Greater, AtLeast, Equal, Unequal]));
        match self.rng.u8(..12) {
            0 => Formula::Arrives(signal),
            1 => Formula::Age(signal, self.pick(&[Less, AtMost, Greater, AtLeast]), self.rng.i64(0..5)),
            2 | 3 => Formula::Compare(self.term(1), relation, self.term(2)),
            _ => Formula::Compare(Term::Signal(signal), relation, Term::Number(self.rng.i8(0..2).into())),
        }
    }

    fn term(&mut self, depth: u32) -> Term {
        use Aggregate::*;
        match self.rng.u8(..4) {
            _ if depth == 0 => Term::Signal(self.rng.usize(..SIGNALS)),
            0 => self.term(0),
            1 => Term::Previous(Box::new(self.term(depth - 1))),
            2 => Term::Difference(Box::new(self.term(depth - 1)), Box::new(self.term(0))),
            // Sums of fractions would depend on their order.
            _ => Term::Window(
                self.pick(&[Min, Max, Sum, Mean, Median, Count, Rate]),
                Box::new(self.term(0)),
                self.rng.i64(1..6),
            ),
        }
    }
}

//! Robustness: the same conditions, read as numbers.
//!
//! Each condition has a *curve* of the least and the greatest that its margin can be. `or` is then the maximum, and
//! `and` the minimum. Unlike a side, a curve is worked out in order of time.

mod lower;
mod pieces;
mod temporal;

use std::collections::HashMap;

use upheld_signal::{Batch, Instant, Span};
use upheld_spec::program::{ConditionId, ValueId};

use super::{Conditions, Mapping, SideId, Sides};
use crate::values::{Floats, Signals};
use pieces::{Bounds, Pen, Piece, Zip};
use temporal::{Reach, Slide};

/// A curve's operands come before it.
#[derive(Clone, Copy)]
pub struct CurveId(usize);

#[derive(Clone, Default)]
pub struct Margins {
    curves: Vec<Curve>,
    lowered: HashMap<ConditionId, CurveId>,
}

#[derive(Clone)]
struct Curve {
    op: Op,
    domain: usize,
    /// What the last batch settled, and where that lies.
    fresh: Vec<Piece>,
    span: Span,
}

#[derive(Clone)]
enum Op {
    Constant(Bounds),
    /// A comparison. `nan` is its answer for NaN.
    Signal {
        margin: ValueId,
        nan: bool,
        held: Bounds,
    },
    /// An atom that is only true or false.
    Truth(Sides),
    Not(CurveId),
    And([CurveId; 2], Zip),
    Or([CurveId; 2], Zip),
    Slide(CurveId, Slide),
    Reach([CurveId; 2], Reach),
    /// With the operand's last piece, which may last into the next batch.
    Remap(CurveId, Mapping, Option<Piece>),
    Backfill {
        of: CurveId,
        known: SideId,
        birth: Option<Instant>,
    },
}

impl Margins {
    pub fn is_empty(&self) -> bool {
        self.curves.is_empty()
    }

    /// The stretches that the last batch settled, in order. `None` is unknown.
    #[inline]
    pub fn read(&self, curve: CurveId) -> impl Iterator<Item = (Span, Option<f64>)> {
        let Curve { fresh, span, .. } = &self.curves[curve.0];
        let mut from = span.start;
        fresh.iter().map(move |&(end, bounds)| (Span::new(std::mem::replace(&mut from, end), end), bounds.known()))
    }

    pub fn advance(&mut self, conditions: &Conditions, signals: &Signals, batch: &Batch) {
        for id in 0..self.curves.len() {
            let (earlier, rest) = self.curves.split_at_mut(id);
            rest[0].advance(earlier, conditions, signals, batch);
        }
    }
}

impl Curve {
    fn new(op: Op, domain: usize) -> Self {
        Self { op, domain, fresh: Vec::new(), span: Span::new(Instant::MIN, Instant::MIN) }
    }

    fn advance(&mut self, earlier: &[Self], conditions: &Conditions, signals: &Signals, batch: &Batch) {
        let (clock, pieces) = (*conditions.clock(self.domain), |curve: CurveId| &earlier[curve.0].fresh[..]);
        let from = self.span.end.max(clock.origin);
        let mut pen = Pen::new(std::mem::take(&mut self.fresh), from);
        match &mut self.op {
            Op::Constant(bounds) => pen.draw(clock.until, *bounds),
            &mut Op::Signal { margin, nan, ref mut held } => {
                let series = signals.series(margin, batch);
                let bounds = |margin: f64| if margin.is_nan() { Bounds::of(nan) } else { Bounds([margin; 2]) };
                let mut current = match series.is_constant {
                    _ if clock.lost => Bounds::UNKNOWN,
                    true => bounds(series.held.float(0)),
                    false => *held,
                };
                for (&at, &margin) in series.times.iter().zip(&*Floats::of(series.values)) {
                    pen.draw(at.min(clock.until), std::mem::replace(&mut current, bounds(margin)));
                }
                pen.draw(clock.until, current);
                *held = current;
            }
            Op::Truth(sides) => {
                let mut known = [sides.fails, sides.holds].map(|side| conditions[side].fresh().iter().peekable());
                loop {
                    let [fails, holds] =
                        known.each_mut().map(|spans| spans.peek().map_or(Instant::MAX, |span| span.start));
                    let Some(span) = known[usize::from(holds < fails)].next() else { break };
                    pen.draw(span.start, Bounds::UNKNOWN);
                    pen.draw(span.end, Bounds::of(holds < fails));
                }
                pen.draw(clock.until, Bounds::UNKNOWN);
            }
            Op::Not(of) => pieces(*of).iter().for_each(|&(end, bounds)| pen.append(end, bounds.not())),
            Op::And(of, zip) => zip.advance(of.map(pieces), |end, a, b| pen.append(end, a.and(b))),
            Op::Or(of, zip) => zip.advance(of.map(pieces), |end, a, b| pen.append(end, a.or(b))),
            Op::Slide(of, slide) => slide.advance(pieces(*of), &clock, &mut pen),
            Op::Reach(of, reach) => reach.advance(of.map(pieces), &clock, &mut pen),
            Op::Remap(of, mapping, last) => {
                let origin = (conditions.clock(earlier[of.0].domain).origin, Bounds::UNKNOWN);
                for (end, bounds) in [last.unwrap_or(origin)].into_iter().chain(pieces(*of).iter().copied()) {
                    pen.draw(conditions.remapped(*mapping, self.domain, end), bounds);
                    *last = Some((end, bounds));
                }
            }
            Op::Backfill { of, known, birth } => {
                *birth = birth.or_else(|| super::grow::birth(&conditions[*known], &clock));
                for &(end, bounds) in pieces(*of) {
                    pen.draw(end.min(birth.unwrap_or(end)), Bounds([bounds.0[0]; 2]));
                    pen.draw(end, bounds);
                }
            }
        }
        if clock.ending.is_some() {
            pen.draw(clock.until, Bounds::UNKNOWN);
        }
        self.span = Span::new(from, pen.done);
        self.fresh = pen.finish();
    }
}

//! Says in words which values made a condition fail.

use upheld_features::FUNCTIONS;
use upheld_signal::{Batch, Instant, Kind, Span, Values};
use upheld_spec::Program;
use upheld_spec::program::{Comparison, Condition, ConditionId, Constant, Op, Value, ValueId, Window};

use super::observer::Observers;
use crate::conditions::SpanSet;
use crate::engine::Engine;

const MAX_CAUSES: usize = 8;
/// How many conditions one explanation may look at.
const MAX_VISITS: usize = 10_000;

/// All that is known while a batch is being judged.
pub struct Scene<'a> {
    pub program: &'a Program,
    pub engine: &'a Engine,
    pub batch: &'a Batch,
    pub observers: &'a Observers,
}

impl Scene<'_> {
    /// Follows a failure down through the logic, to the comparisons and windows that account for it.
    pub fn causes(&self, root: ConditionId, at: Instant) -> Vec<String> {
        let (mut causes, mut pending) = (Vec::new(), vec![(root, false, at)]);
        let conditions = &self.engine.conditions;
        let side = |id: ConditionId, truth: bool| self.engine.lowered[id.0][usize::from(truth)];
        for _ in 0..MAX_VISITS {
            let Some((id, truth, at)) = pending.pop() else { break };
            let node = &self.program[id];
            let agrees = |operand: &ConditionId| {
                side(*operand, truth).is_some_and(|side| conditions[side].containing(at).is_some())
            };
            match node.condition {
                _ if node.is_guard => {}
                Condition::Not(of) => pending.push((of, !truth, at)),
                Condition::And(a, b) | Condition::Or(a, b) => {
                    let needs_both = matches!(node.condition, Condition::And(..)) == truth;
                    let operands = [b, a].into_iter().filter(|operand| needs_both || agrees(operand));
                    pending.extend(operands.map(|operand| (operand, truth, at)));
                }
                Condition::Backfill { of, .. } => pending.push((of, truth, at)),
                Condition::Hold(of) => pending
                    .extend(side(of, truth).and_then(|side| conditions.step_at(side, at)).map(|at| (of, truth, at))),
                Condition::Sample(of, _) => pending
                    .extend(side(id, truth).and_then(|side| conditions.time_of(side, at)).map(|at| (of, truth, at))),
                Condition::Holds { value, .. } if let Some(item) = self.deciding_item(value, truth, at) => {
                    causes.push(item)
                }
                Condition::Holds { value, .. } if let Some(arguments) = self.arguments(value, at) => {
                    causes.extend(arguments)
                }
                Condition::Holds { value, .. } => {
                    let readings = self.readings(value, at);
                    causes.extend(if readings.is_empty() {
                        self.plainly(id, truth).into_iter().collect()
                    } else {
                        readings
                    });
                }
                Condition::Arrives(of) => causes.push(format!(
                    "{} {}",
                    self.program[of].label,
                    if truth { "arrived" } else { "did not arrive" }
                )),
                Condition::Younger { of, limit, .. }
                    if self.program[of].value == Value::RunStart
                        && let Value::Constant(Constant::Int(limit)) = self.program[limit].value =>
                {
                    let comparison = if truth { "less" } else { "more" };
                    causes.push(format!(
                        "the run lasted {comparison} than {}",
                        self.program.timebase.duration(limit as i64)
                    ));
                }
                Condition::Younger { of, limit, .. }
                    if !truth && let Value::Constant(Constant::Int(limit)) = self.program[limit].value =>
                {
                    causes.push(format!(
                        "{} had been silent for {}",
                        self.program[of].label,
                        self.program.timebase.duration(limit as i64)
                    ));
                }
                Condition::Eventually(of, window) => causes.extend(self.in_window(of, truth, window, true, at)),
                Condition::Until(p, q, window) if !truth && let Some(cause) = self.broken_until(p, q, window, at) => {
                    causes.push(cause)
                }
                Condition::Once(of, window) => causes.extend(self.in_window(of, truth, window, false, at)),
                _ => causes.extend(self.plainly(id, truth)),
            }
        }
        let mut causes = super::distinct(causes);
        causes.truncate(MAX_CAUSES);
        causes
    }

    fn plainly(&self, id: ConditionId, truth: bool) -> Option<String> {
        Some(&self.program[id].label).filter(|label| !label.is_empty()).map(|label| format!("{label} was {truth}"))
    }

    fn samples(&self, value: ValueId, span: Span) -> Option<impl Iterator<Item = (Instant, &Values, usize)>> {
        self.observers.get(value)?.during(self.engine.signals.series(value, self.batch), span)
    }

    fn sample(&self, value: ValueId, at: Instant) -> Option<(&Values, usize)> {
        let series = self.engine.signals.series(value, self.batch);
        let changing = || self.samples(value, Span::new(at, at.after()))?.next().map(|(_, values, row)| (values, row));
        if series.is_constant { Some((series.held, 0)) } else { changing() }
    }

    /// What the values behind a truth were.
    fn readings(&self, truth: ValueId, at: Instant) -> Vec<String> {
        let comparisons = self.program.comparisons(truth);
        let sides = comparisons
            .iter()
            .flat_map(|&(_, a, b)| [(a, b), (b, a)])
            .chain(comparisons.is_empty().then_some((truth, truth)));
        let shown = sides.filter(|&(side, _)| !self.program[side].is_constant && !self.program[side].label.is_empty());
        let reading = |(side, other): (ValueId, ValueId)| {
            let (values, row) = self.sample(side, at)?;
            let limit =
                self.sample(other, at).filter(|_| other != side).map_or(f64::NAN, |(values, row)| values.float(row));
            Some(format!("{} was {}", self.program[side].label, self.show(side, values, row, limit)))
        };
        shown.filter_map(reading).collect()
    }

    /// What a test such as `contains` or `in_polygon` was given, if that came in this batch.
    fn arguments(&self, truth: ValueId, at: Instant) -> Option<Vec<String>> {
        let Value::Map(
            Op::Contains | Op::StartsWith | Op::EndsWith | Op::Bit | Op::IsFinite | Op::IsNan | Op::Call(_),
            operands,
        ) = &self.program[truth].value
        else {
            return None;
        };
        let reading = |&id: &ValueId| {
            let (node, (values, row)) = (&self.program[id], self.in_batch(id, at)?);
            let is_shown = !node.is_array && !node.label.is_empty();
            is_shown.then(|| format!("{} was {}", node.label, self.show(id, values, row, f64::NAN)))
        };
        let readings: Vec<_> =
            operands.iter().filter(|&&id| !self.program[id].is_constant).map(reading).collect::<Option<_>>()?;
        (!readings.is_empty()).then_some(readings)
    }

    /// The latest sample of a value that no observer keeps.
    fn in_batch(&self, value: ValueId, at: Instant) -> Option<(&Values, usize)> {
        let series = self.engine.signals.series(value, self.batch);
        Some((series.values, series.times.partition_point(|&then| then <= at).checked_sub(1)?))
    }

    /// The first item of an array that made `all` false or `any` true, if that array came in this batch.
    fn deciding_item(&self, value: ValueId, truth: bool, at: Instant) -> Option<String> {
        let Value::Map(Op::Call(function), operands) = &self.program[value].value else { return None };
        let [(_, array, limit)] = self.program.comparisons(operands[0])[..] else { return None };
        let sample = |id: ValueId| match self.in_batch(id, at)? {
            (Values::Array(arrays), row) if id != array || !self.program[id].label.is_empty() => {
                Some((&arrays.items, arrays.range(row)))
            }
            _ => None,
        };
        let ((truths, marks), (items, range)) = (sample(operands[0])?, sample(array)?);
        let is_decided_by_one = FUNCTIONS[*function].name == if truth { "any" } else { "all" };
        let index = marks
            .clone()
            .position(|mark| (truths.float(mark) != 0.0) == truth)
            .filter(|_| is_decided_by_one && marks.len() == range.len())?;
        let limit = self.sample(limit, at).map_or(f64::NAN, |(values, row)| values.float(row));
        Some(format!(
            "{}[{index}] was {}",
            self.program[array].label,
            self.show(array, items, range.start + index, limit)
        ))
    }

    /// A sample in few digits, but enough to show which side of `limit` it is on.
    fn show(&self, value: ValueId, values: &Values, row: usize, limit: f64) -> String {
        let (node, timebase, number) = (&self.program[value], self.program.timebase, values.float(row));
        match values {
            Values::Text(texts) => format!("{:?}", &texts.get(row)[..texts.get(row).floor_char_boundary(200)]),
            _ if node.kind == Kind::Duration && number.is_finite() => timebase.duration(number as i64),
            Values::Float(_) if number.is_finite() && (node.kind.is_float() || node.kind == Kind::Int) => {
                let rounded = rounded(number, &[limit]);
                format!("{rounded:?}").trim_end_matches(".0").to_owned()
            }
            _ => node.print(timebase, values, row),
        }
    }

    /// What a condition is made of below its negations, and the truth that this must have.
    fn core(&self, mut of: ConditionId, mut truth: bool) -> (ConditionId, bool) {
        while let Condition::Not(inner) | Condition::Backfill { of: inner, .. } | Condition::Sample(inner, _) =
            self.program[of].condition
            && (self.program[of].label.is_empty() || !self.program[inner].label.is_empty())
        {
            truth ^= matches!(self.program[of].condition, Condition::Not(_));
            of = inner;
        }
        (of, truth)
    }

    /// The comparison that `of` comes down to, its truth, and the time in sight, if the window is one of time.
    fn in_sight(
        &self,
        of: ConditionId,
        truth: bool,
        window: Window,
        is_future: bool,
        at: Instant,
    ) -> Option<(ConditionId, ValueId, bool, Span)> {
        let (near, far) = (window.from, window.to.filter(|_| self.program[of].steps.is_none())?);
        let span = match is_future {
            true => Span::new(at.shifted(near).max(at), at.shifted(far + 1)),
            false => Span::new(at.shifted(-far).max(self.engine.clock().start), at.shifted(1 - near).min(at.after())),
        };
        let (core, truth) = self.core(of, truth);
        if let Condition::Holds { value, .. } = self.program[core].condition {
            Some((core, value, truth, span))
        } else {
            None
        }
    }

    /// If `found`, `of` was true somewhere in the window, and otherwise it was false throughout.
    fn in_window(&self, of: ConditionId, found: bool, window: Window, is_future: bool, at: Instant) -> Option<String> {
        let length = |length: i64| match self.program[of].steps {
            Some(_) => format!("{length} step{}", if length == 1 { "" } else { "s" }),
            None => self.program.timebase.duration(length),
        };
        let (way, edge, offset) =
            if is_future { ("next", "until the end", "later") } else { ("last", "since the start", "earlier") };
        let when = match window {
            Window { to: None, .. } if found => offset.to_owned(),
            Window { to: None, .. } => edge.to_owned(),
            Window { from, to: Some(to) } if from == to => format!("{} {offset}", length(to)),
            Window { from: 0, to: Some(to) } => {
                format!("{} the {way} {}", if found { "within" } else { "for" }, length(to))
            }
            Window { from, to: Some(to) } => format!("between {} and {} {offset}", length(from), length(to)),
        };
        let measured =
            self.in_sight(of, found, window, is_future, at).and_then(|(core, value, truth, span)| match found {
                true => self.instance(value, self.side_during(core, truth, span)?.first_within(span)?),
                false => self.extreme(value, truth, span).map(|stay| format!("{stay} {when}")),
            });
        let (core, truth) = self.core(of, found);
        let label = Some(&self.program[core].label).filter(|label| !label.is_empty());
        measured.or_else(|| match self.program[core].condition {
            Condition::Arrives(topic) if !truth && !found => {
                Some(format!("{} did not arrive {when}", self.program[topic].label))
            }
            _ => Some(format!("{} {} {truth} {when}", label?, if found { "was" } else { "stayed" })),
        })
    }

    /// Why `p until q` failed: p ended too soon, or else q never came.
    fn broken_until(&self, p: ConditionId, q: ConditionId, window: Window, at: Instant) -> Option<String> {
        let (core, value, truth, span) = self.in_sight(p, false, Window { from: 0, ..window }, true, at)?;
        let goal = Some(&self.program[q].label).filter(|label| !label.is_empty())?;
        match self.side_during(core, truth, span)?.first_within(span) {
            Some(end) => Some(format!("{}, before {goal} held", self.instance(value, end)?)),
            None => self.in_window(q, false, window, true, at),
        }
    }

    /// Where a comparison is `truth`, unless some of `span` is forgotten.
    fn side_during(&self, comparison: ConditionId, truth: bool, span: Span) -> Option<&SpanSet> {
        let side = self.engine.lowered[comparison.0][usize::from(truth)]?;
        Some(&self.engine.conditions[side]).filter(|side| side.remembers(span.start))
    }

    fn instance(&self, value: ValueId, at: Instant) -> Option<String> {
        let moment = self.program.timebase.moment(Span::new(self.engine.clock().start, at).duration());
        Some(format!("{} at {moment}", self.readings(value, at).first()?))
    }

    /// How near a signal came to its limit, while their comparison was `truth` throughout `span`.
    fn extreme(&self, value: ValueId, truth: bool, span: Span) -> Option<String> {
        let [(relation, a, b)] = self.program.comparisons(value)[..] else { return None };
        let (relation, signal, limit) =
            if self.program[a].is_constant { (relation.mirrored(), b, a) } else { (relation, a, b) };
        let is_high = match if truth { relation } else { relation.opposite() } {
            Comparison::Greater | Comparison::AtLeast => true,
            Comparison::Less | Comparison::AtMost => false,
            Comparison::Equal | Comparison::Unequal => return None,
        };
        let limit = self.sample(limit, span.start).filter(|_| self.program[limit].is_constant)?.0.float(0);
        let distance = |&(_, values, row): &(Instant, &Values, usize)| (values.float(row) - limit).abs();
        let (_, values, row) = self.samples(signal, span)?.min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let bound = if values.float(row).is_nan() {
            ""
        } else if is_high {
            " or more"
        } else {
            " or less"
        };
        Some(format!("{} stayed at {}{bound}", self.program[signal].label, self.show(signal, values, row, limit)))
    }
}

/// A number in few digits, but enough to show which side of each limit it is on.
pub fn rounded(number: f64, limits: &[f64]) -> f64 {
    let is_faithful = |short: &f64| {
        (short - number).abs() <= 0.5
            && limits.iter().all(|limit| short.partial_cmp(limit) == number.partial_cmp(limit))
    };
    (2..17).filter_map(|digits| format!("{number:.digits$e}").parse().ok()).find(is_faithful).unwrap_or(number)
}

//! Formulas at every instant. Truth is robustness with infinite margins, and the unknown is an interval.

use upheld_signal::{Instant, Time, Timebase};

use crate::{Binary, Formula, Steps, Term, Trace, Unary, Window};

/// The least and the greatest that a margin can be.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bounds(f64, f64);

const TRUE: Bounds = Bounds(f64::INFINITY, f64::INFINITY);
const FALSE: Bounds = Bounds(f64::NEG_INFINITY, f64::NEG_INFINITY);
const UNKNOWN: Bounds = Bounds(f64::NEG_INFINITY, f64::INFINITY);

impl Bounds {
    fn of(truth: bool) -> Self {
        if truth { TRUE } else { FALSE }
    }

    fn not(self) -> Self {
        Self(-self.1, -self.0)
    }

    fn and(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.min(other.1))
    }

    fn or(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }
}

/// A formula at one instant or step.
#[derive(Clone, Copy, Debug)]
struct Cell {
    bounds: Bounds,
    /// All that it reads has a value here.
    is_born: bool,
}

type Row = Vec<Cell>;

#[derive(Clone, Copy)]
struct Context {
    /// Whether under an odd number of negations, or `None` inside an event.
    is_negated: Option<bool>,
    on_steps: bool,
    has_margins: bool,
    /// The truth that stands for what is unknown only because a signal has had no value yet.
    fill: Option<bool>,
}

impl Context {
    fn negated(self) -> Self {
        Self { is_negated: self.is_negated.map(|is_negated| !is_negated), ..self.inverted() }
    }

    /// For an operand whose row is negated, although that does not change what NaN gives.
    fn inverted(self) -> Self {
        Self { fill: self.fill.map(|fill| !fill), ..self }
    }

    fn with_fill(self, fill: bool) -> Self {
        Self { fill: Some(fill), ..self }
    }
}

pub struct Evaluator<'a> {
    pub(crate) trace: &'a Trace,
    pub(crate) timebase: Timebase,
    instants: Vec<Instant>,
    definition: Option<Steps>,
    /// For each step, the index of the instant that it sees.
    steps: Vec<usize>,
}

impl<'a> Evaluator<'a> {
    /// With `steps`, as in a rule that has `on` or `sampled`. Steps that are messages do not allow for lost data.
    pub fn new(trace: &'a Trace, timebase: Timebase, steps: Option<Steps>) -> Self {
        let instants = trace.instants();
        let messages = if let Some(Steps::On(signal)) = steps { trace.samples(signal) } else { Vec::new() };
        let is_step = |&index: &usize| match (steps, instants[index]) {
            (Some(Steps::Every(period)), at) => {
                (at.stamp() - trace.ticks.start) % period == 0
                    && instants.get(index + 1).is_none_or(|next| next.place() == 0)
            }
            (_, at) => messages.iter().any(|&(then, _)| then == at),
        };
        Self { trace, timebase, steps: (0..instants.len()).filter(is_step).collect(), instants, definition: steps }
    }

    /// The formula at each of the trace's instants.
    pub fn truth(&self, formula: &Formula) -> Vec<Option<bool>> {
        self.outermost(formula, false).map(|margin| margin.map(|margin| margin > 0.0)).collect()
    }

    pub fn margins(&self, formula: &Formula) -> Vec<Option<f64>> {
        self.outermost(formula, true).collect()
    }

    fn outermost(&self, formula: &Formula, has_margins: bool) -> impl Iterator<Item = Option<f64>> {
        let on_steps = self.definition.is_some();
        let row = self.row(formula, Context { is_negated: Some(false), on_steps, has_margins, fill: None });
        self.moved(row, on_steps, false, UNKNOWN)
            .into_iter()
            .map(|Cell { bounds, .. }| (bounds.0 == bounds.1).then_some(bounds.0))
    }

    /// From instants to steps, or back. Instants before the first step are `initial`.
    fn moved(&self, row: Row, from_steps: bool, to_steps: bool, initial: Bounds) -> Row {
        let begins = |step: usize| match self.definition {
            Some(Steps::Every(_)) => Instant::at(self.instants[step].stamp()),
            _ => self.instants[step],
        };
        let holding = |&at: &Instant| self.steps.iter().rposition(|&step| begins(step) <= at);
        match (from_steps, to_steps) {
            (false, true) => self.steps.iter().map(|&step| row[step]).collect(),
            (true, false) => {
                let steps = self.instants.iter().map(holding);
                steps.map(|step| step.map_or(Cell { bounds: initial, is_born: false }, |step| row[step])).collect()
            }
            _ => row,
        }
    }

    fn row(&self, formula: &Formula, context: Context) -> Row {
        if context.fill.is_some() && !formula.looks_ahead() {
            return self.fill_initial(&self.row(formula, Context { fill: None, ..context }), context);
        }
        let (window, is_a_step) = match formula {
            Formula::Unary(operator, _) => (operator.window(), matches!(operator, Unary::Next | Unary::Previous)),
            Formula::Binary(operator, ..) => (operator.window(), false),
            atom => return self.atom(atom, context),
        };
        let counts_steps = window.filter(|window| !window.is_neutral()).map(|window| window.counts_steps);
        let on_steps = counts_steps
            .or(is_a_step.then_some(true))
            .map_or(context.on_steps, |counts| counts && self.definition.is_some());
        let inside = Context { on_steps, ..context };
        let row = match formula {
            Formula::Unary(operator, of) => self.unary(*operator, of, inside),
            Formula::Binary(operator, a, b) => self.binary(*operator, a, b, inside),
            _ => unreachable!(),
        };
        self.moved(row, on_steps, context.on_steps, context.fill.map_or(UNKNOWN, Bounds::of))
    }

    fn atom(&self, atom: &Formula, context: Context) -> Row {
        let trace = self.trace;
        let known = |bounds: Option<Bounds>, is_born| Cell { bounds: bounds.unwrap_or(UNKNOWN), is_born };
        let intact = |at: Instant, truth: bool| (!trace.loses_between(at, at)).then_some(Bounds::of(truth));
        let row: Row = match atom {
            Formula::Compare(a, relation, b) => {
                let (left, right) = (self.samples(a), self.samples(b));
                let compare = |&at: &Instant| {
                    let (a, b) = (self.held(a, &left, at)?, self.held(b, &right, at)?);
                    Some(match relation.margin(a, b) {
                        _ if a.is_nan() || b.is_nan() => Bounds::of(context.is_negated == Some(true)),
                        margin if context.has_margins && !margin.is_nan() => Bounds(margin, margin),
                        _ if context.has_margins => Bounds::of(context.is_negated == Some(true)),
                        _ => Bounds::of(relation.holds(a, b)),
                    })
                };
                let is_constant = matches!((a, b), (Term::Number(_), Term::Number(_)));
                self.instants.iter().map(compare).map(|bounds| known(bounds, bounds.is_some() || is_constant)).collect()
            }
            Formula::Age(signal, relation, limit) => {
                let samples = trace.samples(*signal);
                let compare = |&at: &Instant| {
                    let seen = samples.iter().filter(|&&(then, _)| then <= at).map(|(then, _)| then.stamp());
                    let last = seen.fold(trace.ticks.start, Time::max);
                    let missed = trace.lost.clone().filter(|&stamp| stamp > last && stamp < at.stamp());
                    let mut answers =
                        missed.chain([last]).map(|last| relation.holds((at.stamp() - last) as f64, *limit as f64));
                    let first = answers.next()?;
                    intact(at, first).filter(|_| answers.all(|answer| answer == first))
                };
                self.instants.iter().map(|at| known(compare(at), true)).collect()
            }
            Formula::Arrives(signal) => {
                let samples = trace.samples(*signal);
                let arrives = |&at: &Instant| known(intact(at, samples.iter().any(|&(then, _)| then == at)), true);
                let row: Row = self.instants.iter().map(arrives).collect();
                if !context.on_steps {
                    return row;
                }
                let firsts = [0].into_iter().chain(self.steps.iter().map(|step| step + 1));
                let since_last = |(first, &step): (usize, &usize)| {
                    row[first..=step].iter().map(|cell| cell.bounds).reduce(Bounds::or)
                };
                return firsts.zip(&self.steps).map(|between| known(since_last(between), true)).collect();
            }
            _ => unreachable!(),
        };
        self.moved(row, false, context.on_steps, UNKNOWN)
    }

    fn unary(&self, operator: Unary, of: &Formula, context: Context) -> Row {
        let row = || self.row(of, context);
        let signed_row = |is_positive: bool, context: Context| {
            if is_positive { self.row(of, context) } else { not(&self.row(of, context.inverted())) }
        };
        let once = |is_positive, window, context: Context| {
            let operand = signed_row(is_positive, context.with_fill(false));
            let found = self.search(&everywhere(&operand), &operand, window, false, context);
            let cells = found.iter().zip(self.get_initial_values(&operand, context));
            cells.map(|(cell, initial)| Cell { bounds: cell.bounds.or(initial.unwrap_or(FALSE)), ..*cell }).collect()
        };
        let event_context = Context { is_negated: None, ..context };
        let before = |is_positive| {
            let context = event_context.with_fill(false);
            if of.looks_ahead() {
                return self.shift(&signed_row(is_positive, context), context);
            }
            let unfilled = Context { fill: None, ..context };
            self.fill_initial(&self.shift(&signed_row(is_positive, unfilled), unfilled), context)
        };
        let and = |now: Row, before: Row| -> Row {
            now.iter().zip(before).map(|(now, before)| Cell { bounds: now.bounds.and(before.bounds), ..*now }).collect()
        };
        let future = |row: Row, window| self.search(&everywhere(&row), &row, window, true, context);
        match operator {
            Unary::Not => not(&self.row(of, context.negated())),
            Unary::Next => future(row(), Window { from: 1, to: Some(1), counts_steps: true }),
            Unary::Previous => self.shift(&row(), context),
            Unary::Rises => and(signed_row(true, event_context), before(false)),
            Unary::Falls => and(signed_row(false, event_context), before(true)),
            Unary::Becomes => {
                let context = event_context.with_fill(false);
                let high: Row = self.row(of, context).iter().map(|cell| Cell { is_born: true, ..*cell }).collect();
                let was_high = self.shift(&high, context);
                and(high, not(&was_high))
            }
            Unary::Eventually(window) => future(row(), window),
            Unary::Always(window) => not(&future(not(&row()), window)),
            Unary::Once(window) => once(true, window, context),
            Unary::Historically(window) => not(&once(false, window, context.inverted())),
        }
    }

    fn binary(&self, operator: Binary, a: &Formula, b: &Formula, context: Context) -> Row {
        let or = |a: &Row, b: &Row| pointwise(a, b, |a, b| a.bounds.or(b.bounds));
        let and = |a: &Row, b: &Row| pointwise(a, b, |a, b| a.bounds.and(b.bounds));
        let implies = |a, b| or(&not(&self.row(a, context.negated())), &self.row(b, context));
        let rows = || (self.row(a, context), self.row(b, context));
        match operator {
            Binary::Implies => implies(a, b),
            Binary::Iff => and(&implies(a, b), &implies(b, a)),
            Binary::And => and(&self.row(a, context), &self.row(b, context)),
            Binary::Or => or(&self.row(a, context), &self.row(b, context)),
            Binary::Until(window) => self.search(&self.row(a, context), &self.row(b, context), window, true, context),
            Binary::Release(window) => {
                not(&self.search(&not(&self.row(a, context)), &not(&self.row(b, context)), window, true, context))
            }
            Binary::Unless(window) => {
                let (p, q) = rows();
                let broken = self.search(&everywhere(&p), &not(&p), Window { from: 0, ..window }, true, context);
                or(&self.search(&p, &q, window, true, context), &not(&broken))
            }
            Binary::Since(window) => {
                let (p, q) = (self.row(a, context.with_fill(true)), self.row(b, context.with_fill(false)));
                let since = self.search(&p, &q, window, false, context);
                let cells = since.iter().zip(self.get_initial_values(&since, context));
                cells.map(|(cell, initial)| Cell { bounds: initial.unwrap_or(cell.bounds), ..*cell }).collect()
            }
        }
    }

    fn has_lost_data(&self, index: usize, context: Context) -> bool {
        self.trace.loses_between(Instant::MIN, self.instants[if context.on_steps { self.steps[index] } else { index }])
    }

    /// What stands for an operand that has no value at `index`. Lost data ends the fill.
    fn get_initial_value(&self, index: usize, context: Context) -> Bounds {
        context.fill.filter(|_| !self.has_lost_data(index, context)).map_or(UNKNOWN, Bounds::of)
    }

    /// The initial value of each cell of `row` whose signals do not all have a value.
    fn get_initial_values(&self, row: &Row, context: Context) -> Vec<Option<Bounds>> {
        let cells = row.iter().enumerate();
        cells.map(|(index, cell)| (!cell.is_born).then(|| self.get_initial_value(index, context))).collect()
    }

    /// Until all the signals of `row` have values, an unknown cell takes the fill of `context`.
    fn fill_initial(&self, row: &Row, context: Context) -> Row {
        let cells = row.iter().zip(self.get_initial_values(row, context));
        let filled = cells.map(|(&cell @ Cell { bounds: Bounds(low, high), .. }, initial)| match initial {
            Some(FALSE) => Cell { bounds: Bounds(low, low), ..cell },
            Some(TRUE) => Cell { bounds: Bounds(high, high), ..cell },
            _ => cell,
        });
        filled.collect()
    }

    /// `row`, one instant or step later.
    fn shift(&self, row: &Row, context: Context) -> Row {
        let first = row.first().map(|_| Cell { bounds: self.get_initial_value(0, context), is_born: false });
        first.into_iter().chain(row.iter().copied()).take(row.len()).collect()
    }

    /// `q` holds somewhere in the window, and `p` all the way there.
    fn search(&self, p: &Row, q: &Row, window: Window, is_future: bool, context: Context) -> Row {
        let stamp = |index: usize| if context.on_steps { index as Time } else { self.instants[index].stamp() };
        let at = |here: usize| {
            let (mut found, mut so_far) = (FALSE, TRUE);
            for there in (0..).map_while(|away| {
                if is_future { Some(here + away).filter(|&there| there < p.len()) } else { here.checked_sub(away) }
            }) {
                let distance = (stamp(there) - stamp(here)).abs();
                if window.to.is_some_and(|to| distance > to) {
                    return found;
                }
                if distance >= window.from {
                    found = found.or(so_far.and(q[there].bounds));
                }
                so_far = so_far.and(p[there].bounds);
            }
            let ends_in_time = window.to.map_or(self.trace.is_complete, |to| stamp(here) + to <= stamp(p.len() - 1));
            if is_future && !ends_in_time { found.or(so_far.and(UNKNOWN)) } else { found }
        };
        (0..p.len()).map(|here| Cell { bounds: at(here), is_born: p[here].is_born && q[here].is_born }).collect()
    }
}

fn not(row: &Row) -> Row {
    row.iter().map(|cell| Cell { bounds: cell.bounds.not(), ..*cell }).collect()
}

fn everywhere(like: &Row) -> Row {
    vec![Cell { bounds: TRUE, is_born: true }; like.len()]
}

fn pointwise(a: &Row, b: &Row, join: impl Fn(Cell, Cell) -> Bounds) -> Row {
    a.iter().zip(b).map(|(&a, &b)| Cell { bounds: join(a, b), is_born: a.is_born && b.is_born }).collect()
}

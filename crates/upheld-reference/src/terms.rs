//! The samples of a term, and the value that it holds at an instant.

use upheld_signal::{Instant, Time, Timebase};

use crate::{Aggregate, Evaluator, Term};

pub type Samples = Vec<(Instant, f64)>;

impl Evaluator<'_> {
    pub(crate) fn samples(&self, term: &Term) -> Samples {
        match term {
            Term::Number(_) => Vec::new(),
            Term::Signal(signal) => self.trace.samples(*signal),
            Term::Previous(of) => {
                let samples = self.samples(of);
                let pairs = samples.windows(2).filter(|pair| !self.trace.loses_between(pair[0].0, pair[1].0));
                pairs.map(|pair| (pair[1].0, pair[0].1)).collect()
            }
            Term::Difference(a, b) => {
                let (left, right) = (self.samples(a), self.samples(b));
                let difference = |at| Some((at, self.held(a, &left, at)? - self.held(b, &right, at)?));
                in_order(left.iter().chain(&right).map(|&(at, _)| at)).filter_map(difference).collect()
            }
            Term::Window(aggregate, of, width) => self.window(*aggregate, of, *width),
        }
    }

    pub(crate) fn held(&self, term: &Term, samples: &Samples, at: Instant) -> Option<f64> {
        if let Term::Number(number) = term {
            return (!self.trace.loses_between(at, at)).then_some(*number);
        }
        let &(since, value) = samples[..samples.partition_point(|&(then, _)| then <= at)].last()?;
        (!self.trace.loses_between(since, at)).then_some(value)
    }

    fn window(&self, aggregate: Aggregate, of: &Term, width: Time) -> Samples {
        let (samples, trace) = (self.samples(of), self.trace);
        let in_run = || samples.iter().copied().filter(|(at, _)| trace.ticks.contains(&at.stamp()));
        let beginnings = [trace.ticks.start].into_iter().chain((!trace.lost.is_empty()).then_some(trace.lost.end));
        let full = beginnings.map(|stamp| Instant::at(stamp + width));
        let changes = in_run().flat_map(|(at, _)| [at, at.shifted(width)]).chain(full);
        let aggregated = |at: Instant| {
            let oldest = at.shifted(-width);
            if oldest.stamp() < trace.ticks.start || at.stamp() >= trace.ticks.end || trace.loses_between(oldest, at) {
                return None;
            }
            let inside: Samples = in_run().filter(|&(then, _)| then.stamp() > oldest.stamp() && then <= at).collect();
            let mut values: Vec<_> = inside.iter().map(|&(_, value)| value).collect();
            values.sort_by(f64::total_cmp);
            let (count, sum) = (values.len(), values.iter().sum::<f64>());
            let per = if self.timebase == Timebase::Rows { 1.0 } else { 1e9 };
            let value = match aggregate {
                Aggregate::Count => count as f64,
                Aggregate::Rate if count < 2 => 0.0,
                Aggregate::Rate => {
                    (count - 1) as f64 * per / (inside[count - 1].0.stamp() - inside[0].0.stamp()) as f64
                }
                _ if count == 0 => self.held(of, &samples, at)?,
                _ if values.iter().any(|value| value.is_nan()) => f64::NAN,
                Aggregate::Min => values[0],
                Aggregate::Max => values[count - 1],
                Aggregate::Sum => sum,
                Aggregate::Mean => sum / count as f64,
                Aggregate::Median => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
            };
            Some((at, value))
        };
        in_order(changes).filter_map(aggregated).collect()
    }
}

fn in_order(instants: impl Iterator<Item = Instant>) -> impl Iterator<Item = Instant> {
    instants.collect::<std::collections::BTreeSet<_>>().into_iter()
}

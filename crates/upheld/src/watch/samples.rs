//! A monitor to embed in a program's own loop.

use upheld_signal::{
    Batch, Catalogue, Field, FieldQuery, Kind, RuleResult, Step, Time, Timebase, Topic, Type, Values, Verdict, composed,
};

use super::Decision;
use super::judge::Judge;
use super::queue::empty_stream;
use crate::masked_nan::MaskedNanTracker;
use crate::{Error, Result, Rules};

/// Judges rows of numbers as they are pushed, with no queue, thread or allocation in between.
///
/// ```
/// use upheld::signal::{SECOND, Timebase};
/// use upheld::watch::SampleWatch;
/// use upheld::{Rules, Verdict};
///
/// let rules = Rules::parse("node", "rule brakes: always (gap < 0.5 -> eventually[0, 1s] speed < 0.1)")?;
/// let mut watch = SampleWatch::new(&rules, &["gap", "speed"], Timebase::Nanoseconds)?;
/// assert!(watch.push(0, &[0.4, 1.0])?.is_empty());
///
/// // No sample comes, and the deadline passes.
/// let missed = watch.advance(SECOND)[0];
/// assert_eq!((missed.verdict, missed.from, missed.decided_at), (Verdict::Violated, 0, SECOND));
/// assert_eq!(watch.finish().1[0].verdict, Verdict::Violated);
/// # Ok::<(), upheld::Error>(())
/// ```
pub struct SampleWatch {
    judge: Judge,
    masked_nan: MaskedNanTracker,
    signals: usize,
    /// The signal behind each column of the one stream. `None` is the time.
    sources: Vec<Option<usize>>,
    batch: Batch,
    decisions: Vec<Decision>,
}

impl SampleWatch {
    /// The rules read `signals` by name. A truth is pushed as 0 or 1.
    pub fn new(rules: &Rules, signals: &[impl AsRef<str>], timebase: Timebase) -> Result<Self> {
        rules.refuse_rules_across_runs()?;
        let field = |name: &str| Field { name: composed(name).into(), layout: Type::Scalar(Kind::Float64), unit: None };
        let fields = signals.iter().map(|name| field(name.as_ref())).collect();
        let layout = Ok(Type::Record { type_name: String::new(), fields, kind: None });
        let topics = vec![Topic { name: String::new(), type_name: String::new(), layout }];
        let program = rules.bind(&Catalogue { timebase, topics, ..Catalogue::default() }, false)?;
        let source = |field: &FieldQuery| match field {
            FieldQuery::Path(path) | FieldQuery::Text(path) => signals
                .iter()
                .position(|name| matches!(&path[..], [Step::Field(field)] if *field == composed(name.as_ref()))),
            _ => None,
        };
        let sources: Vec<_> = match &program.query.streams[..] {
            [] => Vec::new(),
            [stream] if stream.selector.is_empty() => stream.fields.iter().map(source).collect(),
            _ => return Err(Error::Refused("rules over single samples cannot select rows by a key".into())),
        };
        let streams = program.query.streams.iter().map(|_| empty_stream(sources.len())).collect();
        let batch = Batch { until: Time::MIN, streams, ..Batch::default() };
        let masked_nan = MaskedNanTracker::new(&program);
        Ok(Self {
            judge: Judge::new(program),
            masked_nan,
            signals: signals.len(),
            sources,
            batch,
            decisions: Vec::new(),
        })
    }

    /// Takes a value of every signal, and gives what that decides. `time` must rise.
    #[inline]
    pub fn push(&mut self, time: Time, values: &[f64]) -> Result<&[Decision]> {
        self.push_with(time, values.len(), |signal| Some(values[signal]))
    }

    /// The same where only some signals have a new value. The others hold theirs.
    pub fn push_some(&mut self, time: Time, values: &[Option<f64>]) -> Result<&[Decision]> {
        self.push_with(time, values.len(), |signal| values[signal])
    }

    #[inline]
    fn push_with(&mut self, time: Time, count: usize, value: impl Fn(usize) -> Option<f64>) -> Result<&[Decision]> {
        if count != self.signals {
            return Err(Error::Refused(format!(
                "expected {} values, one for each signal, and got {count}",
                self.signals
            )));
        }
        if time < self.batch.until || time == Time::MAX {
            let [time, last] = [time, self.batch.until.saturating_sub(1)].map(|at| self.timebase().exact(at));
            return Err(Error::Refused(format!("time must rise, and {time} comes after {last}")));
        }
        if let Some(stream) = self.batch.streams.first_mut() {
            stream.stamps.clear();
            stream.stamps.push(time);
            for (column, source) in stream.columns.iter_mut().zip(&self.sources) {
                let has_value = match (source, &mut column.values) {
                    (Some(signal), Values::Float(floats)) => {
                        floats.clear();
                        value(*signal).map(|value| floats.push(value)).is_some()
                    }
                    (_, values) => {
                        *values = Values::Int(vec![time]);
                        true
                    }
                };
                if has_value == column.rows.is_some() {
                    column.rows = (!has_value).then(Vec::new);
                }
            }
        }
        self.masked_nan.observe(&self.batch.streams, time);
        Ok(self.step(time))
    }

    /// Lets time pass through `now` with no sample, so that deadlines expire. Before any sample, it starts the run.
    pub fn advance(&mut self, now: Time) -> &[Decision] {
        if now < self.batch.until {
            return &[];
        }
        self.batch.streams.iter_mut().for_each(super::queue::clear);
        self.step(now.min(Time::MAX - 1))
    }

    #[inline]
    fn step(&mut self, through: Time) -> &[Decision] {
        if self.batch.until == Time::MIN {
            self.batch.start = through;
        }
        self.batch.until = through + 1;
        self.judge.push(&self.batch);
        self.decisions.clear();
        self.judge.decisions(|decision| self.decisions.push(decision));
        &self.decisions
    }

    pub fn timebase(&self) -> Timebase {
        self.judge.monitor().program().timebase
    }

    /// Each rule's verdict on the latest instant, with `Inconclusive` for "maybe".
    pub fn now(&self) -> impl Iterator<Item = Verdict> {
        self.judge.present().map(|decision| decision.verdict)
    }

    /// Ends the run, and gives what that decides, and each rule's result.
    pub fn finish(mut self) -> (Vec<Decision>, Vec<RuleResult>) {
        let mut results = self.judge.finish(true);
        self.masked_nan.adjust_results(self.judge.monitor().program(), &mut results);
        self.decisions.clear();
        self.judge.decisions(|decision| self.decisions.push(decision));
        (self.decisions, results)
    }
}

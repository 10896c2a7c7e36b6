//! The engine against the naive evaluator, on seeded formulas and traces that are cut into batches at random.

use upheld_monitor::Monitor;
use upheld_reference::{Evaluator, Formula, Generator, Steps, Trace};
use upheld_signal::{Instant, RuleResult, Span, Time, Timebase, Verdict};
use upheld_spec::program::{Tap, TapId};
use upheld_spec::{Binder, parse};

use crate::support::{batch, catalogue, seeds};

struct Case {
    generator: Generator,
    steps: Option<Steps>,
    formula: Formula,
    trace: Trace,
    spec: String,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let timebase = if seed.is_multiple_of(4) { Timebase::Rows } else { Timebase::Nanoseconds };
        let steps =
            (seed % 4 == 1).then(|| if rng.bool() { Steps::On(rng.usize(..3)) } else { Steps::Every(rng.i64(1..4)) });
        let (depth, length) = (rng.u32(1..5), if rng.u8(..8) == 0 { rng.i64(60..200) } else { rng.i64(1..40) });
        let mut generator = Generator { rng, timebase, has_steps: steps.is_some() };
        let (formula, mut trace) = (generator.formula(depth), generator.trace(length));
        if steps.is_none() && generator.rng.u8(..5) == 0 {
            generator.damage(&mut trace);
        }
        let header = match steps {
            Some(Steps::On(signal)) => format!(" on x{signal}"),
            Some(Steps::Every(period)) => format!(" sampled {period}ns"),
            None => String::new(),
        };
        let text = formula.text(timebase);
        let spec = format!("rule r{header}: always ({text})");
        let mut signals = formula.list_signals();
        if let Some(Steps::On(signal)) = steps {
            signals.push(signal);
        }
        let trace = trace.select_signals(&signals);
        Self { generator, steps, formula, trace, spec }
    }

    /// A monitor whose one tap is made from the first rule's formula.
    fn monitor(&self, tap: fn(upheld_spec::program::ConditionId) -> Tap, has_margins: bool) -> Monitor {
        let (spec, catalogue) = (parse("case", &self.spec).unwrap(), catalogue(self.generator.timebase, 3));
        let mut binder = Binder::new(&spec, &catalogue);
        if has_margins {
            binder = binder.with_margins();
        }
        binder.rules().unwrap_or_else(|errors| panic!("{errors}"));
        let mut program = binder.finish();
        program.tap(tap(program.rules[0].parts[0].condition));
        Monitor::new(&program)
    }

    /// Calls `look` after each batch with where it ended, and with `None` at the end of the run.
    fn run(&mut self, mut monitor: Monitor, mut look: impl FnMut(&Monitor, Option<Time>)) -> RuleResult {
        let (trace, rng) = (&self.trace, &mut self.generator.rng);
        let (mut from, chance) = (trace.ticks.start, [0.0, 0.1, 0.4, 1.0][rng.usize(..4)]);
        for until in trace.ticks.start + 1..=trace.ticks.end {
            if rng.f64() < chance
                || until == trace.ticks.end
                || trace.lost.contains(&until) != trace.lost.contains(&from)
            {
                monitor.push(&batch(trace, &monitor.program().query, from..until));
                look(&monitor, Some(until));
                from = until;
            }
        }
        let result = monitor.finish(trace.is_complete).remove(0);
        look(&monitor, None);
        result
    }

    fn evaluator<'a>(&self, trace: &'a Trace) -> Evaluator<'a> {
        Evaluator::new(trace, self.generator.timebase, self.steps)
    }
}

fn at_instants<T: Copy>(changes: &[(Instant, T)], trace: &Trace) -> Vec<T> {
    trace.instants().iter().map(|&at| changes[changes.partition_point(|&(since, _)| since <= at) - 1].1).collect()
}

#[test]
fn truth_and_violations_equal_the_naive_evaluators() {
    for seed in seeds(1500) {
        let (mut case, mut changes) = (Case::new(seed), Vec::new());
        let result =
            case.run(case.monitor(Tap::Condition, false), |monitor, _| changes.extend(monitor.changes(TapId(0))));
        let (expected, story) =
            (case.evaluator(&case.trace).truth(&case.formula), format!("{seed}: {}\n{:?}", case.spec, case.trace));
        assert_eq!(at_instants(&changes, &case.trace), expected, "{story}");
        let stretches = expected.chunk_by(|a, b| a == b).filter(|stretch| stretch[0] == Some(false)).count();
        assert_eq!(result.violation_count, stretches as u64, "{story}");
        assert_eq!(result.verdict == Verdict::Violated, stretches > 0, "{story}");
        assert!(
            result.verdict != Verdict::Upheld || (case.trace.is_complete && expected.contains(&Some(true))),
            "{story}"
        );
        let mut again = case.run(case.monitor(Tap::Verdicts, false), |_, _| {});
        // Which of several causes is known first depends on the cut.
        again
            .violations
            .iter_mut()
            .zip(&result.violations)
            .for_each(|(own, other)| own.causes.clone_from(&other.causes));
        assert_eq!(again, result, "{story}");
    }
}

#[test]
fn each_instant_is_decided_once_and_as_early_as_it_can_be() {
    for seed in seeds(1500) {
        let (mut case, mut seen) = (Case::new(seed), Vec::new());
        if case.trace.ticks.end - case.trace.ticks.start > 30 {
            continue;
        }
        case.run(case.monitor(Tap::Verdicts, false), |monitor, until| {
            let decided = monitor.decided(TapId(0));
            let tagged = |spans: &[Span], truth| spans.iter().map(|&span| (span, truth)).collect::<Vec<_>>();
            seen.push((until, [tagged(decided.holds, true), tagged(decided.fails, false)].concat()));
        });
        let mut known = Vec::new();
        for (until, decided) in seen {
            known.extend(decided);
            let trace = until.map_or(case.trace.clone(), |until| case.trace.before(until));
            let answers =
                |at: Instant| known.iter().filter(|(span, _)| span.contains(at)).map(|&(_, truth)| truth).collect();
            let found: Vec<Vec<bool>> = trace.instants().into_iter().map(answers).collect();
            let expected: Vec<_> =
                case.evaluator(&trace).truth(&case.formula).into_iter().map(Vec::from_iter).collect();
            assert_eq!(found, expected, "{seed}, until {until:?}: {}\n{:?}", case.spec, case.trace);
        }
    }
}

#[test]
fn margins_equal_the_naive_evaluators() {
    for seed in seeds(1500) {
        let (mut case, mut changes) = (Case::new(seed), Vec::new());
        let result = case.run(case.monitor(Tap::Margin, true), |monitor, _| changes.extend(monitor.margins(TapId(0))));
        let (expected, story) =
            (case.evaluator(&case.trace).margins(&case.formula), format!("{seed}: {}\n{:?}", case.spec, case.trace));
        assert_eq!(at_instants(&changes, &case.trace), expected, "{story}");
        assert_eq!(result.robustness, expected.into_iter().flatten().reduce(f64::min), "{story}");
    }
}

//! The one engine: it runs a bound [`Program`] over the batches of a run, offline or live.
//!
//! The result does not depend on how the run is cut into batches. Each instant is decided in the first batch whose
//! data decides it by Kleene's rules. Time follows the number of samples and changes, and never the width of a window.
//!
//! ```
//! use upheld_signal::{Batch, Catalogue, Column, Field, Kind, SECOND, Stream, Topic, Type, Values, Verdict};
//!
//! let fields = [Field { name: "speed".into(), layout: Type::Scalar(Kind::Float64), unit: None }].into();
//! let layout = Ok(Type::Record { type_name: String::new(), fields, kind: None });
//! let topics = vec![Topic { name: "/wheel".into(), type_name: String::new(), layout }];
//! let spec = upheld_spec::parse("limits", "rule slow: always /wheel.speed < 2")?;
//! let program = upheld_spec::bind(&spec, &Catalogue { topics, ..Catalogue::default() })?;
//!
//! let mut monitor = upheld_monitor::Monitor::new(&program);
//! let columns = vec![Column { values: Values::Float(vec![1.0, 2.5]), rows: None }];
//! let streams = vec![Stream { stamps: vec![0, SECOND], columns }];
//! monitor.push(&Batch { start: 0, until: SECOND + 1, lost: false, streams });
//! let results = monitor.finish(true);
//! assert_eq!(results[0].verdict, Verdict::Violated);
//! assert_eq!(results[0].violations[0].causes, ["/wheel.speed was 2.5"]);
//! # Ok::<(), upheld_spec::Diagnostics>(())
//! ```

mod conditions;
mod engine;
mod intervals;
mod taps;
mod truncation;
mod values;
mod verdicts;

use std::sync::Arc;

use upheld_signal::{Batch, Instant, RuleResult, Span, Time, Values, Verdict};
use upheld_spec::Program;
use upheld_spec::program::{Tap, TapId};

use engine::Engine;
use intervals::Claims;
pub use intervals::Member;
use taps::Outlet;
pub use values::INITIAL_SAMPLE_COUNT;
use verdicts::Judges;

/// How many samples may pass before what no rule can still need is dropped.
const TIDY_AFTER: usize = 512;

#[derive(Clone)]
pub struct Monitor {
    program: Arc<Program>,
    engine: Engine,
    judges: Judges,
    claims: Claims,
    outlets: Vec<Outlet>,
    /// Some tap hands out what is settled, so that must be worked out in every batch.
    settles_always: bool,
    untidied: usize,
}

/// A value's samples in one batch. Those before the run's start only give its initial value.
#[derive(Clone, Copy, Debug)]
pub struct Samples<'a> {
    pub times: &'a [Instant],
    pub values: &'a Values,
}

/// The stretches for which the last batch decided a condition, in order. Each instant is handed out once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decided<'a> {
    pub holds: &'a [Span],
    pub fails: &'a [Span],
}

impl Monitor {
    pub fn new(program: &Program) -> Self {
        let mut engine = Engine::new(program);
        let judges = Judges::new(program, &mut engine);
        let claims = Claims::new(program, &mut engine);
        let outlets = program.taps.iter().map(|&tap| Outlet::new(tap, program, &mut engine)).collect();
        let settles_always =
            program.taps.iter().any(|tap| matches!(tap, Tap::Condition(_) | Tap::Margin(_) | Tap::Intervals(_)));
        Self { program: Arc::new(program.clone()), engine, judges, claims, outlets, settles_always, untidied: 0 }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Takes the next stretch of the run. A batch with no messages only lets time pass.
    pub fn push(&mut self, batch: &Batch) {
        self.untidied += 1 + batch.streams.iter().map(|stream| stream.stamps.len()).sum::<usize>();
        self.advance(batch, None, self.settles_always || self.untidied >= TIDY_AFTER);
    }

    /// Takes a batch that lies before a cut, of a run that starts at `origin`. Call it before the first [`Self::push`].
    ///
    /// Windows, past operators, intervals and machines remember it, but nothing in it is judged or tapped.
    pub fn push_history(&mut self, origin: Time, batch: &Batch) {
        self.engine.begin(origin, batch.start);
        self.engine.advance(&self.program, batch, None);
        let Engine { conditions, signals, .. } = &mut self.engine;
        conditions.settle();
        conditions.forget(conditions.needed(std::iter::empty()));
        signals.record_initial_samples(batch);
        signals.hold(batch);
    }

    /// The start of the uncut run, from which `age` counts until a topic's first message.
    pub fn origin(&self) -> Time {
        self.engine.clock().origin.stamp()
    }

    /// Says that the run is truncated at `timestamp`, so that the absence of a message there proves nothing.
    /// Call it before pushing the batch that covers `timestamp`.
    pub fn truncate(&mut self, timestamp: Time) {
        self.engine.truncate(timestamp);
    }

    /// Ends the run, and gives each rule's result. Taps then hand out their last changes.
    ///
    /// `complete` says that nothing of the run was lost or cut off.
    pub fn finish(&mut self, complete: bool) -> Vec<RuleResult> {
        let clock = *self.engine.clock();
        let complete = complete && !clock.has_lost;
        let end = Batch { start: clock.start.stamp(), until: clock.until.stamp(), ..Batch::default() };
        self.advance(&end, Some(complete), true);
        let mut results = self.judges.results(&self.program, self.engine.clock(), complete);
        self.claims.amend(&mut results, &self.program, &self.engine);
        results
    }

    fn advance(&mut self, batch: &Batch, ending: Option<bool>, settle: bool) {
        let Self { program, engine, judges, claims, outlets, .. } = self;
        engine.advance(program, batch, ending);
        engine.signals.prepend_initial_samples(batch, &program.taps);
        judges.observe(program, engine, batch);
        claims.observe(&engine.sets);
        if settle {
            engine.conditions.settle();
            judges.tally(engine);
        }
        if self.settles_always {
            outlets.iter_mut().for_each(|outlet| outlet.collect(program, engine));
        }
        if settle {
            let needs = judges.needs(&engine.conditions).chain(outlets.iter().flat_map(Outlet::needs));
            engine.conditions.forget(engine.conditions.needed(needs));
            self.untidied = 0;
        }
        engine.signals.hold(batch);
    }

    /// The samples of a value tap. `batch` is the one that was pushed last, since columns are not copied.
    pub fn samples<'a>(&'a self, tap: TapId, batch: &'a Batch) -> Samples<'a> {
        match self.outlets[tap.0] {
            Outlet::Value(value) => self.engine.signals.samples(value, batch),
            _ => Samples { times: &[], values: &values::NO_VALUES },
        }
    }

    /// The changes of a condition tap that the last batch settled. `None` is unknown.
    pub fn changes(&self, tap: TapId) -> &[(Instant, Option<bool>)] {
        match &self.outlets[tap.0] {
            Outlet::Changes { changes, .. } => &changes.fresh,
            _ => &[],
        }
    }

    /// The changes of a margin tap that the last batch settled. `None` is unknown.
    pub fn margins(&self, tap: TapId) -> &[(Instant, Option<f64>)] {
        match &self.outlets[tap.0] {
            Outlet::Margins { changes, .. } => &changes.fresh,
            _ => &[],
        }
    }

    /// The members of an intervals tap that the last batch settled, in the order of their ends.
    pub fn intervals(&self, tap: TapId) -> impl Iterator<Item = Member<'_>> {
        self.outlets[tap.0].lister().into_iter().flat_map(|lister| lister.members(&self.program))
    }

    /// What an intervals tap has left out so far, such as starts that never ended.
    pub fn notes(&self, tap: TapId) -> Vec<String> {
        self.outlets[tap.0].lister().map(|lister| lister.notes(&self.program, &self.engine)).unwrap_or_default()
    }

    /// What the last batch decided about a verdicts tap or a condition tap.
    #[inline]
    pub fn decided(&self, tap: TapId) -> Decided<'_> {
        let (Outlet::Verdicts(sides) | Outlet::Changes { cursor: conditions::Cursor { sides, .. }, .. }) =
            self.outlets[tap.0]
        else {
            return Decided::default();
        };
        let conditions = &self.engine.conditions;
        Decided { holds: conditions[sides.holds].fresh(), fails: conditions[sides.fails].fresh() }
    }

    /// A rule's verdict, if the rest of an intact run cannot change it. A pass is provisional: only
    /// [`Self::finish`] knows each field's period, and so whether the evidence was stale.
    pub fn verdict(&self, rule: usize) -> Option<Verdict> {
        self.claims.verdict(rule, self.judges.verdict(rule))
    }
}

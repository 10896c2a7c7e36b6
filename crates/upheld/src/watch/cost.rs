//! What each rule will cost, worked out before the run.

use upheld_signal::{Instant, Span, Time, Timebase};
use upheld_spec::Program;
use upheld_spec::program::{Condition, Node, Rule, Value};

use super::reach::{Reach, nodes};

/// The engine drops what it no longer needs once in this many samples.
const SLACK: f64 = 128.0;
/// It moves a list once half is dead, and a list's capacity doubles.
const HEADROOM: f64 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Cost {
    pub rule: String,
    /// The longest that an instant can wait for its verdict. `None` is until the run ends.
    pub delay: Option<Time>,
    /// A further wait, for this many messages of the rule's `on` topic.
    pub delay_steps: u64,
    /// The most memory that it keeps, if every condition changes at every sample. `None` has no bound.
    pub bytes: Option<u64>,
}

/// `rate` is the samples in a second. A run that counts rows has no use for it.
pub fn costs(program: &Program, rate: f64) -> Vec<Cost> {
    let per_tick = if program.timebase == Timebase::Rows { 1.0 } else { rate / program.timebase.unit() as f64 };
    program.rules.iter().map(|rule| cost(program, rule, per_tick)).collect()
}

fn cost(program: &Program, rule: &Rule, per_tick: f64) -> Cost {
    let reach = Reach::of(program, rule);
    let delay = Some(reach.ahead).filter(|&ahead| ahead < Time::MAX);
    let undecided = reach.ahead as f64 * per_tick + reach.steps_ahead as f64 + SLACK;
    let (span, sample) = (size_of::<Span>() as f64, size_of::<(Instant, f64)>() as f64);
    let bytes = nodes(program, rule).into_iter().map(|node| match node {
        Node::Value(id) => match program[id].value {
            // A median or an extreme keeps each sample a second time, in order of size.
            Value::Window { width, .. } => 2.0 * sample * (width as f64 * per_tick + 1.0),
            Value::Delay(_, delay) => sample * (delay as f64 * per_tick + 1.0),
            _ => sample,
        },
        // Looking back costs only what lies before the window's near end, and `until` is made of several lists.
        Node::Condition(id) => match program[id].condition {
            Condition::Not(_) => 0.0,
            Condition::Once(_, window) => 2.0 * span * (undecided + window.from as f64 * per_tick),
            Condition::Since(.., window) => 8.0 * span * (undecided + window.from as f64 * per_tick),
            Condition::Until(..) => 6.0 * span * undecided,
            _ => span * undecided,
        },
    });
    let bytes = delay.map(|_| (HEADROOM * bytes.sum::<f64>()) as u64);
    Cost { rule: rule.name.clone(), delay, delay_steps: reach.steps_ahead.unsigned_abs(), bytes }
}

//! What a monitor is fed from a recording: the history before a cut, the batches to judge, and any truncation.

use upheld_monitor::{INITIAL_SAMPLE_COUNT, Monitor};
use upheld_recording::{Event, Lookback};
use upheld_signal::{Batch, Time};
use upheld_spec::Program;
use upheld_spec::program::{Node, Tap};

use crate::Result;
use crate::pieces::in_pieces;
use crate::timeouts::refuse_endless_loops;
use crate::watch::Reach;

/// How much of the run before a cut the rules and taps of `program` depend on.
pub(crate) fn compute_lookback(program: &Program) -> Lookback {
    let mut roots: Vec<_> =
        program.rules.iter().flat_map(|rule| &rule.parts).map(|part| Node::Condition(part.condition)).collect();
    for &tap in &program.taps {
        roots.push(match tap {
            Tap::Value(value) => Node::Value(value),
            Tap::Condition(id) | Tap::Verdicts(id) | Tap::Margin(id) => Node::Condition(id),
            Tap::Intervals(_) => return Lookback { duration: Time::MAX, timestamp_count: 0 },
        });
    }
    let reach = Reach::of_nodes(program, &program.collect_nodes(roots));
    // A tap also has its last two samples before the cut, whose windows begin earlier.
    Lookback { duration: reach.behind.saturating_mul(2), timestamp_count: reach.samples_behind + INITIAL_SAMPLE_COUNT }
}

/// Passes `event` to `monitor`, and calls `observe` after each batch of the cut.
pub(crate) fn feed_monitor(
    monitor: &mut Monitor,
    program: &Program,
    event: &Event,
    mut observe: impl FnMut(&Monitor, &Batch),
) -> Result<()> {
    match *event {
        Event::History { origin, batch } => {
            refuse_endless_loops(program, batch.until.saturating_sub(origin))?;
            in_pieces(batch, program, |piece| monitor.push_history(origin, piece));
        }
        Event::Batch(ref batch) => {
            refuse_endless_loops(program, batch.until.saturating_sub(batch.start))?;
            in_pieces(batch, program, |piece| {
                monitor.push(piece);
                observe(monitor, piece);
            });
        }
        Event::Truncated(timestamp) => monitor.truncate(timestamp),
        Event::Progress(_) | Event::Restart => {}
    }
    Ok(())
}

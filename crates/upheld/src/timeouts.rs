//! Refusing a run that is too long for a machine's loop of timeouts, as one stamp at zero makes any run.

use upheld_signal::Time;
use upheld_spec::Program;
use upheld_spec::program::Set;

use crate::{Error, Result};

const MAX_TURNS: Time = 100_000_000;

/// Call it before a monitor is taken `length` into its run.
pub(crate) fn refuse_endless_loops(program: &Program, length: Time) -> Result<()> {
    let spins = |set: &Set| matches!(set, Set::Machine(machine) if machine.spins_within(length / MAX_TURNS).is_some());
    let Some(machine) = program.sets.iter().find(|node| spins(&node.set)) else { return Ok(()) };
    Err(Error::Refused(format!(
        "in {}, a loop of the timeouts of {} could turn over {MAX_TURNS} times; \
         lengthen them, or end the run earlier with --to",
        program.timebase.duration(length),
        machine.label
    )))
}

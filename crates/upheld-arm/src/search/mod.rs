//! Reachability over every state of the arm and every place of the obstacles.
//!
//! An obstacle has far more states than the arm. So a node of the [`Graph`] is a state of the arm (and of any lesser
//! obstacles), and the places of the *lead* obstacle are bits that move together by shifts.
//!
//! Latency needs no history. The search tracks where each obstacle was when the newest reading was taken. The arm
//! cannot have reacted to anything since, so a place is dangerous if the obstacle can get from it to the arm meanwhile.

mod bits;
mod choices;
mod danger;
mod graph;
mod lattice;
mod layers;
mod perception;
mod reach;
mod strike;
mod witness;

use std::ops::ControlFlow;

pub(crate) use self::graph::Graph;
pub(crate) use self::reach::{Reached, reach};
pub(crate) use self::witness::{shortest_collision, shortest_finish};
use crate::{Error, Options, Progress};

/// How the search reads a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Model {
    /// Covers every continuous motion, and some that cannot happen.
    Cover,
    /// Has only motions that can happen: straight moves between exact points, at a legal speed.
    Exact,
    /// The paper's: cell centres, checked only at ticks.
    Sampled,
}

/// Why a search ended early.
#[derive(Debug)]
pub(crate) enum Halt {
    Memory,
    Cancelled,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Search<T> = Result<T, Halt>;

/// Keeps a search within its memory limit, and lets the caller watch and stop it.
struct Budget<'a> {
    options: Options<'a>,
    progress: Progress,
}

impl Budget<'_> {
    fn spend(&mut self, bytes: usize) -> Search<()> {
        self.allows(bytes)?;
        self.progress.bytes += bytes;
        Ok(())
    }

    fn allows(&self, bytes: usize) -> Search<()> {
        if bytes >= self.options.memory_limit - self.progress.bytes { Err(Halt::Memory) } else { Ok(()) }
    }

    fn refund(&mut self, bytes: usize) {
        self.progress.bytes -= bytes;
    }

    fn report(&self) -> Search<()> {
        match (self.options.progress)(self.progress) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Halt::Cancelled),
        }
    }
}

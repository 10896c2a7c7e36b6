//! Active learning: from a teacher's answers to the smallest machine that explains them.

mod lsharp;
mod lstar;
mod plan;
mod sieve;

pub use lsharp::LSharp;
pub use lstar::LStar;
pub(crate) use plan::Plan;

use crate::{Interrupted, Machine, Teacher};

pub trait Learner {
    /// Asks until it has a minimal machine that agrees with the teacher's whole tree.
    ///
    /// So to give a learner a counterexample, put it to the teacher, and call this again.
    /// A learner that was interrupted must not be used again. A new one picks up from the tree.
    fn hypothesis(&mut self, teacher: &mut dyn Teacher) -> Result<Machine, Interrupted>;
}

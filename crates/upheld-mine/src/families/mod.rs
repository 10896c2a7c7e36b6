//! The families of rules. Each is a function that adds candidates to a [`Proposal`], from the training runs alone.
//!
//! Validation repeats the whole proposal with runs left out, so whatever a family selects or fits is validated too.

mod cells;
mod counters;
mod events;
mod levels;
mod limit;
mod modes;
mod pairs;
mod proposal;
mod residuals;
mod run;
mod structures;
mod temporal;
mod timing;
mod windows;

use crate::calibration::Restrictions;
use crate::dataset::{Dataset, RuleScope};
use crate::plan::Role;
pub use limit::{MAX_RULES, group_into_rules};
pub use modes::ModeRanges;
pub use pairs::is_pair_refuted;
pub use proposal::{PatternFailure, Proposal};
pub use windows::WindowRanges;

pub fn propose_rules<'a>(
    dataset: &'a Dataset<'a>,
    training_runs: &'a [usize],
    restrictions: &'a Restrictions,
) -> Proposal<'a> {
    let mut proposal = Proposal::new(dataset, training_runs, restrictions);
    run::propose_run_duration(&mut proposal);
    run::propose_known_topics(&mut proposal);
    let pair_orders = pairs::select_pairs(&proposal);
    for signal in dataset.signals.iter().filter(|signal| signal.scope != RuleScope::None) {
        let signal = &proposal.restrict(signal);
        match signal.signal.role {
            Role::Field | Role::Counter => levels::propose_for_scalar(&mut proposal, signal),
            Role::Arrivals => timing::propose_gap(&mut proposal, signal),
            Role::Rate => timing::propose_rate(&mut proposal, signal),
            Role::Feature { .. } => structures::propose_for_feature(&mut proposal, signal),
            Role::Cells { .. } => cells::propose_for_cells(&mut proposal, signal),
            Role::Difference { .. } if let Some(&order) = pair_orders.get(&signal.signal.expression) => {
                pairs::propose_pair(&mut proposal, signal, order);
            }
            Role::Difference { .. } | Role::UnwrappedAngle => {}
        }
    }
    residuals::propose_residuals(&mut proposal);
    events::propose_latencies(&mut proposal);
    limit::apply_rule_limit(&mut proposal);
    proposal
}

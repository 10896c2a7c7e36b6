//! Which signals to observe in a run.

mod feature;
mod fields;
mod fleets;
mod pairs;
mod planner;
mod sample;
mod signal;
mod structures;
mod survey;

use upheld_signal::{Catalogue, SECOND, Time, Type};
use upheld_spec::{Spec, parse};

use crate::options::Settings;
use crate::{Result, Search};
pub use feature::Feature;
use planner::Planner;
pub use sample::{find_sample, subsample_batch};
pub use signal::{Definition, LET_TOPIC, RUN_TOPIC, Role, Signal, SignalKey};
pub use survey::{Survey, Surveyor, get_tapped_node};

pub const RATE_WINDOW: Time = 5 * SECOND;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Also record when each signal's range grew, as a diff needs of a bad run.
    pub keeps_history: bool,
    pub(crate) settings: Settings,
    /// The names of all topics, and of a table's columns.
    pub(crate) topics: Vec<String>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) signals: Vec<Signal>,
    /// The topic and path of each field that no signal reads. A whole topic is its own path.
    pub(crate) skipped_paths: Vec<(String, String)>,
}

impl Plan {
    /// Some choices depend on a run's first messages. `survey` answers those that it can, and records the others.
    ///
    /// # Errors
    ///
    /// If an option is invalid, or a `let` of the options does not bind to the run.
    pub fn new(catalogue: &Catalogue, search: &Search, survey: &mut Survey) -> Result<Self> {
        search.validate()?;
        let plan = Self {
            settings: search.to_settings(catalogue.timebase)?,
            topics: list_names(catalogue),
            ..Self::default()
        };
        Planner::new(catalogue, search, survey, plan).build_plan()
    }

    /// A spec with the `let`s that the signals use.
    pub(crate) fn build_spec(&self) -> Result<Spec> {
        let lets = self.definitions.iter().map(|item| format!("let {} = {}\n", item.name, item.expression));
        Ok(parse("the mined signals", &(self.settings.preamble.clone() + &lets.collect::<String>()))?)
    }
}

fn list_names(catalogue: &Catalogue) -> Vec<String> {
    let names = catalogue.topics.iter().flat_map(|topic| match &topic.layout {
        Ok(Type::Record { fields, .. }) if topic.name.is_empty() => {
            fields.iter().map(|field| field.name.clone()).collect()
        }
        _ => vec![topic.name.clone()],
    });
    names.collect()
}

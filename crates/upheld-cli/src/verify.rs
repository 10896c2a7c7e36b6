//! `upheld verify`.

use std::path::PathBuf;

use upheld_blackbox::Control;

use crate::Outcome;
use crate::blackbox::{self, CheckingArgs};

#[derive(clap::Args)]
pub struct Args {
    /// A file of rules, a bad-prefix automaton in DOT, or a HyperLTL formula of AutoHyper's (.hq)
    spec: PathBuf,
    /// A state machine in DOT, or an explicit system of AutoHyper's
    model: PathBuf,
    #[command(flatten)]
    checking: CheckingArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    args.checking.output.validate_paths([&args.spec, &args.model], [])?;
    let (properties, model) = (blackbox::load_properties(&args.spec)?, blackbox::load_model(&args.model)?);
    let control = Control { max_states: args.checking.max_states, ..Control::default() };
    let findings = upheld_blackbox::verify(&properties, &model, &control)?;
    args.checking.finish(&findings, &args.model.display().to_string())
}

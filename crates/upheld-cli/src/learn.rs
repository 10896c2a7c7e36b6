//! `upheld learn`.

use std::path::PathBuf;

use upheld::output::OutputKind;
use upheld_blackbox::{Control, Evidence, Options};

use crate::blackbox::{self, SystemArgs};
use crate::output::OutputArgs;
use crate::{Outcome, console};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the machine
    #[arg(short = 'o', long = "output", value_name = "FILE.dot")]
    file: Option<PathBuf>,
    /// Take counterexamples from this true model instead of from tests, to measure the learner alone
    #[arg(long, value_name = "FILE.dot", conflicts_with_all = ["extra_states", "patience"])]
    oracle: Option<PathBuf>,
    #[command(flatten)]
    system: SystemArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let inputs = args.system.model_file().into_iter().chain(args.oracle.as_deref());
    let outputs = [(args.file.as_ref(), OutputKind::LearnedModel), (args.system.checkpoint(), OutputKind::Checkpoint)];
    args.output.validate_paths(inputs, outputs)?;
    let oracle = args.oracle.as_deref().map(blackbox::load_model).transpose()?;
    let options = Options { oracle, ..args.system.options() };
    let learned =
        upheld_blackbox::learn(args.system.systems()?, &options, &blackbox::control("Learning", Control::MAX_STATES))?;

    learned.failure().into_iter().for_each(console::error);
    // After a failure the hypothesis may model the fault, and is not worth an earlier file.
    let model = learned.model.as_ref().filter(|_| learned.failure().is_none());
    let saved = args.file.iter().zip(model).try_for_each(|(path, model)| blackbox::save_model(path, model));
    let mut json = learned.json();
    if args.oracle.is_some() {
        json["seconds"] = learned.duration.as_secs_f64().into();
    }
    args.output.emit(&learned.document(&args.system.name()), &json).and(saved)?;
    Ok(match learned.evidence {
        _ if learned.failure().is_some() => Outcome::Failed,
        Evidence::Cut(_) => Outcome::Inconclusive,
        _ => Outcome::Done,
    })
}

//! `upheld probe`.

use std::path::PathBuf;

use upheld::output::OutputKind;
use upheld_blackbox::Options;

use crate::blackbox::{self, CheckingArgs, SystemArgs};
use crate::{Outcome, console};

#[derive(clap::Args)]
pub struct Args {
    /// A file of rules, or a bad-prefix automaton in DOT
    spec: PathBuf,
    /// Also write the machine, as far as it was learned
    #[arg(short = 'o', long = "output", value_name = "FILE.dot")]
    file: Option<PathBuf>,
    /// Go on with the other rules after one is violated
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    checking: CheckingArgs,
    #[command(flatten)]
    system: SystemArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let inputs = [args.spec.as_path()].into_iter().chain(args.system.model_file());
    let outputs = [(args.file.as_ref(), OutputKind::LearnedModel), (args.system.checkpoint(), OutputKind::Checkpoint)];
    args.checking.output.validate_paths(inputs, outputs)?;
    let properties = blackbox::load_properties(&args.spec)?;
    let options = Options { keep_going: args.keep_going, ..args.system.options() };
    let control = blackbox::control("Probing", args.checking.max_states);
    let findings = upheld_blackbox::probe(&properties, args.system.systems()?, &options, &control)?;
    drop(control);

    let model = findings
        .learned
        .as_ref()
        .filter(|learned| learned.failure().is_none())
        .and_then(|learned| learned.model.as_ref());
    let saved = args.file.iter().zip(model).try_for_each(|(path, model)| blackbox::save_model(path, model));
    if let Some(path) = args.file.as_ref().filter(|_| model.is_none()) {
        console::note(format_args!("no model was learned, so {} was not written", path.display()));
    }
    let outcome = args.checking.finish(&findings, &args.system.name())?;
    saved.map(|()| outcome)
}

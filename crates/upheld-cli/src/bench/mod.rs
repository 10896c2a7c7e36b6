//! `upheld bench`.

mod generate;
mod score;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write benchmarks: a purpose, a requirement, inputs, and each verdict with the earliest step that can know it
    Generate(Box<generate::Args>),
    /// Feed benchmarks to monitors a step at a time, and score their verdicts
    Score(score::Args),
}

pub fn run(args: Args) -> anyhow::Result<crate::Outcome> {
    match args.command {
        Command::Generate(args) => generate::run(&args),
        Command::Score(args) => score::run(&args),
    }
}

use std::path::PathBuf;

use clap::Parser;
use rayon::prelude::*;

/// Writes simulated runs as ROS 2 recordings
#[derive(Parser)]
struct Args {
    /// swarm, scanner or coverage
    system: String,
    /// Where to put the runs
    folder: PathBuf,
    #[arg(long, default_value_t = 1)]
    runs: u32,
    /// The first run's seed. Each further run takes the next
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// blocked, rough or misplaced for the swarm; stuck for the scanner; stall for coverage
    #[arg(long)]
    fault: Option<String>,
}

fn main() -> anyhow::Result<()> {
    let Args { system, folder, runs, seed, fault } = Args::parse();
    std::fs::create_dir_all(&folder)?;
    (0..runs).into_par_iter().map(|run| u64::from(seed) + u64::from(run)).try_for_each(|seed| {
        let path = folder.join(format!("{}-{seed}.mcap", fault.as_deref().unwrap_or("good")));
        upheld_examples::simulate(&system, fault.as_deref(), seed, &path)
    })
}

//! The options of every command that reads a spec.

use std::path::{Path, PathBuf};

use upheld::{Rules, Translating};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "MLTL and C2PO specs")]
pub struct SpecArgs {
    /// The number of steps that the bound M stands for
    #[arg(long, value_name = "STEPS")]
    mission_time: Option<u64>,
    /// Which column of a trace each signal is
    #[arg(long, value_name = "FILE.map")]
    pub map: Option<PathBuf>,
}

impl SpecArgs {
    pub fn load(&self, path: &Path) -> upheld::Result<Rules> {
        Rules::load_with(path, &Translating { mission_time: self.mission_time, map: self.map.clone() })
    }
}

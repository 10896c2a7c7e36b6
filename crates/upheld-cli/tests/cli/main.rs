//! Tests of the whole program, run as a user runs it.

#[cfg(feature = "arm")]
mod arm;
mod bench;
#[cfg(feature = "blackbox")]
mod blackbox;
mod boundaries;
mod checking;
mod docs;
mod evaluating;
mod flight_logs;
mod input_coverage;
mod intervals;
mod language;
mod mining;
mod mining_families;
mod misreads;
mod missing_names;
mod missing_values;
mod mltl;
mod nfer;
mod overwriting;
mod recordings;
mod reports;
#[cfg(feature = "ros2")]
mod ros2_network;
mod staleness;
pub mod support;
mod tables;
mod terminal;
mod usage;
mod watch;
mod watch_gaps;
mod writing;

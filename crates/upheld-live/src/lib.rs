//! Sources that are still running. Each can be waited on for a limited time, so that deadlines expire in silence.

#[cfg(feature = "ros2")]
mod network;
#[cfg(feature = "ros2")]
pub mod ros2;
mod table;

pub use table::{GrowingFile, TableEnding, TableFeed, TableNews};

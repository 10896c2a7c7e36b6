//! The library, as a program that embeds it sees it.

mod consistency;
mod jobs;
mod mutations;
mod watch;

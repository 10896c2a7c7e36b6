//! Finds out what a robot always does, and checks that it still does.
//!
//! A [`Job`] does what the `upheld` command does, over any number of [`Run`]s in parallel, and prints nothing.
//!
//! # Checking runs
//!
//! ```
//! use upheld::{Extras, Job, Rules, Run, Verdict};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::fs::write(folder.path().join("drive.csv"), "time,speed\n0,1.0\n1,2.5\n3,1.0\n")?;
//! let rules = Rules::parse("limits.upheld", "rule slow: always speed < 2")?;
//! let runs = Run::find([folder.path()]);
//! let check = Job::default().check(&rules, &runs, Extras::default());
//!
//! assert_eq!(check.verdict(), Some(Verdict::Violated));
//! assert_eq!(check.json()["runs"][0]["rules"][0]["violations"][0]["begin"], 1.0);
//! let junit = upheld::report::junit(&check.document(false));
//! assert!(junit.contains("speed was 2.5"));
//! # Ok::<(), upheld::Error>(())
//! ```
//!
//! # Progress and cancellation
//!
//! ```
//! use std::ops::ControlFlow;
//! use upheld::recording::Recording;
//! use upheld::{Error, Job, Run};
//!
//! let table = Recording::from_bytes("drive.csv", b"time,speed\n0,1.0\n", &Default::default())?;
//! let job = Job::default().with_progress(|_share| ControlFlow::Break(()));
//! assert!(matches!(job.inspect(&Run::new("drive", table)), Err(Error::Cancelled)));
//! # Ok::<(), upheld::Error>(())
//! ```
//!
//! # A monitor inside a node
//!
//! Describe the topics once, and then push what the rules read as it arrives. A batch with no messages lets time pass,
//! so a deadline expires though its topic has gone silent.
//!
//! ```
//! use upheld::signal::{Batch, Catalogue, Column, Field, Kind, SECOND, Stream, Topic, Type, Values};
//! use upheld::{Monitor, Rules, Verdict};
//!
//! let fields = [Field { name: "speed".into(), layout: Type::Scalar(Kind::Float64), unit: None }].into();
//! let layout = Ok(Type::Record { type_name: String::new(), fields, kind: None });
//! let topics = vec![Topic { name: "/wheel".into(), type_name: String::new(), layout }];
//! let rules = Rules::parse("node", "rule brakes: always (/wheel.speed > 2 -> eventually[0, 1s] /wheel.speed < 1)")?;
//! let program = rules.bind(&Catalogue { topics, ..Catalogue::default() }, false)?;
//! let mut monitor = Monitor::new(&program);
//!
//! // `program.query` lists the streams and columns that a batch must have. Here it is one of each.
//! let mut advance = |now, speed: Option<f64>| {
//!     let columns = vec![Column { values: Values::Float(Vec::from_iter(speed)), rows: None }];
//!     let streams = vec![Stream { stamps: Vec::from_iter(speed.map(|_| now)), columns }];
//!     monitor.push(&Batch { start: 0, until: now + 1, lost: false, streams });
//!     monitor.verdict(0)
//! };
//! assert_eq!(advance(0, Some(2.5)), None);
//! assert_eq!(advance(SECOND / 2, None), None);
//! assert_eq!(advance(2 * SECOND, None), Some(Verdict::Violated));
//! # Ok::<(), upheld::Error>(())
//! ```

pub mod check;
mod error;
mod eval;
mod event_cells;
mod feed;
pub mod inspect;
mod job;
mod masked_nan;
pub mod mining;
pub mod nfer;
pub mod output;
mod pieces;
mod rules;
mod run;
mod seen;
mod spelling;
mod starter;
mod timeouts;
mod unseen;
pub mod watch;

pub use check::{Check, Extras};
pub use error::{Error, Result};
pub use eval::{Expression, Rows};
pub use job::{Job, Reader};
pub use rules::{Rules, Translating, is_nfer, read_text};
pub use run::{ResolvedRuns, Run, SkippedFile};
pub use starter::starter_spec;
#[cfg(feature = "arm")]
pub use upheld_arm as arm;
#[cfg(feature = "blackbox")]
pub use upheld_blackbox as blackbox;
pub use upheld_monitor::Monitor;
pub use upheld_recording as recording;
pub use upheld_report as report;
pub use upheld_signal as signal;
pub use upheld_signal::Verdict;
pub use upheld_spec as spec;

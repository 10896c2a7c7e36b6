//! Drives, learns and checks black boxes.
//!
//! [`learn`] builds a [`Model`] of any [`System`], and [`probe`] checks rules on it while it does. [`verify`] checks
//! rules on a known model, and [`Comparison`] on recordings. None of them prints anything.
//!
//! ```
//! use upheld_blackbox::{Control, Fault, Options, Property, Symbol, System, probe};
//! use upheld_signal::Verdict;
//!
//! /// A door that opens on the third push, though it was never unlocked.
//! struct Door(u32);
//!
//! impl System for Door {
//!     fn inputs(&mut self) -> Result<Vec<Symbol>, Fault> {
//!         Ok(vec!["push".into(), "unlock".into()])
//!     }
//!     fn reset(&mut self) -> Result<(), Fault> {
//!         self.0 = 0;
//!         Ok(())
//!     }
//!     fn step(&mut self, input: &Symbol) -> Result<Option<Symbol>, Fault> {
//!         self.0 = if input == "unlock" { 3 } else { 3.min(self.0 + 1) };
//!         Ok(Some(if self.0 == 3 { "open" } else { "shut" }.into()))
//!     }
//! }
//!
//! let spec = upheld_spec::parse("door", r#"rule locked: output == "shut" unless input == "unlock""#)?;
//! let probed = probe(&Property::all(&spec)?, vec![Box::new(Door(0))], &Options::default(), &Control::default())?;
//! assert_eq!(probed.rules[0].verdict, Verdict::Violated);
//! assert_eq!(probed.rules[0].witness[0].steps.len(), 3);
//! # Ok::<(), upheld_blackbox::Error>(())
//! ```

mod checkpoint;
mod compare;
mod control;
mod error;
mod formats;
mod lab;
mod learning;
mod model;
mod probing;
mod report;
mod rig;
mod rules;
mod run_checker;
mod symbol;
mod systems;
mod testing;
mod verifying;

pub use compare::{Comparison, Samples, StepReader};
pub use control::{Control, Progress};
pub use error::{Error, Result};
pub use formats::autohyper;
pub use learning::{Algorithm, Evidence, Learned, Options, learn};
pub use model::{Model, Step, Transition};
pub use probing::probe;
pub use report::Findings;
pub use rig::Costs;
pub use rules::{Judgement, Property, WitnessRun};
pub use symbol::Symbol;
pub use systems::{Endpoint, Fault, Remote, Simulated, System};
pub use verifying::verify;

//! One neutral [`Document`], and its terminal, Markdown, JUnit and HTML views.
//!
//! Whoever computes a result fills a document with plain text and numbers. Each view escapes that text for its own
//! format and keeps to its own size, so no caller has to. Pictures appear only in HTML.
//!
//! ```
//! use upheld_report::{Chart, Document, Finding, Findings, Section, Series, Tone};
//! use upheld_signal::Verdict;
//!
//! let finding = Finding::new("slow", Verdict::Violated, "once, for 1 s").detail("speed was 3");
//! let speed = Series::new("speed", [(0.0, 1.0), (1.0, 3.0), (2.0, 1.0)]);
//! let chart = Chart::over_time("speed").series(speed).bound("limit", 2.0).shade(1.0, 2.0, Tone::Bad);
//! let document = Document::new("drive.mcap")
//!     .verdict(Verdict::Violated)
//!     .with(Section::new("").with(Findings::new([finding])))
//!     .with(Section::detail("slow").with(chart));
//!
//! assert!(upheld_report::markdown(&document).contains("speed was 3"));
//! assert!(upheld_report::html(&document).starts_with("<!doctype html>"));
//! ```

mod chart;
mod csv;
mod document;
mod html;
mod junit;
mod machine;
mod markdown;
mod numbers;
mod printable;
mod scene;
mod table;
mod terminal;
mod thinning;

pub use chart::{Band, Chart, HeatMap, Lane, Lanes, Series, Stretch};
pub use csv::csv_text;
pub use document::{Block, Document, Finding, Findings, Section, Status, Tone, format_caveat_count, status};
pub use html::html;
pub use junit::junit;
pub use machine::{Graph, Witness, WitnessRun};
pub use markdown::markdown;
pub use numbers::{count, number};
pub use printable::{printable, printable_json};
pub use scene::{Animation, Shape};
pub use table::{Cell, Table};
pub use terminal::Terminal;
pub use thinning::Thinner;

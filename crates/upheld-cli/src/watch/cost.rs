//! `upheld watch --explain-cost`.

use std::path::Path;

use anyhow::Context;
use serde_json::json;
use upheld::watch::{Cost, costs};
use upheld::{Job, Rules, Run};
use upheld_report::{Document, Section, Table, count};
use upheld_signal::{Catalogue, Timebase, Topic, Type, Unlisted};
use upheld_spec::Program;

use super::source::Source;
use super::{Args, Format};
use crate::{Outcome, console, runs};

pub fn explain(args: &Args, rules: &Rules) -> anyhow::Result<Outcome> {
    let is_recording = |path: &&Path| !matches!(Source::of(Some(path)), Ok(Source::Input | Source::Ros2 { .. }));
    let program = match args.source.as_deref().filter(is_recording) {
        Some(path) => {
            let (run, job) = (Run::single(path)?, Job::new(args.reading.options()?).under(rules));
            let bound = job.one(&run, |reader| rules.bind(&*reader.catalogue(rules.spec.has_glob())?, false));
            bound.map_err(|error| runs::failure(&run.name, error))?
        }
        None => bind_unseen(rules).context("without a recording as SOURCE, every name is taken for one number")?,
    };
    let (timebase, costs) = (program.timebase, costs(&program, args.rate.into()));
    if args.format == Some(Format::Json) {
        let rules = costs.iter().map(|Cost { rule, delay, delay_steps, bytes }| {
            let delay = delay.map(|delay| timebase.as_f64(delay));
            json!({"name": rule, "delay": delay, "delay_steps": delay_steps, "memory_bytes": bytes})
        });
        console::print_json(&json!({"rules": rules.collect::<Vec<_>>()}))?;
        return Ok(Outcome::Done);
    }
    let mut table = Table::new(["rule", "worst delay", "worst memory"]);
    for Cost { rule, delay, delay_steps, bytes } in costs {
        let delay = match (delay, delay_steps) {
            (None, _) => "until the run ends".to_owned(),
            (Some(delay), 0) => timebase.duration(delay),
            (Some(0), steps) => count(steps, "step"),
            (Some(delay), steps) => format!("{} and {}", timebase.duration(delay), count(steps, "step")),
        };
        let memory = bytes.map_or("grows while undecided".to_owned(), |bytes| indicatif::HumanBytes(bytes).to_string());
        table.push([rule, delay, memory]);
    }
    let summary = match timebase {
        Timebase::Rows => "If every condition changes in every row.".to_owned(),
        Timebase::Nanoseconds => {
            format!("If every condition changes at {} Hz. Any --lateness adds to the delay.", args.rate)
        }
    };
    let document = Document::new(&rules.name).summary(summary).with(Section::new("").with(table));
    console::print_text(&console::terminal(true).render(&document))?;
    Ok(Outcome::Done)
}

/// Binds to a table that may have any column, with time if the rules allow it.
fn bind_unseen(rules: &Rules) -> upheld::Result<Program> {
    let layout = Ok(Type::Record { type_name: String::new(), fields: [].into(), kind: None });
    let topics = vec![Topic { name: String::new(), type_name: String::new(), layout }];
    let table = Catalogue { topics, unlisted: Unlisted::Columns, ..Catalogue::default() };
    let bind = |timebase| rules.bind(&Catalogue { timebase, ..table.clone() }, false);
    if rules.count_rows {
        bind(Timebase::Rows)
    } else {
        bind(Timebase::Nanoseconds).or_else(|error| bind(Timebase::Rows).or(Err(error)))
    }
}

//! `upheld watch`.

mod cost;
mod lines;
mod screen;
mod source;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use upheld::Rules;
use upheld::watch::{Decision, Pace, Settings, Summary};
use upheld_recording::Offset;
use upheld_report::Terminal;
use upheld_signal::{Time, Timebase};

use crate::runs::{self, RunArgs};
use crate::spec::SpecArgs;
use crate::{Outcome, console};
use lines::Lines;
use screen::Screen;
use source::{Opened, Source};

/// How often silence is looked at.
const TICK: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    /// A file of rules
    spec: PathBuf,
    /// `-` for standard input, a file that is followed as it grows, or `ros2` (`ros2:7` for domain 7)
    source: Option<PathBuf>,
    /// Say once in each period what holds now: upheld, violated, or inconclusive for "maybe"
    #[arg(long, value_name = "PERIOD")]
    every: Option<Offset>,
    /// Print only the lines that change a rule's verdict
    #[arg(long, conflicts_with = "every")]
    changes: bool,
    /// How far a message may lie behind the newest: 100ms for all, or /scan=1s for one topic or event
    #[arg(long, value_name = "[TOPIC=]TIME", value_delimiter = ',')]
    lateness: Vec<String>,
    /// How long a source may be quiet before its clock is taken to run on, or `never` [default: 500ms]
    #[arg(long, value_name = "TIME")]
    silence: Option<String>,
    /// Also publish each line on a ROS 2 topic, as std_msgs/msg/String
    #[arg(long, value_name = "TOPIC")]
    publish: Option<String>,
    /// Print each rule's worst delay and memory, and stop. SOURCE may then be any recording
    #[arg(long)]
    explain_cost: bool,
    /// The samples in a second that --explain-cost assumes
    #[arg(long, value_name = "HZ", default_value_t = 1000, requires = "explain_cost")]
    rate: u32,
    /// What to print [default: a table on a terminal, and otherwise JSON Lines]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Print an empty line once each row has been judged, as `upheld bench score` expects
    #[arg(long)]
    acknowledge: bool,
    #[command(flatten)]
    translating: SpecArgs,
    #[command(flatten)]
    reading: RunArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Table,
    #[value(alias = "jsonl")]
    Json,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let rules = args.translating.load(&args.spec)?;
    if args.explain_cost {
        return cost::explain(&args, &rules);
    }
    ensure!(
        args.reading.from.is_none() && args.reading.to.is_none(),
        "a live stream cannot be cut: try `upheld check`"
    );
    let wants_lines = args.every.is_some() || args.changes || args.acknowledge || !io::stdout().is_terminal();
    let shows_table = args.format.map_or(!wants_lines, |format| format == Format::Table);
    let source = Source::of(args.source.as_deref())?;
    let settings = args.settings(&rules, &source, shows_table)?;
    let opened = source.open(&rules, &args.reading.options()?, &settings, args.publish.as_deref());
    let opened = opened.map_err(|error| runs::failure(&source.name(), error))?;
    args.check_period(opened.session.timebase())?;
    runs::warn(&source.name(), &opened.session.list_rule_errors());

    let (summary, failure) = follow(opened, &args, &rules, shows_table)?;
    runs::warn(&source.name(), &summary.warnings);
    if shows_table {
        console::print_text(&console::terminal(true).render(&summary.document()))?;
    } else {
        console::note(Terminal { width: None, colour: false, everything: true }.render(&summary.document()).trim_end());
    }
    let errors: Vec<_> = failure.iter().chain(&summary.errors).collect();
    errors.iter().for_each(|error| console::error(runs::failure(&source.name(), error)));
    Ok(summary.verdict().filter(|_| errors.is_empty()).map_or(Outcome::Failed, Outcome::from))
}

/// Runs until the source ends or fails, the user stops it, or nobody reads its output any more.
fn follow(opened: Opened, args: &Args, rules: &Rules, shows_table: bool) -> anyhow::Result<(Summary, Option<String>)> {
    let Opened { mut session, mut publish } = opened;
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // The second signal ends a watch that is stuck, as on a full pipe.
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    let names = || rules.spec.rules.iter().map(|rule| rule.name.text.as_str());
    let mut lines = Lines::new(names(), session.timebase(), args.changes, args.every.is_some());
    let mut screen = shows_table.then(|| Screen::new(names(), session.timebase()));
    let (mut out, mut delivered) = (console::stdout(), Ok(()));
    let needs_lines = !shows_table || publish.is_some();
    let mut deliver = |lines: &mut Lines, out: &mut console::Stdout| {
        let published = publish.iter_mut().try_for_each(|publish| lines.iter().try_for_each(&mut *publish));
        let printed = if shows_table { Ok(()) } else { out.write_all(lines.bytes()).and_then(|()| out.flush()) };
        lines.clear();
        printed.and(published)
    };
    let mut failure = None;
    while !stop.load(Relaxed) && !out.is_closed() && delivered.is_ok() {
        let polled = session.poll(TICK, &mut |decision| {
            screen.iter_mut().for_each(|screen| screen.note(decision));
            if needs_lines && lines.push(decision) > Lines::FULL && delivered.is_ok() {
                delivered = deliver(&mut lines, &mut out);
            }
        });
        let count = polled.unwrap_or_else(|error| {
            failure = Some(error.to_string());
            None
        });
        let Some(count) = count else { break };
        lines.blanks(if args.acknowledge { count } else { 0 });
        delivered = delivered.and(deliver(&mut lines, &mut out));
        screen.iter_mut().try_for_each(|screen| screen.draw(count, &mut out))?;
    }
    let is_complete = failure.is_none() && !out.is_closed() && delivered.is_ok();
    let summary = session.finish(is_complete, &mut |decision: Decision| _ = lines.push(decision));
    screen.iter_mut().try_for_each(|screen| screen.erase(&mut out))?;
    let undelivered = delivered.and(deliver(&mut lines, &mut out)).err();
    Ok((summary, failure.or(undelivered.map(|error| error.to_string()))))
}

impl Args {
    fn settings(&self, rules: &Rules, source: &Source, shows_table: bool) -> anyhow::Result<Settings> {
        let pace = match self.every {
            Some(Offset::Nanoseconds(0) | Offset::Rows(0)) => bail!("--every must be more than zero"),
            Some(Offset::Nanoseconds(period) | Offset::Rows(period)) => Pace::Every(period),
            None if self.changes || (shows_table && self.publish.is_none()) => Pace::Blocks,
            None => Pace::Stamps,
        };
        let mut settings = Settings { pace, lateness: source.usual_lateness(rules.spec.clock), ..Settings::default() };
        for given in &self.lateness {
            match given.rsplit_once('=') {
                Some((topic, time)) => {
                    settings.topic_lateness.push((topic.to_owned(), nanoseconds("--lateness", time)?))
                }
                None => settings.lateness = nanoseconds("--lateness", given)?,
            }
        }
        match self.silence.as_deref() {
            Some("never") => settings.silence = None,
            Some(time) => settings.silence = Some(Duration::from_nanos(nanoseconds("--silence", time)?.unsigned_abs())),
            None if source.is_replay() => settings.silence = None,
            None => {}
        }
        Ok(settings)
    }

    fn check_period(&self, timebase: Timebase) -> anyhow::Result<()> {
        match (self.every, timebase) {
            (Some(Offset::Rows(count)), Timebase::Nanoseconds) => bail!("--every needs a unit, as in {count}s"),
            (Some(Offset::Nanoseconds(_)), Timebase::Rows) => {
                bail!("this stream has no time: give --every a number of rows")
            }
            _ => Ok(()),
        }
    }
}

fn nanoseconds(option: &str, text: &str) -> anyhow::Result<Time> {
    let time = match text.parse() {
        Ok(Offset::Nanoseconds(time) | Offset::Rows(time @ 0)) => Some(time),
        _ => None,
    };
    time.with_context(|| format!("{option} takes a time with its unit, such as 100ms, and not `{text}`"))
}

//! The table that is redrawn on a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use upheld::watch::Decision;
use upheld_report::{Cell, Document, Section, Table, count};
use upheld_signal::{Time, Timebase, Verdict};

use crate::console;

const REDRAW_EVERY: Duration = Duration::from_millis(100);
/// The lines around the rules: titles, gaps and the cursor's own.
const MARGIN: usize = 8;

pub struct Screen {
    rules: Vec<Row>,
    timebase: Timebase,
    /// The first and the last stamp that a decision has named.
    span: Option<(Time, Time)>,
    messages: usize,
    drawn_at: Option<Instant>,
    drawn_lines: usize,
}

struct Row {
    name: String,
    /// The decision about the latest instant.
    latest: Option<Decision>,
    last_violation: Option<Time>,
}

impl Screen {
    pub fn new<'a>(rules: impl Iterator<Item = &'a str>, timebase: Timebase) -> Self {
        let rules = rules.map(|name| Row { name: name.to_owned(), latest: None, last_violation: None }).collect();
        Self { rules, timebase, span: None, messages: 0, drawn_at: None, drawn_lines: 0 }
    }

    pub fn note(&mut self, decision: Decision) {
        let (start, now) = self.span.unwrap_or((decision.from, decision.decided_at));
        self.span = Some((start.min(decision.from), now.max(decision.decided_at)));
        let row = &mut self.rules[decision.rule];
        if row.latest.is_none_or(|latest| latest.through <= decision.through) {
            row.latest = Some(decision);
        }
        if decision.verdict == Verdict::Violated {
            row.last_violation = row.last_violation.max(Some(decision.through));
        } else {
            row.last_violation.take_if(|at| {
                decision.verdict == Verdict::Inconclusive && (decision.from..=decision.through).contains(at)
            });
        }
    }

    pub fn draw(&mut self, new_messages: usize, out: &mut impl Write) -> io::Result<()> {
        self.messages += new_messages;
        if self.drawn_at.is_some_and(|at| at.elapsed() < REDRAW_EVERY) || !io::stdout().is_terminal() {
            return Ok(());
        }
        let (width, height) = terminal_size::terminal_size_of(io::stdout()).map_or((80, 24), |(w, h)| (w.0, h.0));
        let text = upheld_report::Terminal { width: Some(width.into()), ..console::terminal(true) }
            .render(&self.document(usize::from(height).saturating_sub(MARGIN).max(1)));
        // Wrapping is off meanwhile, so that a line is a line. Each is written over the old one, which does not flicker.
        write!(out, "{}\x1b[?7l{}\x1b[?7h\x1b[J", self.back_to_top(), text.replace('\n', "\x1b[K\n"))?;
        (self.drawn_at, self.drawn_lines) = (Some(Instant::now()), text.matches('\n').count());
        out.flush()
    }

    pub fn erase(&mut self, out: &mut impl Write) -> io::Result<()> {
        if self.drawn_at.is_some() {
            write!(out, "{}\x1b[J", self.back_to_top())?;
        }
        out.flush()
    }

    fn back_to_top(&self) -> String {
        if self.drawn_lines == 0 { "\r".to_owned() } else { format!("\x1b[{}F", self.drawn_lines) }
    }

    /// With more rules than `room`, those that were violated last are shown.
    fn document(&self, room: usize) -> Document {
        let (start, now) = self.span.unwrap_or_default();
        let moment =
            |time: Option<Time>| time.map(|time| self.timebase.moment(time.saturating_sub(start))).unwrap_or_default();
        let mut rows: Vec<_> = self.rules.iter().collect();
        if rows.len() > room {
            rows.sort_by_key(|row| std::cmp::Reverse(row.last_violation));
        }
        let mut table = Table::new(["rule", "latest verdict", "as of", "last violated"]);
        for row in rows.iter().take(room) {
            let verdict = row.latest.map(|latest| Cell::from(latest.verdict.name()).verdict(latest.verdict));
            let [as_of, violated] = [row.latest.map(|latest| latest.through), row.last_violation].map(moment);
            table.push([row.name.clone().into(), verdict.unwrap_or("waiting".into()), as_of.into(), violated.into()]);
        }
        let hidden = rows.len().checked_sub(room + 1).map(|more| format!(", {} not shown", count(more + 1, "rule")));
        let (messages, hidden) = (count(self.messages, "message"), hidden.unwrap_or_default());
        let summary = format!("{}, {messages}{hidden}. Ctrl-C ends the run.", moment(Some(now)));
        Document::new("upheld watch").summary(summary).with(Section::new("").with(table))
    }
}

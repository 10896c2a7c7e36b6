//! A watch with the source that feeds it.

use std::io::Read;
use std::time::{Duration, Instant};

use upheld_live::{TableFeed, TableNews};
use upheld_recording::{LiveTable, Options};
use upheld_report::{Document, Findings, Section, Status, count};
use upheld_signal::{Query, RuleResult, Time, Timebase, Verdict, nearest_names};
use upheld_spec::{Program, Spec};

use super::{Decision, Settings, Watch};
use crate::check::{finding, get_rule_status};
use crate::unseen::mark_rules_using;
use crate::{Error, Result, Rules};

pub trait Session {
    fn timebase(&self) -> Timebase;

    /// Why some rules are not evaluated, as far as that is known before the first message.
    fn list_rule_errors(&self) -> Vec<String> {
        Vec::new()
    }

    /// Judges what comes within `wait`, and gives how many messages that was, or `None` once the source has ended.
    fn poll(&mut self, wait: Duration, hear: &mut dyn FnMut(Decision)) -> Result<Option<usize>>;

    /// Ends the run. `complete` says that whoever ends it has not cut it off.
    fn finish(self: Box<Self>, complete: bool, hear: &mut dyn FnMut(Decision)) -> Summary;
}

#[derive(Debug, Default)]
pub struct Summary {
    pub timebase: Timebase,
    pub duration: Time,
    pub rules: Vec<RuleResult>,
    pub warnings: Vec<String>,
    /// Names that never came, unless only a `warn` uses them. With any, the results are no answer to the spec.
    pub errors: Vec<String>,
    /// The source was cut off, so it is not upheld even if every rule is a `warn`.
    pub is_damaged: bool,
}

impl Summary {
    /// The worst verdict, or `None` after an error. A `warn` does not count.
    pub fn verdict(&self) -> Option<Verdict> {
        let best_possible = if self.is_damaged { Verdict::Inconclusive } else { Verdict::Upheld };
        let worst = Verdict::worst(self.rules.iter().map(|rule| (rule.severity, rule.verdict)));
        self.errors.is_empty().then_some(worst.max(best_possible))
    }

    pub fn document(&self) -> Document {
        let findings = Findings::new(self.rules.iter().map(|rule| finding(rule, self.timebase)));
        let tally = Status::tally(self.rules.iter().map(get_rule_status));
        Document::new("upheld watch").summary(tally).with(Section::new("").with(findings))
    }

    /// Adds the results of a watch over `query`.
    pub(super) fn end(&mut self, watch: Watch, query: &Query, complete: bool, mut hear: &mut dyn FnMut(Decision)) {
        for (stream, late) in query.streams.iter().zip(watch.unjudged()).filter(|(_, late)| *late > 0) {
            let topic = if stream.topic.is_empty() { String::new() } else { format!(" on {}", stream.topic) };
            let late = count(late, "message");
            self.warnings.push(format!("{late}{topic} came later than --lateness allows, or never"));
        }
        // What still waits for late messages is about to be judged too.
        let reached = watch.newest.map_or(0, |newest| newest.saturating_sub(watch.oldest));
        self.duration = self.duration.max(watch.duration()).max(reached);
        self.rules.extend(watch.finish(complete, &mut hear));
    }
}

/// Watches CSV, JSON Lines or any other text table.
pub struct TableSession {
    feed: TableFeed,
    watch: Watch,
    spec: Spec,
    program: Program,
    missing_names: Option<Error>,
    last_news: Instant,
}

impl TableSession {
    /// Waits for the first row, which shows what the columns are.
    pub fn open(
        rules: &Rules,
        source: impl Read + Send + 'static,
        options: &Options,
        settings: &Settings,
    ) -> Result<Self> {
        rules.refuse_rules_across_runs()?;
        let table = LiveTable::open(source, &rules.reading(options))?;
        if rules.spec.has_glob() && table.catalogue().unlisted != Default::default() {
            let why = "a pattern of names cannot be matched in a stream that may still bring new ones";
            return Err(Error::Refused(format!("{why}: list the names, as in `for x in [a, b]`")));
        }
        let (program, missing_names) = rules.bind_available(table.catalogue(), false)?;
        settings.refuse_unread_topics(program.query.streams.iter().map(|stream| &stream.topic))?;
        let (feed, watch) = (TableFeed::start(table.read(&program.query)?), Watch::new(&program, settings));
        Ok(Self { feed, watch, spec: rules.spec.clone(), program, missing_names, last_news: Instant::now() })
    }
}

impl Settings {
    pub(super) fn refuse_unread_topics<'a>(&self, read: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
        let Some((name, _)) = self.topic_lateness.iter().find(|(name, _)| !read.clone().any(|topic| topic == name))
        else {
            return Ok(());
        };
        let hint = nearest_names(name, read).first().map(|near| format!(": did you mean {near}?")).unwrap_or_default();
        Err(Error::Refused(format!("--lateness names `{name}`, and the rules read no such topic or event{hint}")))
    }
}

impl Session for TableSession {
    fn timebase(&self) -> Timebase {
        self.program.timebase
    }

    fn list_rule_errors(&self) -> Vec<String> {
        let rules = self.program.rules.iter();
        rules.filter_map(|rule| Some(format!("`{}` is not judged: {}", rule.name, rule.error.as_ref()?))).collect()
    }

    fn poll(&mut self, wait: Duration, mut hear: &mut dyn FnMut(Decision)) -> Result<Option<usize>> {
        Ok(match self.feed.poll(wait)? {
            TableNews::Rows(arrived) => {
                self.watch.push(&arrived, &mut hear)?;
                self.last_news = Instant::now();
                Some(arrived.stamps.len())
            }
            TableNews::Quiet => {
                self.watch.wait(self.last_news.elapsed(), &mut hear);
                Some(0)
            }
            TableNews::Ended => None,
        })
    }

    fn finish(self: Box<Self>, complete: bool, hear: &mut dyn FnMut(Decision)) -> Summary {
        let (ending, mut summary) = (self.feed.ending(), Summary { timebase: self.timebase(), ..Summary::default() });
        summary.end(self.watch, &self.program.query, complete && ending.cut_off.is_none(), hear);
        summary.errors.extend(self.missing_names.map(|error| error.to_string()));
        for name in &ending.unseen {
            let variants = ending.case_variants.iter().filter(|(expected, _)| expected == name);
            let error = match self.program.find_case_variant(name, variants.map(|(_, variant)| variant)) {
                Some(variant) => format!("`{name}` never came; did you mean `{variant}`?"),
                None if self.program.optional.contains(name) => continue,
                None => {
                    format!("`{name}` never came; if it is an event that a run may lack, declare `optional {name}`")
                }
            };
            if mark_rules_using(name, &error, &self.spec, &mut summary.rules) {
                summary.errors.push(error);
            }
        }
        summary.is_damaged = ending.cut_off.is_some();
        summary.warnings.extend(ending.cut_off.into_iter().chain(ending.warning));
        summary
    }
}

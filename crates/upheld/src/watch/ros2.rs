//! Watching ROS 2, where a topic's type is only known once someone publishes it.
//!
//! Rules are bound in groups, as their topics are discovered. A later group first catches up on what it has missed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use upheld_live::ros2::{Message, Ros2};
use upheld_recording::{Arrived, LiveMessages, MessageDecoder, Options};
use upheld_signal::{Clock, Severity, Time, Timebase, Verdict};
use upheld_spec::syntax::{Expr, Form};
use upheld_spec::{Program, Spec, matches_glob};

use super::{Decision, Session, Settings, Summary, Watch};

use crate::{Result, Rules};

/// How long after the first topic of the spec is discovered the run waits for the others.
const SETTLING: Duration = Duration::from_secs(2);
const DISCOVER_EVERY: Duration = Duration::from_millis(20);
const MAX_BACKLOG_BYTES: usize = 64 << 20;

pub struct RosSession {
    ros: Ros2,
    rules: Rules,
    options: Options,
    settings: Settings,
    /// The topics, or patterns of topics, that each rule names.
    named: Vec<BTreeSet<String>>,
    topics: BTreeMap<String, String>,
    discovered_at: Instant,
    first_found_at: Option<Instant>,
    has_begun: bool,
    /// The rules that are in no group yet.
    waiting: Vec<usize>,
    groups: Vec<Group>,
    /// Every message so far, while a rule is waiting and they are not too many.
    backlog: Option<(Vec<Message>, usize)>,
    /// Why some rules cannot be called upheld.
    doubts: BTreeMap<usize, Doubt>,
}

struct Doubt {
    note: String,
    /// What was not judged may have been the very response, or the cause, that a violation lacks.
    may_excuse: bool,
}

struct Group {
    places: Vec<usize>,
    program: Program,

    decoder: MessageDecoder,
    watch: Watch,
    /// The stamp of each stream's last message.
    last_stamps: Vec<Option<Time>>,
    /// Latched messages from before their topic was heard, which wait for the next message that is not one.
    early: Vec<Arrived>,
    last_news: Instant,
}

impl RosSession {
    pub fn new(rules: &Rules, ros: Ros2, options: &Options, settings: &Settings) -> Result<Self> {
        rules.refuse_rules_across_runs()?;
        let named: Vec<_> =
            rules.spec.rules.iter().map(|rule| find_topics(&rules.spec, rule.root_expressions())).collect();
        if !rules.spec.has_glob() {
            settings.refuse_unread_topics(named.iter().flatten())?;
        }
        let session = Self {
            ros,
            rules: rules.clone(),
            options: options.clone(),
            settings: settings.clone(),
            waiting: (0..named.len()).collect(),
            named,
            topics: BTreeMap::new(),
            discovered_at: Instant::now(),
            first_found_at: None,
            has_begun: false,
            groups: Vec::new(),
            backlog: Some((Vec::new(), 0)),
            doubts: BTreeMap::new(),
        };
        // What is wrong whatever topics may come is said at once.
        if session.named.iter().all(BTreeSet::is_empty) {
            session.bind(&session.waiting, &session.messages()?)?;
        }
        Ok(session)
    }

    fn messages(&self) -> Result<LiveMessages> {
        Ok(LiveMessages::new(&self.topics.iter().collect::<Vec<_>>(), &self.options)?)
    }

    fn bind(&self, places: &[usize], messages: &LiveMessages) -> Result<Program> {
        let mut rules = self.rules.clone();
        rules.spec.rules = places.iter().map(|&place| self.rules.spec.rules[place].clone()).collect();
        rules.spec.freshness.retain(|declaration| self.find_undiscovered_topics(&declaration.target).next().is_none());
        rules.bind(messages.catalogue(), false)
    }

    fn find_undiscovered_topics(&self, expr: &Expr) -> impl Iterator<Item = String> {
        let names = find_topics(&self.rules.spec, [expr]).into_iter();
        names.filter(|name| !self.topics.keys().any(|topic| matches_glob(name, topic)))
    }

    /// What it stands for can change as topics appear.
    fn is_open(&self, name: &str) -> bool {
        name.contains('*') || self.rules.spec.optional.iter().any(|optional| optional.text == name)
    }

    fn discover(&mut self, hear: &mut dyn FnMut(Decision)) -> Result<()> {
        let topics = self.ros.discover();
        let mut has_news = !topics.keys().eq(self.topics.keys());
        (self.topics, self.discovered_at) = (topics, Instant::now());
        if !self.has_begun {
            let names = || self.named.iter().flatten();
            let is_there = |name: &String| self.topics.contains_key(name);
            if names().any(|name| self.topics.keys().any(|topic| matches_glob(name, topic))) {
                self.first_found_at.get_or_insert_with(Instant::now);
            }
            self.has_begun = names().all(is_there) || self.first_found_at.is_some_and(|at| at.elapsed() > SETTLING);
            has_news = true;
        }
        if !self.has_begun {
            return Ok(());
        }
        if has_news {
            self.regroup(hear)?;
        }
        let is_read = |topic: &str| {
            self.groups.iter().flat_map(|group| &group.program.query.streams).any(|stream| stream.topic == topic)
        };
        let is_named = |topic: &str| self.named.iter().any(|names| names.contains(topic));
        // A rule that waits for one topic must be able to catch up on all its others.
        let awaited = || self.waiting.iter().flat_map(|&place| &self.named[place]);
        let is_awaited = |topic: &str| awaited().any(|name| matches_glob(name, topic));
        let is_clock = |topic: &str| topic == "/clock" && self.rules.spec.clock == Clock::Header;
        Ok(self.ros.subscribe(|topic| is_read(topic) || is_named(topic) || is_awaited(topic) || is_clock(topic))?)
    }

    fn regroup(&mut self, hear: &mut dyn FnMut(Decision)) -> Result<()> {
        let (messages, mut ready) = (self.messages()?, Vec::new());
        for (place, names) in self.named.iter().enumerate() {
            let group = self.groups.iter().find(|group| group.places.contains(&place));
            let is_open = names.iter().any(|name| self.is_open(name));
            if let Some(group) = group.filter(|_| is_open) {
                let streams = self.bind(&[place], &messages).map(|program| program.query.streams).unwrap_or_default();
                if let Some(new) =
                    streams.iter().find(|new| group.program.query.streams.iter().all(|old| old.topic != new.topic))
                {
                    let note = format!("{} appeared after the rule had begun, and was not judged", new.topic);
                    let may_excuse = self.rules.spec.optional.iter().any(|optional| names.contains(&optional.text));
                    self.doubts.entry(place).or_insert(Doubt { note, may_excuse });
                }
            } else if group.is_none()
                && names.iter().all(|name| self.topics.contains_key(name) || self.is_open(name))
                && (!is_open || self.bind(&[place], &messages).is_ok())
            {
                ready.push(place);
            }
        }
        if ready.is_empty() {
            return Ok(());
        }
        let program = self.bind(&ready, &messages)?;
        self.waiting.retain(|place| !ready.contains(place));
        let mut group = Group {
            places: ready,
            decoder: messages.decoder(&program.query)?,
            watch: Watch::new(&program, &self.settings),
            last_stamps: vec![None; program.query.streams.len()],
            program,

            early: Vec::new(),
            last_news: Instant::now(),
        };
        match &self.backlog {
            Some((backlog, _)) => backlog.iter().try_for_each(|message| group.push(message, hear))?,
            None => self.doubts.extend(group.places.iter().map(|&place| {
                let note = "one of its topics appeared so late that what came before was not judged".to_owned();
                (place, Doubt { note, may_excuse: true })
            })),
        }
        self.groups.push(group);
        Ok(())
    }
}

impl Group {
    fn push(&mut self, message: &Message, hear: &mut dyn FnMut(Decision)) -> Result<()> {
        let streams = self.decoder.push(&message.topic, message.logged, message.published, &message.bytes)?;

        let mut stamps: Vec<_> = streams.iter().flat_map(|stream| &stream.stamps).copied().collect();
        if self.program.query.clock == Clock::Log {
            stamps = vec![message.logged; stamps.len().max(1)];
        }
        let mut is_first = true;
        for (number, stream) in
            streams.iter().enumerate().filter(|(number, _)| self.program.query.streams[*number].topic == message.topic)
        {
            let last = &mut self.last_stamps[number];
            is_first &= last.is_none();
            if let Some(from) = last.or(self.watch.newest()).filter(|_| message.follows_gap) {
                self.watch.miss(number, from, &mut renumbered(&self.places, hear));
            }
            *last = stream.stamps.last().copied().or(*last);
        }
        let Some(&stamp) = stamps.first() else { return Ok(()) };
        // A map may have been stamped hours ago. It gives an initial value, and does not start the run.
        if message.is_latched && is_first && self.program.query.clock != Clock::Log {
            self.early.push(Arrived { stamps, streams });
            return Ok(());
        }
        self.push_early(stamp, hear)?;
        self.watch.push(&Arrived { stamps, streams }, &mut renumbered(&self.places, hear))?;
        self.last_news = Instant::now();
        Ok(())
    }

    fn push_early(&mut self, now: Time, hear: &mut dyn FnMut(Decision)) -> Result<()> {
        for mut early in self.early.drain(..) {
            let all = early.streams.iter_mut().flat_map(|stream| &mut stream.stamps).chain(&mut early.stamps);
            all.for_each(|old| *old = now.max(*old));
            self.watch.push(&early, &mut renumbered(&self.places, hear))?;
        }
        Ok(())
    }
}

/// Hears a group's decisions under their rules' places in the spec.
fn renumbered<'a>(places: &'a [usize], hear: &'a mut dyn FnMut(Decision)) -> impl FnMut(Decision) + 'a {
    move |decision| hear(Decision { rule: places[decision.rule], ..decision })
}

impl Session for RosSession {
    fn timebase(&self) -> Timebase {
        Timebase::Nanoseconds
    }

    fn poll(&mut self, wait: Duration, hear: &mut dyn FnMut(Decision)) -> Result<Option<usize>> {
        if self.discovered_at.elapsed() > DISCOVER_EVERY {
            self.discover(hear)?;
        }
        let messages = self.ros.take(wait)?;
        for group in &mut self.groups {
            messages.iter().try_for_each(|message| group.push(message, hear))?;
            let mut hear = renumbered(&group.places, hear);
            match group.program.query.clock {
                Clock::Log => group.watch.advance(self.ros.clock(), &mut hear),
                Clock::Header | Clock::Publish => group.watch.wait(group.last_news.elapsed(), &mut hear),
            }
        }
        let count = messages.len();
        if let Some((backlog, bytes)) = &mut self.backlog {
            *bytes += messages.iter().map(|message| size_of::<Message>() + message.bytes.len()).sum::<usize>();
            backlog.extend(messages);
        }
        self.backlog.take_if(|(_, bytes)| self.waiting.is_empty() || *bytes > MAX_BACKLOG_BYTES);
        Ok(Some(count))
    }

    fn finish(self: Box<Self>, complete: bool, hear: &mut dyn FnMut(Decision)) -> Summary {
        let mut summary = Summary::default();
        if !self.waiting.is_empty() {
            let unbound = self.messages().and_then(|messages| self.bind(&self.waiting, &messages)).err();
            let is_required = self.waiting.iter().any(|&index| self.rules.spec.rules[index].severity == Severity::Rule);
            let messages = if is_required { &mut summary.errors } else { &mut summary.warnings };
            messages.push(unbound.map_or("no message had come yet".to_owned(), |error| error.to_string()));
        }
        let expiring = self.rules.spec.freshness.iter().filter(|declaration| declaration.expiry.is_some());
        let undiscovered = expiring.flat_map(|declaration| self.find_undiscovered_topics(&declaration.target));
        let unused =
            undiscovered.filter(|name| !self.is_open(name) && self.named.iter().all(|names| !names.contains(name)));
        summary.errors.extend(unused.map(|name| format!("`expire` names `{name}`, which was never discovered")));
        let mut all_places = Vec::new();
        for mut group in self.groups {
            if let Some(newest) = group.watch.newest() {
                summary.errors.extend(group.push_early(newest, hear).err().map(|error| error.to_string()));
            }
            let Group { places, program, watch, .. } = group;
            summary.end(watch, &program.query, complete, &mut renumbered(&places, hear));

            all_places.extend(places);
        }
        let mut results: BTreeMap<_, _> = all_places.into_iter().zip(summary.rules).collect();
        for (place, doubt) in self.doubts {
            results.entry(place).and_modify(|result| {
                if result.verdict == Verdict::Upheld || doubt.may_excuse {
                    result.verdict = Verdict::Inconclusive;
                }
                result.notes.push(doubt.note);
            });
        }
        Summary { rules: results.into_values().collect(), ..summary }
    }
}

/// The topics that `roots` name, also through `let`s.
fn find_topics<'a>(spec: &'a Spec, roots: impl IntoIterator<Item = &'a Expr>) -> BTreeSet<String> {
    let topics = spec.find_expressions(roots).into_iter().filter_map(|expr| match &expr.form {
        Form::Name(name) if name.starts_with('/') => Some(name.clone()),
        _ => None,
    });
    topics.collect()
}

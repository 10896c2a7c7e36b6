//! What is noted of every message, read or not: counts, damage, and where the run begins and ends.

use std::collections::{BTreeMap, HashMap};

use multiversion::multiversion;
use upheld_signal::{Catalogue, SECOND, Time, Timebase};

use crate::Damage;
use crate::clock::CLOCK_TOPIC;
use crate::format::Extent;
use crate::reset::{ResetDetector, ResetLimit, TopicKind};

/// Stamps of 0 were not set if the next comes this much later.
const UNSET_GAP: Time = 3600 * SECOND;
/// In a flight log, at most `LONE_COUNT` stamps that lie `LONE_GAP` from all others are strays.
const LONE_GAP: Time = 10 * SECOND;
const LONE_COUNT: u64 = 8;

/// The stamps of one topic, in file order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    pub messages: u64,
    /// The least and greatest stamps, or 0 with no messages.
    pub first: Time,
    pub last: Time,
    pub longest_gap: Time,
    /// Stamps less than the one before.
    pub step_backs: u64,
    /// Stamps equal to the one before.
    pub repeats: u64,
    pub zeros: u64,
    #[serde(skip)]
    previous: Time,
    /// The least stamp above 0, or 0.
    #[serde(skip)]
    pub(crate) first_set: Time,
    #[serde(skip)]
    pub(crate) longest_gap_end: Time,
    #[serde(skip)]
    resets: ResetDetector,
}

impl Tally {
    /// Messages per second, or per row.
    pub fn rate(&self, timebase: Timebase) -> Option<f64> {
        let duration = self.last.saturating_sub(self.first);
        (duration > 0).then(|| (self.messages - 1) as f64 / timebase.as_f64(duration))
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, stamp: Time) {
        if stamp < self.last || self.first_set == 0 {
            self.count_irregular(stamp);
            return;
        }
        if stamp - self.last > self.longest_gap {
            (self.longest_gap, self.longest_gap_end) = (stamp - self.last, stamp);
        }
        // In an event log, stamps repeat at random, and a branch on that would often be mispredicted.
        self.repeats += u64::from(stamp == self.previous);
        self.messages += 1;
        (self.last, self.previous) = (stamp, stamp);
    }

    /// The same for many, which takes a few vector instructions if they are in order.
    #[inline(always)]
    pub(crate) fn count_many(&mut self, stamps: &[Time]) {
        let [first, .., last] = *stamps else { return stamps.iter().for_each(|stamp| self.count(*stamp)) };
        self.count(first);
        let Some((longest, repeats)) = gaps(stamps).filter(|_| first > 0 && first == self.last) else {
            return stamps[1..].iter().for_each(|stamp| self.count(*stamp));
        };
        if longest > self.longest_gap {
            let end = stamps.windows(2).find(|pair| pair[1] - pair[0] == longest).map_or(last, |pair| pair[1]);
            (self.longest_gap, self.longest_gap_end) = (longest, end);
        }
        self.repeats += repeats;
        (self.messages, self.last, self.previous) = (self.messages + stamps.len() as u64 - 1, last, last);
    }

    /// Counts one of the first stamps, or one that steps back.
    #[cold]
    fn count_irregular(&mut self, stamp: Time) {
        if self.messages == 0 {
            (self.first, self.last) = (stamp, stamp);
        } else {
            if stamp < self.last {
                let mut resets = self.resets;
                resets.observe(stamp, self);
                self.resets = resets;
            } else if stamp.saturating_sub(self.last) > self.longest_gap {
                (self.longest_gap, self.longest_gap_end) = (stamp.saturating_sub(self.last), stamp);
            }
            (self.first, self.last) = (self.first.min(stamp), self.last.max(stamp));
            self.step_backs += u64::from(stamp < self.previous);
            self.repeats += u64::from(stamp == self.previous);
        }
        if stamp > 0 && (stamp < self.first_set || self.first_set == 0) {
            self.first_set = stamp;
        }
        self.zeros += u64::from(stamp == 0);
        self.messages += 1;
        self.previous = stamp;
    }

    pub(crate) fn step_back_warning(&self, topic: &str, clock: &str) -> Option<String> {
        let whose = if topic.is_empty() { "time".to_owned() } else { format!("the {clock} of {topic}") };
        let times = if self.step_backs == 1 { "once".to_owned() } else { format!("{} times", self.step_backs) };
        (self.step_backs > 0).then(|| format!("{whose} steps back {times}; rules see the samples sorted by stamp"))
    }
}

/// The longest gap between stamps and the number of repeats, if they are in order.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn gaps(stamps: &[Time]) -> Option<(Time, u64)> {
    let (mut longest, mut repeats, mut step_backs) = (0, 0, 0);
    for (earlier, later) in stamps.iter().zip(&stamps[1..]) {
        longest = later.wrapping_sub(*earlier).max(longest);
        repeats += u64::from(later == earlier);
        step_backs += u64::from(later < earlier);
    }
    (step_backs == 0).then_some((longest, repeats))
}

pub(crate) struct Survey {
    pub extent: Extent,
    has_events: bool,
    /// The catalogue's topics, then the unlisted ones.
    pub topics: Vec<(String, Tally)>,
    pub numbers: HashMap<String, usize>,
    /// Of the messages and lost spans that make up the run.
    pub all: Reach,
    /// A flight log's stamps, by the multiple of `LONE_GAP` before them.
    crowds: BTreeMap<Time, Crowd>,
    /// The crowd that the latest stamps fell in, not yet added to `crowds`.
    crowd: Option<(Time, Crowd)>,
    pub damage: Vec<Damage>,
    /// The first and last stamp of every lost span. `damage` lists only the first few.
    pub lost: Vec<(Time, Time)>,
    pub cut_off: bool,
    pub warnings: Vec<String>,
    pub unseen: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Reach {
    first: Time,
    pub last: Time,
    /// The least stamp above 0.
    first_set: Time,
    /// The last in file order.
    pub latest: Option<Time>,
}

#[derive(Clone, Copy)]
struct Crowd {
    first: Time,
    last: Time,
    count: u64,
}

impl Crowd {
    #[inline]
    fn absorb(&mut self, other: Self) {
        *self = Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            count: self.count + other.count,
        };
    }
}

impl Survey {
    pub fn new(catalogue: &Catalogue, extent: Extent) -> Self {
        let mut survey = Self {
            extent,
            has_events: catalogue.event_column.is_some(),
            topics: Vec::new(),
            numbers: HashMap::new(),
            all: Reach { first: Time::MAX, last: Time::MIN, first_set: Time::MAX, latest: None },
            crowds: BTreeMap::new(),
            crowd: None,
            damage: Vec::new(),
            lost: Vec::new(),
            cut_off: false,
            warnings: Vec::new(),
            unseen: Vec::new(),
        };
        catalogue.topics.iter().for_each(|topic| _ = survey.add_topic(&topic.name));
        survey
    }

    /// Returns the topic's index.
    pub fn add_topic(&mut self, name: &str) -> usize {
        let mut tally = Tally::default();
        tally.resets.kind = match self.extent {
            Extent::Messages if !name.is_empty() => TopicKind::Events,
            Extent::Messages if self.has_events => TopicKind::Unordered,
            Extent::Messages => TopicKind::Rows,
            Extent::Ros | Extent::Flight { .. } => TopicKind::Messages,
        };
        self.numbers.insert(name.to_owned(), self.topics.len());
        self.topics.push((name.to_owned(), tally));
        self.topics.len() - 1
    }

    /// Where time starts again: on a topic that `is_read`, or on topics that have most of the messages.
    pub fn find_reset(&self, is_read: impl Fn(&str) -> bool) -> Option<ResetLimit> {
        let ordered = || self.topics.iter().filter(|(_, tally)| tally.resets.kind != TopicKind::Unordered);
        let resets: Vec<_> = ordered()
            .filter_map(|(name, tally)| Some((name, tally.messages, tally.resets.find_reset(tally)?)))
            .collect();
        let total_count: u64 = ordered().map(|(_, tally)| tally.messages).sum();
        let is_majority = resets.iter().map(|(_, count, _)| count).sum::<u64>() * 2 > total_count;
        let relevant = resets.into_iter().filter(|(name, ..)| is_majority || is_read(name));
        relevant.max_by_key(|(_, count, _)| *count).map(|(name, _, reset)| ResetLimit::new(name.clone(), reset))
    }

    pub fn tally(&self, topic: &str) -> Tally {
        self.numbers.get(topic).map_or_else(Tally::default, |&number| self.topics[number].1)
    }

    /// Makes the run reach `stamp`.
    #[inline(always)]
    pub fn extend(&mut self, stamp: Time) {
        let all = &mut self.all;
        if stamp < all.first_set {
            all.first = all.first.min(stamp);
            all.first_set = if stamp > 0 { stamp } else { all.first_set };
        }
        (all.last, all.latest) = (all.last.max(stamp), Some(stamp));
        let lone = Crowd { first: stamp, last: stamp, count: 1 };
        match (self.extent, &mut self.crowd) {
            (Extent::Flight { start }, _) if start.is_some_and(|start| stamp < start) => {}
            (_, Some((from, crowd))) if (stamp.wrapping_sub(*from) as u64) < LONE_GAP as u64 => crowd.absorb(lone),
            (Extent::Flight { .. }, crowd) => {
                file(&mut self.crowds, crowd.replace((stamp.saturating_sub(stamp.rem_euclid(LONE_GAP)), lone)));
            }
            _ => {}
        }
    }

    /// Counts messages of one topic, and makes the run reach them. It is not for flight logs.
    pub fn count_all(&mut self, topic: usize, stamps: &[Time]) {
        let mut tally = self.topics[topic].1;
        tally.count_many(stamps);
        self.topics[topic].1 = tally;
        if let Some(&latest) = stamps.last() {
            let set = Some(tally.first_set).filter(|first| *first > 0);
            set.into_iter().chain([tally.first, tally.last, latest]).for_each(|stamp| self.extend(stamp));
        }
    }

    /// The run's first and last stamp on the log clock, from the messages so far.
    pub fn span(&self) -> Option<(Time, Time)> {
        let Reach { first, last, first_set, latest } = self.all;
        match self.extent {
            Extent::Flight { start } => self.flight_span(start),
            _ if latest.is_none() => None,
            Extent::Ros if first == 0 => {
                let clock = self.tally(CLOCK_TOPIC);
                let runs_from_zero = clock.zeros > 0 && clock.first_set <= SECOND;
                let start = match clock.first_set {
                    0 if first_set > UNSET_GAP && first_set <= last => first_set,
                    _ if runs_from_zero => 0,
                    start => start,
                };
                Some((start, last))
            }
            Extent::Ros | Extent::Messages => Some((first, last)),
        }
    }

    fn flight_span(&self, start: Option<Time>) -> Option<(Time, Time)> {
        let mut crowds = self.crowds.clone();
        file(&mut crowds, self.crowd);
        let mut groups: Vec<Crowd> = Vec::new();
        for crowd in crowds.into_values() {
            match groups.last_mut() {
                Some(group) if crowd.first.saturating_sub(group.last) <= LONE_GAP => group.absorb(crowd),
                _ => groups.push(crowd),
            }
        }
        let Some(largest) = groups.iter().map(|group| group.count).max() else {
            let only = self.topics.iter().filter(|(_, tally)| tally.messages > 0).map(|(_, tally)| tally.last).max()?;
            return Some((start.unwrap_or(only), start.unwrap_or(only)));
        };
        groups.retain(|group| group.count > LONE_COUNT || group.count * 4 >= largest);
        Some((start.unwrap_or(groups[0].first), groups[groups.len() - 1].last))
    }
}

#[cold]
fn file(crowds: &mut BTreeMap<Time, Crowd>, new: Option<(Time, Crowd)>) {
    if let Some((key, new)) = new {
        crowds.entry(key).and_modify(|crowd| crowd.absorb(new)).or_insert(new);
    }
}

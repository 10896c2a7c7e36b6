//! Intervals that wait for partners, indexed by key and end.

use std::collections::{BTreeMap, BTreeSet};

use upheld_signal::Time;

use super::flow::{Certainty, Frontier, Interval};
use super::key::Key;
use super::relation::Zone;

#[derive(Clone)]
pub struct Entry {
    pub interval: Interval,
    /// The key that partners share.
    pub key: Option<Key>,
    /// Tells it from the other members of its set.
    pub number: u64,
    /// The surest partner so far.
    pub partner: Option<Certainty>,
}

/// An entry's end and number.
pub type Ticket = (Time, u64);

#[derive(Clone, Default)]
pub struct Shelf {
    entries: BTreeMap<Ticket, Entry>,
    /// Of those that have a key.
    by_key: BTreeSet<(Key, Ticket)>,
    begins: BTreeSet<(Time, u64)>,
    longest: Time,
}

impl Shelf {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn put(&mut self, entry: Entry) {
        let (begin, ticket) = (entry.interval.begin, (entry.interval.end, entry.number));
        self.longest = self.longest.max(ticket.0.saturating_sub(begin));
        self.by_key.extend(entry.key.clone().map(|key| (key, ticket)));
        self.begins.insert((begin, entry.number));
        self.entries.insert(ticket, entry);
    }

    pub fn take(&mut self, ticket: Ticket) -> Option<Entry> {
        let entry = self.entries.remove(&ticket)?;
        entry.key.clone().map(|key| self.by_key.remove(&(key, ticket)));
        self.begins.remove(&(entry.interval.begin, entry.number));
        Some(entry)
    }

    /// The entry that ends first, if that end passes `test`.
    pub fn take_first_if(&mut self, test: impl Fn(Time) -> bool) -> Option<Entry> {
        let &ticket = self.entries.keys().next().filter(|(end, _)| test(*end))?;
        self.take(ticket)
    }

    pub fn get_mut(&mut self, ticket: Ticket) -> Option<&mut Entry> {
        self.entries.get_mut(&ticket)
    }

    /// Of the entry with this key that ends first.
    pub fn first_with(&self, key: &Key) -> Option<Ticket> {
        let (found, ticket) = self.by_key.range((key.clone(), (Time::MIN, 0))..).next()?;
        (found == key).then_some(*ticket)
    }

    /// The entries with this key in `zone`, in the order of their ends.
    pub fn find<'a>(&'a self, key: Option<&Key>, zone: &Zone) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let [earliest, latest] = zone.begins;
        let (first, last) = ((zone.ends[0], 0), (zone.ends[1].min(latest.saturating_add(self.longest)), u64::MAX));
        let is_possible = first <= last && earliest <= latest && !self.entries.is_empty();
        let keyless = (is_possible && key.is_none()).then(|| self.entries.range(first..=last).map(|(_, entry)| entry));
        let keyed = key.filter(|_| is_possible).map(|key| {
            self.by_key.range((key.clone(), first)..=(key.clone(), last)).map(|(_, ticket)| &self.entries[ticket])
        });
        let all = keyless.into_iter().flatten().chain(keyed.into_iter().flatten());
        all.filter(move |entry| (earliest..=latest).contains(&entry.interval.begin))
    }

    /// `frontier`, moved back to admit all its entries.
    pub fn holding(&self, frontier: Frontier) -> Frontier {
        let firsts = self.begins.first().zip(self.entries.keys().next());
        firsts.map_or(frontier, |(&(begin, _), &(end, _))| frontier.admitting(begin, end))
    }
}

//! The starts that wait for their ends: found by key, or oldest first, each in constant time.

use hashbrown::HashTable;
use upheld_signal::Time;

use super::flow::{Certainty, Interval};
use super::formula::Cell;
use super::key::Key;

/// Keys and starts that are done with stay until there are this many more of them than twice the waiting starts.
const SPARE_KEYS: usize = 4_096;
const SPARE_STARTS: usize = 256;
const NOWHERE: Place = Place(u32::MAX);

/// Stands for a key until the next [`OpenStarts::tidy`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyNumber(u32);

/// The number of a key that is missing.
pub const KEYLESS: KeyNumber = KeyNumber(0);

/// Stands for a start, likewise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(u32);

#[derive(Clone)]
pub struct OpenStarts {
    numbers: HashTable<KeyNumber>,
    queues: Vec<Queue>,
    /// In their order. None before `oldest` waits, and those from `opened` on are yet to come.
    starts: Vec<Start>,
    oldest: usize,
    opened: usize,
    waiting: usize,
    /// How many more keys [`Self::register_key`] may report as new. It is 0 by the time that any key is dropped.
    new_key_budget: usize,
    /// The first start of the run is an edge that is only assumed, and has not been made into an interval yet.
    is_first_assumed: bool,
}

/// One key's oldest and newest waiting starts.
#[derive(Clone)]
struct Queue {
    key: Option<Key>,
    first: Place,
    last: Place,
    has_occurred: bool,
}

#[derive(Clone)]
struct Start {
    begin: Time,
    key: KeyNumber,
    cells: Box<[Cell]>,
    is_taken: bool,
    /// The next with its key.
    next: Place,
}

impl Default for OpenStarts {
    fn default() -> Self {
        let queues = vec![Queue { key: None, first: NOWHERE, last: NOWHERE, has_occurred: false }];
        Self {
            numbers: HashTable::new(),
            queues,
            starts: Vec::new(),
            oldest: 0,
            opened: 0,
            waiting: 0,
            new_key_budget: 0,
            is_first_assumed: false,
        }
    }
}

impl OpenStarts {
    pub fn tracking_new_keys() -> Self {
        Self { new_key_budget: SPARE_KEYS, ..Self::default() }
    }

    /// Returns whether this is the first event with `key`, for the first [`SPARE_KEYS`] keys of a run.
    #[inline(always)]
    pub fn register_key(&mut self, key: KeyNumber) -> bool {
        let is_new = self.new_key_budget > 0 && !std::mem::replace(&mut self.queues[key.0 as usize].has_occurred, true);
        self.new_key_budget -= usize::from(is_new);
        is_new
    }

    pub fn mark_first_assumed(&mut self) {
        self.is_first_assumed |= self.starts.is_empty();
    }

    #[inline(always)]
    pub fn number(&mut self, key: &Key) -> KeyNumber {
        self.find(key).unwrap_or_else(|| self.enter(key.clone()))
    }

    #[inline(always)]
    fn find(&self, key: &Key) -> Option<KeyNumber> {
        self.numbers
            .find(
                key.digest(),
                #[inline(always)]
                |&number| self.key(number) == Some(key),
            )
            .copied()
    }

    fn enter(&mut self, key: Key) -> KeyNumber {
        let Self { numbers, queues, .. } = self;
        let number = KeyNumber(queues.len() as u32);
        numbers.insert_unique(key.digest(), number, |own| queues[own.0 as usize].key.as_ref().map_or(0, Key::digest));
        queues.push(Queue { key: Some(key), first: NOWHERE, last: NOWHERE, has_occurred: false });
        number
    }

    #[inline(always)]
    pub fn key(&self, number: KeyNumber) -> Option<&Key> {
        self.queues[number.0 as usize].key.as_ref()
    }

    /// Lists the starts that [`Self::open_next`] will open.
    pub fn expect(&mut self, starts: impl Iterator<Item = (Time, KeyNumber, Box<[Cell]>)>) {
        self.starts.extend(starts.map(|(begin, key, cells)| Start {
            begin,
            key,
            cells,
            is_taken: false,
            next: NOWHERE,
        }));
    }

    #[inline(always)]
    pub fn open_next(&mut self, key: KeyNumber) {
        let (queue, place) = (&mut self.queues[key.0 as usize], Place(self.opened as u32));
        if queue.first == NOWHERE {
            queue.first = place;
        } else {
            self.starts[queue.last.0 as usize].next = place;
        }
        queue.last = place;
        self.opened += 1;
        self.waiting += 1;
    }

    /// The oldest start with this key.
    #[inline(always)]
    pub fn take(&mut self, key: KeyNumber) -> Option<Place> {
        let queue = &mut self.queues[key.0 as usize];
        let start = self.starts.get_mut(queue.first.0 as usize)?;
        start.is_taken = true;
        self.waiting -= 1;
        Some(std::mem::replace(&mut queue.first, start.next))
    }

    pub fn take_oldest(&mut self) -> Option<Place> {
        self.oldest()?;
        self.take(self.starts[self.oldest].key)
    }

    /// From a start that was taken until `end`.
    #[inline(always)]
    pub fn interval(&mut self, place: Place, end: Time) -> Interval {
        let Start { begin, key, ref mut cells, .. } = self.starts[place.0 as usize];
        let cells = std::mem::take(cells);
        let interval = Interval::new(begin, end, self.key(key).cloned(), cells);
        if self.is_first_assumed && place == Place(0) {
            self.is_first_assumed = false;
            return Interval { is_cut: [true, false], ..interval }.at_most(Certainty::Maybe);
        }
        interval
    }

    pub fn oldest(&mut self) -> Option<Time> {
        self.oldest += self.starts[self.oldest..].iter().take_while(|start| start.is_taken).count();
        (self.oldest < self.opened).then(|| self.starts[self.oldest].begin)
    }

    pub fn oldest_with(&self, key: &Key) -> Option<Time> {
        let first = self.queues[self.find(key)?.0 as usize].first;
        Some(self.starts.get(first.0 as usize)?.begin)
    }

    pub fn tidy(&mut self) {
        let has_spare_keys = self.queues.len() > 2 * self.waiting + SPARE_KEYS;
        if !has_spare_keys && self.starts.len() <= 2 * self.waiting + SPARE_STARTS {
            return;
        }
        let mut starts = std::mem::take(&mut self.starts);
        starts.retain(|start| !start.is_taken);
        let is_first_assumed = self.is_first_assumed;
        let old = has_spare_keys.then(|| std::mem::replace(self, Self { is_first_assumed, ..Self::default() }));
        for start in &mut starts {
            if let Some(key) = old.as_ref().and_then(|old| old.key(start.key)) {
                start.key = self.number(key);
            }
            (self.queues[start.key.0 as usize].first, start.next) = (NOWHERE, NOWHERE);
        }
        (self.starts, self.oldest, self.opened, self.waiting) = (starts, 0, 0, 0);
        (0..self.starts.len()).for_each(|place| self.open_next(self.starts[place].key));
    }
}

//! Where partners are pairs with one's own key, only an open start with that key is worth waiting for.
//!
//! Without this, one start that never ends would keep every later interval of every key on its shelf.

use upheld_signal::Time;
use upheld_spec::Program;
use upheld_spec::program::{Attribute, Set, SetId, Value, ValueId};

use super::flow::{Flow, Frontier};
use super::key::Key;
use super::pairs::Pairs;
use super::relation::View;
use super::shelf::{Entry, Shelf, Ticket};

#[derive(Clone)]
pub struct Review {
    /// The pairing that partners come from.
    pub pairing: SetId,
    /// The entries that a start which is yet to come may still concern.
    pub recent: Vec<Ticket>,
}

impl Review {
    /// If `partners` are some of a pairing's intervals, and `keys` are its keys.
    pub fn new(program: &Program, view: View, partners: SetId, keys: &[ValueId]) -> Option<Self> {
        let mut pairing = partners;
        while let Set::Where(of, _) | Set::Outcome(of, _) = program[pairing].set {
            pairing = of;
        }
        let is_part = |(part, &key): (usize, &ValueId)| program[key].value == Value::Attribute(Attribute::Key(part));
        let is_same_key = keys.len() == program[pairing].keys.len() && keys.iter().enumerate().all(is_part);
        let applies = matches!(program[pairing].set, Set::Pairs(_)) && is_same_key && !keys.is_empty();
        (applies && view.waits_for_open_ones()).then(|| Self { pairing, recent: Vec::new() })
    }

    /// Takes the entries off `shelf` whose partners have all come. `until` is the first stamp that is yet to come.
    pub fn settled(&mut self, shelf: &mut Shelf, view: View, pairs: &Pairs, flow: &Flow, until: Time) -> Vec<Entry> {
        let is_settled = |key: &Key, end| view.is_settled(end, Frontier::at(pairs.oldest_open(key).unwrap_or(until)));
        let mut done = Vec::new();
        for ticket in self.recent.extract_if(.., |&mut (end, _)| view.is_settled(end, Frontier::at(until))) {
            if shelf.get_mut(ticket).and_then(|entry| entry.key.as_ref()).is_some_and(|key| is_settled(key, ticket.0)) {
                done.extend(shelf.take(ticket));
            }
        }
        for key in flow.members.iter().chain(&flow.asides).filter_map(|closed| closed.key.as_ref()) {
            while let Some(ticket) = shelf.first_with(key).filter(|&(end, _)| is_settled(key, end)) {
                done.extend(shelf.take(ticket));
            }
        }
        done
    }
}

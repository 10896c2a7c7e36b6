//! A test that finds every difference, in a system with a bounded number of further states.

use super::Suite;
use crate::{Input, State};

impl Suite<'_> {
    /// The harmonised-identifier method: reach each state, try every word of up to `extra_states + 1` inputs, and
    /// identify where that ended. A system that passes is equivalent to the hypothesis, or else has more than
    /// `extra_states` states beyond the hypothesis's. Each extra state multiplies the cost by the number of inputs.
    pub fn complete(&self, extra_states: u32) -> impl Iterator<Item = Vec<Input>> {
        let middles = (0..=extra_states as usize + 1)
            .flat_map(move |length| (0..self.machine.states()).flat_map(move |state| self.walks(state, length)));
        middles.flat_map(|(word, end)| {
            let suffixes = end.into_iter().flat_map(|state| &self.identifiers[state as usize]);
            let refused = end.is_none().then(|| word.clone());
            suffixes.map(move |suffix| [&word[..], suffix].concat()).chain(refused)
        })
    }

    /// The words that go to `state` and then leave the shortest ways for `length` inputs, and where each ends.
    fn walks(&self, state: State, length: usize) -> impl Iterator<Item = (Vec<Input>, Option<State>)> {
        let start = self.access[state as usize].len();
        let mut stack = vec![(self.access[state as usize].clone(), Some(state))];
        std::iter::from_fn(move || {
            loop {
                let (word, end) = stack.pop()?;
                if word.len() == start + length {
                    return Some((word, end));
                }
                let Some(end) = end else { continue };
                for input in (0..self.machine.inputs()).rev() {
                    let (longer, next) = ([&word[..], &[input]].concat(), self.machine.after(end, &[input]));
                    if next.is_none_or(|next| self.access[next as usize] != longer) {
                        stack.push((longer, next));
                    }
                }
            }
        })
    }
}

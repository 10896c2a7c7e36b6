//! Words that tell which state of a minimal machine a system is in.
//!
//! All states follow one adaptive experiment, which resets only when those still alike have merged. So any two states
//! have words with a common prefix that separates them: the identifiers are *harmonised*, as a complete test needs.

use rustc_hash::FxHashMap;

use crate::{Input, Machine, Output, State};

/// For each state, one or more words that together separate it from every state that is not equivalent to it.
pub(super) fn identifiers(machine: &Machine) -> Vec<Vec<Vec<Input>>> {
    let splits = Splits::new(machine);
    let mut words = vec![vec![Vec::new()]; machine.states() as usize];
    // Each task holds states that are alike so far, and where the current word has taken each of them.
    let mut tasks: Vec<Vec<(State, Option<State>)>> = vec![(0..machine.states()).map(|at| (at, Some(at))).collect()];
    while let Some(mut alike) = tasks.pop() {
        if splits.separator(alike.iter().map(|pair| pair.0)).is_none() {
            continue;
        }
        if splits.separator(alike.iter().filter_map(|pair| pair.1)).is_none() {
            for (state, now) in &mut alike {
                words[*state as usize].push(Vec::new());
                *now = Some(*state);
            }
        }
        let now: Vec<State> = alike.iter().filter_map(|pair| pair.1).collect();
        let options = (0..machine.inputs()).filter_map(|input| {
            if now.iter().any(|&state| machine.output(state, input) != machine.output(now[0], input)) {
                return Some(vec![input]);
            }
            let rest = splits.separator(now.iter().filter_map(|&state| machine.after(state, &[input])))?;
            Some([&[input], rest].concat())
        });
        let rated = options.map(|word| (merit(machine, &now, &word), word));
        let (_, word) = rated.max_by(|a, b| a.0.total_cmp(&b.0)).expect("these states can be separated");
        let mut parts: FxHashMap<Vec<Output>, Vec<_>> = FxHashMap::default();
        for (&(state, _), &at) in alike.iter().zip(&now) {
            words[state as usize].last_mut().expect("it starts with one").extend(&word);
            parts.entry(machine.outputs(at, &word).collect()).or_default().push((state, machine.after(at, &word)));
        }
        tasks.extend(parts.into_values());
    }
    words
}

/// High for a short word that separates many pairs of states, and merges few of the rest.
fn merit(machine: &Machine, states: &[State], word: &[Input]) -> f64 {
    let digest =
        |state| machine.outputs(state, word).fold(0_u64, |sum, output| sum.wrapping_mul(1_000_003) ^ u64::from(output));
    let mut ends: Vec<_> = states.iter().map(|&state| (digest(state), machine.after(state, word))).collect();
    ends.sort_unstable();
    let pairs = |count: usize| (count * count) as f64;
    let alike: f64 = ends.chunk_by(|a, b| a.0 == b.0).map(|group| pairs(group.len())).sum();
    let merged: f64 = ends.chunk_by(|a, b| a == b).map(|group| pairs(group.len())).sum();
    (pairs(ends.len()) - alike) / word.len() as f64 / (merged * merged)
}

/// A splitting tree: the word of the lowest block that holds some states separates at least two of them.
struct Splits {
    /// A block's parent is earlier than it.
    blocks: Vec<Block>,
    leaves: Vec<usize>,
}

#[derive(Default)]
struct Block {
    parent: usize,
    /// Empty for a leaf.
    word: Vec<Input>,
}

impl Splits {
    fn new(machine: &Machine) -> Self {
        let mut splits = Self { blocks: vec![Block::default()], leaves: vec![0; machine.states() as usize] };
        let mut open = vec![(0, (0..machine.states()).collect::<Vec<_>>())];
        loop {
            let blocks = splits.blocks.len();
            for (block, states) in std::mem::take(&mut open) {
                let Some(word) = splits.shortest_split(machine, &states) else {
                    open.push((block, states));
                    continue;
                };
                let mut parts: FxHashMap<Vec<Output>, Vec<State>> = FxHashMap::default();
                states
                    .iter()
                    .for_each(|&state| parts.entry(machine.outputs(state, &word).collect()).or_default().push(state));
                splits.blocks[block].word = word;
                for part in parts.into_values() {
                    part.iter().for_each(|&state| splits.leaves[state as usize] = splits.blocks.len());
                    if part.len() > 1 {
                        open.push((splits.blocks.len(), part));
                    }
                    splits.blocks.push(Block { parent: block, word: Vec::new() });
                }
            }
            if splits.blocks.len() == blocks {
                return splits;
            }
        }
    }

    fn shortest_split(&self, machine: &Machine, states: &[State]) -> Option<Vec<Input>> {
        let differs = |&input: &Input| {
            states.iter().any(|&state| machine.output(state, input) != machine.output(states[0], input))
        };
        if let Some(input) = (0..machine.inputs()).find(differs) {
            return Some(vec![input]);
        }
        let rest = |input| self.separator(states.iter().filter_map(|&state| machine.after(state, &[input])));
        let options = (0..machine.inputs()).filter_map(|input| Some((input, rest(input)?)));
        options.min_by_key(|(_, rest)| rest.len()).map(|(input, rest)| [&[input], rest].concat())
    }

    /// A word on which not all of `states` agree, unless they are all in one leaf.
    fn separator(&self, states: impl Iterator<Item = State>) -> Option<&[Input]> {
        let common = states.map(|state| self.leaves[state as usize]).reduce(|mut a, mut b| {
            while a != b {
                (a, b) = (a.min(b), self.blocks[a.max(b)].parent);
            }
            a
        })?;
        Some(&self.blocks[common].word[..]).filter(|word| !word.is_empty())
    }
}

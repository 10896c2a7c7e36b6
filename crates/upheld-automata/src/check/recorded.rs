//! The same search over recorded runs. Runs that have been alike so far are followed as one bundle.

use std::ops::Range;

use super::{Checker, Letter, Unfinished};

#[derive(Clone, Copy, Debug)]
pub struct RecordedRun<'a> {
    pub letters: &'a [Letter],
    /// Whether the run ended here, and was not cut off.
    pub complete: bool,
}

/// Tuples that stand at the same step.
#[derive(Default)]
struct Level {
    /// For each tuple, a bundle for each run variable.
    bundles: Vec<u32>,
    /// For each tuple, the automaton's state.
    states: Vec<u32>,
}

impl Checker<'_> {
    /// Finds which of `runs` to give each variable so that the automaton accepts soonest, and after how many steps.
    /// A tuple ends with its shortest run. Memory grows with the tuples that are still undecided, and not with length.
    pub fn recorded(self, runs: &[RecordedRun]) -> Result<Option<(Vec<usize>, usize)>, Unfinished> {
        let width = self.runs as usize;
        let mut bundles = vec![(0..runs.len()).collect::<Vec<_>>()];
        let mut level = Level { bundles: vec![0; width], states: vec![0] };
        let (mut step, mut successors) = (0, Vec::new());
        while !level.states.is_empty() {
            let parts = split(&mut bundles, runs, step);
            let mut moves = Level::default();
            for (tuple, &state) in level.bundles.chunks(width).zip(&level.states) {
                let count = tuple.iter().map(|&bundle| parts[bundle as usize].len()).fold(1, usize::saturating_mul);
                self.limits.allow(count.saturating_add(moves.states.len()))?;
                for choice in 0..count {
                    let mut stride = count;
                    for range in tuple.iter().map(|&bundle| &parts[bundle as usize]) {
                        stride /= range.len();
                        moves.bundles.push(range.start + (choice / stride % range.len()) as u32);
                    }
                    moves.states.push(state);
                }
            }
            let letter = |&bundle: &u32| runs[bundles[bundle as usize][0]].letters[step];
            let bits = self.conditions.evaluate(&moves.bundles.iter().map(letter).collect::<Vec<_>>());
            step += 1;

            let ends = |&run: &usize| runs[run].complete && runs[run].letters.len() == step;
            let ending: Vec<_> = bundles.iter().map(|bundle| bundle.iter().copied().find(ends)).collect();
            level = Level::default();
            let mut seen = rustc_hash::FxHashSet::default();
            for ((tuple, &state), bits) in moves.bundles.chunks(width).zip(&moves.states).zip(bits) {
                let at_end = tuple.iter().any(|&bundle| ending[bundle as usize].is_some());
                successors.extend_from_slice(self.automaton.step(state, bits)?);
                for (next, _) in successors.drain(..) {
                    if self.automaton.is_final(next) || (at_end && self.automaton.accepts_at_end(next)) {
                        let member = |&bundle: &u32| ending[bundle as usize].unwrap_or(bundles[bundle as usize][0]);
                        return Ok(Some((tuple.iter().map(member).collect(), step)));
                    }
                    if seen.insert((tuple, next)) {
                        level.bundles.extend(tuple);
                        level.states.push(next);
                    }
                }
            }
        }
        Ok(None)
    }
}

/// Divides each bundle by its runs' letters at `step`, and says where each one's parts are now.
fn split(bundles: &mut Vec<Vec<usize>>, runs: &[RecordedRun], step: usize) -> Vec<Range<u32>> {
    let whole = std::mem::take(bundles);
    let divide = |mut bundle: Vec<usize>| {
        let (start, letter) = (bundles.len() as u32, |run: &usize| runs[*run].letters[step]);
        bundle.retain(|&run| step < runs[run].letters.len());
        bundle.sort_by_key(letter);
        bundles.extend(bundle.chunk_by(|a, b| letter(a) == letter(b)).map(<[_]>::to_vec));
        start..bundles.len() as u32
    };
    whole.into_iter().map(divide).collect()
}

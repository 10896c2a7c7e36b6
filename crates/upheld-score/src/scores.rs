//! The scores of section 3 of the paper.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::Known;

/// What a monitor said about some steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub steps: RangeInclusive<usize>,
    /// `None` is "maybe".
    pub truth: Option<bool>,
    /// The last step that it had been given.
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Wrong {
    pub step: usize,
    pub said: bool,
}

/// Over the steps whose verdict the benchmark knows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scores {
    /// C: 10 for each right verdict, and 1 for each "maybe".
    pub correctness: u64,
    /// W: the same, each weighted from 10, at the earliest possible step, down to 1.
    pub weighted: f64,
    /// V: the steps from each verdict's own to its report, or else past the last step, summed. Less is better.
    pub resolution: u64,
    pub unanswered: u64,
    /// The first wrong verdict. It disqualifies the monitor, whatever the other figures are.
    pub wrong: Option<Wrong>,
}

impl Scores {
    pub fn of(verdicts: &[Option<Known>], answers: &[Answer]) -> Self {
        let mut scores = Self::default();
        let (mut reported, mut doubted) = (vec![None; verdicts.len()], vec![false; verdicts.len()]);
        for Answer { steps, truth, at } in answers {
            for step in steps.clone().take_while(|&step| step < verdicts.len()) {
                match (*truth, verdicts[step]) {
                    (None, _) => doubted[step] = true,
                    (Some(said), known) => {
                        // Of a step that the inputs leave open, one of two different verdicts is still wrong.
                        let (_, first) = *reported[step].get_or_insert((*at, said));
                        if said != known.map_or(first, |known| known.truth) {
                            scores.wrong.get_or_insert(Wrong { step, said });
                        }
                    }
                }
            }
        }
        for (step, known) in verdicts.iter().enumerate().filter_map(|(step, known)| Some((step, (*known)?))) {
            let (points, weight) = match reported[step] {
                Some((at, _)) => {
                    scores.resolution += at.saturating_sub(step) as u64;
                    let delay = at.saturating_sub(known.at) as f64;
                    (10, (10.0 * (1.0 - delay / (known.at as f64 + 100.0))).max(1.0))
                }
                None => {
                    scores.resolution += (verdicts.len() - step) as u64;
                    (u64::from(doubted[step]), 1.0)
                }
            };
            scores.correctness += points;
            scores.weighted += weight * points as f64;
            scores.unanswered += u64::from(points == 0);
        }
        scores
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            correctness: self.correctness + other.correctness,
            weighted: self.weighted + other.weighted,
            resolution: self.resolution + other.resolution,
            unanswered: self.unanswered + other.unanswered,
            wrong: self.wrong.or(other.wrong),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_follow_the_papers_formulas() {
        let known = |truth, at| Some(Known { truth, at });
        let verdicts = [known(true, 0), known(false, 100), known(true, 2), known(true, 3), known(true, 4), None];
        let answer = |step, truth, at| Answer { steps: step..=step, truth, at };
        let mut answers = vec![
            answer(0, Some(true), 0),
            answer(1, None, 1),
            answer(1, Some(false), 150),
            answer(2, Some(true), 900),
            answer(3, None, 3),
        ];
        let (correctness, weighted, resolution) = (10 + 10 + 10 + 1, 100.0 + 75.0 + 10.0 + 1.0, 149 + 898 + 3 + 2);
        assert_eq!(
            Scores::of(&verdicts, &answers),
            Scores { correctness, weighted, resolution, unanswered: 1, wrong: None }
        );
        answers.push(answer(0, Some(false), 901));
        assert_eq!(Scores::of(&verdicts, &answers).wrong, Some(Wrong { step: 0, said: false }));
        let both_ways = [answer(5, Some(true), 5), answer(5, Some(false), 5)];
        assert_eq!(Scores::of(&verdicts, &both_ways).wrong, Some(Wrong { step: 5, said: false }));
    }
}

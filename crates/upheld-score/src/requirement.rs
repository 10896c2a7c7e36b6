//! Seeded MLTL formulas, as text for a monitor and as formulas for the naive evaluator.

use fastrand::Rng;
use upheld_reference::{Binary, Formula, Relation, Term, Unary, Window};
use upheld_signal::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tense {
    Future,
    Past,
    Mixed,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    /// With brackets around every operand, so that no monitor's precedences matter.
    pub text: String,
    pub(crate) formula: Formula,
    /// How many steps it can look each way.
    pub ahead: usize,
    pub behind: usize,
}

impl Requirement {
    /// Over the atoms `a0`, `a1`, ..., with up to `depth` operators inside each other, the outermost a temporal one.
    pub fn random(rng: &mut Rng, tense: Tense, atoms: usize, depth: u32) -> Self {
        let operand = |rng: &mut Rng| Self::operand(rng, tense, atoms, depth.saturating_sub(1));
        let is_future = if tense == Tense::Mixed { rng.bool() } else { tense == Tense::Future };
        let from = rng.i64(-2..4).max(0);
        let (to, right) = (from + rng.i64(0..6), operand(rng));
        let [every, some, until] = if is_future { ["G", "F", "U"] } else { ["H", "O", "S"] };
        let unary_every = if is_future { Unary::Always } else { Unary::Historically };
        let unary_some = if is_future { Unary::Eventually } else { Unary::Once };
        let binary = if is_future { Binary::Until } else { Binary::Since };
        let mut whole = match rng.u8(..3) {
            0 => right.under(&format!("{every}[{from},{to}]"), unary_every(window(from, to))),
            1 => right.under(&format!("{some}[{from},{to}]"), unary_some(window(from, to))),
            _ => {
                // In MLTL the left side need only hold from the interval's near end on.
                let near = operand(rng).join(&format!("{until}[{from},{to}]"), binary(window(0, to - from)), right);
                Self { formula: Formula::Unary(unary_some(window(from, from)), Box::new(near.formula)), ..near }
            }
        };
        *if is_future { &mut whole.ahead } else { &mut whole.behind } += to as usize;
        whole
    }

    fn operand(rng: &mut Rng, tense: Tense, atoms: usize, depth: u32) -> Self {
        let inner = |rng: &mut Rng| Self::operand(rng, tense, atoms, depth - 1);
        match if depth == 0 { 0 } else { rng.u8(..10) } {
            0 | 1 => {
                let atom = rng.usize(..atoms);
                let formula = Formula::Compare(Term::Signal(atom), Relation::Unequal, Term::Number(0.0));
                Self { text: format!("a{atom}"), formula, ahead: 0, behind: 0 }
            }
            2 => inner(rng).under("!", Unary::Not),
            3 => inner(rng).join("&", Binary::And, inner(rng)),
            4 => inner(rng).join("|", Binary::Or, inner(rng)),
            5 => inner(rng).join("->", Binary::Implies, inner(rng)),
            _ => Self::random(rng, tense, atoms, depth),
        }
    }

    fn under(self, symbol: &str, operator: Unary) -> Self {
        Self {
            text: format!("{symbol} ({})", self.text),
            formula: Formula::Unary(operator, Box::new(self.formula)),
            ..self
        }
    }

    fn join(self, symbol: &str, operator: Binary, right: Self) -> Self {
        Self {
            text: format!("({}) {symbol} ({})", self.text, right.text),
            formula: Formula::Binary(operator, Box::new(self.formula), Box::new(right.formula)),
            ahead: self.ahead.max(right.ahead),
            behind: self.behind.max(right.behind),
        }
    }
}

fn window(from: Time, to: Time) -> Window {
    Window { from, to: Some(to), counts_steps: true }
}

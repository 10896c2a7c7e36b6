//! Intervals. Their words are keywords only where no name could stand, so a column may be called `from` or `during`.

use super::scanner::Scanner;
use crate::diagnostic::Result;
use crate::syntax::{Combination, Expr, Form, Intervals, Let, Name, Relation};

pub(super) const COMBINATIONS: &[(&str, Combination)] =
    &[("union", Combination::Union), ("intersect", Combination::Intersection), ("minus", Combination::Difference)];

impl Scanner<'_> {
    pub fn interval_statement(&mut self) -> Result<Let> {
        let name = self.name("a name")?;
        self.expect("=").map_err(|error| error.help("write `interval job = from START to END by id`"))?;
        let start = self.at;
        let declared = Intervals::Declared(self.expression()?);
        Ok(Let { name, value: self.intervals(start, declared) })
    }

    pub fn intervals(&self, start: usize, form: Intervals) -> Expr {
        self.node(start, Form::Intervals(Box::new(form)))
    }

    /// `from`, `while`, `every` or `no`, if one of them is next.
    pub fn interval_prefix(&mut self) -> Result<Option<Form>> {
        let word = self.word();
        if !matches!(word, "from" | "while" | "every" | "no") || !self.operand_follows() {
            return Ok(None);
        }
        self.eat(word);
        let form = match word {
            "from" => self.pairs()?,
            "while" => Intervals::While(self.deeper(Self::equivalence)?),
            "no" => Intervals::No(self.set()?),
            _ => Intervals::Every(self.set()?, self.eat(":").then(|| self.deeper(Self::equivalence)).transpose()?),
        };
        Ok(Some(Form::Intervals(Box::new(form))))
    }

    fn pairs(&mut self) -> Result<Intervals> {
        let from = self.operand()?;
        self.expect("to").map_err(|error| error.help("write `from START to END`, with a condition in parentheses"))?;
        let (sides, (mut keys, mut within)) = ([from, self.operand()?], self.qualifiers()?);
        self.eat_before(",", "oldest");
        let oldest_first = self.eat("oldest");
        if oldest_first {
            self.expect("first")?;
            let later = self.qualifiers()?;
            keys.extend(later.0);
            within = within.or(later.1);
        }
        Ok(Intervals::Pairs { sides, keys, oldest_first, within })
    }

    /// `by keys` and `within time`, in either order.
    fn qualifiers(&mut self) -> Result<(Vec<[Expr; 2]>, Option<Expr>)> {
        let (mut keys, mut within) = (Vec::new(), None);
        loop {
            if within.is_none() && self.eat("within") {
                within = Some(self.sum()?);
            } else if if keys.is_empty() { self.eat("by") } else { !self.sees_after(",", "oldest") && self.eat(",") } {
                let left = self.deeper(Self::path)?;
                let right = if self.eat("==") || self.eat("=") { self.deeper(Self::path)? } else { left.clone() };
                keys.push([left, right]);
            } else {
                return Ok((keys, within));
            }
        }
    }

    fn eat_before(&mut self, token: &str, word: &str) -> bool {
        self.sees_after(token, word) && self.eat(token)
    }

    fn set(&mut self) -> Result<Expr> {
        let start = self.at;
        let first = self.operand()?;
        self.related(start, first)
    }

    /// A name or something in parentheses, with the `where`s that follow it.
    fn operand(&mut self) -> Result<Expr> {
        let (start, depth) = (self.at, self.depth);
        self.descend()?;
        let mut expr = match self.interval_prefix()? {
            Some(form) => self.node(start, form),
            None => self.path()?,
        };
        while self.eat("where") {
            self.descend()?;
            let form = Form::Where(Box::new([expr, self.equivalence()?]));
            expr = self.node(start, form);
        }
        self.depth = depth;
        Ok(expr)
    }

    /// `left`, and whatever relations, combinations and fields follow it, from left to right.
    pub fn related(&mut self, start: usize, mut left: Expr) -> Result<Expr> {
        let depth = self.depth;
        loop {
            let is_negated = Relation::WORDS.iter().any(|(word, _)| self.eat_before("not", word));
            let form = if let Some(relation) = self.eat_one_of(Relation::WORDS) {
                let (sides, (keys, within)) = ([left, self.operand()?], self.qualifiers()?);
                Form::Intervals(Box::new(Intervals::Related { sides, relation, is_negated, keys, within }))
            } else if let Some(combination) = self.eat_one_of(COMBINATIONS) {
                Form::Intervals(Box::new(Intervals::Combined(combination, [left, self.operand()?])))
            } else if self.eat("with") {
                Form::Intervals(Box::new(Intervals::With(left, self.commas(Self::assignment)?)))
            } else if self.eat("where") {
                Form::Where(Box::new([left, self.deeper(Self::equivalence)?]))
            } else {
                self.depth = depth;
                return Ok(left);
            };
            self.descend()?;
            left = self.node(start, form);
        }
    }

    pub fn assignment(&mut self) -> Result<(Name, Expr)> {
        let name = self.name("a name")?;
        self.expect("=")?;
        Ok((name, self.deeper(Self::equivalence)?))
    }
}

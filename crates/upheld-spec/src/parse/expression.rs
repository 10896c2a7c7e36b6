//! Expressions, from the loosest operator to the tightest.

use super::MAX_DEPTH;
use super::scanner::Scanner;
use crate::diagnostic::Result;
use crate::syntax::{Arithmetic, Comparison, Expr, Form, Infix, Logic, Name, Prefix, Subscript, Window};

pub(super) const PREFIXES: &[(&str, Prefix)] = &[
    ("always", Prefix::Always),
    ("never", Prefix::Never),
    ("eventually", Prefix::Eventually),
    ("next", Prefix::Next),
    ("initially", Prefix::Initially),
    ("historically", Prefix::Historically),
    ("once", Prefix::Once),
    ("previous", Prefix::Previous),
];
pub(super) const INFIXES: &[(&str, Infix)] =
    &[("until", Infix::Until), ("unless", Infix::Unless), ("release", Infix::Release), ("since", Infix::Since)];
pub(super) const COMPARISONS: &[(&str, Comparison)] = &[
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

type Level<'a> = fn(&mut Scanner<'a>) -> Result<Expr>;

impl<'a> Scanner<'a> {
    pub fn expression(&mut self) -> Result<Expr> {
        let start = self.at;
        let expr = self.deeper(Self::equivalence)?;
        self.related(start, expr)
    }

    pub fn node(&self, start: usize, form: Form) -> Expr {
        Expr { form, place: self.since(start) }
    }

    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth <= MAX_DEPTH {
            return Ok(());
        }
        Err(self
            .since(self.at)
            .error(format!("this is nested more than {MAX_DEPTH} deep"))
            .help("split it into several rules"))
    }

    pub fn deeper(&mut self, level: Level<'a>) -> Result<Expr> {
        self.descend()?;
        let expr = level(self);
        self.depth -= 1;
        expr
    }

    pub fn equivalence(&mut self) -> Result<Expr> {
        self.grouped_right("<->", Logic::Iff, Self::implication, Self::equivalence)
    }

    fn implication(&mut self) -> Result<Expr> {
        self.grouped_right("->", Logic::Implies, Self::disjunction, Self::implication)
    }

    fn grouped_right(&mut self, token: &str, logic: Logic, operand: Level<'a>, rest: Level<'a>) -> Result<Expr> {
        let start = self.at;
        let left = operand(self)?;
        if !self.eat(token) {
            return Ok(left);
        }
        let form = Form::Logic(logic, Box::new([left, self.deeper(rest)?]));
        Ok(self.node(start, form))
    }

    fn disjunction(&mut self) -> Result<Expr> {
        self.chain("or", Logic::Or, Self::conjunction)
    }

    fn conjunction(&mut self) -> Result<Expr> {
        self.chain("and", Logic::And, Self::temporal)
    }

    /// The tree is balanced, so that a long chain is not a deep one.
    fn chain(&mut self, token: &str, logic: Logic, operand: Level<'a>) -> Result<Expr> {
        fn balance(logic: Logic, mut items: Vec<(crate::Place, Expr)>) -> Expr {
            if items.len() == 1 {
                return items.remove(0).1;
            }
            let place = items[0].0.through(&items[items.len() - 1].0);
            let right = items.split_off(items.len().div_ceil(2));
            Expr { form: Form::Logic(logic, Box::new([balance(logic, items), balance(logic, right)])), place }
        }
        let mut items = Vec::new();
        while items.is_empty() || self.eat(token) {
            let start = self.at;
            let item = operand(self)?;
            items.push((self.since(start), item));
        }
        Ok(balance(logic, items))
    }

    fn temporal(&mut self) -> Result<Expr> {
        let start = self.at;
        let left = self.prefixed()?;
        let Some(operator) = self.eat_one_of(INFIXES) else { return Ok(left) };
        let form = Form::Infix(operator, self.window()?, Box::new([left, self.deeper(Self::temporal)?]));
        Ok(self.node(start, form))
    }

    fn window(&mut self) -> Result<Option<Window>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let from = self.sum()?;
        self.expect(",").map_err(|error| error.help("a window has two ends, as in `[0, 300ms]`"))?;
        let to = self.sum()?;
        self.expect("]").map_err(|error| error.help("windows include both their ends"))?;
        Ok(Some(Box::new([from, to])))
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let start = self.at;
        let form = if self.eat("not") {
            Form::Not(Box::new(self.deeper(Self::prefixed)?))
        } else if let Some(form) = self.interval_prefix()? {
            form
        } else if self.eat("for") {
            let names = self.commas(|this| this.name("a variable"))?;
            self.expect("in")?;
            let members = self.sum()?;
            self.expect(":")?;
            Form::For(names, Box::new([members, self.expression()?]))
        } else if self.sees("previous") && self.sees_second("(") {
            return self.comparison();
        } else if let Some(operator) = self.eat_one_of(PREFIXES) {
            let looks_like_call = operator == Prefix::Next && self.is_adjacent() && self.sees("(");
            let has_window = !matches!(operator, Prefix::Next | Prefix::Previous | Prefix::Initially);
            let window = if has_window { self.window()? } else { None };
            let operand_start = self.at;
            let operand = self.deeper(Self::prefixed)?;
            if looks_like_call && operand.place.range.start == operand_start {
                let error = self.since(start).error("`next` takes a condition, not a value");
                return Err(error.help("compare with the sample before instead: `x > previous(x)`"));
            }
            Form::Prefix(operator, window, Box::new(operand))
        } else {
            return self.comparison();
        };
        Ok(self.node(start, form))
    }

    fn comparison(&mut self) -> Result<Expr> {
        let start = self.at;
        let left = self.sum()?;
        let negated = self.sees("not") && (self.sees_second("in") || self.sees_second("between")) && self.eat("not");
        let form = if self.eat("between") {
            let low = self.sum()?;
            self.expect("and")?;
            Form::Between(Box::new([left, low, self.sum()?]))
        } else if self.eat("in") {
            Form::In(Box::new([left, self.sum()?]))
        } else if let Some(comparison) = self.comparator() {
            Form::Compare(comparison, Box::new([left, self.sum()?]))
        } else {
            return Ok(left);
        };
        if self.comparator().is_some() {
            let help = "write `x between a and b`, or join two comparisons with `and`";
            return Err(self.since(start).error("comparisons do not chain").help(help));
        }
        let expr = self.node(start, form);
        Ok(if negated { self.node(start, Form::Not(Box::new(expr))) } else { expr })
    }

    fn comparator(&mut self) -> Option<Comparison> {
        if self.sees("<->") { None } else { self.eat_one_of(COMPARISONS) }
    }

    pub fn sum(&mut self) -> Result<Expr> {
        self.grouped_left(&[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<Expr> {
        let operators = [("*", Arithmetic::Multiply), ("/", Arithmetic::Divide), ("%", Arithmetic::Remainder)];
        self.grouped_left(&operators, Self::signed)
    }

    fn grouped_left(&mut self, operators: &[(&str, Arithmetic)], operand: Level<'a>) -> Result<Expr> {
        let (start, depth) = (self.at, self.depth);
        let mut left = operand(self)?;
        while !["->", "**", "//", "/*"].iter().any(|other| self.sees(other))
            && let Some(operator) = self.eat_one_of(operators)
        {
            self.descend()?;
            let form = Form::Arithmetic(operator, Box::new([left, operand(self)?]));
            left = self.node(start, form);
        }
        self.depth = depth;
        Ok(left)
    }

    fn signed(&mut self) -> Result<Expr> {
        let start = self.at;
        let form = if self.eat("-") {
            Form::Negate(Box::new(self.deeper(Self::signed)?))
        } else if self.eat("+") {
            return self.deeper(Self::signed);
        } else {
            let base = self.path()?;
            if !self.eat("^") {
                return Ok(base);
            }
            if matches!(&base.form, Form::Number { unit, .. } if !unit.is_empty()) && base.place.range.start == start {
                let error = self.since(start).error("this power would raise the number too, and not only its unit");
                return Err(error.help("write a plain number, or put the number and its unit in parentheses"));
            }
            Form::Arithmetic(Arithmetic::Power, Box::new([base, self.deeper(Self::signed)?]))
        };
        Ok(self.node(start, form))
    }

    pub fn path(&mut self) -> Result<Expr> {
        let (start, depth) = (self.at, self.depth);
        let mut expr = self.primary()?;
        while self.is_adjacent() {
            let form = if self.eat(".") {
                // After a run variable comes a whole topic, as in `a./odom.x`.
                let name = if self.sees("/") { self.name("a topic")? } else { self.any_name("a field's name")? };
                Form::Field(Box::new(expr), name)
            } else if self.eat("[") {
                let subscripts = self.commas(Self::subscript)?;
                self.expect("]")?;
                Form::Index(Box::new(expr), subscripts)
            } else if self.eat("{") {
                Form::Key(Box::new(expr), self.keys()?)
            } else {
                break;
            };
            self.descend()?;
            expr = self.node(start, form);
        }
        self.depth = depth;
        Ok(expr)
    }

    fn subscript(&mut self) -> Result<Subscript> {
        if self.eat("*") {
            return Ok(Subscript::Slice(None, None));
        }
        let from = if self.sees(":") { None } else { Some(self.deeper(Self::sum)?) };
        match from {
            Some(at) if !self.sees(":") => Ok(Subscript::At(at)),
            _ => {
                self.expect(":")?;
                let is_open = self.sees("]") || self.sees(",");
                Ok(Subscript::Slice(from, if is_open { None } else { Some(self.deeper(Self::sum)?) }))
            }
        }
    }

    fn keys(&mut self) -> Result<Vec<(Vec<Name>, Expr)>> {
        let mut keys = Vec::new();
        while keys.is_empty() || self.eat("and") || self.eat(",") {
            let mut field = Vec::new();
            while field.is_empty() || self.eat(".") {
                field.push(self.any_name("the field to select by")?);
            }
            self.expect("==")?;
            keys.push((field, self.deeper(Self::sum)?));
        }
        self.expect("}")?;
        Ok(keys)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.at;
        let form = if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        } else if self.eat("[") {
            Form::List(self.expressions_until("]")?)
        } else if self.sees("\"") {
            Form::Text(self.quoted('"')?)
        } else if self.sees_number() {
            self.number()?
        } else if let Some(truth) = self.eat_one_of(&[("true", true), ("false", false)]) {
            Form::Bool(truth)
        } else if self.eat("if") {
            let test = self.expression()?;
            self.expect("then")?;
            let yes = self.expression()?;
            self.expect("else").map_err(|error| error.help("`if` chooses a value; for a condition, write `c -> p`"))?;
            Form::If(Box::new([test, yes, self.deeper(Self::sum)?]))
        } else {
            let name = if self.sees("previous") { self.any_name("")? } else { self.name("a name, a number or `(`")? };
            let is_call = name.place.text() == "previous" || self.is_adjacent();
            if is_call && self.eat("(") {
                Form::Call(name, self.expressions_until(")")?)
            } else {
                Form::Name(name.text)
            }
        };
        Ok(self.node(start, form))
    }

    fn expressions_until(&mut self, close: &str) -> Result<Vec<Expr>> {
        let items = if self.sees(close) { Vec::new() } else { self.commas(Self::expression)? };
        self.expect(close)?;
        Ok(items)
    }
}

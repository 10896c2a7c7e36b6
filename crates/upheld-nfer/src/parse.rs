//! Tokens to modules.

use crate::expression::Operator;
use crate::lex::{Kind, Token, tokens};
use crate::syntax::{Body, Fault, Module, Relation, Rule, Term, TermKind};

type Result<T> = std::result::Result<T, Fault>;

/// Of the operators and brackets in one rule. It bounds every recursion over the rule.
const MOST_PARTS: usize = 400;

/// From the loosest to the tightest. `&` and `|` share a level.
const LEVELS: [&[(&str, Operator)]; 4] = {
    use Operator::*;
    use upheld_spec::syntax::Comparison::*;
    [
        &[("&", And), ("|", Or)],
        &[
            ("<", Compare(Less)),
            ("<=", Compare(AtMost)),
            (">", Compare(Greater)),
            (">=", Compare(AtLeast)),
            ("=", Compare(Equal)),
            ("!=", Compare(Unequal)),
        ],
        &[("+", Add), ("-", Subtract)],
        &[("*", Multiply), ("/", Divide), ("%", Remainder)],
    ]
};
const INCLUSIVE: [(&str, Relation); 9] = {
    use Relation::*;
    [
        ("also", Also),
        ("before", Before),
        ("meet", Meet),
        ("during", During),
        ("coincide", Coincide),
        ("start", Start),
        ("finish", Finish),
        ("overlap", Overlap),
        ("slice", Slice),
    ]
};
const EXCLUSIVE: [(&str, Relation); 3] =
    [("after", Relation::UnlessAfter), ("follow", Relation::UnlessFollow), ("contain", Relation::UnlessContain)];

/// A spec with no `module` gives one that has no name.
pub(crate) fn parse(text: &str) -> Result<Vec<Module<'_>>> {
    let mut parser = Parser { tokens: tokens(text)?, next: 0, parts: 0 };
    let mut modules = Vec::new();
    while parser.eat("module") {
        let name = parser.name("the module's name")?.text;
        parser.expect("{")?;
        modules.push(Module { name, ..parser.module()? });
        parser.expect("}")?;
    }
    if modules.is_empty() {
        modules.push(parser.module()?);
    }
    if parser.peek().kind == Kind::End { Ok(modules) } else { Err(parser.expected("a rule, or the end of the spec")) }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    parts: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next]
    }

    fn take(&mut self) -> Token<'a> {
        self.next += 1;
        self.tokens[self.next - 1].clone()
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(text, _)| self.eat(text)).map(|(_, choice)| *choice)
    }

    fn expected(&self, what: &str) -> Fault {
        Fault::new(self.peek().at.clone(), format!("expected {what}"))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self, what: &str) -> Result<Token<'a>> {
        if self.peek().kind == Kind::Name { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts <= MOST_PARTS {
            Ok(())
        } else {
            Err(self.expected(&format!("at most {MOST_PARTS} parts in a rule")))
        }
    }

    fn module(&mut self) -> Result<Module<'a>> {
        let mut module = Module::default();
        while ["silent", "import"].contains(&self.peek().text) {
            let silent = self.eat("silent");
            self.expect("import")?;
            module.imports.push((self.name("a module's name")?, silent));
            while self.eat(",") {
                module.imports.push((self.name("a module's name")?, silent));
            }
            self.expect(";")?;
        }
        while module.rules.is_empty() || self.peek().kind == Kind::Name {
            let name = self.name("a rule, such as `C :- A before B`")?;
            self.parts = 0;
            if self.eat("=") {
                module.constants.push((name, self.term(0)?));
            } else {
                self.expect(":-")?;
                module.rules.push(self.rule(name)?);
            }
        }
        Ok(module)
    }

    fn rule(&mut self, head: Token<'a>) -> Result<Rule<'a>> {
        let body = self.body()?;
        let condition = self.eat("where").then(|| self.term(0)).transpose()?;
        let mut map = Vec::new();
        if self.eat("map") {
            self.expect("{")?;
            while map.is_empty() || self.eat(",") {
                let key = self.name("a key")?.text;
                self.expect("->")?;
                map.push((key, self.term(0)?));
            }
            self.expect("}")?;
        }
        let begin = self.eat("begin").then(|| self.term(0)).transpose()?;
        let ends = begin.map(|begin| Ok([begin, self.expect("end").and_then(|()| self.term(0))?])).transpose()?;
        Ok(Rule { head, body, condition, map, ends })
    }

    fn body(&mut self) -> Result<Body<'a>> {
        let (mut body, mut is_first) = (self.operand()?, true);
        loop {
            let at = self.peek().at.clone();
            let relation = if self.eat("unless") {
                self.eat_one_of(&EXCLUSIVE).ok_or_else(|| self.expected("`after`, `follow` or `contain`"))?
            } else {
                match self.eat_one_of(&INCLUSIVE) {
                    Some(relation) if is_first => relation,
                    Some(_) => return Err(Fault::new(at, "relations do not chain: write `(A before B) before C`")),
                    None => return Ok(body),
                }
            };
            (body, is_first) = (Body::Related(relation, at, Box::new([body, self.operand()?])), false);
        }
    }

    fn operand(&mut self) -> Result<Body<'a>> {
        self.count_part()?;
        if self.eat("(") {
            let body = self.body()?;
            return self.expect(")").map(|()| body);
        }
        let first = self.name("an interval's name")?.text;
        Ok(match self.eat(":") {
            true => Body::Named { label: Some(first), name: self.name("an interval's name")?.text },
            false => Body::Named { label: None, name: first },
        })
    }

    fn term(&mut self, level: usize) -> Result<Term<'a>> {
        let Some(operators) = LEVELS.get(level) else { return self.primary() };
        let mut left = self.term(level + 1)?;
        while let Some(operator) = self.eat_one_of(operators) {
            let right = self.term(level + 1)?;
            left = Term { at: left.at.start..right.at.end, kind: TermKind::Binary(operator, Box::new([left, right])) };
        }
        Ok(left)
    }

    fn primary(&mut self) -> Result<Term<'a>> {
        self.count_part()?;
        let start = self.peek().at.start;
        let kind = if self.eat("-") {
            TermKind::Negative(Box::new(self.primary()?))
        } else if self.eat("!") {
            TermKind::Not(Box::new(self.primary()?))
        } else if self.eat("(") {
            let inner = self.term(0)?;
            self.expect(")")?;
            inner.kind
        } else if matches!(self.peek().kind, Kind::Fixed | Kind::End) && !["true", "false"].contains(&self.peek().text)
        {
            return Err(self.expected("a value, such as `A.x`, `A.begin`, `3` or `\"text\"`"));
        } else {
            let atom = self.take();
            if atom.kind == Kind::Name && self.eat(".") {
                let is_end = ["begin", "end"].contains(&self.peek().text);
                TermKind::Field(atom.text, if is_end { self.take() } else { self.name("a field")? }.text)
            } else {
                TermKind::Atom(atom)
            }
        };
        Ok(Term { kind, at: start..self.tokens[self.next - 1].at.end })
    }
}

//! Words, numbers and symbols, read on demand: only the parser knows whether a `/` starts a topic or divides.

use std::sync::Arc;

use super::hints::hint;
use crate::diagnostic::{Diagnostic, Place, Result, Source};
use crate::syntax::{Form, Name};
use crate::units::{UNITS, Unit};

pub const STATEMENTS: &[&str] = &["rule", "warn", "let", "clock", "optional", "health", "interval", "machine"];
pub const RESERVED: &[&str] = &[
    "always",
    "never",
    "eventually",
    "next",
    "initially",
    "historically",
    "once",
    "previous",
    "until",
    "unless",
    "release",
    "since",
    "not",
    "and",
    "or",
    "between",
    "in",
    "where",
    "if",
    "then",
    "else",
    "for",
    "true",
    "false",
];

/// `name` as a rule must write it: in backticks if it is odd.
pub fn quote_name(name: &str) -> String {
    let is_topic = name.len() > 1 && name.starts_with('/') && name.chars().all(|c| is_word(c) || c == '/');
    let is_plain = name.starts_with(starts_word) && name.chars().all(is_word) && !RESERVED.contains(&name);
    if is_topic || is_plain { name.to_owned() } else { quote(name, '`') }
}

/// A topic's name as a rule must write it. The index of a flight log's instance stays outside any backticks.
pub fn quote_topic(name: &str) -> String {
    match name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((base, index)) if index.parse::<u32>().is_ok() => format!("{}[{index}]", quote_name(base)),
        _ => quote_name(name),
    }
}

/// `text` as a string literal.
pub fn quote_text(text: &str) -> String {
    quote(text, '"')
}

fn quote(text: &str, mark: char) -> String {
    let spelt = |c: char| match c {
        _ if c == mark || c == '\\' => format!("\\{c}"),
        _ if c.is_control() => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    format!("{mark}{}{mark}", text.chars().map(spelt).collect::<String>())
}

/// The character of the `\u{1b}` that `text` starts with, and the length of its `{1b}`.
fn code_point(text: &str) -> Option<(char, usize)> {
    let rest = text.strip_prefix(r"\u{")?;
    let digits = prefix_while(rest, |c| c.is_ascii_hexdigit());
    let letter = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    rest[digits.len()..].starts_with('}').then_some((letter, digits.len() + 2))
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn starts_word(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn prefix_while(text: &str, keep: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !keep(c)).unwrap_or(text.len())]
}

/// Whether `text` continues a `hold` or an `expire`, and not a column or a state of that name, as `on START` would.
fn starts_target_list(text: &str) -> bool {
    let name = prefix_while(text, |c| is_word(c) || c == '/' || c == '*');
    let rest = &text[name.len()..];
    let next = rest.trim_start_matches([' ', '\t']);
    let is_duration = |text: &str| text.trim_start().starts_with(|c: char| c.is_ascii_digit());
    name != "/"
        && (rest.starts_with(['.', '[', '{', '`'])
            || next.is_empty()
            || next.starts_with(['\n', '#', ','])
            || prefix_while(next, is_word) == "after"
            // A missing `after` gets its own error. `hold after 5s` is a machine's timeout.
            || (name != "after" && name != "within" && is_duration(next)))
}

pub struct Scanner<'a> {
    source: &'a Arc<Source>,
    /// The start of the next token: blanks and comments are skipped eagerly.
    pub at: usize,
    /// The end of the last token.
    end: usize,
    /// How deep the expression being read is nested.
    pub depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let mut scanner = Self { source, at: 0, end: 0, depth: 0 };
        scanner.advance(0);
        scanner
    }

    pub fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        self.end = self.at;
        loop {
            self.at += prefix_while(self.rest(), |c| c.is_whitespace() || c == '\u{feff}').len();
            if !self.rest().starts_with('#') {
                return;
            }
            self.at += prefix_while(self.rest(), |c| c != '\n').len();
        }
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Place {
        Place { source: self.source.clone(), range: start..self.end.max(start) }
    }

    /// Whether the next token follows the last with no space between.
    pub fn is_adjacent(&self) -> bool {
        self.at == self.end
    }

    /// The `##` lines just above the next token.
    pub fn doc(&self) -> String {
        let gap = &self.source.text[self.end..self.at];
        let above = gap.split('\n').skip(usize::from(self.end > 0)).collect::<Vec<_>>();
        let lines =
            above.iter().rev().skip(1).map_while(|line| line.trim_matches([' ', '\t', '\u{feff}']).strip_prefix("##"));
        let mut lines: Vec<_> = lines.map(str::trim).collect();
        lines.reverse();
        lines.join(" ")
    }

    pub fn word(&self) -> &'a str {
        prefix_while(self.rest(), is_word)
    }

    pub fn sees(&self, token: &str) -> bool {
        if token.starts_with(starts_word) { self.word() == token } else { self.rest().starts_with(token) }
    }

    /// Whether `token` is the one after the next word.
    pub fn sees_second(&self, token: &str) -> bool {
        self.sees_after(self.word(), token)
    }

    pub fn sees_after(&self, first: &str, second: &str) -> bool {
        let mut ahead = Self { ..*self };
        (first.is_empty() || ahead.eat(first)) && ahead.sees(second)
    }

    /// Whether an operand follows the next word on its line, so that the word is no name.
    pub fn operand_follows(&self) -> bool {
        let next = self.rest()[self.word().len()..].trim_start_matches([' ', '\t']);
        match prefix_while(next, is_word) {
            "" => {
                next.starts_with(['(', '`']) || next.strip_prefix('/').is_some_and(|rest| rest.starts_with(starts_word))
            }
            "not" | "once" | "historically" | "previous" => self.word() == "while",
            word => !RESERVED.contains(&word),
        }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(token, _)| self.eat(token)).map(|&(_, meaning)| meaning)
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let before = &self.source.text[..self.end];
        let Some(first) = self.rest().chars().next().filter(|_| self.end == 0 || !self.at_statement()) else {
            let place = Place { source: self.source.clone(), range: self.end..self.end };
            return Diagnostic { help: hint(before, ""), ..place.error(format!("expected {what} after this")) };
        };
        let length = self.word().len().max(first.len_utf8());
        let place = Place { source: self.source.clone(), range: self.at..self.at + length };
        let found =
            if first.is_ascii_graphic() { place.text().into() } else { place.text().escape_debug().to_string() };
        Diagnostic { help: hint(before, self.rest()), ..place.error(format!("expected {what}, found `{found}`")) }
    }

    /// Whether a statement starts here: its keyword is first on a line, and a name follows.
    pub fn at_statement(&self) -> bool {
        let word = self.word();
        let next = self.rest()[word.len()..].trim_start_matches([' ', '\t']);
        let name = prefix_while(next, is_word);
        let is_name = next.starts_with(|c| starts_word(c) || c == '`' || c == '/') && !RESERVED.contains(&name);
        // A rule may be called anything, even `release` or `2`.
        let is_label = !name.is_empty() && next[name.len()..].starts_with(':');
        let is_statement = match word {
            "hold" | "expire" => is_name && starts_target_list(next),
            _ => STATEMENTS.contains(&word) && (is_name || is_label),
        };
        is_statement && self.source.text[..self.at].trim_end_matches([' ', '\t']).ends_with('\n')
    }

    /// Moves on to the first statement after `start`, to carry on after an error.
    pub fn skip_statement(&mut self, start: usize) {
        while !self.rest().is_empty() && (self.at == start || !self.at_statement()) {
            self.advance(prefix_while(self.rest(), |c| c != '\n').len());
        }
    }

    /// A word that is no keyword, a topic, or anything in backticks.
    pub fn name(&mut self, what: &str) -> Result<Name> {
        if self.sees("/") {
            let topic = prefix_while(self.rest(), |c| is_word(c) || c == '/' || c == '*');
            return Ok(self.take_name(topic));
        }
        if RESERVED.contains(&self.word()) || self.at_statement() || self.sees_number() {
            return Err(self.expected(what));
        }
        self.any_name(what)
    }

    /// Any word, or anything in backticks.
    pub fn any_name(&mut self, what: &str) -> Result<Name> {
        let start = self.at;
        match self.word() {
            "" if self.sees("`") => Ok(Name { text: self.quoted('`')?, place: self.since(start) }),
            "" => Err(self.expected(what)),
            word => Ok(self.take_name(word)),
        }
    }

    fn take_name(&mut self, text: &str) -> Name {
        let start = self.at;
        self.advance(text.len());
        Name { text: text.to_owned(), place: self.since(start) }
    }

    pub fn quoted(&mut self, mark: char) -> Result<String> {
        let mut text = String::new();
        let mut chars = prefix_while(self.rest(), |c| c != '\n').char_indices().skip(1);
        while let Some((index, c)) = chars.next() {
            match c {
                _ if c == mark => {
                    self.advance(index + 1);
                    return Ok(text);
                }
                '\\' => match chars.next().map(|(_, escaped)| escaped) {
                    Some('n') => text.push('\n'),
                    Some('r') => text.push('\r'),
                    Some('t') => text.push('\t'),
                    Some('u') if let Some((letter, length)) = code_point(&self.rest()[index..]) => {
                        text.push(letter);
                        chars.nth(length - 1);
                    }
                    Some(escaped) if escaped == mark || escaped == '\\' => text.push(escaped),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                _ => text.push(c),
            }
        }
        let place = Place { source: self.source.clone(), range: self.at..self.at + 1 };
        Err(place.error(format!("this {mark} is not closed on its line")))
    }

    pub fn sees_number(&self) -> bool {
        self.rest().strip_prefix('.').unwrap_or(self.rest()).starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn number(&mut self) -> Result<Form> {
        let (start, rest) = (self.at, self.rest());
        if let Some(Ok(bits)) = self.word().strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16)) {
            self.advance(self.word().len());
            return Ok(Form::Number { digits: bits.to_string(), unit: String::new() });
        }
        let digits_from = |from: usize| from + prefix_while(&rest[from..], |c| c.is_ascii_digit() || c == '_').len();
        let mut length = digits_from(0);
        if rest[length..].starts_with('.') {
            length = digits_from(length + 1);
        }
        if let Some(exponent) = rest[length..].strip_prefix(['e', 'E']) {
            let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            if unsigned.starts_with(|c: char| c.is_ascii_digit()) {
                length = digits_from(rest.len() - unsigned.len());
            }
        }
        self.advance(length);
        let digits = rest[..length].replace('_', "");
        let on_same_line = !self.source.text[self.end..self.at].contains('\n');
        let fits = |unit: &&Unit| self.rest().strip_prefix(unit.name).is_some_and(|after| !after.starts_with(is_word));
        match UNITS.iter().filter(fits).max_by_key(|unit| unit.name.len()).filter(|_| on_same_line) {
            Some(unit) => {
                self.advance(unit.name.len());
                Ok(Form::Number { digits, unit: unit.name.to_owned() })
            }
            None if self.is_adjacent() && !self.word().is_empty() => {
                let unit = self.take_name(self.word()).text;
                let error = self.since(start).error(format!("`{unit}` is not a unit"));
                Err(match Unit::spelt(&unit) {
                    Some(meant) => error.help(format!("write this unit as `{}`", meant.name)),
                    None => error.suggest(&unit, UNITS.iter().map(|unit| unit.name)),
                })
            }
            None => Ok(Form::Number { digits, unit: String::new() }),
        }
    }

    /// One or more items with commas between.
    pub fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") && !self.sees("]") && !self.sees(")") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

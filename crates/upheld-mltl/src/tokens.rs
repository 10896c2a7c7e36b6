//! Text to tokens, each in its plain spelling.

use crate::{Dialect, Fault, Result};

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// Empty at the end of the text.
    pub text: &'a str,
    pub at: usize,
}

impl Token<'_> {
    pub fn is_word(self) -> bool {
        self.text.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
    }

    pub fn is_number(self) -> bool {
        self.text.strip_prefix('.').unwrap_or(self.text).starts_with(|letter: char| letter.is_ascii_digit())
    }

    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault(self.at, message.into())
    }
}

/// The longer first.
const SYMBOLS: &str = "<-> -> => := == != <= >= << >> && || .. ! ~ & | ^ < > + - * / % ; : . , [ ] { } ( )";
const GLYPHS: &[(&str, &str)] = &[
    ("¬", "!"),
    ("∧", "&&"),
    ("∨", "||"),
    ("→", "->"),
    ("↔", "<->"),
    ("≠", "!="),
    ("≤", "<="),
    ("≥", ">="),
    ("•", "*"),
    ("⋅", "*"),
    ("÷", "/"),
];

pub fn tokens(dialect: Dialect, text: &str) -> Result<Vec<Token<'_>>> {
    let is_mltl = dialect == Dialect::Mltl;
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (length, spelling) = if rest.starts_with(if is_mltl { "#" } else { "--" }) {
            (rest.find(['\n', '\r']).unwrap_or(rest.len()), "")
        } else if first.is_whitespace() {
            (first.len_utf8(), if is_mltl && "\n\r".contains(first) { "\n" } else { "" })
        } else if let Some(length) = word(rest, is_mltl).or_else(|| number(rest)) {
            (length, &rest[..length])
        } else {
            let mut symbols = SYMBOLS.split(' ').map(|symbol| (symbol, symbol)).chain(GLYPHS.iter().copied());
            let found = symbols.find(|(written, _)| rest.starts_with(written));
            match found.ok_or_else(|| Fault(at, format!("unexpected character {first:?}")))? {
                ("&", _) if is_mltl => (1, "&&"),
                ("|", _) if is_mltl => (1, "||"),
                (written, plain) => (written.len(), plain),
            }
        };
        tokens.extend((!spelling.is_empty()).then_some(Token { text: spelling, at }));
        at += length;
    }
    tokens.push(Token { text: "", at });
    Ok(tokens)
}

fn word(text: &str, is_mltl: bool) -> Option<usize> {
    let end =
        |belongs: fn(char) -> bool, from: usize| text[from..].find(|c| !belongs(c)).map_or(text.len(), |n| n + from);
    match text.as_bytes() {
        // MLTL needs no space between an atom and an operator, as in `a0U[0,2]a1`.
        [b'a', b'0'..=b'9', ..] if is_mltl => Some(end(|letter| letter.is_ascii_digit(), 1)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            Some(end(|letter| letter.is_ascii_alphanumeric() || letter == '_', 0))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<usize> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(text);
    let fraction = text[whole..].strip_prefix('.').map_or(0, digits);
    Some(whole + fraction + usize::from(fraction > 0)).filter(|&length| length > 0)
}

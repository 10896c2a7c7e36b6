//! nfer's tokens.

use std::ops::Range;

use crate::syntax::Fault;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    /// A reserved word or a sign.
    Fixed,
    Number,
    Text,
    End,
}

const SIGNS: [&str; 24] = [
    ":-", "->", "<=", ">=", "!=", "(", ")", "{", "}", ",", ";", ":", ".", "=", "<", ">", "+", "-", "*", "/", "%", "!",
    "&", "|",
];
const RESERVED: &str = "module import silent where map begin end unless also before meet during coincide start finish \
                        overlap slice after follow contain true false";

/// The last token is always `End`.
pub(crate) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        let start = text.len() - rest.len();
        let fault = |length, message: &str| Fault::new(start..start + length, message);
        let run = |accepts: fn(char) -> bool| rest.find(|letter| !accepts(letter)).unwrap_or(rest.len());
        let (kind, length) = match rest.chars().next() {
            None => {
                tokens.push(Token { kind: Kind::End, text: "", at: start..start });
                return Ok(tokens);
            }
            Some('/') if rest.starts_with("//") => {
                rest = &rest[run(|letter| letter != '\n' && letter != '\r')..];
                continue;
            }
            Some('/') if rest.starts_with("/*") => {
                rest = rest[2..].split_once("*/").ok_or_else(|| fault(2, "this comment is never closed"))?.1;
                continue;
            }
            Some('"') => (Kind::Text, rest[1..].find('"').ok_or_else(|| fault(1, "this text is never closed"))? + 2),
            Some('0'..='9') => (Kind::Number, run(|letter| letter.is_ascii_digit() || letter == '.')),
            Some(first) if is_letter(first) => {
                let length = run(|letter| is_letter(letter) || letter.is_ascii_digit() || letter == '-');
                // nfer would take the dash of `v->1` into the name, and then fail.
                let length = length - usize::from(rest[..length].ends_with('-') && rest[length..].starts_with('>'));
                (if RESERVED.split(' ').any(|word| word == &rest[..length]) { Kind::Fixed } else { Kind::Name }, length)
            }
            Some(other) => {
                let sign = SIGNS.iter().find(|sign| rest.starts_with(**sign));
                (Kind::Fixed, sign.ok_or_else(|| fault(other.len_utf8(), "this has no meaning in nfer"))?.len())
            }
        };
        tokens.push(Token { kind, text: &rest[..length], at: start..start + length });
        rest = &rest[length..];
    }
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphabetic() || letter == '_' || !(letter.is_ascii() || letter.is_whitespace())
}

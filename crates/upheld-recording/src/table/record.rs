//! One row of CSV, with its quotes undone.

use std::borrow::Cow;

use super::text::first_line;

#[derive(Default)]
pub(super) struct Record<'a> {
    /// Without the spaces around them, inside quotes too. A comment is one cell.
    pub cells: Vec<Cow<'a, str>>,
    /// The index and the exact text of each quoted cell that begins or ends with white space.
    pub padded_cells: Vec<(usize, String)>,
    /// The `T` of an R2U2 row that begins with `@T`.
    pub step: Option<i64>,
    /// The line ends that it spans, its own included.
    pub lines: u64,
    pub has_end: bool,
}

pub(super) struct Unclosed;

impl<'a> Record<'a> {
    /// Reads the first row of `text`, and gives what follows it. A space as the separator stands for any run of blanks.
    pub fn read(&mut self, text: &'a str, separator: u8) -> Result<&'a str, Unclosed> {
        self.cells.clear();
        self.padded_cells.clear();
        (self.step, self.lines) = (None, 0);
        let is_blank = |letter: char| letter == ' ' || (letter == '\t' && separator != b'\t');
        let mut rest = text.trim_start_matches(is_blank);
        if is_comment(rest) {
            let line = first_line(rest).0;
            self.cells.push(line.into());
            return Ok(self.finish(&rest[line.len()..]));
        }
        if let Some((step, after)) = step(rest) {
            (self.step, rest) = (Some(step), after.trim_start_matches(is_blank));
        }
        let is_end =
            |byte: u8| byte == separator || byte == b'\n' || byte == b'\r' || (separator, byte) == (b' ', b'\t');
        let ends_cell = |after: &str| after.trim_start_matches(is_blank).bytes().next().is_none_or(is_end);
        loop {
            let quoted = rest.strip_prefix('"').map(quoted).transpose()?;
            // In `"5" pipe`, the quotes are part of the text.
            match quoted.filter(|(_, after)| ends_cell(after) || after.bytes().next().is_some_and(is_end)) {
                Some((cell, after)) => {
                    self.lines += memchr::memchr_iter(b'\n', cell.as_bytes()).count() as u64;
                    let (trimmed, unescape) = (cell.trim(), |text: &str| text.replace("\"\"", "\""));
                    if trimmed.len() < cell.len() {
                        self.padded_cells.push((self.cells.len(), unescape(cell)));
                    }
                    self.cells.push(if trimmed.contains('"') { unescape(trimmed).into() } else { trimmed.into() });
                    rest = after;
                }
                None => {
                    let (cell, after) = rest.split_at(rest.bytes().position(is_end).unwrap_or(rest.len()));
                    self.cells.push(cell.trim().into());
                    rest = after;
                }
            }
            rest = rest.trim_start_matches(is_blank);
            match rest.bytes().next() {
                None | Some(b'\n' | b'\r') => return Ok(self.finish(rest)),
                _ if separator == b' ' => {}
                _ => rest = rest[1..].trim_start_matches(is_blank),
            }
        }
    }

    fn finish(&mut self, line_end: &'a str) -> &'a str {
        let rest = first_line(line_end).1;
        self.has_end = rest.is_some();
        self.lines += 1;
        rest.unwrap_or_default()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// `#3` and `#N/A` are cells, so a line that has no space after its `#` is a comment only if it does not fit the table.
fn is_comment(line: &str) -> bool {
    line.starts_with("# ") || line.starts_with("##") || line.starts_with("```")
}

fn step(line: &str) -> Option<(i64, &str)> {
    let line = line.strip_prefix('@')?;
    let (digits, after) = line.split_at(line.find(|letter: char| !letter.is_ascii_digit())?);
    Some((digits.parse().ok()?, after.strip_prefix([' ', '\t'])?))
}

/// The text up to the closing quote, and what follows that.
fn quoted(text: &str) -> Result<(&str, &str), Unclosed> {
    let mut at = 0;
    loop {
        at += text.bytes().skip(at).position(|byte| byte == b'"').ok_or(Unclosed)?;
        if !text[at + 1..].starts_with('"') {
            return Ok((&text[..at], &text[at + 1..]));
        }
        at += 2;
    }
}

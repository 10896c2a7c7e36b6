//! A column of texts.

use std::ops::Range;

use crate::values::start_of;
use crate::{Short, composed};

/// Strings, stored end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    joined: String,
    /// Where each string ends in `joined`.
    ends: Vec<usize>,
}

impl Texts {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn clear(&mut self) {
        self.joined.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    /// The pieces of `text`, if each is 1 to 32 letters of ASCII with no spaces or controls.
    pub fn of_words(text: &[u8], pieces: &[Range<u32>]) -> Option<Self> {
        const COPIED: usize = 32;
        let (mut length, mut sizes) = (0, 0);
        let end = |piece: &Range<u32>| {
            let size = piece.end.wrapping_sub(piece.start);
            (length, sizes) = (length + size as usize, sizes | size.wrapping_sub(1));
            length
        };
        let ends: Vec<_> = pieces.iter().map(end).collect();
        if sizes as usize >= COPIED {
            return None;
        }
        let (mut joined, mut at) = (vec![0; length + COPIED], 0);
        for (piece, &end) in pieces.iter().zip(&ends) {
            // Copying a fixed length spares a call. The next piece overwrites the excess.
            let (start, room) = (piece.start as usize, &mut joined[at..at + COPIED]);
            match text.get(start..start + COPIED) {
                Some(more) => room.copy_from_slice(more),
                None => room.iter_mut().zip(&text[start..]).for_each(|(to, from)| *to = *from),
            }
            at = end;
        }
        joined.truncate(length);
        let are_words = joined.iter().fold(true, |all, byte| all & byte.is_ascii_graphic());
        String::from_utf8(joined).ok().filter(|_| are_words).map(|joined| Self { joined, ends })
    }

    /// The length of all the strings together.
    pub fn bytes(&self) -> usize {
        self.joined.len()
    }

    /// All the strings, concatenated.
    pub fn joined(&self) -> &str {
        &self.joined
    }

    /// The bytes of each string, which spares a scan the checks of character boundaries.
    #[inline]
    pub fn iter_bytes(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.joined.as_bytes()[std::mem::replace(&mut start, end)..end])
    }

    pub(crate) fn compose(&mut self) {
        if !self.joined.is_ascii() {
            *self = self.iter().map(composed).collect();
        }
    }

    pub fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.joined.truncate(self.ends.last().copied().unwrap_or(0));
    }

    pub(crate) fn extend_from(&mut self, other: &Self, rows: Range<usize>) {
        let (base, first) = (self.joined.len(), start_of(&other.ends, rows.start));
        self.joined.push_str(&other.joined[first..other.ends[rows.end - 1]]);
        self.ends.extend(other.ends[rows].iter().map(|end| end - first + base));
    }

    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.joined[start_of(&self.ends, row)..self.ends[row]]
    }

    #[inline(always)]
    pub fn short(&self, row: usize) -> Option<Short> {
        let start = start_of(&self.ends, row);
        Short::first_of(&self.joined.as_bytes()[start..], self.ends[row] - start)
    }

    /// Whether each is `text`. Most differ in length, and are never looked at.
    #[inline]
    pub fn are(&self, text: &str) -> impl Iterator<Item = bool> {
        let mut last = 0;
        self.ends.iter().map(move |&end| {
            let start = std::mem::replace(&mut last, end);
            end - start == text.len() && self.joined.as_bytes()[start..end] == *text.as_bytes()
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|row| self.get(row))
    }
}

impl<T: AsRef<str>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut all = Self::default();
        texts.into_iter().for_each(|text| all.push(text.as_ref()));
        all
    }
}

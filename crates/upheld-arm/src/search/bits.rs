//! Sets of small numbers, as slices of words.

use std::ops::Range;

pub fn contains(set: &[u64], index: usize) -> bool {
    set[index / 64] >> (index % 64) & 1 == 1
}

pub fn insert(set: &mut [u64], index: usize) {
    set[index / 64] |= 1 << (index % 64);
}

pub fn insert_range(set: &mut [u64], Range { mut start, end }: Range<usize>) {
    while start < end {
        let length = (end - start).min(64 - start % 64);
        set[start / 64] |= u64::MAX >> (64 - length) << (start % 64);
        start += length;
    }
}

pub fn is_empty(set: &[u64]) -> bool {
    set.iter().fold(0, |any, word| any | word) == 0
}

pub fn count(set: &[u64]) -> u64 {
    set.iter().map(|word| u64::from(word.count_ones())).sum()
}

pub fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(index, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
    })
}

pub fn add(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

pub fn keep(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

pub fn remove(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word &= !other);
}

/// Adds each member of `other` plus `shift`, dropping those that fall outside. Both have the same length.
pub fn add_shifted(set: &mut [u64], other: &[u64], shift: isize) {
    let mut add_words = |words: isize, up: u32, down: u32| {
        let skipped = words.unsigned_abs().min(set.len());
        let (set, other) = if words >= 0 { (&mut set[skipped..], other) } else { (&mut set[..], &other[skipped..]) };
        set.iter_mut().zip(other).for_each(|(word, other)| *word |= other << up >> down);
    };
    let (words, rest) = (shift.div_euclid(64), shift.rem_euclid(64) as u32);
    add_words(words, rest, 0);
    if rest > 0 {
        add_words(words + 1, 0, 64 - rest);
    }
}

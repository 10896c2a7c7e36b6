//! A text that a rule looks for and that never occurs, while a similar one does.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use upheld_signal::{RuleResult, Stream, Texts, Values, Verdict, count_edits};
use upheld_spec::program::{Constant, Op, Value, ValueId};
use upheld_spec::{Program, quote_text};

use crate::watch::find_values;

/// How many distinct texts are measured against one literal. Letter case is compared for all.
const MAX_CANDIDATES: usize = 1_000;
/// How many similar texts are retained for one literal.
const MAX_SIMILAR: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct SpellingTracker {
    /// By the comparison's node. A search is removed once its literal has occurred.
    searches: BTreeMap<ValueId, Search>,
}

#[derive(Clone)]
struct Search {
    field: ValueId,
    stream: usize,
    column: usize,
    op: Op,
    literal: String,
    lowercase: String,
    candidates: HashSet<String>,
    case_variants: BTreeSet<String>,
    near_spellings: BTreeSet<String>,
}

/// The field and the literal of a comparison between the two.
fn split_comparison(program: &Program, id: ValueId) -> Option<(&Op, ValueId, &str)> {
    let Value::Map(op, operands) = &program[id].value else { return None };
    let get_text = |id: ValueId| match &program[id].value {
        Value::Constant(Constant::Text(text)) => Some(text.as_str()),
        _ => None,
    };
    match (op, &operands[..]) {
        (Op::Compare { .. }, &[literal, field]) if let Some(text) = get_text(literal) => Some((op, field, text)),
        (Op::Compare { .. } | Op::Contains | Op::StartsWith | Op::EndsWith, &[field, literal]) => {
            Some((op, field, get_text(literal)?))
        }
        _ => None,
    }
}

impl SpellingTracker {
    pub fn new(program: &Program) -> Self {
        let searches = (0..program.values.len()).map(ValueId).filter_map(|id| {
            let (op, field, literal) = split_comparison(program, id).filter(|(.., literal)| !literal.is_empty())?;
            let Value::Column { stream, column } = program[field].value else { return None };
            let search = Search {
                field,
                stream,
                column,
                op: op.clone(),
                literal: literal.to_owned(),
                lowercase: literal.to_lowercase(),
                candidates: HashSet::new(),
                case_variants: BTreeSet::new(),
                near_spellings: BTreeSet::new(),
            };
            Some((id, search))
        });
        Self { searches: searches.collect() }
    }

    pub fn observe(&mut self, streams: &[Stream]) {
        self.searches.retain(|_, search| {
            let column = streams.get(search.stream).and_then(|stream| stream.columns.get(search.column));
            match column.map(|column| &column.values) {
                Some(Values::Text(texts)) => !search.scan(texts),
                Some(Values::Array(arrays)) if let Values::Text(texts) = &arrays.items => !search.scan(texts),
                _ => true,
            }
        });
    }

    /// A variant in letter case makes a pass inconclusive, and another near spelling is a caveat.
    pub fn adjust_results(&self, program: &Program, results: &mut [RuleResult]) {
        if self.searches.values().all(|search| search.case_variants.is_empty() && search.near_spellings.is_empty()) {
            return;
        }
        let get_literal = |id| split_comparison(program, id).map(|(_, field, literal)| (field, literal));
        let spec_literals: BTreeSet<_> = (0..program.values.len()).map(ValueId).filter_map(get_literal).collect();
        for (rule, result) in program.rules.iter().zip(results) {
            let rule_literals: BTreeSet<_> = find_values(program, rule).filter_map(get_literal).collect();
            for search in find_values(program, rule).filter_map(|id| self.searches.get(&id)) {
                // A text that the spec names too is no misspelling.
                let find_unnamed = |texts: &BTreeSet<String>, named: &BTreeSet<(ValueId, &str)>| {
                    texts.iter().find(|text| !named.contains(&(search.field, text.as_str()))).cloned()
                };
                let describe = |found: &str| {
                    let verb = if matches!(search.op, Op::Compare { .. }) { "was never" } else { "never contained" };
                    let (field, literal) = (&program[search.field].label, quote_text(&search.literal));
                    format!("{field} {verb} {literal}, but has {}", quote_text(found))
                };
                if let Some(variant) = find_unnamed(&search.case_variants, &rule_literals) {
                    if result.verdict == Verdict::Upheld {
                        result.verdict = Verdict::Inconclusive;
                        result.notes.clear();
                    }
                    result.notes.push(describe(&variant));
                } else if let Some(near) = find_unnamed(&search.near_spellings, &spec_literals) {
                    result.add_caveat(describe(&near));
                }
            }
        }
    }
}

impl Search {
    /// Records the texts that resemble the literal. Returns whether the literal itself occurs.
    fn scan(&mut self, texts: &Texts) -> bool {
        if matches!(self.op, Op::Compare { .. }) { self.scan_whole_texts(texts) } else { self.scan_substrings(texts) }
    }

    fn scan_whole_texts(&mut self, texts: &Texts) -> bool {
        let literal = self.literal.as_bytes();
        // One or two edits seldom change both ends, so this filter spares most texts the hashing.
        let (length, first, last) = (literal.len(), literal[0], literal[literal.len() - 1]);
        let is_alike = |a: u8, b: u8| (a | 0x20 == b | 0x20) | (a & b >= 0x80);
        let is_candidate = |text: &[u8]| match *text {
            [own_first, .., own_last] | [own_first @ own_last] => {
                (text.len().abs_diff(length) <= 2) & (is_alike(own_first, first) | is_alike(own_last, last))
            }
            [] => false,
        };
        let mut previous = "";
        for (row, _) in texts.iter_bytes().enumerate().filter(|(_, text)| is_candidate(text)) {
            let text = texts.get(row);
            if text == self.literal {
                return true;
            }
            if std::mem::replace(&mut previous, text) != text && !self.candidates.contains(text) {
                self.classify_candidate(text);
            }
        }
        false
    }

    fn classify_candidate(&mut self, text: &str) {
        let is_measured = self.candidates.len() < MAX_CANDIDATES && self.candidates.insert(text.to_owned());
        if text.chars().flat_map(char::to_lowercase).eq(self.lowercase.chars()) {
            insert_bounded(&mut self.case_variants, text);
        } else if is_measured && is_near_spelling(&text.to_lowercase(), &self.lowercase) {
            insert_bounded(&mut self.near_spellings, text);
        }
    }

    /// Compares ASCII letter case only, which keeps byte offsets.
    fn scan_substrings(&mut self, texts: &Texts) -> bool {
        let (needle, mut haystack) = (self.literal.to_ascii_lowercase(), texts.joined().to_ascii_lowercase());
        if !haystack.contains(&needle) {
            return false;
        }
        for text in texts.iter() {
            text.clone_into(&mut haystack);
            haystack.make_ascii_lowercase();
            let (offset, is_exact) = match self.op {
                _ if !haystack.contains(&needle) => continue,
                Op::StartsWith => (haystack.starts_with(&needle).then_some(0), text.starts_with(&self.literal)),
                Op::EndsWith => (haystack.strip_suffix(&needle).map(str::len), text.ends_with(&self.literal)),
                _ => (haystack.find(&needle), text.contains(&self.literal)),
            };
            if is_exact {
                return true;
            }
            if let Some(offset) = offset {
                insert_bounded(&mut self.case_variants, &text[offset..offset + needle.len()]);
            }
        }
        false
    }
}

/// Texts that differ only in their digits, as `E12` and `E13` do, are distinct codes and no misspellings.
fn is_near_spelling(text: &str, literal: &str) -> bool {
    let max_edits = match literal.chars().count() {
        ..3 => 0,
        3..8 => 1,
        _ => 2,
    };
    let strip_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    count_edits(text, literal) <= max_edits && strip_digits(text) != strip_digits(literal)
}

fn insert_bounded(texts: &mut BTreeSet<String>, text: &str) {
    if texts.len() < MAX_SIMILAR && !texts.contains(text) {
        texts.insert(text.to_owned());
    }
}

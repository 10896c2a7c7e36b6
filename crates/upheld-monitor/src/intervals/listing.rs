//! A tap on a set.

use upheld_signal::Time;
use upheld_spec::Program;
use upheld_spec::program::{Listing, SetId};

use super::flow::{Certainty, Interval, Sorter};
use super::formula::{Field, Formula};
use super::words::{Strays, Words, print};
use crate::engine::Engine;

#[derive(Clone)]
pub struct Lister {
    listing: Listing,
    formulas: Vec<Formula>,
    sorter: Sorter,
    members: Vec<Interval>,
    fields: Vec<Field<'static>>,
    strays: Vec<Strays>,
}

/// One interval of a set, with both its ends included.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub begin: Time,
    pub end: Time,
    /// It is not, if it is still open at the end, or rests on a value that is missing.
    pub is_sure: bool,
    lister: &'a Lister,
    program: &'a Program,
    row: usize,
}

impl Member<'_> {
    /// Such as `id = "a"`, or empty.
    pub fn key(&self) -> String {
        Words { program: self.program, start: 0 }.key(self.lister.set(), &self.lister.members[self.row])
    }

    /// The fields of its listing as `eval` prints them. One that is missing is empty.
    pub fn fields(&self) -> impl Iterator<Item = String> {
        let fields = self.lister.fields.iter().zip(&self.lister.listing.fields);
        fields.map(|(field, &(_, formula))| print(self.program, formula, &field.cell(self.row)))
    }
}

impl Lister {
    pub fn new(program: &Program, listing: &Listing, engine: &mut Engine) -> Self {
        engine.want_set(program, listing.set);
        Self {
            listing: listing.clone(),
            formulas: listing.fields.iter().map(|&(_, root)| Formula::new(program, root, engine)).collect(),
            sorter: Sorter::default(),
            members: Vec::new(),
            fields: Vec::new(),
            strays: Strays::under(program, [listing.set]),
        }
    }

    pub fn set(&self) -> SetId {
        self.listing.set
    }

    pub fn collect(&mut self, program: &Program, engine: &Engine) {
        let mut numbered = Vec::new();
        self.sorter.advance(&engine.sets[self.set()], &mut numbered);
        let start = engine.clock().start.stamp();
        self.members =
            numbered.into_iter().map(|(_, member)| member).filter(|member| member.is_in_cut(start)).collect();
        let fields = self.formulas.iter().map(|formula| {
            let Field { values, missing } = formula.of_members(program, self.listing.set, &self.members);
            Field { values: std::borrow::Cow::Owned(values.into_owned()), missing }
        });
        self.fields = fields.collect();
        self.strays.iter_mut().for_each(|strays| strays.observe(&engine.sets));
    }

    pub fn members<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = Member<'a>> {
        self.members.iter().enumerate().map(move |(row, member)| {
            let is_sure = member.certainty == Certainty::Sure;
            Member { begin: member.begin, end: member.end, is_sure, lister: self, program, row }
        })
    }

    pub fn notes(&self, program: &Program, engine: &Engine) -> Vec<String> {
        let words = Words { program, start: engine.clock().start.stamp() };
        let mut notes: Vec<_> = self.strays.iter().flat_map(|strays| strays.notes(words)).collect();
        let [unjudged, maybe, _] = engine.sets[self.set()].counts;
        let why = "as when an interval is still open at the end, or a value is missing";
        let undecided = unjudged + maybe;
        notes.extend((undecided > 0).then(|| format!("left out {undecided} that the run does not decide, {why}")));
        notes
    }
}

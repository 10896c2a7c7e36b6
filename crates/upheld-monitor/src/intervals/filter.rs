//! The members of a set that pass a test.

use upheld_signal::Time;
use upheld_spec::program::{Attribute, SetId, Value, ValueId};

use super::flow::{Certainty, Flow, Interval, Story};
use super::formula::Formula;
use super::{Builder, Scene};

/// Further than any run goes on, and small enough to add to any stamp.
const AGES: Time = 1 << 61;

#[derive(Clone)]
pub struct Filter {
    of: SetId,
    test: Formula,
    reads_extent: bool,
}

impl Filter {
    pub fn new(of: SetId, test: ValueId, build: &mut Builder) -> Self {
        let test = build.formula(test);
        let reads_extent = test.leaves().any(|leaf| {
            matches!(
                build.program[leaf].value,
                Value::Attribute(Attribute::Begin | Attribute::End | Attribute::Duration)
            )
        });
        Self { of, test, reads_extent }
    }

    pub fn advance(&self, scene: Scene, flows: &[Flow], out: &mut Flow) {
        let source = &flows[self.of.0];
        let test = |members: &[Interval]| self.test.of_members(scene.program, self.of, members);
        let depends_on_cut = |member: &Interval| self.reads_extent && member.is_cut != [false; 2];
        let stretched: Vec<_> = source.members.iter().filter(|member| depends_on_cut(member)).map(stretch).collect();
        let (as_seen, if_longer, mut cut) = (test(&source.members), test(&stretched), 0..);
        for (row, member) in source.members.iter().enumerate() {
            let truth = as_seen.truth(row);
            let other = if depends_on_cut(member) { cut.next().and_then(|row| if_longer.truth(row)) } else { truth };
            let certainty = match truth {
                _ if truth != other => Certainty::Unjudged,
                Some(false) => continue,
                Some(true) => Certainty::Sure,
                None if member.is_cut[1] || member.story == Story::Leading => Certainty::Unjudged,
                None => Certainty::Maybe,
            };
            out.members.push(member.clone().at_most(certainty));
        }
        out.follow(source);
    }
}

/// The interval, if it went on and on beyond its cut ends.
fn stretch(member: &Interval) -> Interval {
    let [early, late] = member.is_cut.map(|is_cut| if is_cut { AGES } else { 0 });
    Interval { begin: member.begin.saturating_sub(early), end: member.end.saturating_add(late), ..member.clone() }
}

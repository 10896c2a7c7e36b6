//! A lane for each set of intervals that a rule reads, in bounded memory.

use std::collections::BTreeSet;

use upheld_monitor::Member;
use upheld_report::{Lane, Stretch, Tone};
use upheld_spec::Program;
use upheld_spec::program::{Condition, ConditionId, Listing, Set, SetId, SetNode, Tap};

use super::traces::Ruler;

pub(super) const INTERVAL_LOOKS: [(Tone, &str); 3] =
    [(Tone::Group(0), "interval or event"), (Tone::Bad, "offender"), (Tone::Muted, "open or undecided")];
const STRETCHES: usize = 500;

#[derive(Clone)]
pub(super) struct IntervalTrace {
    tone: Tone,
    stretches: Vec<Stretch>,
}

impl IntervalTrace {
    /// A name, a tap and a trace for each set under `conditions`. Of more than `most`, the last to be built are shown.
    pub fn plan(
        program: &mut Program,
        rule: usize,
        conditions: &[ConditionId],
        most: usize,
    ) -> Vec<(String, Tap, Self)> {
        let sets = conditions.iter().flat_map(|&id| match program[id].condition {
            Condition::During(set) => program.sets_under(set),
            _ => BTreeSet::new(),
        });
        let sets: BTreeSet<_> = sets.filter(|&set| !matches!(program[set].set, Set::Run(_))).collect();
        let sets: Vec<_> =
            sets.iter().flat_map(|&set| [stays(program, set, &sets, most), vec![set]].concat()).collect();
        let lanes = sets.iter().skip(sets.len().saturating_sub(most)).map(|&set| {
            let offends = program.rules[rule].parts.iter().any(|part| part.offenders == Some(set));
            let name = if offends { "offenders".to_owned() } else { program[set].label.clone() };
            let trace = Self { tone: INTERVAL_LOOKS[usize::from(offends)].0, stretches: Vec::new() };
            (name, program.list(Listing { set, fields: Vec::new() }), trace)
        });
        lanes.collect()
    }

    pub fn extend<'a>(&mut self, members: impl Iterator<Item = Member<'a>>, ruler: Ruler) {
        for member in members {
            let [begin, end] =
                [member.begin, member.end].map(|stamp| ruler.place(stamp.saturating_sub(ruler.start).max(0)));
            self.stretches.push(
                Stretch::new(begin, end, if member.is_sure { self.tone } else { Tone::Muted }).label(member.key()),
            );
            if self.stretches.len() > 2 * STRETCHES {
                Stretch::condense(&mut self.stretches, STRETCHES);
            }
        }
    }

    pub fn finish(self, name: String) -> Lane {
        Lane::new(name, self.stretches)
    }
}

/// A set for each of a machine's first `most` states that lasts, and that is not `shown` already. Others have none.
fn stays(program: &mut Program, id: SetId, shown: &BTreeSet<SetId>, most: usize) -> Vec<SetId> {
    let SetNode { set: Set::Machine(machine), label, keys, .. } = &program[id] else { return Vec::new() };
    // A key that rests in the start is not remembered.
    let states = machine.states.iter().enumerate().skip(usize::from(!keys.is_empty()));
    let nodes = states.filter(|(_, state)| !state.is_error && !state.is_final).map(|(number, state)| SetNode {
        set: Set::Stays(id, number),
        label: format!("{label}.{}", state.name),
        keys: keys.clone(),
        carried: Vec::new(),
    });
    let nodes: Vec<_> = nodes.filter(|node| shown.iter().all(|&set| program[set].set != node.set)).take(most).collect();
    let first = program.sets.len();
    program.sets.extend(nodes);
    (first..program.sets.len()).map(SetId).collect()
}

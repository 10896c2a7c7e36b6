//! Counts, sums and percentiles over a whole run.
//!
//! Each total is worked out without the doubtful members and with them. A test of totals is decided only if it
//! comes out the same either way.

use foldhash::HashMap;
use upheld_signal::Values;
use upheld_spec::Program;
use upheld_spec::program::{Attribute, Comparison, Op, Set, SetId, Statistic, Value, ValueId};

use super::flow::{Certainty, Flow, Frontier, Interval, Story};
use super::formula::{Cell, Formula};
use super::{Builder, Scene};

/// A percentile is exact up to this many different values. Beyond, it is known to lie between two close bounds.
const MAX_DISTINCT: usize = 1 << 18;

#[derive(Clone)]
pub struct Totals {
    id: SetId,
    totals: Vec<Total>,
    /// With whether members that were lost could not make it false.
    test: Option<(Formula, bool)>,
}

#[derive(Clone)]
struct Total {
    statistic: Statistic,
    set: SetId,
    of: Formula,
    /// Of the members of each certainty.
    tallies: [Tally; 3],
}

#[derive(Clone, Default)]
struct Tally {
    count: u64,
    /// The sum, the least and the greatest of the whole numbers, and of the others.
    whole: Option<[i128; 3]>,
    other: Option<[f64; 3]>,
    /// How often each value came, by its rank among floats without its `dropped` lowest bits.
    histogram: HashMap<u64, u64>,
    dropped: u32,
}

impl Totals {
    pub fn new(id: SetId, test: Option<ValueId>, build: &mut Builder) -> Self {
        let program = build.program;
        let total =
            |(_, statistic, set, of)| Total { statistic, set, of: build.formula(of), tallies: Default::default() };
        let totals = program.totals(id).map(total).collect();
        Self { id, totals, test: test.map(|test| (build.formula(test), survives_loss(program, test))) }
    }

    pub fn advance(&mut self, scene: Scene, flows: &[Flow], out: &mut Flow) {
        for Total { statistic, set, of, tallies } in &mut self.totals {
            let members = &flows[set.0].members;
            let (field, ranks) =
                (of.of_members(scene.program, *set, members), matches!(statistic, Statistic::Percentile(_)));

            if let Values::Int(integers) = &*field.values
                && (!ranks && field.missing.is_empty() && flows[set.0].is_plain)
            {
                tallies[Certainty::Sure as usize].add_all(integers, members.len());
                continue;
            }
            // A stretch that is cut short still counts, adds to a sum, and is at least as long as it was seen to be.
            let needs_whole = !matches!(statistic, Statistic::Count | Statistic::Sum | Statistic::Max);
            let is_counted = |member: &Interval| {
                member.is_in_cut(flows[set.0].start) && (member.story != Story::Leading || *statistic == Statistic::Max)
            };
            for (row, member) in members.iter().enumerate().filter(|(_, member)| is_counted(member)) {
                let is_partial = needs_whole && member.is_cut != [false; 2];
                let certainty = if is_partial { member.certainty.min(Certainty::Maybe) } else { member.certainty };
                field.place(row).into_iter().for_each(|at| tallies[certainty as usize].add(&field.values, at, ranks));
            }
        }
        out.frontier = Frontier::at(scene.clock.start.stamp());
        let Some(complete) = scene.clock.ending else { return };
        let worlds = self.worlds(Interval::new(scene.clock.start.stamp(), scene.now(), None, Box::default()));
        out.asides.extend([worlds[0].clone(), worlds[2].clone()]);
        let Some((test, survives_loss)) = &self.test else { return out.members.push(worlds[0].clone()) };
        let truths = test.of_members(scene.program, self.id, &worlds);
        let is_always = |truth, worlds| (0..worlds).all(|world| truths.truth(world) == Some(truth));
        if is_always(true, worlds.len()) && (complete || *survives_loss) {
            out.members.push(worlds[0].clone());
        } else if !complete || !is_always(false, 4) {
            out.members.push(worlds[0].clone().at_most(Certainty::Maybe));
        }
    }

    /// The run with its totals: of the sure members, then with each lesser certainty, at the low and the high bound.
    fn worlds(&self, run: Interval) -> Vec<Interval> {
        let readings = self.totals.iter().map(|total| {
            let mut all = Tally::default();
            let readings = total.tallies.iter().rev().flat_map(|tally| {
                all.merge(tally);
                all.read(total.statistic)
            });
            readings.collect::<Vec<_>>()
        });
        let readings: Vec<_> = readings.collect();
        let world =
            |world: usize| Interval { cells: readings.iter().map(|own| own[world].clone()).collect(), ..run.clone() };
        (0..6).map(world).collect()
    }
}

/// Whether `failure` is that a count or an extreme has passed a fixed limit, which more members cannot undo.
fn survives_loss(program: &Program, failure: ValueId) -> bool {
    let Value::Map(Op::Not, test) = &program[failure].value else { return false };
    let Value::Map(Op::Compare { comparison, .. }, sides) = &program[test[0]].value else { return false };
    let Value::Attribute(Attribute::Total(statistic, set, _)) = program[sides[0]].value else { return false };
    // A loss can make two stretches of one.
    let may_split = |&set: &SetId| matches!(program[set].set, Set::While(_) | Set::Combined(..) | Set::Stays(..));
    program[sides[1]].is_constant
        && !program.sets_under(set).iter().any(may_split)
        && matches!(
            (statistic, comparison),
            (Statistic::Count | Statistic::Max, Comparison::Less | Comparison::AtMost)
                | (Statistic::Min, Comparison::Greater | Comparison::AtLeast)
        )
}

impl Tally {
    /// NaN is skipped, as it is in an array.
    #[inline]
    fn add(&mut self, values: &Values, row: usize, ranks: bool) {
        let float = values.float(row);
        match values.integer(row) {
            _ if float.is_nan() => return,
            Some(whole) => self.include(Some([whole; 3]), None),
            None => self.include(None, Some([float; 3])),
        }
        self.count += 1;
        if ranks {
            *self.histogram.entry(rank(float) >> self.dropped).or_default() += 1;
            while self.histogram.len() > MAX_DISTINCT {
                self.coarsen(self.dropped + 1);
            }
        }
    }

    /// The values of `count` members, or one that they all have.
    fn add_all(&mut self, integers: &[i64], count: usize) {
        let Some(&first) = integers.first().filter(|_| count > 0) else { return };
        let widen = |(sum, least, most): (i128, i64, i64), &own| (sum + i128::from(own), least.min(own), most.max(own));
        let (sum, least, most) = integers.iter().fold((0, first, first), widen);
        self.include(Some([sum * (count / integers.len()) as i128, least.into(), most.into()]), None);
        self.count += count as u64;
    }

    #[inline(always)]
    fn include(&mut self, whole: Option<[i128; 3]>, other: Option<[f64; 3]>) {
        if let Some(new) = whole {
            self.whole = Some(self.whole.map_or(new, |own| [own[0] + new[0], own[1].min(new[1]), own[2].max(new[2])]));
        }
        if let Some(new) = other {
            self.other = Some(self.other.map_or(new, |own| [own[0] + new[0], own[1].min(new[1]), own[2].max(new[2])]));
        }
    }

    fn coarsen(&mut self, dropped: u32) {
        let more = dropped - std::mem::replace(&mut self.dropped, dropped);
        for (rank, count) in std::mem::take(&mut self.histogram) {
            *self.histogram.entry(rank >> more).or_default() += count;
        }
    }

    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.include(other.whole, other.other);
        if other.dropped > self.dropped {
            self.coarsen(other.dropped);
        }
        for (rank, count) in &other.histogram {
            *self.histogram.entry(rank >> (self.dropped - other.dropped)).or_default() += count;
        }
    }

    /// The least and the most that a statistic can be.
    fn read(&self, statistic: Statistic) -> [Cell; 2] {
        let floats = self.whole.map(|whole| whole.map(|number| number as f64));
        let floats = floats.into_iter().chain(self.other).reduce(|a, b| [a[0] + b[0], a[1].min(b[1]), a[2].max(b[2])]);
        let exact = |part: usize, floats: [f64; 3]| {
            let whole = self.whole.filter(|_| self.other.is_none()).and_then(|whole| whole[part].try_into().ok());
            whole.map_or(Cell::Float(floats[part]), Cell::Int)
        };
        let cell = match (statistic, floats) {
            (Statistic::Count, _) => Cell::Int(self.count as i64),
            (Statistic::Sum, None) => Cell::Int(0),
            (_, None) => Cell::Missing,
            (Statistic::Sum, Some(floats)) => exact(0, floats),
            (Statistic::Min, Some(floats)) => exact(1, floats),
            (Statistic::Max, Some(floats)) => exact(2, floats),
            (Statistic::Mean, Some([sum, ..])) => Cell::Float(sum / self.count as f64),
            (Statistic::Percentile(percent), Some([_, least, most])) => {
                return self.percentile(percent.get(), [least, most]).map(Cell::Float);
            }
        };
        [cell.clone(), cell]
    }

    /// Between the two nearest values in proportion, as NumPy has it.
    fn percentile(&self, percent: f64, [least, most]: [f64; 2]) -> [f64; 2] {
        let mut bins: Vec<_> = self.histogram.iter().map(|(&rank, &count)| (rank, count)).collect();
        bins.sort_unstable();
        bins.iter_mut().fold(0, |passed, (_, count)| {
            *count += passed;
            *count
        });
        let place = percent * (self.count - 1) as f64 / 100.0;
        [0, (1 << self.dropped) - 1].map(|low_bits: u64| {
            let [below, above] = [place.floor(), place.ceil()].map(|place| {
                let (bin, _) = bins[bins.partition_point(|&(_, passed)| passed <= place as u64).min(bins.len() - 1)];
                value((bin << self.dropped | low_bits).clamp(rank(least), rank(most).max(rank(least))))
            });
            if below == above { below } else { below * (1.0 - place.fract()) + above * place.fract() }
        })
    }
}

/// Whole numbers that are in the order of their floats.
fn rank(float: f64) -> u64 {
    let bits = (float + 0.0).to_bits();
    if float < 0.0 { !bits } else { bits | 1 << 63 }
}

fn value(rank: u64) -> f64 {
    f64::from_bits(if rank >> 63 == 0 { !rank } else { rank ^ 1 << 63 })
}

//! What the controller may do at a node, for each point of the lead obstacle.

use std::convert::Infallible;

use glam::{IVec2, ivec2};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Key};
use super::lattice::Place;
use super::{Model, Search, bits};
use crate::controller::{Command, Consultation};
use crate::drive::State;
use crate::integer::Point;
use crate::obstacle::cell_of;
use crate::sensor::{Sensor, View};
use crate::{Result, Scenario};

/// Each next state of the arm, with the plane of points that may lead to it.
struct Outcomes<'a> {
    scenario: &'a Scenario,
    from: State,
    words: usize,
    list: Vec<(State, Vec<u64>)>,
    by_state: FxHashMap<State, usize>,
    /// Neighbouring readings mostly give the same command.
    last: Option<(Command, usize)>,
}

impl Outcomes<'_> {
    fn index(&mut self, command: Command) -> Result<usize> {
        if let Some((_, index)) = self.last.as_ref().filter(|(last, _)| *last == command) {
            return Ok(*index);
        }
        let next = self.scenario.drive.advance(&self.from, Some(command))?;
        let index = *self.by_state.entry(next).or_insert_with(|| {
            self.list.push((next, vec![0; self.words]));
            self.list.len() - 1
        });
        self.last = Some((command, index));
        Ok(index)
    }
}

/// Visits every way to take one item from each list. No list is empty.
pub fn each_combination<T: Copy, E>(
    lists: &[Vec<T>],
    mut visit: impl FnMut(&[T]) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut indices = vec![0; lists.len()];
    let mut items: Vec<T> = lists.iter().map(|list| list[0]).collect();
    loop {
        visit(&items)?;
        let Some(turning) = (0..lists.len()).rfind(|&list| indices[list] + 1 < lists[list].len()) else {
            return Ok(());
        };
        indices[turning] += 1;
        indices[turning + 1..].fill(0);
        (turning..lists.len()).for_each(|list| items[list] = lists[list][indices[list]]);
    }
}

impl Graph<'_> {
    /// The planes may overlap, and together they hold every point.
    pub(super) fn choices(&self, key: &Key) -> Search<Vec<(State, Vec<u64>)>> {
        let (scenario, lead, lattice) = (self.scenario, self.lead, self.lattice());
        let Some(consultation) = Consultation::new(scenario, &key.arm)? else {
            return Ok(vec![(scenario.drive.advance(&key.arm, None)?, lattice.all.clone())]);
        };
        let (views, perception) = (self.views(key), &self.perceptions[lead]);
        let ([min, max], unit) = (consultation.attention[lead], scenario.reported(IVec2::ONE)[0]);
        let attended = |axis: usize| min[axis].div_euclid(unit)..max[axis].div_euclid(unit).saturating_add(1);
        let [(columns, xs), (rows, ys)] = [0, 1].map(|axis| perception.reaching(axis, attended(axis)));
        let mut ignored = lattice.all.clone();
        bits::remove(&mut ignored, &lattice.block(columns.clone(), rows.clone()));

        let (list, by_state, last) = Default::default();
        let mut outcomes = Outcomes { scenario, from: key.arm, words: lattice.words, list, by_state, last };
        let others = |(obstacle, place): (usize, Option<Place>)| match place {
            Some(place) => {
                self.sightings(&consultation, &views, obstacle, place).into_iter().map(|(seen, _)| seen).collect()
            }
            None => vec![None],
        };
        let others: Vec<Vec<_>> = self.places(key).enumerate().map(others).collect();
        each_combination(&others, |sightings| {
            self.budget.report()?;
            let mut sightings = sightings.to_vec();
            let unseen = outcomes.index(consultation.ask(&sightings)?)?;
            bits::add(&mut outcomes.list[unseen].1, &ignored);
            // The controller is asked once about each cell, however many points may be reported in it.
            self.budget.allows(4 * xs.len() * ys.len())?;
            let mut answers = vec![u32::MAX; xs.len() * ys.len()];
            for row in rows.clone() {
                for at in columns.clone().map(|column| ivec2(column, row)) {
                    perception.readings(&views, lattice, at, |reading| {
                        let mut outcome = unseen;
                        if let Some(cell) = reading.filter(|cell| xs.contains(&cell.x) && ys.contains(&cell.y)) {
                            let answer =
                                &mut answers[(cell.y - ys.start) as usize * xs.len() + (cell.x - xs.start) as usize];
                            if *answer == u32::MAX {
                                sightings[lead] = consultation.sighting(lead, cell);
                                *answer = outcomes.index(consultation.ask(&sightings)?)? as u32;
                            }
                            outcome = *answer as usize;
                        }
                        bits::insert(&mut outcomes.list[outcome].1, lattice.point(at));
                        Result::Ok(())
                    })?;
                }
                self.budget.allows(outcomes.list.len() * size_of_val(&ignored[..]))?;
            }
            Search::Ok(())
        })?;
        outcomes.list.retain(|(_, plane)| !bits::is_empty(plane));
        Ok(outcomes.list)
    }

    /// For each obstacle, a reading (or none) that leads the arm from a node to `next`.
    pub(super) fn explain(&self, key: &Key, lead: Place, next: &State) -> Result<Vec<Option<IVec2>>> {
        let nothing = vec![None; self.lattices.len()];
        let Some(consultation) = Consultation::new(self.scenario, &key.arm)? else { return Ok(nothing) };
        let views = self.views(key);
        let places = self.places(key).map(|place| place.unwrap_or(lead)).enumerate();
        let options: Vec<_> =
            places.map(|(obstacle, place)| self.sightings(&consultation, &views, obstacle, place)).collect();
        let stopped = each_combination(&options, |choice| {
            let (sightings, readings): (Vec<_>, Vec<_>) = choice.iter().copied().unzip();
            match consultation.ask(&sightings).and_then(|command| self.scenario.drive.advance(&key.arm, Some(command)))
            {
                Ok(state) if state != *next => Ok(()),
                found => Err(found.map(|_| readings)),
            }
        });
        stopped.err().unwrap_or(Ok(nothing))
    }

    /// Each thing that the controller may be told of an obstacle, with a reading that causes it. The truest is first.
    fn sightings(
        &self,
        consultation: &Consultation,
        views: &[View],
        obstacle: usize,
        place: Place,
    ) -> Vec<(Option<Point>, Option<IVec2>)> {
        let (lattice, mut options) = (&self.lattices[obstacle], Vec::new());
        let Ok(()) = self.perceptions[obstacle].readings(views, lattice, lattice.coordinates(place.point), |reading| {
            options.push((reading.and_then(|cell| consultation.sighting(obstacle, cell)), reading));
            Ok::<_, Infallible>(())
        });
        let truth = cell_of(lattice.position_of(place), self.scenario.cell);
        options.sort_by_key(|(_, reading)| reading.map(|cell| cell.distance_squared(truth)));
        let mut seen = FxHashSet::default();
        options.retain(|(sighting, _)| seen.insert(*sighting));
        options
    }

    fn views(&self, key: &Key) -> Vec<View> {
        let scenario = self.scenario;
        let tracking_error = if self.model == Model::Cover { scenario.tracking_error } else { 0.0 };
        let view = |sensor: &Sensor| {
            let state = sensor.delay.checked_sub(1).and_then(|age| key.poses.get(age)).unwrap_or(&key.arm);
            sensor.view(&scenario.chain, &scenario.drive.joints(state), tracking_error)
        };
        scenario.sensors.iter().map(view).collect()
    }
}

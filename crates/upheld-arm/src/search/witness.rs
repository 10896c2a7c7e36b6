//! Shortest runs that collide or finish. A run counts only once the simulator has replayed it.

use glam::DVec2;

use super::graph::Edge;
use super::lattice::Place;
use super::layers::{Stop, breadth_first};
use super::strike::Target;
use super::{Graph, Model, Search, bits, danger};
use crate::{Options, Result, Scenario, Script, Simulation, Track, replay};

/// The most runs that may fail to replay before a search stops trying.
const MOST_REPLAYS: usize = 2000;

/// How one obstacle ends a run, while the rest stand still.
struct Ending {
    obstacle: usize,
    /// Shifts its whole way.
    offset: DVec2,
    positions: Vec<DVec2>,
}

pub(crate) fn shortest_collision(scenario: &Scenario, model: Model, options: Options) -> Search<Option<Simulation>> {
    let search = |scenario| first_collision(&mut Graph::new(scenario, model, options, "seeking a counterexample")?);
    let Some(run) = search(scenario)? else { return Ok(None) };
    if !(1..=scenario.delay() + 1).contains(&run.script.ticks) {
        return Ok(Some(run));
    }
    // The search begins at the first reading. Until then the arm is idle, and an obstacle may get to it sooner.
    let mut idle = scenario.clone();
    (idle.controller, idle.sensors) = (None, Vec::new());
    let sooner = search(&idle)?.filter(|sooner| sooner.script.ticks < run.script.ticks);
    Ok(Some(sooner.map_or(Ok(run), |sooner| replay(scenario, &sooner.script))?))
}

fn first_collision(graph: &mut Graph) -> Search<Option<Simulation>> {
    let mut replays = 0;
    let found = breadth_first(graph, |graph, trail, node, edge, places| {
        let (scenario, mut target) = (graph.scenario, None);
        for (obstacle, places) in graph.threats(node, edge, places) {
            let (lattice, other) = (&graph.lattices[obstacle], graph.places(graph.key(node)).nth(obstacle).flatten());
            for lead in graph.lattice().members(&places).take(if other.is_some() { 1 } else { usize::MAX }) {
                let place = other.unwrap_or(lead);
                let ending = if graph.model == Model::Sampled {
                    Ending { obstacle, offset: DVec2::ZERO, positions: approach(graph, edge, obstacle, place)? }
                } else {
                    let target = target.get_or_insert_with(|| Target::new(scenario, &edge.step));
                    let Some(dash) = target.strike(&scenario.obstacles[obstacle], lattice, scenario.cell, place) else {
                        continue;
                    };
                    let after = |ticks: usize| lattice.position_of(place) + dash.by * ticks as f64;
                    Ending { obstacle, offset: dash.offset, positions: (1..=scenario.delay() + 1).map(after).collect() }
                };
                let run = replay(scenario, &script(graph, &trail.retrace(graph, (node, lead)), edge, &ending)?)?;
                if run.collision.is_some() && run.departure.is_none() {
                    return Ok(Some(Some(run)));
                }
                replays += 1;
                if replays == MOST_REPLAYS {
                    return Ok(Some(None));
                }
            }
        }
        Ok(None)
    });
    Ok(found?.flatten())
}

pub(crate) fn shortest_finish(scenario: &Scenario, options: Options) -> Search<Option<Simulation>> {
    let mut graph = Graph::new(scenario, Model::Exact, options, "finishing the task")?;
    breadth_first(&mut graph, |graph, trail, node, edge, places| {
        let lattice = graph.lattice();
        let is_cause = |place: &Place| bits::contains(&edge.guard, place.point);
        let lead = scenario.drive.finishes(&edge.step).then(|| lattice.members(places).find(is_cause));
        let Some(lead) = lead.flatten() else { return Ok(None) };
        let positions = vec![lattice.position_of(lead); scenario.delay() + 1];
        let ending = Ending { obstacle: graph.lead, offset: DVec2::ZERO, positions };
        let run = replay(scenario, &script(graph, &trail.retrace(graph, (node, lead)), edge, &ending)?)?;
        Ok(Some(run).filter(|run| run.finished.is_some() && run.departure.is_none()))
    })
}

/// In the sampled model, an obstacle's moves from where it was last seen to where it collides.
fn approach(graph: &Graph, edge: &Edge, obstacle: usize, mut place: Place) -> Result<Vec<DVec2>> {
    let (scenario, lattice) = (graph.scenario, &graph.lattices[obstacle]);
    let colliding = danger::sampled(scenario, &scenario.obstacles[obstacle], lattice, &edge.step.from)?;
    let goals = std::iter::successors(Some(colliding.repeat(lattice.headings)), |later| Some(lattice.retreat(later)));
    let goals: Vec<_> = goals.take(scenario.delay()).collect();
    let step = |goal: &Vec<u64>| {
        place = lattice.successors(place).find(|&next| bits::contains(goal, lattice.index(next))).unwrap_or(place);
        lattice.position_of(place)
    };
    Ok(goals.iter().rev().map(step).collect())
}

/// The run through `stops`, along a last edge, and to an ending.
fn script(graph: &Graph, stops: &[Stop], last: &Edge, ending: &Ending) -> Result<Script> {
    let (scenario, sampled) = (graph.scenario, graph.model == Model::Sampled);
    let waiting = Track { positions: Vec::new(), errors: vec![[0.0; 2]; scenario.delay()] };
    let mut tracks = vec![waiting; scenario.obstacles.len()];
    let settle = |obstacle: usize, position: DVec2| {
        let shifted = if obstacle == ending.obstacle { position + ending.offset } else { position };
        if sampled { position } else { scenario.obstacles[obstacle].region.clamp(shifted) }
    };
    for (tick, &(node, lead)) in stops.iter().enumerate() {
        let next = stops.get(tick + 1).map_or(last.step.to, |&(next, _)| graph.key(next).arm);
        let readings = graph.explain(graph.key(node), lead, &next)?;
        for (obstacle, place) in graph.places(graph.key(node)).enumerate() {
            let position = settle(obstacle, graph.lattices[obstacle].position_of(place.unwrap_or(lead)));
            let error = readings[obstacle].map_or(DVec2::ZERO, |cell| cell.as_dvec2() * scenario.cell - position);
            tracks[obstacle].positions.push(position.into());
            tracks[obstacle].errors.push(error.into());
        }
    }
    let rest = ending.positions.iter().map(|&position| settle(ending.obstacle, position).to_array());
    tracks[ending.obstacle].positions.extend(rest);
    Ok(Script { sampled, ticks: stops.len() - 1 + ending.positions.len(), tracks })
}

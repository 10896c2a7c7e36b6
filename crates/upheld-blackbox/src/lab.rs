//! The teacher: it answers queries from a checkpoint or from the system, and settles conflicting answers by vote.
//!
//! A job is deterministic, so a resumed one asks what the checkpoint holds, in the same order, and ends where an
//! unbroken one would. If it asks something else, as it does with other options, the whole checkpoint enters the tree.
//!
//! Unless the system names its version, it may have changed since then, so a recalled answer never outvotes it. The
//! checkpoint then only saves the search for a model: what a verdict rests on is asked again.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use upheld_automata::{Input, Interrupted, Node, Output, Query, Run, Teacher, Tree};

use crate::checkpoint::Checkpoint;
use crate::rig::Rig;
use crate::run_checker::RunChecker;
use crate::{Control, Error, Options, Property, Result, System};

/// An answer stands once it has been seen this many times as often as all others together.
const MAJORITY: u32 = 9;
/// So many other answers, without such a majority, are no accident.
const NONDETERMINISTIC: u32 = 5;
/// A recalled answer that does not come back in so many tries is of an earlier system.
const CHANCES: u32 = 5;
/// About 2.4 GB.
const MAX_OBSERVATIONS: u32 = 100_000_000;

/// Why the lab last interrupted its caller.
pub(crate) enum Interruption {
    /// The tree changed at this node, and not only by growing.
    Revised(Node),
    /// The run checker holds a new violation. The tree has only grown.
    Violation,
    Ended(Error),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Ended(error)
    }
}

pub(crate) struct Lab<'a> {
    pub rig: Rig<'a>,
    pub run_checker: RunChecker<'a>,
    tree: Tree,
    checkpoint: Option<Checkpoint>,
    /// The checkpoint's runs that have not been asked for yet.
    backlog: VecDeque<Run>,
    /// For each node, whether the system itself has given its answer in this job. `None` if the checkpoint is trusted.
    is_current: Option<Vec<bool>>,
    /// How often each node gave each answer other than the tree's.
    dissent: HashMap<Node, BTreeMap<Output, u32>>,
    /// Nodes whose vote is still open.
    disputed: Vec<Node>,
    pub interruption: Option<Interruption>,
}

impl<'a> Lab<'a> {
    /// Every run is checked against `properties`.
    pub fn new(
        systems: Vec<Box<dyn System + 'a>>,
        properties: &'a [Property],
        options: &Options,
        control: &'a Control,
    ) -> Result<Self> {
        let mut rig = Rig::new(systems, options.budget, control)?;
        let opened = options.checkpoint.as_ref().map(|path| Checkpoint::open(path, &mut rig));
        let (checkpoint, backlog) = opened.transpose()?.unzip();
        let backlog = backlog.unwrap_or_default();
        Ok(Self {
            is_current: (rig.version.is_none() && !backlog.is_empty()).then(Vec::new),
            rig,
            run_checker: RunChecker::new(properties),
            tree: Tree::default(),
            checkpoint,
            backlog,
            dissent: HashMap::new(),
            disputed: Vec::new(),
            interruption: None,
        })
    }

    pub fn is_flaky(&self) -> bool {
        !self.dissent.is_empty()
    }

    /// The runs that the system made and a majority contradicted, each up to the answer that was set aside.
    pub fn outvoted(&self) -> BTreeSet<Run> {
        let answers = self.dissent.iter().flat_map(|(&node, others)| others.keys().map(move |&output| (node, output)));
        answers.filter_map(|(node, output)| self.ending_in(node, output)).collect()
    }

    /// The run to `node`, with another last answer.
    fn ending_in(&self, node: Node, output: Output) -> Option<Run> {
        let mut run = self.tree.run_to(node)?;
        run.last_mut()?.1 = output;
        Some(run)
    }

    /// Runs `words` on the system itself, whatever the checkpoint holds.
    pub fn confirm(&mut self, words: &[Vec<Input>]) -> Result<(), Interrupted> {
        let saved = (self.checkpoint.take(), std::mem::take(&mut self.backlog));
        let asked = self.ask(&words.iter().cloned().map(Query::word).collect::<Vec<_>>());
        (self.checkpoint, self.backlog) = saved;
        asked
    }

    pub fn doubts_checkpoint(&self) -> bool {
        self.is_current.is_some()
    }

    /// Checks the runs that were not yet due when the job ended.
    pub fn check_remaining_runs(&mut self) {
        self.run_checker.check_runs(&self.tree, &self.rig, true);
    }

    /// Confirms those of `words` whose answers may be of an earlier system.
    pub fn refresh(&mut self, mut words: impl Iterator<Item = Vec<Input>>) -> Result<(), Interrupted> {
        while self.doubts_checkpoint() {
            let is_old = |word: &Vec<Input>| self.tree.find(Tree::ROOT, word).is_none_or(|node| self.is_recalled(node));
            let batch: Vec<_> = words.by_ref().filter(is_old).take(self.width()).collect();
            if batch.is_empty() {
                break;
            }
            self.confirm(&batch)?;
        }
        Ok(())
    }

    fn is_recalled(&self, node: Node) -> bool {
        self.is_current.as_ref().is_some_and(|nodes| nodes.get(node as usize) != Some(&true))
    }

    /// Ends the job if `run` contradicts a recalled answer that the system will not give again.
    fn require_same_system(&mut self, run: &Run) -> Result<()> {
        let mut steps = self.tree.follow(run).zip(run);
        let unlike = steps.find(|&(node, step)| self.tree.output(node) != step.1).map(|(node, _)| node);
        drop(steps);
        // A flaky system's lone answer may have been wrong even then.
        let is_firm = |&node: &Node| self.is_recalled(node) && (self.tree.sightings(node) > 1 || !self.is_flaky());
        let Some(old) = unlike.filter(is_firm).and_then(|node| self.tree.run_to(node)) else { return Ok(()) };
        let (query, mut tries) = ([Query::word(old.iter().map(|step| step.0).collect())], Vec::new());
        for _ in 0..CHANCES {
            self.rig.perform(&query, &mut tries)?;
            if tries.last() == Some(&old) {
                self.mark_current(&old);
                return Ok(());
            }
        }
        let [then, now] = [&old[..], &run[..old.len()]].map(|run| self.rig.describe(run));
        Err(Error::Refused(format!(
            "the system has changed since the checkpoint was made; delete it, or use another name\n  then  {then}\n  now   {now}"
        )))
    }

    fn mark_current(&mut self, run: &Run) {
        let Some(is_current) = &mut self.is_current else { return };
        is_current.resize(self.tree.size() as usize, false);
        let alike = self.tree.follow(run).zip(run).take_while(|&(node, step)| self.tree.output(node) == step.1);
        alike.for_each(|(node, _)| is_current[node as usize] = true);
    }

    pub fn interrupt(&mut self, reason: impl Into<Interruption>) -> Interrupted {
        self.interruption = Some(reason.into());
        Interrupted
    }

    fn answer(&mut self, queries: &[Query]) -> Result<(), Interruption> {
        if self.tree.size() > MAX_OBSERVATIONS {
            return Err(Error::Limit(format!("the limit of {MAX_OBSERVATIONS} remembered steps was reached")).into());
        }
        let fresh = self.tree.size();
        let mut contradicted = self.observe(queries)?;
        while self.is_flaky() {
            match self.vote() {
                Err(Interruption::Revised(node)) if node >= fresh => {}
                other => other?,
            }
            if contradicted.is_empty() {
                contradicted.extend(queries.iter().filter(|query| !self.is_trusted(query)).cloned());
            }
            if contradicted.is_empty() {
                break;
            }
            contradicted = self.observe(&contradicted)?;
        }
        if self.run_checker.check_runs(&self.tree, &self.rig, false) { Err(Interruption::Violation) } else { Ok(()) }
    }

    /// A learner needs many runs to undo one wrong answer, and those would bring more. So a flaky system must give
    /// each answer twice, unless it was expected.
    fn is_trusted(&self, query: &Query) -> bool {
        let is_repeated = |run: &Run| {
            let word: Vec<_> = run.iter().map(|step| step.0).collect();
            self.tree.find(Tree::ROOT, &word).is_some_and(|node| self.tree.sightings(node) > 1)
        };
        query.recall(&self.tree).is_some_and(|run| query.is_passed_by(&run) || is_repeated(&run))
    }

    /// Makes each run and adds it to the tree. Gives the queries whose runs contradicted it.
    fn observe(&mut self, queries: &[Query]) -> Result<Vec<Query>, Interruption> {
        let mut runs = Vec::new();
        while let (Some(query), Some(recorded)) = (queries.get(runs.len()), self.backlog.front()) {
            let mut steps = recorded.iter();
            let replayed = query.run(|input| steps.next().filter(|step| step.0 == input).map(|step| step.1).ok_or(()));
            if replayed.as_ref() != Ok(recorded) {
                return Err(self.take_in_backlog(runs));
            }
            self.rig.costs.recalled_steps += recorded.len() as u64;
            runs.extend(self.backlog.pop_front());
        }
        let recalled = runs.len();
        let performed = self.rig.perform(&queries[recalled..], &mut runs);
        for run in runs.iter().chain(&std::mem::take(&mut self.rig.discarded_runs)) {
            self.run_checker.add_run(run, &self.rig);
        }
        if self.is_current.is_some() {
            runs[recalled..].iter().try_for_each(|run| self.require_same_system(run))?;
        }
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.append(&runs[recalled..], self.rig.outputs.values())?;
        }
        performed?;
        let contradicted = queries.iter().zip(&runs).filter(|(_, run)| !self.absorb(run));
        let contradicted = contradicted.map(|(query, _)| query.clone()).collect();
        runs[recalled..].iter().for_each(|run| self.mark_current(run));
        Ok(contradicted)
    }

    fn take_in_backlog(&mut self, replayed: Vec<Run>) -> Interruption {
        self.rig.costs.recalled_steps += self.backlog.iter().map(|run| run.len() as u64).sum::<u64>();
        for run in replayed.into_iter().chain(std::mem::take(&mut self.backlog)) {
            self.run_checker.add_run(&run, &self.rig);
            if !self.absorb(&run) {
                // The runs that settled each vote follow in the file, so the leader so far is enough.
                self.elect(self.disputed[self.disputed.len() - 1]);
            }
        }
        loop {
            match self.vote() {
                Ok(()) => return Interruption::Revised(Tree::ROOT),
                Err(Interruption::Revised(_)) => {}
                Err(ended) => return ended,
            }
        }
    }

    fn absorb(&mut self, run: &Run) -> bool {
        let Err((node, output)) = self.tree.insert(run) else { return true };
        *self.dissent.entry(node).or_default().entry(output).or_default() += 1;
        self.disputed.push(node);
        false
    }

    /// Makes the commonest answer at `node` the tree's, and says whether that is a change.
    fn elect(&mut self, node: Node) -> bool {
        let (held, sightings) = (self.tree.output(node), self.tree.sightings(node));
        let others = self.dissent.entry(node).or_default();
        let Some((&rival, &votes)) =
            others.iter().max_by_key(|(_, votes)| **votes).filter(|(_, votes)| **votes > sightings)
        else {
            return false;
        };
        others.remove(&rival);
        others.insert(held, sightings);
        self.tree.overrule(node, rival, votes);
        true
    }

    /// Asks again until each disputed answer has a large majority.
    fn vote(&mut self) -> Result<(), Interruption> {
        let mut revised = None;
        while let Some(&node) = self.disputed.last() {
            if self.elect(node) {
                revised = Some(revised.unwrap_or(node).min(node));
            }
            let against: u32 = self.dissent[&node].values().sum();
            match self.tree.run_to(node).filter(|_| self.tree.sightings(node) < MAJORITY.saturating_mul(against)) {
                None => drop(self.disputed.pop()),
                Some(run) if against >= NONDETERMINISTIC => return Err(self.nondeterminism(node, run).into()),
                Some(run) => drop(self.observe(&[Query::word(run.into_iter().map(|step| step.0).collect())])?),
            }
        }
        self.rig.costs.outvoted = self.dissent.values().flat_map(BTreeMap::values).map(|&votes| u64::from(votes)).sum();
        revised.map_or(Ok(()), |node| Err(Interruption::Revised(node)))
    }

    fn nondeterminism(&self, node: Node, run: Run) -> Error {
        let rival = self.dissent[&node].iter().max_by_key(|(_, votes)| **votes);
        let other = rival.and_then(|(&output, _)| self.ending_in(node, output)).unwrap_or_default();
        let hint = match self.rig.costs.recalled_steps {
            0 => "make reset restore everything, and keep times, counters and random values out of the outputs",
            _ => "if the system has changed since the checkpoint was made, delete the checkpoint",
        };
        Error::Nondeterministic { runs: [self.rig.describe(&run), self.rig.describe(&other)], hint }
    }
}

impl Teacher for Lab<'_> {
    fn tree(&self) -> &Tree {
        &self.tree
    }

    fn inputs(&self) -> u32 {
        self.rig.inputs.len() as u32
    }

    fn width(&self) -> usize {
        self.rig.width()
    }

    fn ask(&mut self, queries: &[Query]) -> Result<(), Interrupted> {
        self.answer(queries).map_err(|reason| self.interrupt(reason))
    }
}

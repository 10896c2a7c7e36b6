//! State machines. A state that cannot be entered or left is refused, since it is most likely a slip of the pen.

use upheld_signal::{Kind, SECOND, Time};

use super::Intervals;
use crate::bind::Binder;
use crate::bind::conditions::Polarity;
use crate::bind::terms::{Term, Typed};
use crate::diagnostic::{Place, Result};
use crate::program::{Attribute, Cause, Events, Machine, Op, Set, SetId, State, Transition, Value, ValueId};
use crate::syntax::{self, Expr, Name, Role};

const MAX_STATES: usize = 1_000;
/// A line counts once for each state that it leaves.
const MAX_TRANSITIONS: usize = 100_000;
/// A timeout costs as much as an event, so a loop of them needs one that is at least this long.
const MIN_LOOP: Time = SECOND / 1000;

impl Binder<'_> {
    pub(super) fn machine(&mut self, text: &syntax::Machine, place: &Place) -> Result<Intervals> {
        let (states, mentions) = states(text, place)?;
        let mut machine = Machine { states, variables: Vec::new(), events: Vec::new(), transitions: Vec::new() };
        let mut named = vec![
            ("now".to_owned(), self.attribute(Attribute::End, Kind::Stamp, "end").into()),
            ("elapsed".to_owned(), self.attribute(Attribute::Duration, Kind::Duration, "duration").into()),
        ];
        for (name, initial) in &text.variables {
            let value = self.signal(initial)?;
            if !self.graph.program[value.id].is_constant || self.is_array(value) {
                return Err(initial.place.error("a variable begins as one fixed value"));
            }
            let id = self.attribute(Attribute::Variable(machine.variables.len()), self.kind(value), &name.text);
            named.push((name.text.clone(), Term::Value(Typed { id, ..value })));
            machine.variables.push(value.id);
        }
        let order = self.each(&text.order, |this, event| {
            let set = this.set(event)?;
            Ok(this.event_of(set.id, &event.place)?.of)
        })?;
        self.each(&text.transitions, |this, line| this.transition(line, text, &named, &order, &mut machine))?;
        if machine.shares_rows(&self.graph.program) {
            // An event that comes only as one of `(A or B)` gets its rank from a source of its own.
            self.each(&text.order, |this, event| this.source(event, text, &order, &mut machine))?;
        }
        check_states(&machine, &mentions)?;
        if let Some(state) = machine.spins_within(MIN_LOOP).filter(|_| !self.counts_rows()) {
            let error = mentions[state].place.error("from this state, timeouts of under 1 ms go round in a loop");
            return Err(error.help("make one of them 1 ms or longer, or leave the loop on an event"));
        }
        let Some((first, _)) = machine.events.first() else { return Err(place.error("this machine has no event")) };
        let keys = self.key_names(&text.keys, &first.keys);
        Ok(Intervals::plain(self.add(Set::Machine(machine), keys, place)))
    }

    fn transition(
        &mut self,
        line: &syntax::Transition,
        text: &syntax::Machine,
        named: &[(String, Term)],
        order: &[ValueId],
        machine: &mut Machine,
    ) -> Result<()> {
        let place = &line.trigger.place;
        let (cause, mut guard, set) = if line.is_timeout {
            (Cause::Timeout(self.width(&line.trigger)?), None, None)
        } else {
            let (source, guard, set) = self.source(&line.trigger, text, order, machine)?;
            (Cause::Event(source), guard, Some(set))
        };
        let mut scope = set.unwrap_or_else(|| Intervals::plain(self.nothing(place)));
        scope.named.extend_from_slice(named);
        if let Some(test) = &line.guard {
            let test = self.test(&scope, test, Polarity::Neutral)?;
            guard = Some(self.both_of(guard, test));
        }
        let assignments =
            self.each(&line.assignments, |this, (name, value)| this.assignment(&scope, text, name, value))?;
        let program = &self.graph.program;
        let leaves = guard.into_iter().chain(assignments.iter().map(|&(_, id)| id)).flat_map(|id| program.leaves(id));
        for leaf in leaves {
            match program[leaf].value {
                Value::Attribute(Attribute::Variable(_) | Attribute::Begin | Attribute::End | Attribute::Duration) => {}
                Value::Attribute(_) => {
                    return Err(place.error(format!("a machine cannot read `{}`", program[leaf].label)));
                }
                _ if line.is_timeout => return Err(place.error("a timeout reads only the machine's variables")),
                _ => {}
            }
        }
        let number = |name: &Name| machine.states.iter().position(|state| state.name == name.text).unwrap_or(0);
        let lasts = |from: &usize| !machine.states[*from].is_error && !machine.states[*from].is_final;
        if let Some(state) = line.from.iter().find(|name| !lasts(&number(name))) {
            return Err(state.place.error("the machine starts afresh on entering this state, so nothing leaves it"));
        }
        let is_source = |from: &usize| line.from.is_empty() || line.from.iter().any(|name| number(name) == *from);
        let to = line.to.as_ref().map(number);
        let sources: Vec<_> = (0..machine.states.len()).filter(lasts).filter(is_source).collect();
        if machine.transitions.len() + sources.len() > MAX_TRANSITIONS {
            return Err(place.error(format!("written out, this machine has more than {MAX_TRANSITIONS} transitions")));
        }
        let transition =
            |from| Transition { from, to, cause, trigger: place.label(), guard, assignments: assignments.clone() };
        machine.transitions.extend(sources.into_iter().map(transition));
        Ok(())
    }

    /// Makes the machine hear `trigger`. It gives its place among the events, and the test that tells it from the
    /// others there.
    fn source(
        &mut self,
        trigger: &Expr,
        text: &syntax::Machine,
        order: &[ValueId],
        machine: &mut Machine,
    ) -> Result<(usize, Option<ValueId>, Intervals)> {
        let set = self.set(trigger)?;
        let keys = self.each(&text.keys, |this, key| this.key_of(&set, key))?;
        let events = Events { keys, ..self.event_of(set.id, &trigger.place)? };
        let events = self.graph.assume_initial_event(events);
        let (of, test) = (events.of, events.test);
        let Some(known) = machine.events.iter().position(|(known, _)| known.of == of) else {
            if events.row.is_none() && machine.events.iter().any(|(known, _)| self.share_messages(known.of, of)) {
                let error = trigger.place.error("one message would be two events of this machine");
                return Err(error.help("pick messages with `on /topic where key == value`"));
            }
            machine.events.push((events, order.iter().position(|&ranked| ranked == of).unwrap_or(order.len())));
            return Ok((machine.events.len() - 1, test, set));
        };
        let heard = &mut machine.events[known].0.test;
        *heard = heard.zip(test).map(|(a, b)| if a == b { a } else { self.graph.map(Op::Or, [a, b], Kind::Bool) });
        Ok((known, test, set))
    }

    /// Whether one is the messages of a topic, and the other is some of them, as `/topic{key == value}` is.
    fn share_messages(&self, a: ValueId, b: ValueId) -> bool {
        let program = &self.graph.program;
        let (&Value::Arrivals { stream: a }, &Value::Arrivals { stream: b }) = (&program[a].value, &program[b].value)
        else {
            return false;
        };
        let [a, b] = [a, b].map(|stream| &program.query.streams[stream]);
        a.topic == b.topic && a.selector.len() + b.selector.len() == 1
    }

    /// A set with no fields, for the scope of a timeout.
    fn nothing(&mut self, place: &Place) -> SetId {
        self.add(Set::Run(None), Vec::new(), place)
    }

    fn assignment(
        &mut self,
        scope: &Intervals,
        text: &syntax::Machine,
        name: &Name,
        value: &Expr,
    ) -> Result<(usize, ValueId)> {
        let names = || text.variables.iter().map(|(known, _)| &known.text);
        let unknown = || name.place.error(format!("there is no `var {}`", name.text)).suggest(&name.text, names());
        let number = names().rposition(|known| *known == name.text).ok_or_else(unknown)?;
        let variable = self.member(scope, &name.text).ok_or_else(unknown)?;
        let term = self.inside(scope, value, |this| this.term(value))?;
        let ids = self.align(vec![variable, term], &value.place, false)?.ids;
        if !matches!(self.graph.program[ids[0]].value, Value::Attribute(_)) {
            return Err(value.place.error("this is a time, and the variable is not").help("begin it as `0s`"));
        }
        Ok((number, self.checked(scope, ids[1], &value.place)?))
    }
}

/// The states, with the start first, and where each is first mentioned.
fn states<'a>(text: &'a syntax::Machine, place: &Place) -> Result<(Vec<State>, Vec<&'a Name>)> {
    let with = |wanted| text.roles.iter().filter(move |(_, role)| *role == wanted).map(|(name, _)| name);
    if let Some(second) = with(Role::Start).nth(1) {
        return Err(second.place.error("a machine has one start"));
    }
    let in_lines = text.transitions.iter().flat_map(|line| line.from.iter().chain(&line.to));
    let mut mentions: Vec<&Name> = Vec::new();
    for name in with(Role::Start).chain(in_lines).chain(text.roles.iter().map(|(name, _)| name)) {
        if mentions.len() > MAX_STATES {
            return Err(name.place.error(format!("a machine has at most {MAX_STATES} states")));
        }
        mentions.extend(mentions.iter().all(|known| known.text != name.text).then_some(name));
    }
    let states = mentions.iter().map(|name| {
        let has = |role| with(role).any(|known| known.text == name.text);
        let name = name.text.clone();
        State { name, is_error: has(Role::Error), is_final: has(Role::Final), must_be_left: has(Role::Leave) }
    });
    let states: Vec<_> = states.collect();
    match states.first() {
        Some(start) if !start.is_error && !start.is_final => Ok((states, mentions)),
        _ => Err(place.error("this machine needs a start that is no error and not final").help("write `start idle`")),
    }
}

fn check_states(machine: &Machine, mentions: &[&Name]) -> Result<()> {
    let lines = &machine.transitions;
    for (number, (state, name)) in machine.states.iter().zip(mentions).enumerate().skip(1) {
        if lines.iter().all(|line| line.to != Some(number) || line.from == number) {
            let others = machine.states.iter().map(|other| &other.name).filter(|other| **other != name.text);
            return Err(name.place.error("no transition enters this state").suggest(&name.text, others));
        }
        if !state.is_error && !state.is_final && lines.iter().all(|line| line.from != number) {
            let help = format!("if that is meant, write `error {0}` or `final {0}`", name.text);
            return Err(name.place.error("no transition leaves this state").help(help));
        }
    }
    Ok(())
}

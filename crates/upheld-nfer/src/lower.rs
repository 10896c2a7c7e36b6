//! A written rule as rules with at most two sides. Each bracket becomes a hidden rule, with its own minimality.

use std::ops::Range;

use foldhash::HashMap;

use crate::check::{Scope, Type, Written};
use crate::expression::{Expression, Operator, Part, Side};
use crate::interval::{Value, Word, Words};
use crate::syntax::{self, Body, Fault, Relation};

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub head: Word,
    /// The head of the written rule that this is part of, and where that stands.
    pub written: (Word, Range<usize>),
    pub is_printed: bool,
    pub left: Word,
    /// `None` for a rule that copies its left side.
    pub right: Option<(Relation, Word)>,
    /// The conditions of `where`, all of which must hold.
    pub conditions: Vec<Expression>,
    /// In the order of the keys.
    pub map: Vec<(Word, Expression)>,
    pub ends: [Expression; 2],
}

impl Rule {
    pub fn inputs(&self) -> impl Iterator<Item = Word> {
        [self.left].into_iter().chain(self.right.map(|(_, right)| right))
    }
}

/// A bracket of the rule, or the rule itself. Inner ones come first.
struct Node {
    /// The places of the named intervals inside it.
    covers: Range<usize>,
    sides: Vec<Operand>,
    relation: Option<Relation>,
    /// What it passes up, by the key that it goes under.
    carried: Vec<(Word, usize, Part)>,
}

#[derive(Clone, Copy)]
enum Operand {
    Named(usize),
    Node(usize),
}

#[derive(Default)]
struct Tree<'a> {
    named: Vec<(Option<&'a str>, &'a str)>,
    nodes: Vec<Node>,
}

impl<'a> Tree<'a> {
    fn grow(&mut self, body: &Body<'a>, is_top: bool) -> Result<Operand, Fault> {
        let first = self.named.len();
        let (relation, sides) = match body {
            Body::Named { label, name } => {
                self.named.push((*label, name));
                return Ok(Operand::Named(first));
            }
            Body::Related(Relation::Also, at, _) if !is_top => {
                return Err(Fault::new(at.clone(), "`also` cannot be nested"));
            }
            Body::Related(relation, _, sides) => (*relation, sides),
        };
        let mut left = self.grow(&sides[0], false)?;
        if relation.excludes() {
            left = self.copied(left);
        }
        let sides = vec![left, self.grow(&sides[1], false)?];
        Ok(self.add(first, sides, Some(relation)))
    }

    fn copied(&mut self, operand: Operand) -> Operand {
        if let Operand::Named(place) = operand { self.add(place, vec![operand], None) } else { operand }
    }

    fn add(&mut self, first: usize, sides: Vec<Operand>, relation: Option<Relation>) -> Operand {
        self.nodes.push(Node { covers: first..self.named.len(), sides, relation, carried: Vec::new() });
        Operand::Node(self.nodes.len() - 1)
    }

    /// The lowest node that sees every field of a comparison.
    fn home(&self, comparison: &Written) -> usize {
        let fields = comparison.fields();
        let sees = |node: &Node| !fields.is_empty() && fields.iter().all(|(at, _)| node.covers.contains(at));
        self.nodes.iter().position(sees).unwrap_or(self.nodes.len() - 1)
    }

    /// The comparisons that are at home in `node`. One that is not counts as true under `&`, and as false under `|`.
    fn share(&self, condition: &Written, node: usize) -> Option<Written> {
        match condition {
            Expression::Binary(operator @ (Operator::And | Operator::Or), sides) => {
                match (self.share(&sides[0], node), self.share(&sides[1], node)) {
                    (Some(left), Some(right)) => Some(Expression::binary(*operator, left, right)),
                    (left, right) => left.or(right),
                }
            }
            _ => (self.home(condition) == node).then(|| condition.clone()),
        }
    }

    /// An expression as `node` computes it. The nodes below are made to carry what it reads.
    fn localise(&mut self, expression: &Written, node: usize, words: &mut Words) -> Expression {
        expression.map_fields(&mut |at, part| {
            let covers = |operand: Operand| match operand {
                Operand::Named(place) => place == at,
                Operand::Node(inner) => self.nodes[inner].covers.contains(&at),
            };
            let side = if covers(self.nodes[node].sides[0]) { Side::Left } else { Side::Right };
            let Operand::Node(inner) = self.nodes[node].sides[side as usize] else {
                return Expression::Field(side, part);
            };
            // A copy keeps its span, and bounds on it can then be indexed.
            if self.nodes[inner].relation.is_none() && !matches!(part, Part::Key(_)) {
                return Expression::Field(side, part);
            }
            let key = words.add(&format!("{at} {part:?}"));
            if !self.nodes[inner].carried.contains(&(key, at, part)) {
                self.nodes[inner].carried.push((key, at, part));
            }
            Expression::Field(side, Part::Key(key))
        })
    }
}

/// Gives the hidden rules, and then the rule itself. `serial` tells this rule's hidden names from all others.
pub(crate) fn lower(
    rule: &syntax::Rule,
    serial: usize,
    constants: &HashMap<&str, Value>,
    words: &mut Words,
) -> Result<Vec<Rule>, Fault> {
    let mut tree = Tree::default();
    let top = tree.grow(&rule.body, true)?;
    tree.copied(top);
    if let (Body::Related(Relation::Also, at, _), true) = (&rule.body, rule.condition.is_none() || rule.ends.is_none())
    {
        return Err(Fault::new(at.clone(), "`also` needs a `where`, and a `begin` and an `end`"));
    }
    let written = (words.add(rule.head.text), rule.head.at.clone());
    let named: Vec<_> = tree.named.iter().map(|(_, name)| words.add(name)).collect();
    let mut scope = Scope { words, constants, intervals: &tree.named };
    let condition = rule.condition.as_ref().map(|term| scope.condition(term)).transpose()?;
    let mut map = Vec::new();
    for (key, term) in &rule.map {
        let key = scope.words.add(key);
        map.retain(|(known, _)| *known != key);
        map.push((key, scope.resolve(term)?.0));
    }
    let mut end = |term| scope.typed(term, &[Type::Int], "a whole number").map(|(end, _)| end);
    let mut ends = rule.ends.as_ref().map(|[first, last]| Ok([end(first)?, end(last)?])).transpose()?;

    let hidden = |node: usize, words: &mut Words| words.add(&format!("{serial} {node}"));
    let mut rules = Vec::new();
    // From the top down, since each node says what the nodes below it must carry.
    for node in (0..tree.nodes.len()).rev() {
        let (is_top, relation) = (rules.is_empty(), tree.nodes[node].relation);
        map.extend(tree.nodes[node].carried.iter().map(|(key, at, part)| (*key, Expression::Field(*at, *part))));
        map.sort_by_key(|(key, _)| *key);
        let share = condition.as_ref().and_then(|condition| tree.share(condition, node));
        let conditions = share.map(|share| tree.localise(&share, node, words).conjuncts()).unwrap_or_default();
        let map = map.drain(..).map(|(key, value)| (key, tree.localise(&value, node, words))).collect();
        let ends = ends.take().map_or_else(|| span(relation), |ends| ends.map(|end| tree.localise(&end, node, words)));
        let name = |operand: &Operand| match *operand {
            Operand::Named(place) => named[place],
            Operand::Node(inner) => hidden(inner, words),
        };
        let sides: Vec<_> = tree.nodes[node].sides.iter().map(name).collect();
        let head = if is_top { written.0 } else { hidden(node, words) };
        let right = relation.zip(sides.get(1).copied());
        rules.push(Rule {
            head,
            written: written.clone(),
            is_printed: is_top,
            left: sides[0],
            right,
            conditions,
            map,
            ends,
        });
    }
    rules.reverse();
    Ok(rules)
}

const LEFT: [Expression; 2] = [Expression::Field(Side::Left, Part::Begin), Expression::Field(Side::Left, Part::End)];
const RIGHT: [Expression; 2] = [Expression::Field(Side::Right, Part::Begin), Expression::Field(Side::Right, Part::End)];

/// Where a relation's result begins and ends.
fn span(relation: Option<Relation>) -> [Expression; 2] {
    use Operator::{Greatest, Least};
    let ([left_begin, left_end], [right_begin, right_end], of) = (LEFT, RIGHT, Expression::binary);
    match relation {
        Some(Relation::Before | Relation::Meet | Relation::Coincide) => [left_begin, right_end],
        Some(Relation::During) => RIGHT,
        Some(Relation::Start) => [left_begin, of(Greatest, left_end, right_end)],
        Some(Relation::Finish) => [of(Least, left_begin, right_begin), right_end],
        Some(Relation::Overlap) => [of(Least, left_begin, right_begin), of(Greatest, left_end, right_end)],
        Some(Relation::Slice) => [of(Greatest, left_begin, right_begin), of(Least, left_end, right_end)],
        _ => LEFT,
    }
}

/// What a relation asks of the two spans.
pub(crate) fn timing(relation: Relation) -> Vec<Expression> {
    use upheld_spec::syntax::Comparison::{AtLeast, AtMost, Equal, Greater, Less};
    let ([left_begin, left_end], [right_begin, right_end]) = (LEFT, RIGHT);
    let is = |comparison, a, b| Expression::binary(Operator::Compare(comparison), a, b);
    match relation {
        Relation::Also => vec![],
        Relation::Before => vec![is(Less, left_end, right_begin)],
        Relation::Meet => vec![is(Equal, left_end, right_begin)],
        Relation::During => vec![is(AtLeast, left_begin, right_begin), is(AtMost, left_end, right_end)],
        Relation::Coincide => vec![is(Equal, left_begin, right_begin), is(Equal, left_end, right_end)],
        Relation::Start => vec![is(Equal, left_begin, right_begin)],
        Relation::Finish => vec![is(Equal, left_end, right_end)],
        Relation::Overlap | Relation::Slice => vec![is(Less, left_begin, right_end), is(Less, right_begin, left_end)],
        Relation::UnlessAfter => vec![is(Greater, left_begin, right_end)],
        Relation::UnlessFollow => vec![is(Equal, left_begin, right_end)],
        Relation::UnlessContain => vec![is(AtLeast, right_begin, left_begin), is(AtMost, right_end, left_end)],
    }
}

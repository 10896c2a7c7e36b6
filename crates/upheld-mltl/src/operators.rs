//! What R2U2's operators mean, in upheld's words.

use crate::parse::Interval;
use crate::phrase::{Level, Phrase, Type};

/// R2U2 takes floats that differ by no more than this to be equal.
const TOLERANCE: &str = "0.00001";

pub fn prefix<'a>(operator: &str, (from, to): Interval, of: Phrase<'a>) -> Phrase<'a> {
    let temporal = match operator {
        "!" => return of.negated(),
        "~" if of.of_type == Type::Bool => return of.negated(),
        "~" => return Phrase::atom("-1", Type::Int).join("-", of, Level::Sum, Type::Int),
        "-" => {
            let of = of.number();
            return Phrase { of_type: of.of_type, level: Level::Product, text: format!("-{}", of.at(Level::Atom)) };
        }
        "G" => "always",
        "F" => "eventually",
        "H" => "historically",
        _ => "once",
    };
    of.prefixed(&format!("{temporal}[{from}, {to}]"))
}

pub fn infix<'a>(operator: &str, interval: Interval, left: Phrase<'a>, right: Phrase<'a>) -> Phrase<'a> {
    let are_truths = left.of_type == Type::Bool && right.of_type == Type::Bool;
    match (operator, are_truths) {
        ("&&", _) | ("&", true) => left.logic("and", right),
        ("||", _) | ("|", true) => left.logic("or", right),
        ("->", _) => left.logic("->", right),
        ("<->", _) | ("==", true) => left.logic("<->", right),
        ("xor", _) | ("!=" | "^", true) => left.logic("<->", right).negated(),
        ("U", _) => temporal(["F", "until"], interval, left, right),
        ("S", _) => temporal(["O", "since"], interval, left, right),
        ("R", _) => infix("U", interval, left.negated(), right.negated()).negated(),
        ("T", _) => infix("S", interval, left.negated(), right.negated()).negated(),
        ("==" | "!=" | "<" | ">" | "<=" | ">=", _) => compare(operator, left.number(), right.number()),
        _ => arithmetic(operator, left.number(), right.number()),
    }
}

/// In MLTL the left side need only hold from the interval's near end on.
fn temporal<'a>([reach, word]: [&str; 2], (from, to): Interval, left: Phrase<'a>, right: Phrase<'a>) -> Phrase<'a> {
    if left.text == "true" {
        return prefix(reach, (from, to), right);
    }
    let near = left.join(&format!("{word}[0, {}]", to - from), right, Level::Temporal, Type::Bool);
    if from == 0 { near } else { prefix(reach, (from, from), near) }
}

fn compare<'a>(operator: &str, left: Phrase<'a>, right: Phrase<'a>) -> Phrase<'a> {
    let has_float = left.of_type == Type::Float || right.of_type == Type::Float;
    let tolerance = Phrase::atom(TOLERANCE, Type::Float);
    let (left, operator, right) = match operator {
        "==" if has_float => (arithmetic("-", left, right).inside("abs"), "<=", tolerance),
        "!=" if has_float => (arithmetic("-", left, right).inside("abs"), ">", tolerance),
        "<=" if has_float => (left, operator, arithmetic("+", right, tolerance)),
        ">=" if has_float => (left, operator, arithmetic("-", right, tolerance)),
        _ => (left, operator, right),
    };
    left.join(operator, right, Level::Comparison, Type::Bool)
}

/// Integers divide as in C, towards zero.
fn arithmetic<'a>(operator: &str, left: Phrase<'a>, right: Phrase<'a>) -> Phrase<'a> {
    let has_float = left.of_type == Type::Float || right.of_type == Type::Float;
    let of_type = if has_float { Type::Float } else { Type::Int };
    let call = |name, a: Phrase, b: Phrase| Phrase::atom(format!("{name}({}, {})", a.text, b.text), Type::Int);
    let power =
        |a: Phrase, b: Phrase| Phrase::atom(format!("({} ^ {})", a.at(Level::Atom), b.at(Level::Atom)), of_type);
    let product = |a: Phrase<'a>, operator, b| a.join(operator, b, Level::Product, of_type);
    let two = Phrase::atom("2", Type::Int);
    match operator {
        "+" | "-" => left.join(operator, right, Level::Sum, of_type),
        "/" if !has_float => {
            let ratio = product(left, "/", right);
            product(ratio.clone().inside("sign"), "*", ratio.inside("abs").inside("floor"))
        }
        "%" => product(left.clone().inside("sign"), "*", product(left.inside("abs"), "%", right.inside("abs"))),
        "pow" => power(left, right),
        "<<" => product(left, "*", power(two, right)),
        ">>" => product(left, "/", power(two, right)).inside("floor"),
        "&" => call("bit_and", left, right),
        "|" => call("bit_or", left, right),
        "^" => call("bit_xor", left, right),
        _ => product(left, operator, right),
    }
}

/// The value one step ago, or `initial` at the first step.
pub fn previous<'a>(initial: Phrase<'a>, of: Phrase<'a>) -> Phrase<'a> {
    if of.of_type != Type::Bool {
        return Phrase::atom(format!("previous({}, {})", of.text, initial.number().text), of.of_type);
    }
    let is_first = prefix("H", (1, 1), Phrase::atom("false", Type::Bool));
    is_first.logic("and", initial).logic("or", prefix("O", (1, 1), of))
}

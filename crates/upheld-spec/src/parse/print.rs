//! Syntax to text, with only the parentheses that precedence needs. Parsing the text gives an equivalent tree.

use std::fmt::{self, Display};

use super::expression::{COMPARISONS, INFIXES, PREFIXES};
use super::intervals::COMBINATIONS;
use super::{quote_name, quote_text};
use crate::syntax::{Arithmetic, Expr, Form, Intervals, Logic, Name, Subscript, Window};

/// From the loosest operator to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Lowest,
    Equivalence,
    Implication,
    Disjunction,
    Conjunction,
    Temporal,
    Prefix,
    Comparison,
    Sum,
    Product,
    Signed,
    Path,
}

fn get_precedence(form: &Form) -> Precedence {
    match form {
        Form::Where(_) | Form::For(..) | Form::Intervals(_) | Form::Health(_) | Form::If(_) => Precedence::Lowest,
        Form::Logic(Logic::Iff, _) => Precedence::Equivalence,
        Form::Logic(Logic::Implies, _) => Precedence::Implication,
        Form::Logic(Logic::Or, _) => Precedence::Disjunction,
        Form::Logic(Logic::And, _) => Precedence::Conjunction,
        Form::Infix(..) => Precedence::Temporal,
        Form::Not(_) | Form::Prefix(..) => Precedence::Prefix,
        Form::Compare(..) | Form::Between(_) | Form::In(_) => Precedence::Comparison,
        Form::Arithmetic(Arithmetic::Add | Arithmetic::Subtract, _) => Precedence::Sum,
        Form::Arithmetic(Arithmetic::Power, _) | Form::Negate(_) => Precedence::Signed,
        Form::Arithmetic(..) => Precedence::Product,
        _ => Precedence::Path,
    }
}

fn get_token<T: PartialEq>(table: &[(&'static str, T)], operator: &T) -> &'static str {
    table.iter().find(|(_, known)| known == operator).map_or("", |(token, _)| token)
}

/// `expr`, in parentheses if it binds less tightly than `minimum`.
fn print_operand(expr: &Expr, minimum: Precedence) -> String {
    if get_precedence(&expr.form) < minimum { format!("({expr})") } else { expr.to_string() }
}

/// The operand of a keyword that may take a window, where a leading `[` would be read as that window.
fn print_after_keyword(expr: &Expr, minimum: Precedence) -> String {
    let text = print_operand(expr, minimum);
    if text.starts_with('[') { format!("({text})") } else { text }
}

fn print_list<T>(items: &[T], separator: &str, print: impl Fn(&T) -> String) -> String {
    items.iter().map(print).collect::<Vec<_>>().join(separator)
}

fn print_names(names: &[Name], separator: &str) -> String {
    print_list(names, separator, |name| quote_name(&name.text))
}

fn print_sum(expr: &Expr) -> String {
    print_operand(expr, Precedence::Sum)
}

fn print_window(window: &Option<Window>) -> String {
    window.as_ref().map(|ends| format!("[{}]", print_list(&**ends, ", ", print_sum))).unwrap_or_default()
}

fn print_subscript(subscript: &Subscript) -> String {
    let print_end = |end: &Option<Expr>| end.as_ref().map(print_sum).unwrap_or_default();
    match subscript {
        Subscript::At(index) => print_sum(index),
        Subscript::Slice(None, None) => "*".to_owned(),
        Subscript::Slice(from, to) => format!("{}:{}", print_end(from), print_end(to)),
    }
}

/// A topic pattern needs no backticks if it would need none without its `*`.
fn print_name(name: &str) -> String {
    let literal = name.replace('*', "x");
    let is_plain_pattern = name.starts_with('/') && quote_name(&literal) == literal;
    if is_plain_pattern { name.to_owned() } else { quote_name(name) }
}

fn print_arithmetic(operator: Arithmetic, [left, right]: &[Expr; 2]) -> String {
    let (token, left_minimum, right_minimum) = match operator {
        Arithmetic::Add => ("+", Precedence::Sum, Precedence::Product),
        Arithmetic::Subtract => ("-", Precedence::Sum, Precedence::Product),
        Arithmetic::Multiply => ("*", Precedence::Product, Precedence::Signed),
        Arithmetic::Divide => ("/", Precedence::Product, Precedence::Signed),
        Arithmetic::Remainder => ("%", Precedence::Product, Precedence::Signed),
        Arithmetic::Power if matches!(&left.form, Form::Number { unit, .. } if !unit.is_empty()) => {
            return format!("({left}) ^ {}", print_operand(right, Precedence::Signed));
        }
        Arithmetic::Power => ("^", Precedence::Path, Precedence::Signed),
    };
    format!("{} {token} {}", print_operand(left, left_minimum), print_operand(right, right_minimum))
}

fn print_logic(logic: Logic, [left, right]: &[Expr; 2]) -> String {
    let (token, left_minimum, right_minimum) = match logic {
        Logic::And => ("and", Precedence::Conjunction, Precedence::Conjunction),
        Logic::Or => ("or", Precedence::Disjunction, Precedence::Disjunction),
        Logic::Implies => ("->", Precedence::Disjunction, Precedence::Implication),
        Logic::Iff => ("<->", Precedence::Implication, Precedence::Equivalence),
    };
    format!("{} {token} {}", print_operand(left, left_minimum), print_operand(right, right_minimum))
}

/// `by keys within timeout`, each part with a leading space.
fn print_qualifiers(keys: &[[Expr; 2]], timeout: &Option<Expr>) -> String {
    let keys =
        print_list(keys, ", ", |sides| match sides.each_ref().map(|side| print_operand(side, Precedence::Path)) {
            [left, right] if left == right => left,
            [left, right] => format!("{left} == {right}"),
        });
    let keys = if keys.is_empty() { keys } else { format!(" by {keys}") };
    keys + &timeout.as_ref().map(|timeout| format!(" within {}", print_sum(timeout))).unwrap_or_default()
}

/// `None` for a machine, which is a statement.
fn print_intervals(intervals: &Intervals) -> Option<String> {
    let print_set = |set: &Expr| print_operand(set, Precedence::Path);
    let print_condition = |condition: &Expr| print_operand(condition, Precedence::Equivalence);
    Some(match intervals {
        Intervals::Declared(set) => set.to_string(),
        Intervals::Pairs { sides: [start, end], keys, oldest_first, within } => {
            let order = if *oldest_first { " oldest first" } else { "" };
            format!("from {} to {}{}{order}", print_set(start), print_set(end), print_qualifiers(keys, within))
        }
        Intervals::While(condition) => format!("while {}", print_condition(condition)),
        Intervals::Related { sides: [left, right], relation, is_negated, keys, within } => {
            let negation = if *is_negated { "not " } else { "" };
            let qualifiers = print_qualifiers(keys, within);
            format!("{} {negation}{} {}{qualifiers}", print_set(left), relation.word(), print_set(right))
        }
        Intervals::Combined(combination, [left, right]) => {
            format!("{} {} {}", print_set(left), get_token(COMBINATIONS, combination), print_set(right))
        }
        Intervals::With(set, fields) => {
            let print_field =
                |(name, value): &(Name, Expr)| format!("{} = {}", quote_name(&name.text), print_condition(value));
            format!("{} with {}", print_set(set), print_list(fields, ", ", print_field))
        }
        Intervals::Every(set, Some(test)) => format!("every {}: {}", print_set(set), print_condition(test)),
        Intervals::Every(relation, None) => format!("every {relation}"),
        Intervals::No(set) => format!("no {}", print_set(set)),
        Intervals::Machine(_) => return None,
    })
}

/// A health table or a machine is a statement, and prints as its source text.
impl Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let print_path = |expr: &Expr| print_operand(expr, Precedence::Path);
        match &self.form {
            Form::Number { digits, unit } => write!(out, "{digits}{unit}"),
            Form::Text(text) => out.write_str(&quote_text(text)),
            Form::Bool(value) => write!(out, "{value}"),
            Form::Name(name) => out.write_str(&print_name(name)),
            Form::Field(record, name) => write!(out, "{}.{}", print_path(record), quote_name(&name.text)),
            Form::Index(array, subscripts) => {
                write!(out, "{}[{}]", print_path(array), print_list(subscripts, ", ", print_subscript))
            }
            Form::Key(array, keys) => {
                let keys = print_list(keys, " and ", |(field, value)| {
                    format!("{} == {}", print_names(field, "."), print_sum(value))
                });
                write!(out, "{}{{{keys}}}", print_path(array))
            }
            Form::List(items) => write!(out, "[{}]", print_list(items, ", ", Self::to_string)),
            Form::Call(name, arguments) => {
                write!(out, "{}({})", name.text, print_list(arguments, ", ", Self::to_string))
            }
            Form::Where(operands) => {
                let [items, test] = operands.each_ref().map(|operand| print_operand(operand, Precedence::Equivalence));
                write!(out, "{items} where {test}")
            }
            Form::If(operands) => {
                write!(out, "if {} then {} else {}", operands[0], operands[1], print_sum(&operands[2]))
            }
            Form::Negate(operand) => write!(out, "-{}", print_operand(operand, Precedence::Signed)),
            Form::Arithmetic(operator, operands) => out.write_str(&print_arithmetic(*operator, operands)),
            Form::Compare(comparison, operands) => {
                let [left, right] = operands.each_ref().map(print_sum);
                write!(out, "{left} {} {right}", get_token(COMPARISONS, comparison))
            }
            Form::Between(operands) => {
                let [value, low, high] = operands.each_ref().map(print_sum);
                write!(out, "{value} between {low} and {high}")
            }
            Form::In(operands) => write!(out, "{} in {}", print_sum(&operands[0]), print_sum(&operands[1])),
            Form::Not(operand) => write!(out, "not {}", print_operand(operand, Precedence::Prefix)),
            Form::Logic(logic, operands) => out.write_str(&print_logic(*logic, operands)),
            Form::Prefix(operator, window, operand) => {
                let operand = print_after_keyword(operand, Precedence::Prefix);
                write!(out, "{}{} {operand}", get_token(PREFIXES, operator), print_window(window))
            }
            Form::Infix(operator, window, operands) => {
                let left = print_operand(&operands[0], Precedence::Prefix);
                let right = print_after_keyword(&operands[1], Precedence::Temporal);
                write!(out, "{left} {}{} {right}", get_token(INFIXES, operator), print_window(window))
            }
            Form::For(variables, operands) => {
                write!(out, "for {} in {}: {}", print_names(variables, ", "), print_sum(&operands[0]), operands[1])
            }
            Form::Intervals(intervals) if let Some(text) = print_intervals(intervals) => out.write_str(&text),
            Form::Intervals(_) | Form::Health(_) => out.write_str(self.place.text()),
        }
    }
}

fn list_conjuncts(expr: &Expr) -> Vec<&Expr> {
    match &expr.form {
        Form::Logic(Logic::And, operands) => operands.iter().flat_map(list_conjuncts).collect(),
        _ => vec![expr],
    }
}

impl Expr {
    /// The text, with an outermost conjunction broken into lines of about `width` characters.
    pub fn print_lines(&self, width: usize) -> Vec<String> {
        let (opening, body, closing) = match &self.form {
            Form::For(variables, operands) => {
                (format!("for {} in {}: ", print_names(variables, ", "), print_sum(&operands[0])), &operands[1], "")
            }
            Form::Prefix(operator, window, operand) if matches!(operand.form, Form::Logic(Logic::And, _)) => {
                (format!("{}{} (", get_token(PREFIXES, operator), print_window(window)), &**operand, ")")
            }
            Form::Logic(Logic::And, _) => {
                let mut lines: Vec<String> = Vec::new();
                for conjunct in
                    list_conjuncts(self).into_iter().map(|conjunct| print_operand(conjunct, Precedence::Temporal))
                {
                    match lines.last_mut() {
                        None => lines.push(conjunct),
                        Some(line) if line.len() + conjunct.len() < width => *line += &format!(" and {conjunct}"),
                        Some(_) => lines.push(format!("and {conjunct}")),
                    }
                }
                return lines;
            }
            _ => return vec![self.to_string()],
        };
        let mut lines = body.print_lines(width);
        lines[0].insert_str(0, &opening);
        lines.last_mut().into_iter().for_each(|line| line.push_str(closing));
        lines
    }
}

#[cfg(test)]
mod tests {
    use crate::parse_expression;

    #[test]
    fn canonical_text_prints_unchanged() {
        for text in [
            "always (a < 0.5 -> eventually[0, 300ms] b < 0.1)",
            "(a -> b) -> c <-> d",
            "not (a or b) and (c until[1s, inf] d) since e",
            "a - (b - c) * -d ^ 2 / (2m) ^ 2 + (-a) ^ b",
            "always ([a, b][0] between -1 and 1e-5)",
            r#"/tf.transforms{child_frame_id == "a\"b" and header.seq == 2}.`in`[1:, *, :-1]"#,
            "for a, b in pairs(/robot*/odom): always `IMU*`.x in [1, 2]",
            "min(/scan.ranges where it >= (if a then 1 else 2) + 1)",
            "no unended(from A to B by id, a == b within 2s oldest first)",
            "every (while a > 1) not during (x union y) within 1s",
            "every (x with speed = max(v)): duration <= 1s",
        ] {
            assert_eq!(parse_expression(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn print_lines_breaks_only_between_conjuncts() {
        let expr = parse_expression("for r in /r*: always (r.a between 1 and 2 and (r.b -> r.c) and r.d)").unwrap();
        assert_eq!(expr.print_lines(24), ["for r in /r*: always (r.a between 1 and 2", "and (r.b -> r.c) and r.d)"]);
    }

    #[test]
    fn redundant_parentheses_are_removed() {
        let expr = parse_expression("always((((a)+(b*c))<2)and((d)))").unwrap();
        assert_eq!(expr.to_string(), "always (a + b * c < 2 and d)");
    }
}

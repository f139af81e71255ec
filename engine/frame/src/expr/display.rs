//! Writes an expression for people to read. Different expressions read differently.

use std::collections::VecDeque;
use std::fmt;

use super::program::name_of;
use super::{Binary, Expr, Term, Unary};

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Text grows at both ends, so that a long chain of operators takes linear time.
        let mut stack: Vec<VecDeque<char>> = Vec::new();
        for term in &self.terms {
            let (before, after): (&str, Vec<String>) = match term {
                Term::Column(name) => ("", vec![format!("`{}`", name.replace('`', "``"))]),
                Term::Literal(literal) => ("", vec![literal.to_string()]),
                Term::Lazy(_) => ("", vec!["(lazy)".to_owned()]),
                Term::Alias(name) => ("", vec![format!(".alias({name:?})")]),
                Term::Unary(Unary::Negate) => ("(-", vec![")".to_owned()]),
                Term::Unary(Unary::Not) => ("(!", vec![")".to_owned()]),
                Term::Unary(operator) => ("", vec![format!(".{}", method(operator))]),
                Term::Binary(operator @ (Binary::Pow | Binary::Compare(_) | Binary::FillNull)) => {
                    ("", vec![format!(".{}(", name_of(*operator)), ")".to_owned()])
                }
                Term::Binary(operator) => {
                    ("(", vec![format!(" {} ", name_of(*operator)), ")".to_owned()])
                }
                Term::Choose => {
                    ("when(", [").then(", ").otherwise(", ")"].map(String::from).into())
                }
            };
            let mut operands = stack.split_off(stack.len() - term.operands()).into_iter();
            let mut text = operands.next().unwrap_or_default();
            before.chars().rev().for_each(|character| text.push_front(character));
            for part in after {
                text.extend(part.chars().chain(operands.next().into_iter().flatten()));
            }
            stack.push(text);
        }
        f.write_str(&String::from_iter(stack.into_iter().flatten()))
    }
}

impl Expr {
    /// As the user wrote it, for a message: a series has its own name, and the result has none.
    pub(crate) fn as_written(&self) -> String {
        let mut terms = Vec::new();
        for term in &self.terms {
            match (terms.last_mut(), term) {
                (Some(Term::Column(hidden)), Term::Alias(name)) if hidden.starts_with('#') => {
                    name.clone_into(hidden);
                }
                (_, Term::Alias(_)) => {}
                _ => terms.push(term.clone()),
            }
        }
        Self { terms }.to_string()
    }
}

fn method(operator: &Unary) -> String {
    match operator {
        Unary::IsNull => "is_null()".to_owned(),
        Unary::IsNotNull => "is_not_null()".to_owned(),
        Unary::Cast(to) => format!("cast({to})"),
        Unary::TryCast(to) => format!("try_cast({to})"),
        Unary::Convert(to) => format!("convert({to})"),
        Unary::IsIn(values) => {
            format!("is_in([{}])", Vec::from_iter(values.iter().map(|v| v.to_string())).join(", "))
        }
        Unary::Math(function) => format!("{function:?}"),
        Unary::Text(function) => format!("{function:?}"),
        Unary::Temporal(function) => format!("{function:?}"),
        Unary::Calendar(function) => format!("{function:?}"),
        Unary::Nested(function) => format!("{function:?}"),
        other => format!("{other:?}"),
    }
}

//! What the planner and the optimizer make of an expression.

use super::{Binary, Comparison, Expr, Lazy, Literal, Term, Unary, lit};
use crate::Result;

/// A larger filter stays where it is.
const MAX_MOVED_TERMS: usize = 1000;

impl Expr {
    /// Replaces each series or scalar by the column that `attach` gives, and the name that it shows.
    pub(crate) fn bind(
        &mut self,
        mut attach: impl FnMut(&Lazy) -> Result<(String, String)>,
    ) -> Result<()> {
        if !self.terms.iter().any(|term| matches!(term, Term::Lazy(_))) {
            return Ok(());
        }
        for term in std::mem::take(&mut self.terms) {
            if let Term::Lazy(lazy) = &term {
                let (column, name) = attach(lazy)?;
                self.terms.extend([Term::Column(column), Term::Alias(name)]);
            } else {
                self.terms.push(term);
            }
        }
        Ok(())
    }

    /// The operands of its outermost `&`s, unless they are too many or too large.
    pub(crate) fn movable_conditions(&self, limit: usize) -> Option<Vec<Self>> {
        let (mut conditions, mut pending) = (Vec::new(), vec![&self.terms[..]]);
        while let Some(terms) = pending.pop().filter(|_| self.terms.len() <= MAX_MOVED_TERMS) {
            let [operands @ .., Term::Binary(Binary::And)] = terms else {
                conditions.push(Self { terms: terms.to_vec() });
                continue;
            };
            let mut missing = 1;
            let right = operands.iter().rposition(|term| {
                missing = missing + term.operands() - 1;
                missing == 0
            })?;
            pending.extend([&operands[right..], &operands[..right]]);
        }
        (1..=limit).contains(&conditions.len()).then_some(conditions)
    }

    /// The same on other columns, if it reads a column, cannot fail, and each has a new name.
    pub(crate) fn renamed(&self, rename: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let terms = self.terms.iter().map(|term| match term {
            Term::Column(name) => rename(name).map(Term::Column),
            Term::Literal(_)
            | Term::Alias(_)
            | Term::Unary(
                Unary::Not | Unary::IsNull | Unary::IsNotNull | Unary::IsIn(_) | Unary::Text(_),
            )
            | Term::Binary(Binary::Compare(_) | Binary::And | Binary::Or) => Some(term.clone()),
            _ => None,
        });
        let terms: Vec<_> = terms.collect::<Option<_>>()?;
        terms.iter().any(|term| matches!(term, Term::Column(_))).then_some(Self { terms })
    }

    /// A test that is false only if this is true for no value between a column's `ends`.
    pub(crate) fn on_ranges(
        &self,
        mut ends: impl FnMut(&str) -> Option<[Self; 2]>,
    ) -> Option<Self> {
        enum Known<'a> {
            Column(&'a str),
            Literal(&'a Literal),
            Test(Expr),
            Nothing,
        }
        let mut stack = Vec::new();
        for term in self.terms.iter().filter(|_| self.terms.len() <= MAX_MOVED_TERMS) {
            let operands = stack.split_off(stack.len() - term.operands());
            let test = match (term, &operands[..]) {
                (Term::Column(name), _) => {
                    stack.push(Known::Column(name));
                    continue;
                }
                (Term::Literal(value), _) => {
                    stack.push(Known::Literal(value));
                    continue;
                }
                (
                    Term::Binary(Binary::Compare(how)),
                    [Known::Column(name), Known::Literal(value)],
                ) => ends(name).map(|ends| may_compare(&ends, *how, value)),
                (
                    Term::Binary(Binary::Compare(how)),
                    [Known::Literal(value), Known::Column(name)],
                ) => ends(name).map(|ends| may_compare(&ends, how.mirrored(), value)),
                (Term::Unary(Unary::IsIn(values)), [Known::Column(name)]) => {
                    ends(name).and_then(|ends| {
                        let tests =
                            values.iter().map(|value| may_compare(&ends, Comparison::Eq, value));
                        tests.reduce(|any, next| any | next)
                    })
                }
                (Term::Binary(Binary::And), [Known::Test(a), Known::Test(b)]) => {
                    Some(a.clone() & b.clone())
                }
                (Term::Binary(Binary::Or), [Known::Test(a), Known::Test(b)]) => {
                    Some(a.clone() | b.clone())
                }
                (Term::Binary(Binary::And), [Known::Test(only), _] | [_, Known::Test(only)]) => {
                    Some(only.clone())
                }
                _ => None,
            };
            stack.push(test.map_or(Known::Nothing, Known::Test));
        }
        if let Known::Test(test) = stack.pop()? { Some(test) } else { None }
    }
}

fn may_compare(ends: &[Expr; 2], comparison: Comparison, value: &Literal) -> Expr {
    let ([min, max], value) = (ends.clone(), || lit(value.clone()));
    match comparison {
        Comparison::Eq => min.le(value()) & max.ge(value()),
        Comparison::Ne => min.ne(value()) | max.ne(value()),
        Comparison::Lt | Comparison::Le => min.compare(comparison, value()),
        Comparison::Gt | Comparison::Ge => max.compare(comparison, value()),
    }
}

impl Comparison {
    fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            symmetric => symmetric,
        }
    }
}

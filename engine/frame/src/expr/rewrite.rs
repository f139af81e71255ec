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

    /// The operands of its outermost `&`s or `|`s.
    fn split_at(&self, operator: Binary) -> Vec<Self> {
        let (mut parts, mut pending) = (Vec::new(), vec![&self.terms[..]]);
        while let Some(terms) = pending.pop() {
            let operands = match terms {
                [operands @ .., Term::Binary(last)] if *last == operator => operands,
                _ => {
                    parts.push(Self { terms: terms.to_vec() });
                    continue;
                }
            };
            let mut missing = 1;
            let right = operands.iter().rposition(|term| {
                missing = missing + term.operands() - 1;
                missing == 0
            });
            let (left, right) = operands.split_at(right.expect("an operator has its operands"));
            pending.extend([right, left]);
        }
        parts
    }

    /// Each condition that moves costs a little at each step, so a long chain of filters is not merged.
    pub(crate) const MAX_MOVED_CONDITIONS: usize = 32;

    /// The conditions that must all hold, unless they are too many or too large.
    pub(crate) fn movable_conditions(&self) -> Option<Vec<Self>> {
        let conditions =
            (self.terms.len() <= MAX_MOVED_TERMS).then(|| self.split_at(Binary::And))?;
        let conditions = Vec::from_iter(conditions.into_iter().flat_map(Self::factored));
        (conditions.len() <= Self::MAX_MOVED_CONDITIONS).then_some(conditions)
    }

    /// Takes out what all its alternatives share: `a & b | a & c` gives `a` and `b | c`.
    fn factored(self) -> Vec<Self> {
        let mut alternatives = self.alternatives();
        let texts = |conditions: &Vec<Self>| Vec::from_iter(conditions.iter().map(Self::to_string));
        let all = Vec::from_iter(alternatives.iter().map(texts));
        let is_shared = |it: &Self| all.iter().all(|texts| texts.contains(&it.to_string()));
        let mut shared = Vec::from_iter(alternatives[0].iter().filter(|it| is_shared(it)).cloned());
        if alternatives.len() < 2 || shared.is_empty() {
            return vec![self];
        }
        alternatives.iter_mut().for_each(|conditions| conditions.retain(|it| !is_shared(it)));
        shared.extend(Self::any_of(alternatives));
        shared
    }

    /// For each operand of its outermost `|`s, the conditions that must all hold.
    fn alternatives(&self) -> Vec<Vec<Self>> {
        self.split_at(Binary::Or).iter().map(|it| it.split_at(Binary::And)).collect()
    }

    /// None if an alternative asks for nothing, and so always holds.
    fn any_of(alternatives: Vec<Vec<Self>>) -> Option<Self> {
        let each = alternatives.into_iter().map(|it| it.into_iter().reduce(|all, next| all & next));
        each.collect::<Option<Vec<_>>>()?.into_iter().reduce(|any, next| any | next)
    }

    /// What it implies for the columns that have a new name: of `a & x | b & y`, `a | b`.
    pub(crate) fn implied(&self, rename: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let renamed = |all: Vec<Self>| all.iter().filter_map(|it| it.renamed(&rename)).collect();
        Self::any_of(self.alternatives().into_iter().map(renamed).collect())
    }

    /// The same, whatever it does, on the columns that `rename` gives.
    pub(crate) fn with_columns(mut self, rename: impl Fn(&str) -> Option<String>) -> Self {
        for term in &mut self.terms {
            if let Term::Column(name) = term
                && let Some(new) = rename(name)
            {
                *name = new;
            }
        }
        self
    }

    /// The columns that it reads, unless it has a series or a scalar.
    pub(crate) fn plain_columns(&self) -> Option<Vec<&str>> {
        let names = self.terms.iter().filter_map(|term| match term {
            Term::Column(name) => Some(Some(name.as_str())),
            Term::Lazy(_) => Some(None),
            _ => None,
        });
        names.collect()
    }

    /// Whether it reads a column and cannot fail, and so may meet rows that it was not written for.
    pub(crate) fn is_movable(&self) -> bool {
        self.renamed(|name| Some(name.to_owned())).is_some()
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
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            symmetric => symmetric,
        }
    }
}

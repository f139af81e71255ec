//! Chooses between values by conditions.

use super::{Expr, Term};

/// Starts a choice: `when(a).then(x).when(b).then(y).otherwise(z)`.
///
/// The first condition that is true decides, and null counts as false. A value, or a later
/// condition, cannot fail on a row that does not reach it.
pub fn when(condition: impl Into<Expr>) -> When {
    When { cases: Vec::new(), condition: condition.into() }
}

/// A choice that lacks the value for its last condition.
#[derive(Clone, Debug)]
#[must_use]
pub struct When {
    cases: Vec<(Expr, Expr)>,
    condition: Expr,
}

/// A choice that lacks the value for when no condition is true.
#[derive(Clone, Debug)]
#[must_use]
pub struct Then(Vec<(Expr, Expr)>);

impl When {
    /// The value where the condition is true. A string names a column, so text needs `lit`.
    pub fn then(mut self, value: impl Into<Expr>) -> Then {
        self.cases.push((self.condition, value.into()));
        Then(self.cases)
    }
}

impl Then {
    /// Adds a condition.
    pub fn when(self, condition: impl Into<Expr>) -> When {
        When { cases: self.0, condition: condition.into() }
    }

    /// The value of the remaining rows.
    pub fn otherwise(self, value: impl Into<Expr>) -> Expr {
        let choices = self.0.len();
        let operands = self.0.into_iter().flat_map(<[Expr; 2]>::from).chain([value.into()]);
        let operands = operands.reduce(Expr::followed_by).expect("there is the last value");
        (0..choices).fold(operands, |expr, _| expr.then(Term::Choose))
    }
}

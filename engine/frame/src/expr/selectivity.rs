//! Guesses the share of the rows that pass a condition.
//!
//! Values are taken to be spread evenly over a column's range, and columns to be independent.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Int64Type};
use shardframe_kernels::{Domain, cast};

use super::program::{Instruction, Program};
use super::{Binary, Comparison, Unary};

/// Where nothing is known of a column: for one value or a pattern, for a list, and for anything else.
const EQUAL: f64 = 0.1;
const LISTED: f64 = 0.2;
const OTHER: f64 = 1.0 / 3.0;

enum Guess<'a> {
    Column(usize),
    Literal(&'a ArrayRef),
    Test(Test),
}

/// The two ends of a range are kept apart from the rest, since they are not independent.
struct Test {
    rest: f64,
    /// For a column, the part of its range that passes, from 0 to 1.
    ranges: BTreeMap<usize, (f64, f64)>,
}

impl Test {
    fn of(share: f64) -> Self {
        Self { rest: share, ranges: BTreeMap::new() }
    }

    fn share(&self) -> f64 {
        self.ranges.values().map(|(low, high)| (high - low).max(0.0)).product::<f64>() * self.rest
    }

    fn and(mut self, other: Self) -> Self {
        for (column, (low, high)) in other.ranges {
            let own = self.ranges.entry(column).or_insert((0.0, 1.0));
            *own = (own.0.max(low), own.1.min(high));
        }
        Self { rest: self.rest * other.rest, ..self }
    }
}

impl Guess<'_> {
    fn test(self) -> Test {
        match self {
            Self::Test(test) => test,
            Self::Column(_) => Test::of(OTHER),
            Self::Literal(_) => Test::of(1.0),
        }
    }
}

impl Program {
    pub fn selectivity<'a>(&self, domain: impl Fn(usize) -> &'a Domain) -> f64 {
        let mut stack: Vec<Guess> = Vec::new();
        let pop = |stack: &mut Vec<_>| stack.pop().expect("the program was checked");
        for step in &self.steps {
            let guess = match step {
                Instruction::Then | Instruction::Otherwise => continue,
                Instruction::Column(column) => Guess::Column(*column),
                Instruction::Literal(value) => Guess::Literal(value),
                Instruction::Choose(_) => {
                    stack.truncate(stack.len() - 3);
                    Guess::Test(Test::of(OTHER))
                }
                Instruction::IsIn(_) => {
                    stack.pop();
                    Guess::Test(Test::of(LISTED))
                }
                Instruction::Unary(operator, _) => {
                    let operand = pop(&mut stack).test().share();
                    Guess::Test(Test::of(match operator {
                        Unary::Not => 1.0 - operand,
                        Unary::IsNotNull => 1.0 - EQUAL,
                        _ => EQUAL,
                    }))
                }
                Instruction::Binary(operator, _) => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    Guess::Test(binary(*operator, left, right, &domain))
                }
            };
            stack.push(guess);
        }
        pop(&mut stack).test().share()
    }
}

fn binary<'a>(
    operator: Binary,
    left: Guess,
    right: Guess,
    domain: impl Fn(usize) -> &'a Domain,
) -> Test {
    let how = match operator {
        Binary::And => return left.test().and(right.test()),
        Binary::Or => {
            return Test::of(1.0 - (1.0 - left.test().share()) * (1.0 - right.test().share()));
        }
        Binary::Compare(how) => how,
        _ => return Test::of(OTHER),
    };
    let known = match (left, right) {
        (Guess::Column(at), Guess::Literal(value)) => compare(how, (at, domain(at)), value),
        (Guess::Literal(value), Guess::Column(at)) => {
            compare(how.mirrored(), (at, domain(at)), value)
        }
        _ => None,
    };
    known.unwrap_or(Test::of(match how {
        Comparison::Eq => EQUAL,
        Comparison::Ne => 1.0 - EQUAL,
        _ => OTHER,
    }))
}

/// A literal has its column's type wherever that holds it, so their numbers compare.
fn compare(how: Comparison, (column, domain): (usize, &Domain), value: &ArrayRef) -> Option<Test> {
    let Domain::Range { min, max, .. } = *domain else { return None };
    let value = cast(value, &DataType::Int64).ok()?.as_primitive::<Int64Type>().iter().next()??;
    let width = (max - min + 1) as f64;
    let [start, end] =
        [0, 1].map(|past| ((i128::from(value) + past - min) as f64 / width).clamp(0.0, 1.0));
    let range = match how {
        Comparison::Eq => (start, end),
        Comparison::Ne => return Some(Test::of(1.0 - (end - start))),
        Comparison::Lt => (0.0, start),
        Comparison::Le => (0.0, end),
        Comparison::Gt => (end, 1.0),
        Comparison::Ge => (start, 1.0),
    };
    Some(Test { rest: 1.0, ranges: [(column, range)].into() })
}

//! Translates a filter for a database to run.

use shardframe_io::sql::Fragment;

use super::{Binary, Comparison, Expr, Term, Unary};
use crate::{Error, Literal, Result};

impl Expr {
    pub(crate) fn to_sql(&self) -> Result<Vec<Fragment>> {
        let refuse = || {
            Error::InvalidArgument(format!(
                "a database's filter takes comparisons, is_in, is_null, &, | and !, but not {self}; \
                 filter the frame instead"
            ))
        };
        let sql = |text| vec![Fragment::Sql(text)];
        let value = |value: &Literal| Ok::<_, Error>(vec![Fragment::Value(value.to_array()?)]);
        let mut stack: Vec<Vec<Fragment>> = Vec::new();
        for term in &self.terms {
            let mut operands = stack.split_off(stack.len() - term.operands());
            let (before, after) = match term {
                Term::Column(name) => ("", vec![Fragment::Column(name.clone())]),
                Term::Literal(literal) => ("", value(literal)?),
                Term::Unary(Unary::Not) => ("NOT ", Vec::new()),
                Term::Unary(Unary::IsNull) => ("", sql(" IS NULL")),
                Term::Unary(Unary::IsNotNull) => ("", sql(" IS NOT NULL")),
                Term::Unary(Unary::IsIn(values)) if !values.is_empty() => {
                    let values = values.iter().map(value).collect::<Result<Vec<_>>>()?;
                    let values = values.join(&Fragment::Sql(", "));
                    ("", [sql(" IN ("), values, sql(")")].concat())
                }
                Term::Binary(operator) => {
                    ("", [sql(symbol(*operator).ok_or_else(refuse)?), operands.remove(1)].concat())
                }
                _ => return Err(refuse()),
            };
            stack.push([sql("("), sql(before), operands.concat(), after, sql(")")].concat());
        }
        stack.pop().ok_or_else(refuse)
    }
}

fn symbol(operator: Binary) -> Option<&'static str> {
    Some(match operator {
        Binary::Compare(Comparison::Eq) => " = ",
        Binary::Compare(Comparison::Ne) => " <> ",
        Binary::Compare(Comparison::Lt) => " < ",
        Binary::Compare(Comparison::Le) => " <= ",
        Binary::Compare(Comparison::Gt) => " > ",
        Binary::Compare(Comparison::Ge) => " >= ",
        Binary::And => " AND ",
        Binary::Or => " OR ",
        _ => return None,
    })
}

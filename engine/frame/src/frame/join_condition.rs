//! Joins with a condition beside their keys.
//!
//! The pairs are an inner join and a filter. To tell which rows are in no pair, a side's rows are
//! tagged first, and are then looked up among the pairs' tags.

use crate::{DataFrame, Expr, How, Merge, Result, col, schema};

impl DataFrame {
    /// `merge` has no condition of its own.
    pub(super) fn merge_where(
        &self,
        right: &Self,
        merge: &Merge,
        condition: &Expr,
    ) -> Result<Self> {
        let inner = Merge { how: How::Inner, ..merge.clone() };
        let pairs = self.merge_with(right, &inner)?;
        let filtered = pairs.filter(condition.clone())?;
        if merge.how == How::Inner {
            return Ok(filtered);
        }
        // What each right column is called among the pairs. A shared key has the left one's place.
        let is_shared =
            |name: &str| merge.keys[0].iter().zip(&merge.keys[1]).any(|(a, b)| a == b && a == name);
        let (shared, added): (Vec<_>, Vec<_>) =
            right.columns().into_iter().partition(|name| is_shared(name));
        let new_names =
            Vec::from_iter(added.into_iter().zip(pairs.columns().split_off(self.plan.width())));

        // A right row that fails a condition of its own can match nothing.
        let keeps_right = matches!(merge.how, How::Right | How::Outer);
        let in_right =
            |name: &str| new_names.iter().find(|it| it.1 == name).map(|it| it.0.to_owned());
        let conditions = condition.movable_conditions().filter(|_| !keeps_right);
        let own = conditions
            .and_then(|all| all.iter().map(|it| it.renamed(in_right)).collect::<Option<Vec<_>>>());
        if let Some(all) = own.and_then(|all| all.into_iter().reduce(|all, next| all & next)) {
            return self.merge_with(&right.filter(all & true)?, merge);
        }

        // No filter sinks through tags, so the right side gets them only if they are needed.
        let (left, left_tag) = self.tagged_as("left", &pairs)?;
        let (right, right_tag) = if keeps_right {
            right.tagged_as("right", &pairs)?
        } else {
            (right.clone(), String::new())
        };
        let matched = left.merge_with(&right, &inner)?.filter(condition.clone())?;
        let rows_of = |side: &Self, tag: &str, how| {
            side.merge(&matched.select([tag])?, [tag], how)?.drop([tag])
        };
        if matches!(merge.how, How::Semi | How::Anti) {
            return rows_of(&left, &left_tag, merge.how);
        }
        let mut parts = vec![matched.select(pairs.columns())?];
        if matches!(merge.how, How::Left | How::Outer) {
            parts.push(rows_of(&left, &left_tag, How::Anti)?);
        }
        if keeps_right {
            let renamed = new_names.iter().map(|&(name, new)| col(name).alias(new));
            parts.push(
                rows_of(&right, &right_tag, How::Anti)?
                    .select(shared.into_iter().map(col).chain(renamed))?,
            );
        }
        Self::concat(&parts)
    }

    /// With a column that tells its rows apart, whose name the `pairs` lack.
    fn tagged_as(&self, side: &str, pairs: &Self) -> Result<(Self, String)> {
        let (name, tagged) =
            (schema::unused_name(pairs.schema(), side), self.with(self.plan.tagged()));
        Ok((tagged.rename([(tagged.columns()[self.plan.width()], name.as_str())])?, name))
    }
}

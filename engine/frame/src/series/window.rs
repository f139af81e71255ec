//! The operations of a series that look at other rows.

use std::time::Duration;

use arrow::datatypes::DataType;
use shardframe_kernels::{Cumulative, Rolled, plain_type, widest_decimal};

use super::{Lazy, Over, Series};
use crate::aggregate::refusal;
use crate::expr::ticks;
use crate::logical::{Extent, Plan, Window};
use crate::{DataFrame, Error, Expr, Result, col};

impl Series {
    pub(super) fn derive(&self, make: impl FnOnce(&DataFrame, &str) -> Result<DataFrame>) -> Self {
        let frame = self.lazy.named().and_then(|(frame, name)| make(frame, name));
        Self { lazy: Lazy::new(frame, false), origin: self.origin.clone(), over: None }
    }

    fn window(&self, values: &Plan, window: Window) -> Result<Plan> {
        match &self.over {
            Some(over) => over.window(values, window),
            None => Ok(values.window(window)),
        }
    }

    /// The value so many rows earlier, or later if `periods` is negative. Null past the ends.
    pub fn shift(&self, periods: i64) -> Self {
        self.derive(|frame, _| Ok(frame.with(self.window(&frame.plan, Window::Shift(periods))?)))
    }

    /// The difference from the value so many rows earlier.
    pub fn diff(&self, periods: i64) -> Self {
        Self { over: None, ..self - self.shift(periods) }
    }

    /// The running sum. A null stays null. Integers sum to 64 bits, and overflow is an error.
    pub fn cumsum(&self) -> Self {
        self.cumulative(Cumulative::Sum, "cumsum")
    }

    /// The smallest value so far. A null stays null.
    pub fn cummin(&self) -> Self {
        self.cumulative(Cumulative::Min, "cummin")
    }

    /// The largest value so far. A null stays null.
    pub fn cummax(&self) -> Self {
        self.cumulative(Cumulative::Max, "cummax")
    }

    fn cumulative(&self, function: Cumulative, operation: &str) -> Self {
        self.derive(|frame, name| {
            let own = number_type(frame, operation)?;
            let working = match own {
                _ if own.is_floating() => DataType::Float64,
                _ if own.is_unsigned_integer() => DataType::UInt64,
                _ if own.is_decimal() => widest_decimal(own).expect("it was checked"),
                _ => DataType::Int64,
            };
            let is_widened = function == Cumulative::Sum && !own.is_floating();
            let values = frame.select([col(name).cast(working.clone())])?;
            let results = values.with(self.window(&values.plan, Window::Cumulative(function))?);
            results.select([col(name).cast(if is_widened { working } else { own.clone() })])
        })
    }

    /// Windows of each row and those before it, `rows` in all.
    pub fn rolling(&self, rows: usize) -> Rolling {
        Rolling { series: self.clone(), reach: Reach::Rows(rows), min_periods: rows }
    }

    /// Windows of each row and the earlier ones whose index is less than `period` before its own.
    pub fn rolling_time(&self, period: Duration) -> Rolling {
        Rolling { series: self.clone(), reach: Reach::Time(period), min_periods: 1 }
    }
}

fn number_type<'a>(frame: &'a DataFrame, operation: &str) -> Result<&'a DataType> {
    let field = frame.schema().field(0);
    match plain_type(field.data_type()) {
        own if own.is_integer() || own.is_floating() || *own == DataType::Boolean => Ok(own),
        own if widest_decimal(own).is_some() => Ok(own),
        _ => Err(refusal(operation, &frame.plan.column_as_written(0), field.data_type())),
    }
}

/// A sliding window over a series. Its results are `Float64`, and skip nulls.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rolling {
    series: Series,
    reach: Reach,
    min_periods: usize,
}

#[derive(Clone, Copy, Debug)]
enum Reach {
    Rows(usize),
    Time(Duration),
}

macro_rules! summaries {
    ($($(#[$doc:meta])* $method:ident $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self) -> Series {
            self.series.derive(|frame, name| self.plan(frame, name, Rolled::$function))
        }
    )*};
}

impl Rolling {
    /// A window with fewer values gives null. By default it is all rows, or 1 for a time.
    pub fn min_periods(self, min_periods: usize) -> Self {
        Self { min_periods, ..self }
    }

    summaries! {
        /// The sum.
        sum Sum;
        /// The arithmetic mean.
        mean Mean;
        /// The smallest value.
        min Min;
        /// The largest value.
        max Max;
        /// The sample standard deviation.
        std Std;
    }

    fn plan(&self, frame: &DataFrame, name: &str, function: Rolled) -> Result<DataFrame> {
        let own = number_type(frame, "rolling")?;
        // A mean is rounded by its nature, but a sum or an end is not.
        let may_round = matches!(function, Rolled::Mean | Rolled::Std) || !own.is_numeric();
        let to_floats = if may_round { Expr::cast } else { Expr::convert };
        let values = frame.select([to_floats(col(name), DataType::Float64)])?.plan;
        let (input, extent) = match self.reach {
            Reach::Rows(0) => {
                return Err(Error::InvalidArgument("a window needs at least one row".to_owned()));
            }
            Reach::Rows(rows) => (values.clone(), Extent::Rows(rows)),
            Reach::Time(period) => {
                let origin = self.series.origin.as_ref().unwrap_or(frame);
                let column = match self.series.over.as_ref().map(Over::time_column) {
                    Some(Some(column)) => column?,
                    Some(None) if origin.index().is_none() => {
                        let problem = "rolling_time needs groups that are ordered by a time; call order_by first";
                        return Err(Error::InvalidArgument(problem.to_owned()));
                    }
                    _ => origin.need_index("rolling_time")?.column,
                };
                let times = origin.plan.keep([column]);
                let ticks = ticks(period, times.schema.field(0).data_type())?;
                (values.zip(&times, &format!("{name}#time"), false), Extent::Ticks(ticks))
            }
        };
        let window = Window::Rolling { extent, min_count: self.min_periods, function };
        Ok(frame.with(self.series.window(&input, window)?))
    }
}

//! The reductions: the types that each takes and gives, and the accumulator that computes it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{
    DataType, Decimal128Type, Field, Float64Type, Int32Type, Int64Type, UInt64Type,
};
use shardframe_wire::Portable;

use super::corr::Corr;
use super::first_last::End;
use super::largest::{fits_slots, largest};
use super::min_max::{ChosenText, Extreme};
use super::nunique::{Distinct, DistinctText};
use super::quantile::Quantile;
use super::sum::Sum;
use super::var_std::Variance;
use super::{Accumulator, Custom};
use crate::types::{cast, is_viewed, number_type, plain_type};
use crate::views::to_views;
use crate::{Error, Result, as_decimal, convert, widest_decimal};

/// What is computed for a group. All but `Size` skip nulls.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Function {
    /// The number of rows. It has no input.
    Size,
    /// The number of values.
    Count,
    /// The sum, which is 0 for no values.
    Sum,
    /// The arithmetic mean.
    Mean,
    /// The smallest value. NaN only if all are.
    Min,
    /// The largest value. NaN only if all are.
    Max,
    /// The sample variance.
    Var,
    /// The sample standard deviation.
    Std,
    /// The exact median.
    Median,
    /// The exact quantile at this share, from 0 to 1, interpolated linearly.
    Quantile(f64),
    /// The first value in the order of the rows.
    First,
    /// The last value in the order of the rows.
    Last,
    /// The number of distinct values.
    NUnique,
    /// A user's own.
    Custom(Portable<Custom>),
    /// Pearson's correlation of two inputs, over the rows that have both.
    Corr,
    /// Up to this many of the largest values, a row for each, largest first.
    Largest(usize),
}

impl Function {
    /// The name that users know it by.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Count => "count",
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
            Self::Var => "var",
            Self::Std => "std",
            Self::Median => "median",
            Self::Quantile(_) => "quantile",
            Self::First => "first",
            Self::Last => "last",
            Self::NUnique => "nunique",
            Self::Custom(_) => "reduce",
            Self::Corr => "corr",
            Self::Largest(_) => "nlargest",
        }
    }

    /// Whether it is defined on a type.
    pub fn takes(&self, input: &DataType) -> bool {
        self.working_type(input).is_some()
    }

    /// The type that an input is cast to for the accumulator, if the function takes it.
    fn working_type(&self, input: &DataType) -> Option<DataType> {
        let number = number_type(input);
        let plain = plain_type(input);
        let quantity = match plain.is_decimal() {
            true => Some(DataType::Float64),
            false => number.clone().filter(|_| !plain.is_temporal()),
        };
        match self {
            Self::Size | Self::Count => Some(DataType::Boolean),
            Self::Sum if plain.is_decimal() => widest_decimal(plain),
            Self::Mean if plain.is_decimal() && sums_safely(plain) => widest_decimal(plain),
            Self::Sum | Self::Mean => quantity,
            Self::Min | Self::Max | Self::First | Self::Last | Self::NUnique => {
                if is_viewed(input) { Some(DataType::BinaryView) } else { number }
            }
            Self::Largest(_) => number,
            Self::Var
            | Self::Std
            | Self::Median
            | Self::Quantile(_)
            | Self::Corr
            | Self::Custom(_) => quantity.map(|_| DataType::Float64),
        }
    }

    fn output_type(&self, inputs: &[Field]) -> DataType {
        let mut types = inputs.iter().map(|input| plain_type(input.data_type()));
        match (self, types.clone().next()) {
            (Self::Size | Self::Count | Self::NUnique, _) => DataType::Int64,
            (Self::Custom(_), _) => DataType::Float64,
            (Self::Min | Self::Max | Self::First | Self::Last | Self::Largest(_), Some(input)) => {
                input.clone()
            }
            (Self::Sum, Some(input)) if input.is_decimal() => {
                widest_decimal(input).expect("it is the working type")
            }
            (Self::Sum, Some(input)) if input.is_unsigned_integer() => DataType::UInt64,
            (Self::Sum, Some(input)) if !input.is_floating() => DataType::Int64,
            _ if types.all(|input| *input == DataType::Float32) => DataType::Float32,
            _ => DataType::Float64,
        }
    }
}

/// Whether 128 bits hold the sum of any number of such decimals that a frame can have.
fn sums_safely(decimal: &DataType) -> bool {
    /// It leaves room for a trillion rows.
    const MOST_DIGITS: u8 = 26;
    as_decimal(decimal).is_some_and(|(precision, scale)| precision <= MOST_DIGITS && scale >= 0)
}

/// A function, checked against the types of its inputs.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Reduction {
    function: Function,
    #[serde(with = "crate::as_ipc")]
    pub(super) working_types: Vec<DataType>,
    #[serde(with = "crate::as_ipc")]
    output: Field,
}

impl Reduction {
    /// `inputs` are two for `Corr`, none for `Size`, and otherwise one.
    pub fn new(name: &str, function: Function, inputs: &[Field]) -> Result<Self> {
        let working_types = inputs.iter().map(|input| {
            function.working_type(input.data_type()).ok_or_else(|| Error::UnsupportedType {
                operation: function.name(),
                column: input.name().clone(),
                data_type: input.data_type().clone(),
            })
        });
        Ok(Self {
            working_types: working_types.collect::<Result<_>>()?,
            output: Field::new(name, function.output_type(inputs), true),
            function,
        })
    }

    /// The result's column.
    pub fn output(&self) -> &Field {
        &self.output
    }

    /// What it computes.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The number of columns that it reads.
    pub fn input_count(&self) -> usize {
        self.working_types.len()
    }

    /// Whether its state grows with the rows, so that finishing it is real work.
    pub fn keeps_all_values(&self) -> bool {
        match self.function {
            Function::Largest(n) => !fits_slots(n),
            Function::Median | Function::Quantile(_) | Function::NUnique => true,
            _ => false,
        }
    }

    /// `None` where counting the values is all there is to do.
    pub(super) fn accumulator(&self) -> Option<Box<dyn Accumulator>> {
        macro_rules! for_number {
            ($T:ident => $accumulator:expr) => {
                match self.working_types[0] {
                    DataType::Int32 => {
                        type $T = Int32Type;
                        $accumulator
                    }
                    DataType::Int64 => {
                        type $T = Int64Type;
                        $accumulator
                    }
                    DataType::UInt64 => {
                        type $T = UInt64Type;
                        $accumulator
                    }
                    _ => {
                        type $T = Float64Type;
                        $accumulator
                    }
                }
            };
        }
        let is_text = self.working_types.first() == Some(&DataType::BinaryView);
        Some(match self.function {
            Function::Size | Function::Count => return None,
            Function::Sum if self.output.data_type().is_decimal() => {
                Box::new(Sum::<Decimal128Type>::total(self.output.data_type()))
            }
            Function::Sum => for_number!(T => Box::new(Sum::<T>::total(self.output.data_type()))),
            Function::Mean => match self.working_types[0] {
                DataType::Decimal128(_, scale) => Box::new(Sum::<Decimal128Type>::mean(scale)),
                _ => for_number!(T => Box::new(Sum::<T>::mean(0))),
            },
            // Strings compare by their bytes, which is the order of their code points.
            Function::Min if is_text => Box::new(ChosenText::new(|new, old| new < old)),
            Function::Max if is_text => Box::new(ChosenText::new(|new, old| new > old)),
            Function::First if is_text => Box::new(ChosenText::new(|_, _| false)),
            Function::Last if is_text => Box::new(ChosenText::new(|_, _| true)),
            Function::NUnique if is_text => Box::new(DistinctText::default()),
            Function::First => for_number!(T => Box::new(End::<T>::new(false))),
            Function::Last => for_number!(T => Box::new(End::<T>::new(true))),
            Function::NUnique => for_number!(T => Box::new(Distinct::<T>::default())),
            Function::Min => for_number!(T => Box::new(Extreme::<T, false>::new())),
            Function::Max => for_number!(T => Box::new(Extreme::<T, true>::new())),
            Function::Var => Box::new(Variance::new(std::convert::identity)),
            Function::Std => Box::new(Variance::new(f64::sqrt)),
            Function::Median => Box::new(Quantile::new(0.5)),
            Function::Quantile(share) => Box::new(Quantile::new(share)),
            Function::Custom(ref custom) => (custom.0)(),
            Function::Corr => Box::new(Corr::default()),
            Function::Largest(n) => for_number!(T => largest::<T>(n)),
        })
    }
}

/// Casts an input to its working type.
pub(super) fn prepare(input: &ArrayRef, working_type: &DataType) -> Result<ArrayRef> {
    Ok(match working_type {
        // A count needs the nulls alone, whatever the values are.
        DataType::Boolean => Arc::new(BooleanArray::new(
            BooleanBuffer::new_unset(input.len()),
            input.logical_nulls(),
        )),
        DataType::BinaryView => Arc::new(to_views(input)?),
        DataType::Decimal128(..) => convert(input, working_type)?,
        _ => cast(&cast(input, plain_type(input.data_type()))?, working_type)?,
    })
}

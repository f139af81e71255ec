use arrow::datatypes::DataType;
use arrow::error::ArrowError;

/// The result of a kernel.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An operation is not defined on a column's type.
    #[error("{operation} does not take `{column}`, which is {data_type}")]
    UnsupportedType {
        /// What was asked for.
        operation: &'static str,
        /// The column's name.
        column: String,
        /// The column's type.
        data_type: DataType,
    },
    /// A value would change in a conversion that nobody asked for.
    #[error("{value} ({from}) has no exact value as {to}; use `cast` to choose the type")]
    Inexact {
        /// Its position in the array.
        row: usize,
        /// The value, as text.
        value: String,
        /// Its type.
        from: DataType,
        /// The type that cannot hold it.
        to: DataType,
    },
    /// Two types are of different kinds.
    #[error("{from} does not become {to} without a `cast`")]
    NoConversion {
        /// The type of the values.
        from: DataType,
        /// The type that was wanted.
        to: DataType,
    },
    /// A sum left the range of its type.
    #[error(
        "the sum `{0}` does not fit in 64 bits, or in a decimal's 38 digits; cast its input to Float64"
    )]
    Overflow(String),
    /// Groups are numbered in 32 bits.
    #[error("one task cannot hold more than {} groups", u32::MAX - 1)]
    TooManyGroups,
    /// The rows that `apply` sorts at once are numbered in 32 bits.
    #[error("`apply` cannot take a group of more than about {} rows", u32::MAX)]
    GroupTooLarge,
    /// The rows that are joined or sorted at once are numbered in 32 bits.
    #[error("one task cannot hold more than about {} rows; use more partitions", u32::MAX)]
    TooManyRows,
    /// A value is not among the categories that were declared for its column.
    #[error("`{0}` is not among the column's categories")]
    UnknownCategory(String),
    /// A key lies outside the range that its file gives.
    #[error(
        "a key is {value}, but its file's statistics say {least} to {most}; write the file again, or `cast` the key"
    )]
    WrongStatistics {
        /// The key.
        value: i128,
        /// The smallest that there should be.
        least: i128,
        /// The largest.
        most: i128,
    },
    /// Arrow refused.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

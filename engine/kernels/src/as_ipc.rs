//! Arrow's arrays and types as IPC streams: for `#[serde(with = "as_ipc")]`, and for partitions.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;

use crate::{batch_of, compacted, dictionary_of};

type Result<T> = std::result::Result<T, ArrowError>;

/// Writes a batch as a whole stream.
pub fn write(batch: &RecordBatch, to: &mut dyn Write) -> Result<()> {
    let columns = batch.columns().iter().map(compacted).collect();
    let mut writer = StreamWriter::try_new(to, batch.schema_ref())?;
    writer.write(&batch_of(batch.schema(), columns, batch.num_rows())?)?;
    writer.finish()
}

/// Reads the batch that [`write`] wrote.
pub fn read(from: &mut dyn Read) -> Result<RecordBatch> {
    let missing = || Err(ArrowError::IpcError("the stream has no batch".to_owned()));
    let batch = StreamReader::try_new(from, None)?.next().unwrap_or_else(missing)?;
    let columns = batch.columns().iter().map(|column| match column.as_any_dictionary_opt() {
        Some(array) => dictionary_of(array.keys(), &shared(array.values())),
        None => Ok(column.clone()),
    });
    batch_of(batch.schema(), columns.collect::<Result<_>>()?, batch.num_rows())
}

/// Makes equal dictionaries that have arrived one array again. Kernels tell by that whether the
/// codes of two partitions mean the same.
fn shared(values: &ArrayRef) -> ArrayRef {
    static ARRIVED: Mutex<Vec<Weak<dyn Array>>> = Mutex::new(Vec::new());
    let mut arrived = ARRIVED.lock().unwrap_or_else(PoisonError::into_inner);
    arrived.retain(|other| other.strong_count() > 0);
    let is_equal = |other: &ArrayRef| other.len() == values.len() && other == values;
    arrived.iter().filter_map(Weak::upgrade).find(is_equal).unwrap_or_else(|| {
        arrived.push(Arc::downgrade(values));
        values.clone()
    })
}

/// Something of Arrow's, or a collection of such.
pub trait ArrowPart: Sized {
    /// What stands for it.
    type Form: Serialize + DeserializeOwned;

    /// Encodes it.
    fn to_form(&self) -> Result<Self::Form>;

    /// Decodes it.
    fn from_form(form: Self::Form) -> Result<Self>;
}

/// What `#[serde(with)]` calls.
pub fn serialize<T: ArrowPart, S: Serializer>(
    part: &T,
    to: S,
) -> std::result::Result<S::Ok, S::Error> {
    part.to_form().map_err(ser::Error::custom)?.serialize(to)
}

/// What `#[serde(with)]` calls.
pub fn deserialize<'de, T: ArrowPart, D: Deserializer<'de>>(
    from: D,
) -> std::result::Result<T, D::Error> {
    T::from_form(T::Form::deserialize(from)?).map_err(de::Error::custom)
}

/// The same as a type of its own, for where there is no field to put an attribute on.
#[derive(Serialize, Deserialize)]
#[serde(bound = "T: ArrowPart")]
pub struct AsIpc<T>(#[serde(with = "self")] pub T);

impl ArrowPart for RecordBatch {
    type Form = ByteBuf;

    fn to_form(&self) -> Result<ByteBuf> {
        let mut bytes = Vec::new();
        write(self, &mut bytes).map(|()| bytes.into())
    }

    fn from_form(form: ByteBuf) -> Result<Self> {
        read(&mut &form[..])
    }
}

macro_rules! parts_by_way_of {
    ($($part:ty: $other:ty, |$own:ident| $there:expr, |$theirs:ident| $back:expr;)*) => {$(
        impl ArrowPart for $part {
            type Form = ByteBuf;

            fn to_form(&self) -> Result<ByteBuf> {
                let $own = self.clone();
                $there.to_form()
            }

            fn from_form(form: ByteBuf) -> Result<Self> {
                <$other>::from_form(form).map(|$theirs| $back)
            }
        }
    )*};
}

parts_by_way_of! {
    ArrayRef: RecordBatch, |array| RecordBatch::try_from_iter([("", array)])?,
        |batch| shared(batch.column(0));
    SchemaRef: RecordBatch, |schema| RecordBatch::new_empty(schema), |batch| batch.schema();
    Field: SchemaRef, |field| Arc::new(Schema::new(vec![field])), |schema| schema.field(0).clone();
    DataType: Field, |kind| Field::new("", kind, true), |field| field.data_type().clone();
}

impl<T: ArrowPart> ArrowPart for Vec<T> {
    type Form = Vec<T::Form>;

    fn to_form(&self) -> Result<Self::Form> {
        self.iter().map(T::to_form).collect()
    }

    fn from_form(form: Self::Form) -> Result<Self> {
        form.into_iter().map(T::from_form).collect()
    }
}

impl<T: ArrowPart> ArrowPart for Option<T> {
    type Form = Option<T::Form>;

    fn to_form(&self) -> Result<Self::Form> {
        self.as_ref().map(T::to_form).transpose()
    }

    fn from_form(form: Self::Form) -> Result<Self> {
        form.map(T::from_form).transpose()
    }
}

impl<K: Clone + Serialize + DeserializeOwned, T: ArrowPart> ArrowPart for (K, T) {
    type Form = (K, T::Form);

    fn to_form(&self) -> Result<Self::Form> {
        Ok((self.0.clone(), self.1.to_form()?))
    }

    fn from_form((key, form): Self::Form) -> Result<Self> {
        Ok((key, T::from_form(form)?))
    }
}

impl<T: ArrowPart + Clone> ArrowPart for HashMap<String, T> {
    type Form = Vec<(String, T::Form)>;

    fn to_form(&self) -> Result<Self::Form> {
        Vec::from_iter(self.clone()).to_form()
    }

    fn from_form(form: Self::Form) -> Result<Self> {
        Vec::from_form(form).map(Self::from_iter)
    }
}

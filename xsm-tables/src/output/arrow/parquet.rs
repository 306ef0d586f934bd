//! A Parquet file, with row groups of bounded memory.

use std::io::Write;

use arrow_array::{Array, RecordBatch};
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::fault;
use crate::{Error, Result};

/// The memory at which a row group ends.
const ROW_GROUP_BYTES: usize = 24 << 20;
/// The same, for its values once they are unpacked. A reader's offsets have 32 bits.
const UNPACKED_BYTES: usize = 128 << 20;

pub struct ParquetFile<W: Write + Send> {
    writer: ArrowWriter<W>,
    unpacked: usize,
}

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(out: W, schema: &SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .build();
        let writer = ArrowWriter::try_new(out, schema.clone(), Some(properties));
        Ok(Self {
            writer: writer.map_err(unwritten)?,
            unpacked: 0,
        })
    }

    pub fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        for array in rows.columns() {
            self.unpacked += array.to_data().get_slice_memory_size().map_err(fault)?;
        }
        self.writer.write(rows).map_err(unwritten)?;
        if self.writer.in_progress_size() > ROW_GROUP_BYTES || self.unpacked > UNPACKED_BYTES {
            self.writer.flush().map_err(unwritten)?;
            self.unpacked = 0;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<W> {
        self.writer.into_inner().map_err(unwritten)
    }
}

/// Keeps an error of the system as it is, so that a closed pipe is known for one.
fn unwritten(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(cause) => (*cause).into(),
            Err(cause) => fault(ParquetError::External(cause)),
        },
        cause => fault(cause),
    }
}

//! Arrow and Parquet files, whose schema is fixed at their start.
//!
//! An Arrow file is written directly for as long as its first schema lasts. Other batches wait in a
//! spool, each with its own schema, and the commit brings them all to the last one. Parquet always
//! goes that way, so that only one table's encoders are in memory at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};

use super::draft::{Draft, Drafts};
use super::{TableFile, missing_column};
use crate::Result;
use crate::model::Batch;
use crate::output::Format;
use crate::output::arrow::{fault, record_batch, schema, widened};
use crate::output::load::{ReadRow, Slot};

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

pub struct Columnar {
    format: Format,
    drafts: Drafts,
    earlier: Option<PathBuf>,
    direct: Option<FileWriter<BufWriter<Draft>>>,
    spool: Option<Draft>,
}

impl Columnar {
    pub fn new(format: Format, drafts: Drafts, earlier: Option<&Path>) -> Self {
        Self {
            format,
            drafts,
            earlier: earlier.map(Path::to_owned),
            direct: None,
            spool: None,
        }
    }

    fn start_arrow(&self, schema: &SchemaRef) -> Result<FileWriter<BufWriter<Draft>>> {
        FileWriter::try_new_buffered(self.drafts.start()?, schema).map_err(fault)
    }
}

impl TableFile for Columnar {
    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let schema = schema(&slot.entry.table, &slot.entry.extents)?;
        let rows = record_batch(&schema, &slot.sources(), batch)?;
        if self.format == Format::Arrow && self.earlier.is_none() && self.direct.is_none() {
            self.direct = Some(self.start_arrow(&schema)?);
        }
        let spool = match (&mut self.direct, &mut self.spool) {
            (_, Some(spool)) => spool,
            (Some(direct), None) if *direct.schema() == schema => {
                return direct.write(&rows).map_err(fault);
            }
            (_, none) => none.insert(self.drafts.start()?),
        };
        let mut stream = StreamWriter::try_new_buffered(spool, &schema).map_err(fault)?;
        (stream.write(&rows).and_then(|()| stream.finish())).map_err(fault)?;
        stream.flush().map_err(fault)
    }

    fn finish(mut self: Box<Self>, slot: &Slot) -> Result<Draft> {
        let schema = schema(&slot.entry.table, &slot.entry.extents)?;
        let mut start = self.earlier.take().map(File::open).transpose()?;
        if let Some(direct) = self.direct.take() {
            let is_whole = self.spool.is_none() && *direct.schema() == schema;
            let file = finish_arrow(direct)?;
            if is_whole {
                return Ok(file);
            }
            start = Some(file.reader()?);
        }
        let start = start.map(|file| batches(self.format, file)).transpose()?;
        let spooled = self.spool.as_ref().map(spooled).transpose()?;
        let all = (start.into_iter().chain(spooled).flatten())
            .map(|rows| widened(&rows.map_err(fault)?, &schema));
        #[cfg(feature = "parquet")]
        if self.format == Format::Parquet {
            let mut file = crate::output::arrow::ParquetFile::new(self.drafts.start()?, &schema)?;
            for rows in all {
                file.write(&rows?)?;
            }
            return file.finish();
        }
        let mut writer = self.start_arrow(&schema)?;
        for rows in all {
            writer.write(&rows?).map_err(fault)?;
        }
        finish_arrow(writer)
    }
}

fn finish_arrow(writer: FileWriter<BufWriter<Draft>>) -> Result<Draft> {
    let buffered = writer.into_inner().map_err(fault)?;
    Ok(buffered
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?)
}

/// A row group at a time, since a batch that spans groups can pass 2 GiB.
#[cfg(feature = "parquet")]
fn read_parquet(file: File) -> Result<Batches> {
    use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

    let about = ArrowReaderMetadata::load(&file, Default::default()).map_err(fault)?;
    let groups = 0..about.metadata().num_row_groups();
    let open = move |group| -> Result<Batches, ArrowError> {
        let all =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, about.clone());
        Ok(Box::new(all.with_row_groups(vec![group]).build()?))
    };
    Ok(Box::new(groups.flat_map(move |group| {
        open(group).unwrap_or_else(|cause| Box::new(std::iter::once(Err(cause))))
    })))
}

fn batches(format: Format, file: File) -> Result<Batches> {
    match format {
        #[cfg(feature = "parquet")]
        Format::Parquet => read_parquet(file),
        _ => Ok(Box::new(
            FileReader::try_new_buffered(file, None).map_err(fault)?,
        )),
    }
}

fn spooled(spool: &Draft) -> Result<Batches> {
    let mut file = BufReader::new(spool.reader()?);
    let mut next = move || {
        if file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        // Reading to the stream's end leaves the file at the next one.
        StreamReader::try_new(&mut file, None)?.try_fold(None, |_, rows| rows.map(Some))
    };
    Ok(Box::new(std::iter::from_fn(move || next().transpose())))
}

pub fn read(format: Format, file: File, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()> {
    for rows in batches(format, file)? {
        let rows = rows.map_err(fault)?;
        for row in 0..rows.num_rows() {
            let cell = |&name: &&str| {
                let array = rows
                    .column_by_name(name)
                    .ok_or_else(|| missing_column(name))?;
                Ok(
                    match (
                        array.as_string_opt::<i32>(),
                        array.as_primitive_opt::<Int64Type>(),
                    ) {
                        _ if array.is_null(row) => None,
                        (Some(texts), _) => Some(texts.value(row).to_owned()),
                        (_, Some(numbers)) => Some(numbers.value(row).to_string()),
                        _ => return Err(missing_column(name)),
                    },
                )
            };
            visit(&columns.iter().map(cell).collect::<io::Result<Vec<_>>>()?)?;
        }
    }
    Ok(())
}

//! Writes batches as one file, perhaps on a thread of its own.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc;
use std::thread;

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;

use super::EachBatch;
use crate::Result;
#[cfg(feature = "parquet")]
use crate::output::arrow::ParquetFile;
use crate::output::arrow::fault;

/// A format that stores columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Columnar {
    Arrow,
    #[cfg(feature = "parquet")]
    Parquet,
}

type Out<'a> = &'a mut (dyn Write + Send);

enum File<'a> {
    Unopened(Columnar, Option<Out<'a>>),
    Arrow(Box<FileWriter<BufWriter<Out<'a>>>>),
    #[cfg(feature = "parquet")]
    Parquet(Box<ParquetFile<Out<'a>>>),
}

impl File<'_> {
    fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if let Self::Unopened(format, out) = self
            && let Some(out) = out.take()
        {
            *self = match format {
                Columnar::Arrow => {
                    let writer = FileWriter::try_new_buffered(out, rows.schema_ref());
                    Self::Arrow(writer.map_err(fault)?.into())
                }
                #[cfg(feature = "parquet")]
                Columnar::Parquet => {
                    Self::Parquet(ParquetFile::new(out, rows.schema_ref())?.into())
                }
            };
        }
        match self {
            Self::Arrow(writer) if rows.num_rows() > 0 => writer.write(rows).map_err(fault),
            #[cfg(feature = "parquet")]
            Self::Parquet(file) => file.write(rows),
            _ => Ok(()),
        }
    }

    fn finish(self) -> Result<()> {
        match self {
            Self::Unopened(..) => Ok(()),
            Self::Arrow(writer) => Ok(writer.into_inner().map_err(fault)?.flush()?),
            #[cfg(feature = "parquet")]
            Self::Parquet(file) => file.finish().map(drop),
        }
    }
}

/// Writes the batches that `produce` gives. If that fails, the file gets no end, so no reader takes
/// it for whole.
pub fn write_file<T>(
    format: Columnar,
    out: Out<'_>,
    threads: usize,
    produce: impl FnOnce(&mut EachBatch<'_>) -> Result<T>,
) -> Result<T> {
    let mut file = File::Unopened(format, Some(out));
    let outcome = match threads {
        0 | 1 => produce(&mut |rows| file.write(&rows))?,
        _ => thread::scope(|scope| {
            let ((queue, waiting), file) = (mpsc::sync_channel(1), &mut file);
            let write = move || waiting.into_iter().try_for_each(|rows| file.write(&rows));
            let builder = thread::Builder::new().stack_size(xsm_runtime::drive::STACK_BYTES);
            let writer = builder.spawn_scoped(scope, write)?;
            let stopped = || io::Error::other("the thread that writes has stopped");
            let outcome = produce(&mut move |rows| Ok(queue.send(rows).map_err(|_| stopped())?));
            writer.join().map_err(|_| stopped())?.and(outcome)
        })?,
    };
    file.finish().map(|()| outcome)
}

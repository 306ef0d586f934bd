//! Inputs as they are published: folders, globs, archives and packed files.

use std::io::{Read, Write};
use std::path::PathBuf;

use xsm_io::{Inputs, Teller, run_inputs};

use crate::{Options, Result, Stream};

/// Files, folders, globs, and zip, 7z or tar archives, read as the `xsm` command reads them. What is
/// packed with gzip, bzip2, xz or zstd is unpacked. It needs the Cargo feature `files`.
///
/// ```
/// xsm::xsm!(struct Total = "sum(collection()/invoice/@total)");
///
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("a.xml"), "<invoice total='4'/>")?;
/// std::fs::write(folder.path().join("b.xml"), "<invoice total='3'/>")?;
/// std::fs::write(folder.path().join("README"), "Invoices for May")?;
///
/// let (mut stream, mut output) = (Total::new().start(), Vec::new());
/// stream.run_files(&xsm::Files::new([folder.path()]), &mut output)?;
/// assert_eq!(output, b"7\n");
/// assert!(stream.take_warnings()[0].contains("README"));
/// # Ok::<(), xsm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Files {
    paths: Vec<PathBuf>,
    globs: Vec<String>,
}

impl Files {
    /// These paths, in this order. None at all, or `-`, is standard input.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            globs: Vec::new(),
        }
    }

    /// Reads only those files of a folder or an archive that match this glob, or another. Without
    /// one, it reads those that start as documents do.
    #[must_use]
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.globs.push(glob.into());
        self
    }

    /// Gives `read` the name and the unpacked bytes of each document in turn, as for typed rows, and
    /// returns any warnings. The options say how many threads unpack.
    ///
    /// ```
    /// let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("a.xml"), "<a/>")?;
    ///
    /// let mut texts = Vec::new();
    /// let files = xsm::Files::new([folder.path()]).include("*.xml");
    /// files.for_each(&xsm::Options::new(), |_name, reader| {
    ///     texts.push(std::io::read_to_string(reader)?);
    ///     Ok(())
    /// })?;
    /// assert_eq!(texts, ["<a/>"]);
    /// # Ok::<(), xsm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no document, one cannot be opened or unpacked, or `read` fails.
    pub fn for_each(
        &self,
        options: &Options,
        mut read: impl FnMut(&str, &mut dyn Read) -> Result<()>,
    ) -> Result<Vec<String>> {
        let (inputs, mut teller) = (self.inputs(options)?, Teller::keeping());
        inputs.for_each(&mut teller, &mut |_| Ok(()), &mut |it| {
            read(it.name, it.reader)
        })?;
        Ok(teller.finish())
    }

    fn inputs(&self, options: &Options) -> Result<Inputs> {
        (self.globs.iter()).try_fold(Inputs::new(&self.paths, options), |it, glob| {
            it.include(glob)
        })
    }
}

impl Stream {
    /// Runs on each document of the [`Files`], or once if the query calls `collection()`, and
    /// finishes. With [`Options::threads`], it reads several at once.
    ///
    /// # Errors
    /// As [`run`](Self::run), and if there is no document, or one cannot be opened or unpacked.
    pub fn run_files(&mut self, files: &Files, mut out: impl Write) -> Result<()> {
        self.step(|run| {
            let ((driver, machine), mut teller) = (run.driver_and_machine(), Teller::keeping());
            let inputs = files.inputs(driver.options())?;
            let ran = run_inputs(inputs, (driver, machine), None, &mut teller, &mut out);
            driver.end_with(teller.finish(), ran)
        })
    }
}

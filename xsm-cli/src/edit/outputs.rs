//! Where each edited input goes.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use xsm_io::{Input, OutputFile, failed, usage_error};
use xsm_runtime::Result;

pub enum Outputs<'a> {
    /// One after another, into a file or standard output.
    Together {
        file: OutputFile,
        /// What it replaces, if anything.
        replaced: Option<PathBuf>,
        count: usize,
        has_read_replaced: bool,
    },
    /// Each to a file of its own name.
    Apart {
        folder: &'a Path,
        /// The paths that were named. Files keep their places below those that are folders.
        named: &'a [PathBuf],
        written: HashSet<PathBuf>,
    },
}

impl<'a> Outputs<'a> {
    pub fn new(output: Option<&'a Path>, named: &'a [PathBuf]) -> Result<Self> {
        let is_folder = |path: &&Path| {
            path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
        };
        Ok(match output.filter(is_folder) {
            Some(folder) => Self::Apart {
                folder,
                named,
                written: HashSet::new(),
            },
            None => Self::Together {
                file: OutputFile::open(output)?,
                replaced: output.and_then(|it| it.canonicalize().ok()),
                count: 0,
                has_read_replaced: false,
            },
        })
    }

    pub fn write(
        &mut self,
        input: Input<'_>,
        edit: impl FnOnce(Input<'_>, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let own_file = input
            .path
            .filter(|path| path.display().to_string() == input.name);
        match self {
            Self::Together {
                file,
                replaced,
                count,
                has_read_replaced,
            } => {
                *count += 1;
                *has_read_replaced |= replaced.is_some()
                    && input.path.and_then(|it| it.canonicalize().ok()) == *replaced;
                if *has_read_replaced && (*count > 1 || own_file.is_none()) {
                    return Err(usage_error(
                        "-o would replace an input by other documents; name a folder to keep the files apart",
                    ));
                }
                edit(input, file)
            }
            Self::Apart {
                folder,
                named,
                written,
            } => {
                let path = own_file.ok_or_else(|| {
                    usage_error("only files can be edited into a folder; name a file with -o")
                })?;
                let below = named
                    .iter()
                    .filter_map(|it| path.strip_prefix(it).ok())
                    .find(|it| it.file_name().is_some());
                let target = folder.join(below.or(path.file_name().map(Path::new)).unwrap_or(path));
                if !written.insert(target.clone()) {
                    return Err(usage_error(format!(
                        "an earlier input has been written to {} too",
                        target.display()
                    )));
                }
                let made = std::fs::create_dir_all(target.parent().unwrap_or(folder));
                made.map_err(|cause| failed("write", &target.display().to_string(), &cause))?;
                let mut file = OutputFile::open(Some(&target))?;
                edit(input, &mut file)?;
                Ok(file.commit()?)
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            // An input that has been left out must not be replaced by nothing.
            Self::Together {
                file, count: 1.., ..
            } => Ok(file.commit()?),
            _ => Ok(()),
        }
    }
}

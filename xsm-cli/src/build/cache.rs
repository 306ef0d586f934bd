//! Runs cargo in a folder that is kept between builds, so that only the query is compiled again.
//!
//! The folder holds one project, which each build rewrites while it holds a lock.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, io};

use etcetera::BaseStrategy;
use xsm_io::{failed, say};

use super::project::{PACKAGE, Project};

/// Overrides the place of the cache.
const FOLDER_VARIABLE: &str = "XSM_CACHE_DIR";

/// The cache, which no other build uses until this is dropped.
pub struct Cache {
    project: PathBuf,
    quiet: bool,
    _lock: File,
}

impl Cache {
    /// Waits for any other build to end.
    pub fn lock(quiet: bool) -> io::Result<Self> {
        let folder = match env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) {
            Some(folder) => PathBuf::from(folder),
            None => etcetera::choose_base_strategy()
                .map_err(|cause| io::Error::other(format!("{cause}; set {FOLDER_VARIABLE}")))?
                .cache_dir()
                .join("xsm"),
        };
        let take_lock = || {
            fs::create_dir_all(&folder)?;
            let lock = File::create(folder.join("lock"))?;
            if !quiet && matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
                say("waiting for another `xsm build` to end");
            }
            lock.lock().map(|()| lock)
        };
        let lock = take_lock().map_err(|cause| {
            let name = format!(
                "the cache {} (set {FOLDER_VARIABLE} to move it)",
                folder.display()
            );
            failed("use", &name, &cause)
        })?;
        Ok(Self {
            project: folder.join("project"),
            quiet,
            _lock: lock,
        })
    }

    /// Compiles the project, and gives the path of its binary.
    pub fn build(&self, project: &Project) -> io::Result<PathBuf> {
        project
            .write(&self.project)
            .map_err(|cause| failed("write", &self.project.display().to_string(), &cause))?;
        // Where file times are coarse, cargo could take the last query's binary for this one's.
        self.cargo(&["clean", "--quiet", "--package", PACKAGE])?;
        let mut build = vec!["build", "--message-format=json-render-diagnostics"];
        build.extend(self.quiet.then_some("--quiet"));
        // The user's configuration may name a target, which moves the binary.
        self.cargo(&build)?
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
            .find_map(|message| message["executable"].as_str().map(PathBuf::from))
            .ok_or_else(|| io::Error::other("cargo made no binary"))
    }

    /// Runs cargo in the project, and gives its standard output.
    fn cargo(&self, arguments: &[&str]) -> io::Result<String> {
        let done = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .args(arguments)
            .args(["--release", "--target-dir", "target"])
            .current_dir(&self.project)
            .stderr(Stdio::inherit())
            .output()
            .map_err(|cause| {
                io::Error::other(format!(
                    "cannot run cargo: {cause}; `xsm build` needs a Rust toolchain \
                     (https://rustup.rs), and `xsm run` does not"
                ))
            })?;
        if !done.status.success() {
            let folder = self.project.display();
            return Err(io::Error::other(format!(
                "cargo failed in {folder} ({})",
                done.status
            )));
        }
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    }
}

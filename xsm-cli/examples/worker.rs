//! Carries out many command lines in one process, for the test suites: `worker REQUESTS STATUSES`
//!
//! Each line read from the first path is a JSON array of arguments. The run writes to standard
//! output and error as `xsm` does, and then its exit status goes to the second path, as one byte.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::ExitCode;
use std::{env, thread};

use clap::{CommandFactory, FromArgMatches};
use xsm_cli::{Command, carry_out};

/// As much as the main thread of a process has on Linux.
const STACK: usize = 8 << 20;

fn main() -> io::Result<()> {
    let [_, requests, statuses] = &Vec::from_iter(env::args_os())[..] else {
        return Err(io::Error::other("usage: worker REQUESTS STATUSES"));
    };
    let mut statuses = File::options().write(true).open(statuses)?;
    // Making this takes as long as a usual run.
    let mut parser = Command::command().no_binary_name(true);
    for request in BufReader::new(File::open(requests)?).lines() {
        let arguments: Vec<String> = serde_json::from_str(&request?)?;
        let command = parser
            .try_get_matches_from_mut(arguments)
            .and_then(|matches| Command::from_arg_matches(&matches))
            .unwrap_or_else(|mistake| mistake.exit());
        // A new thread keeps nothing from an earlier run. A panic ends the process.
        let run = thread::Builder::new().stack_size(STACK);
        let code = run.spawn(|| carry_out(command))?.join().unwrap();
        let status = (0..=u8::MAX).find(|&status| ExitCode::from(status) == code);
        statuses.write_all(&[status.unwrap()])?;
    }
    Ok(())
}

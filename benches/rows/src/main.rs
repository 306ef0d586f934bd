//! `rows (xsm | serde) (flat | nested | messages) FILE [THREADS]` prints a checksum of the rows.
//!
//! The first two read MEDLINE. `messages` reads each line as a document of its own, and
//! `stream` in place of `xsm` feeds them all to one run.

/// Declares structs whose fields have the names of elements.
macro_rules! elements {
    ($($name:ident { $($(#[$option:meta])? $field:ident: $type:ty),* })*) => {$(
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct $name { $($(#[$option])? $field: $type),* }
    )*};
}

mod flat;
mod messages;
mod nested;

use std::error::Error;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::BufReader;

use foldhash::fast::FixedState;

type Outcome = Result<(), Box<dyn Error>>;

/// The checksum of all that it is shown.
struct Checksum(foldhash::fast::FoldHasher<'static>);

impl Checksum {
    fn take(&mut self, row: &impl Hash) {
        row.hash(&mut self.0);
    }

    fn take_all<Row: Hash>(&mut self, mut rows: impl Iterator<Item = xsm::Result<Row>>) -> Outcome {
        Ok(rows.try_for_each(|row| row.map(|row| self.take(&row)))?)
    }
}

fn main() -> Outcome {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [reader, work, path, threads @ ..] = arguments.as_slice() else {
        return Err("usage: rows (xsm | serde) (flat | nested | messages) FILE [THREADS]".into());
    };
    let options = xsm::Options::new().threads(threads.first().map_or(Ok(1), |it| it.parse())?);
    let mut checksum = Checksum(std::hash::BuildHasher::build_hasher(&FixedState::default()));
    let (file, sum) = (File::open(path)?, &mut checksum);
    let buffered = |file| BufReader::with_capacity(64 << 10, file);
    match (reader.as_str(), work.as_str()) {
        ("xsm", "flat") => sum.take_all(flat::Citations::new().options(options).rows(file))?,
        ("xsm", "nested") => sum.take_all(nested::Citations::new().options(options).rows(file))?,
        ("xsm", "messages") => messages::with_xsm(&std::io::read_to_string(file)?, sum)?,
        ("stream", "messages") => messages::with_one_stream(&std::io::read_to_string(file)?, sum)?,
        ("serde", "flat") => flat::with_serde(buffered(file), sum)?,
        ("serde", "nested") => nested::with_serde(buffered(file), sum)?,
        ("serde", "messages") => messages::with_serde(&std::io::read_to_string(file)?, sum)?,
        _ => return Err(format!("there is no {reader} {work}").into()),
    }
    println!("{:016x}", checksum.0.finish());
    Ok(())
}

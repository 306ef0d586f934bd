//! Map constructors with constant keys, written as rows without making the map.

use super::Writer;
use super::writer::{Last, Top};
use crate::Result;
use crate::ports::Field;
use crate::value::{Atomic, Map, Sink};

impl Writer {
    /// Takes the map that has these distinct keys and values.
    pub fn record(&mut self, keys: &[&str], values: &[Field<'_>]) -> Result<()> {
        if self.depth == 0
            && let Top::Output(output) = &mut self.top
            && output.takes_record(keys)
        {
            self.last = Last::Other;
            output.record(keys, values, &mut self.bytes)?;
            return self.deliver_if_full();
        }
        let keys = keys.iter().map(|&key| Atomic::string(key));
        let map: Map = keys
            .zip(values.iter().map(|value| value.sequence()))
            .collect();
        self.item(&map.into())
    }
}

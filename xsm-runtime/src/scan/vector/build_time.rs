//! Stands for `mod.rs` without the feature `run`. The general tier then reads all, which is enough
//! for the compiler's schemas.

use super::recorder::Recorder;
use super::rules::Rules;
use super::window::Window;

/// There is no level of vectors, so no kernel is ever called.
#[derive(Clone, Copy, Debug)]
pub(super) enum Level {}

macro_rules! dispatch {
    ($level:expr, $simd:ident => $kernel:expr) => {
        match $level {}
    };
}
pub(super) use dispatch;

#[derive(Default)]
pub(super) struct Vector {}

impl Vector {
    pub fn forget_window(&mut self) {}

    pub fn forget_scanner(&mut self) {}

    pub fn read(&mut self, level: Level, _: &mut Window, _: &mut Recorder, _: &mut Rules) {
        match level {}
    }
}

//! Spares a query that goes deep in every record a thread for each.

use crate::stack;
use crate::value::on_new_stack;

/// Reads whole windows on a large stack, for as many as the last one took threads.
///
/// So deep input costs about two threads for each window, and other input none.
#[derive(Default)]
pub(super) struct DeepWindows {
    left: u32,
}

impl DeepWindows {
    #[inline]
    pub fn read<T: Send>(&mut self, window: impl FnOnce() -> T + Send) -> T {
        if self.left > 0 {
            self.left -= 1;
            return on_new_stack(window);
        }
        let before = stack::moves();
        let outcome = window();
        self.left = stack::moves().wrapping_sub(before).saturating_sub(1);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_move_for_as_many_as_the_last_took_threads() {
        let (mut windows, home) = (DeepWindows::default(), std::thread::current().id());
        windows.read(|| (0..3).for_each(|_| on_new_stack(|| ())));
        let stays = [(); 4].map(|()| windows.read(|| std::thread::current().id() == home));
        assert_eq!(stays, [false, false, true, true]);
    }
}

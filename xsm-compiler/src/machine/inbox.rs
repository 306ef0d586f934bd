//! Tells the back ends which machines have nothing to do while an inbox is empty.

use super::{Machine, MachineId, Source};

impl Machine {
    /// The inbox from which it reads, if it reads nothing else.
    pub fn only_inbox(&self) -> Option<MachineId> {
        let transitions = self.states.iter().flat_map(|state| &state.transitions);
        let mut inboxes = transitions.map(|transition| match transition.source {
            Source::Inbox(inbox, _) => Some(inbox),
            Source::Input | Source::Store(_) => None,
        });
        let first = inboxes.next()?;
        first.filter(|_| inboxes.all(|other| other == first))
    }
}

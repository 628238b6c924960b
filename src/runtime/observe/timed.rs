use crate::runtime::plan::Nanos;
use crate::runtime::protocol::Port;

/// The true times of a port, which a trace needs and the port's task cannot see.
pub(crate) trait Timed: Port {
    /// The time of the run, whatever the schedule and however wrong the host's own clock is meant to be.
    fn time(&self) -> Nanos;

    /// When the message last received reached the inbox, where that is later than it was sent.
    fn arrival(&self) -> Option<Nanos> {
        None
    }

    /// How long the last [`Port::work`] waited for a core.
    fn core_wait(&self) -> Nanos {
        0
    }
}

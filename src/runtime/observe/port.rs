use super::probe::Probe;
use crate::runtime::{Message, Nanos, Note, Port};
use crate::topology::NodeId;

/// What a trace needs to know of a port, and its task must not.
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

/// A port whose traffic a probe may watch.
pub(crate) struct Observed<P> {
    pub(super) port: P,
    pub(super) probe: Option<Probe>,
}

impl<P: Timed> Observed<P> {
    #[inline(always)]
    fn watch(&mut self, action: impl FnOnce(&mut Probe, &P)) {
        if let Some(probe) = &mut self.probe {
            action(probe, &self.port);
        }
    }

    /// By reference, since a message that is passed on by value is copied in pieces, which stalls the processor.
    #[inline(always)]
    fn received(&mut self, message: &Option<Message>) {
        if let (Some(probe), Some(message)) = (&mut self.probe, message) {
            probe.received(message, &self.port);
        }
    }
}

impl<P: Timed> Port for Observed<P> {
    async fn receive(&mut self, until: Option<Nanos>) -> Option<Message> {
        self.watch(Probe::rest);
        let message = self.port.receive(until).await;
        self.received(&message);
        message
    }

    #[inline]
    fn try_receive(&mut self) -> Option<Message> {
        let message = self.port.try_receive();
        self.received(&message);
        message
    }

    #[inline]
    fn send(&mut self, to: NodeId, message: Message) {
        self.watch(|probe, port| probe.sending(to, &message, port));
        self.port.send(to, message);
    }

    #[inline]
    fn now(&self) -> Nanos {
        self.port.now()
    }

    async fn work(&mut self, updates: usize) {
        self.port.work(updates).await;
        self.watch(Probe::worked);
    }

    #[inline]
    fn holds_advice(&self) -> bool {
        self.port.holds_advice()
    }

    #[inline]
    fn note(&mut self, note: Note<'_>) {
        self.watch(|probe, port| probe.note(note, port));
        self.port.note(note);
    }
}

use super::probe::Probe;
use super::timed::Timed;
use crate::graph::NodeId;
use crate::kinds::Inspection;
use crate::runtime::plan::Nanos;
use crate::runtime::protocol::{Message, Note, Port};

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
        self.watch(Probe::idle);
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
    fn inspection(&self) -> Inspection {
        Inspection { every: self.probe.as_ref().and_then(Probe::inspects), ..self.port.inspection() }
    }

    #[inline]
    fn note(&mut self, note: Note<'_>) {
        self.watch(|probe, port| probe.note(note, port));
        self.port.note(note);
    }
}

//! Under `transport = "nats"`, messages travel in the packets of the workers' own link code.

use std::time::Duration;

use bytes::Bytes;

use super::counters::Disruption;
use super::paths::Path;
use super::transit::{Contents, Packet, Transit};
use super::workers::Presence;
use super::world::{FLUSH, WORKERS_TICK, World};
use crate::runtime::packets::{Envelope, Lane, OUTAGE_FACTOR, PING_TICKS, Signal, TICK, pack};
use crate::runtime::{Message, Nanos};

impl World {
    /// Gives a connection's link some messages, and sends the packets that it has.
    pub(super) fn send_packets(&mut self, connection: usize, messages: Vec<Transit>) {
        let Some(workers) = &mut self.workers else { return };
        let end = &mut workers.ends[connection];
        for transit in messages {
            let lane = match &transit.contents {
                Contents::Message { message, .. } => Lane::of(&self.plan, message),
                Contents::Readings { leg: 1, .. } if self.plan.is_free() => Lane::BestEffort,
                _ => Lane::Reliable,
            };
            if let Contents::Message { message: Message::Saved(saved), .. } = &transit.contents {
                workers.saved[saved.node] = transit.bytes;
            }
            end.post(lane, transit);
        }
        for (header, fragment) in std::iter::from_fn(|| end.link.transmit()).collect::<Vec<_>>() {
            self.publish(connection, Signal::Link(header), fragment);
        }
    }

    fn publish(&mut self, connection: usize, signal: Signal, fragment: Bytes) {
        let (way, envelope) = (&self.cluster.connections[connection], Envelope::default());
        let Some(workers) = &self.workers else { return };
        if !workers.has_failed && workers.hosts[way.ends.0] != Presence::Dead {
            let size = pack(envelope, signal, &fragment).len();
            let bytes = size + format!("PUB {} {size}\r\n\r\n", envelope.run.subject()).len();
            let packet =
                Packet { connection, session: workers.ends[connection].session, sent: self.now, signal, fragment };
            self.forward(Transit::new(Contents::Packet(Box::new(packet)), bytes, Some(way.path)));
        }
    }

    pub(super) fn receive_packet(&mut self, Packet { connection, session, sent, signal, fragment }: Packet) {
        let (from, to) = self.cluster.connections[connection].ends;
        let Some(workers) = self.workers.as_mut().filter(|workers| workers.hosts[to] != Presence::Dead) else { return };
        let (back, oldest) = (connection ^ 1, workers.silence.saturating_mul(OUTAGE_FACTOR));
        let end = &mut workers.ends[back];
        if session != end.session {
            return;
        } else if !self.plan.is_free() && Duration::from_nanos(self.now - sent) > oldest {
            return self.give_up_on(if from == self.cluster.placement.output() { to } else { from });
        }
        end.silence = Duration::ZERO;
        match signal {
            Signal::Ping(pinged) => self.publish(back, Signal::Pong(pinged, self.now), Bytes::new()),
            Signal::Link(header) => {
                if let Ok(Some((lane, payload))) = end.link.receive(header, fragment) {
                    let arrived = workers.ends[connection].take_messages(lane, &payload);
                    arrived.into_iter().for_each(|transit| self.hand_over(transit));
                }
                if self.outboxes[back].is_empty() {
                    self.remind(self.now, FLUSH, back);
                }
            }
            _ => {}
        }
    }

    /// What every process does at a tick: heartbeats, pings, and the watch for silence.
    pub(super) fn tick_workers(&mut self) {
        let Some(workers) = self.workers.as_mut().filter(|workers| !workers.has_failed) else { return };
        workers.ticks = workers.ticks.wrapping_add(1);
        let (run, pings, mut silent) = (workers.run, workers.ticks.is_multiple_of(PING_TICKS), Vec::new());
        for (connection, (end, way)) in workers.ends.iter_mut().zip(&self.cluster.connections).enumerate() {
            end.link.tick();
            end.silence += TICK;
            // A worker waits longer for another than the run does, and leaves the run to notice its own loss.
            let allowed = workers.silence.saturating_mul(if way.ends.0 == run { 1 } else { 2 });
            silent.extend((way.ends.1 != run && end.silence > allowed).then_some((connection, way.ends)));
        }
        for connection in 0..self.cluster.connections.len() {
            self.send_packets(connection, Vec::new());
            if pings && self.cluster.connections[connection].ends.1 == run {
                self.publish(connection, Signal::Ping(self.now), Bytes::new());
            }
        }
        for (connection, (from, to)) in silent {
            if !self.plan.is_free() {
                return self.give_up_on(to);
            } else if from == run && !self.cluster.hosts[to].is_down(self.now) {
                self.invite(connection, to);
            }
        }
        if let Some(next) = self.now.checked_add(TICK.as_nanos() as Nanos) {
            self.remind(next, WORKERS_TICK, 0);
        }
    }

    fn give_up_on(&mut self, host: usize) {
        self.workers.iter_mut().for_each(|workers| workers.has_failed = true);
        self.counters.record_disruption(self.now, Disruption::Silent { host });
    }

    /// Starts new links with a host whose worker has died, and sends it its nodes over the run's `connection`.
    fn invite(&mut self, connection: usize, host: usize) {
        let Some(workers) = self.workers.as_mut().filter(|workers| workers.hosts[host] == Presence::Dead) else {
            return;
        };
        workers.hosts[host] = Presence::Joining;
        for (index, way) in self.cluster.connections.iter().enumerate() {
            if way.ends.0 == host || way.ends.1 == host {
                workers.ends[index] = workers.open(workers.ends[index].session + 1);
            }
        }
        let own = workers.saved.iter().enumerate().filter(|&(node, _)| self.cluster.host(node) == host);
        let bytes = own.map(|(_, bytes)| bytes).sum();
        self.forward(Transit::new(Contents::Setup { host }, bytes, Some(Path::Connection(connection as u32))));
    }

    pub(super) fn set_up_worker(&mut self, host: usize) {
        self.workers.iter_mut().for_each(|workers| workers.hosts[host] = Presence::Running);
        self.rejoining.extend((0..self.plan.collector()).filter(|&node| self.cluster.host(node) == host));
    }
}

//! Whatever takes more than one step from host to host: readings, relayed messages, and those that leave together.

use std::sync::Arc;

use super::cluster::Cluster;
use super::counters::Disruption;
use super::event_queue::NEVER;
use super::link::overlaps;
use super::paths::Path;
use super::readings::PendingBatch;
use super::transit::{Contents, Transit};
use super::world::{FLUSH, READINGS_DUE, TRANSIT, World};
use crate::runtime::{Batch, Message, Nanos, release_time, wire};

impl World {
    /// Sends one of the source's batches to the collector, and from the sensors to the leaves. Each sensor measures when
    /// its own clock shows the batch's time.
    pub fn feed(&mut self, batch: Batch) {
        let (batch, number) = (Arc::new(batch), self.fed);
        let before = self.last_fed.replace(Arc::clone(&batch)).filter(|before| before.mode == batch.mode);
        self.fed += 1;
        self.deliver(self.plan.collector(), Message::Up(0, Arc::clone(&batch)));
        self.counters.messages += self.plan.leaves.len() as u64;
        for group in 0..self.cluster.leaf_groups.len() {
            let deadline = self.cluster.leaf_groups[group].expect(&batch);
            if deadline != NEVER {
                self.remind(deadline.max(self.now), READINGS_DUE, group);
            }
            self.release_readings(group);
        }
        for route in 0..self.cluster.sensor_routes.len() {
            let sensors = &self.cluster.sensor_routes[route];
            let release = release_time(batch.opened, sensors.hold);
            // Readings that are held together make one batch.
            let joins =
                sensors.hold > 0 && before.as_ref().is_some_and(|it| release_time(it.opened, sensors.hold) == release);
            let bytes = if joins { wire::readings_size } else { wire::feed_size }(&sensors.columns, &batch);
            let transit =
                Transit::new(Contents::Readings { route, number, frame: batch.first, leg: 0 }, bytes, sensors.paths[0]);
            self.schedule(sensors.clock.when(release).max(self.now), transit);
        }
    }

    fn schedule(&mut self, time: Nanos, transit: Transit) {
        let slot = self.transits.insert(transit);
        self.remind(time, TRANSIT, slot);
    }

    /// Sends something over the next link of its path, or hands it over at the end.
    #[inline(never)]
    pub(super) fn forward(&mut self, transit: Transit) {
        if let Some(Path::Connection(connection)) = transit.path {
            if self.outboxes[connection as usize].is_empty() {
                self.remind(self.now, FLUSH, connection as usize);
            }
            return self.outboxes[connection as usize].push(transit);
        }
        let next = transit.path.as_ref().and_then(|path| self.cluster.hops(path).get(transit.hops));
        let Some(link) = next.map(|&link| link as usize) else { return self.hand_over(transit) };
        let Cluster { links, media, relayed, .. } = &mut self.cluster;
        let partitions =
            if let Some(Path::Relayed(path)) = transit.path { &relayed[path as usize].partitions[..] } else { &[] };
        match links[link].transmit(self.now, transit.bytes, media).filter(|&time| !overlaps(partitions, self.now, time))
        {
            Some(time) => self.schedule(time, Transit { hops: transit.hops + 1, ..transit }),
            None => self.record_loss(link, &transit.contents),
        }
    }

    /// Only the exact schedule is stopped by a loss. It holds nothing, and its workers send a packet again.
    fn record_loss(&mut self, link: usize, contents: &Contents) {
        let (from, to, frame) = match *contents {
            Contents::Message { from, to, frame, .. } => (from, to, frame),
            Contents::Readings { route, frame, .. } => {
                let (group, _) = self.cluster.sensor_routes[route].groups[0];
                (self.plan.source(), self.cluster.leaf_groups[group].leaves[0], frame)
            }
            Contents::Bundle(_) | Contents::Packet(_) | Contents::Setup { .. } => return,
        };
        self.counters.record_disruption(self.now, Disruption::Lost { link, from, to, frame });
    }

    /// Sends all that a connection has been given at this instant.
    pub(super) fn flush(&mut self, connection: usize) {
        let outbox = std::mem::take(&mut self.outboxes[connection]);
        if self.workers.is_some() {
            return self.send_packets(connection, outbox);
        }
        let (bytes, path) = (outbox.iter().map(|part| part.bytes).sum(), self.cluster.connections[connection].path);
        self.forward(Transit::new(Contents::Bundle(outbox), bytes, Some(path)));
    }

    pub(super) fn hand_over(&mut self, Transit { contents, bytes, .. }: Transit) {
        match contents {
            Contents::Message { to, message, .. } => self.deliver(to, message),
            Contents::Readings { route, number, frame, leg: 0 } if self.workers.is_some() => {
                let path = self.cluster.sensor_routes[route].paths[1];
                self.forward(Transit::new(Contents::Readings { route, number, frame, leg: 1 }, bytes, path));
            }
            Contents::Readings { route, number, .. } => {
                for index in 0..self.cluster.sensor_routes[route].groups.len() {
                    let (group, nth) = self.cluster.sensor_routes[route].groups[index];
                    self.cluster.leaf_groups[group].arrive(nth, number);
                    self.release_readings(group);
                }
            }
            Contents::Bundle(parts) => parts.into_iter().for_each(|part| self.hand_over(part)),
            Contents::Packet(packet) => self.receive_packet(*packet),
            Contents::Setup { host } => self.set_up_worker(host),
        }
    }

    /// Gives a group's leaves the batches that they need wait for no longer. Under the free schedule, a part will do.
    #[inline(never)]
    pub(super) fn release_readings(&mut self, group: usize) {
        while let Some(PendingBatch { mut batch, arrived, .. }) = self.cluster.leaf_groups[group].pop(self.now) {
            let needs = &self.cluster.leaf_groups[group].needs;
            if arrived.contains(&false) {
                if !self.plan.is_free() || !needs.has_local && !arrived.contains(&true) {
                    continue;
                }
                let lost = needs.routes.iter().zip(arrived).filter(|&(_, arrived)| !arrived);
                let channels = lost.flat_map(|(&route, _)| &self.cluster.sensor_routes[route].channels);
                batch = Arc::new(batch.without(channels.map(|&channel| self.plan.columns[channel]).collect()));
            }
            for index in 0..self.cluster.leaf_groups[group].leaves.len() {
                self.deliver(self.cluster.leaf_groups[group].leaves[index], Message::Up(0, Arc::clone(&batch)));
            }
        }
    }
}

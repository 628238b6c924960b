//! The state of hosts that are workers and their run, under `transport = "nats"`.

use std::collections::VecDeque;
use std::time::Duration;

use super::cluster::Cluster;
use super::transit::Transit;
use crate::runtime::Plan;
use crate::runtime::packets::{Lane, PacketLink};
use crate::scenario::Scenario;

/// A payload holds the number of each message and then zeros, up to the message's size. The message itself waits beside it.
type Number = u32;

pub(super) struct Workers {
    /// The sending end of each connection. It also receives what comes the other way.
    pub ends: Vec<End>,
    pub hosts: Vec<Presence>,
    pub run: usize,
    pub silence: Duration,
    pub deadline: Option<Duration>,
    pub ticks: u32,
    /// The size of the last state that each node saved.
    pub saved: Vec<usize>,
    /// The exact schedule has given up on a host.
    pub has_failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Running,
    Dead,
    /// A new worker waits for its nodes.
    Joining,
}

pub(super) struct End {
    pub link: PacketLink,
    /// For each lane, the messages that have neither arrived nor been overtaken, and the number of the first.
    messages: [(VecDeque<Transit>, Number); 2],
    /// How long the other end has been silent.
    pub silence: Duration,
    /// Counts the workers that either host has had. A packet of an earlier session was for one that is gone.
    pub session: u32,
}

impl Workers {
    pub fn new(scenario: &Scenario, plan: &Plan, cluster: &Cluster) -> Self {
        let mut workers = Self {
            ends: Vec::new(),
            hosts: vec![Presence::Running; cluster.hosts.len()],
            run: cluster.placement.output(),
            silence: scenario.silence(),
            deadline: plan.config.deadline,
            ticks: 0,
            saved: vec![0; plan.collector()],
            has_failed: false,
        };
        workers.ends = cluster.connections.iter().map(|_| workers.open(0)).collect();
        workers
    }

    pub fn open(&self, session: u32) -> End {
        let mut link = PacketLink::new(usize::MAX);
        link.set_patience(self.silence, self.deadline);
        End { link, messages: Default::default(), silence: Duration::ZERO, session }
    }

    /// Whether a host can run no nodes. A worker dies when its host `is_down`, and is gone until the run has set up another.
    pub fn is_gone(&mut self, host: usize, is_down: bool) -> bool {
        if is_down && host != self.run {
            self.hosts[host] = Presence::Dead;
        }
        is_down || self.hosts[host] != Presence::Running
    }
}

impl End {
    /// Gives the link a message.
    pub fn post(&mut self, lane: Lane, transit: Transit) {
        let ((waiting, first), payload) = (&mut self.messages[lane as usize], self.link.payload(lane));
        let start = payload.len();
        payload.extend(first.wrapping_add(waiting.len() as Number).to_le_bytes());
        payload.resize(start + framed(&transit), 0);
        waiting.push_back(transit);
    }

    /// The messages that one of this end's payloads stands for. Any before them are lost.
    pub fn take_messages(&mut self, lane: Lane, mut payload: &[u8]) -> Vec<Transit> {
        let (waiting, first) = &mut self.messages[lane as usize];
        let mut arrived = Vec::new();
        while let Some(number) = payload.first_chunk().map(|&bytes| Number::from_le_bytes(bytes)) {
            let skipped = (number.wrapping_sub(*first) as usize).min(waiting.len());
            waiting.drain(..skipped);
            let Some(transit) = waiting.pop_front() else { break };
            (*first, payload) = (number.wrapping_add(1), payload.get(framed(&transit)..).unwrap_or_default());
            arrived.push(transit);
        }
        arrived
    }
}

/// The bytes of a message in a payload, where one more says what follows.
fn framed(transit: &Transit) -> usize {
    (1 + transit.bytes).max(size_of::<Number>())
}

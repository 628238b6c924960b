use std::collections::{BTreeMap, VecDeque};
use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use async_nats::client::PublishErrorKind;
use async_nats::{Client, Subject, Subscriber};
use bytes::Bytes;
use futures_core::Stream;
use tokio::sync::watch;
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};

use super::control::{ControlMessage, CounterReport};
use super::routes::Routes;
use super::server::Server;
use crate::Error;
use crate::graph::NodeId;
use crate::runtime::Message;
use crate::runtime::packets::{
    EndpointId, Envelope, Lane, MAX_OVERHEAD, MAX_PAYLOAD, Oversized, PacketLink, Rejection, Signal, TICK, pack, unpack,
};
use crate::runtime::wire::Malformed;

/// The most packets or messages taken in before those that are ready go out.
const BURST: usize = 1024;

/// What the owner of an endpoint has to handle.
pub enum Event {
    Tick,
    ControlMessage(usize, ControlMessage),
    /// Any signal of this run, but for that of a known link.
    Signal(Envelope, Signal),
    /// The sender runs another release.
    Release(Envelope, String),
    /// A host sent something unusable on the reliable lane, which makes all that follows unusable too.
    Broken(usize, String),
}

/// One process's end of all its links in one run.
pub struct Endpoint {
    pub server: Server,
    pub me: Envelope,
    /// Messages for tasks are discarded until there are some.
    pub routes: Option<Routes>,
    /// The counts since the last report.
    pub report: CounterReport,
    /// How long the server has been out of reach.
    pub outage: Duration,
    /// The silence that is allowed and the deadline of the schedule, once they are known.
    patience: Option<(Duration, Option<Duration>)>,
    peers: BTreeMap<usize, Peer>,
    packets: Subscriber,
    ticks: Interval,
    /// The peers' subjects as of the last tick, for [`send_busy_signals`].
    ticked: watch::Sender<Vec<Subject>>,
    events: VecDeque<Event>,
    unsent: VecDeque<(Subject, Bytes)>,
}

struct Peer {
    id: EndpointId,
    subject: Subject,
    link: PacketLink,
    silence: Duration,
}

impl Endpoint {
    pub async fn open(server: Server, me: Envelope) -> Result<Self, Error> {
        let (packets, mut ticks) = (server.subscribe(me.sender.subject()).await?, interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (ticked, watcher) = watch::channel(Vec::new());
        server.thread.spawn(send_busy_signals(server.client.clone(), pack(me, Signal::Busy, &[]), watcher));
        let (report, outage, peers, events, unsent) = Default::default();
        Ok(Self {
            server,
            me,
            routes: None,
            report,
            outage,
            patience: None,
            peers,
            packets,
            ticks,
            ticked,
            events,
            unsent,
        })
    }

    /// Starts a link to `host`, in place of any that there was.
    pub fn add_peer(&mut self, host: usize, id: EndpointId) {
        let mut link = PacketLink::new(self.server.client.max_payload().saturating_sub(MAX_OVERHEAD));
        self.patience.inspect(|&(silence, deadline)| link.set_patience(silence, deadline));
        self.peers.insert(host, Peer { id, subject: id.subject().into(), link, silence: Duration::ZERO });
    }

    /// See [`PacketLink::set_patience`].
    pub fn set_patience(&mut self, silence: Duration, deadline: Option<Duration>) {
        self.patience = Some((silence, deadline));
        self.peers.values_mut().for_each(|peer| peer.link.set_patience(silence, deadline));
    }

    /// The bytes that wait to be sent to a host.
    pub fn backlog(&self, host: usize) -> usize {
        self.peers.get(&host).map_or(0, |peer| peer.link.backlog())
    }

    pub fn id(&self, host: usize) -> Option<EndpointId> {
        self.peers.get(&host).map(|peer| peer.id)
    }

    /// How long each peer has been silent while the server was reachable.
    pub fn silences(&self) -> impl Iterator<Item = (usize, Duration)> {
        self.peers.iter().map(|(&host, peer)| (host, peer.silence))
    }

    pub fn silence(&self, host: usize) -> Duration {
        self.peers.get(&host).map_or(Duration::MAX, |peer| peer.silence)
    }

    pub fn is_congested(&self, host: usize) -> bool {
        self.peers.get(&host).is_some_and(|peer| peer.link.is_congested())
    }

    /// A control message has a payload to itself, so that it neither waits for a message nor is discarded with one.
    pub fn send_control(&mut self, host: usize, control: &ControlMessage) {
        if let Some(peer) = self.peers.get_mut(&host) {
            peer.link.seal(Lane::Reliable);
            write(control, peer.link.payload(Lane::Reliable));
            peer.link.seal(Lane::Reliable);
        }
    }

    pub fn signal(&mut self, subject: String, envelope: Envelope, signal: Signal) {
        self.unsent.push_back((subject.into(), pack(envelope, signal, &[])));
    }

    /// Sends all peers away, and waits up to a `limit` for the server to have that. One that misses it leaves by itself, later.
    pub async fn say_bye(&mut self, limit: Duration) {
        let bye = pack(self.me, Signal::Bye, &[]);
        self.unsent.extend(self.peers.values().map(|peer| (peer.subject.clone(), bye.clone())));
        if self.flush().await.is_ok() && self.server.is_connected() {
            let _ = timeout(limit, self.server.client.flush()).await;
        }
    }

    /// Carries messages both ways until there is an event. It is cancel-safe, and fails only if the server is unusable.
    pub async fn next(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            self.flush().await?;
            let Self { routes, packets, ticks, .. } = self;
            tokio::select! {
                _ = ticks.tick() => self.tick(),
                message = outgoing(routes) => self.send(message),
                packet = poll_fn(|context| Pin::new(&mut *packets).poll_next(context)) => {
                    self.receive(&packet.ok_or_else(|| self.server.error("the connection was closed"))?.payload);
                }
            }
            self.catch_up().await;
        }
    }

    /// Takes in what is waiting, but no packet behind an event, whose handler may change what that packet means.
    async fn catch_up(&mut self) {
        for _ in 0..BURST {
            let Some(message) = self.routes.as_mut().and_then(|routes| routes.uplink.try_recv().ok()) else { break };
            self.send(message);
        }
        for _ in 0..BURST {
            if !self.events.is_empty() {
                break;
            }
            let polled = poll_fn(|context| Poll::Ready(Pin::new(&mut self.packets).poll_next(context))).await;
            let Poll::Ready(Some(packet)) = polled else { break };
            self.receive(&packet.payload);
        }
    }

    /// What a client without a server would queue is stale by the time it is sent, so it counts as lost instead.
    async fn flush(&mut self) -> Result<(), Error> {
        for Peer { link, subject, .. } in self.peers.values_mut() {
            while let Some((header, fragment)) = link.transmit() {
                self.unsent.push_back((subject.clone(), pack(self.me, Signal::Link(header), &fragment)));
            }
        }
        while let Some((subject, packet)) = self.unsent.front().filter(|_| self.server.is_connected()) {
            match timeout(TICK, self.server.client.publish(subject.clone(), packet.clone())).await {
                Ok(Err(error)) if error.kind() == PublishErrorKind::MaxPayloadExceeded => {
                    return Err(self.server.error(format_args!("its max_payload is too small: {error}")));
                }
                Ok(published) => published.map_err(|error| self.server.error(error))?,
                Err(_) => break,
            }
            self.unsent.pop_front();
        }
        self.unsent.clear();
        Ok(())
    }

    fn tick(&mut self) {
        self.outage = if self.server.is_connected() { Duration::ZERO } else { self.outage + TICK };
        for peer in self.peers.values_mut() {
            peer.link.tick();
            peer.silence = if self.outage.is_zero() { peer.silence + TICK } else { Duration::ZERO };
        }
        self.ticked.send_replace(self.peers.values().map(|peer| peer.subject.clone()).collect());
        self.events.push_back(Event::Tick);
    }

    fn send(&mut self, (to, message): (NodeId, Message)) {
        let Some(routes) = &self.routes else { return };
        routes.send(to, &message, |host, lane, encode| {
            if let Some(peer) = self.peers.get_mut(&host) {
                let payload = peer.link.payload(lane);
                write(&ControlMessage::Message, payload);
                encode(payload);
            }
        });
    }

    fn receive(&mut self, packet: &Bytes) {
        let (from, signal, fragment) = match unpack(packet) {
            Ok(parts) if parts.0.run == self.me.run => parts,
            Err(Rejection::Release(from, release)) if from.run == self.me.run => {
                self.events.push_back(Event::Release(from, release));
                return self.reject();
            }
            _ => return self.reject(),
        };
        let mut peer = self.peers.get_mut(&from.host).filter(|peer| peer.id == from.sender);
        peer.iter_mut().for_each(|peer| peer.silence = Duration::ZERO);
        let (Some(peer), Signal::Link(header)) = (peer, signal) else {
            return self.events.push_back(Event::Signal(from, signal));
        };
        let received = peer.link.receive(header, fragment);
        self.report.lost_packets = self.report.lost_packets.saturating_add(peer.link.take_lost());
        let problem = match received {
            Ok(None) => return,
            Ok(Some((lane, payload))) => match self.dispatch(from.host, &payload) {
                Ok(()) => return,
                Err(Malformed) => (lane == Lane::Reliable).then(|| "a malformed message".into()),
            },
            Err(Oversized) => Some(format!("a message over the limit of {} MiB", MAX_PAYLOAD >> 20)),
        };
        self.reject();
        self.events.extend(problem.map(|problem| Event::Broken(from.host, problem)));
    }

    fn dispatch(&mut self, host: usize, mut payload: &[u8]) -> Result<(), Malformed> {
        while !payload.is_empty() {
            let control;
            (control, payload) = postcard::take_from_bytes(payload).or(Err(Malformed))?;
            match (control, &mut self.routes) {
                (ControlMessage::Message, Some(routes)) => routes.receive(host, &mut payload)?,
                (ControlMessage::Message, None) => break,
                (control, _) => self.events.push_back(Event::ControlMessage(host, control)),
            }
        }
        Ok(())
    }

    fn reject(&mut self) {
        self.report.rejected_packets += 1;
    }

    /// The error for a host that went wrong.
    pub fn host_error(&self, host: usize, problem: impl Into<String>) -> Error {
        Error::Host { host: self.name(host), problem: problem.into() }
    }

    pub fn name(&self, host: usize) -> String {
        let name = self.routes.as_ref().and_then(|routes| routes.host_map.names.get(host));
        name.map_or_else(|| format!("number {host}"), String::clone)
    }
}

/// The endpoint shares a thread with the nodes. While they keep it busy, this sends heartbeats from the connection's
/// thread.
async fn send_busy_signals(client: Client, busy: Bytes, mut ticked: watch::Receiver<Vec<Subject>>) {
    loop {
        match timeout(2 * TICK, ticked.changed()).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => return,
            Err(_) => {
                let subjects = ticked.borrow().clone();
                for subject in subjects {
                    let _ = client.publish(subject, busy.clone()).await;
                }
            }
        }
    }
}

async fn outgoing(routes: &mut Option<Routes>) -> (NodeId, Message) {
    match async { routes.as_mut()?.uplink.recv().await }.await {
        Some(message) => message,
        None => pending().await,
    }
}

fn write(control: &ControlMessage, payload: &mut Vec<u8>) {
    // A failure leaves a partial message, which the other end rejects.
    let _ = postcard::to_extend(control, payload);
}

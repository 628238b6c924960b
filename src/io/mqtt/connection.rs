//! The thread that keeps the connection to the broker, and the handle to it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use rumqttc::{
    AsyncClient, ConnectionError, Event, EventLoop, MqttOptions, Outgoing, Packet, QoS, Request, Subscribe,
    SubscribeFilter, SubscribeReasonCode::Success,
};
use tokio::sync::{Mutex, mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::address::Address;
use super::inbox::{Counts, Inbox, Notify};
use super::outbox::{self, Outbox};
use crate::io::Result;

/// The pause before reconnecting doubles from the first of these to the second.
const RETRY: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));
/// The user is told of a subscription that brings nothing for this long.
const SILENCE: Duration = Duration::from_secs(5);
/// At the end: how long the last results get to arrive, and how long each farewell may take.
const CLOSING: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(1));
/// The client's own queue of requests, which the outbox never fills.
const REQUESTS: usize = 128;

/// The most messages of feedback that wait, and the most bytes of one.
const VERDICTS: (usize, usize) = (4096, 4096);

/// An open connection to a broker. Dropping it disconnects, without waiting.
pub struct Session {
    results: mpsc::Sender<outbox::Outgoing>,
    /// Whether there is a topic for results, and for incidents.
    has_topic: [bool; 2],
    verdicts: Mutex<mpsc::Receiver<Vec<u8>>>,
    published: AtomicU64,
    stop: watch::Sender<()>,
    counts: Arc<Counts>,
    /// Returns how many results it delivered, and how often the connection was cut.
    thread: JoinHandle<(u64, u64)>,
}

impl Session {
    /// Queues a result for the topic of [`Subscription::results`](super::Subscription::results). False if it was dropped
    /// because the broker has been away for 100,000 of them.
    pub fn publish(&self, payload: &[u8]) -> bool {
        self.queue(0, payload)
    }

    /// The same for the topic of [`Subscription::incidents`](super::Subscription::incidents).
    #[doc(hidden)]
    pub fn publish_incident(&self, payload: &[u8]) -> bool {
        self.queue(1, payload)
    }

    fn queue(&self, topic: usize, payload: &[u8]) -> bool {
        self.published.fetch_add(1, Relaxed);
        self.has_topic[topic] && self.results.try_send((topic, payload.to_vec())).is_ok()
    }

    /// The next message on the topic of [`Subscription::feedback`](super::Subscription::feedback), or `None` once the
    /// connection has ended. A retained one is passed over, since it was meant for an earlier run. It is cancel-safe.
    pub async fn feedback(&self) -> Option<Vec<u8>> {
        self.verdicts.lock().await.recv().await
    }

    /// The messages so far that arrived and will not be read.
    #[doc(hidden)]
    pub fn lost(&self) -> u64 {
        self.counts.lost.load(Relaxed)
    }

    /// Leaves further messages with the broker. The reader ends after those that have arrived.
    #[doc(hidden)]
    pub fn stop_reading(&self) {
        self.stop.send_replace(());
    }

    /// Gives the last results a moment to arrive, and disconnects. Returns what went wrong, each as a count and its noun.
    pub fn close(self) -> [(u64, &'static str); 3] {
        drop((self.results, self.stop));
        let (delivered, cuts) = self.thread.join().unwrap_or_default();
        [
            (self.counts.lost.load(Relaxed) + self.counts.waiting.load(Relaxed), "lost message"),
            (self.published.into_inner().saturating_sub(delivered), "unpublished result"),
            (cuts, "broken connection"),
        ]
    }
}

pub(super) struct Connection {
    pub address: Address,
    /// For results, and for incidents.
    pub topics: [Option<String>; 2],
    pub feedback: Option<String>,
    pub keeps_session: bool,
    pub notify: Notify,
}

/// What the connection has been through.
#[derive(Default)]
struct State {
    has_connected: bool,
    is_subscribed: bool,
    /// Whether any message came at QoS 0, which a broker need not keep.
    has_unkept_messages: bool,
    cuts: u64,
    outage: Option<Outage>,
    /// When to say that nothing has come.
    silence_ends: Option<Instant>,
}

struct Outage {
    since: Instant,
    retry: Instant,
    pause: Duration,
    /// What the user was last told.
    cause: String,
    /// Results without a receipt, which the client would forget if the broker has lost the session.
    unconfirmed: VecDeque<Request>,
}

impl Connection {
    pub fn start(self, settings: MqttOptions, inbox: Inbox) -> Result<Session> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| self.address.failed(error))?;
        let ((results, queued), (stop, stopped)) = (mpsc::channel(outbox::MAX_WAITING), watch::channel(()));
        let counts = Arc::clone(&inbox.counts);
        let (has_topic, (judged, verdicts)) = (self.topics.each_ref().map(Option::is_some), mpsc::channel(VERDICTS.0));
        let thread = std::thread::spawn(move || runtime.block_on(self.run(settings, inbox, queued, judged, stopped)));
        Ok(Session {
            results,
            has_topic,
            verdicts: verdicts.into(),
            published: AtomicU64::new(0),
            stop,
            counts,
            thread,
        })
    }

    async fn run(
        self,
        settings: MqttOptions,
        inbox: Inbox,
        results: mpsc::Receiver<outbox::Outgoing>,
        verdicts: mpsc::Sender<Vec<u8>>,
        stop: watch::Receiver<()>,
    ) -> (u64, u64) {
        let ((client, mut events), outbox) = (AsyncClient::new(settings.clone(), REQUESTS), Outbox::new());
        events.network_options.set_tcp_nodelay(true);
        let (mut state, mut inbox, mut closed) = (State::default(), Some(inbox), stop.clone());
        let publishing = async {
            let patience = async {
                while closed.changed().await.is_ok() {}
                sleep(CLOSING.0).await;
            };
            tokio::select! {
                _ = outbox.forward(&client, &self.topics, results) => {}
                () = patience => {}
            }
            client.try_disconnect().ok();
            sleep(CLOSING.1).await;
        };
        let ending = tokio::select! {
            ending = self.listen(&mut events, &mut state, &mut inbox, &outbox, verdicts, stop) => ending,
            () = publishing => Ok(()),
        };
        drop(events);
        if let Some((error, inbox)) = ending.err().zip(inbox) {
            inbox.sender.send(Err(error)).ok();
        }
        if state.has_connected && !self.keeps_session {
            timeout(CLOSING.1, forget_session(settings)).await.ok();
        }
        (outbox.delivered.get(), state.cuts)
    }

    async fn listen(
        &self,
        events: &mut EventLoop,
        state: &mut State,
        inbox: &mut Option<Inbox>,
        outbox: &Outbox,
        verdicts: mpsc::Sender<Vec<u8>>,
        mut stop: watch::Receiver<()>,
    ) -> Result<()> {
        let (Address { host, port, filter, .. }, mut is_stopped) = (&self.address, false);
        loop {
            // What the client has read it has also confirmed. Whatever it reads from now on stays with the broker.
            if is_stopped && events.state.events.is_empty() {
                (events.state.manual_acks, *inbox) = (true, None);
            }
            let retry = state.outage.as_ref().map(|outage| outage.retry);
            let next = async {
                if let Some(retry) = retry {
                    sleep_until(retry).await;
                }
                events.poll().await
            };
            let event = tokio::select! {
                biased;
                _ = stop.changed(), if !is_stopped => {
                    is_stopped = true;
                    continue;
                }
                event = next => event,
                () = async { sleep_until(state.silence_ends.unwrap_or_else(Instant::now)).await }, if state.silence_ends.is_some() => {
                    state.silence_ends = None;
                    let (seconds, hint) = (SILENCE.as_secs(), "check the filter, and the right to read it");
                    (self.notify)(&format!("warning: no new message on {filter} in {seconds} s; {hint}"));
                    continue;
                }
            };
            match event {
                Ok(Event::Incoming(Packet::ConnAck(answer))) => self.connected(events, state, answer.session_present),
                Ok(Event::Incoming(Packet::SubAck(answer))) => {
                    let ([Success(qos)] | [Success(qos), Success(_)]) = answer.return_codes[..] else {
                        return Err(self.address.failed("the subscription was refused"));
                    };
                    outbox.qos.set(if qos == QoS::AtMostOnce { qos } else { QoS::AtLeastOnce });
                    (state.is_subscribed, state.silence_ends) = (true, Some(Instant::now() + SILENCE));
                    (self.notify)(&format!("subscribed to {filter} at {host}:{port}"));
                }
                Ok(Event::Incoming(Packet::Publish(message))) if self.feedback.as_ref() == Some(&message.topic) => {
                    let is_new = !message.retain && !message.payload.is_empty() && inbox.is_some();
                    if is_new
                        && (message.payload.len() > VERDICTS.1 || verdicts.try_send(message.payload.to_vec()).is_err())
                    {
                        (self.notify)("warning: passing over feedback that is too long, or comes too fast");
                    }
                }
                Ok(Event::Incoming(Packet::Publish(message))) => {
                    let is_wanted = !self.topics.iter().flatten().any(|own| *own == message.topic)
                        && self.address.covers(&message.topic);
                    if let Some(inbox) = inbox.as_mut().filter(|_| is_wanted) {
                        state.has_unkept_messages |= message.qos == QoS::AtMostOnce;
                        state.silence_ends.take_if(|_| !message.retain);
                        inbox.add(message);
                    }
                }
                Ok(Event::Incoming(Packet::PubAck(_)) | Event::Outgoing(Outgoing::Publish(0))) => {
                    outbox.count_delivery()
                }
                Ok(Event::Outgoing(Outgoing::Disconnect)) => {
                    // Closing first, with messages unread, would reset the connection and lose the last receipts.
                    while events.poll().await.is_ok() {}
                    return Ok(());
                }
                Ok(_) => {}
                Err(error) if !state.has_connected => return Err(self.address.failed(cause(&error))),
                Err(error) => self.cut(events, state, cause(&error)),
            }
        }
    }

    fn connected(&self, events: &mut EventLoop, state: &mut State, has_session: bool) {
        if let Some(Outage { since, unconfirmed, .. }) = state.outage.take() {
            let seconds = since.elapsed().as_secs_f64();
            (self.notify)(&match (has_session, state.has_unkept_messages) {
                (true, false) => format!("reconnected after {seconds:.1} s; the broker now sends what it has kept"),
                (true, true) => {
                    format!("warning: reconnected after {seconds:.1} s; messages at QoS 0 from that time are lost")
                }
                (false, _) => format!(
                    "warning: reconnected after {seconds:.1} s; the broker kept no session, so messages from that time are lost"
                ),
            });
            events.pending = unconfirmed;
        }
        (state.has_connected, state.is_subscribed) = (true, state.is_subscribed && has_session);
        if !state.is_subscribed {
            let filters = [&self.address.filter].into_iter().chain(&self.feedback);
            let filters = filters.map(|filter| SubscribeFilter::new(filter.clone(), QoS::AtLeastOnce));
            events.pending.push_front(Request::Subscribe(Subscribe::new_many(filters)));
        }
    }

    fn cut(&self, events: &mut EventLoop, state: &mut State, cause: String) {
        let now = Instant::now();
        (state.cuts, state.silence_ends) = (state.cuts + u64::from(state.outage.is_none()), None);
        let new =
            || Outage { since: now, retry: now, pause: RETRY.0, cause: String::new(), unconfirmed: VecDeque::new() };
        let outage = state.outage.get_or_insert_with(new);
        outage.unconfirmed.extend(events.pending.drain(..).filter(|request| matches!(request, Request::Publish(_))));
        (outage.retry, outage.pause) = (now + outage.pause, RETRY.1.min(2 * outage.pause));
        if outage.cause != cause {
            (self.notify)(&format!("warning: {}; reconnecting", self.address.failed(&cause)));
            outage.cause = cause;
        }
    }
}

fn cause(error: &ConnectionError) -> String {
    match error {
        ConnectionError::ConnectionRefused(code) => format!("the login was refused ({code:?})"),
        ConnectionError::MqttState(error) => error.to_string(),
        _ => error.to_string(),
    }
}

/// A clean connection under the same id is the only way to end a session.
async fn forget_session(mut settings: MqttOptions) {
    settings.set_clean_session(true);
    let (client, mut events) = AsyncClient::new(settings, 1);
    client.try_disconnect().ok();
    while events.poll().await.is_ok_and(|event| event != Event::Outgoing(Outgoing::Disconnect)) {}
}

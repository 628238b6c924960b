//! Messages on their way from the connection to the reader.
//!
//! The connection never waits for the reader: it would miss its keep-alive, and a broker drops what a slow client leaves.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};
use jiff::Timestamp;
use rumqttc::Publish;

use crate::io::error::quoted;
use crate::io::{MAX_COLUMNS, MAX_LINE, Result};

/// The most bytes of messages that wait for the reader.
const MAX_WAITING: u64 = 256 << 20;
/// After a cut, a broker sends again what it has no receipt for. This many messages are remembered to tell those.
const REMEMBERED: usize = 1024;

pub(super) type Notify = Arc<dyn Fn(&str) + Send + Sync>;

pub(super) struct Message {
    pub topic: String,
    pub payload: Vec<u8>,
    pub time: Timestamp,
    pub is_retained: bool,
    _room: Room,
}

#[derive(Default)]
pub(super) struct Counts {
    /// Messages that arrived and will not be read.
    pub lost: AtomicU64,
    pub waiting: AtomicU64,
    waiting_bytes: AtomicU64,
}

/// Counts a message as waiting for as long as it exists.
struct Room(Arc<Counts>, u64);

impl Drop for Room {
    fn drop(&mut self) {
        self.0.waiting.fetch_sub(1, Relaxed);
        self.0.waiting_bytes.fetch_sub(self.1, Relaxed);
    }
}

pub(super) struct Inbox {
    pub sender: Sender<Result<Message>>,
    pub counts: Arc<Counts>,
    notify: Notify,
    hasher: RandomState,
    /// The digest of each topic's last payload.
    last: HashMap<String, u64>,
    /// The digests of the last messages with their packet ids.
    recent: VecDeque<u64>,
    is_overflowing: bool,
}

impl Inbox {
    pub fn new(notify: Notify) -> (Self, Receiver<Result<Message>>) {
        // `MAX_WAITING` bounds it.
        let (sender, receiver) = crossbeam_channel::unbounded();
        let (counts, hasher, last, recent) = <_>::default();
        (Self { sender, counts, notify, hasher, last, recent, is_overflowing: false }, receiver)
    }

    pub fn add(&mut self, message: Publish) {
        let size = (size_of::<Message>() + message.topic.len() + message.payload.len()) as u64;
        let is_first = !self.last.contains_key(&message.topic);
        if self.is_repeat(&message) {
            return;
        }
        let is_oversized = message.payload.len() > MAX_LINE;
        let overflows = !is_oversized && self.counts.waiting_bytes.load(Relaxed) + size > MAX_WAITING;
        if is_oversized && (is_first || self.counts.lost.load(Relaxed) < 10) {
            let (topic, limit) = (quoted(&message.topic), MAX_LINE >> 20);
            (self.notify)(&format!("warning: skipping a message on {topic} that is over the limit of {limit} MiB"));
        } else if overflows && !std::mem::replace(&mut self.is_overflowing, true) {
            (self.notify)(&format!("warning: {} MiB of messages are waiting, so new ones are lost", MAX_WAITING >> 20));
        }
        if is_oversized || overflows {
            self.counts.lost.fetch_add(1, Relaxed);
            return;
        }
        self.is_overflowing &= self.counts.waiting.fetch_add(1, Relaxed) > 0;
        self.counts.waiting_bytes.fetch_add(size, Relaxed);
        let (topic, payload, _room) = (message.topic, message.payload.to_vec(), Room(Arc::clone(&self.counts), size));
        let message = Message { topic, payload, time: Timestamp::now(), is_retained: message.retain, _room };
        if self.sender.send(Ok(message)).is_err() {
            self.counts.lost.fetch_add(1, Relaxed);
        }
    }

    /// Whether a message has been here before: as one that is sent again, or as the retained copy of the last.
    fn is_repeat(&mut self, message: &Publish) -> bool {
        let payload = self.hasher.hash_one(&message.payload);
        let packet = self.hasher.hash_one((message.pkid, &message.topic, payload));
        if message.dup && self.recent.contains(&packet) {
            return true;
        }
        self.recent.drain(..usize::from(self.recent.len() == REMEMBERED));
        self.recent.push_back(packet);
        if let Some(last) = self.last.get_mut(&message.topic) {
            return std::mem::replace(last, payload) == payload && message.retain;
        }
        self.last.extend((self.last.len() < MAX_COLUMNS).then(|| (message.topic.clone(), payload)));
        false
    }
}

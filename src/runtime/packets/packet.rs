//! One NATS message: a CRC-32 of the rest, an [`Envelope`] and a [`Signal`] in postcard, and then any fragment of a payload.

use std::hash::{BuildHasher, RandomState};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::link::{Header, MAX_FRAGMENT};
use crate::runtime::plan::Nanos;

/// Releases may differ in their messages and in their arithmetic, so only equal ones work together.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The most that a packet holds besides its fragment.
pub const MAX_OVERHEAD: usize = 128;

/// Identifies a run, or one worker's part in it. A worker that comes back has a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EndpointId([u8; 8]);

impl EndpointId {
    pub fn random() -> Self {
        Self(RandomState::new().hash_one(std::process::id()).to_be_bytes())
    }

    pub fn subject(self) -> String {
        format!("destin.link.{self}")
    }
}

impl std::fmt::Display for EndpointId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:016x}", u64::from_be_bytes(self.0))
    }
}

/// Follows the release, and like it stays the same in every release, so that two can tell each other that they differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    pub run: EndpointId,
    pub sender: EndpointId,
    /// The sender's number in the run, or in an invitation the receiver's.
    pub host: usize,
}

/// What a packet says. Only a link's packets are sent again if lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    Link(Header),
    Invite,
    /// A worker's own time. The first one is its answer to an invitation.
    Ping(Nanos),
    /// The time in a ping, and the run's.
    Pong(Nanos, Nanos),
    Bye,
    /// The heartbeat of a process whose nodes keep its endpoint from running.
    Busy,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Rejection {
    Malformed,
    Release(Envelope, String),
}

pub fn pack(envelope: Envelope, signal: Signal, fragment: &[u8]) -> Bytes {
    let mut packet = Vec::with_capacity(MAX_OVERHEAD + fragment.len());
    packet.extend([0; 4]);
    // Nothing in it can fail to be written.
    let _ = postcard::to_extend(&(RELEASE, envelope, signal), &mut packet);
    packet.extend_from_slice(fragment);
    let checksum = crc32fast::hash(&packet[4..]);
    packet[..4].copy_from_slice(&checksum.to_le_bytes());
    packet.into()
}

pub fn unpack(packet: &Bytes) -> Result<(Envelope, Signal, Bytes), Rejection> {
    let (checksum, rest) = packet.split_first_chunk().ok_or(Rejection::Malformed)?;
    if packet.len() > MAX_FRAGMENT + MAX_OVERHEAD || u32::from_le_bytes(*checksum) != crc32fast::hash(rest) {
        return Err(Rejection::Malformed);
    }
    let ((release, envelope), rest) = postcard::take_from_bytes::<(&str, _)>(rest).or(Err(Rejection::Malformed))?;
    if release != RELEASE {
        return Err(Rejection::Release(envelope, release.chars().take(32).collect()));
    }
    let (signal, fragment) = postcard::take_from_bytes(rest).or(Err(Rejection::Malformed))?;
    Ok((envelope, signal, packet.slice_ref(fragment)))
}

//! What travels between hosts.

use bytes::Bytes;

use super::paths::Path;
use crate::graph::NodeId;
use crate::runtime::packets::Signal;
use crate::runtime::{Message, Nanos};

/// Something that does not go straight into an inbox at the end of its next link.
pub(super) struct Transit {
    pub contents: Contents,
    pub bytes: usize,
    pub path: Option<Path>,
    /// How many links of the path lie behind it.
    pub hops: usize,
}

pub(super) enum Contents {
    /// `frame` is the first in it, here and below.
    Message {
        from: NodeId,
        to: NodeId,
        frame: u64,
        message: Message,
    },
    /// One sensor route's part of a batch, on the first or second of its paths.
    Readings {
        route: usize,
        number: u64,
        frame: u64,
        leg: usize,
    },
    /// What left together.
    Bundle(Vec<Transit>),
    Packet(Box<Packet>),
    /// The state of its nodes, for a worker that has come back.
    Setup {
        host: usize,
    },
}

impl Transit {
    pub fn new(contents: Contents, bytes: usize, path: Option<Path>) -> Self {
        Self { contents, bytes, path, hops: 0 }
    }
}

/// One message through the NATS server.
pub(super) struct Packet {
    pub connection: usize,
    /// See `End::session`.
    pub session: u32,
    pub sent: Nanos,
    pub signal: Signal,
    pub fragment: Bytes,
}

//! The ways that messages take between hosts.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::routing::Router;
use crate::graph::NodeId;
use crate::runtime::Nanos;

/// The way from one host to another.
#[derive(Clone, Copy)]
pub(crate) enum Path {
    /// One link.
    Direct(u32),
    /// A position in `Cluster::relayed`.
    Relayed(u32),
    /// A position in `Cluster::connections`.
    Connection(u32),
}

/// A path through other hosts, each of which receives a whole message before it passes it on.
pub(super) struct RelayedPath {
    pub ends: (usize, usize),
    pub links: Vec<u32>,
    /// The partitions that name its two ends.
    pub partitions: Vec<Range<Nanos>>,
}

/// The tasks on other hosts that one node sends to and the path to each, in order of address.
pub(crate) type Routes = SmallVec<(u32, Path), 5>;

/// The path that one node's `routes` give for an address, unless that is on the same host.
#[inline]
pub(crate) fn route(routes: &[(u32, Path)], to: NodeId) -> Option<Path> {
    routes.binary_search_by_key(&(to as u32), |&(peer, _)| peer).ok().map(|found| routes[found].1)
}

/// Numbers the keys that it is given, in order of first sight.
pub(super) struct Interner<K>(BTreeMap<K, usize>, pub Vec<K>);

impl<K: Ord + Clone> Interner<K> {
    pub fn new() -> Self {
        Self(BTreeMap::new(), Vec::new())
    }

    pub fn of(&mut self, key: K) -> usize {
        *self.0.entry(key).or_insert_with_key(|key| {
            self.1.push(key.clone());
            self.1.len() - 1
        })
    }
}

/// One direction between two hosts, on which what is sent at one instant leaves together.
pub(super) struct Connection {
    pub ends: (usize, usize),
    pub path: Path,
}

/// Numbers the links and paths between hosts as they are asked for.
pub(super) struct PathBuilder {
    pub router: Router,
    pub links: Interner<(usize, usize)>,
    pub relayed: Vec<RelayedPath>,
    /// Where hosts are workers, these come in pairs: one direction, and then the other.
    pub connections: Vec<Connection>,
    has_workers: bool,
    /// Whether each host holds its messages.
    holds: Vec<bool>,
    known: BTreeMap<(usize, usize), Path>,
}

impl PathBuilder {
    pub fn new(router: Router, has_workers: bool, holds: Vec<bool>) -> Self {
        let (relayed, connections, known) = Default::default();
        Self { router, links: Interner::new(), relayed, connections, has_workers, holds, known }
    }

    pub fn path(&mut self, from: usize, to: usize) -> Path {
        if let Some(&path) = self.known.get(&(from, to)) {
            return path;
        }
        for ends in [(from, to)].into_iter().chain(self.has_workers.then_some((to, from))) {
            let mut path = self.over_links(ends);
            if self.has_workers || self.holds[from] {
                self.connections.push(Connection { ends, path });
                path = Path::Connection(self.connections.len() as u32 - 1);
            }
            self.known.insert(ends, path);
        }
        self.known[&(from, to)]
    }

    fn over_links(&mut self, ends @ (from, to): (usize, usize)) -> Path {
        let relays = self.router.relays(from, to);
        if relays.is_empty() {
            return Path::Direct(self.links.of(ends) as u32);
        }
        let hosts = [&[from], &relays[..], &[to]].concat();
        let links = hosts.windows(2).map(|pair| self.links.of((pair[0], pair[1])) as u32).collect();
        self.relayed.push(RelayedPath { ends, links, partitions: Vec::new() });
        Path::Relayed(self.relayed.len() as u32 - 1)
    }
}

//! Finds paths along the links that a scenario declares.

use std::collections::{BTreeMap, VecDeque};

/// One end of an entry of `[[links]]`: the entry's position, and 0 or 1.
pub(super) type End = (usize, usize);

/// Which hosts the entries of `[[links]]` join.
///
/// Hosts that are named by the same ends form a class, and paths are searched among classes. So the cost does not grow with
/// the size of a group.
pub(super) struct Router {
    class_of: Vec<usize>,
    classes: Vec<Class>,
    /// The classes at both ends of each entry.
    entries: Vec<[Vec<usize>; 2]>,
    /// For each class that was searched from, the step by which every class is reached.
    searches: BTreeMap<usize, Vec<Step>>,
}

struct Class {
    /// In order of declaration.
    ends: Vec<End>,
    /// The member that relays messages.
    first_host: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Unreached,
    Direct,
    Through(usize),
}

impl Router {
    /// `declared` holds the hosts at both ends of each entry.
    pub fn new(hosts: usize, declared: &[[Vec<usize>; 2]]) -> Self {
        let mut ends_of = vec![Vec::new(); hosts];
        for (entry, sides) in declared.iter().enumerate() {
            for (side, named) in sides.iter().enumerate() {
                named.iter().for_each(|&host| ends_of[host].push((entry, side)));
            }
        }
        let (mut known, mut classes) = (BTreeMap::new(), Vec::new());
        let mut entries = vec![[Vec::new(), Vec::new()]; declared.len()];
        let classify = |(first_host, ends): (usize, Vec<End>)| {
            *known.entry(ends).or_insert_with_key(|ends| {
                ends.iter().for_each(|&(entry, side)| entries[entry][side].push(classes.len()));
                classes.push(Class { ends: ends.clone(), first_host });
                classes.len() - 1
            })
        };
        let class_of = ends_of.into_iter().enumerate().map(classify).collect();
        Self { class_of, classes, entries, searches: BTreeMap::new() }
    }

    /// The last entry that names both hosts, and the end of it at which `from` is.
    pub fn link(&self, from: usize, to: usize) -> Option<End> {
        let [here, there] = [from, to].map(|host| &self.classes[self.class_of[host]].ends);
        let joining = here.iter().filter(|&&(entry, side)| there.binary_search(&(entry, 1 - side)).is_ok());
        joining.copied().max_by_key(|&(entry, side)| (entry, 1 - side))
    }

    /// Whether two hosts that are next to each other on a path both have links, and yet none joins them.
    pub fn is_broken(&self, from: usize, to: usize) -> bool {
        self.link(from, to).is_none()
            && [from, to].iter().all(|&host| !self.classes[self.class_of[host]].ends.is_empty())
    }

    /// The hosts between two others on a path with the fewest links. There are none if no path joins them.
    pub fn relays(&mut self, from: usize, to: usize) -> Vec<usize> {
        let Self { class_of, classes, entries, searches } = self;
        let steps = searches.entry(class_of[from]).or_insert_with_key(|&start| search(classes, entries, start));
        let (mut relays, mut class) = (Vec::new(), class_of[to]);
        while let Step::Through(before) = steps[class] {
            relays.push(classes[before].first_host);
            class = before;
        }
        relays.reverse();
        relays
    }
}

/// A breadth-first search, which follows each entry at most once in each direction.
fn search(classes: &[Class], entries: &[[Vec<usize>; 2]], start: usize) -> Vec<Step> {
    let (mut steps, mut followed) = (vec![Step::Unreached; classes.len()], vec![[false; 2]; entries.len()]);
    let mut queue = VecDeque::from([(start, Step::Direct)]);
    while let Some((class, step)) = queue.pop_front() {
        for &(entry, side) in &classes[class].ends {
            if std::mem::replace(&mut followed[entry][side], true) {
                continue;
            }
            for &next in &entries[entry][1 - side] {
                if steps[next] == Step::Unreached {
                    steps[next] = step;
                    queue.push_back((next, Step::Through(next)));
                }
            }
        }
    }
    steps
}

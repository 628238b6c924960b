//! The run's side: it finds the workers that have sensors, and makes one input of their rows.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::join::{Queue, next_row};
use crate::graph::{Each, matching_names};
use crate::io::{self, Block, Columns, Opened, Reader, Source};
use crate::remote::transport::{
    ControlMessage, Endpoint, EndpointId, Envelope, Event, OUTAGE_FACTOR, Offer, RUN, Row, SensorMessage, Server,
    Signal, TICK, sensors_subject,
};
use crate::scenario::{Host, Scenario};
use crate::stream::name_key;
use crate::{Error, Result};

/// How many rows a worker may be ahead, before it finishes the block that it has begun.
const WINDOW: u32 = 2048;

/// Returns the joined input once the workers of all hosts with `sensors` have answered. Those of a group are not known
/// beforehand, so they have all of the time to `wait`.
pub(in crate::remote) async fn gather(
    server: Server,
    scenario: Scenario,
    wait: Duration,
    silence: Duration,
) -> Result<Reader> {
    let (answer, answered) = oneshot::channel();
    // A reader blocks, so its rows must not depend on the caller's runtime.
    server.thread.clone().spawn(async move {
        let run = EndpointId::random();
        let mut gatherer = match Endpoint::open(server, Envelope { run, sender: run, host: RUN }).await {
            Ok(endpoint) => Gatherer::new(endpoint, &scenario, silence),
            Err(error) => return drop(answer.send(Err(error))),
        };
        let (rows, joined) = mpsc::channel(WINDOW as usize);
        let (server, found) = (gatherer.endpoint.server.clone(), gatherer.find(wait).await);
        let ending = match found {
            Ok(columns) => {
                let _ = answer.send(Ok(Reader::of(Opened::new(columns, Joined { rows: joined, _server: server }))));
                gatherer.join(&rows).await
            }
            Err(error) => {
                gatherer.release().await;
                return drop(answer.send(Err(error)));
            }
        };
        gatherer.release().await;
        if let Err(error) = ending {
            let _ = rows.send(Err(error)).await;
        }
    });
    answered.await.or(Err(Error::Stopped))?
}

struct Gatherer {
    endpoint: Endpoint,
    /// The scenario's tables that have sensors.
    tables: Vec<(String, Host)>,
    silence: Duration,
    /// Under the free schedule, for how many ticks a row waits for those of other hosts.
    patience: Option<u64>,
    /// What each worker has offered, by its number.
    offers: BTreeMap<usize, Offer>,
    /// Once they are all known: the workers in the order of their names, and the rows of each.
    members: Vec<Member>,
    queues: Vec<Queue>,
    ticks: u64,
    late_rows: u64,
}

struct Member {
    number: usize,
    offer: Offer,
    /// The positions of the channels that the scenario gives its host.
    columns: Vec<usize>,
    has_ended: bool,
}

impl Gatherer {
    fn new(endpoint: Endpoint, scenario: &Scenario, silence: Duration) -> Self {
        let tables = scenario.spec.hosts.clone().into_iter().filter(|(_, host)| !host.sensors.is_empty()).collect();
        let patience = scenario.free_deadline().map(|deadline| deadline.div_duration_f64(TICK).ceil() as u64 + 1);
        let (offers, members, queues) = Default::default();
        Self { endpoint, tables, silence, patience, offers, members, queues, ticks: 0, late_rows: 0 }
    }

    async fn find(&mut self, wait: Duration) -> Result<Columns> {
        if self.tables.is_empty() {
            return Err(Error::Config("no host of the scenario has `sensors`, so no worker has any input".into()));
        }
        let lacking = |this: &Self| -> Vec<String> {
            let has_worker = |table: &&(String, Host)| this.offers.values().any(|offer| is_member(table, &offer.host));
            this.tables.iter().filter(|table| !has_worker(table)).map(|(name, _)| name.clone()).collect()
        };
        let has_groups = self.tables.iter().any(|(_, host)| host.each.is_some());
        while (has_groups || !lacking(self).is_empty()) && TICK.mul_f64(self.ticks as f64) <= wait.max(2 * TICK) {
            let event = self.endpoint.next().await?;
            self.handle(event)?;
        }
        if let hosts @ [_, ..] = &lacking(self)[..] {
            return Err(Error::NoWorker { hosts: hosts.iter().map(|host| format!("{host} with an input")).collect() });
        }
        self.select()
    }

    /// Settles which channels come from each worker, and asks for their rows.
    fn select(&mut self) -> Result<Columns> {
        let mut offers: Vec<_> = self.offers.clone().into_iter().collect();
        offers.sort_by(|(_, one), (_, other)| one.host.cmp(&other.host));
        let (mut joined, mut owners) = (Columns::default(), BTreeMap::new());
        for (number, offer) in offers {
            let Some(table) = self.tables.iter().find(|table| is_member(table, &offer.host)) else { continue };
            let columns = claimed(table, &offer);
            let refuse = |problem| Err(Error::Host { host: offer.host.clone(), problem });
            if columns.is_empty() {
                return refuse(format!("its input has none of its sensors, but {}", offer.channels.join(", ")));
            } else if !self.members.is_empty() && joined.time.is_some() != offer.time.is_some() {
                return refuse("the inputs of all workers must have times, or none".into());
            }
            for channel in columns.iter().map(|&column| &offer.channels[column]) {
                if let Some(other) = owners.insert(channel.clone(), offer.host.clone()) {
                    return refuse(format!("channel {channel:?} is also in the input of {other}"));
                }
                joined.channels.push(channel.clone());
            }
            joined.time = joined.time.or(offer.time.clone());
            self.queues.push(Queue::new(columns.len()));
            self.members.push(Member { number, offer, columns, has_ended: false });
            self.start(self.members.len() - 1);
        }
        self.endpoint.set_patience(self.silence, None);
        Ok(joined)
    }

    fn start(&mut self, member: usize) {
        let Member { number, columns, .. } = &self.members[member];
        for message in [SensorMessage::Select(columns.clone(), self.silence), SensorMessage::Demand(WINDOW)] {
            self.endpoint.send_control(*number, &ControlMessage::Sensors(message));
        }
    }

    /// Passes rows on until every input has ended, or the reader is gone.
    async fn join(&mut self, rows: &mpsc::Sender<Result<Row>>) -> Result<()> {
        let mut next = None;
        loop {
            let overdue = self.patience.and_then(|patience| self.ticks.checked_sub(patience));
            while let Some(row) = next.take().or_else(|| next_row(&mut self.queues, overdue)) {
                let Ok(room) = rows.try_reserve() else {
                    next = Some(row);
                    break;
                };
                room.send(Ok(row));
            }
            if rows.is_closed() || next.is_none() && self.members.iter().all(|member| member.has_ended) {
                return Ok(());
            }
            for (queue, member) in
                self.queues.iter_mut().zip(&self.members).filter(|(queue, _)| queue.used >= WINDOW / 4)
            {
                let demand = SensorMessage::Demand(std::mem::take(&mut queue.used));
                self.endpoint.send_control(member.number, &ControlMessage::Sensors(demand));
            }
            tokio::select! {
                event = self.endpoint.next() => self.handle(event?)?,
                _ = rows.reserve(), if next.is_some() => {}
            }
        }
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        let member = |number: usize| self.members.iter().position(|member| member.number == number);
        match event {
            Event::Tick => self.tick()?,
            // The first packet of a worker. What it held is sent again.
            Event::Signal(from, Signal::Link(_)) if from.host != RUN => {
                let is_vacant =
                    member(from.host).is_some_and(|at| !self.queues[at].is_open && !self.members[at].has_ended);
                if is_vacant || self.members.is_empty() && self.endpoint.id(from.host).is_none() {
                    self.endpoint.add_peer(from.host, from.sender);
                } else if self.endpoint.silence(from.host) <= TICK || member(from.host).is_none() {
                    self.endpoint.signal(from.sender.subject(), self.endpoint.me, Signal::Bye);
                }
            }
            Event::ControlMessage(number, control) => match (member(number), control) {
                (None, ControlMessage::Sensors(SensorMessage::Offer(offer))) => drop(self.offers.insert(number, offer)),
                (Some(at), ControlMessage::Sensors(SensorMessage::Offer(offer))) if offer == self.members[at].offer => {
                    self.queues[at].reopen();
                    self.start(at);
                }
                (Some(at), ControlMessage::Sensors(SensorMessage::Offer(_))) => {
                    return Err(self.failure(at, "its new worker has an input with other columns".into()));
                }
                (Some(at), ControlMessage::Sensors(SensorMessage::Rows(rows))) => {
                    self.queues[at].is_open = true;
                    self.late_rows += self.queues[at].extend(rows, self.ticks);
                }
                (Some(at), ControlMessage::Finished) => {
                    (self.queues[at].is_open, self.members[at].has_ended) = (false, true)
                }
                (Some(at), ControlMessage::Failed(problem)) => return Err(self.failure(at, problem)),
                _ => {}
            },
            Event::Broken(number, problem) => {
                member(number).map_or(Ok(()), |at| Err(self.failure(at, format!("it sent {problem}"))))?;
            }
            Event::Signal(..) | Event::Release(..) => {}
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        let Self { endpoint, silence, patience, .. } = self;
        self.ticks += 1;
        if patience.is_none() && endpoint.outage > silence.saturating_mul(OUTAGE_FACTOR) {
            return Err(endpoint.server.error(format_args!("out of reach for {} s", endpoint.outage.as_secs())));
        }
        let mut invited: Vec<&String> =
            self.tables.iter().map(|(name, _)| name).filter(|_| self.members.is_empty()).collect();
        for (Member { number, offer, .. }, queue) in
            self.members.iter().zip(&mut self.queues).filter(|(it, _)| !it.has_ended)
        {
            let error = || Error::Silent { host: offer.host.clone() };
            if endpoint.silence(*number) <= *silence {
                continue;
            } else if patience.is_none() && endpoint.silence(*number) > endpoint.server.time_to_blame(*silence) {
                return Err(error());
            } else if patience.is_some() {
                std::mem::take(&mut queue.is_open).then(|| endpoint.server.log(error()));
                invited.push(&offer.host);
            }
        }
        for name in invited {
            endpoint.signal(sensors_subject(name)?, endpoint.me, Signal::Invite);
        }
        Ok(())
    }

    fn failure(&self, member: usize, problem: String) -> Error {
        Error::Host { host: self.members[member].offer.host.clone(), problem }
    }

    async fn release(&mut self) {
        if self.late_rows > 0 {
            self.endpoint.server.log(format_args!("{} rows of workers came after their deadline", self.late_rows));
        }
        self.endpoint.say_bye(self.silence).await;
    }
}

fn is_member((name, host): &(String, Host), worker: &str) -> bool {
    worker
        .strip_prefix(name)
        .is_some_and(|rest| if host.each.is_some() { rest.starts_with('/') } else { rest.is_empty() })
}

/// The positions of the channels in an offer that its host measures.
fn claimed((name, host): &(String, Host), offer: &Offer) -> Vec<usize> {
    let is_claimed = |channel: &str| {
        let matches =
            |word: &String| matches!(&**word, "all" | "rest") || matching_names(word, [channel].into_iter()).is_some();
        host.sensors.iter().any(matches)
            && (host.each != Some(Each::Channel) || offer.host == format!("{name}/{}", name_key(channel)))
    };
    (0..offer.channels.len()).filter(|&column| is_claimed(&offer.channels[column])).collect()
}

/// The joined rows, for a reader.
struct Joined {
    rows: mpsc::Receiver<Result<Row>>,
    /// Keeps the thread on which they are gathered.
    _server: Server,
}

impl Source for Joined {
    fn next(&mut self, block: &mut Block, wait: bool) -> std::result::Result<bool, io::Error> {
        let row = if wait { pollster::block_on(self.rows.recv()) } else { self.rows.try_recv().ok() };
        let Some(row) = row.transpose().map_err(|error| io::Error::Broker(error.to_string()))? else {
            return Ok(false);
        };
        block.values.extend(row.values);
        block.push_time(row.time.map(|(nanos, offset)| io::Moment { nanos, offset }));
        if !row.stamp.is_empty() {
            block.stamps.push(&row.stamp);
        }
        Ok(true)
    }
}

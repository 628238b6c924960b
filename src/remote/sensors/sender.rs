//! A worker's side: it offers its input to one run after another.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;

use futures_core::Stream;
use tokio::sync::mpsc;

use crate::io::{Block, Reader};
use crate::remote::transport::{
    ControlMessage, Endpoint, EndpointId, Envelope, Event, OUTAGE_FACTOR, Offer, RUN, Row, SILENCE, SensorMessage,
    Server, Signal, sensors_subject, unpack,
};
use crate::{Error, Result};

type Blocks = mpsc::Receiver<std::result::Result<Block, String>>;

/// Serves the runs that ask for the sensors of `host`. Each gets the rows that no earlier one has taken.
pub(in crate::remote) async fn send_input(server: Server, host: String, mut reader: Reader) -> Result<Infallible> {
    let columns = reader.columns();
    if columns.channels.is_empty() {
        return Err(Error::Config("a worker's input must have named channels, so it cannot be images".into()));
    }
    let offer = Offer { host, channels: columns.channels.clone(), time: columns.time.clone() };
    let (read, mut blocks) = mpsc::channel(1);
    let reading = move || {
        std::iter::from_fn(|| reader.read().transpose())
            .try_for_each(|block| read.blocking_send(block.map_err(|error| error.to_string())).ok())
    };
    std::thread::Builder::new().spawn(reading).map_err(|error| Error::Thread(error.into()))?;
    let mut last_run = None;
    loop {
        let mut invitations = server.subscribe(sensors_subject(&offer.host)?).await?;
        let run = loop {
            let packet = poll_fn(|context| Pin::new(&mut invitations).poll_next(context)).await;
            match unpack(&packet.ok_or_else(|| server.error("the connection was closed"))?.payload) {
                Ok((from, Signal::Invite, _)) if last_run != Some(from.run) => break from.run,
                _ => {}
            }
        };
        drop(invitations);
        // A worker that takes the place of another has the same name, and so the same number.
        let me = Envelope {
            run,
            sender: EndpointId::random(),
            host: crc32fast::hash(offer.host.as_bytes()).max(1) as usize,
        };
        let is_over = serve(Endpoint::open(server.clone(), me).await?, &offer, &mut blocks).await?;
        last_run = is_over.then_some(run);
    }
}

/// Returns whether the run has sent this worker away, and has not only fallen silent.
async fn serve(mut endpoint: Endpoint, offer: &Offer, blocks: &mut Blocks) -> Result<bool> {
    let send = |endpoint: &mut Endpoint, message| endpoint.send_control(RUN, &ControlMessage::Sensors(message));
    endpoint.add_peer(RUN, endpoint.me.run);
    send(&mut endpoint, SensorMessage::Offer(offer.clone()));
    let (mut columns, mut silence, mut wanted, mut has_ended) = (Vec::new(), SILENCE, 0_i64, false);
    loop {
        let event = tokio::select! {
            event = endpoint.next() => event?,
            block = blocks.recv(), if wanted > 0 && !has_ended => {
                has_ended = !matches!(block, Some(Ok(_)));
                match block {
                    Some(Ok(block)) => {
                        block.notes.iter().for_each(|note| endpoint.server.log(format_args!("note: {note}")));
                        wanted -= block.rows as i64;
                        // In small payloads, so that the first rows need not wait for all over a slow link.
                        for rows in rows(&block, &columns).chunks(32) {
                            send(&mut endpoint, SensorMessage::Rows(rows.to_vec()));
                        }
                    }
                    Some(Err(problem)) => endpoint.send_control(RUN, &ControlMessage::Failed(problem)),
                    None => endpoint.send_control(RUN, &ControlMessage::Finished),
                }
                continue;
            }
        };
        match event {
            Event::ControlMessage(RUN, ControlMessage::Sensors(SensorMessage::Select(chosen, allowed))) => {
                (columns, silence) = (chosen, allowed);
                endpoint.set_patience(silence, None);
                endpoint.server.log(format_args!("sending {} channels to a run", columns.len()));
            }
            Event::ControlMessage(RUN, ControlMessage::Sensors(SensorMessage::Demand(rows))) => {
                wanted = wanted.saturating_add(rows.into());
            }
            Event::Signal(from, Signal::Bye) if from.host == RUN => return Ok(true),
            Event::Tick if endpoint.silence(RUN) > silence.saturating_mul(2 * OUTAGE_FACTOR) => return Ok(false),
            _ => {}
        }
    }
}

fn rows(block: &Block, columns: &[usize]) -> Vec<Row> {
    let row = |(index, values): (usize, &[f64])| Row {
        time: block.times.get(index).map(|&time| (time, block.offsets.get(index).copied().unwrap_or(0))),
        stamp: block.stamps.get(index).unwrap_or_default().into(),
        values: columns.iter().map(|&column| values.get(column).copied().unwrap_or(f64::NAN)).collect(),
    };
    block.values.chunks((block.values.len() / block.rows).max(1)).enumerate().map(row).collect()
}

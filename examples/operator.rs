//! Plays an operator who answers every false alarm, and counts what that gains and costs.
//!
//! Each file is a table with a column `anomaly` of 0 or 1, which the network does not see.
//!
//! ```text
//! cargo run --release --example operator -- FILE...
//! ```

use std::collections::VecDeque;
use std::ops::Range;

use destin::io::{Options, Reader};
use destin::{Frames, IncidentStatus, Network, Time, Verdict};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// An alarm belongs to a fault from so many rows before it to so many after.
const MARGINS: (u64, u64) = (5, 100);

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Nothing,
    Accept,
    /// So many rows after the incident has closed.
    Normal(u64),
}

const ANSWERS: [(&str, Answer); 4] = [
    ("nothing", Answer::Nothing),
    ("`accept` at each false alarm", Answer::Accept),
    ("normal, as the incident closes", Answer::Normal(0)),
    ("normal, 2,000 rows later", Answer::Normal(2000)),
];

struct Recording {
    network: Network,
    frames: Vec<Frames>,
    /// With their margins.
    faults: Vec<Range<u64>>,
}

fn main() -> Result<()> {
    let recordings: Vec<_> = std::env::args().skip(1).map(|path| Recording::read(&path)).collect::<Result<_>>()?;
    let faults: usize = recordings.iter().map(|recording| recording.faults.len()).sum();
    println!("| answer | false alarms | faults found, of {faults} |\n|---|---|---|");
    for (name, answer) in ANSWERS {
        let (mut false_alarms, mut found) = (0, 0);
        for recording in &recordings {
            let alarms = recording.alarms(answer)?;
            false_alarms += alarms.iter().filter(|&&row| recording.is_healthy(row, row)).count();
            found += recording.faults.iter().filter(|fault| alarms.iter().any(|row| fault.contains(row))).count();
        }
        println!("| {name} | {false_alarms} | {found} |");
    }
    Ok(())
}

impl Recording {
    fn read(path: &str) -> Result<Self> {
        let mut options = Options::default();
        options.label = Some("anomaly".into());
        let mut reader = Reader::open(path, &options)?;
        let (channels, mut frames, mut is_faulty) = (reader.channels(), Vec::new(), Vec::new());
        while let Some(block) = reader.read()? {
            is_faulty.extend(block.labels.iter().map(|label| label.starts_with('1')));
            for (row, values) in block.values.chunks(channels.count()).enumerate() {
                frames.push(Frames::from(values).times(block.times.get(row).copied().map(Time)));
            }
        }
        let (mut faults, mut end) = (Vec::new(), 0);
        for run in is_faulty.chunk_by(bool::eq) {
            let start = end;
            end += run.len() as u64;
            faults.extend(run[0].then(|| u64::saturating_sub(start, MARGINS.0)..end + MARGINS.1));
        }
        Ok(Self { network: Network::new(channels), frames, faults })
    }

    fn is_healthy(&self, first: u64, last: u64) -> bool {
        self.faults.iter().all(|fault| last < fault.start || fault.end <= first)
    }

    /// The rows that have an alarm.
    fn alarms(&self, answer: Answer) -> Result<Vec<u64>> {
        let (mut network, mut alarms) = (self.network.clone().sequential()?, Vec::new());
        // When each verdict is due, and its incident.
        let mut verdicts = VecDeque::new();
        for frame in &self.frames {
            let result = network.process(frame.clone())?.remove(0);
            alarms.extend(result.alarm.then_some(result.row));
            if answer == Answer::Accept && result.alarm && self.is_healthy(result.row, result.row) {
                network.accept();
            } else if let Answer::Normal(delay) = answer {
                let closed = result.events().filter(|incident| incident.status == IncidentStatus::Closed);
                let healthy = closed.filter(|incident| self.is_healthy(incident.start.row, incident.end.row));
                verdicts.extend(healthy.map(|incident| (result.row + delay, incident.id)));
            }
            while let Some((_, incident)) = verdicts.pop_front_if(|(due, _)| *due <= result.row) {
                network.feedback(incident, Verdict::Normal)?;
            }
        }
        Ok(alarms)
    }
}

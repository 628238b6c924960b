//! Readings from an MQTT broker, and results back to it, by MQTT 3.1.1.
//!
//! A message is one number, whose channel is the topic, or a JSON object with a channel for each number in it. Its time
//! is when it arrived. The connection lives on a thread of its own, which reconnects for as long as it has to.

mod address;
mod connection;
mod inbox;
mod messages;
mod outbox;
mod payload;
mod subscription;
mod tls;

pub use connection::Session;
pub use subscription::Subscription;

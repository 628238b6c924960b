use crate::trace::event::{Event, Kind};
use crate::trace::header::Header;

/// Sends an event to the application's `tracing` subscriber. The targets and field names are documented and stable.
pub(crate) fn log_event(header: &Header, event: &Event) {
    macro_rules! log {
        ($level:ident, $target:literal, $($more:tt)*) => {
            tracing::$level!(
                target: $target,
                node = header.name(event.task),
                layer = header.tasks[event.task as usize].layer,
                frame = event.frame,
                count = event.count,
                peer = event.kind.peer().map(|peer| header.name(peer)),
                $($more)*
            )
        };
    }
    let name = event.kind.name();
    match event.kind {
        Kind::Send { payload, .. } | Kind::Receive { payload, .. } => {
            log!(trace, "destin::message", kind = payload.name(), "{name}")
        }
        Kind::Update { took, .. } => log!(trace, "destin::node", kind = name, ns = took, "{name}"),
        Kind::Start | Kind::Stop => log!(debug, "destin::node", kind = name, "{name}"),
        Kind::Missed { .. } | Kind::Late { .. } | Kind::Shed | Kind::Restart | Kind::Crash => {
            log!(debug, "destin::fault", kind = name, "{name}")
        }
        _ => {}
    }
}

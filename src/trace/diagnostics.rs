use super::{Event, Header, Kind};

/// Tells the application's `tracing` subscriber of an event. The targets and field names are documented and stable.
pub(crate) fn announce(header: &Header, event: &Event) {
    macro_rules! tell {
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
        Kind::Send { cargo, .. } | Kind::Receive { cargo, .. } => {
            tell!(trace, "destin::message", kind = cargo.name(), "{name}")
        }
        Kind::Update { took, .. } => tell!(trace, "destin::node", kind = name, ns = took, "{name}"),
        Kind::Start | Kind::Stop => tell!(debug, "destin::node", kind = name, "{name}"),
        Kind::Missed { .. } | Kind::Late { .. } | Kind::Shed | Kind::Restart | Kind::Crash => {
            tell!(debug, "destin::fault", kind = name, "{name}")
        }
        Kind::Advised { .. } | Kind::Result { .. } | Kind::Cause { .. } | Kind::Gap { .. } | Kind::Clock { .. } => {}
    }
}

/// Why a network cannot take some input. The network itself carries on.
#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum FrameError {
    #[error("a frame has {found} values, but the network has {expected} channels")]
    Width { found: usize, expected: usize },
    #[error("{found} {what} do not fit {rows} frames")]
    Length { what: &'static str, found: usize, rows: usize },
    #[error("a pixel is not a whole number from 0 to 255; for other ranges, set `view = \"raw\"` under [grid]")]
    NotBytes,
    #[error("there is no channel named {0:?}")]
    UnknownChannel(String),
    #[error("readings need a period: set one with `Network::period`")]
    NoPeriod,
    #[error("labels need a classifier: turn it on with `Network::classify`")]
    NoClassifier,
    #[error(
        "a setting such as `false_alarms` is given in time, and these rows have no times: give it in rows, as in \"1/20000 rows\" or 20"
    )]
    NoTimes,
}

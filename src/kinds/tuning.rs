//! The numbers that were chosen by measurement on the path to `score` and `alarm` in the default network.
//!
//! A *z-score* is a distance from a running mean in running standard deviations. A *ratio* is a z-score divided by the
//! threshold that it must pass for an alarm.

pub(crate) struct Tuning {
    /// Rows over which noise is smoothed, and a score falls.
    pub fast: f32,
    /// Rows that tell a lasting change from a spike.
    pub brief: f32,
    /// Rows that the way from one mode to another may take.
    pub transition: f32,
    /// Rows without evidence after which something is over: an incident, or a visit to a mode.
    pub quiet: f32,
    /// Rows that the level of noise averages over.
    pub slow: f32,
    /// Rows until a new network's score has its full weight.
    pub ramp: f32,
    /// Rows until a tower has half of its own.
    pub maturity: f32,
    /// Rows that a running statistic averages over, at most.
    pub memory: f32,
    /// How many observations a prior estimate counts for.
    pub prior: f32,
    /// A value is learned as no more than this z-score.
    pub clip: f32,

    /// The least spread of anything measured on a channel, as a share of its smallest step.
    pub quantum: f32,
    /// The least spread of a channel's offset from an expected value, as a share of the channel's own.
    pub resolution: f32,
    /// The least spread of a smoothed distance that is itself in standard deviations.
    pub departure: f32,

    /// The z-score from which a signal adds to the score.
    pub margin: f32,
    /// What each further unit of it adds.
    pub weight: f32,
    /// How many times as much a channel adds that has turned smooth, and how many times less the clock adds.
    pub emphasis: f32,
    /// What an open incident adds.
    pub incident_weight: f32,

    /// The threshold for a signal whose peaks are those of Gaussian noise.
    pub threshold: f32,
    /// Peaks above those are taken to grow as this power of the time watched.
    pub tail: f32,
    /// Among how many independent signals a channel's budget of false alarms is shared.
    pub signals: f32,
    /// The scale of the exponential tail of the sum of all contributions: as a share of its ordinary peak, and for each root
    /// of a channel.
    pub joint_tail: f32,
    pub joint_floor: f32,
    /// The factor by which one level is clearly above another.
    pub clearly: f32,
    /// The ratio that keeps an incident open.
    pub release: f32,
    /// How many times stronger an open incident must get for another alarm.
    pub escalation: f32,

    /// The step size of the autoregression.
    pub learning_rate: f32,
    /// The ridge of the regression between channels, for each channel of the group.
    pub ridge: f32,
    /// The weight of each sample in a shape, relative to the next newer one.
    pub decay: f32,
    /// The share of its observations that start a state in an experienced shape node.
    pub turnover: f32,
    /// The share of the distance at which it started that a shape's state takes as its first spread.
    pub tolerance: f32,
    /// The share of its own z-score and of its child's evidence that a shape node takes as evidence.
    pub pooling: f32,
    /// The least spread of a mode, as a share of the channel's.
    pub mode_width: f32,
    /// The distance, in a mode's standard deviations, from which a reading starts another mode.
    pub mode_novelty: f32,
}

pub(crate) const TUNING: Tuning = Tuning {
    fast: 3.0,
    brief: 8.0,
    transition: 25.0,
    quiet: 64.0,
    slow: 256.0,
    ramp: 1000.0,
    maturity: 3000.0,
    memory: 20_000.0,
    prior: 4.0,
    clip: 3.5,

    quantum: 0.4,
    resolution: 0.035,
    departure: 0.11,

    margin: 2.0,
    weight: 0.2,
    emphasis: 5.0,
    incident_weight: 4.0,

    threshold: 6.0,
    tail: 0.38,
    signals: 5.0,
    joint_tail: 0.07,
    joint_floor: 0.4,
    clearly: 1.5,
    release: 0.5,
    escalation: 3.0,

    learning_rate: 0.012,
    ridge: 0.01,
    decay: 0.93,
    turnover: 0.01,
    tolerance: 0.8,
    pooling: 0.72,
    mode_width: 0.2,
    mode_novelty: 4.0,
};

/// The observations that a statistic needs before it means anything.
pub(crate) const SAMPLE: f32 = 32.0;

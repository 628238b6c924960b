//! The simple methods that the network is compared with. Unlike it, they are told where training ends.

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};

/// How many past values the linear forecast reads.
const ORDER: usize = 16;

/// Each row's Mahalanobis distance from the first `train` rows.
pub fn mahalanobis(values: &Array2<f64>, train: usize) -> Vec<f64> {
    let known = values.slice(s![..train, ..]);
    let spreads = known.std_axis(Axis(0), 0.0).mapv(|spread| if spread > 1e-9 { spread } else { 1.0 });
    let standard = (values - known.sum_axis(Axis(0)) / train as f64) / spreads;
    let known = standard.slice(s![..train, ..]);
    let precision = inverse(known.t().dot(&known) / (train - 1) as f64, 1e-3);
    (standard.dot(&precision) * &standard).sum_axis(Axis(1)).sqrt().to_vec()
}

/// An exponential average that gives each new value the weight `rate`.
pub fn smoothed(values: &[f64], rate: f64) -> Vec<f64> {
    let means = values.iter().scan(0.0, |mean, value| {
        *mean += rate * (value - *mean);
        Some(*mean)
    });
    means.collect()
}

/// How many standard deviations each value lies from its channel's mean so far.
pub fn z_scores(values: &Array2<f64>) -> Array2<f64> {
    let mut scores = values.clone();
    for channel in scores.columns_mut() {
        let (mut mean, mut squares) = (0.0, 0.0);
        for (count, value) in (1..).map(f64::from).zip(channel) {
            let offset = *value - mean;
            mean += offset / count;
            squares += offset * (*value - mean);
            *value = (*value - mean).abs() / ((squares / count).sqrt() + 1e-9);
        }
    }
    scores
}

/// A forecast of each value, by a least-squares autoregression on the first `train`.
pub fn autoregression(series: ArrayView1<'_, f64>, train: usize) -> Array1<f64> {
    let pasts = Array2::from_shape_fn((series.len(), ORDER), |(row, lag)| series[row.saturating_sub(lag + 1)]);
    let pasts = concatenate![Axis(1), pasts, Array2::ones((series.len(), 1))];
    let known = pasts.slice(s![..train, ..]);
    let weights = inverse(known.t().dot(&known), 1e-6).dot(&known.t().dot(&series.slice(s![..train])));
    pasts.dot(&weights)
}

/// Inverts a symmetric matrix with `ridge` added to its diagonal, by sweeping each pivot in turn.
fn inverse(mut matrix: Array2<f64>, ridge: f64) -> Array2<f64> {
    matrix.diag_mut().mapv_inplace(|value| value + ridge);
    for at in 0..matrix.nrows() {
        let pivot = std::mem::replace(&mut matrix[[at, at]], 1.0);
        let swept = &matrix.row(at) / pivot;
        for mut row in matrix.rows_mut() {
            let factor = std::mem::take(&mut row[at]);
            row.scaled_add(-factor, &swept);
        }
        matrix.row_mut(at).assign(&swept);
    }
    matrix
}

//! Units that are written with each number, as in `61.9 °C`.

const LONGEST: usize = 12;
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];
const PREFIXES: &[(&str, f64)] = &[
    ("", 1.0),
    ("p", 1e-12),
    ("n", 1e-9),
    ("µ", 1e-6),
    ("μ", 1e-6),
    ("u", 1e-6),
    ("m", 1e-3),
    ("c", 1e-2),
    ("h", 1e2),
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("Ki", 1024.0),
    ("Mi", 1_048_576.0),
    ("Gi", 1_073_741_824.0),
    ("Ti", 1_099_511_627_776.0),
];
const SECONDS: &[(&str, f64)] = &[
    ("ns", 1e-9),
    ("µs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("h", 3600.0),
    ("hour", 3600.0),
    ("day", 86_400.0),
];

/// The number and the unit, if the cell could be these two.
pub(super) fn split(cell: &str) -> Option<(&str, &str)> {
    if let Some(number) = cell.strip_prefix(CURRENCIES) {
        return Some((number.trim(), &cell[..cell.len() - number.len()]));
    }
    let in_number = |&(at, symbol): &(usize, char)| {
        let is_exponent =
            || cell[at + 1..].trim_start_matches(['+', '-']).starts_with(|next: char| next.is_ascii_digit());
        symbol.is_ascii_digit()
            || symbol.is_whitespace()
            || "+-\u{2212}.,'".contains(symbol)
            || "eE".contains(symbol) && is_exponent()
    };
    let (number, unit) = cell.split_at(cell.char_indices().find(|symbol| !in_number(symbol))?.0);
    // The only digits in a unit are powers, as in m3/h.
    let is_word = !unit.contains(|symbol: char| symbol.is_control() || "01456789:;,".contains(symbol));
    let starts_well = unit.starts_with(|first: char| first.is_alphabetic() || !first.is_ascii() || first == '%');
    (is_word && starts_well && unit.chars().count() <= LONGEST && unit.split(' ').count() <= 2)
        .then_some((number.trim(), unit))
}

/// How many of `to` make one `from`. Dashboards switch between `W` and `kW` from row to row.
pub(super) fn factor(from: &str, to: &str) -> Option<f64> {
    let seconds = |unit: &str| {
        SECONDS
            .iter()
            .find(|(name, _)| *name == unit || name.len() > 2 && unit.strip_suffix('s') == Some(name))
            .map(|found| found.1)
    };
    if from == to {
        return Some(1.0);
    } else if let Some((from, to)) = seconds(from).zip(seconds(to)) {
        return Some(from / to);
    }
    bases(from).find_map(|(base, size)| bases(to).find(|other| other.0 == base).map(|other| size / other.1))
}

fn bases(unit: &str) -> impl Iterator<Item = (&str, f64)> {
    PREFIXES
        .iter()
        .filter_map(|&(prefix, size)| Some((unit.strip_prefix(prefix).filter(|base| !base.is_empty())?, size)))
}

/// Whether a unit may stand for thousands or millions, so that a number without it is on another scale.
pub(super) fn is_magnitude(unit: &str) -> bool {
    ["k", "K", "M", "Mil", "Bil"].contains(&unit)
}

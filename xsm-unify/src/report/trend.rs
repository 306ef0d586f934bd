//! Finds a lasting rise in what a pattern costs for each execution.
//!
//! The days are split where the two sides differ most, and failing that at the next best places. Each side's level is its median day, so that
//! one bad day in the past is no rise.

use super::figures::{Measure, Time, Totals};

const LEAST_FACTOR: f64 = 1.25;
/// A single day is weaker evidence.
const LEAST_FACTOR_OF_ONE_DAY: f64 = 1.5;
/// How many standard errors a rise must span. A short history cannot show that many.
const ERRORS: f64 = 4.0;
const ERRORS_FOR_EACH_DAY: f64 = 0.6;
/// Microseconds added before a logarithm is taken, since servers round short times to 0.
const FLOOR: f64 = 10.0;
/// An earlier bad week may be a better split than the rise.
const SPLITS: usize = 4;

pub struct Rise {
    pub since: i64,
    /// Microseconds for each execution.
    pub before: f64,
    pub after: f64,
    /// Microseconds that the rise has cost in all.
    pub excess: f64,
}

pub fn rise(days: &[(i64, Totals)], measure: Measure) -> Option<Rise> {
    let days = days
        .iter()
        .map(|(day, totals)| (*day, totals.time(measure)));
    let days = Vec::from_iter(days.filter(|(_, time)| time.count > 0));
    let costs = Vec::from_iter(days.iter().filter_map(|(_, time)| time.each()));
    let logs = Vec::from_iter(costs.iter().map(|cost| (cost + FLOOR).ln()));
    let (count, total) = (logs.len(), logs.iter().sum::<f64>());
    let mut sum = 0.0;
    let contrasts = Vec::from_iter((1..count).map(|split| {
        sum += logs[split - 1];
        ((total - sum) / (count - split) as f64 - sum / split as f64) / error(split, count)
    }));
    // The neighbours of a good split are good too, and say nothing new.
    let mut peaks = Vec::from_iter((0..contrasts.len()).filter(|&at| {
        contrasts[at.saturating_sub(1)..]
            .iter()
            .take(2 + at.min(1))
            .all(|&other| other <= contrasts[at])
    }));
    peaks.sort_by(|&a, &b| contrasts[b].total_cmp(&contrasts[a]));
    let noise = noise(&logs);
    peaks
        .into_iter()
        .take(SPLITS)
        .find_map(|at| rise_at(at + 1, &days, &costs, noise))
}

fn error(split: usize, count: usize) -> f64 {
    (1.0 / split as f64 + 1.0 / (count - split) as f64).sqrt()
}

fn rise_at(split: usize, days: &[(i64, Time)], costs: &[f64], noise: f64) -> Option<Rise> {
    let count = costs.len();
    let (before, after) = (median(&costs[..split]), median(&costs[split..]));
    let latest = median(&costs[split.max(count.saturating_sub(3))..]);
    let factor = |cost: f64| (cost + FLOOR) / (before + FLOOR);
    let least = if count - split == 1 && split > 1 {
        LEAST_FACTOR_OF_ONE_DAY
    } else {
        LEAST_FACTOR
    };
    let errors = ERRORS.min(ERRORS_FOR_EACH_DAY * (count - 2) as f64);
    let is_rise = factor(after.min(latest)) >= least
        && factor(after).ln() >= errors * noise * error(split, count);
    let executions: i64 = days[split..].iter().map(|(_, time)| time.count).sum();
    let excess = (after - before) * executions as f64;
    is_rise.then_some(Rise {
        since: days[split].0,
        before,
        after,
        excess,
    })
}

/// About the standard error of a median of one day, from the steps between days. The largest are
/// left out, since they may be the rise itself or a spike.
fn noise(logs: &[f64]) -> f64 {
    let mut steps = Vec::from_iter(logs.array_windows().map(|[a, b]| (a - b).abs()));
    steps.sort_by(f64::total_cmp);
    steps.truncate(steps.len() * 6 / 7);
    1.4 * steps.iter().sum::<f64>() / steps.len().max(1) as f64
}

/// The lower one, of an even number.
fn median(values: &[f64]) -> f64 {
    *values
        .to_vec()
        .select_nth_unstable_by((values.len() - 1) / 2, f64::total_cmp)
        .1
}

//! Makes one execution of the rows that share a `QueryID`.

use xsm::Place;

use super::cuts::Cuts;
use crate::Result;
use crate::logs::{Cost, Execution, Identity, Runs, SECOND, Sink};
use crate::{Dialect, fault};

/// One row of an export.
pub struct Part<'a> {
    pub id: String,
    /// Its `SqlRowNo`, or 0 if it has only `QueryText`, the start of the statement.
    pub number: u32,
    pub file: &'a str,
    pub line: u64,
    pub process: String,
    pub user: String,
    pub time: Option<i64>,
    pub cost: Cost,
    pub text: String,
}

/// What can tell apart two statements that have the same id, the surest first.
const DIFFERENCES: [fn(&Part, &Part) -> std::cmp::Ordering; 3] = [
    |a, b| a.process.cmp(&b.process),
    |a, b| a.file.cmp(b.file),
    |a, b| a.time.cmp(&b.time),
];

struct Joiner<'a, 'b> {
    sink: &'a mut Sink<'b>,
    gaps: Tally,
    unnumbered: Tally,
    textless: Tally,
    cuts: Cuts,
}

/// How many statements have a fault, and the id of the first.
#[derive(Default)]
struct Tally(Option<(u64, String)>);

impl Tally {
    fn add(&mut self, id: &str) {
        self.0.get_or_insert_with(|| (0, id.to_owned())).0 += 1;
    }
}

/// `parts` are sorted by id.
pub fn join<'a>(parts: impl Iterator<Item = Result<Part<'a>>>, sink: &mut Sink) -> Result<()> {
    let mut joiner = Joiner {
        sink,
        gaps: Tally::default(),
        unnumbered: Tally::default(),
        textless: Tally::default(),
        cuts: Cuts::default(),
    };
    let mut group = Vec::<Part>::new();
    for part in parts {
        let part = part?;
        if group
            .first()
            .is_some_and(|first| first.id != part.id || part.id.is_empty())
        {
            joiner.separate(&mut group, 0, "")?;
            group.clear();
        }
        group.push(part);
    }
    joiner.separate(&mut group, 0, "")?;
    let cuts = joiner.cuts.warning();
    for (tally, what) in [
        (
            joiner.gaps,
            "statements that lack a row, and are cut short there",
        ),
        (
            joiner.unnumbered,
            "ids whose rows no SqlRowNo puts in order, so that each counts as a statement",
        ),
        (
            joiner.textless,
            "statements that have no text in any file of this run, and are left out",
        ),
    ] {
        if let Tally(Some((count, id))) = tally {
            sink.warn(format!("{what}: {count}, the first with QueryID {id}"));
        }
    }
    cuts.into_iter().for_each(|warning| sink.warn(warning));
    Ok(())
}

impl Joiner<'_, '_> {
    /// `process` is given only where it tells statements apart, since another export may lack it.
    fn separate(&mut self, parts: &mut [Part], tried: usize, process: &str) -> Result<()> {
        parts.sort_by_key(|part| part.number);
        let Some([_, clash]) = parts
            .array_windows()
            .find(|[a, b]| a.number == b.number && !a.repeats(b))
        else {
            return self.emit(parts, process, "");
        };
        if let Some(compare) = DIFFERENCES.get(tried) {
            parts.sort_by(compare);
            return parts
                .chunk_by_mut(|a, b| compare(a, b).is_eq())
                .enumerate()
                .try_for_each(|(at, parts)| {
                    let own = (tried == 0 && at > 0).then(|| parts[0].process.clone());
                    self.separate(parts, tried + 1, own.as_deref().unwrap_or(process))
                });
        }
        if parts.iter().all(|part| part.number <= 1) {
            if parts.iter().filter(|part| part.number == 1).count() > 1 {
                self.unnumbered.add(&clash.id);
            }
            return parts
                .iter()
                .try_for_each(|part| self.emit(std::slice::from_ref(part), process, &part.text));
        }
        let message = format!(
            "two different rows have SqlRowNo {} and the same QueryID",
            clash.number
        );
        Err(fault(message)
            .with_value(&clash.id)
            .in_input(Place::new(clash.line, 1))
            .with_input_name(clash.file))
    }

    /// `parts` are in order. Each may have the user, the time and the whole CPU time, or none of them.
    fn emit(&mut self, parts: &[Part], process: &str, distinction: &str) -> Result<()> {
        let Some(first) = parts.iter().find(|part| part.number > 0).or(parts.first()) else {
            return Ok(());
        };
        let (mut text, mut last, mut has_gap) =
            (first.text.clone(), first.number, first.number > 1);
        for part in parts {
            if part.number.checked_sub(last) == Some(1) {
                text.push_str(&part.text);
                last = part.number;
            }
            has_gap |= part.number > last;
        }
        if has_gap {
            self.gaps.add(&first.id);
        } else {
            self.cuts.observe(&text, first.number == 0);
        }
        if text.is_empty() && !first.id.is_empty() {
            self.textless.add(&first.id);
        }
        let user = parts
            .iter()
            .map(|part| &*part.user)
            .find(|user| !user.is_empty())
            .unwrap_or_default();
        // The text is left out if it can be, since another export may have more of it.
        let time = parts.iter().find_map(|part| part.time);
        let distinction = if first.id.is_empty() || time.is_none() {
            &text
        } else {
            distinction
        };
        let cpu_time = parts.iter().find_map(|part| part.cost.cpu);
        let identity = if first.id.is_empty() {
            let cost = cpu_time.map(|time| time.to_string()).unwrap_or_default();
            Identity::new("", &[user, distinction, &cost])
        } else {
            Identity::new(&first.id, &[process, user, distinction])
        };
        self.sink.push(Execution {
            identity,
            query_id: first.id.clone(),
            runs: Runs::Itself,
            text,
            dialect: Dialect::Teradata,
            user: user.to_owned(),
            // Clients differ in the fractions that they show.
            time: time.map(|time| time - time.rem_euclid(SECOND)),
            cost: Cost {
                cpu: cpu_time,
                elapsed: parts.iter().find_map(|part| part.cost.elapsed),
            },
        })
    }
}

impl Part<'_> {
    fn repeats(&self, other: &Self) -> bool {
        (self.process == other.process || self.process.is_empty() || other.process.is_empty())
            && (&self.user, self.time, &self.text) == (&other.user, other.time, &other.text)
    }
}

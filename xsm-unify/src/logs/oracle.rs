//! Oracle's XML audit files, whose namespace changes with its version.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use xsm::Options;

use super::time::Stamp;
use super::xml::{self, End};
use super::{Cost, Execution, Identity, Runs, SECOND, Sink};
use crate::Dialect;
use crate::Result;

/// Sessions are remembered for at least this many statements of others.
const REMEMBERED: usize = 50_000;

/// One run of a statement, which writes a record for each audited object that it touches.
struct Run {
    digest: i64,
    time: Option<i64>,
    objects: HashSet<String>,
}

struct Record {
    session: String,
    number: String,
    query_id: String,
    statement: String,
    entry: String,
    object: String,
    time: Option<Stamp>,
    user: String,
    text: String,
}

xsm::xsm! {
    #[xsm(any_namespace, memory = "record")]
    struct Records -> Record = r#"
        for $r in //AuditRecord
        return map {
            "statement": string-join(($r/DBID, $r/Session_Id, $r/StatementId), " "),
            "session": string-join(($r/DBID, $r/Session_Id), " "),
            "number": string($r/StatementId),
            "query_id": string-join(($r/Session_Id, $r/EntryId), "/"),
            "entry": string($r/EntryId),
            "object": string-join(($r/Object_Schema, $r/Object_Name, $r/Action, $r/Policy_Name), " "),
            "time": $r/Extended_Timestamp,
            "user": string($r/DB_User),
            "text": string($r/Sql_Text)
        }"#;
}

pub fn read(log: &mut dyn Read, options: Options, sink: &mut Sink) -> Result<()> {
    let (mut runs, mut older) = (HashMap::<String, Run>::new(), HashMap::new());
    let records = Records::new().options(options).start();
    xml::read(
        records,
        log,
        End::Live("<AuditRecord"),
        sink,
        |record, sink| {
            if record.text.is_empty() {
                return Ok(());
            }
            let details = [&*record.statement, &record.user, &record.text];
            let (digest, time) = (
                Identity::new("", &details).digest,
                record.time.and_then(|time| time.0),
            );
            let is_near = |run: &Run| {
                run.time
                    .zip(time)
                    .is_some_and(|(a, b)| (a - b).abs() <= SECOND)
            };
            if let Some(run) = runs
                .get_mut(&record.session)
                .or(older.get_mut(&record.session))
                && run.digest == digest
                && (!record.number.is_empty() || is_near(run))
                && run.objects.insert(record.object.clone())
            {
                return Ok(());
            }
            if runs.len() >= REMEMBERED {
                older = std::mem::take(&mut runs);
            }
            let objects = HashSet::from([record.object]);
            runs.insert(
                record.session,
                Run {
                    digest,
                    time,
                    objects,
                },
            );
            sink.push(Execution {
                identity: Identity::new(&record.entry, &details),
                query_id: record.query_id,
                text: record.text,
                runs: Runs::Itself,
                dialect: Dialect::Oracle,
                user: record.user,
                time,
                cost: Cost::default(),
            })
        },
    )?;
    Ok(())
}

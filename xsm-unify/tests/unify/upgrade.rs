//! Stores that earlier releases made.

use rusqlite::Connection;

use crate::Site;
use crate::formats::{COUNTS, MYSQL_NEW, ORACLE, RING_BUFFER};
use crate::teradata::EXPORT;

const PATTERNS: &str = "SELECT * FROM unified_sql ORDER BY 1";
/// The logs of `store-1-changed-rules.sql`.
const CHANGED: [&str; 4] = [
    include_str!("logs/changed-rules.csv"),
    include_str!("logs/comment-ends-at-cr.csv"),
    include_str!("logs/prepared-handles.xml"),
    include_str!("logs/cursor.xml"),
];

pub fn restored(dump: &str) -> Site {
    let site = Site::new();
    site.execute(dump);
    site
}

impl Site {
    fn execute(&self, sql: &str) {
        Connection::open(self.path())
            .unwrap()
            .execute_batch(sql)
            .unwrap();
    }
}

#[test]
fn a_store_of_each_version_goes_on() {
    for dump in [include_str!("store-1.sql"), include_str!("store-2.sql")] {
        let site = restored(dump);
        let before = [PATTERNS, COUNTS, "SELECT * FROM sql_texts"].map(|it| (it, site.rows(it)));
        let logs = [MYSQL_NEW, ORACLE, RING_BUFFER, EXPORT];
        let summary = site.load(&logs).unwrap();
        assert_eq!((summary.executions, summary.repeats), (0, 9));
        for (select, rows) in before {
            assert_eq!(site.rows(select), rows);
        }
        let summary = site
            .load(&logs.map(|log| log.replace("2024-03", "2024-04")))
            .unwrap();
        assert_eq!(
            (summary.executions, summary.texts, summary.patterns),
            (9, 0, 0)
        );
        assert_eq!(
            site.rows("SELECT sql_id FROM sql_queries WHERE query_id LIKE '307%' AND time > '2024-04' ORDER BY 1"),
            ["6", "7"]
        );
        assert_eq!(site.warnings(), "");

        for change in ["rules = 3", "rules = 2, store = 3"] {
            site.execute(&format!("UPDATE unified_versions SET {change}"));
            site.refuses(ORACLE, &["version 3"]);
        }
    }
}

#[test]
fn changed_rules_keep_the_ids_that_they_can() {
    let site = restored(include_str!("store-1-changed-rules.sql"));
    let stored = std::fs::read(site.path()).unwrap();
    site.refuses("<html/>", &["--query"]);
    assert!(std::fs::read(site.path()).unwrap() == stored);

    assert_eq!(site.load(&CHANGED).unwrap().executions, 0);
    assert_eq!(
        site.rows(
            "SELECT unified_sql_id, pattern, executions, cpu_time
             FROM unified_sql LEFT JOIN unified_usage USING (unified_sql_id) ORDER BY 1"
        ),
        [
            "1|select * from orders where id = %|1|0.001",
            "2|delete from audit where age > %|1|0.9",
            "3|exec sp_execute %, %|4|1.802",
            "4|exec sp_unprepare %|1|0",
            "5|exec sp_reset_connection|1|0",
            "6|select [g] from carts|1|-",
            "7|select a from dw.steady where d = %|1|1",
            "9|select b from dw.joined where d = %|2|6",
            "10|select c from dw.cafés|1|8",
            "11|select d|2|48",
            "12|select e from dw.steady where f = %|1|64",
            "13||2|3",
            "14|select a|2|3",
            "15|select d from dw.parted|-|-",
            "16|select a from dw.sales where d = %|-|-",
            "17|delete from dw.stock where d = %|-|-",
            "18|select a from dw.orders where d = %|-|-",
            "19|select a from dw.customers where x = %|-|-"
        ]
    );
    assert_eq!(
        site.rows("SELECT old_id, unified_sql_id FROM unified_changes"),
        [
            "6|6", "8|9", "10|10", "11|15", "13|16", "13|17", "14|18", "14|19"
        ]
    );
    assert!(site.warnings().contains(
        "ids: 2; joined with another: 1; split, with their usage so far left under the old id: 3"
    ));
    let sums = |table| {
        site.rows(&format!(
            "SELECT unified_sql_id, sum(executions), sum(cpu_time) FROM {table} GROUP BY 1"
        ))
    };
    assert_eq!(sums("unified_daily_usage"), sums("unified_usage"));

    // Texts and tables are as in a new store, and the next night finds them.
    let fresh = Site::new();
    let mut store = fresh.open().unwrap();
    store
        .load_catalog("c", "dw.cafés\ndw.joined".as_bytes(), None)
        .unwrap();
    store.commit().unwrap();
    fresh.load(&CHANGED).unwrap();
    for select in [
        "SELECT text, pattern FROM sql_texts JOIN unified_sql USING (unified_sql_id)
         WHERE text NOT LIKE 'exec sp_execute%' ORDER BY 1",
        "SELECT pattern, table_name FROM unified_tables JOIN unified_sql USING (unified_sql_id) ORDER BY 1, 2",
    ] {
        assert_eq!(site.rows(select), fresh.rows(select));
    }
    let next = site
        .load(&CHANGED.map(|log| log.replace("01-31", "02-01")))
        .unwrap();
    assert_eq!((next.executions, next.patterns, next.texts), (20, 0, 4));
    assert_eq!(
        site.rows("SELECT DISTINCT department FROM unified_usage WHERE user_name LIKE 'Ren%'"),
        ["Sales"]
    );
}

//! One store, run after run.

use std::fs;

use crate::formats::{MYSQL_NEW, MYSQL_OLD, ORACLE, RING_BUFFER};
use crate::{Site, USAGE, ring_buffer};

const TEXTS: &str = "SELECT * FROM sql_texts JOIN unified_sql USING (unified_sql_id)";

#[test]
fn two_nights_and_a_rerun() {
    let twice = (
        "01T09:00:00",
        "shop",
        "SELECT a FROM t WHERE b = 1",
        100_000,
    );
    let first = ring_buffer([twice, twice, ("01T23:59:59", "batch", "DELETE FROM u", 5)]);
    let second = ring_buffer([
        ("02T01:00:00", "shop", "SELECT 1", 0),
        ("02T02:00:00", "shop", twice.2, 100_000),
        ("02T03:00:00", "shop", "select a from t where b=2", 400_000),
    ]);
    let site = Site::with(&first);
    site.load(&[&second]).unwrap();
    let stored = fs::read(site.path()).unwrap();
    let rerun = site.load(&[&second, &first]).unwrap();
    assert_eq!((rerun.executions, rerun.repeats), (0, 6));
    assert!(fs::read(site.path()).unwrap() == stored);

    assert_eq!(
        site.rows(TEXTS),
        [
            "1|SELECT a FROM t WHERE b = 1|1|select a from t where b = %",
            "2|DELETE FROM u|2|delete from u",
            "3|SELECT 1|3|select %",
            "5|select a from t where b=2|1|select a from t where b = %",
        ]
    );
    assert_eq!(site.rows("SELECT * FROM unified_tables"), ["1|t", "2|u"]);
    assert_eq!(
        site.rows("SELECT executions, cpu_time, first_seen, last_seen FROM unified_usage WHERE unified_sql_id = 1"),
        ["4|0.7|2024-03-01 09:00:00|2024-03-02 03:00:00"]
    );
    assert_eq!(
        site.rows("SELECT * FROM unified_daily_usage WHERE unified_sql_id = 1 ORDER BY day"),
        ["2024-03-01|1|shop|-|2|0.2|-", "2024-03-02|1|shop|-|2|0.5|-",]
    );
    assert_eq!(site.load(&[ring_buffer([twice; 3])]).unwrap().executions, 1);
}

#[test]
fn a_live_log_may_be_cut_at_any_byte() {
    for log in [MYSQL_NEW, MYSQL_OLD, ORACLE] {
        let (whole, grown) = (Site::with(log), Site::new());
        let mut store = grown.open().unwrap();
        for end in 0..=log.len() {
            store
                .load("live", &log.as_bytes()[..end], &grown.options)
                .unwrap();
        }
        store.commit().unwrap();
        assert_eq!(grown.rows(USAGE), whole.rows(USAGE));
        assert_eq!(grown.rows(TEXTS), whole.rows(TEXTS));
    }
}

#[test]
fn equal_records_far_apart_in_a_long_log_all_count() {
    // Long user names fill a batch with little work.
    let users = Vec::from_iter((0..11).map(|number| format!("{number}{}", "u".repeat(4 << 20))));
    let equal = ("01T09:00:00", "shop", "SELECT 1", 1);
    let filler = users
        .iter()
        .map(|user| ("01T09:00:00", user.as_str(), "SELECT 1", 1));
    let log = ring_buffer([equal].into_iter().chain(filler).chain([equal; 2]));
    let summary = Site::new().load(&[&log, &ring_buffer([equal; 4])]).unwrap();
    assert_eq!(
        (summary.executions, summary.repeats, summary.texts),
        (15, 3, 1)
    );
}

#[test]
fn a_failed_run_changes_nothing() {
    let site = Site::with(MYSQL_NEW);
    let stored = fs::read(site.path()).unwrap();
    let mut store = site.open().unwrap();
    store
        .load("good", ORACLE.as_bytes(), &site.options)
        .unwrap();
    assert!(
        store
            .load("bad", &RING_BUFFER.as_bytes()[..900], &site.options)
            .is_err()
    );
    assert!(store.commit().is_err());
    assert!(fs::read(site.path()).unwrap() == stored);
    assert_eq!(fs::read_dir(&site.folder).unwrap().count(), 1);
}

#[test]
fn usage_stays_with_the_department_that_it_was_loaded_under() {
    let site = Site::new();
    let night = |day: &str, departments: Option<&str>| {
        let mut store = site.open()?;
        departments.map_or(Ok(()), |csv| {
            store.load_departments("d.csv", csv.as_bytes(), None)
        })?;
        let time = format!("{day}T09:00:00");
        let log =
            ring_buffer(["CORP\\Shop", "other"].map(|user| (time.as_str(), user, "SELECT 1", 1)));
        store.load("log", log.as_bytes(), &site.options)?;
        store.commit()
    };
    night("01", None).unwrap();
    night("02", Some("Staff\nDepartment;User Name\nSales;SHOP")).unwrap();
    night("03", Some("department,employee\nIT,other")).unwrap();
    night("04", Some("shop\0 ,Support")).unwrap();
    for table in ["unified_usage", "unified_daily_usage"] {
        assert_eq!(
            site.rows(&format!(
                "SELECT user_name, department, sum(executions) FROM {table} GROUP BY 1, 2"
            )),
            ["CORP\\Shop|Sales|3", "CORP\\Shop|Support|1", "other|IT|4",]
        );
    }
    let clash = night("05", Some("user,department\na,x\nA,y"))
        .unwrap_err()
        .to_string();
    assert!(
        clash.contains("in both") && clash.contains("d.csv:3"),
        "{clash}"
    );
}

#[test]
fn names_match_however_their_accents_are_written() {
    for (listed, logged) in [("é", "e\u{301}"), ("e\u{301}", "é")] {
        let site = Site::new();
        let mut store = site.open().unwrap();
        store
            .load_catalog("c", format!("dw.caf{listed}s").as_bytes(), None)
            .unwrap();
        store
            .load_departments("d", format!("r{listed},Sales").as_bytes(), None)
            .unwrap();
        let (user, text) = (format!("r{logged}"), format!("SELECT a FROM caf{logged}s"));
        let log = ring_buffer([("01T09:00:00", &*user, &*text, 1)]);
        store.load("log", log.as_bytes(), &site.options).unwrap();
        store.commit().unwrap();
        assert_eq!(
            site.rows("SELECT table_name, department FROM unified_tables, unified_usage"),
            ["dw.cafés|Sales"]
        );
    }
}

#[test]
fn a_catalog_settles_doubts() {
    let texts = [
        "SELECT * FROM orders, items, #new",
        "SELECT * FROM carts, ord WHERE (",
    ];
    let site = Site::with(ring_buffer(texts.map(|text| ("01T09:00:00", "", text, 1))));
    assert_eq!(
        site.rows("SELECT * FROM unified_tables"),
        ["1|#new", "1|items", "1|orders", "2|carts", "2|ord"]
    );
    for catalog in [
        "DatabaseName,TableName\nDW,Orders\nDW,Carts\nA,Items\nB,Items",
        "dw.orders\ndw.carts",
        "dw.orders\nname\ndw.carts",
    ] {
        let mut store = site.open().unwrap();
        store
            .load_catalog("catalog", catalog.as_bytes(), None)
            .unwrap();
        store.commit().unwrap();
        assert_eq!(
            site.rows("SELECT * FROM unified_tables"),
            ["1|#new", "1|dw.orders", "1|items", "2|dw.carts"]
        );
    }
}

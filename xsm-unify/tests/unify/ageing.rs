//! Single executions, and forgetting them.

use xsm_unify::Result;
use xsm_unify::Store;

use crate::formats::{COUNTS, MYSQL_NEW, ORACLE};
use crate::teradata::EXPORT;
use crate::upgrade::restored;
use crate::{Site, ring_buffer};

const TEXTS: &str = "SELECT text FROM sql_texts ORDER BY sql_id";

fn age(site: &Site, keep: fn(&mut Store, usize) -> Result<()>, days: usize) {
    let mut store = site.open().unwrap();
    keep(&mut store, days).unwrap();
    store.commit().unwrap();
}

#[test]
fn a_querys_id_leads_to_its_text() {
    let site = Site::with(EXPORT);
    let again = EXPORT.replace("0000010", "0000020");
    site.load(&[&again, EXPORT, MYSQL_NEW, ORACLE]).unwrap();
    assert_eq!(
        site.rows(
            "SELECT query_id, time, user_name, cpu_time, sql_id, substr(text, 1, 9)
             FROM sql_queries JOIN sql_texts USING (sql_id) ORDER BY 1"
        ),
        [
            "307190000000000101|2024-03-13 09:00:00|SHOP|1.25|1|SEL total",
            "307190000000000102|2024-03-02 23:59:59|BATCH|1200.5|2|DEL FROM ",
            "307190000000000201|2024-03-13 09:00:00|SHOP|1.25|1|SEL total",
            "307190000000000202|2024-03-02 23:59:59|BATCH|1200.5|2|DEL FROM ",
            "3_2024-03-01T08:59:00|2024-03-01 09:00:00|shop|-|3|SELECT to",
            "4_2024-03-01T08:59:00|2024-03-01 09:00:00|shop|-|3|SELECT to",
            "6_2024-03-01T08:59:00|2024-03-01 09:05:00|batch|-|4|DELETE FR",
            "81/2|2024-03-01 09:00:00|SHOP|-|5|SELECT 1 ",
            "81/4|2024-03-01 09:00:00|SHOP|-|5|SELECT 1 ",
        ]
    );
}

#[test]
fn details_go_first_then_days_and_totals_stay() {
    let log = ring_buffer(
        [
            ("01T09:00:00", "SELECT 1"),
            ("01T09:00:00", "DELETE t"),
            ("20T23:59:59", "SELECT 2"),
            ("21T00:00:00", "SELECT 3"),
            ("30T09:00:00", "SELECT 1"),
            ("02T09:00:00", "SELECT 4"),
            ("02T09:00:00", "SELECT 5"),
        ]
        .map(|(time, text)| (time, "shop", text, 1)),
    );
    let site = Site::with(&log);
    let (totals, days) = (
        site.rows(COUNTS),
        "SELECT DISTINCT substr(day, 9) FROM unified_daily_usage",
    );
    age(&site, Store::keep_details, 10);
    assert_eq!(site.rows("SELECT sql_id FROM sql_queries"), ["4", "1"]);
    assert_eq!(
        site.rows(TEXTS),
        ["SELECT 1", "DELETE t", "SELECT 3", "SELECT 5"]
    );
    assert_eq!(site.rows(days), ["01", "02", "20", "21", "30"]);
    assert_eq!(site.load(&[&log]).unwrap().repeats, 7);

    age(&site, Store::keep_sums, 11);
    assert_eq!(site.rows(days), ["20", "21", "30"]);
    assert_eq!(
        site.rows("SELECT count(*) FROM unified_seen_executions"),
        ["3"]
    );
    assert_eq!(site.warnings(), "");
    assert_eq!(site.load(&[&log]).unwrap().executions, 0);
    assert!(
        site.warnings()
            .contains("before: 4; the store has forgotten the days before 2024-03-20")
    );
    assert_eq!(site.rows(COUNTS), totals);

    site.load(&[ring_buffer([("31T09:00:00", "shop", "SELECT 2", 1)])])
        .unwrap();
    assert_eq!(
        site.rows("SELECT sql_id FROM sql_texts WHERE text = 'SELECT 2'"),
        ["7"]
    );
}

#[test]
fn a_date_in_the_future_ages_nothing() {
    let site = Site::with(MYSQL_NEW.replace("2024-03-01T09:05", "2924-03-01T09:05"));
    age(&site, Store::keep_sums, 1);
    assert_eq!(site.rows("SELECT count(*) FROM sql_queries"), ["3"]);
}

#[test]
fn texts_of_an_upgraded_store_stay_until_all_its_days_are_old() {
    let site = restored(include_str!("store-1.sql"));
    let text = "DELETE FROM carts WHERE id = 4";
    site.load(&[ring_buffer(
        ["02T09:00:00", "20T09:00:00"].map(|time| (time, "", text, 1)),
    )])
    .unwrap();
    for (days, texts) in [(8, 8), (7, 7)] {
        age(&site, Store::keep_details, days);
        assert_eq!(site.rows(TEXTS).len(), texts);
    }
}

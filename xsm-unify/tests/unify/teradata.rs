//! Teradata exports, as people save them.

use xsm_unify::{DateOrder, LogOptions};

use crate::{Site, USAGE};

pub const EXPORT: &str = include_str!("logs/dbql.csv");
const EXPECTED: [&str; 2] = [
    "delete from dw.carts where day < %|BATCH|1|1200.5|2024-03-02 23:59:59",
    "select total from dw.orders where city in (%)|SHOP|1|1.25|2024-03-13 09:00:00",
];

#[test]
fn rows_are_joined_in_any_order_and_across_files() {
    let (header, rows) = EXPORT.split_once('\n').unwrap();
    let (mut rows, mut random) = (
        Vec::from_iter(rows.lines().chain(rows.lines().take(1))),
        fastrand::Rng::with_seed(1),
    );
    for _ in 0..20 {
        random.shuffle(&mut rows);
        let files = <[_; 2]>::from(rows.split_at(random.usize(..rows.len())));
        let site = Site::new();
        site.load(&files.map(|rows| format!("{header}\n{}", rows.join("\n"))))
            .unwrap();
        assert_eq!(site.rows(USAGE), EXPECTED);
        assert_eq!(
            site.rows("SELECT text FROM sql_texts")[0],
            "SEL total FROM dw.orders WHERE city IN ('Köln', 'Bonn');"
        );
    }
}

#[test]
fn the_main_table_and_the_sql_table_complete_each_other() {
    let main = "QueryID,UserName,StartTime,AMPCPUTime,QueryText\n7,SHOP,2024-03-01 09:00,2,SEL a FR\n8,SHOP,2024-03-01 09:00,?,BT";
    let sql = "QueryID,CollectTimeStamp,SqlRowNo,SqlTextInfo\n7,2024-03-01 09:10,2,OM t\n7,2024-03-01 09:10,1,SEL a FR";
    let site = Site::new();
    site.load(&[sql, main]).unwrap();
    assert_eq!(
        site.rows(USAGE),
        [
            "bt|SHOP|1|-|2024-03-01 09:00:00",
            "select a from t|SHOP|1|2|2024-03-01 09:00:00"
        ]
    );
}

#[test]
fn a_spreadsheets_spelling_gives_the_same_executions() {
    let site = Site::with(EXPORT);
    for (first, second, small, large) in [
        (
            "13.03.2024 09:00:00",
            "02.03.2024 23:59:59",
            "1,25",
            "1.200,50",
        ),
        (
            "3/13/2024 9:00 AM",
            "3/2/2024 11:59:59 PM",
            "1.250",
            "1,200.5",
        ),
        (
            "13/03/2024 09:00",
            "02/03/2024 23:59:59",
            "1.25E 000",
            "1 200.5",
        ),
        (
            "13-Mar-24 10:00+01:00",
            "March 2, 2024 23:59:59",
            "1.25",
            "1200.5",
        ),
        ("45364,375", "45353,999988426", "1,250", "1200,500"),
    ] {
        let saved = EXPORT
            .replace(',', ";")
            .replace("'; '", "', '")
            .replace("QueryID", "query_id");
        let saved = saved.replace("2024-03-13 09:00:00.12;1.25", &format!("{first};{small}"));
        let saved = saved.replace(
            "2024-03-02 23:59:59.00;1200.5",
            &format!("{second};{large}"),
        );
        let saved = format!(
            "\u{feff}DBQL\r\n\r\n{}",
            saved.replace("'2024-01-01';", "'2024-01-01'")
        );
        assert_eq!(Site::with(&saved).rows(USAGE), EXPECTED, "{saved}");
        assert_eq!(site.load(&[saved]).unwrap().repeats, 2);
    }
}

#[test]
fn what_could_be_misread_is_refused() {
    let export = |rows: &str| format!("QueryID,StartTime,AMPCPUTime,SqlRowNo,SqlTextInfo\n{rows}");
    let mut site = Site::new();
    site.refuses(
        export("1,01/02/2024,1,1,BT"),
        &["--date-order", "01/02/2024", "log0:2"],
    );
    site.refuses(
        export("1,13/02/2024,1,1,BT\n2,02/13/2024,1,1,BT"),
        &["order of the others", "log0:3"],
    );
    site.refuses(export("1,00:00.1,1,1,BT"), &["no date"]);
    site.refuses(export("1,2024-01-02,\"1,234\",1,BT"), &["two numbers"]);
    for id in ["3.0719E+17", "3.07191E17", "3e17"] {
        site.refuses(export(&format!("{id},2024-01-02,1,1,BT")), &["rounded"]);
    }
    site.refuses(
        export("1,,1,1,a\n1,,1,2,b\n1,,1,2,c"),
        &["two different rows", "log0:4"],
    );
    site.refuses(export(",,1,2,b"), &["no QueryID"]);

    site.options = LogOptions::new().date_order(DateOrder::Dmy);
    site.load(&[export("1,01/02/2024,1,1,SEL a\n1,01/02/2024,1,3,z")])
        .unwrap();
    assert_eq!(site.rows(USAGE), ["select a||1|1|2024-02-01 00:00:00"]);
    assert!(site.warnings().contains("lack a row"));
}

#[test]
fn statements_are_told_apart_without_a_unique_id() {
    let shared = "ProcID,QueryID,LogDate,SqlRowNo,SqlTextInfo\n1,7,2024-03-01,1,SEL a\n2,7,2024-03-01,1,SEL b\n\
                  2,7,,2,b\n1,7,2024-03-02,1,SEL a";
    let none = "LogDate,QueryText\n2024-03-01,SEL a\n2024-03-01,SEL bb\n2024-03-01,SEL a";
    for log in [shared, none] {
        let site = Site::with(log);
        assert_eq!(site.load(&[log]).unwrap().executions, 0);
        assert_eq!(
            site.rows(USAGE),
            [
                "select a||2|-|2024-03-01 00:00:00",
                "select bb||1|-|2024-03-01 00:00:00"
            ]
        );
    }
}

#[test]
fn numbered_rows_are_joined_and_others_are_warned_of() {
    assert_eq!(
        Site::with(EXPORT.replace("SqlTextInfo", "QueryText")).rows(USAGE),
        EXPECTED
    );
    let site = Site::with("QueryID,LogDate,SqlTextInfo\n7,2024-03-01,SEL a FR\n7,2024-03-01,OM t");
    assert!(site.warnings().contains("no SqlRowNo"));
}

#[test]
fn another_export_of_the_same_statements_adds_nothing() {
    let without_process = EXPORT.replace("ProcID,", "").replace("30719,", "");
    let site = Site::new();
    site.load(&[EXPORT, &without_process]).unwrap();
    site.load(&[without_process]).unwrap();
    assert_eq!(site.rows(USAGE), EXPECTED);
    assert_eq!(site.warnings(), "");

    let cut = "QueryID,LogDate,SqlRowNo,SqlTextInfo\n7,2024-03-01,1,SEL a FR";
    let site = Site::with(cut);
    let grown = site.load(&[format!("{cut}\n7,2024-03-01,2,OM t")]).unwrap();
    assert_eq!(grown.executions, 0);
    assert!(site.warnings().contains("keep that pattern: 1"));
}

#[test]
fn cpu_time_tells_apart_executions_with_no_id() {
    let site = Site::new();
    let load = |seconds| {
        let log = format!("LogDate,AMPCPUTime,QueryText\n2024-03-01,{seconds},BT");
        site.load(&[log]).unwrap().executions
    };
    assert_eq!([1, 7, 1].map(load), [1, 1, 0]);
}

#[test]
fn the_main_table_needs_no_text() {
    let main = "QueryID,UserName,StartTime,AMPCPUTime\n7,SHOP,2024-03-01 09:00,2\n8,SHOP,2024-03-01 09:00,1";
    let site = Site::new();
    site.load(&[main, "QueryID,SqlRowNo,SqlTextInfo\n7,1,BT"])
        .unwrap();
    assert_eq!(site.rows(USAGE), ["bt|SHOP|1|2|2024-03-01 09:00:00"]);
    assert!(
        site.warnings()
            .contains("left out: 1, the first with QueryID 8")
    );
}

#[test]
fn a_carriage_return_ends_a_comment() {
    assert_eq!(
        Site::with(include_str!("logs/comment-ends-at-cr.csv"))
            .rows("SELECT pattern FROM unified_sql ORDER BY 1"),
        [
            "delete from dw.stock where d = %",
            "select a from dw.customers where x = %",
            "select a from dw.orders where d = %",
            "select a from dw.sales where d = %",
        ]
    );
}

#[test]
fn texts_that_the_server_cut_are_warned_of() {
    let log = include_str!("logs/cut-at-200.csv");
    for (log, told) in [
        (log.to_owned(), "at 200 characters"),
        (log.replace("QueryText", "SqlTextInfo"), "at 200 characters"),
        (
            log.replace("SELECT", &format!("SELECT{:300}", "")),
            "at 500 characters",
        ),
    ] {
        let warnings = Site::with(log).warnings();
        assert!(
            [told, ": 10;", "QryLogSQLV"]
                .iter()
                .all(|it| warnings.contains(it)),
            "{warnings}"
        );
    }
    let whole = log.replace("SELECT", "SELEC").replace("\"\r", ";\"\r");
    assert_eq!(Site::with(whole).warnings(), "");

    let site = Site::new();
    let rest = String::from_iter((0..10).map(|id| format!("30719000000000000{id},SEL a\n")));
    site.load(&[log, &format!("QueryID,SqlTextInfo\n{rest}")])
        .unwrap();
    assert_eq!(site.warnings(), "");
}

#[test]
fn elapsed_time_is_read_in_any_spelling() {
    for (column, value, expected) in [
        ("ElapsedTime", " 1:01:02.500000", "3662.5"),
        ("ElapsedTime", "01:02,5", "62.5"),
        ("TotalFirstRespTime", "1,250", "1.25"),
        ("TotalFirstRespTime", "1,200.5", "1200.5"),
        ("FirstRespTime", "2024-03-01 09:00:02.00", "1.75"),
        ("ElapsedTime", "?", "-"),
        ("ElapsedTime", "01:02", "-"),
    ] {
        let site = Site::with(format!(
            "QueryID;StartTime;{column};QueryText\n7;2024-03-01 09:00:00.25;{value};BT"
        ));
        assert_eq!(
            site.rows("SELECT elapsed_time FROM unified_usage"),
            [expected]
        );
        assert_eq!(site.warnings().contains("elapsed times"), value == "01:02");
    }
}

#[test]
fn a_cut_is_noticed_without_its_blanks_and_among_longer_texts() {
    let of_length = |length: usize, end: &str| {
        let name = "x".repeat(length - "SEL  ".len() - end.len());
        format!("SEL {name} {end}")
    };
    let warnings = |texts: &[String]| {
        let rows =
            (texts.iter().enumerate()).map(|(id, text)| format!("{id},2024-03-01 09:00,{text}\n"));
        Site::with(format!(
            "QueryID,StartTime,QueryText\n{}",
            String::from_iter(rows)
        ))
        .warnings()
    };
    let trimmed = [of_length(199, "a = 1 AND"), of_length(199, "a = 1")];
    assert!(warnings(&trimmed).contains("at 200 characters"));

    for end in ["FROM t WHE", "b = 'Lis", "b IN (1"] {
        let mut texts = vec![of_length(150, end); 10];
        texts.push(of_length(415, "FROM t"));
        let told = warnings(&texts);
        assert!(
            told.contains("at 150 characters") && told.contains(": 10;"),
            "{told}"
        );
    }

    let of_one_query = [197, 198, 199].map(|length| of_length(length, "FROM t w"));
    assert_eq!(warnings(&of_one_query), "");
    let of_every_length =
        Vec::from_iter((201..420).map(|at| of_length(at / 2 * 2, &format!("FROM t{at}"))));
    assert_eq!(warnings(&of_every_length[2..]), "");
}

//! Each XML format.

use xsm_unify::{Dialect, LogOptions};

use crate::{Site, USAGE};

pub const MYSQL_NEW: &str = include_str!("logs/mysql-new.xml");
pub const MYSQL_OLD: &str = include_str!("logs/mysql-old.xml");
pub const ORACLE: &str = include_str!("logs/oracle.xml");
pub const RING_BUFFER: &str = include_str!("logs/ring-buffer.xml");
const TRACE: &str = include_str!("logs/trace.xml");

#[test]
fn mysql_in_both_forms() {
    for log in [MYSQL_NEW, MYSQL_OLD] {
        let site = Site::with(log);
        assert_eq!(
            site.rows(USAGE),
            [
                "delete from carts where id = %|batch|1|-|2024-03-01 09:05:00",
                "select total from orders where city = % and id < %|shop|2|-|2024-03-01 09:00:00",
            ]
        );
        assert_eq!(site.warnings(), "");
    }
}

#[test]
fn mysql_after_a_restart_and_with_control_characters() {
    let restarted = MYSQL_NEW
        .replace("T08:59:00<", "T08:59:09<")
        .replace("Köln", "&#1;");
    let site = Site::with(format!("{MYSQL_OLD}{restarted}"));
    assert_eq!(
        site.rows("SELECT executions FROM unified_usage ORDER BY 1"),
        ["2", "4"]
    );
    assert!(site.warnings().contains("illegal character"));
}

#[test]
fn oracle_counts_a_statement_once_for_all_its_objects() {
    assert_eq!(
        Site::with(ORACLE).rows(USAGE),
        [
            "select % from orders o, items i where o.id = % and i.note = %|SHOP|2|-|2024-03-01 09:00:00"
        ]
    );
}

#[test]
fn extended_events_count_each_execution_once() {
    assert_eq!(
        Site::with(RING_BUFFER).rows(USAGE),
        [
            "delete from carts where id = % and note = %|batch|1|0.0015|2024-03-01 09:05:00",
            "select top % [Total] from dbo.orders|CORP\\shop|1|0.25|2024-03-01 09:00:00",
        ]
    );
    let only_starts = RING_BUFFER.replace("_completed", "_other");
    assert_eq!(
        Site::with(only_starts).rows(USAGE),
        ["select top % [Total] from dbo.orders||1|-|2024-03-01 09:00:00"]
    );
}

#[test]
fn profiler_trace_in_utf_16() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let log = Vec::from_iter(format!("\u{feff}{TRACE}").encode_utf16().flat_map(bytes));
        assert_eq!(
            Site::with(log).rows(USAGE),
            ["update straßen set name = % where id = %|CORP\\shop|1|0.015|2024-03-01 09:00:00"]
        );
    }
}

fn site_with_query(map: &str) -> Site {
    let query = format!("for $c in /calls/call return map {{ {map} }}");
    Site {
        options: LogOptions::new()
            .query("calls.xq", &query, Dialect::PostgreSql)
            .unwrap(),
        ..Site::new()
    }
}

#[test]
fn any_log_through_a_query() {
    let log = "<calls><call by='app' at='2024-03-01 09:00' ms='250'>SELECT \"A\",\n$1::int</call><call by='";
    let site =
        site_with_query("'user': $c/@by, 'text': $c, 'time': $c/@at, 'cpu_time': $c/@ms div 1000");
    site.load(&[log, log]).unwrap();
    assert_eq!(
        site.rows(USAGE),
        ["select \"A\", % :: int|app|1|0.25|2024-03-01 09:00:00"]
    );

    site_with_query("'sql': $c").refuses(log, &["calls.xq", "\"sql\""]);
    site_with_query("'text': $c, 'time': $c/@by").refuses(log, &["no date", "\"app\""]);
    site_with_query("'text': xs:integer($c)").refuses(log, &["FORG0001", "log0"]);
}

#[test]
fn a_log_with_no_times_is_known_by_its_start() {
    let site = site_with_query("'text': $c");
    let load = |texts: &str| {
        let calls = String::from_iter(texts.chars().map(|text| format!("<call>{text}</call>")));
        site.load(&[format!("<calls>{calls}</calls>")])
            .unwrap()
            .executions
    };
    assert_eq!(["aab", "aab", "aaba", "baa"].map(load), [3, 0, 1, 3]);
    assert!(site.warnings().contains("no time"));
}

#[test]
fn faults_are_named() {
    let site = Site::new();
    site.refuses("<!-- <AUDIT> --><html/>", &["--query", "\"html\"", "log0"]);
    site.refuses("a,b\n1,2", &["SqlTextInfo", "log0"]);
    site.refuses(
        MYSQL_NEW.replace("09:05:00 UTC", "late"),
        &["2024-03-01Tlate", "log0:"],
    );
    site.refuses(MYSQL_NEW.replace("</USER>", "</X>"), &["log0:12"]);
    site.refuses(&RING_BUFFER[..900], &["end of the input"]);
    site.refuses(
        MYSQL_NEW.replacen("<NAME>Query", "<NAME><![CDATA[", 1),
        &["record 3 of 6"],
    );
    site.refuses(
        MYSQL_OLD.replacen("USER=\"shop\"", "USER=\"sh", 1),
        &["log0:"],
    );
    assert!(!site.path().exists());

    site.load(&["<AUDIT></AUDIT>"]).unwrap();
    assert!(site.warnings().contains("no statement"));
}

pub const COUNTS: &str = "SELECT pattern, executions, cpu_time
                      FROM unified_usage JOIN unified_sql USING (unified_sql_id) ORDER BY 1";

pub fn old_record(name: &str, text: &str) -> String {
    format!(
        "<AUDIT_RECORD NAME='{name}' TIMESTAMP='2024-03-01T09:00:00' CONNECTION_ID='5' SQLTEXT='{text}'/>\n"
    )
}

#[test]
fn line_breaks_and_form_feeds_still_part_words() {
    let records = old_record("Query", "select&#12;a -- why\r\nfrom&#xB;t\x0cx").repeat(2000);
    let log = format!("<AUDIT><!-- it's -->{records}");
    let wide = Vec::from_iter(
        format!("\u{feff}{log}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for log in [log.as_bytes(), &wide] {
        assert_eq!(Site::with(log).rows(COUNTS), ["select a from t x|2000|-"]);
    }
    Site::new().refuses(format!("{log}</X>"), &["log0:4001"]);
}

#[test]
fn a_rotated_log_needs_no_root() {
    let log = include_str!("logs/rotated.log");
    let (first, second) = log.split_at(log.rfind("<AUDIT_RECORD").unwrap());
    for log in [
        log.to_owned(),
        format!("{log}</AUDIT>\n"),
        format!("<?xml version='1.0'?>\n{log}<AUDIT_RECORD NA"),
        format!("{first}</AUDIT>\n<?xml version='1.0'?>\n<AUDIT>{second}"),
        format!("<AUDIT>{first}</AUDIT>{second}</AUDIT>"),
    ] {
        let wide = Vec::from_iter(
            format!("\u{feff}{log}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        );
        for log in [log.as_bytes(), &wide] {
            let site = Site::with(log);
            assert_eq!(
                site.rows(COUNTS),
                ["select % from a|1|-", "select % from b|1|-"]
            );
            assert_eq!(site.warnings(), "");
        }
    }
    for (log, record) in [
        (MYSQL_NEW, "<AUDIT_RECORD"),
        (MYSQL_OLD, "<AUDIT_RECORD"),
        (ORACLE, "<AuditRecord"),
    ] {
        let (start, whole) = (log.find(record).unwrap(), Site::with(log).rows(COUNTS));
        assert_eq!(Site::with(&log[start..]).rows(COUNTS), whole);
        let torn = Site::with(&log[start + 5..]);
        assert_eq!(torn.rows(COUNTS), whole);
        assert!(torn.warnings().contains("starts inside a record"));
    }
}

#[test]
fn elapsed_time_is_kept() {
    let elapsed = "SELECT elapsed_time FROM unified_usage UNION ALL SELECT elapsed_time FROM unified_daily_usage
                   UNION ALL SELECT elapsed_time FROM sql_queries";
    assert_eq!(
        Site::with(TRACE.replace("utf-16", "utf-8")).rows(elapsed),
        ["0.07"; 3]
    );
    let site = site_with_query("'text': $c, 'elapsed_time': $c/@ms div 1000");
    site.load(&["<calls><call ms='250'>a</call></calls>"])
        .unwrap();
    assert_eq!(site.rows(elapsed), ["0.25"; 3]);

    let call = session(&[("sp_statement", "select 1", 2), ("rpc", "exec p", 5)]);
    let site = Site::with(call.replace("cpu_time", "duration"));
    assert_eq!(
        site.rows("SELECT cpu_time, elapsed_time FROM unified_usage"),
        ["-|2", "-|3"]
    );
}

#[test]
fn a_stray_byte_does_not_block_a_log() {
    let text = format!("select \"{}\", _binary \"~\"", "€".repeat(50_000));
    let log = format!("<AUDIT>{}", old_record("Query", &text));
    let log = Vec::from_iter(
        log.bytes()
            .map(|byte| if byte == b'~' { 0xff } else { byte }),
    );
    let site = Site::with(&log);
    assert!(site.rows("SELECT text FROM sql_texts") == [text.replace('~', "\u{fffd}")]);
    assert!(site.warnings().ends_with("U+FFFD: 1"));

    let site = Site::with([b"<?xml version='1.0' encoding='ISO-8859-1'?>", &log[..]].concat());
    assert!(site.rows("SELECT text FROM sql_texts")[0].ends_with("ÿ\""));
}

#[test]
fn perconas_filter_counts_a_statement_once() {
    for names in [
        "Command Start,Query,Query Start,Query Status End,Query,Command End",
        "Query,Query Start,Query Status End,Query",
        "Query,Query Start,Query Status End",
        "Query Start,Query Status End,Query",
        "Query Start,Query Status End",
        "Query",
    ] {
        let records = String::from_iter(names.split(',').map(|name| old_record(name, "select 1")));
        let site = Site::with(format!("<AUDIT>{}", records.repeat(3)));
        assert_eq!(site.rows(COUNTS), ["select %|3|-"], "{names}");
    }
}

#[test]
fn an_empty_time_is_no_time() {
    for log in [
        "<AUDIT><AUDIT_RECORD><NAME>Query</NAME><TIMESTAMP/><SQLTEXT>a</SQLTEXT></AUDIT_RECORD>",
        "<Audit><AuditRecord><Extended_Timestamp/><Sql_Text>a</Sql_Text></AuditRecord>",
    ] {
        assert!(Site::with(log).warnings().contains("no time"));
    }
}

#[test]
fn oracle_merges_records_within_a_session() {
    let executions = |id: &str, last: &str| {
        let records = [(1, "A", "09:00:00"), (2, "A", "09:00:00"), (1, "B", last)].map(|(session, object, time)| {
            format!(
                "<AuditRecord><Session_Id>{session}</Session_Id>{id}<Object_Name>{object}</Object_Name>\
                 <Extended_Timestamp>2024-03-01T{time}Z</Extended_Timestamp><Sql_Text>a</Sql_Text></AuditRecord>"
            )
        });
        Site::new()
            .load(&[format!("<Audit>{}", records.concat())])
            .unwrap()
            .executions
    };
    assert_eq!(executions("<StatementId>5</StatementId>", "09:00:07"), 2);
    assert_eq!(executions("", "09:00:00.5"), 2);
    assert_eq!(executions("", "19:00:00"), 3);
}

/// Events of one session, each with its name, text and seconds of CPU time.
fn session(events: &[(&str, &str, u8)]) -> String {
    let events = String::from_iter(events.iter().map(|(name, text, seconds)| {
        format!(
            "<event name='{name}_completed' timestamp='2024-03-01T09:00:00Z'>\
             <data name='cpu_time'><value>{seconds}000000</value></data>\
             <data name='statement'><value>{text}</value></data>\
             <action name='session_id'><value>5</value></action></event>"
        )
    }));
    format!("<RingBufferTarget>{events}</RingBufferTarget>")
}

#[test]
fn a_batch_does_not_repeat_its_statements() {
    for text in ["select 1 -- why", "begin select 1 end"] {
        let batch = ("sql_batch", text, 1);
        let site = Site::with(session(&[("sql_statement", "select 1", 1), batch]));
        site.load(&[session(&[batch])]).unwrap();
        assert_eq!(site.rows(COUNTS), ["select %|1|1"]);
    }
    let events = [("Stmt", "07"), ("Batch", "00")].map(|(name, second)| {
        format!(
            "<Event name='SQL:{name}Completed'><Column name='TextData'>select 1</Column>\
             <Column name='StartTime'>2024-03-01T09:00:{second}</Column></Event>"
        )
    });
    let trace = format!(
        "<TraceData><Events>{}</Events></TraceData>",
        events.concat()
    );
    assert_eq!(Site::with(trace).rows(COUNTS), ["select %|1|-"]);
}

#[test]
fn a_call_does_not_repeat_the_cpu_time_of_its_statements() {
    let inner = ("sp_statement", "select 1", 2);
    for calls in [
        &[("rpc", "exec p", 5)][..],
        &[("sql_statement", "exec p", 5), ("sql_batch", "exec p", 5)],
    ] {
        let site = Site::with(session(&[&[inner, inner][..], calls].concat()));
        assert_eq!(site.rows(COUNTS), ["exec p|1|1", "select %|2|4"]);
    }
}

#[test]
fn a_ring_buffers_losses_are_told() {
    assert_eq!(Site::with(RING_BUFFER).warnings(), "");
    let log = RING_BUFFER
        .replace("truncated=\"0", "truncated=\"1")
        .replace("droppedCount=\"0", "droppedCount=\"500");
    let warnings = Site::with(log).warnings();
    assert!(warnings.contains("truncated") && warnings.contains("500"));
}

#[test]
fn a_querys_maps_may_differ_in_their_keys() {
    let query = "for $c in /calls/call
                 return if ($c/@by) then map { 'user': $c/@by, 'text': $c } else map { 'text': $c }";
    let mut site = Site::new();
    site.options = LogOptions::new()
        .query("calls.xq", query, Dialect::Generic)
        .unwrap();
    site.load(&["<calls><call>select 1</call><call by='app'>select 2</call></calls>"])
        .unwrap();
    let executions = site.rows("SELECT executions FROM unified_usage");
    assert_eq!(executions, ["1", "1"]);
}

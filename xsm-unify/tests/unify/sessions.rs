//! Prepared statements and cursors, whose calls name no SQL.

use crate::Site;
use crate::formats::{COUNTS, old_record};

/// Events a millisecond apart from `start` on, each as `session:text` with a second of CPU time.
/// A text that starts with `!` is the name of another event, and one with `>` is in a procedure.
fn events(start: &str, events: &[&str]) -> String {
    let events = events.iter().enumerate().map(|(at, event)| {
        let (session, text) = event.split_once(':').unwrap();
        let (name, text) = match text.split_at(1) {
            ("!", name) => (name, ""),
            (">", text) => ("sp_statement_completed", text),
            _ => ("rpc_completed", text),
        };
        format!(
            "<event name='{name}' timestamp='2024-03-{start}:00:00.{at:03}Z'>\
             <data name='cpu_time'><value>1000000</value></data>\
             <data name='statement'><value>{text}</value></data>\
             <action name='session_id'><value>{session}</value></action></event>"
        )
    });
    format!("<events>{}</events>", String::from_iter(events))
}

fn prepexec(session: &str, handle: u8, table: &str) -> String {
    format!(
        "{session}:declare @p1 int\nset @p1={handle}\n\
         exec sp_prepexec @p1 output,N'@P0 int',N'SELECT ''x'' FROM {table}',7\nselect @p1"
    )
}

#[test]
fn an_execute_belongs_to_what_its_session_prepared() {
    let site = Site::with(include_str!("logs/prepared-handles.xml"));
    assert_eq!(
        site.rows(COUNTS),
        [
            "delete from audit where age > %|3|2.7",
            "exec sp_reset_connection|1|0",
            "exec sp_unprepare %|1|0",
            "select * from orders where id = %|3|0.003",
        ]
    );
    assert_eq!(site.warnings(), "");
}

#[test]
fn sessions_share_numbers_and_use_them_again() {
    let site = Site::with(events(
        "01T09",
        &[
            &prepexec("5", 1, "a"),
            &prepexec("55", 1, "b"),
            "5:exec sp_execute 1,8",
            "55:exec sp_execute 1,8",
            "55:EXEC sys.[SP_EXECUTE] @handle = 1",
            &prepexec("5", 1, "c"),
            "55:exec sp_reset_connection",
            "5:declare @h int = 1; exec sp_execute @h, 8; exec sp_execute 1, 9",
        ],
    ));
    assert_eq!(
        site.rows(COUNTS)[1..],
        [
            "select % from a|2|2",
            "select % from b|3|3",
            "select % from c|2|2"
        ]
    );
    let texts = "SELECT unified_sql_id FROM sql_texts WHERE text = 'exec sp_execute 1,8'";
    assert_eq!(site.rows(texts), ["1", "2"]);
}

#[test]
fn a_handle_that_is_not_known_is_not_guessed() {
    for (session, between) in [
        ("5", "5:exec sp_unprepare 2;exec sp_unprepare 1"),
        ("5", "5:exec sp_reset_connection"),
        ("5", "5:!logout"),
        ("5", "5:!login"),
        ("", "5:select 1"),
    ] {
        let (first, last) = (
            prepexec(session, 1, "a"),
            format!("{session}:exec sp_execute 1"),
        );
        let site = Site::with(events("01T09", &[&first, between, &last]));
        assert_eq!(site.rows(COUNTS)[0], "exec sp_execute %|1|1", "{between}");
        assert!(site.warnings().contains("pattern of the call: 1"));
    }
}

#[test]
fn handles_last_from_night_to_night() {
    let first = events("02T09", &[&prepexec("5", 1, "a"), "5:exec sp_execute 1"]);
    let site = Site::with(&first);
    let older = [
        &*prepexec("5", 1, "older"),
        "5:exec sp_execute 1",
        "5:!logout",
    ];
    site.load(&[events("01T09", &older), first]).unwrap();
    site.load(&[events("03T09", &["5:exec sp_execute 1"])])
        .unwrap();
    assert_eq!(site.warnings(), "");
    for too_early_or_late in ["01T10", "20T09"] {
        site.load(&[events(too_early_or_late, &["5:exec sp_execute 1"])])
            .unwrap();
    }
    assert_eq!(
        site.rows(COUNTS),
        [
            "exec sp_execute %|2|2",
            "select % from a|3|3",
            "select % from older|2|2"
        ]
    );
}

#[test]
fn a_cursor_belongs_to_its_statement() {
    let site = Site::with(events(
        "01T09",
        &[
            "5:set @p1=7 exec sp_cursorprepare @p1 output,NULL,N'select x from a',1",
            "5:set @p2=180 exec sp_cursorexecute 7,@p2 output,@p3 output",
            "5:set @p1=8 set @p2=181 exec sp_cursorprepexec @p1 output,@p2 output,NULL,N'select x from b'",
            "5:set @p1=182 exec sp_cursoropen @p1 output,N'select x from b',1",
            "5:exec sp_cursorfetch 180,2,0,1",
            "5:exec sp_cursorfetch 181,2,0,1",
            "5:exec sp_cursorfetch 182,2,0,1",
            "5:set @p2=0 exec sp_cursorexecute 8,@p2 output",
            "5:exec sp_cursorclose 180",
            "5:exec sp_cursorfetch 180",
        ],
    ));
    assert_eq!(
        site.rows(COUNTS),
        [
            "exec sp_cursorclose %|1|1",
            "exec sp_cursorfetch %|1|1",
            "fetch cursor for select x from a|1|1",
            "fetch cursor for select x from b|2|2",
            "select x from a|2|2",
            "select x from b|3|3",
        ]
    );
    assert_eq!(
        site.rows("SELECT count(*) FROM unified_tables GROUP BY table_name"),
        ["2", "2"]
    );
}

#[test]
fn an_execute_does_not_repeat_its_logged_statement() {
    let inner = "5:>SELECT 'x' FROM a";
    let log = events(
        "01T09",
        &[
            inner,
            &prepexec("5", 1, "a"),
            inner,
            "5:exec sp_execute 1,8",
        ],
    );
    assert_eq!(Site::with(log).rows(COUNTS), ["select % from a|2|2"]);
}

/// Records of one MySQL connection, each as `name:text`.
fn connection(records: &[&str]) -> Site {
    let records = records.iter().map(|record| {
        let (name, text) = record.split_once(':').unwrap();
        old_record(name, text)
    });
    Site::with(format!("<AUDIT>{}", String::from_iter(records)))
}

#[test]
fn mysql_executes_what_it_prepared() {
    let site = connection(&[
        "Query:PREPARE s FROM \"SELECT x FROM a WHERE y = ?\"",
        "Query:execute S using @y",
        "Query:/* again */ EXECUTE s USING @z",
        "Query:DEALLOCATE PREPARE s",
        "Query:EXECUTE s",
    ]);
    assert_eq!(
        site.rows(COUNTS)[1..],
        [
            "execute s|1|-",
            "prepare s from %|1|-",
            "select x from a where y = %|2|-"
        ]
    );

    let site = connection(&[
        "Prepare:select a",
        "Execute:",
        "Execute:",
        "Close stmt:",
        "Prepare:select b",
        "Execute:",
        "Prepare:select c",
        "Execute:",
    ]);
    assert_eq!(site.rows(COUNTS), ["select a|2|-", "select b|1|-"]);
    assert!(site.warnings().ends_with("no text, and are left out: 1"));
}

#[test]
fn no_record_drops_the_statements_of_others() {
    let log = include_str!("logs/stored-program.log");
    let site = Site::with(log);
    assert_eq!(
        site.rows(COUNTS),
        [
            "call p()|1|-",
            "insert into t_access values (%)|1|-",
            "select % from a|1|-",
            "select % from b|1|-"
        ]
    );
    assert_eq!(site.warnings(), "");

    for other in ["Query:", "Execute: ", "Query:z", "Execute:z"] {
        let [a, b] = [
            ["Query Start:a", "Query Status End:a"],
            ["Query Start:b", "Query Status End:b"],
        ];
        let site = connection(
            &[
                &a[..],
                &a,
                &["Query Start:z", "Query Status End:z", other],
                &b,
            ]
            .concat(),
        );
        assert_eq!(site.rows(COUNTS), ["a|2|-", "b|1|-", "z|1|-"], "{other}");
    }

    let call = [
        "Query:c",
        "Query Start:c",
        "Execute:",
        "Query Status End:c",
        "Query:c",
    ];
    assert_eq!(connection(&call).rows(COUNTS), ["c|1|-"]);

    let starts =
        events("01T09", &["5:select 1", "5:!rpc_completed"]).replacen("completed", "starting", 1);
    assert_eq!(Site::with(starts).rows(COUNTS), ["select %|1|1"]);
}

#[test]
fn a_live_log_cut_before_a_query_counts_it_once() {
    let records = Vec::from_iter((0..6).map(|id| {
        let name = ["Query Start", "Query Status End", "Query"][id % 3];
        old_record(name, "a").replace("NAME=", &format!("RECORD='{id}' NAME="))
    }));
    let site = Site::with(records[..5].concat());
    site.load(&[records.concat()]).unwrap();
    assert_eq!(site.rows(COUNTS), ["a|2|-"]);
}

#[test]
fn a_record_stands_only_for_a_statement_with_its_text() {
    for (records, expected) in [
        ("Query Start:a,Query Status End:a,Execute:b", "a|1|- b|1|-"),
        ("Query Start:a,Query Status End:a,Query:b", "a|1|- b|1|-"),
        (
            "Query:b,Query Start:a,Query Status End:a,Quit:",
            "a|1|- b|1|-",
        ),
        ("Execute:b,Query Status End:a", "a|1|- b|1|-"),
        ("Query Start:a,Execute:b,Query Status End:a", "a|1|- b|1|-"),
        (
            "Query:a,Query Start:a,Execute:b,Query Status End:a,Query:a",
            "a|1|- b|1|-",
        ),
        ("Query Status End:do 1,Execute:do 2", "do %|2|-"),
        (
            "Query Start:do ?,Query Status End:do ?,Execute:do 2",
            "do %|1|-",
        ),
        (
            "Execute:do 2,Query Start:do ?,Query Status End:do ?",
            "do %|1|-",
        ),
        (
            "Query Start:execute s,Query Start:a,Query Status End:a,Query Status End:execute s,Query:execute s",
            "execute s|1|-",
        ),
    ] {
        let site = connection(&Vec::from_iter(records.split(',')));
        assert_eq!(site.rows(COUNTS).join(" "), expected, "{records}");
        assert!(!site.warnings().contains("Query Start"), "{records}");
    }
}

#[test]
fn the_last_statement_of_a_closed_log_counts_once() {
    let records = Vec::from_iter((0..7).map(|id| {
        let name = ["Query Start", "Query Status End", "Query"][id % 3];
        let name = if id == 6 { "Query" } else { name };
        old_record(name, "a").replace("NAME=", &format!("RECORD='{id}' NAME="))
    }));
    let closed = format!("<AUDIT>{}</AUDIT >\r\n", records[..5].concat());
    let site = Site::with(&closed);
    assert_eq!(site.rows(COUNTS), ["a|2|-"]);

    // The log was rotated before that statement's `Query`.
    let next = records[5..].concat();
    for logs in [&[&next][..], &[&closed], &[&next], &[&closed, &next]] {
        site.load(logs).unwrap();
        assert_eq!(site.rows(COUNTS), ["a|3|-"]);
    }
}

#[test]
fn statements_that_only_start_are_told_of() {
    let site = connection(&["Query Start:a", "Query Start:b", "Query Start:"]);
    assert!(
        site.warnings()
            .contains("only a Query Start record, and are left out: 2;")
    );
    assert!(!site.warnings().contains("no statement"));

    let still_running = connection(&["Query:a", "Query Start:b"]);
    assert_eq!(still_running.warnings(), "");
}

#[test]
fn a_batch_keeps_the_statements_around_its_calls() {
    for (batch, expected) in [
        (
            "exec sp_execute 1,8; DELETE FROM big WHERE y = 'it''s'",
            "select % from a; delete from big where y = %",
        ),
        (
            "update big set y=2 -- why\n exec sp_execute 1,-8",
            "update big set y = %; select % from a",
        ),
        (
            "exec sp_execute 1 exec dbo.purge",
            "select % from a; exec dbo.purge",
        ),
        (
            "exec sp_execute 1; exec sp_execute 2",
            "select % from a; select % from b",
        ),
        (
            "exec sp_execute 1; exec sp_executesql N'delete big'",
            "select % from a; delete big",
        ),
        (
            "exec sp_executesql N'select x from c'; truncate table big",
            "select x from c; truncate table big",
        ),
        (
            "set nocount on; begin tran; exec sp_execute 1; select @@rowcount",
            "select % from a",
        ),
        ("exec sp_unprepare 2; exec sp_execute 1", "select % from a"),
    ] {
        let (first, second) = (prepexec("5", 1, "a"), prepexec("5", 2, "b"));
        let site = Site::with(events("01T09", &[&first, &second, &format!("5:{batch}")]));
        let last = "SELECT pattern FROM sql_texts JOIN unified_sql USING (unified_sql_id) ORDER BY sql_id DESC LIMIT 1";
        assert_eq!(site.rows(last), [expected]);
        assert_eq!(site.warnings(), "");
        let tables = site.rows("SELECT table_name FROM unified_tables");
        assert_eq!(
            tables.contains(&"big".into()),
            batch.contains("big"),
            "{batch}"
        );
    }

    let site = connection(&[
        "Query:prepare s from \"select x from a\"",
        "Query:execute s; delete from big",
    ]);
    assert_eq!(site.rows(COUNTS)[1], "select x from a; delete from big|1|-");
}

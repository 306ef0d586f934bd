//! The report.

use xsm_unify::{Report, ReportOptions};

use crate::formats::MYSQL_NEW;
use crate::{Site, ring_buffer};

fn report(site: &Site, options: &ReportOptions) -> Report {
    site.open().unwrap().report(options).unwrap()
}

/// A log for each day. Only `slow` lastingly costs more for each execution, by `factor(day)`.
fn month(factor: fn(u64) -> f64) -> Site {
    let mut random = fastrand::Rng::with_seed(8);
    let logs = Vec::from_iter((1..=30).map(|day| {
        let patterns = [
            ("SELECT a FROM heavy", 3, 9e6),
            ("SELECT a FROM busier", day, 5e4),
            ("SELECT a FROM spike", 2, if day == 24 { 5e7 } else { 1e5 }),
            (
                "SELECT a FROM mended",
                2,
                if (12..26).contains(&day) { 9e5 } else { 1e5 },
            ),
            ("SELECT a FROM faster", 2, 3e6 / day as f64),
            ("SELECT a FROM newer", day / 28, 8e6),
            ("SELECT a FROM slow", 3, 2e4 * factor(day)),
        ];
        let time = format!("{day:02}T09:00:00");
        let runs = patterns
            .into_iter()
            .flat_map(|(text, count, cost)| (0..count).map(move |_| (text, cost)));
        ring_buffer(runs.map(|(text, cost)| {
            (
                time.as_str(),
                "shop",
                text,
                (cost * (0.8 + 0.4 * random.f64())) as u64,
            )
        }))
    }));
    let site = Site::new();
    site.load(&logs).unwrap();
    site
}

#[test]
fn the_pattern_that_slows_down_is_first() {
    let factors: [fn(u64) -> f64; 5] = [
        |day| match day {
            11..=16 => 20.0,
            28.. => 3.0,
            _ => 1.0,
        },
        |day| if day > 20 { 4.0 } else { 1.0 },
        |day| if day > 4 { 2.0 } else { 1.0 },
        |day| if day == 30 { 3.0 } else { 1.0 },
        |day| 1.0 + day as f64 / 20.0,
    ];
    for factor in factors {
        let report = report(&month(factor), &ReportOptions::new());
        for page in [report.to_string(), report.html()] {
            let (slower, rest) = page.split_once("Costliest patterns").unwrap();
            assert!(
                slower.contains("select a from slow") && slower.matches("select a").count() == 1,
                "{page}"
            );
            assert_eq!(rest.find("select a from"), rest.find("select a from heavy"));
        }
    }
}

#[test]
fn steady_costs_are_no_rise() {
    let site = month(|_| 1.0);
    assert!(
        report(&site, &ReportOptions::new())
            .to_string()
            .contains("No pattern's CPU time")
    );
    let week = report(&site, &ReportOptions::new().days(7).rows(1)).to_string();
    assert!(
        week.starts_with("2024-03-24 to 2024-03-30.") && !week.contains("busier"),
        "{week}"
    );
}

#[test]
fn a_log_without_cpu_time_is_ranked_by_executions() {
    let text = report(&Site::with(MYSQL_NEW), &ReportOptions::new()).to_string();
    let lines = Vec::from_iter(
        text.lines()
            .map(|line| Vec::from_iter(line.split_whitespace()).join(" ")),
    );
    for line in [
        "66.7% - 2 - 1 orders",
        "33.3%, id 2 delete from carts where id = %",
        "100.0% - 3 - 2 (none)",
    ] {
        assert!(lines.contains(&line.to_owned()), "{text}");
    }
}

#[test]
fn sql_and_names_stay_text() {
    let markup = "<script>&amp;</script>\u{9b}2J";
    let site = Site::with(ring_buffer([(
        "01T09:00:00",
        markup,
        &*format!("SELECT * FROM [{markup}]"),
        1,
    )]));
    let report = report(&site, &ReportOptions::new());
    assert!(!report.html().contains("<script") && !report.to_string().contains('\u{9b}'));
    assert_eq!(
        report
            .html()
            .matches("&lt;script&gt;&amp;amp;&lt;/script&gt;")
            .count(),
        4
    );
}

/// Ten days of one pattern, whose executions take three times as long from the seventh.
fn slowing(columns: &str, cells: fn(u8) -> String) -> Report {
    let rows = (1..=10).flat_map(|day| {
        [("early", day < 7), ("shop", true), ("night", day == 9)].map(|it| (day, it))
    });
    let rows = rows
        .filter(|(_, (_, does_run))| *does_run)
        .map(|(day, (user, _))| {
            let seconds = if day < 7 { 2 } else { 6 };
            format!(
                "2024-03-{day:02},{user},\"SEL a -- x\r\n  FROM t WHERE b<{day}\",{}\n",
                cells(seconds)
            )
        });
    let log = format!(
        "LogDate,UserName,QueryText,{columns}\n{}",
        String::from_iter(rows)
    );
    report(&Site::with(log), &ReportOptions::new())
}

#[test]
fn a_slower_pattern_has_its_users_and_an_example() {
    let [alone, beside]: [fn(u8) -> String; 2] = [|it| it.to_string(), |it| format!("1,{it}")];
    for (columns, cells, measure) in [
        ("AMPCPUTime", alone, "CPU"),
        ("ElapsedTime", alone, "elapsed"),
        ("AMPCPUTime,ElapsedTime", beside, "elapsed"),
    ] {
        let text = slowing(columns, cells).to_string();
        let words = Vec::from_iter(text.split_whitespace()).join(" ");
        let expected = format!(
            "3.0× {measure} 2.00 s 6.00 s 2024-03-07 20.0 s 1 select a from t where b < % \
             4 × 6.00 s shop 1 × 6.00 s night Example SEL a -- x ⏎ FROM t WHERE b<10 Costliest"
        );
        assert!(words.contains(&expected), "{text}");
    }
}

#[test]
fn bars_have_their_values() {
    let page = slowing("AMPCPUTime", |seconds| seconds.to_string()).html();
    for part in [
        "<title>2024-03-09: 6.00 s</title>",
        ">2.00 s to 6.00 s</text>",
        "<title>2024-03-09: 12.0 s</title>",
        ">100.0%</text>",
        "FROM t WHERE b&lt;10",
    ] {
        assert!(page.contains(part), "{part} in {page}");
    }
}

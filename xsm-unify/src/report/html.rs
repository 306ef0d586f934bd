//! The report as one page, which runs no script and fetches nothing.

use std::fmt::{self, Write};

use super::figures::percent;
use super::{Chart, Report, Section, shown};
use crate::logs::written_day;

const LONGEST_SUBJECT: usize = 2000;
const WIDTH: f64 = 150.0;
const HEIGHT: f64 = 30.0;
/// The room for a chart's label, below its bars.
const LABEL: f64 = 14.0;

impl Report {
    /// One self-contained HTML page, with charts.
    #[must_use]
    pub fn html(&self) -> String {
        fmt::from_fn(|page| self.write_page(page)).to_string()
    }

    fn write_page(&self, page: &mut impl Write) -> fmt::Result {
        writeln!(
            page,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>SQL patterns</title>\n<style>\n{}</style>\n</head>\n<body>\n<h1>SQL patterns</h1>\n<p>{}</p>",
            include_str!("page.css"),
            self.overview,
        )?;
        for section in &self.sections {
            writeln!(page, "<h2>{}</h2>\n<p>{}</p>", section.title, section.note)?;
            if !section.lines.is_empty() {
                self.write_table(page, section)?;
            }
        }
        writeln!(page, "</body>\n</html>")
    }

    fn write_table(&self, page: &mut impl Write, section: &Section) -> fmt::Result {
        write!(
            page,
            "<table>\n<tr><th>{}</th><th>{}</th>",
            section.subject, section.chart
        )?;
        for heading in &section.figures {
            write!(page, "<th class=\"figure\">{heading}</th>")?;
        }
        writeln!(page, "</tr>")?;
        for line in &section.lines {
            write!(
                page,
                "<tr><td class=\"subject\"><code>{}</code>",
                escaped(&line.subject)
            )?;
            for (figures, subject) in &line.details {
                write!(
                    page,
                    "<div><span>{figures}</span><code>{}</code></div>",
                    escaped(subject)
                )?;
            }
            write!(
                page,
                "</td><td><svg width=\"{WIDTH}\" height=\"{}\" role=\"img\" aria-label=\"{}\">",
                HEIGHT + LABEL,
                section.chart
            )?;
            self.write_chart(page, &line.chart)?;
            write!(page, "</svg></td>")?;
            for figure in &line.figures {
                write!(page, "<td class=\"figure\">{figure}</td>")?;
            }
            writeln!(page, "</tr>")?;
        }
        writeln!(page, "</table>")
    }

    fn write_chart(&self, page: &mut impl Write, chart: &Chart) -> fmt::Result {
        let (days, written, since) = match chart {
            Chart::Days {
                values,
                written,
                since,
            } => (values, written, since),
            Chart::Share(share) => {
                let bar = |class, width: f64| {
                    format!("<rect class=\"{class}\" y=\"4\" width=\"{width:.1}\" height=\"12\"/>")
                };
                return write!(
                    page,
                    "{}{}<text y=\"{HEIGHT}\">{}</text>",
                    bar("whole", WIDTH),
                    bar("part", WIDTH * share),
                    percent(*share)
                );
            }
        };
        let step = WIDTH / (self.days.end() - self.days.start() + 1) as f64;
        let highest = days
            .iter()
            .map(|&(_, value)| value)
            .fold(f64::MIN_POSITIVE, f64::max);
        for &(day, value) in days {
            let (x, height) = (
                (day - self.days.start()) as f64 * step,
                (value / highest * HEIGHT).max(0.5),
            );
            write!(
                page,
                "<rect class=\"{}\" x=\"{x:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{height:.1}\"><title>{}: {}</title></rect>",
                if since.is_some_and(|since| day >= since) {
                    "risen"
                } else {
                    "part"
                },
                HEIGHT - height,
                (step * 0.8).max(0.5),
                written_day(day),
                written(value),
            )?;
        }
        let lowest = days.iter().map(|&(_, value)| value).fold(highest, f64::min);
        let mut range = vec![written(lowest), written(highest)];
        range.dedup();
        write!(
            page,
            "<text y=\"{}\">{}</text>",
            HEIGHT + LABEL - 2.0,
            range.join(" to ")
        )
    }
}

/// For the content of an element.
fn escaped(text: &str) -> String {
    shown(text, LONGEST_SUBJECT)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

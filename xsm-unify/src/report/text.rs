//! The report for a terminal.

use std::fmt;

use super::{Report, Section, shown};

const LONGEST_SUBJECT: usize = 200;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.overview)?;
        self.sections
            .iter()
            .try_for_each(|section| write_section(f, section))
    }
}

fn write_section(f: &mut fmt::Formatter<'_>, section: &Section) -> fmt::Result {
    writeln!(f, "\n{}\n{}", section.title, section.note)?;
    if section.lines.is_empty() {
        return Ok(());
    }
    let widths = Vec::from_iter(section.figures.iter().enumerate().map(|(column, heading)| {
        let cells = section
            .lines
            .iter()
            .map(|line| line.figures[column].chars().count());
        cells.fold(heading.len(), usize::max) + 2
    }));
    for (heading, width) in section.figures.iter().zip(&widths) {
        write!(f, "{heading:>width$}")?;
    }
    writeln!(f, "  {}", section.subject)?;
    for line in &section.lines {
        for (figure, width) in line.figures.iter().zip(&widths) {
            write!(f, "{figure:>width$}")?;
        }
        writeln!(f, "  {}", shown(&line.subject, LONGEST_SUBJECT))?;
        for (figures, subject) in &line.details {
            let width = widths.iter().sum();
            writeln!(
                f,
                "{figures:>width$}    {}",
                shown(subject, LONGEST_SUBJECT)
            )?;
        }
    }
    Ok(())
}

//! Errors in a query, found at compile time.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::modules::ModuleFile;

/// A range of bytes in the query's text, or past that in a [`ModuleFile`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// Of code that many places share. Its errors are placed at the call.
    pub(crate) const SHARED: Self = Self {
        start: u32::MAX,
        end: u32::MAX,
    };
}

/// Why a query does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryError {
    /// The W3C code, or `XSM0001` for a legal construct that is not built.
    pub code: String,
    /// What is wrong.
    pub message: String,
    /// The text at fault.
    pub span: Span,
    /// The fix, where one is known.
    pub help: Option<String>,
    /// The library module that it lies in, unless it lies in the query.
    pub file: Option<Arc<ModuleFile>>,
    /// The further errors that do not depend on this one.
    pub others: Vec<Self>,
}

impl QueryError {
    /// An error without advice.
    pub fn new(code: &str, span: Span, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
            span,
            help: None,
            file: None,
            others: Vec::new(),
        }
    }

    /// Adds the fix.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Notes which of the files each error lies in.
    pub(crate) fn among(mut self, files: &[Arc<ModuleFile>]) -> Self {
        self.file = files.iter().find(|file| file.holds(self.span)).cloned();
        self.others = Vec::from_iter(self.others.into_iter().map(|it| it.among(files)));
        self
    }

    /// `file:line:column`, if it lies in a library module.
    #[must_use]
    pub fn module_place(&self) -> Option<String> {
        let (name, line, column) = self.file.as_ref().map(|_| self.place("", ""))?;
        Some(format!("{name}:{line}:{column}"))
    }

    /// Its file, line and column, given the text and the name of the query.
    #[must_use]
    pub fn place<'a>(&'a self, source: &'a str, file_name: &'a str) -> (&'a str, usize, usize) {
        let (source, name, span) = match &self.file {
            Some(file) => (&*file.text, &*file.name, file.local(self.span)),
            None => (source, file_name, self.span),
        };
        let (line, column) = LineIndex::new(source).line_and_column(span);
        (name, line, column)
    }
}

impl QueryError {
    /// Draws the error as rustc would: its code, its place in `source`, that line with a caret,
    /// and the help. The other errors follow it.
    #[must_use]
    pub fn render(&self, source: &str, file_name: &str) -> String {
        self.render_from(source, file_name, (1, 1))
    }

    /// As [`Self::render`], for a query that starts at a line and column of a larger file.
    #[must_use]
    pub fn render_from(&self, source: &str, file_name: &str, origin: (usize, usize)) -> String {
        let each = std::iter::once(self).chain(&self.others);
        let drawn = each.map(|error| match &error.file {
            Some(file) => error.draw(file.local(error.span), &file.text, &file.name, (1, 1)),
            None => error.draw(error.span, source, file_name, origin),
        });
        drawn.collect::<Vec<_>>().join("\n\n")
    }

    fn draw(&self, span: Span, source: &str, file_name: &str, origin: (usize, usize)) -> String {
        let index = LineIndex::new(source);
        let (line, column) = index.line_and_column(span);
        let column = if line == 1 {
            column + origin.1.saturating_sub(1)
        } else {
            column
        };
        let line = line + origin.0.saturating_sub(1);
        let (excerpt, marked) = index.excerpt(span);
        let snippet = Snippet::source(&excerpt)
            .line_start(line)
            .fold(false)
            .annotation(AnnotationKind::Primary.span(marked));
        let group = Level::ERROR
            .primary_title(&self.message)
            .id(&self.code)
            .element(Origin::path(file_name).line(line).char_column(column))
            .element(snippet)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        // The column is in the whole line, not the excerpt, so the place is its own element. The
        // renderer then takes the excerpt for a second file, and puts an empty heading above it.
        let drawn = Renderer::plain().render(&[group]);
        let lines = drawn.lines().filter(|line| line.trim() != ":::");
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for QueryError {}

/// Finds the line and column of spans in one query.
#[derive(Clone, Debug)]
pub struct LineIndex<'a> {
    source: &'a str,
    line_starts: Vec<usize>,
    /// Where each byte is that continues a character, so that long lines need no scan.
    continuation_bytes: Vec<usize>,
}

impl<'a> LineIndex<'a> {
    /// Indexes `source`. LF, CR and CRLF each end a line, and a leading BOM takes no column.
    #[must_use]
    pub fn new(source: &'a str) -> Self {
        let first = if source.starts_with('\u{FEFF}') {
            '\u{FEFF}'.len_utf8()
        } else {
            0
        };
        let line_ends = source
            .match_indices(['\r', '\n'])
            .filter(|&(at, _)| !source[at..].starts_with("\r\n"));
        Self {
            source,
            line_starts: [first]
                .into_iter()
                .chain(line_ends.map(|(at, _)| at + 1))
                .collect(),
            continuation_bytes: (0..source.len())
                .filter(|&at| !source.is_char_boundary(at))
                .collect(),
        }
    }

    /// Where `span` starts. Both count from 1, and columns count characters.
    #[must_use]
    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let (line, before) = self.locate(span);
        let characters =
            |at: usize| at - self.continuation_bytes.partition_point(|&byte| byte < at);
        (line, characters(before.end) - characters(before.start) + 1)
    }

    /// The number of the line where `span` starts, and the part of that line before it.
    fn locate(&self, span: Span) -> (usize, Range<usize>) {
        let at = self
            .source
            .floor_char_boundary(span.start as usize)
            .max(self.line_starts[0]);
        let line = self.line_starts.partition_point(|&start| start <= at);
        (line, self.line_starts[line - 1]..at)
    }

    /// The line where `span` starts, trimmed around that place, and the span's range in it.
    fn excerpt(&self, span: Span) -> (String, Range<usize>) {
        const CONTEXT_BYTES: usize = 60;
        let (_, before) = self.locate(span);
        let at = before.end;
        let line_end = self.source[at..]
            .find(['\r', '\n'])
            .map_or(self.source.len(), |end| at + end);
        let start = self
            .source
            .ceil_char_boundary(at.saturating_sub(CONTEXT_BYTES))
            .max(before.start);
        let end = self
            .source
            .floor_char_boundary(at + CONTEXT_BYTES)
            .min(line_end);
        let ellipsis = |is_trimmed| if is_trimmed { "..." } else { "" };
        let (head, tail) = (ellipsis(start > before.start), ellipsis(end < line_end));
        let marked_end = self
            .source
            .floor_char_boundary(span.end as usize)
            .clamp(at, end);
        let marked = head.len() + at - start..head.len() + marked_end - start;
        (format!("{head}{}{tail}", &self.source[start..end]), marked)
    }
}

#[cfg(test)]
mod tests {
    use super::{LineIndex, QueryError, Span};

    #[test]
    fn places_count_lines_and_characters() {
        let index = LineIndex::new("\u{FEFF}aé b\r\nc\rd\n");
        for (start, expected) in [
            (0, (1, 1)),
            (7, (1, 4)),
            (10, (2, 1)),
            (12, (3, 1)),
            (14, (4, 1)),
            (99, (4, 1)),
        ] {
            assert_eq!(index.line_and_column(Span { start, end: start }), expected);
        }
    }

    #[test]
    fn an_error_is_drawn_with_its_line_and_help() {
        let error = QueryError::new("XPST0008", Span { start: 6, end: 8 }, "no `$b`");
        let expected = "\
error[XPST0008]: no `$b`
 --> q.xq:2:3
  |
2 |   $b + 1
  |   ^^
  |
  = help: bind it";
        assert_eq!(
            error.with_help("bind it").render("1 +\n  $b + 1\n", "q.xq"),
            expected
        );
    }

    #[test]
    fn long_lines_are_trimmed_and_any_span_is_drawn() {
        let source = "é".repeat(100_000);
        for (source, start, end, place) in [
            (source.as_str(), 100_000, 200_000, "q:1:50001"),
            (source.as_str(), 200_000, 200_000, "q:1:100001"),
            ("", 0, 0, "q:1:1"),
            ("a\n", 9, 1, "q:2:1"),
        ] {
            let drawn = QueryError::new("X", Span { start, end }, "bad").render(source, "q");
            assert!(
                drawn.contains(place) && drawn.contains('^') && drawn.len() < 500,
                "{drawn}"
            );
        }
    }
}

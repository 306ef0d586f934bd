//! `xsm unify`: query logs into SQL patterns, and a report on them.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use xsm_io::command::{SourceArguments, cores};
use xsm_io::{Inputs, OutputFile, Teller, Visit, say, usage_error};
use xsm_runtime::Result;
use xsm_runtime::scan::Options;
use xsm_unify::{DateOrder, Dialect, LogOptions, ReportOptions, Store};

#[derive(clap::Args)]
pub struct Arguments {
    /// MySQL, Oracle or SQL Server logs in XML, or Teradata exports in CSV, or folders and archives of them. - is standard input. With none, only report
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    sources: SourceArguments,
    /// The SQLite file that keeps the patterns and their usage; made if it is not there
    #[arg(short, long, value_name = "STORE.sqlite")]
    output: PathBuf,
    /// CSV with the columns user and department
    #[arg(long, value_name = "FILE.csv")]
    departments: Option<PathBuf>,
    /// The names of the real tables, to settle which ones a pattern uses
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Show no report, warnings or progress
    #[arg(short, long)]
    quiet: bool,
    /// Read the logs with a query that returns maps with text, user, time, cpu_time, elapsed_time and id
    #[arg(long, value_name = "QUERY.xq", help_heading = "Logs")]
    query: Option<PathBuf>,
    /// The SQL of the statements that --query returns [default: generic]
    #[arg(long, requires = "query", ignore_case = true, help_heading = "Logs")]
    dialect: Option<Dialect>,
    /// Override the encoding of the logs and lists
    #[arg(long, value_name = "NAME", help_heading = "Logs")]
    encoding: Option<String>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", help_heading = "Logs")]
    date_order: Option<DateOrder>,
    /// Forget executions and their texts from before the last DAYS days; sums stay
    #[arg(long, value_name = "DAYS", help_heading = "Ageing")]
    keep_details: Option<NonZeroUsize>,
    /// Forget daily sums from before the last DAYS days; totals stay
    #[arg(long, value_name = "DAYS", help_heading = "Ageing")]
    keep_sums: Option<NonZeroUsize>,
    /// Also write the report as one HTML page
    #[arg(long, value_name = "FILE.html", help_heading = "Report")]
    html: Option<PathBuf>,
    /// Cover the last N days that have any usage
    #[arg(long, value_name = "N", default_value = "90", help_heading = "Report")]
    days: NonZeroUsize,
    /// Show N rows in each section
    #[arg(long, value_name = "N", default_value = "10", help_heading = "Report")]
    top: NonZeroUsize,
}

pub fn unify(arguments: &Arguments) -> Result<()> {
    let options = arguments.log_options()?;
    let has_logs = !arguments.logs.is_empty() || arguments.sources.files_from.is_some();
    if !has_logs && !arguments.output.exists() {
        let store = arguments.output.display();
        return Err(usage_error(format!(
            "there is no store {store} to report on; name a log to load"
        )));
    }
    if (arguments.keep_details.zip(arguments.keep_sums))
        .is_some_and(|(details, sums)| sums < details)
    {
        return Err(usage_error(
            "--keep-sums must be at least --keep-details, since details go with their sums",
        ));
    }
    let page = arguments.open_page()?;
    let (quiet, departments, catalog) = (
        arguments.quiet,
        arguments.departments.as_slice(),
        arguments.catalog.as_slice(),
    );
    let mut store = Store::open(&arguments.output, move |warning| {
        if !quiet {
            say(format_args!("warning: {warning}"));
        }
    })?;
    let encoding = arguments.encoding.as_deref();
    read_list(departments, &mut |input| {
        store.load_departments(input.name, input.reader, encoding)
    })?;
    read_list(catalog, &mut |input| {
        store.load_catalog(input.name, input.reader, encoding)
    })?;
    if has_logs {
        arguments.load_logs(&mut store, &options)?;
    }
    if let Some(days) = arguments.keep_details {
        store.keep_details(days.get())?;
    }
    if let Some(days) = arguments.keep_sums {
        store.keep_sums(days.get())?;
    }

    let scope = ReportOptions::new()
        .days(arguments.days.get())
        .rows(arguments.top.get());
    let report = (!quiet || page.is_some())
        .then(|| store.report(&scope))
        .transpose()?;
    // The page goes first, so that a failure to write it leaves the store as it was.
    if let Some((mut page, report)) = page.zip(report.as_ref()) {
        page.write_all(report.html().as_bytes())?;
        page.commit()?;
    }
    let summary = store.commit()?;
    let Some(report) = report.filter(|_| !quiet) else {
        return Ok(());
    };
    if has_logs {
        crate::print(format!(
            "New executions: {}, texts: {}, patterns: {}. Counted before: {}.\n\n",
            summary.executions, summary.texts, summary.patterns, summary.repeats
        ))?;
    }
    crate::print(report.to_string())
}

/// Reads the file of an option, if that is given.
fn read_list(path: &[PathBuf], read: &mut Visit) -> Result<()> {
    // No path at all would mean standard input.
    if path.is_empty() {
        return Ok(());
    }
    let inputs = Inputs::new(path, &Options::new()).taking_text(true);
    inputs.for_each(&mut Teller::new(&inputs, true), &mut |_| Ok(()), read)
}

impl Arguments {
    fn load_logs(&self, store: &mut Store, options: &LogOptions) -> Result<()> {
        let unpacking = Options::new().lenient(true).threads(cores());
        let inputs = (self.sources.inputs(&self.logs, &unpacking)?).taking_text(true);
        // A store cannot take a log back, so it is first loaded into one that is thrown away.
        let mut trial = None;
        let try_out: &mut Visit = &mut |input| {
            let (mut scratch, folder) = match trial.take() {
                Some(trial) => trial,
                None => {
                    let folder = tempfile::tempdir()?;
                    (
                        Store::open(folder.path().join("trial.sqlite"), |_| ())?,
                        folder,
                    )
                }
            };
            scratch.load(input.name, input.reader, options)?;
            trial = Some((scratch, folder));
            Ok(())
        };
        let teller = &mut Teller::new(&inputs, self.quiet);
        inputs.for_each(teller, try_out, &mut |input| {
            store.load(input.name, input.reader, options)
        })
    }

    fn log_options(&self) -> Result<LogOptions> {
        let mut options = LogOptions::new();
        if let Some(name) = &self.encoding {
            options = options.encoding(name);
        }
        if let Some(order) = self.date_order {
            options = options.date_order(order);
        }
        let Some(file) = &self.query else {
            return Ok(options);
        };
        let (name, query) = (file.display().to_string(), crate::source::read_query(file)?);
        options.query(&name, &query, self.dialect.unwrap_or_default())
    }

    fn open_page(&self) -> Result<Option<OutputFile>> {
        let Some(page) = &self.html else {
            return Ok(None);
        };
        let place = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .ok()
        };
        let others = [&self.departments, &self.catalog, &self.query]
            .into_iter()
            .flatten();
        let mut others = others.chain(&self.logs).chain([&self.output]);
        if place(page).is_some_and(|page| others.any(|other| place(other).as_ref() == Some(&page)))
        {
            return Err(usage_error(format!(
                "--html would overwrite {}, which this run uses",
                page.display()
            )));
        }
        Ok(Some(OutputFile::open(Some(page))?))
    }
}

//! How input is read, and the limits of a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use smol_str::SmolStr;

use super::StopFlag;
use super::listener::Listener;
use crate::scan::validate::{Catalog, Grammar};
use crate::{Error, ErrorKind};

const MEBIBYTE: u64 = 1 << 20;

/// Offsets on a tape have 31 bits, and a window must hold a whole tag.
const LARGEST_TAG: u64 = 1 << 30;

/// A bound on what an input or a query may demand. Every limit is inclusive.
///
/// ```
/// xsm::xsm!(struct Copy = ".");
///
/// let shallow = xsm::Options::new().limit(xsm::Limit::Depth, 1);
/// let error = Copy::new().options(shallow).transform("<a><b/></a>").unwrap_err();
/// assert_eq!(error.kind(), xsm::ErrorKind::Limit);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Elements, or entity references, inside one another: 10,000.
    Depth,
    /// Attributes on one element, namespace declarations included: 10,000.
    Attributes,
    /// Bytes in one tag, comment, processing instruction or DOCTYPE: 256 MiB, and at most 1 GiB.
    Tag,
    /// How many times over entities and attribute defaults may expand the input: 100.
    Expansion,
    /// Bytes of expansion that are allowed whatever the size of the input: 8 MiB.
    ExpansionFloor,
    /// Function calls inside one another: 10,000.
    Calls,
}

impl Limit {
    /// Every limit.
    #[doc(hidden)]
    pub const ALL: &'static [Self] = &[
        Self::Depth,
        Self::Attributes,
        Self::Tag,
        Self::Expansion,
        Self::ExpansionFloor,
        Self::Calls,
    ];

    /// The `NAME` of `--limit NAME=N`.
    #[must_use]
    #[doc(hidden)]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Depth => "depth",
            Self::Attributes => "attributes",
            Self::Tag => "tag",
            Self::Expansion => "expansion",
            Self::ExpansionFloor => "expansion-floor",
            Self::Calls => "calls",
        }
    }

    /// The limit with this [`name`](Self::name).
    #[must_use]
    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|limit| limit.name() == name)
    }

    const fn default_value(self) -> u64 {
        match self {
            Self::Depth | Self::Attributes | Self::Calls => 10_000,
            Self::Tag => 256 * MEBIBYTE,
            Self::Expansion => 100,
            Self::ExpansionFloor => 8 * MEBIBYTE,
        }
    }
}

/// How input is read, and the limits of a run.
///
/// ```
/// xsm::xsm!(struct Events = "count(/event)");
///
/// let options = xsm::Options::new().fragment(true).lenient(true).max_memory(1 << 20);
/// assert_eq!(Events::new().options(options).transform("<event/><event>R&D</event>")?, "2\n");
/// # Ok::<(), xsm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub(crate) documents: bool,
    pub(crate) fragment: bool,
    pub(super) lenient: bool,
    pub(super) repairs_bytes: bool,
    pub(super) repairs_html: bool,
    pub(super) load_dtd: bool,
    pub(super) encoding: Option<SmolStr>,
    pub(crate) no_input: bool,
    pub(crate) validate: bool,
    grammar: Option<Grammar>,
    pub(super) catalog: Option<Arc<Catalog>>,
    /// The input's URI, if it is a file.
    pub(crate) address: Option<SmolStr>,
    base_directory: PathBuf,
    threads: usize,
    pub(crate) piece_bytes: usize,
    max_memory: u64,
    pub(crate) spill: Option<PathBuf>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) stop_flag: Option<StopFlag>,
    listener: Option<Listener>,
    pub(crate) most_kept: usize,
    /// Present if a stylesheet reads the input.
    pub(crate) stylesheet: Option<Arc<super::Stylesheet>>,
    /// Whether the instruction that stands for unescaped text is allowed, as it is in no input.
    pub(crate) allows_raw_text: bool,
    pub(crate) result_folder: Option<PathBuf>,
    limits: [u64; Limit::ALL.len()],
}

impl Default for Options {
    fn default() -> Self {
        Self {
            documents: false,
            fragment: false,
            lenient: false,
            repairs_bytes: false,
            repairs_html: false,
            load_dtd: false,
            encoding: None,
            no_input: false,
            validate: false,
            grammar: None,
            catalog: None,
            address: None,
            base_directory: PathBuf::new(),
            threads: 1,
            piece_bytes: MEBIBYTE as usize / 2,
            max_memory: 4096 * MEBIBYTE,
            spill: None,
            time_limit: None,
            stop_flag: None,
            listener: None,
            most_kept: usize::MAX,
            stylesheet: None,
            allows_raw_text: false,
            result_folder: None,
            limits: std::array::from_fn(|index| Limit::ALL[index].default_value()),
        }
    }
}

impl Options {
    /// One strictly checked document, on one thread, with the default limits.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads whole documents end to end, and runs the query on each.
    #[must_use]
    pub fn documents(mut self, yes: bool) -> Self {
        self.documents = yes;
        self
    }

    /// Reads content that has no single root as the children of one document.
    #[must_use]
    pub fn fragment(mut self, yes: bool) -> Self {
        self.fragment = yes;
        self
    }

    /// Repairs and counts the faults that real exports have.
    #[must_use]
    pub fn lenient(mut self, yes: bool) -> Self {
        self.lenient = yes;
        self
    }

    /// Reads a byte that is no character as U+FFFD. It implies [`lenient`](Self::lenient).
    ///
    /// ```
    /// xsm::xsm!(struct Name = "string(/name)");
    ///
    /// let query = Name::new().options(xsm::Options::new().repair_bytes(true));
    /// assert_eq!(query.transform(b"<name>caf\xE9</name>")?, "caf\u{FFFD}\n");
    /// # Ok::<(), xsm::Error>(())
    /// ```
    #[must_use]
    pub fn repair_bytes(mut self, yes: bool) -> Self {
        self.repairs_bytes = yes;
        self.lenient |= yes;
        self
    }

    /// Reads HTML's named references, such as `&nbsp;`. It implies [`lenient`](Self::lenient), and
    /// needs the Cargo feature `html-entities`.
    #[cfg(feature = "html-entities")]
    #[must_use]
    pub fn repair_html_entities(mut self, yes: bool) -> Self {
        self.repairs_html = yes;
        self.lenient |= yes;
        self
    }

    /// Reads external DTDs and entities from local files, never from a network.
    #[must_use]
    pub fn load_dtd(mut self, yes: bool) -> Self {
        self.load_dtd = yes;
        self
    }

    /// Checks the input against the query's schema, or else against the document's own DTD.
    ///
    /// The second implies [`load_dtd`](Self::load_dtd).
    #[must_use]
    pub fn validate(mut self, yes: bool) -> Self {
        self.validate = yes;
        self
    }

    /// Sets the query's schema.
    #[doc(hidden)]
    #[must_use]
    pub fn grammar(mut self, grammar: Option<Grammar>) -> Self {
        self.grammar = grammar;
        self
    }

    /// Sets what maps the addresses in a DTD to local files.
    #[doc(hidden)]
    #[must_use]
    pub fn catalog(mut self, catalog: Arc<Catalog>) -> Self {
        self.catalog = Some(catalog);
        self
    }

    pub(crate) fn get_grammar(&self) -> Option<&Grammar> {
        self.grammar.as_ref()
    }

    /// Overrides the encoding that the input declares.
    #[must_use]
    pub fn encoding(mut self, name: impl Into<String>) -> Self {
        self.encoding = Some(name.into().into());
        self
    }

    /// For input that is a `str`, whatever encoding it declares.
    #[doc(hidden)]
    #[must_use]
    pub fn decoded(mut self) -> Self {
        self.encoding = Some(SmolStr::new_static("UTF-8"));
        self
    }

    /// Undoes [`Self::encoding`], for reading a file other than the input.
    pub(crate) fn detected_encoding(mut self) -> Self {
        self.encoding = None;
        self
    }

    /// Runs a query that needs no document. Any input is ignored.
    #[must_use]
    pub fn no_input(mut self, yes: bool) -> Self {
        self.no_input = yes;
        self
    }

    /// Where the input's relative addresses start. The default is the current directory.
    #[must_use]
    pub fn base_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.base_directory = directory.into();
        self
    }

    /// The same options, for the input in a file or for one that has no address.
    #[doc(hidden)]
    #[must_use]
    pub fn at(&self, file: Option<&Path>) -> Self {
        let whole = file.and_then(|file| file.canonicalize().ok());
        self.at_address(file, whole.as_deref().map(super::file_uri).as_deref())
    }

    /// The same, when the input's URI is known. It may lie inside the file.
    #[doc(hidden)]
    #[must_use]
    pub fn at_address(&self, file: Option<&Path>, uri: Option<&str>) -> Self {
        let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
        Self {
            address: uri.map(SmolStr::new),
            ..self.clone().base_directory(folder)
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn is_lenient(&self) -> bool {
        self.lenient
    }

    #[doc(hidden)]
    #[must_use]
    pub fn get_spill(&self) -> Option<&Path> {
        self.spill.as_deref()
    }

    #[doc(hidden)]
    #[must_use]
    pub fn get_validate(&self) -> bool {
        self.validate
    }

    #[doc(hidden)]
    #[must_use]
    pub fn get_encoding(&self) -> Option<&str> {
        self.encoding.as_deref()
    }

    /// About how much of the input a thread takes at a time.
    #[doc(hidden)]
    #[must_use]
    pub fn piece_bytes(mut self, bytes: usize) -> Self {
        self.piece_bytes = bytes.clamp(1, 64 * MEBIBYTE as usize);
        self
    }

    /// How many threads a run that is given a reader may use. The outcome is that of one thread.
    ///
    /// The input is split between records, if the query treats them independently. The run reads
    /// 1 MiB ahead for each thread, so long as every read fills its buffer of about 512 KiB. After a
    /// shorter read, all results are given before the next. Input that is fed uses one thread.
    #[must_use]
    pub fn threads(mut self, count: usize) -> Self {
        self.threads = count.max(1);
        self
    }

    /// How many bytes a query may hold. The default is 4 GiB.
    #[must_use]
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.max_memory = bytes;
        self
    }

    /// Lets sorts, groups, distinct values and joins that do not fit [`max_memory`](Self::max_memory)
    /// go on in temporary files in this folder. The result is the same.
    ///
    /// ```
    /// xsm::xsm!(struct Sorted = "for $a in /r/a order by $a return string($a)");
    ///
    /// let options = xsm::Options::new().max_memory(1 << 20).spill(std::env::temp_dir());
    /// assert_eq!(Sorted::new().options(options).transform("<r><a>y</a><a>x</a></r>")?, "x\ny\n");
    /// # Ok::<(), xsm::Error>(())
    /// ```
    #[must_use]
    pub fn spill(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spill = Some(folder.into());
        self
    }

    /// Lets `xsl:result-document` write files under this folder. Without it, that is an error.
    #[must_use]
    pub fn output_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.result_folder = Some(folder.into());
        self
    }

    /// Ends a run with an error once it has taken this long, from its start. There is no limit by default.
    ///
    /// It is checked as input is read, as functions are called and, in a `Query`, as loops go round.
    ///
    /// ```
    /// use std::time::Duration;
    /// xsm::xsm!(struct Count = "count(/a/b)");
    ///
    /// let mut stream = Count::new().options(xsm::Options::new().time_limit(Duration::ZERO)).start();
    /// std::thread::sleep(Duration::from_millis(1));
    /// let error = stream.feed("<a><b/></a>", std::io::sink()).unwrap_err();
    /// assert_eq!(error.kind(), xsm::ErrorKind::Limit);
    /// ```
    #[must_use]
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Gives each warning to `listener`, in place of keeping it for `take_warnings`. So `run` and
    /// `transform` can tell of repairs, and of a path that matches nothing.
    ///
    /// ```
    /// xsm::xsm!(struct Titles = "/book/title");
    ///
    /// let (sender, warnings) = std::sync::mpsc::channel();
    /// let options = xsm::Options::new().on_warning(move |text| _ = sender.send(text.to_owned()));
    /// assert_eq!(Titles::new().options(options).transform("<book><Title/></book>")?, "");
    /// assert!(warnings.recv().unwrap().contains("/book/title matches nothing"));
    /// # Ok::<(), xsm::Error>(())
    /// ```
    #[must_use]
    pub fn on_warning(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.listener = Some(Listener::new(listener));
        self
    }

    /// Ends a run with an error soon after this is set.
    #[doc(hidden)]
    #[must_use]
    pub fn stop_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.stop_flag = Some(StopFlag(flag));
        self
    }

    /// What [`Self::on_warning`] was given.
    #[doc(hidden)]
    #[must_use]
    pub fn get_listener(&self) -> Option<Listener> {
        self.listener.clone()
    }

    /// Has an operator spill when it keeps more than this, so that a test needs no large input.
    #[doc(hidden)]
    #[must_use]
    pub fn spill_past(mut self, bytes: usize) -> Self {
        self.most_kept = bytes;
        self
    }

    /// Raises or lowers a limit.
    #[must_use]
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits[limit as usize] = match limit {
            Limit::Tag => value.min(LARGEST_TAG),
            Limit::Depth => value.min(u64::from(u32::MAX - 2)),
            _ => value,
        };
        self
    }

    /// The value of a limit.
    #[inline]
    #[must_use]
    #[doc(hidden)]
    pub fn get_limit(&self, limit: Limit) -> u64 {
        self.limits[limit as usize]
    }

    /// How many threads a run may use.
    #[must_use]
    #[doc(hidden)]
    pub fn get_threads(&self) -> usize {
        self.threads
    }

    /// Whether the input may have more than one root.
    #[must_use]
    #[doc(hidden)]
    pub fn is_fragment(&self) -> bool {
        self.fragment
    }

    /// How many bytes a query may hold.
    #[must_use]
    #[doc(hidden)]
    pub fn get_max_memory(&self) -> u64 {
        self.max_memory
    }

    /// Where the input's relative addresses start.
    #[must_use]
    #[doc(hidden)]
    pub fn get_base_directory(&self) -> &Path {
        &self.base_directory
    }

    /// The refusal for passing `limit`, which says how to raise it.
    #[doc(hidden)]
    #[cold]
    #[must_use]
    pub fn limit_error(&self, limit: Limit) -> Error {
        let value = self.get_limit(limit);
        let excess = match limit {
            Limit::Depth => format!("nesting is deeper than the limit of {value}"),
            Limit::Attributes => {
                format!("an element has more attributes than the limit of {value}")
            }
            Limit::Tag => format!("one piece of markup is longer than the limit of {value} bytes"),
            Limit::Expansion => format!("entities expand the input past the limit of {value}-fold"),
            Limit::ExpansionFloor => format!("entities expand past the limit of {value} bytes"),
            Limit::Calls => format!("function calls nest deeper than the limit of {value}"),
        };
        let name = limit.name();
        Error::new(
            ErrorKind::Limit,
            format!("{excess}; raise it with --limit {name}=N"),
        )
    }
}

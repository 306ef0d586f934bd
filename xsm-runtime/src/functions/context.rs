//! The dynamic context: what a run knows beyond its input.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use super::host;
use crate::scan::{Limit, Options, Stylesheet};
use crate::value::budget::{self, Charge};
use crate::value::{Atomic, AtomicType, Node, Projection, Sequence, Text, with_stack};
use crate::{Error, Result};

/// About the stack that a call takes in optimized code.
const FRAME_BYTES: usize = 512;

/// The state of one run. Clones, one for each thread, see the same instant and documents.
#[derive(Clone, Debug, Default)]
pub struct Context {
    variables: BTreeMap<String, Sequence>,
    options: Options,
    functions: &'static [host::Function],
    /// Whether the query is refused every file.
    pub closes_files: bool,
    /// Whether it sees no environment variable.
    pub closes_environment: bool,
    call_depth: CallDepth,
    projection: Option<Arc<Projection>>,
    shared: Arc<Shared>,
}

/// Atomic only because a deep call goes on in another thread. One thread uses it at a time.
#[derive(Debug, Default)]
struct CallDepth(AtomicU64);

impl Clone for CallDepth {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

#[derive(Debug, Default)]
struct Shared {
    now: OnceLock<(i64, u32)>,
    documents: Mutex<BTreeMap<String, Node>>,
    #[cfg(feature = "xslt")]
    results: Mutex<std::collections::BTreeSet<std::path::PathBuf>>,
    #[cfg(feature = "xslt")]
    missing: Mutex<std::collections::BTreeSet<std::path::PathBuf>>,
}

impl Context {
    /// A context with no variables and the default options.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives an external variable its value.
    pub fn bind(&mut self, name: impl Into<String>, value: Sequence) {
        self.variables.insert(name.into(), value);
    }

    /// Sets the options of the run.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// Sets the query's `rust:` functions, in the order declared.
    pub fn set_functions(&mut self, functions: &'static [host::Function]) {
        self.functions = functions;
    }

    /// Has `doc()` keep only these parts of each document.
    pub fn project_documents(&mut self, projection: Projection) {
        self.projection = Some(Arc::new(projection));
    }

    /// Has documents read as this stylesheet asks.
    pub fn set_stylesheet(&mut self, stylesheet: Arc<Stylesheet>) {
        self.options.stylesheet = Some(stylesheet);
    }

    /// What [`Self::set_stylesheet`] was given.
    pub fn stylesheet(&self) -> Option<&Arc<Stylesheet>> {
        self.options.stylesheet.as_ref()
    }

    /// Notes that a result document is written, and says whether it is the first at this path.
    #[cfg(feature = "xslt")]
    pub(super) fn claim_result(&self, path: std::path::PathBuf) -> bool {
        let mut results = self
            .shared
            .results
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        results.insert(path)
    }

    /// Returns whether the file is to be warned of: once, and only if it is among the first that are missed.
    #[cfg(feature = "xslt")]
    pub(super) fn note_missing(&self, path: &std::path::Path) -> bool {
        const MOST_WARNINGS: usize = 1000;
        let mut missing = (self.shared.missing.lock()).unwrap_or_else(PoisonError::into_inner);
        missing.len() < MOST_WARNINGS && missing.insert(path.into())
    }

    pub(super) fn projection(&self) -> Projection {
        self.projection
            .as_deref()
            .cloned()
            .unwrap_or_else(Projection::whole)
    }

    /// The options of the run.
    #[inline]
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether the run has no document.
    pub fn lacks_input(&self) -> bool {
        self.options.no_input
    }

    /// Seconds and nanoseconds since 1970 in UTC. The clock is read only once.
    pub fn now(&self) -> (i64, u32) {
        *self.shared.now.get_or_init(|| {
            let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            (elapsed.as_secs().cast_signed(), elapsed.subsec_nanos())
        })
    }

    /// The document at `address`, which `load` reads the first time only.
    pub fn document(&self, address: &str, load: impl FnOnce() -> Result<Node>) -> Result<Node> {
        let mut documents = self
            .shared
            .documents
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(document) = documents.get(address) {
            return Ok(document.clone());
        }
        let document = load()?;
        documents.insert(address.into(), document.clone());
        Ok(document)
    }

    /// Runs the body of a declared function, within the limit on nested calls.
    #[inline]
    pub fn call<T: Send>(&self, body: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let depth = self.call_depth.0.load(Relaxed);
        if depth >= self.options.get_limit(Limit::Calls) {
            return Err(self.options.limit_error(Limit::Calls));
        }
        let _frame = Charge::new(FRAME_BYTES);
        budget::check(0)?;
        budget::tick()?;
        self.call_depth.0.store(depth + 1, Relaxed);
        let result = with_stack(body);
        self.call_depth.0.store(depth, Relaxed);
        result
    }
}

/// The value of an external variable.
pub fn external(context: &Context, name: &str) -> Result<Sequence> {
    context.variables.get(name).cloned().ok_or_else(|| {
        let message = format!("${name} has no value; give it one with --var {name}=VALUE");
        Error::dynamic("XPDY0002", message)
    })
}

/// Calls a `rust:` function. An error of its own carries its first argument as the value.
pub fn rust(context: &Context, number: i64, arguments: &[Sequence]) -> Result<Sequence> {
    let function = usize::try_from(number)
        .ok()
        .and_then(|number| context.functions.get(number));
    let function =
        function.ok_or_else(|| Error::dynamic("XPST0017", "nothing implements this function"))?;
    function(arguments).map_err(|error| match arguments.first().map(Sequence::as_atomic) {
        Some(Ok(value)) => error.with_value(value.text()),
        _ => error,
    })
}

/// Whether an external variable was given a value.
pub fn is_bound(context: &Context, name: &str) -> Result<bool> {
    Ok(context.variables.contains_key(name))
}

/// `fn:default-collation`
pub fn default_collation() -> Result<Text> {
    Ok("http://www.w3.org/2005/xpath-functions/collation/codepoint".into())
}

/// `fn:default-language`
pub fn default_language() -> Result<Sequence> {
    Ok(Atomic::String("en".into(), AtomicType::Language).into())
}

/// `fn:environment-variable`
pub fn environment_variable(context: &Context, name: &str) -> Result<Sequence> {
    let value = std::env::var(name).ok();
    Ok(value.filter(|_| !context.closes_environment).into())
}

/// `fn:available-environment-variables`
pub fn environment_variables(context: &Context) -> Result<Sequence> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    Ok(names.filter(|_| !context.closes_environment).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn descend(context: &Context, calls: usize) -> Result<()> {
        context.call(|| {
            if calls > 1 {
                descend(context, calls - 1)
            } else {
                Ok(())
            }
        })
    }

    #[test]
    fn the_call_limit_is_inclusive_and_resets() {
        let context = Context::new();
        assert_eq!(
            descend(&context, 10_001).unwrap_err().kind(),
            ErrorKind::Limit
        );
        assert!(descend(&context, 10_000).is_ok());
    }

    #[test]
    fn an_unbound_variable_names_the_option() {
        let mut context = Context::new();
        context.bind("bound", 1.into());
        assert_eq!(external(&context, "bound").unwrap().as_int().unwrap(), 1);
        assert!(
            external(&context, "free")
                .unwrap_err()
                .message()
                .contains("--var free=")
        );
    }

    #[test]
    fn clones_share_the_instant() {
        let context = Context::new();
        assert_eq!(context.clone().now(), context.now());
    }
}

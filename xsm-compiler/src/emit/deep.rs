//! Emits a program that is too deep for the caller's stack.
//!
//! Tokens cannot pass between threads. So the emitter gives up when it runs out of room, starts
//! again on a thread with more, and hands the code back as text.

use proc_macro2::{Delimiter, TokenStream, TokenTree, fallback};
use quote::{format_ident, quote};
use xsm_runtime::stack::{self, ALLOWANCE, EXTRA_BYTES, Level};

use super::Emitter;

/// Stands for the path of the runtime, whose `$crate` has no text.
const RUNTIME: &str = "__xsm_runtime";

/// What `emit` gives for the path of the runtime, on the first stack that has room for it.
pub fn with_room(
    runtime: &TokenStream,
    emit: impl Fn(&TokenStream) -> Option<TokenStream> + Sync,
) -> TokenStream {
    emit(runtime).unwrap_or_else(|| {
        // The tokens of rustc exist only on the thread on which it runs a macro.
        fallback::force();
        let mut sizes = std::iter::successors(Some(EXTRA_BYTES), |bytes| bytes.checked_mul(4));
        let text = sizes.find_map(|bytes| {
            stack::on_new_stack(bytes, || {
                let placeholder = format_ident!("{RUNTIME}");
                Some(emit(&quote!(#placeholder))?.to_string())
            })
        });
        fallback::unforce();
        match text.and_then(|text| text.parse().ok()) {
            Some(items) => with_path(items, runtime),
            None => quote!(::core::compile_error!("there is no room for the stack that this query needs");),
        }
    })
}

/// Puts the path in place of its stand-in, which is never within parentheses or brackets.
fn with_path(items: TokenStream, runtime: &TokenStream) -> TokenStream {
    let each = items.into_iter().map(|token| match token {
        TokenTree::Ident(name) if name == RUNTIME => runtime.clone(),
        TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
            let body = with_path(body.stream(), runtime);
            quote!({ #body })
        }
        other => other.into(),
    });
    each.collect()
}

impl Emitter<'_> {
    /// Writes something one level down, or notes that there is no room and gives anything.
    pub(super) fn deeper<T: Default>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let level = Level::enter(ALLOWANCE);
        self.lacks_room |= level.is_none();
        if self.lacks_room {
            T::default()
        } else {
            write(self)
        }
    }
}

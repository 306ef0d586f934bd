//! The procedural half of `xsm!`. Use it through the `xsm-xquery` crate.

mod expand;
mod external;
mod functions;
mod input;
mod rows;
mod source;

use std::sync::Mutex;

/// Expands the path of the `xsm` crate, then the structs that `xsm!` was given.
#[proc_macro]
pub fn queries(tokens: proc_macro::TokenStream) -> proc_macro::TokenStream {
    // A deep query switches the tokens of all threads to another kind for a while.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let input::Invocation { facade, queries } = syn::parse_macro_input!(tokens);
    let items = queries.iter().map(|query| expand::query(query, &facade));
    items.collect::<proc_macro2::TokenStream>().into()
}

//! `--record`, which `convert` and `split` share.

use xsm_io::command::variable;
use xsm_io::usage_error;
use xsm_runtime::Result;
use xsm_runtime::value::{Axis, NodeTest};
use xsm_tables::rules::Rules;

pub fn binding(text: &str) -> Result<(String, String), &'static str> {
    variable(text).map_err(|_| "expected PREFIX=URI")
}

/// The steps of a path, in which a name without a prefix matches in any namespace.
pub fn route_to(path: &str, namespaces: &[(String, String)]) -> Result<Vec<(Axis, NodeTest)>> {
    let mut rules = Rules::default();
    (rules.any_namespace, rules.namespaces) = (true, namespaces.iter().cloned().collect());
    rules.route_to(path).map_err(|fault| {
        let fault = fault.replace("under [namespaces]", "bound; use -N PREFIX=URI");
        usage_error(format!(
            "--record: {}",
            fault.split("; for anything").next().unwrap_or(&fault)
        ))
    })
}

/// Tells the user what the default records are.
pub fn which_records(are_roots: bool) -> String {
    let which = match are_roots {
        true => "the root, since its children do not repeat",
        false => "the children of the root",
    };
    format!("the records are {which}; --record PATH chooses others")
}

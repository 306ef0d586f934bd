//! A generated query gives the same results when they pass through function items and tail calls.

use xsm_compiler::Compose;
use xsm_forms::{DOCUMENT, Input, compile, compile_unsimplified, document, query, seeds};

const RECURSIONS: &str = "\
    declare function local:gather($rest, $all as item()*) as item()* { \
        if (empty($rest)) then $all else local:gather(tail($rest), ($all, head($rest))) }; \
    declare function local:one($rest) { if (exists($rest)) then (head($rest), local:other($rest)) else () }; \
    declare function local:other($rest) { local:one(tail($rest)) }; \
    declare function local:pass($f as function(item()) as item(), $all) { $all ! $f(.) }; ";

/// Each gives the items of `BODY`. A function that comes out of an array is not known at build time.
const IDENTITIES: [&str; 10] = [
    "for-each((BODY), function($it) { $it })",
    "filter((BODY), exists#1)",
    "fold-left((BODY), (), function($all, $it) { $all, $it })",
    "fold-right((BODY), (), [function($it, $all) { $it, $all }](1))",
    "sort((BODY), (), function($it) { 1 })",
    "(for $it in (BODY) return function() { $it }) ! .()",
    "[function() { BODY }](1)()",
    "local:pass(subsequence(?, 1), (BODY))",
    "local:gather((BODY), ())",
    "local:one((BODY))",
];

/// What is asked of the results afterwards, which must reach the input through the function.
const USES: [&str; 3] = ["", "[. instance of node()]/../@x ! string()", " => count()"];

#[test]
fn passing_results_through_a_function_changes_nothing() {
    let mut answers = 0;
    for seed in seeds("0..150") {
        let text = query(seed).replace(DOCUMENT, "$document");
        let (prolog, body) = text.split_at(text.rfind("}; ").map_or(0, |at| at + "}; ".len()));
        let used = USES[seed as usize % USES.len()];
        let whole =
            |body: &str| format!("{prolog}{RECURSIONS} let $document := (/) return ({body}){used}");
        let passed = whole(&IDENTITIES[seed as usize % IDENTITIES.len()].replace("BODY", body));
        let plain = compile(&whole(body), Compose::Smart);
        let all = compile(
            &format!("{prolog}let $document := (/) return ({body})"),
            Compose::None,
        );
        let forms = [Compose::Smart, Compose::None].map(|how| compile(&passed, how));
        let unsimplified = compile_unsimplified(&passed);
        for (index, chunk) in [usize::MAX, 1, 7].into_iter().enumerate() {
            let xml = &document(3 * seed + index as u64);
            let input = Input { xml, chunk };
            // A function needs all of its argument, so it may meet an error that the plain query does not.
            let (Ok(_), Ok(expected)) = (input.interpret(&all), input.interpret(&plain)) else {
                continue;
            };
            answers += usize::from(!expected.is_empty());
            let found = forms.iter().map(|form| input.interpret(form));
            for found in found.chain(input.interpret(&unsimplified).ok().map(Ok)) {
                assert_eq!(
                    found.as_ref(),
                    Ok(&expected),
                    "seed {seed}\n{passed}\n{xml}"
                );
            }
        }
    }
    assert!(answers > seeds("0..150").count(), "only {answers} answers");
}

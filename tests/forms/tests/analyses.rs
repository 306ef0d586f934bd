//! Groupings, sorts, joins and aggregates over typed values give what their models give, in every form.
//!
//! `XSM_SEEDS=1000..50000` tries other queries.

use xsm_compiler::Compose;
use xsm_forms::{EMITTED_ANALYSES, Input, analysis, compile, compile_unsimplified, seeds, table};

const USUAL_SEEDS: &str = "0..120";
/// A model takes time with the square of the rows.
const MODELLED_ROWS: usize = 14;
const MANY_ROWS: usize = 150;

#[test]
fn every_form_of_an_analysis_agrees_with_its_model() {
    let (mut faults, mut answers) = (Vec::new(), 0);
    for seed in seeds(USUAL_SEEDS) {
        let both = analysis(seed, "(/)");
        let (text, model) = (both.query, compile_unsimplified(&both.model));
        let forms = [
            ("unsimplified", compile_unsimplified(&text)),
            ("none", compile(&text, Compose::None)),
            ("smart", compile(&text, Compose::Smart)),
        ];
        let longer = if seed % 3 == 0 {
            MANY_ROWS
        } else {
            seed as usize % 5
        };
        for (rows, chunk) in [(MODELLED_ROWS, 7), (longer, usize::MAX)] {
            let xml = table(seed, rows);
            let input = Input { xml: &xml, chunk };
            let expected = input.interpret(if rows == MANY_ROWS {
                &forms[0].1
            } else {
                &model
            });
            answers += usize::from(expected.as_ref().is_ok_and(|output| !output.is_empty()));
            let mut outcomes = forms.iter().map(|(form, it)| (form, input.interpret(it)));
            // No analysis should fail, so an error is a fault even if all have it.
            if let Some((form, found)) = outcomes.find(|(_, it)| *it != expected || it.is_err()) {
                faults.push(format!(
                    "seed {seed}, {form}\n{text}\n{xml}\n{expected:?}\n{found:?}"
                ));
                break;
            }
        }
    }
    faults.sort_by_key(String::len);
    let shown = faults[..faults.len().min(4)].join("\n\n");
    assert!(faults.is_empty(), "{} disagree:\n\n{shown}", faults.len());
    assert!(
        2 * answers > 3 * seeds(USUAL_SEEDS).count(),
        "only {answers} answers"
    );
}

#[test]
fn emitted_analyses_agree_with_the_network() {
    let mut answers = 0;
    for (seed, (text, emitted)) in (0..).zip(EMITTED_ANALYSES) {
        let network = compile_unsimplified(text);
        for (rows, chunk) in [(0, 1), (5, 1), (MODELLED_ROWS, 7), (MANY_ROWS, usize::MAX)] {
            let xml = table(seed, rows);
            let input = Input { xml: &xml, chunk };
            let expected = input.interpret(&network);
            assert_eq!(
                input.run(emitted(input.context())),
                expected,
                "{text}\n{xml}"
            );
            answers += usize::from(expected.is_ok_and(|output| !output.is_empty()));
        }
    }
    assert!(
        answers > 2 * EMITTED_ANALYSES.len(),
        "only {answers} answers"
    );
}

#[test]
fn analyses_reach_every_operator_and_their_models_none() {
    let both = Vec::from_iter((0..40).map(|seed| analysis(seed, "(/)")));
    let machines = String::from_iter(
        both.iter()
            .map(|it| format!("{:?}", compile(&it.query, Compose::None).network().data)),
    );
    let models = String::from_iter(
        both.iter()
            .map(|it| format!("{:?}", compile_unsimplified(&it.model).network().data)),
    );
    for operator in ["Group {", "Sort(", "Top(", "Probe", "Distinct"] {
        assert!(
            machines.contains(operator) && !models.contains(operator),
            "{operator}"
        );
    }
}

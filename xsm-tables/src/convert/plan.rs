//! Decides which elements are the records, and learns their shape.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use xsm_io::{Input, Inputs, Teller, run_inputs, usage_error};
use xsm_runtime::drive::{Driver, Machine};
use xsm_runtime::ports::Ports;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::form::Form;
use crate::infer::fold::{Likeness, absorb};
use crate::infer::shape::{DOCUMENT, NodeId, Shape};
use crate::infer::survey::{Manner, Survey};
use crate::infer::{Inference, declared};
use crate::matcher::{Matcher, Routes};
use crate::rules::plan::Route;
use crate::{Options, Result};

/// What to convert, and into which shape.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// The child and descendant steps to the records, if they are not the default ones.
    pub route: Option<Vec<(Axis, NodeTest)>>,
    /// Whether each record has the shape that xmltodict would give it alone.
    pub is_as_found: bool,
    pub inference: Inference,
    /// Whether a file that fails is left out.
    pub keeps_going: bool,
    /// What [`survey_as_json`] has given for these inputs and perhaps others, in place of a first pass.
    pub surveyed: Option<String>,
}

/// The default records. The number is their depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Records {
    Root = 1,
    Children = 2,
}

pub struct Plan {
    pub form: Form,
    /// What the form was made from, and the nodes of the records in it, unless they are as found.
    pub seen: Option<(Shape, Vec<NodeId>)>,
    /// Present if the records were named.
    pub routes: Option<Arc<Routes>>,
    pub main_path: Vec<NodeTest>,
    /// As found, the first document decides.
    pub default: OnceLock<Records>,
    /// The local name of the roots that count, if not all do.
    pub root: Option<String>,
    /// The local names that a schema allows for a record, if it limits them.
    pub record_names: Option<BTreeSet<String>>,
    pub keeps_going: bool,
    pub max_memory: u64,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Gives the inputs back, which can be read again.
    pub fn new(
        mut inputs: Inputs,
        options: &Options,
        request: &Request,
        teller: impl FnOnce(&Inputs) -> Teller,
    ) -> Result<(Inputs, Self)> {
        let (inference, route) = (&request.inference, request.route.as_deref());
        let gap = route
            .filter(|it| it[0].0 != Axis::Child)
            .map(|_| NodeTest::default());
        let steps = route.into_iter().flatten().map(|step| step.1.clone());
        let mut plan = Self {
            form: Form::as_found(inference.any_namespace),
            seen: None,
            routes: route.map(|it| Routes::of(it).into()),
            main_path: gap.into_iter().chain(steps).collect(),
            default: OnceLock::new(),
            root: inference.root().map(str::to_owned),
            record_names: None,
            keeps_going: request.keeps_going,
            max_memory: options.get_max_memory(),
            warnings: Vec::new(),
        };
        if route.is_none() && options.is_fragment() {
            plan.default = Records::Root.into();
        }
        let (seen, likeness) = match &inference.schema {
            _ if request.is_as_found => return Ok((inputs, plan)),
            Some(schema) => {
                let seen = declared::shape(schema, inference.root().as_slice(), inference)?;
                (seen, Likeness::Type)
            }
            None => {
                let mut seen = match &request.surveyed {
                    Some(json) => serde_json::from_str(json).map_err(io::Error::other)?,
                    None => {
                        inputs = inputs.kept()?;
                        survey(&inputs, options, request, &mut teller(&inputs).muted())?
                    }
                };
                if seen.nodes[DOCUMENT].has_text && route.is_none() {
                    return Err(usage_error(
                        "the input has text outside its elements, which no row can take; \
                         name the records with --record PATH",
                    ));
                }
                // The machine tells of the others.
                inference.keep_root(&mut seen)?;
                (seen, Likeness::Structure)
            }
        };
        let route = route.map_or_else(|| plan.choose_records(&seen), <[_]>::to_vec);
        if plan.default.get() == Some(&Records::Children) && has_heading(&seen) {
            let warning = "most kinds of the root's children do not repeat, as in the heading of an invoice, \
                           and each gets a row; --record '/*' gives a row for each document";
            plan.warnings.push(warning.to_owned());
        }
        let found = Found::on(&seen, &route, likeness == Likeness::Type);
        let mut shape = Shape::default();
        let pairs = Vec::from_iter(found.nodes.iter().map(|&node| (DOCUMENT, node)));
        absorb(&mut shape, &seen, &pairs, likeness);
        shape.nodes[DOCUMENT].is_open |= found.are_unknown;
        let has_names = found.names.len() > 1 || found.are_unknown;
        plan.form = Form::stable(&shape, inference, has_names);
        if likeness != Likeness::Type && shape.nodes.iter().any(|node| node.is_open) {
            let warning = "some content has too many different names for one shape, so each child \
                           there is a list of objects, and all is text";
            plan.warnings.push(warning.to_owned());
        }
        plan.record_names =
            (likeness == Likeness::Type && !found.are_unknown).then_some(found.names);
        plan.seen = Some((seen, found.nodes));
        Ok((inputs, plan))
    }

    fn choose_records(&self, seen: &Shape) -> Route {
        let mut roots = (seen.nodes[DOCUMENT].children.iter()).map(|edge| &seen.nodes[edge.node]);
        let records = match roots
            .any(|it| it.is_open && !it.is_declared || it.children.iter().any(|edge| edge.repeats))
        {
            true => Records::Children,
            false => Records::Root,
        };
        let records = *self.default.get_or_init(|| records);
        let any = NodeTest::new(Some(NodeKind::Element), None, None);
        vec![(Axis::Child, any); records as usize]
    }
}

/// Whether some root looks more like one business document than like a list of records.
fn has_heading(seen: &Shape) -> bool {
    const FEWEST_FIELDS: usize = 5;
    seen.nodes[DOCUMENT].children.iter().any(|root| {
        let kinds = &seen.nodes[root.node].children;
        let single = kinds.iter().filter(|it| !it.repeats).count();
        single >= FEWEST_FIELDS && 2 * single > kinds.len()
    })
}

/// The first pass alone, so that other processes can give one shape to their parts of the inputs.
pub fn survey_as_json(inputs: &Inputs, options: &Options, request: &Request) -> Result<String> {
    let seen = survey(inputs, options, request, &mut Teller::keeping().muted())?;
    Ok(serde_json::to_string(&seen).map_err(io::Error::other)?)
}

fn survey(
    inputs: &Inputs,
    options: &Options,
    request: &Request,
    teller: &mut Teller,
) -> Result<Shape> {
    let survey = Survey::new(Manner {
        any_namespace: request.inference.any_namespace,
        is_as_written: true,
        types: request.inference.types,
    });
    let mut machine: Box<dyn Machine> = Box::new(Matcher::new(Arc::default()));
    let mut driver = Driver::new(&machine, options, Ports::for_rows(survey));
    if request.keeps_going {
        // What a survey has learned cannot be taken back.
        let try_out = &mut |input: Input<'_>| {
            let mut machine = Matcher::new(Arc::default());
            let ports = Ports::for_markup(&Default::default());
            let mut trial = Driver::new(&machine, &input.options(options), ports);
            input.read_into(&mut trial, &mut machine, &mut io::sink())
        };
        inputs.for_each(teller, try_out, &mut |input| {
            driver.start_input(Driver::scanner_for(&machine, &input.options(options)));
            input.read_into(&mut driver, &mut machine, &mut io::sink())
        })?;
    } else {
        let run = (&mut driver, &mut machine);
        run_inputs(inputs.clone(), run, None, teller, &mut io::sink())?;
    }
    let survey = driver.ports.rows.target_mut::<Survey>();
    Ok(survey.map_or_else(Shape::default, |it| std::mem::take(&mut it.shape)))
}

/// Where in a shape the records are.
#[derive(Default)]
struct Found {
    nodes: Vec<NodeId>,
    names: BTreeSet<String>,
    /// Whether there may be others, under a wildcard or in content that was too varied to be surveyed.
    are_unknown: bool,
}

impl Found {
    fn on(seen: &Shape, route: &[(Axis, NodeTest)], is_declared: bool) -> Self {
        // The shape may know no namespaces, so what looks like a record may only hold some.
        let may_be_false = route.iter().any(|step| step.1.namespace.is_some());
        let mut route = route.to_vec();
        route.iter_mut().for_each(|step| step.1.namespace = None);
        let (routes, mut found) = (Routes::of(&route), Self::default());
        let mut pending = std::collections::VecDeque::from([(DOCUMENT, routes.start())]);
        let mut done = HashSet::default();
        while let Some((node, points)) = pending.pop_front() {
            found.are_unknown |= match is_declared {
                true => {
                    seen.nodes[node].has_wildcard
                        && routes.ends(&routes.step(&points, "", b"")).next().is_some()
                }
                false => seen.nodes[node].is_open,
            };
            for edge in &seen.nodes[node].children {
                let name = &edge.name;
                let inner = routes.step(&points, "", name.without_prefix().as_bytes());
                let is_record = routes.ends(&inner).next().is_some();
                if is_record {
                    found.names.insert(name.local.clone());
                    found.nodes.push(edge.node);
                }
                let goes_on = (!is_record || may_be_false) && routes.leads_on(&inner);
                if goes_on && done.insert((edge.node, inner.clone())) {
                    pending.push_back((edge.node, inner));
                }
            }
        }
        found
    }
}

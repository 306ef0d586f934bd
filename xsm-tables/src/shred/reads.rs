//! Which values of the input an expression reads. Where that is not plain, it says too many.

use std::collections::HashMap;

use xsm_compiler::core::{Check, Expr, ExprKind, Query, VarId, with_stack};
use xsm_compiler::library::Builtin;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, ItemType, NodeKind, NodeTest};

use crate::rules::cover::{Cover, Name, Step, Takes};

/// Past this many paths, the result of a step counts as any element.
const MOST_PATHS: usize = 64;

/// The nodes that an expression may give: elements as `Takes::Text`, text nodes, and attributes.
type Nodes = Vec<Cover>;

/// What the result of a query is made from, by paths from the document.
pub fn reads(query: &Query) -> Vec<Cover> {
    let mut reader = Reader {
        variables: HashMap::from([(query.document, vec![at(Vec::new(), Takes::Text)])]),
        read: Vec::new(),
    };
    let result = reader.nodes(&query.body);
    reader.note(result);
    reader.read
}

struct Reader {
    variables: HashMap<VarId, Nodes>,
    read: Vec<Cover>,
}

impl Reader {
    fn note(&mut self, covers: Nodes) {
        extend(&mut self.read, covers);
    }

    fn note_whole(&mut self, mut nodes: Nodes) {
        let elements = nodes.iter_mut().filter(|it| it.takes == Takes::Text);
        elements.for_each(|it| it.takes = Takes::Everything);
        self.note(nodes);
    }

    fn nodes(&mut self, expr: &Expr) -> Nodes {
        with_stack(|| self.evaluate(expr))
    }

    fn evaluate(&mut self, expr: &Expr) -> Nodes {
        match &expr.kind {
            ExprKind::Var(var) => return self.variables.get(var).cloned().unwrap_or_default(),
            ExprKind::Let { var, value, body }
            | ExprKind::For {
                var,
                source: value,
                body,
                ..
            } => {
                let value = self.nodes(value);
                self.variables.insert(*var, value);
                return self.nodes(body);
            }
            _ => {}
        }
        let mut given = Nodes::new();
        for operand in expr.children() {
            extend(&mut given, self.nodes(operand));
        }
        match &expr.kind {
            ExprKind::Step { axis, test, .. } => return self.step(&given, *axis, test),
            ExprKind::Fold {
                kind: FoldKind::Count | FoldKind::Exists,
                ..
            }
            | ExprKind::Check {
                check: Check::Instance,
                ..
            } => {}
            ExprKind::Check {
                check: Check::Convert,
                expected,
                ..
            } if matches!(expected.item, ItemType::Atomic(_)) => self.note(given),
            ExprKind::Call { function, .. } => {
                let result = function.signature.rsplit(" as ").next().unwrap_or_default();
                match function {
                    Builtin::Root => return vec![at(Vec::new(), Takes::Text)],
                    _ if function.facts.ignores_values => {}
                    Builtin::Serialize1 | Builtin::Serialize2 | Builtin::DeepEqual => {
                        self.note_whole(given)
                    }
                    _ if result.starts_with("xs:") => self.note(given),
                    _ => return given,
                }
            }
            ExprKind::Apply { .. } | ExprKind::Element(_) => self.note_whole(given),
            _ => return given,
        }
        Nodes::new()
    }

    fn step(&mut self, origins: &[Cover], axis: Axis, test: &NodeTest) -> Nodes {
        let mut found = Nodes::new();
        origins
            .iter()
            .for_each(|it| extend(&mut found, step(it, axis, test)));
        if found.len() > MOST_PATHS {
            let mut anything = at(vec![any_depth()], Takes::Text);
            found = vec![anything.clone()];
            anything.takes = Takes::Attribute(Name::default());
            found.push(anything);
        }
        // That an element is there is all that some have to say.
        let elements = found.iter().filter(|it| it.takes == Takes::Text);
        self.note(Vec::from_iter(
            elements.map(|it| at(it.steps.clone(), Takes::Presence)),
        ));
        found
    }
}

fn at(steps: Vec<Step>, takes: Takes) -> Cover {
    Cover {
        from: None,
        steps,
        takes,
    }
}

fn any_depth() -> Step {
    Step {
        is_deep: true,
        name: Name::default(),
    }
}

fn extend(all: &mut Nodes, more: Nodes) {
    for cover in more {
        if !all.contains(&cover) {
            all.push(cover);
        }
    }
}

fn step(origin: &Cover, axis: Axis, test: &NodeTest) -> Nodes {
    let (steps, is_element) = (&origin.steps[..], origin.takes == Takes::Text);
    let attributes = Takes::Attribute(Name::of(test));
    match axis {
        Axis::SelfAxis => vec![origin.clone()],
        Axis::Child | Axis::Descendant | Axis::Attribute if !is_element => Nodes::new(),
        Axis::Attribute => vec![at(steps.to_vec(), attributes)],
        Axis::Child | Axis::Descendant => below(steps, axis == Axis::Descendant, test),
        Axis::DescendantOrSelf => {
            [vec![origin.clone()], step(origin, Axis::Descendant, test)].concat()
        }
        Axis::Parent => parents(origin),
        Axis::FollowingSibling | Axis::PrecedingSibling => {
            let parents = parents(origin).into_iter();
            parents
                .flat_map(|it| below(&it.steps, false, test))
                .collect()
        }
        Axis::Ancestor | Axis::AncestorOrSelf => ancestors(origin, axis, test),
        _ => below(&[], true, test),
    }
}

fn below(steps: &[Step], is_deep: bool, test: &NodeTest) -> Nodes {
    let mut found = Nodes::new();
    if matches!(test.kind, None | Some(NodeKind::Element)) {
        let name = Name::of(test);
        found.push(at([steps, &[Step { is_deep, name }]].concat(), Takes::Text));
    }
    if matches!(test.kind, None | Some(NodeKind::Text)) {
        found.push(at(steps.to_vec(), Takes::OwnText));
        found.extend(is_deep.then(|| at([steps, &[any_depth()]].concat(), Takes::OwnText)));
    }
    found
}

fn parents(origin: &Cover) -> Nodes {
    if origin.takes != Takes::Text {
        return vec![at(origin.steps.clone(), Takes::Text)];
    }
    let Some((last, before)) = origin.steps.split_last() else {
        return Nodes::new();
    };
    let between = last.is_deep.then(|| [before, &[any_depth()]].concat());
    let all = [before.to_vec()].into_iter().chain(between);
    all.map(|steps| at(steps, Takes::Text)).collect()
}

fn ancestors(origin: &Cover, axis: Axis, test: &NodeTest) -> Nodes {
    let mut found = Vec::from_iter((axis == Axis::AncestorOrSelf).then(|| origin.clone()));
    extend(&mut found, parents(origin));
    let mut next = 0;
    while let Some(nearer) = found.get(next) {
        let further = parents(nearer);
        extend(&mut found, further);
        next += 1;
    }
    let wanted = Name::of(test);
    found.retain_mut(|cover| match cover.steps.last_mut() {
        Some(last) if last.name.local.is_none() => {
            last.name = wanted.clone();
            true
        }
        Some(last) => wanted.local.is_none() || last.name.local == wanted.local,
        None => test.kind != Some(NodeKind::Element),
    });
    found
}

//! A stylesheet to the core language.
//!
//! Templates, keys and attribute sets become functions, each when something first calls for it. A
//! choice of template becomes a function too, for one mode and for what is known of the selected
//! items. Whatever XSLT passes on without saying so is a parameter of them all, and `trim` then takes
//! away those that nothing reads.

mod accumulators;
mod availability;
mod content;
mod control;
mod declarations;
mod dispatch;
mod expressions;
mod functions;
mod grouping;
mod iterate;
mod keys;
mod merge;
mod nodes;
mod number;
mod output;
mod pattern;
mod rules;
mod selected;
mod sorting;
mod templates;
mod trim;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use xsm_runtime::value::{NodeKind, QName};

use super::scope::{Focus, LoopFocus};
use super::{LowerOptions, Lowerer, Result, lift, new_nodes};
use crate::core::{Expr, ExprKind, FunctionId, GlobalId, Query, VarId, drop_unused, with_stack};
use crate::library::Builtin;
use crate::xslt::{Element, Settings, Static, Stylesheet};
use crate::{QueryError, Span};
use dispatch::Choice;
use iterate::Iteration;
use merge::Merging;
use rules::Rules;
use selected::Selected;

/// What a template has from its caller besides the focus and its parameters.
#[derive(Clone, Copy, PartialEq)]
enum Ambient {
    /// The number of the current mode.
    Mode,
    /// The rank of the current template rule.
    Rule,
    /// A map of the tunnel parameters.
    Tunnel,
    Group,
    GroupingKey,
    /// What `regex-group` reads.
    Captured,
}

impl Ambient {
    /// Each with the words, one of which a stylesheet needs to tell its value.
    const ALL: [(Self, &[&str]); 6] = [
        (Self::Mode, &["#current", "next-match", "apply-imports"]),
        (Self::Rule, &["next-match", "apply-imports"]),
        (Self::Tunnel, &["tunnel"]),
        (Self::Group, &["current-group"]),
        (Self::GroupingKey, &["current-grouping-key"]),
        (Self::Captured, &["regex-group"]),
    ];

    fn initial(self, span: Span) -> Expr {
        match self {
            Self::Mode => Expr::literal(0_i64, span),
            Self::Rule => Expr::literal(-1_i64, span),
            Self::Tunnel => Expr::call(Builtin::Map, [], span),
            Self::Group | Self::GroupingKey => absent(span),
            Self::Captured => Expr::empty(span),
        }
    }
}

/// What is passed for a value that there is not.
fn absent(span: Span) -> Expr {
    Expr::literal(xsm_runtime::functions::xslt::absent(), span)
}

/// `Q{uri}local`
fn expanded(name: &QName) -> String {
    format!("Q{{{}}}{}", name.namespace, name.local)
}

/// A function that the stylesheet does not declare as such.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Wanted {
    /// For nodes of one kind, if that is known.
    Template(usize, Option<NodeKind>),
    Dispatch(Choice),
    /// The built-in rule of a mode for documents or elements.
    BuiltIn(usize, NodeKind),
    /// Whether an item passes the rest of the pattern of the rule with this rank.
    Pattern(usize),
    AttributeSet(QName),
    Key(QName),
    Accumulator(QName),
}

/// Whose instructions are being lowered, which tells what the current mode and rule can be.
#[derive(Clone, Copy, Default)]
enum Owner {
    #[default]
    Nothing,
    Template(usize),
    AnyTemplate,
}

/// What the instructions around the current one have set.
#[derive(Clone, Default)]
struct Within {
    owner: Owner,
    /// `None` has its initial value. None binds a variable.
    ambient: [Option<Expr>; 6],
    iteration: Option<Iteration>,
    merging: Option<Merging>,
    /// What the element that is being made has in scope, and so passes on.
    namespaces: Vec<(String, String)>,
    /// Whether the results make a value, and do not go to the output.
    is_temporary: bool,
    is_pattern: bool,
    /// Whether the context item has matched no rule of the mode.
    is_unmatched: bool,
}

pub(super) struct State<'q> {
    sheet: &'q Stylesheet,
    /// The static context of the current expression. `None` in XQuery.
    settings: Option<Arc<Settings>>,
    /// What `current()` is the item of.
    current: Focus,
    within: Within,
    rules: Rules<'q>,
    /// Those that the stylesheet may read.
    passed: Vec<Ambient>,
    functions: HashMap<Wanted, FunctionId>,
    pending: Vec<(Wanted, FunctionId)>,
    /// What is known of the items of some variables.
    known: HashMap<VarId, Selected>,
    /// By the namespace in the stylesheet: the prefix and the namespace in the result.
    aliases: HashMap<String, (String, String)>,
    /// How many numbers have been given out to remember something under.
    memos: i64,
    initial_mode: usize,
    keeps_base_uris: bool,
    /// Whether a run can come to what is being lowered.
    is_reachable: bool,
}

impl Default for State<'_> {
    fn default() -> Self {
        static NONE: LazyLock<Stylesheet> = LazyLock::new(Stylesheet::default);
        Self {
            sheet: &NONE,
            settings: None,
            current: Focus::Absent,
            within: Within::default(),
            rules: Rules::default(),
            passed: Vec::new(),
            functions: HashMap::new(),
            pending: Vec::new(),
            known: HashMap::new(),
            aliases: HashMap::new(),
            memos: 0,
            initial_mode: 0,
            keeps_base_uris: false,
            is_reachable: true,
        }
    }
}

/// Advice that names XQuery's declarations is of no use here.
fn in_terms_of_xslt(mut error: QueryError) -> QueryError {
    error.help.take_if(|help| help.contains("`declare "));
    error.others = error.others.into_iter().map(in_terms_of_xslt).collect();
    error
}

pub(crate) fn lower_stylesheet(sheet: &Stylesheet, options: &LowerOptions) -> Result<Query> {
    let mut query = Query::new(sheet.files.clone(), sheet.root.span);
    let mut lowerer = Lowerer::for_stylesheet(&mut query, sheet, options);
    let outcome = with_stack(|| lowerer.stylesheet());
    let linked = lowerer.conclude(outcome).and_then(|()| {
        let generated = HashSet::from_iter(lowerer.xslt.functions.values().copied());
        trim::trim(&mut lowerer.core, &generated);
        lift::lift_input_variables(lowerer.core.query)?;
        lowerer.closures.link(&mut lowerer.core);
        Ok(())
    });
    linked.map_err(|error| in_terms_of_xslt(error).among(&sheet.files))?;
    drop_unused(&mut query);
    new_nodes::drop_needless_copies(&mut query);
    Ok(query)
}

/// A query whose last global is the value of a static expression. It has each static variable as the
/// external one that is named by its index.
pub(crate) fn lower_static(
    sheet: &Stylesheet,
    element: &Element,
    what: Static<'_>,
    options: &LowerOptions,
) -> Result<Query> {
    let (mut query, span) = (Query::new(sheet.files.clone(), element.span), element.span);
    let mut lowerer = Lowerer::for_stylesheet(&mut query, sheet, options);
    lowerer.focus = Focus::Absent;
    for (index, (name, _)) in sheet.statics.iter().enumerate() {
        let global = lowerer.new_global(format!("${name}"), span);
        lowerer.define_global(
            global,
            Expr::string(&index.to_string(), span).passed_to(Builtin::External),
        );
        lowerer.module.globals.insert(name.clone(), global);
    }
    let outcome = match what {
        Static::Condition(test) => lowerer
            .select_in(element, test)
            .map(|it| lowerer.core.boolean(it)),
        Static::Template(attribute) => lowerer.template_in(element, attribute),
        Static::Variable => lowerer.global_value(element),
    };
    let value = lowerer.conclude(outcome).map_err(in_terms_of_xslt)?;
    let global = lowerer.new_global("static".to_owned(), span);
    lowerer.define_global(global, value);
    lowerer.core.query.body = global_at(global, span);
    lowerer.closures.link(&mut lowerer.core);
    Ok(query)
}

fn global_at(global: GlobalId, span: Span) -> Expr {
    Expr::new(ExprKind::Global(global), span)
}

impl<'q> Lowerer<'q> {
    fn for_stylesheet(
        query: &'q mut Query,
        sheet: &'q Stylesheet,
        options: &'q LowerOptions,
    ) -> Self {
        let mut lowerer = Self::new(query, options);
        lowerer.xslt.sheet = sheet;
        // XSLT has no static error for a value that is wrong, since its instruction may never run.
        lowerer.open_tries = 1;
        lowerer
    }

    fn stylesheet(&mut self) -> Result<()> {
        let sheet = self.xslt.sheet;
        let is_read = |it: &(Ambient, &[&str])| it.1.iter().any(|word| sheet.mentions(word));
        self.xslt.passed = Vec::from_iter(Ambient::ALL.into_iter().filter(is_read).map(|it| it.0));
        self.xslt.keeps_base_uris = sheet.mentions("base-uri");
        self.read_input_and_output()?;
        self.read_aliases()?;
        self.read_decimal_formats()?;
        self.read_rules()?;
        self.check_attribute_sets()?;
        self.check_keys()?;
        self.check_accumulators()?;
        let checks = self.globals_and_functions()?;
        let start = self.start();
        if let Ok(start) = &start {
            self.core.query.body = Expr::sequence([checks, start.clone()], sheet.root.span);
        }
        self.lower_pending()?;
        // The rest is lowered only for its static errors.
        self.xslt.is_reachable = false;
        self.want_the_rest()?;
        self.lower_pending()?;
        // A fault of the stylesheet comes before one of how it is started.
        start.map(drop)
    }

    fn want(&mut self, wanted: Wanted, span: Span) -> FunctionId {
        if let Some(known) = self.xslt.functions.get(&wanted) {
            return *known;
        }
        let function = self.new_function(&self.name_of_wanted(&wanted), span);
        self.xslt.functions.insert(wanted.clone(), function);
        self.xslt.pending.push((wanted, function));
        function
    }

    fn name_of_wanted(&self, wanted: &Wanted) -> String {
        match wanted {
            Wanted::Template(index, _) => {
                let template = self.xslt.rules.templates[*index].element;
                let label = template.attribute("name").or(template.attribute("match"));
                format!("template {}", label.map_or("", |it| it.value.trim_ascii()))
            }
            Wanted::Dispatch(_) => "apply-templates".to_owned(),
            Wanted::BuiltIn(..) => "built-in template".to_owned(),
            Wanted::Pattern(_) => "pattern".to_owned(),
            Wanted::AttributeSet(name) => format!("attribute-set {name}"),
            Wanted::Key(name) => format!("key {name}"),
            Wanted::Accumulator(name) => format!("accumulator {name}"),
        }
    }

    fn want_the_rest(&mut self) -> Result<()> {
        let (sheet, mut unseen) = (self.xslt.sheet, vec![true; self.xslt.rules.templates.len()]);
        for wanted in self.xslt.functions.keys() {
            if let Wanted::Template(index, _) = wanted {
                unseen[*index] = false;
            }
        }
        let templates = (0..unseen.len())
            .filter(|it| unseen[*it])
            .map(|it| Wanted::Template(it, None));
        let mut rest =
            Vec::from_iter(templates.chain((0..self.xslt.rules.ranked.len()).map(Wanted::Pattern)));
        let named = [
            ("attribute-set", Wanted::AttributeSet as fn(QName) -> Wanted),
            ("key", Wanted::Key),
            ("accumulator", Wanted::Accumulator),
        ];
        for (local, wanted) in named {
            for declaration in sheet.all(local) {
                rest.push(wanted(declaration.element.own_name()?));
            }
        }
        rest.into_iter()
            .rev()
            .for_each(|wanted| _ = self.want(wanted, sheet.root.span));
        Ok(())
    }

    fn lower_pending(&mut self) -> Result<()> {
        while let Some((wanted, function)) = self.xslt.pending.pop() {
            (self.xslt.within, self.focus) = (Within::default(), Focus::Absent);
            let span = self.core.query.functions[function.0 as usize].body.span;
            let (parameters, body) = self.scoped(|this| match &wanted {
                Wanted::Template(index, kind) => this.template_function(*index, *kind),
                // They have no errors of their own, and may be many.
                Wanted::Dispatch(_) | Wanted::BuiltIn(..) if !this.xslt.is_reachable => {
                    Ok((Vec::new(), Expr::empty(span)))
                }
                Wanted::Dispatch(choice) => this.dispatch_function(choice, span),
                Wanted::BuiltIn(mode, kind) => this.built_in_function(*mode, *kind, span),
                Wanted::Pattern(rank) => this.pattern_function(*rank),
                Wanted::AttributeSet(name) => this.attribute_set_function(name, span),
                Wanted::Key(name) => this.key_function(name, span),
                Wanted::Accumulator(name) => this.accumulator_function(name, span),
            })?;
            self.define_function(function, parameters, body);
        }
        Ok(())
    }

    fn ambient(&self, which: Ambient, span: Span) -> Expr {
        let value = self.xslt.within.ambient[which as usize].clone();
        value.map_or_else(|| which.initial(span), |it| Expr { span, ..it })
    }

    fn set_ambient(&mut self, which: Ambient, value: Option<Expr>) {
        self.xslt.within.ambient[which as usize] = value;
    }

    /// Forgets afterwards what `lower` sets for the instructions within it, and the focus.
    fn enclosed<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (self.xslt.within.clone(), self.focus);
        let lowered = self.scoped(lower);
        (self.xslt.within, self.focus) = outer;
        lowered
    }

    /// A loop over `items`, whose body has each as its focus and no current template rule.
    fn with_focus_on(
        &mut self,
        items: Expr,
        body: impl FnOnce(&mut Self, LoopFocus) -> Result,
    ) -> Result {
        let (selected, focus) = (
            self.selected(&items),
            self.new_focus(self.core.types.of(&items)),
        );
        self.xslt.known.insert(focus.item, selected);
        let body = self.enclosed(|this| {
            this.focus = Focus::Loop(focus);
            this.set_ambient(Ambient::Rule, None);
            body(this, focus)
        })?;
        Ok(self.each_item(focus, items, body))
    }

    fn new_memo(&mut self, span: Span) -> Expr {
        self.xslt.memos += 1;
        Expr::literal(self.xslt.memos, span)
    }
}

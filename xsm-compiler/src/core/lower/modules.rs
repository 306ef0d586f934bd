//! Lowers a query and its library modules into one core query.
//!
//! Every module is announced, and then given the public names of the namespaces that it imports, so
//! imports may form a cycle. A declaration of a library is lowered once something uses it. The rest
//! are only checked: what they call does not change the query, and need not be built.

use std::collections::{BTreeMap, HashMap, HashSet};

use xsm_runtime::value::QName;

use super::scope::Scoped;
use super::settings::{Settings, declared_twice};
use super::{Lowerer, Result, names};
use crate::core::{Expr, ExprKind, FunctionId, GlobalId};
use crate::modules::Library;
use crate::syntax::ast::{self, Declaration, DeclarationKind, Module};

/// The part of the static context that each module has for itself.
pub(super) struct ModuleScope {
    /// Its target namespace, if it is a library.
    pub(super) target: Option<String>,
    pub(super) settings: Settings,
    /// By prefix. `""` has the default for elements, and an empty URI undeclares.
    pub(super) namespaces: Scoped<String, String>,
    pub(super) globals: HashMap<QName, GlobalId>,
    /// By name and arity.
    pub(super) functions: HashMap<(QName, usize), FunctionId>,
    /// What an import of it gives, in the order declared.
    pub(super) public: Vec<Public>,
    /// The function that finds any of its functions by name, once one is needed.
    pub(super) lookup: Option<FunctionId>,
}

impl Default for ModuleScope {
    fn default() -> Self {
        Self {
            target: None,
            settings: Settings::default(),
            namespaces: names::predeclared(),
            globals: HashMap::new(),
            functions: HashMap::new(),
            public: Vec::new(),
            lookup: None,
        }
    }
}

/// A variable or a function that is not `%private`.
#[derive(Clone)]
pub(super) enum Public {
    Variable(QName, GlobalId),
    Function(QName, usize, FunctionId),
}

/// What a declaration makes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Declared {
    Global(GlobalId),
    Function(FunctionId),
}

/// The declarations that are yet to be lowered, each with the number of its library.
type Waiting<'m> = BTreeMap<Declared, (usize, &'m Declaration)>;

impl Lowerer<'_> {
    pub(super) fn modules(
        &mut self,
        main: &Module,
        body: &ast::Expr,
        libraries: &[Library],
    ) -> Result<()> {
        self.module
            .settings
            .base_uri
            .clone_from(&self.options.base_uri);
        self.read_settings(main)?;
        for declaration in &main.prolog {
            self.announce(declaration)?;
        }
        let (mut scopes, mut waiting) = (Vec::new(), Waiting::new());
        for (number, library) in libraries.iter().enumerate() {
            let mut scope = ModuleScope {
                target: Some(library.namespace.clone()),
                ..ModuleScope::default()
            };
            scope.settings.base_uri.clone_from(&library.base_uri);
            self.within(&mut scope, |this| {
                this.read_settings(&library.syntax)?;
                for declaration in &library.syntax.prolog {
                    let declared = this.announce(declaration)?;
                    waiting.extend(declared.map(|it| (it, (number, declaration))));
                }
                Ok(())
            })?;
            self.library_bases.push(scope.settings.base_uri.clone());
            scopes.push(scope);
        }
        let public = Vec::from_iter(scopes.iter().map(|scope| scope.public.clone()));
        let others = |own: Option<usize>| {
            let all = libraries.iter().zip(&public).enumerate();
            let others = all.filter(|(number, _)| Some(*number) != own);
            Vec::from_iter(others.map(|(_, (library, public))| (&*library.namespace, &**public)))
        };
        self.module.import(main, &others(None))?;
        for (number, scope) in scopes.iter_mut().enumerate() {
            scope.import(&libraries[number].syntax, &others(Some(number)))?;
        }
        self.declarations(&main.prolog)?;
        self.core.query.body = self.expr(body)?;
        self.lower_used(&mut waiting, &mut scopes)?;
        self.check_unused(waiting, &mut scopes)
    }

    fn within(
        &mut self,
        scope: &mut ModuleScope,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        std::mem::swap(&mut self.module, scope);
        let outcome = work(self);
        std::mem::swap(&mut self.module, scope);
        outcome
    }

    fn lower_used(&mut self, waiting: &mut Waiting<'_>, scopes: &mut [ModuleScope]) -> Result<()> {
        if waiting.is_empty() {
            return Ok(());
        }
        let mut pending = Vec::from_iter(self.core.query.roots().flat_map(used_by));
        // Whether a run may bind a variable should not depend on what it calls.
        let externals = waiting.iter().filter(|(_, (_, declaration))| {
            matches!(
                declaration.kind,
                DeclarationKind::Variable { external: true, .. }
            )
        });
        pending.extend(externals.map(|(declared, _)| *declared).rev());
        let mut seen = HashSet::new();
        while let Some(next) = pending.pop() {
            if let Some((library, declaration)) = waiting.remove(&next) {
                self.within(&mut scopes[library], |this| this.define(declaration))?;
            }
            if seen.insert(next) {
                pending.extend(used_by(match next {
                    Declared::Global(id) => &self.core.query.globals[id.0 as usize].value,
                    Declared::Function(id) => &self.core.query.functions[id.0 as usize].body,
                }));
            }
        }
        Ok(())
    }

    fn check_unused(&mut self, waiting: Waiting<'_>, scopes: &mut [ModuleScope]) -> Result<()> {
        if waiting.is_empty() {
            return Ok(());
        }
        let before = (
            self.core.query.clone(),
            self.core.types.clone(),
            self.initial_use,
        );
        let closures = self.closures.clone();
        // Nothing evaluates them, so an error that needs evaluation is none.
        self.open_tries += 1;
        for (library, declaration) in waiting.into_values() {
            match self.within(&mut scopes[library], |this| this.define(declaration)) {
                Err(error) if error.code != "XSM0001" => return Err(error),
                _ => {}
            }
        }
        (*self.core.query, self.core.types, self.initial_use) = before;
        self.closures = closures;
        Ok(())
    }
}

impl ModuleScope {
    /// Adds the names of every other library whose namespace `module` imports (XQuery 3.1, 4.12.2).
    fn import(&mut self, module: &Module, others: &[(&str, &[Public])]) -> Result<()> {
        for declaration in &module.prolog {
            let DeclarationKind::ImportModule { uri, .. } = &declaration.kind else {
                continue;
            };
            let imported = others.iter().filter(|(target, _)| *target == uri.text);
            for public in imported.flat_map(|(_, public)| *public) {
                let (code, name) = match public {
                    Public::Variable(name, id)
                        if self.globals.insert(name.clone(), *id).is_some() =>
                    {
                        ("XQST0049", format!("`${name}`"))
                    }
                    Public::Function(name, arity, id)
                        if self.functions.insert((name.clone(), *arity), *id).is_some() =>
                    {
                        ("XQST0034", format!("`{name}#{arity}`"))
                    }
                    _ => continue,
                };
                let what = format!("with this import, {name}");
                return Err(declared_twice(code, &what, declaration.span));
            }
        }
        Ok(())
    }
}

fn used_by(root: &Expr) -> impl Iterator<Item = Declared> {
    root.descendants().filter_map(|expr| match expr.kind {
        ExprKind::Global(global) => Some(Declared::Global(global)),
        ExprKind::Apply { function, .. } => Some(Declared::Function(function)),
        _ => None,
    })
}

//! Puts a query together from expressions that were parsed apart, so that none can change what is around it.

use crate::syntax::ast::{
    BinaryOperator, Declaration, DeclarationKind, Expr, ExprKind, Literal, Module, ModuleKind,
    Name, Qualifier, Uri, Variable,
};
use crate::{QueryError, Span, syntax};

/// For what stands in no text.
const NOWHERE: Span = Span { start: 0, end: 0 };

/// A query that has these prefixes, and these external variables. An empty prefix is the default for elements.
pub fn module(namespaces: &[(&str, &str)], variables: &[String], body: Expr) -> Module {
    let declared = namespaces.iter().filter(|it| it.0 != "xml");
    let namespaces = declared.map(|&(prefix, uri)| {
        let uri = Uri {
            text: uri.to_owned(),
            span: NOWHERE,
        };
        match prefix.to_owned() {
            prefix if prefix.is_empty() => DeclarationKind::DefaultElementNamespace(uri),
            prefix => DeclarationKind::Namespace { prefix, uri },
        }
    });
    let variables = variables.iter().map(|local| DeclarationKind::Variable {
        annotations: Vec::new(),
        variable: Variable {
            name: name(Qualifier::None, local),
            declared_type: None,
        },
        external: true,
        value: None,
    });
    let prolog = namespaces.chain(variables).map(|kind| Declaration {
        kind,
        span: NOWHERE,
    });
    Module {
        prolog: prolog.collect(),
        kind: ModuleKind::Main(body),
    }
}
pub fn expression(text: &str) -> Result<Expr, QueryError> {
    match syntax::parse(text)? {
        Module {
            prolog,
            kind: ModuleKind::Main(body),
        } if prolog.is_empty() => Ok(body),
        _ => Err(QueryError::new(
            "XPST0003",
            NOWHERE,
            "an expression cannot declare anything",
        )),
    }
}
pub fn node(kind: ExprKind) -> Expr {
    Expr {
        kind,
        span: NOWHERE,
    }
}
pub fn name(qualifier: Qualifier, local: &str) -> Name {
    Name {
        qualifier,
        local: local.to_owned(),
        span: NOWHERE,
    }
}
pub fn string(text: String) -> Expr {
    node(ExprKind::Literal(Literal::String(text)))
}

/// `items ! body`
pub fn each(items: Expr, body: Expr) -> Expr {
    let body = node(ExprKind::Parenthesized(Box::new(body)));
    let items = node(ExprKind::Parenthesized(Box::new(items)));
    node(ExprKind::Binary(
        BinaryOperator::SimpleMap,
        Box::new(items),
        Box::new(body),
    ))
}

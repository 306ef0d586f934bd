//! Simple types: restrictions, lists and unions.

use super::{Node, Reader};
use crate::scan::xsd::model::{ANY_SIMPLE_TYPE, Methods};
use crate::scan::xsd::simple::Variety;
use crate::scan::xsd::simple::words;
use crate::scan::xsd::{Body, DEEPEST, Simple, Type, TypeId};

impl<'a> Reader<'a> {
    pub(super) fn simple_type(&mut self, node: Node<'a>) -> TypeId {
        let Some(body) = node.children().next() else {
            return ANY_SIMPLE_TYPE;
        };
        let (base, simple) = match body.kind() {
            "list" => (ANY_SIMPLE_TYPE, self.list(body)),
            "union" => (ANY_SIMPLE_TYPE, self.union(body)),
            _ => {
                let base = self.given_type(body, "base");
                let base = self.ingredient(body, base, Methods::RESTRICTION);
                if base == ANY_SIMPLE_TYPE {
                    self.refuse(body, "`anySimpleType` cannot be restricted");
                }
                (base, self.restrict(body, base))
            }
        };
        if simple.weight > DEEPEST {
            self.too_large(node, &format!("a union has over {DEEPEST} members"));
            return ANY_SIMPLE_TYPE;
        }
        self.add_type(
            node,
            base,
            Methods::RESTRICTION,
            Body::Simple(Box::new(simple)),
        )
    }

    pub(super) fn add_type(
        &mut self,
        node: Node<'a>,
        base: TypeId,
        method: Methods,
        body: Body,
    ) -> TypeId {
        let depth = self.model.types[base].depth + 1;
        if depth > DEEPEST {
            self.too_large(node, &format!("a type is derived in over {DEEPEST} steps"));
        }
        let kind = Type {
            base,
            body,
            name: node.get("name").map(|_| self.declared_name(node, true)),
            method,
            barred: node.methods("final", "finalDefault"),
            depth,
            spot: self.spot(node),
        };
        self.model.types.push(kind);
        self.model.types.len() - 1
    }

    /// A type that must be simple.
    pub(super) fn as_simple(&mut self, user: Node<'a>, kind: TypeId) -> TypeId {
        if self.model.complex(kind).is_none() {
            return kind;
        }
        let name = self.model.type_name(kind);
        self.refuse(
            user,
            &format!("a simple type is needed here, and `{name}` is complex"),
        );
        ANY_SIMPLE_TYPE
    }

    pub(super) fn check_final(&mut self, user: Node<'a>, base: TypeId, method: Methods) {
        if self.model.types[base].barred.meets(method) {
            let (name, way) = (self.model.type_name(base), user.kind());
            self.refuse(user, &format!("the `final` of `{name}` forbids this {way}"));
        }
    }

    /// A type that a simple type is made of.
    fn ingredient(&mut self, user: Node<'a>, kind: Option<TypeId>, method: Methods) -> TypeId {
        let Some(kind) = kind else {
            self.refuse(user, &format!("this <{}> names no type", user.kind()));
            return ANY_SIMPLE_TYPE;
        };
        self.check_final(user, kind, method);
        self.as_simple(user, kind)
    }

    fn list(&mut self, node: Node<'a>) -> Simple {
        let item = self.given_type(node, "itemType");
        let item = self.ingredient(node, item, Methods::LIST);
        if self.model.simple(item).has_list || item == ANY_SIMPLE_TYPE {
            self.refuse(
                node,
                "the items of a list must be of an atomic type, or a union of such",
            );
        }
        let of = self.model.simple(item);
        Simple {
            weight: 1 + of.weight,
            has_prefixes: of.has_prefixes,
            has_mentions: of.has_mentions,
            ..Simple::new(Variety::List(item))
        }
    }

    fn union(&mut self, node: Node<'a>) -> Simple {
        let named = words(node.get("memberTypes").unwrap_or_default());
        let mut members = Vec::from_iter(named.map(|written| self.named_type(node, written)));
        members.extend(node.children().map(|inline| Some(self.definition(inline))));
        if members.is_empty() {
            members.push(None);
        }
        let members = members
            .into_iter()
            .map(|it| self.ingredient(node, it, Methods::UNION));
        let members = Vec::from_iter(members);
        let all = || members.iter().map(|&member| self.model.simple(member));
        Simple {
            weight: 1 + all().map(|it| it.weight).sum::<usize>(),
            has_list: all().any(|it| it.has_list),
            has_prefixes: all().any(|it| it.has_prefixes),
            has_mentions: all().any(|it| it.has_mentions),
            ..Simple::new(Variety::Union(members[..].into()))
        }
    }
}

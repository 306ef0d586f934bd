//! The standard functions that take or give a function. Each becomes a loop around a dynamic call,
//! so where the function is known it is inlined, and the loop streams as any other does.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType};

use super::collations::Chosen;
use super::function_items::{item, parts};
use super::{Lowerer, Result};
use crate::Span;
use crate::core::closures::Passing;
use crate::core::types::Type;
use crate::core::{Check, Expr, ExprKind, FunctionId, rows};
use crate::library::Builtin;
use crate::library::signature::types_in;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HigherOrder {
    ForEach,
    Filter,
    FoldLeft,
    FoldRight,
    ForEachPair,
    Sort,
    Apply,
    Lookup,
    Random,
    MapForEach,
    ArrayForEach,
    ArrayFilter,
    ArrayFoldLeft,
    ArrayFoldRight,
    ArrayForEachPair,
    ArraySort,
}

fn one_to(last: Expr) -> Expr {
    let span = last.span;
    Expr::call(Builtin::Range, [Expr::literal(1_i64, span), last], span)
}

impl Lowerer<'_> {
    /// `arguments` already have the types of the function's parameters.
    pub(super) fn higher_order(
        &mut self,
        which: HigherOrder,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Result {
        let last = arguments.pop().unwrap_or_else(|| Expr::empty(span));
        let mut given = arguments.into_iter();
        let [first, second] = [(); 2].map(|()| given.next().unwrap_or_else(|| Expr::empty(span)));
        Ok(match which {
            HigherOrder::Lookup => self.function_lookup(first, last, span)?,
            HigherOrder::Apply => Expr::apply(
                self.switch_for(Passing::Array, span),
                vec![first, last],
                span,
            ),
            HigherOrder::Random => {
                let seed = Expr::call(Builtin::RandomSeed, [last], span);
                Expr::apply(self.generator(span)?, vec![seed], span)
            }
            HigherOrder::Sort | HigherOrder::ArraySort => {
                let mut bindings = Vec::new();
                let collation = match self.chosen_collation(second)? {
                    Chosen::Codepoint => None,
                    Chosen::Other(uri) => Some(self.shared(uri, &mut bindings)),
                };
                let key = Some(self.shared(last, &mut bindings));
                let sort = if which == HigherOrder::Sort {
                    Self::sorted
                } else {
                    Self::sorted_array
                };
                sort(self, first, collation, key).within(bindings)
            }
            _ => self.sharing(last, |this, function| {
                this.calling(which, first, second, &function, span)
            }),
        })
    }

    /// A loop over `first` that calls `function` for each of its parts.
    fn calling(
        &mut self,
        which: HigherOrder,
        first: Expr,
        second: Expr,
        function: &Expr,
        span: Span,
    ) -> Expr {
        let call = |this: &mut Self, arguments| this.call_item(function.clone(), arguments, span);
        let as_member = |value| Expr::call(Builtin::SquareArray, [value], span);
        let joined = |arrays: Expr| arrays.passed_to(Builtin::ArrayJoin);
        // The conversion is the coercion's. This one only tells the types.
        let kept = |this: &mut Self, value: Expr, result: Expr| {
            let holds = call(this, vec![value]);
            result.only_if(this.core.boolean(holds))
        };
        match which {
            HigherOrder::ForEach => self.each_of(first, |this, item, _| call(this, vec![item])),
            HigherOrder::Filter => {
                self.each_of(first, |this, item, _| kept(this, item.clone(), item))
            }
            HigherOrder::ArrayForEach => {
                joined(self.each_member(first, |this, it, _| as_member(call(this, vec![it]))))
            }
            HigherOrder::ArrayFilter => {
                joined(self.each_member(first, |this, it, _| kept(this, it.clone(), as_member(it))))
            }
            HigherOrder::MapForEach => self.sharing(first, |this, map| {
                this.each_of(map.clone().passed_to(Builtin::MapKeys), |this, key, _| {
                    let value = Expr::call(Builtin::MapGet, [map, key.clone()], span);
                    call(this, vec![key, value])
                })
            }),
            HigherOrder::ForEachPair => self.sharing(second, |this, others| {
                let count = others.clone().fold(FoldKind::Count);
                let paired = this.core.call(
                    Builtin::Subsequence3,
                    [first, Expr::literal(1_i64, span), count],
                    span,
                );
                this.each_of(paired, |this, item, position| {
                    call(
                        this,
                        vec![item, Expr::call(Builtin::Select, [others, position], span)],
                    )
                })
            }),
            HigherOrder::ArrayForEachPair => self.sharing(second, |this, others| {
                joined(this.each_member(first, |this, member, position| {
                    let size = others.clone().passed_to(Builtin::ArraySize);
                    let has_other = Expr::call(Builtin::IntegerLe, [position.clone(), size], span);
                    let other = Expr::call(Builtin::ArrayGet, [others, position], span);
                    as_member(call(this, vec![member, other])).only_if(has_other)
                }))
            }),
            _ => self.fold(which, first, second, function, span),
        }
    }

    /// A loop that keeps the result so far in a slot. It is the input of a fold, so that it runs as
    /// its items pass, wherever its result is wanted.
    fn fold(
        &mut self,
        which: HigherOrder,
        items: Expr,
        zero: Expr,
        function: &Expr,
        span: Span,
    ) -> Expr {
        let state = self.core.variable("fold", Type::any().one_item());
        let slot = [Expr::var(state, span), Expr::literal(0_i64, span)];
        let read = || Expr::call(Builtin::ReadSlot, slot.clone(), span);
        let step = |this: &mut Self, item: Expr, _| {
            this.sharing(read(), |this, so_far| {
                let arguments = match which {
                    HigherOrder::FoldLeft | HigherOrder::ArrayFoldLeft => vec![so_far, item],
                    _ => vec![item, so_far],
                };
                let ([state, index], next) = (
                    slot.clone(),
                    this.call_item(function.clone(), arguments, span),
                );
                Expr::call(Builtin::StoreSlot, [state, index, next], span)
            })
        };
        let steps = match which {
            HigherOrder::FoldLeft => self.each_of(items, step),
            HigherOrder::FoldRight => self.each_of(items.passed_to(Builtin::Reverse), step),
            HigherOrder::ArrayFoldLeft => self.each_member(items, step),
            _ => self.each_member(items.passed_to(Builtin::ArrayReverse), step),
        };
        let all = Expr::sequence([steps, Expr::tuple([read()], span)], span);
        let tuple =
            Expr::let_in(state, Expr::call(Builtin::Slots, [zero], span), all).fold(FoldKind::Last);
        Expr::new(
            ExprKind::Field {
                tuple: tuple.into(),
                index: 0,
            },
            span,
        )
    }

    /// A loop whose body is given each item and its position.
    fn each_of(&mut self, items: Expr, body: impl FnOnce(&mut Self, Expr, Expr) -> Expr) -> Expr {
        let (var, span) = (self.core.variable_over("item", &items), items.span);
        let position = self
            .core
            .variable("position", Type::atomic(AtomicType::Integer));
        let body = body(self, Expr::var(var, span), Expr::var(position, span));
        Expr::for_each(var, body.uses(position).then_some(position), items, body)
    }

    /// The same for the members of an array.
    pub(super) fn each_member(
        &mut self,
        array: Expr,
        body: impl FnOnce(&mut Self, Expr, Expr) -> Expr,
    ) -> Expr {
        let span = array.span;
        self.sharing(array, |this, array| {
            this.each_of(
                one_to(array.clone().passed_to(Builtin::ArraySize)),
                |this, position, _| {
                    let member = Expr::call(Builtin::ArrayGet, [array, position.clone()], span);
                    this.sharing(member, |this, member| body(this, member, position))
                },
            )
        })
    }

    /// A tuple of the sort key of `value`, and `result`. The collation and the function are trivial.
    fn keyed(
        &mut self,
        value: Expr,
        result: Expr,
        collation: Option<Expr>,
        function: Option<Expr>,
    ) -> Expr {
        let span = value.span;
        let mut key = match function {
            Some(function) => self.call_item(function, vec![value], span),
            None => value,
        };
        key = self.core.atomized(key);
        if let Some(uri) = collation {
            key = Expr::call(Builtin::Collated, [key, uri], span);
        }
        Expr::tuple([key, result], span)
    }

    pub(super) fn sorted(
        &mut self,
        items: Expr,
        collation: Option<Expr>,
        key: Option<Expr>,
    ) -> Expr {
        let tuples = self.each_of(items, |this, item, _| {
            this.keyed(item.clone(), item, collation, key)
        });
        tuples.passed_to(Builtin::SortBy)
    }

    pub(super) fn sorted_array(
        &mut self,
        array: Expr,
        collation: Option<Expr>,
        key: Option<Expr>,
    ) -> Expr {
        let tuples = self.each_member(array, |this, member, _| {
            this.keyed(
                member.clone(),
                member.passed_to(Builtin::SquareArray),
                collation,
                key,
            )
        });
        tuples
            .passed_to(Builtin::SortBy)
            .passed_to(Builtin::ArrayJoin)
    }

    /// The function from a seed to the map that `fn:random-number-generator` gives.
    fn generator(&mut self, span: Span) -> Result<FunctionId> {
        if let Some(generator) = self.closures.generator {
            return Ok(generator);
        }
        let generator = self.new_function("random-number-generator", span);
        self.closures.generator = Some(generator);
        let parameter = self.core.variable("seed", Type::any());
        let seed = || Expr::var(parameter, span);
        let next = self.sharing(seed().passed_to(Builtin::NextSeed), |_, next| {
            item(
                parts(generator, vec![next], None, span),
                types_in("next() as map(xs:string, item())"),
            )
        });
        let permute = self.closure(None, 1, span, |_, items| {
            Ok(Expr::call(
                Builtin::Permute,
                [items, vec![seed()]].concat(),
                span,
            ))
        })?;
        let entries = [
            ("number", seed().passed_to(Builtin::RandomNumber)),
            ("next", next),
            (
                "permute",
                item(permute, types_in("permute(item()*) as item()*")),
            ),
        ];
        let entries = entries
            .into_iter()
            .flat_map(|(key, value)| [Expr::string(key, span), value]);
        self.define_function(
            generator,
            vec![parameter],
            Expr::call(Builtin::Map, Vec::from_iter(entries), span),
        );
        Ok(generator)
    }

    /// A reader of JSON with options. The runtime cannot call a `fallback`, so it is given a map of
    /// what that returns for each escape in the text.
    pub(super) fn json_call(
        &mut self,
        function: Builtin,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        const OPTION: &str = "fallback";
        if rows::keys(&arguments[1]).is_some_and(|keys| keys.iter().all(|key| key != OPTION)) {
            return self.core.call(function, arguments, span);
        }
        let (option, mut bindings) = (Expr::string(OPTION, span), Vec::new());
        let [source, options] = [0, 1].map(|index| {
            let converted = self.core.checked(
                Check::Convert,
                function.parameter_type(index),
                arguments[index].take(),
            );
            self.shared(converted, &mut bindings)
        });
        let (reader, text) = match function {
            Builtin::JsonDoc2 => (
                Builtin::ParseJson2,
                source.clone().passed_to(Builtin::UnparsedText1),
            ),
            _ => (function, source.clone()),
        };
        let expected = ItemType::Signature(types_in("fallback(xs:string) as xs:string").into());
        let fallback = Expr::call(Builtin::MapGet, [options.clone(), option.clone()], span);
        let fallback = self.core.checked(
            Check::Convert,
            &SequenceType::new(expected, Occurrence::One),
            fallback,
        );
        let mut inner = Vec::new();
        let [text, fallback] = [text, fallback].map(|value| self.shared(value, &mut inner));
        let results = self.each_of(
            text.clone().passed_to(Builtin::JsonEscapes),
            |this, escape, _| {
                let result = this.call_item(fallback, vec![escape.clone()], span);
                Expr::call(Builtin::MapEntry, [escape, result], span)
            },
        );
        let results = [
            options.clone(),
            option.clone(),
            results.passed_to(Builtin::MapMerge1),
        ];
        let replacing = Expr::call(
            reader,
            [text, Expr::call(Builtin::MapPut, results, span)],
            span,
        );
        let has_option = Expr::call(Builtin::MapContains, [options.clone(), option], span);
        Expr::choose(
            has_option,
            replacing.within(inner),
            Expr::call(function, [source, options], span),
        )
        .within(bindings)
    }
}

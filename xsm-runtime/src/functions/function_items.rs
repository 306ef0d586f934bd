//! What the compiler's switch on a function's number needs, and what a query can ask of a function.

use std::borrow::Cow;

use crate::value::{
    Array, AtomicType, Function, Item, ItemType, Occurrence, Sequence, SequenceType, Signature,
    Text, budget, lacks_field,
};
use crate::{Error, Result};

const FUNCTION: &str = "a function, a map or an array";

fn signature(function: &Sequence) -> Result<Cow<'_, Signature>> {
    let item = function.as_item()?;
    Ok(match (item, item.downcast::<Function>()) {
        (_, Some(function)) => Cow::Borrowed(&*function.signature),
        (Item::Map(_), _) => Cow::Owned(Signature::of_map(&SequenceType::ANY)),
        (Item::Array(_), _) => Cow::Owned(Signature::of_array(&SequenceType::ANY)),
        _ => return Err(item.mismatch(FUNCTION)),
    })
}

fn parameter(signature: &Signature, index: i64) -> Result<&SequenceType> {
    signature
        .parameters
        .get(index as usize)
        .ok_or_else(lacks_field)
}

/// The parts of a function item: its number, its name and its captures.
#[inline]
pub fn closure(parts: &[Sequence]) -> Result<Sequence> {
    Ok(Array::from(parts).into())
}

#[inline]
fn number_for(function: &Sequence, given: i64, code: &'static str) -> Result<i64> {
    let (item, taken) = (function.as_item()?, arity(function)?);
    if taken != given {
        let message = format!("the function's arity is {taken}, and the call's is {given}");
        return Err(Error::dynamic(code, message));
    }
    item.downcast()
        .map_or(Ok(Function::CONTAINER), Function::number)
}

/// The number of a function that is called with so many arguments.
#[inline]
pub fn number(function: &Sequence, arguments: i64) -> Result<i64> {
    number_for(function, arguments, "XPTY0004")
}

/// The same for `fn:apply`.
pub fn applied_number(function: &Sequence, arguments: &Sequence) -> Result<i64> {
    number_for(function, super::arrays::size(arguments)?, "FOAP0001")
}

/// A value that a function has captured.
#[inline]
pub fn capture(function: &Sequence, index: i64) -> Result<Sequence> {
    function
        .as_opaque::<Function>()?
        .capture(index as usize)
        .cloned()
}

/// A value, converted for one of a function's parameters.
pub fn argument(function: &Sequence, index: i64, value: &Sequence) -> Result<Sequence> {
    parameter(&*signature(function)?, index)?.convert(value.clone())
}

/// An array of values, each converted for its parameter.
pub fn arguments(function: &Sequence, values: &Sequence) -> Result<Sequence> {
    let members = values.as_item()?.as_array()?.members().iter().zip(0..);
    let converted = members.map(|(value, index)| argument(function, index, value));
    Ok(converted.collect::<Result<Array>>()?.into())
}

/// A value, converted to a function's result type.
pub fn result(function: &Sequence, value: &Sequence) -> Result<Sequence> {
    signature(function)?.result.convert(value.clone())
}

/// A function that has these parts, and takes the parameters of `whole` whose indexes are `open`.
pub fn partial(parts: &Sequence, whole: &Sequence, open: &Sequence) -> Result<Sequence> {
    let whole = signature(whole)?;
    let kept = |index: Item| parameter(&whole, Sequence::from(index).as_int()?).cloned();
    let signature = Signature {
        parameters: open.iter().map(kept).collect::<Result<_>>()?,
        result: whole.result.clone(),
    };
    Function::declared(signature.into(), parts)
}

/// `fn:concat` of any arity, with these parts.
pub fn variadic(parts: &Sequence, arity: i64) -> Result<Sequence> {
    const MOST_ARGUMENTS: usize = 1 << 20;
    let arity = usize::try_from(arity)
        .ok()
        .filter(|it| *it <= MOST_ARGUMENTS);
    let too_many = || {
        Error::dynamic(
            "FOAR0002",
            format!("a function takes at most {MOST_ARGUMENTS} arguments"),
        )
    };
    let arity = arity.ok_or_else(too_many)?;
    let bytes = budget::Charge::new(arity * size_of::<SequenceType>());
    budget::check(0)?;
    let atomic = |atomic, occurrence| SequenceType::new(ItemType::Atomic(atomic), occurrence);
    let signature = Signature {
        parameters: vec![atomic(AtomicType::AnyAtomic, Occurrence::ZeroOrOne); arity],
        result: atomic(AtomicType::String, Occurrence::One),
    };
    // A capture that nothing reads keeps the signature charged.
    let parts = super::arrays::append(parts, &Item::opaque(bytes).into())?;
    Function::declared(signature.into(), &parts)
}

/// `Q{uri}local`, by which `fn:function-lookup` searches.
pub fn expanded(name: &Sequence) -> Result<Text> {
    let name = name
        .as_atomic()?
        .as_qname()
        .ok_or_else(|| name.mismatch("xs:QName"))?;
    Ok(format!("Q{{{}}}{}", name.namespace, name.local).into())
}

/// `fn:function-name`
pub fn name(function: &Sequence) -> Result<Sequence> {
    Ok(function
        .as_item()?
        .downcast()
        .and_then(Function::name)
        .cloned()
        .into())
}

/// `fn:function-arity`
#[inline]
pub fn arity(function: &Sequence) -> Result<i64> {
    let item = function.as_item()?;
    Ok(item.arity().ok_or_else(|| item.mismatch(FUNCTION))? as i64)
}

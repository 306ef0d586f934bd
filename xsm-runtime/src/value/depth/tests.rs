use super::*;
use crate::ports::{Fragment, Placement};
use crate::value::Sink;
use crate::value::budget::{self, Budget, Charge};

/// Does `work` on the first further thread that a recursion comes to.
fn deep<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    fn descend<T: Send>(home: std::thread::ThreadId, work: impl FnOnce() -> T + Send) -> T {
        if std::thread::current().id() != home {
            return work();
        }
        std::hint::black_box(with_stack(|| descend(home, work)))
    }
    descend(std::thread::current().id(), work)
}

#[test]
fn a_shallow_recursion_starts_no_thread() {
    with_stack(|| with_stack(|| ()));
    assert_eq!(stack::moves(), 0);
    deep(|| ());
    assert_eq!(stack::moves(), 1);
}

#[test]
fn the_budget_goes_along_and_comes_back() {
    let entered = Budget::new(1000, None, usize::MAX).enter(0);
    let _held = Charge::new(600);
    assert!(deep(|| budget::check(401)).is_err());
    let _more = deep(|| Charge::new(300));
    assert_eq!(entered.growth(), 900);
    assert!(budget::check(101).is_err());
}

#[test]
fn what_the_thread_has_cached_is_refunded() {
    let entered = Budget::new(1 << 20, None, usize::MAX).enter(0);
    let write = |out: &mut crate::ports::Writer| out.string(&"a".repeat(5000));
    deep(|| Fragment::written(Placement::TopLevel, write, |_| Ok(()))).unwrap();
    assert_eq!(entered.growth(), 0);
}

#[test]
fn origins_are_drawn_in_order() {
    let reserved = Origin::reserve();
    Origin::draw_from(reserved.clone());
    deep(Origin::constructed);
    assert_eq!(Origin::draw_from(0..0), reserved.start + 1..reserved.end);
}

#[test]
fn a_panic_reaches_the_caller_with_the_budget() {
    let _entered = Budget::new(1000, None, usize::MAX).enter(0);
    let panic = std::panic::catch_unwind(|| deep(|| panic!("deep"))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"deep"));
    assert_eq!(budget::room(), 1000);
}

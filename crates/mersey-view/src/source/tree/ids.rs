//! The numbers by which the parts of a program refer to each other.

use cranelift_entity::entity_impl;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, stringify!($name));
    )*};
}

ids! {
    /// A value.
    Node,
    /// A phi at first, and in the end any variable.
    Var,
    /// A statement, and the moment just before it.
    Point,
    GlobalId,
    MemberId,
}

//! The guest state that a module was compiled for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Slot;

/// The way from user data to a word: the first of a descriptor, or one that the CPU supplies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chain {
    /// The descriptor, as bindings and vertex inputs name it, or the slot of a
    /// [`Constant::Word`](crate::Constant::Word).
    pub descriptor: Slot,
    /// The user data register at which the way starts, if it starts at one.
    pub user_data: Option<u8>,
    /// For each load on the way, the offset in bytes from the pointer or the V# found before it.
    pub offsets: Vec<u32>,
    /// The shader also computes on the way: it patches a word, or adds an offset that is not
    /// constant.
    pub is_computed: bool,
}

impl Chain {
    #[doc(hidden)]
    pub fn new(descriptor: Slot) -> Self {
        Self {
            descriptor,
            user_data: None,
            offsets: Vec::new(),
            is_computed: false,
        }
    }
}

/// The guest state that a module was compiled for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The registers that bear on the stage, by AMD's names.
    pub registers: BTreeMap<String, u32>,
    /// How each descriptor is found, and each word among the constants.
    pub chains: Vec<Chain>,
    /// The SGPR that starts with the first word of user data: 8 in a PS5's merged stages, and otherwise 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub first_user_sgpr: u8,
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

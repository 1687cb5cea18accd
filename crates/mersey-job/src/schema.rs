//! The shape of `job.json`, for reading and for writing.

use std::fmt;
use std::marker::PhantomData;

use mersey_interface::Console;
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::spelling::parse_number;
use crate::{Recipe, TargetFormat};

pub(crate) const VERSION: u32 = 1;

/// Read first and alone, so that a later version is named as such, not by its unknown keys.
#[derive(Deserialize)]
#[serde(expecting = "a job, which is a JSON object")]
pub(crate) struct Header {
    pub version: Number<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JobFile {
    pub version: Number<u32>,
    #[serde(default, skip_serializing_if = "is_ps4")]
    pub guest: Console,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    #[serde(default)]
    pub registers: RegisterList,
    #[serde(default)]
    pub memory: Vec<RegionEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch: Option<[Number<u32>; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draw: Option<DrawEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expect: Vec<ExpectEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compile: Option<Recipe>,
}

fn is_ps4(guest: &Console) -> bool {
    *guest == Console::Ps4
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a region")]
pub(crate) struct RegionEntry {
    pub name: String,
    pub address: Hex<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Number<u64>>,
    #[serde(skip_serializing)]
    pub asm: Option<String>,
    #[serde(skip_serializing)]
    pub words: Option<Vec<Number<u32>>>,
    #[serde(skip_serializing)]
    pub floats: Option<Vec<f32>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a draw")]
pub(crate) struct DrawEntry {
    pub vertices: Number<u32>,
    pub instances: Option<Number<u32>>,
    pub width: Number<u32>,
    pub height: Number<u32>,
    pub targets: Vec<TargetFormat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indices: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples: Option<Number<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layers: Option<Number<u32>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub viewports: Vec<[Number<u32>; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<f32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stencil: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blend: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an expectation")]
pub(crate) struct ExpectEntry {
    pub name: String,
    pub file: Option<String>,
    #[serde(skip_serializing)]
    pub words: Option<Vec<Number<u32>>>,
    #[serde(skip_serializing)]
    pub floats: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub f32: Option<FloatBounds>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub u8: Option<Number<u8>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "`abs` and `rel`")]
pub(crate) struct FloatBounds {
    pub abs: f64,
    pub rel: f64,
}

/// A JSON integer, or a string that [`parse_number`] reads.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Number<T>(pub T);

impl<'de, T: TryFrom<u64>> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_any(NumberVisitor(PhantomData))
            .map(Self)
    }
}

struct NumberVisitor<T>(PhantomData<T>);

impl<T: TryFrom<u64>> Visitor<'_> for NumberVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = 8 * size_of::<T>();
        write!(f, "an unsigned {bits}-bit number, such as 16 or \"0x10\"")
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<T, E> {
        T::try_from(value).map_err(|_| E::invalid_value(Unexpected::Unsigned(value), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        parse_number(text).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// A [`Number`] that is written in hex.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent, bound = "T: TryFrom<u64>")]
pub(crate) struct Hex<T>(pub Number<T>);

impl<T: fmt::LowerHex> Serialize for Hex<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0.0))
    }
}

/// A JSON object as a list, since a map would hide a key that is given twice.
#[derive(Default)]
pub(crate) struct RegisterList(pub Vec<(String, u32)>);

impl Serialize for RegisterList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0
                .iter()
                .map(|(name, value)| (name, Hex(Number(*value)))),
        )
    }
}

impl<'de> Deserialize<'de> for RegisterList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RegisterList {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of registers and their values")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, Number(value))) = map.next_entry()? {
            self.0.push((name, value));
        }
        Ok(self)
    }
}

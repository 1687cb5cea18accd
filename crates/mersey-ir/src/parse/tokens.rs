//! The tokens of one line, and how an operation is read from them.
//!
//! An operation is printed as its `Debug` form in lower case. Reading it through `serde` keeps the
//! two in step with the definition of [`Op`](crate::Op).

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, IntoDeserializer, Visitor};

use crate::Relation;

pub(super) type Result<T> = std::result::Result<T, Error>;

/// What is left of a line.
#[derive(Clone)]
pub(super) struct Tokens<'a>(pub &'a str);

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "%_.+-".contains(letter)
}

impl<'a> Tokens<'a> {
    /// A word or a sign. It is empty at the end of the line.
    pub fn peek(&self) -> &'a str {
        let rest = self.0.trim_start();
        let word = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
        &rest[..word.max(rest.chars().next().map_or(0, char::len_utf8))]
    }

    pub fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.0 = &self.0.trim_start()[token.len()..];
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match self.next() {
            found if found == token => Ok(()),
            found => Err(Error::custom(format!(
                "expected `{token}`, found `{found}`"
            ))),
        }
    }

    pub fn read<T: Deserialize<'a>>(&mut self) -> Result<T> {
        T::deserialize(self)
    }

    fn within<T>(
        &mut self,
        [open, close]: [&str; 2],
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(open)?;
        let value = read(self)?;
        self.expect(close).map(|()| value)
    }

    /// The one of some `names` that the next word is, but for case and underscores.
    fn one_of(
        &mut self,
        names: &'static [&'static str],
    ) -> Result<StrDeserializer<'static, Error>> {
        let (word, plain) = (self.next(), |it: &str| it.replace('_', "").to_lowercase());
        let name = names.iter().find(|it| plain(it) == plain(word));
        Ok(name
            .ok_or_else(|| Error::custom(format!("`{word}` means nothing here")))?
            .into_deserializer())
    }

    fn relation(&mut self) -> Result<u8> {
        let word = self.next();
        let ordered = (0..8).find(|&it| format!("{:?}", Relation(it)) == word);
        let or_nan = self.eat("or") && self.eat("nan");
        let ordered = ordered.ok_or_else(|| Error::custom(format!("`{word}` is no relation")))?;
        Ok(ordered | (Relation::UNORDERED.0 * u8::from(or_nan)))
    }
}

/// The parts of a variant, an array or a struct, with their `names` if they have any.
struct Parts<'t, 'a>(&'t mut Tokens<'a>, &'static [&'static str]);

impl<'a> de::Deserializer<'a> for &mut Tokens<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() == "[" {
            return self.within(["[", "]"], |it| visitor.visit_seq(Parts(it, &[])));
        }
        let word = self.next();
        match (word.parse(), word.parse()) {
            (Ok(number), _) => visitor.visit_i64(number),
            (_, Ok(truth)) => visitor.visit_bool(truth),
            // A number in a type of its own.
            _ => self.within(["(", ")"], |it| it.deserialize_any(visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        match name {
            "Relation" => visitor.visit_newtype_struct(self.relation()?.into_deserializer()),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.next();
        self.within(["{", "}"], |it| visitor.visit_map(Parts(it, names)))
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(Parts(self, names))
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'a> de::SeqAccess<'a> for Parts<'_, 'a> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.0.eat(",");
        let goes_on = !matches!(self.0.peek(), ")" | "]");
        goes_on.then(|| seed.deserialize(&mut *self.0)).transpose()
    }
}

impl<'a> de::MapAccess<'a> for Parts<'_, 'a> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.0.eat(",");
        (self.0.peek() != "}")
            .then(|| seed.deserialize(self.0.one_of(self.1)?))
            .transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value> {
        self.0.expect(":")?;
        seed.deserialize(&mut *self.0)
    }
}

impl<'a> de::EnumAccess<'a> for Parts<'_, 'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'a>>(self, seed: V) -> Result<(V::Value, Self)> {
        Ok((seed.deserialize(self.0.one_of(self.1)?)?, self))
    }
}

impl<'a> de::VariantAccess<'a> for Parts<'_, 'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Result<T::Value> {
        self.0.within(["(", ")"], |it| seed.deserialize(it))
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.0
            .within(["(", ")"], |it| visitor.visit_seq(Parts(it, &[])))
    }

    fn struct_variant<V: Visitor<'a>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.0
            .within(["{", "}"], |it| visitor.visit_map(Parts(it, names)))
    }
}

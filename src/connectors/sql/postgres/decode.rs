//! PostgreSQL's types, and their binary forms.

use std::fmt::Write;

use tokio_postgres::types::{Kind as Class, Type};

use crate::connectors::sql::{Builder, Kind, Misfit};

/// PostgreSQL counts from 2000.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

/// How the bytes of a value are read, where its `Kind` does not say.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    Oid,
    Numeric,
    Jsonb,
    Uuid,
}

/// None for a type that the server has to turn into text.
pub fn mapping(of: &Type, modifier: i32) -> Option<(Kind, Form)> {
    let plain = match *of {
        Type::BOOL => Kind::Boolean,
        Type::INT2 | Type::INT4 | Type::INT8 => Kind::Integer,
        Type::FLOAT4 => Kind::Float,
        Type::FLOAT8 => Kind::Double,
        Type::DATE => Kind::Date,
        Type::TIME => Kind::Time,
        Type::TIMESTAMP => Kind::Timestamp,
        Type::TIMESTAMPTZ => Kind::Instant,
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::JSON => Kind::Text,
        Type::BYTEA => Kind::Binary,
        Type::OID => return Some((Kind::Integer, Form::Oid)),
        Type::JSONB => return Some((Kind::Text, Form::Jsonb)),
        Type::UUID => return Some((Kind::Text, Form::Uuid)),
        Type::NUMERIC if modifier < 4 => return Some((Kind::Number, Form::Numeric)),
        // The scale is signed, in the low eleven bits.
        Type::NUMERIC => {
            return Some((
                Kind::decimal(((modifier - 4) >> 16).into(), (((modifier - 4) << 21) >> 21).into()),
                Form::Numeric,
            ));
        }
        _ => match of.kind() {
            Class::Array(item) => {
                return mapping(item, modifier).map(|(kind, form)| (Kind::List(kind.into()), form));
            }
            _ => return None,
        },
    };
    Some((plain, Form::Plain))
}

fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N], Misfit> {
    bytes.try_into().map_err(|_| Misfit)
}

pub fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Misfit> {
    let (first, rest) = bytes.split_first_chunk().ok_or(Misfit)?;
    *bytes = rest;
    Ok(*first)
}

/// A length, and that many bytes; None for NULL.
#[inline]
pub fn take_value<'a>(bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Misfit> {
    match usize::try_from(i32::from_be_bytes(take(bytes)?)) {
        Ok(length) => bytes.split_off(..length).map(Some).ok_or(Misfit),
        Err(_) => Ok(None),
    }
}

#[inline]
pub fn append(builder: &mut Builder, form: Form, value: Option<&[u8]>) -> Result<(), Misfit> {
    let Some(mut bytes) = value else {
        builder.null();
        return Ok(());
    };
    match builder {
        Builder::Boolean(builder) => builder.append_value(exactly::<1>(bytes)? != [0]),
        Builder::Integer(builder) => builder.append_value(match bytes.len() {
            4 if form == Form::Oid => u32::from_be_bytes(exactly(bytes)?).into(),
            4 => i32::from_be_bytes(exactly(bytes)?).into(),
            2 => i16::from_be_bytes(exactly(bytes)?).into(),
            _ => i64::from_be_bytes(exactly(bytes)?),
        }),
        Builder::Float(builder) => builder.append_value(f32::from_be_bytes(exactly(bytes)?)),
        Builder::Double(builder) => builder.append_value(f64::from_be_bytes(exactly(bytes)?)),
        Builder::Decimal(builder, scale) => {
            builder.append_value(Numeric::read(bytes)?.scaled(*scale).ok_or(Misfit)?)
        }
        Builder::Date(builder) => builder.append_value(match i32::from_be_bytes(exactly(bytes)?) {
            i32::MAX => i32::MAX,
            i32::MIN => -i32::MAX,
            days => days.checked_add(EPOCH_DAYS).ok_or(Misfit)?,
        }),
        Builder::Time(builder) => builder.append_value(i64::from_be_bytes(exactly(bytes)?)),
        Builder::Timestamp(builder) => builder.append_value(match i64::from_be_bytes(exactly(bytes)?) {
            i64::MAX => i64::MAX,
            i64::MIN => -i64::MAX,
            micros => micros.checked_add(EPOCH_MICROS).ok_or(Misfit)?,
        }),
        Builder::Text(builder) if form == Form::Numeric => builder.append_value(Numeric::read(bytes)?.text()),
        Builder::Text(builder) if form == Form::Uuid => {
            let hex = hex::encode(exactly::<16>(bytes)?);
            builder.append_value([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"));
        }
        Builder::Text(builder) => {
            let text = bytes.get(usize::from(form == Form::Jsonb)..).ok_or(Misfit)?;
            builder.append_value(simdutf8::basic::from_utf8(text).map_err(|_| Misfit)?);
        }
        Builder::Binary(builder) => builder.append_value(bytes),
        Builder::List(list) => {
            let (dimensions, _nulls_and_type) =
                (i32::from_be_bytes(take(&mut bytes)?), take::<8>(&mut bytes)?);
            let length = match dimensions {
                0 => 0,
                1 => (u32::from_be_bytes(take(&mut bytes)?), take::<4>(&mut bytes)?).0 as usize,
                // A flat list would lose its shape.
                _ => return Err(Misfit),
            };
            (0..length).try_for_each(|_| append(&mut list.items, form, take_value(&mut bytes)?))?;
            list.close(length);
        }
        Builder::Unsigned(_) => return Err(Misfit),
    }
    Ok(())
}

/// Digits in base 10,000. The first of them counts `weight` such places before the point.
struct Numeric<'a> {
    weight: i32,
    sign: u16,
    decimals: usize,
    digits: &'a [[u8; 2]],
}

const NEGATIVE: u16 = 0x4000;

impl<'a> Numeric<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self, Misfit> {
        let ([_, weight, sign, decimals, digits @ ..], []) = bytes.as_chunks() else { return Err(Misfit) };
        Ok(Self {
            weight: i16::from_be_bytes(*weight).into(),
            sign: u16::from_be_bytes(*sign),
            decimals: u16::from_be_bytes(*decimals).into(),
            digits,
        })
    }

    fn digit(&self, at: i32) -> u16 {
        usize::try_from(at)
            .ok()
            .and_then(|at| self.digits.get(at))
            .map_or(0, |digit| u16::from_be_bytes(*digit))
    }

    /// None for NaN and the infinities.
    fn scaled(&self, scale: u8) -> Option<i128> {
        let (last, spare) = (self.weight + i32::from(scale / 4), u32::from(scale % 4));
        let mut value = (0..=last)
            .try_fold(0u128, |value, at| value.checked_mul(10_000)?.checked_add(self.digit(at).into()))?;
        let (next, unit) = (self.digit(last + 1), 10u16.pow(4 - spare));
        value = value.checked_mul(10u128.pow(spare))?.checked_add((next / unit).into())?;
        let is_exact = next % unit == 0 && (last + 2..self.digits.len() as i32).all(|at| self.digit(at) == 0);
        let value = i128::try_from(value).ok().filter(|_| is_exact && self.sign <= NEGATIVE)?;
        Some(if self.sign == NEGATIVE { -value } else { value })
    }

    fn text(&self) -> String {
        let mut text = String::from(match self.sign {
            0 => "",
            NEGATIVE => "-",
            0xD000 => return "Infinity".into(),
            0xF000 => return "-Infinity".into(),
            _ => return "NaN".into(),
        });
        text += itoa::Buffer::new().format(if self.weight < 0 { 0 } else { self.digit(0) });
        let group = |text: &mut String, at| write!(text, "{:04}", self.digit(at)).unwrap_or_default();
        (1..=self.weight).for_each(|at| group(&mut text, at));
        if self.decimals > 0 {
            text.push('.');
            let end = text.len() + self.decimals;
            (1..=self.decimals.div_ceil(4) as i32).for_each(|at| group(&mut text, self.weight + at));
            text.truncate(end);
        }
        text
    }
}

#[test]
fn no_bytes_make_it_panic() {
    let types = [
        Type::BOOL,
        Type::INT4,
        Type::FLOAT8,
        Type::DATE,
        Type::TIME,
        Type::TIMESTAMPTZ,
        Type::NUMERIC,
        Type::UUID,
        Type::JSONB,
        Type::INT8_ARRAY,
        Type::TEXT_ARRAY,
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..20_000 {
        let Some((kind, form)) =
            mapping(&types[round % types.len()], [-1, (10 << 16 | 2) + 4][rng.usize(..2)])
        else {
            continue;
        };
        let bytes: Vec<_> = (0..[1, 4, 8, 10, 16, 28][rng.usize(..6)])
            .map(|_| [0, 0, 0, 1, 0x7f, 0xff, rng.u8(..)][rng.usize(..7)])
            .collect();
        let mut builder = Builder::new(&kind);
        if append(&mut builder, form, Some(&bytes)).is_ok() {
            assert_eq!(builder.finish().len(), 1);
        }
    }
}

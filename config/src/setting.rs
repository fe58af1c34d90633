//! How a setting is declared.

use std::borrow::Cow;
use std::marker::PhantomData;

use crate::SettingValue;

/// A setting whose value is a `T`.
pub struct Setting<T> {
    pub(crate) declaration: Declaration,
    value: PhantomData<fn() -> T>,
}

/// A setting without its type, as [`Settings::load`](crate::Settings::load) takes it.
#[derive(Clone)]
pub struct Declaration {
    pub(crate) path: Cow<'static, str>,
    pub(crate) default: &'static str,
    pub(crate) secret: bool,
    pub(crate) check: fn(&str) -> Result<(), String>,
}

impl<T: SettingValue> Setting<T> {
    /// `path` is the key in the file: `storage.mode` is `FLOCI_STORAGE_MODE` in the environment. An empty `default`
    /// means none, and needs a `T` that can be unset.
    pub const fn new(path: &'static str, default: &'static str) -> Self {
        Self::declare(Cow::Borrowed(path), default, false)
    }

    /// A setting whose value is never printed.
    pub const fn secret(path: &'static str, default: &'static str) -> Self {
        Self::declare(Cow::Borrowed(path), default, true)
    }

    /// A setting whose path is made at run time, as those that every service has.
    pub fn named(path: String, default: &'static str) -> Self {
        Self::declare(Cow::Owned(path), default, false)
    }

    const fn declare(path: Cow<'static, str>, default: &'static str, secret: bool) -> Self {
        let declaration = Declaration { path, default, secret, check: |text| T::parse(text).map(drop) };
        Self { declaration, value: PhantomData }
    }

    pub const fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// The setting's name in the environment.
    pub fn variable(&self) -> String {
        variable(&self.declaration.path)
    }
}

pub(crate) const PREFIX: &str = "FLOCI_";

pub(crate) fn variable(path: &str) -> String {
    format!("{PREFIX}{}", path.to_ascii_uppercase().replace(['.', '-'], "_"))
}

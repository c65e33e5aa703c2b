//! Scopes, and what a name means in each.

use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::{Index, IndexMut};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// Also a logical.
    #[default]
    Number,
    Character,
    Derived(String),
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    /// The one that declares it.
    pub scope: usize,
    pub of_type: Type,
    /// That of its type, such as `real`. It is empty if the type is implicit.
    pub keyword: &'static str,
    pub rank: usize,
    pub is_assumed_size: bool,
    /// A named constant, a procedure or a type.
    pub is_no_variable: bool,
    pub is_allocatable: bool,
    pub is_pointer: bool,
    pub is_target: bool,
    pub is_optional: bool,
    /// By `equivalence` or `associate`.
    pub has_other_name: bool,
    /// An argument that its procedure cannot change for the caller.
    pub is_input: bool,
    /// Something outside one call of its procedure may read it.
    pub outlives_call: bool,
    /// It is not declared, and a module that could not be read may have it.
    pub is_guessed: bool,
    /// The name of its common block, with the slashes.
    pub common: Option<String>,
    /// The scope of a procedure's interface, and that of a type's components.
    pub interface: Option<usize>,
    pub components: Option<usize>,
}

impl Symbol {
    /// As OpenACC means it: a number, which a kernel gets by value.
    pub fn is_scalar(&self) -> bool {
        self.rank == 0 && self.of_type == Type::Number && !self.is_indirect()
    }

    /// `implicit` statements are not read.
    pub fn is_integer(&self) -> bool {
        self.keyword == "integer" || (self.keyword.is_empty() && implies_integer(&self.name))
    }

    /// For the declaration of another like it, where it is called `name`. None if it is implicit.
    pub fn declared_type(&self, name: &str) -> Option<String> {
        let word = match (&self.of_type, self.keyword) {
            (Type::Derived(name), _) => return Some(format!("type({name})")),
            (Type::Character, _) => return Some(format!("character(len({name}), kind({name}))")),
            (_, "") => return None,
            (_, "doubleprecision") => "real",
            (_, "doublecomplex") => "complex",
            (_, "byte") => "integer",
            (_, word) => word,
        };
        Some(format!("{word}(kind({name}))"))
    }

    pub fn is_indirect(&self) -> bool {
        self.is_allocatable || self.is_pointer
    }

    /// Whether a list item with this root means it, or its common block.
    pub fn is_named_by(&self, root: &str) -> bool {
        self.name == root || self.common.as_deref() == Some(root)
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub(super) fn implies_integer(name: &str) -> bool {
    name.starts_with(|it| ('i'..='n').contains(&it))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    /// It has the procedures that are in no other unit.
    #[default]
    File,
    Module,
    Main,
    Procedure,
    /// A procedure's body in an `interface` block.
    Interface,
    Type,
    /// That of a `block`, an `associate` or a `select`.
    Construct,
}

#[derive(Debug)]
pub struct Use {
    pub module: String,
    pub has_only: bool,
    /// Each local name, with the module's.
    pub names: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<usize>,
    pub symbols: FxHashMap<String, Symbol>,
    pub uses: Vec<Use>,
    pub is_private_by_default: bool,
    /// The names that are stated to be private or public.
    pub is_private: FxHashMap<String, bool>,
    pub saves_all: bool,
    pub arguments: Vec<String>,
    pub is_pure: bool,
    pub has_entries: bool,
    /// For a type.
    pub extends: Option<String>,
    /// Indices of statements: its first, its first that is no part of its specification, the
    /// `contains` or `end` after those, and its last.
    pub first: usize,
    pub body: Option<usize>,
    pub body_end: Option<usize>,
    pub last: usize,
}

#[derive(Default)]
pub struct Names {
    scopes: Vec<Scope>,
    /// None for one that cannot be read.
    pub modules: FxHashMap<String, Option<usize>>,
}

impl Index<usize> for Names {
    type Output = Scope;

    fn index(&self, index: usize) -> &Scope {
        &self.scopes[index]
    }
}

impl IndexMut<usize> for Names {
    fn index_mut(&mut self, index: usize) -> &mut Scope {
        &mut self.scopes[index]
    }
}

/// A module's file records no `declare` directive. A constant of this name stands for it.
pub fn witness(variable: &str) -> String {
    const LONGEST_NAME: usize = 63;
    format!("ompx_acc_has_{variable}").chars().take(LONGEST_NAME).collect()
}

impl Names {
    pub fn add(&mut self, scope: Scope) -> usize {
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    pub fn declare(&mut self, scope: usize, name: &str) -> &mut Symbol {
        let new = || Symbol { name: name.into(), scope, ..Symbol::default() };
        self.scopes[scope].symbols.entry(name.into()).or_insert_with(new)
    }

    /// Itself first.
    pub fn around(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |it| self[*it].parent)
    }

    /// The program unit or procedure that a scope is or is in.
    pub fn unit_of(&self, scope: usize) -> usize {
        let is_unit =
            |it: &usize| !matches!(self[*it].kind, ScopeKind::Construct | ScopeKind::Type);
        self.around(scope).find(is_unit).unwrap_or(scope)
    }

    pub fn find(&self, scope: usize, name: &str) -> Option<&Symbol> {
        let mut tried = FxHashSet::default();
        let mut scopes = self
            .around(scope)
            .filter(|it| !matches!(self[*it].kind, ScopeKind::File | ScopeKind::Type));
        scopes.find_map(|it| self.find_in(it, name, &mut tried))
    }

    fn find_in<'s: 'n, 'n>(
        &'s self,
        scope: usize,
        name: &'n str,
        tried: &mut FxHashSet<(usize, &'n str)>,
    ) -> Option<&'s Symbol> {
        let through = |used: &'s Use| {
            let module = (*self.modules.get(&used.module)?)?;
            let name = match used.names.iter().find(|it| it.0 == name) {
                Some((_, original)) => original,
                None if used.has_only || used.names.iter().any(|it| it.1 == name) => return None,
                None => name,
            };
            let own = &self[module];
            let is_private = own.is_private.get(name).copied().unwrap_or(own.is_private_by_default);
            (!is_private && tried.insert((module, name)))
                .then(|| self.find_in(module, name, tried))?
        };
        self[scope].symbols.get(name).or_else(|| self[scope].uses.iter().find_map(through))
    }

    /// The scope of a procedure's arguments, if it has an interface or is in this file.
    pub fn procedure(&self, scope: usize, name: &str) -> Option<&Scope> {
        let in_file = || self[self.around(scope).last()?].symbols.get(name)?.interface;
        let interface = match self.find(scope, name) {
            Some(symbol) if self[symbol.scope].arguments.contains(&symbol.name) => symbol.interface,
            Some(symbol) if self[symbol.scope].kind == ScopeKind::Module => symbol.interface,
            symbol => symbol.and_then(|it| it.interface).or_else(in_file),
        };
        Some(&self[interface?])
    }

    pub fn component(&self, of: &Symbol, name: &str) -> Option<&Symbol> {
        const MAX_ANCESTORS: usize = 64;
        let Type::Derived(own) = &of.of_type else { return None };
        let components = |scope, name| self.find(scope, name)?.components;
        let parent = |it: &usize| components(*it, self[*it].extends.as_ref()?);
        let types = std::iter::successors(components(of.scope, own), parent);
        types.take(MAX_ANCESTORS).find_map(|it| self[it].symbols.get(name))
    }

    /// Whether its module's `declare` has put it there.
    pub fn is_on_device(&self, variable: &Symbol) -> bool {
        let block = variable.common.as_ref().map(|it| it.trim_matches('/'));
        let is_declared = |name| self[variable.scope].symbols.contains_key(&witness(name));
        is_declared(&variable.name) || block.is_some_and(is_declared)
    }

    /// Whether a module that could not be read may declare names of this scope.
    pub fn is_incomplete(&self, scope: usize) -> bool {
        let mut uses = self.around(scope).flat_map(|it| &self[it].uses);
        uses.any(|it| self.modules.get(&it.module).is_none_or(Option::is_none))
    }
}

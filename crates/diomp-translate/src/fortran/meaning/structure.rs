//! Finds the units, scopes and constructs of a file. It refuses nothing: that is the compiler's job.

use super::declaration::{Header, around_colons, names_in, use_of};
use super::names::{Names, Scope, ScopeKind, Symbol, Type, witness};
use super::{Kind, Path, Statement};
use crate::fortran::text::{Form, Line, logical_lines, parenthesized, split, tokenize};
use crate::source::{Kind as Lexical, Token};
use crate::syntax::Directive;

type Modules<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Unit,
    /// After a unit's `contains`.
    Procedures,
    Interfaces,
    Type,
    Enum,
    Construct(usize),
}

struct Reader<'a> {
    names: &'a mut Names,
    modules: Modules<'a>,
    statements: Vec<Statement>,
    /// Each with the scope outside it.
    open: Vec<(Open, usize)>,
    scope: usize,
}

/// Adds the scopes of `lines` to `names`, and those of the modules that they use.
pub fn read(lines: &[Line], names: &mut Names, modules: Modules) -> Vec<Statement> {
    let scope = names.add(Scope::default());
    let mut reader = Reader { names, modules, statements: Vec::new(), open: Vec::new(), scope };
    for (index, line) in lines.iter().enumerate() {
        Statement::all_in(index, line).into_iter().for_each(|it| reader.add(it));
    }
    reader.statements
}

impl Reader<'_> {
    fn innermost(&self) -> Option<Open> {
        self.open.last().map(|it| it.0)
    }

    fn enter(&mut self, open: Open, scope: Option<ScopeKind>) {
        self.open.push((open, self.scope));
        if let Some(kind) = scope {
            let (first, parent) = (self.statements.len(), Some(self.scope));
            let scope = Scope { kind, parent, first, last: first, ..Scope::default() };
            self.scope = self.names.add(scope);
        }
    }

    fn leave(&mut self) {
        let Some((open, outer)) = self.open.pop() else { return };
        if let Open::Construct(head) = open {
            self.statements[head].end = self.statements.len();
        }
        if outer != self.scope {
            self.names[self.scope].last = self.statements.len();
        }
        self.scope = outer;
    }

    fn add(&mut self, mut it: Statement) {
        it.end = self.statements.len();
        let is_directive = matches!(it.kind, Kind::Acc | Kind::Omp);
        let expects_unit =
            matches!(self.innermost(), None | Some(Open::Procedures | Open::Interfaces));
        if !is_directive && expects_unit && self.start_unit(&it.squeezed) {
            it.kind = Kind::Unit;
        } else if self.open.is_empty() && (!is_directive || it.is_executable_directive()) {
            self.enter(Open::Unit, Some(ScopeKind::Main));
        }
        let is_construct = matches!(self.innermost(), Some(Open::Construct(_)));
        it.kind = match (it.kind, self.innermost()) {
            (kind, Some(Open::Type | Open::Enum)) if kind != Kind::EndUnit && !is_directive => {
                Kind::Declaration
            }
            (Kind::End, _) if !is_construct && it.squeezed.starts_with("endblockdata") => {
                Kind::EndUnit
            }
            (Kind::Assignment, _) if self.is_statement_function(&it) => Kind::Declaration,
            (kind, _) => kind,
        };
        it.scope = self.scope;
        if !matches!(it.kind, Kind::Acc | Kind::Omp | Kind::Unit | Kind::Declaration) {
            self.names[self.scope].body.get_or_insert(it.end);
        }
        self.note(&it);
        let (label, implied_end) = (it.label.filter(|_| it.kind != Kind::Do), it.implied_end());
        self.statements.push(it);
        while let Some(Open::Construct(head)) = self.innermost()
            && label.is_some()
            && self.statements[head].last_label == label
        {
            self.leave();
            self.statements.push(Statement { end: self.statements.len(), ..implied_end.clone() });
        }
    }

    fn note(&mut self, it: &Statement) {
        let index = it.end;
        match it.kind {
            Kind::Declaration => self.declaration(&it.squeezed),
            Kind::Acc
                if self.names[self.scope].kind == ScopeKind::Module && it.mentions("declare") =>
            {
                let clauses = Directive::parse(&it.tokens).map_or(Vec::new(), |it| it.clauses);
                let items = clauses.iter().flat_map(|it| split(it.modifiers_and_rest().1, ","));
                for name in items.filter_map(|it| names_in(it).next()) {
                    self.names.declare(self.scope, &witness(&name)).is_no_variable = true;
                }
            }
            Kind::Contains => {
                self.names[self.scope].body_end.get_or_insert(index);
                self.enter(Open::Procedures, None);
            }
            Kind::EndUnit => {
                while self.innermost().is_some_and(|it| it != Open::Unit) {
                    // What is not closed has no end.
                    self.scope = self.open.pop().map_or(self.scope, |it| it.1);
                }
                self.names[self.scope].body_end.get_or_insert(index);
                self.leave();
            }
            Kind::Do | Kind::If | Kind::Masked => self.enter(Open::Construct(index), None),
            Kind::Block | Kind::Associate | Kind::Select => {
                let associated = self.associated(it);
                self.enter(Open::Construct(index), Some(ScopeKind::Construct));
                for symbol in associated {
                    let (scope, name) = (self.scope, symbol.name.clone());
                    *self.names.declare(scope, &name) = Symbol { scope, ..symbol };
                }
            }
            Kind::End | Kind::EndDo if matches!(self.innermost(), Some(Open::Construct(_))) => {
                self.leave()
            }
            _ => {}
        }
        let arguments =
            it.tokens.iter().position(|it| it.is("(")).filter(|_| it.kind == Kind::Call);
        let arguments =
            arguments.and_then(|at| parenthesized(&it.tokens[at..])).map(|it| split(it.0, ","));
        let is_set = matches!(it.kind, Kind::Assignment | Kind::Do)
            && it.tokens.get(1).is_some_and(|it| it.is("="));
        let bare = arguments.into_iter().flatten().filter(|it| it.len() == 1).flatten();
        bare.chain(it.tokens.first().filter(|_| is_set)).for_each(|name| self.imply(name));
    }

    /// A name that may be set and is not declared is a number.
    fn imply(&mut self, name: &Token) {
        if name.kind == Lexical::Name && self.names.find(self.scope, &name.text).is_none() {
            let (unit, is_guessed) =
                (self.names.unit_of(self.scope), self.names.is_incomplete(self.scope));
            self.names.declare(unit, &name.text).is_guessed = is_guessed;
        }
    }

    fn is_statement_function(&self, it: &Statement) -> bool {
        let is_plain = |it: &Symbol| it.rank == 0 && it.of_type == Type::Number;
        self.names[self.scope].body.is_none()
            && it.tokens.get(1).is_some_and(|it| it.is("("))
            && self
                .names
                .find(self.scope, &it.tokens[0].text)
                .map_or(!self.names.is_incomplete(self.scope), is_plain)
    }

    /// The names that `associate` or `select type` gives.
    fn associated(&self, it: &Statement) -> Vec<Symbol> {
        let list = parenthesized(&it.tokens).map_or(Vec::new(), |it| split(it.0, ","));
        let symbol = |pair: &[Token]| {
            let [[name], selector] = split(pair, "=>")[..] else { return None };
            let path = Path::whole(selector);
            let found = path.as_ref().and_then(|it| Some((it.last(self.names, self.scope)?, it)));
            Some(Symbol {
                name: name.text.clone(),
                of_type: found.map_or(Type::Number, |it| it.0.of_type.clone()),
                rank: found.map_or(0, |it| it.1.rank(self.names, self.scope)),
                is_no_variable: found.is_none(),
                has_other_name: true,
                outlives_call: true,
                ..Symbol::default()
            })
        };
        list.into_iter().filter_map(symbol).collect()
    }

    /// Returns whether `text` starts one.
    fn start_unit(&mut self, text: &str) -> bool {
        let name_after = |word: &str| {
            let rest = text.strip_prefix(word)?;
            rest.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '$')).then_some(rest)
        };
        let (outer, innermost) = (self.scope, self.innermost());
        if innermost.is_none()
            && let Some(name) = name_after("module")
        {
            self.enter(Open::Unit, Some(ScopeKind::Module));
            self.names.modules.insert(name.into(), Some(self.scope));
        } else if innermost.is_none() && name_after("program").or(name_after("blockdata")).is_some()
        {
            self.enter(Open::Unit, Some(ScopeKind::Main));
        } else if innermost.is_none()
            && let Some(rest) = text.strip_prefix("submodule(")
        {
            let names: Vec<_> = names_in(&tokenize(rest)).collect();
            let host = names[..names.len().saturating_sub(1)].join("-");
            self.load(&host);
            self.enter(Open::Unit, Some(ScopeKind::Module));
            self.names[self.scope].parent = self.names.modules[&host].or(Some(outer));
            if let [ancestor, .., own] = &names[..] {
                self.names.modules.insert(format!("{ancestor}-{own}"), Some(self.scope));
            }
        } else if innermost == Some(Open::Procedures)
            && let Some(name) = name_after("moduleprocedure")
        {
            let interface = self.names.find(outer, name).and_then(|it| it.interface);
            self.enter(Open::Unit, Some(ScopeKind::Procedure));
            let symbols = interface.map(|it| self.names[it].symbols.clone()).unwrap_or_default();
            self.names[self.scope].symbols = symbols;
        } else if let Some(header) = Header::parse(text) {
            let is_interface = innermost == Some(Open::Interfaces);
            let kind = if is_interface { ScopeKind::Interface } else { ScopeKind::Procedure };
            self.enter(Open::Unit, Some(kind));
            let symbol = self.names.declare(outer, &header.name);
            (symbol.is_no_variable, symbol.interface) = (true, Some(self.scope));
            for (name, of_type) in
                header.arguments.iter().map(|it| (it.clone(), Type::Number)).chain(header.result)
            {
                let symbol = self.names.declare(self.scope, &name);
                (symbol.outlives_call, symbol.of_type) = (true, of_type);
            }
            let scope = &mut self.names[self.scope];
            (scope.arguments, scope.is_pure) = (header.arguments, header.is_pure);
        } else {
            return false;
        }
        true
    }

    fn declaration(&mut self, text: &str) {
        let starts = |word: &str| text.starts_with(word);
        match self.innermost() {
            Some(Open::Type) if starts("endtype") => self.leave(),
            Some(Open::Interfaces) if starts("endinterface") => self.leave(),
            Some(Open::Enum) if starts("endenum") => self.leave(),
            Some(Open::Interfaces) => {}
            _ if starts("interface") || starts("abstractinterface") => {
                if let [name] = &tokenize(text.strip_prefix("interface").unwrap_or_default())[..] {
                    self.names.declare(self.scope, &name.text).is_no_variable = true;
                }
                self.enter(Open::Interfaces, None);
            }
            _ if starts("enum,") => self.enter(Open::Enum, None),
            _ if starts("type") && !starts("type(") => {
                self.start_type(&tokenize(&text["type".len()..]))
            }
            _ if starts("entry") => self.names[self.scope].has_entries = true,
            _ if starts("use") => {
                let Some(used) = use_of(&text["use".len()..]) else { return };
                self.load(&used.module);
                self.names[self.scope].uses.push(used);
            }
            _ => self.names.read_declaration(self.scope, text),
        }
    }

    fn start_type(&mut self, tokens: &[Token]) {
        let (attributes, rest) = around_colons(tokens);
        let Some(name) = rest.first() else { return };
        let outer = self.scope;
        self.enter(Open::Type, Some(ScopeKind::Type));
        let parent =
            attributes.iter().position(|it| it.is("extends")).and_then(|at| attributes.get(at + 2));
        self.names[self.scope].extends = parent.map(|it| it.text.clone());
        if let Some(word) = attributes.iter().find(|it| it.is("private") || it.is("public")) {
            self.names[outer].is_private.insert(name.text.clone(), word.is("private"));
        }
        let symbol = self.names.declare(outer, &name.text);
        (symbol.is_no_variable, symbol.components) = (true, Some(self.scope));
    }

    fn load(&mut self, module: &str) {
        if !self.names.modules.contains_key(module) {
            self.names.modules.insert(module.into(), None);
            let text = (self.modules)(module).unwrap_or_default();
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
            read(&logical_lines(text, Form::Free), self.names, self.modules);
        }
    }
}

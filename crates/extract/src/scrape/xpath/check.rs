//! Finds what is wrong with an expression before any page is read, so that evaluating cannot fail.

use std::collections::HashMap;

use regex::Regex;
use xpath_eval::{
    Axis, Expr, FilterExpr, FunctionCall, LocationPath, NodeTest, PathExpr, PrimaryExpr, QName,
};

use crate::scrape::filter::regex;
use crate::scrape::problem::Problem;

/// Evaluating recurses into each operator.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Elements,
    /// Nodes, of which some may be attributes or text.
    Nodes,
    Scalar,
}

/// What checking learnt that evaluating needs.
#[derive(Debug, Default)]
pub(super) struct Checked {
    /// Without `last()`, no predicate needs to know how many nodes there are.
    pub uses_last: bool,
    /// Those of `re:test()`, by [`pattern`].
    pub patterns: HashMap<String, Regex>,
}

impl Checked {
    pub fn expression(&mut self, expression: &Expr, depth: usize) -> Result<Type, Problem> {
        if depth > MAX_DEPTH {
            return refuse(format!("it has over {MAX_DEPTH} operators in a row; use fewer"));
        }
        let depth = depth + 1;
        match expression {
            Expr::Or(left, right)
            | Expr::And(left, right)
            | Expr::Equality(left, _, right)
            | Expr::Relational(left, _, right)
            | Expr::Additive(left, _, right)
            | Expr::Multiplicative(left, _, right) => {
                self.expression(left, depth)?;
                self.expression(right, depth).map(|_| Type::Scalar)
            }
            Expr::Negate(operand) => self.expression(operand, depth).map(|_| Type::Scalar),
            Expr::Union(left, right) => {
                let left = nodes(self.expression(left, depth)?, "'|'")?;
                let right = nodes(self.expression(right, depth)?, "'|'")?;
                Ok(if left == right { left } else { Type::Nodes })
            }
            Expr::Path(PathExpr::Location(path)) => self.path(path, Type::Elements, depth),
            Expr::Path(PathExpr::Filter(filter)) => self.filter(filter, depth),
            Expr::Path(PathExpr::FilterLocation(filter, path)) => {
                let start = nodes(self.filter(filter, depth)?, "'/'")?;
                self.path(path, start, depth)
            }
        }
    }

    fn path(&mut self, path: &LocationPath, start: Type, depth: usize) -> Result<Type, Problem> {
        path.steps.iter().try_fold(start, |before, step| {
            self.all(&step.predicates, depth)?;
            match (step.axis, &step.node_test) {
                (Axis::Namespace, _) | (_, NodeTest::NamespaceWildcard(_)) => {
                    refuse("HTML has no namespaces; use plain names")
                }
                (_, NodeTest::Comment | NodeTest::ProcessingInstruction(_)) => {
                    refuse("a page's comments are not kept, so they cannot be selected")
                }
                (Axis::Attribute, _) | (_, NodeTest::Text) => Ok(Type::Nodes),
                (Axis::SelfAxis, NodeTest::Node) => Ok(before),
                (Axis::Parent | Axis::Ancestor, _) => Ok(Type::Elements),
                (_, NodeTest::Node) => Ok(Type::Nodes),
                _ => Ok(Type::Elements),
            }
        })
    }

    fn filter(&mut self, filter: &FilterExpr, depth: usize) -> Result<Type, Problem> {
        let primary = match &filter.primary {
            PrimaryExpr::Variable(name) => {
                return refuse(format!(
                    "there are no variables; write a value for ${}",
                    name.local
                ));
            }
            PrimaryExpr::Parenthesized(inner) => self.expression(inner, depth)?,
            PrimaryExpr::Literal(_) | PrimaryExpr::Number(_) => Type::Scalar,
            PrimaryExpr::Function(call) => self.call(call, depth)?,
        };
        self.all(&filter.predicates, depth)?;
        if filter.predicates.is_empty() { Ok(primary) } else { nodes(primary, "'[…]'") }
    }

    fn call(&mut self, call: &FunctionCall, depth: usize) -> Result<Type, Problem> {
        let name = spelling(&call.name);
        let arity = match name.as_str() {
            "false" | "last" | "position" | "true" => 0..=0,
            "local-name" | "name" | "namespace-uri" | "normalize-space" | "number" | "string"
            | "string-length" => 0..=1,
            "boolean" | "ceiling" | "count" | "floor" | "id" | "lang" | "not" | "round" | "sum" => {
                1..=1
            }
            "has-class" => 1..=usize::MAX,
            "contains" | "starts-with" | "substring-after" | "substring-before" => 2..=2,
            "re:test" | "substring" => 2..=3,
            "concat" => 2..=usize::MAX,
            "translate" => 3..=3,
            _ => {
                return refuse(format!(
                    "it has no function {name}(); for a pattern, use re:test() or the re: filter"
                ));
            }
        };
        if !arity.contains(&call.args.len()) {
            return refuse(format!("{name}() does not take {} arguments", call.args.len()));
        }
        let types = self.all(&call.args, depth)?;
        match name.as_str() {
            "count" | "local-name" | "name" | "namespace-uri" | "sum" if !types.is_empty() => {
                nodes(types[0], &format!("{name}()"))?;
            }
            "id" => return Ok(Type::Elements),
            "last" => self.uses_last = true,
            "re:test" => {
                let Some(pattern) = pattern(call) else {
                    return refuse("re:test() takes its pattern and flags in quotes");
                };
                self.patterns.insert(pattern.clone(), regex(&pattern)?);
            }
            _ => {}
        }
        Ok(Type::Scalar)
    }

    fn all(&mut self, expressions: &[Expr], depth: usize) -> Result<Vec<Type>, Problem> {
        expressions.iter().map(|expression| self.expression(expression, depth)).collect()
    }
}

/// The pattern of a call to `re:test()`, with its flag for ignoring case.
pub(super) fn pattern(call: &FunctionCall) -> Option<String> {
    let literal = |expression| match primary(expression)? {
        PrimaryExpr::Literal(text) => Some(text.as_str()),
        _ => None,
    };
    let flags = call.args.get(2).map_or(Some(""), literal)?;
    Some(format!("{}{}", if flags.contains('i') { "(?i)" } else { "" }, literal(&call.args[1])?))
}

/// What an expression is, if it has no operator, predicate or step.
pub(super) fn primary(expression: &Expr) -> Option<&PrimaryExpr> {
    match expression {
        Expr::Path(PathExpr::Filter(it)) if it.predicates.is_empty() => Some(&it.primary),
        _ => None,
    }
}

fn spelling(QName { prefix, local }: &QName) -> String {
    prefix.as_ref().map_or_else(|| local.clone(), |prefix| format!("{prefix}:{local}"))
}

fn nodes(found: Type, user: &str) -> Result<Type, Problem> {
    if found == Type::Scalar {
        refuse(format!("{user} needs nodes, not a value"))
    } else {
        Ok(found)
    }
}

fn refuse(why: impl Into<String>) -> Result<Type, Problem> {
    Err(Problem::XPath(why.into()))
}

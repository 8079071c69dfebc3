//! Evaluates paths and operators. Every node that is passed, and all text that is read, costs steps.

use foldhash::HashSet;
use xpath_eval::{
    AdditiveOp, Axis, EqualityOp, Expr, FilterExpr, MultiplicativeOp, PathExpr, PrimaryExpr,
    RelationalOp, Step,
};

use super::check::{Checked, primary};
use super::functions::Call;
use super::tree::{DocumentOrder, Node, Nodes, STEPS_PER_LOOKUP};
use super::value::Value;
use crate::scrape::budget::Budget;

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub checked: &'a Checked,
    pub order: &'a DocumentOrder,
    pub steps: &'a Budget,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub node: Node<'a>,
    pub position: usize,
    /// Known only if the expression has `last()`.
    pub size: usize,
}

impl<'a> Evaluator<'a> {
    pub fn evaluate(self, expression: &'a Expr, context: Context<'a>) -> Value<'a> {
        if !self.steps.spend(1) {
            return Value::Nodes(Vec::new());
        }
        let of = |operand: &'a Expr| self.evaluate(operand, context);
        let number = |operand: &'a Expr| of(operand).number(self.steps);
        match expression {
            Expr::Or(left, right) => Value::Boolean(of(left).boolean() || of(right).boolean()),
            Expr::And(left, right) => Value::Boolean(of(left).boolean() && of(right).boolean()),
            Expr::Equality(left, operator, right) => {
                let test = |a: &Value, b: &Value| self.equal(a, b) == (*operator == EqualityOp::Eq);
                Value::Boolean(self.compare(&of(left), &of(right), &test))
            }
            Expr::Relational(left, operator, right) => {
                let test = |a: &Value, b: &Value| {
                    let (a, b) = (a.number(self.steps), b.number(self.steps));
                    match operator {
                        RelationalOp::Lt => a < b,
                        RelationalOp::Le => a <= b,
                        RelationalOp::Gt => a > b,
                        RelationalOp::Ge => a >= b,
                    }
                };
                Value::Boolean(self.compare(&of(left), &of(right), &test))
            }
            Expr::Additive(left, operator, right) => Value::Number(match operator {
                AdditiveOp::Add => number(left) + number(right),
                AdditiveOp::Sub => number(left) - number(right),
            }),
            Expr::Multiplicative(left, operator, right) => Value::Number(match operator {
                MultiplicativeOp::Mul => number(left) * number(right),
                MultiplicativeOp::Div => number(left) / number(right),
                MultiplicativeOp::Mod => number(left) % number(right),
            }),
            Expr::Negate(operand) => Value::Number(-number(operand)),
            Expr::Union(left, right) => {
                let mut nodes = [of(left).into_nodes(), of(right).into_nodes()].concat();
                self.order.sort(&mut nodes, self.steps);
                Value::Nodes(nodes)
            }
            Expr::Path(PathExpr::Location(path)) => {
                let start = if path.is_absolute { context.node.root() } else { context.node };
                self.walk(vec![start], &path.steps)
            }
            Expr::Path(PathExpr::Filter(filter)) => self.filter(filter, context),
            Expr::Path(PathExpr::FilterLocation(filter, path)) => {
                self.walk(self.filter(filter, context).into_nodes(), &path.steps)
            }
        }
    }

    /// Nodes pass a test if the text of any one of them does (section 3.4).
    fn compare(self, left: &Value, right: &Value, test: &dyn Fn(&Value, &Value) -> bool) -> bool {
        let any = |nodes: &[Node], passes: &dyn Fn(&Value) -> bool| {
            let mut nodes = nodes.iter().take_while(|_| self.steps.spend(1));
            nodes.any(|node| passes(&Value::Text(node.text(self.steps))))
        };
        match (left, right) {
            (Value::Nodes(_), Value::Boolean(_)) => test(&Value::Boolean(left.boolean()), right),
            (Value::Boolean(_), Value::Nodes(_)) => test(left, &Value::Boolean(right.boolean())),
            (Value::Nodes(nodes), _) => any(nodes, &|text| self.compare(text, right, test)),
            (_, Value::Nodes(nodes)) => any(nodes, &|text| test(left, text)),
            _ => test(left, right),
        }
    }

    fn equal(self, left: &Value, right: &Value) -> bool {
        match (left, right) {
            (Value::Boolean(_), _) | (_, Value::Boolean(_)) => left.boolean() == right.boolean(),
            (Value::Text(left), Value::Text(right)) => left == right,
            _ => left.number(self.steps) == right.number(self.steps),
        }
    }

    fn filter(self, filter: &'a FilterExpr, context: Context<'a>) -> Value<'a> {
        let primary = match &filter.primary {
            PrimaryExpr::Parenthesized(inner) => self.evaluate(inner, context),
            PrimaryExpr::Literal(text) => Value::Text(text.into()),
            PrimaryExpr::Number(number) => Value::Number(*number),
            PrimaryExpr::Function(call) => {
                let Context { node, position, size } = context;
                let evaluate = &|argument| self.evaluate(argument, context);
                let (checked, steps) = (self.checked, self.steps);
                Call { call, node, position, size, evaluate, checked, steps }.run()
            }
            PrimaryExpr::Variable(_) => unreachable!("checking refuses variables"),
        };
        if filter.predicates.is_empty() {
            return primary;
        }
        let nodes = Box::new(primary.into_nodes().into_iter());
        Value::Nodes(self.keep(nodes, &filter.predicates).collect())
    }

    fn walk(self, start: Vec<Node<'a>>, steps: &'a [Step]) -> Value<'a> {
        Value::Nodes(steps.iter().fold(start, |nodes, step| self.step(&nodes, step)))
    }

    fn step(self, from: &[Node<'a>], step: &'a Step) -> Vec<Node<'a>> {
        let Step { axis, node_test, predicates } = step;
        let along = |node: &Node<'a>| {
            let nodes = node.along(*axis, self.steps).take_while(move |_| self.steps.spend(1));
            self.keep(Box::new(nodes.filter(|node| node.passes(node_test, *axis))), predicates)
        };
        let from_each = from.iter().take_while(|_| self.steps.spend(STEPS_PER_LOOKUP));
        // Repeats are dropped as they come, so that the list never outgrows the page.
        let may_repeat = from.len() > 1 && !matches!(axis, Axis::Attribute | Axis::Child);
        let mut seen = HashSet::default();
        let is_new = |node: &Node| {
            !may_repeat || (self.steps.spend(STEPS_PER_LOOKUP) && seen.insert(node.id()))
        };
        let mut nodes: Vec<_> = from_each.flat_map(along).filter(is_new).collect();
        match axis {
            Axis::Attribute | Axis::SelfAxis => {}
            _ if from.len() > 1 => self.order.sort(&mut nodes, self.steps),
            Axis::Ancestor | Axis::AncestorOrSelf | Axis::Preceding | Axis::PrecedingSibling => {
                nodes.reverse();
            }
            _ => {}
        }
        nodes
    }

    /// Applies predicates lazily where it can, so that `following-sibling::tr[1]` reads one row.
    fn keep(self, nodes: Nodes<'a>, predicates: &'a [Expr]) -> Nodes<'a> {
        predicates.iter().fold(nodes, |mut nodes, predicate| {
            let mut size = 0;
            if let Some(&PrimaryExpr::Number(position)) = primary(predicate) {
                nodes = Box::new(nodes.take(position as usize));
            } else if self.checked.uses_last {
                let all: Vec<_> = nodes.collect();
                (size, nodes) = (all.len(), Box::new(all.into_iter()));
            }
            Box::new(nodes.zip(1..).filter_map(move |(node, position)| {
                let is_kept = match self.evaluate(predicate, Context { node, position, size }) {
                    Value::Number(wanted) => wanted == position as f64,
                    other => other.boolean(),
                };
                is_kept.then_some(node)
            }))
        })
    }
}

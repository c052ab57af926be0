//! Imports one node: its attributes, its checks, and the dtypes of its results.

use super::domain::Domain;
use super::import::{Importer, Scope, UNTYPED};
use super::legacy::{FIRST_MODERN_OPSET, modernize};
use super::operator::{Import, NodeContext, OnnxOperator, PaddedAxis};
use super::operators::{CUT_AXIS, Cut, DequantizeFloats, MASK_DTYPE, find};
use super::packed::{PACKING, is_narrow};
use super::proto::field::{attribute, node};
use super::proto::{Message, Wire};
use super::signature::OPSET;
use super::supplied::full_name;
use super::tensor::Stored;
use super::unplanned::unplanned;
use crate::dtype::DType;
use crate::ensure;
use crate::error::Result;
use crate::ops::Arg;
use crate::program::{Id, Node, Operation};
use crate::scalar::Scalar;
use crate::shape::Shape;

/// The most attributes that one node may have.
const MAX_ATTRIBUTES: usize = 60;
/// The most items in all of a model's attributes.
const MAX_SETTINGS: usize = 1 << 21;
const MAX_LABEL: usize = 200;
/// The attributes that the importer adds to nodes, and so no file may have.
const RESERVED: [&str; 5] = [OPSET, MASK_DTYPE, PACKING[0], PACKING[1], PACKING[2]];

pub fn integer(name: &str, value: i64) -> (String, Arg) {
    (name.into(), Arg::Number(Scalar::Int(value.into())))
}

/// The items of an attribute that are whole numbers.
pub fn integer_list(value: &Arg) -> Vec<i64> {
    value.items().iter().filter_map(|item| item.dim()?.known()).collect()
}

/// A node with one output, that the file lacks.
pub fn made_up(
    operation: Operation,
    label: &str,
    inputs: &[Option<Id>],
    mut attributes: Vec<(String, Arg)>,
    output: Id,
) -> Node {
    if let Operation::Composite(_) = operation {
        // No operator that such a node has tells opsets apart, and every domain has this one.
        attributes.push(integer(OPSET, 1));
    }
    Node {
        label: label.into(),
        inputs: inputs.into(),
        attributes,
        ..Node::new(operation, 0, output)
    }
}

impl<'a> Importer<'a, '_> {
    pub async fn node(&mut self, scope: &mut Scope<'a>, message: Message<'a>) -> Result<()> {
        let fits = message.all(node::ATTRIBUTE).count() <= MAX_ATTRIBUTES;
        ensure!(fits, LimitExceeded, "it has over {MAX_ATTRIBUTES} attributes");
        let mut node = Node {
            operation: Operation::If,
            label: label(message).into(),
            inputs: vec![None; message.all(node::INPUT).count()],
            outputs: Vec::new(),
            attributes: Vec::new(),
            bodies: Vec::new(),
        };
        let supplier = self.supplier.filter(|own| own.has(&full_name(message)));
        let domain = Domain::named(message.text(node::DOMAIN)).filter(|_| supplier.is_none());
        let op_type = message.text(node::OPERATOR);
        let mut operator = domain.and_then(|domain| find(domain, op_type, self.opset(message)));
        if let Some(Import::Packed { zero_points }) = operator.map(|operator| operator.import) {
            self.add_packed_inputs(scope, message, zero_points, &mut node)?;
        }
        let value = || message.get(node::ATTRIBUTE).get(attribute::TENSOR);
        let standard_type = if domain == Some(Domain::Onnx) { op_type } else { "" };
        match standard_type {
            "Cast" | "CastLike" => _ = self.add_widened_inputs(scope, message, 1, &mut node)?,
            "DequantizeLinear" if self.add_widened_inputs(scope, message, 3, &mut node)? => {
                operator = Some(&DequantizeFloats);
            }
            "Constant" if is_narrow(value()) => {
                scope.bind_initializer(message.get(node::OUTPUT), value());
                return Ok(());
            }
            _ => {}
        }
        for (input, name) in node.inputs.iter_mut().zip(message.all(node::INPUT)) {
            if input.is_none() && !name.0.is_empty() {
                *input = Some(self.value(scope, name)?);
            }
        }
        let first_inputs = [0, 1].map(|position| *node.inputs.get(position)?);
        if standard_type == "Greater" && scope.spectra.is_imaginary(first_inputs[0]) {
            operator = find(Domain::Onnx, "GreaterOrEqual", self.opset(message));
        }
        let results = match supplier {
            Some(supplier) => self.supplied(scope, message, supplier, node)?,
            None => self.operation(scope, message, operator, node).await?,
        };
        scope.spectra.follow(standard_type, first_inputs, &results);
        let mut is_refused = results.is_empty();
        for (position, name) in message.all(node::OUTPUT).enumerate() {
            let id = match results.get(position) {
                _ if name.0.is_empty() => continue,
                Some(&id) => id,
                None => {
                    if !std::mem::replace(&mut is_refused, true) {
                        self.refuse(message, "operator", format_args!("with output {position}"));
                    }
                    // What the file declares lets the nodes after it be checked.
                    let dtype = scope.declared_dtype(name)?;
                    scope.add(dtype)
                }
            };
            scope.bind(name, id);
        }
        Ok(())
    }

    /// Imports a node and returns its results, or none if it is refused. `node` already has the
    /// inputs that the file names.
    async fn operation(
        &mut self,
        scope: &mut Scope<'a>,
        message: Message<'a>,
        operator: Option<&'static OnnxOperator>,
        mut node: Node,
    ) -> Result<Vec<Id>> {
        let (domain, op_type) =
            (Domain::named(message.text(node::DOMAIN)), message.text(node::OPERATOR));
        let is_standard = domain == Some(Domain::Onnx);
        let fits = !(is_standard || operator.is_some()) || self.opset(message) > 0;
        ensure!(fits, InvalidFile, "the model gives no opset for it");
        let op_type = if is_standard { op_type } else { "" };
        let first = node.inputs.first().and_then(|&id| scope.graph.type_of(id?));
        if let Some(operation) = unplanned(op_type, first) {
            return Ok(vec![self.unplanned(scope, message, operation, node)?]);
        }
        match (op_type, operator) {
            ("Identity", _) if first.is_some_and(|own| !own.is_tensor()) => {
                self.add_integers(message, &[], &[], &mut node)?;
                Ok(node.read_values().take(1).collect())
            }
            (_, Some(operator)) => self.operator(scope, message, operator, node),
            ("Constant", _) => Ok(vec![self.constant_node(scope, message)?]),
            ("If", _) => self.branch(scope, message, node).await,
            ("Loop", _) => self.repeat(scope, message, node).await,
            ("Scan", _) => Box::pin(self.scan(scope, message, node)).await,
            ("SequenceMap", _) => Box::pin(self.sequence_map(scope, message, node)).await,
            _ => {
                self.refuse(message, "operator", format_args!(""));
                Ok(Vec::new())
            }
        }
    }

    fn constant_node(&mut self, scope: &mut Scope<'a>, message: Message<'a>) -> Result<Id> {
        let count = message.all(node::ATTRIBUTE).count();
        ensure!(count == 1, InvalidFile, "it has {count} attributes, but must have one");
        let given = message.get(node::ATTRIBUTE);
        let (tag, dtype, shape) = match given.text(attribute::NAME) {
            "value" => return self.tensor(scope, given.get(attribute::TENSOR)),
            "sparse_value" => {
                return self.sparse_tensor(scope, given.get(attribute::SPARSE_TENSOR));
            }
            "value_float" => (attribute::FLOAT, DType::F32, Some(Shape::new())),
            "value_floats" => (attribute::FLOATS, DType::F32, None),
            "value_int" => (attribute::INT, DType::I64, Some(Shape::new())),
            "value_ints" => (attribute::INTS, DType::I64, None),
            other => {
                self.refuse(message, "attribute", format_args!("{other:.64}"));
                return Ok(UNTYPED);
            }
        };
        // Some writers leave a zero out.
        let zero = Message(if dtype == DType::F32 { b"\x15\0\0\0\0" } else { b"\x18\0" });
        let is_left_out = shape.is_some() && numbers(given, tag)?.is_empty();
        let given = if is_left_out { zero } else { given };
        self.constant(scope, Stored::of_numbers(given, tag, dtype, shape)?)
    }

    fn operator(
        &mut self,
        scope: &mut Scope<'a>,
        message: Message<'a>,
        mut operator: &'static OnnxOperator,
        mut node: Node,
    ) -> Result<Vec<Id>> {
        scope.require_tensors(&node)?;
        self.add_attributes(scope, message, operator, &mut node)?;
        if let Import::UnlessSet(flag, other) = operator.import
            && integer_list(node.attribute(flag)) == [1]
        {
            operator = other;
        }
        let (signature, domain, opset) = (operator.signature, operator.domain, self.opset(message));
        if domain == Domain::Onnx && opset < FIRST_MODERN_OPSET {
            modernize(scope, operator.op_type, &mut node);
        }
        // An opset of the default domain that is too new is reported once, for the whole model.
        let is_reported = domain == Domain::Onnx && self.opsets.of("") == Some(opset);
        let is_too_new = !is_reported && opset > domain.newest_opset();
        if is_too_new || !operator.serves(opset) {
            self.refuse(message, "opset", format_args!("{opset}"));
        }
        node.operation = Operation::Composite(operator);
        node.attributes.push(integer(OPSET, opset));

        let dtypes: Vec<_> = node.inputs.iter().map(|&id| scope.dtype(id?)).collect();
        let dtype = |position: usize| *dtypes.get(position)?;
        signature.validate(&node, &dtype, &mut |kind, name| self.refuse(message, kind, name))?;
        let mut padded_axes = None;
        match operator.import {
            Import::Amended(amend) => {
                let output_count = message.all(node::OUTPUT).count();
                amend(&mut node, &NodeContext { opset, first_input: dtype(0), output_count });
            }
            Import::CountThenList(count, list) => {
                return Ok(vec![self.count_then_list(scope, message, [count, list], node)]);
            }
            Import::Padded(axes) => padded_axes = Some(axes),
            _ => {}
        }

        let mut results = Vec::new();
        let most_outputs = padded_axes.map_or(usize::MAX, <[_]>::len);
        for (position, name) in message.all(node::OUTPUT).take(most_outputs).enumerate() {
            if signature.output(position).is_none() {
                break;
            }
            let is_wanted = !name.0.is_empty();
            let id =
                scope.add(signature.output_dtype(position, &node, &dtype).filter(|_| is_wanted));
            node.outputs.push(is_wanted.then_some(id));
            results.push(id);
        }
        let cuts = padded_axes.map(|axes| cuts(scope, &mut node, axes, &mut results));
        let uses_float64 = (operator.uses_float64)(&node, &dtype);
        self.push(scope, message, node, uses_float64);
        scope.graph.nodes.extend(cuts.into_iter().flatten());
        Ok(results)
    }

    fn add_attributes(
        &mut self,
        scope: &mut Scope<'a>,
        message: Message<'a>,
        operator: &OnnxOperator,
        node: &mut Node,
    ) -> Result<()> {
        if let Import::Tabled(_, tabulate) = operator.import {
            self.add_tables(scope, message, tabulate, node)?;
        }
        for given in message.all(node::ATTRIBUTE) {
            let name = given.text(attribute::NAME);
            if matches!(operator.import, Import::Tabled(names, _) if names.contains(&name)) {
                continue;
            }
            if matches!(operator.import, Import::TensorAttribute(own) if own == name) {
                node.inputs.push(Some(self.tensor(scope, given.get(attribute::TENSOR))?));
                continue;
            }
            self.add_attribute(message, given, node)?;
        }
        for (name, value) in &mut node.attributes {
            if let Some(declared) = operator.signature.attribute(name) {
                declared.respell(value);
            }
        }
        Ok(())
    }

    /// Adds one of a node's attributes, which is refused unless it is numbers or text.
    pub fn add_attribute(
        &mut self,
        message: Message<'a>,
        given: Message<'a>,
        node: &mut Node,
    ) -> Result<()> {
        let name = given.text(attribute::NAME);
        let Some(value) = attribute_value(given)?.filter(|_| !RESERVED.contains(&name)) else {
            self.refuse(message, "attribute", format_args!("{name:.64}"));
            return Ok(());
        };
        self.settings += value.items().len();
        let fits = self.settings <= MAX_SETTINGS;
        ensure!(fits, LimitExceeded, "attributes hold over {MAX_SETTINGS} items in all");
        let is_new = matches!(node.attribute(name), Arg::Absent);
        ensure!(is_new, InvalidFile, "it has attribute {name:.64} twice");
        // Some exporters write the default padding as an empty text.
        if name != "auto_pad" || !given.text(attribute::TEXT).is_empty() {
            node.attributes.push((name.into(), value));
        }
        Ok(())
    }

    /// For an operator that has no signature: adds the attributes that are `known`, which must be
    /// integers, and refuses the rest, but for the `others` that the caller reads itself.
    pub fn add_integers(
        &mut self,
        message: Message<'a>,
        known: &[&str],
        others: &[&str],
        node: &mut Node,
    ) -> Result<()> {
        for given in message.all(node::ATTRIBUTE) {
            let name = given.text(attribute::NAME);
            if known.contains(&name) {
                self.add_attribute(message, given, node)?;
                let value = node.attribute(name);
                let fits = integer_list(value).len() == value.items().len();
                ensure!(fits, InvalidFile, "{name} is {value}, but must be whole numbers");
            } else if !others.contains(&name) {
                self.refuse(message, "attribute", format_args!("{name:.64}"));
            }
        }
        Ok(())
    }

    /// Adds the two nodes that stand for `node`, and gives the second one's result.
    fn count_then_list(
        &mut self,
        scope: &mut Scope<'a>,
        message: Message<'a>,
        steps: [&'static OnnxOperator; 2],
        mut node: Node,
    ) -> Id {
        let (mut result, data) = (UNTYPED, node.inputs.first().copied().flatten());
        let data_dtype = data.and_then(|id| scope.dtype(id));
        for step in steps {
            let outputs = (0..).take_while(|&at| step.signature.output(at).is_some());
            let dtypes = outputs.map(|at| step.signature.output_dtype(at, &node, &|_| data_dtype));
            let outputs: Vec<_> = dtypes.map(|dtype| Some(scope.add(dtype))).collect();
            let operation = Operation::Composite(step);
            let added = Node { operation, outputs: outputs.clone(), ..node.clone() };
            self.push(scope, message, added, false);
            result = outputs[0].unwrap_or(UNTYPED);
            node.inputs = outputs;
            if steps[1].signature.inputs.len() > 2 {
                node.inputs.push(data);
            } else {
                node.attributes.retain(|(name, _)| name == OPSET);
            }
        }
        result
    }

    /// Adds a node to the graph, and reports it if only the CPU can run it.
    pub fn push(
        &mut self,
        scope: &mut Scope<'a>,
        message: Message<'a>,
        node: Node,
        uses_float64: bool,
    ) {
        let is_float64 = |id| scope.dtype(id) == Some(DType::F64);
        if uses_float64 || node.read_values().chain(node.made_values()).any(is_float64) {
            let was_refused = self.is_refused;
            self.refuse(message, "dtype", format_args!("float64"));
            self.is_refused = was_refused;
            if let Some(problem) = self.report.problems.last_mut() {
                problem.on_cpu = false;
            }
        }
        scope.graph.nodes.push(node);
    }
}

/// Adds the count output to a node, and makes the nodes that cut its padded `results` to that
/// count.
fn cuts(scope: &mut Scope, node: &mut Node, axes: &[PaddedAxis], results: &mut [Id]) -> Vec<Node> {
    let (count, mut cuts) = (Some(scope.add(Some(DType::I32))), Vec::new());
    node.outputs.resize(axes.len(), None);
    node.outputs.push(count);
    for (id, &axis) in results.iter_mut().zip(axes) {
        if axis == PaddedAxis::None || *id == UNTYPED {
            continue;
        }
        let mut cut = Node { operation: Operation::Composite(&Cut), ..node.clone() };
        cut.attributes
            .retain(|(name, _)| name == OPSET || (name == CUT_AXIS && axis == PaddedAxis::OfNode));
        if axis == PaddedAxis::First {
            cut.attributes.insert(0, integer(CUT_AXIS, 0));
        }
        cut.inputs = vec![Some(*id), count];
        *id = scope.add(scope.dtype(*id));
        cut.outputs = vec![Some(*id)];
        cuts.push(cut);
    }
    cuts
}

pub fn label<'a>(node: Message<'a>) -> &'a str {
    let name = node.text(node::NAME);
    name.get(..name.floor_char_boundary(MAX_LABEL)).unwrap_or("")
}

fn numbers(message: Message, tag: u32) -> Result<Vec<Arg>> {
    let is_float = matches!(tag, attribute::FLOAT | attribute::FLOATS);
    let mut items = Vec::new();
    message.numbers(tag, if is_float { Wire::Fixed32 } else { Wire::Varint }, &mut |bits| {
        if items.len() <= MAX_SETTINGS {
            let dtype = if is_float { DType::F32 } else { DType::I64 };
            items.push(Arg::Number(Scalar::from_bits(bits, dtype)));
        }
    })?;
    Ok(items)
}

/// The attribute's value, or `None` unless it is numbers or text.
fn attribute_value(message: Message) -> Result<Option<Arg>> {
    let text = |text: Message| Arg::Text(String::from(text.as_text()).into());
    let items = match message.int(attribute::TYPE).unwrap_or(0) {
        kind @ (1 | 2) => {
            let tag = if kind == 1 { attribute::FLOAT } else { attribute::INT };
            return Ok(numbers(message, tag)?.pop().or(Some(Arg::Number(0.into()))));
        }
        3 => return Ok(Some(text(message.get(attribute::TEXT)))),
        6 => numbers(message, attribute::FLOATS)?,
        7 => numbers(message, attribute::INTS)?,
        8 => message.all(attribute::TEXTS).take(MAX_SETTINGS + 1).map(text).collect(),
        _ => return Ok(None),
    };
    Ok(Some(Arg::List(items)))
}

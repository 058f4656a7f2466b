import { Call, type EvalEnv, type Iteration } from './call.ts';
import { memberOf, sliceOf } from './members.ts';
import { asBoolean, operate, operateOnOne } from './operators.ts';
import { toText } from './print.ts';
import type { Node } from './syntax.ts';
import { Dict, type Value } from './values.ts';

export interface Frame {
  readonly env: EvalEnv;
  readonly variables: Dict;
  readonly local: (name: string) => Value;
}

type NodeOf<Kind> = Extract<Node, { kind: Kind }>;

/** `isGuarded` makes a missing member nil. It applies along one chain of members, and no further. */
export function evaluate(node: Node, frame: Frame, isGuarded = false): Value {
  const { budget } = frame.env;
  const of = (operand: Node): Value => evaluate(operand, frame);
  budget.spend(1);
  switch (node.kind) {
    case 'literal':
      return node.value;
    case 'variable':
      return node.name === '$env' ? frame.variables : memberOf(frame.variables, node.name, isGuarded);
    case 'local':
      return frame.local(node.name);
    case 'let': {
      const value = of(node.operands[0]);
      return evaluate(node.operands[1], {
        ...frame,
        local: (name) => (name === node.name ? value : frame.local(name)),
      });
    }
    case 'list':
      return node.operands.map(of);
    case 'map':
      // Of two entries with one key, the first counts.
      return Dict.of(pairsOf(node.operands.map(of), frame.env).toReversed());
    case 'unary':
      return operateOnOne(node.operator, of(node.operands[0]));
    case 'binary':
      return binary(node, frame);
    case 'choice':
      return of(node.operands[asBoolean(of(node.operands[0])) ? 1 : 2]);
    case 'guarded':
      return evaluate(node.operands[0], frame, true);
    case 'member':
      return memberOf(evaluate(node.operands[0], frame, isGuarded), of(node.operands[1]), isGuarded);
    case 'slice':
      return sliceOf(of(node.operands[0]), of(node.operands[1]), of(node.operands[2]), budget);
    default:
      return call(node, frame);
  }
}

/** Entries from keys and values in turn. */
export function pairsOf(values: readonly Value[], { budget }: EvalEnv): (readonly [string, Value])[] {
  return values.flatMap((key, index) =>
    index % 2 === 0 ? [[toText(key, budget), values[index + 1] ?? null] as const] : [],
  );
}

function binary({ operator, operands }: NodeOf<'binary'>, frame: Frame): Value {
  const left = evaluate(operands[0], frame);
  const right = (): Value => evaluate(operands[1], frame);
  if (operator === '??') return left ?? right();
  if (operator === '&&') return asBoolean(left) && asBoolean(right());
  if (operator === '||') return asBoolean(left) || asBoolean(right());
  return operate(operator, left, right(), frame.env.budget);
}

function call({ name, builtin, operands }: NodeOf<'call'>, frame: Frame): Value {
  const { env } = frame;
  const body = builtin.hasPredicate ? operands[1] : undefined;
  const charge = (value: Value): Value => {
    if (typeof value === 'string') env.budget.spendOnText(value.length);
    if (Array.isArray(value)) env.budget.spend(value.length / 2);
    return value;
  };
  const values = operands.map((operand) => (operand === body ? null : charge(evaluate(operand, frame))));
  const predicate =
    body &&
    ((iteration: Iteration): Value => evaluate(body, { ...frame, local: localsIn(iteration, frame) }));
  return charge(builtin.apply(new Call(name, values, env, predicate)));
}

function localsIn({ item, index, accumulator }: Iteration, outer: Frame): Frame['local'] {
  return (name) => {
    if (name === '#') return item;
    if (name === '#index') return BigInt(index);
    return name === '#acc' && accumulator !== undefined ? accumulator : outer.local(name);
  };
}

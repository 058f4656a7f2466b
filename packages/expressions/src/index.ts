export { isSatisfied, parseDepends, termsOf, type Depends, type TaskTerm } from './depends.ts';
export { isUnresolved, Scope, variablesFrom, type Authored, type Variables } from './scope.ts';
export { expressionsIn, isReserved, substitute, tagsIn } from './tags.ts';
export {
  evaluateCondition,
  evaluateExpression,
  inspectExpression,
  type ExpressionContext,
} from './expr/expression.ts';
export { LazyMap, type Input } from './expr/values.ts';
export { Instant, Zone } from './time/instant.ts';
export { evaluateWhen } from './when/when.ts';

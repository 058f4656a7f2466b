export { isSatisfied, parseDepends, termsOf, type Depends, type TaskTerm } from './depends.ts';
export { Scope, type Authored, type Variables } from './scope.ts';
export { holdsExpression, isReserved, substitute, tagsIn } from './tags.ts';

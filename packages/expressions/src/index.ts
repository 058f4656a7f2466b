export { isSatisfied, parseDepends, termsOf, type Depends, type TaskTerm } from './depends.ts';
export { isUnresolved, Scope, variablesFrom, type Authored, type Variables } from './scope.ts';
export { expressionsIn, isReserved, substitute, tagsIn } from './tags.ts';

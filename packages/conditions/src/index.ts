export type { ClauseResult } from './clause.ts';
export { parseCondition, type Condition } from './condition.ts';
export type { Extractor } from './extractor.ts';
export { parseJq } from './jq/extractor.ts';
export { parseJsonPath } from './jsonpath/extractor.ts';
export { judge, type Criteria, type Verdict } from './judge.ts';
export { readiness } from './readiness/readiness.ts';
export type { Readiness } from './readiness/status.ts';
export { Lane } from './worker-client.ts';

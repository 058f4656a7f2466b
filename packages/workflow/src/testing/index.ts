export { Coverage, type CoverageReport, type Unreached } from './coverage.ts';
export type { Failure } from './failure.ts';
export { readTestSuite, type ReadSuite } from './read-suite.ts';
export { runTestSuite, type SuiteResult, type TestOptions, type TestResult } from './run-suite.ts';
export { testKind, type TestSuite } from './schema.ts';

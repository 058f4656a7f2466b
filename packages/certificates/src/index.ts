export { checkCertificates, type CheckOptions } from './check/check.ts';
export type { Finding, Report } from './check/report.ts';
export type { RotationRequest } from './rotation/request.ts';
export {
  prepareRotation,
  type Rotation,
  type RotationOptions,
  type RotationResult,
} from './rotation/prepare.ts';
export { describeWritten, writeValues, type WriteValuesOptions, type WrittenFile } from './values/write.ts';

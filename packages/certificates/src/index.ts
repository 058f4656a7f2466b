export { checkCertificates, type CheckOptions } from './check.ts';
export type { Finding, Report } from './findings.ts';
export type { Request } from './request.ts';
export { prepareRotation, type Rotation, type RotationOptions, type RotationResult } from './rotation.ts';
export { describeWritten, writeValues, type WriteValuesOptions, type WrittenFile } from './write-values.ts';

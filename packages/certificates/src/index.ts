export { checkCertificates, type CertificateCheckOptions } from './check/check.ts';
export type { CertificateFinding, CertificateReport } from './check/report.ts';
export { initCertificates, type InitOptions, type InitResult, type InitSource } from './init/init.ts';
export { nodeKubeconfig } from './inventory/node-kubeconfig.ts';
export { prepareRotation, type Rotation, type RotationOptions } from './rotation/prepare.ts';
export { expectCertificates, type RotationRequest } from './rotation/request.ts';
export type { RotationResult } from './rotation/run.ts';
export { describeWritten, writeValues, type WriteValuesOptions, type WrittenFile } from './values/write.ts';

export { HelmCluster, type ClusterOptions } from './cluster.ts';
export { diagnose, type Diagnosis, type ReleaseState } from './diagnosis/diagnose.ts';
export type { ReleaseProblem } from './diagnosis/finding.ts';
export { attachValues, readHelmArgs, readHelmCommandLine, type HelmCommandLine } from './helm/arguments.ts';
export { askHelmVersion } from './helm/version.ts';
export { prepareUpgrade, type PreparedUpgrade, type UpgradeRequest } from './inputs/prepare.ts';
export { parseValuePath, valueIn } from './inputs/value-path.ts';
export type { Change } from './preview/changes.ts';
export { checkInputs, preflight, type Preflight } from './preview/preflight.ts';
export { changesBetween, previewUpgrade, type Preview } from './preview/preview.ts';
export type { ProvidedObject } from './preview/supplies.ts';
export { renderUpgrade } from './preview/render.ts';
export { isHook } from './records/fields.ts';
export {
  describeRelease,
  isReleaseName,
  readHistory,
  type History,
  type Release,
} from './records/history.ts';
export { contentsOf, type Contents } from './records/contents.ts';
export { revisionOf, type Revision } from './records/revision.ts';
export { recoverRelease, type RecoverOptions, type Recovery } from './recover.ts';
export { inspectRelease, listReleases, releaseWithHistory, type ReleaseReport } from './releases.ts';
export { withRotatedValues } from './rotation/keep.ts';
export { withRotation, type ValueOverrides } from './rotation/ledger.ts';
export { readRotationHistory, writeRotationHistory } from './rotation/ledger-store.ts';
export { OperationContext } from './turn/patience.ts';
export { upgradeRelease, type UpgradeOptions, type UpgradeResult } from './upgrade.ts';

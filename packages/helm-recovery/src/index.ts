export { holdsData } from './cleanup/data-guard.ts';
export { HelmCluster, type ClusterOptions } from './cluster/helm-cluster.ts';
export { ignoreCode, ignoreStatus } from './cluster/ignore.ts';
export { OperationContext } from './cluster/operation-context.ts';
export { readKubeVersion } from './compatibility/kube-version.ts';
export { managedByController, storedElsewhere } from './diagnosis/controllers.ts';
export { diagnose, type Diagnosis, type ReleaseState } from './diagnosis/diagnose.ts';
export { withRemedy, type ReleaseProblem } from './diagnosis/problem.ts';
export {
  hasFinding,
  inspectRelease,
  listReleases,
  releaseWithHistory,
  type ReleaseReport,
} from './diagnosis/report.ts';
export { diffRelease, type ReleaseDiff } from './diff/diff-release.ts';
export { readOnlyWarning } from './diff/predict.ts';
export type { Difference } from './diff/difference.ts';
export { attachValues, readHelmArgs, readHelmCommandLine, type HelmCommandLine } from './helm/arguments.ts';
export { renderUpgrade } from './helm/render.ts';
export { askHelmVersion } from './helm/version.ts';
export { readArchive } from './inputs/chart-files.ts';
export { integersIn, integersPrintedAsFloats, type IntegerValue } from './inputs/integers.ts';
export { cachedArchives, chartsInRepositories, scratchFolder } from './inputs/known-charts.ts';
export { prepareUpgrade, type PreparedUpgrade, type UpgradeRequest } from './inputs/prepare.ts';
export { SharedInputs } from './inputs/shared-inputs.ts';
export { parseValuePath, valueIn } from './inputs/value-path.ts';
export type { GivenValues } from './inputs/values.ts';
export { lacksNamespace } from './live/namespace.ts';
export { findLive, targetOf } from './live/objects.ts';
export { isCustom, isHook } from './manifests/manifest.ts';
export { leavesOf, mapLeaves } from './manifests/tree.ts';
export type { Change } from './preview/changes.ts';
export { checkInputs, preflight, type Preflight } from './preview/preflight.ts';
export { changesBetween, secretsHider, previewUpgrade, type Preview } from './preview/preview.ts';
export type { ProvidedObject } from './preview/provided.ts';
export type { RehearsalOptions } from './preview/rehearsal.ts';
export type { HelmExit as ProgramExit } from './process/watchdog-protocol.ts';
export type { RecoverOptions } from './reconcile/recover-actions.ts';
export { recoverReleases, type RecoveryOutcome } from './reconcile/recover-all.ts';
export { recoverRelease, type Recovery } from './reconcile/recover.ts';
export type { RollbackOptions } from './reconcile/rollback-actions.ts';
export { rollBackRelease, type RollbackResult } from './reconcile/rollback.ts';
export { upgradeRelease, type UpgradeResult } from './reconcile/upgrade.ts';
export { contentsOf, type Contents } from './records/contents.ts';
export {
  describeRelease,
  isReleaseName,
  readHistory,
  type History,
  type ReleaseId,
} from './records/history.ts';
export { diffBaseOf } from './records/lineage.ts';
export { listHistories } from './records/listing.ts';
export { revisionOf, type Revision } from './records/revision.ts';
export { contentsOfSecret, isSecret, withoutCredentials } from './redaction/secret-values.ts';
export { withRotatedValues } from './rotation/keep-values.ts';
export { withRotation, type ValueOverrides } from './rotation/rotation-history.ts';
export { readRotationHistory, writeRotationHistory } from './rotation/store.ts';
export type { UpgradeOptions } from './session/upgrade-session.ts';

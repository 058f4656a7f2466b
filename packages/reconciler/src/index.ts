export { blameFor, type CrashRecord, type CrashRecorder } from './admission/crash-suspects.ts';
export {
  argoConfigMap,
  argoFlagsTaken,
  argoFlagsWithoutEffect,
  argoLeaseName,
  argoProgram,
  choicesOfFlag,
  flagNameOf,
  namespacesOf,
  readArgoFlags,
  readGoBoolean,
  variableOfFlag,
} from './config/argo-flags.ts';
export { defaultConfig, ignoredIn, readConfig, settingsIn, type Config } from './config/config.ts';
export { withDefaults } from './config/defaults.ts';
export { followConfig } from './config/follow.ts';
export { assertAllowed, RestrictionViolated } from './config/restrictions.ts';
export { Controller, type ControllerOptions } from './controller.ts';
export type { CustomMeters, Load, Log, Meters } from './reporting/telemetry.ts';
export { neededRights } from './rights.ts';

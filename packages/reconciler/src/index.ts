export { blameFor, type CrashRecord, type CrashRecorder } from './admission/crash-suspects.ts';
export { defaultConfig, type Config } from './config/config.ts';
export { followConfig } from './config/follow.ts';
export { Controller, type ControllerOptions } from './controller.ts';
export type { CustomMeters, Load, Log, Meters } from './reporting/telemetry.ts';

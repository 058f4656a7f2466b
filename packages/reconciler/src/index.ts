export { defaultConfig, type Config } from './config.ts';
export type { Log, Meters } from './context.ts';
export { Controller, type ControllerOptions } from './controller.ts';
export { followConfig } from './follow-config.ts';

export { cacheFolder, installPackages, type ProgramOptions } from './programs.ts';
export { startSandbox, type Sandbox, type SandboxOptions } from './sandbox.ts';

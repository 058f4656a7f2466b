export { satisfies } from './constraint.ts';
export { Version } from './version.ts';

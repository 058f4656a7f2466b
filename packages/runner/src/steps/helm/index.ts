// An entry point of its own, so that a workflow with no Helm step never loads the Helm code.
export { checkComponent, componentSchema, optionsOf, requestOf, type Component } from './component.ts';
export { prepareHelmStep } from './prepare.ts';
export { readSettings } from './settings.ts';
export { succeeded } from './step.ts';

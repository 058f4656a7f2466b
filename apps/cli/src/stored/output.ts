import type { JsonObject } from '@belay/core';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { nameOf } from './state.ts';

/** Prints one workflow, or a list of them, if `-o` asks for a form that programs read. Resolves to whether it did. */
export async function printForPrograms(
  result: JsonObject | JsonObject[],
  { output }: CommonOptions,
  terminal: Terminal,
): Promise<boolean> {
  if (output === 'json') terminal.json(result);
  else if (output === 'yaml') await terminal.write((await import('../yaml.ts')).toYaml(result));
  else if (output === 'name') terminal.result([result].flat().map(nameOf));
  else return false;
  return true;
}

export function oneOrList(workflows: JsonObject[], isList: boolean): JsonObject | JsonObject[] {
  const [only, ...others] = workflows;
  return isList || only === undefined || others.length > 0 ? workflows : only;
}

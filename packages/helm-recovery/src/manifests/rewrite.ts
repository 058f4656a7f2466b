import type { Json } from '@belay/core';
import { stringify } from 'yaml';

/** These objects as YAML documents, each with the `# Source` line of the document that they replace. */
export function rewriteDocument(document: string, objects: readonly Json[]): string[] {
  const source = /^# Source: .*\n/m.exec(document)?.[0] ?? '';
  return objects.map((object) => source + stringify(object, { version: '1.1', lineWidth: 0 }));
}

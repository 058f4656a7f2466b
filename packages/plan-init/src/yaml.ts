import type { Json } from '@belay/core';
import { stringify } from 'yaml';

/** Helm reads YAML 1.1, in which `on` is a boolean. */
export const yamlOptions = { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;

export function toYaml(value: Json): string {
  return stringify(value, yamlOptions);
}
